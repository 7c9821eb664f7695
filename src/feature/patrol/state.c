#include "patrol/state.h"

#include "engine/hooks.h"
#include "scrub/model_inspection.h"
#include "state/document.h"

#define FOLDER "patrol"
#define FILE_NAME "disks.json"
#define VERSION 1
/* Far from any overflow. */
#define LARGEST ((uint64_t)1 << 54)

static uint64_t bounded(json_object *entry, const char *key)
{
	return MIN(json_count_at(entry, key), LARGEST);
}

patrol_list patrols_load(bool may_wait)
{
	AUTO(json_free) json_object *document = document_read_shared(FOLDER, FILE_NAME, VERSION, may_wait);
	patrol_list patrols = { 0 };

	json_each (entry, json_at(document, "disks")) {
		struct patrol *patrol = list_add(&patrols);

		*patrol = (struct patrol){
			.disk = document_disk(entry, "disk"),
			.array = document_uuid(entry, "array"),
			.known_since = (int64_t)bounded(entry, "known_since"),
			.seen = (int64_t)bounded(entry, "seen"),
			.finished = (int64_t)bounded(entry, "finished"),
			.position = bounded(entry, "position"),
		};
		json_each (block, json_at(entry, "unreadable"))
			if (patrol->unreadable.count < PATROL_MOST_BAD)
				*list_add(&patrol->unreadable) =
					(struct extent){ bounded(block, "sector"),
							 MIN(bounded(block, "sectors"),
							     PATROL_BLOCK_SECTORS) };
	}
	return patrols;
}

int patrols_store(const patrol_list *patrols, struct error *err)
{
	AUTO(json_free) json_object *document = document_new(VERSION);

	list_each (patrol, patrols) {
		json_object *entry = json_add_item(document, "disks");

		document_set_disk(entry, "disk", &patrol->disk);
		document_set_uuid(entry, "array", &patrol->array);
		json_set_i64(entry, "known_since", patrol->known_since);
		json_set_i64(entry, "seen", patrol->seen);
		json_set_i64(entry, "finished", patrol->finished);
		json_set_u64(entry, "position", patrol->position);
		list_each (extent, &patrol->unreadable) {
			json_object *block = json_add_item(entry, "unreadable");

			json_set_u64(block, "sector", extent->start);
			json_set_u64(block, "sectors", extent->length);
		}
	}
	return state_share(FOLDER, FILE_NAME, json_line(document), COPY_BOTH, NULL, err);
}

static void patrol_recall(struct array *array, bool may_wait)
{
	if (!list_any(member, &array->members, member_needs_patrol(array, member)))
		return;

	AUTO(patrols_free) patrol_list patrols = patrols_load(may_wait);

	list_each (member, &array->members) {
		struct patrol *patrol =
			member_needs_patrol(array, member) ? patrol_find(&patrols, array, member) : NULL;

		if (!patrol)
			continue;
		member->patrolled = patrol->finished;
		member->uncorrected_reads = (uint32_t)extents_sectors(&patrol->unreadable);
		extents_free(&member->unreadable);
		member->unreadable = TAKE(patrol->unreadable);
		extents_merge(&member->unreadable, SIZE_MAX);
	}
}

ARRAY_HOOKS(.recall = patrol_recall);
