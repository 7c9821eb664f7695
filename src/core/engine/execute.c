#include "engine/execute.h"

#include "block/block.h"
#include "block/disk.h"
#include "block/integrity.h"
#include "block/probe.h"
#include "block/stall.h"
#include "block/udev.h"
#include "engine/checksums.h"
#include "engine/gather.h"
#include "engine/hooks.h"
#include "engine/hung.h"
#include "engine/job.h"
#include "engine/links.h"
#include "engine/live_write.h"
#include "engine/owner.h"
#include "engine/volumes.h"
#include "engine/writer.h"
#include "md/cluster.h"
#include "md/external.h"
#include "md/kernel_log.h"
#include "md/md.h"
#include "md/quirk.h"
#include "os/clock.h"
#include "os/file.h"
#include "os/lock_file.h"
#include "os/parallel.h"
#include "state/intent.h"
#include "state/lock.h"
#include "state/slot_history.h"
#include "state/stopped.h"

#include <fcntl.h>
#include <unistd.h>

/* For a claim or an open by udev's probes, and for the kernel to drain a member's I/O. */
#define BUSY_TIMEOUT_MS 5000
#define DRAIN_TIMEOUT_MS 15000
#define UDEV_TIMEOUT_MS 30000
#define REMOVAL_TIMEOUT_MS 1000

struct execution {
	struct context *context;
	const struct plan *plan;
	struct performer performer;
	const char *node;
	struct writer writer;
	int array_fd;
	int log_fd;
	bool is_prepared;  /* we made the array, and it has not started */
	bool is_committed; /* the kernel may have acted on what we wrote */
	bool changes_members;
};

static void execution_end(struct execution *execution)
{
	writer_close(&execution->writer);
	close_fd(&execution->array_fd);
	close_fd(&execution->log_fd);
}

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

static int make_node(struct execution *execution, struct error *err)
{
	const struct array_ref *ref = &execution->plan->ref;

	execution->array_fd = md_open_new(ref->node, err);
	TRY(execution->array_fd);
	execution->is_prepared = true;

	const int result = ref->external[0] ? md_set(ref->node, "metadata_version",
						     strbuf("external:%s", ref->external).text)
					    : md_expect_version(execution->array_fd, ref->version);

	return result < 0 ? error_errno(err, result, "cannot prepare /dev/%s", ref->node) : 0;
}

static void record_names(struct context *context, const struct array_ref *refs, size_t count)
{
	struct error err;

	if (links_record(refs, count, &err) < 0)
		context_notice(context, "map", NULL, "%s not on record: %s.",
			       count == 1 ? "Its name is" : "Their names are", err.message);
}

static int open_array(struct execution *execution, struct error *err)
{
	if (execution->array_fd < 0)
		execution->array_fd = md_open(execution->node, O_RDONLY, err);
	return MIN(execution->array_fd, 0);
}

static int attach(struct execution *execution, const struct step *step, struct error *err)
{
	const struct target *target = &execution->plan->targets.items[step->target];
	const struct disk *disk = &target->disk;
	const struct array_ref *ref = &execution->plan->ref;
	const unsigned flags = step->flags | (ref->is_clustered && ref->is_running ? ATTACH_CLUSTER : 0);
	dev_t device;
	int result;

	TRY(open_array(execution, err));
	writer_release(&execution->writer, step->target);
	/* New checksums are written all over the disk as soon as it is opened. */
	execution->is_committed |= target->format.mode != CHECKSUMS_NONE;
	TRY(checksums_open_target(target, &device, err));

	struct backoff backoff = backoff_for(step->flags & ATTACH_ONCE ? 0 : BUSY_TIMEOUT_MS);

	while ((result = step->placement
				 ? md_place(execution->node, disk, step->placement)
				 : md_attach(execution->array_fd, device, flags, step->slot)) == -EBUSY &&
	       backoff_wait(&backoff))
		continue;

	const struct strbuf holder = result == -EBUSY ? disk_holder(disk, NULL) : (struct strbuf){ 0 };

	if (holder.text[0])
		return with_hint(error_refuse(err, code_name(CODE_IN_USE), "%s is in use: it is %s",
					      disk_label(disk).text, holder.text),
				 err, "Check that it is the disk you mean. If so, release it first.");
	if (result == -ENOENT && (flags & ATTACH_CLUSTER))
		return with_hint(error_fail(err, "not-confirmed",
					    "another node does not see %s, or did not answer",
					    disk_label(disk).text),
				 err, "Have every node rescan its disks, and see that udevd runs there.");
	if (result == -EINVAL && (step->flags & ATTACH_RE_ADD))
		return error_refuse(err, code_name(CODE_RE_ADD_REFUSED),
				    "the kernel will not take %s back into its slot", disk_label(disk).text);
	if (result < 0)
		return error_errno(err, result, "the kernel will not attach %s to /dev/%s",
				   disk_label(disk).text, execution->node);
	if (step->placement && step->placement->slot == NO_SLOT)
		md_hide_partitions(disk);
	if (execution->plan->ref.is_running)
		checksums_adapt_array(execution->node);
	execution->is_committed |= !execution->is_prepared;
	execution->changes_members = true;
	return 0;
}

