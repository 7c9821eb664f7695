/* How IMSM records failures, syncs, rebuilds and bad blocks. */
#include "base/hash.h"
#include "format/imsm_codec.h"

#define FAILED_SUFFIX ":0"
#define DIRTY 1
#define DIRTY_WITH_PPL 3
/* The most that firmware asks a spare to have beyond the volumes. */
#define SPARE_RESERVE_SECTORS 4258

static bool is_understood(const struct container *container, uint32_t volume)
{
	return container->volumes.items[volume].unknown.text[0] == '\0';
}

static bool changed(struct container *container)
{
	imsm_refresh(container);
	return true;
}

void imsm_settle_map(const struct imsm *imsm, struct imsm_map *map)
{
	const struct shape shape = imsm_map_shape(map);
	bool in_sync[IMSM_MOST_DISKS];
	uint32_t first_lost = IMSM_NO_SLOT;

	for (uint32_t i = 0; i < map->members; i++) {
		in_sync[i] = imsm_slot_is_in_sync(imsm, map, i);
		if (!in_sync[i] && first_lost == IMSM_NO_SLOT)
			first_lost = i;
	}
	if (first_lost == IMSM_NO_SLOT) {
		map->state = map->state == IMSM_MAP_UNINITIALIZED ? map->state : IMSM_MAP_NORMAL;
		map->failed_slot = IMSM_NO_SLOT;
		return;
	}
	map->state = shape.level != LEVEL_UNKNOWN && shape_redundancy(&shape, in_sync) >= 0
			     ? IMSM_MAP_DEGRADED
			     : IMSM_MAP_FAILED;
	if (map->failed_slot >= map->members || in_sync[map->failed_slot])
		map->failed_slot = first_lost;
}

void imsm_begin_migration(struct imsm_volume *volume, enum imsm_migration migration)
{
	volume->origin = volume->map;
	volume->is_migrating = 1;
	volume->migration = migration;
	volume->checkpoint = 0;
}

void imsm_end_migration(struct imsm_volume *volume)
{
	if (imsm_is_migrating(volume, IMSM_MIGRATION_CHECK))
		volume->status &= ~IMSM_VOLUME_REPAIRS;
	volume->is_migrating = volume->migration = 0;
	volume->checkpoint = 0;
}

static uint32_t count_rebuilding(const struct imsm *imsm, const struct imsm_volume *volume)
{
	uint32_t count = 0;

	for (uint32_t i = 0; i < volume->map.members; i++)
		count += imsm_slot_state(imsm, volume, i) == SLOT_REBUILDING;
	return count;
}

static void settle(const struct imsm *imsm, struct imsm_volume *volume)
{
	if (imsm_is_migrating(volume, IMSM_MIGRATION_REBUILD) && count_rebuilding(imsm, volume) == 0)
		imsm_end_migration(volume);
	imsm_settle_map(imsm, &volume->map);
	if (!volume->is_migrating)
		return;
	imsm_settle_map(imsm, &volume->origin);
	if (volume->migration == IMSM_MIGRATION_REBUILD && volume->map.failed_slot == IMSM_NO_SLOT)
		volume->map.failed_slot = volume->origin.failed_slot;
}

/* A map has one state, so one that is about to turn degraded hands its first sync to a migration. */
static void begin_first_sync(struct imsm_volume *volume)
{
	imsm_begin_migration(volume, IMSM_MIGRATION_FIRST_SYNC);
	volume->map.state = IMSM_MAP_NORMAL;
}

void imsm_drop_bad_runs(struct imsm *imsm, int disk)
{
	uint32_t kept = 0;

	for (uint32_t i = 0; i < imsm->bad_run_count; i++)
		if (imsm->bad_runs[i].disk != disk)
			imsm->bad_runs[kept++] = imsm->bad_runs[i];
	imsm->bad_run_count = kept;
}

static void flag_disk(struct imsm_map *map, int disk)
{
	for (uint32_t i = 0; i < map->members; i++)
		if (map->slots[i].disk == disk)
			map->slots[i].flags |= IMSM_SLOT_OUT_OF_SYNC;
}

