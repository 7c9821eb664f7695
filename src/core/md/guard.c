#include "md/guard.h"

#include "md/md.h"
#include "os/clock.h"
#include "os/file.h"
#include "os/sysfs.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

/* A record is its version, then a line for each write, then a zero byte. */
#define RECORD_VERSION "guard 1"
#define RECORD_LIMIT ((size_t)1 << 18)
#define BUSY_TIMEOUT_MS 1000

enum field {
	FIELD_NODE,
	FIELD_IDENTITY,
	FIELD_ATTRIBUTE,
	FIELD_VALUE,
	FIELDS
};

static struct strbuf identity_of(const char *node)
{
	struct strbuf uuid;

	return md_get(node, "uuid", &uuid) < 0 ? strbuf("unknown") : uuid;
}

static bool split_write(struct strbuf *line, const char *fields[FIELDS])
{
	char *rest = line->text;

	for (int i = 0; i < FIELD_VALUE; i++)
		fields[i] = strsep(&rest, " ");
	fields[FIELD_VALUE] = rest;
	return rest != NULL;
}

static int put(const char *node, const char *attribute, const char *value)
{
	return streq(node, NO_NODE) ? sysfs_write(AT_FDCWD, attribute, value)
				    : md_set(node, attribute, value);
}

/* Writers may be waiting for it, so whatever failure can pass is waited out. */
static int make_write(const char *write)
{
	struct strbuf line = strbuf("%s", write);
	struct backoff backoff = backoff_for(BUSY_TIMEOUT_MS);
	const char *fields[FIELDS];
	int result;

	if (!split_write(&line, fields) ||
	    !streq(identity_of(fields[FIELD_NODE]).text, fields[FIELD_IDENTITY]))
		return 0;
	do
		result = put(fields[FIELD_NODE], fields[FIELD_ATTRIBUTE], fields[FIELD_VALUE]);
	while (result < 0 && result != -ENOENT && result != -ENODEV && result != -EINVAL &&
	       backoff_wait(&backoff));
	return result;
}

static bool write_matches(const char *write, const char *node, const char *attribute)
{
	struct strbuf line = strbuf("%s", write);
	const char *fields[FIELDS];

	return split_write(&line, fields) && (!node || streq(node, fields[FIELD_NODE])) &&
	       (!attribute || streq(attribute, fields[FIELD_ATTRIBUTE]));
}

static void replay(int record)
{
	static char content[RECORD_LIMIT + 1];
	const ssize_t length = pread(record, content, RECORD_LIMIT, 0);

	content[MAX(length, 0)] = '\0';
	if (!after_prefix(content, RECORD_VERSION "\n"))
		return;
	for (char *newline; (newline = strrchr(content, '\n')); *newline = '\0')
		make_write(newline + 1);
}

/* The arguments lie in one run of memory, which is what ps and pkill -f read. */
static void rename_self(const char *name)
{
	AUTO(text_free) struct text arguments = { 0 };

	prctl(PR_SET_NAME, name);
	if (file_read("/proc/self/cmdline", RECORD_LIMIT, &arguments, IGNORED) < 0 || !arguments.length ||
	    !streq(arguments.data, program_invocation_name))
		return;
	memset(program_invocation_name, 0, arguments.length);
	string_copy(program_invocation_name, arguments.length, name);
}

/* Under a name and in a session of its own, so that what ends the parent seldom reaches it. */
static void watch(const char *name, int parent_pipe, int only_fd)
{
	char byte;

	setsid();
	rename_self(name);
	/* Reclaiming memory must not wait for the very array that is suspended. */
	prctl(PR_SET_IO_FLUSHER, 1, 0, 0, 0);
	if (only_fd >= 0) {
		only_fd = fcntl(only_fd, F_DUPFD, 2);
		if (dup2(parent_pipe, 0) < 0 || dup2(only_fd, 1) < 0)
			_exit(EXIT_FAILURE);
		closefrom(2);
		parent_pipe = 0;
	}
	mlockall(MCL_CURRENT | MCL_FUTURE | MCL_ONFAULT);
	while (read(parent_pipe, &byte, 1) < 0 && errno == EINTR)
		continue;
}

int watchdog_start(struct watchdog *watchdog, const char *name, int only_fd, void (*clean_up)(void *argument),
		   void *argument)
{
	sigset_t all, before;
	int ends[2];

	if (pipe2(ends, O_CLOEXEC) < 0)
		return -errno;
	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, &before);

	const pid_t child = fork();
	const int number = errno;

	if (child == 0) {
		close(ends[1]);
		watch(name, ends[0], only_fd);
		clean_up(argument);
		_exit(EXIT_SUCCESS);
	}
	sigprocmask(SIG_SETMASK, &before, NULL);
	close(ends[0]);
	if (child < 0) {
		close(ends[1]);
		return -number;
	}
	*watchdog = (struct watchdog){ child, ends[1] };
	return 0;
}

