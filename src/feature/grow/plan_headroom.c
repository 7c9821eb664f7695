#include "grow/plan_headroom.h"

#include "base/units.h"

#define BLOCK 8
/* The kernel keeps the data this far from the start of a superblock. */
#define KERNEL_FLOOR SECTORS(36 * KIB)
#define USUAL_BITMAP SECTORS(128 * KIB)
#define LARGEST_0_90 (2 * (uint64_t)UINT32_MAX)
#define OFFSET_ALIGNMENT SECTORS(512 * KIB)
/* Each checkpoint flushes every member. With this much between two, that costs little. */
#define AMPLE_SHIFT SECTORS(64 * MIB)

const struct device *member_facts_device(const struct member_facts *members, const struct member *member)
{
	return list_find(device, members->members,
			 disk_same(&device->disk, &member->disk) &&
				 device_super(device, &members->array->uuid));
}

struct super member_facts_super(const struct member_facts *members, const struct member *member)
{
	const struct device *device = member_facts_device(members, member);
	struct super super = device ? device_super(device, &members->array->uuid)->super : *members->peer;

	super.super_offset = device ? super.super_offset : 0;
	super.data_offset = super.new_data_offset = member->data_offset;
	super.data_sectors = member->data_sectors;
	return super;
}

bool member_has_data_area(const struct member *member)
{
	return member->state <= MEMBER_SPARE && !member->disk.gone;
}

/* The lowest data offset that overlaps no metadata. The kernel does not know where the bad-block log is. */
static uint64_t lowest_offset(const struct super *super)
{
	int64_t reach = KERNEL_FLOOR;

	if (super->version <= SUPER_1_0)
		return 0;
	if (super->features & FEATURE_BITMAP) {
		const int64_t room = bitmap_room(super);
		const bool is_fenced = super->bad_log_offset > super->bitmap_offset;

		reach = MAX(reach,
			    super->bitmap_offset + (is_fenced ? room : MIN(room, (int64_t)USUAL_BITMAP)));
	}
	if (super_consistency(super) == CONSISTENCY_PPL)
		reach = MAX(reach, (int64_t)super->ppl_offset + super->ppl_sectors);
	if (super->bad_log_offset)
		reach = MAX(reach, (int64_t)super->bad_log_offset + MAX(super->bad_log_sectors, BLOCK));
	return super->super_offset + round_up((uint64_t)reach, BLOCK);
}

static bool super_lags(const struct super *super, uint64_t device_sectors)
{
	uint64_t place;

	return super_place(super->version, device_sectors, &place) && place != super->super_offset;
}

uint64_t headroom_of_member(const struct super *super, uint64_t device_sectors)
{
	uint64_t place = 0;

	if (super->version > SUPER_1_0)
		return round_down(device_sectors - MIN(super->data_offset, device_sectors), 2);
	super_place(super->version, device_sectors, &place);
	if (super->version == SUPER_0_90)
		return MIN(place, LARGEST_0_90);

	/* What the kernel sets aside for a bitmap and the bad-block log when it moves the superblock. */
	const uint64_t reserve = BLOCK + (device_sectors >= SECTORS(200 * GIB) + 128  ? 256
					  : device_sectors > SECTORS(8 * GIB) + BLOCK ? 128
										      : BLOCK);
	const uint64_t most = place - MIN(place, reserve + super->data_offset);

	return super_lags(super, device_sectors) ? most : super->data_sectors;
}

static void take_in(struct grow_point *point, const struct super *super, uint64_t device_sectors)
{
	const uint64_t most = headroom_of_member(super, device_sectors);
	const uint64_t now = super_lags(super, device_sectors) ? super->data_sectors : most;
	const uint64_t floor = MIN(lowest_offset(super), super->data_offset);

	point->data_offset = MIN(point->data_offset, super->data_offset);
	point->head_room = MIN(point->head_room, super->data_offset - floor);
	point->tail_room = MIN(point->tail_room, now - MIN(now, point->used_sectors));
	point->growth = MIN(point->growth, most - MIN(most, point->used_sectors));
	point->supers_lag |= super_lags(super, device_sectors);
	/* 0.90 records no size for a member of RAID0, which then gives all that it has. */
	if (super->version == SUPER_0_90)
		point->uneven |=
			most >= point->used_sectors + MAX(point->shape.chunk_sectors, SECTORS(64 * KIB));
}

static int take_in_member(const struct member_facts *members, const struct member *member,
			  struct grow_point *point, struct error *err)
{
	const struct super super = member_facts_super(members, member);

