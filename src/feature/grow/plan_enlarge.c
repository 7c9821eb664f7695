#include "grow/plan_enlarge.h"

#include "base/units.h"
#include "model/drive.h"
#include "plan/partitions.h"

static uint64_t gives(const struct member_room *room)
{
	return room->most_sectors - MIN(room->data_offset, room->most_sectors);
}

static const struct member_room *tightest(const member_room_list *rooms)
{
	const struct member_room *least = rooms->items;

	list_each (room, rooms)
		least = gives(room) < gives(least) ? room : least;
	return least;
}

void rooms_choose(member_room_list *rooms)
{
	const struct member_room *least = tightest(rooms);

	list_each (room, rooms) {
		const uint64_t wanted =
			MIN(round_up(gives(least) + room->data_offset, SECTORS(MIB)), room->most_sectors);

		room->wanted_sectors = wanted >= room->disk.sectors + SECTORS(MIB) ? wanted : 0;
	}
}

void rooms_explain(const struct array *array, const member_room_list *rooms, struct plan *plan)
{
	const struct member_room *least = tightest(rooms);
	uint64_t most = 0;

	list_each (room, rooms)
		most = MAX(most, gives(room));
	if (!least || most - gives(least) < MAX(most / 100, SECTORS(2 * MIB)))
		return;
	finding_add(
		&plan->notes, "limited",
		strbuf("mdkeep replace %s %s NEW-DISK", array_word(array).text, drive_word(&least->disk).text)
			.text,
		"%s limits the size%s; another member could give %s more.", disk_label(&least->disk).text,
		disk_is_partition(&least->disk) ? ", as it has no more room behind it" : "",
		size_text(BYTES(most - gives(least))).text);
}

bool partition_changes(const struct partition_table *table, uint64_t start_bytes, uint64_t bytes,
		       partition_list *changes)
{
	const struct partition *partition = table_partition_at(table, start_bytes);

	if (!partition || table_room_for(table, partition) < bytes)
		return false;
	if (partition->bytes >= bytes)
		return true;
	list_each (outer, &table->partitions)
		if (partition->is_logical && outer->use == PARTITION_CONTAINER &&
		    outer->start_bytes + outer->bytes < start_bytes + bytes)
			*list_add(changes) =
				(struct partition){ .number = outer->number,
						    .bytes = start_bytes + bytes - outer->start_bytes };
	*list_add(changes) = (struct partition){ .number = partition->number, .bytes = bytes };
	return true;
}

void plan_enlarge(const struct device *whole, const struct disk *partition,
		  const struct partition_table *table, struct plan *plan)
{
	plan_begin(plan, OPERATION_PARTITION, "Enlarge %s", disk_label(partition).text);
	plan_table_in_use(plan, whole, table);
}
