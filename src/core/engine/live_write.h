/* The part of the executor that writes to the members of a running array. */
#pragma once

#include "engine/context.h"

/*
 * Carries out all of the plan's STEP_LIVE_WRITE steps, whose old bytes must have been saved. Writers to the
 * array wait meanwhile, for a moment at a time. A block that is no longer as planned is left alone.
 */
int live_write_execute(struct context *context, const struct plan *plan, struct error *err);
/* Holds up the array's I/O for a moment, so that no stripe is in use. No sync may be running. */
int empty_stripe_cache(const struct array *array, struct error *err);
