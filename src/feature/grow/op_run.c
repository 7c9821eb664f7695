/* Takes an array through the stages of a grow. */
#include "grow/op_run.h"

#include "engine/execute.h"
#include "engine/gather.h"
#include "grow/op_volume.h"
#include "grow/plan_stage.h"
#include "grow/sys.h"
#include "md/md.h"
#include "member/op.h"
#include "os/clock.h"
#include "os/file.h"
#include "os/process.h"
#include "reshape/driver.h"
#include "reshape/sys_backup.h"

#define JOB_LOCK_TIMEOUT_MS 5000
#define IDLE_MS 2000
/* A stage that leaves the array as it was must not be tried for ever. */
#define MOST_REPEATS 3

/* A device that was set aside is known by still having this array's superblock, whatever its name is now. */
static int gather_waiting(struct grow_run *run, struct grow_snapshot *snapshot, struct error *err)
{
	string_list *aside = &run->job->set_aside;

	TRY(gather_devices(&run->newcomers, PROBE_DEEP, &snapshot->waiting, err));
	for (size_t i = aside->count; i-- > 0;) {
		struct device device = { 0 };

		if (gather_device(aside->items[i], PROBE_DEEP, &device, IGNORED) == 0 &&
		    !device.holder.text[0] && device_super(&device, &snapshot->array.uuid)) {
			*list_add(&snapshot->waiting) = device;
			continue;
		}
		device_free(&device);
		free(aside->items[i]);
		list_remove(aside, i);
	}
	return 0;
}

static int add_waiting(struct grow_run *run, const struct grow_snapshot *snapshot, struct error *err)
{
	const struct array *array = &snapshot->array;

	if (!array_is_syncing(array))
		md_freeze(array->node);
	list_each (device, &snapshot->waiting) {
		const bool is_new = (size_t)(device - snapshot->waiting.items) < run->newcomers.count;
		struct add_options options = {
			.mode = ADD_SPARE,
			.overwrite = is_new ? *run->overwrite
					    : (struct overwrite){ .wipe = true, .knows_unsigned = true },
		};

		/* The proposal has judged that, by the target shape. */
		options.overwrite.keeps_copies_apart = false;
		TRY(op_add(run->context, array->node, device->disk.path, &options, err));
	}
	strings_free(&run->newcomers);
	strings_free(&run->job->set_aside);
	return 0;
}

static int retire_waiting(struct grow_run *run, struct error *err)
{
	AUTO(strings_free) string_list paths = TAKE(run->job->set_aside);

	strings_free(&run->newcomers);
	return op_wipe(run->context, &paths, &(struct wipe_request){ 0 }, err);
}

/* What the array holds may have grown since the plan was agreed to. */
static int recheck_contents(struct grow_run *run, const struct array *array, const struct stage *stage,
			    struct error *err)
{
	const uint64_t sectors = shape_array_sectors(&stage->reshape.to, stage->reshape.used_sectors);

	if (!is_shrink(array, sectors))
		return 0;
	return array_contents_prepare_shrink(run->context, array, sectors, run->job->cut_rule,
					     &run->old_gpt_sectors, err);
}

static int prepare_backup(const struct grow_job *job, const struct grow_snapshot *snapshot,
			  const struct reshape *reshape, struct error *err)
{
	AUTO(backup_close) struct backup_file file = NO_BACKUP_FILE;
	const struct strbuf path = job_backup_path(&job->array, job->backup_path.text);

	if (level_has_parity(reshape->to.level) && reshape_window_sectors(reshape))
		return backup_begin(&file, path.text, &snapshot->peer, reshape,
				    reshape_safe_limit(reshape, 0), err);
	backup_remove(path.text, &snapshot->peer);
	return 0;
}

static void unstage(const struct stage *stage, const struct array *array)
{
	AUTO(plan_free) struct plan plan = { 0 };
	uint64_t position;

	if (md_get_u64(array->node, "reshape_position", &position) == 0)
		return;
	plan_unstage(stage, array, &plan);
	plan_try_attributes(&plan, array->node);
}

static int record_stage(struct grow_run *run, const struct grow_snapshot *snapshot, const struct stage *stage,
			struct error *err)
{
	struct grow_job *job = run->job;

	job->before = stage->reshape.from;
	job->after = stage->reshape.to;
	list_each (member, &snapshot->array.members)
		if (stage_drops_member(&snapshot->point, stage, member))
			strings_add(&job->set_aside, member->disk.stable_path[0] ? member->disk.stable_path
										 : member->disk.path);
	return grow_job_store(job, NULL, err);
}

