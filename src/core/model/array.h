/* A snapshot of one md array, as the kernel shows it. */
#pragma once

#include "format/geometry.h"
#include "format/logs.h"
#include "model/disk.h"
#include "model/external.h"
#include "model/sharing.h"
#include "model/smart.h"

/* Entries of a stripe cache. */
#define DEFAULT_STRIPES 256
#define KERNEL_MOST_STRIPES 32768

#define NO_SLOT (-1)
#define ARRAY_NAME_BYTES 64

enum member_state {
	MEMBER_IN_SYNC,
	MEMBER_REBUILDING, /* has a slot, and is being filled */
	MEMBER_SPARE,
	MEMBER_JOURNAL,
	MEMBER_FAULTY,
	MEMBER_REPLACED, /* faulty to the kernel, but only because a replacement that was asked for is done */
	MEMBER_STALE,    /* of an inactive array: behind the others */
};

/* Reads of a member that have failed their checksums, since it was given them. */
struct checksum_errors {
	uint64_t count;
	uint64_t unscrubbed;   /* of those, the ones since the last full scrub */
	uint64_t by_scrub;     /* those that came during it */
	uint64_t unannounced;  /* those of which the monitor has yet to tell */
	bool is_told_of_scrub; /* it has told of some since the latest scrub began */
	bool is_recent;        /* some came since the member was opened, so the kernel's log may have them */
};

/* A member that the monitor has found persistently slower than its peers. */
struct slowness {
	bool is_slow;
	bool is_steered; /* it is write-mostly for that reason, and not because a person asked */
	uint64_t latency_us;
	uint64_t peers_latency_us;
};

struct member {
	struct disk disk; /* a member whose disk is gone stays in sync to the kernel until I/O reveals it */
	enum member_state state;
	int slot;      /* or NO_SLOT; the kernel takes a faulty member's away */
	int last_slot; /* the slot it has, or was last seen in; or NO_SLOT */
	bool lingers;  /* faulty, but the kernel has not taken it out of that slot, as in a failed array */
	int number;    /* its index in the role table; -1 until md_read_numbers() */
	bool write_mostly;
	bool failfast;
	bool write_error;
	bool wants_replacement;
	bool is_replacement;    /* being filled, to take the slot from the member that has it */
	bool is_being_replaced; /* such a member is being filled right now */
	uint32_t read_errors;   /* that md corrected, but for those that checksums caused */
	extent_list bad_blocks; /* sectors from the start of the member */
	uint64_t data_offset;
	uint64_t new_data_offset;
	uint64_t data_sectors;

	/* From the slot history. */
	bool retiring;         /* a person asked for its replacement */
	bool is_given_up;      /* it was to be a replacement, until a person cancelled that */
	struct disk successor; /* the disk that was asked for; with no name, any spare */

	/* Of firmware RAID. */
	bool is_blocked;        /* the kernel holds writes until its failure or bad block is on record */
	bool is_container_only; /* a spare or failed disk of the container: the volume has no folder for it */
	bool has_failed_elsewhere; /* in its container, though this volume still has it */
	bool is_irreplaceable;     /* a volume without redundancy lies on it too */

	/* Evidence that md's own attributes do not show. */
	bool lacks_loader;          /* its disk has taken the place of a boot disk, and cannot boot yet */
	bool hung;                  /* it has requests in flight, and has finished none for a long time */
	bool blocks_reshape;        /* it has a bad block in the stripes on which the reshape is stuck */
	uint32_t uncorrected_reads; /* sectors that stay unreadable, and are on no bad-block list */
	extent_list unreadable;     /* where they lie */
	struct checksum_errors checksum_errors;
	uint64_t unchecked_sectors; /* whose checksums are still to be computed; known to root only */
	struct smart smart;         /* what the disk beneath last told the monitor */
	struct slowness slowness;
	int64_t patrolled;       /* when a patrol read last reached its end; or 0 */
	uint64_t latency_us;     /* when it was last busy; known only to the metrics */
	bool has_growing_errors; /* known only to the monitor, as it gives out spares */
};

