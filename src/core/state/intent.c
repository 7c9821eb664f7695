#include "state/intent.h"

#include "md/md.h"
#include "state/document.h"

#define FOLDER "intent"
#define VERSION 1

static struct intent load(const struct uuid *array, bool may_wait)
{
	AUTO(json_free)
	json_object *document = document_recall(FOLDER, uuid_text(array).text, VERSION, may_wait);

	return (struct intent){
		.expected_members = (uint32_t)MIN(json_count_at(document, "expected_members"), MAX_MEMBERS),
		.is_unlisted = json_flag_at(document, "unlisted"),
		.is_own = json_flag_at(document, "own"),
		.is_building = json_flag_at(document, "building"),
		.is_growing = json_flag_at(document, "growing"),
		.least_redundancy = (int)MIN(json_count_at(document, "least_redundancy"), MAX_MEMBERS),
		.keeps_vacancy = json_flag_at(document, "keeps_vacancy"),
	};
}

struct intent intent_read(const struct uuid *array)
{
	return load(array, true);
}

static bool is_in_first_sync(const char *node)
{
	AUTO(json_free) json_object *note = document_read_shared(FOLDER, node, VERSION, false);
	const char *instance = json_text_at(note, "instance");

	return *instance && streq(instance, md_instance(node).text);
}

void intent_recall(struct array *array, bool may_wait)
{
	if (array->state == ARRAY_INACTIVE)
		return;
	if (array_empty_slots(array) && !uuid_is_null(&array->uuid))
		array->intent = load(&array->uuid, may_wait);
	array->intent.is_first_sync = array->needs_resync && is_in_first_sync(array->node);
}

int intent_store(const struct uuid *array, const struct intent *intent, struct error *err)
{
	AUTO(json_free) json_object *document = document_new(VERSION);

	if (!intent->expected_members && !intent->is_growing && !intent->is_building &&
	    !intent->is_unlisted && !intent->is_own)
		return state_remove(FOLDER, uuid_text(array).text, err);
	json_set_u64(document, "expected_members", intent->expected_members);
	json_set_bool(document, "unlisted", intent->is_unlisted);
	json_set_bool(document, "own", intent->is_own);
	json_set_bool(document, "building", intent->is_building);
	json_set_bool(document, "growing", intent->is_growing);
	json_set_u64(document, "least_redundancy", (uint64_t)intent->least_redundancy);
	json_set_bool(document, "keeps_vacancy", intent->keeps_vacancy);
	return state_share(FOLDER, uuid_text(array).text, json_line(document), COPY_BOTH, NULL, err);
}

void intent_note_first_sync(const char *node)
{
	AUTO(json_free) json_object *note = document_new(VERSION);

	json_set_raw(note, "instance", md_instance(node).text);
	state_share(FOLDER, node, json_line(note), COPY_RUNTIME, NULL, IGNORED);
}

void intent_end_grow(const struct uuid *array, bool only_vacancy)
{
	struct intent intent = intent_read(array);

	if ((!intent.is_growing && !intent.is_building) || (only_vacancy && !intent.keeps_vacancy))
		return;
	intent.is_growing = intent.is_building = intent.keeps_vacancy = false;
	intent_store(array, &intent, IGNORED);
}
