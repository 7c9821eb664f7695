/* The steps that give a volume to the kernel. */
#include "container/plan_start.h"

#include "base/units.h"
#include "model/placement.h"

/* Seconds between the bitmap's sweeps for chunks that have become clean. */
#define BITMAP_DELAY 5

bool container_member_counts(const struct container_set *set, const struct container_member *member)
{
	return member->row != NO_DISK &&
	       set->container.disks.items[member->row].state != CONTAINER_DISK_FAILED;
}

const struct device *volume_slot_device(const struct container_set *set, const struct volume_slot *slot)
{
	return slot->state == SLOT_FAILED ? NULL : container_set_device(set, slot->disk);
}

void plan_volume_log(struct plan *plan, const struct device *device, const struct container *container,
		     const struct volume *volume, uint64_t data_offset)
{
	AUTO(container_log_free) struct container_log log = container_new_log(container, volume->index);

	if (log.data)
		step_describe(plan_write(plan, device, BYTES(data_offset + volume->log.start), log.data,
					 log.length),
			      "Write a new %s to %s",
			      volume->consistency == CONSISTENCY_PPL ? "PPL" : "bitmap",
			      disk_label(&device->disk).text);
}

void plan_volume_bitmap(const struct container_set *set, const struct volume *volume, struct plan *plan)
{
	const struct volume_slot *slot = list_find(present, &volume->slots, volume_slot_device(set, present));

	plan_attribute(plan, "bitmap/metadata", "external");
	plan_attribute(plan, "bitmap/chunksize", "%" PRIu32, volume->bitmap_chunk_bytes);
	plan_attribute(plan, "bitmap/space", "%" PRIu64,
		       volume->log.start + volume->log.length - volume->bitmap_bits);
	plan_attribute(plan, "bitmap/time_base", "%d", BITMAP_DELAY);
	plan_attribute(plan, "bitmap/location", "+%" PRIu64, slot->data_offset + volume->bitmap_bits);
}

void plan_volume_shape(const struct volume *volume, struct plan *plan)
{
	const struct shape *shape = &volume->shape;

	plan_attribute(plan, "level", "%s", level_name(shape->level));
	plan_attribute(plan, "raid_disks", "%" PRIu32, shape->disks);
	if (level_is_striped(shape->level))
		plan_attribute(plan, "chunk_size", "%" PRIu64, BYTES(shape->chunk_sectors));
	plan_attribute(plan, "layout", "%" PRIu32, shape->layout);
	plan_attribute(plan, "component_size", "%" PRIu64, volume->used_sectors / 2);
	plan_attribute(plan, "array_size", "%" PRIu64, volume->sectors / 2);
	if (!level_is_redundant(shape->level) || volume->resync_offset == RESYNC_DONE)
		plan_attribute(plan, "resync_start", "none");
	else
		plan_attribute(plan, "resync_start", "%" PRIu64, volume->resync_offset);
	if (volume->consistency == CONSISTENCY_PPL)
		plan_attribute(plan, "consistency_policy", "ppl");
}

void plan_run_volume(const struct container_set *set, const struct volume *volume, enum start_mode mode,
		     struct plan *plan)
{
	plan_add(plan, STEP_PREPARE);
	plan_volume_shape(volume, plan);
	list_each (slot, &volume->slots) {
		const struct device *device = volume_slot_device(set, slot);

		if (!device || (slot->state == SLOT_REBUILDING &&
				resync_reads_spares(volume->shape.level, volume->resync_offset)))
			continue;

		const struct placement placement =
			placement_in_volume(&set->container, volume, (uint32_t)(slot - volume->slots.items));

		step_describe(plan_place(plan, device, &placement), "Attach %s in slot %" PRIu32 "%s",
			      disk_label(&device->disk).text, (uint32_t)(slot - volume->slots.items),
			      slot->state == SLOT_REBUILDING ? ", to go on with its rebuild" : "");
	}
	if (volume->consistency == CONSISTENCY_BITMAP)
		plan_volume_bitmap(set, volume, plan);
	plan_start(plan, mode);
}