/* Where the members are known to disagree, in sectors as the kernel counts them. */
struct damage {
	uint64_t mismatch_sectors; /* that matter, and that the members can still be healed from */
	uint64_t harmless_sectors; /* of a mirror: in free space or swap, or not located yet */
	uint64_t doubtful_sectors; /* that a rebuild or reshape has passed since: may be wrong, for good */
	int64_t doubted;           /* a file that was made after this time is right all the same; or 0 */
	bool has_suspect;          /* one member is known to be the wrong one in every mismatch */
	int suspect_slot;
	bool is_located;     /* the members have been read wherever a scrub counted a mismatch */
	bool is_healable;    /* each mismatch has a suspect, so `scrub heal` needs no option */
	bool is_widespread;  /* there are more than one heal takes */
	int64_t owed_shift;  /* of the data in a reshape whose skipped writes have not been made; else 0 */
	bool counts_repairs; /* the kernel's mismatches were all repairs of checksum errors */
	bool awaits_resync;  /* the stored record still waits for the end of a resync */
};

/* A slot that no attached member has, or had last. */
struct vacancy {
	int slot;
	struct disk last_disk; /* its path is empty if nothing is known */
	uint64_t connection;   /* of that disk when it had the slot, if that was in this boot; else 0 */
};

/* A former member that is connected, and that nothing uses. */
struct former_member {
	struct disk disk;
	bool has_stayed; /* it was never unplugged, so it failed or was taken out */
};

/* Why an inactive array does not run, from the least to the most serious. These numbers are kept in /run. */
enum cause {
	CAUSE_UNKNOWN,
	CAUSE_NOT_STARTED,
	CAUSE_RESHAPE,
	CAUSE_LACKS_MEMBER,
	CAUSE_DIRTY_DEGRADED,
	CAUSE_STALE,
	CAUSE_TOO_FEW,
	CAUSE_CONFLICT,
};

struct inactivity {
	enum cause cause;
	bool is_reshaping;
	uint64_t generation; /* as super_generation() gives it for every member; or 0 */
};

enum array_state {
	ARRAY_INACTIVE,
	ARRAY_READ_ONLY,
	ARRAY_READ_AUTO, /* read-only until the first write */
	ARRAY_CLEAN,
	ARRAY_ACTIVE, /* has writes in flight, or had a moment ago */
};

enum metadata_kind {
	METADATA_NATIVE,
	METADATA_NONE,     /* built without superblocks */
	METADATA_EXTERNAL, /* a container, or a volume in one */
};

enum sync_action {
	SYNC_IDLE,
	SYNC_RESYNC,
	SYNC_RECOVER,
	SYNC_CHECK,
	SYNC_REPAIR,
	SYNC_RESHAPE,
	SYNC_UNKNOWN, /* a word from a later kernel */
};

enum sync_phase {
	SYNC_RUNNING,
	SYNC_STARTING, /* the kernel is about to look for work, or to finish it */
	SYNC_DELAYED,  /* behind another array on the same disks */
	SYNC_PENDING,  /* due, but the array is read-only or frozen */
};

struct sync {
	enum sync_action action;
	enum sync_phase phase;
	uint64_t done_sectors; /* of each member; of the array for RAID10, except in a rebuild */
	uint64_t total_sectors;
	uint64_t bytes_per_second;
};

/* What the admin means the slots to be, which the kernel does not know. */
struct intent {
	uint32_t expected_members; /* of a mirror that has more slots by design; else 0 */
	bool is_first_sync;        /* the resync that is owed is of new space, and not from an unclean stop */
	bool is_unlisted;          /* it was created with --no-save */
	bool is_own;               /* mdkeep made this RAID4 or RAID5, so is_building can be relied on */
	bool is_building;          /* it is new, and its parity is made by rebuilding the last slot */
	bool is_growing;           /* a grow of an array that lacked no disk passes through empty slots */
	int least_redundancy;      /* on its way */
	bool keeps_vacancy;        /* a parity slot stays empty throughout, as the target is RAID0 */
};

