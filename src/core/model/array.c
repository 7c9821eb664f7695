#include "model/array.h"

#include "base/hash.h"
#include "base/units.h"

static const char *const action_names[] = {
	[SYNC_IDLE] = "idle",       [SYNC_RESYNC] = "resync", [SYNC_RECOVER] = "recover",
	[SYNC_CHECK] = "check",     [SYNC_REPAIR] = "repair", [SYNC_RESHAPE] = "reshape",
	[SYNC_UNKNOWN] = "unknown",
};

const char *member_state_name(const struct member *member)
{
	static const char *const names[] = {
		[MEMBER_IN_SYNC] = "in_sync", [MEMBER_REBUILDING] = "rebuilding",
		[MEMBER_SPARE] = "spare",     [MEMBER_JOURNAL] = "journal",
		[MEMBER_FAULTY] = "faulty",   [MEMBER_REPLACED] = "replaced",
		[MEMBER_STALE] = "stale",
	};

	return member->disk.gone && member->state != MEMBER_FAULTY ? "missing" : names[member->state];
}

const char *sync_action_name(enum sync_action action)
{
	return action_names[action];
}

const char *sync_noun(enum sync_action action)
{
	if (action == SYNC_RECOVER)
		return "rebuild";
	return action == SYNC_UNKNOWN ? "sync" : sync_action_name(action);
}

enum sync_action sync_action_parse(const char *word)
{
	/* Linux 6.1 has its own words in last_sync_action. */
	if (streq(word, "none") || streq(word, "frozen"))
		return SYNC_IDLE;
	if (streq(word, "recovery"))
		return SYNC_RECOVER;
	array_each (name, action_names)
		if (streq(*name, word))
			return (enum sync_action)(name - action_names);
	return SYNC_UNKNOWN;
}

const char *array_state_name(enum array_state state)
{
	static const char *const names[] = {
		[ARRAY_INACTIVE] = "inactive",   [ARRAY_READ_ONLY] = "read-only",
		[ARRAY_READ_AUTO] = "read-auto", [ARRAY_CLEAN] = "clean",
		[ARRAY_ACTIVE] = "active",
	};

	return names[state];
}

int64_t sync_eta_seconds(const struct sync *sync)
{
	if (sync->phase != SYNC_RUNNING || !sync->bytes_per_second ||
	    sync->done_sectors > sync->total_sectors)
		return -1;
	return (int64_t)divide_up(BYTES(sync->total_sectors - sync->done_sectors), sync->bytes_per_second);
}

bool member_carries_data(const struct member *member)
{
	return member->state == MEMBER_IN_SYNC && !member->disk.gone && member->slot != NO_SLOT;
}

bool member_needs_patrol(const struct array *array, const struct member *member)
{
	if (array->state == ARRAY_INACTIVE || member->disk.gone)
		return false;
	return member->state == MEMBER_SPARE ||
	       (member->state == MEMBER_IN_SYNC &&
		(!level_is_redundant(array->shape.level) || array->shape.disks < 2));
}

uint64_t member_bad_sectors(const struct member *member)
{
	return list_sum(uint64_t, bad, &member->bad_blocks, bad->length);
}

uint64_t array_mismatch_sectors(const struct array *array)
{
	return array->damage.counts_repairs ? 0 : array->mismatch_sectors;
}

uint32_t array_slots(const struct array *array)
{
	return MAX(array->shape.disks, array->new_shape.disks);
}

const struct member *array_slot_holder(const struct array *array, int slot)
{
	return list_find(member, &array->members, member->slot == slot && member_carries_data(member));
}

const struct member *array_member_on(const struct array *array, const struct disk *disk)
{
	return list_find(member, &array->members, disk_same(&member->disk, disk));
}

size_t array_count(const struct array *array, enum member_state state)
{
	return list_sum(size_t, member, &array->members, member->state == state && !member->disk.gone);
}

static void mark_filled_slots(const struct array *array, const struct member *without,
			      bool filled[MAX_MEMBERS])
{
	list_each (member, &array->members)
		if (member != without && member_carries_data(member) && member->slot < MAX_MEMBERS)
			filled[member->slot] = true;
}

uint32_t array_empty_slots(const struct array *array)
{
	bool filled[MAX_MEMBERS] = { 0 };
	uint32_t empty = 0;

	mark_filled_slots(array, NULL, filled);
	for (uint32_t slot = 0; slot < MIN(array_slots(array), MAX_MEMBERS); slot++)
		empty += !filled[slot];
	return empty;
}

/* Those of a grow or of a new array are planned only while it has lost no disk, and has one for each. */
static bool empty_slots_are_planned(const struct array *array)
{
	const size_t coming = array_count(array, MEMBER_REBUILDING) + array_count(array, MEMBER_SPARE);
	const bool builds = array->intent.is_building && array_empty_slots(array) == 1 &&
			    !array_slot_holder(array, (int)array_slots(array) - 1);

	if (!builds &&
	    (!array->intent.is_growing || array_redundancy(array, NULL) < array->intent.least_redundancy))
		return false;
	if (list_any(member, &array->members, member->state == MEMBER_FAULTY || member->disk.gone))
		return false;
	return array->intent.keeps_vacancy || coming >= array_empty_slots(array);
}

