/* Starting an IMSM volume in the middle of a reshape. */
#pragma once

#include "container/plan_start.h"
#include "reshape/plan_units.h"

/* Writes the record to the two disks that keep it. With none, blanks its place on every disk. */
void plan_reshape_record(const struct container_set *set, const struct volume *volume,
			 const struct imsm_record *record, struct plan *plan);
/*
 * In place of plan_run_volume(). The reshape then stands still, and the plan's effect is EFFECT_BEGUN.
 * Refusal code "needs-writing".
 */
int plan_run_reshaping(const struct volume_facts *facts, const struct volume *running, enum start_mode mode,
		       struct plan *plan, struct error *err);
