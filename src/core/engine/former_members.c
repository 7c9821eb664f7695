#include "engine/former_members.h"

#include "block/disk.h"
#include "block/stack.h"
#include "model/drive.h"
#include "model/replacement.h"

static bool lacks_a_disk(const struct array *array)
{
	if (list_any(member, &array->members, member->disk.gone))
		return true;
	return array->vacancies.count || array->state == ARRAY_INACTIVE;
}

/* A name is no evidence: the next disk to be plugged in gets it. */
static bool is_known_as(const struct disk *disk, const struct disk *lost)
{
	return lost->gone && *disk_own_serial(disk) && *disk_own_serial(lost) && disk_matches(disk, lost) &&
	       disk->sectors == lost->sectors;
}

/* The list of all disks has sizes in whole KiB. */
static bool has_size_of_a_loss(const struct disk *listed, const loss_list *losses)
{
	return list_any(lost, losses, (*lost)->sectors / 2 == listed->sectors / 2);
}

static bool is_free(const struct disk *disk)
{
	AUTO(layers_free) layer_list holders = stack_holders(disk->name);

	return !holders.count;
}

static bool has_stayed(const struct array *array, const struct disk *disk)
{
	return list_any(vacancy, &array->vacancies,
			vacancy->connection && disk_matches(&vacancy->last_disk, disk) &&
				vacancy->connection == disk_connection(disk));
}

/* udev's record decides; where there is none, the slot history does. */
static bool was_member(const struct array *array, const loss_list *losses, struct disk *disk)
{
	const struct disk listed = *disk;
	const struct strbuf word = disk_property(listed.number, "ID_FS_UUID");
	struct uuid uuid;

	/* udev knows no UUID of a volume. */
	if (word.text[0] && !array_is_volume(array))
		return uuid_parse(word.text, &uuid) && uuid_equal(&uuid, &array->uuid) &&
		       disk_by_name(listed.name, disk);
	if (!has_size_of_a_loss(&listed, losses) || !disk_by_name(listed.name, disk))
		return false;
	return list_any(lost, losses, is_known_as(disk, *lost));
}

void former_members_recall(struct array *array)
{
	if (!lacks_a_disk(array) || uuid_is_null(&array->uuid))
		return;

	AUTO(losses_free) loss_list losses = array_losses(array);
	AUTO(disk_list_free) disk_list disks = { 0 };

	(void)disk_list_all(&disks, IGNORED);
	list_each (disk, &disks)
		if (!array_member_on(array, disk) && was_member(array, &losses, disk) && !disk->gone &&
		    is_free(disk) && !array_retired(array, disk))
			*list_add(&array->former_members) =
				(struct former_member){ *disk, has_stayed(array, disk) };
}
