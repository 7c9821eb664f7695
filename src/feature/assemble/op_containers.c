/* Assembling containers and volumes that are named or listed. */
#include "assemble/op_containers.h"

#include "assemble/sys.h"
#include "engine/gather.h"
#include "os/clock.h"
#include "plan/contents.h"

/* What a request means in one container. */
struct choice {
	bool is_meant;
	const struct volume *volume; /* NULL for the container itself */
	const char *target;          /* what to call it, or NULL */
	bool is_listed;              /* under that name in mdadm.conf */
};

struct container_job container_job_for(struct context *context, const struct assemble_request *request,
				       array_list *arrays)
{
	const struct assemble_options *options = &request->options;

	return (struct container_job){ .context = context,
				       .arrays = arrays,
				       .options = { options->degraded, options->force, options->mode } };
}

int container_run(struct container_job *job, const struct plan *plan, struct error *err)
{
	TRY(context_run(job->context, plan, err));
	if (!job->context->dry_run && plan->steps.count)
		apply_sysfs_lines(job->context, &plan->ref);
	return 0;
}

bool request_fits_volume(const struct assemble_request *request, const struct volume *volume)
{
	return (uuid_is_null(&request->uuid) || uuid_equal(&request->uuid, &volume->uuid)) &&
	       (!request->name || streq(request->name, volume->name));
}

bool request_fits_format(const struct assemble_request *request, const struct container *container)
{
	return !request->has_minor && !request->has_version &&
	       (!request->format || streq(request->format, container_format_name(container->format)));
}

static bool is_called(const struct container_job *job, const struct volume *volume, const char *word)
{
	const struct array *array = container_job_array(job, volume);
	const char *name = conf_short_name(word);

	return streq(name, volume->name) || streq(name, name_request_of_volume(volume->name, false).name) ||
	       (array && array_is_called(array, word));
}

static struct choice choose_by_identity(const struct container_job *job,
					const struct assemble_request *request)
{
	const struct container *container = &job->set.container;
	const struct volume *volume =
		list_find(each, &container->volumes, request_fits_volume(request, each));

	return (struct choice){ volume || (!request->name && uuid_equal(&request->uuid, &container->uuid)),
				volume, request->target, false };
}

static struct choice choose(const struct container_job *job, const struct assemble_request *request,
			    bool is_given_container)
{
	const struct container *container = &job->set.container;
	const char *target = request->target;
	const struct volume *volume = NULL;

	if (!request_fits_format(request, container))
		return (struct choice){ 0 };
	if (request_has_identity(request))
		return choose_by_identity(job, request);

	const struct conf_array *line = mdadm_conf_find(context_conf(job->context), target);
	struct name_request wanted_name;

	if (line &&
	    (volume = list_find(each, &container->volumes, container_job_volume_line(job, each) == line)))
		return (struct choice){ true, volume, line->path, true };
	if (line && line == container_job_line(job))
		return (struct choice){ true, NULL, line->path, true };
	if (job->is_held && !is_given_container &&
	    (conf_names_equal(target, job->ref.node) || conf_names_equal(target, job->ref.link)))
		return (struct choice){ true, NULL, NULL, false };
	/* To mdadm, disks make a container, and a container makes a volume. */
	if (is_given_container || !request->target_is_only_a_name)
		volume = list_find(each, &container->volumes, is_called(job, each, target));
	if (is_given_container && !volume)
		volume = list_find(each, &container->volumes, !container_job_runs(job, each));
	if (volume || is_given_container)
		return (struct choice){ volume, volume, target, false };
	return (struct choice){ request->devices.count &&
					(request->target_is_only_a_name ||
					 (name_request_parse(target, &wanted_name, IGNORED) == 0 &&
					  wanted_name.node[0])),
				NULL, target, false };
}

typedef LIST(struct plan) plan_list;

static void plans_free(plan_list *plans)
{
	list_free(plans, plan_free);
}

/* Nothing is done unless some volume that is asked for can start. */
static int start_choice(struct container_job *job, const struct choice *choice, bool volumes_too,
			struct error *err)
{
	AUTO(plan_free) struct plan own = { 0 };
	AUTO(plans_free) plan_list plans = { 0 };
	int result = 0;

	TRY(container_job_plan(job, choice->volume ? NULL : choice->target, &own, err));
	list_each (volume, &job->set.container.volumes) {
		AUTO(plan_free) struct plan plan = { 0 };
		struct error refusal = { 0 };

		if (choice->volume ? volume != choice->volume : !volumes_too)
			continue;

		const int planned = container_job_plan_volume(
			job, volume, choice->volume ? choice->target : NULL, &plan, &refusal);

		if (planned == 0) {
			*list_add(&plans) = TAKE(plan);
			continue;
		}
		if (result < 0)
			context_failure(job->context, err);
		*err = refusal;
		result = planned;
	}
	if (result < 0 && !plans.count)
		return result;
	if (own.steps.count || own.warnings.count || !plans.count)
		TRY(container_run(job, &own, err));
	list_each (plan, &plans) {
		const int started = container_run(job, plan, err);

		if (started < 0 && plan == plans.items && !job->is_held && !job->context->dry_run)
			(void)AS_AGREED(job->context, op_stop(job->context, job->ref.node, IGNORED));
		TRY(started);
	}
	return result;
}

