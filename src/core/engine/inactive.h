/* Why an inactive array does not run. Only root can read that from its members, and leaves it in /run for
 * all. */
#pragma once

#include "model/member_set.h"

struct standstill standstill_of(const struct roll *roll);
/* It holds for as long as the array has these members. */
void standstill_remember(const struct array *array, struct standstill standstill);
/* Also tells whether an array that has failed is mounted. */
void standstill_recall(struct array *array);
