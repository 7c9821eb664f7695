/* What rescue found and what a trial showed, for people and as JSON. */
#pragma once

#include "rescue/op.h"
#include "view/json.h"
#include "view/style.h"

/* The command is this one's own words, to which the next step adds an option; or NULL to suggest none. */
void show_rescue(struct text *out, const struct style *style, const struct rescue_report *report,
		 const char *command);
void show_trial(struct text *out, const struct style *style, const struct trial *trial);

/* Sets arrays[] and sample_reads. */
void json_add_rescue(json_object *document, const struct rescue_report *report);
json_object *json_trial(const struct trial *trial);