void watchdog_end(struct watchdog *watchdog)
{
	if (!watchdog->child)
		return;
	kill(watchdog->child, SIGKILL);
	while (waitpid(watchdog->child, NULL, 0) < 0 && errno == EINTR)
		continue;
	close(watchdog->parent_pipe);
	*watchdog = (struct watchdog){ 0 };
}

static void replay_and_remove(void *path)
{
	replay(STDOUT_FILENO);
	unlink(path);
}

/* Parent and child share the lock, so it is free only when both are gone. */
int guard_open(struct guard *guard, const char *folder, struct error *err)
{
	if (guard->watchdog.child)
		return 0;

	AUTO_FREE char *path = xasprintf("%s/XXXXXX", folder);
	AUTO_CLOSE int record = mkostemp(path, O_CLOEXEC);
	const int result =
		record < 0 || flock(record, LOCK_EX) < 0
			? -errno
			: watchdog_start(&guard->watchdog, "md-guard", record, replay_and_remove, path);

	if (result < 0) {
		unlink(path);
		return error_errno(err, result, "cannot start a guard in %s", folder);
	}
	guard->record = take_fd(&record);
	guard->path = TAKE(path);
	return 0;
}

static int save(const struct guard *guard)
{
	AUTO(text_free) struct text content = { 0 };

	text_add(&content, RECORD_VERSION);
	list_each (write, &guard->writes)
		text_addf(&content, "\n%s", *write);
	if (content.length >= RECORD_LIMIT)
		return -EFBIG;
	return write_at(guard->record, text_string(&content), content.length + 1, 0);
}

static void drop(struct guard *guard, size_t index)
{
	free(guard->writes.items[index]);
	list_remove(&guard->writes, index);
}

int guard_defer(struct guard *guard, const char *node, const char *attribute, const char *value,
		struct error *err)
{
	strings_addf(&guard->writes, "%s %s %s %s", node, identity_of(node).text, attribute, value);

	const int result = guard->watchdog.child ? save(guard) : -EBADF;

	if (result == 0)
		return 0;
	drop(guard, guard->writes.count - 1);
	return error_errno(err, result, "cannot guard %s of %s", attribute, node);
}

int guard_set(struct guard *guard, const char *node, const char *attribute, const char *value,
	      const char *restore, struct error *err)
{
	const bool guarded = list_any(write, &guard->writes, write_matches(*write, node, attribute));

	if (!guarded)
		TRY(guard_defer(guard, node, attribute, restore, err));

	const int result = put(node, attribute, value);

	return result < 0 ? error_errno(err, result, "cannot set %s of %s to %s", attribute, node, value) : 0;
}

void guard_forget(struct guard *guard, const char *node, const char *attribute)
{
	const size_t count = guard->writes.count;

	for (size_t i = count; i-- > 0;)
		if (write_matches(guard->writes.items[i], node, attribute))
			drop(guard, i);
	if (guard->writes.count < count)
		save(guard);
}

int guard_restore(struct guard *guard, const char *node, const char *attribute)
{
	int result = 0;

	for (size_t i = guard->writes.count; i-- > 0;)
		if (write_matches(guard->writes.items[i], node, attribute))
			result = make_write(guard->writes.items[i]) ?: result;
	guard_forget(guard, node, attribute);
	return result;
}

void guard_end(struct guard *guard)
{
	if (!guard->watchdog.child)
		return;
	guard_restore(guard, NULL, NULL);
	unlink(guard->path);
	watchdog_end(&guard->watchdog);
	close(guard->record);
	free(guard->path);
	strings_free(&guard->writes);
	*guard = (struct guard){ 0 };
}

size_t guard_sweep(const char *folder)
{
	AUTO(strings_free) string_list names = { 0 };
	size_t count = 0;

	directory_list(folder, &names, IGNORED);
	list_each (name, &names) {
		AUTO_FREE char *path = xasprintf("%s/%s", folder, *name);
		AUTO_CLOSE int record = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW);
		struct stat status;

		/* An empty one may be new and not yet locked, and an unlinked one was just dealt with. */
		if (record < 0 || fstat(record, &status) < 0 || status.st_size == 0 ||
		    flock(record, LOCK_EX | LOCK_NB) < 0 || fstat(record, &status) < 0 ||
		    status.st_nlink == 0)
			continue;
		replay(record);
		unlink(path);
		count++;
	}
	return count;
}
