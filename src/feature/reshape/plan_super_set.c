#include "reshape/plan_super_set.h"

#include "format/reshape_fields.h"
#include "model/member_set.h"

void super_set_free(struct super_set *super_set)
{
	list_clear(&super_set->supers);
}

bool super_is_reshaping(const struct super *super)
{
	return super->features & FEATURE_RESHAPE;
}

struct super_set super_set_of(const device_list *devices, const struct uuid *uuid)
{
	AUTO(member_set_free) struct member_set member_set = member_set_scan(devices, uuid);
	struct super_set super_set = {
		.freshest = member_set.freshest
				    ? device_own_super(member_set.candidates.items[0].device, uuid)
				    : NULL
	};

	list_each (candidate, &member_set.candidates) {
		struct super *super = device_own_super(candidate->device, uuid);

		if (!super || !super_set.freshest || super->version != super_set.freshest->version)
			continue;

		const uint16_t role = super_role_of(super_set.freshest, super->number);
		const bool is_recent = super->events + 1 >= super_set.freshest->events;

		if (candidate->freshness != FRESHNESS_SPLIT && candidate->freshness != FRESHNESS_DUPLICATE &&
		    (super_role(super) == ROLE_SPARE ? role != ROLE_FAULTY
						     : is_recent && role != ROLE_FAULTY))
			*list_add(&super_set.supers) = super;
	}
	return super_set;
}

bool super_holds_slot(const struct super *super)
{
	return role_is_slot(super_role(super));
}

static bool is_ahead(const struct reshape *reshape, uint64_t position, uint64_t other)
{
	return reshape->backwards ? position < other : position > other;
}

bool reshape_is_at_start(const struct super *super)
{
	const struct reshape reshape = reshape_of_super(super);

	return reshape.backwards
		       ? super->reshape_position >= shape_array_sectors(&reshape.to, reshape.used_sectors)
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
	reshape_fields_clear(super);
	for (uint32_t number = 0; number < super->role_count; number++)
		if (role_is_slot(super->roles[number]) && super->roles[number] >= shape->disks)
			super->roles[number] = ROLE_SPARE;
}

static void super_take_new_offset(struct super *super)
{
	super->data_sectors += super->data_offset - super->new_data_offset;
	super->data_offset = super->new_data_offset;
}

void super_revert(struct super *super, const struct reshape *reshape, uint64_t position)
{
	const uint64_t old_offset = super->data_offset;

	super_take_new_offset(super);
	super->new_data_offset = old_offset;
	super->shape = reshape->to;
	super->new_shape = reshape->from;
	super->reshape_position = position;
	super->features ^= reshape->to.disks == reshape->from.disks ? FEATURE_BACKWARDS : 0;
}

void super_set_make_spare(const struct super_set *super_set, struct super *member)
{
	member->features &= ~(uint32_t)(FEATURE_RECOVERY | FEATURE_RECOVERY_BITMAP);
	list_each (super, &super_set->supers)
		super_set_role(*super, member->number, ROLE_SPARE);
}

void super_set_finish(const struct super_set *super_set, struct shape shape)
{
	list_each (super, &super_set->supers) {
		/* A member that the reshape filled is whole. */
		if (super_is_reshaping(*super) || !shape_equal(&(*super)->shape, &shape))
			(*super)->features &= ~(uint32_t)(FEATURE_RECOVERY | FEATURE_RECOVERY_BITMAP);
		super_take_new_offset(*super);
		stop_reshaping(*super, &shape);
	}
}

/* A spare that the others count in has nothing on it yet. */
void super_set_cancel_reshape(const struct super_set *super_set, struct shape shape)
{
	list_each (spare, &super_set->supers)
		if (!super_holds_slot(*spare) && super_role(*spare) != ROLE_JOURNAL)
			super_set_make_spare(super_set, *spare);
	list_each (super, &super_set->supers)
		stop_reshaping(*super, &shape);
}

/*
 * At the end of a RAID4, 5 or 6 reshape the kernel first writes superblocks that have no reshape but the old
 * chunk and layout, and only then the right ones. 1.x keeps the reshape's fields, which give it away; for
 * 0.90 the backup does.
 */
