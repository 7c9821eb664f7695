/* Room on the disks of a DDF container, for new volumes and for rebuilds. */
#include "base/units.h"
#include "format/ddf_codec.h"

#define DEDICATED_SPARE 1
#define ALIGNMENT_SECTORS 8
#define MIRROR_ROUNDING_SECTORS 128

static bool has_place_for_record(const struct ddf *ddf, const struct ddf_disk *disk)
{
	const uint32_t records = ddf_count_uses(ddf, disk->reference);
	const uint32_t others = list_sum(uint32_t, entry, &disk->entries,
					 ddf_get(entry->bytes, DDF_MAGIC) != DDF_MAGIC_RECORD);

	return records < ddf_get(ddf->header, HEADER_MOST_RECORDS) &&
	       records + others < ddf_section_bytes(ddf, DDF_RECORDS) / ddf_record_bytes(ddf);
}

/* The first gap that is long enough, or else the longest. Only a disk that was read shows all its volumes. */
static struct extent find_room(const struct container *container, int disk, uint64_t wanted)
{
	const struct ddf *ddf = container->codec;
	const struct ddf_disk *known = ddf_known_disk(ddf, ddf_reference(ddf, disk));
	const uint64_t limit = MIN(ddf_get(ddf_disk_row(ddf, disk), DISK_ROW_SECTORS),
				   container->disks.items[disk].metadata.start);
	AUTO(extents_free) extent_list used = { 0 };
	struct extent best = { 0 };
	uint64_t at = 0;

	if (!known || !has_place_for_record(ddf, known) ||
	    ddf_has(ddf_disk_row(ddf, disk), DISK_ROW_TYPE, DDF_FOREIGN | DDF_PASS_THROUGH))
		return best;
	list_each (record, &ddf->records)
		for (uint32_t member = 0; member < ddf_record_members(record->bytes); member++) {
			const struct ddf_slot slot = ddf_slot(ddf, record->bytes, member);

			if (slot.reference == known->reference)
				*list_add(&used) =
					(struct extent){ MIN(slot.start, limit),
							 MIN(ddf_get(record->bytes, RECORD_USED_SECTORS),
							     limit) };
		}
	*list_add(&used) = (struct extent){ limit, 0 };
	extents_sort(&used);
	list_each (extent, &used) {
		if (best.length < wanted && extent->start > at && extent->start - at > best.length)
			best = (struct extent){ at, extent->start - at };
		at = MAX(at, round_up(extent->start + extent->length, ALIGNMENT_SECTORS));
	}
	return best;
}

static int choose_size(const struct container *container, const struct volume *request, uint64_t *used,
		       struct error *err)
{
	const uint64_t unit = level_is_striped(request->shape.level) ? request->shape.chunk_sectors
			      : request->used_sectors                ? SECTORS(KIB)
								     : MIRROR_ROUNDING_SECTORS;
	uint64_t most = UINT64_MAX;

	list_each (slot, &request->slots)
		if (slot->disk != NO_DISK)
			most = MIN(most, find_room(container, slot->disk, UINT64_MAX).length);
	*used = round_down(request->used_sectors ?: most, unit);
	if (*used <= most && shape_array_sectors(&request->shape, *used))
		return 0;
	if (*used <= most && request->used_sectors)
		return error_usage(err, "%s of each disk is too little for this chunk size",
				   size_text(BYTES(request->used_sectors)).text);
	return with_hint(error_refuse(err, code_name(CODE_NO_ROOM),
				      "one of the disks has only %s free in one piece",
				      size_text(BYTES(most)).text),
			 err, "Ask for a smaller volume, or delete another.");
}

/* The mark is the whole disk's, so it takes no other volume meanwhile. */
static bool is_being_rebuilt(const struct ddf *ddf, int disk)
{
	const uint8_t *row = ddf_disk_row(ddf, disk);

	return ddf_count_uses(ddf, ddf_reference(ddf, disk)) &&
	       (ddf_has(row, DISK_ROW_STATE, DDF_REBUILDING) || !ddf_has(row, DISK_ROW_TYPE, DDF_IN_VOLUME));
}

/* Gives how many more disks the volume could lose. */
static int check_request(const struct ddf *ddf, const struct volume *request, struct error *err)
{
	bool is_filled[MAX_MEMBERS];

	if (request->consistency != CONSISTENCY_RESYNC)
		return with_hint(error_refuse(err, "unsupported", "a DDF volume cannot have a %s",
					      consistency_name(request->consistency)),
				 err, "Leave it out, or use IMSM or md's own metadata.");
	list_each (slot, &request->slots) {
		is_filled[slot - request->slots.items] = slot->disk != NO_DISK;
		if (slot->disk != NO_DISK && is_being_rebuilt(ddf, slot->disk))
			return with_hint(error_busy(err, "one of the disks is being rebuilt"), err,
					 "Run it again when the rebuild has ended.");
	}

	const int redundancy = shape_redundancy(&request->shape, is_filled);

	return redundancy >= 0 ? redundancy
			       : error_refuse(err, code_name(CODE_TOO_FEW_MEMBERS),
					      "too many of its disks are missing");
}

