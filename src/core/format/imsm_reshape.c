#include "format/imsm_reshape.h"

#include "format/imsm_codec.h"

#define COPY_AREA_ALIGNMENT SECTORS(4 * KIB)
/* The kernel gives a mirror that becomes a RAID0 this chunk, or the largest below it that fits. */
#define MIRROR_CHUNK_SECTORS 128

#define unsupported(err, ...) error_refuse(err, "unsupported", __VA_ARGS__)

static int check_volume(const struct container *container, uint32_t index, struct error *err)
{
	const struct volume *volume = container_volume(container, index);

	if (container->format != CONTAINER_IMSM)
		return unsupported(err, "a DDF volume keeps its shape and its size");
	TRY(container_check_editable(container, err));
	if (!volume)
		return error_refuse(err, code_name(CODE_NO_SUCH_ARRAY),
				    "the container has no volume %" PRIu32, index);
	list_each (other, &container->volumes)
		if (other->unknown.text[0])
			return error_refuse(err, "unknown-metadata", "the volume '%s' cannot be changed: %s",
					    printable(other->name).text, other->unknown.text);
	return 0;
}

static int check_at_rest(const struct container *container, struct error *err)
{
	list_each (volume, &imsm_of(container)->volumes)
		if (volume->is_migrating || volume->map.state == IMSM_MAP_UNINITIALIZED)
			return error_busy(err, "the volume '%s' is being %s", printable(volume->name).text,
					  volume->migration == IMSM_MIGRATION_RESHAPE   ? "reshaped"
					  : volume->migration == IMSM_MIGRATION_REBUILD ? "rebuilt"
											: "synced");
	return 0;
}

/* The kernel reshapes nothing with a PPL, and both kinds of log lie where a larger volume would. */
static int check_no_log(const struct volume *volume, struct error *err)
{
	const bool is_ppl = volume->consistency == CONSISTENCY_PPL;

	if (volume->consistency == CONSISTENCY_RESYNC)
		return 0;
	return with_hint(error_refuse(err, "has-log", "the volume '%s' has a %s",
				      printable(volume->name).text, is_ppl ? "PPL" : "bitmap"),
			 err, "Take that off first, and put it back afterwards: mdkeep grow %s %s",
			 uuid_text(&volume->uuid).text, is_ppl ? "--ppl off" : "--bitmap none");
}

static int check_whole(const struct volume *volume, struct error *err)
{
	if (!list_any(slot, &volume->slots, slot->state != SLOT_IN_SYNC))
		return 0;
	return with_hint(error_refuse(err, code_name(CODE_DEGRADED), "the volume '%s' lacks a disk",
				      printable(volume->name).text),
			 err, "Add a disk, and let it be rebuilt first.");
}

static int check_movable(const struct volume *volume, uint32_t new_chunk, struct error *err)
{
	const uint32_t chunk = MAX(volume->shape.chunk_sectors, new_chunk);

	if (shape_copies(&volume->shape) > 1)
		return unsupported(err, "IMSM cannot reshape the %s '%s'", level_name(volume->shape.level),
				   printable(volume->name).text);
	if (chunk > IMSM_COPY_AREA_SECTORS)
		return unsupported(err, "IMSM reshapes with chunks of at most %s",
				   size_text(BYTES(IMSM_COPY_AREA_SECTORS)).text);
	if (!chunk || volume->used_sectors % chunk)
		return unsupported(err, "the size of '%s' is no multiple of a chunk of %s",
				   printable(volume->name).text, size_text(BYTES(chunk)).text);
	TRY(check_no_log(volume, err));
	return check_whole(volume, err);
}

static int check_only_volume(const struct container *container, struct error *err)
{
	return container->volumes.count == 1
		       ? 0
		       : unsupported(err,
				     "a volume's level can change only while it is alone in its container");
}

static int check_transition(const struct container *container, const struct volume *volume,
			    const struct shape *to, struct error *err)
{
	const struct shape *from = &volume->shape;
	const bool changes_level = from->level != to->level;

	TRY(imsm_check_shape(to, err));
	TRY(check_movable(volume, to->chunk_sectors, err));
	if (changes_level && (from->level != LEVEL_RAID0 || to->level != LEVEL_RAID5))
		return unsupported(err, "IMSM cannot turn a %s into a %s", level_name(from->level),
				   level_name(to->level));
	if (to->disks < from->disks)
		return unsupported(err, "an IMSM volume cannot lose disks");
	if (changes_level + (from->chunk_sectors != to->chunk_sectors) +
		    (to->disks != from->disks + changes_level) !=
	    1)
		return with_hint(
			unsupported(err, "IMSM makes one change at a time: of disks, of chunk or of level"),
			err, "A raid0 that becomes a raid5 takes exactly one more disk.");
	if (from->disks == 1 && to->disks == 1)
		return unsupported(err, "the chunk of a single disk makes no difference");
	if (changes_level)
		return check_only_volume(container, err);
	list_each (other, &container->volumes)
		if (to->disks > from->disks && other->shape.disks < to->disks)
			TRY(check_movable(other, 0, err));
	return 0;
}

