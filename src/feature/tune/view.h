#pragma once

#include "tune/plan.h"
#include "view/json.h"
#include "view/style.h"

void show_tuning(struct text *out, const struct style *style, const struct tune_report *report);
json_object *tuning_json(const struct tune_report *report);
