#include "model/platform.h"

static void controller_free(struct raid_controller *controller)
{
	free(controller->path);
	strings_free(&controller->disks);
}

void platform_free(struct platform *platform)
{
	list_free(&platform->controllers, controller_free);
}

const char *controller_kind_name(enum controller_kind kind)
{
	static const char *const names[] = {
		[CONTROLLER_SATA] = "SATA",
		[CONTROLLER_SAS] = "SAS",
		[CONTROLLER_VMD] = "VMD",
		[CONTROLLER_NVME] = "NVMe",
	};

	return names[kind];
}

/* The disk is named as by the kernel ("sda"). NULL if no RAID controller of Intel's has it. */
static const struct raid_controller *platform_controller_of(const struct platform *platform, const char *disk)
{
	return list_find(controller, &platform->controllers, strings_contain(&controller->disks, disk));
}

int platform_check_disks(const struct platform *platform, const string_list *disks,
			 const struct imsm_table **table, struct error *err)
{
	const struct raid_controller *first = NULL;

	*table = NULL;
	if (platform->is_ignored)
		return 0;
	list_each (disk, disks) {
		const struct raid_controller *controller = platform_controller_of(platform, *disk);

		if (!controller)
			return with_hint(
				error_refuse(err, "no-platform",
					     "/dev/%s is not behind an Intel RAID controller",
					     printable(*disk).text),
				err,
				"If RAID was turned off in the firmware, one disk may have gone on alone, "
				"and a "
				"resync would overwrite it.\nTo go on all the same, set IMSM_NO_PLATFORM=1.");
		if (!controller->has_table)
			return with_hint(
				error_refuse(
					err, "no-platform",
					"the firmware of the controller of /dev/%s shows no support for RAID",
					printable(*disk).text),
				err,
				"Turn RAID on in the firmware's setup, and see that efivarfs is mounted.\n"
				"To go on all the same, set IMSM_NO_PLATFORM=1.");
		if (first && first->kind != controller->kind)
			return with_hint(
				error_refuse(err, "no-platform",
					     "/dev/%s is behind a %s controller and /dev/%s behind a %s one, "
					     "and no firmware sees both",
					     printable(disks->items[0]).text,
					     controller_kind_name(first->kind), printable(*disk).text,
					     controller_kind_name(controller->kind)),
				err, "To go on all the same, set IMSM_NO_PLATFORM=1.");
		first = first ?: controller;
	}
	*table = first ? &first->table : NULL;
	return 0;
}
