#include "events/model.h"

#include "model/drive.h"
#include "model/replacement.h"

static bool expectation_matches(const struct expectation *expectation, const struct array *array)
{
	if (!uuid_is_null(&expectation->uuid))
		return uuid_equal(&expectation->uuid, &array->uuid);
	return streq(expectation->name, array->name) || streq(expectation->path, array->device) ||
	       streq(strbuf("md%s", expectation->name).text, array->node);
}

const struct expectation *expectation_of(const expectation_list *expected, const struct array *array)
{
	return list_find(expectation, expected, expectation_matches(expectation, array));
}

bool expectation_is_met(const struct expectation *expectation, const observation_list *observations)
{
	return list_any(observation, observations,
			!observation->other_boot && expectation_matches(expectation, &observation->array));
}

static bool is_excused(const struct expectation *expectation, const array_list *stopped,
		       const observation_list *observations)
{
	list_each (observation, observations)
		if (!observation->other_boot && observation->array.state != ARRAY_INACTIVE &&
		    expectation_matches(expectation, &observation->array))
			return false;
	return list_any(array, stopped, expectation_matches(expectation, array));
}

expectation_list expectations_in_force(const expectation_list *expected, const array_list *stopped,
				       const observation_list *observations)
{
	expectation_list in_force = { 0 };

	list_each (expectation, expected)
		if (!is_excused(expectation, stopped, observations))
			*list_add(&in_force) = *expectation;
	return in_force;
}

void expectations_free(expectation_list *expected)
{
	list_clear(expected);
}

struct array expectation_array(const struct expectation *expectation)
{
	struct array array = { .uuid = expectation->uuid, .shape.level = LEVEL_UNKNOWN };

	STRING_SET(array.name, expectation->name);
	STRING_SET(array.link, expectation->path);
	return array;
}

struct strbuf observation_key(const struct array *array)
{
	return uuid_is_null(&array->uuid) ? strbuf("%s", array->node) : uuid_text(&array->uuid);
}

void observation_index_members(struct observation *observation)
{
	index_free(&observation->members_by_name);
	for (size_t i = 0; i < observation->array.members.count; i++)
		index_add(&observation->members_by_name, i,
			  hash_string(observation->array.members.items[i].disk.name));
}

struct observation *observations_add(observation_list *observations, struct array array)
{
	const struct strbuf key = observation_key(&array);
	const bool is_taken = observations_find(observations, key.text);
	struct observation *observation = list_add(observations);

	STRING_SET(observation->key, is_taken ? array.node : key.text);
	observation->array = array;
	observation_index_members(observation);
	return observation;
}

struct observation *observations_find(const observation_list *observations, const char *key)
{
	return list_find(observation, observations, streq(observation->key, key));
}

/* 0 if they are different disks; else more for a surer match. Some USB bridges give all disks one serial. */
static int likeness(const struct member *a, const struct member *b, bool other_boot)
{
	const bool have_serials = a->disk.serial[0] && b->disk.serial[0];
	const bool same_name = streq(a->disk.name, b->disk.name);
	const bool same_slot = a->last_slot == b->last_slot;

	if (have_serials && !streq(a->disk.serial, b->disk.serial))
		return 0;
	/* An array that is a member can take another name whenever it is started. */
	if (!other_boot && !(after_prefix(a->disk.name, "md") && after_prefix(b->disk.name, "md")))
		return same_name;
	if (have_serials ? a->disk.start_sector != b->disk.start_sector : !same_slot)
		return 0;
	return 1 + 2 * same_slot + same_name;
}

const struct member *observation_member(const struct observation *observation, const struct member *member,
					bool other_boot)
{
	const struct member *best = NULL;
	int most = 0;

	/* Within one boot, only an md array can be the same disk under another name. */
	if (!other_boot && !after_prefix(member->disk.name, "md") &&
	    observation->members_by_name.entries.count)
		return index_find(other, &observation->array.members, &observation->members_by_name,
				  hash_string(member->disk.name), likeness(member, other, false));
	list_each (other, &observation->array.members) {
		const int score = likeness(member, other, other_boot);

		if (score > most) {
			most = score;
			best = other;
		}
	}
	return best;
}

static void inherit_member(struct member *member, const struct member *old, const struct array *array,
			   const struct array *earlier)
{
	if (member->disk.gone) {
		const struct checksums checksums = member->disk.checksums;

		member->disk = old->disk;
		member->disk.checksums = checksums;
		member->disk.checksums.bare_sectors = disk_bare(&old->disk).sectors;
		member->disk.number = member->disk.whole = 0;
		member->disk.gone = true;
	}
	if (member->state != MEMBER_FAULTY)
		return;
	if (!member->lingers && old->last_slot != NO_SLOT)
		member->last_slot = old->last_slot;

	const bool was_asked = replacement_is_planned(earlier, old) && !member->write_error;

	if (old->state == MEMBER_REPLACED || (was_asked && array_slot_holder(array, member->last_slot)))
		member->state = MEMBER_REPLACED;
}

