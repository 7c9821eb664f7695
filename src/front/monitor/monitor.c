/* The monitor's life: start, turns, reload and stop. */
#include "monitor/parts.h"

#include "base/hash.h"
#include "os/clock.h"
#include "os/file.h"
#include "state/slot_history.h"
#include "view/event.h"

#include <signal.h>
#include <sys/epoll.h>
#include <sys/utsname.h>
#include <unistd.h>

/* A monitor that was killed may take a moment to let go. */
#define CLAIM_PATIENCE_MS 1000
/* At a stop: for deliveries that are under way, and then for the tasks and the last store. */
#define FAREWELL_MS 1500
#define CLOSING_MS 15000

struct desk *monitor_desk(struct monitor *monitor)
{
	struct utsname system = { 0 };

	uname(&system);
	STRING_SET(monitor->desk.host, system.nodename);
	monitor->desk.now_ms = clock_ms();
	monitor->desk.now = clock_seconds();
	monitor->keeper.is_dirty = true;
	return &monitor->desk;
}

void monitor_raise(struct monitor *monitor, struct event event)
{
	desk_raise(monitor_desk(monitor), json_event(&event));
	event_free(&event);
}

void monitor_raise_fault(struct monitor *monitor, struct event event)
{
	AUTO_FREE char *key = fault_key(event.name, NULL);

	desk_open_fault(monitor_desk(monitor), key, json_event(&event));
	event_free(&event);
}

void monitor_mend(struct monitor *monitor, const char *name, const char *message)
{
	AUTO_FREE char *key = fault_key(name, NULL);

	desk_mend_fault(monitor_desk(monitor), key, message);
}

static void on_stop(void *data)
{
	((struct monitor *)data)->is_stopping = true;
}

static void on_poke(void *data)
{
	struct monitor *monitor = data;
	char pokes[256];

	if (read(monitor->pokes, pokes, sizeof(pokes)) <= 0)
		return;
	keeper_read_inbox(monitor);
	tasks_tell(monitor, NEWS_POKE);
	/* A command may have changed what the verdict rests on. */
	lookout_look_soon(monitor);
}

static uint64_t earlier(uint64_t a, uint64_t b)
{
	return MIN(a, b);
}

/* Does all that is due. Gives the time of the next thing. */
static uint64_t take_turn(struct monitor *monitor)
{
	uint64_t next_ms = earlier(loader_turn(monitor), lookout_turn(monitor));
	const bool was_dirty = monitor->keeper.is_dirty;
	struct desk *desk = monitor_desk(monitor);
	const size_t held = desk->held.count;
	const uint64_t sequence = desk->sequence;

	next_ms = earlier(next_ms, desk_release(desk, monitor->options->once));
	/* An acknowledgement may be waiting in the inbox. */
	if (!monitor->keeper.is_reading && !monitor->has_stopped)
		next_ms = earlier(next_ms, desk_remind(desk));
	desk_tell_of_drops(desk);
	monitor->keeper.is_dirty = was_dirty || desk->sequence != sequence || desk->held.count != held;
	next_ms = earlier(next_ms, keeper_turn(monitor));
	next_ms = earlier(next_ms, dispatch_turn(monitor));
	next_ms = earlier(next_ms, preload_turn(monitor));
	/* Last, or the two threads would wake each other over the heap's lock. */
	if (monitor->task_news)
		tasks_tell(monitor, TAKE(monitor->task_news));
	return next_ms;
}

static int run_until(struct monitor *monitor, bool (*is_done)(const struct monitor *), uint64_t end_ms,
		     struct error *err)
{
	for (;;) {
		const uint64_t next_ms = take_turn(monitor);

		if (is_done(monitor) || clock_ms() >= end_ms)
			return 0;
		TRY(loop_step(earlier(next_ms, end_ms), err));
	}
}

static bool has_delivered(const struct monitor *monitor)
{
	return !monitor->tasks && !monitor->keeper.is_reading && !monitor->keeper.state.is_busy &&
	       dispatch_is_done(monitor);
}

static bool should_stop(const struct monitor *monitor)
{
	bool has_redundancy = false;

	list_each (observation, &monitor->memory.observations)
		has_redundancy |= level_is_redundant(observation->array.shape.level);
	return monitor->is_stopping || (monitor->options->once && has_delivered(monitor)) ||
	       (monitor->options->ends_when_idle && !has_redundancy && dispatch_is_done(monitor));
}

static bool has_closed(const struct monitor *monitor)
{
	return !monitor->tasks && keeper_is_done(monitor);
}

