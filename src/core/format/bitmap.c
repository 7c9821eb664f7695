#include "format/bitmap.h"

#include "base/units.h"

#define BITMAP_MAGIC UINT32_C(0x6d746962)
#define VERSION_HOST_ENDIAN 3
#define VERSION_PORTABLE 4
#define VERSION_CLUSTERED 5
#define VERSION_LOCKLESS 6

#define STATE_FIRST_USE (1U << 3)
#define STATE_CLEAN (1U << 4)
#define LOCKLESS_HEADER_BYTES 1024
#define LOCKLESS_LEAST_CHUNK_BYTES (64 * KIB)
#define LOCKLESS_DELAY_SECONDS 30

#define DEFAULT_CHUNK_BYTES (UINT32_C(64) << 20)
#define LARGEST_CHUNK_BYTES (UINT32_C(1) << 31)
#define DEFAULT_DELAY_SECONDS 5
/* Far more than any member has room for; it bounds what a damaged header makes a reader allocate. */
#define MOST_CHUNKS (UINT64_C(1) << 30)

/* What a lockless bitmap knows of a chunk. The states that follow are those of chunks never written. */
enum chunk_state {
	CHUNK_UNWRITTEN,
	CHUNK_CLEAN,
	CHUNK_DIRTY,
	CHUNK_NEEDS_SYNC,
	CHUNK_SYNCING,
};

/* Little-endian. A lockless bitmap gives its chunk in sectors. */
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

bool bitmap_is_lockless(const struct bitmap_header *header)
{
	return header->version == VERSION_LOCKLESS;
}

static uint32_t node_count(const struct bitmap_header *header)
{
	return header->version == VERSION_CLUSTERED ? MAX(header->nodes, 1) : 1;
}

static uint64_t own_bytes(const struct bitmap_header *header)
{
	return bitmap_is_lockless(header) ? LOCKLESS_HEADER_BYTES + bitmap_chunks(header)
					  : BITMAP_HEADER_BYTES + divide_up(bitmap_chunks(header), 8);
}

size_t bitmap_node_bytes(const struct bitmap_header *header)
{
	return (size_t)round_up(own_bytes(header), 4 * KIB);
}

static uint64_t filled_bytes(const struct bitmap_header *header)
{
	return (uint64_t)(node_count(header) - 1) * bitmap_node_bytes(header) + own_bytes(header);
}

size_t bitmap_filled_bytes(const struct bitmap_header *header)
{
	return (size_t)filled_bytes(header);
}

size_t bitmap_area_bytes(const struct bitmap_header *header)
{
	return (size_t)round_up(filled_bytes(header), 4 * KIB);
}

/* RAID10 syncs by array address, and the other levels by member address. */
static struct bitmap_header finest_fit(const struct shape *shape, uint64_t used_sectors,
				       const struct bitmap_request *request, uint32_t room_sectors)
{
	struct bitmap_header header = {
		.version = request->is_lockless ? VERSION_LOCKLESS : request->nodes ? VERSION_CLUSTERED : VERSION_PORTABLE,
.nodes = request->nodes,
		.sync_sectors = shape->level == LEVEL_RAID10 ? shape_array_sectors(shape, used_sectors)
							     : used_sectors,
		.chunk_bytes = request->is_lockless ? LOCKLESS_LEAST_CHUNK_BYTES
						    : request->chunk_bytes ?: DEFAULT_CHUNK_BYTES,
	};

	while (filled_bytes(&header) > BYTES(room_sectors) && header.chunk_bytes < LARGEST_CHUNK_BYTES)
		header.chunk_bytes *= 2;
	return header;
}

uint32_t bitmap_sectors_within(const struct shape *shape, uint64_t used_sectors, uint32_t chunk_bytes,
			       uint32_t room_sectors)
{
	const struct bitmap_header header = finest_fit(
		shape, used_sectors, &(struct bitmap_request){ .chunk_bytes = chunk_bytes }, room_sectors);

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
	if (request->is_lockless && request->chunk_bytes)
		return error_usage(err, "the kernel chooses the chunk of a lockless bitmap");
	*header = finest_fit(&super->new_shape, super->used_sectors, request, room);
	if (filled_bytes(header) > BYTES(room))
		return error_refuse(err, "bitmap-room", "the members have no room for a bitmap");
	if (request->chunk_bytes && header->chunk_bytes != request->chunk_bytes)
		return with_hint(
			error_refuse(err, "bitmap-room", "a bitmap with chunks of %s does not fit in %s",
				     size_text(request->chunk_bytes).text, size_text(BYTES(room)).text),
			err, "Use a bitmap chunk of at least %s.", size_text(header->chunk_bytes).text);
	header->uuid = super_kernel_uuid(super);
	header->events = header->events_cleared = super->events;
	header->delay_seconds = request->delay_seconds
					?: request->is_lockless ? LOCKLESS_DELAY_SECONDS
								: DEFAULT_DELAY_SECONDS;
	header->write_behind = request->write_behind;
	STRING_SET(header->cluster_name, request->cluster_name);
	/* The kernel fits a lockless bitmap's chunks into this, and forgets the header before them. */
	header->reserved_sectors =
		room / node_count(header) - (request->is_lockless ? LOCKLESS_HEADER_BYTES / 512 : 0);
	return 0;
}

