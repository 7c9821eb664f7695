/* Patrol reads: of the disks that no scrub reads, on the scrubs' schedule. */
#pragma once

#include "scrub/plan_schedule.h"

#define PATROL_BLOCK_SECTORS 8
/* A disk with so many bad blocks needs no further proof. */
#define PATROL_MOST_BAD 256

/* Of one spare, or of the data of one member. */
struct patrol {
	struct disk disk;  /* bare */
	struct uuid array; /* null for a spare, which may move between arrays */
	int64_t known_since;
	int64_t seen;           /* when its disk was last in an array, give or take a day */
	int64_t finished;       /* or 0 */
	int64_t rechecked;      /* when the unreadable blocks were last tried again */
	uint64_t position;      /* sectors done of the pass under way */
	extent_list unreadable; /* one block each, in sectors from the start of the disk */
};

typedef LIST(struct patrol) patrol_list;

/* The sectors to read. */
struct extent patrol_range(const struct member *member);
struct patrol *patrol_find(const patrol_list *patrols, const struct array *array,
			   const struct member *member);
/* The same, but one is made if there is none, which moves the others. */
struct patrol *patrol_of(patrol_list *patrols, const struct array *array, const struct member *member,
			 int64_t now);
/* Drops those of disks that have long been gone. */
void patrols_prune(patrol_list *patrols, int64_t now);
void patrols_free(patrol_list *patrols);

#define PATROL_NEVER UINT64_MAX
/* Until work that was last done at that time, or with 0 never, may run again. */
uint64_t patrol_wait_seconds(const struct scrub_policy *policy, int64_t last, int64_t known_since,
			     const struct timestamp *now);
