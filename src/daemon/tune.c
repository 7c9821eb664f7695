/* Runs the tuner. */
#include "daemon/task.h"
#include "ops/tuner.h"

#include <poll.h>

/* The first write has only just arrived, and has not yet filled anything. */
#define FIRST_WRITE_MS 200

static struct tuner_run run;

static void log_lines(struct daemon *daemon, tuner_log *log)
{
	list_each (line, log)
		daemon_log(daemon, line->is_failure ? SEVERITY_WARNING : SEVERITY_INFO, "%s",
			   line->text.text);
	list_clear(log);
}

static void look(struct daemon *daemon)
{
	tuner_log log = { 0 };

	if (daemon_runs_once(daemon))
		return;
	daemon_set_fd(daemon, -1, 0);
	tuner_look(&run, daemon_settings(daemon), daemon_arrays(daemon), &log);
	log_lines(daemon, &log);
	daemon_set_timer(daemon, run.next_ms ?: NO_TIMER);
	if (run.watch.is_open)
		daemon_set_fd(daemon, run.watch.fd, POLLIN);
}

static void look_soon(struct daemon *daemon)
{
	daemon_set_fd(daemon, -1, 0);
	daemon_set_timer(daemon, FIRST_WRITE_MS);
}

static void stop(struct daemon *daemon)
{
	tuner_log log = { 0 };

	if (daemon_runs_once(daemon))
		return;
	daemon_set_fd(daemon, -1, 0);
	tuner_end(&run, daemon_settings(daemon), daemon_arrays(daemon), &log);
	log_lines(daemon, &log);
}

static const struct task tune_task = {
	.name = "tune",
	.start = look,
	.changed = look,
	.tick = look,
	.timer = look,
	.ready = look_soon,
	.poked = look,
	.reload = look,
	.stop = stop,
};
DAEMON_TASK(tune_task);
