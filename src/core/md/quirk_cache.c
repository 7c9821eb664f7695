/*
 * To resize a stripe cache the kernel takes the array's lock, marks the array dirty, writes the superblocks,
 * and waits until no change to them is pending. A sync that ends in between makes one pending, which only a
 * holder of the lock could write: the array hangs for good. Writing "active" to array_state needs no lock and
 * ends the wait, and the change is written as soon as the lock is free.
 */
#include "md/quirk.h"

#include "md/md.h"
#include "os/file.h"
#include "os/sysfs.h"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <unistd.h>

#define GLANCE_MS 100

struct resize {
	const char *node;
	pid_t writer;
	int is_over;
};

/* A slow write of the superblocks sleeps in another function, and external metadata has mdmon to end it. The
 * stack tells the function also where wchan does not, as in Linux 5.10. */
static bool is_deadlocked(const struct resize *resize)
{
	const struct strbuf path = strbuf("/proc/self/task/%d/stack", resize->writer);
	struct strbuf function, metadata;

	return sysfs_text(AT_FDCWD, path.text, function.text, sizeof(function.text)) == 0 &&
	       after_prefix(function.text, "[<0>] md_allow_write") &&
	       md_get(resize->node, "metadata_version", &metadata) == 0 &&
	       !after_prefix(metadata.text, "external");
}

static void *stand_by(void *argument)
{
	const struct resize *resize = argument;
	struct pollfd end = { .fd = resize->is_over, .events = POLLIN };

	while (poll(&end, 1, GLANCE_MS) <= 0)
		if (is_deadlocked(resize))
			md_write(resize->node, "array_state", "active");
	return NULL;
}

int md_write_cache_size(const char *node, const char *value)
{
	AUTO_CLOSE int is_over = eventfd(0, EFD_CLOEXEC);
	struct resize resize = { .node = node, .writer = gettid(), .is_over = is_over };
	sigset_t all, before;
	pthread_t thread;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);

	/* Short of memory, a cache must still shrink. */
	const bool has_thread = is_over >= 0 && pthread_create(&thread, NULL, stand_by, &resize) == 0;

	pthread_sigmask(SIG_SETMASK, &before, NULL);

	const int result = md_write(node, "stripe_cache_size", value);

	if (has_thread) {
		eventfd_write(is_over, 1);
		pthread_join(thread, NULL);
	}
	return result;
}
