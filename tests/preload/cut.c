/*
 * Preloaded into mdkeep, cuts it short at one of the calls by which it changes something.
 *
 *   CUT_AT=N      the Nth such call, counted over the process and its children
 *   CUT_WITH=     kill: all of them die just before it. EIO, ENOSPC: that one call fails, and does nothing
 *   CUT_LOG=FILE  gets the call's name if it was reached
 */
#include <errno.h>
#include <fcntl.h>
#include <linux/major.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static atomic_int *calls_left;
static pid_t leader;
static int failure;

__attribute__((constructor)) static void arm(void)
{
	const char *at = getenv("CUT_AT"), *with = getenv("CUT_WITH"), *log = getenv("CUT_LOG");

	if (!at || !with || !log)
		abort();
	calls_left =
		mmap(NULL, sizeof(*calls_left), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	*calls_left = (int)strtol(at, NULL, 10);
	failure = strcmp(with, "EIO") == 0 ? EIO : strcmp(with, "ENOSPC") == 0 ? ENOSPC : 0;
	leader = getpid();
	close(open(log, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600));
	/* Programs that mdkeep starts are not ours to cut. */
	unsetenv("LD_PRELOAD");
}

static bool is_cut(const char *call)
{
	if (atomic_fetch_sub(calls_left, 1) != 1)
		return false;

	const int fd = open(getenv("CUT_LOG") ?: "", O_WRONLY | O_CLOEXEC);

	syscall(SYS_write, fd, call, strlen(call));
	close(fd);
	if (!failure) {
		kill(leader, SIGKILL);
		raise(SIGKILL);
	}
	errno = failure;
	return true;
}

/* Not a terminal, a pipe or our own output. */
static bool stores(int fd)
{
	struct stat status;

	return fd > STDERR_FILENO && fstat(fd, &status) == 0 &&
	       (S_ISREG(status.st_mode) || S_ISBLK(status.st_mode));
}

ssize_t write(int fd, const void *buf, size_t n)
{
	return stores(fd) && is_cut("write") ? -1 : syscall(SYS_write, fd, buf, n);
}

ssize_t pwrite64(int fd, const void *buf, size_t n, off64_t offset)
{
	return is_cut("pwrite") ? -1 : syscall(SYS_pwrite64, fd, buf, n, offset);
}

int fsync(int fd)
{
	return is_cut("fsync") ? -1 : (int)syscall(SYS_fsync, fd);
}

int fdatasync(int fildes)
{
	return is_cut("fdatasync") ? -1 : (int)syscall(SYS_fdatasync, fildes);
}

int renameat(int oldfd, const char *old, int newfd, const char *new)
{
	return is_cut("rename") ? -1 : (int)syscall(SYS_renameat2, oldfd, old, newfd, new, 0);
}

int rename(const char *old, const char *new)
{
	return renameat(AT_FDCWD, old, AT_FDCWD, new);
}

int ioctl(int fd, unsigned long request, ...)
{
	va_list arguments;

	va_start(arguments, request);

	void *argument = va_arg(arguments, void *);

	va_end(arguments);
	if (_IOC_TYPE(request) == MD_MAJOR && _IOC_DIR(request) != _IOC_READ && is_cut("ioctl"))
		return -1;
	return (int)syscall(SYS_ioctl, fd, request, argument);
}
