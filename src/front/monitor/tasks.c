/* The threads that run the tasks, and the traffic between them and the loop. */
#include "monitor/parts.h"
#include "monitor/task.h"

#include "alert/log.h"
#include "base/hash.h"
#include "engine/foreign.h"
#include "os/clock.h"
#include "os/file.h"
#include "state/guard_sweep.h"
#include "view/event.h"

#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <sys/eventfd.h>

#define MOST_TASKS 24
#define MOST_RESOLVED 2048
/* A command that holds the lock for longer is left to finish; the task tries again later. */
#define LOCK_TIMEOUT_MS 3000

static const struct task *registered[MOST_TASKS];

struct running_task {
	const struct task *task;
	uint64_t timer_ms;
	struct pollfd watch;
};

struct daemon {
	struct ui ui; /* first, so that its callbacks can find the rest */
	struct monitor *monitor;
	const struct monitor_options *options;
	struct daemon *next; /* these two are the loop's */
	uint64_t told_hash;
	unsigned wanted_news;

	pthread_mutex_t lock;
	int wake_fd;
	struct {
		unsigned news;
		bool has_arrays;
		array_list arrays;
		struct monitor_config *config;
	} pending; /* under the lock */

	array_list arrays;
	struct monitor_config *config;
	struct context context;
	provenance_list provenances;
	LIST(struct running_task) tasks;
	struct running_task *current;
	string_list resolved; /* faults known not to be open, so that resolving them again wakes nobody */
};

void daemon_register(const struct task *task)
{
	array_each (place, registered)
		if (!*place) {
			*place = task;
			return;
		}
	abort();
}

const array_list *daemon_arrays(const struct daemon *daemon)
{
	return &daemon->arrays;
}

const struct settings *daemon_settings(const struct daemon *daemon)
{
	return &daemon->config->settings;
}

const struct monitor_config *daemon_config(const struct daemon *daemon)
{
	return daemon->config;
}

struct context *daemon_context(struct daemon *daemon)
{
	return &daemon->context;
}

bool daemon_runs_once(const struct daemon *daemon)
{
	return daemon->options->once;
}

bool daemon_serves_mdadm(const struct daemon *daemon)
{
	return daemon->options->mdadm_config;
}

void daemon_set_timer(struct daemon *daemon, uint64_t milliseconds)
{
	daemon->current->timer_ms = milliseconds == NO_TIMER ? NEVER : clock_ms() + milliseconds;
}

void daemon_set_fd(struct daemon *daemon, int fd, short events)
{
	daemon->current->watch = (struct pollfd){ .fd = fd, .events = events };
}

void daemon_log(struct daemon *daemon, enum severity severity, const char *format, ...)
{
	AUTO(text_free) struct text text = { 0 };
	va_list arguments;

	va_start(arguments, format);
	text_addv(&text, format, arguments);
	va_end(arguments);
	if (!daemon->options->mdadm_config || severity > SEVERITY_INFO)
		log_line(severity, "%s: %s", daemon->current->task->name, text_string(&text));
}

/* An event alone is raised; with a key it opens a fault; a key alone resolves one. */
struct message {
	struct monitor *monitor;
	json_object *event;
	char *key;
};

static void take_message(void *data)
{
	AUTO_FREE struct message *message = data;
	struct router *router = monitor_router(message->monitor);

	if (!message->key)
		router_raise(router, message->event);
	else if (message->event)
		router_open_fault(router, message->key, message->event);
	else
		router_resolve_fault(router, message->key, NULL);
	free(message->key);
}

static void send_message(const struct daemon *daemon, json_object *event, char *key)
{
	loop_post(take_message,
		  xmemdup(&(struct message){ daemon->monitor, event, key }, sizeof(struct message)));
}

void daemon_raise(struct daemon *daemon, struct event event)
{
	send_message(daemon, json_event(&event), NULL);
	event_free(&event);
}

void daemon_raise_fault(struct daemon *daemon, struct event event)
{
	char *key = fault_key(event.name, event.has_array ? &event.array : NULL);

	if (strings_contain(&daemon->resolved, key))
		strings_free(&daemon->resolved);
	send_message(daemon, json_event(&event), key);
	event_free(&event);
}