void bitmap_mark_new(struct bitmap_header *header, bool is_clean)
{
	if (bitmap_is_lockless(header))
		header->state = STATE_FIRST_USE | (is_clean ? STATE_CLEAN : 0);
}

static const char *find_flaw(const struct bitmap_header *header)
{
	if (header->chunk_bytes < SECTOR_BYTES || !is_power_of_two(header->chunk_bytes))
		return "chunk";
	if (header->sync_sectors > UINT64_MAX / SECTOR_BYTES || bitmap_chunks(header) > MOST_CHUNKS)
		return "size";
	if (node_count(header) > UINT8_MAX)
		return "number of nodes";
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
	header->chunk_bytes *= bitmap_is_lockless(header) ? SECTOR_BYTES : 1;
	memcpy(header->cluster_name, disk.cluster_name, sizeof(disk.cluster_name));
	if (le32toh(disk.magic) != BITMAP_MAGIC)
		return error_fail(err, "bad-bitmap", "there is no bitmap where the superblock says");
	if (header->version < VERSION_HOST_ENDIAN || header->version > VERSION_LOCKLESS)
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
		.chunk_bytes = htole32(
			(uint32_t)(header->chunk_bytes / (bitmap_is_lockless(header) ? SECTOR_BYTES : 1))),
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
	const size_t length = bitmap_node_bytes(header);

	memset(area, 0, bitmap_area_bytes(header));
	if (bitmap_is_lockless(header)) {
		memset(area, dirty ? CHUNK_DIRTY : CHUNK_CLEAN, length);
		memset(area, 0, LOCKLESS_HEADER_BYTES);
	} else {
		memset(area, dirty ? 0xff : 0, length);
	}
	for (uint32_t node = 0; node < node_count(header); node++)
		bitmap_encode(header, area + node * length);
}

static bool is_dirty(const struct bitmap_header *header, const uint8_t *area, uint64_t chunk)
{
	if (!bitmap_is_lockless(header)) {
		uint8_t bits = 0;

		for (uint32_t node = 0; node < node_count(header); node++)
			bits |= area[node * bitmap_node_bytes(header) + BITMAP_HEADER_BYTES + chunk / 8];
		return bits >> chunk % 8 & 1;
	}

	const uint8_t state = area[LOCKLESS_HEADER_BYTES + chunk];

	return state >= CHUNK_DIRTY && state <= CHUNK_SYNCING;
}

static bool is_unsynced(UNUSED const struct bitmap_header *header, const uint8_t *area, uint64_t chunk)
{
	const uint8_t state = area[LOCKLESS_HEADER_BYTES + chunk];

	return state != CHUNK_CLEAN && state != CHUNK_DIRTY;
}

uint64_t bitmap_count_dirty(const struct bitmap_header *header, const uint8_t *area)
{
	const uint64_t chunks = bitmap_chunks(header);
	uint64_t dirty = 0;

	for (uint64_t i = 0; i < chunks; i++)
		dirty += is_dirty(header, area, i);
	return dirty;
}

static extent_list extents_where(typeof(is_dirty) *is_wanted, const struct bitmap_header *header,
				 const uint8_t *area)
{
	const uint64_t chunk = SECTORS(header->chunk_bytes), chunks = bitmap_chunks(header);
	extent_list extents = { 0 };

	for (uint64_t i = 0; i < chunks; i++) {
		struct extent *last = extents.count ? &extents.items[extents.count - 1] : NULL;

		if (!is_wanted(header, area, i))
			continue;
		if (!last || last->start + last->length != i * chunk)
			*(last = list_add(&extents)) = (struct extent){ i * chunk, 0 };
		last->length += MIN(chunk, header->sync_sectors - i * chunk);
	}
	return extents;
}

extent_list bitmap_dirty_extents(const struct bitmap_header *header, const uint8_t *area)
{
	return extents_where(is_dirty, header, area);
}

extent_list bitmap_unsynced_extents(const struct bitmap_header *header, const uint8_t *area)
{
	return bitmap_is_lockless(header) ? extents_where(is_unsynced, header, area) : (extent_list){ 0 };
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
	/* More than this would only be taken from the reshape headroom. */
	return end > start ? (uint32_t)MIN(end - start, (int64_t)SECTORS(8 * MIB)) : 0;
}
