/*
 * Work that the daemon does beside watching. A task registers itself from its own file:
 *
 *     static const struct task scrub_task = { .name = "scrub", .start = ..., .timer = ... };
 *     DAEMON_TASK(scrub_task);
 *
 * Hooks run apart from the loop that watches and alerts. So one may take the lock, write to sysfs or store
 * state without delaying an alert; it does delay the other tasks on its thread. The functions here are for
 * hooks alone.
 */
#pragma once

#include "config/settings.h"
#include "engine/context.h"
#include "verdict/event.h"

struct daemon;
struct monitor_config;

/* Any hook may be NULL. `monitor --once` calls start and stop only; `mdadm --monitor` runs those that serve
 * it. */
struct task {
	const char *name;
	bool serves_mdadm;
	bool has_own_thread; /* as it must not wait for others, or would keep them waiting */
	/* The settings and the first snapshot are there. */
	void (*start)(struct daemon *daemon);
	/* An array came or went, or changed its members, shape, sync action or phase; not its progress. */
	void (*changed)(struct daemon *daemon);
	/* Every 90 s by default, with a fresh snapshot. On the shared thread it costs no wake-up. */
	void (*tick)(struct daemon *daemon);
	/* The time given to daemon_set_timer() has passed. */
	void (*timer)(struct daemon *daemon);
	/* The descriptor given to daemon_set_fd() is ready. */
	void (*ready)(struct daemon *daemon);
	/* Some process called monitor_wake() of state/monitor.h. */
	void (*woken)(struct daemon *daemon);
	/* There are new settings; whatever pointed into the old ones is void. */
	void (*reload)(struct daemon *daemon);
	void (*stop)(struct daemon *daemon);
};

void daemon_register(const struct task *task);

#define DAEMON_TASK(task)                                                                                    \
	__attribute__((constructor)) static void register_##task(void)                                       \
	{                                                                                                    \
		daemon_register(&(task));                                                                    \
	}                                                                                                    \
	_Static_assert(true, "")

/* The kernel's arrays at the last look, but for those of other hosts; valid until the hook returns.
 * gather_node() gives a fresher one. */
const array_list *daemon_arrays(const struct daemon *daemon);
const struct settings *daemon_settings(const struct daemon *daemon);
/* Both files, as the monitor reads them. */
const struct monitor_config *daemon_config(const struct daemon *daemon);
/* For operations. It agrees to every plan, and logs what is done. */
struct context *daemon_context(struct daemon *daemon);
bool daemon_runs_once(const struct daemon *daemon);
bool daemon_serves_mdadm(const struct daemon *daemon);

#define NO_TIMER UINT64_MAX

/* Each task has one timer, which fires once, and one descriptor (-1 for none) with poll()'s events. */
void daemon_set_timer(struct daemon *daemon, uint64_t milliseconds);
void daemon_set_fd(struct daemon *daemon, int fd, short events);

/* Sends an event, and takes it over: daemon_raise(daemon, event_make(...)). */
void daemon_raise(struct daemon *daemon, struct event event);
/*
 * The same for a fault that lasts, known by its name and array. It is sent once, however often it is raised,
 * also across restarts; reminders follow until daemon_resolve() or `mdkeep alert ack`.
 */
void daemon_raise_fault(struct daemon *daemon, struct event event);
/* If that fault is open, ends it and sends a recovery notice. The array may be NULL. */
void daemon_resolve(struct daemon *daemon, const char *name, const struct array *array);
/* A line for the journal that is no event. It is led by the task's name. */
void daemon_log(struct daemon *daemon, enum severity severity, const char *format, ...) PRINTF(3, 4);