/* The failed disk is not written and still calls itself healthy, so it must no longer find its row. */
static void retire_serial(struct imsm_disk *disk)
{
	const size_t length = strlen(disk->serial);
	const size_t kept = MIN(length, IMSM_SERIAL_BYTES - sizeof(FAILED_SUFFIX));
	char serial[sizeof(disk->serial)] = { 0 };

	memcpy(serial, disk->serial + length - kept, kept);
	memcpy(serial + kept, FAILED_SUFFIX, sizeof(FAILED_SUFFIX));
	memcpy(disk->serial, serial, sizeof(serial));
}

void imsm_fail_disk(struct imsm *imsm, int disk, bool is_absent)
{
	struct imsm_disk *row = &imsm->disks.items[disk];

	list_each (volume, &imsm->volumes) {
		if (!imsm_volume_uses(volume, disk))
			continue;
		if (!volume->is_migrating && volume->map.state == IMSM_MAP_UNINITIALIZED &&
		    volume->map.level != 0)
			begin_first_sync(volume);
		if (count_rebuilding(imsm, volume) > 1)
			volume->checkpoint = 0;
		flag_disk(&volume->map, disk);
		if (volume->is_migrating)
			flag_disk(&volume->origin, disk);
		settle(imsm, volume);
	}
	row->status |= IMSM_DISK_FAILED;
	if (is_absent)
		row->scsi_id = UINT32_MAX;
	if (row->is_listed)
		retire_serial(row);
	imsm_drop_bad_runs(imsm, disk);
}

bool imsm_mark_failed(struct container *container, int disk, bool is_absent)
{
	if (container->disks.items[disk].state == CONTAINER_DISK_FAILED)
		return false;
	imsm_fail_disk(container->codec, disk, is_absent);
	return changed(container);
}

static uint32_t dirty_mark(const struct volume *volume)
{
	return volume->consistency == CONSISTENCY_PPL ? DIRTY_WITH_PPL : DIRTY;
}

bool imsm_mark_dirty(struct container *container, uint32_t volume, bool is_dirty)
{
	const struct volume *view = &container->volumes.items[volume];
	struct imsm_volume *stored = imsm_volume_at(container, volume);

	is_dirty = (is_dirty || stored->owes_resync) && level_is_redundant(view->new_shape.level);
	if (!is_understood(container, volume) || is_dirty == view->is_dirty)
		return false;
	stored->dirty = is_dirty ? dirty_mark(view) : 0;
	return changed(container);
}

/* On 4Kn disks the checkpoint is stored in eighths, as if it counted sectors. */
static bool set_checkpoint(const struct imsm *imsm, struct imsm_volume *volume, uint64_t offset)
{
	const uint64_t before = volume->checkpoint;

	volume->checkpoint =
		round_down(offset / imsm_checkpoint_unit(imsm, volume), SECTORS(imsm->block_bytes));
	return volume->checkpoint != before;
}

static bool end_resync(struct container *container, struct imsm_volume *volume)
{
	const bool is_syncing = imsm_is_resyncing(volume) || imsm_is_migrating(volume, IMSM_MIGRATION_CHECK);

	volume->owes_resync = false;
	if (!is_syncing && volume->map.state != IMSM_MAP_UNINITIALIZED)
		return false;
	if (is_syncing)
		imsm_end_migration(volume);
	volume->map.state = IMSM_MAP_NORMAL;
	settle(container->codec, volume);
	return changed(container);
}

bool imsm_mark_resync(struct container *container, uint32_t volume, uint64_t offset)
{
	struct imsm_volume *stored = imsm_volume_at(container, volume);
	const bool was_resyncing = imsm_is_resyncing(stored);

	if (!is_understood(container, volume) ||
	    !level_is_redundant(container->volumes.items[volume].new_shape.level))
		return false;
	if (offset == RESYNC_DONE)
		return end_resync(container, stored);
	stored->owes_resync = imsm_is_migrating(stored, IMSM_MIGRATION_REBUILD) ||
			      imsm_is_migrating(stored, IMSM_MIGRATION_RESHAPE);
	if (stored->owes_resync)
		return imsm_mark_dirty(container, volume, true);
	if (!was_resyncing && stored->map.state == IMSM_MAP_UNINITIALIZED) {
		begin_first_sync(stored);
	} else if (!was_resyncing) {
		imsm_begin_migration(stored, IMSM_MIGRATION_CHECK);
		stored->status |= IMSM_VOLUME_REPAIRS;
	}
	return (set_checkpoint(container->codec, stored, offset) || !was_resyncing) && changed(container);
}

