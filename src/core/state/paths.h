/* Where state is kept. MDKEEP_STATE_ROOT, for tests, is put in front of every place. */
#pragma once

#include "base/error.h"
#include "base/text.h"

enum state_dir {
	STATE_PERSISTENT, /* /var/lib/mdkeep */
	STATE_RUNTIME,    /* /run/mdkeep */
	STATE_MDADM,      /* /run/mdadm */
};

/* The path of something in a place, or with NULL of the place. */
NEVER_NULL char *state_dir_path(enum state_dir dir, const char *relative);
/* Makes the directory and, unless it is NULL, a folder in it for root alone. The wait is not bounded. */
int state_dir_make(enum state_dir dir, const char *folder, struct error *err);
bool in_initramfs(void);

struct stored {
	enum state_dir dir;
	struct strbuf path;
	struct strbuf why; /* in STATE_RUNTIME: what was wrong with /var/lib/mdkeep */
};

/*
 * These treat /var/lib/mdkeep and /run/mdkeep as one, and never wait long for the first. A folder and a
 * name are each one part of a path, not hidden.
 */

/*
 * For a brief command, to which a child costs a fifth of its time: reads /var/lib/mdkeep directly from now
 * on if that is on the root filesystem, on which the command depends anyway.
 */
void state_prefer_speed(void);

/* Stores atomically, flushed, with mode 0600; failing that, in /run/mdkeep. where may be NULL. */
int state_store(const char *folder, const char *name, const void *data, size_t length, struct stored *where,
		struct error *err);
/* The same, in /run/mdkeep alone. */
int state_store_volatile(const char *folder, const char *name, const void *data, size_t length,
			 struct stored *where, struct error *err);
/* What was stored last. -ENOENT if neither place has it. where may be NULL. */
int state_read(const char *folder, const char *name, size_t limit, struct text *content, struct stored *where,
	       struct error *err);

enum copies {
	COPY_PERSISTENT, /* as state_store() */
	COPY_RUNTIME,    /* in /run/mdkeep alone; it never waits */
	COPY_BOTH,       /* it fails only if /run/mdkeep does */
};

/* Stores what the verdict rests on. Any user can read the file and its folder, so it holds no secret. */
int state_share(const char *folder, const char *name, const char *text, enum copies copies,
		struct stored *where, struct error *err);
/* As state_read(), but without may_wait from /run/mdkeep alone. Root opens the file to all if it is not. */
int state_read_shared(const char *folder, const char *name, size_t limit, bool may_wait, struct text *content,
		      struct stored *where, struct error *err);

/*
 * The names in both places, each once, sorted as strings_sort() does. A folder that is absent is empty. If
 * /var/lib/mdkeep cannot be read, the result is 1, err says why, and the names are those of /run/mdkeep
 * alone.
 */
int state_list(const char *folder, string_list *names, struct error *err);
/* From both places. One that is not there counts as removed. */
int state_remove(const char *folder, const char *name, struct error *err);