	/* A superblock at the end of a device that has grown is not found there. */
	if (!member_facts_device(members, member) && point->version > SUPER_1_0)
		return with_hint(error_refuse(err, "unreadable", "the superblock of %s cannot be read",
					      disk_label(&member->disk).text),
				 err, "Replace that member first.");
	take_in(point, &super, member->disk.sectors);
	if (point->shape.level == LEVEL_RAID0)
		point->uneven |=
			round_down(member->data_sectors, point->shape.chunk_sectors) != point->used_sectors;
	return 0;
}

static uint64_t used_sectors_of(const struct array *array)
{
	if (array->shape.level != LEVEL_RAID0 || !array->members.count)
		return array->used_sectors;
	return round_down(array->members.items[0].data_sectors, array->shape.chunk_sectors);
}

/* In 1.x it shares a block with the superblock, whose table of roles must end before it. */
static bool has_default_bitmap_place(const struct member_facts *members)
{
	const uint64_t place = BYTES(DEFAULT_BITMAP_SECTOR);

	return members->array->version == SUPER_0_90 ||
	       (members->array->block_bytes <= place && 256 + 2 * members->peer->role_count <= place);
}

int grow_point_of(const struct member_facts *members, struct grow_point *point, struct error *err)
{
	const struct array *array = members->array;
	struct super peer = *members->peer, joined;

	*point = (struct grow_point){
		.shape = array->shape,
		.version = array->version,
		.consistency = array->consistency,
		.used_sectors = used_sectors_of(array),
		.data_offset = UINT64_MAX,
		.head_room = UINT64_MAX,
		.tail_room = UINT64_MAX,
		.growth = UINT64_MAX,
		.unsynced = array->needs_resync || array_count(array, MEMBER_REBUILDING),
		.has_backup_place = members->has_backup_place,
		.has_lockless_bitmap = array->has_lockless_bitmap,
		.takes_no_bitmap = members->lacks_bitmap_location && !has_default_bitmap_place(members),
		.spares = (uint32_t)array_count(array, MEMBER_SPARE),
		.waiting = (uint32_t)members->waiting->count,
	};
	list_each (member, &array->members) {
		if (!member_has_data_area(member))
			continue;
		if (member->slot != NO_SLOT && member->slot < MAX_MEMBERS)
			point->filled[member->slot] = true;
		point->unsynced |= member->wants_replacement && point->spares;
		TRY(take_in_member(members, member, point, err));
	}
	peer.used_sectors = array->shape.level == LEVEL_LINEAR ? 0 : point->used_sectors;
	list_each (device, members->waiting) {
		if (geometry_join(&peer, device->disk.sectors, &joined, err) < 0)
			return error_prefix(err, "%s", disk_label(&device->disk).text);
		take_in(point, &joined, device->disk.sectors);
	}
	if (array->version == SUPER_0_90)
		point->tail_room = 0;
	return 0;
}

/* Rows that hold whole sets of copies. */
static uint64_t rows_of(const struct shape *shape, bool exact)
{
	const struct raid10_layout layout = raid10_layout_decode(shape->layout);

	if (shape->level != LEVEL_RAID10)
		return 1;
	return (uint64_t)layout.far * (exact && shape->disks % layout.near ? layout.near : 1);
}

uint64_t headroom_alignment(const struct shape *from, const struct shape *to)
{
	const uint64_t old_chunk = level_is_striped(from->level) ? from->chunk_sectors : 0;
	const uint64_t new_chunk = level_is_striped(to->level) ? to->chunk_sectors : 0;
	/* RAID10 rounds its size by chunk and layout, so that changing them could cut it. */
	const bool exact = from->level != to->level || old_chunk != new_chunk || from->layout != to->layout;
	const uint64_t old_rows = rows_of(from, exact), new_rows = rows_of(to, exact);

	return (MAX(old_chunk, new_chunk) ?: 2) * (old_rows % new_rows == 0   ? old_rows
						   : new_rows % old_rows == 0 ? new_rows
									      : old_rows * new_rows);
}

/* The least shift with which the reshape can be restarted at all. */
static uint64_t least_shift(const struct reshape *reshape)
{
	return MAX(reshape->from.chunk_sectors * rows_of(&reshape->from, false),
		   reshape->to.chunk_sectors * rows_of(&reshape->to, false));
}

static uint64_t shift_step(const struct reshape *reshape)
{
	return MIN(reshape_unit(reshape), OFFSET_ALIGNMENT);
}

/* The least with which it is safe whoever restarts it. */
static uint64_t safe_shift(const struct reshape *reshape)
{
	return reshape->to.level == LEVEL_RAID10 ? least_shift(reshape)
						 : 2 * reshape_unit(reshape) + shift_step(reshape);
}

