#include "view/array_json.h"

#include "base/units.h"
#include "model/checksums.h"
#include "os/clock.h"

static void set_slot(json_object *object, const char *key, int slot)
{
	json_set_u64_if(object, key, slot != NO_SLOT, (uint64_t)slot);
}

void json_add_disk(json_object *object, const struct disk *disk)
{
	json_set_text(object, "device", disk->path);
	json_set_text(object, "serial", disk->serial);
	json_set_text(object, "model", disk->model);
	json_set_text(object, "stable_path", disk->stable_path);
}

void json_add_checksums(json_object *object, const struct disk *disk)
{
	json_set_text(object, "checksums",
		      disk_checksums(disk) ? checksum_mode_name(disk_checksums(disk)) : NULL);
}

void json_add_shape(json_object *object, const struct shape *shape)
{
	json_set_text(object, "level", shape->level == LEVEL_UNKNOWN ? NULL : level_name(shape->level));
	json_set_text(object, "layout", layout_name(shape->level, shape->layout).text);
	json_set_u64_if(object, "chunk_bytes", level_is_striped(shape->level), BYTES(shape->chunk_sectors));
	json_set_u64(object, "slots", shape->disks);
}

static json_object *member_object(const struct member *member, const char *state)
{
	json_object *object = json_new();

	json_add_disk(object, &member->disk);
	set_slot(object, "slot", member->slot);
	set_slot(object, "last_slot", member->last_slot);
	json_set_text(object, "state", state);
	json_set_bool(object, "write_mostly", member->write_mostly);
	json_set_bool(object, "failfast", member->failfast);
	json_set_bool(object, "slow", member->slowness.is_slow);
	json_set_bool(object, "being_replaced", member->is_being_replaced);
	json_set_bool(object, "replacement", member->is_replacement);
	json_set_u64(object, "read_errors", member->read_errors);
	json_add_checksums(object, &member->disk);
	json_set_u64_if(object, "checksum_errors", disk_checksums(&member->disk),
			member->checksum_errors.count);
	return object;
}

json_object *json_member(const struct member *member)
{
	return member_object(member, member_state_name(member));
}

/* The same keys, for a slot that has no member: its state is "missing", and the disk is the last known. */
static json_object *json_vacancy(const struct vacancy *vacancy)
{
	const struct member absent = {
		.disk = vacancy->last_disk,
		.slot = vacancy->slot,
		.last_slot = vacancy->slot,
	};

	return member_object(&absent, "missing");
}

json_object *json_array_identity(const struct array *array)
{
	json_object *object = json_new();

	json_set_text(object, "name", array->name);
	json_set_text(object, "device", array->device);
	json_set_uuid(object, "uuid", &array->uuid);
	return object;
}

json_object *json_sync(const struct sync *sync)
{
	static const char *const phases[] = {
		[SYNC_RUNNING] = "running",
		[SYNC_STARTING] = "starting",
		[SYNC_DELAYED] = "delayed",
		[SYNC_PENDING] = "pending",
	};

	if (sync->action == SYNC_IDLE)
		return NULL;

	json_object *object = json_new();
	const int64_t eta = sync_eta_seconds(sync);

	json_set_text(object, "action", sync_action_name(sync->action));
	json_set_text(object, "phase", phases[sync->phase]);
	json_set_u64(object, "done_bytes", BYTES(sync->done_sectors));
	json_set_u64(object, "total_bytes", BYTES(sync->total_sectors));
	json_set_u64(object, "bytes_per_second", sync->bytes_per_second);
	json_set_u64_if(object, "eta_seconds", eta >= 0, (uint64_t)eta);
	json_set_time(object, "end_time", eta >= 0 ? clock_seconds() + eta : 0);
	return object;
}

static void add_volume(json_object *object, const char *name, const char *device, const struct uuid *uuid,
		       uint32_t index)
{
	json_object *entry = json_add_item(object, "volumes");

	json_set_text(entry, "name", name);
	json_set_text(entry, "device", device);
	json_set_uuid(entry, "uuid", uuid);
	json_set_u64(entry, "index", index);
}

/* NULL for a native array. */
static json_object *json_firmware(const struct array *array)
{
	const struct external *external = &array->external;

	if (array->metadata != METADATA_EXTERNAL)
		return NULL;

	json_object *object = json_new(), *container = json_set_object(object, "container");

	json_set_text(container, "name", array_container_name(array));
	json_set_text(container, "device", strbuf("/dev/%s", external->container).text);
	json_set_uuid(container, "uuid", &external->container_uuid);
	json_set_text(object, "format", external->format);
	json_set_text(object, "role", array_is_volume(array) ? "volume" : "container");
	json_set_u64_if(object, "index", array_is_volume(array), external->index);
	json_set_bool(object, "held", external->is_held);
	json_set_text(object, "metadata_monitor",
		      external->mdmon == PRESENCE_RUNNING   ? "running"
		      : external->mdmon == PRESENCE_UNKNOWN ? NULL
		      : array_needs_mdmon(array)            ? "missing"
							    : "not-needed");
	json_set_bool(object, "writers_wait",
		      external->writers_wait ||
			      list_any(volume, &array->volumes, volume->external.writers_wait));
	json_list(object, "volumes");
	list_each (volume, &array->volumes)
		add_volume(object, volume->name, volume->device, &volume->uuid, volume->external.index);
	list_each (volume, &external->stopped)
		add_volume(object, volume->name, NULL, &volume->uuid, volume->index);
	return object;
}

