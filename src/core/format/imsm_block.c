/* The bytes of IMSM metadata: a header, the disks, the volumes and the bad-block log, all little-endian. */
#include "format/imsm_codec.h"

#include "base/bytes.h"

#define SIGNATURE_BYTES (sizeof(IMSM_SIGNATURE) - 1)
#define CHECKSUM_AT 32
#define LENGTH_AT 36
#define FAMILY_AT 40
#define POWER_CYCLES_AT 68
#define SLOT_BYTES 4
#define BAD_LOG_MAGIC UINT32_C(0xabadb10c)

static void store(uint8_t *bytes, size_t width, uint64_t value)
{
	for (size_t i = 0; i < width; i++, value >>= 8)
		bytes[i] = (uint8_t)value;
}

/* One list of a record's fields serves both directions, so that they cannot disagree. */
struct transfer {
	uint8_t *raw;
	bool is_storing;
	uint64_t scale; /* sectors in a block of the disk */
	bool overflows;
};

static void small_field(const struct transfer *t, size_t at, size_t width, uint32_t *value)
{
	if (t->is_storing)
		store(t->raw + at, width, *value);
	else
		*value = (uint32_t)little_endian(t->raw + at, width);
}

/* The format grew from 32 bits, so most high halves lie elsewhere. A high_at of 0 stands for none. */
static void wide_field(struct transfer *t, size_t at, size_t width, size_t high_at, uint64_t scale,
		       uint64_t *value)
{
	if (t->is_storing) {
		store(t->raw + at, width, *value / scale);
		if (high_at)
			store(t->raw + high_at, 4, *value / scale >> 32);
		return;
	}
	const uint64_t stored =
		little_endian(t->raw + at, width) | (high_at ? little_endian(t->raw + high_at, 4) << 32 : 0);

	t->overflows |= stored > IMSM_LARGEST_FIGURE / scale;
	*value = stored * scale;
}

static void text_field(const struct transfer *t, size_t at, size_t width, char *text)
{
	if (t->is_storing)
		memcpy(t->raw + at, text, width);
	else
		memcpy(text, t->raw + at, width);
}

struct counts {
	uint32_t disks;
	uint32_t volumes;
	uint32_t bad_log_bytes;
};

/* The creation time is not bounded: older firmware keeps other things there. */
static void header_fields(const struct transfer *t, struct imsm *imsm, struct counts *counts)
{
	struct transfer unbounded = *t;

	text_field(t, SIGNATURE_BYTES, sizeof(imsm->version) - 1, imsm->version);
	small_field(t, CHECKSUM_AT, 4, &imsm->checksum);
	small_field(t, LENGTH_AT, 4, &imsm->length);
	small_field(t, FAMILY_AT, 4, &imsm->family);
	small_field(t, 44, 4, &imsm->generation);
	small_field(t, 52, 4, &imsm->attributes);
	small_field(t, 56, 1, &counts->disks);
	small_field(t, 57, 1, &counts->volumes);
	small_field(t, 64, 4, &imsm->original_family);
	small_field(t, 72, 4, &counts->bad_log_bytes);
	small_field(t, 76, 2, &imsm->volumes_made);
	wide_field(&unbounded, 80, 8, 0, 1, &imsm->created);
}

static void disk_fields(struct transfer *t, struct imsm_disk *disk)
{
	text_field(t, 0, IMSM_SERIAL_BYTES, disk->serial);
	wide_field(t, 16, 4, 32, t->scale, &disk->sectors);
	small_field(t, 20, 4, &disk->scsi_id);
	small_field(t, 24, 4, &disk->status);
}

static void volume_fields(struct transfer *t, struct imsm_volume *volume)
{
	text_field(t, 0, VOLUME_NAME_BYTES, volume->name);
	wide_field(t, 16, 8, 0, t->scale, &volume->sectors);
	small_field(t, 24, 4, &volume->status);
	small_field(t, 40, 2, &volume->id);
	small_field(t, 50, 1, &volume->policy);
	wide_field(t, 80, 4, 96, t->scale, &volume->checkpoint);
	small_field(t, 88, 1, &volume->is_migrating);
	small_field(t, 89, 1, &volume->migration);
	small_field(t, 90, 1, &volume->dirty);
}