static bool find_torn_end(const struct super *super, const struct backup_header *backup, struct shape *shape)
{
	struct reshape_fields left = reshape_fields_of(super);

	if (super_is_reshaping(super) || !level_has_parity(super->shape.level) || super->shape.disks == 2)
		return false;
	if (super->version == SUPER_0_90 && backup && backup->is_ours &&
	    backup->from.layout == super->shape.layout &&
	    backup->from.chunk_sectors == super->shape.chunk_sectors) {
		left = (struct reshape_fields){ backup->to, backup->reach, false, 0 };
		if (backup->from.disks != backup->to.disks)
			left.position = shape_array_sectors(&backup->to, super->used_sectors);
	}
	*shape = left.shape;
	if (shape->level == LEVEL_RAID4)
		shape->layout = super->shape.layout;

	if (shape->level != super->shape.level || shape->disks != super->shape.disks ||
	    shape_equal(shape, &super->shape) || shape_check(shape, IGNORED) < 0)
		return false;
	return left.position ? left.position == shape_array_sectors(shape, super->used_sectors)
			     : left.went_backwards;
}

/* A RAID10 reshape always moves the data offset, so this superblock was written after the last data. */
static bool has_taken_new_offset(const struct super *super)
{
	return super->shape.level == LEVEL_RAID10 && super_is_reshaping(super) && super_holds_slot(super) &&
	       super->new_data_offset == super->data_offset && reshape_fields_of(super).shift_sectors;
}

static void restore_old_offset(struct super *super)
{
	const uint64_t shift = (uint64_t)(int64_t)reshape_fields_of(super).shift_sectors;

	super->features |= FEATURE_NEW_OFFSET;
	super->data_offset -= shift;
	super->data_sectors += shift;
}

/*
 * At the end of a RAID10 reshape the kernel first writes superblocks that have the new data offset but an old
 * checkpoint, and it will not start those. A member that missed that write may have missed the flush before
 * it, so the reshape then goes on from the checkpoint.
 */
static void settle_raid10_end(const struct super_set *super_set, finding_list *notices)
{
	const bool one_lags = list_any(super, &super_set->supers,
				       super_holds_slot(*super) && super_is_reshaping(*super) &&
					       !has_taken_new_offset(*super));

	list_each (super, &super_set->supers) {
		if (!has_taken_new_offset(*super))
			continue;
		if (one_lags) {
			restore_old_offset(*super);
			continue;
		}
		super_set_finish(super_set, (*super)->new_shape);
		finding_add(notices, "reshape-finished", NULL,
			    "Its reshape had ended, but the kernel had not yet recorded the new shape.");
	}
}

/* The kernel takes the array's shape from one superblock, and each data offset from the member's own. */
static void settle_ends(const struct super_set *super_set, const struct backup_header *backup,
			finding_list *notices)
{
	const struct super *moving = NULL, *still = NULL;
	struct shape shape;

	list_each (super, &super_set->supers) {
		if (is_filled_to_end(*super))
			(*super)->features &= ~(uint32_t)(FEATURE_RECOVERY | FEATURE_RECOVERY_BITMAP);
		if (super_holds_slot(*super) && super_is_reshaping(*super))
			moving = moving ?: *super;
		else if (super_holds_slot(*super))
			still = still ?: *super;
	}
	if (moving && !still && super_is_reshaping(super_set->freshest) && reshape_is_at_start(moving))
		list_each (super, &super_set->supers)
			if (!super_is_reshaping(*super) &&
			    role_is_slot(super_role_of(moving, (*super)->number)))
				still = *super;
	if (moving && still && reshape_is_at_start(moving) &&
	    (still->events <= moving->events || !super_holds_slot(still))) {
		super_set_cancel_reshape(super_set, moving->shape);
		finding_add(notices, "reshape-unstarted", NULL,
			    "A reshape was cut short before it moved anything.");
	} else if (moving && still && still->events >= moving->events) {
		super_set_finish(super_set, moving->new_shape);
		finding_add(notices, "reshape-finished", NULL,
			    "Its reshape had ended, but not every member knew.");
	} else if (!moving && find_torn_end(super_set->freshest, backup, &shape)) {
		super_set_finish(super_set, shape);
		finding_add(notices, "reshape-finished", NULL,
			    "Its reshape had ended, but the kernel had not yet recorded the new chunk and "
			    "layout.");
	}
}

/* The kernel turns away a member whose level, layout or chunk differs from its peers'. */
static void follow_freshest(const struct super_set *super_set)
{
	const struct super freshest = *super_set->freshest;

	list_each (entry, &super_set->supers) {
		struct super *super = *entry;
		/* 0.90 numbers its members anew on the way to and from RAID10. */
		const bool is_renumbered =
			super->version == SUPER_0_90 &&
			(super->shape.level == LEVEL_RAID10) != (freshest.shape.level == LEVEL_RAID10);
		const bool gains_slot =
			!super_holds_slot(super) && role_is_slot(super_role_of(&freshest, super->number));

		if ((shape_equal(&super->shape, &freshest.shape) && !super_is_reshaping(super)) ||
		    is_renumbered || gains_slot || super->data_sectors < freshest.used_sectors)
			continue;
		stop_reshaping(super, &freshest.shape);
		super->used_sectors = freshest.used_sectors;
		super->role_count = freshest.role_count;
		memcpy(super->roles, freshest.roles, sizeof(super->roles));
	}
}

