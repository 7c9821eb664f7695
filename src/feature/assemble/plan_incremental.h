/* Collecting an array's members in an inactive array as they appear, until it can start. */
#pragma once

#include "assemble/plan.h"

enum readiness {
	READY_NOT,          /* too few members */
	READY_DEGRADED,     /* it could run, but a member that it had may still come */
	READY_UNLESS_SPLIT, /* it has all that it had, but the absent ones could have run without these */
	READY,
};

enum readiness member_set_readiness(const struct member_set *member_set);
/*
 * Why an array that is being collected will still wait with one more member. No cause if only they can tell.
 */
struct inactivity inactivity_foreseen(const struct array *array, const struct super *newcomer);

/*
 * The set is of what the inactive array holds, and the newcomer. Without an array (NULL), the plan's subject
 * must have its name. A blind set lacks the members that are held, so the kernel may turn the newcomer away.
 * Refusal codes: "duplicate", "left-out".
 */
int plan_hold(const struct member_set *member_set, const struct array *inactive,
	      const struct device *newcomer, bool is_blind, struct plan *plan, struct error *err);

/*
 * A plan from plan_assemble() stops the inactive array and fills it again. This cuts the plan down to its
 * start where that comes to the same, which needs every member that the array holds in the set.
 */
void plan_start_in_place(const struct member_set *member_set, const struct array *inactive,
			 struct plan *plan);

/* Takes a member that is gone or going out of a running or an inactive array. Refusal code "last-copy". */
int plan_release(const struct array *array, const struct member *member, struct plan *plan,
		 struct error *err);
/* For a read-auto array that has a sync due. */
void plan_wake(const struct array *array, struct plan *plan);
void plan_return_spare(const struct array *array, const struct device *spare, struct plan *plan);
