#include "engine/execute.h"

#include "block/integrity.h"
#include "block/probe.h"
#include "engine/checksums.h"
#include "engine/execution.h"
#include "engine/gather.h"
#include "engine/hooks.h"
#include "engine/hung.h"
#include "engine/job.h"
#include "engine/live_write.h"
#include "engine/owner.h"
#include "md/cluster.h"
#include "md/kernel_log.h"
#include "md/md.h"
#include "md/quirk.h"
#include "state/intent.h"
#include "state/lock.h"
#include "state/slot_history.h"
#include "state/stopped.h"

int array_ref_recheck(const struct array_ref *ref, struct array *array, struct error *err)
{
	if (!ref->exists)
		return 0;
	if (gather_node(ref->node, array, err) == 0 && array_fingerprint(array) == ref->fingerprint)
		return 0;
	error_set(err, ERROR_BUSY, "busy", "/dev/%s has changed since the plan was made", ref->node);
	error_set_hint(err, "Nothing was done. Look at it again: mdkeep status %s", ref->node);
	return -ESTALE;
}

static bool is_delegated(const struct step *step)
{
	return step->kind >= STEP_PLAN;
}

bool plan_only_delegates(const struct plan *plan)
{
	return !list_any(step, &plan->steps, !is_delegated(step));
}

/* What frees a device for our claim has to come before the claim. */
static bool releases_device(const struct step *step)
{
	return step->kind == STEP_STOP || step_sets_member_state(step, "faulty") ||
	       step_sets_member_state(step, "remove");
}

/* A change waits in the kernel for every member. Those that the plan has just failed no longer count. */
static int check_members_answer(const struct plan *plan, const struct step *step, struct error *err)
{
	AUTO(array_free) struct array array = { 0 };

	if (!plan->ref.exists || streq(plan->operation, "tune") ||
	    md_read_array(plan->ref.node, &array, IGNORED) < 0)
		return 0;

	const bool writes_at_stop = array.state >= ARRAY_CLEAN && level_is_redundant(array.shape.level);

	if (array.state == ARRAY_INACTIVE || (step->kind == STEP_STOP && !writes_at_stop))
		return 0;
	return probe_members(&array, err);
}

static void tell_progress(const struct execution *execution, const struct step *failed, struct error *err)
{
	for (const struct step *step = execution->plan->steps.items; step < failed; step++)
		if (step->text && (releases_device(step) || execution->is_committed))
			error_add_line(err, "done before that: %s", step->text);
}

static void recover(struct execution *execution, const struct step *failed, struct error *err)
{
	struct writer *writer = &execution->writer;
	struct error second = { 0 };

	kernel_log_explain(execution->log_fd, execution->node, err);
	if (execution->plan->ref.is_running)
		stopped_unmark(&execution->plan->ref.uuid);
	/* A mapping that has failed would hide its disk from the next try. */
	if (integrity_has_opened()) {
		for (size_t i = 0; i < execution->plan->targets.count; i++)
			writer_release(writer, i);
		integrity_close_unused();
	}
	if (execution->is_prepared && execution_stop(execution, execution->node, &second) < 0)
		error_add_line(err, "and it stays behind, inactive: %s", second.message);
	tell_progress(execution, failed, err);
	if (!execution->is_committed && writer_roll_back(writer, &second) == 0) {
		if (writer->has_written)
			error_add_line(err, "all that had been written was put back");
		return;
	}
	err->kind = ERROR_FAILED;
	if (second.message[0])
		error_add_line(err, "and what had been written could not all be put back: %s",
			       second.message);
	if (writer->record.id)
		error_add_line(err, "the old bytes are in undo record %" PRIu32, writer->record.id);
}

static bool needs_driver(const struct step *step)
{
	return step->kind == STEP_PREPARE || step->kind == STEP_START;
}

/* Failing a member needs no other step, and may be what frees a command that hangs. */
static bool needs_array_lock(const struct step *step)
{
	return !step_sets_member_state(step, "faulty");
}

int forget_reshape(const struct array *array, struct error *err)
{
	if (array->reshaping || !level_has_parity(array->shape.level))
		return 0;

	const int result = md_forget_reshape(array->node);

	return result < 0 ? error_errno(err, result, "cannot empty the stripe cache of %s", array->device)
			  : 0;
}

static bool fails_member(const struct step *step)
{
	return step_sets_member_state(step, "faulty");
}