void super_set_set_position(const struct super_set *super_set, const struct reshape *reshape,
			    uint64_t position)
{
	list_each (super, &super_set->supers) {
		const uint64_t old_work = reshape_work_at(reshape, (*super)->reshape_position);

		if (!super_is_reshaping(*super) || (*super)->reshape_position == position)
			continue;
		if (((*super)->features & FEATURE_RECOVERY) && !reshape->backwards &&
		    level_has_parity(reshape->to.level) && (*super)->recovery_offset >= old_work)
			(*super)->recovery_offset = reshape_work_at(reshape, position);
		(*super)->reshape_position = position;
	}
}

/* A member that missed the last checkpoint may also have missed the flush before it. */
struct reshape super_set_agree_on_position(const struct super_set *super_set)
{
	struct reshape reshape = reshape_of_super(super_set->freshest);
	uint64_t position = super_set->freshest->reshape_position;

	list_each (super, &super_set->supers) {
		if (!super_is_reshaping(*super) || !super_holds_slot(*super) ||
		    !shape_equal(&(*super)->new_shape, &reshape.to))
			continue;
		reshape_limit_shift(&reshape, (*super)->data_offset, (*super)->new_data_offset);
		if (is_ahead(&reshape, position, (*super)->reshape_position))
			position = (*super)->reshape_position;
	}
	super_set_set_position(super_set, &reshape, position);
	return reshape;
}

static bool go_opposite_ways(const struct super *a, const struct super *b)
{
	return super_is_reshaping(a) && super_is_reshaping(b) && shape_equal(&a->shape, &b->new_shape) &&
	       shape_equal(&a->new_shape, &b->shape) &&
	       (a->shape.disks != b->shape.disks || ((a->features ^ b->features) & FEATURE_BACKWARDS));
}

/*
 * A revert that was cut short has turned only some superblocks. No data has moved, so both ways hold, unless
 * the revert lowered the position: that cannot be taken back.
 */
static void settle_direction(const struct super_set *super_set, finding_list *notices)
{
	const struct super *leader = super_set->freshest;
	bool is_torn = false;

	list_each (super, &super_set->supers)
		if (go_opposite_ways(*super, super_set->freshest) && super_holds_slot(*super) &&
		    (*super)->reshape_position < leader->reshape_position)
			leader = *super;
	list_each (super, &super_set->supers) {
		if (!go_opposite_ways(*super, leader))
			continue;

		const struct reshape reshape = reshape_of_super(*super);

		super_revert(*super, &reshape, leader->reshape_position);
		is_torn = true;
	}
	if (!is_torn)
		return;
	/* The revert drops half-filled members. A spare that was away may not know the current roles. */
	list_each (member, &super_set->supers)
		list_each (judge, &super_set->supers)
			if ((*judge == *member || super_holds_slot(*judge)) &&
			    super_role_of(*judge, (*member)->number) == ROLE_SPARE)
				super_set_make_spare(super_set, *member);
	finding_add(notices, "revert-torn", NULL, "A revert was cut short. The reshape now leads to %s.",
		    shape_words(&leader->new_shape).text);
}

void super_set_repair(const struct super_set *super_set, const struct backup_header *backup,
		      finding_list *notices)
{
	settle_direction(super_set, notices);
	settle_raid10_end(super_set, notices);
	settle_ends(super_set, backup, notices);
	if (!super_is_reshaping(super_set->freshest))
		follow_freshest(super_set);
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

bool super_set_needs_repair(const device_list *devices, const struct uuid *uuid)
{
	AUTO(super_set_free) struct super_set super_set = super_set_of(devices, uuid);
	struct shape shape;

	list_each (super, &super_set.supers)
		if (super_is_reshaping(*super) || is_filled_to_end(*super) ||
		    !shape_equal(&(*super)->shape, &super_set.freshest->shape))
			return true;
	return super_set.freshest && (find_torn_end(super_set.freshest, NULL, &shape) ||
				      is_dirty_with_parity_disk(super_set.freshest) ||
				      (super_set.freshest->version == SUPER_0_90 &&
				       level_has_parity(super_set.freshest->shape.level)));
}
