/* Keeps the slot histories current, completes replacements, and gives the members' disks time to retry. */
#include "block/disk.h"
#include "doctor/plan.h"
#include "doctor/sys.h"
#include "engine/gather.h"
#include "engine/job.h"
#include "events/model.h"
#include "member/op.h"
#include "monitor/task.h"
#include "scrub/op.h"
#include "state/intent.h"
#include "state/lock.h"
#include "state/slot_history.h"
#include "state/stopped.h"

#define RETRY_MS 2000

/* Of the arrays as they were when they were last dealt with. */
static LIST(uint64_t) settled;

static bool is_settled(uint64_t hash)
{
	return list_any(known, &settled, *known == hash);
}

/* The snapshot is taken under both locks, or it could undo what a command has put on record since. */
static int renew_records(const char *node, struct array *array, struct error *err)
{
	AUTO(array_lock_release) struct array_lock lock = NO_ARRAY_LOCK;

	TRY(array_lock_take(&lock, node, err));
	if (gather_node(node, array, err) < 0 || array->state == ARRAY_INACTIVE)
		return 0;
	slot_history_remember(array);
	/* Another program may have started it. */
	stopped_unmark(&array->uuid);
	return 0;
}

static int bring_up_to_date(struct context *context, const char *node, struct error *err)
{
	AUTO(lock_scope_end) struct lock_scope scope = { 0 };
	AUTO(array_free) struct array array = { 0 };

	TRY(lock_scope_begin(context, &scope, err));
	TRY(renew_records(node, &array, err));
	return replacement_needs_tending(&array) ? op_tend_replacements(context, array.device, err) : 0;
}

/* udev's rule does the same, but cannot tell that a disk beneath a mapping is a member. */
static void lengthen_timeouts(struct daemon *daemon, const struct member *member)
{
	AUTO(disk_list_free) disk_list hardware = disk_hardware(&member->disk, true);

	list_each (disk, &hardware)
		if (retry_timeout_is_too_short(disk) &&
		    retry_set_kernel_timeout(disk, PATIENT_TIMEOUT_SECONDS, IGNORED) == 0)
			daemon_log(daemon, SEVERITY_INFO, "the kernel's timeout for %s is now %d s",
				   disk_label(disk).text, PATIENT_TIMEOUT_SECONDS);
}

/* False if it must be tried again. */
static bool settle(struct daemon *daemon, const struct array *seen)
{
	AUTO(array_free) struct array array = { 0 };
	struct error err = { 0 };

	/* The look leaves on record why an inactive array does not run, and what a container's metadata says.
	 */
	if (gather_node(seen->node, &array, &err) < 0 || array.state == ARRAY_INACTIVE)
		return true;
	if (array_fingerprint(&array) != array_fingerprint(seen))
		return false;
	list_each (member, &array.members)
		lengthen_timeouts(daemon, member);
	if (!array_empty_slots(&array) && !job_has_record(&array.uuid))
		intent_end_grow(&array.uuid, false);
	if ((slot_history_is_current(&array) && !stopped_is_marked(&array.uuid) &&
	     !replacement_needs_tending(&array)) ||
	    bring_up_to_date(daemon_context(daemon), array.node, &err) == 0)
		return true;
	if (err.kind != ERROR_BUSY)
		daemon_log(daemon, SEVERITY_WARNING, "%s", err.message);
	return err.kind != ERROR_BUSY;
}

static void settle_all(struct daemon *daemon)
{
	typeof(settled) now = { 0 };

	list_each (array, daemon_arrays(daemon)) {
		const uint64_t hash = members_fingerprint(array);

		scrub_track_resync(array, false);
		if (is_settled(hash) || settle(daemon, array))
			*list_add(&now) = hash;
		else
			daemon_set_timer(daemon, RETRY_MS);
	}
	list_clear(&settled);
	settled = now;
}

static const struct task members_task = {
	.name = "members",
	.start = settle_all,
	.changed = settle_all,
	.timer = settle_all,
};
DAEMON_TASK(members_task);
