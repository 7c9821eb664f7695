/* Assembling containers one disk at a time, as udev finds them. */
#include "assemble/op_containers_hotplug.h"

#include "assemble/op_containers.h"
#include "assemble/plan_incremental.h"
#include "engine/gather.h"
#include "engine/mdmon.h"
#include "md/md.h"
#include "member/op.h"
#include "model/volumes.h"
#include "state/stopped.h"

/*
 * A disk that failed was not written to, so it calls itself healthy. Before a volume starts without a disk,
 * all disks are asked whether they know better.
 */
static int check_no_rival(struct container_job *job, struct error *err)
{
	AUTO(devices_free) device_list devices = { 0 };
	AUTO(container_set_free) struct container_set all = { 0 };

	(void)gather_scan(job->context, &devices, IGNORED);

	const int result = container_set_scan(&devices, &job->set.container, false, &all, err);

	if (result < 0 && code_is(err->code, CODE_SPLIT))
		return with_hint(result, err, "For what to do: mdkeep assemble %s",
				 uuid_text(&job->ref.uuid).text);
	*err = (struct error){ 0 };
	list_each (member, &all.members) {
		const struct disk *disk = &member->device->disk;

		if (!container_member_counts(&all, member) &&
		    list_any(held, &job->set.members,
			     disk_same(&held->device->disk, disk) &&
				     container_member_counts(&job->set, held)))
			return with_hint(
				error_refuse(err, "fresher-absent",
					     "%s has missed writes, says a disk that is not in /dev/%s yet",
					     disk_label(disk).text, job->ref.node),
				err, "Start it from all its disks: mdkeep assemble %s",
				uuid_text(&job->ref.uuid).text);
	}
	return 0;
}

static bool is_to_start(const struct container_job *job, const struct volume *volume,
			enum start_policy policy)
{
	const struct conf_array *line = container_job_volume_line(job, volume);

	/* The timer of the last resort may run out after a person has stopped the volume. */
	if (policy == LAST_RESORT_UNASKED && stopped_is_marked(&volume->uuid))
		return false;
	return !container_job_runs(job, volume) && !(line && line->ignore);
}

static bool lacks_slot(const struct container_job *job, const struct volume *volume)
{
	return list_any(slot, &volume->slots,
			slot->state == SLOT_FAILED || !container_set_device(&job->set, slot->disk));
}

static int start_volumes(struct container_job *job, enum start_policy policy, struct disk_added *disk_added,
			 struct error *err)
{
	const struct container *container = &job->set.container;
	struct error *refusal = &disk_added->refusal;

	disk_added->array = job->ref;
	disk_added->members =
		list_sum(size_t, member, &job->set.members, container_member_counts(&job->set, member));
	disk_added->state =
		list_any(volume, &container->volumes,
			 is_to_start(job, volume, policy) && volume_redundancy(&job->set, volume) >= 0)
			? DISK_ADDED_UNSAFE
		: list_any(volume, &container->volumes, container_job_runs(job, volume)) ? DISK_ADDED_RUNNING
											 : DISK_ADDED_TOO_FEW;
	/* The metadata monitor of one volume would record an absent disk as failed in all of them. */
	if (policy == WAITS_FOR_DISKS &&
	    (disk_added->state != DISK_ADDED_UNSAFE || container_lacks_disk(&job->set)))
		return 0;
	if (policy != INSISTS &&
	    list_any(volume, &container->volumes,
		     is_to_start(job, volume, policy) && lacks_slot(job, volume)) &&
	    check_no_rival(job, refusal) < 0)
		return 0;
	job->options.degraded = true;
	list_each (volume, &container->volumes) {
		AUTO(plan_free) struct plan plan = { 0 };
		struct error failure = { 0 };

		if (!is_to_start(job, volume, policy))
			continue;
		if (container_job_plan_volume(job, volume, NULL, &plan, &failure) < 0) {
			*refusal = refusal->kind ? *refusal : failure;
			continue;
		}
		TRY(container_run(job, &plan, err));
		disk_added->state = DISK_ADDED_STARTED;
	}
	return 0;
}

int container_start_volumes(struct context *context, const char *node, enum start_policy policy,
			    struct disk_added *disk_added, struct error *err)
{
	AUTO(lock_scope_end) struct lock_scope scope = { 0 };
	AUTO(arrays_free) array_list arrays = { 0 };
	AUTO(container_job_free) struct container_job job = { .context = context, .arrays = &arrays };

