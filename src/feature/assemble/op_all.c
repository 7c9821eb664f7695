/* Assembling every array. Those that are whole go first, as they may be the members that another lacks. */
#include "assemble/op_common.h"

#include "assemble/op_containers.h"
#include "block/block.h"
#include "engine/execute.h"
#include "engine/gather.h"
#include "sharing/op.h"
#include "state/stopped.h"

enum pass {
	PASS_WHOLE,    /* only what needs no permission */
	PASS_DEGRADED, /* one array, as the options allow; lower ones first */
	PASS_LAST,     /* what is refused now is reported */
};

struct sweep {
	struct context *context;
	const struct assemble_request *request;
	bool unlisted_too;
	device_list devices;
	array_list arrays;
	string_list settled;   /* UUIDs */
	string_list new_paths; /* of arrays that have just started */
	LIST(const struct conf_array *) seen_lines;
	LIST(struct plan) batch; /* to be started side by side */
	struct assemble_tally *tally;
	struct error *err;
	int result;
};

static void sweep_free(struct sweep *sweep)
{
	devices_free(&sweep->devices);
	arrays_free(&sweep->arrays);
	strings_free(&sweep->settled);
	strings_free(&sweep->new_paths);
	list_clear(&sweep->seen_lines);
}

static void note_failure(struct sweep *sweep, int result, const struct error *err)
{
	context_failure(sweep->context, err);
	*sweep->err = *err;
	sweep->result = result;
	sweep->tally->failed++;
}

static bool is_wanted(struct sweep *sweep, const struct found_array *found_array)
{
	if (strings_contain(&sweep->settled, uuid_text(&found_array->super->uuid).text))
		return false;
	/* A resource agent asks for one by its UUID, or with a file of its own that lists it. */
	if (super_is_for_hosts(found_array->super) && uuid_is_null(&sweep->request->uuid) &&
	    !(sweep->context->config_source && found_array->match == CONF_MATCH_ONE)) {
		strings_add(&sweep->settled, uuid_text(&found_array->super->uuid).text);
		*list_add(&sweep->seen_lines) = found_array->line;
		if (!sweep->context->dry_run &&
		    !list_any(array, &sweep->arrays, uuid_equal(&array->uuid, &found_array->super->uuid)))
			standby_note(found_array->super);
		return false;
	}
	if (found_array->match != CONF_MATCH_NONE)
		return found_array->match != CONF_MATCH_IGNORED;
	return sweep->unlisted_too && mdadm_conf_allows_auto(context_conf(sweep->context), found_array->super,
							     context_host(sweep->context));
}

static void reserve_name(struct sweep *sweep, const struct array_ref *ref)
{
	struct array array = { .uuid = ref->uuid, .state = ARRAY_CLEAN };

	for (size_t i = sweep->arrays.count; i-- > 0;)
		if (uuid_equal(&sweep->arrays.items[i].uuid, &ref->uuid)) {
			array_free(&sweep->arrays.items[i]);
			list_remove(&sweep->arrays, i);
		}
	STRING_SET(array.node, ref->node);
	STRING_SET(array.link, ref->link);
	STRING_SET(array.device, strbuf("/dev/%s", ref->node).text);
	*list_add(&sweep->arrays) = array;
}

/* The array may itself be a member. */
static void note_started(struct sweep *sweep, const struct array_ref *ref)
{
	sweep->tally->started++;
	if (sweep->context->dry_run)
		return;
	strings_addf(&sweep->new_paths, "/dev/%s", ref->node);
	block_list_partitions(ref->node, &sweep->new_paths);
}

static void run_alone(struct sweep *sweep, const struct plan *plan)
{
	struct error err = { 0 };
	const int result = assembly_run(sweep->context, plan, &err);

	if (result < 0) {
		note_failure(sweep, result, &err);
	} else if (plan->steps.count) {
		reserve_name(sweep, &plan->ref);
		note_started(sweep, &plan->ref);
	} else {
		sweep->tally->running++;
	}
}

static void run_batch(struct sweep *sweep)
{
	AUTO_FREE bool *started = xalloc(sweep->batch.count, sizeof(*started));

	if (sweep->batch.count > 1)
		plans_start_together(sweep->context, sweep->batch.items, sweep->batch.count, started);
	for (size_t i = 0; i < sweep->batch.count; i++) {
		struct plan *plan = &sweep->batch.items[i];

		if (started[i]) {
			assembly_conclude(sweep->context, plan);
			note_started(sweep, &plan->ref);
		} else {
			run_alone(sweep, plan);
		}
		plan_free(plan);
	}
	list_clear(&sweep->batch);
}

