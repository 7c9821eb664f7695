/* Assembly one device at a time, as udev finds them. */
#pragma once

#include "engine/context.h"

struct arrival_request {
	const char *path;
	string_list aliases; /* its links, which udev may not have made yet */
	bool run; /* start as soon as the data is all there; put a member back whatever POLICY says */
	bool has_version;
	enum super_version version;
};

enum arrival_state {
	ARRIVAL_TOO_FEW,
	ARRIVAL_UNSAFE, /* it could be started, but not unasked */
	ARRIVAL_STARTED,
	ARRIVAL_RUNNING, /* it was already */
};

struct arrival {
	enum arrival_state state;
	struct subject array;
	bool foreign;
	bool added;           /* by this call */
	size_t members;       /* that the array holds */
	struct error refusal; /* why it did not start, if not for lack of members */
};

/* mdadm's words: "no", "unsafe", "yes", "already". */
const char *arrival_state_name(enum arrival_state state);

/*
 * Succeeds if the device is then in an array, running or not. Error codes: "not-a-member", "excluded" (by
 * mdadm.conf), "ambiguous", "left-out", "duplicate", "cannot-re-add".
 */
int op_incremental(struct context *context, const struct arrival_request *request, struct arrival *arrival,
		   struct error *err);

/*
 * Starts an inactive array with the members that it holds; with NULL, every one. Those of other hosts are
 * left alone unless asked for. Fails, as the last failure did, if any did.
 */
int op_last_resort(struct context *context, const char *word, bool foreign_too, struct error *err);

/*
 * Takes a device, by kernel name or path, out of the array that has it. The bus path (or NULL) is remembered
 * for POLICY's spare-same-slot. Error codes: "not-a-member", "last-copy".
 */
int op_departure(struct context *context, const char *device, const char *bus_path, struct error *err);

/* Writes the map file anew from the arrays that the kernel has. */
int op_rebuild_map(struct context *context, struct error *err);
