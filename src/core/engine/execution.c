#include "engine/execution.h"

#include "block/block.h"
#include "block/disk.h"
#include "block/integrity.h"
#include "block/stall.h"
#include "block/udev.h"
#include "engine/checksums.h"
#include "engine/gather.h"
#include "engine/hooks.h"
#include "engine/links.h"
#include "engine/live_write.h"
#include "engine/volumes.h"
#include "md/external.h"
#include "md/md.h"
#include "md/quirk.h"
#include "os/clock.h"
#include "os/file.h"
#include "os/lock_file.h"
#include "state/stopped.h"

#include <fcntl.h>
#include <unistd.h>

/* For a claim or an open by udev's probes, and for the kernel to drain a member's I/O. */
#define BUSY_TIMEOUT_MS 5000
#define DRAIN_TIMEOUT_MS 15000
#define UDEV_TIMEOUT_MS 30000
#define REMOVAL_TIMEOUT_MS 1000

void execution_end(struct execution *execution)
{
	writer_close(&execution->writer);
	close_fd(&execution->array_fd);
	close_fd(&execution->log_fd);
}

int execution_make_node(struct execution *execution, struct error *err)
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

void execution_record_names(struct context *context, const struct array_ref *refs, size_t count)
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

int execution_attach(struct execution *execution, const struct step *step, struct error *err)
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
	TRY(checksums_open_target(target, ref->is_running, &device, err));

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

int execution_start_in_kernel(struct execution *execution, const struct step *step, struct error *err)
{
	const struct array_ref *ref = &execution->plan->ref;
	const enum start_mode mode = (enum start_mode)step->flags;

	checksums_prepare_start(execution->node);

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
		execution_record_names(execution->context, &execution->plan->ref, 1);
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

	const int result = execution_start_in_kernel(execution, step, err);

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

int execution_stop(struct execution *execution, const char *node, struct error *err)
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

int step_delegate(struct context *context, const struct plan *plan, const struct step *step,
		  struct performer performer, struct error *err)
{
	if (step->kind == STEP_STAGE && step > plan->steps.items && step[-1].kind == STEP_STAGE)
		return 0;
	return performer.perform(context, step, performer.argument, err);
}

void plan_try_attributes(const struct plan *plan, const char *node)
{
	list_each (step, &plan->steps)
		(void)md_set(node, step->name, (const char *)step->data);
}

int execution_run_step(struct execution *execution, const struct step *step, struct error *err)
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
		TRY(execution_make_node(execution, err));
		execution_record_names(execution->context, &execution->plan->ref, 1);
		return 0;
	case STEP_ATTACH:
		return execution->plan->ref.exists ? WITH_LOCK_LENT(execution_attach(execution, step, err))
						   : execution_attach(execution, step, err);
	case STEP_START:
		return start(execution, step, err);
	case STEP_STOP:
		return execution_stop(execution, step->name, err);
	case STEP_ATTRIBUTE:
		return set_attribute(execution, step, err);
	case STEP_RESHAPE:
		return start_reshape(execution->node, err);
	case STEP_PLAN:
	case STEP_STAGE:
	case STEP_ACTION:
		return step_delegate(execution->context, execution->plan, step, execution->performer, err);
	}
	return error_fail(err, "bug", "a step of unknown kind");
}

/* The kernel only logs a member that it drops at the start. */
void execution_record_members(struct execution *execution)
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
