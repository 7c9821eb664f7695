#include "alert/history.h"

#include "base/json.h"
#include "base/units.h"
#include "state/paths.h"

#define FOLDER "events"
/* Each file is small, since only replacing it whole is safe on a full or hung filesystem. */
#define FILE_BYTES (64 * KIB)
#define KEPT_FILES 64
#define READ_LIMIT (4 * MIB)

static struct strbuf file_name(uint64_t number)
{
	return strbuf("%06" PRIu64 ".jsonl", number);
}

static int find_latest(uint64_t *number, struct text *content, struct error *err)
{
	AUTO(strings_free) string_list names = { 0 };

	/* With part of the list, a number could be used twice. */
	if (state_list(FOLDER, &names, err) != 0)
		return -EIO;
	if (names.count)
		TRY(state_read(FOLDER, names.items[names.count - 1], READ_LIMIT, content, NULL, err));
	*number = MAX(names.count ? strtoull(names.items[names.count - 1], NULL, 10) : 0, 1);
	return 0;
}

int history_append(json_object *event, struct error *err)
{
	static uint64_t number;
	static struct text content;
	const struct strbuf id = strbuf("\"id\":\"%s\"", json_text_at(event, "id"));

	if (!number)
		TRY(find_latest(&number, &content, err));
	if (!strstr(text_string(&content), id.text)) {
		if (content.length >= FILE_BYTES) {
			text_free(&content);
			if (++number > KEPT_FILES)
				state_remove(FOLDER, file_name(number - KEPT_FILES).text, IGNORED);
		}
		text_addf(&content, "%s\n", json_line(event));
	}
	return state_store(FOLDER, file_name(number).text, content.data, content.length, NULL, err);
}

int history_read(string_list *lines, struct error *err)
{
	AUTO(strings_free) string_list names = { 0 };
	const int listed = state_list(FOLDER, &names, err);

	if (listed < 0 || (listed && !names.count))
		return -EIO;
	list_each (name, &names) {
		AUTO(text_free) struct text content = { 0 };
		const int result = state_read(FOLDER, *name, READ_LIMIT, &content, NULL, err);

		if (result < 0 && result != -ENOENT)
			return result;
		strings_split(lines, text_string(&content), "\n");
	}
	return 0;
}
