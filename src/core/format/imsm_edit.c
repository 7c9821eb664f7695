/* Adding and removing the disks and volumes of an IMSM container. */
#include "format/imsm_codec.h"

#include <stdio.h>

#define NEW_VERSION "1.3.00"
#define NEW_VOLUME_STATUS 0x0c
#define MIRROR_STRIP_SECTORS 128
#define LARGE_STRIP_SECTORS 512
#define LARGEST_STRIP_SECTORS 32768
#define MOST_VOLUMES 255
#define MAP_CONSTANT_AT 19

static uint32_t volume_attributes(const struct imsm_volume *volume)
{
	const struct shape shape = imsm_map_shape(&volume->map);
	const uint32_t size = (volume->sectors >> 32 ? IMSM_ATTRIBUTE_LARGE_VOLUME : 0) |
			      (shape.chunk_sectors >= LARGE_STRIP_SECTORS ? IMSM_ATTRIBUTE_LARGE_STRIP : 0);

	switch (shape.level) {
	case LEVEL_RAID0:
		return size | IMSM_ATTRIBUTE_RAID0;
	case LEVEL_RAID1:
		return size | IMSM_ATTRIBUTE_RAID1;
	case LEVEL_RAID5:
		return size | IMSM_ATTRIBUTE_RAID5;
	case LEVEL_RAID10:
		return size | IMSM_ATTRIBUTE_RAID10 | (shape.disks > 4 ? IMSM_ATTRIBUTE_WIDE_RAID10 : 0);
	default:
		return size;
	}
}

static void set_attributes(struct imsm *imsm)
{
	imsm->attributes &=
		~(IMSM_ATTRIBUTE_RAID0 | IMSM_ATTRIBUTE_RAID1 | IMSM_ATTRIBUTE_RAID10 | IMSM_ATTRIBUTE_RAID5 |
		  IMSM_ATTRIBUTE_LARGE_STRIP | IMSM_ATTRIBUTE_WIDE_RAID10 | IMSM_ATTRIBUTE_LARGE_VOLUME);
	list_each (volume, &imsm->volumes)
		imsm->attributes |= volume_attributes(volume);
	/* Older versions name the level, and have no attributes for it. */
	if (strcmp(imsm->version, NEW_VERSION) < 0)
		strncpy(imsm->version, NEW_VERSION, sizeof(imsm->version));
}

int imsm_finish_change(struct container *container, struct error *err)
{
	struct imsm *imsm = container->codec;

	if (imsm_longest_length(imsm) > IMSM_MOST_BYTES || imsm->volumes.count > MOST_VOLUMES)
		return error_refuse(err, code_name(CODE_NO_ROOM), "the container's metadata is full");
	if (list_any(volume, &imsm->volumes,
		     MAX(volume->sectors, volume->map.member_sectors) > IMSM_LARGEST_FIGURE))
		return error_refuse(err, "unsupported", "the volume would be too large");
	container->own_disk = NO_DISK;
	imsm_refresh_with_room(container);
	return 0;
}

int imsm_finish_volume_change(struct container *container, struct error *err)
{
	set_attributes(container->codec);
	return imsm_finish_change(container, err);
}

