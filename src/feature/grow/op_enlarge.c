/* The room behind the partitions that members lie on. */
#include "grow/op_run.h"

#include "base/units.h"
#include "block/disk.h"
#include "block/partitions.h"
#include "block/stack.h"
#include "model/drive.h"

/* Less is not worth a note. */
#define LEAST_GAIN_SECTORS SECTORS(8 * MIB)
#define LEAST_GAIN_SHARE 8

static uint64_t room_by_table(const struct disk *disk)
{
	AUTO(partition_table_free) struct partition_table table = { 0 };
	struct disk whole;

	if (disk->number == disk->whole || !disk_by_number(disk->whole, &whole) ||
	    table_read(&whole, &table, IGNORED) <= 0)
		return disk->sectors;

	const struct partition *own = table_partition_at(&table, BYTES(disk->start_sector));

	return own ? MAX(SECTORS(table_room_for(&table, own)), disk->sectors) : disk->sectors;
}

void rooms_gather(const struct array *array, member_room_list *rooms, finding_list *notes)
{
	list_each (member, &array->members) {
		struct disk now;

		if (!member_has_data_area(member) || !disk_by_name(member->disk.name, &now))
			continue;

		const uint64_t most = room_by_table(&now);
		/* A superblock is sought at the end, and a power loss must not come between the two moves. */
		const bool must_stay = array->version <= SUPER_1_0;

		*list_add(rooms) =
			(struct member_room){ now, member->data_offset, must_stay ? now.sectors : most, 0 };
		if (must_stay && most >= now.sectors + LEAST_GAIN_SECTORS && !notes->count)
			finding_add(
				notes, "limited", strbuf("cfdisk %s", drive_word(&now).text).text,
				"%s has room behind it, but is not enlarged, as metadata %s lies at its end. "
				"Enlarge one partition at a time, and repeat this command after each.",
				disk_label(&now).text, super_version_name(array->version));
	}
	rooms_choose(rooms);
}

/* From sysfs alone, so that no disk is woken. */
static uint64_t room_by_kernel(const struct disk *disk)
{
	struct disk whole;
	uint64_t start;

	if (disk->number == disk->whole || !disk_by_number(disk->whole, &whole))
		return disk_bare(disk).sectors;

	AUTO(layers_free) layer_list siblings = stack_above(whole.name, STACK_NEXT);
	uint64_t end = whole.sectors;

	list_each (sibling, &siblings)
		if (parse_u64(stack_attribute(sibling->name, "start").text, &start) &&
		    start > disk->start_sector)
			end = MIN(end, start);
	return end - MIN(disk->start_sector, end);
}

void grow_note_room(const struct array *array, finding_list *notices)
{
	const uint64_t enough =
		array->used_sectors + MAX(array->used_sectors / LEAST_GAIN_SHARE, LEAST_GAIN_SECTORS);
	uint64_t least = UINT64_MAX;

	if (!level_is_redundant(array->shape.level) || array->metadata != METADATA_NATIVE ||
	    array->sharing.kind == SHARING_CLUSTERED || array->version == SUPER_0_90 ||
	    (array->shape.level == LEVEL_RAID10 && raid10_layout_decode(array->shape.layout).far > 1))
		return;
	list_each (member, &array->members) {
		if (!member_has_data_area(member))
			continue;

		const uint64_t room =
			array->version == SUPER_1_0 ? member->disk.sectors : room_by_kernel(&member->disk);

		least = MIN(least, room - MIN(member->data_offset, room));
		if (least < enough)
			return;
	}
	finding_add(notices, "could-grow", strbuf("mdkeep grow %s --size max", array_word(array).text).text,
		    "Its disks have room for about %s more.",
		    size_text(BYTES(shape_array_sectors(&array->shape, least) -
				    shape_array_sectors(&array->shape, array->used_sectors)))
			    .text);
}
