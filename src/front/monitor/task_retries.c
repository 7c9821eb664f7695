/* Frees the readers and the syncs of an array on which the kernel retries a bad sector without end. */
#include "engine/hung.h"
#include "md/kernel_log.h"
#include "md/md.h"
#include "model/bad_blocks.h"
#include "monitor/task.h"
#include "os/file.h"

#include <poll.h>

static int log_fd = -1;

static void free_all(struct daemon *daemon)
{
	list_each (seen, daemon_arrays(daemon)) {
		AUTO(array_free) struct array array = { 0 };

		if (level_has_parity(seen->shape.level) && md_read_array(seen->node, &array, IGNORED) == 0)
			retries_end(&array);
	}
}

static void on_start(struct daemon *daemon)
{
	log_fd = kernel_log_open();
	daemon_set_fd(daemon, log_fd, POLLIN);
	free_all(daemon);
}

static void on_log(struct daemon *daemon)
{
	struct kernel_line line;
	struct failed_read read;
	bool has_failures = false;

	while (kernel_log_next(log_fd, &line))
		has_failures |= failed_read_parse(line.text, &read) && !read.is_lead;
	if (has_failures)
		free_all(daemon);
}

static void on_stop(UNUSED struct daemon *daemon)
{
	close_fd(&log_fd);
}

static const struct task retries_task = {
	.name = "retries", .has_own_thread = true, .start = on_start, .ready = on_log, .stop = on_stop
};

DAEMON_TASK(retries_task);