bool request_leads(const struct assemble_request *request, const device_list *devices,
		   const struct device *device)
{
	if (!device_leads_container(devices, device))
		return false;
	return !device_is_loose_spare(device) ||
	       (request->devices.count &&
		!list_any(other, devices, device_container(other) && !device_is_loose_spare(other)));
}

static int check_given(const struct container_job *job, const struct assemble_request *request,
		       const device_list *devices, struct error *err)
{
	list_each (device, devices) {
		if (!request->devices.count ||
		    list_any(member, &job->set.members, disk_same(&member->device->disk, &device->disk)) ||
		    streq(device->disk.name, job->ref.node))
			continue;
		if (request->target_is_only_a_name && !request_has_identity(request))
			return error_fail(err, code_name(CODE_NO_MEMBERS),
					  "%s is no free disk of that container",
					  disk_label(&device->disk).text);
		if (!request->target_is_only_a_name)
			context_notice(job->context, code_name(CODE_LEFT_OUT), NULL,
				       "Left out: %s is no free disk of that container.",
				       disk_label(&device->disk).text);
	}
	list_each (member, &job->set.members)
		if (!member->device->disk.number)
			return contents_check_usable(member->device, err);
	return 0;
}

/* Whether the request names the container, of which only this disk's own copy is known. */
static bool names_copy(struct context *context, const struct assemble_request *request,
		       const struct container *copy)
{
	const struct conf_array *line =
		request->target ? mdadm_conf_find(context_conf(context), request->target) : NULL;
	const struct uuid *uuid = line && uuid_is_null(&request->uuid) ? &line->uuid : &request->uuid;

	return request->devices.count || uuid_equal(uuid, &copy->uuid) ||
	       list_any(volume, &copy->volumes,
			uuid_equal(uuid, &volume->uuid) ||
				streq(conf_short_name(request->target ?: ""), volume->name));
}

int explain_split(int result, const device_list *devices, const struct device *leader, struct error *err)
{
	const struct container *copy = device_container(leader);

	if (!code_is(err->code, CODE_SPLIT))
		return result;
	list_each (device, devices)
		if (device_container(device) && container_same(device_container(device), copy))
			error_add_line(err, "%s: generation %" PRIu64, disk_label(&device->disk).text,
				       device_container(device)->generation);
	return with_hint(result, err,
			 "Look at each side in turn, then start the one to keep without --read-only:\n"
			 "mdkeep assemble %s --degraded --read-only DEVICE...",
			 uuid_text(&copy->uuid).text);
}

static int find_leader(struct context *context, const struct assemble_request *request,
		       const device_list *devices, array_list *arrays, const struct device **found,
		       struct error *err)
{
	const struct device *rival = NULL;
	bool is_listed = false;

	list_each (device, devices) {
		AUTO(container_job_free)
		struct container_job job = container_job_for(context, request, arrays);
		struct error failure = { 0 };

		if (!request_leads(request, devices, device))
			continue;

		const int result = container_job_begin(
			&job, devices, device, device_is_loose_spare(device) ? SPARES_ALL : SPARES_NONE,
			&failure);

		if (result < 0 && names_copy(context, request, device_container(device))) {
			*err = failure;
			return explain_split(result, devices, device, err);
		}

		const struct choice choice = result < 0 ? (struct choice){ 0 } : choose(&job, request, false);

		/* Firmware gives every first volume the same name, so a line decides. */
		if (!choice.is_meant || (is_listed && !choice.is_listed))
			continue;
		if (choice.is_listed && !is_listed)
			*found = rival = NULL;
		is_listed = choice.is_listed;
		*(*found ? &rival : found) = device;
	}
	if (!rival)
		return 0;
	return with_hint(error_refuse(err, code_name(CODE_AMBIGUOUS),
				      "the containers %s and %s could both be meant",
				      uuid_text(&device_container(*found)->uuid).text,
				      uuid_text(&device_container(rival)->uuid).text),
			 err, "Name the one you want by its UUID. To see them: mdkeep examine --all");
}

/* Begins the job, unless the request means nothing here. */
static int open_choice(struct container_job *job, const struct assemble_request *given,
		       const device_list *devices, enum spare_choice spares, struct choice *choice,
		       struct error *err)
{
	const struct array *held = given->devices.count == 1
					   ? list_find(array, job->arrays,
						       array_is_container(array) &&
							       array->number == devices->items[0].disk.number)
					   : NULL;
	const struct device *leader = NULL;
	struct assemble_request request = *given;
	struct uuid uuid;

