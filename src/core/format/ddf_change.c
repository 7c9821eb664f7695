/* Making a DDF container, and changing its disks and volumes. */
#include "base/units.h"
#include "format/ddf_codec.h"

/* The sizes that mdadm gives a new container. */
#define MOST_DISKS 1023
#define MOST_VOLUMES 255
#define MOST_RECORDS 64
#define MOST_GROUP_MEMBERS 256
#define RECORD_SECTORS_OF_NEW 7

#define VENDOR_BYTES 8
#define PRODUCT_BYTES 16
#define DEDICATED_SPARE 1
#define ALIGNMENT_SECTORS 8
#define MIRROR_ROUNDING_SECTORS 128

static void put_text(uint8_t *bytes, size_t length, const char *text, int padding)
{
	memset(bytes, padding, length);
	memcpy(bytes, text, strnlen(text, length));
}

static void invent_guid(uint8_t guid[DDF_GUID_BYTES], int64_t now, const uint8_t random[4])
{
	put_text(guid, DDF_GUID_BYTES, DDF_MD_VENDOR "\xde\xad\xbe\xef", 0);
	ddf_put(guid, VOLUME_ROW_CREATED, (uint64_t)(now - DDF_EPOCH));
	ddf_put(guid, VOLUME_ROW_RANDOM, ddf_get(random, DDF_MAGIC));
}

static void put_section(uint8_t *header, enum ddf_section section, uint64_t offset, uint64_t sectors)
{
	uint8_t *pair = header + HEADER_SECTIONS_AT + 8 * (size_t)section;

	ddf_put(pair, SECTION_OFFSET, offset);
	ddf_put(pair, SECTION_SECTORS, sectors);
}

static void init_header(uint8_t *header, int64_t now, const uint8_t random[32])
{
	static const uint32_t sectors[] = {
		[DDF_CONTROLLER] = 1,
		[DDF_DISKS] = (MOST_DISKS + 1) * DDF_ROW_BYTES / DDF_SECTOR,
		[DDF_VOLUMES] = (MOST_VOLUMES + 1) * DDF_ROW_BYTES / DDF_SECTOR,
		[DDF_RECORDS] = (MOST_RECORDS + 1) * RECORD_SECTORS_OF_NEW,
		[DDF_OWN] = 1,
	};
	uint64_t offset = 1;

	memset(header, 0xff, DDF_SECTOR);
	ddf_put(header, DDF_MAGIC, DDF_MAGIC_HEADER);
	invent_guid(header + DDF_GUID_AT, now, random);
	put_text(header + HEADER_REVISION_AT, strlen("01.02.00"), "01.02.00", 0);
	ddf_put(header, HEADER_SEQUENCE, 1);
	ddf_put(header, HEADER_TIME, (uint64_t)(now - DDF_EPOCH));
	ddf_put(header, HEADER_OPEN, 0);
	ddf_put(header, HEADER_FOREIGN, 0);
	ddf_put(header, HEADER_MOST_DISKS, MOST_DISKS);
	ddf_put(header, HEADER_MOST_VOLUMES, MOST_VOLUMES);
	ddf_put(header, HEADER_MOST_RECORDS, MOST_RECORDS);
	ddf_put(header, HEADER_RECORD_SECTORS, RECORD_SECTORS_OF_NEW);
	ddf_put(header, HEADER_MOST_MEMBERS, MOST_GROUP_MEMBERS);
	for (enum ddf_section section = 0; section <= DDF_OWN; offset += sectors[section++])
		put_section(header, section, offset, sectors[section]);
}

static void init_controller(uint8_t *controller, const char *host)
{
	const size_t shown = strnlen(host, DDF_GUID_BYTES - VENDOR_BYTES);

	ddf_put(controller, DDF_MAGIC, DDF_MAGIC_CONTROLLER);
	put_text(controller + DDF_GUID_AT, DDF_GUID_BYTES, DDF_MD_VENDOR, ' ');
	memcpy(controller + DDF_GUID_AT + DDF_GUID_BYTES - shown, host, shown);
	ddf_put(controller, CONTROLLER_PCI_IDS, UINT64_C(0xdeadbeef00000000));
	put_text(controller + CONTROLLER_PRODUCT_AT, PRODUCT_BYTES, "mdkeep", ' ');
	if (*host)
		string_copy((char *)controller + CONTROLLER_HOST_AT, DDF_SECTOR - CONTROLLER_HOST_AT, host);
}

static void count_rows(struct ddf *ddf, enum ddf_section table)
{
	uint32_t used = 0;

	for (uint32_t row = 0; row < ddf_table_rows(ddf, table); row++)
		used += ddf_row_is_used(ddf, table, row);
	ddf_put(ddf->shared[table], TABLE_USED, used);
}