static int claim(struct monitor *monitor, struct error *err)
{
	struct patience patience = patience_for(CLAIM_PATIENCE_MS);
	int result;

	/* The claim lasts as long as the process. */
	while ((result = monitor_claim(err)) == -EBUSY && patience_wait(&patience))
		continue;
	TRY(result);
	*err = (struct error){ 0 };
	monitor->pokes = monitor_open_pokes(err);
	TRY(monitor->pokes);
	return loop_watch(monitor->pokes, EPOLLIN, on_poke, monitor, err);
}

static void resume(struct monitor *monitor, struct loading *loading)
{
	struct desk *desk = monitor_desk(monitor);
	struct error trouble = { 0 };
	const int loaded = memory_load(&monitor->memory, desk, &trouble);

	list_each (observation, &monitor->memory.observations)
		roster_prime(&observation->array.uuid);
	desk_configure(desk, loading->setup);
	desk_release(desk, true);
	list_each (fault, &desk->faults)
		if (monitor->memory.other_boot)
			fault->told = MIN(fault->told, TOLD_LONG_AGO);
	if (loaded < 0)
		monitor_raise(monitor,
			      event_make("StateUnreadable", SEVERITY_WARNING, NULL, NULL,
					 "The monitor starts afresh, and may have missed something: %s.",
					 printable(trouble.message).text));
	loader_judge(monitor, loading, "The monitor runs without what is wrong.");
	keeper_read_inbox(monitor);
}

static int start(struct monitor *monitor, struct loading *loading, struct error *err)
{
	struct desk *desk = &monitor->desk;

	TRY(random_fill(&desk->seed, sizeof(desk->seed), err));
	desk->boot = hash_of(boot_id(), strlen(boot_id()));
	desk->like_mdadm = monitor->options->mdadm_setup;
	TRY(loop_open(err));
	TRY(loop_catch(SIGTERM, on_stop, monitor, err));
	TRY(loop_catch(SIGINT, on_stop, monitor, err));
	TRY(loop_catch(SIGHUP, desk->like_mdadm ? on_stop : loader_reload, monitor, err));
	if (desk->like_mdadm) {
		desk_configure(desk, monitor->options->mdadm_setup);
	} else {
		TRY(claim(monitor, err));
		resume(monitor, loading);
		TRY(loader_open(monitor, err));
	}
	TRY(lookout_open(monitor, err));
	return tasks_start(monitor, err);
}

static int stop(struct monitor *monitor, struct error *err)
{
	monitor->is_stopping = true;
	loop_notify("STOPPING=1");
	tasks_tell(monitor, NEWS_STOP);
	TRY(run_until(monitor, has_delivered, clock_ms() + FAREWELL_MS, err));
	monitor->has_stopped = monitor->keeper.is_dirty = true;
	TRY(run_until(monitor, has_closed, clock_ms() + CLOSING_MS, err));
	if (!monitor->desk.like_mdadm)
		monitor_close_pokes();
	array_each (path, monitor->options->pid_files)
		if (*path)
			unlink(*path);
	/* Exit handlers would pull libraries from under a thread that is still waiting for an answer. */
	if (loop_jobs())
		_exit(EXIT_SUCCESS);
	return 0;
}

static int check_delivered(const struct monitor *monitor, struct error *err)
{
	list_each (lane, &monitor->desk.spool.lanes) {
		const size_t count = spool_count(&monitor->desk.spool, lane->name);

		if (count && lane->failures)
			return with_hint(error_fail(err, "undelivered",
						    "%zu alert%s for %s could not be delivered: %s", count,
						    plural(count), printable(lane->name).text,
						    lane->error.text),
					 err, "The next run tries again.");
	}
	return 0;
}

int monitor_run(const struct monitor_options *options, struct error *err)
{
	/* Threads that outlive a failure point to it. */
	static struct monitor monitor;
	struct loading loading = { .options = options };

	monitor.options = options;
	if (!options->mdadm_setup)
		loader_load(&loading);

	AUTO(setup_release) struct setup *setup = loading.setup;

	if (!options->mdadm_setup && !setup) {
		*err = loading.error;
		return loading.result;
	}
	TRY(start(&monitor, &loading, err));
	loop_notify("READY=1");
	TRY(run_until(&monitor, should_stop, NEVER, err));

	/* The tasks may have learnt something, such as from SMART, that changes the verdict. */
	if (options->once && !options->mdadm_setup && !monitor.is_stopping) {
		lookout_look_again(&monitor);
		TRY(run_until(&monitor, should_stop, NEVER, err));
	}

	const bool was_told_to_stop = monitor.is_stopping;

	TRY(stop(&monitor, err));
	if (!options->once || options->mdadm_setup)
		return options->once || was_told_to_stop ? 0 : MONITOR_IDLE;
	*err = loading.error;
	return loading.result < 0 ? loading.result : check_delivered(&monitor, err);
}
