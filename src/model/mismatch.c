#include "model/mismatch.h"

#include "model/scrub.h"

uint64_t odd_block_sectors(const struct array *array, uint64_t position)
{
	return MIN(GROUP_SECTORS, scrub_span(array) - position);
}

static void describe(const struct array *array, struct mismatch *mismatch, int blame)
{
	const struct array_map map = array_map_of(array);
	const bool has_parity = level_has_parity(array->shape.level);
	const uint32_t stand_in = has_parity ? group_stripe(array, mismatch->position).p_slot : 0;
	const struct spot spot =
		group_spot(array, mismatch->position, blame >= 0 ? (uint32_t)blame : stand_in);
	const enum spot_use use = map_to_array(&map, spot, &mismatch->range.start);

	mismatch->suspect = blame >= 0 ? (int)spot.slot : blame;
	mismatch->use = blame >= 0 ? use : SPOT_UNUSED;
	mismatch->member_sector = spot.sector;
	mismatch->range.length = mismatch->sectors;
	if (use != SPOT_DATA)
		mismatch->range.length +=
			(uint64_t)(shape_data_disks(&array->shape) - 1) * array->shape.chunk_sectors;
}

mismatch_list mismatches_of(const struct array *array, const odd_block_list *blocks)
{
	mismatch_list mismatches = { 0 };

	for (size_t i = 0; i < blocks->count;) {
		const struct odd_block *first = &blocks->items[i];
		const uint64_t run = group_run_sectors(array, first->position);
		struct mismatch *mismatch = list_add(&mismatches);

		mismatch->position = first->position;
		do
			mismatch->sectors += odd_block_sectors(array, blocks->items[i++].position);
		while (i < blocks->count && mismatch->sectors < run &&
		       blocks->items[i].blame == first->blame &&
		       blocks->items[i].position == first->position + mismatch->sectors);
		describe(array, mismatch, first->blame);
	}
	return mismatches;
}

extent_list mismatch_pieces(const struct array *array, const struct mismatch *mismatch)
{
	const bool spans_stripe = mismatch->range.length > mismatch->sectors;
	const uint32_t count = spans_stripe ? shape_data_disks(&array->shape) : 1;
	extent_list pieces = { 0 };

	for (uint64_t i = 0; i < count && mismatch->use != SPOT_P && mismatch->use != SPOT_Q; i++)
		*list_add(&pieces) = (struct extent){ mismatch->range.start + i * array->shape.chunk_sectors,
						      mismatch->sectors };
	return pieces;
}

const char *blame_text(const struct array *array, int blame)
{
	if (blame == BLAME_SEVERAL)
		return "More than one member is wrong in the same block, so mdkeep cannot tell which.";
	if (level_has_parity(array->shape.level))
		return "With one parity block, mdkeep cannot tell which member is wrong.";
	return "With two copies, mdkeep cannot tell which one is wrong.";
}

void owner_add_file(struct owner *owner, const char *path)
{
	if (!strings_contain(&owner->files, path))
		strings_add(&owner->files, path);
}

void owners_free(owner_list *owners)
{
	list_each (owner, owners) {
		free(owner->path);
		free(owner->partition);
		strings_free(&owner->files);
	}
	list_clear(owners);
}
