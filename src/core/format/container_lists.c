/* What both the codecs and their callers do with a container's lists. */
#include "format/container_codec.h"

static void disk_free(struct container_disk *disk)
{
	extents_free(&disk->bad_blocks);
}

static void volume_free(struct volume *volume)
{
	list_clear(&volume->slots);
}

void container_clear_lists(struct container *container)
{
	list_free(&container->disks, disk_free);
	list_free(&container->volumes, volume_free);
}

int container_find_disk(const struct container *container, const char *identity)
{
	const struct container_disk *found =
		list_find(disk, &container->disks, streq(disk->identity, identity));

	return found ? (int)(found - container->disks.items) : NO_DISK;
}

const struct volume *container_volume(const struct container *container, uint32_t index)
{
	return list_find(volume, &container->volumes, volume->index == index);
}
