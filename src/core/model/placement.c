#include "model/placement.h"

#include "model/array.h"

struct placement placement_in_container(const struct container *container, int disk)
{
	return (struct placement){ .data = container->disks.items[disk].metadata, .slot = NO_SLOT };
}

struct placement placement_of_spare(const struct container *container, const struct volume *volume,
				    uint32_t slot, int disk, uint64_t data_offset)
{
	struct placement placement = {
		.data = { data_offset, volume->used_sectors },
		.slot = (int)slot,
		.has_bad_block_log = container->format == CONTAINER_IMSM,
		.bad_blocks = container->disks.items[disk].bad_blocks,
	};

	list_detach(&placement.bad_blocks);
	if (volume->consistency == CONSISTENCY_PPL)
		placement.ppl = (struct extent){ data_offset + volume->log.start, volume->log.length };
	return placement;
}

struct placement placement_in_volume(const struct container *container, const struct volume *volume,
				     uint32_t slot)
{
	const struct volume_slot *held = &volume->slots.items[slot];
	struct placement placement =
		placement_of_spare(container, volume, slot, held->disk, held->data_offset);

	placement.recovery_offset = held->state == SLOT_IN_SYNC ? RESYNC_DONE : held->recovery_offset;
	/* Writes in flight may have missed the part that was rebuilt, and md resyncs no mirror with one whole
	 * member. */
	if (held->state == SLOT_REBUILDING && volume->is_dirty && volume->shape.level == LEVEL_RAID1)
		placement.recovery_offset = 0;
	return placement;
}

void placement_free(struct placement *placement)
{
	list_clear(&placement->bad_blocks);
}
