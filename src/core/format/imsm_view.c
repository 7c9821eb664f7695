/* What IMSM's fields mean to md: the container's lists, and what must not be started. */
#include "format/imsm_codec.h"
#include "format/sha1.h"

#define SINGLE_PPL_SECTORS 264
#define BITMAP_SECTORS 2048
#define BITMAP_BITS_SECTOR 24
#define BITMAP_CHUNK_BYTES (UINT32_C(64) << 20)
#define MIRROR_UNIT_SECTORS 512
#define LEAST_REBUILD_UNIT_SECTORS 128
/* The bits above these belong to volumes that are clones of a disk. */
#define VOLUME_STATUS_KNOWN UINT32_C(0x3ff)

struct strbuf imsm_identity(const char *serial)
{
	struct strbuf identity = { 0 };
	size_t length = 0;

	for (const char *c = serial; *c; c++) {
		if ((uint8_t)*c <= ' ')
			continue;
		if (length == IMSM_SERIAL_BYTES)
			memmove(identity.text, identity.text + 1, --length);
		identity.text[length++] = (char)(*c == ':' ? ';' : *c);
	}
	return identity;
}

struct shape imsm_map_shape(const struct imsm_map *map)
{
	struct shape shape = { LEVEL_UNKNOWN, 0, (uint32_t)map->strip_sectors, map->members };

	if (!is_power_of_two(map->strip_sectors) || map->strip_sectors < SECTORS(4 * KIB))
		return shape;
	if (map->level == 0) {
		shape.level = LEVEL_RAID0;
	} else if (map->level == 5 && map->members >= 3) {
		shape.level = LEVEL_RAID5;
	} else if (map->level == 1 && map->members == 2) {
		shape.level = LEVEL_RAID1;
		shape.chunk_sectors = 0;
	} else if ((map->level == 1 && map->members == 4) ||
		   (map->level == 10 && map->members >= 4 && map->members % 2 == 0)) {
		shape.level = LEVEL_RAID10;
		shape.layout = LAYOUT_NEAR(2);
	}
	return shape;
}

uint64_t imsm_checkpoint_unit(const struct imsm *imsm, const struct imsm_volume *volume)
{
	const struct shape shape = imsm_map_shape(&volume->map);
	const bool is_rebuild = volume->migration == IMSM_MIGRATION_REBUILD;

	if (volume->migration == IMSM_MIGRATION_RESHAPE)
		return imsm->record.unit_sectors;
	if (shape.level == LEVEL_RAID5)
		return is_rebuild ? MAX(shape.chunk_sectors, LEAST_REBUILD_UNIT_SECTORS)
				  : (uint64_t)shape.disks * shape.chunk_sectors;
	if (shape.level == LEVEL_RAID10 && !is_rebuild)
		return 2 * (uint64_t)shape.chunk_sectors;
	return MIRROR_UNIT_SECTORS;
}

uint64_t imsm_used_sectors(const struct imsm_volume *volume)
{
	const struct imsm_map *map = &volume->map;
	const struct shape shape = imsm_map_shape(map);

	if (shape.level == LEVEL_UNKNOWN)
		return map->member_sectors;

	const uint64_t needed =
		round_up(divide_up(volume->sectors, shape_data_disks(&shape)), shape.chunk_sectors ?: 1);
	uint64_t stated;

	/* Some versions of the firmware and of mdadm leave the count of stripes stale. */
	if (__builtin_mul_overflow(map->stripes, map->strip_sectors * map->domains, &stated) ||
	    stated < needed || stated - needed > IMSM_SIZE_UNIT)
		return needed;
	return stated;
}

static enum consistency consistency_of(const struct imsm_volume *volume)
{
	const enum level level = imsm_map_shape(&volume->map).level;

	if (level == LEVEL_RAID5 &&
	    (volume->policy == IMSM_POLICY_PPL || volume->policy == IMSM_POLICY_SINGLE_PPL))
		return CONSISTENCY_PPL;
	if (level_is_redundant(level) && volume->policy == IMSM_POLICY_BITMAP)
		return CONSISTENCY_BITMAP;
	return CONSISTENCY_RESYNC;
}

