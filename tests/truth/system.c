/* Files, child processes, time and seeded draws. */
#include "truth.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define LIMIT_MS 60000
/* How long a sync stays held, and a disk hung, once a verb or a next command has begun. */
#define HOLD_MS 1000
#define MOST_WORDS 40

static uint64_t generator;

char *text(const char *format, ...)
{
	va_list arguments;
	char *result;

	va_start(arguments, format);
	if (vasprintf(&result, format, arguments) < 0)
		abort();
	va_end(arguments);
	return result;
}

static char *read_and_close(int fd)
{
	static char buffer[256 * KIB];
	const ssize_t length = fd < 0 ? 0 : pread(fd, buffer, sizeof(buffer), 0);

	if (fd >= 0)
		close(fd);
	return strndup(buffer, length <= 0 ? 0 : (size_t)length - (buffer[length - 1] == '\n'));
}

const char *file_get(const char *path)
{
	return read_and_close(open(path, O_RDONLY | O_CLOEXEC));
}

bool file_try(const char *path, const char *value)
{
	const int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0755);

	if (fd < 0)
		return false;

	const bool written = write(fd, value, strlen(value)) >= 0;

	close(fd);
	return written;
}

void file_set(const char *path, const char *value)
{
	if (!file_try(path, value))
		give_up("cannot write '%s' to %s: %m", value, path);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
	(void)status, (void)kind, (void)place;
	return remove(path);
}

void remove_tree(const char *path)
{
	if (nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS) < 0 && errno != ENOENT)
		give_up("cannot remove %s: %m", path);
}

uint64_t number_in(const char *digits)
{
	return strtoull(digits, NULL, 10);
}

uint64_t now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000;
}

bool keep_waiting(uint64_t since_ms)
{
	usleep(20000);
	return now_ms() - since_ms < LIMIT_MS;
}

void give_up(const char *format, ...)
{
	va_list arguments;
	char message[8192];

	va_start(arguments, format);
	vsnprintf(message, sizeof(message), format, arguments);
	va_end(arguments);
	printf("FAIL seed %u, the test cannot go on: %s\n%s", state->seed, message, state->story);
	state->failed = true;
	exit(2);
}

void trace(const char *format, ...)
{
	va_list arguments;

	if (!verbose)
		return;
	printf("[%8.2f] ", (double)now_ms() / 1000);
	va_start(arguments, format);
	vprintf(format, arguments);
	va_end(arguments);
	putchar('\n');
}

static int await_child(pid_t child)
{
	struct pollfd end = { .fd = (int)syscall(SYS_pidfd_open, child, 0), .events = POLLIN };
	int status = 0;

	if (state->acting && poll(&end, 1, HOLD_MS) == 0)
		sync_hold(false);
	if (state->acting)
		mappings_end_hang();

	const bool ended = poll(&end, 1, LIMIT_MS) == 1;

	close(end.fd);
	if (!ended) {
		kill(child, SIGKILL);
		return TIMED_OUT;
	}
	waitpid(child, &status, 0);
	return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

/* The output goes to files, as a helper that mdkeep leaves behind would keep a pipe open. */
struct result run_argv(const char *const *argv)
{
	const int out = memfd_create("out", MFD_CLOEXEC), err = memfd_create("err", MFD_CLOEXEC);
	posix_spawn_file_actions_t actions;
	struct result result;
	pid_t child;

	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
	posix_spawn_file_actions_adddup2(&actions, out, STDOUT_FILENO);
	posix_spawn_file_actions_adddup2(&actions, err, STDERR_FILENO);
	errno = posix_spawnp(&child, argv[0], &actions, NULL, (char *const *)(uintptr_t)argv, environ);
	if (errno)
		give_up("cannot run %s: %m", argv[0]);
	posix_spawn_file_actions_destroy(&actions);
	result.status = await_child(child);
	result.out = read_and_close(out);
	result.err = read_and_close(err);
	return result;
}

struct result run(const char *format, ...)
{
	const char *argv[MOST_WORDS + 1] = { 0 };
	va_list arguments;
	char line[1024], *rest = line;

	va_start(arguments, format);
	vsnprintf(line, sizeof(line), format, arguments);
	va_end(arguments);
	trace("%s", line);
	argv[0] = strsep(&rest, " ") ?: "";
	for (size_t i = 1; rest && i < MOST_WORDS; i++)
		argv[i] = strsep(&rest, " ");

	const struct result result = run_argv(argv);

	trace("  exit %d", result.status);
	return result;
}

/* The last step of SplitMix64. */
uint64_t mix(uint64_t value)
{
	value = (value ^ (value >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
	value = (value ^ (value >> 27)) * UINT64_C(0x94d049bb133111eb);
	return value ^ (value >> 31);
}

void draw_from(uint64_t seed)
{
	generator = mix(seed);
}

unsigned draw(size_t choices)
{
	generator += UINT64_C(0x9e3779b97f4a7c15);
	return (unsigned)(mix(generator) % choices);
}