static void fill_volume_row(struct ddf *ddf, uint32_t index, const struct volume *request, bool is_synced,
			    const uint8_t random[32])
{
	uint8_t *row = ddf_row(ddf, DDF_VOLUMES, index);
	uint8_t guid[DDF_GUID_BYTES];

	ddf_invent_guid(guid, request->created, random);
	while (memmem(ddf->shared[DDF_VOLUMES], ddf_section_bytes(ddf, DDF_VOLUMES), guid, sizeof(guid)) ||
	       memcmp(guid, ddf->header + DDF_GUID_AT, sizeof(guid)) == 0)
		ddf_put(guid, VOLUME_ROW_RANDOM, ddf_get(guid, VOLUME_ROW_RANDOM) + 1);
	memcpy(row, guid, sizeof(guid));
	ddf_put(row, VOLUME_ROW_NUMBER, index);
	ddf_put(row, VOLUME_ROW_TYPE, 0);
	ddf_put(row, VOLUME_ROW_STATE, DDF_OPTIMAL);
	ddf_put(row, VOLUME_ROW_INIT, is_synced ? DDF_INIT_DONE : 0);
	ddf_put_text(row + VOLUME_ROW_NAME_AT, VOLUME_NAME_BYTES, request->name, 0);
	ddf->owes_resync[index] = false;
}

static void take_into_volume(struct ddf *ddf, int disk, uint64_t state)
{
	ddf_change_bits(ddf_disk_row(ddf, disk), DISK_ROW_TYPE, DDF_GLOBAL_SPARE | DDF_ASSIGNED_SPARE,
			DDF_IN_VOLUME);
	ddf_change_bits(ddf_disk_row(ddf, disk), DISK_ROW_STATE, DDF_REBUILDING, state);
}

static void add_group(struct container *container, const struct volume *request, const uint8_t *model,
		      uint32_t group)
{
	struct ddf *ddf = container->codec;
	uint8_t *record = xmemdup(model, ddf_record_bytes(ddf));
	const size_t most = (size_t)ddf_get(ddf->header, HEADER_MOST_MEMBERS);
	const uint32_t members = ddf_record_members(record);

	ddf_put(record, RECORD_GROUP, group);
	memset(record + DDF_SECTOR, 0, 4 * (size_t)members);
	memset(record + DDF_SECTOR + 4 * most, 0, 8 * most);
	for (uint32_t member = 0; member < members; member++) {
		const int disk = request->slots.items[group * members + member].disk;

		if (disk == NO_DISK)
			continue;

		const struct extent room = find_room(container, disk, ddf_get(record, RECORD_USED_SECTORS));

		ddf_set_slot(ddf, record, member,
			     (struct ddf_slot){ ddf_reference(ddf, disk), room.start, false });
		take_into_volume(ddf, disk, DDF_ONLINE);
	}
	ddf_put(record, RECORD_SEQUENCE, 1);
	list_add(&ddf->records)->bytes = record;
}

int ddf_add_volume(struct container *container, const struct volume *request, const uint8_t random[32],
		   struct error *err)
{
	struct ddf *ddf = container->codec;
	AUTO_FREE uint8_t *model = memset(xalloc(ddf_record_bytes(ddf), 1), 0xff, ddf_record_bytes(ddf));
	struct shape shape;
	uint64_t used = 0;

	TRY(ddf_encode_shape(&request->shape, model, err));
	if (ddf_record_members(model) > MIN(ddf_get(ddf->header, HEADER_MOST_MEMBERS), MOST_GROUP_MEMBERS) ||
	    !ddf_decode_shape(ddf, model, &shape, &(struct strbuf){ "" }))
		return error_refuse(err, "bad-shape", "this container cannot hold a %s",
				    shape_words(&request->shape).text);

	const int redundancy = check_request(ddf, request, err);

	TRY(redundancy);
	TRY(choose_size(container, request, &used, err));

	const int index = ddf_take_row(ddf, DDF_VOLUMES, err);

