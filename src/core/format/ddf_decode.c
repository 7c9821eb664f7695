/* Reading one disk's DDF metadata: the anchor, then the better of the two copies that it points to. */
#include "format/ddf_codec.h"
#include "format/super_codec.h"

/* These are several times what the largest tables of the standard take. */
#define MOST_TABLE_SECTORS 1024
#define MOST_RECORDS_SECTORS 16384
#define MOST_ENTRIES 1024
#define REVISION_BYTES 8

struct reading {
	const struct container_site *site;
	const struct container_reader *reader;
	uint8_t anchor[DDF_SECTOR];
};

struct header {
	uint64_t sector;
	uint8_t bytes[DDF_SECTOR];
	bool is_valid;
	struct strbuf why; /* if it is not */
};

static const char *const section_names[] = {
	[DDF_CONTROLLER] = "controller data",
	[DDF_DISKS] = "table of disks",
	[DDF_VOLUMES] = "table of volumes",
	[DDF_RECORDS] = "section of records",
	[DDF_OWN] = "disk data",
};

static bool read_sectors(const struct reading *reading, uint64_t sector, void *buffer, size_t length,
			 struct strbuf *why)
{
	const int result =
		reading->reader->read(reading->reader->argument, sector * DDF_SECTOR, buffer, length);

	return result == 0 || fault(why, "sector %" PRIu64 " cannot be read: %s", sector, errno_text(result));
}

static bool has_right_crc(const uint8_t *bytes, size_t length)
{
	return ddf_get(bytes, DDF_CRC) == ddf_crc(bytes, length);
}

static bool overlap(struct extent a, struct extent b)
{
	return a.start < b.start + b.length && b.start < a.start + a.length;
}

static bool check_sections(const uint8_t *header, struct strbuf *why)
{
	const uint64_t record_sectors = ddf_get(header, HEADER_RECORD_SECTORS);
	const uint64_t records_sectors = ddf_section(header, DDF_RECORDS).length;

	for (enum ddf_section section = 0; section <= DDF_OWN; section++) {
		const struct extent place = ddf_section(header, section);

		if (!place.start || !place.length ||
		    place.length > (section == DDF_RECORDS ? MOST_RECORDS_SECTORS : MOST_TABLE_SECTORS))
			return fault(why, "its %s has an impossible place or size", section_names[section]);
		for (enum ddf_section other = 0; other < section; other++)
			if (overlap(place, ddf_section(header, other)))
				return fault(why, "its %s overlaps its %s", section_names[section],
					     section_names[other]);
	}
	if (record_sectors * DDF_SECTOR < DDF_SECTOR + 12 * ddf_get(header, HEADER_MOST_MEMBERS) ||
	    record_sectors > records_sectors || records_sectors / record_sectors > MOST_ENTRIES)
		return fault(why, "its records have an impossible size");
	return true;
}

/* No write of one copy may reach the other, or the anchor. */
static bool check_places(const uint8_t *header, uint64_t anchor_sector, struct strbuf *why)
{
	const uint64_t length = ddf_copy_sectors(header);
	const struct extent primary = { ddf_get(header, HEADER_PRIMARY), length };
	const struct extent secondary = { ddf_get(header, HEADER_SECONDARY), length };

	if (length > anchor_sector || primary.start > anchor_sector - length ||
	    (ddf_has_secondary(header) &&
	     (secondary.start > anchor_sector - length || overlap(primary, secondary))))
		return fault(why, "its copies overlap, or do not fit on the disk");
	return true;
}

