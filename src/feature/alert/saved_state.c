#include "alert/saved_state.h"

#include "base/units.h"
#include "os/clock.h"
#include "state/document.h"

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
	json_object *entry = json_add_item(line, "members");

	document_set_disk(entry, "disk", &member->disk);
	json_set_raw(entry, "state", state_word(member->state));
	json_set_i64(entry, "slot", member->last_slot);
	json_set_u64(entry, "attachment", attachment);
	if (member->disk.gone)
		json_set_bool(entry, "gone", true);
	if (member->write_error)
		json_set_bool(entry, "write_error", true);
	if (member->wants_replacement)
		json_set_bool(entry, "wants_replacement", true);
	if (member->read_errors)
		json_set_u64(entry, "read_errors", member->read_errors);
	if (member->bad_blocks.count)
		json_set_u64(entry, "bad_sectors", member_bad_sectors(member));
}

/* Nothing that changes by itself is stored, so an idle monitor writes nothing. */
static void save_observation(struct text *out, const struct observation *observation)
{
	AUTO(json_free) json_object *line = json_new();
	const struct array *array = &observation->array;

	json_set_raw(line, "array", observation->key);
	document_set_uuid(line, "uuid", &array->uuid);
	json_set_raw(line, "node", array->node);
	json_set_raw(line, "name", array->name);
	json_set_raw(line, "link", array->link);
	json_set_raw(line, "level", level_name(array->shape.level));
	json_set_u64(line, "slots", array_slots(array));
	json_set_bool(line, "other_boot", observation->other_boot);
	json_set_bool(line, "filling", observation->is_filling);
	json_set_raw(line, "working", sync_action_name(observation->working));
	json_set_u64(line, "percent", observation->percent_told);
	for (size_t i = 0; i < array->members.count; i++)
		save_member(line, &array->members.items[i],
			    i < observation->attachments.count ? observation->attachments.items[i] : 0);
	list_each (vacancy, &array->vacancies) {
		json_object *entry = json_add_item(line, "vacancies");

		json_set_i64(entry, "slot", vacancy->slot);
		document_set_disk(entry, "disk", &vacancy->last_disk);
	}
	text_addf(out, "%s\n", json_line(line));
}

char *saved_state_text(const observation_list *observations, const struct router *router)
{
	struct text text = { 0 };

	text_addf(&text, "{\"version\":%d,\"boot\":\"%s\"}\n", VERSION, boot_id());
	list_each (observation, observations)
		if (observation->array.state != ARRAY_INACTIVE)
			save_observation(&text, observation);
	router_save(router, &text);
	return text_take(&text);
}

static int slot_of(json_object *entry)
{
	const int64_t slot = json_number_at(entry, "slot");

	return slot >= 0 && slot < MAX_MEMBERS ? (int)slot : NO_SLOT;
}

static void load_member(struct observation *observation, json_object *entry)
{
	struct member *member = list_add(&observation->array.members);

	*member = (struct member){
		.disk = document_disk(entry, "disk"),
		.state = MEMBER_STALE,
		.last_slot = slot_of(entry),
		.write_error = json_flag_at(entry, "write_error"),
		.wants_replacement = json_flag_at(entry, "wants_replacement"),
		.read_errors = (uint32_t)json_count_at(entry, "read_errors"),
	};
	member->disk.gone = json_flag_at(entry, "gone");
	while (member->state > MEMBER_IN_SYNC &&
	       !streq(state_word(member->state), json_text_at(entry, "state")))
		member->state--;
	member->slot = member->state == MEMBER_FAULTY || member->state == MEMBER_REPLACED ? NO_SLOT
											  : member->last_slot;
	if (json_count_at(entry, "bad_sectors"))
		list_add(&member->bad_blocks)->length = json_count_at(entry, "bad_sectors");
	*list_add(&observation->attachments) = json_count_at(entry, "attachment");
}

static void load_observation(struct saved_state *saved, json_object *line)
{
	struct observation *observation = list_add(&saved->observations);
	struct array *array = &observation->array;
	const uint64_t slots = json_count_at(line, "slots");

	STRING_SET(observation->key, json_text_at(line, "array"));
	STRING_SET(array->node, json_text_at(line, "node"));
	STRING_SET(array->device, strbuf("/dev/%s", array->node).text);
	STRING_SET(array->name, json_text_at(line, "name"));
	STRING_SET(array->link, json_text_at(line, "link"));
	array->uuid = document_uuid(line, "uuid");
	array->state = ARRAY_CLEAN;
	array->shape.disks = (uint32_t)MIN(slots, MAX_MEMBERS);
	if (!level_parse(json_text_at(line, "level"), &array->shape.level))
		array->shape.level = LEVEL_UNKNOWN;
	array->new_shape = array->shape;
	observation->other_boot = saved->other_boot || json_flag_at(line, "other_boot");
	observation->is_filling = json_flag_at(line, "filling");
	observation->working = sync_action_parse(json_text_at(line, "working"));
	observation->percent_told = (uint32_t)json_count_at(line, "percent");
	json_each (entry, json_at(line, "members"))
		load_member(observation, entry);
	observation_index_members(observation);
	json_each (entry, json_at(line, "vacancies"))
		*list_add(&array->vacancies) =
			(struct vacancy){ .slot = slot_of(entry), .last_disk = document_disk(entry, "disk") };
}

int saved_state_parse(const char *text, struct saved_state *saved, struct router *router, struct error *err)
{
	AUTO(json_free) json_object *head = NULL;
	AUTO_FREE char *copy = xstrdup(text);

	TRY(document_parse(text, strcspn(text, "\n"), VERSION, &head, err));
	if (saved)
		saved->other_boot = !streq(json_text_at(head, "boot"), boot_id());
	for (char *rest = copy; rest;) {
		AUTO(json_free) json_object *line = json_parse_object(strsep(&rest, "\n"));

		if (saved && json_at(line, "array"))
			load_observation(saved, line);
		else if (saved || json_at(line, "alert"))
			router_load_line(router, line);
	}
	return 0;
}

static int load_file(const char *name, struct saved_state *saved, struct router *router, struct error *err)
{
	AUTO(text_free) struct text text = { 0 };
	struct stored where;

	TRY(state_read(FOLDER, name, READ_LIMIT, &text, &where, err));
	if (saved_state_parse(text_string(&text), saved, router, err) < 0)
		return error_prefix(err, "cannot read %s", printable(where.path.text).text);
	return 0;
}

int saved_state_load(struct saved_state *saved, struct router *router, struct error *err)
{
	const bool has_other = load_file(OTHER_FILE, saved, router, IGNORED) == 0;
	const int result = load_file(USUAL_FILE, has_other ? NULL : saved, router, err);
	const bool is_lost = result == -ENOENT || (result < 0 && code_is(err->code, CODE_DAMAGED_STATE));

	saved->is_displaced = result < 0 && !is_lost;
	saved->has_other_file = has_other && !saved->is_displaced;
	return result == -ENOENT ? 0 : result;
}

int saved_state_store(const char *text, bool is_displaced, bool has_other_file, struct stored *where,
		      struct error *err)
{
	TRY(state_store(FOLDER, is_displaced ? OTHER_FILE : USUAL_FILE, text, strlen(text), where, err));
	return has_other_file ? state_remove(FOLDER, OTHER_FILE, err) : 0;
}

void saved_state_free(struct saved_state *saved)
{
	observations_free(&saved->observations);
}
