/*
 * Scrub records, by UUID. Each has a live copy in /run, written at every look, and a persistent one, written
 * less often. Any user can read both. docs/internals/state.md gives the format.
 */
#pragma once

#include "scrub/model.h"
#include "state/paths.h"

/* Whoever changes a record, or starts or stops a check, holds this lock until it closes the descriptor. */
int scrub_lock(struct error *err);
/* Likewise whoever inspects or heals the array. It is taken before that lock, and before the global one. */
int scrub_lock_inspection(const struct uuid *uuid, struct error *err);

/* An array without a record gets an empty one. The record is filled even if this fails. Without may_wait,
 * only /run is read. */
int scrub_load(const struct uuid *uuid, bool may_wait, struct scrub *scrub, struct error *err);
/* The UUIDs that have a record, as text: far cheaper than trying to load many that have none. False if
 * some cannot be read. */
bool scrub_list(string_list *uuids);
/* The line that is stored; the caller frees it. */
char *scrub_encode(const struct scrub *scrub);
int scrub_decode(const char *line, struct scrub *scrub, struct error *err);
int scrub_save_live(const struct scrub *scrub, struct error *err);
/* Both copies. */
int scrub_save(const struct scrub *scrub, struct stored *where, struct error *err);