static bool read_header(const struct reading *reading, enum ddf_header_type type, struct header *header)
{
	const uint8_t *anchor = reading->anchor, *bytes = header->bytes;
	const char *name = type == DDF_PRIMARY ? "primary" : "secondary";

	header->sector = ddf_get(anchor, type == DDF_PRIMARY ? HEADER_PRIMARY : HEADER_SECONDARY);
	if (header->sector >= reading->site->sectors - 1)
		return fault(&header->why, "its %s header lies beyond the end of the disk", name);
	if (!read_sectors(reading, header->sector, header->bytes, DDF_SECTOR, &header->why))
		return false;
	if (ddf_get(bytes, DDF_MAGIC) != DDF_MAGIC_HEADER)
		return fault(&header->why, "its %s header is not at sector %" PRIu64, name, header->sector);
	if (!has_right_crc(bytes, DDF_SECTOR))
		return fault(&header->why, "its %s header has a wrong CRC", name);
	if (memcmp(bytes + DDF_GUID_AT, anchor + DDF_GUID_AT, DDF_GUID_BYTES) != 0 ||
	    ddf_get(bytes, HEADER_TYPE) != type ||
	    ddf_get(bytes, HEADER_PRIMARY) != ddf_get(anchor, HEADER_PRIMARY) ||
	    ddf_get(bytes, HEADER_SECONDARY) != ddf_get(anchor, HEADER_SECONDARY))
		return fault(&header->why, "its %s header does not belong to its anchor", name);
	return check_sections(bytes, &header->why) &&
	       check_places(bytes, reading->site->sectors - 1, &header->why);
}

/* A wrong CRC still gives true. */
static bool read_section(const struct reading *reading, const struct header *header, enum ddf_section section,
			 uint8_t *bytes, struct ddf *ddf, struct strbuf *why)
{
	static const uint32_t magics[] = {
		[DDF_CONTROLLER] = DDF_MAGIC_CONTROLLER,
		[DDF_DISKS] = DDF_MAGIC_DISKS,
		[DDF_VOLUMES] = DDF_MAGIC_VOLUMES,
		[DDF_OWN] = DDF_MAGIC_OWN,
	};
	const size_t length = ddf_section_bytes(ddf, section);

	if (!read_sectors(reading, header->sector + ddf_section(header->bytes, section).start, bytes, length,
			  why))
		return false;
	if (section == DDF_RECORDS)
		return true;
	if (ddf_get(bytes, DDF_MAGIC) != magics[section])
		return fault(why, "its %s is missing", section_names[section]);
	if (!has_right_crc(bytes, length)) {
		*why = strbuf("its %s has a wrong CRC", section_names[section]);
		ddf->is_unchecked = true;
	}
	return true;
}

static bool take_record(struct ddf *ddf, const uint8_t *bytes, struct strbuf *why)
{
	const size_t length = ddf_record_bytes(ddf);
	struct ddf_record *twin = list_find(record, &ddf->records, ddf_records_match(record->bytes, bytes));

	if (!has_right_crc(bytes, length)) {
		*why = strbuf("one of its records has a wrong CRC");
		ddf->is_unchecked = true;
	}
	if (ddf_record_members(bytes) > MIN(ddf_get(ddf->header, HEADER_MOST_MEMBERS), MOST_GROUP_MEMBERS))
		return fault(why, "one of its records claims %" PRIu32 " members", ddf_record_members(bytes));
	if (!twin)
		list_add(&ddf->records)->bytes = xmemdup(bytes, length);
	else if (ddf_compare_sequences(ddf_get(bytes, RECORD_SEQUENCE),
				       ddf_get(twin->bytes, RECORD_SEQUENCE)) > 0)
		memcpy(twin->bytes, bytes, length);
	return true;
}

static bool describes_a_volume(const struct ddf *ddf, const uint8_t *record)
{
	for (uint32_t row = 0; row < ddf_table_rows(ddf, DDF_VOLUMES); row++)
		if (ddf_record_is_of(record, ddf_row(ddf, DDF_VOLUMES, row)))
			return ddf_row_is_used(ddf, DDF_VOLUMES, row);
	return false;
}

static bool read_records(const struct reading *reading, const struct header *header, struct ddf *ddf,
			 struct strbuf *why)
{
	const size_t length = ddf_record_bytes(ddf);

