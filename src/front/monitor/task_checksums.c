/* Tells of checksum errors, once it is known whether md could repair them. */
#include "engine/gather.h"
#include "events/model.h"
#include "heal/op.h"
#include "md/kernel_log.h"
#include "model/checksums.h"
#include "monitor/task.h"
#include "os/file.h"
#include "state/checksum_errors.h"
#include "state/monitor.h"

#include <poll.h>

/* Longer than md takes to rewrite a block. */
#define SETTLE_MS 2500

static int log_fd = -1;
static bool is_timer_set;

static void announce(struct daemon *daemon, const struct array *array, const struct member *member)
{
	AUTO(verdict_free) struct verdict verdict = array_verdict(array);
	AUTO_FREE char *disk = disk_description(&member->disk);
	const struct checksum_errors *errors = &member->checksum_errors;
	const bool stays =
		member->uncorrected_reads || member->bad_blocks.count || !member_carries_data(member);
	const bool is_lost = !level_is_redundant(array->shape.level) || (stays && verdict.lost_sectors);

	daemon_raise(
		daemon,
		event_make("ChecksumErrors", is_lost ? SEVERITY_CRITICAL : SEVERITY_WARNING, array, member,
			   "Array %s: %s returned corrupt data (%" PRIu64 " checksum error%s, %" PRIu64
			   " in all). %s",
			   printable(array->name).text, disk, errors->unannounced,
			   plural(errors->unannounced), errors->count,
			   is_lost ? "It could not be repaired: no good copy is left, and reading it fails."
			   : stays ? "It has not been repaired, but the other members have a good copy."
				   : "It was repaired from the other members."));
}

static bool has_news(const struct array *array)
{
	return list_any(member, &array->members, member->checksum_errors.unannounced);
}

static void look_soon(struct daemon *daemon)
{
	if (!is_timer_set)
		daemon_set_timer(daemon, SETTLE_MS);
	is_timer_set = true;
}

static void look(struct daemon *daemon)
{
	is_timer_set = false;
	list_each (seen, daemon_arrays(daemon)) {
		AUTO(array_free) struct array array = { 0 };

		if (!array_checksums(seen) || gather_node(seen->node, &array, IGNORED) < 0 ||
		    !has_news(&array))
			continue;
		/* A scrub would send an alert every few seconds. Its end is a change. */
		if (array.sync.action == SYNC_CHECK && !daemon_runs_once(daemon) &&
		    list_any(member, &array.members, member->checksum_errors.is_told_of_scrub))
			continue;
		scrub_note_failed_reads(daemon_context(daemon), &array);
		/* Reading again what stays corrupt has counted more. */
		checksum_errors_recall(&array, true);
		list_each (member, &array.members)
			if (member->checksum_errors.unannounced)
				announce(daemon, &array, member);
		checksum_errors_mark(&array, MARK_ANNOUNCED);
		monitor_wake();
		/* One more look ends the time in which md's repairs are put down to these errors. */
		look_soon(daemon);
	}
}

static void on_change(struct daemon *daemon)
{
	if (list_any(array, daemon_arrays(daemon), has_news(array)))
		look_soon(daemon);
}

static void on_start(struct daemon *daemon)
{
	log_fd = kernel_log_open();
	daemon_set_fd(daemon, log_fd, POLLIN);
	look(daemon);
}

static void on_log(struct daemon *daemon)
{
	struct kernel_line line;

	/* The kernel limits the rate of either line, so one may come without the other. */
	while (kernel_log_next(log_fd, &line))
		if (after_prefix(line.text, "device-mapper: integrity: ") ||
		    (after_prefix(line.text, "md/") && strstr(line.text, "read error corrected")))
			look_soon(daemon);
}

static void on_stop(UNUSED struct daemon *daemon)
{
	close_fd(&log_fd);
}

static const struct task checksums_task = { .name = "checksums",
					    .start = on_start,
					    .changed = on_change,
					    .tick = on_change,
					    .timer = look,
					    .ready = on_log,
					    .stop = on_stop };

DAEMON_TASK(checksums_task);