static void map_fields(struct transfer *t, struct imsm_map *map)
{
	wide_field(t, 0, 4, 20, t->scale, &map->start);
	wide_field(t, 4, 4, 24, t->scale, &map->member_sectors);
	wide_field(t, 8, 4, 28, 1, &map->stripes);
	wide_field(t, 12, 2, 0, t->scale, &map->strip_sectors);
	small_field(t, 14, 1, &map->state);
	small_field(t, 15, 1, &map->level);
	small_field(t, 16, 1, &map->members);
	small_field(t, 17, 1, &map->domains);
	small_field(t, 18, 1, &map->failed_slot);
}

static void record_fields(struct transfer *t, struct imsm_record *record)
{
	small_field(t, 0, 4, &record->is_in_copy_area);
	wide_field(t, 4, 4, 48, 1, &record->unit);
	small_field(t, 8, 4, &record->family);
	small_field(t, 12, 4, &record->is_ascending);
	wide_field(t, 16, 4, 0, t->scale, &record->unit_sectors);
	wide_field(t, 20, 4, 0, t->scale, &record->unit_depth);
	wide_field(t, 24, 4, 52, t->scale, &record->copy_area);
	wide_field(t, 28, 4, 56, t->scale, &record->unit_offset);
	wide_field(t, 32, 4, 60, 1, &record->units);
	wide_field(t, 36, 4, 40, t->scale, &record->final_sectors);
}

static uint32_t checksum_of(const uint8_t *block, size_t length)
{
	uint32_t sum = 0;

	for (size_t at = 0; at + 4 <= length; at += 4)
		sum += at == CHECKSUM_AT ? 0 : (uint32_t)little_endian(block + at, 4);
	return sum;
}

uint32_t imsm_stated_length(const uint8_t *anchor)
{
	return (uint32_t)little_endian(anchor + LENGTH_AT, 4);
}

struct parser {
	const uint8_t *next;
	size_t left;
	struct transfer transfer;
};

/* Copies the next record, and points the transfer at the copy. */
static bool take(struct parser *parser, uint8_t *raw, size_t length)
{
	if (length > parser->left)
		return false;
	memcpy(raw, parser->next, length);
	parser->next += length;
	parser->left -= length;
	parser->transfer.raw = raw;
	return true;
}

static bool parse_map(struct parser *parser, size_t disks, struct imsm_map *map, struct strbuf *why)
{
	if (!take(parser, map->raw, sizeof(map->raw)))
		return fault(why, "a volume's map lies beyond the metadata's length");
	map_fields(&parser->transfer, map);
	if (map->members == 0)
		return fault(why, "a volume has no members");
	if (SLOT_BYTES * (size_t)map->members > parser->left)
		return fault(why, "a volume's slots lie beyond the metadata's length");
	for (uint32_t i = 0; i < map->members; i++, parser->next += SLOT_BYTES, parser->left -= SLOT_BYTES) {
		if (little_endian(parser->next, 3) >= disks)
			return fault(why, "a volume names a disk that is not in the table");
		map->slots[i] = (struct imsm_slot){ .disk = parser->next[0], .flags = parser->next[3] };
	}
	return true;
}

static bool parse_volume(struct parser *parser, size_t disks, struct imsm_volume *volume, struct strbuf *why)
{
	if (!take(parser, volume->raw, sizeof(volume->raw)))
		return fault(why, "a volume lies beyond the metadata's length");
	volume_fields(&parser->transfer, volume);
	return parse_map(parser, disks, &volume->map, why) &&
	       (!volume->is_migrating || parse_map(parser, disks, &volume->origin, why));
}

static bool parse_bad_log(const uint8_t *log, size_t length, struct imsm *imsm, struct strbuf *why)
{
	const uint64_t scale = SECTORS(imsm->block_bytes);

	if (length < IMSM_BAD_LOG_HEADER_BYTES || little_endian(log, 4) != BAD_LOG_MAGIC ||
	    little_endian(log + 4, 4) >
		    MIN(IMSM_MOST_BAD_RUNS, (length - IMSM_BAD_LOG_HEADER_BYTES) / IMSM_BAD_RUN_BYTES))
		return fault(why, "the bad-block log is damaged");
	for (size_t i = 0; i < little_endian(log + 4, 4); i++) {
		const uint8_t *entry = log + IMSM_BAD_LOG_HEADER_BYTES + i * IMSM_BAD_RUN_BYTES;

		/* An entry can outlive its disk's row. */
		if (entry[1] < imsm->disks.count)
			imsm->bad_runs[imsm->bad_run_count++] = (struct imsm_bad_run){
				.start = little_endian(entry + 2, 6) * scale,
				.sectors = (uint16_t)((entry[0] + 1U) * scale),
				.disk = entry[1],
			};
	}
	return true;
}

