#include "grow/plan_route.h"

#include "base/units.h"
#include "grow/plan_headroom.h"

#define SMALLEST_CHUNK SECTORS(4 * KIB)
#define RAID6_FEWEST_DATA_DISKS 2U

bool shapes_agree(const struct shape *a, const struct shape *b)
{
	const bool has_layout =
		a->level == LEVEL_RAID5 || a->level == LEVEL_RAID6 || a->level == LEVEL_RAID10;

	return a->level == b->level && a->disks == b->disks && (!has_layout || a->layout == b->layout) &&
	       (!level_is_striped(a->level) || a->chunk_sectors == b->chunk_sectors);
}

uint32_t mirror_chunk(uint64_t used_sectors)
{
	uint32_t chunk = SECTORS(64 * KIB);

	while (used_sectors % chunk)
		chunk /= 2;
	return chunk < SMALLEST_CHUNK ? 0 : chunk;
}

static uint32_t count_filled(const struct grow_point *point)
{
	uint32_t count = 0;

	for (uint32_t slot = 0; slot < point->shape.disks; slot++)
		count += point->filled[slot];
	return count;
}

static int choose(struct stage *stage, enum stage_kind kind, struct shape to)
{
	stage->kind = kind;
	stage->reshape.to = to;
	return 0;
}

/* As the kernel's takeovers leave it. */
static int change_level(struct stage *stage, enum level level)
{
	const struct shape *from = &stage->reshape.from;
	struct shape to = { .level = level, .chunk_sectors = from->chunk_sectors, .disks = from->disks };

	if (from->level == LEVEL_RAID1)
		to.chunk_sectors = mirror_chunk(stage->reshape.used_sectors);
	if (level == LEVEL_RAID0) {
		to.disks = shape_data_disks(from);
	} else if (level == LEVEL_RAID1) {
		to.chunk_sectors = 0;
	} else if (level == LEVEL_RAID10) {
		to.disks *= 2;
		to.layout = LAYOUT_NEAR(2);
	} else if (level == LEVEL_RAID6) {
		to.disks++;
		to.layout = from->layout + (from->layout == LAYOUT_PARITY_LAST ? 0 : LAYOUT_Q_APART);
	} else if (from->level == LEVEL_RAID6) {
		to.disks--;
		to.layout = from->layout % LAYOUT_Q_APART;
	} else if (level == LEVEL_RAID5) {
		to.disks += from->level == LEVEL_RAID0;
		to.layout = from->level == LEVEL_RAID1 ? LAYOUT_LEFT_SYMMETRIC : LAYOUT_PARITY_LAST;
	}
	return choose(stage, STAGE_LEVEL, to);
}

static bool wants_resize(const struct grow_point *point, const struct goal *goal)
{
	return goal->used_sectors && goal->used_sectors != point->used_sectors;
}

static bool wants_offset(const struct grow_point *point, const struct goal *goal)
{
	return goal->data_offset != OFFSET_AUTO && goal->data_offset != point->data_offset;
}

static int from_linear(const struct grow_point *point, const struct goal *goal, struct stage *stage,
		       struct error *err)
{
	struct shape longer = point->shape;

	if (goal->shape.level != longer.level || goal->shape.disks < longer.disks ||
	    wants_resize(point, goal) || goal->shape.chunk_sectors != longer.chunk_sectors ||
	    longer.level != LEVEL_LINEAR)
		return with_hint(error_refuse(err, "no-route", "the kernel can only %s",
					      longer.level == LEVEL_LINEAR
						      ? "add disks to a linear array"
						      : "reshape linear and RAID levels"),
				 err, "For anything else, create a new array and copy the data.");
	longer.disks++;
	return choose(stage, STAGE_APPEND, longer);
}

static int from_raid0(const struct grow_point *point, const struct goal *goal, struct stage *stage,
		      struct error *err)
{
	const struct shape *now = &point->shape;
	const uint32_t wanted = shape_data_disks(&goal->shape);