/* A change of width opens its own gap, so it takes little. Room for another reshape is left if possible. */
static uint64_t shift_within(const struct reshape *reshape, uint64_t room)
{
	const uint64_t safe = safe_shift(reshape);
	const uint64_t wanted = reshape->to.disks == reshape->from.disks
					? room - safe
					: MAX(room / 4, MIN(room, reshape_rest_interval(reshape)));

	return round_down(MAX(safe, MIN(wanted, AMPLE_SHIFT)), shift_step(reshape));
}

static int take_given_offset(const struct grow_point *point, const struct goal *goal, struct reshape *reshape,
			     struct error *err)
{
	const bool is_up = goal->data_offset > point->data_offset;

	reshape->shift =
		is_up ? goal->data_offset - point->data_offset : point->data_offset - goal->data_offset;
	if (reshape->to.disks != reshape->from.disks && is_up != reshape->backwards)
		return error_refuse(err, code_name(CODE_NO_ROOM),
				    "the data offset must %s when the array %s disks",
				    is_up ? "fall" : "rise", is_up ? "gains" : "loses");
	reshape->backwards = is_up;
	if (reshape->shift > (is_up ? point->tail_room : point->head_room))
		return error_refuse(err, code_name(CODE_NO_ROOM), "the data offset can %s by %s at most",
				    is_up ? "rise" : "fall",
				    size_text(BYTES(is_up ? point->tail_room : point->head_room)).text);
	if (reshape->shift < least_shift(reshape) || reshape->shift % BLOCK || reshape->shift > INT32_MAX)
		return error_refuse(
			err, code_name(CODE_NO_ROOM),
			"the data offset must move by a multiple of 4 KiB, from %s to under 1 TiB",
			size_text(BYTES(least_shift(reshape))).text);
	return 0;
}

static int refuse_no_headroom(const struct grow_point *point, const struct reshape *reshape,
			      struct error *err)
{
	const uint64_t alignment = headroom_alignment(&reshape->from, &reshape->to);
	const uint64_t wanted = round_up(safe_shift(reshape), alignment);

	error_set(err, ERROR_REFUSED, code_name(CODE_NO_ROOM),
		  "the members have no headroom to move the data aside%s",
		  reshape->to.level == LEVEL_RAID10 ? ", which raid10 needs"
						    : ", and there is no place for a backup");
	if (reshape->to.level != LEVEL_RAID10)
		error_set_hint(
			err,
			"Name a file on persistent storage that is not on this array: --backup-file FILE");
	else if (point->version != SUPER_0_90 && point->used_sectors > wanted)
		error_set_hint(
			err,
			"Shrink what is on it, then make headroom with the same command: --size %" PRIu64 "K",
			BYTES(round_down(point->used_sectors - wanted, alignment)) / KIB);
	else
		error_set_hint(err, "Create a new array and copy the data.");
	return -EPERM;
}

static bool has_empty_slot(const struct grow_point *point)
{
	for (uint32_t slot = 0; slot < point->shape.disks; slot++)
		if (!point->filled[slot])
			return true;
	return false;
}

int headroom_choose_shift(const struct grow_point *point, const struct goal *goal, struct reshape *reshape,
			  struct error *err)
{
	const bool is_free = reshape->to.disks == reshape->from.disks;
	const bool has_parity = level_has_parity(reshape->to.level);
	/* The kernel records how far a new member is filled only when it goes forwards. */
	const bool prefers_head = has_empty_slot(point) && point->head_room >= safe_shift(reshape);

	reshape->backwards = is_free ? point->tail_room > point->head_room && !prefers_head
				     : reshape->to.disks < reshape->from.disks;
	if (goal->data_offset != OFFSET_AUTO && goal->data_offset != point->data_offset)
		return take_given_offset(point, goal, reshape, err);

	const uint64_t room = reshape->backwards ? point->tail_room : point->head_room;
	const uint64_t other_room = reshape->backwards ? point->head_room : point->tail_room;

	if (room >= safe_shift(reshape)) {
		reshape->shift = shift_within(reshape, room);
	} else if (has_parity && point->has_backup_place) {
		reshape->backwards &= !is_free;
	} else if (other_room >= safe_shift(reshape)) {
		reshape->shift = round_down(MAX(safe_shift(reshape), MIN(other_room / 2, AMPLE_SHIFT)),
					    shift_step(reshape));
		reshape->to = reshape->from;
		reshape->backwards = !reshape->backwards;
	} else if (room >= least_shift(reshape)) {
		reshape->shift = round_down(room, reshape_unit(reshape));
	} else {
		return refuse_no_headroom(point, reshape, err);
	}
	return 0;
}
