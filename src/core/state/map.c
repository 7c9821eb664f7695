#include "state/map.h"

#include "base/units.h"
#include "os/file.h"
#include "state/paths.h"

#include <unistd.h>

#define MAP_MAX_BYTES (4 * MIB)

/* The file holds the UUID as four words of this machine, which for 1.x is not the order that is printed. */
static struct uuid reorder(const struct map_entry *entry)
{
	const bool swaps = __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ && after_prefix(entry->metadata, "1.");

	return swaps ? uuid_swap_words(&entry->uuid) : entry->uuid;
}

void map_parse(const char *text, map_list *map)
{
	AUTO(strings_free) string_list lines = { 0 };

	strings_split(&lines, text, "\n");
	list_each (line, &lines) {
		struct map_entry entry = { 0 };
		char *rest = *line;
		const char *node = strsep(&rest, " "), *metadata = strsep(&rest, " "),
			   *uuid = strsep(&rest, " ");

		if (!uuid || !STRING_SET(entry.node, node) || !STRING_SET(entry.metadata, metadata) ||
		    !uuid_parse(uuid, &entry.uuid) || !STRING_SET(entry.path, rest ?: ""))
			continue;
		entry.uuid = reorder(&entry);
		*list_add(map) = entry;
	}
}

map_list map_read(void)
{
	AUTO_FREE char *path = state_dir_path(STATE_MDADM, "map");
	AUTO(text_free) struct text text = { 0 };
	map_list map = { 0 };

	if (file_read(path, MAP_MAX_BYTES, &text, IGNORED) == 0)
		map_parse(text_string(&text), &map);
	return map;
}

const struct map_entry *map_find(const map_list *map, const char *node)
{
	return list_find(entry, map, streq(entry->node, node));
}

void map_free(map_list *map)
{
	list_clear(map);
}

static void add_line(struct text *text, const struct map_entry *entry)
{
	const struct uuid uuid = reorder(entry);

	text_addf(text, "%s %s %s %.*s\n", entry->node, entry->metadata, uuid_text(&uuid).text,
		  (int)strcspn(entry->path, "\n"), entry->path);
}

/* The lines of the other arrays that still exist. */
static struct text lines_without(const map_list *map, const map_list *leaving)
{
	struct text text = { 0 };

	list_each (entry, map)
		if (!map_find(leaving, entry->node) &&
		    access(strbuf("/sys/block/%s", entry->node).text, F_OK) == 0)
			add_line(&text, entry);
	return text;
}

static int store(const struct text *text, struct error *err)
{
	AUTO_FREE char *path = state_dir_path(STATE_MDADM, "map");

	/* Readable by all, so that status knows the names without root. */
	return file_replace(path, text_string(text), text->length, 0644, err);
}

int map_set(const map_list *entries, struct error *err)
{
	AUTO(map_free) map_list map = map_read();
	AUTO(text_free) struct text text = lines_without(&map, entries);

	list_each (entry, entries)
		add_line(&text, entry);
	return store(&text, err);
}

int map_remove(const char *node, struct error *err)
{
	AUTO(map_free) map_list map = map_read();
	struct map_entry leaving = { 0 };

	if (!map_find(&map, node))
		return 0;
	STRING_SET(leaving.node, node);

	AUTO(text_free) struct text text = lines_without(&map, &(map_list){ &leaving, 1, 1 });

	return store(&text, err);
}
