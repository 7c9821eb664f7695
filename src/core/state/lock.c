#include "state/lock.h"

#include "base/hash.h"
#include "os/clock.h"
#include "os/file.h"
#include "os/lock_file.h"
#include "state/paths.h"

#include <fcntl.h>

#define ARRAY_TIMEOUT_MS 30000

int lock_take(uint64_t timeout_ms, struct error *err)
{
	AUTO_FREE char *path = state_dir_path(STATE_MDADM, "map.lock");
	int result = lock_file_take(path, timeout_ms);

	if (result == -ENOENT) {
		result = state_dir_make(STATE_MDADM, NULL, err);
		result = result < 0 ? result : lock_file_take(path, timeout_ms);
	}
	if (result == -EWOULDBLOCK)
		return with_hint(error_busy(err, "another mdkeep or mdadm is changing arrays"), err,
				 "Try again when it has finished. It holds a lock on %s.", path);
	if (result < 0 && result != -EROFS)
		return error_errno(err, result, "cannot lock %s", path);
	return 0;
}

void lock_release(void)
{
	lock_file_release();
}

/* Each array has one byte of the file, so that nothing is left to remove when it stops. */
static bool is_locked_by_another(int fd, const char *node)
{
	const struct flock byte = { .l_type = F_WRLCK,
				    .l_start = (off_t)(hash_string(node) >> 2),
				    .l_len = 1 };

	return fcntl(fd, F_OFD_SETLK, &byte) < 0 && errno == EAGAIN;
}

static int await_array(int fd, const char *node, struct error *err)
{
	for (struct backoff backoff = backoff_for(ARRAY_TIMEOUT_MS); backoff_wait(&backoff);)
		if (!is_locked_by_another(fd, node))
			return 0;
	return with_hint(error_busy(err, "another mdkeep is still waiting for /dev/%s", node), err,
			 "See what holds the array up: mdkeep status %s", node);
}

int array_lock_take(struct array_lock *lock, const char *node, struct error *err)
{
	AUTO_FREE char *path = state_dir_path(STATE_MDADM, "arrays.lock");

	lock->fd = open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
	if (lock->fd < 0 || !is_locked_by_another(lock->fd, node))
		return 0;
	return WITH_LOCK_LENT(await_array(lock->fd, node, err));
}

void array_lock_release(struct array_lock *lock)
{
	/* A child that still has the descriptor must not keep the lock. */
	if (lock->fd >= 0)
		fcntl(lock->fd, F_OFD_SETLK, &(struct flock){ .l_type = F_UNLCK });
	close_fd(&lock->fd);
}