static uint64_t log_sectors(const struct imsm_volume *volume)
{
	switch (consistency_of(volume)) {
	case CONSISTENCY_PPL:
		return volume->policy == IMSM_POLICY_PPL ? PPL_SECTORS : SINGLE_PPL_SECTORS;
	case CONSISTENCY_BITMAP:
		return BITMAP_SECTORS;
	default:
		return 0;
	}
}

uint64_t imsm_volume_end(const struct imsm_volume *volume)
{
	return volume->map.start + imsm_used_sectors(volume) + log_sectors(volume);
}

uint64_t imsm_volumes_end(const struct imsm *imsm)
{
	uint64_t end = 0;

	list_each (volume, &imsm->volumes)
		end = MAX(end, imsm_volume_end(volume));
	return end;
}

uint64_t imsm_most_sectors(const struct imsm *imsm)
{
	return SECTORS(round_up(imsm_longest_length(imsm), imsm->block_bytes) + imsm->block_bytes);
}

static uint32_t count_uses(const struct imsm_map *map, int disk)
{
	uint32_t count = 0;

	for (uint32_t i = 0; i < map->members; i++)
		count += map->slots[i].disk == disk;
	return count;
}

bool imsm_volume_uses(const struct imsm_volume *volume, int disk)
{
	return count_uses(&volume->map, disk) || (volume->is_migrating && count_uses(&volume->origin, disk));
}

bool imsm_is_used(const struct imsm *imsm, int disk)
{
	return list_any(volume, &imsm->volumes, imsm_volume_uses(volume, disk));
}

bool imsm_slot_is_in_sync(const struct imsm *imsm, const struct imsm_map *map, uint32_t slot)
{
	return slot < map->members && !(map->slots[slot].flags & IMSM_SLOT_OUT_OF_SYNC) &&
	       !imsm_disk_has_failed(&imsm->disks.items[map->slots[slot].disk]);
}

enum slot_state imsm_slot_state(const struct imsm *imsm, const struct imsm_volume *volume, uint32_t slot)
{
	if (!imsm_slot_is_in_sync(imsm, &volume->map, slot))
		return SLOT_FAILED;
	if (!volume->is_migrating || slot >= volume->origin.members ||
	    (imsm_slot_is_in_sync(imsm, &volume->origin, slot) &&
	     volume->origin.slots[slot].disk == volume->map.slots[slot].disk))
		return SLOT_IN_SYNC;
	return volume->migration == IMSM_MIGRATION_REBUILD ? SLOT_REBUILDING : SLOT_FAILED;
}

bool imsm_is_resyncing(const struct imsm_volume *volume)
{
	return imsm_is_migrating(volume, IMSM_MIGRATION_FIRST_SYNC) ||
	       imsm_is_migrating(volume, IMSM_MIGRATION_REPAIR) ||
	       (imsm_is_migrating(volume, IMSM_MIGRATION_CHECK) && (volume->status & IMSM_VOLUME_REPAIRS));
}

const struct imsm_volume *imsm_reshaping_volume(const struct imsm *imsm)
{
	return list_find(volume, &imsm->volumes, imsm_is_migrating(volume, IMSM_MIGRATION_RESHAPE));
}

/* A checkpoint at or beyond the end proves nothing, so the work starts over. */
static uint64_t checkpoint_offset(const struct imsm *imsm, const struct imsm_volume *volume, uint64_t end)
{
	const uint64_t unit = imsm_checkpoint_unit(imsm, volume);

	return volume->checkpoint <= end / unit ? volume->checkpoint * unit : 0;
}

static uint64_t resync_offset(const struct imsm *imsm, const struct imsm_volume *stored,
			      const struct volume *volume)
{
	if (!level_is_redundant(volume->new_shape.level))
		return RESYNC_DONE;
	if (volume->is_dirty)
		return 0;
	if (imsm_is_resyncing(stored))
		return checkpoint_offset(imsm, stored,
					 volume->shape.level == LEVEL_RAID10 ? volume->sectors
									     : volume->used_sectors);
	return volume->is_first_sync ? 0 : RESYNC_DONE;
}