int imsm_add_disk(struct container *container, const struct container_site *site,
		  const uint8_t random[32] UNUSED, struct error *err)
{
	struct imsm *imsm = container->codec;
	const struct strbuf serial = imsm_identity(site->serial);
	const uint64_t sectors = round_down(site->sectors, SECTORS(site->block_bytes));

	if (site->block_bytes != 512 && site->block_bytes != 4096)
		return error_refuse(err, "unsupported", "IMSM needs sectors of 512 or 4096 bytes");
	if (!serial.text[0])
		return with_hint(
			error_refuse(err, "no-serial",
				     "the disk has no serial number, by which IMSM tells its disks apart"),
			err, "For a test, set IMSM_DEVNAME_AS_SERIAL=1.");
	if (sectors < IMSM_NEW_RESERVE_SECTORS + IMSM_SIZE_UNIT)
		return error_refuse(err, "too-small", "IMSM needs a disk of at least %s",
				    size_text(BYTES(IMSM_NEW_RESERVE_SECTORS + IMSM_SIZE_UNIT)).text);
	if (list_any(disk, &imsm->disks, !imsm_disk_has_failed(disk) && streq(disk->serial, serial.text)))
		return error_refuse(err, code_name(CODE_DUPLICATE),
				    "the container already has a disk with the serial number %s",
				    printable(serial.text).text);
	/* Firmware may leave a failed disk its serial number, and a look-up must find the new row. */
	for (int row = (int)imsm->disks.count - 1; imsm->disks.items && row >= 0; row--) {
		if (!streq(imsm->disks.items[row].serial, serial.text))
			continue;
		if (imsm_is_used(imsm, row))
			imsm_fail_disk(imsm, row, false);
		else
			imsm_drop_row(imsm, row);
	}
	if (imsm->disks.count == IMSM_MOST_DISKS)
		return error_refuse(err, code_name(CODE_NO_ROOM), "an IMSM container has at most %d disks",
				    IMSM_MOST_DISKS);

	struct imsm_disk *disk = list_add(&imsm->disks);

	*disk = (struct imsm_disk){
		.sectors = sectors,
		.status = IMSM_DISK_SPARE,
		.device_sectors = sectors,
		.is_new = true,
	};
	memcpy(disk->serial, serial.text, IMSM_SERIAL_BYTES);
	TRY(imsm_finish_change(container, err));
	return (int)imsm->disks.count - 1;
}

/* A failed disk's row stays for as long as a slot names it. */
int imsm_remove_disk(struct container *container, int disk, struct error *err)
{
	if (!imsm_is_used(container->codec, disk))
		imsm_drop_row(container->codec, disk);
	return imsm_finish_change(container, err);
}

int imsm_check_shape(const struct shape *shape, struct error *err)
{
	const enum level level = shape->level;

	if (level != LEVEL_RAID0 && level != LEVEL_RAID1 && level != LEVEL_RAID5 && level != LEVEL_RAID10)
		return error_refuse(err, "bad-shape", "IMSM has raid0, raid1, raid5 and raid10, but no %s",
				    level_name(level));
	if (level == LEVEL_RAID1 && shape->disks != 2)
		return error_refuse(err, "bad-shape", "an IMSM raid1 has two members, not %" PRIu32,
				    shape->disks);
	if (level == LEVEL_RAID5 && (shape->disks < 3 || shape->layout != 0))
		return error_refuse(
			err, "bad-shape",
			"an IMSM raid5 has three members or more, and the layout left-asymmetric");
	if (level == LEVEL_RAID10 &&
	    (shape->disks < 4 || shape->disks % 2 || shape->layout != layout_default(LEVEL_RAID10)))
		return error_refuse(
			err, "bad-shape",
			"an IMSM raid10 has an even number of members from four, and the layout near=2");
	if (level != LEVEL_RAID1 &&
	    (!is_power_of_two(shape->chunk_sectors) || shape->chunk_sectors < SECTORS(4 * KIB) ||
	     shape->chunk_sectors > LARGEST_STRIP_SECTORS))
		return error_refuse(err, "bad-shape", "an IMSM chunk is a power of two from 4 KiB to %s",
				    size_text(BYTES(LARGEST_STRIP_SECTORS)).text);
	if (shape->disks > IMSM_MOST_DISKS)
		return error_refuse(err, "bad-shape", "an IMSM volume has at most %d members",
				    IMSM_MOST_DISKS);
	return 0;
}

void imsm_shape_map(struct imsm_map *map, const struct shape *shape, uint64_t used_sectors)
{
	/* UEFI drivers know a RAID10 of four disks only as level 1. */
	map->level = shape->level == LEVEL_RAID10 && shape->disks == 4 ? 1 : (uint32_t)shape->level;
	map->members = shape->disks;
	map->domains = shape_copies(shape);
	map->strip_sectors = shape->level == LEVEL_RAID1 ? MIRROR_STRIP_SECTORS : shape->chunk_sectors;
	map->stripes = used_sectors / (map->strip_sectors * map->domains);
}