/* Why the kernel is stuck in a RAID4, 5 or 6 reshape. From the last two only a restart frees it. */
enum blockage {
	BLOCKAGE_NONE,
	BLOCKAGE_BAD_SECTOR, /* that the other members can stand in for */
	BLOCKAGE_UNREADABLE, /* one that they cannot */
	BLOCKAGE_FAILED,     /* too many members are out */
};

struct array {
	char node[DISK_NAME_BYTES];   /* "md127" */
	char device[DISK_PATH_BYTES]; /* "/dev/md127" */
	char link[DISK_PATH_BYTES];   /* "/dev/md/data", or empty */
	char name[ARRAY_NAME_BYTES];  /* the link's last part, else the node; any bytes */
	dev_t number;
	struct uuid uuid; /* null if unknown */

	enum metadata_kind metadata;
	enum super_version version;
	struct external external;
	enum array_state state;
	bool broken; /* the kernel fails its writes */
	bool frozen; /* no sync or rebuild may start */

	struct shape shape;     /* during a reshape, the old shape */
	struct shape new_shape; /* else the same as shape */
	bool reshaping;
	bool reshapes_backwards;
	uint64_t reshape_position;
	uint64_t sectors;      /* of the array */
	uint64_t used_sectors; /* of each member */
	uint32_t block_bytes;
	bool records_block_size; /* in its superblocks, which kernels before 6.19 then refuse */
	bool has_lockless_bitmap;
	enum consistency consistency;
	uint64_t bitmap_chunk_bytes; /* 0 without a bitmap, or with a lockless one */
	bool needs_resync;           /* new, or stopped uncleanly, and not yet resynced */

	struct sync sync;
	enum blockage blockage;
	bool stops_before_loss; /* its reshape is held just before data that no member can give */
	bool has_moved_loss;    /* or before the bad blocks that such data has left behind */
	enum sync_action last_action;
	uint64_t mismatch_sectors; /* the kernel's count, from its last check */
	struct damage damage;
	int64_t scrubbed;                /* when its last full scrub ended; or 0 */
	uint64_t scrub_mismatch_sectors; /* what that one counted */
	int64_t muted_until;             /* known only to status and the metrics */
	struct intent intent;
	struct inactivity inactivity;
	struct sharing sharing;
	bool is_mounted; /* known only if it may have failed */

	LIST(struct member) members; /* by slot, then those without one */
	LIST(struct vacancy) vacancies;
	LIST(struct array) lowers;                 /* the arrays on which members lie */
	LIST(struct array) volumes;                /* of a container: those that run */
	LIST(struct former_member) former_members; /* known only if it lacks a disk */
	LIST(struct disk) retired; /* the last few that left because a person had them replaced */
};

typedef LIST(struct array) array_list;

/*
 * A container's state is ARRAY_INACTIVE, and its members have no slots. evidence_recall() gives each the
 * state that it has in the volumes.
 */
static inline bool array_is_container(const struct array *array)
{
	return array->external.role == EXTERNAL_CONTAINER;
}

static inline bool array_is_volume(const struct array *array)
{
	return array->external.role == EXTERNAL_VOLUME;
}

/* Whether the array, running or not, is a volume of the kernel's container at that node. */
static inline bool array_is_volume_in(const struct array *array, const char *container_node)
{
	return array_is_volume(array) && streq(array->external.container, container_node);
}

/* Whether it should run, and does not. */
static inline bool array_is_inactive(const struct array *array)
{
	return array->state == ARRAY_INACTIVE && !array_is_container(array);
}

/* Whether it is a volume that cannot be written without a metadata monitor, or a container that has one. */
bool array_needs_mdmon(const struct array *array);
/* The name of the container of a volume; any bytes. */
const char *array_container_name(const struct array *array);
/* As level_name(), or "container". */
const char *array_level_name(const struct array *array);

/* "in_sync", "rebuilding", "spare", "journal", "faulty", "replaced", "stale"; "missing" if it is gone. */
const char *member_state_name(const struct member *member);
/* The kernel's words: "idle", "resync", "recover", "check", "repair", "reshape". */
const char *sync_action_name(enum sync_action action);
/* "rebuild", "resync", "check": the word for people. */
const char *sync_noun(enum sync_action action);
enum sync_action sync_action_parse(const char *word);
/* "inactive", "read-only", "read-auto", "clean", "active". */
const char *array_state_name(enum array_state state);
/* Seconds left, or -1 if there is no estimate. */
int64_t sync_eta_seconds(const struct sync *sync);

