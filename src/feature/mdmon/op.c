#include "mdmon/op.h"

#include "block/disk.h"
#include "md/md.h"
#include "mdmon/op_serve.h"
#include "mdmon/sys_log.h"
#include "os/clock.h"
#include "os/file.h"
#include "os/resident.h"
#include "os/sysfs.h"
#include "os/systemd.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define START_LOCK_TIMEOUT_MS 60000
/* For the volumes to go clean after SIGTERM, which a steady writer prevents. */
#define ENDING_MS 3000
#define PREDECESSOR_ENDING_MS 8000
#define PREDECESSOR_DYING_MS 30000
#define REPLY_TIMEOUT_MS 3000
#define START_TIME_FIELD 22
#define SURVEY_TIMEOUT_MS 2000

static bool is_container(const char *node)
{
	enum container_format format;

	return container_read_format(node, &format);
}

int mdmon_resolve(const char *word, struct strbuf *container, struct error *err)
{
	struct disk disk;

	*container = strbuf("%s", word);
	if (strchr(word, '/') || !is_container(word)) {
		const struct strbuf path = strbuf("%s%s", strchr(word, '/') ? "" : "/dev/md/", word);

		*container = strbuf(
			"%s", disk_by_path(path.text, &disk, IGNORED) == 0 && disk.number ? disk.name : "");
	}
	if (container->text[0] && is_container(container->text))
		return 0;
	return with_hint(
		error_refuse(err, "not-a-container", "%s is no IMSM or DDF container", printable(word).text),
		err, "To list them: mdkeep status");
}

string_list mdmon_containers(void)
{
	AUTO(strings_free) string_list nodes = md_nodes();
	string_list found = { 0 };

	list_each (node, &nodes)
		if (is_container(*node) && mdmon_is_needed(*node))
			strings_add(&found, *node);
	return found;
}

static int refuse_second(const char *container, struct error *err)
{
	if (mdmon_find(container, NULL) == MDMON_NONE)
		return 0;
	error_set(err, ERROR_REFUSED, "monitored", "/dev/%s has a metadata monitor already", container);
	error_set_hint(err, "To replace it: mdkeep mdmon --takeover %s", container);
	return -EEXIST;
}

/* A thread of a process that was killed may still be in a write. */
static bool has_threads_left(pid_t pid)
{
	struct stat status;

	return stat(strbuf("/proc/%d/task", (int)pid).text, &status) == 0 && status.st_nlink > 3;
}

static int end_predecessor(const char *container, struct error *err)
{
	struct backoff ending = backoff_for(PREDECESSOR_ENDING_MS), dying = backoff_for(PREDECESSOR_DYING_MS);
	pid_t pid = 0, last = 0;

	while (mdmon_find(container, &pid) != MDMON_NONE) {
		if (pid <= 0)
			return error_errno(err, EACCES, "cannot read %s", mdmon_path(container, "pid").text);
		/* mdadm's notices SIGTERM only when it wakes. */
		kill(pid, pid == last ? SIGUSR1 : SIGTERM);
		last = pid;
		if (backoff_wait(&ending))
			continue;
		kill(pid, SIGKILL);
		if (!backoff_wait(&dying))
			return error_busy(err, "the metadata monitor of /dev/%s, process %d, does not end",
					  container, (int)pid);
	}
	for (dying = backoff_for(ENDING_MS); last && has_threads_left(last) && backoff_wait(&dying);)
		continue;
	return 0;
}

/* The monitor that runs may be in the middle of a write. */
static int check_can_serve(struct mdmon *mdmon, struct error *err)
{
	struct backoff backoff = backoff_for(SURVEY_TIMEOUT_MS);
	int result;

	while ((result = mdmon_survey(mdmon, err)) < 0 && backoff_wait(&backoff))
		continue;
	return result;
}

static int become_monitor(struct mdmon *mdmon, bool takes_over, struct error *err)
{
	const char *container = mdmon->held.node;
	const struct strbuf pid = strbuf("%d\n", (int)getpid());
	struct backoff backoff = backoff_for(START_LOCK_TIMEOUT_MS);

	while (mdmon_try_lock(mdmon->locks, MDMON_LOCK_START) < 0)
		if (!backoff_wait(&backoff))
			return error_busy(err, "another metadata monitor of /dev/%s is starting", container);
	if (!takes_over)
		TRY(refuse_second(container, err));
	if (mdmon_find(container, NULL) != MDMON_NONE)
		TRY(check_can_serve(mdmon, err));
	TRY(end_predecessor(container, err));
	TRY(clients_listen(&mdmon->clients, container, err));
	TRY(file_replace(mdmon_path(container, "pid").text, pid.text, strlen(pid.text), 0644, err));
	mdmon_unlock(mdmon->locks, MDMON_LOCK_START);
	return 0;
}

