#include "format/bitmap.h"

#include "base/units.h"

#define BITMAP_MAGIC UINT32_C(0x6d746962)
#define VERSION_HOST_ENDIAN 3
#define VERSION_PORTABLE 4
#define VERSION_CLUSTERED 5

#define DEFAULT_CHUNK_BYTES (UINT32_C(64) << 20)
#define LARGEST_CHUNK_BYTES (UINT32_C(1) << 31)
#define DEFAULT_DELAY_SECONDS 5
/* Far more than any member has room for; it bounds what a damaged header makes a reader allocate. */
#define MOST_CHUNKS (UINT64_C(1) << 30)

/* Little-endian. */
struct stored {
	uint32_t magic;
	uint32_t version;
	struct uuid uuid;
	uint64_t events;
	uint64_t events_cleared;
	uint64_t sync_sectors;
	uint32_t state;
	uint32_t chunk_bytes;
	uint32_t delay_seconds;
	uint32_t write_behind;
	uint32_t reserved_sectors;
	uint32_t nodes;
	char cluster_name[64];
	uint8_t padding[120];
};

_Static_assert(sizeof(struct stored) == BITMAP_HEADER_BYTES && offsetof(struct stored, cluster_name) == 72,
	       "header");

uint64_t bitmap_chunks(const struct bitmap_header *header)
{
	return divide_up(header->sync_sectors, SECTORS(header->chunk_bytes) ?: 1);
}

static uint64_t filled_bytes(const struct bitmap_header *header)
{
	return BITMAP_HEADER_BYTES + divide_up(bitmap_chunks(header), 8);
}

size_t bitmap_area_bytes(const struct bitmap_header *header)
{
	return (size_t)round_up(filled_bytes(header), 4 * KIB);
}

/* RAID10 syncs by array address, and the other levels by member address. */
static struct bitmap_header finest_fit(const struct shape *shape, uint64_t used_sectors, uint32_t chunk_bytes,
				       uint32_t room_sectors)
{
	struct bitmap_header header = {
		.sync_sectors = shape->level == LEVEL_RAID10 ? shape_array_sectors(shape, used_sectors)
							     : used_sectors,
		.chunk_bytes = chunk_bytes ?: DEFAULT_CHUNK_BYTES,
	};

	while (filled_bytes(&header) > BYTES(room_sectors) && header.chunk_bytes < LARGEST_CHUNK_BYTES)
		header.chunk_bytes *= 2;
	return header;
}

uint32_t bitmap_sectors_within(const struct shape *shape, uint64_t used_sectors, uint32_t chunk_bytes,
			       uint32_t room_sectors)
{
	const struct bitmap_header header = finest_fit(shape, used_sectors, chunk_bytes, room_sectors);

	return (uint32_t)MIN(SECTORS(bitmap_area_bytes(&header)), room_sectors);
}

int bitmap_design(const struct super *super, const struct bitmap_request *request,
		  struct bitmap_header *header, struct error *err)
{
	const uint32_t room = bitmap_room(super);

	if (request->chunk_bytes &&
	    (request->chunk_bytes < 4 * KIB || !is_power_of_two(request->chunk_bytes)))
		return error_usage(err, "a bitmap chunk must be a power of two, from 4K to 2G");
	if (request->write_behind > MOST_WRITES_BEHIND)
		return error_usage(err, "write-behind allows at most %d writes", MOST_WRITES_BEHIND);
	*header = finest_fit(&super->new_shape, super->used_sectors, request->chunk_bytes, room);
	if (filled_bytes(header) > BYTES(room))
		return error_refuse(err, "bitmap-room", "the members have no room for a bitmap");
	if (request->chunk_bytes && header->chunk_bytes != request->chunk_bytes)
		return with_hint(
			error_refuse(err, "bitmap-room", "a bitmap with chunks of %s does not fit in %s",
				     size_text(request->chunk_bytes).text, size_text(BYTES(room)).text),
			err, "Use a bitmap chunk of at least %s.", size_text(header->chunk_bytes).text);
	header->version = VERSION_PORTABLE;
	header->uuid = super_kernel_uuid(super);
	header->events = header->events_cleared = super->events;
	header->delay_seconds = request->delay_seconds ?: DEFAULT_DELAY_SECONDS;
	header->write_behind = request->write_behind;
	header->reserved_sectors = room;
	return 0;
}

static const char *find_flaw(const struct bitmap_header *header)
{
	if (header->chunk_bytes < SECTOR_BYTES || !is_power_of_two(header->chunk_bytes))
		return "chunk";
	if (header->sync_sectors > UINT64_MAX / SECTOR_BYTES || bitmap_chunks(header) > MOST_CHUNKS)
		return "size";
	if (!header->delay_seconds)
		return "delay";
	return header->write_behind > MOST_WRITES_BEHIND ? "write-behind limit" : NULL;
}