	if (!read_section(reading, header, DDF_RECORDS, ddf->scratch, ddf, why))
		return false;
	for (uint32_t position = 0; position < ddf_section_bytes(ddf, DDF_RECORDS) / length; position++) {
		const uint8_t *bytes = ddf->scratch + position * length;
		const uint64_t magic = ddf_get(bytes, DDF_MAGIC);

		if (magic == 0 || magic == DDF_NONE)
			continue;
		*list_add(&ddf->disks.items->entries) =
			(struct ddf_entry){ position, xmemdup(bytes, length) };
		if (magic == DDF_MAGIC_RECORD && describes_a_volume(ddf, bytes) &&
		    !take_record(ddf, bytes, why))
			return false;
	}
	return true;
}

static bool check_tables(const struct ddf *ddf, struct strbuf *why)
{
	for (int disk = 0; (size_t)disk < ddf->rows.count; disk++)
		if (ddf_find_reference(ddf, ddf_reference(ddf, disk)) != disk)
			return fault(why, "two disks have the reference %08" PRIx32,
				     ddf_reference(ddf, disk));
	for (uint32_t row = 0; row < ddf_table_rows(ddf, DDF_VOLUMES); row++)
		for (uint32_t other = 0; other < row && ddf_row_is_used(ddf, DDF_VOLUMES, row); other++)
			if (memcmp(ddf_row(ddf, DDF_VOLUMES, row), ddf_row(ddf, DDF_VOLUMES, other),
				   DDF_GUID_BYTES) == 0)
				return fault(why, "two volumes have one GUID");
	return true;
}

static bool fill(const struct reading *reading, const struct header *header, struct ddf *ddf,
		 struct strbuf *why)
{
	struct ddf_disk *disk = list_add(&ddf->disks);

	memcpy(ddf->header, header->bytes, DDF_SECTOR);
	memcpy(disk->header, header->bytes, DDF_SECTOR);
	memcpy(disk->anchor, reading->anchor, DDF_SECTOR);
	disk->sectors = reading->site->sectors;
	disk->own = xalloc(ddf_section_bytes(ddf, DDF_OWN), 1);
	ddf->revision = ddf->sealed_revision = 1;
	ddf_allocate(ddf);
	for (enum ddf_section section = 0; section < DDF_SHARED_SECTIONS; section++)
		if (!read_section(reading, header, section, ddf->shared[section], ddf, why))
			return false;
	if (!read_section(reading, header, DDF_OWN, disk->own, ddf, why))
		return false;
	disk->reference = (uint32_t)ddf_get(disk->own, OWN_REFERENCE);
	ddf_list_rows(ddf);
	return check_tables(ddf, why) && read_records(reading, header, ddf, why);
}

/* NULL if the copy is of no use. */
static struct ddf *read_copy(const struct reading *reading, struct header *header)
{
	if (!header->is_valid)
		return NULL;

	struct ddf *ddf = NEW(struct ddf);

	if (!fill(reading, header, ddf, &header->why))
		ddf_free(TAKE(ddf));
	return ddf;
}

static bool is_open(const struct header *header)
{
	return ddf_get(header->bytes, HEADER_OPEN) != 0;
}

/* An open copy was being written, and its sections may be of different ages. */
static bool is_better(const struct header *a, const struct header *b)
{
	if (!a->is_valid || !b->is_valid)
		return a->is_valid;
	if (is_open(a) || is_open(b))
		return !is_open(a);
	return ddf_compare_sequences(ddf_get(a->bytes, HEADER_SEQUENCE), ddf_get(b->bytes, HEADER_SEQUENCE)) >
	       0;
}

static struct ddf *read_best_copy(const struct reading *reading, struct strbuf *why)
{
	struct header primary = { 0 }, secondary = { 0 };

	primary.is_valid = read_header(reading, DDF_PRIMARY, &primary);
	secondary.is_valid =
		ddf_has_secondary(reading->anchor) && read_header(reading, DDF_SECONDARY, &secondary);

	struct header *first = is_better(&secondary, &primary) ? &secondary : &primary;
	struct header *second = first == &primary ? &secondary : &primary;
	struct ddf *best = read_copy(reading, first);
	struct ddf *other = best && !best->is_unchecked ? NULL : read_copy(reading, second);

	const bool takes_second = other && (!best || !other->is_unchecked);
	struct ddf *dropped = takes_second ? best : other;

