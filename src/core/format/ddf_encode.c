/* The writes that bring a disk's DDF metadata up to date, such that one copy is whole at every moment. */
#include "format/ddf_codec.h"

struct output {
	struct container_write *writes;
	size_t count;
	uint8_t *free; /* in the scratch memory */
};

void ddf_advance(struct container *container, int64_t now)
{
	struct ddf *ddf = container->codec;

	container->generation = (uint32_t)(ddf_get(ddf->header, HEADER_SEQUENCE) + 1);
	ddf_put(ddf->header, HEADER_SEQUENCE, container->generation);
	ddf_put(ddf->header, HEADER_TIME, (uint64_t)(now - DDF_EPOCH));
	ddf_put(ddf->header, HEADER_OPEN, 0);
}

static void seal_all(struct ddf *ddf)
{
	ddf_seal(ddf->shared[DDF_VOLUMES], ddf_section_bytes(ddf, DDF_VOLUMES));
	if (ddf->sealed_revision == ddf->revision)
		return;
	ddf_seal(ddf->shared[DDF_CONTROLLER], ddf_section_bytes(ddf, DDF_CONTROLLER));
	ddf_seal(ddf->shared[DDF_DISKS], ddf_section_bytes(ddf, DDF_DISKS));
	list_each (record, &ddf->records)
		ddf_seal(record->bytes, ddf_record_bytes(ddf));
	ddf->sealed_revision = ddf->revision;
}

static uint8_t *take(struct output *output, const uint8_t *bytes, size_t length)
{
	uint8_t *taken = bytes ? memcpy(output->free, bytes, length) : memset(output->free, 0xff, length);

	output->free += length;
	return taken;
}

/* It joins the write before it if they meet both on the disk and in memory. */
static void add(struct output *output, uint64_t sector, const uint8_t *bytes, size_t length)
{
	struct container_write *last = output->count ? &output->writes[output->count - 1] : NULL;

	if (last && !last->then_flush && last->offset_bytes + last->length == sector * DDF_SECTOR &&
	    last->data + last->length == bytes)
		last->length += length;
	else
		output->writes[output->count++] =
			(struct container_write){ sector * DDF_SECTOR, bytes, length, false };
}

static void flush(struct output *output)
{
	output->writes[output->count - 1].then_flush = true;
}

static uint64_t copy_sector(const struct ddf_disk *disk, enum ddf_header_type type)
{
	return ddf_get(disk->header, type == DDF_PRIMARY ? HEADER_PRIMARY : HEADER_SECONDARY);
}

static void add_header(struct output *output, const struct ddf *ddf, const struct ddf_disk *disk,
		       enum ddf_header_type type, bool is_open)
{
	uint8_t *header = take(output, disk->header, DDF_SECTOR);

	/* mdadm would prefer an open primary to the closed secondary if it were any newer. */
	ddf_put(header, HEADER_SEQUENCE, ddf_get(ddf->header, HEADER_SEQUENCE) - is_open);
	ddf_put(header, HEADER_TIME, ddf_get(ddf->header, HEADER_TIME));
	ddf_put(header, HEADER_OPEN, is_open);
	ddf_put(header, HEADER_TYPE, type);
	ddf_seal(header, DDF_SECTOR);
	add(output, copy_sector(disk, type), header, DDF_SECTOR);
}

static bool holds_record(const struct ddf *ddf, const struct ddf_disk *disk, const uint8_t *record)
{
	const uint32_t member = ddf_member_of(ddf, record, disk->reference);

	return member != DDF_NONE && !ddf_slot(ddf, record, member).is_pending;
}

static const struct ddf_entry *old_entry(const struct ddf_disk *disk, const uint8_t *record)
{
	return list_find(entry, &disk->entries,
			 ddf_get(entry->bytes, DDF_MAGIC) == DDF_MAGIC_RECORD &&
				 ddf_records_match(entry->bytes, record));
}

