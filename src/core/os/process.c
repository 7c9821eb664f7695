#include "os/process.h"

#include "base/units.h"
#include "os/clock.h"
#include "os/file.h"

#include <fcntl.h>
#include <limits.h>
#include <paths.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define SBIN_PATH "/usr/local/sbin:/usr/sbin:/sbin"
/* How often to look for the child's end, on a kernel that cannot announce it. */
#define TICK_MS 10
/* A child that has not died this long after SIGKILL is stuck in the kernel. */
#define DYING_MS 200
#define NO_DEADLINE UINT64_MAX

/* The child's descriptors, after stdin. The last reports the outcome of its work, or why exec failed. */
enum stream {
	STREAM_OUTPUT,
	STREAM_ERRORS,
	STREAM_OUTCOME,
	STREAMS
};

#define CHILD_FD(stream) ((stream) + 1)

struct outcome {
	int result;
	struct error error;
};

struct child {
	pid_t pid;
	int status;
	size_t limit;
	bool truncated;
	int pipes[STREAMS];
	struct text texts[STREAMS];
};

#define CHILD_INIT(output_limit)                                                                             \
	{                                                                                                    \
		.status = -1, .limit = (output_limit), .pipes = { -1, -1, -1 }                               \
	}

/* Children that had not ended yet. */
static LIST(pid_t) stuck;
static pthread_mutex_t stuck_lock = PTHREAD_MUTEX_INITIALIZER;

void process_reap_later(pid_t another)
{
	pthread_mutex_lock(&stuck_lock);
	if (another)
		*list_add(&stuck) = another;
	list_remove_if(child, &stuck, waitpid(*child, NULL, WNOHANG) != 0);
	pthread_mutex_unlock(&stuck_lock);
}

static void child_free(struct child *child)
{
	for (int i = 0; i < STREAMS; i++) {
		close_fd(&child->pipes[i]);
		text_free(&child->texts[i]);
	}
}

/* In the child: a process group of its own, plain signals, and these descriptors only. */
static void isolate(int fds[CHILD_FD(STREAMS)])
{
	sigset_t none;

	setpgid(0, 0);
	for (int number = 1; number < NSIG; number++)
		signal(number, SIG_DFL);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	/* If we were started with stdin closed, one of them may sit where another belongs. */
	for (int i = 0; i < CHILD_FD(STREAMS); i++)
		fds[i] = fcntl(fds[i], F_DUPFD, CHILD_FD(STREAMS));
	for (int i = 0; i < CHILD_FD(STREAMS); i++)
		if (dup2(fds[i], i) < 0)
			_exit(EXIT_FAILURE);
	fcntl(CHILD_FD(STREAM_OUTCOME), F_SETFD, FD_CLOEXEC);
	closefrom(CHILD_FD(STREAMS));
}

/* The input goes in a memory file, so that neither side can block or break a pipe on it. */
static int open_streams(struct child *child, const char *input, int fds[CHILD_FD(STREAMS)])
{
	fds[STDIN_FILENO] = memfd_create("input", MFD_CLOEXEC);
	if (fds[STDIN_FILENO] < 0)
		return negative_errno(errno);
	TRY(write_at(fds[STDIN_FILENO], input, strlen(input), 0));
	for (int i = 0; i < STREAMS; i++) {
		int ends[2];

		if (pipe2(ends, O_CLOEXEC) < 0)
			return negative_errno(errno);
		child->pipes[i] = ends[0];
		fds[CHILD_FD(i)] = ends[1];
		fcntl(ends[0], F_SETFL, O_NONBLOCK);
	}
	return 0;
}

/* Returns twice, as fork() does: in the child, pid is 0. */
static int child_start(struct child *child, const char *input, struct error *err)
{
	int fds[CHILD_FD(STREAMS)] = { -1, -1, -1, -1 };
	struct sigaction action;
	int result = open_streams(child, input, fds);

	/* Whoever started us may have left it ignored, and then no status can be had. */
	if (sigaction(SIGCHLD, NULL, &action) == 0 && action.sa_handler == SIG_IGN)
		signal(SIGCHLD, SIG_DFL);
	process_reap_later(0);
	if (result == 0) {
		child->pid = fork();
		if (child->pid == 0) {
			isolate(fds);
			return 0;
		}
		if (child->pid < 0)
			result = negative_errno(errno);
		else
			setpgid(child->pid, child->pid);
	}
	array_each (fd, fds)
		close_fd(fd);
	return result < 0 ? error_errno(err, result, "cannot start a process") : 0;
}

/* Takes all that a pipe can hold and no more, so that an endless writer cannot keep us past the deadline. */
static void drain(struct child *child, enum stream stream)
{
	struct text *text = &child->texts[stream];
	const size_t limit = stream == STREAM_OUTCOME ? sizeof(struct outcome) : child->limit;
	char block[16384];

	if (child->pipes[stream] < 0)
		return;
	for (ssize_t left = fcntl(child->pipes[stream], F_GETPIPE_SZ), length; left > 0; left -= length) {
		length = read(child->pipes[stream], block, sizeof(block));
		if (length == 0)
			close_fd(&child->pipes[stream]);
		if (length <= 0)
			return;
		child->truncated |= (size_t)length > limit - text->length;
		text_add_bytes(text, block, MIN((size_t)length, limit - text->length));
	}
}

