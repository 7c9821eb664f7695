/* Keeps the rosters current, and detaches each member whose replacement is done. */
#include "ops/members.h"
#include "daemon/task.h"
#include "model/observation.h"
#include "ops/gather.h"
#include "state/grow_job.h"
#include "state/intent.h"
#include "state/roster.h"

#define RETRY_MS 2000

/* Of the arrays as they were when they were last dealt with. */
static LIST(uint64_t) settled;

static bool is_settled(uint64_t hash)
{
	list_each (known, &settled)
		if (*known == hash)
			return true;
	return false;
}

/* False if it must be tried again. The roster may know of a replacement that the monitor did not see begin.
 */
static bool settle(struct daemon *daemon, const struct array *seen)
{
	AUTO(array_free) struct array array = { 0 };
	struct error err = { 0 };

	if (seen->state == ARRAY_INACTIVE || gather_node(seen->node, &array, &err) < 0)
		return true;
	if (array_fingerprint(&array) != array_fingerprint(seen))
		return false;
	roster_remember(&array);
	if (!array_empty_slots(&array) && !grow_job_exists(&array.uuid))
		intent_end_grow(&array.uuid, false);
	if (!array_count(&array, MEMBER_REPLACED) ||
	    op_remove_replaced(daemon_context(daemon), array.device, &err) == 0)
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
