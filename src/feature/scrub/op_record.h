/* What the scrub record says of an array's damage, for those who take no step. */
#pragma once

#include "scrub/op.h"

/* Fills array.damage and the members' uncorrected reads, for evidence_recall(). */
void scrub_recall(struct array *array, bool may_wait);
/* Stores that parity is stale after an unclean stop, and later how that ended. It is quick if there is no
 * news. */
void scrub_track_resync(const struct array *array, bool started_dirty_degraded);
/* The sectors of the array whose data is in doubt. */
extent_list scrub_doubtful(const struct array *array);
int scrub_forget_doubts(const struct array *array, struct error *err);
