#include "plan/container.h"

#include "base/units.h"
#include "plan/metadata.h"

struct step *plan_write_container(struct plan *plan, const struct device *device, struct container *container,
				  int row)
{
	struct container_write writes[CONTAINER_MOST_WRITES];
	const size_t count = container_encode(container, row, writes);
	const size_t first = plan->steps.count;

	if (!count)
		return NULL;
	for (size_t i = 0; i < count; i++)
		plan_write_bare(plan, device, writes[i].offset_bytes, writes[i].data, writes[i].length);
	step_describe(&plan->steps.items[first], "Write %s metadata to %s",
		      container_format_title(container->format), disk_label(&device->disk).text);
	return &plan->steps.items[first];
}

struct step *plan_erase_container(struct plan *plan, const struct device *device)
{
	const struct found_container *found = device->container;
	const size_t first = plan->steps.count;

	if (!found)
		return NULL;

	AUTO(extents_free) extent_list extents = container_erase_extents(&found->copy);

	if (!extents.count)
		*list_add(&extents) = found_container_signature(found);
	list_each (extent, &extents)
		plan_write_bare(plan, device, BYTES(extent->start), NULL, (size_t)BYTES(extent->length));
	step_describe(&plan->steps.items[first], "Erase the %s metadata on %s",
		      container_format_title(found->copy.format), disk_label(&device->disk).text);
	return &plan->steps.items[first];
}
