#include "alert/memory.h"

#include "base/units.h"
#include "state/document.h"
#include "sys/clock.h"
#include "sys/json_read.h"

#define FOLDER "monitor"
#define USUAL_FILE "state.jsonl"
#define OTHER_FILE "later.jsonl"
#define VERSION 1
#define READ_LIMIT (128 * MIB)

static const char *state_word(enum member_state state)
{
	return member_state_name(&(struct member){ .state = state });
}

static void save_member(json_object *line, const struct member *member, uint64_t attachment)
{
	json_object *entry = field_append(line, "members");

	field_set_disk(entry, "disk", &member->disk);
	field_set_text(entry, "state", state_word(member->state));
	field_set_i64(entry, "slot", member->last_slot);
	field_set_u64(entry, "attachment", attachment);
	if (member->disk.gone)
		field_set_bool(entry, "gone", true);
	if (member->write_error)
		field_set_bool(entry, "write_error", true);
	if (member->wants_replacement)
		field_set_bool(entry, "wants_replacement", true);
	if (member->read_errors)
		field_set_u64(entry, "read_errors", member->read_errors);
	if (member->bad_blocks.count)
		field_set_u64(entry, "bad_sectors", member_bad_sectors(member));
}

/* Nothing that changes by itself is stored, so an idle monitor writes nothing. */
static void save_observation(struct text *out, const struct observation *observation)
{
	AUTO(json_free) json_object *line = json_new();
	const struct array *array = &observation->array;

	field_set_text(line, "array", observation->key);
	field_set_uuid(line, "uuid", &array->uuid);
	field_set_text(line, "node", array->node);
	field_set_text(line, "name", array->name);
	field_set_text(line, "link", array->link);
	field_set_text(line, "level", level_name(array->shape.level));
	field_set_u64(line, "slots", array_slots(array));
	field_set_bool(line, "other_boot", observation->other_boot);
	field_set_bool(line, "filling", observation->is_filling);
	field_set_text(line, "working", sync_action_name(observation->working));
	field_set_u64(line, "percent", observation->percent_told);
	for (size_t i = 0; i < array->members.count; i++)
		save_member(line, &array->members.items[i],
			    i < observation->attachments.count ? observation->attachments.items[i] : 0);
	list_each (vacancy, &array->vacancies) {
		json_object *entry = field_append(line, "vacancies");

		field_set_i64(entry, "slot", vacancy->slot);
		field_set_disk(entry, "disk", &vacancy->last_disk);
	}
	text_addf(out, "%s\n", document_line(line));
}

char *memory_text(const observation_list *observations, const struct desk *desk)
{
	struct text text = { 0 };

	text_addf(&text, "{\"version\":%d,\"boot\":\"%s\"}\n", VERSION, boot_id());
	list_each (observation, observations)
		if (observation->array.state != ARRAY_INACTIVE)
			save_observation(&text, observation);
	desk_save(desk, &text);
	return text_take(&text);
}

static int slot_of(json_object *entry)
{
	const int64_t slot = field_i64(entry, "slot");

	return slot >= 0 && slot < MAX_MEMBERS ? (int)slot : NO_SLOT;
}

static void load_member(struct observation *observation, json_object *entry)
{
	struct member *member = list_add(&observation->array.members);

	*member = (struct member){
		.disk = field_disk(entry, "disk"),
		.state = MEMBER_STALE,
		.last_slot = slot_of(entry),
		.write_error = field_bool(entry, "write_error"),
		.wants_replacement = field_bool(entry, "wants_replacement"),
		.read_errors = (uint32_t)field_u64(entry, "read_errors"),
	};
	member->disk.gone = field_bool(entry, "gone");
	while (member->state > MEMBER_IN_SYNC &&
	       !streq(state_word(member->state), field_text(entry, "state")))
		member->state--;
	member->slot = member->state == MEMBER_FAULTY || member->state == MEMBER_REPLACED ? NO_SLOT
											  : member->last_slot;
	if (field_u64(entry, "bad_sectors"))
		list_add(&member->bad_blocks)->length = field_u64(entry, "bad_sectors");
	*list_add(&observation->attachments) = field_u64(entry, "attachment");
}

static void load_observation(struct memory *memory, json_object *line)
{
	struct observation *observation = list_add(&memory->observations);
	struct array *array = &observation->array;
	const uint64_t slots = field_u64(line, "slots");

	STRING_SET(observation->key, field_text(line, "array"));
	STRING_SET(array->node, field_text(line, "node"));
	STRING_SET(array->device, phrase("/dev/%s", array->node).text);
	STRING_SET(array->name, field_text(line, "name"));
	STRING_SET(array->link, field_text(line, "link"));
	array->uuid = field_uuid(line, "uuid");
	array->state = ARRAY_CLEAN;
	array->shape.disks = (uint32_t)MIN(slots, MAX_MEMBERS);
	if (!level_parse(field_text(line, "level"), &array->shape.level))
		array->shape.level = LEVEL_UNKNOWN;
	array->new_shape = array->shape;
	observation->other_boot = memory->other_boot || field_bool(line, "other_boot");
	observation->is_filling = field_bool(line, "filling");
	observation->working = sync_action_parse(field_text(line, "working"));
	observation->percent_told = (uint32_t)field_u64(line, "percent");
	field_each (entry, line, "members")
		load_member(observation, entry);
	field_each (entry, line, "vacancies")
		*list_add(&array->vacancies) = (struct vacancy){ slot_of(entry), field_disk(entry, "disk") };
}

int memory_parse(const char *text, struct memory *memory, struct desk *desk, struct error *err)
{
	AUTO(document_free) json_object *head = NULL;
	AUTO_FREE char *copy = xstrdup(text);

	TRY(document_parse(text, strcspn(text, "\n"), VERSION, &head, err));
	if (memory)
		memory->other_boot = !streq(field_text(head, "boot"), boot_id());
	for (char *rest = copy; rest;) {
		AUTO(json_release) json_object *line = json_parse_object(strsep(&rest, "\n"));

		if (memory && json_at(line, "array"))
			load_observation(memory, line);
		else if (memory || json_at(line, "alert"))
			desk_load_line(desk, line);
	}
	return 0;
}

static int load_file(const char *name, struct memory *memory, struct desk *desk, struct error *err)
{
	AUTO(text_free) struct text text = { 0 };
	struct stored where;

	TRY(state_read(FOLDER, name, READ_LIMIT, &text, &where, err));
	if (memory_parse(text_string(&text), memory, desk, err) < 0)
		return error_prefix(err, "cannot read %s", printable(where.path.text).text);
	return 0;
}

int memory_load(struct memory *memory, struct desk *desk, struct error *err)
{
	const bool has_other = load_file(OTHER_FILE, memory, desk, &(struct error){ 0 }) == 0;
	const int result = load_file(USUAL_FILE, has_other ? NULL : memory, desk, err);
	const bool is_lost = result == -ENOENT || (result < 0 && streq(err->code, "damaged-state"));

	memory->is_displaced = result < 0 && !is_lost;
	memory->has_leftover = has_other && !memory->is_displaced;
	return result == -ENOENT ? 0 : result;
}

int memory_store(const char *text, bool is_displaced, bool has_leftover, struct stored *where,
		 struct error *err)
{
	TRY(state_store(FOLDER, is_displaced ? OTHER_FILE : USUAL_FILE, text, strlen(text), where, err));
	return has_leftover ? state_remove(FOLDER, OTHER_FILE, err) : 0;
}

void memory_free(struct memory *memory)
{
	observations_free(&memory->observations);
}
