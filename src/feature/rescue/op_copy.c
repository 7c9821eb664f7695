/* The saved copy of each array's superblocks, for the day when they are gone. */
#include "base/hash.h"
#include "engine/gather.h"
#include "os/clock.h"
#include "rescue/op.h"
#include "rescue/state.h"

uint64_t metadata_copy_stamp(const struct array *array)
{
	const uint64_t figures[] = { array->used_sectors, array->consistency, array->reshaping,
				     array->version };
	uint64_t stamp = hash_add(hash_of(&array->shape, sizeof(array->shape)), figures, sizeof(figures));

	stamp = hash_add(stamp, &array->uuid, sizeof(array->uuid));

	list_each (member, &array->members) {
		const uint64_t place[] = { (uint64_t)member->slot, member->data_offset, member->data_sectors,
					   member->disk.sectors };
		const char *identity =
			disk_own_serial(&member->disk)[0] ? member->disk.serial : member->disk.path;

		if (member_carries_data(member))
			stamp = hash_add(hash_add(stamp, place, sizeof(place)), identity, strlen(identity));
	}
	return stamp;
}

static bool is_up_to_date(const struct array *array)
{
	AUTO(strings_free) string_list names = { 0 };

	metadata_copy_list(&names, IGNORED);
	list_each (name, &names) {
		AUTO(saved_supers_free) struct saved_supers copy = { 0 };

		if (after_prefix(*name, uuid_text(&array->uuid).text) &&
		    metadata_copy_read(*name, &copy, IGNORED) == 0 &&
		    copy.stamp == metadata_copy_stamp(array))
			return true;
	}
	return false;
}

/* A member that has left may be needed again, until another has its slot. */
static void keep_former_members(struct saved_supers *copy)
{
	AUTO(saved_supers_free) struct saved_supers former = { 0 };

	if (metadata_copy_read(metadata_copy_name(&copy->members.items[0].super).text, &former, IGNORED) < 0)
		return;
	list_each (member, &former.members)
		if (!super_slot_filled(&copy->members.items[0].super, super_role(&member->super)) &&
		    super_role(&member->super) < super_slots(&copy->members.items[0].super))
			*list_add(&copy->members) = *member;
}

int op_copy_metadata(const struct array *array, struct error *err)
{
	AUTO(saved_supers_free)
	struct saved_supers copy = { .time = clock_seconds(), .stamp = metadata_copy_stamp(array) };
	AUTO(strings_free) string_list paths = { 0 };
	AUTO(devices_free) device_list devices = { 0 };
	bool is_lagging = false;

	if (array->state == ARRAY_INACTIVE || array->metadata != METADATA_NATIVE ||
	    uuid_is_null(&array->uuid) || array_is_trial(array) || is_up_to_date(array))
		return 0;
	list_each (member, &array->members)
		if (member_carries_data(member))
			strings_add(&paths, member->disk.path);
	TRY(gather_devices(&paths, PROBE_SUPERS, &devices, err));
	list_each (device, &devices) {
		const struct found_super *found = device_super(device, &array->uuid);

		if (!found || found->verdict != SUPER_SOUND)
			continue;
		/* The kernel writes superblocks just after it shows a change; the next call gets them. */
		if ((found->super.features & FEATURE_RECOVERY) ||
		    !shape_equal(&found->super.shape, &array->shape) ||
		    super_role(&found->super) != array_member_on(array, &device->disk)->slot)
			is_lagging = true;

		*list_add(&copy.members) =
			(struct saved_super){ .disk = device->disk, .super = found->super };
	}
	if (!copy.members.count)
		return 0;
	keep_former_members(&copy);
	copy.stamp = is_lagging ? 0 : copy.stamp;
	TRY(metadata_copy_store(&copy, err));
	return is_lagging;
}
