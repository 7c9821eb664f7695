/* Reverting a reshape: halt it at a stripe of both shapes, stop the array, and assemble it reversed. */
#include "grow/op_run.h"

#include "engine/gather.h"
#include "os/file.h"
#include "reshape/driver.h"
#include "reshape/plan_restart.h"

static int check_revertible(const struct array *array, struct error *err)
{
	if (array->metadata == METADATA_EXTERNAL)
		return error_refuse(err, code_name(CODE_CANNOT_REVERT),
				    "firmware RAID cannot revert a reshape");
	TRY(array_check_changeable(array, err));
	if (!array->reshaping)
		return with_hint(error_refuse(err, code_name(CODE_CANNOT_REVERT), "%s is not being reshaped",
					      printable(array->name).text),
				 err, "To undo a change that is done, grow the array to its old shape.");
	if (!can_revert(array->version, &array->shape, &array->new_shape))
		return 0;
	TRY(check_restartable(array, err));
	if (array->state == ARRAY_READ_ONLY)
		return refuse_read_only(array, err);
	return 0;
}

/* Without a record of where it started, it goes back to the shape that the reshape came from. */
static void reverse_job(const struct array *array, bool has_job, struct grow_job *job)
{
	const struct goal forward = job->goal;

	job->array = array->uuid;
	job->goal = has_job ? job->origin
			    : (struct goal){ .shape = array->shape,
					     .data_offset = OFFSET_AUTO,
					     .consistency = array->consistency,
					     .degraded = true };
	/* The members may have grown past what the old bitmap chunk can cover. */
	job->goal.bitmap.chunk_bytes = 0;
	job->origin = has_job ? forward : job->goal;
	job->before = array->new_shape;
	job->after = array->shape;
	job->resize_fs = false;
	job->backup_path = job_backup_path(&array->uuid, job->backup_path.text);
	/* A RAID0 on its way to more disks has a parity slot that will never be whole. */
	if (!has_job && array_redundancy(array, NULL) == 0 && array_count(array, MEMBER_REBUILDING) &&
	    array->new_shape.disks > array->shape.disks &&
	    slot_is_only_parity(&array->shape, array->shape.disks - 1))
		job->goal.shape = (struct shape){ LEVEL_RAID0, 0, array->shape.chunk_sectors,
						  shape_data_disks(&array->shape) };
}

struct reversal {
	struct array array;
	struct grow_job job;
};

static void reversal_free(struct reversal *reversal)
{
	array_free(&reversal->array);
	grow_job_free(&reversal->job);
}

static int restart_reversed(struct context *context, const struct reversal *reversal, struct error *err)
{
	const struct array *array = &reversal->array;
	const struct strbuf backup = job_backup_path(&array->uuid, reversal->job.backup_path.text);
	const sig_atomic_t never = 0;
	const struct driver_options options = { .backup_path = backup.text,
						.until = UNTIL_REVERTIBLE,
						.interrupted = &never };

	if (level_has_parity(array->shape.level))
		TRY(driver_run(array->node, &options, err));
	return restart_held(context, array, backup.text, true, err);
}

static int revert(struct context *context, const struct step *step, void *argument, struct error *err)
{
	const struct reversal *reversal = argument;
	const struct uuid *uuid = &reversal->array.uuid;
	int lock = job_take_over(uuid, err);

	TRY(lock);

	const int result = (step_is_action(step, "reverse") ? restart_reversed(context, reversal, err) : 0)
				   ?: grow_job_store(&reversal->job, NULL, err);

	close_fd(&lock);
	if (result < 0)
		job_start(JOB_GROW, uuid, IGNORED);
	return result;
}

int op_grow_revert(struct context *context, const char *word, enum grow_outcome *outcome, struct error *err)
{
	AUTO(reversal_free) struct reversal reversal = { 0 };
	AUTO(plan_free) struct plan plan = { 0 };
	struct array *array = &reversal.array;

	*outcome = GROW_NOTHING;
	TRY(gather_array(word, array, err));
	TRY(check_revertible(array, err));
	reverse_job(array, grow_job_read(&array->uuid, &reversal.job, IGNORED) == 0, &reversal.job);
	plan_grow_revert(array, &reversal.job.goal, &plan);
	TRY(context_run_with(context, &plan, revert, &reversal, err));
	return context->dry_run ? 0 : helper_hand_over(&array->uuid, outcome, err);
}
