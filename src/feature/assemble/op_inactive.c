#include "assemble/op_inactive.h"

#include "assemble/op_hotplug.h"
#include "assemble/plan_incremental.h"
#include "block/probe.h"
#include "engine/links.h"
#include "md/md.h"
#include "state/paths.h"

void collection_free(struct collection *collection)
{
	array_free(&collection->array);
	devices_free(&collection->devices);
	*collection = (struct collection){ 0 };
}

int collection_read(const char *node, struct collection *collection, struct error *err)
{
	AUTO(map_free) map_list map = map_read();
	struct array *array = &collection->array;

	collection_free(collection);
	TRY(md_read_array(node, array, err));
	links_name(&map, array);
	if (array->state != ARRAY_INACTIVE || array->metadata == METADATA_EXTERNAL)
		return 0;
	list_each (member, &array->members)
		if (!member->disk.gone)
			list_add(&collection->devices)->disk = member->disk;
	probe_supers(collection->devices.items, collection->devices.count);
	list_each (device, &collection->devices)
		if (device_super(device, NULL) && !device_super(device, &array->uuid))
			array->uuid = device_super(device, NULL)->super.uuid;
	return 0;
}

/* These would have been put back had they come after the start. */
static void offer_stale(struct context *context, const struct member_set *member_set, const char *node)
{
	list_each (candidate, &member_set->candidates) {
		AUTO(newcomer_facts_free) struct newcomer_facts facts = { .device = candidate->device };

		if (candidate->freshness != FRESHNESS_STALE)
			continue;
		newcomer_match(context, candidate->super, &facts);
		(void)hotplug_return(context, &facts, node, IGNORED);
	}
}

int collection_start(struct context *context, const struct collection *collection,
		     const struct member_set *member_set, struct error *err)
{
	AUTO(newcomer_facts_free)
	struct newcomer_facts facts = { .device = member_set->candidates.items[0].device };
	AUTO(plan_free) struct plan plan = { 0 };
	struct array inactive = collection->array;

	newcomer_match(context, member_set->freshest, &facts);

	/* Read-auto writes nothing, so a late member is current, and is re-added even with no bitmap. */
	const bool writable = facts.is_local && member_set_is_whole(member_set) && !in_initramfs();
	const struct assembly_order order = {
		.devices = &collection->devices,
		.arrays = &(array_list){ &inactive, 1, 1 },
		.found_array = &facts.found_array,
		.options = { .degraded = true, .mode = writable ? START_WRITABLE : START_READ_AUTO },
	};

	TRY(assembly_plan(context, &order, &plan, err));
	STRING_SET(plan.ref.node, inactive.node);
	STRING_SET(plan.ref.link, inactive.link);
	plan_start_in_place(member_set, &inactive, &plan);
	TRY(assembly_run(context, &plan, err));
	if (context->dry_run || !facts.is_local)
		return 0;
	offer_stale(context, member_set, inactive.node);
	return writable ? 0 : hotplug_wake(context, inactive.node, err);
}
