/* What the members' bad-block lists mean for the array. */
#pragma once

#include "model/stripe_row.h"

/* A part of one entry, within one chunk. */
struct bad_range {
	const struct member *member;
	uint64_t member_sector; /* from the start of the device */
	uint64_t length;
	enum spot_use use;
	uint64_t position;     /* these two unless it is unused */
	uint64_t array_sector; /* for P and Q, the lowest that they protect */
	bool has_good_copy;    /* or holds no data */
};

typedef LIST(struct bad_range) bad_range_list;

/* In sectors. Parity is worked a page at a time, so one bad sector costs its member the whole page. */
uint64_t bad_block_unit(const struct array *array);
/* They point into the array. In mid-reshape, and on a member that is not in sync, all count as unused. */
bad_range_list bad_ranges_of(const struct array *array);
void bad_ranges_free(bad_range_list *ranges);
/* A copy in which a sector that stays unreadable counts as a bad block, whether or not md has listed it. */
struct array array_with_unreadable_listed(const struct array *array);
/*
 * What a rebuild of this slot of a RAID10 has no source for, or with NO_SLOT of any empty one, as bad blocks
 * of a member with that data offset. Linux 7.3 skips those sectors without listing them, and then reads them
 * as good.
 */
extent_list raid10_holes(const struct array *array, int slot, uint64_t data_offset);
/* Whether its list tells of its disk. That of a RAID10's new member may hold only those holes. */
bool member_has_own_bad_blocks(const struct array *array, const struct member *member);

/*
 * RAID4, 5 and 6 without a log write the full stripes of a chunk as a batch, and record a write error only
 * for the first of them. The member then keeps old data in the others, which md reads as good.
 */
bool array_batches_writes(const struct array *array);
/* In a reshape the mark may be mdkeep's own, which gets the kernel past a bad sector. */
bool member_may_lack_writes(const struct array *array, const struct member *member);

/* A line of the kernel's log that tells of a read which md could not make good. */
struct failed_read {
	char node[DISK_NAME_BYTES];
	char disk[DISK_NAME_BYTES];
	uint64_t sector;
	bool counts_in_array; /* the sector is the array's, not the member's */
	/* From the block layer or dm-integrity: it names no array, and md may have corrected it. */
	bool is_below_md;
};

bool failed_read_parse(const char *line, struct failed_read *read);
