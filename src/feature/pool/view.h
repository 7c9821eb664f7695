/* How disks would be sliced. */
#pragma once

#include "pool/plan_slices.h"
#include "view/json.h"
#include "view/style.h"

void show_slices(struct text *out, const struct style *style, const struct slicing *slicing);
/* Adds tiers[]. */
void json_add_slices(json_object *document, const struct slicing *slicing);