uint8_t imsm_add_missing_row(struct imsm *imsm)
{
	const uint32_t number = list_sum(uint32_t, disk, &imsm->disks, imsm_disk_has_failed(disk));
	const uint64_t sectors = imsm->disks.items[0].sectors;
	struct imsm_disk *disk = list_add(&imsm->disks);

	*disk = (struct imsm_disk){
		.sectors = sectors,
		.scsi_id = UINT32_MAX,
		.status = IMSM_DISK_CONFIGURED | IMSM_DISK_FAILED,
		.device_sectors = sectors,
		.is_listed = true,
	};
	snprintf(disk->serial, sizeof(disk->serial), "missing:%u", (uint8_t)number);
	return (uint8_t)(imsm->disks.count - 1);
}

void imsm_release_unused(struct imsm *imsm)
{
	imsm_drop_unused_failures(imsm);
	for (int row = (int)imsm->disks.count - 1; row >= 0; row--) {
		struct imsm_disk *disk = &imsm->disks.items[row];

		if (!disk->is_listed || imsm_is_used(imsm, row) || (disk->status & IMSM_DISK_JOURNAL))
			continue;
		disk->status = IMSM_DISK_SPARE;
		disk->is_listed = false;
		disk->is_new = true;
		imsm_drop_bad_runs(imsm, row);
	}
}

static uint64_t claimed_end(const struct imsm_volume *volume)
{
	return volume->map.start +
	       MAX(volume->map.member_sectors, imsm_used_sectors(volume) + IMSM_GAP_SECTORS);
}

uint64_t imsm_room_at(const struct imsm *imsm, const struct imsm_map *map, const struct imsm_volume *self)
{
	uint64_t limit = UINT64_MAX;

	for (uint32_t i = 0; i < map->members; i++) {
		const struct imsm_disk *disk = &imsm->disks.items[map->slots[i].disk];

		if (!imsm_disk_has_failed(disk))
			limit = MIN(limit,
				    disk->device_sectors - MIN(disk->device_sectors, IMSM_METADATA_SECTORS));
	}
	list_each (volume, &imsm->volumes)
		if (volume != self && claimed_end(volume) > map->start)
			limit = MIN(limit, volume->map.start);
	if (limit == UINT64_MAX || limit < map->start + IMSM_GAP_SECTORS)
		return 0;
	return round_down(limit - map->start - IMSM_GAP_SECTORS, IMSM_SIZE_UNIT);
}

/* Sets the map's start: the first gap that is large enough, or for a size of 0 the largest. */
static int find_room(const struct imsm *imsm, struct imsm_map *map, uint64_t unit, uint64_t *used_sectors,
		     struct error *err)
{
	const uint64_t wanted = round_down(*used_sectors, unit);
	uint64_t largest = 0, best_start = UINT64_MAX;

	if (*used_sectors && !wanted)
		return error_refuse(err, "too-small", "an IMSM volume takes at least %s of each disk",
				    size_text(BYTES(unit)).text);
	for (size_t i = 0; i <= imsm->volumes.count; i++) {
		map->start = i ? round_up(claimed_end(&imsm->volumes.items[i - 1]), IMSM_SIZE_UNIT) : 0;

		const uint64_t room = round_down(imsm_room_at(imsm, map, NULL), unit);

		if (wanted ? room >= wanted && map->start < best_start : room > largest)
			best_start = map->start;
		largest = MAX(largest, room);
	}
	if (best_start == UINT64_MAX)
		return largest ? error_refuse(err, code_name(CODE_NO_ROOM),
					      "the volume needs %s of each disk, and only %s is free",
					      size_text(BYTES(wanted)).text, size_text(BYTES(largest)).text)
			       : error_refuse(err, code_name(CODE_NO_ROOM), "the disks have no room left");
	map->start = best_start;
	*used_sectors = wanted ?: largest;
	return 0;
}

