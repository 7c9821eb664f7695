#include "state/slot_history.h"

#include "base/units.h"
#include "block/disk.h"
#include "model/drive.h"
#include "model/replacement.h"
#include "os/clock.h"
#include "state/document.h"

#define SLOT_HISTORY_FOLDER "rosters"
#define SLOT_HISTORY_VERSION 1
#define SLOT_HISTORY_MAX_BYTES (4 * MIB)
#define MOST_RETIRED 8

static bool has_slot_history(const struct array *array)
{
	return array->state != ARRAY_INACTIVE && !uuid_is_null(&array->uuid);
}

static struct text read_line(const struct uuid *array, bool may_wait)
{
	struct text line = { 0 };

	state_read_shared(SLOT_HISTORY_FOLDER, uuid_text(array).text, SLOT_HISTORY_MAX_BYTES, may_wait, &line,
			  NULL, IGNORED);
	return line;
}

static json_object *parse_line(const struct text *line)
{
	json_object *slot_history = NULL;

	if (line->length)
		document_parse(text_string(line), line->length, SLOT_HISTORY_VERSION, &slot_history, IGNORED);
	return slot_history;
}

static json_object *read_slot_history(const struct uuid *array, bool may_wait)
{
	AUTO(text_free) struct text line = read_line(array, may_wait);

	return parse_line(&line);
}

static void store_slot_history(const struct uuid *array, json_object *slot_history, enum copies copies)
{
	AUTO_FREE char *line = xasprintf("%s\n", json_line(slot_history));

	state_share(SLOT_HISTORY_FOLDER, uuid_text(array).text, line, copies, NULL, IGNORED);
}

static json_object *add_entry(json_object *slot_history, int slot, const struct disk *disk, bool is_retiring)
{
	json_object *entry = json_add_item(slot_history, "members");
	const struct disk bare = disk_bare(disk);

	json_set_i64(entry, "slot", slot);
	document_set_disk(entry, "disk", &bare);
	json_set_bool(entry, "retiring", is_retiring);
	return entry;
}

static void add_member(json_object *slot_history, const struct array *array, const struct member *member)
{
	const bool is_planned = replacement_is_planned(array, member);
	const struct member *new = is_planned ? replacement_of(array, member) : NULL;
	const struct disk *successor = new ? &new->disk : &member->successor;
	/* A request for any spare lasts only as long as the kernel knows of it. */
	const bool is_retiring =
		is_planned || member->state == MEMBER_REPLACED || (member->retiring && successor->name[0]);
	json_object *entry = add_entry(slot_history, member->last_slot, &member->disk, is_retiring);

	json_set_u64(entry, "connection", disk_connection(&member->disk));
	if (is_retiring && successor->name[0])
		document_set_disk(entry, "successor", successor);
	if (member->is_given_up)
		json_set_bool(entry, "given_up", true);
	else if (member->state == MEMBER_REPLACED)
		json_set_bool(entry, "replaced", true);
}

static json_object *slot_history_of(const struct array *array, json_object *stored)
{
	json_object *slot_history = document_new(SLOT_HISTORY_VERSION);

	json_set_raw(slot_history, "boot", boot_id());
	json_set_raw(slot_history, "name",
		     json_text_at(stored, "name")[0] ? json_text_at(stored, "name") : array->name);
	list_each (member, &array->members)
		add_member(slot_history, array, member);
	list_each (vacancy, &array->vacancies)
		if (vacancy->last_disk.path[0])
			json_set_u64(add_entry(slot_history, vacancy->slot, &vacancy->last_disk, false),
				     "connection", vacancy->connection);
	for (size_t i = array->retired.count - MIN(array->retired.count, MOST_RETIRED);
	     i < array->retired.count; i++)
		document_set_disk(json_add_item(slot_history, "retired"), "disk", &array->retired.items[i]);
	return slot_history;
}

/* NULL if there is nothing new. */
static json_object *renewed_slot_history(const struct array *array)
{
	/* One that is made there knows nothing of the persistent one, and would hide it. */
	if (!has_slot_history(array) || in_initramfs())
		return NULL;

	AUTO(json_free) json_object *stored = read_slot_history(&array->uuid, true);
	AUTO(json_free) json_object *slot_history = slot_history_of(array, stored);

	return json_object_equal(stored, slot_history) ? NULL : TAKE(slot_history);
}

void slot_history_remember(const struct array *array)
{
	AUTO(json_free) json_object *slot_history = renewed_slot_history(array);

	if (slot_history)
		store_slot_history(&array->uuid, slot_history, COPY_BOTH);
}

bool slot_history_is_current(const struct array *array)
{
	AUTO(json_free) json_object *slot_history = renewed_slot_history(array);

	return !slot_history;
}

void slot_history_prime(const struct uuid *array)
{
	AUTO(json_free) json_object *persistent = read_slot_history(array, true);
	AUTO(json_free) json_object *current = read_slot_history(array, false);

	if (persistent && !current)
		store_slot_history(array, persistent, COPY_RUNTIME);
}

struct strbuf slot_history_name(const struct uuid *array)
{
	AUTO(json_free) json_object *slot_history = read_slot_history(array, true);

	return strbuf("%s", json_text_at(slot_history, "name"));
}

static bool is_of_this_boot(json_object *slot_history)
{
	return streq(json_text_at(slot_history, "boot"), boot_id());
}

