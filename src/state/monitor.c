#include "state/monitor.h"

#include "state/paths.h"
#include "sys/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define CLAIM_FILE "monitor.lock"
#define POKE_FILE "monitor.poke"

/* The lock belongs to the process: a child that outlives the monitor does not keep it. */
int monitor_claim(struct error *err)
{
	AUTO_FREE char *path = place_path(PLACE_RUNTIME, CLAIM_FILE);
	struct flock lock = { .l_type = F_WRLCK };

	TRY(place_make(PLACE_RUNTIME, NULL, err));

	AUTO_CLOSE int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);

	if (fd < 0)
		return error_errno(err, errno, "cannot open %s", path);
	if (fcntl(fd, F_SETLK, &lock) < 0) {
		fcntl(fd, F_GETLK, &lock);
		return with_hint(error_busy(err, "a monitor is already running, as process %d", lock.l_pid),
				 err, "Send it SIGHUP to have it read its settings again.");
	}

	const int claim = fd;

	fd = -1;
	return claim;
}

/* The pipe has a reader only while a monitor runs. Opening the lock instead would release it in the monitor.
 */
static int open_to_poke(void)
{
	AUTO_FREE char *path = place_path(PLACE_RUNTIME, POKE_FILE);

	return open(path, O_WRONLY | O_NONBLOCK | O_CLOEXEC);
}

bool monitor_is_running(void)
{
	AUTO_CLOSE int fd = open_to_poke();

	return fd >= 0;
}

void monitor_poke(void)
{
	AUTO_FREE char *path = place_path(PLACE_RUNTIME, POKE_FILE);
	/* As a reader too, so that a monitor that has just ended causes no SIGPIPE. */
	AUTO_CLOSE int fd = open(path, O_RDWR | O_NONBLOCK | O_CLOEXEC);

	if (fd >= 0)
		(void)write_all(fd, "", 1);
}

int monitor_open_pokes(struct error *err)
{
	AUTO_FREE char *path = place_path(PLACE_RUNTIME, POKE_FILE);

	unlink(path);
	if (mkfifo(path, 0600) < 0)
		return error_errno(err, errno, "cannot make %s", path);

	const int fd = open(path, O_RDWR | O_NONBLOCK | O_CLOEXEC);

	return fd < 0 ? error_errno(err, errno, "cannot open %s", path) : fd;
}
