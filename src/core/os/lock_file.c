/*
 * A loan is an empty file beside the lock file, named after its inode. Renaming it over the lock file ends
 * the loan and gives a fresh lock in one step, so the lender either removes it first or finds its lock
 * deleted.
 */
#include "os/lock_file.h"

#include "base/text.h"
#include "os/clock.h"
#include "os/file.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define LOAN_MS 3000
#define LOAN_CHECK_MS 500
#define RECLAIM_TIMEOUT_MS 30000

struct holding {
	int fd;
	pid_t process; /* a forked child has the descriptor, but not the lock */
	struct strbuf path;
	unsigned loans;
	int loan_fd;
	struct strbuf loan_path;
};

static _Thread_local struct holding held = { .fd = -1, .loan_fd = -1 };

static struct strbuf loan_path_of(const char *path, const struct stat *lock)
{
	return strbuf("%s.%ju", path, (uintmax_t)lock->st_ino);
}

/* The lender's record lock shows that it is alive, and starts at the time of the loan. */
static void take_over_if_overdue(const char *path, const struct stat *lock)
{
	const struct strbuf loan = loan_path_of(path, lock);
	AUTO_CLOSE int fd = open(loan.text, O_RDWR | O_NOFOLLOW | O_CLOEXEC);
	struct flock mark = { .l_type = F_WRLCK };

	if (fd >= 0 && fcntl(fd, F_OFD_GETLK, &mark) == 0 && mark.l_type != F_UNLCK &&
	    clock_ms() >= (uint64_t)mark.l_start + LOAN_MS)
		rename(loan.text, path);
}

static void interrupt(UNUSED int number)
{
}

/* Sleeps in the kernel, which wakes one waiter at a time: at boot, dozens that poll would slow the holder. */
static int flock_within(int fd, long milliseconds)
{
	if (flock(fd, LOCK_EX | LOCK_NB) == 0)
		return 0;
	if (errno != EWOULDBLOCK || !milliseconds)
		return negative_errno(errno);

	struct sigevent event = { .sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGRTMIN };
	const struct timespec period = { .tv_nsec = 1000000 * milliseconds };
	sigset_t alarm, before;
	timer_t timer;

	event._sigev_un._tid = gettid();
	sigaction(SIGRTMIN, &(struct sigaction){ .sa_handler = interrupt }, NULL);
	if (timer_create(CLOCK_MONOTONIC, &event, &timer) < 0)
		return negative_errno(errno);
	sigemptyset(&alarm);
	sigaddset(&alarm, SIGRTMIN);
	pthread_sigmask(SIG_UNBLOCK, &alarm, &before);
	/* It repeats, as the first signal may come before the call. */
	timer_settime(timer, 0, &(struct itimerspec){ period, period }, NULL);

	const int result = flock(fd, LOCK_EX) == 0 ? 0
			   : errno == EINTR        ? -EWOULDBLOCK
						   : negative_errno(errno);

	timer_delete(timer);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return result;
}

static int try_within(const char *path, long milliseconds)
{
	AUTO_CLOSE int fd = open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
	struct stat status;

	if (fd < 0)
		return negative_errno(errno);

	const int result = flock_within(fd, milliseconds);

	if (fstat(fd, &status) < 0)
		return negative_errno(errno);
	if (result == -EWOULDBLOCK)
		take_over_if_overdue(path, &status);
	TRY(result);
	/* mdadm deletes the file as it lets go, and a lock on a deleted file keeps nobody out. */
	if (!status.st_nlink)
		return -EWOULDBLOCK;
	held.fd = take_fd(&fd);
	held.process = getpid();
	held.path = strbuf("%s", path);
	held.loan_path = loan_path_of(path, &status);
	return 0;
}

int lock_file_take(const char *path, uint64_t timeout_ms)
{
	const uint64_t end_ms = clock_ms() + timeout_ms;
	int result = try_within(path, 0);

	while (result == -EWOULDBLOCK && clock_ms() < end_ms)
		result = try_within(path, LOAN_CHECK_MS);
	return result;
}

void lock_file_release(void)
{
	/* A child that still has the descriptor must not keep the lock. */
	if (held.fd >= 0)
		flock(held.fd, LOCK_UN);
	close_fd(&held.fd);
}

void lock_file_lend(void)
{
	if (held.loans++ || held.fd < 0 || held.process != getpid())
		return;

	const struct flock mark = { .l_type = F_WRLCK, .l_start = (off_t)clock_ms(), .l_len = 1 };

	held.loan_fd = open(held.loan_path.text, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
	if (held.loan_fd >= 0)
		fcntl(held.loan_fd, F_OFD_SETLK, &mark);
}

void lock_file_reclaim(void)
{
	const struct strbuf path = held.path;
	struct stat status;

	if (--held.loans || held.loan_fd < 0)
		return;
	unlink(held.loan_path.text);
	close_fd(&held.loan_fd);
	if (fstat(held.fd, &status) < 0 || status.st_nlink)
		return;
	lock_file_release();
	/* The change has been made, so its caller goes on to record it even without the lock. */
	(void)lock_file_take(path.text, RECLAIM_TIMEOUT_MS);
}
