/* A plan, run as a real array on overlays. */
#include "rescue/op.h"

#include "engine/execute.h"
#include "engine/gather.h"
#include "os/clock.h"
#include "os/file.h"
#include "rescue/state.h"
#include "reshape/op_restore.h"
#include "state/paths.h"

#include <fcntl.h>
#include <unistd.h>

bool array_is_trial(const struct array *array)
{
	list_each (member, &array->members)
		if (disk_is_overlay(&member->disk))
			return true;
	return false;
}

void trial_plan_stop(const array_list *arrays, struct plan *plan)
{
	list_each (array, arrays)
		if (array_is_trial(array))
			step_describe(plan_stop_node(plan, array->node),
				      "Stop the trial %s, and discard what was written to it", array->device);
}

int trial_clear(struct error *err)
{
	TRY(overlays_remove(err));
	return trial_record_remove(err);
}

int op_rescue_abort(struct context *context, struct error *err)
{
	AUTO(lock_scope_end) struct lock_scope scope = { 0 };
	AUTO(arrays_free) array_list arrays = { 0 };
	AUTO(plan_free) struct plan plan = { 0 };

	TRY(lock_scope_begin(context, &scope, err));
	TRY(gather_arrays(&arrays, err));
	trial_plan_stop(&arrays, &plan);
	plan_begin(&plan, "rescue", "%s", plan.steps.count ? "End the trial" : "No trial is running");
	TRY(context_run(context, &plan, err));
	return context->dry_run ? 0 : trial_clear(err);
}

static int record_trial(const struct rescue_request *request, const struct recovery *recovery,
			const device_list *devices, struct error *err)
{
	AUTO(saved_supers_free)
	struct saved_supers record = { .time = clock_seconds(),
				       .stamp = rescue_request_stamp(request),
				       .title = recovery->title };

	list_each (member, &recovery->members) {
		const struct device *device = &devices->items[member->source];

		*list_add(&record.members) = (struct saved_super){ device->disk, member->super,
								   member->origin, device->fingerprint };
	}
	return trial_record_store(&record, err);
}

/* Afterwards the way's sources are indexes of the overlays. */
static int make_overlays(const struct rescue_request *request, const device_list *devices,
			 struct recovery *recovery, device_list *overlays, struct error *err)
{
	AUTO_FREE char *runtime = state_dir_path(STATE_RUNTIME, NULL);
	struct disk overlay;

	TRY(state_dir_make(STATE_RUNTIME, NULL, err));
	list_each (member, &recovery->members) {
		TRY(overlay_create(&devices->items[member->source].disk, overlays->count,
				   request->overlay_directory ?: runtime, &overlay, err));
		member->source = overlays->count;
		list_add(overlays)->disk = overlay;
	}
	return 0;
}

/* Not through the executor: these bytes are thrown away, and have no place in the undo log. */
static int write_overlays(const struct recovery *recovery, const device_list *overlays, struct error *err)
{
	AUTO(plan_free) struct plan plan = { 0 };

	TRY(recovery_plan_writes(recovery, overlays, &plan, err));
	list_each (step, &plan.steps) {
		const struct disk *disk = &plan.targets.items[step->target].disk;
		AUTO_FREE uint8_t *zeros = step->data ? NULL : xalloc(1, step->length);
		AUTO_CLOSE int fd = disk_is_overlay(disk) ? open(disk->path, O_WRONLY | O_CLOEXEC) : -1;
		const int result =
			fd < 0 ? -errno : write_at(fd, step->data ?: zeros, step->length, step->offset_bytes);

		if (fd < 0 || result < 0 || fsync(fd) < 0)
			return error_errno(err, result ?: errno, "cannot write to the overlay %s",
					   disk->path);
	}
	return 0;
}

/* It is writable, so that a filesystem can replay its log, but no sync may run: that would fill the overlays.
 */
static int start_trial(struct context *context, const struct recovery *recovery, const device_list *overlays,
		       struct trial *trial, struct error *err)
{
	const struct super *super = &recovery->members.items[0].super;
	AUTO(arrays_free) array_list arrays = { 0 };
	AUTO(plan_free)
	struct plan plan = {
		.operation = "rescue",
		.ref = { .uuid = super->uuid, .version = super->version, .level = super->shape.level }
	};
	uint32_t no_record = 0;

