#include "os/worker.h"

#include "base/alloc.h"
#include "base/units.h"
#include "os/clock.h"
#include "os/parallel.h"

#include <pthread.h>
#include <sys/eventfd.h>
#include <time.h>

#define STACK_BYTES (256 * KIB)
#define MOST_IDLE_THREADS 2
#define RETRY_MS 100

struct worker {
	void (*work)(void *argument);
	void (*release)(void *argument);
	void *argument;
	int event;
	bool has_ended;
	struct worker *next;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t queued = PTHREAD_COND_INITIALIZER, ended = PTHREAD_COND_INITIALIZER;
static struct worker *queue;
static unsigned idle_threads; /* less the work that is queued for them */

static void dispose(struct worker *worker)
{
	worker->release(worker->argument);
	free(worker);
}

/* Gives whether the thread stays for more. */
static bool work_once(void)
{
	pthread_mutex_lock(&lock);
	while (!queue)
		pthread_cond_wait(&queued, &lock);

	struct worker *worker = queue;
	const int event = worker->event;

	queue = worker->next;
	pthread_mutex_unlock(&lock);
	worker->work(worker->argument);
	pthread_mutex_lock(&lock);

	const bool is_released = worker->release;
	const bool stays = !is_released && idle_threads < MOST_IDLE_THREADS;

	worker->has_ended = true;
	idle_threads += stays;
	pthread_mutex_unlock(&lock);
	pthread_cond_broadcast(&ended);
	if (event >= 0)
		eventfd_write(event, 1);
	if (is_released)
		dispose(worker);
	return stays;
}

static void *serve(UNUSED void *argument)
{
	while (work_once())
		continue;
	return NULL;
}

static bool claim_idle_thread(void)
{
	pthread_mutex_lock(&lock);

	const bool found = idle_threads > 0;

	idle_threads -= found;
	pthread_mutex_unlock(&lock);
	return found;
}

struct worker *worker_start(void (*work)(void *argument), void *argument, int event)
{
	struct worker *worker = NEW(struct worker);

	while (!claim_idle_thread() && !thread_start_detached(serve, NULL, STACK_BYTES))
		sleep_ms(RETRY_MS);
	pthread_mutex_lock(&lock);
	*worker = (struct worker){ .work = work, .argument = argument, .event = event, .next = queue };
	queue = worker;
	pthread_mutex_unlock(&lock);
	pthread_cond_signal(&queued);
	return worker;
}

bool worker_wait(struct worker *worker, uint64_t milliseconds)
{
	const uint64_t end_ms = clock_ms() + milliseconds;
	const struct timespec end = { (time_t)(end_ms / 1000), (long)(end_ms % 1000 * 1000000) };

	pthread_mutex_lock(&lock);
	while (!worker->has_ended && milliseconds &&
	       pthread_cond_clockwait(&ended, &lock, CLOCK_MONOTONIC, &end) == 0)
		continue;

	const bool has_ended = worker->has_ended;

	pthread_mutex_unlock(&lock);
	return has_ended;
}

void worker_release(struct worker **worker, void (*release)(void *argument))
{
	struct worker *own = TAKE(*worker);

	if (!own)
		return;
	pthread_mutex_lock(&lock);

	const bool has_ended = own->has_ended;

	own->release = release;
	pthread_mutex_unlock(&lock);
	if (has_ended)
		dispose(own);
}
