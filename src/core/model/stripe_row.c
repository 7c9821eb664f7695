#include "model/stripe_row.h"

struct array_map array_map_of(const struct array *array)
{
	return (struct array_map){ .shape = array->shape, .used_sectors = array->used_sectors };
}

static bool has_spare_slots(const struct array *array)
{
	return array->shape.level == LEVEL_RAID1 && array->intent.expected_members &&
	       !array_missing_slots(array);
}

static uint32_t nth_filled_slot(const struct array *array, uint32_t index)
{
	list_each (member, &array->members)
		if (member_carries_data(member) && !index--)
			return (uint32_t)member->slot;
	return 0;
}

uint32_t group_size(const struct array *array)
{
	if (has_spare_slots(array))
		return array_slots(array) - array_empty_slots(array);
	return array->shape.level == LEVEL_RAID10 ? shape_copies(&array->shape) : array->shape.disks;
}

struct spot group_spot(const struct array *array, uint64_t position, uint32_t index)
{
	const struct array_map map = array_map_of(array);

	if (has_spare_slots(array))
		return (struct spot){ nth_filled_slot(array, index), position };
	return array->shape.level == LEVEL_RAID10 ? map_to_member(&map, position, index)
						  : (struct spot){ index, position };
}

bool group_find(const struct array *array, struct spot spot, uint64_t *position, uint32_t *index)
{
	const struct array_map map = array_map_of(array);

	if (map_to_array(&map, spot, position) == SPOT_UNUSED)
		return false;
	if (array->shape.level != LEVEL_RAID10)
		*position = spot.sector;
	for (*index = 0; *index < group_size(array); ++*index) {
		const struct spot found = group_spot(array, *position, *index);

		if (found.slot == spot.slot && found.sector == spot.sector)
			return true;
	}
	return false;
}

uint64_t group_run_sectors(const struct array *array, uint64_t position)
{
	const struct array_map map = array_map_of(array);

	return map_run_sectors(&map, position);
}

struct stripe group_stripe(const struct array *array, uint64_t position)
{
	return stripe_at(&array->shape, position / array->shape.chunk_sectors);
}

bool group_is_bad(const struct array *array, uint64_t position, uint64_t sectors, uint32_t index)
{
	const struct spot spot = group_spot(array, position, index);
	const struct member *member = array_slot_holder(array, (int)spot.slot);

	if (!member)
		return true;
	return list_any(bad, &member->bad_blocks,
			bad->start < member->data_offset + spot.sector + sectors &&
				member->data_offset + spot.sector < bad->start + bad->length);
}

static bool rebuild_copies(uint8_t *const *blocks, uint32_t count, size_t length, const bool *doubted)
{
	const uint8_t *good = NULL;

	for (uint32_t i = 0; i < count; i++) {
		if (!doubted[i] && good && memcmp(good, blocks[i], length) != 0)
			return false;
		good = doubted[i] ? good : blocks[i];
	}
	for (uint32_t i = 0; good && i < count; i++)
		if (doubted[i])
			memcpy(blocks[i], good, length);
	return good != NULL;
}

bool group_rebuild(const struct array *array, uint64_t position, uint8_t *const *blocks, size_t length,
		   const bool *doubted)
{
	if (!level_has_parity(array->shape.level))
		return rebuild_copies(blocks, group_size(array), length, doubted);

	const struct stripe stripe = group_stripe(array, position);
	AUTO_FREE uint8_t *parity = xalloc(2, length);
	uint32_t lost[2], count = 0;

	for (uint32_t slot = 0; slot < stripe.disks; slot++) {
		if (doubted[slot] && count == 1U + stripe_has_q(&stripe))
			return false;
		if (doubted[slot])
			lost[count++] = slot;
	}
	if (count)
		parity_recover(&stripe, blocks, length, lost[0], lost[count - 1]);
	parity_generate(&stripe, blocks, length, parity, parity + length);
	return parity_blame(&stripe, blocks, length, parity, parity + length) == BLAME_NONE;
}
