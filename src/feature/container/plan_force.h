/* Taking back the disks whose failure ended a volume. */
#pragma once

#include "container/plan_change.h"

/*
 * For every volume of the set that lacks data. The set is changed. The plan has no steps if no disk can be
 * taken back, since none is there that has every write.
 */
int plan_force_volumes(const struct change_facts *facts, struct plan *plan, struct error *err);