/* Waits for the child itself, not for the pipes: sendmail may leave a process behind that holds them. */
static bool ends_within(struct child *child, uint64_t timeout_ms)
{
	AUTO_CLOSE int pidfd = (int)syscall(SYS_pidfd_open, child->pid, 0);
	const uint64_t start = clock_ms();

	for (;;) {
		struct pollfd watched[STREAMS + 1] = { [STREAMS] = { .fd = pidfd, .events = POLLIN } };
		const uint64_t spent = clock_ms() - start;
		int status;
		const pid_t ended = waitpid(child->pid, &status, WNOHANG);

		for (int i = 0; i < STREAMS; i++) {
			drain(child, (enum stream)i);
			watched[i] = (struct pollfd){ .fd = child->pipes[i], .events = POLLIN };
		}
		if (ended > 0)
			child->status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
		if (ended != 0 || spent >= timeout_ms)
			return ended != 0;

		const uint64_t longest = pidfd < 0 ? TICK_MS : INT_MAX;

		poll(watched, ARRAY_SIZE(watched), (int)MIN(timeout_ms - spent, longest));
	}
}

static int child_finish(struct child *child, const char *what, uint64_t timeout_ms, struct error *err)
{
	if (ends_within(child, timeout_ms ?: NO_DEADLINE))
		return 0;
	kill(-child->pid, SIGKILL);
	kill(child->pid, SIGKILL);
	if (!ends_within(child, DYING_MS))
		process_reap_later(child->pid);
	child->status = -1;

	const struct strbuf limit =
		timeout_ms % 1000 ? strbuf("%" PRIu64 " ms", timeout_ms) : duration_text(timeout_ms / 1000);

	error_set(err, ERROR_FAILED, "timeout", "%s did not answer within %s", printable(what).text,
		  limit.text);
	return -ETIMEDOUT;
}

static bool child_outcome(const struct child *child, struct outcome *outcome)
{
	const struct text *text = &child->texts[STREAM_OUTCOME];

	if (text->length != sizeof(*outcome))
		return false;
	memcpy(outcome, text->data, sizeof(*outcome));
	return true;
}

/* An error's code points to a literal, which lies at the same address in the parent. */
static _Noreturn void report(const struct outcome *outcome)
{
	_exit(write_all(CHILD_FD(STREAM_OUTCOME), outcome, sizeof(*outcome)) < 0 ? EXIT_FAILURE
										 : EXIT_SUCCESS);
}

/* exec takes words that it may write to. The copy ends with NULL too. */
static string_list copy_argv(const char *const *argv)
{
	string_list copy = { 0 };

	while (*argv)
		strings_add(&copy, *argv++);
	*list_add(&copy) = NULL;
	return copy;
}

static _Noreturn void execute(const struct process_request *request)
{
	struct outcome outcome = { 0 };
	const string_list argv = copy_argv(request->argv);

	/* cron and udev give a PATH without sbin, or none. */
	putenv(xasprintf("PATH=%s:" SBIN_PATH, getenv("PATH") ?: _PATH_DEFPATH));
	for (const char *const *setting = request->environment; setting && *setting; setting++)
		putenv(xstrdup(*setting));
	if (request->ends_with_us)
		prctl(PR_SET_PDEATHSIG, SIGKILL);
	execvp(argv.items[0], argv.items);

	const int number = errno;

	outcome.result = error_errno(&outcome.error, number, "cannot run %s", printable(argv.items[0]).text);
	if (number == EACCES)
		error_set_hint(&outcome.error, "Check that it is a program and is marked executable.");
	report(&outcome);
}

int process_run(const struct process_request *request, struct process_result *result, struct error *err)
{
	AUTO(child_free)
	struct child child = CHILD_INIT(request->output_limit ?: PROCESS_DEFAULT_OUTPUT_LIMIT);
	struct outcome outcome;

	*result = (struct process_result){ .status = -1 };
	TRY(child_start(&child, request->input ?: "", err));
	if (child.pid == 0)
		execute(request);

	const int finished = child_finish(&child, request->argv[0], request->timeout_ms, err);

	if (child_outcome(&child, &outcome)) {
		*err = outcome.error;
		return outcome.result;
	}
	result->status = child.status;
	result->output = TAKE(child.texts[STREAM_OUTPUT]);
	result->errors = TAKE(child.texts[STREAM_ERRORS]);
	result->truncated = child.truncated;
	return finished;
}

