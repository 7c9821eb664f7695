#include "state/roster.h"

#include "state/document.h"
#include "sys/clock.h"

#define ROSTER_FOLDER "rosters"
#define ROSTER_VERSION 1

static bool has_roster(const struct array *array)
{
	return array->state != ARRAY_INACTIVE && !uuid_is_null(&array->uuid);
}

static json_object *read_roster(const struct uuid *array)
{
	json_object *roster = NULL;
	struct error ignored;

	document_read(ROSTER_FOLDER, uuid_text(array).text, ROSTER_VERSION, &roster, &ignored);
	return roster;
}

static void add_entry(json_object *roster, int slot, const struct disk *disk, bool is_retiring)
{
	json_object *entry = json_add_item(roster, "members");

	json_set_i64(entry, "slot", slot);
	document_set_disk(entry, "disk", disk);
	json_set_bool(entry, "retiring", is_retiring);
}

void roster_remember(const struct array *array)
{
	if (!has_roster(array))
		return;

	AUTO(json_free) json_object *stored = read_roster(&array->uuid);
	AUTO(json_free) json_object *roster = document_new(ROSTER_VERSION);
	struct error ignored;

	json_set_raw(roster, "boot", boot_id());
	json_set_raw(roster, "name",
		     json_text_at(stored, "name")[0] ? json_text_at(stored, "name") : array->name);
	list_each (member, &array->members)
		add_entry(roster, member->last_slot, &member->disk,
			  member->state == MEMBER_REPLACED ||
				  (member->wants_replacement && !member->write_error));
	list_each (vacancy, &array->vacancies)
		if (vacancy->last_disk.path[0])
			add_entry(roster, vacancy->slot, &vacancy->last_disk, false);
	if (!json_object_equal(stored, roster))
		document_store(ROSTER_FOLDER, uuid_text(&array->uuid).text, roster, NULL, &ignored);
}

struct phrase roster_name(const struct uuid *array)
{
	AUTO(json_free) json_object *roster = read_roster(array);

	return phrase("%s", json_text_at(roster, "name"));
}

/* Kernel names change from boot to boot, and naming the wrong disk gets the wrong one pulled. */
static json_object *entry_of(json_object *roster, const struct disk *disk)
{
	const bool same_boot = streq(json_text_at(roster, "boot"), boot_id());

	json_each (entry, json_at(roster, "members")) {
		const struct disk known = document_disk(entry, "disk");

		if (disk_own_serial(disk)[0] && disk_own_serial(&known)[0]
			    ? streq(disk->serial, known.serial) && disk->start_sector == known.start_sector
			    : same_boot && streq(disk->name, known.name))
			return entry;
	}
	return NULL;
}

static void recall_member(json_object *roster, const struct array *array, struct member *member)
{
	json_object *entry = entry_of(roster, &member->disk);
	const int64_t slot = json_number_at(entry, "slot");

	if (!entry)
		return;
	if (member->disk.gone) {
		const dev_t mapping = member->disk.number;

		member->disk = document_disk(entry, "disk");
		member->disk.number = member->disk.whole = mapping;
		member->disk.gone = true;
	}
	if (member->state != MEMBER_FAULTY)
		return;
	if (member->last_slot == NO_SLOT && slot >= 0 && slot < array_slots(array))
		member->last_slot = (int)slot;
	if (json_flag_at(entry, "retiring") && array_slot_holder(array, member->last_slot))
		member->state = MEMBER_REPLACED;
}

static bool is_attached(json_object *roster, const struct array *array, const json_object *entry)
{
	list_each (member, &array->members)
		if (entry_of(roster, &member->disk) == entry)
			return true;
	return false;
}

static void recall_vacancy(json_object *roster, const struct array *array, struct vacancy *vacancy)
{
	json_each (entry, json_at(roster, "members"))
		if (json_number_at(entry, "slot") == vacancy->slot && !is_attached(roster, array, entry)) {
			vacancy->last_disk = document_disk(entry, "disk");
			vacancy->last_disk.gone = true;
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

void roster_recall(struct array *array)
{
	bool has_losses = array->vacancies.count > 0;

	list_each (member, &array->members)
		has_losses |= member->state == MEMBER_FAULTY || member->disk.gone;
	if (!has_losses || !has_roster(array))
		return;

	AUTO(json_free) json_object *roster = read_roster(&array->uuid);

	list_each (member, &array->members)
		if (member->state == MEMBER_FAULTY || member->disk.gone)
			recall_member(roster, array, member);
	array_find_vacancies(array);
	list_each (vacancy, &array->vacancies)
		recall_vacancy(roster, array, vacancy);
	pair_lone_loss(array);
}