	*why = (takes_second ? second : first)->why;
	best = takes_second ? other : best;
	if (dropped)
		ddf_free(dropped);
	if (!best)
		return NULL;

	struct ddf_disk *disk = best->disks.items;

	disk->lacks_header[DDF_PRIMARY] = !primary.is_valid;
	disk->lacks_header[DDF_SECONDARY] = !secondary.is_valid;
	disk->writes_secondary_first = ddf_has_secondary(reading->anchor) &&
				       ddf_get(best->header, HEADER_TYPE) == DDF_PRIMARY &&
				       (takes_second || !secondary.is_valid || is_open(&secondary));
	return best;
}

/* Such blocks lie elsewhere on the disk, where md would not look. */
static bool has_remapped_blocks(const struct reading *reading, const uint8_t *header)
{
	const struct extent log = ddf_section(header, DDF_BAD_BLOCKS);
	const uint64_t sector =
		ddf_get(header,
			ddf_get(header, HEADER_TYPE) == DDF_PRIMARY ? HEADER_PRIMARY : HEADER_SECONDARY) +
		log.start;
	uint8_t bytes[DDF_SECTOR];

	return log.length && log.start != DDF_NONE && sector < reading->site->sectors &&
	       read_sectors(reading, sector, bytes, sizeof(bytes), &(struct strbuf){ "" }) &&
	       ddf_get(bytes, DDF_MAGIC) == DDF_MAGIC_BAD_BLOCKS && ddf_get(bytes, BAD_BLOCKS_COUNT) != 0 &&
	       ddf_get(bytes, BAD_BLOCKS_COUNT) != UINT16_MAX;
}

static struct strbuf what_is_unknown(const struct reading *reading, const struct ddf *ddf)
{
	const struct strbuf revision =
		strbuf("%.*s", REVISION_BYTES, (const char *)ddf->header + HEADER_REVISION_AT);

	if (!streq(revision.text, "01.02.00") && !streq(revision.text, "01.00.00"))
		return strbuf("it is of DDF revision %s", printable(revision.text).text);
	if (has_remapped_blocks(reading, ddf->header))
		return strbuf("its controller has remapped bad blocks");
	return (struct strbuf){ "" };
}

static enum super_verdict read_anchor(struct reading *reading, struct strbuf *why)
{
	const uint64_t sectors = reading->site->sectors;
	const uint64_t block = MAX(reading->site->block_bytes / DDF_SECTOR, 1);
	bool is_found = false;

	if (sectors <= block || sectors > LARGEST_SECTORS)
		return SUPER_ABSENT;
	/* With larger sectors, mdadm writes the last 512 bytes and a controller the start of the last sector.
	 */
	for (int i = 0; i < (block > 1 ? 2 : 1) && !is_found; i++)
		is_found =
			read_sectors(reading, sectors - (i ? block : 1), reading->anchor, DDF_SECTOR, why) &&
			ddf_get(reading->anchor, DDF_MAGIC) == DDF_MAGIC_HEADER;
	if (!is_found)
		return SUPER_ABSENT;
	if (block > 1)
		return damaged(why, "DDF is not supported on disks with sectors of %" PRIu32 " bytes",
			       reading->site->block_bytes);
	return SUPER_SOUND;
}

enum super_verdict ddf_decode(const struct container_site *site, const struct container_reader *reader,
			      struct container *copy, struct strbuf *why)
{
	struct reading reading = { site, reader, { 0 } };
	const enum super_verdict verdict = read_anchor(&reading, why);

	if (verdict != SUPER_SOUND)
		return verdict;
	if (!has_right_crc(reading.anchor, DDF_SECTOR))
		return damaged(why, "its anchor has a wrong CRC");

	struct ddf *ddf = read_best_copy(&reading, why);

	if (!ddf)
		return SUPER_DAMAGED;
	copy->codec = ddf;
	copy->unknown = ddf->is_unchecked ? *why : what_is_unknown(&reading, ddf);
	copy->own_disk = ddf_find_reference(ddf, ddf->disks.items->reference);
	why->text[0] = '\0';
	ddf_build_view(copy);
	return SUPER_SOUND;
}
