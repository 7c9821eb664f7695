#include "state/stopped.h"

#include "base/units.h"
#include "os/file.h"
#include "state/document.h"

#include <unistd.h>

#define FOLDER "stopped"
#define VERSION 1
#define MARK_MAX_BYTES (4 * KIB)

static char *mark_path(const struct uuid *array)
{
	return state_dir_path(STATE_RUNTIME, strbuf(FOLDER "/%s", uuid_text(array).text).text);
}

void stopped_mark(const struct array *array)
{
	AUTO(json_free) json_object *mark = document_new(VERSION);

	json_set_raw(mark, "name", array->name);
	json_set_raw(mark, "node", array->node);
	json_set_raw(mark, "link", array->link);
	json_set_bool(mark, "shared", array_is_shared(array));
	if (!uuid_is_null(&array->uuid))
		state_share(FOLDER, uuid_text(&array->uuid).text, json_line(mark), COPY_RUNTIME, NULL,
			    IGNORED);
}

bool stopped_is_marked(const struct uuid *array)
{
	AUTO_FREE char *path = mark_path(array);

	return access(path, F_OK) == 0;
}

void stopped_unmark(const struct uuid *array)
{
	AUTO_FREE char *path = mark_path(array);

	if (stopped_is_marked(array))
		unlink(path);
}

array_list stopped_list(void)
{
	AUTO_FREE char *folder = state_dir_path(STATE_RUNTIME, FOLDER);
	AUTO(strings_free) string_list names = { 0 };
	array_list arrays = { 0 };

	directory_list(folder, &names, IGNORED);
	list_each (name, &names) {
		AUTO(text_free) struct text text = { 0 };
		AUTO(json_free) json_object *mark = NULL;
		struct array array = { .state = ARRAY_INACTIVE, .shape.level = LEVEL_UNKNOWN };

		if (!uuid_parse(*name, &array.uuid) ||
		    state_read_shared(FOLDER, *name, MARK_MAX_BYTES, false, &text, NULL, IGNORED) < 0 ||
		    document_parse(text_string(&text), text.length, VERSION, &mark, IGNORED) < 0)
			continue;
		STRING_SET(array.name, json_text_at(mark, "name"));
		STRING_SET(array.node, json_text_at(mark, "node"));
		STRING_SET(array.device, strbuf("/dev/%s", array.node).text);
		STRING_SET(array.link, json_text_at(mark, "link"));
		array.sharing.kind = json_flag_at(mark, "shared") ? SHARING_UNGUARDED : SHARING_NONE;
		*list_add(&arrays) = array;
	}
	return arrays;
}