static const char *map_flaw(const struct imsm_map *map)
{
	if (imsm_map_shape(map).level == LEVEL_UNKNOWN)
		return "its level or chunk is unknown";
	if (map->state > IMSM_MAP_FAILED)
		return "its state is unknown";
	for (uint32_t i = 0; i < map->members; i++) {
		if (map->slots[i].flags & ~IMSM_SLOT_OUT_OF_SYNC)
			return "a slot has unknown flags";
		if (!map->slots[i].flags && count_uses(map, map->slots[i].disk) > 1)
			return "one disk fills two slots";
	}
	return NULL;
}

static const char *reshape_flaw(const struct imsm *imsm, const struct imsm_volume *volume)
{
	const struct shape old = imsm_map_shape(&volume->origin), new = imsm_map_shape(&volume->map);
	const struct imsm_record *record = &imsm->record;

	if (shape_copies(&old) > 1 || shape_copies(&new) > 1 || old.level > new.level ||
	    shape_data_disks(&old) > shape_data_disks(&new) || shape_equal(&old, &new))
		return "md cannot continue its kind of reshape";
	if (imsm_used_sectors(volume) % old.chunk_sectors)
		return "its reshape moves parts of chunks";
	if (imsm_reshaping_volume(imsm) != volume)
		return "two volumes are being reshaped at once";
	if (!imsm->has_record)
		return "the disks that record how far its reshape has come are missing";
	/* The record is written after the maps, and before any data moves. */
	if (record->unit_sectors == 0 && record->unit == 0 && !record->is_in_copy_area)
		return volume->checkpoint ? "the record of its reshape is lost" : NULL;
	if (record->is_ascending != 1 || record->is_in_copy_area > 1)
		return "its reshape runs in a way that md cannot continue";
	if (record->unit_depth == 0 || record->unit_depth % new.chunk_sectors ||
	    record->unit_sectors != record->unit_depth * shape_data_disks(&new) ||
	    record->unit + record->is_in_copy_area > divide_up(imsm_used_sectors(volume), record->unit_depth))
		return "the record of its reshape does not fit it";
	return NULL;
}

static const char *migration_flaw(const struct imsm *imsm, const struct imsm_volume *volume)
{
	const struct shape old = imsm_map_shape(&volume->origin), new = imsm_map_shape(&volume->map);

	if (volume->migration == IMSM_MIGRATION_STATE_CHANGE || volume->migration > IMSM_MIGRATION_REPAIR)
		return "it is in a migration of an unknown kind";
	if (map_flaw(&volume->origin))
		return map_flaw(&volume->origin);
	if (volume->origin.start != volume->map.start)
		return "its data is being moved along the disks";
	if (volume->migration == IMSM_MIGRATION_RESHAPE)
		return reshape_flaw(imsm, volume);
	return shape_equal(&old, &new) ? NULL : "its two maps differ in shape";
}

static bool overlap(const struct imsm_volume *a, const struct imsm_volume *b)
{
	if (a == b || a->map.start >= imsm_volume_end(b) || b->map.start >= imsm_volume_end(a))
		return false;
	for (uint32_t i = 0; i < a->map.members; i++)
		if (imsm_volume_uses(b, a->map.slots[i].disk))
			return true;
	return false;
}

static const char *volume_flaw(const struct imsm *imsm, const struct imsm_volume *volume)
{
	const struct imsm_map *present = volume->is_migrating ? &volume->origin : &volume->map;
	const char *flaw = map_flaw(&volume->map)
				   ?: volume->is_migrating ? migration_flaw(imsm, volume)
							   : NULL;
	bool is_whole = true;

	if (flaw)
		return flaw;
	if (volume->sectors == 0)
		return "it has no size";
	if (volume->status & ~VOLUME_STATUS_KNOWN)
		return "it has unknown flags";
	if (volume->policy == IMSM_POLICY_JOURNAL || volume->policy == IMSM_POLICY_SINGLE_JOURNAL)
		return "it has a journal drive, which md cannot replay";
	if (volume->policy > IMSM_POLICY_BITMAP)
		return "its write-hole policy is unknown";
	if (list_any(other, &imsm->volumes, overlap(volume, other)))
		return "it overlaps another volume";
	for (uint32_t i = 0; i < volume->map.members; i++)
		is_whole &= imsm_slot_state(imsm, volume, i) == SLOT_IN_SYNC;
	if (is_whole && (volume->map.state >= IMSM_MAP_DEGRADED || present->state >= IMSM_MAP_DEGRADED))
		return "it is marked as degraded or failed, but none of its disks is";
	return NULL;
}

