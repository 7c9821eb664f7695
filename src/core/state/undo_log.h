/* The undo log: one file a record, named by its ID. docs/internals/state.md gives the format. */
#pragma once

#include "model/undo.h"
#include "state/paths.h"

#define UNDO_LOG_MOST_RECORDS 500

typedef LIST(uint32_t) id_list;

/* Oldest first. The result is 1 if /var/lib/mdkeep could not be read. */
int undo_log_ids(id_list *ids, struct error *err);
void ids_free(id_list *ids);
/* Error code "no-such-record", with -ENOENT. */
int undo_log_read(uint32_t id, struct undo_record *record, struct error *err);

/* These need the lock. Adding gives the record its ID, flushes it, and drops the oldest past the limit. */
int undo_log_add(struct undo_record *record, struct stored *where, struct error *err);
int undo_log_update(const struct undo_record *record, struct error *err);
int undo_log_remove(uint32_t id, struct error *err);

/* A file's text as a record holds it: NULL if there is no such file. */
int undo_read_file(const char *path, char **text, struct error *err);

void undo_encode(const struct undo_record *record, struct text *bytes);
int undo_decode(const char *bytes, size_t length, struct undo_record *record, struct error *err);
