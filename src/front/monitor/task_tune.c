/* The tuner has its own thread: another task may be waiting for the very disks that a sync keeps busy. */
#include "alert/monitor_config.h"
#include "monitor/task.h"
#include "os/clock.h"
#include "scrub/config.h"
#include "scrub/state.h"
#include "tune/config.h"
#include "tune/tuner.h"

#include <poll.h>

/* The first write has only just arrived, and has not yet filled anything. */
#define FIRST_WRITE_MS 200

static struct tuner_run run;

static struct scrub_pace pace_of(const struct settings *settings, const struct array *array)
{
	AUTO(scrub_free) struct scrub scrub = { 0 };
	const struct scrub_policy policy = scrub_policy_for(settings, array);

	scrub_load(&array->uuid, false, &scrub, IGNORED);
	return schedule_pace(&scrub, &policy, clock_seconds());
}

static void call_tuner(struct daemon *daemon, typeof(tuner_look) *call)
{
	AUTO(tune_scene_free)
	struct tune_scene scene = tune_scene_for(daemon_settings(daemon), daemon_arrays(daemon));
	tuner_log log = { 0 };

	list_each (input, &scene.arrays)
		if (input->array->sync.action == SYNC_CHECK)
			input->pace = pace_of(daemon_settings(daemon), input->array);
	call(&run, &scene, &log);
	list_each (line, &log)
		daemon_log(daemon, line->is_failure ? SEVERITY_WARNING : SEVERITY_INFO, "%s",
			   line->text.text);
	list_clear(&log);
}

static void look(struct daemon *daemon)
{
	bool must_poll = false;

	if (daemon_runs_once(daemon))
		return;
	call_tuner(daemon, tuner_look);
	list_each (array, daemon_arrays(daemon))
		must_poll |= array->sync.action != SYNC_IDLE ||
			     (level_has_parity(array->shape.level) && !run.watch.is_open);
	daemon_set_timer(daemon, run.next_ms
					 ?: must_poll ? 1000 * daemon_config(daemon)->policy.interval
						      : NO_TIMER);
	daemon_set_fd(daemon, run.watch.is_open ? run.watch.fd : -1, POLLIN);
}

static void on_write(struct daemon *daemon)
{
	daemon_set_fd(daemon, -1, 0);
	daemon_set_timer(daemon, FIRST_WRITE_MS);
}

static void stop(struct daemon *daemon)
{
	if (!daemon_runs_once(daemon))
		call_tuner(daemon, tuner_end);
}

static const struct task tune_task = {
	.name = "tune",
	.has_own_thread = true,
	.start = look,
	.changed = look,
	.timer = look,
	.ready = on_write,
	.woken = look,
	.reload = look,
	.stop = stop,
};
DAEMON_TASK(tune_task);
