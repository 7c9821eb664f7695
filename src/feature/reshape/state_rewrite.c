#include "reshape/state_rewrite.h"

#include "state/document.h"

#define FOLDER "rewrite"
#define VERSION 1
#define MOST_BYTES 1024

int owed_rewrite_store(const struct uuid *array, int64_t shift, struct error *err)
{
	AUTO(json_free) json_object *document = document_new(VERSION);

	json_set_i64(document, "shift", shift);
	return state_share(FOLDER, uuid_text(array).text,
			   json_object_to_json_string_ext(document, JSON_C_TO_STRING_PLAIN), COPY_BOTH, NULL,
			   err);
}

void owed_rewrite_recall(struct array *array, bool may_wait)
{
	AUTO(text_free) struct text text = { 0 };
	AUTO(json_free) json_object *document = NULL;
	const bool has_bad_blocks = list_any(member, &array->members, member->bad_blocks.count > 0);

	if (has_bad_blocks && level_has_parity(array->shape.level) && !array->reshaping &&
	    state_read_shared(FOLDER, uuid_text(&array->uuid).text, MOST_BYTES, may_wait, &text, NULL,
			      IGNORED) == 0 &&
	    document_parse(text_string(&text), text.length, VERSION, &document, IGNORED) == 0)
		array->damage.owed_shift = json_number_at(document, "shift");
}

void owed_rewrite_remove(const struct uuid *array)
{
	state_remove(FOLDER, uuid_text(array).text, IGNORED);
}