	*choice = (struct choice){ 0 };
	if (request.target && !request.target_is_only_a_name && uuid_parse(request.target, &uuid)) {
		request.uuid = uuid;
		request.target = NULL;
	}
	if (!request.target && !request_has_identity(&request))
		return 0;
	if (!held)
		TRY(find_leader(job->context, &request, devices, job->arrays, &leader, err));
	if (!held && !leader)
		return 0;
	TRY(held ? container_job_open(job, held->node, &(device_list){ 0 }, SPARES_NONE, err)
		 : container_job_begin(job, devices, leader, spares, err));
	*choice = choose(job, &request, held);
	return choice->is_meant ? check_given(job, &request, devices, err) : 0;
}

static bool needs_force(const struct container_job *job, const struct choice *choice)
{
	return list_any(volume, &job->set.container.volumes,
			(!choice->volume || volume == choice->volume) &&
				(volume_redundancy(&job->set, volume) < 0 || volume->hides_rebuild));
}

static int take_back_disks(struct container_job *job, struct choice *choice, struct error *err)
{
	AUTO(plan_free) struct plan plan = { 0 };
	const uint32_t index = choice->volume ? choice->volume->index : 0;

	TRY(container_job_plan_force(job, &plan, err));
	if (choice->volume)
		choice->volume = container_volume(&job->set.container, index);
	return plan.steps.count ? context_run(job->context, &plan, err) : 0;
}

int containers_assemble(struct context *context, const struct assemble_request *request,
			const device_list *devices, array_list *arrays, struct error *err)
{
	AUTO(container_job_free) struct container_job job = container_job_for(context, request, arrays);
	struct choice choice;

	job.changes = request->options.force && request->options.mode != START_READ_ONLY;
	TRY(open_choice(&job, request, devices, request->devices.count ? SPARES_ALL : SPARES_THAT_SUIT,
			&choice, err));
	if (!choice.is_meant)
		return 0;
	if (job.changes && needs_force(&job, &choice))
		TRY(take_back_disks(&job, &choice, err));
	TRY(start_choice(&job, &choice, !request->target_is_only_a_name, err));
	return 1;
}

int containers_find(struct container_job *job, const char *word, const device_list *devices,
		    const struct volume **volume, struct error *err)
{
	const struct array *array = list_find(
		each, job->arrays, each->metadata == METADATA_EXTERNAL && array_is_called(each, word));
	struct choice choice;

	if (array) {
		TRY(container_job_open(job, array->external.container, devices, SPARES_NONE, err));
		*volume = array_is_volume(array)
				  ? container_volume(&job->set.container, array->external.index)
				  : NULL;
		return *volume || array_is_container(array)
			       ? 1
			       : error_fail(err, code_name(CODE_NO_MEMBERS),
					    "the metadata of its container lacks %s", array->device);
	}
	TRY(open_choice(job, &(struct assemble_request){ .target = word }, devices, SPARES_NONE, &choice,
			err));
	*volume = choice.volume;

	const struct conf_array *line = mdadm_conf_find(context_conf(job->context), word);

	/* A name that mdadm.conf gives to an absent array does not mean a stranger's volume. */
	return choice.is_meant && (choice.is_listed || !line || uuid_parse(word, &(struct uuid){ 0 }));
}

int containers_update(struct context *context, const struct update *update, struct assemble_request *request,
		      const device_list *devices, struct error *err)
{
	AUTO(arrays_free) array_list arrays = { 0 };
	AUTO(container_job_free) struct container_job job = { .context = context, .arrays = &arrays };
	AUTO(plan_free) struct plan plan = { 0 };
	struct container_change change = { .kind = streq(update->word, "uuid") ? CHANGE_UUID
									       : CHANGE_RESYNC };
	struct choice choice;

	TRY(gather_arrays(&arrays, err));
	TRY(open_choice(&job, request, devices, request->devices.count ? SPARES_ALL : SPARES_NONE, &choice,
			err));
	if (!choice.is_meant)
		return 0;
	if (choice.volume || (change.kind != CHANGE_UUID && !streq(update->word, "resync")))
		return with_hint(error_refuse(err, "unsupported", "--update=%s is not for a %s", update->word,
					      choice.volume ? "volume" : "container"),
				 err,
				 "A container has uuid and resync. For a volume, use --update-subarray.");
	if (!uuid_is_null(&update->uuid))
		return error_refuse(err, "unsupported",
				    "a container's UUID is computed, and cannot be chosen");
	if (job.is_held)
		return with_hint(error_refuse(err, code_name(CODE_IN_USE),
					      "the container is assembled, as /dev/%s", job.ref.node),
				 err, "Stop it first: mdkeep stop %s", job.ref.node);
	TRY(random_fill(change.random, sizeof(change.random), err));
	TRY(container_job_plan_change(&job, &change, &plan, err));
	TRY(context_run(context, &plan, err));
	strings_free(&request->devices);
	list_each (member, &job.set.members)
		strings_add(&request->devices, member->device->disk.path);
	request->uuid = job.set.container.uuid;
	return 1;
}
