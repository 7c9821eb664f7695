#pragma once

#include "plan/plan.h"

/* The old text is empty if there is no such file. */
void plan_alert_add(const char *name, const char *path, const char *old, const char *text, struct plan *plan);
