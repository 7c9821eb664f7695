/* The metadata monitor's decisions: what to record of a running volume, and what to tell the kernel then. */
#pragma once

#include "format/container.h"
#include "model/array.h"

enum kernel_state {
	KERNEL_STOPPED,
	KERNEL_READ_ONLY,
	KERNEL_READ_AUTO,
	KERNEL_CLEAN,
	KERNEL_ACTIVE,
	KERNEL_ACTIVE_IDLE,
	KERNEL_WRITE_PENDING,
};

struct seen_member {
	char name[DISK_NAME_BYTES];
	int row;  /* in the container's disks, or NO_DISK */
	int slot; /* or NO_SLOT; a faulty member keeps it until its requests have ended */
	bool is_faulty;
	bool is_in_sync;
	bool is_blocked;
	bool is_replacement;
	bool has_bad_block_log;
	bool has_more_bad_blocks; /* than sysfs can show */
	uint64_t data_offset;
	uint64_t recovery_offset;
	extent_list bad_blocks;
	extent_list new_bad_blocks; /* those of them that the kernel waits for */
};

/* A volume as the kernel shows it. */
struct seen_volume {
	char node[DISK_NAME_BYTES];
	uint32_t index;
	enum kernel_state state;
	bool is_held;
	bool is_untouched; /* held, and not written to: its metadata is left alone too */
	bool is_reshaping;
	bool is_idle; /* no sync runs, and none is kept from running */
	uint64_t resync_offset;
	LIST(struct seen_member) members;
};

enum kernel_state kernel_state_parse(const char *word);
/* Takes the text of a member's "state". */
void seen_member_parse(struct seen_member *member, const char *flags);
/* Takes lines of "SECTOR LENGTH". */
void extents_parse(extent_list *extents, const char *text);

/* Which rows have a disk in the kernel's container. */
typedef LIST(int) row_list;

enum record_flag {
	RECORD_CHANGED = 1,
	/* The change says that data is in sync, so that data must be out of every disk's cache first. */
	RECORD_AFTER_FLUSH = 2,
};

/* The metadata of a volume that the monitor can serve, or NULL. */
const struct volume *served_volume(const struct container *container, const struct seen_volume *seen);
/* Brings the metadata up to date, in memory. With stays_dirty, as if writes went on. Gives record_flag. */
unsigned record_volume(struct container *container, const struct seen_volume *seen, const row_list *present,
		       bool stays_dirty);
/* Whether a failure or a bad block has to be recorded before writes may go on. */
bool awaits_record(const struct container *container, const struct seen_volume *seen);
/* Whether every volume that has its data keeps it without the disk. */
bool disk_is_expendable(const struct container *container, int row, bool counts_plain_volumes);

/* All that follows takes the metadata as it has been stored. */

/* What to write to "array_state", or NULL. With hurries, it does not wait for the volume to fall idle. */
const char *state_answer(const struct container *container, const struct seen_volume *seen, bool hurries);

enum member_action {
	ACTION_NONE,
	ACTION_UNBLOCK,  /* after acknowledging its new bad blocks */
	ACTION_DROP_LOG, /* its bad blocks cannot be stored, so the kernel has to fail it */
	ACTION_FAIL,
	ACTION_REMOVE,
};

enum member_action member_action(const struct container *container, const struct seen_volume *seen,
				 const struct seen_member *member);

struct rebuild {
	uint32_t slot;
	int row;
	uint64_t data_offset;
};

/*
 * A member that the kernel has in a slot which the metadata has as failed, as another monitor may leave it.
 */
bool find_unrecorded_rebuild(const struct container *container, const struct seen_volume *seen,
			     struct rebuild *rebuild);
/* A rebuild that is on record, of which the kernel is yet to be told. */
bool find_unplaced_rebuild(const struct container *container, const struct seen_volume *seen,
			   struct rebuild *rebuild);
/* The best disk for an empty slot, if the volume can be rebuilt now. */
bool find_spare(const struct container *container, const struct seen_volume *seen, const row_list *present,
		struct rebuild *rebuild);

/* A disk of the container, and what was read from it. */
struct disk_copy {
	const struct container *copy; /* NULL if it has none that can be used */
	struct container_site site;
	bool is_torn;
	const char *name;
	int row; /* the result */
};

/*
 * Merges the copies of a container that runs, and gives each disk its row. The members of its running volumes
 * decide: a disk that they do not list has no say, however new its copy is.
 */
int merge_running(struct disk_copy *disks, size_t disk_count, const struct seen_volume *const *volumes,
		  size_t volume_count, struct container *merged, struct error *err);
