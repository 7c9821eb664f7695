#include "reshape/plan_super_set.h"

#include "format/reshape_fields.h"
#include "grow/plan_goal.h"
#include "model/member_set.h"

void circle_free(struct circle *circle)
{
	list_clear(&circle->supers);
}

bool super_is_reshaping(const struct super *super)
{
	return super->features & FEATURE_RESHAPE;
}

static uint16_t role_by(const struct super *judge, uint32_t number)
{
	return number < judge->role_count ? judge->roles[number] : ROLE_SPARE;
}

struct super *device_own_super(const struct device *device, const struct uuid *uuid)
{
	const struct found_super *found = device_super(device, uuid);

	return found && found->verdict == SUPER_SOUND
		       ? &device->supers.items[found - device->supers.items].super
		       : NULL;
}

struct circle circle_of(const device_list *devices, const struct uuid *uuid)
{
	AUTO(roll_free) struct roll roll = roll_call(devices, uuid);
	struct circle circle = { .freshest = roll.freshest
						     ? device_own_super(roll.candidates.items[0].device, uuid)
						     : NULL };

	list_each (candidate, &roll.candidates) {
		struct super *super = device_own_super(candidate->device, uuid);

		if (!super || !circle.freshest || super->version != circle.freshest->version)
			continue;

		const uint16_t role = role_by(circle.freshest, super->number);
		const bool is_recent = super->events + 1 >= circle.freshest->events;

		if (candidate->standing != STANDING_SPLIT && candidate->standing != STANDING_DUPLICATE &&
		    (super_role(super) == ROLE_SPARE ? role != ROLE_FAULTY
						     : is_recent && role != ROLE_FAULTY))
			*list_add(&circle.supers) = super;
	}
	return circle;
}

bool super_holds_slot(const struct super *super)
{
	return role_is_slot(super_role(super));
}

static bool is_ahead(const struct move *move, uint64_t position, uint64_t other)
{
	return move->backwards ? position < other : position > other;
}

bool reshape_is_at_start(const struct super *super)
{
	const struct move move = move_of_super(super);

	return move.backwards ? super->reshape_position >= shape_array_sectors(&move.to, move.used_sectors)
			      : super->reshape_position == 0;
}

/* By a reshape that has ended. The kernel counts it in only with its next update. */
static bool is_filled_to_end(const struct super *super)
{
	return (super->features & FEATURE_RECOVERY) && super->recovery_offset == UINT64_MAX &&
	       !super_is_reshaping(super);
}

static void stop_reshaping(struct super *super, const struct shape *shape)
{
	super->features &= ~(uint32_t)(FEATURE_RESHAPE | FEATURE_BACKWARDS | FEATURE_NEW_OFFSET);
	super->shape = super->new_shape = *shape;
	super->new_data_offset = super->data_offset;
	super->reshape_position = 0;
	leftover_clear(super);
	for (uint32_t number = 0; number < super->role_count; number++)
		if (role_is_slot(super->roles[number]) && super->roles[number] >= shape->disks)
			super->roles[number] = ROLE_SPARE;
}

static void super_take_new_offset(struct super *super)
{
	super->data_sectors += super->data_offset - super->new_data_offset;
	super->data_offset = super->new_data_offset;
}

void super_turn_round(struct super *super, const struct move *move, uint64_t position)
{
	const uint64_t old_offset = super->data_offset;

	super_take_new_offset(super);
	super->new_data_offset = old_offset;
	super->shape = move->to;
	super->new_shape = move->from;
	super->reshape_position = position;
	super->features ^= move->to.disks == move->from.disks ? FEATURE_BACKWARDS : 0;
}

void circle_make_spare(const struct circle *circle, struct super *member)
{
	member->features &= ~(uint32_t)(FEATURE_RECOVERY | FEATURE_RECOVERY_BITMAP);
	list_each (super, &circle->supers)
		super_set_role(*super, member->number, ROLE_SPARE);
}

void circle_finish(const struct circle *circle, struct shape shape)
{
	list_each (super, &circle->supers) {
		/* A member that the reshape filled is whole. */
		if (super_is_reshaping(*super) || !shape_equal(&(*super)->shape, &shape))
			(*super)->features &= ~(uint32_t)(FEATURE_RECOVERY | FEATURE_RECOVERY_BITMAP);
		super_take_new_offset(*super);
		stop_reshaping(*super, &shape);
	}
}

