/* How an array spreads its data: level, layout, chunk and number of slots. */
#pragma once

#include "base/error.h"
#include "base/text.h"

/* The kernel's numbers. */
enum level {
	LEVEL_FAULTY = -5,
	LEVEL_MULTIPATH = -4,
	LEVEL_LINEAR = -1,
	LEVEL_RAID0 = 0,
	LEVEL_RAID1 = 1,
	LEVEL_RAID4 = 4,
	LEVEL_RAID5 = 5,
	LEVEL_RAID6 = 6,
	LEVEL_RAID10 = 10,
	LEVEL_UNKNOWN = -1000000,
};

/* The most members that any superblock can list. */
#define MAX_MEMBERS 1920

#define RAID0_LAYOUT_ORIGINAL 1
#define RAID0_LAYOUT_ALTERNATE 2

struct shape {
	enum level level;
	uint32_t layout;        /* the kernel's number */
	uint32_t chunk_sectors; /* the rounding, for linear */
	uint32_t disks;         /* slots, filled or not */
};

/* "raid5", "linear", as the kernel writes them; "unknown" for any other number. */
const char *level_name(enum level level);
/* Every spelling of mdadm's ("5", "raid5", "mirror"), in either case. */
bool level_parse(const char *string, enum level *level);
/* Whether the kernel syncs and rebuilds it: 1, 4, 5, 6 and 10. */
bool level_is_redundant(enum level level);
/* 4, 5 and 6. */
bool level_has_parity(enum level level);
/* 0, 4, 5, 6 and 10. */
bool level_is_striped(enum level level);

uint32_t layout_default(enum level level);
/* Every spelling of mdadm's, and what layout_name() gives. A usage error lists the level's choices. */
int layout_parse(enum level level, const char *string, uint32_t *layout, struct error *err);
/* "left-symmetric", "near=2", "original"; empty where there is no choice or none is recorded. */
struct strbuf layout_name(enum level level, uint32_t layout);

#define LAYOUT_LEFT_SYMMETRIC 2
#define LAYOUT_NEAR(copies) (0x100U + (copies))
#define LAYOUT_FAR_2 0x201U
#define LAYOUT_OFFSET_2 0x10201U

struct raid10_layout {
	uint32_t near;
	uint32_t far;
	bool offset;          /* far copies lie in adjacent rows */
	uint32_t set_variant; /* how far copies are grouped */
};

struct raid10_layout raid10_layout_decode(uint32_t layout);
/* Where the next far copy lies. Slots form sets, and the last set takes those that are left over. */
uint32_t raid10_next_far_slot(const struct raid10_layout *layout, uint32_t disks, uint32_t slot);

/* Whether the kernel would run it. Everything below needs a shape that passed. */
int shape_check(const struct shape *shape, struct error *err);
bool shape_equal(const struct shape *a, const struct shape *b);
/* How many members hold each block: 1 for levels without mirroring. */
uint32_t shape_copies(const struct shape *shape);
/* Slots less parity; 1 for RAID1; slots / copies, rounded down, for RAID10. */
uint32_t shape_data_disks(const struct shape *shape);
/* The array's size when each member gives used_sectors, as the kernel computes it. Saturates. */
uint64_t shape_array_sectors(const struct shape *shape, uint64_t used_sectors);

/*
 * How many more members can fail in the worst case, given which slots are in sync; negative if some data has
 * no copy left. in_sync has shape->disks entries.
 */
int shape_redundancy(const struct shape *shape, const bool *in_sync);

/* Whether a RAID0's two layouts differ: past the smallest member, two or more must be left. */
bool raid0_layout_matters(const struct shape *shape, const uint64_t *slot_sectors);
/* "raid5 of 4 disks, 512 KiB chunks, left-symmetric". */
struct strbuf shape_words(const struct shape *shape);
