#include "base/units.h"
#include "status/view_container.h"
#include "status/view_examine.h"
#include "view/array_json.h"

static void add_array_keys(json_object *object, const struct super *super)
{
	json_object *empty = json_list(object, "empty_slots");

	json_add_shape(object, &super->shape);
	json_set_u64(object, "member_used_bytes", BYTES(super->used_sectors));
	json_set_u64_if(object, "recorded_block_bytes", super->logical_block_bytes,
			super->logical_block_bytes);
	json_set_bool(object, "shared", super->is_shared);
	json_set_bool(object, "clustered", super->features & FEATURE_CLUSTERED);
	json_set_time(object, "created", super->created);
	json_set_time(object, "updated", super->updated);
	json_set_u64(object, "events", super->events);
	json_set_bool(object, "clean", super->resync_offset == RESYNC_DONE);
	json_set_text(object, "consistency", consistency_name(super_consistency(super)));
	json_set(object, "reshape",
		 super->features & FEATURE_RESHAPE ? json_reshape(&super->new_shape, super->reshape_position)
						   : NULL);
	for (uint32_t slot = 0; slot < super_slots(super); slot++)
		if (!super_slot_filled(super, slot))
			json_append(empty, json_object_new_uint64(slot));
}

static void add_member_keys(json_object *object, const struct super *super)
{
	const uint16_t role = super_role(super);

	json_set_uuid(object, "device_uuid", &super->device_uuid);
	json_set_text(object, "role", role_is_slot(role) ? "active" : role_text(role).text);
	json_set_u64_if(object, "slot", role_is_slot(role), role);
	json_set_u64(object, "offset_bytes", BYTES(super->super_offset));
	json_set_u64(object, "data_offset_bytes", BYTES(super->data_offset));
	json_set_u64(object, "new_data_offset_bytes", BYTES(super->new_data_offset));
	json_set_u64(object, "data_bytes", BYTES(super->data_sectors));
	json_set_u64_if(object, "rebuilt_bytes", super->features & FEATURE_RECOVERY,
			BYTES(super->recovery_offset));
	json_set_bool(object, "write_mostly", super->write_mostly);
	json_set_bool(object, "failfast", super->failfast);
	json_set_bool(object, "foreign_byte_order", super->foreign_endian);
}

static void add_extras(json_object *object, const struct member_extras *extras)
{
	json_set(object, "bitmap", NULL);
	if (extras->has_bitmap) {
		json_object *bitmap = json_set_object(object, "bitmap");

		json_set_bool(bitmap, "lockless", bitmap_is_lockless(&extras->bitmap));
		json_set_u64(bitmap, "chunk_bytes", extras->bitmap.chunk_bytes);
		json_set_u64(bitmap, "chunks", bitmap_chunks(&extras->bitmap));
		json_set_u64(bitmap, "dirty_chunks", extras->dirty_chunks);
		json_set_u64(bitmap, "events_cleared", extras->bitmap.events_cleared);
	}
	json_set_extents(object, "bad_blocks", &extras->bad_blocks);
	json_set_strings(object, "problems", &extras->problems);
}

static json_object *json_super(const struct found_super *found)
{
	json_object *object = json_new();

	json_set_text(object, "verdict", super_verdict_name(found->verdict));
	json_set_text(object, "why", found->why.text);
	json_set_text(object, "metadata", super_version_name(found->super.version));
	json_set_text(object, "name", found->super.name);
	json_set_uuid(object, "uuid", &found->super.uuid);
	if (found->verdict != SUPER_DAMAGED) {
		add_array_keys(object, &found->super);
		add_member_keys(object, &found->super);
	}
	return object;
}

void json_add_contents(json_object *object, const struct device *device)
{
	json_object *contents = json_list(object, "contents");

	list_each (content, &device->contents) {
		json_object *entry = json_append(contents, json_new());

		json_set_text(entry, "type", content->type);
		json_set_text(entry, "label", content->label);
		json_set_text(entry, "partition", content->partition);
		json_set_text(entry, "text", content_text(content).text);
	}
	json_set_text(object, "in_use", device->holder.text);
}

json_object *json_examined(const struct device *device, const struct member_extras *extras)
{
	json_object *object = json_new();

	json_add_disk(object, &device->disk);
	json_set_u64(object, "size_bytes", BYTES(disk_bare(&device->disk).sectors));
	json_add_checksums(object, &device->disk);
	json_set_text(object, "read_error", device->read_error ? errno_text(device->read_error) : NULL);
	json_add_contents(object, device);
	json_set(object, "container", device->container ? json_found_container(device->container) : NULL);

	json_object *supers = json_list(object, "superblocks");

	list_each (found, &device->supers) {
		json_object *entry = json_append(supers, json_super(found));

		if (found == device_super(device, NULL))
			add_extras(entry, extras);
	}
	return object;
}

json_object *json_member_set(const struct member_set *member_set, const struct array *running)
{
	const int redundancy = member_set_redundancy(member_set);
	json_object *object = json_new();

	json_set_text(object, "name", array_short_name(member_set->freshest->name));
	json_set_text(object, "device", running ? running->device : NULL);
	json_set_uuid(object, "uuid", &member_set->freshest->uuid);
	json_add_shape(object, &member_set->freshest->shape);
	json_set_bool(object, "whole", member_set_is_whole(member_set));
	json_set_u64_if(object, "redundancy", redundancy >= 0, (uint64_t)redundancy);
	list_each (candidate, &member_set->candidates) {
		json_object *member = json_add_item(object, "members");

		json_add_disk(member, &candidate->device->disk);
		json_set_u64_if(member, "slot", candidate->slot != NO_SLOT, (uint64_t)candidate->slot);
		json_set_text(member, "standing", freshness_name(candidate->freshness));
		json_set_u64(member, "events", candidate->super->events);
	}
	return object;
}