/* Kernel names change from boot to boot, and naming the wrong disk gets the wrong one pulled. */
static json_object *entry_of(json_object *slot_history, const struct disk *disk)
{
	const bool same_boot = is_of_this_boot(slot_history);
	json_object *found = NULL;

	json_each (entry, json_at(slot_history, "members")) {
		const struct disk known = document_disk(entry, "disk");

		if (!disk_matches(disk, &known) ||
		    (!same_boot && !(*disk_own_serial(disk) && *disk_own_serial(&known))))
			continue;
		/* Some USB bridges give all disks one serial number. */
		if (!found || (same_boot && streq(disk->name, known.name)))
			found = entry;
	}
	return found;
}

/* Whether the slot has gone to the disk that the entry's was to be replaced with. */
static bool was_succeeded(const struct array *array, json_object *entry, int slot)
{
	const struct member *holder = array_slot_holder(array, slot);
	const struct disk successor = document_disk(entry, "successor");

	return json_flag_at(entry, "retiring") && holder &&
	       (json_flag_at(entry, "replaced") || !successor.name[0] ||
		disk_matches(&successor, &holder->disk));
}

static void recall_member(json_object *slot_history, const struct array *array, struct member *member)
{
	json_object *entry = entry_of(slot_history, &member->disk);
	const int64_t slot = json_number_at(entry, "slot");

	if (!entry)
		return;
	if (member->disk.gone) {
		const struct disk now = member->disk;

		member->disk = document_disk(entry, "disk");
		member->disk.number = member->disk.whole = now.number;
		member->disk.checksums = now.checksums;
		member->disk.checksums.bare_sectors = member->disk.sectors;
		member->disk.gone = true;
	}
	/* A disk that has left its slot and is back, as a spare or elsewhere, starts anew. */
	member->retiring = json_flag_at(entry, "retiring") && member->state != MEMBER_SPARE &&
			   (member->slot == NO_SLOT || member->slot == slot);
	member->is_given_up = json_flag_at(entry, "given_up") && member->state != MEMBER_IN_SYNC;
	member->successor = document_disk(entry, "successor");
	if (member->state != MEMBER_FAULTY)
		return;
	if (member->last_slot == NO_SLOT && slot >= 0 && slot < array_slots(array))
		member->last_slot = (int)slot;
	if (member->is_given_up || was_succeeded(array, entry, member->last_slot))
		member->state = MEMBER_REPLACED;
}

static bool is_attached(json_object *slot_history, const struct array *array, const json_object *entry)
{
	return list_any(member, &array->members, entry_of(slot_history, &member->disk) == entry);
}

static void recall_vacancy(json_object *slot_history, const struct array *array, struct vacancy *vacancy)
{
	json_each (entry, json_at(slot_history, "members"))
		if (json_number_at(entry, "slot") == vacancy->slot &&
		    !is_attached(slot_history, array, entry)) {
			vacancy->last_disk = document_disk(entry, "disk");
			vacancy->last_disk.gone = true;
			vacancy->connection =
				is_of_this_boot(slot_history) ? json_count_at(entry, "connection") : 0;
		}
}

/* With no record, one failed member and one empty slot still belong together. */
static void pair_lone_loss(struct array *array)
{
	struct member *lost = NULL;
	size_t losses = 0;

	list_each (member, &array->members)
		if (member->state == MEMBER_FAULTY && member->last_slot == NO_SLOT) {
			lost = member;
			losses++;
		}
	if (losses != 1 || array->vacancies.count != 1 || array->vacancies.items[0].last_disk.path[0])
		return;
	lost->last_slot = array->vacancies.items[0].slot;
	list_clear(&array->vacancies);
}

static void recall_retired(json_object *slot_history, struct array *array)
{
	json_each (entry, json_at(slot_history, "retired")) {
		const struct disk disk = document_disk(entry, "disk");
		const bool is_back = list_any(member, &array->members, disk_matches(&member->disk, &disk));

		if (!is_back)
			*list_add(&array->retired) = disk;
	}
	json_each (entry, json_at(slot_history, "members"))
		if ((json_flag_at(entry, "given_up") ||
		     was_succeeded(array, entry, (int)json_number_at(entry, "slot"))) &&
		    !is_attached(slot_history, array, entry))
			*list_add(&array->retired) = document_disk(entry, "disk");
}

/* Parsing would be a noticeable part of the status of a healthy array. */
static bool has_news_for(const struct array *array, const char *line)
{
	if (list_any(member, &array->members, member->state == MEMBER_FAULTY || member->disk.gone))
		return true;
	return array->vacancies.count || strstr(line, "\"retiring\":true") || strstr(line, "\"given_up\"") ||
	       strstr(line, "\"retired\"");
}

void slot_history_recall(struct array *array, bool may_wait)
{
	if (!has_slot_history(array))
		return;

	AUTO(text_free) struct text line = read_line(&array->uuid, may_wait);
	AUTO(json_free)
	json_object *slot_history = has_news_for(array, text_string(&line)) ? parse_line(&line) : NULL;

	list_each (member, &array->members)
		recall_member(slot_history, array, member);
	recall_retired(slot_history, array);
	array_find_vacancies(array);
	list_each (vacancy, &array->vacancies)
		recall_vacancy(slot_history, array, vacancy);
	pair_lone_loss(array);
}