	*disk_added = (struct disk_added){ 0 };
	TRY(lock_scope_begin(context, &scope, err));
	TRY(gather_arrays(&arrays, err));
	TRY(container_job_open(&job, node, &(device_list){ 0 }, SPARES_NONE, err));
	if (policy == LAST_RESORT_UNASKED &&
	    (container_job_check_unasked(&job, NULL, IGNORED) < 0 ||
	     list_any(array, &arrays,
		      array->state == ARRAY_READ_ONLY && array->external.is_held &&
			      streq(array->external.container, node))))
		return 0;
	return start_volumes(&job, policy, disk_added, err);
}

static bool has_members(const struct container_job *job)
{
	return !container_is_loose_spare(&job->set.container);
}

/* An IMSM spare names no container. It goes to the one that needs it most, among those that it suits. */
static int open_for_spare(struct container_job *job, const device_list *spare, struct error *err)
{
	struct strbuf best = { 0 };
	bool is_needed = false;

	list_each (array, job->arrays) {
		AUTO(container_job_free)
		struct container_job trial = { .context = job->context, .arrays = job->arrays };

		if (!array_is_container(array) || is_needed ||
		    container_job_open(&trial, array->node, spare, SPARES_THAT_SUIT, IGNORED) < 0 ||
		    !has_members(&trial) ||
		    !list_any(member, &trial.set.members,
			      disk_same(&member->device->disk, &spare->items->disk)))
			continue;
		is_needed = list_any(volume, &trial.set.container.volumes, lacks_slot(&trial, volume));
		if (is_needed || !best.text[0])
			best = strbuf("%s", array->node);
	}
	if (!best.text[0])
		return error_refuse(err, code_name(CODE_LEFT_OUT),
				    "%s is a spare, and waits for a container that it suits",
				    disk_label(&spare->items->disk).text);
	return container_job_open(job, best.text, spare, SPARES_ALL, err);
}

/* A torn copy does not tell its container either, but a container's other disks list its serial number. */
static int open_for_damaged(struct container_job *job, const device_list *damaged, struct error *err)
{
	const struct device *device = damaged->items;

	list_each (array, job->arrays) {
		AUTO(container_job_free)
		struct container_job trial = { .context = job->context, .arrays = job->arrays };

		if (array_is_container(array) &&
		    container_job_open(&trial, array->node, damaged, SPARES_NONE, IGNORED) == 0 &&
		    list_any(member, &trial.set.members, disk_same(&member->device->disk, &device->disk)))
			return container_job_open(job, array->node, damaged, SPARES_NONE, err);
	}
	return error_fail(err, "not-a-member", "%s has damaged metadata: %s", disk_label(&device->disk).text,
			  device->container->why.text);
}

static int open_for(struct container_job *job, const device_list *newcomer, struct error *err)
{
	const struct device *device = newcomer->items;
	const struct container *copy = device_container(device);

	if (!copy)
		return open_for_damaged(job, newcomer, err);
	if (container_is_loose_spare(copy) && !container_holding(job->arrays, &device->disk))
		return open_for_spare(job, newcomer, err);
	return container_job_begin(job, newcomer, device, SPARES_NONE, err);
}

/* IMSM's spares and torn copies that came before their container were turned away. */
static int take_earlier_disks(struct container_job *job, const device_list *newcomer, device_list *found,
			      struct error *err)
{
	if (job->is_held || job->set.container.format != CONTAINER_IMSM ||
	    gather_scan(job->context, found, IGNORED) < 0)
		return 0;
	for (size_t i = found->count; i-- > 0;) {
		struct device *device = &found->items[i];
		const struct container *copy = device_container(device);

		if (!device->container || (copy && !container_is_loose_spare(copy))) {
			device_free(device);
			list_remove(found, i);
		}
	}
	if (!found->count)
		return 0;
	*list_add(found) = device_copy(newcomer->items);
	container_job_free(job);
	*job = (struct container_job){ .context = job->context, .arrays = job->arrays };
	return container_job_begin(job, found, &found->items[found->count - 1], SPARES_THAT_SUIT, err);
}

/* It must be rebuilt whole, as a native member without a bitmap must. */
static int take_back(struct container_job *job, const struct newcomer_facts *facts, const struct plan *plan,
		     struct error *err)
{
	const struct disk *disk = &facts->device->disk;

