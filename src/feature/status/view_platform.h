#pragma once

#include "model/platform.h"
#include "view/json.h"
#include "view/style.h"

void show_platform(struct text *out, const struct style *style, const struct platform *platform);
void json_add_platform(json_object *document, const struct platform *platform);
