/* Keeping reads from the slow leg of a mirror. */
#pragma once

#include "plan/plan.h"

/* Whether the array has a sound leg to take the member's reads, and no other host or setting objects. */
bool steering_suits(const struct array *array, const struct member *member, bool has_write_behind);
void plan_steer(const struct array *array, const struct member *member, bool steers, struct plan *plan);