static int run_stage(struct grow_run *run, const struct grow_snapshot *snapshot, const struct stage *stage,
		     struct error *err)
{
	AUTO(plan_free) struct plan plan = { 0 };
	struct context *context = run->context;
	struct stage_facts facts = { &snapshot->facts, &snapshot->point, &run->job->goal, { { 0 } } };

	context->accepts_loss = run->job->accepts_loss;
	if (stage->kind == STAGE_ADD)
		return add_waiting(run, snapshot, err);
	if (stage->kind == STAGE_RETIRE)
		return retire_waiting(run, err);
	if (stage->kind == STAGE_LOG_ON && stage->consistency == CONSISTENCY_JOURNAL) {
		if (!run->journal)
			return error_fail(err, "no-journal", "the device for its journal is no longer known");
		return op_add(context, snapshot->array.node, run->journal,
			      &(struct add_options){ .mode = ADD_JOURNAL, .overwrite = *run->overwrite },
			      err);
	}
	if (stage_needs_restart(stage))
		TRY(check_restartable(&snapshot->array, err));
	TRY(recheck_contents(run, &snapshot->array, stage, err));
	TRY(random_fill(&facts.random, sizeof(facts.random), err));
	TRY(plan_stage(stage, &facts, &plan, err));
	if (stage->kind == STAGE_LEVEL)
		TRY(md_load(stage->reshape.to.level, err));
	if (stage->kind == STAGE_RESHAPE)
		TRY(prepare_backup(run->job, snapshot, &stage->reshape, err));
	TRY(record_stage(run, snapshot, stage, err));

	const int result = context_run(context, &plan, err);

	if (result < 0 && stage->kind == STAGE_RESHAPE)
		unstage(stage, &snapshot->array);
	if (result == 0 && stage->kind == STAGE_APPEND) {
		free(run->newcomers.items[0]);
		list_remove(&run->newcomers, 0);
	}
	return result;
}

static int finish(struct grow_run *run, const struct array *array, struct error *err)
{
	AUTO(resize_free) struct resize resize = resize_of(array, run->job);

	md_thaw(array->node);
	grow_reset_array_size(array);
	grow_remove_backup(run->job, array);
	resize.acts = true;
	if (run->has_job && run->job->resize_fs &&
	    resize_contents(run->context, array->device, &resize, err) < 0)
		return error_prefix(err, "the array is done, but not what it holds");
	TRY(grow_job_remove(&array->uuid, err));
	job_lock_remove(JOB_GROW, &array->uuid);
	return 0;
}

static bool is_expected(const struct shape *now, const struct shape *expected)
{
	return now->level == expected->level && now->disks == expected->disks;
}

enum progress_made {
	RAN_STAGE,
	MUST_WAIT,
	REACHED_GOAL
};

/* One look at an array that is not being reshaped, and at most one stage. */
static int take_step(struct grow_run *run, struct grow_snapshot *snapshot, struct stage *stage,
		     struct error *err)
{
	AUTO(lock_scope_end) struct lock_scope scope = { 0 };
	const struct grow_job *job = run->job;
	const struct array *array = &snapshot->array;

	if (!run->has_job)
		return REACHED_GOAL;
	if (array->state == ARRAY_READ_ONLY && !run->journal)
		return MUST_WAIT;
	TRY(lock_scope_begin(run->context, &scope, err));
	grow_make_writable(array);
	TRY(grow_find_array(&job->array, &snapshot->array, err));
	if (array->reshaping)
		return RAN_STAGE;
	if (!is_expected(&array->shape, &job->before) && !is_expected(&array->shape, &job->after))
		return error_refuse(err, "changed",
				    "something else has changed the array since its grow was planned");
	TRY(gather_waiting(run, snapshot, err));
	TRY(grow_snapshot_take(snapshot, job->backup_path.text[0], err));
	TRY(route_next(&snapshot->point, &job->goal, stage, err));
	if (stage->kind == STAGE_DONE || stage->is_last)
		return REACHED_GOAL;
	if (stage->kind != STAGE_SYNC) {
		TRY(loss_check_stage(array, &snapshot->point, stage, job->accepts_loss, err));

		const int result = run_stage(run, snapshot, stage, err);

		/* If the array has moved on, the next look decides afresh. */
		return result < 0 && result != -ESTALE ? result : RAN_STAGE;
	}
	md_thaw(array->node);
	return MUST_WAIT;
}

static int see_reshape_through(const struct grow_run *run, const struct array *array, struct error *err)
{
	const struct strbuf backup = job_backup_path(&array->uuid, run->job->backup_path.text);
	const struct driver_options options = { .backup_path = backup.text, .interrupted = &ending_signal };

	grow_make_writable(array);
	if (level_has_parity(array->shape.level))
		return driver_run(array->node, &options, err);
	/* RAID10 keeps itself safe, and has a limit only if it was held. */
	grow_lift_limit(array);
	md_await_event(IDLE_MS);
	return 0;
}

