/* What replacing one member and replacing several have in common. */
#pragma once

#include "plan/plan.h"

/* For the kernel to give a spare its slot. */
#define REBUILD_START_TIMEOUT_MS 3000

/*
 * Follows a plan that may have asked for a replacement, and brings the array up to date. The request is
 * withdrawn once the copy has begun, so that no spare takes over if the new disk fails.
 */
void replacement_confirm(const struct plan *done, struct array *array);
