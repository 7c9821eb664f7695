/* The parts of the monitor. All of this belongs to the loop's thread. */
#pragma once

#include "alert/saved_state.h"
#include "md/mdstat.h"
#include "monitor/loop.h"
#include "monitor/monitor.h"
#include "state/monitor.h"

/* The kernel's ways of saying that something changed. */
struct watch {
	int mdstat;
	int attributes; /* an epoll of the attributes below */
	LIST(int) attribute_fds;
	uint64_t attributes_hash;
	struct udev_monitor *uevents;

	struct mdstat seen; /* /proc/mdstat at the last look */
	uint64_t next_ms;   /* of the next full look */
	uint64_t pause_ms;  /* after that one, while things are settling */
	uint64_t tick_ms;
	bool has_looked;
};

/* A file that is written off the loop, one version at a time. */
struct async_file {
	bool is_busy;
	uint64_t hash; /* of what was written last */
};

struct persist {
	struct async_file state, report, metrics, login;
	bool is_dirty;
	size_t deliveries; /* since the last store began */
	struct strbuf trouble;
	uint64_t publish_ms; /* when to bring the report and the metrics up to date */
	uint64_t metrics_ms; /* when they were written last */

	string_list acks;   /* taken from the inbox, and perhaps still in it */
	size_t acks_stored; /* how many of them, from the first */
	bool is_reading, wants_reading;
};

struct loader {
	bool is_busy;
	bool wants_reload;
	uint64_t renew_ms; /* when to read mdadm.conf again; or 0 */
	int changes;       /* an inotify of its folders */
};

struct preload {
	bool is_busy;
	bool has_complained;
	uint64_t next_ms;
};

struct monitor {
	const struct monitor_options *options;
	struct router router;
	struct saved_state saved;
	struct loader loader;
	struct watch watch;
	struct persist persist;
	struct preload preload;
	struct daemon *tasks; /* NULL once they have ended */
	unsigned task_news;   /* for them, at the end of the round */

	int wake_fd;

	bool is_beating;
	struct strbuf heartbeat_error;
	uint64_t heartbeat_ms;
	bool is_stopping;
	bool has_stopped; /* what is published now must say so */
};

/* Brings the router's clocks up to date, and notes that there may be something new to store. */
struct router *monitor_router(struct monitor *monitor);
void monitor_read_mutes(struct monitor *monitor);
/* Each takes the event over. */
void monitor_raise(struct monitor *monitor, struct event event);
void monitor_raise_fault(struct monitor *monitor, struct event event);
void monitor_resolve(struct monitor *monitor, const char *name, const char *message);

/* One reading of the configuration. */
struct loading {
	struct monitor *monitor;
	const struct monitor_options *options;
	struct monitor_config *old;    /* if only mdadm.conf is to be read */
	struct monitor_config *config; /* NULL if nothing could be read */
	finding_list exposed;          /* secrets; loader_judge() frees it */
	int result;
	struct error error;
};

void loader_load(struct loading *loading);
/* Raises or resolves ConfigError, and tells of secrets that others could read. */
void loader_judge(struct monitor *monitor, struct loading *loading, const char *consequence);
/* The handler of SIGHUP. */
void loader_reload(void *monitor);

/* Each of the *_run() functions does what is due, and gives the time at which it wants the next call. */
int loader_open(struct monitor *monitor, struct error *err);
uint64_t loader_run(struct monitor *monitor);

int watch_open(struct monitor *monitor, struct error *err);
uint64_t watch_run(struct monitor *monitor);
void watch_soon(struct monitor *monitor);
void watch_now(struct monitor *monitor);

uint64_t persist_run(struct monitor *monitor);
bool persist_is_done(const struct monitor *monitor);
void persist_read_inbox(struct monitor *monitor);

uint64_t preload_run(struct monitor *monitor);

uint64_t dispatch_run(struct monitor *monitor);
/* Whether every queue is empty or has just failed. */
bool dispatch_is_done(const struct monitor *monitor);

enum task_news {
	NEWS_CHANGE = 1 << 0, /* passed on only if the arrays have changed */
	NEWS_TICK = 1 << 1,
	NEWS_WAKE = 1 << 2,
	NEWS_RELOAD = 1 << 3,
	NEWS_STOP = 1 << 4,
};

int tasks_start(struct monitor *monitor, struct error *err);
void tasks_tell(struct monitor *monitor, unsigned news);
