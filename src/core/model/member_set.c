#include "model/member_set.h"

#include "base/hash.h"
#include "base/units.h"

static uint32_t filled_slots(const struct super *super)
{
	uint32_t count = 0;

	for (uint32_t number = 0; number < super->role_count; number++)
		count += role_is_slot(super->roles[number]);
	return count;
}

/*
 * Spares come last, as their event counts lag. Of two with the same count, the one that knows of more losses
 * is the later. A partition goes before the disk through which the same 0.90 superblock shows.
 */
static int compare_freshness(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;
	int order = COMPARE(a->slot == NO_SLOT, b->slot == NO_SLOT);

	order = order ?: COMPARE(b->super->events, a->super->events);
	order = order ?: COMPARE(b->super->updated, a->super->updated);
	order = order ?: COMPARE(filled_slots(a->super), filled_slots(b->super));
	order = order ?: COMPARE(a->super->number, b->super->number);
	order = order ?: COMPARE(b->found->verdict, a->found->verdict);
	order = order ?: COMPARE(b->device->disk.start_sector, a->device->disk.start_sector);
	return order ?: strverscmp(a->device->disk.path, b->device->disk.path);
}

/*
 * A member whose peers have all been replaced since it dropped out also shares none with the others. What
 * sets a split apart is that it did without someone: a slot is empty, or it went on to members numbered after
 * theirs.
 */
static bool did_without(const struct super *member, const struct super *other)
{
	bool passed_one_over = false;

	for (uint32_t number = 0; number < member->role_count; number++) {
		if (passed_one_over && role_is_slot(member->roles[number]))
			return true;
		passed_one_over |= role_is_slot(super_role_of(other, number));
	}
	return filled_slots(member) < super_slots(member);
}

bool super_has_diverged(const struct super *member, const struct super *other)
{
	bool filled[MAX_MEMBERS] = { 0 };

	if (!role_is_slot(super_role(member)) || (member->features & FEATURE_RECOVERY))
		return false;
	for (uint32_t number = 0; number < member->role_count; number++) {
		const uint16_t role = member->roles[number];

		if (role_is_slot(role) && role_is_slot(super_role_of(other, number)))
			return false;
		if (role < MAX_MEMBERS)
			filled[role] = true;
	}
	return did_without(member, other) &&
	       shapes_redundancy(&member->shape, &member->new_shape, filled) >= 0;
}

/*
 * The kernel takes a member that is one event behind, and gives any that is behind the role that the freshest
 * has for it, even a spare that never held data. So both accounts of the role must agree.
 */
static enum freshness judge(const struct candidate *candidate, const struct super *freshest)
{
	const struct super *super = candidate->super;
	const uint16_t role = super_role(super);
	const bool agreed = super_role_of(freshest, super->number) == role;
	const bool recent = super->events >= freshest->events || super->events + 1 == freshest->events;

	if (candidate->found->verdict == SUPER_TRUNCATED)
		return FRESHNESS_TRUNCATED;
	if (super->version != freshest->version)
		return FRESHNESS_STALE;
	if (role == ROLE_SPARE)
		return agreed ? FRESHNESS_SPARE : FRESHNESS_STALE;
	if (role == ROLE_JOURNAL)
		return agreed && recent ? FRESHNESS_JOURNAL : FRESHNESS_STALE;
	if (candidate->slot == NO_SLOT)
		return FRESHNESS_STALE;
	if (agreed && recent)
		return super->features & FEATURE_RECOVERY ? FRESHNESS_REBUILDING : FRESHNESS_CURRENT;
	return super_has_diverged(super, freshest) ? FRESHNESS_SPLIT : FRESHNESS_STALE;
}

static bool takes_part(const struct candidate *candidate)
{
	return candidate->freshness <= FRESHNESS_JOURNAL || candidate->freshness == FRESHNESS_DUPLICATE;
}

/* Settles two that claim one number. The first is at least as fresh. */
static void judge_twins(struct candidate *first, struct candidate *second)
{
	const struct super *a = first->super, *b = second->super;
	const bool same_device = uuid_equal(&a->device_uuid, &b->device_uuid);

	if (disks_overlap(&first->device->disk, &second->device->disk))
		second->freshness = FRESHNESS_SUPERSEDED;
	else if (takes_part(first) && takes_part(second) && second->freshness != FRESHNESS_SPARE &&
		 a->events == b->events)
		first->freshness = second->freshness = FRESHNESS_DUPLICATE;
	else if (takes_part(first) && (takes_part(second) || (same_device && a->version != SUPER_0_90)))
		second->freshness =
			second->freshness == FRESHNESS_SPLIT ? FRESHNESS_SPLIT : FRESHNESS_SUPERSEDED;
}

