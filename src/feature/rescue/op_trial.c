/* A plan, run as a real array on overlays. */
#include "rescue/op.h"

#include "engine/gather.h"
#include "md/md.h"
#include "os/clock.h"
#include "rescue/state.h"
#include "reshape/sys_restore.h"
#include "state/paths.h"

int trial_clear(struct error *err)
{
	TRY(overlays_remove(err));
	return trial_record_remove(err);
}

array_list trials_among(const array_list *arrays)
{
	array_list trials = { 0 };

	list_each (array, arrays)
		if (array_is_trial(array))
			*list_add(&trials) = array_copy(array);
	return trials;
}

int op_rescue_abort(struct context *context, struct error *err)
{
	AUTO(lock_scope_end) struct lock_scope scope = { 0 };
	AUTO(arrays_free) array_list arrays = { 0 };
	AUTO(plan_free) struct plan plan = { 0 };

	TRY(lock_scope_begin(context, &scope, err));
	TRY(gather_arrays(&arrays, err));

	AUTO(arrays_free) array_list trials = trials_among(&arrays);

	plan_trial_end(&trials, &plan);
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

/* Afterwards the recovery's sources are indexes of the overlays. */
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

/* The array is writable, so that a filesystem can replay its log, but a sync would fill the overlays. */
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
	if (recovery->sectors)
		plan_attribute(&plan, "array_size", "%" PRIu64, recovery->sectors / 2);
	trial->ref = plan.ref;
	return context_run(context, &plan, err);
}

struct attempt {
	const struct rescue_request *request;
	const struct recovery *recovery;
	const device_list *devices;
	struct trial *trial;
};

static int build_trial(struct context *context, const struct attempt *attempt, struct error *err)
{
	AUTO(recovery_free)
	struct recovery relabelled = { .members = attempt->recovery->members,
				       .sectors = attempt->recovery->sectors };
	AUTO(devices_free) device_list overlays = { 0 };
	AUTO(plan_free) struct plan writes = { 0 };
	struct uuid uuid;

	list_detach(&relabelled.members);
	TRY(random_fill(&uuid, sizeof(uuid), err));
	recovery_relabel(&relabelled, name_for_super(context_host(context), TRIAL_NAME).text, &uuid);
	if (!md_records_block_size())
		list_each (member, &relabelled.members)
			member->super.logical_block_bytes = 0;
	TRY(make_overlays(attempt->request, attempt->devices, &relabelled, &overlays, err));
	TRY(recovery_plan_conversion(&relabelled, attempt->recovery, attempt->devices, &overlays, &writes,
				     err));
	TRY(recovery_plan_writes(&relabelled, &overlays, &writes, err));
	TRY(overlays_write(&writes, err));
	TRY(restore_on_overlays(&overlays, &relabelled.members.items[0].super.uuid, err));
	TRY(record_trial(attempt->request, attempt->recovery, attempt->devices, err));
	return start_trial(context, &relabelled, &overlays, attempt->trial, err);
}

static int perform(struct context *context, UNUSED const struct step *step, void *attempt, struct error *err)
{
	struct error second;

	TRY(trial_clear(err));

	const int result = build_trial(context, attempt, err);

	if (result < 0 && op_rescue_abort(context, &second) < 0)
		context_notice(context, "trial-left", "mdkeep rescue --abort",
			       "Part of the trial stays behind: %s.", second.message);
	return result;
}

static int run_trial(struct context *context, struct attempt *attempt, struct error *err)
{
	AUTO(lock_scope_end) struct lock_scope scope = { 0 };
	AUTO(arrays_free) array_list arrays = { 0 };
	AUTO(plan_free) struct plan plan = { 0 };

	TRY(lock_scope_begin(context, &scope, err));
	TRY(gather_arrays(&arrays, err));

	AUTO(arrays_free) array_list trials = trials_among(&arrays);

	TRY(plan_trial(attempt->recovery, attempt->devices, &arrays, &trials, &plan, err));
	return context_run_with(context, &plan, perform, attempt, err);
}

int op_rescue_try(struct context *context, const struct rescue_request *request,
		  const struct rescue_report *report, struct trial *trial, struct error *err)
{
	const struct recovery *recovery = NULL;

	TRY(rescue_choose(&report->cases, request->plan, &recovery, err));
	TRY(run_trial(context, &(struct attempt){ request, recovery, &report->devices, trial }, err));
	if (context->dry_run)
		return 0;
	trial->plan = recovery->number;
	trial->evidence = recovery->evidence;
	trial->can_be_kept = recovery_check_committable(recovery, IGNORED) == 0;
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