	if (point->uneven)
		return with_hint(
			error_refuse(err, "no-route",
				     "the kernel cannot convert or reshape a raid0 of unequal members"),
			err, "Create a new array and copy the data.");
	/* Mirroring first gives the reshape redundancy, but RAID10 can reshape only where it has headroom. */
	if (goal->shape.level == LEVEL_RAID10 && goal->shape.chunk_sectors == now->chunk_sectors &&
	    (now->disks == wanted || (now->disks < wanted && point->head_room >= 2 * now->chunk_sectors)))
		return change_level(stage, LEVEL_RAID10);
	return change_level(stage, LEVEL_RAID5);
}

static int from_raid1(const struct grow_point *point, const struct goal *goal, struct stage *stage,
		      struct error *err)
{
	struct shape to = point->shape;

	to.disks = goal->shape.level == LEVEL_RAID1 ? goal->shape.disks : 2;
	if (goal->shape.level == LEVEL_RAID1)
		return choose(stage, STAGE_SLOTS, to);
	if (!mirror_chunk(point->used_sectors))
		return with_hint(error_refuse(err, "no-route", "its size is not a multiple of any chunk"),
				 err, "Give it a size that is a multiple of 64K, with --size.");
	if (!level_has_parity(goal->shape.level) && shape_data_disks(&goal->shape) == 1)
		return change_level(stage, LEVEL_RAID0);
	return to.disks == point->shape.disks ? change_level(stage, LEVEL_RAID5)
					      : choose(stage, STAGE_SLOTS, to);
}

static bool is_far(const struct shape *shape)
{
	const struct raid10_layout layout = raid10_layout_decode(shape->layout);

	return shape->level == LEVEL_RAID10 && layout.far > 1 && !layout.offset;
}

static int from_raid10(const struct grow_point *point, const struct goal *goal, struct stage *stage)
{
	struct shape to = point->shape;

	if (goal->shape.level == LEVEL_RAID10)
		return choose(stage, STAGE_RESHAPE, goal->shape);
	to.layout = LAYOUT_NEAR(2);
	if (to.disks % 2)
		to.disks = point->spares + point->waiting ? to.disks + 1 : to.disks - 1;
	return shapes_agree(&to, &point->shape) ? change_level(stage, LEVEL_RAID0)
						: choose(stage, STAGE_RESHAPE, to);
}

/* The shape, at the present level, from which the next level can take over. */
static struct shape last_shape_here(const struct shape *now, const struct shape *goal)
{
	const uint32_t data = shape_data_disks(goal);
	struct shape to = { now->level, LAYOUT_PARITY_LAST, goal->chunk_sectors, data + 1 };

	if (goal->level == now->level)
		return *goal;
	if (goal->level == LEVEL_RAID5)
		to.layout = goal->layout;
	if (goal->level == LEVEL_RAID6)
		to.layout = LAYOUT_LEFT_SYMMETRIC;
	if (goal->level == LEVEL_RAID1) {
		to.layout = now->level == LEVEL_RAID6 ? LAYOUT_LEFT_SYMMETRIC : now->layout;
		to.chunk_sectors = now->chunk_sectors;
	}
	if (now->level == LEVEL_RAID6) {
		to.disks = MAX(data, RAID6_FEWEST_DATA_DISKS) + 2;
		to.layout += to.layout == LAYOUT_PARITY_LAST ? 0 : LAYOUT_Q_APART;
	}
	return to;
}

static int from_parity(const struct grow_point *point, const struct goal *goal, struct stage *stage)
{
	const struct shape *now = &point->shape;
	const enum level level = goal->shape.level;
	const bool ends_unmirrored = level == LEVEL_RAID0 || level == LEVEL_RAID10;

	if (now->level == LEVEL_RAID4 && level != LEVEL_RAID4 && !ends_unmirrored)
		return change_level(stage, LEVEL_RAID5);
	if (now->level == LEVEL_RAID5 && level == LEVEL_RAID6 && now->disks > 2)
		return change_level(stage, LEVEL_RAID6);

	struct shape to = last_shape_here(now, &goal->shape), same_width = to;

	if (now->level == LEVEL_RAID4)
		to.layout = same_width.layout = now->layout;
	same_width.disks = now->disks;
	if (now->disks == 2 && !shapes_agree(&same_width, now))
		return choose(stage, STAGE_RELABEL, same_width);
	/* Whenever two slots are left, the kernel would apply a new chunk or layout to the old data too. */
	if (to.disks == 2)
		to = (struct shape){ now->level, now->layout, now->chunk_sectors, 2 };
	if (!shapes_agree(&to, now) || wants_offset(point, goal))
		return choose(stage, STAGE_RESHAPE, to);
	if (now->level == LEVEL_RAID6)
		return change_level(stage, LEVEL_RAID5);
	return change_level(stage, ends_unmirrored ? LEVEL_RAID0 : level);
}

