/* Starts a container's metadata monitor anew if it has died, and no systemd unit has done so. */
#include "engine/mdmon.h"
#include "monitor/task.h"

#define LOOK_EVERY_MS 3000

/* The containers that had none at the last look. One that is being replaced has one again by the next. */
static string_list orphans;

static void watch(struct daemon *daemon)
{
	if (list_any(array, daemon_arrays(daemon), array_needs_mdmon(array)))
		daemon_set_timer(daemon, LOOK_EVERY_MS);
}

static void restart(struct daemon *daemon, const char *container)
{
	struct error err;

	if (mdmon_start(container, &err) < 0)
		daemon_log(daemon, SEVERITY_WARNING, "%s", err.message);
	else if (mdmon_find(container, NULL) != MDMON_NONE)
		daemon_log(daemon, SEVERITY_WARNING, "started a new metadata monitor for /dev/%s", container);
}

static void look(struct daemon *daemon)
{
	AUTO(strings_free) string_list before = TAKE(orphans);

	list_each (array, daemon_arrays(daemon)) {
		const char *container = array->external.container;

		if (!array_needs_mdmon(array) || strings_contain(&orphans, container) ||
		    mdmon_find(container, NULL) != MDMON_NONE)
			continue;
		strings_add(&orphans, container);
		if (strings_contain(&before, container))
			restart(daemon, container);
	}
	watch(daemon);
}

static void forget(UNUSED struct daemon *daemon)
{
	strings_free(&orphans);
}

/* The other tasks may be among the writers that wait. */
static const struct task mdmon_task = { .name = "mdmon",
					.has_own_thread = true,
					.start = watch,
					.changed = watch,
					.timer = look,
					.stop = forget };

DAEMON_TASK(mdmon_task);
