/* What the admin means an array's slots to be. Any user can read it, as the verdict rests on it. */
#pragma once

#include "model/array.h"

/* Fills in the array's intent. It reads nothing unless a slot is empty or a resync is owed. */
void intent_recall(struct array *array, bool may_wait);
/* Zeroed if there is no record. */
struct intent intent_read(const struct uuid *array);
/* A record that says nothing is removed. */
int intent_store(const struct uuid *array, const struct intent *intent, struct error *err);
/* Until the array is stopped, the resync that it owes is of new space. It is a help only, and cannot fail. */
void intent_note_first_sync(const char *node);
/* Ends a create's or a grow's claim to empty slots; only_vacancy spares those being filled. */
void intent_end_grow(const struct uuid *array, bool only_vacancy);
