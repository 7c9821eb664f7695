#pragma once

#include "create/plan.h"
#include "model/nested.h"

/*
 * A RAID50 or RAID60: a child plan for each group, and then a stage for the top, which can be planned only
 * once they run. The detail is the top's chunk in bytes. The request and the facts are those of one array of
 * all the members, at the groups' level. There are from 2 to MAX_GROUPS groups.
 */
int plan_nested(const struct create_request *request, uint32_t groups, const struct create_facts *facts,
		struct plan *plan, struct error *err);
