/*
 * Runs the tuner, on a thread of its own: another task may be waiting for the very disks that a sync is
 * keeping busy. The hooks only hand it what is new.
 */
#include "alert/log.h"
#include "monitor/task.h"
#include "os/clock.h"
#include "os/file.h"
#include "scrub/config.h"
#include "scrub/state.h"
#include "tune/config.h"
#include "tune/tuner.h"

#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/eventfd.h>

/* The first write has only just arrived, and has not yet filled anything. */
#define FIRST_WRITE_MS 200

struct briefing {
	array_list arrays;
	struct tune_scene scene; /* of those arrays */
	bool is_last;
};

static struct {
	pthread_t thread;
	int bell; /* negative unless the thread runs */
	_Atomic(struct briefing *) news;
	_Atomic bool wakes_itself; /* by its timer, or at the next write */
} worker = { .bell = -1 };

static void briefing_free(struct briefing **briefing)
{
	if (!*briefing)
		return;
	tune_scene_free(&(*briefing)->scene);
	arrays_free(&(*briefing)->arrays);
	free(TAKE(*briefing));
}

static void await_next_look(const struct tuner_run *run)
{
	struct pollfd watches[] = {
		{ .fd = worker.bell, .events = POLLIN },
		{ .fd = run->watch.is_open ? run->watch.fd : -1, .events = POLLIN },
	};

	poll(watches, ARRAY_SIZE(watches), run->next_ms ? (int)run->next_ms : -1);
	if (watches[1].revents)
		poll(watches, 1, FIRST_WRITE_MS);
}

static void *work(UNUSED void *argument)
{
	AUTO(briefing_free) struct briefing *current = NULL;
	struct tuner_run run = { 0 };

	while (!current || !current->is_last) {
		tuner_log log = { 0 };
		eventfd_t rings;

		await_next_look(&run);
		eventfd_read(worker.bell, &rings);

		struct briefing *news = atomic_exchange(&worker.news, NULL);

		if (news) {
			briefing_free(&current);
			current = news;
		}
		if (current)
			(current->is_last ? tuner_end : tuner_look)(&run, &current->scene, &log);
		worker.wakes_itself = run.next_ms || run.watch.is_open;
		list_each (line, &log)
			log_line(line->is_failure ? SEVERITY_WARNING : SEVERITY_INFO, "tune: %s",
				 line->text.text);
		list_clear(&log);
	}
	return NULL;
}

static struct scrub_pace pace_of(const struct settings *settings, const struct array *array)
{
	AUTO(scrub_free) struct scrub scrub = { 0 };
	const struct scrub_policy policy = scrub_policy_for(settings, array);

	scrub_load(&array->uuid, false, &scrub, &(struct error){ 0 });
	return schedule_pace(&scrub, &policy, clock_seconds());
}

static void brief(struct daemon *daemon, bool is_last)
{
	if (worker.bell < 0)
		return;

	struct briefing *briefing = NEW(struct briefing);

	list_each (array, daemon_arrays(daemon))
		*list_add(&briefing->arrays) = array_copy(array);
	briefing->scene = tune_scene_for(daemon_settings(daemon), &briefing->arrays);
	briefing->is_last = is_last;
	list_each (input, &briefing->scene.arrays)
		if (input->array->sync.action == SYNC_CHECK)
			input->pace = pace_of(daemon_settings(daemon), input->array);

	struct briefing *unread = atomic_exchange(&worker.news, briefing);

	briefing_free(&unread);
	eventfd_write(worker.bell, 1);
}

static void update(struct daemon *daemon)
{
	brief(daemon, false);
}

/* A third thread that woke at each tick would be one too many for an idle machine. */
static void tick(struct daemon *daemon)
{
	bool has_work = false;

	list_each (array, daemon_arrays(daemon))
		has_work |= array->sync.action != SYNC_IDLE ||
			    (level_has_parity(array->shape.level) && !worker.wakes_itself);
	if (has_work)
		update(daemon);
}

static void start(struct daemon *daemon)
{
	if (daemon_runs_once(daemon))
		return;
	worker.bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);

	const int failure = worker.bell < 0 ? errno : pthread_create(&worker.thread, NULL, work, NULL);

	if (failure) {
		daemon_log(daemon, SEVERITY_WARNING, "cannot start, so nothing is tuned: %s",
			   errno_text(failure));
		close_fd(&worker.bell);
	}
	update(daemon);
}

static void stop(struct daemon *daemon)
{
	brief(daemon, true);
	if (worker.bell >= 0)
		pthread_join(worker.thread, NULL);
	close_fd(&worker.bell);
}

static const struct task tune_task = {
	.name = "tune",
	.start = start,
	.changed = update,
	.tick = tick,
	.poked = update,
	.reload = update,
	.stop = stop,
};
DAEMON_TASK(tune_task);
