/* From a proposal to a job that is under way. */
#include "grow/op_run.h"

#include "base/units.h"
#include "engine/execute.h"
#include "engine/gather.h"
#include "grow/op_volume.h"
#include "grow/sys.h"
#include "md/md.h"
#include "os/file.h"
#include "reshape/sys_backup.h"
#include "state/intent.h"

#include <unistd.h>

static int check_ready(const struct array *array, const struct grow_request *request, struct error *err)
{
	const struct strbuf name = printable(array->name), word = array_word(array);

	TRY(array_check_changeable(array, err));
	if (array->metadata != METADATA_NATIVE)
		return error_refuse(err, "unsupported", "%s has no superblocks to record a change in",
				    name.text);
	if (array->broken || array_redundancy(array, NULL) < 0)
		return with_hint(error_refuse(err, code_name(CODE_ARRAY_FAILED),
					      "%s has lost too many members", name.text),
				 err, "See what can be saved: mdkeep status %s", word.text);
	if (array->state == ARRAY_READ_ONLY && !request->journal)
		return refuse_read_only(array, err);
	if (array->frozen && job_state_of(array, NULL, NULL) == JOB_NONE)
		return with_hint(error_busy(err, "%s is frozen", name.text), err,
				 "If nothing else is at work on it: mdkeep mdadm --action=idle %s",
				 array->device);
	if (array_is_syncing(array) && (request->refuses_to_queue || request->journal))
		return with_hint(error_busy(err, "%s is performing resync/recovery and cannot be reshaped",
					    array->device),
				 err, "Wait for it: mdkeep wait %s", word.text);
	return 0;
}

static bool is_between_shapes(const struct proposal *proposal)
{
	AUTO(array_free) struct array now = { 0 };

	return grow_find_array(&proposal->job.array, &now, IGNORED) == 0 &&
	       (now.reshaping || proposal->job.set_aside.count ||
		!shape_equal(&now.shape, &proposal->snapshot.array.shape));
}

/* The verdict takes the empty slots on the way as planned, unless the array lacks a disk before or after. */
static void record_intent(const struct proposal *proposal)
{
	const struct array *array = &proposal->snapshot.array;
	const struct route *route = &proposal->route;
	struct intent intent = intent_read(&array->uuid);
	const bool was_growing = intent.is_growing;

	intent.is_growing = !array_missing_slots(array) && !shapes_agree(&array->shape, &route->end.shape);
	for (uint32_t slot = 0; slot < route->end.shape.disks; slot++)
		intent.is_growing &= route->end.filled[slot];
	intent.least_redundancy = MAX(route->least_redundancy, 0);
	intent.keeps_vacancy = route->end.shape.level == LEVEL_RAID0;
	if (intent.is_growing || was_growing)
		intent_store(&array->uuid, &intent, IGNORED);
}

/* A failure leaves the job behind only if the array has already left its shape. */
static int begin(struct context *context, UNUSED const struct step *first, void *argument, struct error *err)
{
	struct proposal *proposal = argument;
	AUTO(array_free) struct array now = { 0 };

	TRY(array_ref_recheck(&proposal->plan.ref, &now, err));

	struct grow_job *job = &proposal->job;
	AUTO_CLOSE int lock = job_lock_take(JOB_GROW, &job->array, 0, err);
	struct grow_run run = {
		.context = context,
		.job = job,
		.has_job = true,
		.never_waits = true,
		.overwrite = &proposal->request->overwrite,
		.journal = proposal->request->journal,
	};
	struct stored where = { 0 };

	TRY(lock);
	list_each (room, &proposal->snapshot.rooms)
		if (room->wanted_sectors &&
		    partition_enlarge(context, &room->disk, BYTES(room->wanted_sectors), err) < 0) {
			job_lock_remove(JOB_GROW, &job->array);
			err->kind = ERROR_FAILED;
			error_set_hint(err, "The data is intact. Repeat the command to go on.");
			return -EIO;
		}
	list_each (device, &proposal->snapshot.waiting)
		strings_add(&run.newcomers, device->disk.path);

	int result = job_lock_note_backup(&job->array, job->backup_path.text, err)
			     ?: grow_job_store(job, &where, err);

	if (result == 0)
		record_intent(proposal);
	result = result ?: grow_run(&run, err);
	strings_free(&run.newcomers);
	if (result < 0) {
		const struct strbuf word = array_word(&proposal->snapshot.array);

		error_add_line(err, "the data is intact; to see how far it got: mdkeep status %s", word.text);
		if (is_between_shapes(proposal)) {
			error_set_hint(err,
				       "Repeat the command to go on, or give it up: mdkeep grow %s --cancel",
				       word.text);
		} else {
			grow_job_remove(&job->array, IGNORED);
			job_lock_remove(JOB_GROW, &job->array);
		}
		err->kind = ERROR_FAILED;
		return result;
	}
	if (result && where.dir != STATE_PERSISTENT)
		context_notice(context, code_name(CODE_NOT_PERSISTENT), NULL,
			       "The plan is kept only in memory (%s). A reshape survives a restart, but for "
			       "any later step the command would have to be given again.",
			       where.why.text);
	proposal->outcome = result ? GROW_QUEUED : GROW_DONE;
	return 0;
}

