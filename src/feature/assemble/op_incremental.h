/* Assembly one device at a time, as udev finds them. */
#pragma once

#include "engine/context.h"

struct disk_added_request {
	const char *path;
	string_list aliases; /* its links, which udev may not have made yet */
	bool run; /* start as soon as the data is all there; put a member back whatever POLICY says */
	bool has_version;
	enum super_version version;
	bool is_firmware; /* it is meant as a disk of a container, whatever md superblock it shows */
};

enum disk_added_state {
	DISK_ADDED_TOO_FEW,
	DISK_ADDED_UNSAFE, /* it could be started, but not unasked */
	DISK_ADDED_STARTED,
	DISK_ADDED_RUNNING, /* it was already */
};

struct disk_added {
	enum disk_added_state state;
	struct array_ref array;
	bool foreign;
	bool added;           /* by this call */
	size_t members;       /* that the array holds */
	struct error refusal; /* why it did not start, if not for lack of members */
};

/* mdadm's words: "no", "unsafe", "yes", "already". */
const char *disk_added_state_name(enum disk_added_state state);

/*
 * Given a container, starts its volumes. Else it succeeds if the device is then in an array, running or not.
 * Error codes: "not-a-member", "excluded" (by mdadm.conf), "ambiguous", "left-out", "duplicate",
 * "cannot-re-add".
 */
int op_incremental(struct context *context, const struct disk_added_request *request,
		   struct disk_added *disk_added, struct error *err);

/*
 * Starts an inactive array with the members that it holds; with NULL, every one. Those of other hosts are
 * left alone unless asked for. Fails, as the last failure did, if any did.
 */
int op_last_resort(struct context *context, const char *word, bool foreign_too, struct error *err);

/*
 * Takes a device, by kernel name or path, out of the array that has it. The bus path (or NULL) is remembered
 * for POLICY's spare-same-slot. Error codes: "not-a-member", "last-copy".
 */
int op_disk_removed(struct context *context, const char *device, const char *bus_path, struct error *err);

/* Writes the map file anew from the arrays that the kernel has. */
int op_rebuild_map(struct context *context, struct error *err);