/* Brings all that follows from the rows and the records up to date. */
static int finish(struct container *container, int result)
{
	struct ddf *ddf = container->codec;
	const bool is_all_known = ddf_has_all_records(ddf);

	ddf_list_rows(ddf);
	count_rows(ddf, DDF_DISKS);
	count_rows(ddf, DDF_VOLUMES);
	for (int disk = 0; (size_t)disk < ddf->rows.count; disk++) {
		uint8_t *row = ddf_disk_row(ddf, disk);

		if (is_all_known && ddf_has(row, DISK_ROW_TYPE, DDF_IN_VOLUME) && !ddf_row_has_failed(row) &&
		    !ddf_count_uses(ddf, ddf_reference(ddf, disk))) {
			ddf_change_bits(row, DISK_ROW_TYPE, DDF_IN_VOLUME, DDF_GLOBAL_SPARE);
			ddf_change_bits(row, DISK_ROW_STATE, DDF_REBUILDING, DDF_ONLINE);
		}
	}
	ddf->revision++;
	ddf_build_view(container);
	ddf_record_health(container);
	return result;
}

void ddf_init(struct container *container, const char *host, int64_t now, const uint8_t random[32])
{
	struct ddf *ddf = NEW(struct ddf);

	container->codec = ddf;
	init_header(ddf->header, now, random);
	ddf_allocate(ddf);
	init_controller(ddf->shared[DDF_CONTROLLER], host ?: "");
	ddf_put(ddf->shared[DDF_DISKS], DDF_MAGIC, DDF_MAGIC_DISKS);
	ddf_put(ddf->shared[DDF_DISKS], TABLE_MOST, MOST_DISKS);
	ddf_put(ddf->shared[DDF_VOLUMES], DDF_MAGIC, DDF_MAGIC_VOLUMES);
	ddf_put(ddf->shared[DDF_VOLUMES], TABLE_MOST, MOST_VOLUMES);
	finish(container, 0);
}

static int take_row(const struct ddf *ddf, enum ddf_section table, struct error *err)
{
	for (uint32_t row = 0; row < ddf_table_rows(ddf, table); row++)
		if (!ddf_row_is_used(ddf, table, row)) {
			memset(ddf_row(ddf, table, row), 0xff, DDF_ROW_BYTES);
			return (int)row;
		}
	return error_refuse(err, code_name(CODE_NO_ROOM),
			    "the container's table holds no more than %" PRIu32 " %s",
			    ddf_table_rows(ddf, table), table == DDF_DISKS ? "disks" : "volumes");
}

/* The sections keep the places that they have on the other disks, but for those that we never write. */
static void place_headers(const struct ddf *ddf, struct ddf_disk *disk)
{
	const uint64_t start = disk->sectors - DDF_RESERVED_SECTORS;

	memcpy(disk->header, ddf->header, DDF_SECTOR);
	ddf_put(disk->header, HEADER_PRIMARY, start + DDF_RESERVED_SECTORS / 2);
	ddf_put(disk->header, HEADER_SECONDARY, start);
	ddf_put(disk->header, HEADER_WORKSPACE, start);
	ddf_put(disk->header, HEADER_WORKSPACE_SECTORS, DDF_RESERVED_SECTORS / 2);
	for (enum ddf_section section = DDF_BAD_BLOCKS; section <= DDF_VENDOR_LOG; section++)
		put_section(disk->header, section, DDF_NONE, 0);
	memcpy(disk->anchor, disk->header, DDF_SECTOR);
	ddf_put(disk->anchor, HEADER_SEQUENCE, DDF_NONE);
	ddf_put(disk->anchor, HEADER_OPEN, DDF_NONE);
	ddf_put(disk->anchor, HEADER_TYPE, DDF_ANCHOR);
}

static int check_site(const struct ddf *ddf, const struct container_site *site, struct error *err)
{
	if (site->block_bytes != DDF_SECTOR)
		return with_hint(error_refuse(err, "unsupported",
					      "DDF needs disks with sectors of 512 bytes, not %" PRIu32,
					      site->block_bytes),
				 err, "Use IMSM, or md's own metadata.");
	if (site->sectors <= DDF_RESERVED_SECTORS)
		return error_refuse(err, code_name(CODE_NO_ROOM),
				    "DDF takes the last 32 MiB of a disk, and this has only %s",
				    size_text(BYTES(site->sectors)).text);
	if (ddf_copy_sectors(ddf->header) >= DDF_RESERVED_SECTORS / 2)
		return with_hint(
			error_refuse(err, "unsupported", "the container's metadata spans more than 16 MiB"),
			err, "Add the disk in the controller's own setup program.");
	return 0;
}

int ddf_add_disk(struct container *container, const struct container_site *site, const uint8_t random[32],
		 struct error *err)
{
	struct ddf *ddf = container->codec;
	uint32_t reference = (uint32_t)ddf_get(random, DDF_MAGIC);

