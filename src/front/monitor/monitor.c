/* The monitor's life: start, rounds, reload and stop. */
#include "monitor/parts.h"

#include "base/hash.h"
#include "os/clock.h"
#include "sharing/op.h"
#include "state/slot_history.h"

#include <signal.h>
#include <sys/epoll.h>
#include <unistd.h>

/* A monitor that was killed may take a moment to let go. */
#define CLAIM_TIMEOUT_MS 1000
/* At a stop: for deliveries that are under way, and then for the tasks and the last store. */
#define LAST_DELIVERIES_MS 1500
#define CLOSING_MS 15000

static void on_stop(void *data)
{
	((struct monitor *)data)->is_stopping = true;
}

static void on_wake(void *data)
{
	struct monitor *monitor = data;
	char bytes[256];

	if (read(monitor->wake_fd, bytes, sizeof(bytes)) <= 0)
		return;
	monitor_read_mutes(monitor);
	persist_read_inbox(monitor);
	tasks_tell(monitor, NEWS_WAKE);
	/* A command may have changed what the verdict rests on. */
	watch_soon(monitor);
}

static uint64_t earlier(uint64_t a, uint64_t b)
{
	return MIN(a, b);
}

/* Does all that is due. Gives the time of the next thing. */
static uint64_t run_once(struct monitor *monitor)
{
	uint64_t next_ms = earlier(loader_run(monitor), watch_run(monitor));
	const bool was_dirty = monitor->persist.is_dirty;
	struct router *router = monitor_router(monitor);
	const size_t held = router->held.count;
	const uint64_t sequence = router->sequence;

	next_ms = earlier(next_ms, router_release(router, monitor->options->once));
	/* An acknowledgement may be waiting in the inbox. */
	if (!monitor->persist.is_reading && !monitor->has_stopped)
		next_ms = earlier(next_ms, router_remind(router));
	router_tell_of_drops(router);
	monitor->persist.is_dirty = was_dirty || router->sequence != sequence || router->held.count != held;
	next_ms = earlier(next_ms, persist_run(monitor));
	next_ms = earlier(next_ms, dispatch_run(monitor));
	next_ms = earlier(next_ms, preload_run(monitor));
	/* Last, or the two threads would wake each other over the heap's lock. */
	if (monitor->task_news)
		tasks_tell(monitor, TAKE(monitor->task_news));
	return next_ms;
}

static int run_until(struct monitor *monitor, bool (*is_done)(const struct monitor *), uint64_t end_ms,
		     struct error *err)
{
	for (;;) {
		const uint64_t next_ms = run_once(monitor);

		if (is_done(monitor) || clock_ms() >= end_ms)
			return 0;
		TRY(loop_step(earlier(next_ms, end_ms), err));
	}
}

static bool has_delivered(const struct monitor *monitor)
{
	return !monitor->tasks && !monitor->persist.is_reading && !monitor->persist.state.is_busy &&
	       dispatch_is_done(monitor);
}

static bool should_stop(const struct monitor *monitor)
{
	const bool has_redundancy = list_any(observation, &monitor->saved.observations,
					     level_is_redundant(observation->array.shape.level));

	return monitor->is_stopping || (monitor->options->once && has_delivered(monitor)) ||
	       (monitor->options->ends_when_idle && !has_redundancy && dispatch_is_done(monitor));
}

static bool has_closed(const struct monitor *monitor)
{
	return !monitor->tasks && persist_is_done(monitor);
}

static int claim(struct monitor *monitor, struct error *err)
{
	struct backoff backoff = backoff_for(CLAIM_TIMEOUT_MS);
	int result;

	/* The claim lasts as long as the process. */
	while ((result = monitor_claim(err)) == -EBUSY && backoff_wait(&backoff))
		continue;
	TRY(result);
	*err = (struct error){ 0 };
	monitor->wake_fd = monitor_open_wake(err);
	TRY(monitor->wake_fd);
	return loop_watch(monitor->wake_fd, EPOLLIN, on_wake, monitor, err);
}

