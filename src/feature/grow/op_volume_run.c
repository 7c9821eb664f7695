/*
 * The job of an IMSM reshape. The metadata alone says what is left to do, so it can be repeated at any point.
 */
#include "assemble/op.h"
#include "engine/execute.h"
#include "engine/gather.h"
#include "engine/hooks.h"
#include "engine/volumes.h"
#include "grow/op_volume.h"
#include "grow/sys.h"
#include "md/md.h"
#include "member/plan.h"
#include "os/clock.h"
#include "os/process.h"
#include "reshape/driver_volume.h"
#include "state/intent.h"
#include "state/paths.h"

#define IDLE_MS 1000
#define HELPER_TIMEOUT_MS 3000

enum job_step {
	JOB_IS_DONE,
	JOB_GOES_ON,
	JOB_MUST_WAIT,
	JOB_STANDS, /* until a person acts */
};

string_list volume_grow_nodes(const struct array *named)
{
	AUTO(arrays_free) array_list arrays = { 0 };
	string_list nodes = { 0 };

	if (named->metadata == METADATA_EXTERNAL)
		gather_names(&arrays, IGNORED);
	list_sort(&arrays, compare_volume_indexes);
	list_each (array, &arrays)
		if (array_is_volume_in(array, named->external.container) && array->state != ARRAY_INACTIVE)
			strings_add(&nodes, array->node);
	return nodes;
}

int grow_gather_subject(const char *word, struct array *array, struct error *err)
{
	array_free(array);
	TRY(gather_array(word, array, err));

	AUTO(strings_free)
	string_list nodes = array_is_container(array) ? volume_grow_nodes(array) : (string_list){ 0 };

	list_each (node, &nodes) {
		array_free(array);
		TRY(gather_node(*node, array, err));
		if (array->reshaping || job_state_of(array, NULL, NULL) != JOB_NONE)
			break;
	}
	return array_is_volume(array) && array->state != ARRAY_INACTIVE ? 0
									: array_check_changeable(array, err);
}

int volume_snapshot_take(struct context *context, const struct uuid *uuid, bool changes,
			 struct volume_snapshot *snapshot, struct error *err)
{
	*snapshot = (struct volume_snapshot){
		.job = { .context = context, .arrays = &snapshot->arrays, .changes = changes }
	};
	TRY(gather_arrays(&snapshot->arrays, err));
	snapshot->array = list_find(array, &snapshot->arrays,
				    array_is_volume(array) && array->state != ARRAY_INACTIVE &&
					    uuid_equal(&array->uuid, uuid));
	if (!snapshot->array)
		return error_fail(err, code_name(CODE_NOT_RUNNING), "the volume %s is not running",
				  uuid_text(uuid).text);
	TRY(container_job_open(&snapshot->job, snapshot->array->external.container, &(device_list){ 0 },
			       SPARES_NONE, err));
	snapshot->volume = container_volume(&snapshot->job.set.container, snapshot->array->external.index);
	if (!snapshot->volume || !uuid_equal(&snapshot->volume->uuid, uuid))
		return error_fail(err, "changed", "the container's metadata no longer has %s",
				  snapshot->array->device);
	return 0;
}

void volume_snapshot_free(struct volume_snapshot *snapshot)
{
	container_job_free(&snapshot->job);
	arrays_free(&snapshot->arrays);
}

static int change_once(struct context *context, const struct uuid *uuid, const struct volume_change *change,
		       struct error *err)
{
	AUTO(lock_scope_end) struct lock_scope scope = { 0 };
	AUTO(volume_snapshot_free) struct volume_snapshot snapshot = { 0 };
	AUTO(plan_free) struct plan plan = { 0 };

	TRY(lock_scope_begin(context, &scope, err));
	TRY(volume_snapshot_take(context, uuid, true, &snapshot, err));
	grow_make_writable(snapshot.array);
	TRY(plan_volume_change(&snapshot.job.set, change, snapshot.array, &plan, err));
	TRY(context_run(context, &plan, err));
	if (change->kind == VOLUME_CHANGES_LEVEL && change->to.level == LEVEL_RAID10)
		return volume_release(snapshot.array->node, err);
	return 0;
}

