#include "engine/mdmon.h"

#include "engine/mdmon_protocol.h"
#include "md/md.h"
#include "os/clock.h"
#include "os/file.h"
#include "os/process.h"
#include "os/sysfs.h"
#include "os/systemd.h"
#include "state/paths.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

/* A pass may have to give up on a hung disk first. */
#define REPLY_TIMEOUT_S 60
#define START_TIMEOUT_MS 45000
#define UNIT_RETRY_MS 2000
#define PAUSE_TIMEOUT_MS 30000

/* The kernel drops a process's lock when any of its descriptors of the file is closed, so there is only one.
 */
static struct {
	int locks;
	char container[DISK_NAME_BYTES];
} paused = { .locks = -1 };

enum mdmon_owner mdmon_find(const char *container, pid_t *pid)
{
	struct strbuf name;
	uint64_t number;
	const int result = sysfs_number(AT_FDCWD, mdmon_path(container, "pid").text, &number);

	if (result == -EACCES)
		return MDMON_UNKNOWN;
	if (result < 0 || number == 0 || number > INT32_MAX)
		return MDMON_NONE;
	/* The file outlives a monitor that is killed. One that has died but is not yet reaped has no
	 * arguments. */
	if (sysfs_read(AT_FDCWD, strbuf("/proc/%d/cmdline", (int)number).text, name.text,
		       sizeof(name.text)) <= 0 ||
	    sysfs_text(AT_FDCWD, strbuf("/proc/%d/comm", (int)number).text, name.text, sizeof(name.text)) <
		    0 ||
	    !strstr(name.text, "mdmon"))
		return MDMON_NONE;
	if (pid)
		*pid = (pid_t)number;
	return streq(name.text, MDMON_PROCESS_NAME) ? MDMON_OURS : MDMON_FOREIGN;
}

bool mdmon_serves(const char *node, const char *container, uint32_t *index)
{
	struct strbuf version, action;
	uint32_t number;

	if (md_get(node, "metadata_version", &version) < 0)
		return false;

	const char *place =
		after_prefix(version.text, "external:/") ?: after_prefix(version.text, "external:-");

	return place &&
	       parse_u32(after_prefix(place, strbuf("%s/", container).text) ?: "", index ?: &number) &&
	       md_get(node, "sync_action", &action) == 0;
}

bool mdmon_is_needed(const char *container)
{
	AUTO(strings_free) string_list nodes = md_nodes();

	return list_any(node, &nodes, mdmon_serves(*node, container, NULL));
}

static int exchange(const char *container)
{
	AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	const struct sockaddr_un address = mdmon_address(container);
	struct strbuf reply;
	int32_t length;

	if (fd < 0)
		return negative_errno(errno);
	mdmon_limit_waits(fd, REPLY_TIMEOUT_S);
	if (connect(fd, (const struct sockaddr *)&address, sizeof(address)) < 0)
		return errno == ENOENT || errno == ECONNREFUSED ? -ESRCH : negative_errno(errno);
	/* mdadm's reads /proc/mdstat only if it is asked to. */
	TRY(mdmon_send(fd, MDMON_RESCAN, NULL));
	TRY(mdmon_receive(fd, &length, reply.text, sizeof(reply.text)));
	TRY(mdmon_send(fd, MDMON_PING, NULL));
	return mdmon_receive(fd, &length, reply.text, sizeof(reply.text));
}

static int ping(const char *container, struct error *err)
{
	/* The socket outlives a monitor that was killed while one of its threads hangs. */
	const int result = mdmon_find(container, NULL) == MDMON_NONE ? -ESRCH : exchange(container);

	/* A monitor that ends hangs up on those who wait. */
	if (result == -ESRCH || result == -ECONNRESET || result == -EPIPE) {
		error_set(err, ERROR_FAILED, "no-mdmon", "no metadata monitor runs for /dev/%s", container);
		error_set_hint(err, "Start it: mdkeep mdmon %s", container);
		return -ESRCH;
	}
	if (result < 0)
		return error_errno(err, result, "the metadata monitor of /dev/%s does not answer", container);
	return 0;
}

static void end_pause(const char *container)
{
	if (streq(paused.container, container))
		close_fd(&paused.locks);
}

int mdmon_ping(const char *container, struct error *err)
{
	end_pause(container);
	return ping(container, err);
}

static bool start_unit(const char *container)
{
	return systemd_queue(
		"start",
		strbuf("mdkeep-mdmon%s@%s.service", in_initramfs() ? "-initrd" : "", container).text);
}

