/* Assembly's share in a reshape. For any other array these are plan_assemble() and context_run(). */
#pragma once

#include "assemble/plan.h"
#include "engine/context.h"

/* Finds and checks the backup, if one is needed. Refusal codes: also those of restart_prepare(). */
int resume_plan(const struct assemble_options *options, const struct assemble_facts *facts, struct plan *plan,
		struct error *err);
/* Restores from the backup first, and afterwards hands what is left of a grow to a helper. */
int resume_run(struct context *context, const struct plan *plan, struct error *err);
/* The last part alone, for a plan without a restart that was carried out elsewhere. */
void resume_conclude(struct context *context, const struct plan *plan);
