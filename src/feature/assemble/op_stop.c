#include "assemble/op.h"

#include "block/disk.h"
#include "container/plan_start.h"
#include "engine/execute.h"
#include "engine/gather.h"
#include "reshape/driver_halt.h"

static int check_no_volume(const struct array *container, struct error *err)
{
	AUTO(arrays_free) array_list arrays = { 0 };

	TRY(gather_names(&arrays, err));

	const struct array *volume = list_find(array, &arrays, array_is_volume_in(array, container->node));

	if (!volume)
		return 0;
	return with_hint(error_busy(err, "%s is in use: its volume %s is not stopped",
				    printable(array_path(container)).text,
				    printable(array_path(volume)).text),
			 err, "To stop it with its volumes: mdkeep stop %s", array_word(container).text);
}

static int stop_array(struct context *context, struct array *array, const array_list *going,
		      struct error *err)
{
	AUTO(plan_free) struct plan plan = { 0 };
	AUTO(halt_end) struct halt halt = NO_HALT;
	bool in_array = false;
	struct disk disk;

	disk_by_name(array->node, &disk);

	const struct strbuf holder = disk_holder(&disk, &in_array);

	/* A dry run has left the upper array in place. */
	if (holder.text[0] && !(in_array && going && context->dry_run))
		return explain_busy(array->node, array_path(array), err);
	if (array_is_container(array) && !(going && context->dry_run))
		TRY(check_no_volume(array, err));
	TRY(halt_begin(context, array, &halt, err));
	TRY(plan_stop(array, &plan, err));
	return context_run(context, &plan, err);
}

static int stop_once(struct context *context, const char *word, struct error *err)
{
	AUTO(lock_scope_end) struct lock_scope scope = { 0 };
	AUTO(array_free) struct array array = { 0 };

	TRY(lock_scope_begin(context, &scope, err));
	TRY(gather_array(word, &array, err));
	return stop_array(context, &array, NULL, err);
}

int op_stop(struct context *context, const char *word, struct error *err)
{
	return REPLANNING(stop_once(context, word, err));
}

static int check_unused(const struct array *array, struct error *err)
{
	struct disk disk;

	disk_by_name(array->node, &disk);
	return disk_holder(&disk, NULL).text[0] ? explain_busy(array->node, array_path(array), err) : 0;
}

int op_stop_firmware(struct context *context, const struct array *named, struct error *err)
{
	AUTO(arrays_free) array_list arrays = { 0 };
	bool others_stay = false;

	TRY(gather_arrays(&arrays, err));

	struct array *container = list_find(array, &arrays, streq(array->node, named->external.container));

	if (!container)
		return op_stop(context, named->device, err);
	for (int stops = 0; stops <= 1; stops++)
		list_each (array, &arrays) {
			if (!array_is_volume_in(array, container->node))
				continue;
			if (array_is_volume(named) && !streq(array->node, named->node))
				others_stay = true;
			else
				TRY(stops ? op_stop(context, array->device, err) : check_unused(array, err));
		}
	if (others_stay)
		return 0;
	return context->dry_run ? stop_array(context, container, &arrays, err)
				: op_stop(context, container->device, err);
}

static bool carries_another(const array_list *arrays, const struct array *lower)
{
	if (list_any(array, arrays, array_is_volume_in(array, lower->node)))
		return true;
	list_each (array, arrays)
		list_each (member, &array->members)
			if (member->disk.whole == lower->number)
				return true;
	return false;
}

int op_stop_all(struct context *context, struct error *err)
{
	AUTO(lock_scope_end) struct lock_scope scope = { 0 };
	AUTO(arrays_free) array_list arrays = { 0 };
	int result = 0;

	TRY(lock_scope_begin(context, &scope, err));
	TRY(gather_arrays(&arrays, err));
	while (arrays.count) {
		struct error failure = { 0 };
		size_t next = 0;

		while (next + 1 < arrays.count && carries_another(&arrays, &arrays.items[next]))
			next++;

		int stopped = stop_array(context, &arrays.items[next], &arrays, &failure);

		if (stopped == -ESTALE)
			stopped = op_stop(context, arrays.items[next].device, &failure);
		if (stopped < 0) {
			context_failure(context, &failure);
			*err = failure;
			result = stopped;
		}
		array_free(&arrays.items[next]);
		list_remove(&arrays, next);
	}
	return result;
}
