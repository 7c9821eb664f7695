/* Scrubs and their history, for people and as JSON. */
#pragma once

#include "scrub/op.h"
#include "view/json.h"
#include "view/progress.h"

struct progress scrub_progress_of(const struct scrub_status *status);
void show_scrub(struct text *out, const struct style *style, const struct scrub_status *status,
		const struct scrub_policy *policy, int64_t now);
void show_scrub_history(struct text *out, const struct style *style, const struct scrub_status *status);

/* An entry of scrubs[]. */
json_object *json_scrub(const struct scrub_status *status, const struct scrub_policy *policy, int64_t now);
/* Appends to history[]. */
void json_add_scrub_history(json_object *document, const struct scrub_status *status);
