#include "scrub/model_mismatch.h"

#include "base/units.h"
#include "scrub/model.h"

uint64_t bad_row_sectors(const struct array *array, uint64_t position)
{
	return MIN(GROUP_SECTORS, scrub_span(array) - position);
}

int bad_row_verdict(const struct bad_row *block)
{
	return block->is_disputed ? BLAME_UNKNOWN : block->blame;
}

static int compare_blocks(const void *left, const void *right)
{
	return COMPARE(((const struct bad_row *)left)->position, ((const struct bad_row *)right)->position);
}

void bad_rows_sort(bad_row_list *blocks)
{
	list_sort(blocks, compare_blocks);
}

ptrdiff_t bad_rows_find(const bad_row_list *blocks, uint64_t position)
{
	if (!blocks->count)
		return -1;

	const struct bad_row *found = bsearch(&(struct bad_row){ .position = position }, blocks->items,
					      blocks->count, sizeof(*blocks->items), compare_blocks);

	return found ? found - blocks->items : -1;
}

void bad_rows_free(bad_row_list *blocks)
{
	list_clear(blocks);
}

static uint32_t hash_at(const struct bad_row *block, uint32_t index)
{
	return block->hashes[index % BAD_ROW_MOST_HASHES];
}

static bool some_copy_is(const struct bad_row *block, uint32_t hash)
{
	for (uint32_t i = 0; i < block->hash_count; i++)
		if (block->hashes[i] == hash)
			return true;
	return false;
}

/* A rebuild or repair copies any one member, so the wrong bytes may have become the majority, or all. */
static bool follow_copies(const struct bad_row *before, struct bad_row *now, bool disturbed)
{
	const int suspect = bad_row_verdict(before);

	if (suspect < 0) {
		now->is_disputed = now->blame >= 0 && (disturbed || before->is_disputed);
		return now->blame == BLAME_NONE && disturbed && some_copy_is(before, now->hashes[0]);
	}

	const uint32_t wrong = hash_at(before, (uint32_t)suspect);

	now->is_disputed =
		now->blame >= 0 && hash_at(now, (uint32_t)now->blame) != wrong && some_copy_is(now, wrong);
	return now->blame == BLAME_NONE && now->hashes[0] == wrong;
}

/* A rebuild computes a block from the wrong one; so does a write to another block of the stripe. */
static bool follow_parity(const struct array *array, const struct bad_row *before, struct bad_row *now,
			  bool disturbed)
{
	const struct stripe stripe = group_stripe(array, before->position);
	const int suspect = bad_row_verdict(before);
	bool keeps_data = false, has_new_parity = false, suspect_holds_data = false;

	for (uint32_t slot = 0; slot < stripe.disks; slot++) {
		const bool is_same = hash_at(before, slot) == hash_at(now, slot);
		const bool is_parity =
			slot == stripe.p_slot || (stripe_has_q(&stripe) && slot == stripe.q_slot);

		keeps_data |= is_same && !is_parity;
		has_new_parity |= !is_same && is_parity;
		suspect_holds_data |= (int)slot == suspect && !is_parity;
	}
	if (suspect < 0) {
		now->is_disputed = now->blame >= 0 && (disturbed || before->is_disputed);
		return now->blame == BLAME_NONE && (has_new_parity ? keeps_data : disturbed);
	}

	const bool is_still_wrong = hash_at(before, (uint32_t)suspect) == hash_at(now, (uint32_t)suspect);

	/* Overwriting a wrong block can move its error into P and Q, which then accuse the new data. */
	if (now->blame == suspect)
		now->is_disputed = !is_still_wrong && suspect_holds_data && has_new_parity;
	else
		now->is_disputed = now->blame >= 0 && is_still_wrong;
	return now->blame == BLAME_NONE && is_still_wrong;
}

bool bad_row_follow(const struct array *array, const struct bad_row *before, struct bad_row *now,
		    bool disturbed)
{
	return level_has_parity(array->shape.level) ? follow_parity(array, before, now, disturbed)
						    : follow_copies(before, now, disturbed);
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

mismatch_list mismatches_of(const struct array *array, const bad_row_list *blocks)
{
	mismatch_list mismatches = { 0 };

	for (size_t i = 0; i < blocks->count;) {
		const struct bad_row *first = &blocks->items[i];
		const uint64_t run = group_run_sectors(array, first->position);
		struct mismatch *mismatch = list_add(&mismatches);

		mismatch->position = first->position;
		do
			mismatch->sectors += bad_row_sectors(array, blocks->items[i++].position);
		while (i < blocks->count && mismatch->sectors < run &&
		       bad_row_verdict(&blocks->items[i]) == bad_row_verdict(first) &&
		       blocks->items[i].is_harmless == first->is_harmless &&
		       blocks->items[i].position == first->position + mismatch->sectors);
		mismatch->is_harmless = first->is_harmless;
		describe(array, mismatch, bad_row_verdict(first));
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
	if (group_size(array) >
	    (level_has_parity(array->shape.level) ? shape_data_disks(&array->shape) : 1) + 1)
		return "The members were written or rebuilt after they first differed, so mdkeep cannot tell "
		       "which is wrong.";
	if (level_has_parity(array->shape.level))
		return "With one parity block, mdkeep cannot tell which member is wrong.";
	return "With two copies, mdkeep cannot tell which one is wrong.";
}

void owner_add_file(struct owner *owner, const char *path)
{
	if (!strings_contain(&owner->files, path))
		strings_add(&owner->files, path);
}

static void add_new(string_list *list, const char *string)
{
	if (!strings_contain(list, string))
		strings_add(list, string);
}

void owner_describe(const struct owner *owner, string_list *words)
{
	const bool names_partition = owner->kind == OWNER_VOLUME && owner->partition;
	const struct strbuf place = strbuf("%s%s%s", owner->path, names_partition ? " on " : "",
					   names_partition ? owner->partition : "");

	list_each (file, &owner->files) {
		AUTO_FREE char *line = xasprintf("%s: %s", place.text, *file);

		add_new(words, line);
	}
	if (owner->has_metadata)
		add_new(words, strbuf("%s: %s metadata", place.text, owner->filesystem).text);
	if (owner->has_free_space)
		add_new(words, strbuf("%s: free space", place.text).text);
	if (owner->has_swap)
		add_new(words, strbuf("%s: swap", place.text).text);
	if (owner->files.count || owner->has_metadata || owner->has_free_space || owner->has_swap)
		return;
	if (owner->searched)
		add_new(words, strbuf("%s: no file", place.text).text);
	else
		add_new(words, owner->filesystem[0] ? strbuf("%s (%s)", place.text, owner->filesystem).text
						    : place.text);
}

bool owners_are_unused(const owner_list *owners, size_t mismatch)
{
	size_t low = 0, index;

	for (size_t high = owners->count; low < high;) {
		const size_t middle = low + (high - low) / 2;

		if (owners->items[middle].mismatch < mismatch)
			low = middle + 1;
		else
			high = middle;
	}
	for (index = low; index < owners->count && owners->items[index].mismatch == mismatch; index++)
		if (owners->items[index].unused_bytes < BYTES(owners->items[index].extent.length))
			return false;
	return index > low;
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
