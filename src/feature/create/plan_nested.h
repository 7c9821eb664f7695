#pragma once

#include "create/plan.h"
#include "model/nested.h"

/* The plans for the groups of a RAID50 or RAID60. The top can be planned only once they run. */
struct nested_plan {
	struct plan outline; /* all of it, to be shown and agreed to, but not executed */
	LIST(struct plan) groups;
	struct uuid top_uuid;
	uint64_t top_chunk_bytes;
};

/* The request and the facts are those of one array of all the members, at the groups' level. There are from 2
 * to MAX_GROUPS groups. */
int plan_nested(const struct create_request *request, uint32_t groups, const struct create_facts *facts,
		struct nested_plan *plan, struct error *err);
void nested_plan_free(struct nested_plan *plan);
