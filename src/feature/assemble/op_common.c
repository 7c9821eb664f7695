#include "assemble/op_common.h"

#include "assemble/op.h"
#include "assemble/sys.h"
#include "block/probe.h"
#include "engine/checksums.h"
#include "engine/gather.h"
#include "engine/owner.h"
#include "md/md.h"

int gather_for_assembly(struct context *context, const struct assemble_request *request, device_list *devices,
			struct error *err)
{
	return request->devices.count ? gather_devices(&request->devices, PROBE_SUPERS, devices, err)
				      : gather_scan(context, devices, err);
}

static bool fits_request(const struct super *super, const struct assemble_request *request)
{
	return !request->format &&
	       (uuid_is_null(&request->uuid) || uuid_equal(&request->uuid, &super->uuid)) &&
	       (!request->name || streq(request->name, super->name) ||
		streq(request->name, array_short_name(super->name))) &&
	       (!request->has_minor ||
		(super->version == SUPER_0_90 && super->preferred_minor == request->minor)) &&
	       (!request->has_version || super->version == request->version);
}

static struct found_array *find_found_array(const found_array_list *found_arrays, const struct uuid *uuid)
{
	return list_find(found_array, found_arrays, uuid_equal(&found_array->super->uuid, uuid));
}

static int compare_found_arrays(const void *left, const void *right)
{
	const struct super *a = ((const struct found_array *)left)->super,
			   *b = ((const struct found_array *)right)->super;

	return strverscmp(a->name, b->name) ?: uuid_compare(&a->uuid, &b->uuid);
}

/* A device's older superblock of another version is a leftover, unless it was asked for. */
static const struct found_super *wanted_super(const struct device *device,
					      const struct assemble_request *request)
{
	return list_find(found, &device->supers,
			 found->verdict != SUPER_DAMAGED && fits_request(&found->super, request));
}

found_array_list found_arrays_scan(struct context *context, const device_list *devices,
				   const struct assemble_request *request)
{
	found_array_list found_arrays = { 0 };

	list_each (device, devices) {
		const struct found_super *found = wanted_super(device, request);

		if (!found)
			continue;

		struct found_array *found_array =
			find_found_array(&found_arrays, &found->super.uuid) ?: list_add(&found_arrays);
		const struct conf_member member = { .super = &found->super, .path = device->disk.path };

		if (!found_array->super || found->super.events > found_array->super->events) {
			found_array->device = device;
			found_array->super = &found->super;
		}
		if (found_array->match == CONF_MATCH_NONE)
			found_array->match =
				mdadm_conf_match(context_conf(context), &member, &found_array->line);
	}
	list_sort(&found_arrays, compare_found_arrays);
	return found_arrays;
}

void found_arrays_free(found_array_list *found_arrays)
{
	list_clear(found_arrays);
}

static bool lies_on_shared_array(const struct found_array *found_array)
{
	AUTO(array_free) struct array lower = { 0 };

	return found_array->device && after_prefix(found_array->device->disk.name, "md") &&
	       gather_node(found_array->device->disk.name, &lower, IGNORED) == 0 && array_is_shared(&lower);
}

bool found_array_is_local(struct context *context, const struct found_array *found_array)
{
	return found_array->match == CONF_MATCH_ONE || super_is_for_hosts(found_array->super) ||
	       lies_on_shared_array(found_array) ||
	       mdadm_conf_names_as_local(context_conf(context), found_array->super, context->homehost,
					 context_system_name(context));
}

static int choose_name_request(struct context *context, const struct assembly_order *order,
			       struct assemble_facts *facts, struct error *err)
{
	const struct found_array *found_array = order->found_array;
	const char *listed = found_array->match == CONF_MATCH_ONE ? found_array->line->path : NULL;