static int check_possible(const struct grow_point *point, const struct goal *goal, struct error *err)
{
	const struct shape *now = &point->shape, *end = &goal->shape;
	const uint32_t before = now->level == LEVEL_RAID10 ? shape_copies(now) : 2;
	const uint32_t after = end->level == LEVEL_RAID10 ? shape_copies(end) : 2;

	if (is_far(now) || is_far(end))
		error_set(err, ERROR_REFUSED, "no-route",
			  "the kernel can neither change nor reach a far layout");
	else if (before != after)
		error_set(err, ERROR_REFUSED, "no-route",
			  "the kernel cannot change the number of copies in raid10, and converts only to and "
			  "from two");
	else if (end->level != now->level && end->level < LEVEL_RAID0)
		error_set(err, ERROR_REFUSED, "no-route", "the kernel converts nothing to %s",
			  level_name(end->level));
	else
		return 0;
	error_set_hint(err,
		       "It can reshape the near and offset layouts of raid10, and convert between levels 0, "
		       "1, 4, 5, 6 and 10.\nFor anything else, create a new array and copy the data.");
	return -EPERM;
}

/* Members shrink as late as they can, so that the array is never smaller than it has to be. */
static bool resizes_now(const struct grow_point *point, const struct goal *goal)
{
	return wants_resize(point, goal) && level_is_redundant(point->shape.level) &&
	       (goal->used_sectors > point->used_sectors ||
		shape_data_disks(&point->shape) >= shape_data_disks(&goal->shape) ||
		point->used_sectors % headroom_alignment(&point->shape, &goal->shape));
}

static int next_change(const struct grow_point *point, const struct goal *goal, struct stage *stage,
		       struct error *err)
{
	if (shapes_agree(&point->shape, &goal->shape) && !wants_resize(point, goal) &&
	    !wants_offset(point, goal))
		return 0;
	TRY(check_possible(point, goal, err));
	if (resizes_now(point, goal)) {
		stage->reshape.used_sectors = goal->used_sectors;
		return choose(stage, STAGE_RESIZE, point->shape);
	}
	if (point->shape.level < LEVEL_RAID0)
		return from_linear(point, goal, stage, err);
	if (point->shape.level == LEVEL_RAID0)
		return from_raid0(point, goal, stage, err);
	if (point->shape.level == LEVEL_RAID1)
		return from_raid1(point, goal, stage, err);
	if (point->shape.level == LEVEL_RAID10)
		return from_raid10(point, goal, stage);
	return from_parity(point, goal, stage);
}

static bool becomes_raid0(const struct stage *stage)
{
	return stage->kind == STAGE_LEVEL && stage->reshape.to.level == LEVEL_RAID0;
}

static bool log_is_in_the_way(const struct grow_point *point, const struct goal *goal,
			      const struct stage *stage)
{
	if (point->consistency == CONSISTENCY_RESYNC)
		return false;
	if (point->consistency != goal->consistency)
		return true;
	if (point->consistency != CONSISTENCY_BITMAP)
		return stage->kind != STAGE_DONE;
	return becomes_raid0(stage) || (stage->kind == STAGE_RESIZE && point->supers_lag);
}

bool stage_needs_restart(const struct stage *stage)
{
	return stage->kind == STAGE_RESHAPE &&
	       reshape_needs_restart(&stage->reshape.from, &stage->reshape.to);
}

bool stage_drops_slot(const struct grow_point *point, const struct stage *stage, uint32_t slot)
{
	const struct shape *from = &stage->reshape.from;
	uint32_t before = 0;

	if (!point->filled[slot] || (stage->kind != STAGE_SLOTS && !becomes_raid0(stage)))
		return false;
	if (from->level == LEVEL_RAID10)
		return slot % 2 && point->filled[slot - 1];
	if (from->level != LEVEL_RAID1)
		return slot >= stage->reshape.to.disks;
	for (uint32_t earlier = 0; earlier < slot; earlier++)
		before += point->filled[earlier];
	return before >= stage->reshape.to.disks;
}

