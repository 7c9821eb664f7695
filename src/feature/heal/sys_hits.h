/* What lies on stretches of an array, and the copies of it that the kernel keeps in memory. */
#pragma once

#include "base/finding.h"
#include "heal/sys_owners.h"

struct hits {
	extent_list extents; /* of the array, in order */
	owner_list owners;   /* in the order of the extents, by whose index they go */
	finding_list notices;
};

struct hits hits_find(const struct array *array, const extent_list *extents, enum owner_depth depth);
/* The same, but mounted files that were made after the time, unless it is 0, count as unused. */
struct hits hits_find_older(const struct array *array, const extent_list *extents, enum owner_depth depth,
			    int64_t time);
void hits_free(struct hits *hits);

/* Has the filesystems on these stretches write out what they have changed. */
void hits_flush(const struct array *array, const extent_list *extents);
/* After the members were written behind md's back: makes the next read of these stretches go to the disks. */
void hits_drop_cached(const struct array *array, const extent_list *extents);
