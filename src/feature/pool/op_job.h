/* What a pool's job shares with the command that begins it. */
#pragma once

#include "grow/op_resize.h"
#include "pool/op_parts.h"
#include "pool/state.h"

/*
 * The pool with the disks that join it, and its volume group. Tiers that were left half made are listed
 * apart.
 */
int gather_for_growth(const char *word, const struct pool_job *job, struct pool *pool, struct strbuf *group,
		      string_list *unfinished, struct error *err);
struct resize resize_for(const struct pool *pool, const struct pool_job *job);
/* Gives all that the tiers have to the volume. */
int fill_volume(struct context *context, const struct pool *pool, const char *group, struct resize *resize,
		struct error *err);
