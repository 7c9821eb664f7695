/* Stopping an array in mid-reshape and starting it again, for what the kernel does only at a start. */
#include "grow/op_run.h"

#include "assemble/op.h"
#include "block/disk.h"
#include "md/md.h"

int check_restartable(const struct array *array, struct error *err)
{
	struct disk disk;

	disk_by_name(array->node, &disk);

	const struct strbuf holder = disk_holder(&disk, NULL);

	if (!holder.text[0])
		return 0;
	return with_hint(
		error_busy(err, "%s is %s, and has to be stopped for a moment", array->device, holder.text),
		err, "Release it first. To see what is on it: lsblk %s", array->device);
}

static int start_held(struct context *context, const struct array *array, const char *backup, bool reversed,
		      struct error *err)
{
	struct assemble_request request = {
		.target = array_path(array),
		.uuid = array->uuid,
		.options = { .degraded = true,
			     .restart = { .backup_file = backup, .revert = reversed, .hold = true } },
	};

	list_each (member, &array->members)
		if (!member_is_out(member) && !member->disk.gone)
			strings_add(&request.devices, member->disk.path);

	const int result = op_assemble(context, &request, err);

	strings_free(&request.devices);
	return result;
}

int restart_held(struct context *context, const struct array *array, const char *backup, bool reversed,
		 struct error *err)
{
	AUTO(lock_scope_end) struct lock_scope scope = { 0 };
	struct error second;

	TRY(lock_scope_begin(context, &scope, err));
	TRY(op_stop(context, array->node, err));
	if (start_held(context, array, backup, reversed, err) == 0)
		return 0;
	if (start_held(context, array, backup, false, &second) < 0)
		error_add_line(err, "and it could not be started again: %s", second.message);
	return -EIO;
}

bool awaits_restart(const struct array *array)
{
	const uint64_t position = array->reshape_position;
	uint64_t limit;

	return array->reshaping && reshape_needs_restart(&array->shape, &array->new_shape) &&
	       (!position || position >= array->sectors) &&
	       md_get_u64(array->node, "sync_max", &limit) == 0 && !limit;
}
