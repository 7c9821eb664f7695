/* What array.damage means, and what to do about it. */
#pragma once

#include "scrub/model.h"

/* The worst of it, in words. */
struct mismatch_reading damage_read(const struct array *array);
/* The command that rebuilds the suspect in full; empty if there is none. */
struct strbuf damage_rebuild_command(const struct array *array);
/* The step that brings its mismatches nearer to an end. Every slot must be filled. */
struct strbuf damage_next_command(const struct array *array);
