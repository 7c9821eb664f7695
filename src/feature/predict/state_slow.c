#include "predict/state_slow.h"

#include "engine/hooks.h"
#include "model/drive.h"
#include "state/document.h"

#define SLOW_FOLDER "slow"
#define LATENCY_FOLDER "latency"
#define VERSION 1
/* A disk that has left keeps the mark in its superblock, and may come back with it. */
#define MOST_ABSENT 16

static bool is_about(json_object *entry, const struct member *member)
{
	const struct disk known = document_disk(entry, "disk");

	return disk_matches(&known, &member->disk);
}

static json_object *read_record(const char *folder, const struct uuid *array, bool may_wait)
{
	return document_read_shared(folder, uuid_text(array).text, VERSION, may_wait);
}

void slow_recall(struct array *array, bool may_wait)
{
	if (array->state == ARRAY_INACTIVE)
		return;

	/* Only a mark that may be ours is worth a look at /var. */
	AUTO(json_free)
	json_object *record =
		read_record(SLOW_FOLDER, &array->uuid,
			    may_wait && list_any(member, &array->members, member->write_mostly));

	json_each (entry, json_at(record, "members"))
		list_each (member, &array->members)
			if (is_about(entry, member))
				member->slowness = (struct slowness){
					.is_slow = true,
					.is_steered = json_flag_at(entry, "steered") && member->write_mostly,
					.latency_us = json_count_at(entry, "latency_microseconds"),
					.peers_latency_us =
						json_count_at(entry, "peers_latency_microseconds"),
				};
}

ARRAY_HOOKS(.recall = slow_recall);

int slow_remember(const struct array *array, struct error *err)
{
	AUTO(json_free) json_object *old = read_record(SLOW_FOLDER, &array->uuid, true);
	AUTO(json_free) json_object *record = document_new(VERSION);
	size_t absent = 0;

	list_each (member, &array->members) {
		if (!member->slowness.is_slow)
			continue;

		json_object *entry = json_add_item(record, "members");

		document_set_disk(entry, "disk", &member->disk);
		json_set_bool(entry, "steered", member->slowness.is_steered);
		json_set_u64(entry, "latency_microseconds", member->slowness.latency_us);
		json_set_u64(entry, "peers_latency_microseconds", member->slowness.peers_latency_us);
	}
	json_each (entry, json_at(old, "members"))
		if (json_flag_at(entry, "steered") &&
		    !list_any(member, &array->members, is_about(entry, member)) && absent++ < MOST_ABSENT)
			json_append(json_list(record, "members"), json_object_get(entry));
	return state_share(SLOW_FOLDER, uuid_text(&array->uuid).text, json_line(record), COPY_BOTH, NULL,
			   err);
}

bool slow_prime(const struct uuid *array)
{
	AUTO(json_free) json_object *current = read_record(SLOW_FOLDER, array, false);
	AUTO(json_free) json_object *persistent = current ? NULL : read_record(SLOW_FOLDER, array, true);

	return persistent && state_share(SLOW_FOLDER, uuid_text(array).text, json_line(persistent),
					 COPY_RUNTIME, NULL, IGNORED) == 0;
}

void latency_remember(const struct array *array)
{
	AUTO(json_free) json_object *record = document_new(VERSION);
	json_object *members = json_set_object(record, "microseconds");

	list_each (member, &array->members)
		json_set_u64(members, member->disk.name, member->latency_us);
	state_share(LATENCY_FOLDER, uuid_text(&array->uuid).text, json_line(record), COPY_RUNTIME, NULL,
		    IGNORED);
}

void latency_recall(struct array *array)
{
	AUTO(json_free) json_object *record = read_record(LATENCY_FOLDER, &array->uuid, false);

	list_each (member, &array->members)
		member->latency_us = json_count_at(json_at(record, "microseconds"), member->disk.name);
}
