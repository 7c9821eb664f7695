/* What a grow that fails has to put back. */
#include "grow/op_run.h"

#include "grow/op_contents.h"
#include "grow/plan_stage.h"
#include "md/md.h"
#include "reshape/sys_backup.h"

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
	struct error ignored;

	return route_next(&snapshot->point, &job->goal, &stage, &ignored) == 0 &&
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

void grow_clean_up(const struct grow_run *run, struct error *err)
{
	AUTO(grow_snapshot_free) struct grow_snapshot snapshot = { 0 };
	const struct array *array = &snapshot.array;
	struct error trouble;
	uint64_t position;

	if (grow_find_array(&run->job->array, &snapshot.array, &trouble) < 0 || array->reshaping ||
	    md_get_u64(array->node, "reshape_position", &position) == 0)
		return;
	backup_remove(job_backup_path(&array->uuid, run->job->backup_path.text).text,
		      &(struct super){ .version = array->version, .uuid = array->uuid });
	if (run->old_gpt_sectors &&
	    array_contents_refit_gpt(run->context, array, MIN(run->old_gpt_sectors, array->sectors),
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