static int detach(const char *container, bool is_offroot, struct error *err)
{
	const char *name = is_offroot ? "@dmon" : "mdmon";

	return process_detach((const char *[]){ name, "--foreground", "--takeover", container, NULL }, err);
}

int mdmon_launch(const char *container, struct mdmon_launch how, struct error *err)
{
	const struct strbuf error_path = mdmon_path(container, "error");
	struct backoff backoff = backoff_for(START_TIMEOUT_MS);
	pid_t before = 0, pid = 0;
	struct strbuf problem;

	mdmon_find(container, &before);
	unlink(error_path.text);

	const bool is_unit = !how.is_direct && start_unit(container);

	if (!is_unit)
		TRY(detach(container, how.is_offroot, err));
	for (uint64_t asked_ms = clock_ms(); backoff_wait(&backoff);) {
		const int result = mdmon_find(container, &pid) == MDMON_OURS && pid != before
					   ? ping(container, err)
					   : -ESRCH;

		if (result != -ESRCH ||
		    (!mdmon_is_needed(container) && mdmon_find(container, NULL) != MDMON_FOREIGN))
			return result == -ESRCH ? 0 : result;
		if (sysfs_text(AT_FDCWD, error_path.text, problem.text, sizeof(problem.text)) == 0)
			return error_fail(err, "no-mdmon",
					  "the metadata monitor of /dev/%s did not start: %s", container,
					  problem.text);
		/* The unit's last process may only just have been ending. */
		if (is_unit && clock_ms() - asked_ms > UNIT_RETRY_MS && start_unit(container))
			asked_ms = clock_ms();
	}
	return with_hint(
		error_fail(err, "no-mdmon", "the metadata monitor of /dev/%s did not start", container), err,
		"See why: mdkeep mdmon --foreground %s", container);
}

/* As the unit does, so that a root filesystem can be written until the end of a shutdown. */
static int launch(const char *container, struct error *err)
{
	return mdmon_launch(container, (struct mdmon_launch){ .is_offroot = true }, err);
}

int mdmon_start(const char *container, struct error *err)
{
	const int result = mdmon_ping(container, err);

	if (result != -ESRCH)
		return result;
	return environment_says("MDADM_NO_MDMON") || !mdmon_is_needed(container) ? 0 : launch(container, err);
}

int mdmon_take_over(const char *container, struct error *err)
{
	if (mdmon_find(container, NULL) != MDMON_FOREIGN)
		return mdmon_start(container, err);
	end_pause(container);
	return launch(container, err);
}

static int take_pause_lock(const char *container, struct error *err)
{
	AUTO_CLOSE int locks = mdmon_open_locks(container);
	struct backoff backoff = backoff_for(PAUSE_TIMEOUT_MS);
	int result = locks;

	while (locks >= 0 && (result = mdmon_try_lock(locks, MDMON_LOCK_PAUSE)) == -EAGAIN &&
	       backoff_wait(&backoff))
		continue;
	if (result == -EAGAIN)
		return with_hint(error_busy(err, "another mdkeep is changing /dev/%s", container), err,
				 "Try again when it has finished.");
	if (result < 0)
		return error_errno(err, result, "cannot lock %s", mdmon_path(container, "lock").text);
	paused.locks = take_fd(&locks);
	STRING_SET(paused.container, container);
	return 0;
}

int mdmon_pause(struct mdmon_pause *pause, const char *container, struct error *err)
{
	if (paused.locks >= 0)
		return streq(paused.container, container)
			       ? 0
			       : error_fail(err, "bug", "/dev/%s is being changed already", paused.container);
	TRY(mdmon_take_over(container, err));
	TRY(take_pause_lock(container, err));

	/* A monitor that starts from now on finds the lock, and writes nothing. */
	int result = ping(container, err);

	if (mdmon_find(container, NULL) == MDMON_FOREIGN)
		result = with_hint(
			error_busy(err, "mdadm's mdmon still writes the metadata of /dev/%s", container), err,
			"Replace it: mdkeep mdmon --takeover %s", container);
	if (result < 0 && result != -ESRCH) {
		end_pause(container);
		return result;
	}
	pause->is_taken = true;
	return 0;
}

void mdmon_resume(struct mdmon_pause *pause)
{
	if (TAKE(pause->is_taken) && paused.locks >= 0)
		mdmon_ping(paused.container, IGNORED);
}