/* The container's if there is no volume. */
static struct uuid uuid_of(const struct imsm *imsm, const struct imsm_volume *volume)
{
	struct {
		char signature[sizeof(IMSM_SIGNATURE) - 1];
		uint32_t family;
		uint32_t index;
		char name[VOLUME_NAME_BYTES];
	} seed = { .family = htole32(imsm->original_family ?: imsm->family) };

	memcpy(seed.signature, IMSM_SIGNATURE, sizeof(seed.signature));
	if (!volume)
		return sha1_uuid(&seed, offsetof(typeof(seed), index));
	seed.index = htole32((uint32_t)(volume - imsm->volumes.items));
	memcpy(seed.name, volume->name, sizeof(seed.name));
	return sha1_uuid(&seed, sizeof(seed));
}

static void view_slots(const struct imsm *imsm, const struct imsm_volume *stored, struct volume *volume)
{
	volume->slots.count = 0;
	for (uint32_t i = 0; i < stored->map.members; i++)
		*list_add(&volume->slots) = (struct volume_slot){
			.disk = stored->map.slots[i].disk,
			.state = imsm_slot_state(imsm, stored, i),
			.data_offset = stored->map.start,
		};
	/* The one checkpoint cannot hold the progress of two disks. */
	if (list_sum(uint32_t, slot, &volume->slots, slot->state == SLOT_REBUILDING) == 1)
		list_each (slot, &volume->slots)
			if (slot->state == SLOT_REBUILDING)
				slot->recovery_offset = checkpoint_offset(imsm, stored, volume->used_sectors);
}

static void view_reshape(const struct imsm *imsm, const struct imsm_volume *stored, struct volume *volume)
{
	const uint32_t data_disks = shape_data_disks(&volume->new_shape);

	volume->shape = imsm_map_shape(&stored->origin);
	volume->reshaping = true;
	volume->sectors = stored->sectors / data_disks * shape_data_disks(&volume->shape);
	volume->reshape_position =
		MIN(imsm->record.unit * imsm->record.unit_sectors, volume->used_sectors * data_disks);
}

static void view_volume(const struct container *container, const struct imsm_volume *stored,
			struct volume *volume)
{
	const struct imsm *imsm = container->codec;
	const char *flaw = volume_flaw(imsm, stored);

	*volume = (struct volume){
		.index = (uint32_t)(stored - imsm->volumes.items),
		.uuid = uuid_of(imsm, stored),
		.created = container->created,
		.shape = imsm_map_shape(&stored->map),
		.new_shape = imsm_map_shape(&stored->map),
		.sectors = stored->sectors,
		.used_sectors = imsm_used_sectors(stored),
		.is_dirty = stored->dirty & 1,
		.is_first_sync = stored->map.state == IMSM_MAP_UNINITIALIZED ||
				 imsm_is_migrating(stored, IMSM_MIGRATION_FIRST_SYNC),
		.consistency = consistency_of(stored),
		.slots = volume->slots,
	};
	STRING_SET(volume->name, stored->name);
	if (flaw)
		STRING_SET(volume->unknown.text, flaw);
	if (imsm_is_migrating(stored, IMSM_MIGRATION_RESHAPE)) {
		volume->reshaping = true;
		if (!flaw)
			view_reshape(imsm, stored, volume);
	}
	if (log_sectors(stored))
		volume->log = (struct extent){ volume->used_sectors, log_sectors(stored) };
	if (volume->consistency == CONSISTENCY_BITMAP) {
		volume->bitmap_chunk_bytes = BITMAP_CHUNK_BYTES;
		volume->bitmap_bits = volume->used_sectors + BITMAP_BITS_SECTOR;
	}
	volume->resync_offset = resync_offset(imsm, stored, volume);
	view_slots(imsm, stored, volume);
}

