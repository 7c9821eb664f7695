#include "engine/inactive.h"

#include "base/hash.h"
#include "base/units.h"
#include "block/mounts.h"
#include "plan/force.h"
#include "state/document.h"

#define FOLDER "inactive"
#define VERSION 1
#define RECORD_MAX_BYTES KIB

static bool lacks_member(const struct roll *roll)
{
	bool is_here[MAX_MEMBERS] = { 0 };

	list_each (candidate, &roll->candidates)
		if (candidate->standing <= STANDING_REBUILDING || candidate->is_deferred)
			is_here[candidate->slot] = true;
	for (uint32_t slot = 0; slot < MIN(super_slots(roll->freshest), MAX_MEMBERS); slot++)
		if (super_slot_filled(roll->freshest, slot) && !is_here[slot])
			return true;
	return (roll->freshest->features & FEATURE_JOURNAL) && !roll_find(roll, STANDING_JOURNAL);
}

/* In the order in which an assembly would object. */
static enum cause cause_of(const struct roll *roll)
{
	const struct super *super = roll->freshest;
	AUTO(roll_free) struct roll trial = *roll;

	list_detach(&trial.candidates);
	if (roll_find(roll, STANDING_DUPLICATE) || (roll_find(roll, STANDING_SPLIT) && !roll_is_whole(roll)))
		return CAUSE_RIVALS;
	if (roll_redundancy(roll) < 0)
		return force_choose(&trial) ? CAUSE_STALE : CAUSE_TOO_FEW;
	if (roll_is_dirty_and_degraded(roll))
		return CAUSE_DIRTY_DEGRADED;
	if (lacks_member(roll))
		return CAUSE_LACKS_MEMBER;
	return super->features & FEATURE_RESHAPE ? CAUSE_RESHAPE : CAUSE_NOT_STARTED;
}

struct standstill standstill_of(const struct roll *roll)
{
	if (!roll->freshest)
		return (struct standstill){ 0 };
	return (struct standstill){ cause_of(roll), roll->freshest->features & FEATURE_RESHAPE };
}

/* A sum, as the order of the members is no part of it. */
static uint64_t members_hash(const struct array *array)
{
	uint64_t hash = hash_of(&array->uuid, sizeof(array->uuid));

	list_each (member, &array->members)
		hash += hash_of(member->disk.name, strlen(member->disk.name));
	return hash >> 1;
}

static struct standstill read_record(const struct array *array)
{
	AUTO(text_free) struct text text = { 0 };
	AUTO(json_free) json_object *record = NULL;
	struct error ignored;

	if (state_read_shared(FOLDER, array->node, RECORD_MAX_BYTES, false, &text, NULL, &ignored) < 0 ||
	    document_parse(text_string(&text), text.length, VERSION, &record, &ignored) < 0 ||
	    json_count_at(record, "members") != members_hash(array) ||
	    json_count_at(record, "cause") > CAUSE_RIVALS)
		return (struct standstill){ 0 };
	return (struct standstill){ (enum cause)json_count_at(record, "cause"),
				    json_flag_at(record, "reshaping") };
}

void standstill_remember(const struct array *array, struct standstill standstill)
{
	const struct standstill known = read_record(array);
	AUTO(json_free) json_object *record = document_new(VERSION);
	struct error ignored;

	if (known.cause == standstill.cause && known.is_reshaping == standstill.is_reshaping)
		return;
	json_set_u64(record, "members", members_hash(array));
	json_set_u64(record, "cause", standstill.cause);
	json_set_bool(record, "reshaping", standstill.is_reshaping);
	state_share(FOLDER, array->node, json_line(record), COPY_RUNTIME, NULL, &ignored);
}

void standstill_recall(struct array *array)
{
	if (array->state == ARRAY_INACTIVE && !array->standstill.cause)
		array->standstill = read_record(array);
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
