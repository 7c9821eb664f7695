/* What array.damage means, and what to do about it. */
#pragma once

#include "model/array.h"

/* What a count means depends on the level, and on what the kernel was doing. */
struct mismatch_reading {
	bool is_damage;
	const char *code;   /* for a notice; NULL if there is nothing to tell */
	struct strbuf text; /* whole sentences */
};

struct mismatch_reading mismatch_read(enum level level, enum sync_action action, uint64_t sectors);
/* The worst of it, in words. */
struct mismatch_reading damage_read(const struct array *array);
/* The command that rebuilds the suspect in full; empty if there is none. */
struct strbuf damage_rebuild_command(const struct array *array);
/* The step that brings its mismatches nearer to an end. Every slot must be filled. */
struct strbuf damage_next_command(const struct array *array);
