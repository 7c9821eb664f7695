#include "format/ddf.h"

#include "format/crc32.h"

/* "mdkeep", a NUL, and the version of the note. */
#define PENDING_TAG UINT64_C(0x6d646b6565700001)
#define VENDOR_AREA_BYTES 32
/* Both headers open and closed, and the anchor. */
#define SCRATCH_HEADERS 5

uint64_t ddf_get(const uint8_t *bytes, enum ddf_field field)
{
	uint64_t value = 0;

	for (unsigned i = 0; i < field % 16; i++)
		value = value << 8 | bytes[field / 16 + i];
	return value;
}

void ddf_put(uint8_t *bytes, enum ddf_field field, uint64_t value)
{
	for (unsigned i = field % 16; i-- > 0; value >>= 8)
		bytes[field / 16 + i] = (uint8_t)value;
}

bool ddf_has(const uint8_t *bytes, enum ddf_field field, uint64_t bits)
{
	return ddf_get(bytes, field) & bits;
}

void ddf_change_bits(uint8_t *bytes, enum ddf_field field, uint64_t cleared, uint64_t set)
{
	ddf_put(bytes, field, (ddf_get(bytes, field) & ~cleared) | set);
}

/* Unlike zlib's, it starts at 0 and is not inverted. Its own field counts as all ones. */
uint32_t ddf_crc(const uint8_t *bytes, size_t length)
{
	return crc32_le(crc32_le(crc32_le(0, bytes, 4), "\xff\xff\xff\xff", 4), bytes + 8, length - 8);
}

void ddf_seal(uint8_t *bytes, size_t length)
{
	ddf_put(bytes, DDF_CRC, ddf_crc(bytes, length));
}

int ddf_compare_sequences(uint64_t a, uint64_t b)
{
	return COMPARE((int32_t)(uint32_t)(a - b), 0);
}

struct extent ddf_section(const uint8_t *header, enum ddf_section section)
{
	const uint8_t *pair = header + HEADER_SECTIONS_AT + 8 * (size_t)section;

	return (struct extent){ ddf_get(pair, SECTION_OFFSET), ddf_get(pair, SECTION_SECTORS) };
}

size_t ddf_section_bytes(const struct ddf *ddf, enum ddf_section section)
{
	return (size_t)ddf_section(ddf->header, section).length * DDF_SECTOR;
}

size_t ddf_record_bytes(const struct ddf *ddf)
{
	return (size_t)ddf_get(ddf->header, HEADER_RECORD_SECTORS) * DDF_SECTOR;
}

uint64_t ddf_copy_sectors(const uint8_t *header)
{
	uint64_t end = 0;

	for (enum ddf_section section = 0; section <= DDF_OWN; section++)
		end = MAX(end, ddf_section(header, section).start + ddf_section(header, section).length);
	return end;
}

bool ddf_has_secondary(const uint8_t *header)
{
	return ddf_get(header, HEADER_SECONDARY) != UINT64_MAX;
}

uint64_t ddf_metadata_start(const struct ddf_disk *disk)
{
	return MIN(ddf_get(disk->header, HEADER_PRIMARY), ddf_get(disk->header, HEADER_SECONDARY));
}

bool ddf_is_of_md(const struct ddf *ddf)
{
	return memcmp(ddf->shared[DDF_CONTROLLER] + DDF_GUID_AT, DDF_MD_VENDOR, strlen(DDF_MD_VENDOR)) == 0;
}

uint32_t ddf_table_rows(const struct ddf *ddf, enum ddf_section table)
{
	return (uint32_t)MIN(ddf_get(ddf->shared[table], TABLE_MOST),
			     ddf_section_bytes(ddf, table) / DDF_ROW_BYTES - 1);
}

uint8_t *ddf_row(const struct ddf *ddf, enum ddf_section table, uint32_t row)
{
	return ddf->shared[table] + DDF_ROW_BYTES * ((size_t)row + 1);
}

bool ddf_row_is_used(const struct ddf *ddf, enum ddf_section table, uint32_t row)
{
	const uint8_t *bytes = ddf_row(ddf, table, row);
	const uint64_t reference = ddf_get(bytes, DISK_ROW_REFERENCE);

	return !bytes_are_all(bytes, DDF_GUID_BYTES, 0xff) &&
	       (table != DDF_DISKS || (reference != 0 && reference != DDF_NONE));
}

uint8_t *ddf_disk_row(const struct ddf *ddf, int disk)
{
	return ddf_row(ddf, DDF_DISKS, ddf->rows.items[disk]);
}

uint32_t ddf_reference(const struct ddf *ddf, int disk)
{
	return (uint32_t)ddf_get(ddf_disk_row(ddf, disk), DISK_ROW_REFERENCE);
}

