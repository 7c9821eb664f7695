/* Measuring and growing what lies on an array. */
#pragma once

#include "engine/context.h"
#include "grow/plan.h"

int array_contents_measure(const struct array *array, struct array_contents *contents, struct error *err);
/*
 * Refuses as check_fits() does, or else fits a GPT to the new size. That comes before the shrink, as a GPT is
 * valid on a disk that is too large but not on one that is too small. The old size is given only if it is
 * rewritten.
 */
int array_contents_prepare_shrink(struct context *context, const struct array *array, uint64_t sectors,
				  enum cut_rule rule, uint64_t *old_gpt_sectors, struct error *err);
int array_contents_refit_gpt(struct context *context, const struct array *array, uint64_t sectors,
			     struct error *err);
/* Has its own tool grow it to fill the array. */
int array_contents_grow(const struct array *array, struct error *err);
