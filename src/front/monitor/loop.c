#include "monitor/loop.h"

#include "base/units.h"
#include "os/clock.h"
#include "os/file.h"
#include "os/library.h"
#include "os/parallel.h"

#include <fcntl.h>
#include <malloc.h>
#include <systemd/sd-daemon.h>
#include <systemd/sd-event.h>
#include <unistd.h>

/* clang-format off */
#define SYSTEMD_FUNCTIONS(F) \
	F(sd_event_new) F(sd_event_add_io) F(sd_event_add_signal) F(sd_event_run) F(sd_event_set_watchdog) \
	F(sd_notify)
/* clang-format on */
LIBRARY(systemd, systemd, SYSTEMD_FUNCTIONS);

#define MOST_SOURCES 16

struct call {
	loop_callback *function;
	void *data;
};

struct job {
	struct call work;
	loop_callback *done;
};

static struct {
	sd_event *event;
	int calls[2];
	struct call sources[MOST_SOURCES];
	size_t source_count;
	size_t jobs;
	LIST(struct job *) unstarted;
} loop;

static struct call *add_source(loop_callback *function, void *data)
{
	if (loop.source_count == MOST_SOURCES)
		abort();
	loop.sources[loop.source_count] = (struct call){ function, data };
	return &loop.sources[loop.source_count++];
}

static int on_io(UNUSED sd_event_source *source, UNUSED int fd, UNUSED uint32_t events, void *data)
{
	const struct call *call = data;

	call->function(call->data);
	return 0;
}

static int on_signal(sd_event_source *source, UNUSED const struct signalfd_siginfo *info, void *data)
{
	return on_io(source, -1, 0, data);
}

int loop_watch(int fd, uint32_t events, loop_callback *ready, void *data, struct error *err)
{
	const int result =
		systemd.sd_event_add_io(loop.event, NULL, fd, events, on_io, add_source(ready, data));

	return result < 0 ? error_errno(err, result, "cannot watch a descriptor") : 0;
}

int loop_catch(int signal, loop_callback *caught, void *data, struct error *err)
{
	const int result =
		systemd.sd_event_add_signal(loop.event, NULL, signal, on_signal, add_source(caught, data));

	return result < 0 ? error_errno(err, result, "cannot catch signals") : 0;
}

void loop_post(loop_callback *call, void *data)
{
	if (write_all(loop.calls[1], &(struct call){ call, data }, sizeof(struct call)) < 0)
		abort();
}

static void take_call(UNUSED void *data)
{
	struct call call;

	if (read(loop.calls[0], &call, sizeof(call)) == sizeof(call))
		call.function(call.data);
}

int loop_open(struct error *err)
{
	sigset_t signals;

	TRY(library_load(&systemd_library, err));
	/* The threads are few and mostly asleep; a heap for each would only cost memory. */
	mallopt(M_ARENA_MAX, 1);
	sigemptyset(&signals);
	sigaddset(&signals, SIGTERM);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGHUP);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	signal(SIGPIPE, SIG_IGN);

	const int result = systemd.sd_event_new(&loop.event);

	if (result < 0 || pipe2(loop.calls, O_CLOEXEC) < 0)
		return error_errno(err, result < 0 ? result : errno, "cannot start the event loop");
	systemd.sd_event_set_watchdog(loop.event, true);
	return loop_watch(loop.calls[0], EPOLLIN, take_call, NULL, err);
}

void loop_notify(const char *state)
{
	systemd.sd_notify(false, state);
}

static void finish_job(void *data)
{
	AUTO_FREE struct job *job = data;

	loop.jobs--;
	job->done(job->work.data);
}

static void *run_job(void *data)
{
	const struct job *job = data;

	job->work.function(job->work.data);
	loop_post(finish_job, data);
	return NULL;
}

/* Where the machine has no thread to spare, the work waits for one. */
static void start_jobs(void)
{
	while (loop.unstarted.count && thread_start_detached(run_job, loop.unstarted.items[0], 0))
		list_remove(&loop.unstarted, 0);
}

void loop_spawn(loop_callback *work, loop_callback *done, void *data)
{
	*list_add(&loop.unstarted) = xmemdup(&(struct job){ { work, data }, done }, sizeof(struct job));
	loop.jobs++;
	start_jobs();
}

size_t loop_jobs(void)
{
	return loop.jobs;
}

int loop_step(uint64_t deadline_ms, struct error *err)
{
	const uint64_t now = clock_ms();
	const uint64_t longest_ms = loop.unstarted.count ? 1000 : 1000 * DAY;
	const int result = systemd.sd_event_run(
		loop.event, deadline_ms > now ? 1000 * MIN(deadline_ms - now, longest_ms) : 0);

	start_jobs();
	return result < 0 ? error_errno(err, result, "the event loop failed") : 0;
}
