/*
 * Clearing the bad-block lists of a stopped array. md has not written what is listed, so each block gets its
 * right contents, read back, before its entry goes.
 */
#pragma once

#include "model/member_set.h"
#include "plan/plan.h"
#include "scrub/model_mismatch.h"

/* 64 MiB of the array's span. What is listed beyond that is left for another run. */
#define CLEARING_MOST_BLOCKS 16384

struct clearing {
	const struct member_set *member_set;
	const struct array *array; /* from array_from_member_set(), with the lists filled in */
	bool accept_loss;

	LIST(uint64_t) positions;     /* of the groups to read, in order */
	LIST(extent_list) kept;       /* what stays listed, by slot */
	size_t unreadable;            /* groups that stay listed because a disk is really bad */
	size_t lost;                  /* or because they have no good copy, or lie beyond the limit */
	size_t exposed;               /* groups cleared without a good copy */
	const struct member *failing; /* one that really cannot read */
};

/* The current members of a stopped array, as if it ran. */
struct array array_from_member_set(const struct member_set *member_set, const char *name);

/* The sectors of the array that cannot be read because of the lists, in order. */
extent_list bad_blocks_lost(const struct array *array);
/* The command that clears the lists, and starts the array again if it runs now. */
NEVER_NULL char *clearing_command(const struct array *array, bool accepts_loss);

/* Refuses an array that is not whole and clean; a RAID10 may be degraded. Fills positions. */
int clearing_begin(struct clearing *clearing, struct error *err);
/* Takes one group as it was read. The blocks are overwritten. */
void clearing_add(struct clearing *clearing, uint64_t position, uint8_t *const *blocks,
		  const bool *unreadable, struct plan *plan);
/* Adds the new lists. If nothing can be cleared, it refuses with "no-good-copy" or "unreadable". */
int clearing_finish(struct clearing *clearing, struct plan *plan, struct error *err);
void clearing_free(struct clearing *clearing);
