/* Assembling every container that mdadm.conf lists or allows. */
#include "assemble/op_containers.h"

static bool wants_volume(const struct container_job *job, const struct assemble_request *request,
			 const struct volume *volume, bool unlisted_too)
{
	const struct conf_array *line = container_job_volume_line(job, volume);

	return (line ? !line->ignore : unlisted_too) &&
	       (request_fits_volume(request, volume) ||
		(!request->name && uuid_equal(&request->uuid, &job->ref.uuid)));
}

static void sweep_volumes(struct container_job *job, const struct assemble_request *request,
			  const struct container_sweep *sweep)
{
	list_each (volume, &job->set.container.volumes) {
		AUTO(plan_free) struct plan plan = { 0 };
		struct error err = { 0 };

		if (!wants_volume(job, request, volume, sweep->unlisted_too))
			continue;

		const int result = container_job_plan_volume(job, volume, NULL, &plan, &err)
					   ?: container_run(job, &plan, &err);

		if (!(request->options.hold_degraded && code_is(err.code, CODE_NEEDS_DEGRADED)))
			sweep->settle(sweep->argument, container_job_volume_line(job, volume), &plan, result,
				      &err);
		else
			sweep->settle(sweep->argument, container_job_volume_line(job, volume), NULL, 0, &err);
	}
}

static void sweep_container(struct container_job *job, const struct assemble_request *request,
			    const struct container_sweep *sweep)
{
	AUTO(plan_free) struct plan plan = { 0 };
	const bool is_listed = container_job_is_listed(job);
	struct error err = { 0 };

	if (!request_fits_format(request, &job->set.container) || (!is_listed && !sweep->unlisted_too) ||
	    (request_has_identity(request) && !uuid_equal(&request->uuid, &job->ref.uuid) &&
	     !list_any(volume, &job->set.container.volumes, request_fits_volume(request, volume))))
		return;

	int result = container_job_check_unasked(job, NULL, &err);

	/* Stale metadata on a disk is no failure of a command that was not about it. */
	if (result < 0 && (!is_listed || code_is(err.code, CODE_EXCLUDED))) {
		if (!code_is(err.code, CODE_EXCLUDED))
			context_notice(
				job->context, err.code,
				strbuf("mdkeep assemble %s --read-only", uuid_text(&job->ref.uuid).text).text,
				"A container is not started unasked: %s.", err.message);
		result = 0;
	} else if (result == 0) {
		result = container_job_plan(job, NULL, &plan, &err);
		if (result == 0 && (plan.steps.count || !job->set.container.volumes.count))
			result = container_run(job, &plan, &err);
	}
	sweep->settle(sweep->argument, container_job_line(job), NULL, result, &err);
	if (result == 0 && plan.operation) {
		sweep_volumes(job, request, sweep);
		return;
	}
	list_each (volume, &job->set.container.volumes)
		sweep->settle(sweep->argument, container_job_volume_line(job, volume), NULL, 0, &err);
}

/* A spare goes to one container only, though a dry run or the list of arrays does not show that. */
static void drop_taken(device_list *devices, const struct container_job *job)
{
	for (size_t i = devices->count; i-- > 0;)
		if (job->ref.node[0] && device_is_loose_spare(&devices->items[i]) &&
		    list_any(member, &job->set.members,
			     disk_same(&member->device->disk, &devices->items[i].disk)))
			list_remove(devices, i);
}

void containers_assemble_all(struct context *context, const struct assemble_request *request,
			     const device_list *devices, array_list *arrays,
			     const struct container_sweep *sweep)
{
	device_list free_devices = *devices;

	list_detach(&free_devices);
	list_each (device, devices) {
		AUTO(container_job_free)
		struct container_job job = container_job_for(context, request, arrays);
		struct error err = { 0 };

		if (!request_leads(request, devices, device))
			continue;

		const int result = container_job_begin(&job, &free_devices, device, SPARES_THAT_SUIT, &err);
		const struct conf_array *line = mdadm_conf_container(
			context_conf(context), device_container(device), device->disk.path);

		if (result == 0)
			sweep_container(&job, request, sweep);
		else if (line ? !line->ignore : sweep->unlisted_too && !request_has_identity(request))
			sweep->settle(sweep->argument, line, NULL,
				      explain_split(result, devices, device, &err), &err);
		if (result < 0)
			list_each (volume, &device_container(device)->volumes)
				sweep->settle(sweep->argument,
					      mdadm_conf_volume(context_conf(context),
								device_container(device),
								line && line->path ? line->path : "", volume),
					      NULL, 0, &err);
		drop_taken(&free_devices, &job);
	}
	list_clear(&free_devices);
}
