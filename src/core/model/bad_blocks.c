#include "model/bad_blocks.h"

#include <stdio.h>

uint64_t bad_block_unit(const struct array *array)
{
	return level_has_parity(array->shape.level) ? GROUP_SECTORS : 1;
}

static bool has_good_copy(const struct array *array, uint64_t position)
{
	const uint64_t unit = bad_block_unit(array);
	const uint32_t size = group_size(array);
	uint32_t bad = 0;

	for (uint32_t index = 0; index < size; index++)
		bad += group_is_bad(array, round_down(position, unit), unit, index);
	return size - bad >= (level_has_parity(array->shape.level) ? shape_data_disks(&array->shape) : 1);
}

/* Sectors from the position until an entry of any member of its group begins or ends. */
static uint64_t next_edge(const struct array *array, uint64_t position)
{
	const uint64_t unit = bad_block_unit(array);
	uint64_t distance = group_run_sectors(array, position);

	for (uint32_t index = 0; index < group_size(array); index++) {
		const struct spot spot = group_spot(array, position, index);
		const struct member *member = array_slot_holder(array, (int)spot.slot);

		for (size_t i = 0; member && i < member->bad_blocks.count; i++) {
			const struct extent *bad = &member->bad_blocks.items[i];
			const uint64_t start = MAX(bad->start, member->data_offset) - member->data_offset;
			const uint64_t end =
				MAX(bad->start + bad->length, member->data_offset) - member->data_offset;
			const uint64_t edge = round_down(start, unit) > spot.sector ? round_down(start, unit)
										    : round_up(end, unit);

			if (edge > spot.sector)
				distance = MIN(distance, edge - spot.sector);
		}
	}
	return distance;
}

/* The members of a RAID0 or a linear array may differ in size, and have no groups. */
static struct bad_range only_copy_at(const struct array *array, struct spot spot, struct bad_range range)
{
	AUTO_FREE uint64_t *sizes = xalloc(array->shape.disks, sizeof(*sizes));
	struct array_map map = array_map_of(array);

	list_each (member, &array->members)
		if (member->slot >= 0 && member->slot < (int)array->shape.disks)
			sizes[member->slot] = member->data_sectors;
	map.slot_sectors = sizes;
	range.use = map_to_array(&map, spot, &range.array_sector);
	range.has_good_copy = range.use != SPOT_DATA;
	if (!range.has_good_copy)
		range.length = MIN(range.length, map_run_sectors(&map, range.array_sector));
	return range;
}

static struct bad_range range_at(const struct array *array, const struct member *member, uint64_t sector,
				 uint64_t end)
{
	const struct array_map map = array_map_of(array);
	const struct spot spot = { (uint32_t)member->slot, sector - member->data_offset };
	struct bad_range range = { member, sector, end - sector, SPOT_UNUSED, .has_good_copy = true };
	uint32_t index;

	if (array->reshaping || !member_carries_data(member) || spot.slot >= array->shape.disks)
		return range;
	if (sector < member->data_offset) {
		range.length = MIN(end, member->data_offset) - sector;
		return range;
	}
	if (!level_is_redundant(array->shape.level))
		return only_copy_at(array, spot, range);
	if (!group_find(array, spot, &range.position, &index)) {
		if (array->shape.level == LEVEL_RAID10)
			range.length = MIN(range.length, group_run_sectors(array, spot.sector));
		return range;
	}
	range.use = map_to_array(&map, spot, &range.array_sector);
	range.length = MIN(range.length, next_edge(array, range.position));
	range.has_good_copy = range.use != SPOT_DATA || has_good_copy(array, range.position);
	return range;
}

bad_range_list bad_ranges_of(const struct array *array)
{
	bad_range_list ranges = { 0 };

	list_each (member, &array->members) {
		list_each (bad, &member->bad_blocks) {
			for (uint64_t sector = bad->start; sector < bad->start + bad->length;) {
				const struct bad_range range =
					range_at(array, member, sector, bad->start + bad->length);

				*list_add(&ranges) = range;
				sector += range.length;
			}
		}
	}
	return ranges;
}

