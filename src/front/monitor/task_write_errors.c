/* Fails a member that may hold old data after a write error. See array_batches_writes(). */
#include "engine/gather.h"
#include "md/kernel_log.h"
#include "member/op.h"
#include "model/bad_blocks.h"
#include "monitor/task.h"
#include "os/file.h"
#include "verdict/risk.h"

#include <poll.h>

/* The block layer logs an error before md has marked the member. */
#define MARKED_MS 50
#define RETRY_MS 2000

static int log_fd = -1;

static void fail_if_needed(struct daemon *daemon, const char *node)
{
	AUTO(array_free) struct array array = { 0 };
	struct error err = { 0 };

	if (gather_node(node, &array, IGNORED) < 0 || array.state < ARRAY_CLEAN)
		return;

	const struct member *found = list_find(member, &array.members, risk_needs_failing(&array, member));

	if (!found)
		return;
	daemon_log(daemon, SEVERITY_WARNING,
		   "failing %s: a write to it has failed, so it may return old data",
		   disk_label(&found->disk).text);
	if (op_fail(daemon_context(daemon), node, found->disk.path, &err) == 0 || err.kind == ERROR_BUSY)
		daemon_set_timer(daemon, RETRY_MS);
	else
		daemon_log(daemon, SEVERITY_WARNING, "%s", err.message);
}

static void look_at_marked(struct daemon *daemon)
{
	list_each (array, daemon_arrays(daemon))
		if (list_any(member, &array->members, member_may_lack_writes(array, member)))
			fail_if_needed(daemon, array->node);
}

/* md announces no such mark, so the last snapshot may lack it. */
static void look_at_all(struct daemon *daemon)
{
	list_each (array, daemon_arrays(daemon))
		if (array_batches_writes(array))
			fail_if_needed(daemon, array->node);
}

static void on_start(struct daemon *daemon)
{
	log_fd = kernel_log_open();
	daemon_set_fd(daemon, log_fd, POLLIN);
	look_at_marked(daemon);
}

static void on_log(struct daemon *daemon)
{
	struct kernel_line line;

	while (kernel_log_next(log_fd, &line))
		if (strstr(line.text, " error, dev ") && strstr(line.text, "(WRITE)"))
			daemon_set_timer(daemon, MARKED_MS);
}

static void on_stop(UNUSED struct daemon *daemon)
{
	close_fd(&log_fd);
}

static const struct task write_errors_task = { .name = "write-errors",
					       .start = on_start,
					       .changed = look_at_marked,
					       .tick = look_at_marked,
					       .timer = look_at_all,
					       .ready = on_log,
					       .stop = on_stop };

DAEMON_TASK(write_errors_task);
