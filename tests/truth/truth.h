/* The truth test holds what mdkeep says against the disks. docs/testing.md describes it. */
#pragma once

#include <json.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define COUNT_OF(array) (sizeof(array) / sizeof(*(array)))
#define PRINTF(at) __attribute__((format(printf, at, (at) + 1)))

#define KIB UINT64_C(1024)
#define MIB (KIB * KIB)
#define SECTOR_BYTES 512
#define BLOCK_BYTES 4096

#define DISK_COUNT 14
#define DISK_BYTES (8 * MIB)
/* DDF takes 32 MiB of each. */
#define DDF_DISK_BYTES (36 * MIB)
/* A pool's disks have one slice or two. */
#define SMALL_POOL_DISK_BYTES (12 * MIB)
#define LARGE_POOL_DISK_BYTES (22 * MIB)
/* A partition or a mapping takes one of two parts of its disk. */
#define PART_BYTES (3 * MIB)
#define PART_START(part) (MIB + (part)*PART_BYTES)
#define MOST_MEMBERS 16
#define MOST_GROUPS 2
#define MOST_FAULTS 3
#define MOST_BLOCKS 10240
/* States from this seed on have checksums, or may be given them. */
#define FIRST_CHECKSUM_SEED 1001
#define FIRST_LIFECYCLE_SEED 2001
/* Up to the lifecycle seeds, their arrays are also shared between hosts. */
#define FIRST_SHARED_SEED 1501
/* From here on, the array is a firmware RAID volume. */
#define FIRST_CONTAINER_SEED 3001
/* From here on, it is a pool, whose two tiers are its groups. */
#define FIRST_POOL_SEED 4001
/* On these small disks, all data lies in one piece behind the integrity header, the journal and the tags. */
#define CHECKSUM_BYTES (220 * KIB)

#define WORK "/scratch/truth"
#define ARRAY_NAME "data"
#define ARRAY_PATH "/dev/md/" ARRAY_NAME
#define POOL_PATH "/dev/" ARRAY_NAME "/data"

/* system.c */

struct result {
	int status; /* the exit status, 128 + a signal, or TIMED_OUT */
	const char *out, *err;
};

#define TIMED_OUT (-1)

/* The strings of these functions live as long as the process, and each state has a process of its own. */
PRINTF(1) char *text(const char *format, ...);
/* Without its last newline; empty if the file cannot be read. */
const char *file_get(const char *path);
bool file_try(const char *path, const char *value);
void file_set(const char *path, const char *value);
void remove_tree(const char *path);
uint64_t number_in(const char *digits);
uint64_t now_ms(void);
/* For a loop that waits: sleeps a moment, and is false once the time limit has passed. */
bool keep_waiting(uint64_t since_ms);
/* Ends the state as failed, because the test itself could not do its part. */
PRINTF(1) _Noreturn void give_up(const char *format, ...);
PRINTF(1) void trace(const char *format, ...);
struct result run_argv(const char *const *argv);
/* Runs a command whose words are divided by spaces. */
PRINTF(1) struct result run(const char *format, ...);
uint64_t mix(uint64_t value);
void draw_from(uint64_t seed);
unsigned draw(size_t choices);

/* disks.c */

struct range {
	uint64_t start, length; /* in bytes */
};

#define CORRUPT_BYTE 0xc5

struct disk {
	bool used;
	bool gone; /* unplugged, or dead after a hang */
	bool hung;
	bool expects_to_fail;
	unsigned bad_count;
	struct range bad[MOST_FAULTS]; /* what cannot be read */
	unsigned corrupt_count;
	uint64_t corrupt[MOST_FAULTS]; /* blocks that fail their checksums for as long as they are all
					  CORRUPT_BYTE */
};

enum stack {
	ON_DISKS,
	ON_PARTITIONS,
	ON_MAPPINGS,
	STACKS
};

/* A device that md holds, or is to hold. */
struct member {
	char name[32];   /* the kernel's */
	char device[32]; /* the one that an admin names, beneath any checksums */
	unsigned disk;
	uint64_t start; /* on the disk, in bytes */
	/* The rest is filled by members_list(). */
	unsigned group;
	uint64_t data_start, data_bytes;
	unsigned slot;
	const char *bad_blocks;
	bool in_sync, faulty;
};

void disks_create(void);
/* Gives the blank disks the size that the state calls for. */
void disks_fit(void);
void disks_list_bad_blocks(void);
void disks_reset(void);
const char *disk_name(unsigned disk);
const char *shadow_name(unsigned number);
/* Takes a blank disk. */
unsigned disk_take(void);
void disk_read(unsigned disk, void *buffer, struct range range);
void device_write(const char *name, const void *buffer, struct range range);
void disk_unplug(unsigned disk);
/* Reads and writes of the range fail, or work again. */
void disk_set_bad(unsigned disk, struct range range, bool is_bad);
/* The partition, mapping or whole disk that the state's stack calls for. */
struct member member_make(unsigned disk, unsigned part);
/* Finds the disk beneath member->name. */
bool member_locate(struct member *member);