/* A spare that the others count in has nothing on it yet. */
void circle_call_off(const struct circle *circle, struct shape shape)
{
	list_each (spare, &circle->supers)
		if (!super_holds_slot(*spare) && super_role(*spare) != ROLE_JOURNAL)
			circle_make_spare(circle, *spare);
	list_each (super, &circle->supers)
		stop_reshaping(*super, &shape);
}

/*
 * At the end of a reshape the kernel first writes superblocks that have no reshape but the old chunk and
 * layout, and only then the right ones. 1.x keeps the reshape's fields, which give it away; for 0.90 the
 * backup does.
 */
static bool find_torn_end(const struct super *super, const struct backup_header *backup, struct shape *shape)
{
	struct leftover left = leftover_of(super);

	if (super_is_reshaping(super) || super->shape.level < LEVEL_RAID4 ||
	    (super->shape.disks == 2 && super->shape.level != LEVEL_RAID10))
		return false;
	if (super->version == SUPER_0_90 && backup && backup->is_ours &&
	    backup->from.layout == super->shape.layout &&
	    backup->from.chunk_sectors == super->shape.chunk_sectors) {
		left = (struct leftover){ backup->to, backup->reach, false, false };
		if (backup->from.disks != backup->to.disks)
			left.position = shape_array_sectors(&backup->to, super->used_sectors);
	}
	*shape = left.shape;
	if (shape->level == LEVEL_RAID4)
		shape->layout = super->shape.layout;

	struct error ignored;

	if (shape->level != super->shape.level || shape->disks != super->shape.disks ||
	    shape_equal(shape, &super->shape) || shape_check(shape, &ignored) < 0)
		return false;
	/* RAID10 takes no checkpoint at its end, but always shifts, and nothing else changes its layout. */
	if (shape->level == LEVEL_RAID10)
		return left.was_shifted;
	return left.position ? left.position == shape_array_sectors(shape, super->used_sectors)
			     : left.went_backwards;
}

/* The kernel takes the array's shape from one superblock, and each data offset from the member's own. */
static void settle_ends(const struct circle *circle, const struct backup_header *backup,
			finding_list *notices)
{
	const struct super *moving = NULL, *still = NULL;
	struct shape shape;

	list_each (super, &circle->supers) {
		if (is_filled_to_end(*super))
			(*super)->features &= ~(uint32_t)(FEATURE_RECOVERY | FEATURE_RECOVERY_BITMAP);
		if (super_holds_slot(*super) && super_is_reshaping(*super))
			moving = moving ?: *super;
		else if (super_holds_slot(*super))
			still = still ?: *super;
	}
	if (moving && !still && super_is_reshaping(circle->freshest) && reshape_is_at_start(moving))
		list_each (super, &circle->supers)
			if (!super_is_reshaping(*super) && role_is_slot(role_by(moving, (*super)->number)))
				still = *super;
	if (moving && still && reshape_is_at_start(moving) &&
	    (still->events <= moving->events || !super_holds_slot(still))) {
		circle_call_off(circle, moving->shape);
		finding_add(notices, "reshape-unstarted", NULL,
			    "A reshape was cut short before it moved anything.");
	} else if (moving && still && still->events >= moving->events) {
		circle_finish(circle, moving->new_shape);
		finding_add(notices, "reshape-finished", NULL,
			    "Its reshape had ended, but not every member knew.");
	} else if (!moving && find_torn_end(circle->freshest, backup, &shape)) {
		circle_finish(circle, shape);
		finding_add(notices, "reshape-finished", NULL,
			    "Its reshape had ended, but the kernel had not yet recorded the new chunk and "
			    "layout.");
	}
}

/* The kernel turns away a member whose level, layout or chunk differs from its peers'. */
static void follow_freshest(const struct circle *circle)
{
	const struct super freshest = *circle->freshest;

	list_each (entry, &circle->supers) {
		struct super *super = *entry;
		/* 0.90 numbers its members anew on the way to and from RAID10. */
		const bool is_renumbered =
			super->version == SUPER_0_90 &&
			(super->shape.level == LEVEL_RAID10) != (freshest.shape.level == LEVEL_RAID10);
		const bool gains_slot =
			!super_holds_slot(super) && role_is_slot(role_by(&freshest, super->number));

		if ((shape_equal(&super->shape, &freshest.shape) && !super_is_reshaping(super)) ||
		    is_renumbered || gains_slot || super->data_sectors < freshest.used_sectors)
			continue;
		stop_reshaping(super, &freshest.shape);
		super->used_sectors = freshest.used_sectors;
		super->role_count = freshest.role_count;
		memcpy(super->roles, freshest.roles, sizeof(super->roles));
	}
}