int ddf_find_reference(const struct ddf *ddf, uint32_t reference)
{
	for (int disk = 0; reference && (size_t)disk < ddf->rows.count; disk++)
		if (ddf_reference(ddf, disk) == reference)
			return disk;
	return NO_DISK;
}

/* A controller may leave a spare offline until it needs it. */
bool ddf_row_has_failed(const uint8_t *row)
{
	return ddf_has(row, DISK_ROW_STATE, DDF_FAILED | DDF_MISSING) ||
	       (ddf_has(row, DISK_ROW_TYPE, DDF_IN_VOLUME) &&
		!ddf_has(row, DISK_ROW_STATE, DDF_ONLINE | DDF_REBUILDING));
}

struct ddf_disk *ddf_known_disk(const struct ddf *ddf, uint32_t reference)
{
	return list_find(disk, &ddf->disks, disk->reference == reference);
}

bool ddf_record_is_of(const uint8_t *record, const uint8_t *volume_row)
{
	return memcmp(record + DDF_GUID_AT, volume_row, DDF_GUID_BYTES) == 0;
}

static uint32_t ddf_record_group(const uint8_t *record)
{
	return ddf_get(record, RECORD_GROUPS) > 1 ? (uint32_t)ddf_get(record, RECORD_GROUP) : 0;
}

bool ddf_records_match(const uint8_t *a, const uint8_t *b)
{
	return ddf_record_is_of(a, b + DDF_GUID_AT) && ddf_record_group(a) == ddf_record_group(b);
}

uint8_t *ddf_find_record(const struct ddf *ddf, uint32_t volume, uint32_t group)
{
	const struct ddf_record *found =
		list_find(record, &ddf->records,
			  ddf_record_is_of(record->bytes, ddf_row(ddf, DDF_VOLUMES, volume)) &&
				  (group == DDF_NONE || ddf_record_group(record->bytes) == group));

	return found ? found->bytes : NULL;
}

uint32_t ddf_record_members(const uint8_t *record)
{
	return (uint32_t)ddf_get(record, RECORD_MEMBERS);
}

static enum ddf_field reference_field(uint32_t entry)
{
	return DDF_FIELD(DDF_SECTOR + 4 * entry, 4);
}

static enum ddf_field start_field(const struct ddf *ddf, uint32_t entry)
{
	return DDF_FIELD(DDF_SECTOR + 4 * (uint32_t)ddf_get(ddf->header, HEADER_MOST_MEMBERS) + 8 * entry, 8);
}

/* Unused entries may lie between the members. If too few are in use, they are the members left out. */
static uint32_t entry_of(const struct ddf *ddf, const uint8_t *record, uint32_t member)
{
	const uint32_t most = (uint32_t)ddf_get(ddf->header, HEADER_MOST_MEMBERS);
	uint32_t found = member;
	uint32_t used = 0;

	for (uint32_t entry = 0; entry < most && used < ddf_record_members(record); entry++)
		if (ddf_get(record, reference_field(entry)) != DDF_NONE && used++ == member)
			found = entry;
	return used == ddf_record_members(record) ? found : member;
}

static bool notes_member(const uint8_t *record, uint32_t member)
{
	return ddf_get(record, RECORD_PENDING_TAG) == PENDING_TAG &&
	       ddf_get(record, RECORD_PENDING_MEMBER) == member;
}

struct ddf_slot ddf_slot(const struct ddf *ddf, const uint8_t *record, uint32_t member)
{
	const uint32_t entry = entry_of(ddf, record, member);
	const uint32_t reference = (uint32_t)ddf_get(record, reference_field(entry));

	if (reference != 0 && reference != DDF_NONE)
		return (struct ddf_slot){ reference, ddf_get(record, start_field(ddf, entry)), false };
	if (notes_member(record, member))
		return (struct ddf_slot){ (uint32_t)ddf_get(record, RECORD_PENDING_REFERENCE),
					  ddf_get(record, RECORD_PENDING_START), true };
	return (struct ddf_slot){ 0 };
}

void ddf_set_slot(struct ddf *ddf, uint8_t *record, uint32_t member, struct ddf_slot slot)
{
	const uint32_t entry = entry_of(ddf, record, member);

	ddf_put(record, reference_field(entry), slot.is_pending ? 0 : slot.reference);
	if (slot.reference && !slot.is_pending)
		ddf_put(record, start_field(ddf, entry), slot.start);
	if (notes_member(record, member))
		memset(record + RECORD_VENDOR_AT, 0xff, VENDOR_AREA_BYTES);
	if (slot.is_pending) {
		ddf_put(record, RECORD_PENDING_TAG, PENDING_TAG);
		ddf_put(record, RECORD_PENDING_MEMBER, member);
		ddf_put(record, RECORD_PENDING_REFERENCE, slot.reference);
		ddf_put(record, RECORD_PENDING_START, slot.start);
	}
	ddf_put(record, RECORD_SEQUENCE, ddf_get(record, RECORD_SEQUENCE) + 1);
	ddf->revision++;
}