/* The part of a start that any thread may do. */
static int start_in_kernel(struct execution *execution, const struct step *step, struct error *err)
{
	const struct array_ref *ref = &execution->plan->ref;
	const enum start_mode mode = (enum start_mode)step->flags;
	const int result = ref_is_volume(ref) ? volume_start_in_kernel(ref, mode)
					      : md_start(execution->array_fd, execution->node, mode);

	if (result < 0)
		return error_errno(err, result, "the kernel will not start /dev/%s", execution->node);
	checksums_adapt_array(execution->node);
	execution->is_prepared = false;
	execution->is_committed = execution->changes_members = true;
	close_fd(&execution->array_fd);
	/* A read of a stripe that is partly moved waits, in the kernel, until the reshape goes on. */
	if (!step->is_mid_reshape)
		md_find_partitions(execution->node);
	return 0;
}

/* A container never runs. It stays prepared, so that a failure of a later step takes it away again. */
static void publish_container(struct execution *execution)
{
	close_fd(&execution->array_fd);
	if (!execution->is_prepared)
		record_names(execution->context, &execution->plan->ref, 1);
	if (md_announce(execution->node) < 0)
		udev_unexpect(execution->node);
	links_make(&execution->plan->ref);
}

static int start(struct execution *execution, const struct step *step, struct error *err)
{
	const struct array_ref *ref = &execution->plan->ref;

	TRY(open_array(execution, err));
	udev_expect(execution->node, "change");
	if (ref_is_container(ref)) {
		publish_container(execution);
		return 0;
	}

	const int result = start_in_kernel(execution, step, err);

	if (result < 0)
		udev_unexpect(execution->node);
	else
		links_make(ref);
	TRY(result);
	return ref_is_volume(ref) && level_is_redundant(ref->level) && step->flags != START_READ_ONLY
		       ? volume_release(execution->node, err)
		       : 0;
}

int explain_busy(const char *node, const char *path, struct error *err)
{
	struct disk disk;

	disk_by_name(node, &disk);

	const struct strbuf holder = disk_holder(&disk, NULL), opener = block_opener(disk.number);

	if (!holder.text[0] && opener.text[0])
		return with_hint(error_busy(err, "%s is open in %s", printable(path).text, opener.text), err,
				 "End that program, and run the command again.");
	return with_hint(error_busy(err, "%s is in use%s%s", printable(path).text,
				    holder.text[0] ? ": it is " : "", holder.text),
			 err, "Release it first. To see what is on it: lsblk /dev/%s", node);
}