static bool extends(const struct imsm_map *wider, const struct imsm_map *map)
{
	for (uint32_t i = 0; i < map->members; i++)
		if (i >= wider->members || wider->slots[i].disk != map->slots[i].disk)
			return false;
	return wider->members > map->members;
}

static const struct imsm_volume *wider_volume(const struct container *container, uint32_t volume)
{
	return list_find(other, &imsm_of(container)->volumes,
			 extends(&other->map, &imsm_volume_at(container, volume)->map));
}

bool imsm_awaits_disks(const struct container *container, uint32_t volume, struct shape *to)
{
	if (check_volume(container, volume, IGNORED) < 0 || container->volumes.items[volume].reshaping)
		return false;

	const struct imsm_volume *wider = wider_volume(container, volume);

	*to = container->volumes.items[volume].shape;
	if (!wider || shape_copies(to) > 1)
		return false;
	to->disks = wider->map.members;
	return true;
}

static uint64_t smallest_member(const struct imsm *imsm, const struct imsm_map *map)
{
	uint64_t sectors = UINT64_MAX >> 16;

	for (uint32_t i = 0; i < map->members; i++)
		if (!imsm_disk_has_failed(&imsm->disks.items[map->slots[i].disk]))
			sectors = MIN(sectors, imsm->disks.items[map->slots[i].disk].device_sectors);
	return sectors;
}

static struct imsm_record first_record(const struct imsm *imsm, const struct imsm_volume *volume)
{
	const struct shape to = imsm_map_shape(&volume->map);
	const uint64_t end = smallest_member(imsm, &volume->map);

	return (struct imsm_record){
		.family = imsm->family,
		.is_ascending = 1,
		.unit_sectors = (uint64_t)IMSM_COPY_AREA_SECTORS * shape_data_disks(&to),
		.unit_depth = IMSM_COPY_AREA_SECTORS,
		.copy_area = round_down(end - MIN(end, IMSM_METADATA_SECTORS - 1), COPY_AREA_ALIGNMENT),
		.units = divide_up(imsm_used_sectors(volume), IMSM_COPY_AREA_SECTORS),
		.final_sectors = volume->sectors,
	};
}

int imsm_record_of(const struct container *container, uint32_t volume, struct imsm_record *record,
		   struct error *err)
{
	TRY(check_volume(container, volume, err));

	const struct imsm *imsm = imsm_of(container);
	const struct imsm_volume *stored = imsm_volume_at(container, volume);
	const struct volume *view = &container->volumes.items[volume];
	const uint64_t chunk = MAX(view->shape.chunk_sectors, view->new_shape.chunk_sectors);
	const uint64_t metadata = imsm_most_sectors(imsm);

	if (!view->reshaping)
		return error_refuse(err, code_name(CODE_NOT_RESHAPING), "the volume is not being reshaped");
	*record = imsm->record.unit_sectors ? imsm->record : first_record(imsm, stored);
	if (record->unit_depth % chunk || view->used_sectors % chunk)
		return unsupported(err, "the reshape of '%s' moves parts of chunks",
				   printable(view->name).text);
	if (record->unit_depth > IMSM_COPY_AREA_SECTORS || record->copy_area < imsm_volumes_end(imsm) ||
	    record->copy_area + record->unit_depth + metadata > smallest_member(imsm, &stored->map))
		return error_refuse(err, code_name(CODE_NO_ROOM),
				    "the disks have no room for the copy area of a reshape");
	return 0;
}

static int fill_new_slots(struct container *container, uint32_t volume, uint32_t count, const int *spares,
			  size_t spare_count, struct error *err)
{
	struct imsm *imsm = container->codec;
	const struct imsm_volume *wider = wider_volume(container, volume);
	struct imsm_map *map = &imsm_volume_at(container, volume)->map;
	const uint32_t needed = count - map->members;

	if (wider && needed && wider->map.members != count)
		return error_busy(err, "the volume has yet to get the disks of '%s'",
				  printable(wider->name).text);
	if (!wider && spare_count < needed)
		return with_hint(error_refuse(err, "too-few-disks",
					      "that takes %" PRIu32 " spare%s, and the container has %zu",
					      needed, plural(needed), spare_count),
				 err, "Name a new disk with --add.");
	for (uint32_t slot = map->members; slot < count; slot++) {
		const int disk = wider ? wider->map.slots[slot].disk : *spares++;

		if (wider ? imsm_disk_has_failed(&imsm->disks.items[disk])
			  : container->disks.items[disk].state != CONTAINER_DISK_SPARE)
			return error_refuse(err, code_name(CODE_DEGRADED),
					    "the disk for slot %" PRIu32 " cannot be used", slot);
		if (!imsm_disk_has_room(imsm, disk))
			return error_refuse(err, "too-small", "the disk %s is smaller than the volumes need",
					    printable(imsm->disks.items[disk].serial).text);
		imsm_enlist(imsm, disk);
		map->slots[slot] = (struct imsm_slot){ .disk = (uint8_t)disk };
	}
	return 0;
}