static bool has_added(const struct grow_request *request, const struct array *array)
{
	list_each (path, &request->add) {
		const struct member *member = NULL;

		if (gather_member(array, *path, &member, IGNORED) < 0 || !member)
			return false;
	}
	return true;
}

/* The same command again resumes the same grow. */
static int join_grow(struct context *context, const struct array *array, const struct grow_request *request,
		     enum grow_outcome *outcome, struct error *err)
{
	AUTO(grow_job_free) struct grow_job job = { 0 };

	if (!request->refuses_to_queue && grow_job_read(&array->uuid, &job, err) == 0 && !job.converts &&
	    has_added(request, array) && grow_asks_for(request, &job.goal) &&
	    (job.resize_fs || !request->resize_fs))
		return op_grow_continue(context, array->node, NULL, outcome, err);
	return with_hint(error_busy(err, "%s is still being %s", printable(array->name).text,
				    array->reshaping ? "reshaped" : "grown"),
			 err, "Wait for it: mdkeep wait %s\nOr revert it: mdkeep grow %s --revert",
			 array_word(array).text, array_word(array).text);
}

static int grow_once(struct context *context, const char *word, const struct grow_request *request,
		     enum grow_outcome *outcome, struct error *err)
{
	AUTO(proposal_free) struct proposal proposal = { .request = request };
	AUTO(grow_job_free) struct grow_job pending = { 0 };
	struct array *array = &proposal.snapshot.array;

	*outcome = GROW_NOTHING;
	TRY(gather_array(word, array, err));
	if (array->metadata == METADATA_EXTERNAL)
		return volume_grow(context, array, request, outcome, err);
	TRY(array_check_changeable(array, err));
	proposal.job.array = array->uuid;
	/* The kernel goes idle a moment before the helper has tidied up. */
	if (!array->reshaping && !array_is_syncing(array) && !context->dry_run &&
	    job_state_of(array, &(string_list){ 0 }, NULL) == JOB_RUNNING) {
		AUTO_CLOSE int lock = job_lock_take(JOB_GROW, &array->uuid, 3000, err);

		if (lock >= 0)
			job_lock_remove(JOB_GROW, &array->uuid);
	}
	if (array->metadata == METADATA_NATIVE)
		TRY(grow_find_array(&proposal.job.array, array, err));
	if (array->reshaping || job_state_of(array, &(string_list){ 0 }, NULL) == JOB_RUNNING)
		return join_grow(context, array, request, outcome, err);
	if (grow_job_read(&array->uuid, &pending, IGNORED) == 0 && pending.converts)
		return with_hint(
			error_busy(err, "the checksums of %s are still being changed",
				   printable(array->name).text),
			err, "Finish that: mdkeep grow %s --continue --wait\nOr give it up, with --cancel.",
			array_word(array).text);
	TRY(check_ready(array, request, err));
	TRY(grow_propose(context, &proposal, err));
	TRY(context_run_with(context, &proposal.plan, begin, &proposal, err));
	*outcome = proposal.outcome;
	return *outcome == GROW_QUEUED ? helper_hand_over(&proposal.job.array, outcome, err) : 0;
}

int op_grow(struct context *context, const char *word, const struct grow_request *request,
	    enum grow_outcome *outcome, struct error *err)
{
	return REPLANNING(grow_once(context, word, request, outcome, err));
}

