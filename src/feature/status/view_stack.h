/* What lies on an array, and the tiers and disks of a pool. */
#pragma once

#include "verdict/report.h"
#include "view/json.h"
#include "view/style.h"

/* Nothing, if nothing is known to be on it. */
void show_stack(struct text *out, const struct style *style, const upper_list *stack);
void json_add_stack(json_object *object, const upper_list *stack);
void show_pool_tables(struct text *out, const struct style *style, const struct report *report,
		      const struct array *pool);