/* mappings.c */

const char *mapping_create(unsigned disk, unsigned part);
bool mapping_locate(struct member *member);
/* Writes to the range of the disk work, and reads fail. False where the kernel has no such target. */
bool mapping_fail_reads(const struct member *member, struct range range);
void mapping_hang(const struct member *member);
/* A hung disk that nobody has resumed times out in the end, and fails all its requests from then on. */
void mappings_end_hang(void);
void mappings_remove(unsigned disk);

/* arrays.c: md as the kernel shows it */

struct members {
	unsigned count;
	struct member items[MOST_MEMBERS];
};

/* A RAID60 and a pool have several groups. */
bool has_groups(void);
const char *group_name(unsigned group);
/* The array, or a pool's volume. */
const char *data_path(void);
/* The md directory in sysfs of the array or group; NULL if it is not there. */
const char *group_directory(unsigned group);
const char *member_attribute(const struct member *member, const char *name);
bool array_runs(void);
/* Of a stopped array or group, the members that it had last. */
const struct members *members_list(void);
/* A held sync stands still within the first 512 KiB of each member. */
void sync_hold(bool hold);
bool sync_under_way(void);
bool sync_finish(void);
/* Makes md read the disks again, and not its stripe cache. */
void stripes_forget(void);
bool arrays_stop(void);

/* containers.c. With a native array, those that take no argument do nothing. */

#define GEOMETRY_ATTRIBUTES 6

/* What the kernel must be told to run copies of a volume's members, as sysfs attributes. */
struct geometry {
	const char *names[GEOMETRY_ATTRIBUTES], *values[GEOMETRY_ATTRIBUTES];
};

void container_create(const char *devices);
/* Of a stopped volume, the one that it had last. */
const struct geometry *volume_geometry(void);
bool mdmon_is_missing(void);
void mdmon_kill(void);
/* Until the metadata monitor has recorded and answered all that the kernel shows. */
void mdmon_settle(void);
/* Lets go those who wait for a metadata monitor that is dead. */
void writers_release(void);

/* oracle.c */

/* Which blocks of the data read back right. */
struct reading {
	bool right[MOST_BLOCKS];
	unsigned unreadable; /* blocks; counted by data_read() only */
};

typedef uint32_t disk_set;

void data_fill(void);
bool data_write(unsigned first, unsigned count, unsigned version);
/* The number of the block of data that this is, or -1. */
int block_identify(const void *block);
struct reading data_read(void);
unsigned reading_missing(const struct reading *reading);
/* Copies the members; then each snapshot_read() assembles the copies without some disks. */
void snapshot_take(void);
struct reading snapshot_read(disk_set pulled);
/* The disks that hold a working member in the snapshot. */
disk_set snapshot_disks(void);
void snapshot_drop(void);

/* faults.c */

void state_draw(unsigned seed);
void state_stage(void);

/* claims.c */

enum data_claim {
	DATA_INTACT,
	DATA_DAMAGED,
	DATA_DOUBTFUL,
	DATA_LOST,
	DATA_UNAVAILABLE
};

/* What status says. */
struct claim {
	bool is_listed;
	const char *name, *health, *command;
	enum data_claim data;
	unsigned redundancy;
	int64_t lost_bytes; /* -1 from a release that has no such key */
};

json_object *json_at(json_object *object, const char *key);
const char *json_word(json_object *object, const char *key);
struct claim claim_get(void);
void check_data(const struct claim *claim, const struct reading *reading);
void check_pulls(const struct claim *claim);
void check_agreement(const struct claim *claim, const struct result *monitor);
/* From the running array where that neither hangs nor shows md a fault that it has not met. */
struct reading reading_now(void);

/* actions.c */

/* False if the verb was refused, and the state is as it was. */
bool check_verb(void);
void check_advice(void);

/* main.c */

enum clause {
	CLAUSE_INTACT = 1,
	CLAUSE_PULL,
	CLAUSE_AGREE,
	CLAUSE_ADVICE,
	CLAUSE_VERB
};

/* A state's process shares this with the parent, which cleans up after it. */
struct state {
	unsigned seed;
	unsigned level, width; /* the width counts the members of all groups */
	const char *layout;
	const char *format;                    /* "imsm" or "ddf"; NULL for a native array */
	unsigned pool_redundancy, small_disks; /* 0 unless it is a pool */
	enum stack stack;
	const char *consistency;
	bool has_checksums;
	unsigned fault_count;
	const struct fault *faults[MOST_FAULTS];

	struct disk disks[DISK_COUNT];
	unsigned blocks;        /* of data */
	int torn_block;         /* was being written at the unclean stop, so either version is right */
	bool has_silent_damage; /* members disagree, and no read error shows it */
	bool acting;            /* a verb or a next command is running */
	bool is_as_staged;      /* no held sync has been let go, and no hang has ended */
	char story[4096];       /* what was staged and run */

	bool failed, verb_ran;
};

extern struct state *state;
extern bool verbose;

PRINTF(1) void tell(const char *format, ...);
PRINTF(2) void report(enum clause clause, const char *format, ...);
