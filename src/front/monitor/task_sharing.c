/* Keeps a heartbeat going for each shared array, also one that mdadm has started. */
#include "engine/owner.h"
#include "monitor/task.h"
#include "sharing/op.h"
#include "state/lease.h"

/* The arrays whose members have been read for a mark. */
static LIST(struct uuid) examined;

static void look(struct daemon *daemon)
{
	typeof(examined) current = { 0 };
	bool has_any = false;

	list_each (array, daemon_arrays(daemon)) {
		const bool is_new = !list_any(known, &examined, uuid_equal(known, &array->uuid));
		AUTO(lease_free) struct lease lease = { 0 };
		struct error err;
		int result = 0;

		if (array->state == ARRAY_INACTIVE)
			continue;
		*list_add(&current) = array->uuid;
		if (!lease_read(&array->uuid, &lease))
			result = is_new ? op_guard(daemon_context(daemon), array, &err) : 0;
		else if (!lease.is_displaced && lease.heartbeat && !lease_has_process(&lease))
			result = op_guard(daemon_context(daemon), array, &err);
		if (result < 0)
			daemon_log(daemon, SEVERITY_WARNING, "%s has no heartbeat: %s", array->device,
				   err.message);
		lease_free(&lease);
		has_any |= lease_read(&array->uuid, &lease);
	}
	list_clear(&examined);
	examined = current;
	daemon_set_timer(daemon, has_any ? TAKEOVER_MS / 4 : NO_TIMER);
}

static void forget(UNUSED struct daemon *daemon)
{
	list_clear(&examined);
}

static const struct task sharing_task = {
	.name = "sharing", .start = look, .changed = look, .timer = look, .woken = look, .stop = forget
};

DAEMON_TASK(sharing_task);