/*
 * After an unclean stop, Linux 6.12 resyncs a RAID10 before it goes on with a rebuild, and the end of the
 * resync makes it skip the rest of that rebuild. A member that joins after the start is rebuilt in full.
 */
static bool must_join_late(const struct candidate *candidate, const struct super *freshest)
{
	return candidate->freshness == FRESHNESS_REBUILDING && freshest->shape.level == LEVEL_RAID10 &&
	       freshest->resync_offset != RESYNC_DONE && !(freshest->features & FEATURE_RESHAPE) &&
	       !(candidate->super->features & FEATURE_REPLACEMENT);
}

/* The members of a multipath array are paths to one superblock, and the kernel numbers them as they come. */
static void judge_path(const struct member_set *member_set, struct candidate *candidate)
{
	const size_t index = (size_t)(candidate - member_set->candidates.items);
	const bool is_current = candidate->found->verdict == SUPER_SOUND &&
				index < super_slots(member_set->freshest) &&
				candidate->super->events + 1 >= member_set->freshest->events;

	candidate->slot = is_current ? (int)index : NO_SLOT;
	candidate->freshness = is_current ? FRESHNESS_CURRENT : FRESHNESS_STALE;
}

struct member_set member_set_scan(const device_list *devices, const struct uuid *array)
{
	struct member_set member_set = { 0 };

	list_each (device, devices) {
		const struct found_super *found = device_super(device, array);

		if (!found)
			continue;

		const uint16_t role = super_role(&found->super);

		*list_add(&member_set.candidates) = (struct candidate){
			.device = device,
			.found = found,
			.super = &found->super,
			.slot = role < super_slots(&found->super) ? role : NO_SLOT,
		};
	}
	if (!member_set.candidates.count)
		return member_set;
	list_sort(&member_set.candidates, compare_freshness);
	member_set.freshest = member_set.candidates.items[0].super;
	list_each (candidate, &member_set.candidates) {
		if (member_set.freshest->shape.level == LEVEL_MULTIPATH) {
			judge_path(&member_set, candidate);
			continue;
		}
		candidate->freshness = judge(candidate, member_set.freshest);
		for (struct candidate *earlier = member_set.candidates.items; earlier < candidate; earlier++)
			if (earlier->super->number == candidate->super->number)
				judge_twins(earlier, candidate);
	}
	list_each (candidate, &member_set.candidates) {
		candidate->is_deferred = must_join_late(candidate, member_set.freshest);
		candidate->freshness = candidate->is_deferred ? FRESHNESS_STALE : candidate->freshness;
	}
	return member_set;
}

const struct candidate *member_set_slot_holder(const struct member_set *member_set, int slot)
{
	return list_find(candidate, &member_set->candidates,
			 candidate->slot == slot && candidate->freshness == FRESHNESS_CURRENT);
}

const struct candidate *member_set_find(const struct member_set *member_set, enum freshness freshness)
{
	return list_find(candidate, &member_set->candidates, candidate->freshness == freshness);
}

int member_set_redundancy(const struct member_set *member_set)
{
	bool filled[MAX_MEMBERS] = { 0 }, or_filling[MAX_MEMBERS] = { 0 };

	if (!member_set->freshest)
		return -1;
	list_each (candidate, &member_set->candidates) {
		if (candidate->freshness == FRESHNESS_CURRENT)
			filled[candidate->slot] = true;
		if (candidate->freshness <= FRESHNESS_REBUILDING)
			or_filling[candidate->slot] = true;
	}

	const struct shape *old = &member_set->freshest->shape, *new = &member_set->freshest->new_shape;
	const int redundancy = shapes_redundancy(old, new, filled);

	return redundancy < 0 && filling_keeps_data(old, new, filled, or_filling) ? 0 : redundancy;
}

bool member_set_is_whole(const struct member_set *member_set)
{
	for (int slot = 0; slot < (int)super_slots(member_set->freshest); slot++)
		if (!member_set_slot_holder(member_set, slot))
			return false;
	return true;
}

bool member_set_is_dirty_and_degraded(const struct member_set *member_set)
{
	const struct super *super = member_set->freshest;

	return level_has_parity(super->shape.level) && super->resync_offset != RESYNC_DONE &&
	       !member_set_is_whole(member_set) && super_consistency(super) != CONSISTENCY_PPL;
}

