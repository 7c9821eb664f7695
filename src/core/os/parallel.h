/* Work that mostly waits, done side by side. */
#pragma once

#include "base/macros.h"

#include <pthread.h>

/* Calls work once for each item, in no order and from several threads, and returns when all have ended. */
void parallel_each(void *items, size_t count, size_t item_size, void (*work)(void *item));

/* Starts a thread that nobody joins; false if none can be had. A stack of 0 bytes is the default one. */
bool thread_start_detached(void *(*work)(void *argument), void *argument, size_t stack_bytes);

/* Work in a thread that nobody joins, as it may hang. What it has written can be read once it no longer runs.
 */
struct detached_work {
	void (*work)(void *argument);
	void *argument;
	_Atomic bool is_running;
};

/* Without a thread to spare, the caller does the work. */
void detached_work_start(struct detached_work *detached, void (*work)(void *argument), void *argument);

static inline bool detached_work_is_running(const struct detached_work *detached)
{
	return detached->is_running;
}

/* A thread that takes no signal, and repeats some work at an interval. */
struct repeater {
	void (*work)(void *argument); /* NULL unless the thread runs */
	void *argument;
	int interval_ms;
	int end;
	pthread_t thread;
};

/* Without a thread to spare, the work is not done. */
void repeater_start(struct repeater *repeater, int interval_ms, void (*work)(void *argument), void *argument);
void repeater_end(struct repeater *repeater);