json_object *json_array(const struct array *array, const struct verdict *verdict)
{
	json_object *object = json_array_identity(array);
	const struct member *least = array_least_checked(array);

	json_set_text(object, "path", array_path(array));
	json_add_shape(object, &array->shape);
	if (array_is_container(array))
		json_set_text(object, "level", array_level_name(array));
	json_set(object, "firmware", json_firmware(array));
	json_set_text(object, "health", health_name(verdict->health));
	json_set_u64(object, "redundancy", (uint64_t)verdict->redundancy);
	json_set_text(object, "data", data_state_name(verdict->data));
	json_set_u64(object, "lost_bytes", BYTES(verdict->lost_sectors));
	json_set_u64(object, "damaged_bytes", BYTES(verdict->damaged_sectors));
	json_set_text(object, "meaning", verdict->meaning.text);
	json_set_text(object, "command", verdict->command.text);
	json_set_text(object, "state", array_state_name(array->state));
	json_set_u64(object, "size_bytes", BYTES(array->sectors));
	json_set(object, "sync", json_sync(&array->sync));
	json_set_text(object, "checksums", array_checksums_name(array));
	json_set_u64(object, "checksums_pending_bytes", least ? BYTES(least->unchecked_sectors) : 0);
	json_set_bool(object, "shared", array_is_shared(array));
	json_set_text(object, "owner", array->sharing.owner);
	json_set(object, "nodes", NULL);
	for (uint32_t i = 0; i < array->sharing.node_count; i++)
		json_append(json_list(object, "nodes"), json_object_new_int64(array->sharing.nodes[i]));

	json_object *members = json_list(object, "members");
	json_object *vacancies = json_list(object, "vacancies");

	list_each (member, &array->members)
		json_append(members, json_member(member));
	list_each (vacancy, &array->vacancies)
		json_append(vacancies, json_vacancy(vacancy));
	json_add_notices(object, "faults", &verdict->faults);
	json_add_notices(object, "notices", &verdict->notices);
	return object;
}

static void add_member_geometry(json_object *object, const struct member *member)
{
	json_set_u64_if(object, "size_bytes", member->disk.sectors, BYTES(disk_bare(&member->disk).sectors));
	json_set_u64_if(object, "block_bytes", member->disk.block_bytes, member->disk.block_bytes);
	json_set_u64(object, "data_offset_bytes", BYTES(member->data_offset));
	json_set_u64(object, "data_bytes", BYTES(member->data_sectors));
	json_set_bool(object, "write_error", member->write_error);
	json_set_extents(object, "bad_blocks", &member->bad_blocks);
}

const char *array_metadata_name(const struct array *array)
{
	if (array->metadata == METADATA_NATIVE)
		return super_version_name(array->version);
	return array->metadata == METADATA_NONE ? "none" : "external";
}

json_object *json_reshape(const struct shape *new_shape, uint64_t position)
{
	json_object *object = json_new();

	json_add_shape(object, new_shape);
	json_set_u64(object, "position_bytes", BYTES(position));
	return object;
}

json_object *json_array_detail(const struct array *array, const struct verdict *verdict)
{
	json_object *object = json_array(array, verdict);
	json_object *members = json_list(object, "members");

	json_set_text(object, "metadata", array_metadata_name(array));
	json_set_u64(object, "member_used_bytes", BYTES(array->used_sectors));
	json_set_u64_if(object, "block_bytes", array->block_bytes, array->block_bytes);
	json_set_bool(object, "block_size_recorded", array->records_block_size);
	json_set_text(object, "consistency", consistency_name(array->consistency));
	json_set_bool(object, "bitmap_lockless", array->has_lockless_bitmap);
	json_set_u64_if(object, "bitmap_chunk_bytes", array->bitmap_chunk_bytes, array->bitmap_chunk_bytes);
	json_set_bool(object, "needs_resync", array->needs_resync);
	json_set_bool(object, "frozen", array->frozen);
	json_set_u64(object, "mismatch_bytes", BYTES(array_mismatch_sectors(array)));
	json_set(object, "reshape",
		 array->reshaping ? json_reshape(&array->new_shape, array->reshape_position) : NULL);
	for (size_t i = 0; i < array->members.count; i++)
		add_member_geometry(json_object_array_get_idx(members, i), &array->members.items[i]);
	return object;
}

json_object *json_notice(const struct finding *notice)
{
	json_object *object = json_new();

	json_set_text(object, "code", notice->code);
	json_set_text(object, "message", notice->message);
	json_set_text(object, "command", notice->command);
	return object;
}

void json_add_notices(json_object *object, const char *key, const finding_list *notices)
{
	json_object *list = json_list(object, key);

	list_each (notice, notices)
		json_append(list, json_notice(notice));
}

void json_set_extents(json_object *object, const char *key, const extent_list *sectors)
{
	json_object *list = json_list(object, key);

	list_each (extent, sectors) {
		json_object *entry = json_append(list, json_new());

		json_set_u64(entry, "offset_bytes", BYTES(extent->start));
		json_set_u64(entry, "length_bytes", BYTES(extent->length));
	}
}
