/* The part of engine/execute.h that starts several arrays at once. */
#include "block/udev.h"
#include "engine/execution.h"
#include "engine/links.h"
#include "md/md.h"
#include "os/parallel.h"

bool plan_only_starts(const struct plan *plan)
{
	const size_t count = plan->steps.count;

	for (size_t i = 0; i < count; i++)
		if (plan->steps.items[i].kind != (i == 0           ? STEP_PREPARE
						  : i + 1 == count ? STEP_START
								   : STEP_ATTACH))
			return false;
	return count > 2 && plan->risk == RISK_NONE && !plan->ref.exists && !plan->ref.external[0] &&
	       !plan->ref.has_owner && !plan->ref.is_clustered;
}

static void attach_and_start(void *argument)
{
	struct execution *execution = argument;

	list_each (step, &execution->plan->steps) {
		if (!execution->is_prepared ||
		    (step->kind == STEP_ATTACH && execution_attach(execution, step, IGNORED) < 0))
			return;
		if (step->kind == STEP_START)
			execution_start_in_kernel(execution, step, IGNORED);
	}
}

void plans_start_together(struct context *context, const struct plan *plans, size_t count, bool *started)
{
	AUTO_FREE struct execution *executions = xalloc(count, sizeof(*executions));
	AUTO_FREE struct array_ref *made = xalloc(count, sizeof(*made));
	size_t made_count = 0;

	for (size_t i = 0; i < count; i++) {
		const struct array_ref *ref = &plans[i].ref;

		executions[i] = (struct execution){
			.context = context, .plan = &plans[i], .node = ref->node, .array_fd = -1, .log_fd = -1
		};
		if (md_load(ref->level, IGNORED) < 0 || execution_make_node(&executions[i], IGNORED) < 0)
			continue;
		made[made_count++] = *ref;
		udev_expect(ref->node, "change");
	}
	execution_record_names(context, made, made_count);
	parallel_each(executions, count, sizeof(*executions), attach_and_start);
	for (size_t i = 0; i < count; i++) {
		AUTO(execution_end) struct execution execution = executions[i];

		started[i] = execution.is_committed;
		if (started[i]) {
			links_make(&plans[i].ref);
			execution_record_members(&execution);
		} else if (execution.is_prepared) {
			execution_stop(&execution, execution.node, IGNORED);
		}
	}
}