static void view_bad_blocks(const struct imsm *imsm, int row, extent_list *blocks)
{
	blocks->count = 0;
	for (uint32_t i = 0; i < imsm->bad_run_count; i++) {
		const struct imsm_bad_run *run = &imsm->bad_runs[i];
		struct extent *last = blocks->count ? &blocks->items[blocks->count - 1] : NULL;

		if (run->disk != row)
			continue;
		if (last && last->start + last->length == run->start)
			last->length += run->sectors;
		else
			*list_add(blocks) = (struct extent){ run->start, run->sectors };
	}
}

static void view_disk(const struct imsm *imsm, int row, struct container_disk *disk)
{
	const struct imsm_disk *stored = &imsm->disks.items[row];
	uint64_t start = stored->device_sectors - MIN(stored->device_sectors, IMSM_METADATA_SECTORS);

	STRING_SET(disk->identity, stored->serial);
	if (imsm_disk_has_failed(stored))
		disk->state = CONTAINER_DISK_FAILED;
	else if (imsm_is_used(imsm, row) || (stored->status & IMSM_DISK_JOURNAL))
		disk->state = CONTAINER_DISK_ACTIVE;
	else
		disk->state = CONTAINER_DISK_SPARE;
	disk->sectors = stored->device_sectors;
	/* Firmware may let a volume come nearer to the end. */
	list_each (volume, &imsm->volumes)
		if (imsm_volume_uses(volume, row))
			start = MAX(start, MIN(imsm_volume_end(volume), disk->sectors));
	disk->metadata = (struct extent){ start, disk->sectors - start };
	view_bad_blocks(imsm, row, &disk->bad_blocks);
}

static bool have_one_serial(const struct imsm_disk *a, const struct imsm_disk *b)
{
	return a != b && !imsm_disk_has_failed(a) && !imsm_disk_has_failed(b) && streq(a->serial, b->serial);
}

static struct strbuf container_flaw(const struct imsm *imsm)
{
	if (imsm->attributes & ~IMSM_ATTRIBUTES_KNOWN)
		return strbuf("it has the unknown attributes %#" PRIx32 ", such as a cache on an SSD",
			      imsm->attributes & ~IMSM_ATTRIBUTES_KNOWN);
	if (imsm_longest_length(imsm) > IMSM_MOST_BYTES)
		return strbuf("its metadata is too large");
	list_each (disk, &imsm->disks)
		if (list_any(other, &imsm->disks, have_one_serial(disk, other)))
			return strbuf("two of its disks have the same serial number");
	return (struct strbuf){ 0 };
}

void imsm_refresh(struct container *container)
{
	const struct imsm *imsm = container->codec;

	container->generation = imsm->generation;
	container->created = imsm->created <= UINT32_MAX ? (int64_t)imsm->created : 0;
	container->uuid =
		list_any(disk, &imsm->disks, disk->is_listed) ? uuid_of(imsm, NULL) : (struct uuid){ 0 };
	container->unknown = container_flaw(imsm);
	if (container->disks.count != imsm->disks.count || container->volumes.count != imsm->volumes.count) {
		container_clear_lists(container);
		while (container->disks.count < imsm->disks.count)
			(void)list_add(&container->disks);
		while (container->volumes.count < imsm->volumes.count)
			(void)list_add(&container->volumes);
	}
	for (size_t i = 0; i < imsm->disks.count; i++)
		view_disk(imsm, (int)i, &container->disks.items[i]);
	for (size_t i = 0; i < imsm->volumes.count; i++)
		view_volume(container, &imsm->volumes.items[i], &container->volumes.items[i]);
}

void imsm_refresh_with_room(struct container *container)
{
	struct imsm *imsm = container->codec;

	imsm_refresh(container);
	if (!imsm->buffer)
		imsm->buffer = xalloc_aligned(IMSM_BUFFER_BYTES);
	list_each (disk, &container->disks) {
		extent_list *blocks = &disk->bad_blocks;

		blocks->capacity = MAX(blocks->capacity, IMSM_MOST_BAD_RUNS);
		blocks->items = xresize(blocks->items, blocks->capacity, sizeof(*blocks->items));
	}
}