int op_grow_continue(struct context *context, const char *word, const char *backup_file,
		     enum grow_outcome *outcome, struct error *err)
{
	AUTO(array_free) struct array array = { 0 };
	struct strbuf backup = { 0 };

	*outcome = GROW_NOTHING;
	if (backup_file)
		TRY(path_absolute(backup_file, &backup, err));
	TRY(grow_gather_subject(word, &array, err));

	const enum job_state state = job_state_of(&array, NULL, NULL);

	if (context->dry_run || (state == JOB_NONE && !array.reshaping))
		return 0;
	if (state == JOB_RUNNING ||
	    (state == JOB_NONE && array.state > ARRAY_READ_AUTO && !reshape_is_abandoned(&array))) {
		*outcome = array.reshaping && array.sync.phase == SYNC_RUNNING ? GROW_MOVING : GROW_QUEUED;
		return 0;
	}
	if (backup_file && backup_check_place(backup.text, &array, err) < 0 &&
	    !code_is(err->code, CODE_NOT_PERSISTENT))
		return error_prefix(err, "%s cannot be the backup", printable(backup.text).text);
	TRY(job_lock_note_backup(&array.uuid, backup.text, err));

	int lock = job_lock_take(JOB_GROW, &array.uuid, 0, err);

	close_fd(&lock);
	return helper_hand_over(&array.uuid, outcome, err);
}

/* A log that the grow took off is still owed. The kernel adds none during a sync, so a helper does. */
static int drop_job(const struct array *array, bool *has_work, struct error *err)
{
	AUTO(grow_job_free) struct grow_job job = { 0 };
	const bool has_job = grow_job_read(&array->uuid, &job, IGNORED) == 0;
	const struct goal rest = grow_goal_of_rest(&job, array);
	const bool was_meant =
		job.goal.consistency == CONSISTENCY_RESYNC && level_is_redundant(job.goal.shape.level);

	if (!array->reshaping)
		grow_remove_backup(&job, array);
	*has_work = array->reshaping;
	if (!has_job || was_meant || rest.consistency == array->consistency)
		return grow_job_remove(&array->uuid, err);
	*has_work = true;
	job.goal = rest;
	job.goal.bitmap.chunk_bytes = 0;
	job.before = job.after = rest.shape;
	job.resize_fs = false;
	strings_free(&job.set_aside);
	return grow_job_store(&job, NULL, err);
}

static int cancel(UNUSED struct context *context, UNUSED const struct step *step, void *argument,
		  struct error *err)
{
	struct array *array = argument;
	const struct uuid uuid = array->uuid;
	AUTO_CLOSE int lock = job_take_over(&uuid, err);
	enum grow_outcome outcome;
	bool has_work = false;

	TRY(lock);
	/* The helper may have begun a reshape meanwhile, which needs its backup. */
	TRY(grow_find_array(&uuid, array, err));
	TRY(drop_job(array, &has_work, err));
	if (!has_work) {
		job_lock_remove(JOB_GROW, &uuid);
		return 0;
	}
	close_fd(&lock);
	return array->reshaping ? job_start(JOB_GROW, &uuid, err) : helper_hand_over(&uuid, &outcome, err);
}

int op_grow_cancel(struct context *context, const char *word, struct error *err)
{
	AUTO(array_free) struct array array = { 0 };
	AUTO(plan_free) struct plan plan = { 0 };

	TRY(gather_array(word, &array, err));
	if (array.metadata == METADATA_EXTERNAL)
		return grow_gather_subject(word, &array, err) ?: volume_grow_cancel(context, &array, err);
	plan_grow_cancel(&array, job_state_of(&array, NULL, NULL) != JOB_NONE, &plan);
	return context_run_with(context, &plan, cancel, &array, err);
}

int op_set_array_size(struct context *context, const struct array *array, uint64_t sectors,
		      bool *has_refitted_gpt, struct error *err)
{
	AUTO(plan_free) struct plan plan = { 0 };
	uint64_t old_gpt_sectors = 0;

	TRY(array_check_changeable(array, err));
	if (sectors < array->sectors)
		TRY(array_contents_prepare_shrink(context, array, sectors, CUT_UNRECOGNISED, &old_gpt_sectors,
						  err));
	*has_refitted_gpt = old_gpt_sectors;
	plan_array_size(array, sectors, &plan);
	return context_run(context, &plan, err);
}