bool imsm_parse(const uint8_t *block, struct imsm *imsm, struct strbuf *why)
{
	struct parser parser = { block, imsm_stated_length(block), { .scale = SECTORS(imsm->block_bytes) } };
	struct counts counts = { 0 };

	if (!take(&parser, imsm->raw, sizeof(imsm->raw)))
		return fault(why, "the metadata is shorter than its header");
	header_fields(&parser.transfer, imsm, &counts);
	if (imsm->checksum != checksum_of(block, imsm->length))
		return fault(why, "the checksum is %08" PRIx32 ", and should be %08" PRIx32, imsm->checksum,
			     checksum_of(block, imsm->length));
	if (counts.disks == 0)
		return fault(why, "the metadata lists no disk");
	for (uint32_t i = 0; i < counts.disks; i++) {
		struct imsm_disk *disk = list_add(&imsm->disks);

		if (!take(&parser, disk->raw, sizeof(disk->raw)))
			return fault(why, "the disk table lies beyond the metadata's length");
		disk_fields(&parser.transfer, disk);
		disk->device_sectors = disk->sectors;
		disk->is_listed = true;
	}
	for (uint32_t i = 0; i < counts.volumes; i++)
		if (!parse_volume(&parser, counts.disks, list_add(&imsm->volumes), why))
			return false;
	if (parser.transfer.overflows)
		return fault(why, "a size or an offset is beyond any disk");
	if (counts.bad_log_bytes > parser.left)
		return fault(why, "the bad-block log lies beyond the metadata's length");
	for (; parser.left > counts.bad_log_bytes; parser.left--)
		*list_add(&imsm->tail) = *parser.next++;
	return !parser.left || parse_bad_log(parser.next, parser.left, imsm, why);
}

static size_t map_length(const struct imsm_map *map)
{
	return IMSM_MAP_BYTES + SLOT_BYTES * (size_t)map->members;
}

size_t imsm_longest_length(const struct imsm *imsm)
{
	return IMSM_HEADER_BYTES + IMSM_DISK_BYTES * imsm->disks.count +
	       list_sum(size_t, volume, &imsm->volumes,
			IMSM_VOLUME_BYTES + map_length(&volume->map) +
				MAX(map_length(&volume->map),
				    volume->is_migrating ? map_length(&volume->origin) : 0)) +
	       imsm->tail.count + IMSM_BAD_LOG_HEADER_BYTES + (size_t)IMSM_MOST_BAD_RUNS * IMSM_BAD_RUN_BYTES;
}

/* Starts the next record from the bytes that were read, so that those we do not decode stay. */
static struct transfer *put(struct transfer *t, uint8_t **next, const uint8_t *raw, size_t length)
{
	t->raw = memcpy(*next, raw, length);
	*next += length;
	return t;
}

static void put_map(struct transfer *t, uint8_t **next, struct imsm_map map, const uint8_t *table_index)
{
	map_fields(put(t, next, map.raw, sizeof(map.raw)), &map);
	for (uint32_t i = 0; i < map.members; i++, *next += SLOT_BYTES)
		store(*next, SLOT_BYTES, table_index[map.slots[i].disk] | (uint32_t)map.slots[i].flags << 24);
}

static uint32_t put_bad_log(const struct imsm *imsm, const uint8_t *table_index, uint8_t *log)
{
	const uint64_t scale = SECTORS(imsm->block_bytes);

	if (imsm->bad_run_count == 0)
		return 0;
	store(log, 4, BAD_LOG_MAGIC);
	store(log + 4, 4, imsm->bad_run_count);
	for (size_t i = 0; i < imsm->bad_run_count; i++) {
		const struct imsm_bad_run *run = &imsm->bad_runs[i];
		uint8_t *entry = log + IMSM_BAD_LOG_HEADER_BYTES + i * IMSM_BAD_RUN_BYTES;

		entry[0] = (uint8_t)(run->sectors / scale - 1);
		entry[1] = table_index[run->disk];
		store(entry + 2, 6, run->start / scale);
	}
	return IMSM_BAD_LOG_HEADER_BYTES + imsm->bad_run_count * IMSM_BAD_RUN_BYTES;
}