void daemon_resolve(struct daemon *daemon, const char *name, const struct array *array)
{
	AUTO_FREE char *key = fault_key(name, array);

	if (strings_contain(&daemon->resolved, key))
		return;
	if (daemon->resolved.count >= MOST_RESOLVED)
		strings_free(&daemon->resolved);
	strings_add(&daemon->resolved, key);
	send_message(daemon, NULL, TAKE(key));
}

static void log_plan(struct ui *ui, const struct plan *plan, UNUSED const undo_id_list *undo_ids)
{
	if (plan->steps.count)
		daemon_log((struct daemon *)ui, SEVERITY_INFO, "%s", plan->title.text);
}

static void log_notice(struct ui *ui, const struct finding *notice)
{
	daemon_log((struct daemon *)ui, SEVERITY_INFO, "%s", notice->message);
}

static void log_failure(struct ui *ui, const struct error *err)
{
	daemon_log((struct daemon *)ui, SEVERITY_WARNING, "%s", err->message);
}

#define CALL_HOOK(daemon, running, hook)                                                                     \
	((daemon)->current = (running), (running)->task->hook ? (running)->task->hook(daemon) : (void)0)

static unsigned take_news(struct daemon *daemon)
{
	pthread_mutex_lock(&daemon->lock);

	const unsigned news = TAKE(daemon->pending.news);

	if (TAKE(daemon->pending.has_arrays)) {
		arrays_free(&daemon->arrays);
		daemon->arrays = TAKE(daemon->pending.arrays);
	}
	if (daemon->pending.config) {
		monitor_config_release(&daemon->config);
		daemon->config = TAKE(daemon->pending.config);
		context_free(&daemon->context);
		list_clear(&daemon->provenances);
		daemon->context = (struct context){ .ui = &daemon->ui,
						    .config_source = daemon->options->conf_source,
						    .lock_timeout_ms = LOCK_TIMEOUT_MS };
	}
	pthread_mutex_unlock(&daemon->lock);
	daemon->current = daemon->tasks.items;
	arrays_drop_foreign(&daemon->context, &daemon->arrays, &daemon->provenances);
	return news;
}

static void await_work(struct daemon *daemon)
{
	struct pollfd watches[MOST_TASKS + 1] = { { .fd = daemon->wake_fd, .events = POLLIN } };
	const uint64_t now_ms = clock_ms();
	uint64_t next_ms = NEVER;
	eventfd_t wakes;

	for (size_t i = 0; i < daemon->tasks.count; i++) {
		watches[i + 1] = daemon->tasks.items[i].watch;
		next_ms = MIN(next_ms, daemon->tasks.items[i].timer_ms);
	}
	poll(watches, daemon->tasks.count + 1, next_ms <= now_ms ? 0 : (int)MIN(next_ms - now_ms, INT_MAX));
	eventfd_read(daemon->wake_fd, &wakes);
	for (size_t i = 0; i < daemon->tasks.count; i++)
		daemon->tasks.items[i].watch.revents = watches[i + 1].revents;
}

static void serve_task(struct daemon *daemon, struct running_task *running, unsigned news)
{
	if (news & NEWS_CHANGE)
		CALL_HOOK(daemon, running, changed);
	if (news & NEWS_TICK)
		CALL_HOOK(daemon, running, tick);
	if (news & NEWS_WAKE)
		CALL_HOOK(daemon, running, woken);
	if (running->watch.revents)
		CALL_HOOK(daemon, running, ready);
	if (running->timer_ms <= clock_ms()) {
		running->timer_ms = NEVER;
		CALL_HOOK(daemon, running, timer);
	}
}

static void run_tasks(void *data)
{
	struct daemon *daemon = data;
	unsigned news = take_news(daemon) & NEWS_STOP;

	guard_sweep_all();
	list_each (running, &daemon->tasks)
		CALL_HOOK(daemon, running, start);
	while (!(news & NEWS_STOP) && !daemon->options->once) {
		await_work(daemon);
		news = take_news(daemon);
		list_each (running, &daemon->tasks) {
			if (news & NEWS_RELOAD)
				CALL_HOOK(daemon, running, reload);
			if (!(news & NEWS_STOP))
				serve_task(daemon, running, news);
		}
	}
	list_each (running, &daemon->tasks)
		CALL_HOOK(daemon, running, stop);
}

