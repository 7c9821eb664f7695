/*
 * The usual order is load, suspend, resume. Some kernels' dm-integrity then works from a header that it read
 * too early: it computes no checksums for new space, and computes anew some that it should verify.
 */
#include "block/mapping.h"

#include "block/stack.h"
#include "os/file.h"
#include "os/process.h"
#include "os/resident.h"

#include <fcntl.h>
#include <linux/dm-ioctl.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>

/* A mapping writes its whole journal as it is suspended. */
#define RELOAD_TIMEOUT_MS 120000

struct table {
	struct dm_ioctl head;
	struct dm_target_spec target;
	struct strbuf parameters;
};

/* The calls are bare, since libdevmapper may wait for udevd or the root filesystem, and they for the mapping.
 */
static int call(int control, unsigned long command, struct table table, uint32_t flags)
{
	table.head.flags = flags;
	return ioctl(control, command, &table) < 0 ? negative_errno(errno) : 0;
}

static int open_control(void)
{
	return open("/dev/" DM_DIR "/" DM_CONTROL_NODE, O_RDWR | O_CLOEXEC);
}

static int reload(const void *argument, UNUSED struct text *reply, struct error *err)
{
	const struct table *table = argument;
	AUTO_CLOSE int control = open_control();

	if (control < 0)
		return error_errno(err, errno, "cannot reach device-mapper");
	signals_hold();
	resident_lock();
	prctl(PR_SET_IO_FLUSHER, 1, 0, 0, 0);

	const int loaded = call(control, DM_DEV_SUSPEND, *table, DM_SUSPEND_FLAG | DM_SKIP_LOCKFS_FLAG)
				   ?: call(control, DM_TABLE_LOAD, *table, 0);
	const int resumed = call(control, DM_DEV_SUSPEND, *table, 0);

	return loaded || resumed ? error_errno(err, loaded ?: resumed, "the kernel refuses its new table")
				 : 0;
}

/* A child does the work and its parent resumes the mapping too, so that it takes two kills to leave it
 * suspended. */
int mapping_reload(const char *node, const char *type, uint64_t sectors, const char *parameters,
		   struct error *err)
{
	struct table table = {
		.head = { .version = { DM_VERSION_MAJOR },
			  .data_size = sizeof(table),
			  .data_start = offsetof(struct table, target),
			  .target_count = 1 },
		.target = { .length = sectors },
		.parameters = strbuf("%s", parameters),
	};

	STRING_SET(table.head.name, stack_attribute(node, "dm/name").text);
	STRING_SET(table.target.target_type, type);

	AUTO_CLOSE int control = open_control();
	const int result =
		process_call(strbuf("/dev/%s", node).text, reload, &table, RELOAD_TIMEOUT_MS, NULL, err);

	if (result < 0 && result != -ETIMEDOUT)
		call(control, DM_DEV_SUSPEND, table, 0);
	return result;
}