/* Whether the array is settled by this try. */
static bool try_array(struct sweep *sweep, const struct found_array *found_array, enum pass pass)
{
	struct assembly_order order = { &sweep->devices, &sweep->arrays, found_array, NULL,
					sweep->request->options };
	AUTO(plan_free) struct plan plan = { 0 };
	struct error err = { 0 };

	if (pass == PASS_WHOLE)
		order.options.degraded = order.options.hold_degraded = order.options.force = false;
	if (order.options.mode == START_WRITABLE && !found_array_is_local(sweep->context, found_array))
		order.options.mode = START_READ_AUTO;

	const int result = assembly_plan(sweep->context, &order, &plan, &err);

	if (result < 0 && pass != PASS_LAST)
		return false;
	strings_add(&sweep->settled, uuid_text(&found_array->super->uuid).text);
	*list_add(&sweep->seen_lines) = found_array->line;
	if (result < 0) {
		note_failure(sweep, result, &err);
	} else if (plan_only_starts(&plan) && !sweep->context->dry_run) {
		reserve_name(sweep, &plan.ref);
		*list_add(&sweep->batch) = TAKE(plan);
	} else {
		run_alone(sweep, &plan);
	}
	return true;
}

static void probe_new_arrays(struct sweep *sweep)
{
	AUTO(strings_free) string_list paths = TAKE(sweep->new_paths);
	AUTO(devices_free) device_list devices = { 0 };

	if (gather_devices(&paths, PROBE_SUPERS, &devices, IGNORED) < 0)
		return;
	list_each (device, &devices)
		if (device->supers.count &&
		    mdadm_conf_allows_device(context_conf(sweep->context), device->disk.path, NULL))
			*list_add(&sweep->devices) = TAKE(*device);
}

static bool lies_on_array(const struct found_array *found_array)
{
	return after_prefix(found_array->device->disk.name, "md");
}

/* Whether anything was settled. */
static bool make_pass(struct sweep *sweep, enum pass pass)
{
	AUTO(found_arrays_free)
	found_array_list found_arrays = found_arrays_scan(sweep->context, &sweep->devices, sweep->request);
	bool progress = false;

	/* Listed and local arrays go first, so that a stranger takes no name of theirs. */
	for (int rank = 0; rank < 4; rank++)
		list_each (found_array, &found_arrays)
			if (rank == 2 * lies_on_array(found_array) +
					    !found_array_is_local(sweep->context, found_array) &&
			    is_wanted(sweep, found_array) && !(progress && pass == PASS_DEGRADED))
				progress |= try_array(sweep, found_array, pass);
	run_batch(sweep);
	probe_new_arrays(sweep);
	return progress;
}

static void settle_firmware(void *argument, const struct conf_array *line, const struct plan *plan,
			    int result, const struct error *err)
{
	struct sweep *sweep = argument;

	*list_add(&sweep->seen_lines) = line;
	if (result < 0)
		note_failure(sweep, result, err);
	else if (plan && plan->steps.count)
		note_started(sweep, &plan->ref);
	else if (plan)
		sweep->tally->running++;
}

static bool was_seen(const struct sweep *sweep, const struct conf_array *line)
{
	if (list_any(seen, &sweep->seen_lines, *seen == line))
		return true;
	return list_any(array, &sweep->arrays,
			line->has_uuid && uuid_equal(&line->uuid, &array->uuid) &&
				array->state != ARRAY_INACTIVE);
}

static void report_unseen(struct sweep *sweep)
{
	const struct assemble_request *request = sweep->request;
	AUTO(arrays_free) array_list stopped = stopped_list();

	if (!uuid_is_null(&request->uuid) || request->name || request->has_minor || request->has_version ||
	    request->format)
		return;
	list_each (line, &context_conf(sweep->context)->arrays) {
		struct error err = { 0 };

		if (line->ignore || conf_array_is_of_spares(line) || was_seen(sweep, line) ||
		    list_any(array, &stopped, array->sharing.kind && uuid_equal(&array->uuid, &line->uuid)))
			continue;
		error_set(&err, ERROR_FAILED, code_name(CODE_NO_MEMBERS),
			  "no member of %s was found, though %s lists it",
			  line->path ? printable(line->path).text : uuid_text(&line->uuid).text,
			  printable(line->origin.file).text);
		error_set_hint(&err, "Connect its disks, or if it is gone for good, delete line %" PRIu32 ".",
			       line->origin.line);
		note_failure(sweep, -ENOENT, &err);
	}
}

int op_assemble_all(struct context *context, const struct assemble_request *request, bool unlisted_too,
		    struct assemble_tally *tally, struct error *err)
{
	AUTO(lock_scope_end) struct lock_scope scope = { 0 };
	AUTO(sweep_free)
	struct sweep sweep = {
		.context = context,
		.request = request,
		.unlisted_too = true,
		.tally = tally,
		.err = err,
	};

	*tally = (struct assemble_tally){ 0 };
	list_each (line, &context_conf(context)->arrays)
		sweep.unlisted_too &= unlisted_too || line->ignore;
	TRY(lock_scope_begin(context, &scope, err));
	TRY(gather_arrays(&sweep.arrays, err));
	TRY(gather_scan(context, &sweep.devices, err));
	containers_assemble_all(context, request, &sweep.devices, &sweep.arrays,
				&(struct container_sweep){ sweep.unlisted_too, settle_firmware, &sweep });
	probe_new_arrays(&sweep);
	while (make_pass(&sweep, PASS_WHOLE) || make_pass(&sweep, PASS_DEGRADED))
		continue;
	make_pass(&sweep, PASS_LAST);
	report_unseen(&sweep);
	return sweep.result;
}