uint64_t observation_attachment(const struct observation *observation, const struct member *member)
{
	const size_t index = (size_t)(member - observation->array.members.items);

	return !observation->other_boot && index < observation->attachments.count
		       ? observation->attachments.items[index]
		       : 0;
}

/* A disk that is being unplugged loses its identity a moment before it is gone. */
static void inherit_identity(struct disk *disk, const struct disk *old)
{
	if (disk->serial[0] || !old->serial[0])
		return;
	STRING_SET(disk->serial, old->serial);
	STRING_SET(disk->model, old->model);
	STRING_SET(disk->stable_path, old->stable_path);
}

void observation_inherit(struct observation *now, const struct observation *before)
{
	struct array *array = &now->array;

	if (array->state == ARRAY_INACTIVE)
		return;
	list_each (member, &array->members) {
		const struct member *old = observation_member(before, member, before->other_boot);

		if (!old)
			continue;
		if (observation_attachment(before, old) &&
		    observation_attachment(before, old) == observation_attachment(now, member))
			inherit_identity(&member->disk, &old->disk);
		inherit_member(member, old, array, &before->array);
	}

	typeof(array->vacancies) recalled = TAKE(array->vacancies);

	array_find_vacancies(array);
	list_each (vacancy, &array->vacancies) {
		list_each (known, &recalled)
			if (known->slot == vacancy->slot)
				*vacancy = *known;
		list_each (old, &before->array.vacancies)
			if (old->slot == vacancy->slot && old->last_disk.path[0])
				vacancy->last_disk = old->last_disk;
		list_each (old, &before->array.members)
			if (old->last_slot == vacancy->slot)
				vacancy->last_disk = old->disk;
		vacancy->last_disk.gone = true;
	}
	list_clear(&recalled);
	/* A member that is gone may have got its earlier name back. */
	observation_index_members(now);
}

struct observation observation_copy(const struct observation *observation)
{
	struct observation copy = *observation;

	copy.array = array_copy(&observation->array);
	list_detach(&copy.attachments);
	copy.members_by_name = (struct index){ 0 };
	observation_index_members(&copy);
	return copy;
}

void observation_free(struct observation *observation)
{
	array_free(&observation->array);
	list_clear(&observation->attachments);
	index_free(&observation->members_by_name);
}

void observations_free(observation_list *observations)
{
	list_free(observations, observation_free);
}

char *disk_description(const struct disk *disk)
{
	AUTO(strings_free) string_list facts = { 0 };

	if (disk->model[0])
		strings_addf(&facts, "model %s", printable(disk->model).text);
	if (disk->serial[0])
		strings_addf(&facts, "serial %s", printable(disk->serial).text);
	if (disk->stable_path[0])
		strings_add(&facts, printable(disk->stable_path).text);

	AUTO_FREE char *joined = strings_join(&facts, ", ");

	return facts.count ? xasprintf("%s (%s)", printable(disk->path).text, joined)
			   : xstrdup(printable(disk->path).text);
}

static bool uses_drive(const struct array *array, const struct disk *disk)
{
	if (list_any(member, &array->members, disks_share_drive(&member->disk, disk)))
		return true;
	return list_any(vacancy, &array->vacancies, disks_share_drive(&vacancy->last_disk, disk));
}

void event_name_neighbours(struct event *event, const observation_list *observations)
{
	const struct disk *disk = &event->member.disk;
	AUTO(strings_free) string_list names = { 0 };

	if (!event->has_member || (event->member.state != MEMBER_FAULTY && !disk->gone) ||
	    (!disk_is_partition(disk) && *disk_own_serial(disk) && !array_is_volume(&event->array)))
		return;
	list_each (other, observations)
		if (!streq(other->array.node, event->array.node) && !array_is_container(&other->array) &&
		    uses_drive(&other->array, disk))
			strings_add(&names, printable(other->array.name).text);
	if (!names.count)
		return;
	strings_sort(&names);

	AUTO_FREE char *joined = strings_join(&names, ", ");
	AUTO_FREE char *message = event->message;

	event->message = xasprintf("%s The same disk is also under %s.", message, joined);
}

uint64_t members_fingerprint(const struct array *array)
{
	uint64_t hash = array_fingerprint(array);

	/* The tasks read a container's metadata whenever the record of it is out of date. */
	hash += array->external.has_metadata;
	list_each (member, &array->members) {
		const char *state = member_state_name(member);

		/* Bad blocks on a replacement end it. */
		hash += member->is_replacement ? member_bad_sectors(member) : 0;
		hash = hash_add(hash + member->wants_replacement, state, strlen(state));
	}
	return hash;
}

enum severity loss_severity(const struct array *array)
{
	return risk_assess(array).redundancy ? SEVERITY_WARNING : SEVERITY_CRITICAL;
}
