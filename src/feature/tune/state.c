#include "tune/state.h"

#include "base/units.h"
#include "os/file.h"
#include "state/document.h"

#include <unistd.h>

#define VERSION 1
#define LIMIT (4 * KIB)

static char *path_of(const struct array *array)
{
	return state_dir_path(STATE_RUNTIME, strbuf("tuning-%s", array->node).text);
}

void tuning_note_store(const struct array *array, const struct tuning_note *note)
{
	AUTO_FREE char *path = path_of(array);
	AUTO(json_free) json_object *document = document_new(VERSION);
	bool any = false;

	document_set_uuid(document, "uuid", &array->uuid);
	json_set_bool(document, "held_back", note->held_back);
	json_set_bool(document, "by_other_work", note->by_other_work);
	for (enum knob knob = 0; knob < KNOBS; knob++) {
		json_set_u64(document, knob_name(knob), note->values[knob]);
		any |= note->values[knob] != 0;
	}

	const char *line = json_line(document);

	/* Without it, status only has less to say. */
	if (any)
		file_replace(path, line, strlen(line), 0644, IGNORED);
	else
		unlink(path);
}

struct tuning_note tuning_note_read(const struct array *array)
{
	AUTO_FREE char *path = path_of(array);
	AUTO(text_free) struct text text = { 0 };
	AUTO(json_free) json_object *document = NULL;
	struct tuning_note note = { 0 };

	if (file_read(path, LIMIT, &text, IGNORED) < 0 ||
	    document_parse(text_string(&text), text.length, VERSION, &document, IGNORED) < 0)
		return note;

	const struct uuid uuid = document_uuid(document, "uuid");

	if (!uuid_equal(&uuid, &array->uuid))
		return note;
	note.held_back = json_flag_at(document, "held_back");
	note.by_other_work = json_flag_at(document, "by_other_work");
	for (enum knob knob = 0; knob < KNOBS; knob++)
		note.values[knob] = json_count_at(document, knob_name(knob));
	return note;
}
