#include "os/parallel.h"

#include "base/units.h"
#include "os/file.h"

#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/eventfd.h>

#define MOST_THREADS 64
#define THREAD_STACK_BYTES MIB

struct work_queue {
	char *items;
	size_t count;
	size_t item_size;
	void (*work)(void *item);
	atomic_size_t next;
};

static void *take_items(void *argument)
{
	struct work_queue *queue = argument;

	for (size_t index; (index = queue->next++) < queue->count;)
		queue->work(queue->items + index * queue->item_size);
	return NULL;
}

void parallel_each(void *items, size_t count, size_t item_size, void (*work)(void *item))
{
	struct work_queue queue = { items, count, item_size, work, 0 };
	pthread_t threads[MOST_THREADS - 1];
	pthread_attr_t attributes;
	size_t started = 0;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, THREAD_STACK_BYTES);
	while (started + 1 < MIN(count, MOST_THREADS) &&
	       pthread_create(&threads[started], &attributes, take_items, &queue) == 0)
		started++;
	pthread_attr_destroy(&attributes);
	take_items(&queue);
	while (started > 0)
		pthread_join(threads[--started], NULL);
}

bool thread_start_detached(void *(*work)(void *argument), void *argument, size_t stack_bytes)
{
	pthread_attr_t attributes;
	pthread_t thread;

	pthread_attr_init(&attributes);
	pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
	if (stack_bytes)
		pthread_attr_setstacksize(&attributes, stack_bytes);

	const bool started = pthread_create(&thread, &attributes, work, argument) == 0;

	pthread_attr_destroy(&attributes);
	return started;
}

static void *run_detached_work(void *argument)
{
	struct detached_work *detached = argument;

	detached->work(detached->argument);
	detached->is_running = false;
	return NULL;
}

void detached_work_start(struct detached_work *detached, void (*work)(void *argument), void *argument)
{
	detached->work = work;
	detached->argument = argument;
	detached->is_running = true;
	if (!thread_start_detached(run_detached_work, detached, 0))
		run_detached_work(detached);
}

static void *repeat(void *argument)
{
	const struct repeater *repeater = argument;
	struct pollfd end = { .fd = repeater->end, .events = POLLIN };

	while (poll(&end, 1, repeater->interval_ms) <= 0)
		repeater->work(repeater->argument);
	return NULL;
}

void repeater_start(struct repeater *repeater, int interval_ms, void (*work)(void *argument), void *argument)
{
	sigset_t all, before;

	*repeater = (struct repeater){ work, argument, interval_ms, .end = eventfd(0, EFD_CLOEXEC) };
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	if (repeater->end < 0 || pthread_create(&repeater->thread, NULL, repeat, repeater) != 0) {
		repeater->work = NULL;
		close_fd(&repeater->end);
	}
	pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void repeater_end(struct repeater *repeater)
{
	if (!repeater->work)
		return;
	eventfd_write(repeater->end, 1);
	pthread_join(repeater->thread, NULL);
	close_fd(&repeater->end);
	repeater->work = NULL;
}