void circle_set_position(const struct circle *circle, const struct move *move, uint64_t position)
{
	list_each (super, &circle->supers) {
		const uint64_t old_work = move_work_at(move, (*super)->reshape_position);

		if (!super_is_reshaping(*super) || (*super)->reshape_position == position)
			continue;
		if (((*super)->features & FEATURE_RECOVERY) && !move->backwards &&
		    level_has_parity(move->to.level) && (*super)->recovery_offset >= old_work)
			(*super)->recovery_offset = move_work_at(move, position);
		(*super)->reshape_position = position;
	}
}

/* A member that missed the last checkpoint may also have missed the flush before it. */
struct move circle_agree_on_position(const struct circle *circle)
{
	struct move move = move_of_super(circle->freshest);
	uint64_t position = circle->freshest->reshape_position;

	list_each (super, &circle->supers) {
		if (!super_is_reshaping(*super) || !super_holds_slot(*super) ||
		    !shape_equal(&(*super)->new_shape, &move.to))
			continue;
		move_limit_shift(&move, (*super)->data_offset, (*super)->new_data_offset);
		if (is_ahead(&move, position, (*super)->reshape_position))
			position = (*super)->reshape_position;
	}
	circle_set_position(circle, &move, position);
	return move;
}

static bool go_opposite_ways(const struct super *a, const struct super *b)
{
	return super_is_reshaping(a) && super_is_reshaping(b) && shape_equal(&a->shape, &b->new_shape) &&
	       shape_equal(&a->new_shape, &b->shape) &&
	       (a->shape.disks != b->shape.disks || ((a->features ^ b->features) & FEATURE_BACKWARDS));
}

/*
 * A revert that was cut short has turned only some superblocks. No data has moved, so both ways hold, unless
 * the turn lowered the position: that cannot be taken back.
 */
static void settle_direction(const struct circle *circle, finding_list *notices)
{
	const struct super *leader = circle->freshest;
	bool is_torn = false;

	list_each (super, &circle->supers)
		if (go_opposite_ways(*super, circle->freshest) && super_holds_slot(*super) &&
		    (*super)->reshape_position < leader->reshape_position)
			leader = *super;
	list_each (super, &circle->supers) {
		if (!go_opposite_ways(*super, leader))
			continue;

		const struct move move = move_of_super(*super);

		super_turn_round(*super, &move, leader->reshape_position);
		is_torn = true;
	}
	if (!is_torn)
		return;
	/* The turn drops half-filled members. Another spare may have been away, and know nothing of today's
	 * roles. */
	list_each (member, &circle->supers)
		list_each (judge, &circle->supers)
			if ((*judge == *member || super_holds_slot(*judge)) &&
			    role_by(*judge, (*member)->number) == ROLE_SPARE)
				circle_make_spare(circle, *member);
	finding_add(notices, "revert-torn", NULL, "A revert was cut short. The reshape now leads to %s.",
		    shape_words(&leader->new_shape).text);
}

void circle_mend(const struct circle *circle, const struct backup_header *backup, finding_list *notices)
{
	settle_direction(circle, notices);
	settle_ends(circle, backup, notices);
	if (!super_is_reshaping(circle->freshest))
		follow_freshest(circle);
}

/* As a RAID0 is, just before and after its reshape. */
static bool is_dirty_with_parity_disk(const struct super *super)
{
	bool has_one = false;

	if (!level_has_parity(super->shape.level) || super->resync_offset == RESYNC_DONE)
		return false;
	for (uint32_t slot = 0; slot < super->shape.disks; slot++)
		has_one |= slot_is_only_parity(&super->shape, slot);
	return has_one;
}

bool circle_needs_care(const device_list *devices, const struct uuid *uuid)
{
	AUTO(circle_free) struct circle circle = circle_of(devices, uuid);
	struct shape shape;

	list_each (super, &circle.supers)
		if (super_is_reshaping(*super) || is_filled_to_end(*super) ||
		    !shape_equal(&(*super)->shape, &circle.freshest->shape))
			return true;
	return circle.freshest &&
	       (find_torn_end(circle.freshest, NULL, &shape) || is_dirty_with_parity_disk(circle.freshest) ||
		(circle.freshest->version == SUPER_0_90 && level_has_parity(circle.freshest->shape.level)));
}
