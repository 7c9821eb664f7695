/* Turning a reshape round: halt it at a stripe of both shapes, stop the array, and assemble it reversed. */
#include "grow/op_run.h"

#include "engine/gather.h"
#include "os/file.h"
#include "reshape/driver.h"
#include "reshape/plan_restart.h"

static int check_revertible(const struct array *array, struct error *err)
{
	TRY(array_check_changeable(array, err));
	if (!array->reshaping)
		return with_hint(error_refuse(err, code_name(CODE_CANNOT_REVERT), "%s is not being reshaped",
					      printable(array->name).text),
				 err, "To undo a change that is done, grow the array to its old shape.");
	if (!can_revert(array->version, &array->shape, &array->new_shape))
		return 0;
	TRY(check_restartable(array, err));
	if (array->state == ARRAY_READ_ONLY)
		return with_hint(
			error_refuse(err, "read-only", "%s is read-only", printable(array->name).text), err,
			"Make it writable first: mdkeep mdadm --readwrite %s", array->device);
	return 0;
}

/* Without a record of where it started, it goes back to the shape that the reshape came from. */
static void aim_back(const struct array *array, bool has_job, struct grow_job *job)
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
	job->backup_path = grow_backup_path(&array->uuid, job);
	/* A RAID0 on its way to more disks has a parity slot that will never be whole. */
	if (!has_job && array_redundancy(array, NULL) == 0 && array_count(array, MEMBER_REBUILDING) &&
	    array->new_shape.disks > array->shape.disks &&
	    slot_is_only_parity(&array->shape, array->shape.disks - 1))
		job->goal.shape = (struct shape){ LEVEL_RAID0, 0, array->shape.chunk_sectors,
						  shape_data_disks(&array->shape) };
}

static int revert_supers(struct context *context, const struct array *array, const struct grow_job *job,
			 struct error *err)
{
	const struct strbuf backup = grow_backup_path(&array->uuid, job);
	const sig_atomic_t never = 0;
	const struct driver_options driver_options = { .backup_path = backup.text,
						       .until = UNTIL_REVERTIBLE,
						       .interrupted = &never };

	if (!can_revert(array->version, &array->shape, &array->new_shape))
		return grow_job_store(job, NULL, err);
	if (level_has_parity(array->shape.level))
		TRY(driver_run(array->node, &driver_options, err));
	TRY(restart_held(context, array, backup.text, true, err));
	return grow_job_store(job, NULL, err);
}

int op_grow_revert(struct context *context, const char *word, enum grow_outcome *outcome, struct error *err)
{
	AUTO(array_free) struct array array = { 0 };
	AUTO(grow_job_free) struct grow_job job = { 0 };
	AUTO(plan_free) struct plan plan = { 0 };
	AUTO_CLOSE int lock = -1;
	struct error later;

	*outcome = GROW_NOTHING;
	TRY(gather_array(word, &array, err));
	TRY(check_revertible(&array, err));
	aim_back(&array, grow_job_read(&array.uuid, &job, &later) == 0, &job);
	plan_about(&plan, &array);
	plan_begin(&plan, "grow", "Turn the reshape of %s round", printable(array.name).text);
	if (can_revert(array.version, &array.shape, &array.new_shape)) {
		step_describe(plan_stop_node(&plan, array.node), "Halt the reshape, and stop the array");
		step_describe(plan_add(&plan, STEP_START),
			      "Reverse the reshape in its superblocks, and start it");
	} else {
		step_describe(
			plan_attribute(&plan, "stage", "%s", shape_words(&job.goal.shape).text),
			"Let it end, as metadata 0.90 cannot record it in reverse, and then reshape it back");
	}
	finding_add(&plan.notes, "after", NULL, "After: %s.", shape_words(&job.goal.shape).text);
	context_show(context, &plan);
	if (context->dry_run)
		return 0;
	TRY(lock = helper_relieve(&array.uuid, err));

	const int result = revert_supers(context, &array, &job, err);

	close_fd(&lock);
	if (result < 0) {
		helper_start(&array.uuid, &later);
		return result;
	}
	context_done(context, &plan, 0);
	return helper_hand_over(&array.uuid, outcome, err);
}