int bitmap_decode(const uint8_t bytes[BITMAP_HEADER_BYTES], struct bitmap_header *header, struct error *err)
{
	struct stored disk;

	memcpy(&disk, bytes, sizeof(disk));
	*header = (struct bitmap_header){
		.version = le32toh(disk.version),
		.uuid = disk.uuid,
		.events = le64toh(disk.events),
		.events_cleared = le64toh(disk.events_cleared),
		.sync_sectors = le64toh(disk.sync_sectors),
		.state = le32toh(disk.state),
		.chunk_bytes = le32toh(disk.chunk_bytes),
		.delay_seconds = le32toh(disk.delay_seconds),
		.write_behind = le32toh(disk.write_behind),
		.reserved_sectors = le32toh(disk.reserved_sectors),
		.nodes = le32toh(disk.nodes),
	};
	memcpy(header->cluster_name, disk.cluster_name, sizeof(disk.cluster_name));
	if (le32toh(disk.magic) != BITMAP_MAGIC)
		return error_fail(err, "bad-bitmap", "there is no bitmap where the superblock says");
	if (header->version < VERSION_HOST_ENDIAN || header->version > VERSION_CLUSTERED)
		return error_fail(err, "bad-bitmap", "the bitmap's version, %" PRIu32 ", is unknown",
				  header->version);
	if (find_flaw(header))
		return error_fail(err, "bad-bitmap", "the bitmap's %s is impossible", find_flaw(header));
	return 0;
}

void bitmap_encode(const struct bitmap_header *header, uint8_t bytes[BITMAP_HEADER_BYTES])
{
	struct stored disk = {
		.magic = htole32(BITMAP_MAGIC),
		.version = htole32(header->version),
		.uuid = header->uuid,
		.events = htole64(header->events),
		.events_cleared = htole64(header->events_cleared),
		.sync_sectors = htole64(header->sync_sectors),
		.state = htole32(header->state),
		.chunk_bytes = htole32(header->chunk_bytes),
		.delay_seconds = htole32(header->delay_seconds),
		.write_behind = htole32(header->write_behind),
		.reserved_sectors = htole32(header->reserved_sectors),
		.nodes = htole32(header->nodes),
	};

	memcpy(disk.cluster_name, header->cluster_name, sizeof(disk.cluster_name));
	memcpy(bytes, &disk, sizeof(disk));
}

void bitmap_build(const struct bitmap_header *header, bool dirty, uint8_t *area)
{
	memset(area, dirty ? 0xff : 0, bitmap_area_bytes(header));
	bitmap_encode(header, area);
}

uint64_t bitmap_count_dirty(const struct bitmap_header *header, const uint8_t *area)
{
	const uint8_t *bits = area + BITMAP_HEADER_BYTES;
	const uint64_t chunks = bitmap_chunks(header);
	uint64_t dirty = 0;

	for (uint64_t i = 0; i < chunks / 8; i++)
		dirty += (unsigned)__builtin_popcount(bits[i]);
	if (chunks % 8)
		dirty += (unsigned)__builtin_popcount(bits[chunks / 8] & ((1U << chunks % 8) - 1));
	return dirty;
}

extent_list bitmap_dirty_extents(const struct bitmap_header *header, const uint8_t *area)
{
	const uint64_t chunk = header->chunk_bytes / 512;
	extent_list dirty = { 0 };

	for (uint64_t i = 0; i < bitmap_chunks(header); i++) {
		struct extent *last = dirty.count ? &dirty.items[dirty.count - 1] : NULL;

		if (!(area[BITMAP_HEADER_BYTES + i / 8] >> i % 8 & 1))
			continue;
		if (!last || last->start + last->length != i * chunk)
			*(last = list_add(&dirty)) = (struct extent){ i * chunk, 0 };
		last->length += MIN(chunk, header->sync_sectors - i * chunk);
	}
	return dirty;
}

uint32_t bitmap_room(const struct super *super)
{
	const int64_t start = super->bitmap_offset;
	int64_t end = 0;

	if (!(super->features & FEATURE_BITMAP))
		return 0;
	if (super->version == SUPER_0_90)
		end = SUPER_0_90_RESERVED_SECTORS;
	else if (start > 0 && super->version == SUPER_1_0)
		end = SECTORS(4 * KIB);
	else if (start > 0)
		end = (int64_t)(MIN(super->data_offset, super->new_data_offset) - super->super_offset);
	if (super->bad_log_offset && super->bad_log_offset > start)
		end = MIN(end, super->bad_log_offset);
	/* More than this would only be taken from the room to reshape. */
	return end > start ? (uint32_t)MIN(end - start, (int64_t)SECTORS(8 * MIB)) : 0;
}