static bool owns_pid_file(const char *container)
{
	pid_t pid = 0;

	return mdmon_find(container, &pid) == MDMON_OURS && pid == getpid();
}

static void remove_pid_and_socket(const char *container)
{
	if (!owns_pid_file(container))
		return;
	unlink(mdmon_path(container, "sock").text);
	unlink(mdmon_path(container, "pid").text);
}

/* mdadm holds the container while it starts a volume, and counts on the monitor that it has seen. */
static bool leave_if_unneeded(const struct mdmon *mdmon)
{
	const char *container = mdmon->held.node;

	if (mdmon->volumes.count || mdmon->is_paused)
		return false;

	const bool exists = is_container(container);
	AUTO_CLOSE int claim =
		exists ? open(strbuf("/dev/%s", container).text, O_RDONLY | O_EXCL | O_CLOEXEC) : -1;

	if ((exists && claim < 0 && errno == EBUSY) || mdmon_is_needed(container))
		return false;
	remove_pid_and_socket(container);
	return true;
}

static bool may_end(const struct mdmon *mdmon)
{
	return mdmon->ending_since_ms && (mdmon->is_paused || mdmon_is_at_rest(mdmon) ||
					  clock_ms() - mdmon->ending_since_ms > ENDING_MS);
}

/* Rounded up; UINT64_MAX if it is unknown. */
static uint64_t age_ms(pid_t pid)
{
	char text[1024];
	struct timespec now;

	sysfs_text(AT_FDCWD, strbuf("/proc/%d/stat", (int)pid).text, text, sizeof(text));

	const char *field = strrchr(text, ')');

	for (int i = 2; field && i < START_TIME_FIELD; i++)
		field = strchr(field + 1, ' ');
	if (!field || clock_gettime(CLOCK_BOOTTIME, &now) < 0)
		return UINT64_MAX;
	return (uint64_t)now.tv_sec * 1000 + divide_up((uint64_t)now.tv_nsec, 1000000) -
	       strtoull(field, NULL, 10) * 1000 / (uint64_t)sysconf(_SC_CLK_TCK);
}

/* mdadm's mdmon reads the metadata and replaces the pid file before it sends the signal. */
static bool hand_over_if_replaced(struct mdmon *mdmon)
{
	pid_t successor;

	if (!mdmon->ending_since_ms || mdmon_find(mdmon->held.node, &successor) != MDMON_FOREIGN)
		return false;
	mdmon_hand_over(mdmon, clock_ms() - MIN(clock_ms(), age_ms(successor)));
	return true;
}

static int serve(struct mdmon *mdmon, struct error *err)
{
	while (!hand_over_if_replaced(mdmon)) {
		const uint64_t began_ms = clock_ms();

		TRY(mdmon_pass(mdmon, err));

		const bool ends = may_end(mdmon) || leave_if_unneeded(mdmon);

		clients_reply(&mdmon->clients, mdmon_has_pending_writes(mdmon) && !ends
						       ? began_ms - MIN(began_ms, REPLY_TIMEOUT_MS)
						       : began_ms);
		if (ends)
			return 0;
		mdmon_sleep(mdmon);
	}
	return 0;
}

static int run(const char *container, bool takes_over, struct error *err)
{
	AUTO(mdmon_close) struct mdmon mdmon = { 0 };

	TRY(mdmon_open(&mdmon, container, err));

	const int locked = resident_lock_for_io();

	if (locked < 0)
		return error_errno(err, locked, "cannot lock the metadata monitor in memory");
	prctl(PR_SET_NAME, MDMON_PROCESS_NAME);
	TRY(become_monitor(&mdmon, takes_over, err));
	return serve(&mdmon, err);
}

int op_mdmon_run(const char *container, bool takes_over, struct error *err)
{
	const int result = run(container, takes_over, err);

	if (result < 0 && result != -EEXIST) {
		mdmon_log(LOG_ERR, container, "%s", err->message);
		(void)file_replace(mdmon_path(container, "error").text, err->message, strlen(err->message),
				   0600, IGNORED);
		remove_pid_and_socket(container);
	}
	return result;
}

int op_mdmon_detach(const char *container, bool takes_over, struct mdmon_launch how, struct error *err)
{
	if (geteuid() != 0)
		return error_errno(err, EPERM, "cannot start a metadata monitor");
	if (!takes_over)
		TRY(refuse_second(container, err));
	/*
	 * A unit that runs cannot be started, and a restart would leave the volumes without a monitor
	 * meanwhile.
	 */
	if (!how.is_direct && systemd_is_usable() && mdmon_find(container, NULL) == MDMON_OURS)
		TRY(mdmon_launch(container, (struct mdmon_launch){ .is_direct = true, .is_offroot = true },
				 err));
	return mdmon_launch(container, how, err);
}
