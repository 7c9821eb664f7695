#include "state/lock.h"

#include "state/paths.h"
#include "sys/clock.h"
#include "sys/file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

static _Thread_local int held = -1;

static int try_lock(const char *path)
{
	AUTO_CLOSE int fd = open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
	struct stat status;

	if (fd < 0 || flock(fd, LOCK_EX | LOCK_NB) < 0 || fstat(fd, &status) < 0)
		return negative_errno(errno);
	/* mdadm deletes the file as it lets go, and a lock on a deleted file keeps nobody out. */
	if (!status.st_nlink)
		return -EWOULDBLOCK;
	held = take_fd(&fd);
	return 0;
}

int lock_take(uint64_t patience_ms, struct error *err)
{
	AUTO_FREE char *path = place_path(PLACE_MDADM, "map.lock");
	struct patience patience = patience_for(patience_ms);
	int result = try_lock(path);

	if (result == -ENOENT) {
		result = place_make(PLACE_MDADM, NULL, err);
		result = result < 0 ? result : try_lock(path);
	}
	while (result == -EWOULDBLOCK && patience_wait(&patience))
		result = try_lock(path);
	if (result == -EWOULDBLOCK)
		return with_hint(error_busy(err, "another mdkeep or mdadm is changing arrays"), err,
				 "Try again when it has finished. It holds a lock on %s.", path);
	if (result < 0 && result != -EROFS)
		return error_errno(err, result, "cannot lock %s", path);
	return 0;
}

void lock_release(void)
{
	/* A child that still has the descriptor must not keep the lock. */
	if (held >= 0)
		flock(held, LOCK_UN);
	close_fd(&held);
}
