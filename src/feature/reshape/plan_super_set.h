/*
 * The superblocks of a stopped array, edited together in memory. The kernel writes them one by one, so a
 * crash at the start or end of a reshape, or in a change of level, leaves them at odds.
 */
#pragma once

#include "reshape/model_backup.h"
#include "reshape/plan_limits.h"
#include "verdict/health.h"

/* Those that the last update reached, or missed by one, and those of spares. They point into the devices. */
struct super_set {
	LIST(struct super *) supers;
	struct super *freshest; /* NULL if there is none */
};

struct super_set super_set_of(const device_list *devices, const struct uuid *uuid);
void super_set_free(struct super_set *super_set);
/* Whether they record a reshape, or could need fixing, or help to start. */
bool super_set_needs_repair(const device_list *devices, const struct uuid *uuid);
/* Makes them agree on the shape, and on whether a reshape is under way. The backup may be NULL. */
void super_set_repair(const struct super_set *super_set, const struct backup_header *backup,
		      finding_list *notices);

/* The rest is for a set that records a reshape. */
struct reshape super_set_agree_on_position(const struct super_set *super_set);
void super_set_set_position(const struct super_set *super_set, const struct reshape *reshape,
			    uint64_t position);
/* Each ends it, in the given shape: as done, or as never begun. */
void super_set_finish(const struct super_set *super_set, struct shape shape);
void super_set_cancel_reshape(const struct super_set *super_set, struct shape shape);
void super_set_make_spare(const struct super_set *super_set, struct super *member);

bool super_is_reshaping(const struct super *super);
bool super_holds_slot(const struct super *super);
bool reshape_is_at_start(const struct super *super);
/* Makes it record the reverse of the move, standing at the position. */
void super_revert(struct super *super, const struct reshape *reshape, uint64_t position);