static int take_first_slots(struct imsm *imsm, const struct volume *request, struct imsm_map *map,
			    struct error *err)
{
	for (size_t i = 0; i < request->slots.count; i++) {
		const int disk = request->slots.items[i].disk;

		if (disk != NO_DISK) {
			imsm_enlist(imsm, disk);
			map->slots[i].disk = (uint8_t)disk;
		} else if (imsm->disks.count > 0 && imsm->disks.count < IMSM_MOST_DISKS) {
			map->slots[i] =
				(struct imsm_slot){ imsm_add_missing_row(imsm), IMSM_SLOT_OUT_OF_SYNC };
		} else {
			return error_refuse(err, code_name(CODE_NO_ROOM),
					    "no slot of the volume can be left empty");
		}
	}
	return 0;
}

/* Firmware wants every volume on the same disks in the same slots, whatever order they are named in. */
static int take_same_slots(const struct imsm *imsm, const struct volume *request, struct imsm_map *map,
			   struct error *err)
{
	const struct imsm_map *first = &imsm->volumes.items[0].map;
	uint32_t found = 0, working = 0;

	for (uint32_t i = 0; i < first->members; i++) {
		const uint8_t disk = first->slots[i].disk;
		const bool has_failed = imsm_disk_has_failed(&imsm->disks.items[disk]);

		map->slots[i] = (struct imsm_slot){ disk, has_failed ? IMSM_SLOT_OUT_OF_SYNC : 0 };
		working += !has_failed;
		found += list_any(slot, &request->slots, slot->disk == disk);
	}
	if (first->members != request->slots.count || found != working ||
	    found != list_sum(uint32_t, slot, &request->slots, slot->disk != NO_DISK))
		return error_refuse(
			err, "other-disks",
			"all volumes of an IMSM container lie on the same disks, so this one needs "
			"the %" PRIu32 " of '%s'",
			first->members, printable(imsm->volumes.items[0].name).text);
	return 0;
}

static int set_policy(struct imsm_volume *volume, enum consistency consistency, struct error *err)
{
	const enum level level = imsm_map_shape(&volume->map).level;

	if (consistency == CONSISTENCY_JOURNAL)
		return error_refuse(err, "unsupported", "md has no journal for an IMSM volume");
	if (consistency == CONSISTENCY_PPL && level != LEVEL_RAID5)
		return error_refuse(err, "unsupported", "a PPL needs a raid5, not a %s", level_name(level));
	if (consistency == CONSISTENCY_BITMAP && level == LEVEL_RAID0)
		return error_refuse(err, "unsupported", "a raid0 has no use for a bitmap");
	volume->policy = consistency == CONSISTENCY_PPL      ? IMSM_POLICY_PPL
			 : consistency == CONSISTENCY_BITMAP ? IMSM_POLICY_BITMAP
							     : IMSM_POLICY_NONE;
	return 0;
}

static uint32_t random_family(const uint8_t random[32])
{
	uint32_t family;

	memcpy(&family, random, sizeof(family));
	return le32toh(family) ?: 1;
}

static int refuse_reshaping(const struct imsm *imsm, struct error *err)
{
	const struct imsm_volume *volume = imsm_reshaping_volume(imsm);

	return volume ? error_busy(err, "the volume '%s' is being reshaped", printable(volume->name).text)
		      : 0;
}

int imsm_add_volume(struct container *container, const struct volume *request, const uint8_t random[32],
		    struct error *err)
{
	struct imsm *imsm = container->codec;
	const struct shape *shape = &request->shape;
	struct imsm_volume volume = { .status = NEW_VOLUME_STATUS, .map.raw[MAP_CONSTANT_AT] = 1 };
	uint64_t used_sectors = request->used_sectors;

