/* Plans, notices and errors, for people and as JSON. */
#pragma once

#include "plan/plan.h"
#include "view/json.h"
#include "view/style.h"

/* The message after a label such as "Note:", and its command below it. */
void show_notice(struct text *out, const struct style *style, unsigned indent, enum tone tone,
		 const char *label, const struct finding *notice);
/* The title, the steps and the notes. The warnings belong on another stream. */
void show_plan(struct text *out, const struct style *style, const struct plan *plan);
void show_error(struct text *out, const struct style *style, const struct error *err);

/* {operation, title, device, path, uuid, risk, steps[], notes[], warnings[], done, undo_id, undo_ids[]} */
json_object *json_plan(const struct plan *plan);