int volume_change_run(struct context *context, const struct uuid *uuid, const struct volume_change *change,
		      struct error *err)
{
	return REPLANNING(change_once(context, uuid, change, err));
}

static int end_once(struct context *context, const struct uuid *uuid, bool goes_back, struct error *err)
{
	AUTO(lock_scope_end) struct lock_scope scope = { 0 };
	AUTO(volume_snapshot_free) struct volume_snapshot snapshot = { 0 };
	AUTO(plan_free) struct plan plan = { 0 };

	TRY(lock_scope_begin(context, &scope, err));
	TRY(volume_snapshot_take(context, uuid, true, &snapshot, err));
	TRY(plan_reshape_end(&snapshot.job.set, snapshot.array, goes_back, &plan, err));
	return context_run(context, &plan, err);
}

int volume_reshape_end(struct context *context, const struct uuid *uuid, bool goes_back, struct error *err)
{
	return REPLANNING(end_once(context, uuid, goes_back, err));
}

/* The verdict then takes a RAID0's empty parity slot, and the slot that is being filled, as planned. */
static void record_intent(const struct volume *volume)
{
	struct intent intent = intent_read(&volume->uuid);

	if (volume->shape.level != LEVEL_RAID0 || intent.is_growing)
		return;
	intent.is_growing = true;
	intent.least_redundancy = 0;
	intent.keeps_vacancy = volume->new_shape.level == LEVEL_RAID0;
	intent_store(&volume->uuid, &intent, IGNORED);
}

static int start_in_kernel(struct context *context, const struct volume_snapshot *snapshot,
			   const struct unit_reshape *units, struct error *err)
{
	AUTO(lock_scope_end) struct lock_scope scope = { 0 };
	AUTO(plan_free) struct plan plan = { 0 };
	const struct array *array = snapshot->array;
	uint64_t stripe_cache = 0;

	/* The kernel begins no reshape while it owes a resync. */
	if (array->shape.level != LEVEL_RAID0 && (array->needs_resync || array_is_syncing(array)))
		return JOB_MUST_WAIT;
	TRY(lock_scope_begin(context, &scope, err));
	if (array->shape.level == LEVEL_RAID0) {
		plan_volume_takeover(units, array, &plan);
		TRY(context_run(context, &plan, err));
		TRY(volume_release(array->node, err));
		return JOB_GOES_ON;
	}
	md_get_u64(array->node, "stripe_cache_size", &stripe_cache);
	TRY(plan_kernel_reshape(&snapshot->job.set, snapshot->volume, array, stripe_cache, &plan, err));
	TRY(context_run(context, &plan, err));
	return JOB_GOES_ON;
}

static int see_reshape_through(struct context *context, const struct volume_snapshot *snapshot,
			       struct error *err)
{
	const struct array *array = snapshot->array;
	struct unit_reshape units;

	TRY(unit_reshape_of(&snapshot->job.set.container, snapshot->volume, &units, err));
	/* mdadm holds a volume while its own helper leads the reshape. */
	if (array->external.is_held && array->reshaping && !reshape_is_abandoned(array))
		return JOB_MUST_WAIT;
	record_intent(snapshot->volume);
	grow_make_writable(array);
	if (array->shape.level != LEVEL_RAID0 && mdmon_find(array->external.container, NULL) != MDMON_OURS) {
		/* mdadm's would end the reshape on its own, and write the record too. */
		TRY(mdmon_take_over(array->external.container, err));
		if (mdmon_find(array->external.container, NULL) == MDMON_OURS)
			return JOB_GOES_ON;
	}
	if (!array->reshaping && !units_have_begun(&units))
		return start_in_kernel(context, snapshot, &units, err);
	if (units.record.unit < units.count || grow_is_suspended(array)) {
		const int was_stopped = volume_driver_run(array->node, &snapshot->job.set, snapshot->volume,
							  &ending_signal, err);

		TRY(was_stopped);
		/* Whoever starts it next sees to its reshape. */
		if (was_stopped)
			job_lock_remove(JOB_GROW, &array->uuid);
		return was_stopped ? JOB_STANDS : JOB_GOES_ON;
	}
	if (array->reshaping)
		return JOB_MUST_WAIT;
	TRY(forget_reshape(array, err));
	grow_reset_stripe_cache(array, &(struct array){ .shape = units.reshape.from });
	TRY(volume_reshape_end(context, &array->uuid, false, err));
	return JOB_GOES_ON;
}

