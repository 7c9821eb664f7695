/*
 * Which disk had which slot, and which was to be replaced by which. The kernel forgets the first when a
 * member fails, and shows one that was replaced as failed.
 */
#pragma once

#include "model/array.h"

/*
 * Stores what has changed in an array that slot_history_recall() has filled in. Call it under the lock. It is
 * a help only, so a failure is not reported.
 */
void slot_history_remember(const struct array *array);
/* Whether that would store nothing. */
bool slot_history_is_current(const struct array *array);
/* Fills in what is known of lost members, empty slots and replacements. */
void slot_history_recall(struct array *array, bool may_wait);
/* Copies a persistent slot history to /run, where the monitor's loop can read it. */
void slot_history_prime(const struct uuid *array);
/* What the array was first called on this machine, or empty. A 0.90 superblock has no place for a name. */
struct strbuf slot_history_name(const struct uuid *array);
