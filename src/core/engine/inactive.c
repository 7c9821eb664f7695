#include "engine/inactive.h"

#include "base/hash.h"
#include "base/units.h"
#include "block/mounts.h"
#include "plan/force.h"
#include "state/document.h"

#define FOLDER "inactive"
#define VERSION 1
#define RECORD_MAX_BYTES KIB

static bool lacks_member(const struct member_set *member_set)
{
	bool is_here[MAX_MEMBERS] = { 0 };

	list_each (candidate, &member_set->candidates)
		if (candidate->freshness <= FRESHNESS_REBUILDING || candidate->is_deferred)
			is_here[candidate->slot] = true;
	for (uint32_t slot = 0; slot < MIN(super_slots(member_set->freshest), MAX_MEMBERS); slot++)
		if (super_slot_filled(member_set->freshest, slot) && !is_here[slot])
			return true;
	return (member_set->freshest->features & FEATURE_JOURNAL) &&
	       !member_set_find(member_set, FRESHNESS_JOURNAL);
}

/* In the order in which an assembly would object. */
static enum cause cause_of(const struct member_set *member_set)
{
	const struct super *super = member_set->freshest;
	AUTO(member_set_free) struct member_set trial = *member_set;

	list_detach(&trial.candidates);
	if (member_set_find(member_set, FRESHNESS_DUPLICATE) ||
	    (member_set_find(member_set, FRESHNESS_SPLIT) && !member_set_is_whole(member_set)))
		return CAUSE_CONFLICT;
	if (member_set_redundancy(member_set) < 0)
		return force_choose(&trial) ? CAUSE_STALE : CAUSE_TOO_FEW;
	if (member_set_is_dirty_and_degraded(member_set))
		return CAUSE_DIRTY_DEGRADED;
	if (lacks_member(member_set))
		return CAUSE_LACKS_MEMBER;
	return super->features & FEATURE_RESHAPE ? CAUSE_RESHAPE : CAUSE_NOT_STARTED;
}

struct inactivity inactivity_of(const struct member_set *member_set)
{
	if (!member_set->freshest)
		return (struct inactivity){ 0 };

	const uint64_t generation = super_generation(member_set->freshest);
	const bool all_agree = !list_any(candidate, &member_set->candidates,
					 candidate->freshness != FRESHNESS_CURRENT ||
						 super_generation(candidate->super) != generation);

	return (struct inactivity){ cause_of(member_set), member_set->freshest->features & FEATURE_RESHAPE,
				    all_agree ? generation : 0 };
}

/* A sum, as the order of the members is no part of it. */
static uint64_t members_hash(const struct array *array)
{
	uint64_t hash = hash_of(&array->uuid, sizeof(array->uuid));

	list_each (member, &array->members)
		hash += hash_of(member->disk.name, strlen(member->disk.name));
	return hash >> 1;
}

static struct inactivity read_record(const struct array *array)
{
	AUTO(text_free) struct text text = { 0 };
	AUTO(json_free) json_object *record = NULL;

	if (state_read_shared(FOLDER, array->node, RECORD_MAX_BYTES, false, &text, NULL, IGNORED) < 0 ||
	    document_parse(text_string(&text), text.length, VERSION, &record, IGNORED) < 0 ||
	    json_count_at(record, "members") != members_hash(array) ||
	    json_count_at(record, "cause") > CAUSE_CONFLICT)
		return (struct inactivity){ 0 };
	return (struct inactivity){ (enum cause)json_count_at(record, "cause"),
				    json_flag_at(record, "reshaping"), json_count_at(record, "generation") };
}

void inactivity_remember(const struct array *array, struct inactivity inactivity)
{
	const struct inactivity known = read_record(array);
	AUTO(json_free) json_object *record = document_new(VERSION);

	if (known.cause == inactivity.cause && known.is_reshaping == inactivity.is_reshaping &&
	    known.generation == inactivity.generation)
		return;
	json_set_u64(record, "members", members_hash(array));
	json_set_u64(record, "cause", inactivity.cause);
	json_set_bool(record, "reshaping", inactivity.is_reshaping);
	json_set_u64(record, "generation", inactivity.generation);
	state_share(FOLDER, array->node, json_line(record), COPY_RUNTIME, NULL, IGNORED);
}

void inactivity_recall(struct array *array)
{
	/* The record speaks only of the members that are attached. */
	if (array->state == ARRAY_INACTIVE && !array->inactivity.cause && !array->former_members.count)
		array->inactivity = read_record(array);
	if (array->state == ARRAY_INACTIVE ||
	    (level_is_redundant(array->shape.level) && !array->broken && array_redundancy(array, NULL) >= 0))
		return;

	bool may_have_failed = array->broken || array_redundancy(array, NULL) < 0;

	/* The arrays beneath it have not been looked at yet. */
	list_each (member, &array->members)
		may_have_failed |= after_prefix(member->disk.name, "md") != NULL;

	AUTO_FREE char *point = may_have_failed ? mount_point_of(array->number) : NULL;

	array->is_mounted = point;
}
