/* Reads an array that may be changing shape. */
#include "grow/op_run.h"

#include "engine/gather.h"
#include "md/md.h"
#include "model/checksums.h"
#include "os/clock.h"
#include "plan/metadata.h"

#include <unistd.h>

#define SETTLE_TIMEOUT_MS 5000

int grow_find_array(const struct uuid *uuid, struct array *array, struct error *err)
{
	struct backoff backoff = backoff_for(SETTLE_TIMEOUT_MS);
	const struct strbuf node = strbuf("%s", array->node);

	array_free(array);
	if (!node.text[0] || gather_node(node.text, array, err) < 0 || !uuid_equal(&array->uuid, uuid)) {
		array_free(array);
		TRY(gather_array(uuid_text(uuid).text, array, err));
	}
	/* A snapshot is not atomic: it may show an idle array with the shape from before a reshape's end. */
	for (bool is_steady = false; !is_steady;) {
		AUTO(array_free) struct array earlier = TAKE(*array);

		TRY(gather_node(earlier.node, array, err));
		is_steady = array->reshaping || (array->sync.phase != SYNC_STARTING && !earlier.reshaping &&
						 earlier.sync.action == array->sync.action);
		is_steady = is_steady || !backoff_wait(&backoff);
	}
	if (array->state == ARRAY_INACTIVE) {
		array_check_changeable(array, err);
		return -ENOENT;
	}
	return 0;
}

static void assume_enlarged(const member_room_list *rooms, struct device *device)
{
	const struct member_room *room = list_find(each, rooms, disk_same(&each->disk, &device->disk));
	const struct integrity integrity = device->disk.checksums.integrity;

	if (!room || !room->wanted_sectors)
		return;
	device->disk = disk_bare(&device->disk);
	device->disk.sectors = room->wanted_sectors;
	if (integrity.mode)
		device->disk = disk_through(&device->disk, &integrity);
}

int grow_snapshot_take(struct grow_snapshot *snapshot, bool has_backup_place, struct error *err)
{
	const struct array *array = &snapshot->array;
	AUTO(strings_free) string_list paths = { 0 };

	list_each (member, &array->members)
		if (member_has_data_area(member))
			strings_add(&paths, member->disk.path);
	TRY(gather_devices(&paths, PROBE_SUPERS, &snapshot->members, err));
	list_each (device, &snapshot->members)
		assume_enlarged(&snapshot->rooms, device);
	/* A mapping does not grow with its disk until it is told to. */
	list_each (member, &snapshot->array.members)
		list_each (device, &snapshot->members)
			if (disk_same(&device->disk, &member->disk))
				member->disk.sectors = device->disk.sectors;
	list_each (device, &snapshot->waiting)
		TRY(device_expect_checksums(device, array_checksums(array), 0, err));
	if (gather_peer(array, &snapshot->peer, &snapshot->bitmap, err) < 0) {
		/* Once every device has grown, superblocks at the end are found only by the kernel. */
		if (array->metadata != METADATA_NATIVE || array->version > SUPER_1_0)
			return -EIO;
		snapshot->peer = (struct super){ .version = array->version,
						 .uuid = array->uuid,
						 .shape = array->shape,
						 .new_shape = array->shape,
						 .used_sectors = array->used_sectors };
	}
	/* The last stage may have made it clustered. The plan refuses an array that was so before. */
	TRY(super_check_understood(&snapshot->peer, err));
	snapshot->facts = (struct member_facts){
		.array = array,
		.members = &snapshot->members,
		.peer = &snapshot->peer,
		.waiting = &snapshot->waiting,
		.has_backup_place = has_backup_place,
		.lacks_bitmap_location = !md_has_bitmap_location(array->node),
	};
	md_get_u64(array->node, "stripe_cache_size", &snapshot->facts.stripe_cache);
	TRY(grow_point_of(&snapshot->facts, &snapshot->point, err));
	snapshot->point.unsynced |= array_is_syncing(array);
	return 0;
}

void grow_snapshot_free(struct grow_snapshot *snapshot)
{
	array_free(&snapshot->array);
	devices_free(&snapshot->members);
	devices_free(&snapshot->waiting);
	list_clear(&snapshot->rooms);
}
