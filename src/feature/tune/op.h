#pragma once

#include "engine/context.h"
#include "tune/plan.h"

struct tune_survey {
	array_list arrays;
	LIST(struct tune_report) reports; /* they point into the arrays */
};

/* One array, or with NULL all that run. The config is mdkeep.conf, or NULL for the usual place. */
int op_tune_survey(struct context *context, const char *word, const char *config, struct tune_survey *survey,
		   struct error *err);
int op_tune_apply(struct context *context, const char *word, const char *config, struct error *err);
void tune_survey_free(struct tune_survey *survey);

/* Adds the notice "held-back" if the tuner is slowing the array's sync. Costs nothing while none runs. */
void tune_add_notice(const struct array *array, finding_list *notices);