	if (facts->treatment.action == CONF_ACTION_FORCE_SPARE && mdmon_is_needed(job->ref.node))
		return op_add(job->context, job->ref.node, disk->path,
			      &(struct add_options){ .mode = ADD_ANY }, err);
	error_set(err, ERROR_REFUSED, code_name(CODE_LEFT_OUT),
		  "%s was not put back into %s: it has failed, or has missed writes", disk_label(disk).text,
		  printable(plan->ref.link[0] ? plan->ref.link : plan->ref.node).text);
	error_set_hint(err, "To rebuild onto it: mdkeep add %s %s", job->ref.node,
		       shell_word(disk->path).text);
	return -EPERM;
}

int container_disk_added(struct context *context, const struct newcomer_facts *facts,
			 struct disk_added *disk_added, struct error *err)
{
	AUTO(lock_scope_end) struct lock_scope scope = { 0 };
	AUTO(arrays_free) array_list arrays = { 0 };
	AUTO(devices_free) device_list earlier = { 0 };
	AUTO(container_job_free) struct container_job job = { .context = context, .arrays = &arrays };
	AUTO(plan_free) struct plan plan = { 0 };
	AUTO(device_free) struct device device = { 0 };
	const device_list newcomer = { &device, 1, 1 };

	TRY(lock_scope_begin(context, &scope, err));
	TRY(gather_arrays(&arrays, err));
	device = device_copy(facts->device);

	const bool was_in = container_holding(&arrays, &device.disk);

	TRY(open_for(&job, &newcomer, err));
	TRY(container_job_check_unasked(&job, facts->treatment.auto_mode, err));
	TRY(take_earlier_disks(&job, &newcomer, &earlier, err));
	TRY(container_job_plan(&job, NULL, &plan, err));
	*disk_added = (struct disk_added){ .array = job.ref, .state = DISK_ADDED_RUNNING, .added = !was_in };
	if (!was_in && !plan_has_step(&plan, step_attaches))
		return take_back(&job, facts, &plan, err);
	/* Disks that come anew after a stop are to be started, by the last resort if need be. */
	if (!job.is_held && !context->dry_run)
		list_each (volume, &job.set.container.volumes)
			stopped_unmark(&volume->uuid);
	if (plan.steps.count)
		TRY(container_run(&job, &plan, err));
	if (plan.steps.count && !context->dry_run)
		(void)mdmon_ping(job.ref.node, IGNORED);
	return start_volumes(&job, facts->insists ? INSISTS : WAITS_FOR_DISKS, disk_added, err);
}

static int release_from(struct context *context, const char *node, const char *name, struct error *err)
{
	AUTO(array_free) struct array array = { 0 };
	AUTO(plan_free) struct plan plan = { 0 };

	TRY(gather_node(node, &array, err));
	if (!volume_member_named(&array, name))
		return 0;
	TRY(plan_release(&array, volume_member_named(&array, name), &plan, err));
	return plan.steps.count ? context_run(context, &plan, err) : 0;
}

int container_disk_removed(struct context *context, const char *node, const char *name, struct error *err)
{
	AUTO(arrays_free) array_list arrays = { 0 };
	int result = 0;

	TRY(gather_arrays(&arrays, err));
	list_each (array, &arrays)
		if (array_is_volume_in(array, node))
			result = REPLANNING(release_from(context, array->node, name, err)) ?: result;
	TRY(result);
	/* The monitor records the failure, and only then takes the disk out of the volumes. */
	if (!context->dry_run)
		TRY(mdmon_start(node, err));
	/* A volume that cannot do without the disk keeps it until it stops. */
	list_each (array, &arrays)
		if (!context->dry_run && array_is_volume_in(array, node) &&
		    volume_holds_disk(array->node, name))
			return 0;
	TRY(REPLANNING(release_from(context, node, name, err)));
	if (!context->dry_run)
		(void)mdmon_ping(node, IGNORED);
	return 0;
}

bool container_map_ref(struct context *context, array_list *arrays, const struct array *array,
		       struct array_ref *ref)
{
	AUTO(container_job_free) struct container_job job = { .context = context, .arrays = arrays };

	if (container_job_open(&job, array->external.container, &(device_list){ 0 }, SPARES_NONE, IGNORED) <
	    0)
		return false;

	const struct volume *volume = container_volume(&job.set.container, array->external.index);

	if (array_is_volume(array) && !volume)
		return false;
	*ref = array_is_volume(array) ? volume_ref(job.ref.node, volume) : job.ref;
	STRING_SET(ref->node, array->node);
	STRING_SET(ref->link, array->link);
	return true;
}
