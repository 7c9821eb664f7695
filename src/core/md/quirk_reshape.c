/*
 * The two faults of the kernel's RAID4, 5 and 6 that a reshape must step round.
 *
 * As they start a reshape, they switch to the new shape, drain the array, and only then stop
 * sending reads straight to a member. A read that arrives in between returns the wrong data.
 *
 * Writing the level that an array has already changes nothing, but Linux 6.12 first holds off all new I/O,
 * waits for the old, and then takes the array's lock. A second thread makes that write, on our processor and
 * at a lower priority. Our own write to suspend_lo queues behind its wait, and so wakes us at the very point
 * where all I/O is held off. That thread then cannot run, and so cannot let I/O in, until the start has the
 * array's lock.
 */
#include "md/quirk.h"

#include "md/md.h"
#include "os/clock.h"
#include "os/file.h"
#include "os/lock_file.h"
#include "os/sysfs.h"

#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <unistd.h>

#define BUSY_TIMEOUT_MS 15000
#define GLANCE_MICROSECONDS 50
/* A kernel that never preempts lets the other thread run on. The next tries start while that thread still
 * waits. */
#define SURE_TRIES 5
/* Where the write does not wait, as in Linux 6.1, there is no cover to be had. */
#define TRIES 8
#define COVER_PRIORITY 1
#define START_PRIORITY 2
/* A multiple of the eight lists that the cache is kept in. */
#define FEW_STRIPES 64

struct cover {
	int fd;
	struct strbuf level;
	int suspend_fd;
	struct strbuf suspend_lo;
	atomic_int thread;
	atomic_bool is_over;
};

static void *write_level(void *argument)
{
	struct cover *cover = argument;

	cover->thread = gettid();
	write_at(cover->fd, cover->level.text, strlen(cover->level.text), 0);
	cover->is_over = true;
	return NULL;
}

static bool is_waiting(const struct cover *cover)
{
	char stat[128];
	const char *state;

	if (!cover->thread || sysfs_read(AT_FDCWD, strbuf("/proc/self/task/%d/stat", cover->thread).text,
					 stat, sizeof(stat)) < 0)
		return false;
	state = strrchr(stat, ')');
	return state && state[1] && state[2] == 'S';
}

static void set_priority(int priority)
{
	pthread_setschedparam(pthread_self(), priority ? SCHED_FIFO : SCHED_OTHER,
			      &(struct sched_param){ .sched_priority = priority });
}

/* If the wait was over before ours began, ours has taken as long again, and the other thread has ended. */
static void await_suspension(const struct cover *cover)
{
	write_at(cover->suspend_fd, cover->suspend_lo.text, strlen(cover->suspend_lo.text), 0);
}

static int start_covered(int action, struct cover *cover)
{
	for (int try = 1;; try++) {
		pthread_t thread;

		cover->thread = 0;
		cover->is_over = false;
		set_priority(COVER_PRIORITY);

		const bool has_thread = pthread_create(&thread, NULL, write_level, cover) == 0;

		set_priority(START_PRIORITY);
		while (has_thread && !cover->is_over && !is_waiting(cover))
			usleep(GLANCE_MICROSECONDS);
		if (try <= SURE_TRIES && !cover->is_over)
			await_suspension(cover);

		const bool goes = !cover->is_over || try == TRIES;
		const int result = goes ? write_at(action, "reshape", strlen("reshape"), 0) : 0;

		if (has_thread)
			pthread_join(thread, NULL);
		if (goes)
			return result;
	}
}

static int open_attribute(const char *node, const char *name)
{
	return open(strbuf("/sys/block/%s/md/%s", node, name).text, O_WRONLY | O_CLOEXEC);
}

int md_start_reshape(const char *node)
{
	AUTO_CLOSE int action = open_attribute(node, "sync_action");
	AUTO_CLOSE int level = open_attribute(node, "level");
	AUTO_CLOSE int suspend = open_attribute(node, "suspend_lo");
	struct backoff backoff = backoff_for(BUSY_TIMEOUT_MS);
	struct cover cover = { .fd = level, .suspend_fd = suspend };
	cpu_set_t usual, one;
	int result;

	if (action < 0 || level < 0 || suspend < 0)
		return -errno;
	TRY(md_get(node, "level", &cover.level));
	TRY(md_get(node, "suspend_lo", &cover.suspend_lo));
	CPU_ZERO(&one);
	CPU_SET((size_t)MAX(sched_getcpu(), 0), &one);

	const bool is_pinned = sched_getaffinity(0, sizeof(usual), &usual) == 0 &&
			       sched_setaffinity(0, sizeof(one), &one) == 0;

	while ((result = WITH_LOCK_LENT(start_covered(action, &cover))) == -EBUSY && backoff_wait(&backoff))
		continue;
	set_priority(0);
	if (is_pinned)
		sched_setaffinity(0, sizeof(usual), &usual);
	return result;
}

/* A cache that shrinks drops its oldest stripes. The second round is for one that was in use in the first. */
int md_forget_reshape(const char *node)
{
	struct strbuf size;
	int result = 0;

	TRY(md_get(node, "stripe_cache_size", &size));
	for (int turn = 0; turn < 5 && result == 0; turn++)
		result = md_set(node, "stripe_cache_size", strbuf("%d", FEW_STRIPES << turn % 2).text);
	return md_set(node, "stripe_cache_size", size.text) ?: result;
}