/* The last reshape may have been another program's. */
static int prepare_for_rebuild(const struct plan *plan, const struct array *array, struct error *err)
{
	uint64_t active = 1;

	if (array->last_action != SYNC_RESHAPE || array->reshaping || !level_has_parity(array->shape.level))
		return 0;
	/* A volume's writers may be waiting for its metadata monitor, which is paused. */
	if (plan_has_step(plan, step_attaches))
		return array_is_volume(array) ? forget_reshape(array, err) : empty_stripe_cache(array, err);
	/* Nothing may keep a member from being failed, and stripes that are in use may be waiting for it. */
	if (plan_has_step(plan, fails_member) && array_count(array, MEMBER_SPARE) &&
	    md_get_u64(array->node, "stripe_cache_active", &active) == 0 && !active)
		forget_reshape(array, IGNORED);
	return 0;
}

static bool makes_new_space(const struct step *step)
{
	return step->kind == STEP_ATTRIBUTE && streq(step->name, "component_size");
}

static void update_intent(const struct execution *execution, const struct array *before)
{
	const struct plan *plan = execution->plan;
	const bool only_adds_spare = array_awaits_sync(before) && !plan_has_step(plan, releases_device);

	if (streq(plan->operation, "create") ||
	    (plan->ref.is_running && plan_has_step(plan, makes_new_space) && !before->needs_resync))
		intent_note_first_sync(execution->node);
	/* Once a grow's job is over, a change of members is about some other empty slot. */
	if (plan->ref.is_running && !job_has_record(&before->uuid) &&
	    (!array_empty_slots(before) || (execution->changes_members && !only_adds_spare)))
		intent_end_grow(&before->uuid, false);
}

/* The node that waits for a confirmation holds the cluster's lock, and the kernel orders all else by itself.
 */
static bool needs_cluster_lock(const struct step *step)
{
	return step->kind == STEP_WRITE || step_sets_member_state(step, NULL);
}

static int execute(struct context *context, const struct plan *plan, struct performer performer,
		   struct error *err)
{
	AUTO(execution_end)
	struct execution execution = {
		.context = context,
		.plan = plan,
		.performer = performer,
		.node = plan->ref.node,
		.array_fd = -1,
		.log_fd = kernel_log_open(),
	};
	AUTO(array_free) struct array before = { 0 };
	bool must_save = plan_has_step(plan, step_is_saved), must_ask = true;
	AUTO(array_lock_release) struct array_lock lock = NO_ARRAY_LOCK;
	AUTO(cluster_lock_release) struct cluster_lock cluster_lock = { 0 };

	if (plan->ref.is_clustered && !plan->ref.is_running)
		TRY(cluster_check_running(err));
	if (plan->ref.is_clustered && plan_has_step(plan, needs_cluster_lock))
		TRY(cluster_lock_take(&cluster_lock, err));
	if (plan_has_step(plan, needs_driver))
		TRY(md_load(plan->ref.level, err));
	TRY(checksums_check_plan(plan, err));
	if (plan->ref.node[0] && plan_has_step(plan, needs_array_lock))
		TRY(array_lock_take(&lock, plan->ref.node, err));
	TRY(array_ref_recheck(&plan->ref, &before, err));
	retries_end(&before);
	TRY(prepare_for_rebuild(plan, &before, err));
	/* The kernel forgets a failed member's slot. */
	if (plan_has_step(plan, fails_member))
		slot_history_remember(&before);
	/* The data of an array that has failed is out of reach whether or not it is stopped. */
	if (streq(plan->operation, "stop") && plan->ref.is_running && !before.broken &&
	    array_redundancy(&before, NULL) >= 0)
		stopped_mark(&before);
	CALL_ARRAY_HOOKS(before_plan, context, &before);
	list_each (step, &plan->steps) {
		int result = 0;

		if (!step_sets_member_state(step, "faulty") && !step_sets_member_state(step, "remove") &&
		    TAKE(must_ask))
			result = check_members_answer(plan, step, err);
		if (result == 0 && !releases_device(step) && !is_delegated(step) && TAKE(must_save))
			result = writer_open(context, plan, &execution.writer, err);
		result = result ?: owner_before_step(context, plan, step, err);
		if (result == 0)
			CALL_ARRAY_HOOKS(before_step, plan, step);
		result = result ?: execution_run_step(&execution, step, err);
		if (result < 0) {
			recover(&execution, step, err);
			return result;
		}
	}
	update_intent(&execution, &before);
	execution_record_members(&execution);
	if (execution.writer.record.id)
		*list_add(&context->undo_ids) = execution.writer.record.id;
	return 0;
}

int plan_execute(struct context *context, const struct plan *plan, struct performer performer,
		 struct error *err)
{
	if (!plan_only_delegates(plan))
		return execute(context, plan, performer, err);
	list_each (step, &plan->steps)
		TRY(step_delegate(context, plan, step, performer, err));
	return 0;
}