	TRY(index);
	/* With no redundancy there is nothing to sync, and md would refuse to start it as dirty. */
	fill_volume_row(ddf, (uint32_t)index, request,
			request->resync_offset == RESYNC_DONE || (!redundancy && shape.level != LEVEL_RAID10),
			random);
	ddf_put(model, DDF_MAGIC, DDF_MAGIC_RECORD);
	memcpy(model + DDF_GUID_AT, ddf_row(ddf, DDF_VOLUMES, (uint32_t)index), DDF_GUID_BYTES);
	ddf_put(model, RECORD_TIME, (uint64_t)(request->created - DDF_EPOCH));
	ddf_put(model, RECORD_USED_SECTORS, used);
	ddf_put(model, RECORD_SECTORS, shape_array_sectors(&shape, used));
	ddf_put(model, RECORD_CACHE_POLICY, 0);
	ddf_put(model, RECORD_BACKGROUND_RATE, 0x80);
	for (uint32_t group = 0; group < ddf_get(model, RECORD_GROUPS); group++)
		add_group(container, request, model, group);
	return ddf_finish(container, index);
}

int ddf_delete_volume(struct container *container, uint32_t volume, UNUSED struct error *err)
{
	struct ddf *ddf = container->codec;
	uint8_t *row = ddf_row(ddf, DDF_VOLUMES, volume);

	for (size_t i = ddf->records.count; i-- > 0;)
		if (ddf_record_is_of(ddf->records.items[i].bytes, row)) {
			free(ddf->records.items[i].bytes);
			list_remove(&ddf->records, i);
		}
	memset(row, 0xff, DDF_ROW_BYTES);
	return ddf_finish(container, 0);
}

int ddf_rename_volume(struct container *container, uint32_t volume, const char *name,
		      UNUSED struct error *err)
{
	ddf_put_text(ddf_row(container->codec, DDF_VOLUMES, volume) + VOLUME_ROW_NAME_AT, VOLUME_NAME_BYTES,
		     name, 0);
	return ddf_finish(container, 0);
}

static bool is_dedicated_elsewhere(const struct ddf *ddf, const struct ddf_disk *disk,
				   const uint8_t *volume_row)
{
	const struct ddf_entry *spare = list_find(entry, &disk->entries,
						  ddf_get(entry->bytes, DDF_MAGIC) == DDF_MAGIC_SPARE &&
							  ddf_has(entry->bytes, SPARE_TYPE, DEDICATED_SPARE));
	const uint64_t count =
		spare ? MIN(ddf_get(spare->bytes, SPARE_COUNT), ddf_record_bytes(ddf) / SPARE_ROW_BYTES - 1)
		      : 0;

	for (size_t i = 1; i <= count; i++)
		if (memcmp(spare->bytes + i * SPARE_ROW_BYTES, volume_row, DDF_GUID_BYTES) == 0)
			return false;
	return spare;
}

bool ddf_spare_fits(const struct container *container, uint32_t volume, uint32_t slot, int disk,
		    uint64_t *data_offset)
{
	const struct ddf *ddf = container->codec;
	const struct volume *view = container_volume(container, volume);
	const struct ddf_disk *known = ddf_known_disk(ddf, ddf_reference(ddf, disk));
	uint32_t member;
	const uint8_t *record = ddf_record_of_slot(ddf, volume, slot, &member);

	if (!record || !known || view->unknown.text[0] || !level_is_redundant(view->shape.level) ||
	    is_dedicated_elsewhere(ddf, known, ddf_row(ddf, DDF_VOLUMES, volume)))
		return false;
	if (view->slots.items[slot].disk == disk) {
		*data_offset = view->slots.items[slot].data_offset;
		return view->slots.items[slot].state == SLOT_REBUILDING;
	}
	if (ddf_count_uses(ddf, known->reference) && !ddf_may_note_pending(ddf, record, member))
		return false;

	const struct extent room = find_room(container, disk, view->used_sectors);

	*data_offset = room.start;
	return room.length >= view->used_sectors;
}

bool ddf_spare_must_wait(const struct container *container, int disk)
{
	return is_being_rebuilt(container->codec, disk);
}

int ddf_begin_rebuild(struct container *container, uint32_t volume, uint32_t slot, int disk,
		      uint64_t data_offset, UNUSED struct error *err)
{
	struct ddf *ddf = container->codec;
	const int old = container_volume(container, volume)->slots.items[slot].disk;
	const bool is_shared = ddf_count_uses(ddf, ddf_reference(ddf, disk)) > 0;
	uint32_t member;
	uint8_t *record = ddf_record_of_slot(ddf, volume, slot, &member);

	ddf_set_slot(ddf, record, member,
		     (struct ddf_slot){ ddf_reference(ddf, disk), data_offset, is_shared });
	if (!is_shared)
		take_into_volume(ddf, disk, DDF_ONLINE | DDF_REBUILDING);
	/* Nobody can remove the row of a disk that is gone. */
	if (old != NO_DISK && ddf_has(ddf_disk_row(ddf, old), DISK_ROW_STATE, DDF_MISSING) &&
	    ddf_has_all_records(ddf) && !ddf_count_uses(ddf, ddf_reference(ddf, old)))
		ddf_forget_disk(ddf, old);
	return ddf_finish(container, 0);
}
