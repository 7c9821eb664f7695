/*
 * How far a RAID4, 5 or 6 reshape may run. A restart repeats it from the position in the superblocks, so it
 * must never overwrite the old copy of anything past that position. See docs/internals/reshape.md.
 *
 * Work counts the sectors of each member that are done, as sync_max does. A position is an array sector.
 */
#pragma once

#include "format/map.h"
#include "model/array.h"

struct reshape {
	struct shape from;
	struct shape to;
	uint64_t used_sectors;
	bool backwards;
	uint64_t shift; /* the least by which any member's data offset moves out of the way */
};

/* The reshape that a superblock records, with that member's shift. */
struct reshape reshape_of_super(const struct super *super);
/* Lowers the shift to a member's, if that is less. */
void reshape_limit_shift(struct reshape *reshape, uint64_t data_offset, uint64_t new_data_offset);

/* The kernel moves this many sectors of each member at a time. */
uint64_t reshape_unit(const struct reshape *reshape);
/* The work in all. */
uint64_t reshape_length(const struct reshape *reshape);
uint64_t reshape_work_at(const struct reshape *reshape, uint64_t position);
uint64_t reshape_position_at(const struct reshape *reshape, uint64_t work);
/* The part of the array that is moved between two amounts of work. */
struct extent reshape_range(const struct reshape *reshape, uint64_t work, uint64_t later_work);
/* Widens a range to stripes of the old shape, from which what a member lacks is computed. */
struct extent reshape_whole_old_stripes(const struct reshape *reshape, struct extent range);

/*
 * The kernel holds up all I/O to an old stripe that is partly moved, so a reshape should stand still only at
 * rows that are multiples of this.
 */
uint64_t reshape_rest_interval(const struct reshape *reshape);
/* The first amount of work, from the given one on, at which no old stripe is partly moved. */
uint64_t reshape_next_rest(const struct reshape *reshape, uint64_t work);
/* The last place to rest before the end, where the data offsets change for good. */
uint64_t reshape_last_stop(const struct reshape *reshape);
/* How far it may go, with no backup, once this much is on record: to a place to rest, if one is in reach. */
uint64_t reshape_safe_limit(const struct reshape *reshape, uint64_t work);
/* Whether it can go on only with a backup. */
bool reshape_is_critical(const struct reshape *reshape, uint64_t work);
/* The end of the backup window that starts at a critical place. */
uint64_t reshape_window_end(const struct reshape *reshape, uint64_t work);
/* The size of the largest window in array sectors; 0 if no place is critical. */
uint64_t reshape_window_sectors(const struct reshape *reshape);
/* Whether the kernel, once it has been started with this shift, checkpoints often enough by itself. */
bool reshape_guards_itself(const struct reshape *reshape);

/*
 * RAID10 works out the distance between offset copies only as an array starts. With the old one it would
 * write second copies over other data, or later rebuild a member wrongly. So a reshape that changes that
 * distance is begun standing still, and the array is restarted before any data moves.
 */
bool reshape_needs_restart(const struct shape *from, const struct shape *to);