	TRY(refuse_reshaping(imsm, err));
	TRY(imsm_check_shape(shape, err));
	TRY(imsm->volumes.count ? take_same_slots(imsm, request, &volume.map, err)
				: take_first_slots(imsm, request, &volume.map, err));
	imsm_shape_map(&volume.map, shape, 0);
	if (level_is_redundant(shape->level) && request->resync_offset != RESYNC_DONE)
		volume.map.state = IMSM_MAP_UNINITIALIZED;
	volume.map.failed_slot = IMSM_NO_SLOT;
	imsm_settle_map(imsm, &volume.map);
	if (volume.map.state == IMSM_MAP_FAILED)
		return error_refuse(err, code_name(CODE_TOO_FEW_MEMBERS), "a %s cannot lack those disks",
				    level_name(shape->level));
	TRY(find_room(imsm, &volume.map, MAX(IMSM_SIZE_UNIT, volume.map.strip_sectors * volume.map.domains),
		      &used_sectors, err));
	imsm_shape_map(&volume.map, shape, used_sectors);
	volume.map.member_sectors = used_sectors + IMSM_SIZE_UNIT;
	volume.sectors = shape_array_sectors(shape, used_sectors);
	TRY(set_policy(&volume, request->consistency, err));
	memcpy(volume.name, request->name, strlen(request->name));
	volume.id = imsm->volumes_made = (imsm->volumes_made + 1) & UINT16_MAX;
	if (uuid_is_null(&container->uuid)) {
		imsm->family = imsm->original_family = random_family(random);
		imsm->created = (uint64_t)request->created;
	}
	*list_add(&imsm->volumes) = volume;
	imsm_release_unused(imsm);
	TRY(imsm_finish_volume_change(container, err));
	return (int)imsm->volumes.count - 1;
}

/* After the last volume the disks stay listed, so that the container keeps its UUID. */
int imsm_delete_volume(struct container *container, uint32_t volume, struct error *err)
{
	struct imsm *imsm = container->codec;

	if (imsm_reshaping_volume(imsm) != &imsm->volumes.items[volume])
		TRY(refuse_reshaping(imsm, err));
	list_remove(&imsm->volumes, volume);
	imsm_drop_unused_failures(imsm);
	return imsm_finish_volume_change(container, err);
}

int imsm_rename_volume(struct container *container, uint32_t volume, const char *name, struct error *err)
{
	struct imsm_volume *stored = &((struct imsm *)container->codec)->volumes.items[volume];

	memset(stored->name, 0, sizeof(stored->name));
	memcpy(stored->name, name, strlen(name));
	return imsm_finish_change(container, err);
}

int imsm_set_consistency(struct container *container, uint32_t volume, enum consistency consistency,
			 struct error *err)
{
	struct imsm *imsm = container->codec;
	struct imsm_volume *stored = &imsm->volumes.items[volume];
	const struct volume *view = &container->volumes.items[volume];

	TRY(refuse_reshaping(imsm, err));
	if (view->unknown.text[0])
		return error_refuse(err, "unknown-metadata", "the volume cannot be changed: %s",
				    view->unknown.text);
	TRY(set_policy(stored, consistency, err));
	for (uint32_t i = 0; i < stored->map.members && consistency != CONSISTENCY_RESYNC; i++) {
		const struct container_disk *disk = &container->disks.items[stored->map.slots[i].disk];

		if (disk->state != CONTAINER_DISK_FAILED && imsm_volume_end(stored) > disk->metadata.start &&
		    view->consistency == CONSISTENCY_RESYNC)
			return error_refuse(err, code_name(CODE_NO_ROOM), "the disks have no room for a %s",
					    consistency_name(consistency));
	}
	/* A new PPL is empty, and says nothing of the writes that made the volume dirty. */
	stored->dirty &= 1;
	TRY(imsm_finish_change(container, err));
	if (container->volumes.items[volume].unknown.text[0])
		return error_refuse(err, code_name(CODE_NO_ROOM), "the next volume leaves no room for a %s",
				    consistency_name(consistency));
	return 0;
}

int imsm_renew_uuid(struct container *container, const uint8_t random[32], struct error *err)
{
	struct imsm *imsm = container->codec;

	TRY(refuse_reshaping(imsm, err));
	if (uuid_is_null(&container->uuid))
		return error_refuse(err, "unsupported", "IMSM spares have no UUID");
	/* The PPL is signed with the family, and only its replay can make a dirty volume whole. */
	if (list_any(volume, &container->volumes, volume->is_dirty && volume->consistency == CONSISTENCY_PPL))
		return with_hint(error_refuse(err, "dirty", "a volume's PPL has yet to be replayed"), err,
				 "Assemble the container and stop it first.");
	imsm->family = imsm->original_family = random_family(random);
	return imsm_finish_change(container, err);
}