static int begin_reshape(struct container *draft, uint32_t volume, const struct shape *to, const int *spares,
			 size_t spare_count, struct error *err)
{
	struct imsm *imsm = draft->codec;
	struct imsm_volume *stored = imsm_volume_at(draft, volume);
	const uint64_t used_sectors = draft->volumes.items[volume].used_sectors;
	const struct shape from = draft->volumes.items[volume].shape;
	struct imsm_record record;

	TRY(fill_new_slots(draft, volume, to->disks, spares, spare_count, err));
	imsm_begin_migration(stored, IMSM_MIGRATION_RESHAPE);
	imsm_shape_map(&stored->map, to, used_sectors);
	stored->sectors = divide_up(stored->sectors, shape_data_disks(&from)) * shape_data_disks(to);
	imsm->record = first_record(imsm, stored);
	imsm->has_record = true;
	TRY(imsm_finish_volume_change(draft, err));
	return imsm_record_of(draft, volume, &record, err);
}

int imsm_begin_reshape(struct container *container, uint32_t volume, const struct shape *to,
		       const int *spares, size_t spare_count, struct error *err)
{
	TRY(check_volume(container, volume, err));
	TRY(check_transition(container, &container->volumes.items[volume], to, err));
	TRY(check_at_rest(container, err));
	return container_change(container, begin_reshape, volume, to, spares, spare_count, err);
}

static int leave_reshape(struct container *draft, uint32_t volume, bool goes_back, struct error *err)
{
	struct imsm *imsm = draft->codec;
	struct imsm_volume *stored = imsm_volume_at(draft, volume);

	if (goes_back) {
		stored->sectors = draft->volumes.items[volume].sectors;
		stored->map = stored->origin;
	}
	imsm_end_migration(stored);
	imsm_settle_map(imsm, &stored->map);
	if (stored->map.level == 0)
		stored->dirty = 0;
	imsm->record = (struct imsm_record){ 0 };
	imsm->has_record = false;
	imsm_release_unused(imsm);
	return imsm_finish_volume_change(draft, err);
}

int imsm_end_reshape(struct container *container, uint32_t volume, struct error *err)
{
	struct imsm_record record;

	TRY(imsm_record_of(container, volume, &record, err));
	if (record.unit * record.unit_depth < container->volumes.items[volume].used_sectors)
		return error_busy(err, "the reshape has not reached its end");
	return container_change(container, leave_reshape, volume, false, err);
}

int imsm_cancel_reshape(struct container *container, uint32_t volume, struct error *err)
{
	struct imsm_record record;

	TRY(imsm_record_of(container, volume, &record, err));
	if (record.unit || record.is_in_copy_area)
		return error_refuse(err, code_name(CODE_CANNOT_REVERT),
				    "an IMSM reshape cannot go back once data has moved");
	return container_change(container, leave_reshape, volume, true, err);
}

static int keep_one_leg(const struct volume *volume, struct imsm_map *map, struct shape *to,
			struct error *err)
{
	to->disks = volume->shape.disks / 2;
	if (volume->shape.level == LEVEL_RAID1)
		for (to->chunk_sectors = MIRROR_CHUNK_SECTORS; volume->sectors % to->chunk_sectors;)
			to->chunk_sectors /= 2;
	for (size_t pair = 0; pair < to->disks; pair++) {
		const struct volume_slot *legs = &volume->slots.items[2 * pair];
		const struct volume_slot *kept = legs[0].state == SLOT_IN_SYNC ? &legs[0] : &legs[1];

		if (kept->state != SLOT_IN_SYNC)
			return error_refuse(err, code_name(CODE_ARRAY_FAILED),
					    "the volume has lost both disks of a mirror");
		map->slots[pair] = (struct imsm_slot){ .disk = (uint8_t)kept->disk };
	}
	return 0;
}