/* The first empty slot whose data the array has to compute; or NO_SLOT. */
static int lost_slot(const struct grow_point *point)
{
	for (uint32_t slot = 0; slot < point->shape.disks; slot++)
		if (!point->filled[slot] && !slot_is_only_parity(&point->shape, slot))
			return (int)slot;
	return NO_SLOT;
}

/* An empty parity slot is filled by the reshape that follows, or goes away: one pass instead of two. */
static bool rebuilds_first(const struct grow_point *point, const struct stage *stage)
{
	const bool can_wait = stage->kind >= STAGE_LEVEL && lost_slot(point) == NO_SLOT;

	return point->spares && count_filled(point) < point->shape.disks && !can_wait &&
	       !(becomes_raid0(stage) && !level_has_parity(point->shape.level));
}

static int check_members(const struct grow_point *point, const struct goal *goal, const struct stage *stage,
			 struct error *err)
{
	const struct reshape *reshape = &stage->reshape;
	const bool sheds_parity = stage->kind == STAGE_LEVEL && reshape->to.disks < reshape->from.disks &&
				  level_has_parity(reshape->from.level);
	const uint32_t members = count_filled(point) + point->spares + point->waiting;
	struct grow_point after = *point;

	grow_point_advance(&after, stage);
	if (lost_slot(point) != NO_SLOT &&
	    (sheds_parity || (stage->kind == STAGE_RESHAPE && !goal->degraded)))
		return with_hint(error_refuse(err, code_name(CODE_DEGRADED), "slot %d is empty, and %s",
					      lost_slot(point),
					      sheds_parity ? "the parity that stands in for it would go"
							   : "a reshape strains the disks that are left"),
				 err, "Add a disk first, and let it rebuild.");
	if (stage->kind == STAGE_APPEND
		    ? !point->waiting
		    : shape_redundancy(&after.shape, after.filled) < 0 ||
			      (stage->kind == STAGE_RESHAPE && reshape->to.level == LEVEL_RAID10 &&
			       reshape->to.disks > reshape->from.disks + point->spares))
		return with_hint(error_refuse(err, "too-few-disks",
					      "it has too few disks for %" PRIu32 " slots",
					      goal->shape.disks),
				 err, "Give it more with --add.");
	if (stage->kind == STAGE_RESHAPE && !goal->degraded && members < goal->shape.disks)
		return with_hint(error_refuse(err, "too-few-disks", "it needs %" PRIu32 " more disk%s",
					      goal->shape.disks - members,
					      plural(goal->shape.disks - members)),
				 err,
				 "Give it more with --add, or accept a degraded array with --degraded "
				 "(mdadm's --force).");
	if (becomes_raid0(stage) && point->uneven)
		return with_hint(
			error_refuse(
				err, "no-route",
				"with metadata 0.90, a raid0 of these unequal members would not start again"),
			err, "Create a new array and copy the data.");
	return 0;
}

static int check_bitmap(const struct grow_point *point, const struct goal *goal, const struct stage *change,
			struct error *err)
{
	if (point->has_lockless_bitmap && (goal->consistency != point->consistency ||
					   (change->kind != STAGE_DONE && change->kind != STAGE_SLOTS)))
		return with_hint(
			error_refuse(err, "unsupported",
				     "its lockless bitmap cannot be changed or dropped while it runs"),
			err,
			"Stop it, and start it without the bitmap; a full resync follows: "
			"mdkeep mdadm --assemble DEVICE --update no-bitmap MEMBER...");
	if (point->takes_no_bitmap && goal->consistency == CONSISTENCY_BITMAP)
		return with_hint(error_refuse(err, "unsupported",
					      "this kernel cannot add a bitmap to this array while it runs"),
				 err,
				 "Go on with --bitmap none. Then stop it, and start it with one: "
				 "mdkeep mdadm --assemble DEVICE --update bitmap MEMBER...");
	return 0;
}

