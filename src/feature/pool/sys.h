#pragma once

#include "md/guard.h"
#include "model/array.h"

/* Slows the syncs of all tiers that contend, but for the one with the least redundancy. */
int tiers_take_turns(struct guard *guard, const array_list *tiers, struct error *err);