	TRY(check_site(ddf, site, err));
	while (!reference || reference == DDF_NONE || ddf_find_reference(ddf, reference) != NO_DISK ||
	       ddf_count_uses(ddf, reference))
		reference++;

	const int position = take_row(ddf, DDF_DISKS, err);

	TRY(position);

	uint8_t *row = ddf_row(ddf, DDF_DISKS, (uint32_t)position);
	struct ddf_disk *disk = list_add(&ddf->disks);
	const size_t own_bytes = ddf_section_bytes(ddf, DDF_OWN);

	put_text(row, VENDOR_BYTES, DDF_MD_VENDOR, 0);
	memcpy(row + VENDOR_BYTES, random + 4, DDF_GUID_BYTES - VENDOR_BYTES);
	ddf_put(row, VOLUME_ROW_RANDOM, reference);
	ddf_put(row, DISK_ROW_REFERENCE, reference);
	ddf_put(row, DISK_ROW_TYPE, DDF_INVENTED_GUID | DDF_GLOBAL_SPARE);
	ddf_put(row, DISK_ROW_STATE, DDF_ONLINE);
	ddf_put(row, DISK_ROW_SECTORS, site->sectors - DDF_RESERVED_SECTORS);
	disk->reference = reference;
	disk->sectors = site->sectors;
	place_headers(ddf, disk);
	disk->own = memset(xalloc(own_bytes, 1), 0xff, own_bytes);
	ddf_put(disk->own, DDF_MAGIC, DDF_MAGIC_OWN);
	memcpy(disk->own + DDF_GUID_AT, row, DDF_GUID_BYTES);
	ddf_put(disk->own, OWN_REFERENCE, reference);
	ddf_put(disk->own, OWN_INVENTED, 0x0101);
	finish(container, 0);
	return ddf_find_reference(ddf, reference);
}

static void forget_disk(struct ddf *ddf, int disk)
{
	const uint32_t reference = ddf_reference(ddf, disk);
	struct ddf_disk *known = ddf_known_disk(ddf, reference);

	list_each (record, &ddf->records) {
		const uint32_t member = ddf_member_of(ddf, record->bytes, reference);

		if (member != DDF_NONE)
			ddf_set_slot(ddf, record->bytes, member, (struct ddf_slot){ 0 });
	}
	if (known) {
		ddf_disk_free(known);
		list_remove(&ddf->disks, (size_t)(known - ddf->disks.items));
	}
	memset(ddf_disk_row(ddf, disk), 0xff, DDF_ROW_BYTES);
}

int ddf_remove_disk(struct container *container, int disk, UNUSED struct error *err)
{
	forget_disk(container->codec, disk);
	return finish(container, 0);
}

static int compare_extents(const void *left, const void *right)
{
	return COMPARE(((const struct extent *)left)->start, ((const struct extent *)right)->start);
}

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
	list_sort(&used, compare_extents);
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

	invent_guid(guid, request->created, random);
	while (memmem(ddf->shared[DDF_VOLUMES], ddf_section_bytes(ddf, DDF_VOLUMES), guid, sizeof(guid)) ||
	       memcmp(guid, ddf->header + DDF_GUID_AT, sizeof(guid)) == 0)
		ddf_put(guid, VOLUME_ROW_RANDOM, ddf_get(guid, VOLUME_ROW_RANDOM) + 1);
	memcpy(row, guid, sizeof(guid));
	ddf_put(row, VOLUME_ROW_NUMBER, index);
	ddf_put(row, VOLUME_ROW_TYPE, 0);
	ddf_put(row, VOLUME_ROW_STATE, DDF_OPTIMAL);
	ddf_put(row, VOLUME_ROW_INIT, is_synced ? DDF_INIT_DONE : 0);
	put_text(row + VOLUME_ROW_NAME_AT, VOLUME_NAME_BYTES, request->name, 0);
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

	const int index = take_row(ddf, DDF_VOLUMES, err);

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
	return finish(container, index);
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
	return finish(container, 0);
}

int ddf_rename_volume(struct container *container, uint32_t volume, const char *name,
		      UNUSED struct error *err)
{
	put_text(ddf_row(container->codec, DDF_VOLUMES, volume) + VOLUME_ROW_NAME_AT, VOLUME_NAME_BYTES, name,
		 0);
	return finish(container, 0);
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
	if (is_being_rebuilt(ddf, disk) ||
	    (ddf_count_uses(ddf, known->reference) && !ddf_may_note_pending(ddf, record, member)))
		return false;

	const struct extent room = find_room(container, disk, view->used_sectors);

	*data_offset = room.start;
	return room.length >= view->used_sectors;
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
		forget_disk(ddf, old);
	return finish(container, 0);
}