static void end_tasks(void *data)
{
	AUTO_FREE struct daemon *daemon = data;
	struct daemon **link = &daemon->monitor->tasks;

	while (*link != daemon)
		link = &(*link)->next;
	*link = daemon->next;
	arrays_free(&daemon->arrays);
	arrays_free(&daemon->pending.arrays);
	monitor_config_release(&daemon->config);
	monitor_config_release(&daemon->pending.config);
	context_free(&daemon->context);
	list_clear(&daemon->provenances);
	list_clear(&daemon->tasks);
	strings_free(&daemon->resolved);
	close_fd(&daemon->wake_fd);
}

static uint64_t hash_array(uint64_t hash, const struct array *array)
{
	const struct strbuf facts =
		strbuf("%" PRIx64 " %d %d %d %d %d %s %s", members_fingerprint(array), array->sync.action,
		       array->sync.phase, array->frozen, array->last_action, array->state == ARRAY_READ_AUTO,
		       array->node, array->name);

	list_each (member, &array->members) {
		const uint64_t bad = member_bad_sectors(member);

		hash = hash_add(hash, &bad, sizeof(bad));
	}
	return hash_add(hash, facts.text, strlen(facts.text));
}

static void tell(struct daemon *daemon, unsigned news)
{
	const struct monitor *monitor = daemon->monitor;
	array_list arrays = { 0 };
	uint64_t hash = HASH_START;

	list_each (observation, &monitor->saved.observations)
		if (!observation->other_boot) {
			*list_add(&arrays) = array_copy(&observation->array);
			hash = hash_array(hash, &observation->array);
		}
	news = hash == daemon->told_hash ? news & ~(unsigned)NEWS_CHANGE : news | NEWS_CHANGE;
	daemon->told_hash = hash;
	pthread_mutex_lock(&daemon->lock);
	arrays_free(&daemon->pending.arrays);
	daemon->pending.arrays = arrays;
	daemon->pending.has_arrays = true;
	daemon->pending.news |= news;
	if (news & NEWS_RELOAD) {
		monitor_config_release(&daemon->pending.config);
		daemon->pending.config = monitor_config_hold(monitor->router.config);
	}
	pthread_mutex_unlock(&daemon->lock);
	if (news & daemon->wanted_news)
		eventfd_write(daemon->wake_fd, 1);
}

void tasks_tell(struct monitor *monitor, unsigned news)
{
	for (struct daemon *daemon = monitor->tasks; daemon; daemon = daemon->next)
		tell(daemon, news);
}

/* With NULL, for all the tasks that share a thread. */
static int start_thread(struct monitor *monitor, const struct task *only, struct error *err)
{
	const int wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);

	if (wake_fd < 0)
		return error_errno(err, errno, "cannot start the monitor's tasks");

	struct daemon *daemon = NEW(struct daemon);

	daemon->ui = (struct ui){ .done = log_plan, .notice = log_notice, .failure = log_failure };
	daemon->monitor = monitor;
	daemon->options = monitor->options;
	daemon->next = monitor->tasks;
	daemon->wanted_news = only && !only->tick ? ~(unsigned)NEWS_TICK : ~0U;
	daemon->wake_fd = wake_fd;
	pthread_mutex_init(&daemon->lock, NULL);
	array_each (task, registered)
		if (*task && (only ? *task == only : !(*task)->has_own_thread) &&
		    ((*task)->serves_mdadm || !monitor->options->mdadm_config))
			*list_add(&daemon->tasks) = (struct running_task){ *task, NEVER, { .fd = -1 } };
	monitor->tasks = daemon;
	tell(daemon, NEWS_RELOAD);
	loop_spawn(run_tasks, end_tasks, daemon);
	return 0;
}

int tasks_start(struct monitor *monitor, struct error *err)
{
	array_each (task, registered)
		if (*task && (*task)->has_own_thread && !monitor->options->mdadm_config)
			TRY(start_thread(monitor, *task, err));
	return start_thread(monitor, NULL, err);
}
