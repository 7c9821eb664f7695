/* Lists the bad blocks that Linux 7.3 does not: a sector that it retries without end, and the holes of a
 * RAID10. */
#include "engine/hung.h"
#include "md/kernel_log.h"
#include "md/md.h"
#include "model/bad_blocks.h"
#include "monitor/task.h"
#include "os/file.h"

#include <poll.h>

static int log_fd = -1;

static void end_all_retries(struct daemon *daemon)
{
	list_each (seen, daemon_arrays(daemon)) {
		AUTO(array_free) struct array array = { 0 };

		if (level_has_parity(seen->shape.level) && md_read_array(seen->node, &array, IGNORED) == 0)
			retries_end(&array);
	}
}

/* For a spare that the kernel took by itself. One that mdkeep adds has them listed beforehand. */
static void list_holes(struct daemon *daemon)
{
	list_each (array, daemon_arrays(daemon))
		list_each (member, &array->members) {
			if (member->state != MEMBER_REBUILDING)
				continue;

			AUTO(extents_free)
			extent_list holes = raid10_holes(array, member->slot, member->data_offset);

			list_each (hole, &holes)
				md_list_bad(array->node, &member->disk, *hole);
		}
}

static void on_start(struct daemon *daemon)
{
	log_fd = kernel_log_open();
	daemon_set_fd(daemon, log_fd, POLLIN);
	list_each (array, daemon_arrays(daemon))
		retries_end(array);
	list_holes(daemon);
}

static void on_log(struct daemon *daemon)
{
	struct kernel_line line;
	struct failed_read read;
	bool has_failures = false;

	while (kernel_log_next(log_fd, &line))
		has_failures |= failed_read_parse(line.text, &read) && !read.is_below_md;
	if (has_failures)
		end_all_retries(daemon);
}

static void on_stop(UNUSED struct daemon *daemon)
{
	close_fd(&log_fd);
}

static const struct task bad_blocks_task = { .name = "bad-blocks",
					     .has_own_thread = true,
					     .start = on_start,
					     .changed = list_holes,
					     .ready = on_log,
					     .stop = on_stop };

DAEMON_TASK(bad_blocks_task);
