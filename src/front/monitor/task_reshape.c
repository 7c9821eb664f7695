/* Supervises the RAID4, 5 and 6 reshapes that no helper runs, such as another program's. */
#include "grow/op.h"
#include "monitor/task.h"
#include "reshape/driver_stuck.h"

#define LOOK_EVERY_MS 2000

static array_list seen_arrays;

static bool lacks_helper(const struct array *array)
{
	return array->reshaping && level_has_parity(array->shape.level) &&
	       array->metadata == METADATA_NATIVE && !job_lock_read(&array->uuid).is_held;
}

static void conclude(struct daemon *daemon, const struct array *seen, const struct array *reshaping)
{
	AUTO(array_free) struct array array = array_copy(seen);
	struct error err = { 0 };

	if (array.state == ARRAY_INACTIVE || array.reshaping || array.metadata != METADATA_NATIVE ||
	    job_lock_read(&array.uuid).is_held)
		return;
	if (reshape_conclude(daemon_context(daemon), &array, reshaping, &err) < 0)
		daemon_log(daemon, SEVERITY_WARNING, "after the reshape of %s: %s",
			   printable(seen->name).text, err.message);
}

static const struct array *as_seen(const struct array *array)
{
	return list_find(earlier, &seen_arrays, uuid_equal(&earlier->uuid, &array->uuid));
}

static void record_members(struct daemon *daemon)
{
	array_list now = { 0 };

	list_each (array, daemon_arrays(daemon)) {
		const struct array *earlier = as_seen(array);
		AUTO(array_free) struct array current = array_copy(array);

		rewrite_if_owed(&current);
		/* A short reshape can begin and end between two looks. */
		if (earlier && earlier->reshaping)
			conclude(daemon, array, earlier);
		else if (array->last_action == SYNC_RESHAPE &&
			 (!earlier || !shape_equal(&earlier->shape, &array->shape)))
			conclude(daemon, array, &(struct array){ 0 });
		/* A helper sees to the spares of its own reshape. */
		if (!array->reshaping || !job_lock_read(&array->uuid).exists)
			*list_add(&now) = array_copy(array);
		if (lacks_helper(array))
			daemon_set_timer(daemon, LOOK_EVERY_MS);
	}
	arrays_free(&seen_arrays);
	seen_arrays = now;
}

static void clear_blockages(struct daemon *daemon)
{
	list_each (array, daemon_arrays(daemon)) {
		if (!lacks_helper(array))
			continue;
		blockage_clear(array->node, NULL);
		daemon_set_timer(daemon, LOOK_EVERY_MS);
	}
}

static void on_start(struct daemon *daemon)
{
	record_members(daemon);
	clear_blockages(daemon);
}

static void on_stop(struct daemon *daemon UNUSED)
{
	arrays_free(&seen_arrays);
}

static const struct task reshape_task = { .name = "reshape",
					  .start = on_start,
					  .changed = record_members,
					  .tick = record_members,
					  .timer = clear_blockages,
					  .stop = on_stop };

DAEMON_TASK(reshape_task);
