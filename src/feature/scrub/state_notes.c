/* The scrub record of a shared array goes from host to host on its members, where there is little room. */
#include "scrub/state.h"

#include "base/json.h"
#include "engine/hooks.h"
#include "os/file.h"

#include <json-c/json_object_iterator.h>

#define LEAST_HISTORY 3

/* An absent key reads as zero. */
static json_object *without_zeros(json_object *value)
{
	if (json_object_is_type(value, json_type_array)) {
		json_object *list = json_object_new_array();

		json_each (item, value)
			json_append(list, without_zeros(item));
		return list;
	}
	if (!json_object_is_type(value, json_type_object))
		return json_object_get(value);

	json_object *object = json_new();
	const struct json_object_iterator end = json_object_iter_end(value);

	for (struct json_object_iterator at = json_object_iter_begin(value);
	     !json_object_iter_equal(&at, &end); json_object_iter_next(&at)) {
		json_object *field = json_object_iter_peek_value(&at);

		if (json_object_get_boolean(field) || json_object_is_type(field, json_type_array))
			json_set(object, json_object_iter_peek_name(&at), without_zeros(field));
	}
	return object;
}

static bool fits(const struct scrub *scrub, char *notes, size_t size)
{
	AUTO_FREE char *line = scrub_encode(scrub);
	AUTO(json_free) json_object *whole = json_parse_object(line);
	AUTO(json_free) json_object *brief = without_zeros(whole);

	return strlen(json_line(brief)) < size && string_copy(notes, size, json_line(brief));
}

/* Joins neighbours two by two, so that damage is overstated and never forgotten. */
static void coarsen_findings(mismatch_range_list *findings)
{
	for (size_t i = 0; i + 1 < findings->count; i++) {
		struct mismatch_range *first = &findings->items[i];
		const struct mismatch_range second = first[1];
		const uint64_t start = MIN(first->start, second.start);

		*first = (struct mismatch_range){
			start, MAX(first->start + first->length, second.start + second.length) - start,
			first->sectors + second.sectors, first->healed && second.healed,
			first->located && second.located
		};
		list_remove(findings, i + 1);
	}
}

static void coarsen_extents(extent_list *extents)
{
	for (size_t i = 0; i + 1 < extents->count; i++) {
		struct extent *first = &extents->items[i];
		const uint64_t start = MIN(first->start, first[1].start);

		*first = (struct extent){
			start, MAX(first->start + first->length, first[1].start + first[1].length) - start
		};
		list_remove(extents, i + 1);
	}
}

static void give_notes(const struct uuid *array, char *notes, size_t size)
{
	/* After the first time, any change is in /run. */
	static bool has_read;
	AUTO(scrub_free) struct scrub scrub = { 0 };
	const bool may_wait = !has_read;

	has_read = true;
	if (scrub_load(array, may_wait, &scrub, IGNORED) < 0 || !scrub.known_since)
		return;
	while (!fits(&scrub, notes, size)) {
		if (scrub.history.count > LEAST_HISTORY) {
			for (size_t surplus = (scrub.history.count - LEAST_HISTORY + 3) / 4; surplus--;)
				list_remove(&scrub.history, 0);
			continue;
		}
		coarsen_findings(&scrub.findings);
		coarsen_findings(&scrub.pass.findings);
		coarsen_extents(&scrub.inspection.exposed);
		coarsen_extents(&scrub.inspection.doubtful);
		scrub.inspection.unreadable.count -= scrub.inspection.unreadable.count / 2;
		if (scrub.findings.count + scrub.pass.findings.count + scrub.inspection.exposed.count +
			    scrub.inspection.doubtful.count + scrub.inspection.unreadable.count <=
		    5) {
			fits(&scrub, notes, size);
			return;
		}
	}
}

static void take_notes(const struct uuid *array, const char *notes)
{
	AUTO(scrub_free) struct scrub scrub = { .uuid = *array };
	AUTO_CLOSE int lock = scrub_lock(IGNORED);

	if (lock >= 0 && scrub_decode(notes, &scrub, IGNORED) == 0)
		scrub_save(&scrub, NULL, IGNORED);
}

ARRAY_HOOKS(.give_notes = give_notes, .take_notes = take_notes);