uint32_t array_missing_slots(const struct array *array)
{
	const uint32_t empty = array_empty_slots(array), expected = array->intent.expected_members;
	const uint32_t filled = array_slots(array) - empty;

	if (!empty || empty_slots_are_planned(array))
		return 0;
	if (expected && array->shape.level == LEVEL_RAID1)
		return MIN(empty, expected - MIN(expected, filled));
	return empty;
}

int shapes_redundancy(const struct shape *old, const struct shape *new, const bool *in_sync)
{
	if (shape_check(old, IGNORED) < 0)
		return -1;
	if (shape_equal(old, new) || shape_check(new, IGNORED) < 0)
		return shape_redundancy(old, in_sync);

	const int before = shape_redundancy(old, in_sync), after = shape_redundancy(new, in_sync);

	return MIN(before, after);
}

bool filling_keeps_data(const struct shape *from, const struct shape *to, const bool *in_sync,
			const bool *or_filling)
{
	const bool widens = to->disks > from->disks;

	return from->disks != to->disks &&
	       shapes_redundancy(from, from, widens ? in_sync : or_filling) >= 0 &&
	       shapes_redundancy(to, to, widens ? or_filling : in_sync) >= 0;
}

int array_redundancy(const struct array *array, const struct member *without)
{
	bool filled[MAX_MEMBERS] = { 0 };

	mark_filled_slots(array, without, filled);

	const int redundancy = shapes_redundancy(&array->shape, &array->new_shape, filled);
	bool or_filling[MAX_MEMBERS];

	if (redundancy >= 0 || !array->reshaping)
		return redundancy;
	memcpy(or_filling, filled, sizeof(filled));
	list_each (member, &array->members)
		if (member != without && member->state == MEMBER_REBUILDING && !member->disk.gone &&
		    member->slot < MAX_MEMBERS)
			or_filling[member->slot] = true;
	return filling_keeps_data(&array->shape, &array->new_shape, filled, or_filling) ? 0 : redundancy;
}

bool array_awaits_sync(const struct array *array)
{
	return array->needs_resync ||
	       (array->intent.is_building && array_empty_slots(array) && !array_missing_slots(array));
}

const char *array_sync_noun(const struct array *array)
{
	const bool is_first = array->needs_resync
				      ? array->intent.is_first_sync && array->sync.action != SYNC_RECOVER
				      : array_awaits_sync(array);

	return is_first && array->sync.action != SYNC_RESHAPE ? "first sync" : sync_noun(array->sync.action);
}

enum sync_action array_work_due(const struct array *array)
{
	bool wants_spare = array_empty_slots(array) > 0;

	if (array->state == ARRAY_INACTIVE || !level_is_redundant(array->shape.level) || array->broken ||
	    array_redundancy(array, NULL) < 0)
		return SYNC_IDLE;
	if (array->reshaping)
		return SYNC_RESHAPE;
	list_each (member, &array->members)
		wants_spare |= member->wants_replacement && member_carries_data(member);
	if (array_count(array, MEMBER_REBUILDING) || (wants_spare && array_count(array, MEMBER_SPARE)))
		return SYNC_RECOVER;
	return array->needs_resync ? SYNC_RESYNC : SYNC_IDLE;
}

bool reshape_is_stuck(const struct array *array)
{
	return array->blockage || array->stops_before_loss;
}

bool array_is_called(const struct array *array, const char *word)
{
	const char *number = after_prefix(word, "/dev/md/") ?: word;
	struct uuid uuid;

	if (uuid_parse(after_prefix(word, "UUID=") ?: word, &uuid) && !uuid_is_null(&uuid))
		return uuid_equal(&uuid, &array->uuid);
	return *word && (streq(word, array->name) || streq(word, array->node) || streq(word, array->device) || streq(word, array->link) || streq(number, after_prefix(array->node, "md_") ?: after_prefix(array->node, "md") ?: array->node));
}

const char *array_path(const struct array *array)
{
	return array->link[0] ? array->link : array->device;
}

struct strbuf array_word(const struct array *array)
{
	/* A name that could pass for an option or for another array's node goes by its path. */
	if (array->name[0] == '-' ||
	    (after_prefix(array->name, "md") && !streq(array->name, array->node) && array_path(array)[0]))
		return shell_word(array_path(array));
	return shell_word(array->name);
}

const char *array_container_name(const struct array *array)
{
	return after_prefix(array->external.container_path, "/dev/md/") ?: array->external.container;
}

const char *array_level_name(const struct array *array)
{
	return array_is_container(array) ? "container" : level_name(array->shape.level);
}

