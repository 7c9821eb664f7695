/* Taking back the disk whose failure ended an IMSM volume. */
#include "format/imsm_codec.h"

int imsm_revive_slot(struct container *container, uint32_t volume, uint32_t slot, const struct container *own,
		     struct error *err)
{
	struct imsm *imsm = container->codec;
	struct imsm_volume *stored = &imsm->volumes.items[volume];
	const struct imsm_disk *was = &imsm_of(own)->disks.items[own->own_disk];
	const int disk = stored->map.slots[slot].disk;
	struct imsm_disk *row = &imsm->disks.items[disk];

	if (imsm_is_migrating(stored, IMSM_MIGRATION_RESHAPE) ||
	    (!imsm_disk_has_failed(row) && !streq(row->serial, was->serial)))
		return error_refuse(err, "slot-filled", "slot %" PRIu32 " has changed since its disk failed",
				    slot);
	/* The disk has missed the writes to its other volumes, so their slots must keep their flags. */
	list_each (other, &imsm->volumes)
		for (uint32_t i = 0; imsm_disk_has_failed(row) && i < other->map.members; i++)
			if (other->map.slots[i].disk == disk)
				other->map.slots[i].flags |= IMSM_SLOT_OUT_OF_SYNC;
	*row = *was;
	stored->map.slots[slot].flags &= (uint8_t)~IMSM_SLOT_OUT_OF_SYNC;
	imsm_settle_map(imsm, &stored->map);
	if (stored->is_migrating && slot < stored->origin.members) {
		stored->origin.slots[slot] = stored->map.slots[slot];
		imsm_settle_map(imsm, &stored->origin);
	}
	TRY(imsm_finish_change(container, err));
	return disk;
}