void bad_ranges_free(bad_range_list *ranges)
{
	list_clear(ranges);
}

struct array array_with_unreadable_listed(const struct array *array)
{
	struct array marked = array_copy(array);

	list_each (member, &marked.members)
		list_each (extent, &member->unreadable)
			*list_add(&member->bad_blocks) = *extent;
	return marked;
}

extent_list raid10_holes(const struct array *array, int slot, uint64_t data_offset)
{
	extent_list holes = { 0 };

	if (array->shape.level != LEVEL_RAID10)
		return holes;

	AUTO(bad_ranges_free) bad_range_list ranges = bad_ranges_of(array);

	list_each (range, &ranges) {
		if (range->has_good_copy)
			continue;
		for (uint32_t index = 0; index < group_size(array); index++) {
			const struct spot spot = group_spot(array, range->position, index);

			if (slot == NO_SLOT ? !array_slot_holder(array, (int)spot.slot)
					    : (int)spot.slot == slot)
				*list_add(&holes) =
					(struct extent){ data_offset + spot.sector, range->length };
		}
	}
	return holes;
}

bool member_has_own_bad_blocks(const struct array *array, const struct member *member)
{
	const bool awaits_rebuild = array->shape.level == LEVEL_RAID10 && !member_carries_data(member) &&
				    array_empty_slots(array);

	return member->bad_blocks.count && (!awaits_rebuild || member->write_error);
}

bool array_batches_writes(const struct array *array)
{
	return level_has_parity(array->shape.level) && array->consistency != CONSISTENCY_PPL &&
	       array->consistency != CONSISTENCY_JOURNAL &&
	       array->shape.chunk_sectors > bad_block_unit(array);
}

bool member_may_lack_writes(const struct array *array, const struct member *member)
{
	return member->write_error && member_carries_data(member) && !array->reshaping &&
	       array_batches_writes(array);
}

bool failed_read_parse(const char *line, struct failed_read *read)
{
	static const char *const on_member[] = {
		"md/raid:%31[^:]: read error NOT corrected!! (sector %20[0-9] on %31[^)])",
		"md/raid:%31[^:]: read error not correctable (sector %20[0-9] on %31[^)])",
		("md/raid10:%31[^:]: unable to read back corrected sectors (%*[0-9] sectors at %20[0-9] on "
		 "%31[^)])"),
		"md/raid10:%31[^:]: read correction write failed (%*[0-9] sectors at %20[0-9] on %31[^)])",
	};
	char sector[21];

	*read = (struct failed_read){ 0 };

	const char *device = strstr(line, " error, dev ");

	if (sscanf(line, "device-mapper: integrity: %31[^:]: Checksum failed at sector 0x%16[0-9a-f]",
		   read->disk, sector) == 2) {
		read->is_below_md = true;
		read->sector = strtoull(sector, NULL, 16);
		return true;
	}
	if (device) {
		char operation[8];

		read->is_below_md = true;
		return sscanf(device, " error, dev %31[^,], sector %20[0-9] op %*[^(](%7[A-Z]", read->disk,
			      sector, operation) == 3 &&
		       streq(operation, "READ") && parse_u64(sector, &read->sector);
	}
	if (!after_prefix(line, "md/raid"))
		return false;
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral"
	array_each (format, on_member)
		if (sscanf(line, *format, read->node, sector, read->disk) == 3)
			return parse_u64(sector, &read->sector);
#pragma GCC diagnostic pop
	read->counts_in_array = true;
	return sscanf(line, "md/raid1%*[0:]%31[^:]: %31[^:]: unrecoverable I/O read error for block %20[0-9]",
		      read->node, read->disk, sector) == 3 &&
	       parse_u64(sector, &read->sector);
}
