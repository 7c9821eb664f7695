#include "plan/force.h"

/* Members that drop out together end within this many events of the rest; one write in between adds more. */
#define SAME_FAILURE_EVENTS 3

#define ARRAY_FEATURES                                                                                       \
	(FEATURE_BITMAP | FEATURE_RESHAPE | FEATURE_BACKWARDS | FEATURE_JOURNAL | FEATURE_PPL |              \
	 FEATURE_MULTIPLE_PPLS)

/* The kernel takes the layout and the reshape position from one superblock, and applies them to all. */
static bool can_return(const struct member_set *member_set, const struct candidate *candidate)
{
	const struct super *super = candidate->super, *freshest = member_set->freshest;

	return candidate->freshness == FRESHNESS_STALE && candidate->slot != NO_SLOT &&
	       !member_set_slot_holder(member_set, candidate->slot) &&
	       !(super->features & FEATURE_RECOVERY) && super->version == freshest->version &&
	       !((super->features ^ freshest->features) & ARRAY_FEATURES) &&
	       shape_equal(&super->shape, &freshest->shape) &&
	       shape_equal(&super->new_shape, &freshest->new_shape) &&
	       super->data_sectors >= freshest->used_sectors &&
	       (!(super->features & FEATURE_RESHAPE) ||
		super->reshape_position == freshest->reshape_position);
}

static bool number_is_taken(const struct member_set *member_set, const struct candidate *candidate)
{
	return list_any(other, &member_set->candidates,
			other->freshness == FRESHNESS_CURRENT &&
				other->super->number == candidate->super->number);
}

static void take_back(struct member_set *member_set, struct candidate *candidate)
{
	if (can_return(member_set, candidate) && !number_is_taken(member_set, candidate)) {
		candidate->freshness = FRESHNESS_CURRENT;
		candidate->forced = true;
	}
}

static void leave_out(struct candidate *candidate)
{
	candidate->freshness = FRESHNESS_STALE;
	candidate->forced = false;
}

bool force_choose(struct member_set *member_set)
{
	uint64_t oldest = UINT64_MAX;

	list_each (candidate, &member_set->candidates)
		if (member_set_redundancy(member_set) < 0)
			take_back(member_set, candidate);

	const bool can_run = member_set_redundancy(member_set) >= 0;

	/* In RAID10 a fresher dropout may be no help, as its data has a current copy. */
	list_each (candidate, &member_set->candidates) {
		if (!candidate->forced)
			continue;
		leave_out(candidate);
		if (can_run && member_set_redundancy(member_set) < 0) {
			take_back(member_set, candidate);
			oldest = MIN(oldest, candidate->super->events);
		}
	}
	if (!can_run)
		return false;
	list_each (candidate, &member_set->candidates) {
		/* Those that dropped out in the same instant are no worse, and bring redundancy. */
		if (candidate->super->events == oldest)
			take_back(member_set, candidate);
		if (oldest != UINT64_MAX && candidate->freshness == FRESHNESS_REBUILDING)
			leave_out(candidate);
	}
	return true;
}

static bool slot_is_present(const struct member_set *member_set, int slot)
{
	return list_any(candidate, &member_set->candidates,
			candidate->slot == slot && candidate->freshness != FRESHNESS_TRUNCATED);
}

int force_fresher_absentee(const struct member_set *member_set)
{
	list_each (candidate, &member_set->candidates) {
		if (!candidate->forced)
			continue;

		const bool missed_writes =
			member_set->freshest->events - candidate->super->events > SAME_FAILURE_EVENTS;
		const bool was_given_up = !super_slot_filled(member_set->freshest, (uint32_t)candidate->slot);

		for (uint32_t slot = 0; slot < super_slots(member_set->freshest); slot++)
			if (!slot_is_present(member_set, (int)slot) &&
			    super_slot_filled(candidate->super, slot) &&
			    (missed_writes ||
			     (was_given_up && super_slot_filled(member_set->freshest, slot))))
				return (int)slot;
	}
	return NO_SLOT;
}

struct super force_super(const struct member_set *member_set, const struct candidate *candidate)
{
	const struct super *freshest = member_set->freshest;
	struct super super = *candidate->super;
	bool any_forced = false;

	super.events = freshest->events;
	super.updated = freshest->updated;
	super.used_sectors = freshest->used_sectors;
	super.reshape_position = freshest->reshape_position;
	for (uint32_t number = 0; number < super.role_count; number++)
		if (role_is_slot(super.roles[number]))
			super_set_role(&super, number, ROLE_FAULTY);
	list_each (other, &member_set->candidates) {
		any_forced |= other->forced;
		if (other->freshness <= FRESHNESS_JOURNAL)
			super_set_role(&super, other->super->number, super_role(other->super));
	}
	/* Where a resync can run, it brings the members that were taken back into agreement with the rest. */
	if (level_has_parity(freshest->shape.level) && !member_set_is_whole(member_set))
		super.resync_offset = RESYNC_DONE;
	else
		super.resync_offset =
			any_forced && level_is_redundant(freshest->shape.level) ? 0 : freshest->resync_offset;
	return super;
}