static void resume(struct monitor *monitor, struct loading *loading)
{
	struct router *router = monitor_router(monitor);
	struct error trouble = { 0 };
	const int loaded = saved_state_load(&monitor->saved, router, &trouble);

	list_each (observation, &monitor->saved.observations)
		slot_history_prime(&observation->array.uuid);
	router->mutes = mutes_read(true);
	router_configure(router, loading->config);
	router_release(router, true);
	list_each (fault, &router->faults)
		if (monitor->saved.other_boot)
			fault->told = MIN(fault->told, TOLD_LONG_AGO);
	if (loaded < 0)
		monitor_raise(monitor,
			      event_make("StateUnreadable", SEVERITY_WARNING, NULL, NULL,
					 "The monitor starts afresh, and may have missed something: %s.",
					 printable(trouble.message).text));
	loader_judge(monitor, loading, "The monitor runs without what is wrong.");
	persist_read_inbox(monitor);
}

static void note_standby_arrays(const struct monitor *monitor)
{
	AUTO(context_free)
	struct context context = { .ui = &(struct ui){ 0 }, .config_source = monitor->options->conf_source };

	standby_discover(&context);
}

static int start(struct monitor *monitor, struct loading *loading, struct error *err)
{
	struct router *router = &monitor->router;

	TRY(random_fill(&router->seed, sizeof(router->seed), err));
	router->boot = hash_of(boot_id(), strlen(boot_id()));
	router->is_stateless = monitor->options->mdadm_config;
	TRY(loop_open(err));
	TRY(loop_catch(SIGTERM, on_stop, monitor, err));
	TRY(loop_catch(SIGINT, on_stop, monitor, err));
	TRY(loop_catch(SIGHUP, router->is_stateless ? on_stop : loader_reload, monitor, err));
	if (router->is_stateless) {
		router_configure(router, monitor->options->mdadm_config);
	} else {
		TRY(claim(monitor, err));
		resume(monitor, loading);
		note_standby_arrays(monitor);
		TRY(loader_open(monitor, err));
	}
	TRY(watch_open(monitor, err));
	return tasks_start(monitor, err);
}

static int stop(struct monitor *monitor, struct error *err)
{
	monitor->is_stopping = true;
	loop_notify("STOPPING=1");
	tasks_tell(monitor, NEWS_STOP);
	TRY(run_until(monitor, has_delivered, clock_ms() + LAST_DELIVERIES_MS, err));
	monitor->has_stopped = monitor->persist.is_dirty = true;
	TRY(run_until(monitor, has_closed, clock_ms() + CLOSING_MS, err));
	if (!monitor->router.is_stateless)
		monitor_close_wake();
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
	list_each (queue, &monitor->router.spool.queues) {
		const size_t count = spool_count(&monitor->router.spool, queue->name);

		if (count && queue->failures)
			return with_hint(error_fail(err, "undelivered",
						    "%zu alert%s for %s could not be delivered: %s", count,
						    plural(count), printable(queue->name).text,
						    queue->error.text),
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
	if (!options->mdadm_config)
		loader_load(&loading);

	AUTO(monitor_config_release) struct monitor_config *config = loading.config;

	if (!options->mdadm_config && !config) {
		*err = loading.error;
		return loading.result;
	}
	TRY(start(&monitor, &loading, err));
	loop_notify("READY=1");
	TRY(run_until(&monitor, should_stop, NEVER, err));

	/* The tasks may have learnt something, such as from SMART, that changes the verdict. */
	if (options->once && !options->mdadm_config && !monitor.is_stopping) {
		watch_now(&monitor);
		TRY(run_until(&monitor, should_stop, NEVER, err));
	}

	const bool was_told_to_stop = monitor.is_stopping;

	TRY(stop(&monitor, err));
	if (!options->once || options->mdadm_config)
		return options->once || was_told_to_stop ? 0 : MONITOR_IDLE;
	*err = loading.error;
	return loading.result < 0 ? loading.result : check_delivered(&monitor, err);
}
