/* Which members hang, and reads that the kernel retries without end. */
#pragma once

#include "base/error.h"
#include "model/array.h"

/*
 * Fills member.hung from sysfs and from what other processes have seen. With may_wait it watches an array on
 * which every request stands still, until one ends or the time limit does. Without, it needs another call at
 * stall_next_limit_ms().
 */
void hung_recall(struct array *array, bool may_wait);
/* For a wait, which a hung member would make endless: fails if there is one. Calls retries_end(). */
int hung_check(const struct array *array, struct error *err);
/* Lists as bad each sector on which the kernel is stuck, so that it goes on. */
void retries_end(const struct array *array);
