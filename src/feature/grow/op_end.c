/* What follows a reshape: the stripe cache is emptied before any rebuild, and the grow is cleaned up. */
#include "grow/op_run.h"

#include "engine/execute.h"
#include "engine/live_write.h"
#include "grow/plan_stage.h"
#include "grow/sys.h"
#include "md/md.h"
#include "member/op.h"
#include "reshape/sys_backup.h"

/*
 * A spare that waited for the reshape's end is taken at once, before the cache can be emptied. So is a member
 * that a shrink sets free.
 */
static bool was_rebuilt_too_soon(const struct member *member, const struct array *reshaping)
{
	const struct member *earlier = array_member_on(reshaping, &member->disk);
	const struct member *holder = array_slot_holder(reshaping, member->slot);

	return member->slot != NO_SLOT && !member->is_replacement &&
	       (!earlier || earlier->slot != member->slot) && !(holder && holder->wants_replacement);
}

/*
 * An array that was assembled or made anew in the meantime has a fresh cache, and may have its disks under
 * other names: those must not be taken for spares.
 */
static bool has_run_since(const struct array *array, const struct array *reshaping)
{
	uint32_t stayed = 0;

	list_each (member, &array->members) {
		const struct member *earlier = array_member_on(reshaping, &member->disk);

		stayed += earlier && member->slot != NO_SLOT && earlier->slot == member->slot;
	}
	return array->number == reshaping->number &&
	       stayed >= MIN(shape_data_disks(&array->shape), shape_data_disks(&reshaping->shape));
}

/* What the member holds is wrong, so it is nobody's good copy. */
static int fail_regardless(struct context *context, const struct array *array, const struct member *member,
			   struct error *err)
{
	const bool accepts_loss = context->accepts_loss;

	context->accepts_loss = true;

	const int result = op_fail(context, array->node, member->disk.path, err);

	context->accepts_loss = accepts_loss;
	return result;
}

/* Stripes that a sync or a writer was using have stayed in the cache. Reads the array anew. */
static int empty_cache_for_sync(struct array *array, struct error *err)
{
	const struct strbuf node = strbuf("%s", array->node);
	const struct uuid uuid = array->uuid;

	if (array->last_action != SYNC_RECOVER && array->last_action != SYNC_RESYNC &&
	    array_work_due(array) == SYNC_IDLE && array->sync.action != SYNC_RECOVER)
		return 0;
	md_freeze(node.text);

	const int result = empty_stripe_cache(array, err) ?: grow_find_array(&uuid, array, err);

	md_thaw(node.text);
	return result;
}

int reshape_conclude(struct context *context, struct array *array, const struct array *reshaping,
		     struct error *err)
{
	TRY(forget_reshape(array, err));
	grow_reset_stripe_cache(array, reshaping);
	if (!reshaping->reshaping || !level_has_parity(array->shape.level))
		return 0;
	TRY(grow_find_array(&reshaping->uuid, array, err));
	if (!has_run_since(array, reshaping))
		return 0;
	TRY(empty_cache_for_sync(array, err));

	/* A resync that was due comes after the rebuild. */
	const bool has_rebuilt = array->last_action == SYNC_RECOVER ||
				 (array->last_action == SYNC_RESYNC && reshaping->needs_resync);

	list_each (member, &array->members) {
		if (!was_rebuilt_too_soon(member, reshaping) || (member_carries_data(member) && !has_rebuilt))
			continue;
		TRY(fail_regardless(context, array, member, err));
		TRY(op_add(context, array->node, member->disk.path,
			   &(struct add_options){ .mode = ADD_SPARE }, err));
	}
	return 0;
}

struct goal grow_goal_of_rest(const struct grow_job *job, const struct array *array)
{
	struct goal goal = {
		.shape = array->reshaping ? array->new_shape : array->shape,
		.data_offset = OFFSET_AUTO,
		.consistency = job->origin.consistency,
		.bitmap = job->origin.bitmap,
		.degraded = true,
	};

	if (goal.consistency == CONSISTENCY_PPL && goal.shape.level != LEVEL_RAID5)
		goal.consistency = CONSISTENCY_BITMAP;
	if (array->consistency != CONSISTENCY_RESYNC || !level_is_redundant(goal.shape.level))
		goal.consistency = array->consistency;
	return goal;
}

static bool has_arrived(const struct grow_job *job, const struct grow_snapshot *snapshot)
{
	struct stage stage;

	return route_next(&snapshot->point, &job->goal, &stage, IGNORED) == 0 &&
	       (stage.kind == STAGE_DONE || stage.is_last);
}

static int restore_log(struct context *context, const struct grow_job *job, struct grow_snapshot *snapshot,
		       struct goal *goal, struct error *err)
{
	AUTO(plan_free) struct plan plan = { 0 };
	const struct stage stage = { .kind = STAGE_LOG_ON, .consistency = goal->consistency };
	const struct stage_facts facts = { &snapshot->facts, &snapshot->point, goal, { { 0 } } };

	TRY(grow_snapshot_take(snapshot, false, err));
	if (has_arrived(job, snapshot))
		return 0;
	if (array_is_syncing(&snapshot->array))
		return error_busy(err, "the kernel adds none during a sync");
	/* The members may have grown past what the old bitmap chunk can cover. */
	if (plan_stage(&stage, &facts, &plan, err) < 0) {
		plan_free(&plan);
		plan = (struct plan){ 0 };
		goal->bitmap.chunk_bytes = 0;
		TRY(plan_stage(&stage, &facts, &plan, err));
	}
	return context_run(context, &plan, err);
}

void grow_remove_backup(const struct grow_job *job, const struct array *array)
{
	backup_remove(job_backup_path(&array->uuid, job->backup_path.text).text,
		      &(struct super){ .version = array->version, .uuid = array->uuid });
}

void grow_clean_up(const struct grow_run *run, struct error *err)
{
	AUTO(grow_snapshot_free) struct grow_snapshot snapshot = { 0 };
	const struct array *array = &snapshot.array;
	struct error trouble;
	uint64_t position;

	if (grow_find_array(&run->job->array, &snapshot.array, &trouble) < 0 || array->reshaping ||
	    md_get_u64(array->node, "reshape_position", &position) == 0)
		return;
	grow_remove_backup(run->job, array);
	if (run->old_gpt_sectors &&
	    contents_refit_gpt(run->context, array->device, MIN(run->old_gpt_sectors, array->sectors),
			       &trouble) < 0)
		error_add_line(err, "its GPT stays fitted to the smaller size: %s", trouble.message);
	if (!run->has_job)
		return;

	struct goal goal = grow_goal_of_rest(run->job, array);

	if (goal.consistency != array->consistency &&
	    restore_log(run->context, run->job, &snapshot, &goal, &trouble) < 0)
		error_add_line(err, "its %s is still off (%s); to put it back: mdkeep grow %s --bitmap %s",
			       consistency_name(goal.consistency), trouble.message, array_word(array).text,
			       goal.consistency == CONSISTENCY_PPL ? "ppl" : "internal");
}