static int stop(struct execution *execution, const char *node, struct error *err)
{
	struct backoff backoff = backoff_for(BUSY_TIMEOUT_MS), for_udev = backoff_for(UDEV_TIMEOUT_MS);
	int result;

	close_fd(&execution->array_fd);
	udev_expect(node, "remove");
	while ((result = stop_in_kernel(node)) == -EBUSY &&
	       backoff_wait(udev_is_busy() ? &for_udev : &backoff))
		continue;
	if (result < 0)
		udev_unexpect(node);
	if (result == -ETIMEDOUT)
		TRY(stall_await(node, err));
	if (result == -EBUSY)
		return explain_busy(node, strbuf("/dev/%s", node).text, err);
	if (result < 0 && result != -ENOENT)
		return error_errno(err, result, "cannot stop /dev/%s", node);
	links_drop(node);
	integrity_close_unused();
	backoff = backoff_for(REMOVAL_TIMEOUT_MS);
	while (access(strbuf("/sys/block/%s", node).text, F_OK) == 0 && backoff_wait(&backoff))
		continue;
	return 0;
}

static int set_attribute(struct execution *execution, const struct step *step, struct error *err)
{
	const char *value = (const char *)step->data;
	struct backoff backoff = backoff_for(DRAIN_TIMEOUT_MS);
	int result;

	if (streq(step->name, DECLINE_MEMBER)) {
		TRY(open_array(execution, err));
		result = md_decline_member(execution->array_fd);
		return result < 0 ? error_errno(err, result, "cannot answer for /dev/%s", execution->node)
				  : 0;
	}
	/* Some changes of state need the array to be open nowhere. */
	close_fd(&execution->array_fd);
	TRY(checksums_prepare_attribute(step->name, err));
	/* When the kernel says EBUSY to "faulty", it has acted already. */
	if (step_sets_member_state(step, "faulty"))
		result = md_fail(execution->node, step->name);
	else
		while ((result = md_set(execution->node, step->name, value)) == -EBUSY &&
		       !stall_is_hang(execution->node) && backoff_wait(&backoff))
			continue;
	execution->changes_members |= step_sets_member_state(step, NULL);
	if (result == -ETIMEDOUT || result == -EBUSY)
		TRY(stall_await(execution->node, err));
	if (result == -EBUSY)
		return with_hint(error_busy(err, "/dev/%s is too busy to set %s to %s", execution->node,
					    step->name, printable(value).text),
				 err, "See what it is doing: mdkeep status %s", execution->node);
	if (result < 0)
		return error_errno(err, result, "cannot set %s of /dev/%s to %s", step->name, execution->node,
				   printable(value).text);
	execution->is_committed |= execution->writer.has_written && !execution->is_prepared;
	if (step_sets_member_state(step, "remove") && after_prefix(step->name, "dev-dm-"))
		integrity_close_unused();
	return 0;
}

static int start_reshape(const char *node, struct error *err)
{
	const int result = md_start_reshape(node);

	return result < 0 ? error_errno(err, result, "the kernel will not start to reshape /dev/%s", node)
			  : 0;
}

static bool is_delegated(const struct step *step)
{
	return step->kind >= STEP_PLAN;
}

static int delegate(struct context *context, const struct plan *plan, const struct step *step,
		    struct performer performer, struct error *err)
{
	if (step->kind == STEP_STAGE && step > plan->steps.items && step[-1].kind == STEP_STAGE)
		return 0;
	return performer.perform(context, step, performer.argument, err);
}

bool plan_only_delegates(const struct plan *plan)
{
	return !list_any(step, &plan->steps, !is_delegated(step));
}

void plan_try_attributes(const struct plan *plan, const char *node)
{
	list_each (step, &plan->steps)
		(void)md_set(node, step->name, (const char *)step->data);
}