const char *freshness_name(enum freshness freshness)
{
	static const char *const names[] = {
		[FRESHNESS_CURRENT] = "current",     [FRESHNESS_REBUILDING] = "half-rebuilt",
		[FRESHNESS_SPARE] = "spare",         [FRESHNESS_JOURNAL] = "journal",
		[FRESHNESS_STALE] = "stale",         [FRESHNESS_SPLIT] = "split",
		[FRESHNESS_DUPLICATE] = "duplicate", [FRESHNESS_SUPERSEDED] = "superseded",
		[FRESHNESS_TRUNCATED] = "truncated",
	};

	return names[freshness];
}

static struct strbuf age_text(const struct super *super, const struct super *freshest)
{
	if (super->events >= freshest->events)
		return strbuf("%" PRIu64 " events", super->events);
	if (super->updated >= freshest->updated)
		return strbuf("%" PRIu64 " events, %" PRIu64 " behind", super->events,
			      freshest->events - super->events);
	return strbuf("%" PRIu64 " events, %" PRIu64 " behind and %s older", super->events,
		      freshest->events - super->events,
		      duration_text((uint64_t)freshest->updated - (uint64_t)super->updated).text);
}

static const char *reason_text(const struct candidate *candidate)
{
	switch (candidate->freshness) {
	case FRESHNESS_STALE:
		return candidate->super->features & FEATURE_RECOVERY ? "it dropped out half-rebuilt"
								     : "it dropped out";
	case FRESHNESS_SPLIT:
		return "it has run without the others";
	case FRESHNESS_DUPLICATE:
		return "another device has the same superblock";
	case FRESHNESS_SUPERSEDED:
		return "another device has a better claim to its place";
	case FRESHNESS_TRUNCATED:
		return candidate->found->why.text;
	default:
		return "";
	}
}

struct strbuf candidate_text(const struct member_set *member_set, const struct candidate *candidate)
{
	const char *reason = reason_text(candidate);

	return strbuf("%s: %s, %s: %s%s%s", disk_label(&candidate->device->disk).text,
		      candidate->slot == NO_SLOT ? "no slot" : strbuf("slot %d", candidate->slot).text,
		      age_text(candidate->super, member_set->freshest).text,
		      freshness_name(candidate->is_deferred ? FRESHNESS_REBUILDING : candidate->freshness),
		      *reason ? "; " : "", reason);
}

static enum member_state state_of(const struct candidate *candidate)
{
	switch (candidate->freshness) {
	case FRESHNESS_CURRENT:
		return MEMBER_IN_SYNC;
	case FRESHNESS_REBUILDING:
		return MEMBER_REBUILDING;
	case FRESHNESS_SPARE:
		return MEMBER_SPARE;
	case FRESHNESS_JOURNAL:
		return MEMBER_JOURNAL;
	default:
		return MEMBER_STALE;
	}
}

void member_set_describe_array(const struct member_set *member_set, struct array *array)
{
	const struct super *super = member_set->freshest;

	if (!super)
		return;
	array->uuid = super->uuid;
	array->version = super->version;
	array->shape = super->shape;
	array->new_shape = super->new_shape;
	array->reshaping = super->features & FEATURE_RESHAPE;
	array->reshape_position = super->reshape_position;
	array->used_sectors = super->used_sectors;
	array->consistency = super_consistency(super);
	array->needs_resync = super->resync_offset != RESYNC_DONE;
	list_each (member, &array->members) {
		list_each (candidate, &member_set->candidates) {
			if (!disk_same(&candidate->device->disk, &member->disk))
				continue;
			member->state = state_of(candidate);
			member->slot = member->last_slot = candidate->slot;
			member->number = (int)candidate->super->number;
		}
	}
	array_sort_members(array);
	array_find_vacancies(array);
}

void member_set_free(struct member_set *member_set)
{
	list_clear(&member_set->candidates);
}

uint64_t super_generation(const struct super *super)
{
	const uint32_t busy = FEATURE_RESHAPE | FEATURE_RECOVERY | FEATURE_REPLACEMENT | FEATURE_JOURNAL;

	if (super->features & busy || super->resync_offset != RESYNC_DONE ||
	    super_role(super) >= super_slots(super))
		return 0;
	return hash_add(hash_of(&super->events, sizeof(super->events)), super->roles,
			super->role_count * sizeof(*super->roles)) >>
	       1;
}