size_t imsm_serialize(const struct imsm *imsm, uint8_t *block)
{
	struct transfer t = { .is_storing = true, .scale = SECTORS(imsm->block_bytes) };
	struct counts counts = { .volumes = (uint32_t)imsm->volumes.count };
	struct imsm header = *imsm;
	uint8_t table_index[IMSM_MOST_DISKS] = { 0 }, *next = block + IMSM_HEADER_BYTES;

	for (size_t i = 0; i < imsm->disks.count; i++) {
		struct imsm_disk disk = imsm->disks.items[i];

		if (!disk.is_listed)
			continue;
		table_index[i] = (uint8_t)counts.disks++;
		disk_fields(put(&t, &next, disk.raw, sizeof(disk.raw)), &disk);
	}
	for (size_t i = 0; i < imsm->volumes.count; i++) {
		struct imsm_volume volume = imsm->volumes.items[i];

		volume_fields(put(&t, &next, volume.raw, sizeof(volume.raw)), &volume);
		put_map(&t, &next, volume.map, table_index);
		if (volume.is_migrating)
			put_map(&t, &next, volume.origin, table_index);
	}
	if (imsm->tail.count)
		put(&t, &next, imsm->tail.items, imsm->tail.count);
	counts.bad_log_bytes = put_bad_log(imsm, table_index, next);
	header.length = (uint32_t)(next - block) + counts.bad_log_bytes;
	header.attributes &= ~IMSM_ATTRIBUTE_BAD_BLOCKS;
	header.attributes |= counts.bad_log_bytes ? IMSM_ATTRIBUTE_BAD_BLOCKS : 0;
	next = block;
	header_fields(put(&t, &next, imsm->raw, sizeof(imsm->raw)), &header, &counts);
	store(block + CHECKSUM_AT, 4, checksum_of(block, header.length));
	return header.length;
}

static void init(struct imsm *imsm, uint32_t block_bytes)
{
	*imsm = (struct imsm){
		.block_bytes = block_bytes,
		.version = "1.0.00",
		.attributes = IMSM_ATTRIBUTE_CHECKSUM,
	};
	memcpy(imsm->raw, IMSM_SIGNATURE, SIGNATURE_BYTES);
	store(imsm->raw + POWER_CYCLES_AT, 4, 1);
}

size_t imsm_serialize_spare(const struct imsm *imsm, const struct imsm_disk *disk, uint8_t *block)
{
	struct imsm_disk row = *disk;
	struct imsm spare;

	init(&spare, imsm->block_bytes);
	row.is_listed = true;
	spare.disks.items = &row;
	spare.disks.count = 1;
	spare.generation = 1;
	spare.attributes |= row.sectors >> 32 ? IMSM_ATTRIBUTE_LARGE_DISK : 0;
	/* Any family will do that differs from disk to disk. */
	spare.family = checksum_of(block, imsm_serialize(&spare, block));
	return imsm_serialize(&spare, block);
}

bool imsm_record_parse(const uint8_t bytes[IMSM_RECORD_BYTES], uint32_t block_bytes,
		       struct imsm_record *record)
{
	struct transfer t = { .raw = record->raw, .scale = SECTORS(block_bytes) };

	memcpy(record->raw, bytes, IMSM_RECORD_BYTES);
	record_fields(&t, record);
	return !t.overflows;
}

void imsm_record_serialize(const struct imsm_record *record, uint32_t block_bytes,
			   uint8_t bytes[IMSM_RECORD_BYTES])
{
	struct transfer t = { .is_storing = true, .scale = SECTORS(block_bytes) };
	struct imsm_record fields = *record;

	record_fields(put(&t, &bytes, record->raw, sizeof(record->raw)), &fields);
}

struct imsm *imsm_new(uint32_t block_bytes)
{
	struct imsm *imsm = NEW(struct imsm);

	init(imsm, block_bytes);
	return imsm;
}

void *imsm_copy(const void *codec)
{
	struct imsm *copy = xmemdup(codec, sizeof(*copy));

	list_detach(&copy->disks);
	list_detach(&copy->volumes);
	list_detach(&copy->tail);
	if (copy->buffer)
		copy->buffer = xalloc_aligned(IMSM_BUFFER_BYTES);
	return copy;
}

void imsm_free(void *codec)
{
	struct imsm *imsm = codec;

	list_clear(&imsm->disks);
	list_clear(&imsm->volumes);
	list_clear(&imsm->tail);
	free(imsm->buffer);
	free(imsm);
}