bool imsm_mark_rebuild(struct container *container, uint32_t volume, uint32_t slot, uint64_t offset)
{
	const struct imsm *imsm = container->codec;
	struct imsm_volume *stored = imsm_volume_at(container, volume);

	if (!is_understood(container, volume))
		return false;
	if (offset != RESYNC_DONE)
		return count_rebuilding(imsm, stored) == 1 && set_checkpoint(imsm, stored, offset) &&
		       changed(container);
	stored->origin.slots[slot] = stored->map.slots[slot];
	stored->checkpoint = 0;
	settle(imsm, stored);
	return changed(container);
}

bool imsm_set_bad_blocks(struct container *container, int disk, const extent_list *blocks)
{
	struct imsm *imsm = container->codec;
	const uint64_t scale = SECTORS(imsm->block_bytes), sectors = imsm->disks.items[disk].device_sectors;
	uint64_t count = 0;

	for (uint32_t i = 0; i < imsm->bad_run_count; i++)
		count += imsm->bad_runs[i].disk != disk;
	list_each (block, blocks) {
		if (!imsm->disks.items[disk].is_listed || block->start >= sectors ||
		    block->length > sectors - block->start)
			return false;
		count += divide_up(block->start % scale + block->length, IMSM_LONGEST_BAD_RUN);
	}
	if (count > IMSM_MOST_BAD_RUNS)
		return false;
	imsm_drop_bad_runs(imsm, disk);
	list_each (block, blocks) {
		const uint64_t end = round_up(block->start + block->length, scale);

		for (uint64_t at = round_down(block->start, scale); at < end; at += IMSM_LONGEST_BAD_RUN)
			imsm->bad_runs[imsm->bad_run_count++] = (struct imsm_bad_run){
				.start = at,
				.sectors = (uint16_t)MIN(end - at, IMSM_LONGEST_BAD_RUN),
				.disk = (uint8_t)disk,
			};
	}
	return changed(container);
}

void imsm_enlist(struct imsm *imsm, int disk)
{
	struct imsm_disk *row = &imsm->disks.items[disk];

	row->status = (row->status & ~(uint32_t)IMSM_DISK_SPARE) | IMSM_DISK_CONFIGURED;
	row->is_listed = true;
	if (row->sectors >> 32)
		imsm->attributes |= IMSM_ATTRIBUTE_LARGE_DISK;
}

static void renumber(struct imsm_map *map, int dropped)
{
	for (uint32_t i = 0; i < map->members; i++)
		if (map->slots[i].disk > dropped)
			map->slots[i].disk--;
}

void imsm_drop_row(struct imsm *imsm, int disk)
{
	imsm_drop_bad_runs(imsm, disk);
	for (uint32_t i = 0; i < imsm->bad_run_count; i++)
		if (imsm->bad_runs[i].disk > disk)
			imsm->bad_runs[i].disk--;
	list_each (volume, &imsm->volumes) {
		renumber(&volume->map, disk);
		renumber(&volume->origin, disk);
	}
	list_remove(&imsm->disks, (size_t)disk);
}

void imsm_drop_unused_failures(struct imsm *imsm)
{
	for (int disk = (int)imsm->disks.count - 1; disk >= 0; disk--) {
		const struct imsm_disk *row = &imsm->disks.items[disk];

		if (row->is_listed && imsm_disk_has_failed(row) && !imsm_is_used(imsm, disk))
			imsm_drop_row(imsm, disk);
	}
}

bool imsm_disk_has_room(const struct imsm *imsm, int disk)
{
	const uint64_t end = imsm_volumes_end(imsm);
	uint64_t reserve = SPARE_RESERVE_SECTORS;

	list_each (member, &imsm->disks)
		if (imsm_is_used(imsm, (int)(member - imsm->disks.items)) && member->device_sectors > end)
			reserve = MIN(reserve, member->device_sectors - end);
	reserve = MAX(reserve, imsm_most_sectors(imsm));
	return imsm->disks.items[disk].device_sectors >= end + reserve;
}