static int add_empty_legs(struct imsm *imsm, const struct volume *volume, struct imsm_map *map,
			  struct shape *to, struct error *err)
{
	TRY(check_whole(volume, err));
	if (volume->shape.disks != 2 || imsm->disks.count + 2 > IMSM_MOST_DISKS)
		return unsupported(err, "only a raid0 of two disks can become a raid10");
	to->disks = 2 * volume->shape.disks;
	to->layout = layout_default(LEVEL_RAID10);
	for (size_t pair = 0; pair < volume->shape.disks; pair++) {
		map->slots[2 * pair] = (struct imsm_slot){ .disk = (uint8_t)volume->slots.items[pair].disk };
		map->slots[2 * pair + 1] =
			(struct imsm_slot){ imsm_add_missing_row(imsm), IMSM_SLOT_OUT_OF_SYNC };
	}
	return 0;
}

static int take_over(struct container *draft, uint32_t index, enum level level, struct error *err)
{
	struct imsm *imsm = draft->codec;
	struct imsm_volume *stored = imsm_volume_at(draft, index);
	const struct volume *volume = &draft->volumes.items[index];
	struct shape to = { level, 0, volume->shape.chunk_sectors, 0 };

	TRY(level == LEVEL_RAID0 ? keep_one_leg(volume, &stored->map, &to, err)
				 : add_empty_legs(imsm, volume, &stored->map, &to, err));
	TRY(imsm_check_shape(&to, err));
	imsm_shape_map(&stored->map, &to, volume->used_sectors);
	imsm_settle_map(imsm, &stored->map);
	/* The kernel takes writes to a new RAID10 without asking for the mark. */
	stored->dirty = level == LEVEL_RAID10;
	imsm_release_unused(imsm);
	return imsm_finish_volume_change(draft, err);
}

int imsm_take_over(struct container *container, uint32_t volume, enum level level, struct error *err)
{
	TRY(check_volume(container, volume, err));

	const struct shape *from = &container->volumes.items[volume].shape;

	if (level == LEVEL_RAID0 ? shape_copies(from) == 1
				 : level != LEVEL_RAID10 || from->level != LEVEL_RAID0)
		return unsupported(err, "IMSM cannot turn a %s into a %s", level_name(from->level),
				   level_name(level));
	TRY(check_only_volume(container, err));
	TRY(check_no_log(&container->volumes.items[volume], err));
	TRY(check_at_rest(container, err));
	return container_change(container, take_over, volume, level, err);
}

static int resize(struct container *draft, uint32_t index, uint64_t wanted, struct error *err)
{
	struct imsm_volume *stored = imsm_volume_at(draft, index);
	const struct volume *volume = &draft->volumes.items[index];
	const uint64_t unit = MAX(IMSM_SIZE_UNIT, stored->map.strip_sectors * stored->map.domains);
	const uint64_t room = round_down(imsm_room_at(draft->codec, &stored->map, stored), unit);
	const uint64_t used_sectors = wanted ? round_down(wanted, unit) : room;

	if (wanted && wanted < volume->used_sectors)
		return unsupported(err, "an IMSM volume cannot shrink");
	if (used_sectors <= volume->used_sectors)
		return 0;
	if (used_sectors > room)
		return error_refuse(err, code_name(CODE_NO_ROOM),
				    "the volume can have at most %s of each disk",
				    size_text(BYTES(MAX(room, volume->used_sectors))).text);
	TRY(check_no_log(volume, err));
	TRY(check_whole(volume, err));
	stored->map.stripes = used_sectors / (stored->map.strip_sectors * stored->map.domains);
	stored->map.member_sectors = used_sectors + IMSM_SIZE_UNIT;
	stored->sectors = shape_array_sectors(&volume->shape, used_sectors);
	imsm_mark_resync(draft, index,
			 volume->shape.level == LEVEL_RAID10 ? volume->sectors : volume->used_sectors);
	return imsm_finish_volume_change(draft, err);
}

int imsm_resize(struct container *container, uint32_t volume, uint64_t used_sectors, struct error *err)
{
	TRY(check_volume(container, volume, err));
	TRY(check_at_rest(container, err));
	return container_change(container, resize, volume, used_sectors, err);
}

bool imsm_spare_has_room(const struct container *container, int disk)
{
	return container->format == CONTAINER_IMSM && imsm_disk_has_room(imsm_of(container), disk);
}

bool imsm_slot_keeps_record(uint32_t slot)
{
	return slot < IMSM_RECORD_SLOTS;
}

uint64_t imsm_record_block(const struct container *container, int disk, const struct imsm_record *record,
			   uint8_t *block)
{
	memset(block, 0, container->block_bytes);
	if (record) {
		struct imsm_record stored = *record;

		stored.unit_offset = record->unit * record->unit_depth;
		/* mdadm 4.2 would not restore what it takes for the last unit, and would move that
		 * half-written. */
		stored.units += record->is_in_copy_area && record->unit + 1 == record->units;
		imsm_record_serialize(&stored, container->block_bytes, block);
	}
	return round_down(BYTES(container->disks.items[disk].sectors), container->block_bytes) -
	       container->block_bytes;
}