bool array_needs_mdmon(const struct array *array)
{
	if (array_is_container(array))
		return list_any(volume, &array->volumes, array_needs_mdmon(volume));
	return array_is_volume(array) && array->state != ARRAY_INACTIVE &&
	       level_is_redundant(array->shape.level) &&
	       !(array->external.is_held && array->state == ARRAY_READ_ONLY);
}

uint64_t array_fingerprint(const struct array *array)
{
	const uint64_t facts[] = {
		array->state == ARRAY_INACTIVE,
		array->state == ARRAY_READ_ONLY,
		array->used_sectors,
		array->consistency,
		array->reshaping,
		array->broken,
	};
	uint64_t hash = hash_of(facts, sizeof(facts));

	/* The kernel knows no more of an inactive array than which disks it has. */
	if (array->state == ARRAY_INACTIVE)
		hash = HASH_START;
	else
		hash = hash_add(hash_add(hash, &array->uuid, sizeof(array->uuid)), &array->new_shape,
				sizeof(array->new_shape));
	list_each (member, &array->members) {
		const int slot = array->state != ARRAY_INACTIVE && member_carries_data(member) ? member->slot
											       : NO_SLOT;

		if (member->is_container_only)
			continue;
		/* A sum, as the order of the members is no part of it. */
		hash += hash_add(hash_of(disk_md_name(&member->disk), strlen(disk_md_name(&member->disk))),
				 &slot, sizeof(slot));
	}
	return hash;
}

int arrays_compare(const void *left, const void *right)
{
	const struct array *a = left, *b = right;

	return strverscmp(a->name, b->name) ?: strverscmp(a->node, b->node);
}

static int compare_members(const void *left, const void *right)
{
	const struct member *a = left, *b = right;

	/* Unsigned, so that NO_SLOT comes last. */
	return COMPARE((unsigned)a->slot, (unsigned)b->slot)   ?:
	       COMPARE(a->is_replacement, b->is_replacement) ?:
							       strverscmp(a->disk.name, b->disk.name);
}

void array_sort_members(struct array *array)
{
	list_sort(&array->members, compare_members);
}

void array_find_vacancies(struct array *array)
{
	bool taken[MAX_MEMBERS] = { 0 };

	list_each (member, &array->members)
		if (member->last_slot != NO_SLOT && member->last_slot < MAX_MEMBERS)
			taken[member->last_slot] = true;
	list_clear(&array->vacancies);
	for (int slot = 0; slot < (int)MIN(array_slots(array), MAX_MEMBERS); slot++)
		if (!taken[slot])
			list_add(&array->vacancies)->slot = slot;
}

const struct array *array_lower(const struct array *array, dev_t number)
{
	return list_find(lower, &array->lowers, lower->number == number);
}

bool array_rests_on(const struct array *array, const struct array *lower)
{
	return list_any(member, &array->members,
			member_carries_data(member) && disk_has_base(&member->disk, lower->number));
}

void array_adopt_lowers(struct array *array, const array_list *known)
{
	list_each (other, known) {
		if (other->number == array->number || !array_rests_on(array, other) ||
		    array_lower(array, other->number))
			continue;

		struct array lower = array_copy(other);

		array_adopt_lowers(&lower, known);
		*list_add(&array->lowers) = lower;
	}
}

int compare_array_uuids(const void *left, const void *right)
{
	return uuid_compare(&((const struct array *)left)->uuid, &((const struct array *)right)->uuid);
}

int compare_volume_indexes(const void *left, const void *right)
{
	return COMPARE(((const struct array *)left)->external.index,
		       ((const struct array *)right)->external.index);
}

struct array array_copy(const struct array *array)
{
	struct array copy = *array;

	list_detach(&copy.members);
	list_detach(&copy.vacancies);
	list_detach(&copy.retired);
	list_detach(&copy.former_members);
	list_each (member, &copy.members) {
		list_detach(&member->bad_blocks);
		list_detach(&member->unreadable);
	}
	list_detach(&copy.lowers);
	list_each (lower, &copy.lowers)
		*lower = array_copy(lower);
	list_detach(&copy.volumes);
	list_each (volume, &copy.volumes)
		*volume = array_copy(volume);
	list_detach(&copy.external.stopped);
	return copy;
}

void array_free(struct array *array)
{
	list_each (member, &array->members) {
		extents_free(&member->bad_blocks);
		extents_free(&member->unreadable);
	}
	list_free(&array->lowers, array_free);
	list_free(&array->volumes, array_free);
	list_clear(&array->external.stopped);
	list_clear(&array->members);
	list_clear(&array->vacancies);
	list_clear(&array->retired);
	list_clear(&array->former_members);
}

void arrays_free(array_list *arrays)
{
	list_free(arrays, array_free);
}

bool array_is_syncing(const struct array *array)
{
	return array->sync.action != SYNC_IDLE && array->sync.phase != SYNC_PENDING;
}
