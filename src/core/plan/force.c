#include "plan/force.h"

/* Members that drop out together end within this many events of the rest; one write in between adds more. */
#define SAME_MISHAP_EVENTS 3

#define ARRAY_FEATURES                                                                                       \
	(FEATURE_BITMAP | FEATURE_RESHAPE | FEATURE_BACKWARDS | FEATURE_JOURNAL | FEATURE_PPL |              \
	 FEATURE_MULTIPLE_PPLS)

/* The kernel takes the layout and the reshape position from one superblock, and applies them to all. */
static bool can_return(const struct roll *roll, const struct candidate *candidate)
{
	const struct super *super = candidate->super, *freshest = roll->freshest;

	return candidate->standing == STANDING_STALE && candidate->slot != NO_SLOT &&
	       !roll_slot_holder(roll, candidate->slot) && !(super->features & FEATURE_RECOVERY) &&
	       super->version == freshest->version &&
	       !((super->features ^ freshest->features) & ARRAY_FEATURES) &&
	       shape_equal(&super->shape, &freshest->shape) &&
	       shape_equal(&super->new_shape, &freshest->new_shape) &&
	       super->data_sectors >= freshest->used_sectors &&
	       (!(super->features & FEATURE_RESHAPE) ||
		super->reshape_position == freshest->reshape_position);
}

static bool number_is_taken(const struct roll *roll, const struct candidate *candidate)
{
	list_each (other, &roll->candidates)
		if (other->standing == STANDING_CURRENT && other->super->number == candidate->super->number)
			return true;
	return false;
}

static void take_back(struct roll *roll, struct candidate *candidate)
{
	if (can_return(roll, candidate) && !number_is_taken(roll, candidate)) {
		candidate->standing = STANDING_CURRENT;
		candidate->forced = true;
	}
}

static void leave_out(struct candidate *candidate)
{
	candidate->standing = STANDING_STALE;
	candidate->forced = false;
}

bool force_choose(struct roll *roll)
{
	uint64_t oldest = UINT64_MAX;

	list_each (candidate, &roll->candidates)
		if (roll_redundancy(roll) < 0)
			take_back(roll, candidate);

	const bool can_run = roll_redundancy(roll) >= 0;

	/* In RAID10 a fresher dropout may be no help, as its data has a current copy. */
	list_each (candidate, &roll->candidates) {
		if (!candidate->forced)
			continue;
		leave_out(candidate);
		if (can_run && roll_redundancy(roll) < 0) {
			take_back(roll, candidate);
			oldest = MIN(oldest, candidate->super->events);
		}
	}
	if (!can_run)
		return false;
	list_each (candidate, &roll->candidates) {
		/* Those that dropped out in the same instant are no worse, and bring redundancy. */
		if (candidate->super->events == oldest)
			take_back(roll, candidate);
		if (oldest != UINT64_MAX && candidate->standing == STANDING_REBUILDING)
			leave_out(candidate);
	}
	return true;
}

static bool slot_is_present(const struct roll *roll, int slot)
{
	list_each (candidate, &roll->candidates)
		if (candidate->slot == slot && candidate->standing != STANDING_TRUNCATED)
			return true;
	return false;
}

int force_fresher_absentee(const struct roll *roll)
{
	list_each (candidate, &roll->candidates) {
		if (!candidate->forced)
			continue;

		const bool missed_writes =
			roll->freshest->events - candidate->super->events > SAME_MISHAP_EVENTS;
		const bool was_given_up = !super_slot_filled(roll->freshest, (uint32_t)candidate->slot);

		for (uint32_t slot = 0; slot < super_slots(roll->freshest); slot++)
			if (!slot_is_present(roll, (int)slot) && super_slot_filled(candidate->super, slot) &&
			    (missed_writes || (was_given_up && super_slot_filled(roll->freshest, slot))))
				return (int)slot;
	}
	return NO_SLOT;
}

struct super force_super(const struct roll *roll, const struct candidate *candidate)
{
	const struct super *freshest = roll->freshest;
	struct super super = *candidate->super;
	bool any_forced = false;

	super.events = freshest->events;
	super.updated = freshest->updated;
	super.used_sectors = freshest->used_sectors;
	super.reshape_position = freshest->reshape_position;
	for (uint32_t number = 0; number < super.role_count; number++)
		if (role_is_slot(super.roles[number]))
			super_set_role(&super, number, ROLE_FAULTY);
	list_each (other, &roll->candidates) {
		any_forced |= other->forced;
		if (other->standing <= STANDING_JOURNAL)
			super_set_role(&super, other->super->number, super_role(other->super));
	}
	/* Where a resync can run, it brings the members that were taken back into agreement with the rest. */
	if (level_has_parity(freshest->shape.level) && !roll_is_whole(roll))
		super.resync_offset = RESYNC_DONE;
	else
		super.resync_offset =
			any_forced && level_is_redundant(freshest->shape.level) ? 0 : freshest->resync_offset;
	return super;
}