static int start_job(const struct uuid *uuid, struct error *err)
{
	TRY(job_lock_note_backup(uuid, "", err));
	/* A helper would lose /sys with the initramfs. The monitor starts one later. */
	return in_initramfs() ? 0 : grow_helper_start(uuid, HELPER_TIMEOUT_MS, err);
}

static int finish(struct context *context, const struct volume_snapshot *snapshot, struct error *err)
{
	const struct container *container = &snapshot->job.set.container;
	const struct array *array = snapshot->array;
	AUTO(plan_free) struct plan plan = { 0 };
	AUTO(grow_job_free) struct grow_job job = { 0 };
	struct shape to;

	plan_volume_release(array, &plan);
	TRY(context_run(context, &plan, err));
	intent_end_grow(&array->uuid, false);

	const struct volume *next = list_find(volume, &container->volumes,
					      imsm_awaits_disks(container, volume->index, &to) &&
						      container_job_runs(&snapshot->job, volume));

	if (next && !job_lock_read(&next->uuid).is_held)
		TRY(start_job(&next->uuid, err));
	if (grow_job_read(&array->uuid, &job, IGNORED) == 0 && job.resize_fs) {
		AUTO(resize_free) struct resize resize = resize_of(array, &job);

		resize.acts = true;
		if (resize_contents(context, array->device, &resize, err) < 0)
			return error_prefix(err, "the volume is done, but not what it holds");
	}
	TRY(grow_job_remove(&array->uuid, err));
	job_lock_remove(JOB_GROW, &array->uuid);
	return JOB_IS_DONE;
}

static int take_step(struct context *context, const struct uuid *uuid, struct error *err)
{
	AUTO(volume_snapshot_free) struct volume_snapshot snapshot = { 0 };

	TRY(volume_snapshot_take(context, uuid, false, &snapshot, err));

	const struct container *container = &snapshot.job.set.container;
	struct volume_change change = { .kind = VOLUME_RESHAPES, .volume = snapshot.volume->index };

	if (snapshot.array->state == ARRAY_READ_ONLY)
		return JOB_STANDS;
	if (snapshot.volume->reshaping)
		return see_reshape_through(context, &snapshot, err);
	if (!imsm_awaits_disks(container, change.volume, &change.to))
		return finish(context, &snapshot, err);
	if (list_any(volume, &imsm_of(container)->volumes, volume->is_migrating) ||
	    snapshot.array->needs_resync)
		return JOB_MUST_WAIT;
	return volume_change_run(context, uuid, &change, err) ?: JOB_GOES_ON;
}

int volume_grow_run(struct context *context, const struct uuid *uuid, struct error *err)
{
	while (!ending_signal) {
		const int step = take_step(context, uuid, err);

		if (step == JOB_IS_DONE || step == JOB_STANDS)
			return step == JOB_STANDS;
		if (step == JOB_MUST_WAIT)
			md_await_event(IDLE_MS);
		else if (step != -ESTALE)
			TRY(step);
	}
	return 1;
}

static void resume_at_start(const struct plan *plan, struct array *array)
{
	if (!ref_is_volume(&plan->ref) || plan->effect != EFFECT_BEGUN || !streq(plan->operation, "assemble"))
		return;
	if (array->state == ARRAY_READ_ONLY)
		job_lock_note_backup(&array->uuid, "", IGNORED);
	else
		start_job(&array->uuid, IGNORED);
}

ARRAY_HOOKS(.after_plan = resume_at_start);
