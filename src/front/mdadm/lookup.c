#include "mdadm/lookup.h"

#define MOST_SETS 26

const struct found_super *lookup_super(const struct invocation *call, const struct device *device)
{
	const bool any_of_1_x = call->metadata && streq(call->metadata, "1");

	if (call->format)
		return NULL;
	return list_find(found, &device->supers,
			 !call->metadata || found->super.version == call->super_version ||
				 (any_of_1_x && found->super.version != SUPER_0_90));
}

const struct found_container *lookup_container(const struct invocation *call, const struct device *device)
{
	const struct found_container *found = device->container;
	const struct found_super *native = device_super(device, NULL);

	if (!found || call->metadata)
		return found && streq(call->metadata, container_format_name(found->copy.format)) ? found
												 : NULL;
	return native && native->super.created >= found->copy.created ? NULL : found;
}

int lookup_member(const struct invocation *call, const char *word, struct device *device,
		  const struct super **super, struct error *err)
{
	TRY(lookup_device(word, device, err));

	const struct found_super *found = lookup_super(call, device);

	if (!found)
		return error_fail(err, "no-superblock", "No md superblock detected on %s.", word);
	if (found->verdict == SUPER_DAMAGED)
		return error_fail(err, "damaged", "the superblock on %s is damaged: %s", word,
				  found->why.text);
	*super = &found->super;
	return 0;
}

char slot_set(const struct shape *shape, int slot)
{
	const uint32_t copies = shape->level == LEVEL_RAID10 && raid10_layout_decode(shape->layout).far == 1
					? shape_copies(shape)
					: 0;

	if (copies == 0 || copies > MOST_SETS || shape->disks % copies != 0 || slot == NO_SLOT)
		return 0;
	return (char)('A' + (uint32_t)slot % copies);
}
