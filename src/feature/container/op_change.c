/* Changing a container's metadata, whether or not the kernel holds it. */
#include "container/op.h"

#include "container/plan_force.h"
#include "engine/gather.h"
#include "os/clock.h"

static struct change_facts facts_of(struct container_job *job)
{
	return (struct change_facts){ &job->set, job->arrays, job->is_held ? &job->ref : NULL,
				      clock_seconds() };
}

int container_job_plan_change(struct container_job *job, const struct container_change *change,
			      struct plan *plan, struct error *err)
{
	const struct change_facts facts = facts_of(job);

	return plan_container_change(change, &facts, plan, err);
}

int container_job_plan_force(struct container_job *job, struct plan *plan, struct error *err)
{
	const struct change_facts facts = facts_of(job);

	return plan_force_volumes(&facts, plan, err);
}

int op_change_volume(struct context *context, const char *node, const struct container_change *change,
		     struct error *err)
{
	AUTO(lock_scope_end) struct lock_scope scope = { 0 };
	AUTO(arrays_free) array_list arrays = { 0 };
	AUTO(container_job_free)
	struct container_job job = { .context = context, .arrays = &arrays, .changes = true };
	AUTO(plan_free) struct plan plan = { 0 };

	TRY(lock_scope_begin(context, &scope, err));
	TRY(gather_arrays(&arrays, err));
	TRY(container_job_open(&job, node, &(device_list){ 0 }, SPARES_NONE, err));
	TRY(container_job_plan_change(&job, change, &plan, err));
	return context_run(context, &plan, err);
}
