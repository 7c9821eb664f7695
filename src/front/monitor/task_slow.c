/* Compares the members' counters: at each tick, which costs no wake-up, and more often while an array is
 * busy. */
#include "alert/monitor_config.h"
#include "monitor/task.h"
#include "predict/op_slow.h"
#include "predict/state_slow.h"
#include "state/monitor.h"

#define WINDOW_MS 5000

static meter_list meters;
static bool is_timer_set;
static LIST(struct uuid) primed;

static bool is_watched(const struct array *array)
{
	return array->state != ARRAY_INACTIVE && !uuid_is_null(&array->uuid);
}

static void look(struct daemon *daemon)
{
	const enum slow_disks mode = daemon_config(daemon)->policy.slow_disks;

	is_timer_set = false;
	list_each (array, daemon_arrays(daemon)) {
		if (is_watched(array) && mode == SLOW_DISKS_OFF)
			slow_forget(daemon_context(daemon), array);
		else if (is_watched(array))
			is_timer_set |=
				slow_watch(daemon_context(daemon), &meters, array, mode == SLOW_DISKS_STEER);
	}
	meters_sweep(&meters);
	daemon_set_timer(daemon, is_timer_set ? WINDOW_MS : NO_TIMER);
}

static void look_unless_due(struct daemon *daemon)
{
	if (!is_timer_set)
		look(daemon);
}

/* An array that has just come, or a sync that has just ended, is likely to be followed by work. */
static void on_change(struct daemon *daemon)
{
	typeof(primed) now = { 0 };

	list_each (array, daemon_arrays(daemon)) {
		if (!is_watched(array))
			continue;
		if (!list_any(uuid, &primed, uuid_equal(uuid, &array->uuid)) && slow_prime(&array->uuid))
			monitor_wake();
		*list_add(&now) = array->uuid;
	}
	list_clear(&primed);
	primed = now;
	if (daemon_runs_once(daemon) || is_timer_set)
		return;
	look(daemon);
	is_timer_set = true;
	daemon_set_timer(daemon, WINDOW_MS);
}

static void stop(UNUSED struct daemon *daemon)
{
	meters_free(&meters);
	list_clear(&primed);
}

static const struct task slow_task = {
	.name = "slow disks",
	.start = on_change,
	.changed = on_change,
	.tick = look_unless_due,
	.timer = look,
	.reload = look_unless_due,
	.stop = stop,
};
DAEMON_TASK(slow_task);