int process_do(const char *const *argv, struct text *output, struct error *err)
{
	const struct process_request request = { .argv = argv,
						 .environment = (const char *[]){ "LC_ALL=C", NULL } };
	AUTO(process_result_free) struct process_result result = { 0 };

	TRY(process_run(&request, &result, err));
	if (output)
		*output = TAKE(result.output);
	return process_check(&request, &result, err);
}

int process_check(const struct process_request *request, const struct process_result *result,
		  struct error *err)
{
	if (result->status == 0)
		return 0;

	AUTO_FREE char *errors = xstrdup(text_string(&result->errors));
	const char *trimmed = string_trim(errors);
	const char *newline = strrchr(trimmed, '\n');

	return error_fail(err, "helper-failed", "%s ended with status %d%s%s",
			  printable(request->argv[0]).text, result->status, *trimmed ? ": " : "",
			  printable(newline ? newline + 1 : trimmed).text);
}

bool process_succeeds(const char *const *argv, uint64_t timeout_ms)
{
	const struct process_request request = { .argv = argv, .timeout_ms = timeout_ms };
	AUTO(process_result_free) struct process_result result = { 0 };

	return process_run(&request, &result, IGNORED) == 0 && result.status == 0;
}

void process_result_free(struct process_result *result)
{
	text_free(&result->output);
	text_free(&result->errors);
}

static _Noreturn void perform(process_work *work, const void *argument)
{
	struct outcome outcome = { 0 };
	struct text reply = { 0 };

	outcome.result = work(argument, &reply, &outcome.error);
	if (write_all(CHILD_FD(STREAM_OUTPUT), reply.data, reply.length) < 0)
		_exit(EXIT_FAILURE);
	report(&outcome);
}

int process_call(const char *what, process_work *work, const void *argument, uint64_t timeout_ms,
		 struct text *reply, struct error *err)
{
	AUTO(child_free) struct child child = CHILD_INIT(SIZE_MAX);
	struct outcome outcome;

	TRY(child_start(&child, "", err));
	if (child.pid == 0)
		perform(work, argument);
	TRY(child_finish(&child, what, timeout_ms, err));
	if (!child_outcome(&child, &outcome))
		return error_fail(err, "helper-failed", "the process for %s ended early, with status %d",
				  printable(what).text, child.status);
	if (outcome.error.kind != ERROR_NONE)
		*err = outcome.error;
	if (reply) {
		text_free(reply);
		*reply = TAKE(child.texts[STREAM_OUTPUT]);
	}
	return outcome.result;
}

bool environment_says(const char *name)
{
	return streq(getenv(name) ?: "", "1");
}

/* The caller may have threads, so the child makes only system calls. */
int process_detach(const char *const *argv, struct error *err)
{
	/* By its path, so that the process has our name. One that was replaced meanwhile has none. */
	AUTO_FREE char *program = realpath("/proc/self/exe", NULL);
	AUTO(strings_free) string_list words = copy_argv(argv);
	const pid_t child = fork();
	int status = 0;
	sigset_t none;

	if (child < 0)
		return error_errno(err, errno, "cannot start a helper");
	if (child) {
		waitpid(child, &status, 0);
		return status ? error_fail(err, "no-helper", "cannot start a helper") : 0;
	}

	const pid_t helper = setsid() < 0 || chdir("/") < 0 ? -1 : fork();

	if (helper)
		_exit(helper < 0);
	for (int fd = 0, null = open("/dev/null", O_RDWR); fd <= STDERR_FILENO; fd++)
		dup2(null, fd);
	closefrom(STDERR_FILENO + 1);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	execv(program ?: "/proc/self/exe", words.items);
	_exit(1);
}

static const int ending_signals[] = { SIGINT, SIGHUP, SIGTERM };
volatile sig_atomic_t ending_signal;

static void note_signal(int number)
{
	ending_signal = number;
}

static void mask_signals(int how)
{
	sigset_t signals;

	sigemptyset(&signals);
	array_each (number, ending_signals)
		sigaddset(&signals, *number);
	sigprocmask(how, &signals, NULL);
}

void signals_hold(void)
{
	mask_signals(SIG_BLOCK);
}

void signals_catch(bool catches)
{
	ending_signal = 0;
	array_each (number, ending_signals) {
		struct sigaction before;

		if (sigaction(*number, NULL, &before) == 0 && before.sa_handler != SIG_IGN)
			signal(*number, catches ? note_signal : SIG_DFL);
	}
	mask_signals(SIG_UNBLOCK);
}

int signal_await(uint64_t milliseconds)
{
	const struct timespec limit = { (time_t)(milliseconds / 1000),
					(long)(milliseconds % 1000) * 1000000 };
	sigset_t awaited;

	sigemptyset(&awaited);
	sigaddset(&awaited, SIGUSR1);
	array_each (number, ending_signals)
		sigaddset(&awaited, *number);
	sigprocmask(SIG_BLOCK, &awaited, NULL);

	const int signal = sigtimedwait(&awaited, NULL, &limit);

	return MAX(signal, 0);
}