	TRY(gather_arrays(&arrays, err));

	AUTO(namespace_free) struct namespace names = gather_namespace(context, &arrays, NULL);

	TRY(name_choose(&names, &(struct name_request){ .name = TRIAL_NAME, .wants_link = true }, false,
			&plan, err));
	plan_add(&plan, STEP_PREPARE);
	list_each (overlay, overlays)
		plan_attach(&plan, overlay, 0);
	plan_start(&plan, level_is_redundant(super->shape.level) ? START_READ_ONLY : START_WRITABLE);
	if (level_is_redundant(super->shape.level)) {
		plan_attribute(&plan, "sync_action", "frozen");
		plan_attribute(&plan, "array_state", "active");
	}
	trial->ref = plan.ref;
	return plan_execute(context, &plan, &no_record, err);
}

static int build_trial(struct context *context, const struct rescue_request *request,
		       const struct recovery *recovery, const device_list *devices, struct trial *trial,
		       struct error *err)
{
	AUTO(recovery_free) struct recovery disguised = { .members = recovery->members };
	AUTO(devices_free) device_list overlays = { 0 };
	struct uuid uuid;

	list_detach(&disguised.members);
	TRY(random_fill(&uuid, sizeof(uuid), err));
	recovery_disguise(&disguised, name_for_super(context_host(context), TRIAL_NAME).text, &uuid);
	TRY(make_overlays(request, devices, &disguised, &overlays, err));
	TRY(write_overlays(&disguised, &overlays, err));
	TRY(restore_on_overlays(&overlays, &disguised.members.items[0].super.uuid, err));
	TRY(record_trial(request, recovery, devices, err));
	return start_trial(context, &disguised, &overlays, trial, err);
}

static void discard_failed_trial(struct context *context)
{
	AUTO(arrays_free) array_list arrays = { 0 };
	AUTO(plan_free) struct plan plan = { .operation = "rescue" };
	uint32_t no_record = 0;
	struct error err;

	gather_arrays(&arrays, &err);
	trial_plan_stop(&arrays, &plan);
	if (plan_execute(context, &plan, &no_record, &err) < 0 || trial_clear(&err) < 0)
		context_notice(context, "trial-left", "mdkeep rescue --abort",
			       "Part of the trial stays behind: %s.", err.message);
}

static int run_trial(struct context *context, const struct rescue_request *request,
		     const struct recovery *recovery, const device_list *devices, struct trial *trial,
		     struct error *err)
{
	AUTO(lock_scope_end) struct lock_scope scope = { 0 };
	AUTO(arrays_free) array_list arrays = { 0 };
	AUTO(plan_free) struct plan plan = { 0 };
	uint32_t no_record = 0;

	TRY(lock_scope_begin(context, &scope, err));
	TRY(gather_arrays(&arrays, err));
	plan_begin(&plan, "rescue", "Try plan %zu on overlays, writing nothing to its %zu device%s",
		   recovery->number, recovery->members.count, plural(recovery->members.count));
	trial_plan_stop(&arrays, &plan);
	TRY(recovery_plan_release(recovery, devices, &arrays, &plan, err));
	context_show(context, &plan);
	if (context->dry_run)
		return 0;
	TRY(plan_execute(context, &plan, &no_record, err));
	TRY(trial_clear(err));

	const int result = build_trial(context, request, recovery, devices, trial, err);

	if (result < 0)
		discard_failed_trial(context);
	return result;
}

int op_rescue_try(struct context *context, const struct rescue_request *request,
		  const struct rescue_report *report, struct trial *trial, struct error *err)
{
	const struct recovery *recovery = NULL;

	TRY(rescue_choose(&report->cases, request->plan, &recovery, err));
	TRY(run_trial(context, request, recovery, &report->devices, trial, err));
	if (context->dry_run)
		return 0;
	trial->plan = recovery->number;
	trial->evidence = recovery->evidence;
	return trial_check(context, request->runs_fsck, trial, err);
}

bool trial_found_trouble(const struct trial *trial)
{
	return trial->checker_status != 0;
}

void trial_free(struct trial *trial)
{
	free(trial->signatures);
	text_free(&trial->checker_output);
}