bool ddf_may_note_pending(const struct ddf *ddf, const uint8_t *record, uint32_t member)
{
	const uint64_t noted = ddf_get(record, RECORD_PENDING_MEMBER);

	if (ddf_get(record, RECORD_PENDING_TAG) != PENDING_TAG)
		return bytes_are_all(record + RECORD_VENDOR_AT, VENDOR_AREA_BYTES, 0xff);
	/* Another program may have filled the slot since, and left the note. */
	return noted == member || noted >= ddf_record_members(record) ||
	       !ddf_slot(ddf, record, (uint32_t)noted).is_pending;
}

uint32_t ddf_member_of(const struct ddf *ddf, const uint8_t *record, uint32_t reference)
{
	for (uint32_t member = 0; member < ddf_record_members(record); member++)
		if (ddf_slot(ddf, record, member).reference == reference)
			return member;
	return DDF_NONE;
}

uint32_t ddf_count_uses(const struct ddf *ddf, uint32_t reference)
{
	return list_sum(uint32_t, record, &ddf->records,
			ddf_member_of(ddf, record->bytes, reference) != DDF_NONE);
}

bool ddf_has_all_records(const struct ddf *ddf)
{
	for (uint32_t volume = 0; volume < ddf_table_rows(ddf, DDF_VOLUMES); volume++) {
		if (!ddf_row_is_used(ddf, DDF_VOLUMES, volume))
			continue;

		const uint8_t *first = ddf_find_record(ddf, volume, 0);

		if (!first)
			return false;
		for (uint32_t group = 1; group < ddf_get(first, RECORD_GROUPS); group++)
			if (!ddf_find_record(ddf, volume, group))
				return false;
	}
	return true;
}

static size_t resync_flags(const struct ddf *ddf)
{
	return ddf_section_bytes(ddf, DDF_VOLUMES) / DDF_ROW_BYTES;
}

void ddf_allocate(struct ddf *ddf)
{
	size_t total = (size_t)SCRATCH_HEADERS * DDF_SECTOR;

	for (enum ddf_section section = 0; section <= DDF_OWN; section++) {
		const size_t length = ddf_section_bytes(ddf, section);

		if (section < DDF_SHARED_SECTIONS)
			ddf->shared[section] = memset(xalloc(length, 1), 0xff, length);
		total += length;
	}
	ddf->owes_resync = xalloc(resync_flags(ddf), sizeof(bool));
	ddf->scratch = xalloc_aligned(total);
}

void ddf_list_rows(struct ddf *ddf)
{
	ddf->rows.count = 0;
	for (uint32_t row = 0; row < ddf_table_rows(ddf, DDF_DISKS); row++)
		if (ddf_row_is_used(ddf, DDF_DISKS, row))
			*list_add(&ddf->rows) = row;
}

struct ddf_disk ddf_disk_copy(const struct ddf *ddf, const struct ddf_disk *disk)
{
	struct ddf_disk copy = *disk;

	copy.own = xmemdup(disk->own, ddf_section_bytes(ddf, DDF_OWN));
	list_detach(&copy.entries);
	list_each (entry, &copy.entries)
		entry->bytes = xmemdup(entry->bytes, ddf_record_bytes(ddf));
	return copy;
}

void ddf_disk_free(struct ddf_disk *disk)
{
	list_each (entry, &disk->entries)
		free(entry->bytes);
	list_clear(&disk->entries);
	free(TAKE(disk->own));
}

void *ddf_copy(const void *codec)
{
	const struct ddf *ddf = codec;
	struct ddf *copy = xmemdup(ddf, sizeof(*ddf));

	ddf_allocate(copy);
	for (enum ddf_section section = 0; section < DDF_SHARED_SECTIONS; section++)
		memcpy(copy->shared[section], ddf->shared[section], ddf_section_bytes(ddf, section));
	memcpy(copy->owes_resync, ddf->owes_resync, resync_flags(ddf) * sizeof(bool));
	list_detach(&copy->rows);
	list_detach(&copy->records);
	list_each (record, &copy->records)
		record->bytes = xmemdup(record->bytes, ddf_record_bytes(ddf));
	list_detach(&copy->disks);
	list_each (disk, &copy->disks)
		*disk = ddf_disk_copy(ddf, disk);
	return copy;
}

void ddf_free(void *codec)
{
	struct ddf *ddf = codec;

	array_each (section, ddf->shared)
		free(*section);
	list_each (record, &ddf->records)
		free(record->bytes);
	list_clear(&ddf->records);
	list_free(&ddf->disks, ddf_disk_free);
	list_clear(&ddf->rows);
	free(ddf->owes_resync);
	free(ddf->scratch);
	free(ddf);
}
