/*
 * Checks a plan against the risk model, before and after. One that would lose what can be read now, or make
 * known damage permanent, is refused with the step to take first. Where no step would help, or the loss has
 * been accepted, the plan states it with the warning "data-loss", and takes a typed word.
 */
#pragma once

#include "plan/plan.h"

/* Whether loss_check_plan() has anything to look at. */
bool loss_check_applies(const struct plan *plan);
/* Checks the members that steps fail, copy or add. Codes "last-copy", "known-damage", "not-synced". */
int loss_check_plan(const struct array *array, bool accepts_loss, struct plan *plan, struct error *err);

/* The parts of that, for a planner whose plan is more than its steps. */
struct loss_check {
	const struct array *array;
	bool accepts_loss;
	struct plan *plan;
	struct error *err;
};

void loss_state(const struct loss_check *check, const char *loss);
/* Refuses if the array has a known mismatch, as the members are about to be made to agree. */
int loss_check_mismatches(const struct loss_check *check);
/* The later array is the checked one without the leavers. */
int loss_check_leaving(const struct loss_check *check, const struct array *later, const char *leaver);
/* RAID0 keeps no bad-block list, and would return whatever those sectors hold. */
int loss_check_raid0(const struct loss_check *check, const struct array *later);
