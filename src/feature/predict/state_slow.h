/* Which members are slow, and how quick each was when it was last busy. Any user can read both. */
#pragma once

#include "base/error.h"
#include "model/array.h"

/* Fills member.slowness, for evidence_recall(). */
void slow_recall(struct array *array, bool may_wait);
/* Stores the members' slowness. Call it under the lock. */
int slow_remember(const struct array *array, struct error *err);
/*
 * Copies the persistent record to /run, where the monitor's loop can read it. False if there was nothing to
 * do.
 */
bool slow_prime(const struct uuid *array);

/* These two use only /run. */
void latency_remember(const struct array *array);
void latency_recall(struct array *array);