int route_next(const struct grow_point *point, const struct goal *goal, struct stage *stage,
	       struct error *err)
{
	const struct stage nothing = {
		.reshape = { .from = point->shape, .to = point->shape, .used_sectors = point->used_sectors },
	};
	struct stage change = nothing;

	TRY(next_change(point, goal, &change, err));
	TRY(check_bitmap(point, goal, &change, err));
	*stage = nothing;
	if (point->waiting && level_is_redundant(point->shape.level) &&
	    (!becomes_raid0(&change) || point->unsynced)) {
		stage->kind = STAGE_ADD;
	} else if (point->unsynced || rebuilds_first(point, &change)) {
		stage->kind = STAGE_SYNC;
		stage->is_last = change.kind == STAGE_DONE && point->consistency == goal->consistency;
	} else if (log_is_in_the_way(point, goal, &change)) {
		stage->kind = STAGE_LOG_OFF;
		stage->consistency = point->consistency;
	} else if (change.kind != STAGE_DONE) {
		*stage = change;
		if (stage->kind == STAGE_RESHAPE)
			TRY(headroom_choose_shift(point, goal, &stage->reshape, err));
		return check_members(point, goal, stage, err);
	} else if (point->waiting) {
		stage->kind = STAGE_RETIRE;
	} else if (point->consistency != goal->consistency) {
		stage->kind = STAGE_LOG_ON;
		stage->consistency = goal->consistency;
	}
	return 0;
}

static void fill_from_spares(struct grow_point *point)
{
	for (uint32_t slot = 0; slot < point->shape.disks && point->spares; slot++) {
		point->spares -= !point->filled[slot];
		point->filled[slot] = true;
	}
}

static void renumber_slots(struct grow_point *point, const struct grow_point *before,
			   const struct stage *stage)
{
	const struct shape *from = &stage->reshape.from, *to = &stage->reshape.to;
	const bool packs = stage->kind == STAGE_SLOTS || becomes_raid0(stage);
	uint32_t packed = 0;

	memset(point->filled, 0, sizeof(point->filled));
	for (uint32_t slot = 0; slot < from->disks; slot++) {
		const uint32_t place = packs                                                     ? packed
				       : to->level == LEVEL_RAID10 && from->level == LEVEL_RAID0 ? 2 * slot
												 : slot;

		if (!before->filled[slot])
			continue;
		if (stage_drops_slot(before, stage, slot)) {
			point->waiting++;
		} else if (place >= to->disks) {
			point->spares++;
		} else {
			point->filled[place] = true;
			packed++;
		}
	}
	if (becomes_raid0(stage))
		point->waiting += TAKE(point->spares);
}

static void shift_data(struct grow_point *point, const struct reshape *reshape)
{
	const uint64_t up = reshape->backwards ? reshape->shift : -reshape->shift;

	point->data_offset += up;
	point->head_room += up;
	point->tail_room -= up;
	point->growth -= up;
}

void grow_point_advance(struct grow_point *point, const struct stage *stage)
{
	const struct grow_point before = *point;
	const struct reshape *reshape = &stage->reshape;

	point->shape = reshape->to;
	renumber_slots(point, &before, stage);
	switch (stage->kind) {
	case STAGE_SYNC:
		point->unsynced = false;
		fill_from_spares(point);
		break;
	case STAGE_LOG_OFF:
	case STAGE_LOG_ON:
		point->consistency = stage->kind == STAGE_LOG_ON ? stage->consistency : CONSISTENCY_RESYNC;
		break;
	case STAGE_ADD:
		point->spares += TAKE(point->waiting);
		break;
	case STAGE_APPEND:
		point->waiting -= point->waiting > 0;
		point->filled[reshape->from.disks] = true;
		break;
	case STAGE_RETIRE:
		point->waiting = 0;
		break;
	case STAGE_RESIZE:
		point->tail_room = point->growth += before.used_sectors - reshape->used_sectors;
		point->unsynced = reshape->used_sectors > before.used_sectors;
		point->used_sectors = reshape->used_sectors;
		point->supers_lag = false;
		break;
	case STAGE_RESHAPE:
		shift_data(point, reshape);
		if (reshape->to.disks >= reshape->from.disks)
			fill_from_spares(point);
		break;
	default:
		break;
	}
}
