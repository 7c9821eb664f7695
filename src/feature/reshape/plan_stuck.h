/* What keeps a RAID4, 5 or 6 reshape from going on, as far as a snapshot of the array shows it. */
#pragma once

#include "reshape/plan_limits.h"

/* The reshape of a running array. */
struct reshape reshape_of_array(const struct array *array);

/*
 * For an array whose reshape thread has stripes in hand. Sets its blockage, and marks the members with bad
 * blocks in those stripes. The limit is its sync_max.
 */
void blockage_find(struct array *array, const struct reshape *reshape, uint64_t limit);
/* The last place to rest before data that no member can give; the move's length if there is none. */
uint64_t reshape_readable_until(const struct reshape *reshape, const struct array *array);
/* Whether such data has yet to be moved. */
bool reshape_has_loss_ahead(const struct reshape *reshape, const struct array *array);
/* Refuses an array that the kernel would never finish stopping. */
int check_not_blocked(const struct array *array, struct error *err);