/* Firmware wants each disk in the same slot of every volume. */
static bool keeps_slots_alike(const struct imsm *imsm, const struct imsm_volume *other, uint32_t slot,
			      int disk)
{
	if (slot >= other->map.members)
		return !imsm_volume_uses(other, disk);
	return other->map.slots[slot].disk == disk ||
	       (!imsm_volume_uses(other, disk) &&
		imsm_disk_has_failed(&imsm->disks.items[other->map.slots[slot].disk]));
}

static bool has_all_data(const struct volume *volume)
{
	bool in_sync[IMSM_MOST_DISKS];

	for (size_t i = 0; i < volume->slots.count; i++)
		in_sync[i] = volume->slots.items[i].state == SLOT_IN_SYNC;
	return shape_redundancy(&volume->shape, in_sync) >= 0;
}

bool imsm_spare_fits(const struct container *container, uint32_t volume, uint32_t slot, int disk,
		     uint64_t *data_offset)
{
	const struct imsm *imsm = container->codec;
	const struct volume *view = &container->volumes.items[volume];
	const struct imsm_volume *stored = imsm_volume_at(container, volume);

	if (!is_understood(container, volume) || imsm_reshaping_volume(imsm) ||
	    !level_is_redundant(view->shape.level) || !has_all_data(view) ||
	    (imsm->disks.items[disk].status & IMSM_DISK_JOURNAL) || !imsm_disk_has_room(imsm, disk))
		return false;
	/* A slot that is still in sync is asked about when its disk is to be replaced in every volume. */
	if (view->slots.items[slot].state == SLOT_FAILED &&
	    list_any(other, &imsm->volumes, other != stored && !keeps_slots_alike(imsm, other, slot, disk)))
		return false;
	*data_offset = stored->map.start;
	return true;
}

/* Copies that lack the new disk can then be told from those that have it. */
static void change_family(struct imsm *imsm, const struct imsm_disk *disk)
{
	const uint32_t words[] = { htole32(imsm->family), htole32(imsm->generation) };

	imsm->original_family = imsm->original_family ?: imsm->family;
	imsm->family =
		(uint32_t)(hash_add(hash_of(words, sizeof(words)), disk->serial, IMSM_SERIAL_BYTES) >> 32)
			?: 1;
}

int imsm_begin_rebuild(struct container *container, uint32_t volume, uint32_t slot, int disk,
		       uint64_t data_offset UNUSED, struct error *err UNUSED)
{
	struct imsm *imsm = container->codec;
	struct imsm_volume *stored = imsm_volume_at(container, volume);
	const struct volume *view = &container->volumes.items[volume];

	if (!imsm_is_used(imsm, disk)) {
		imsm_enlist(imsm, disk);
		change_family(imsm, &imsm->disks.items[disk]);
	}
	if (!imsm_is_migrating(stored, IMSM_MIGRATION_REBUILD)) {
		/* A volume has one migration at a time, so only the dirty mark can remember a resync. */
		stored->owes_resync |= imsm_is_resyncing(stored) || view->is_first_sync;
		if (stored->owes_resync)
			stored->dirty = dirty_mark(view);
		for (uint32_t i = 0; i < stored->map.members; i++)
			if (view->slots.items[i].state == SLOT_FAILED)
				stored->map.slots[i].flags |= IMSM_SLOT_OUT_OF_SYNC;
		imsm_end_migration(stored);
		imsm_begin_migration(stored, IMSM_MIGRATION_REBUILD);
	}
	stored->checkpoint = 0;
	stored->map.slots[slot] = (struct imsm_slot){ (uint8_t)disk, 0 };
	stored->origin.slots[slot] = (struct imsm_slot){ (uint8_t)disk, IMSM_SLOT_OUT_OF_SYNC };
	settle(imsm, stored);
	imsm_drop_unused_failures(imsm);
	container->own_disk = NO_DISK;
	imsm_refresh_with_room(container);
	return 0;
}
