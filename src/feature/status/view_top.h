#pragma once

#include "status/op_top.h"
#include "view/json.h"
#include "view/style.h"

/*
 * The heading, then the arrays. Columns are dropped to fit the width. Unless all are wanted, only the members
 * that need attention are listed.
 */
void show_top(struct text *out, const struct style *style, const struct top *top, bool all_members);
/* Sets time and arrays[]. */
void json_add_top(json_object *document, const struct top *top);