static int run_step(struct execution *execution, const struct step *step, struct error *err)
{
	switch (step->kind) {
	case STEP_WRITE:
	case STEP_FILE:
		execution->is_committed |= step->flags == WRITE_ZEROS_UNSAVED;
		return writer_apply(&execution->writer, step, err);
	case STEP_LIVE_WRITE:
		execution->is_committed = true;
		return step == execution->plan->steps.items
			       ? live_write_execute(execution->context, execution->plan, err)
			       : 0;
	case STEP_PREPARE:
		TRY(make_node(execution, err));
		record_names(execution->context, &execution->plan->ref, 1);
		return 0;
	case STEP_ATTACH:
		return execution->plan->ref.exists ? WITH_LOCK_LENT(attach(execution, step, err))
						   : attach(execution, step, err);
	case STEP_START:
		return start(execution, step, err);
	case STEP_STOP:
		return stop(execution, step->name, err);
	case STEP_ATTRIBUTE:
		return set_attribute(execution, step, err);
	case STEP_RESHAPE:
		return start_reshape(execution->node, err);
	case STEP_PLAN:
	case STEP_STAGE:
	case STEP_ACTION:
		return delegate(execution->context, execution->plan, step, execution->performer, err);
	}
	return error_fail(err, "bug", "a step of unknown kind");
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
	if (execution->is_prepared && stop(execution, execution->node, &second) < 0)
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

/* The kernel only logs a member that it drops at the start. */
static void record_members(struct execution *execution)
{
	AUTO(array_free) struct array array = { 0 };
	struct strbuf state;

	/* An array that has not started has dropped nobody, and costs a read of each member. */
	if (md_get(execution->node, "array_state", &state) == 0 && streq(state.text, "inactive"))
		return;
	if (!execution->changes_members || gather_node(execution->node, &array, IGNORED) < 0)
		return;
	CALL_ARRAY_HOOKS(after_plan, execution->plan, &array);
	stopped_unmark(&array.uuid);
	list_each (step, &execution->plan->steps) {
		if (step->kind != STEP_ATTACH)
			continue;

		const struct disk *disk = &execution->plan->targets.items[step->target].disk;

		if (!array_member_on(&array, disk))
			context_notice(execution->context, "kicked",
				       strbuf("mdkeep status %s", array.node).text, "The kernel left out %s.",
				       disk_label(disk).text);
	}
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
		result = result ?: run_step(&execution, step, err);
		if (result < 0) {
			recover(&execution, step, err);
			return result;
		}
	}
	update_intent(&execution, &before);
	record_members(&execution);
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
		TRY(delegate(context, plan, step, performer, err));
	return 0;
}

bool plan_only_starts(const struct plan *plan)
{
	const size_t count = plan->steps.count;

	for (size_t i = 0; i < count; i++)
		if (plan->steps.items[i].kind != (i == 0           ? STEP_PREPARE
						  : i + 1 == count ? STEP_START
								   : STEP_ATTACH))
			return false;
	return count > 2 && plan->risk == RISK_NONE && !plan->ref.exists && !plan->ref.external[0] &&
	       !plan->ref.has_owner && !plan->ref.is_clustered;
}

static void attach_and_start(void *argument)
{
	struct execution *execution = argument;

	list_each (step, &execution->plan->steps) {
		if (!execution->is_prepared ||
		    (step->kind == STEP_ATTACH && attach(execution, step, IGNORED) < 0))
			return;
		if (step->kind == STEP_START)
			start_in_kernel(execution, step, IGNORED);
	}
}

void plans_start_together(struct context *context, const struct plan *plans, size_t count, bool *started)
{
	AUTO_FREE struct execution *executions = xalloc(count, sizeof(*executions));
	AUTO_FREE struct array_ref *made = xalloc(count, sizeof(*made));
	size_t made_count = 0;

	for (size_t i = 0; i < count; i++) {
		const struct array_ref *ref = &plans[i].ref;

		executions[i] = (struct execution){
			.context = context, .plan = &plans[i], .node = ref->node, .array_fd = -1, .log_fd = -1
		};
		if (md_load(ref->level, IGNORED) < 0 || make_node(&executions[i], IGNORED) < 0)
			continue;
		made[made_count++] = *ref;
		udev_expect(ref->node, "change");
	}
	record_names(context, made, made_count);
	parallel_each(executions, count, sizeof(*executions), attach_and_start);
	for (size_t i = 0; i < count; i++) {
		AUTO(execution_end) struct execution execution = executions[i];

		started[i] = execution.is_committed;
		if (started[i]) {
			links_make(&plans[i].ref);
			record_members(&execution);
		} else if (execution.is_prepared) {
			stop(&execution, execution.node, IGNORED);
		}
	}
}