/* Whatever the disk had keeps its position. New records take the first that are free. */
static void lay_out_records(const struct ddf *ddf, const struct ddf_disk *disk, uint8_t *section)
{
	const size_t length = ddf_record_bytes(ddf);
	const uint8_t *end = section + ddf_section_bytes(ddf, DDF_RECORDS) / length * length;
	uint8_t *next = section;

	list_each (entry, &disk->entries)
		if (ddf_get(entry->bytes, DDF_MAGIC) != DDF_MAGIC_RECORD)
			memcpy(section + entry->position * length, entry->bytes, length);
	list_each (record, &ddf->records) {
		const struct ddf_entry *old = old_entry(disk, record->bytes);

		if (old && holds_record(ddf, disk, record->bytes))
			memcpy(section + old->position * length, record->bytes, length);
	}
	list_each (record, &ddf->records) {
		if (old_entry(disk, record->bytes) || !holds_record(ddf, disk, record->bytes))
			continue;
		while (next < end && ddf_get(next, DDF_MAGIC) != DDF_NONE)
			next += length;
		if (next < end)
			memcpy(next, record->bytes, length);
	}
}

static void add_everything(struct output *output, const struct ddf *ddf, const struct ddf_disk *disk,
			   const enum ddf_header_type *types, size_t copies)
{
	uint8_t *sections[DDF_OWN + 1];

	for (enum ddf_section section = 0; section <= DDF_OWN; section++)
		sections[section] = take(output,
					 section == DDF_OWN       ? disk->own
					 : section == DDF_RECORDS ? NULL
								  : ddf->shared[section],
					 ddf_section_bytes(ddf, section));
	lay_out_records(ddf, disk, sections[DDF_RECORDS]);
	ddf_seal(sections[DDF_OWN], ddf_section_bytes(ddf, DDF_OWN));
	for (size_t i = 0; i < copies; i++) {
		add_header(output, ddf, disk, types[i], true);
		flush(output);
		for (enum ddf_section section = 0; section <= DDF_OWN; section++)
			add(output, copy_sector(disk, types[i]) + ddf_section(disk->header, section).start,
			    sections[section], ddf_section_bytes(ddf, section));
		flush(output);
		add_header(output, ddf, disk, types[i], false);
		flush(output);
	}

	uint8_t *anchor = take(output, disk->anchor, DDF_SECTOR);

	ddf_put(anchor, HEADER_TIME, ddf_get(ddf->header, HEADER_TIME));
	ddf_seal(anchor, DDF_SECTOR);
	add(output, disk->sectors - 1, anchor, DDF_SECTOR);
	flush(output);
}

/* A change between clean and dirty touches one sector, so no copy need be opened for it. */
static void add_volume_states(struct output *output, const struct ddf *ddf, const struct ddf_disk *disk,
			      const enum ddf_header_type *types, size_t copies)
{
	const uint8_t *states = take(output, ddf->shared[DDF_VOLUMES], DDF_SECTOR);

	for (size_t i = 0; i < copies; i++) {
		add(output, copy_sector(disk, types[i]) + ddf_section(disk->header, DDF_VOLUMES).start,
		    states, DDF_SECTOR);
		add_header(output, ddf, disk, types[i], false);
		flush(output);
	}
}

size_t ddf_encode(struct container *container, int disk, struct container_write writes[CONTAINER_MOST_WRITES])
{
	struct ddf *ddf = container->codec;
	struct ddf_disk *known = ddf_known_disk(ddf, ddf_reference(ddf, disk));
	struct output output = { writes, 0, ddf->scratch };

	if (!known)
		return 0;

	const enum ddf_header_type types[] = { known->writes_secondary_first ? DDF_SECONDARY : DDF_PRIMARY,
					       known->writes_secondary_first ? DDF_PRIMARY : DDF_SECONDARY };

	seal_all(ddf);
	(TAKE(known->held_revision) == ddf->revision ? add_volume_states : add_everything)(
		&output, ddf, known, types, ddf_has_secondary(known->header) ? 2 : 1);
	known->encoded_revision = ddf->revision;
	return output.count;
}

void ddf_note_written(struct container *container, int disk)
{
	struct ddf_disk *known = ddf_known_disk(container->codec, ddf_reference(container->codec, disk));

	if (known)
		known->held_revision = known->encoded_revision;
}

/* Some tools search for a header if there is no anchor. The anchor goes last, so that a retry finds the rest.
 */
extent_list ddf_erase_extents(const struct container *copy)
{
	const struct ddf *ddf = copy->codec;
	const struct ddf_disk *disk = ddf->disks.items;
	extent_list extents = { 0 };

	if (ddf->disks.count != 1)
		return extents;
	for (enum ddf_header_type type = DDF_PRIMARY; type <= DDF_SECONDARY; type++)
		if (!disk->lacks_header[type])
			*list_add(&extents) = (struct extent){ copy_sector(disk, type), 1 };
	*list_add(&extents) = (struct extent){ disk->sectors - 1, 1 };
	return extents;
}
