#include "status/op_disks.h"

#include "block/disk.h"
#include "block/smart.h"
#include "engine/gather.h"
#include "os/parallel.h"
#include "os/sysfs.h"

#include <fcntl.h>

static struct area area_of(const array_list *arrays, const struct disk *disk)
{
	struct area area = { .device.disk = *disk };

	/* Of a container and its volumes, a volume with redundancy has most to say about a disk. */
	list_each (array, arrays) {
		const struct member *member = array_member_on(array, disk);

		if (member && !member->is_container_only &&
		    (!area.member ||
		     (array_is_volume(array) && !level_is_redundant(area.array->shape.level)))) {
			area.array = array;
			area.member = member;
		}
	}
	return area;
}

static bool is_drive(const array_list *arrays, const struct disk *disk)
{
	char mapping[16];

	if (disk->whole != disk->number || after_prefix(disk->name, "md") ||
	    after_prefix(disk->name, "ram") || after_prefix(disk->name, "zram"))
		return false;
	if (!after_prefix(disk->name, "dm-"))
		return true;
	(void)sysfs_text(AT_FDCWD, strbuf("/sys/block/%s/dm/uuid", disk->name).text, mapping,
			 sizeof(mapping));
	return after_prefix(mapping, "mpath-") || area_of(arrays, disk).array;
}

static int list_drives(struct inventory *inventory, struct error *err)
{
	AUTO(strings_free) string_list names = { 0 };

	TRY(disk_list_names(&names, err));
	/* A disk's name sorts before those of its partitions. */
	list_each (name, &names) {
		struct disk disk;

		if (!disk_by_name(*name, &disk))
			continue;
		if (is_drive(&inventory->arrays, &disk))
			*list_add(&inventory->drives) = (struct drive){ .disk = disk, .bay = bay_of(&disk) };
		list_each (drive, &inventory->drives)
			if (drive->disk.number == disk.whole)
				*list_add(&drive->areas) = area_of(&inventory->arrays, &disk);
	}
	return 0;
}

/* The kernel knows its members, so they need not be woken. */
static bool needs_probe(const struct drive *drive, const struct area *area)
{
	return !area->member && !drive->areas.items[0].member &&
	       (area > drive->areas.items || drive->areas.count == 1);
}

static int probe_areas(struct inventory *inventory, struct error *err)
{
	AUTO(strings_free) string_list paths = { 0 };
	AUTO(devices_free) device_list devices = { 0 };

	list_each (drive, &inventory->drives) {
		list_each (area, &drive->areas) {
			struct disk present;

			/* In a container, the kernel lists disks that have no node. */
			if (needs_probe(drive, area) &&
			    disk_by_path(area->device.disk.path, &present, err) == 0)
				strings_add(&paths, area->device.disk.path);
			else if (needs_probe(drive, area))
				area->device.read_error = ENOENT;
		}
	}
	TRY(gather_devices(&paths, PROBE_SAMPLES, &devices, err));
	list_each (drive, &inventory->drives)
		list_each (area, &drive->areas)
			list_each (device, &devices)
				if (disk_same(&device->disk, &area->device.disk))
					area->device = TAKE(*device);
	return 0;
}

static void ask_drive(void *item)
{
	struct drive *drive = item;

	drive->smart_result = smart_read(&drive->disk, &drive->smart, IGNORED);
}

int op_inventory(struct inventory *inventory, struct error *err)
{
	TRY(gather_arrays(&inventory->arrays, err));
	TRY(list_drives(inventory, err));
	/* Side by side, as a dying disk can take half a minute to answer. */
	parallel_each(inventory->drives.items, inventory->drives.count, sizeof(struct drive), ask_drive);
	return probe_areas(inventory, err);
}

void inventory_free(struct inventory *inventory)
{
	list_each (drive, &inventory->drives) {
		list_each (area, &drive->areas)
			device_free(&area->device);
		list_clear(&drive->areas);
		bay_free(&drive->bay);
	}
	list_clear(&inventory->drives);
	arrays_free(&inventory->arrays);
}

int op_light_bay(const char *word, bool on, struct disk *disk, struct strbuf *place, struct error *err)
{
	TRY(gather_disk(word, disk, err));

	AUTO(bay_free) struct bay bay = bay_of(disk);

	*place = bay_text(&bay);
	return bay_set_light(&bay, disk, on, err);
}