static inline bool sync_is_running(const struct sync *sync)
{
	return sync->action != SYNC_IDLE && sync->phase == SYNC_RUNNING;
}

/* Faulty or replaced: attached, but no longer used. */
static inline bool member_is_out(const struct member *member)
{
	return member->state == MEMBER_FAULTY || member->state == MEMBER_REPLACED;
}

/* Whether it holds its slot's data and can be read. */
bool member_carries_data(const struct member *member);
/* Whether no scrub reads it: it is a spare, or its array has nothing to compare. */
bool member_needs_patrol(const struct array *array, const struct member *member);
/* Whether a person has made it write-mostly. */
static inline bool member_is_write_mostly_by_choice(const struct member *member)
{
	return member->write_mostly && !member->slowness.is_steered;
}
uint64_t member_bad_sectors(const struct member *member);
/* The kernel's count, unless that is known to be of repairs. */
uint64_t array_mismatch_sectors(const struct array *array);
/* Slots, filled or not: during a reshape, the larger of old and new. */
uint32_t array_slots(const struct array *array);
/* The member that carries the slot's data, or NULL. */
const struct member *array_slot_holder(const struct array *array, int slot);
const struct member *array_member_on(const struct array *array, const struct disk *disk);
/* Members in a state whose disks are not gone. */
size_t array_count(const struct array *array, enum member_state state);
uint32_t array_empty_slots(const struct array *array);
/* Those of them that are not empty by design, or by the plan of a create or a grow. */
uint32_t array_missing_slots(const struct array *array);
/*
 * By slots alone, as the kernel counts: how many more can fail in the worst case if without (or NULL) were
 * lost too. Negative: data is missing. What is safe, risk_assess() says.
 */
int array_redundancy(const struct array *array, const struct member *without);
/* The lesser redundancy of the two shapes of a reshape; negative if the old one is not valid. */
int shapes_redundancy(const struct shape *old, const struct shape *new, const bool *in_sync);
/* A member that a reshape is filling is whole in the wider shape. A RAID0 that grows depends on that. */
bool filling_keeps_data(const struct shape *from, const struct shape *to, const bool *in_sync,
			const bool *or_filling);
bool array_is_syncing(const struct array *array);
/* Whether its first sync, or the resync after an unclean stop, has yet to end. */
bool array_awaits_sync(const struct array *array);
/* As sync_noun(). The kernel calls a first sync a resync, or for RAID4 and 5 a rebuild. */
const char *array_sync_noun(const struct array *array);
/* What the kernel has yet to do to it, whether or not it has begun. */
enum sync_action array_work_due(const struct array *array);
/* Whether its reshape will not go on by itself. */
bool reshape_is_stuck(const struct array *array);
/* By its UUID, name, node, number or path. */
bool array_is_called(const struct array *array, const char *word);
/* The link if there is one, else the device. */
const char *array_path(const struct array *array);
/* The word by which a command names it, quoted for the shell. */
struct strbuf array_word(const struct array *array);
/* Changes when anything changes that a plan could depend on; progress does not count. */
uint64_t array_fingerprint(const struct array *array);
/* Compares arrays by name, for list_sort(). */
int arrays_compare(const void *left, const void *right);
void array_sort_members(struct array *array);
void array_find_vacancies(struct array *array);

/* The array beneath it that has this device number, or NULL. */
const struct array *array_lower(const struct array *array, dev_t number);
/* Whether a member that holds data lies on the other array. */
bool array_rests_on(const struct array *array, const struct array *lower);
/* Copies in those of the known arrays on which its members lie, and that it lacks. */
void array_adopt_lowers(struct array *array, const array_list *known);

/* For list_sort(). */
int compare_array_uuids(const void *left, const void *right);
int compare_volume_indexes(const void *left, const void *right);

/* A deep copy. */
struct array array_copy(const struct array *array);
void array_free(struct array *array);
void arrays_free(array_list *arrays);
