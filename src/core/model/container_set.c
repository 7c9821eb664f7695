#include "model/container_set.h"

#include "base/units.h"
#include "format/ddf.h"
#include "format/imsm.h"

const struct container *device_container(const struct device *device)
{
	return device->container && device->container->verdict != SUPER_DAMAGED ? &device->container->copy
										: NULL;
}

struct extent found_container_signature(const struct found_container *found)
{
	const uint64_t block = SECTORS(found->site.block_bytes);

	return (struct extent){ found->site.sectors - (found->copy.format == CONTAINER_IMSM ? 2 : 1) * block,
				block };
}

extent_list found_container_extents(const struct found_container *found)
{
	extent_list extents = container_erase_extents(&found->copy);
	const struct ddf *ddf = found->copy.format == CONTAINER_DDF ? found->copy.codec : NULL;

	/* Each of DDF's headers but the anchor has its sections behind it. */
	for (size_t i = 0; ddf && i + 1 < extents.count; i++)
		extents.items[i].length = ddf_copy_sectors(ddf->header);
	return extents;
}

bool container_is_loose_spare(const struct container *copy)
{
	return copy->format == CONTAINER_IMSM && uuid_is_null(&copy->uuid);
}

const char *container_content_type(enum container_format format)
{
	return format == CONTAINER_IMSM ? "isw_raid_member" : "ddf_raid_member";
}

static bool belongs_with(const struct container *copy, const struct container *like, bool takes_spares)
{
	if (!copy || copy->format != like->format)
		return false;
	if (container_is_loose_spare(copy))
		return (takes_spares || container_is_loose_spare(like)) &&
		       copy->block_bytes == like->block_bytes;
	return container_same(copy, like);
}

static void leave_out(struct container_member *member, struct strbuf why)
{
	member->row = NO_DISK;
	member->why = why;
}

static void settle_duplicates(struct container_set *set)
{
	list_each (member, &set->members) {
		struct container_member *twin =
			list_find(other, &set->members, other < member && other->row == member->row);

		if (member->row == NO_DISK || !twin)
			continue;

		const bool is_newer = device_container(member->device)->generation >
				      device_container(twin->device)->generation;

		leave_out(is_newer ? twin : member,
			  strbuf("claims to be the same disk as %s",
				 printable((is_newer ? member : twin)->device->disk.path).text));
	}
}

/* An IMSM block has no second copy, and can tear. The others' table still knows the disk by its serial. */
static void take_damaged(struct container_set *set, const struct device *device)
{
	const struct found_container *found = device->container;

	if (!found || found->verdict != SUPER_DAMAGED || found->copy.format != CONTAINER_IMSM ||
	    set->container.format != CONTAINER_IMSM || found->site.block_bytes != set->container.block_bytes)
		return;

	const struct strbuf identity = imsm_identity(found->site.serial);
	const int row = identity.text[0] ? container_find_disk(&set->container, identity.text) : NO_DISK;

	if (row != NO_DISK && set->container.disks.items[row].state == CONTAINER_DISK_ACTIVE &&
	    !container_set_device(set, row))
		*list_add(&set->members) = (struct container_member){ device, row, { "" } };
}

int container_set_scan(const device_list *devices, const struct container *like, bool takes_spares,
		       struct container_set *set, struct error *err)
{
	AUTO_FREE const struct container **copies = xalloc(devices->count + 1, sizeof(struct container *));
	AUTO_FREE int *rows = xalloc(devices->count + 1, sizeof(*rows));

	*set = (struct container_set){ 0 };
	list_each (device, devices)
		if (belongs_with(device_container(device), like, takes_spares)) {
			copies[set->members.count] = device_container(device);
			*list_add(&set->members) = (struct container_member){ device, NO_DISK, { "" } };
		}
	TRY(container_merge(copies, set->members.count, &set->container, rows, err));
	list_each (member, &set->members) {
		const struct found_container *found = member->device->container;

		member->row = rows[member - set->members.items];
		if (member->row == NO_DISK)
			leave_out(member, strbuf("is no longer a member of the container"));
		else if (found->verdict == SUPER_TRUNCATED)
			leave_out(member, strbuf("is too small: %s", found->why.text));
	}
	settle_duplicates(set);
	list_each (device, devices)
		take_damaged(set, device);
	return 0;
}

const struct device *container_set_device(const struct container_set *set, int row)
{
	const struct container_member *found =
		list_find(member, &set->members, row != NO_DISK && member->row == row);

	return found ? found->device : NULL;
}

int container_set_redundancy(const struct container_set *set, const struct volume *volume)
{
	AUTO_FREE bool *in_sync = xalloc(volume->slots.count + 1, sizeof(bool));

	if (!volume->slots.count || volume->slots.count < volume->shape.disks)
		return -1;
	list_each (slot, &volume->slots)
		in_sync[slot - volume->slots.items] =
			slot->state == SLOT_IN_SYNC && container_set_device(set, slot->disk);
	return shape_redundancy(&volume->shape, in_sync);
}

void container_set_free(struct container_set *set)
{
	container_free(&set->container);
	list_clear(&set->members);
}

bool device_leads_container(const device_list *devices, const struct device *device)
{
	const struct container *copy = device_container(device);

	return copy && !list_any(other, devices,
				 other < device && belongs_with(device_container(other), copy, false));
}
