/* Switching the state of a running array. */
#pragma once

#include "plan/plan.h"

/* The holder says what has the array in use, and is empty if nothing does. */
int plan_writable(const struct array *array, bool writable, const char *holder, struct plan *plan,
		  struct error *err);
int plan_sync_action(const struct array *array, const char *action, struct plan *plan, struct error *err);
