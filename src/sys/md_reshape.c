/*
 * The two faults of the kernel's RAID4, 5 and 6 that a reshape must step round.
 *
 * As they start a reshape, they switch to the new shape, drain the array, and only then stop
 * sending reads straight to a member. A read that arrives in between returns the wrong data.
 *
 * Writing the level that an array has already changes nothing, but Linux 6.12 first holds off all new I/O,
 * waits some milliseconds for the old, and then for the array's lock. A start that takes the lock meanwhile
 * is covered.
 */
#include "sys/md_reshape.h"

#include "sys/clock.h"
#include "sys/file.h"
#include "sys/md.h"
#include "sys/sysfs.h"

#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <unistd.h>

#define BUSY_PATIENCE_MS 15000
#define GLANCE_MICROSECONDS 50
/* Where the write does not wait, as in Linux 6.1, there is no cover to be had. */
#define TRIES 3
/* A multiple of the eight lists that the cache is kept in. */
#define FEW_STRIPES 64

struct cover {
	int fd;
	struct phrase level;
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

	if (!cover->thread || sysfs_read(AT_FDCWD, phrase("/proc/self/task/%d/stat", cover->thread).text,
					 stat, sizeof(stat)) < 0)
		return false;
	state = strrchr(stat, ')');
	return state && state[1] && state[2] == 'S';
}

static int start_covered(int action, struct cover *cover)
{
	for (int try = 1;; try++) {
		pthread_t thread;

		cover->thread = 0;
		cover->is_over = false;

		const bool has_thread = pthread_create(&thread, NULL, write_level, cover) == 0;

		while (has_thread && !cover->is_over && !is_waiting(cover))
			usleep(GLANCE_MICROSECONDS);

		const bool goes = !cover->is_over || try == TRIES;
		const int result = goes ? write_at(action, "reshape", strlen("reshape"), 0) : 0;

		if (has_thread)
			pthread_join(thread, NULL);
		if (goes)
			return result;
	}
}

int md_start_reshape(const char *node)
{
	AUTO_CLOSE int action = open(phrase("/sys/block/%s/md/sync_action", node).text, O_WRONLY | O_CLOEXEC);
	AUTO_CLOSE int level = open(phrase("/sys/block/%s/md/level", node).text, O_WRONLY | O_CLOEXEC);
	struct patience patience = patience_for(BUSY_PATIENCE_MS);
	struct cover cover = { .fd = level };
	int result;

	if (action < 0 || level < 0)
		return -errno;
	TRY(md_get(node, "level", &cover.level));
	/* Those milliseconds must not pass while we wait for a processor. */
	sched_setscheduler(0, SCHED_FIFO | SCHED_RESET_ON_FORK, &(struct sched_param){ .sched_priority = 1 });
	while ((result = start_covered(action, &cover)) == -EBUSY && patience_wait(&patience))
		continue;
	sched_setscheduler(0, SCHED_OTHER, &(struct sched_param){ 0 });
	return result;
}

/* A cache that shrinks drops its oldest stripes. The second round is for one that was in use in the first. */
int md_forget_reshape(const char *node)
{
	struct phrase size;
	int result = 0;

	TRY(md_get(node, "stripe_cache_size", &size));
	for (int turn = 0; turn < 5 && result == 0; turn++)
		result = md_set(node, "stripe_cache_size", phrase("%d", FEW_STRIPES << turn % 2).text);
	return md_set(node, "stripe_cache_size", size.text) ?: result;
}
