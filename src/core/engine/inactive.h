/* Why an inactive array does not run. Only root can read that from the members, and leaves it in /run. */
#pragma once

#include "model/member_set.h"

struct inactivity inactivity_of(const struct member_set *member_set);
/* It holds for as long as the array has these members. */
void inactivity_remember(const struct array *array, struct inactivity inactivity);
/* Also tells whether an array that has failed is mounted. */
void inactivity_recall(struct array *array);
