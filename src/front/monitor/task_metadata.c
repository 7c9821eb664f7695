/* Keeps a copy of each array's superblocks, from which rescue can restore them. */
#include "monitor/task.h"
#include "rescue/op.h"

/* The stamps of the arrays whose copies are known to be current, so that a look at them costs nothing. */
static LIST(uint64_t) settled;
static bool has_complained;

static bool is_settled(uint64_t stamp)
{
	return list_any(known, &settled, *known == stamp);
}

static void renew_copies(struct daemon *daemon)
{
	typeof(settled) current = { 0 };
	struct error err;

	list_each (array, daemon_arrays(daemon)) {
		const uint64_t stamp = metadata_copy_stamp(array);
		const int result = is_settled(stamp) ? 0 : op_copy_metadata(array, &err);

		if (result == 0)
			*list_add(&current) = stamp;
		if (result < 0 && !has_complained)
			daemon_log(daemon, SEVERITY_WARNING, "no copy of the superblocks of %s is kept: %s",
				   array->device, err.message);
		has_complained |= result < 0;
	}
	list_clear(&settled);
	settled = current;
}

static void forget(UNUSED struct daemon *daemon)
{
	list_clear(&settled);
}

static const struct task metadata_task = { .name = "metadata",
					   .start = renew_copies,
					   .changed = renew_copies,
					   .tick = renew_copies,
					   .stop = forget };

DAEMON_TASK(metadata_task);
