#include "assemble/plan.h"

#include "member/plan.h"
#include "verdict/risk.h"

/* md keeps the mark of a write error only in memory, so the member would come back as sound. */
static void fail_member_that_lacks_writes(const struct array *array, struct plan *plan)
{
	const struct member *found = list_find(member, &array->members, risk_needs_failing(array, member));

	if (!found || array->state < ARRAY_CLEAN)
		return;
	plan_fail_step(plan, found);
	finding_add(&plan->warnings, "write-error", NULL,
		    "A write to %s has failed, so it may hold old data. The array will start without it.",
		    disk_label(&found->disk).text);
}

int plan_stop(const struct array *array, struct plan *plan, UNUSED struct error *err)
{
	plan_begin(plan, "stop", "Stop %s", printable(array_path(array)).text);
	plan_about(plan, array);
	fail_member_that_lacks_writes(array, plan);
	if (array_is_volume(array))
		step_describe(plan_stop_node(plan, array->node), "Stop %s", array->device);
	else
		step_describe(plan_stop_node(plan, array->node), "Stop %s and release its %zu member%s",
			      array->device, array->members.count, plural(array->members.count));
	if (array->sync.action != SYNC_IDLE && array->sync.action != SYNC_CHECK &&
	    array->sync.action != SYNC_REPAIR)
		finding_add(&plan->notes, "sync-interrupted", NULL,
			    "Its %s goes on when it is assembled again.", array_sync_noun(array));
	return 0;
}
