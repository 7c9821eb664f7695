/* Located mismatches and bad-block lists, for people and as JSON. */
#pragma once

#include "heal/op_locate.h"
#include "view/json.h"
#include "view/style.h"

void show_location(struct text *out, const struct style *style, const struct location *location);
void json_add_location(json_object *document, const struct location *location);

void show_bad_blocks(struct text *out, const struct style *style, const struct array *array,
		     const struct hits *lost);
void json_add_bad_blocks(json_object *document, const struct array *array, const struct hits *lost);