	facts->name_is_firm = order->target;
	if (order->target)
		TRY(name_request_parse(order->target, &facts->wanted_name, err));
	else if (!listed || name_request_parse(listed, &facts->wanted_name, err) < 0)
		facts->wanted_name =
			name_request_of(found_array->super, found_array_is_local(context, found_array));
	if (order->target || found_array_is_local(context, found_array))
		name_request_prefer(&facts->wanted_name, found_array->super->name);
	if (context_conf(context)->create.names && !facts->wanted_name.node[0] &&
	    facts->wanted_name.wants_link && name_check_new(facts->wanted_name.name, err) == 0 &&
	    !STRING_SET(facts->wanted_name.node, strbuf("md_%s", facts->wanted_name.name).text))
		facts->wanted_name.node[0] = '\0';
	return 0;
}

int assembly_name(struct context *context, const struct assembly_order *order, struct plan *plan,
		  struct error *err)
{
	AUTO(namespace_free)
	struct namespace names = gather_namespace(context, order->arrays, &plan->ref.uuid);
	struct assemble_facts facts = { 0 };

	TRY(choose_name_request(context, order, &facts, err));
	return name_choose(&names, &facts.wanted_name, facts.name_is_firm, plan, err);
}

static bool is_closed_member(const struct device *device, const struct uuid *array)
{
	return disk_checksums(&device->disk) && !device->disk.checksums.mapping[0] &&
	       device_super(device, array);
}

/*
 * Copies of the array's devices, as they are once they are claimed and their checksums open; none if all are
 * so already.
 */
static int open_members(struct context *context, const struct assembly_order *order, device_list *opened,
			struct error *err)
{
	const struct uuid *uuid = &order->found_array->super->uuid;

	const bool is_shared = order->found_array->super->is_shared;

	if (list_any(array, order->arrays, uuid_equal(&array->uuid, uuid) && array->state != ARRAY_INACTIVE))
		return 0;
	TRY(owner_take_devices(context, uuid, order->devices, err));
	TRY(check_not_in_use_elsewhere(order->found_array, found_array_is_local(context, order->found_array),
				       err));
	if (!is_shared && !list_any(device, order->devices, is_closed_member(device, uuid)))
		return 0;
	list_each (device, order->devices) {
		if (!device_super(device, uuid))
			continue;

		struct device *copy = list_add(opened);

		*copy = device_copy(device);
		/* The last owner may have written since the scan. */
		if (is_shared)
			probe_supers(copy, 1);
		TRY(checksums_open_device(context, copy, err));
	}
	return 0;
}

int assembly_plan(struct context *context, const struct assembly_order *order, struct plan *plan,
		  struct error *err)
{
	const struct super *super = order->found_array->super;
	AUTO(devices_free) device_list opened = { 0 };

	TRY(open_members(context, order, &opened, err));

	AUTO(namespace_free) struct namespace names = gather_namespace(context, order->arrays, &super->uuid);
	struct assemble_facts facts = {
		.devices = opened.count ? &opened : order->devices,
		.uuid = super->uuid,
		.names = &names,
		.kernel_starts_dirty_degraded = md_parameter_is_set("md_mod", "start_dirty_degraded"),
		.kernel_records_block_size = super->logical_block_bytes && md_records_block_size(),
		.has_lockless_bitmap = gather_is_lockless(&order->found_array->device->disk, super),
	};

	facts.kernel_has_lockless_bitmap = facts.has_lockless_bitmap && md_has_lockless_bitmap();
	/* A module's parameters can be read only once it is loaded. */
	if (super->shape.level == LEVEL_RAID0 && !(super->features & FEATURE_RAID0_LAYOUT) &&
	    (context->dry_run || md_load(LEVEL_RAID0, IGNORED) == 0))
		facts.kernel_has_raid0_layout = md_parameter_is_set("raid0", "default_layout");
	TRY(choose_name_request(context, order, &facts, err));
	return resume_plan(&order->options, &facts, plan, err);
}

int assembly_run(struct context *context, const struct plan *plan, struct error *err)
{
	TRY(resume_run(context, plan, err));
	if (!context->dry_run && plan->steps.count)
		apply_sysfs_lines(context, &plan->ref);
	return 0;
}

void assembly_conclude(struct context *context, const struct plan *plan)
{
	context_report(context, plan);
	resume_conclude(context, plan);
	apply_sysfs_lines(context, &plan->ref);
}
