/* Taking back the disk whose failure ended a DDF volume. */
#include "format/ddf_codec.h"

int ddf_revive_slot(struct container *container, uint32_t volume, uint32_t slot, const struct container *own,
		    struct error *err)
{
	struct ddf *ddf = container->codec;
	const uint32_t reference = ddf_reference(own->codec, own->own_disk);
	const int disk = ddf_find_reference(ddf, reference);
	uint32_t member;
	uint8_t *record = ddf_record_of_slot(ddf, volume, slot, &member);

	if (!record || disk == NO_DISK || !ddf_known_disk(ddf, reference) || !ddf_has_all_records(ddf))
		return error_refuse(err, "slot-filled",
				    "the container no longer knows the disk of slot %" PRIu32, slot);

	uint8_t *row = ddf_disk_row(ddf, disk);

	/* The disk is about to count as in sync, which it is not in its other volumes. */
	list_each (other, &ddf->records) {
		const uint32_t place = ddf_member_of(ddf, other->bytes, reference);

		if (ddf_row_has_failed(row) && place != DDF_NONE)
			ddf_set_slot(ddf, other->bytes, place, (struct ddf_slot){ 0 });
	}
	ddf_set_slot(ddf, record, member,
		     (struct ddf_slot){ reference,
					container_volume(own, volume)->slots.items[slot].data_offset,
					false });
	ddf_change_bits(row, DISK_ROW_STATE, DDF_FAILED | DDF_MISSING, DDF_ONLINE);
	ddf_change_bits(ddf_row(ddf, DDF_VOLUMES, volume), VOLUME_ROW_STATE, DDF_HEALTH_MASK, 0);
	ddf_build_view(container);
	ddf_record_health(container);
	return disk;
}