/* The job may lie on a filesystem that was not yet mounted when the reshape was resumed. */
static int load_job(struct grow_run *run, struct error *err)
{
	const struct uuid array = run->job->array;

	if (run->has_job)
		return 0;

	const int result = grow_job_read(&array, run->job, err);

	run->has_job = result == 0;
	return result == -ENOENT || result == -ETIMEDOUT ? 0 : result;
}

static int run_stages(struct grow_run *run, struct array *array, struct error *err)
{
	AUTO(array_free) struct array reshaping = { 0 };
	struct stage last = { 0 };
	/* The last helper may have died as a reshape ended. */
	bool may_have_reshaped = !run->never_waits;

	for (unsigned repeats = 0; !ending_signal;) {
		AUTO(grow_snapshot_free) struct grow_snapshot snapshot = { 0 };
		struct stage stage = { 0 };

		TRY(grow_find_array(&run->job->array, array, err));
		if (awaits_restart(array)) {
			TRY(restart_held(run->context, array, NULL, false, err));
			TRY(grow_find_array(&run->job->array, array, err));
			grow_lift_limit(array);
		}
		if (array->reshaping && run->never_waits)
			return 1;
		if (array->reshaping) {
			load_job(run, err);
			array_free(&reshaping);
			reshaping = array_copy(array);
			may_have_reshaped = true;
			TRY(see_reshape_through(run, array, err));
			continue;
		}
		if (TAKE(may_have_reshaped)) {
			TRY(reshape_conclude(run->context, array, &reshaping, err));
			/* These members say nothing of a later reshape that passes unseen. */
			reshaping.reshaping = false;
		}
		if (array_is_syncing(array) && last.kind == STAGE_SYNC && !run->never_waits) {
			md_await_event(IDLE_MS);
			continue;
		}
		TRY(load_job(run, err));
		if (run->job->converts)
			return conversion_run(run, err);
		snapshot.array = array_copy(array);

		const int step = take_step(run, &snapshot, &stage, err);

		TRY(step);
		if (step == REACHED_GOAL)
			return finish(run, &snapshot.array, err);
		if (step == MUST_WAIT && run->never_waits)
			return 1;
		/* A short reshape may be over before the next look. */
		may_have_reshaped = stage.kind == STAGE_RESHAPE;
		repeats = stage.kind && stage.kind == last.kind &&
					  shape_equal(&stage.reshape.from, &last.reshape.from) &&
					  stage.reshape.backwards == last.reshape.backwards &&
					  !array_is_syncing(&snapshot.array)
				  ? repeats + 1
				  : 0;
		if (repeats >= MOST_REPEATS)
			return error_fail(err, "stuck", "the kernel did not do this: %s",
					  stage_text(&stage).text);
		if (step == MUST_WAIT)
			md_await_event(IDLE_MS);
		last = stage;
	}
	return 1;
}

int grow_run(struct grow_run *run, struct error *err)
{
	AUTO(array_free) struct array array = { 0 };
	const int result = run_stages(run, &array, err);

	/* A frozen array would not rebuild onto a spare. */
	if (array.node[0] && !array.reshaping && result)
		md_thaw(array.node);
	if (result < 0)
		grow_clean_up(run, err);
	return result;
}

int op_grow_run(struct context *context, const char *word, const char *backup_file, struct error *err)
{
	AUTO(array_free) struct array array = { 0 };
	AUTO(grow_job_free) struct grow_job job = { 0 };
	AUTO_CLOSE int lock = -1;
	struct grow_run run = { .context = context, .job = &job };

	TRY(grow_gather_subject(word, &array, err));
	if (context->dry_run)
		return 0;
	job.array = array.uuid;
	if (backup_file)
		TRY(job_lock_note_backup(&job.array, backup_file, err));
	signals_catch(true);
	lock = job_lock_take(JOB_GROW, &job.array, JOB_LOCK_TIMEOUT_MS, err);
	if (lock == -EBUSY)
		return 0;
	TRY(lock);

	const int result =
		AS_AGREED(context, array_is_volume(&array) ? volume_grow_run(context, &job.array, err)
							   : grow_run(&run, err));

	/* An array that was stopped goes on when it is assembled. */
	if (result >= 0 || grow_find_array(&job.array, &array, IGNORED) < 0)
		return 0;
	job_lock_note_problem(lock, strbuf("%.*s", (int)strcspn(err->message, "\n"), err->message).text);
	return result;
}
