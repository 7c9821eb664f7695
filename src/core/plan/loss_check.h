/*
 * Holds a plan against the risk model, before and after. One that would lose what can be read now, or make
 * known damage permanent, is refused with the step to take first. Where no step would help, or the loss has
 * been accepted, the plan states it with the warning "data-loss", and takes a typed word.
 */
#pragma once

#include "grow/plan.h"

/* Whether loss_check_plan() has anything to look at. */
bool loss_check_applies(const struct plan *plan);
/* For the members that the steps fail, copy or add. Refusal codes "last-copy", "known-damage", "not-synced".
 */
int loss_check_plan(const struct array *array, bool accepts_loss, struct plan *plan, struct error *err);
/* The same for all the stages of a grow, before the first begins. */
int loss_check_route(const struct array *array, const struct grow_point *start, const struct route *route,
		     bool accepts_loss, struct plan *plan, struct error *err);
/* Once more as a stage begins, since a scrub that the grow waited for may have found something. */
int loss_check_stage(const struct array *array, const struct grow_point *point, const struct stage *stage,
		     bool accepts_loss, struct error *err);
