/* The changes of state that the metadata monitor records. Nothing here allocates. */
#include "format/ddf_codec.h"

static bool set_volume_bits(struct ddf *ddf, uint32_t volume, enum ddf_field field, uint64_t mask,
			    uint64_t bits)
{
	uint8_t *row = ddf_row(ddf, DDF_VOLUMES, volume);

	if ((ddf_get(row, field) & mask) == bits)
		return false;
	ddf_change_bits(row, field, mask, bits);
	/* A row that shares a sector with the table's CRC changes in one indivisible write. */
	ddf->revision += row >= ddf->shared[DDF_VOLUMES] + DDF_SECTOR;
	return true;
}

void ddf_record_health(struct container *container)
{
	struct ddf *ddf = container->codec;

	ddf_refresh_view(container);
	list_each (volume, &container->volumes) {
		const bool lacks_records = list_any(
			slot, &volume->slots,
			!ddf_record_of_slot(ddf, volume->index, (uint32_t)(slot - volume->slots.items),
					    &(uint32_t){ 0 }));

		if (!volume->unknown.text[0] && !lacks_records)
			set_volume_bits(ddf, volume->index, VOLUME_ROW_STATE, DDF_HEALTH_MASK,
					ddf_health(volume));
	}
}

bool ddf_mark_dirty(struct container *container, uint32_t volume, bool is_dirty)
{
	struct ddf *ddf = container->codec;
	const struct volume *view = container_volume(container, volume);

	if (!level_is_redundant(view->shape.level) ||
	    (!is_dirty && ddf->owes_resync[volume] && !view->is_first_sync) ||
	    !set_volume_bits(ddf, volume, VOLUME_ROW_STATE, DDF_DIRTY, is_dirty ? DDF_DIRTY : 0))
		return false;
	ddf_refresh_view(container);
	return true;
}

/* DDF has no checkpoint. Once the first sync is done, only the dirty mark can ask for another. */
bool ddf_mark_resync(struct container *container, uint32_t volume, uint64_t offset)
{
	struct ddf *ddf = container->codec;
	const struct volume *view = container_volume(container, volume);

	ddf->owes_resync[volume] = offset != RESYNC_DONE;
	if (offset != RESYNC_DONE)
		return !view->is_first_sync && ddf_mark_dirty(container, volume, true);
	if (!view->is_first_sync)
		return false;
	set_volume_bits(ddf, volume, VOLUME_ROW_INIT, DDF_INIT_MASK, DDF_INIT_DONE);
	ddf_refresh_view(container);
	return true;
}

void ddf_make_pending(struct ddf *ddf, uint8_t *record, uint32_t member)
{
	struct ddf_slot slot = ddf_slot(ddf, record, member);

	slot.is_pending = true;
	ddf_set_slot(ddf, record, member,
		     ddf_may_note_pending(ddf, record, member) ? slot : (struct ddf_slot){ 0 });
}

bool ddf_mark_rebuild(struct container *container, uint32_t volume, uint32_t slot, uint64_t offset)
{
	if (offset != RESYNC_DONE)
		return false;

	struct ddf *ddf = container->codec;
	uint8_t *row = ddf_disk_row(ddf, container_volume(container, volume)->slots.items[slot].disk);
	uint32_t member;
	uint8_t *record = ddf_record_of_slot(ddf, volume, slot, &member);
	const struct ddf_slot done = ddf_slot(ddf, record, member);
	const bool was_new =
		ddf_has(row, DISK_ROW_STATE, DDF_REBUILDING) || !ddf_has(row, DISK_ROW_TYPE, DDF_IN_VOLUME);

	/* The disk is about to count as in sync, which it is not in its other volumes. */
	list_each (other, &ddf->records) {
		const uint32_t place = ddf_member_of(ddf, other->bytes, done.reference);

		if (was_new && other->bytes != record && place != DDF_NONE)
			ddf_make_pending(ddf, other->bytes, place);
	}
	ddf_set_slot(ddf, record, member, (struct ddf_slot){ done.reference, done.start, false });
	ddf_change_bits(row, DISK_ROW_STATE, DDF_REBUILDING, DDF_ONLINE);
	ddf_change_bits(row, DISK_ROW_TYPE, DDF_GLOBAL_SPARE | DDF_ASSIGNED_SPARE, DDF_IN_VOLUME);
	ddf_record_health(container);
	return true;
}

/* The records keep the disk, so that a rescue can still place it; unless it never held their data. */
bool ddf_mark_failed(struct container *container, int disk, bool is_absent)
{
	struct ddf *ddf = container->codec;
	uint8_t *row = ddf_disk_row(ddf, disk);
	const bool was_rebuilding = ddf_has(row, DISK_ROW_STATE, DDF_REBUILDING);

	if (ddf_row_has_failed(row))
		return false;
	/* The failure must not pass for the reason why such a volume is degraded. */
	list_each (volume, &container->volumes)
		if (volume->hides_rebuild && list_any(slot, &volume->slots, slot->disk == disk))
			set_volume_bits(ddf, volume->index, VOLUME_ROW_STATE, DDF_HEALTH_MASK,
					DDF_VOLUME_FAILED);
	list_each (record, &ddf->records) {
		const uint32_t member = ddf_member_of(ddf, record->bytes, ddf_reference(ddf, disk));

		if (member == DDF_NONE)
			continue;

		const struct ddf_slot slot = ddf_slot(ddf, record->bytes, member);

		ddf_set_slot(ddf, record->bytes, member,
			     slot.is_pending || was_rebuilding ? (struct ddf_slot){ 0 } : slot);
	}
	ddf_change_bits(row, DISK_ROW_STATE, DDF_ONLINE | DDF_REBUILDING,
			DDF_FAILED | (is_absent ? DDF_MISSING : 0));
	ddf->revision++;
	ddf_record_health(container);
	return true;
}
