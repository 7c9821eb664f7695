#include "state/containers.h"

#include "base/hash.h"
#include "base/units.h"
#include "state/document.h"

#include <sys/stat.h>

#define FOLDER "containers"
#define VERSION 1
#define RECORD_MAX_BYTES MIB

/* sysfs gives a folder a new inode each time that it is made. */
static uint64_t inode_of(const char *node, const char *entry)
{
	struct stat status;

	return stat(strbuf("/sys/block/%s/md/%s", node, entry).text, &status) == 0 ? status.st_ino : 0;
}

static uint64_t attachment_of(const struct array *array, const char *name)
{
	return inode_of(array->node, strbuf("dev-%s", name).text);
}

/* It differs at each start of a volume that has redundancy, and is 0 for any other. */
static uint64_t instance_of(const struct array *volume)
{
	return inode_of(volume->node, "sync_action");
}

static uint64_t hash_text(struct strbuf text)
{
	return hash_string(text.text);
}

/* A sum, as order is no part of it. Nor are UUIDs, as mdadm lets only root read its map. */
static uint64_t stamp_of(const struct array *container)
{
	uint64_t stamp = 0;

	list_each (member, &container->members)
		stamp += hash_text(strbuf("%" PRIu64 " %d", attachment_of(container, member->disk.name),
					  member->disk.gone));
	list_each (volume, &container->volumes)
		list_each (member, &volume->members)
			stamp += hash_text(strbuf("%" PRIu32 " %" PRIu64 " %d", volume->external.index,
						  attachment_of(volume, member->disk.name), member->state));
	return stamp >> 1;
}

static struct text read_line(const struct array *container)
{
	struct text line = { 0 };

	state_read_shared(FOLDER, container->node, RECORD_MAX_BYTES, false, &line, NULL, IGNORED);
	return line;
}

/* Only a failure takes a disk out of a volume that runs on. */
static bool has_left(const struct array *container, json_object *entry)
{
	json_each (use, json_at(entry, "serves"))
		list_each (volume, &container->volumes)
			if (json_count_at(use, "instance") == instance_of(volume) &&
			    !volume_member_named(volume, json_text_at(entry, "name")))
				return true;
	return json_flag_at(entry, "has_left");
}

static void recall_disk(const struct array *container, json_object *entry, struct container_facts *facts)
{
	struct disk_fact fact = { .has_left = has_left(container, entry) };
	const char *state = json_text_at(entry, "state");

	STRING_SET(fact.name, json_text_at(entry, "name"));
	if (json_count_at(entry, "attachment") != attachment_of(container, fact.name))
		return;
	fact.state = fact.has_left || streq(state, "faulty") ? MEMBER_FAULTY
		     : streq(state, "spare")                 ? MEMBER_SPARE
							     : MEMBER_IN_SYNC;
	*list_add(&facts->disks) = fact;
	json_each (use, json_at(entry, "fits")) {
		struct spare_fit *fit = list_add(&facts->fits);

		STRING_SET(fit->name, fact.name);
		fit->volume = (uint32_t)json_count_at(use, "volume");
	}
}

static struct stopped_volume recall_volume(json_object *entry)
{
	struct stopped_volume volume = {
		.index = (uint32_t)json_count_at(entry, "index"),
		.uuid = document_uuid(entry, "uuid"),
		.missing_slots = (uint32_t)json_count_at(entry, "missing"),
		.has_enough = json_flag_at(entry, "has_enough"),
		.is_dirty = json_flag_at(entry, "dirty"),
	};

	STRING_SET(volume.name, json_text_at(entry, "name"));
	return volume;
}

bool container_facts_recall(const struct array *container, struct container_facts *facts)
{
	AUTO(text_free) struct text line = read_line(container);
	AUTO(json_free) json_object *record = NULL;

	if (!line.length || document_parse(text_string(&line), line.length, VERSION, &record, IGNORED) < 0)
		return false;
	json_each (entry, json_at(record, "disks"))
		recall_disk(container, entry, facts);
	if (json_count_at(record, "stamp") != stamp_of(container))
		return false;
	facts->uuid = document_uuid(record, "uuid");
	json_each (entry, json_at(record, "volumes"))
		*list_add(&facts->volumes) = recall_volume(entry);
	return true;
}

static void add_disk(json_object *record, const struct array *container, const struct disk_fact *fact,
		     const struct container_facts *facts)
{
	json_object *entry = json_add_item(record, "disks");

	json_set_raw(entry, "name", fact->name);
	json_set_u64(entry, "attachment", attachment_of(container, fact->name));
	json_set_raw(entry, "state", member_state_name(&(struct member){ .state = fact->state }));
	json_set_bool(entry, "has_left", fact->has_left);
	list_each (volume, &container->volumes)
		if (volume_member_named(volume, fact->name) && instance_of(volume))
			json_set_u64(json_add_item(entry, "serves"), "instance", instance_of(volume));
	list_each (fit, &facts->fits)
		if (streq(fit->name, fact->name))
			json_set_u64(json_add_item(entry, "fits"), "volume", fit->volume);
}

static void add_volume(json_object *record, const struct stopped_volume *volume, bool is_running)
{
	json_object *entry = json_add_item(record, "volumes");

	json_set_u64(entry, "index", volume->index);
	json_set_raw(entry, "name", volume->name);
	document_set_uuid(entry, "uuid", &volume->uuid);
	json_set_u64(entry, "missing", volume->missing_slots);
	json_set_bool(entry, "has_enough", volume->has_enough);
	json_set_bool(entry, "dirty", volume->is_dirty && !is_running);
}

void container_facts_remember(const struct array *container, const struct container_facts *facts)
{
	AUTO(json_free) json_object *record = document_new(VERSION);
	AUTO(text_free) struct text old = read_line(container);

	json_set_u64(record, "stamp", stamp_of(container));
	document_set_uuid(record, "uuid", &facts->uuid);
	list_each (fact, &facts->disks)
		add_disk(record, container, fact, facts);
	list_each (known, &facts->volumes)
		add_volume(record, known,
			   list_any(volume, &container->volumes, volume->external.index == known->index));
	if (!streq(text_string(&old), json_line(record)))
		state_share(FOLDER, container->node, json_line(record), COPY_RUNTIME, NULL, IGNORED);
}
