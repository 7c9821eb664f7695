#include "member/plan_spares.h"

static bool can_change(const struct array *array)
{
	return array->state != ARRAY_INACTIVE && array->state != ARRAY_READ_ONLY && !array->broken &&
	       array->metadata != METADATA_NONE && !array->external.is_held &&
	       level_is_redundant(array->shape.level);
}

/* Whether it could rebuild onto a spare, and has none for some empty slot. */
static bool array_wants_spare(const struct array *array)
{
	size_t coming = array_count(array, MEMBER_SPARE);

	list_each (member, &array->members)
		coming += member->state == MEMBER_REBUILDING && !member->is_replacement && !member->disk.gone;
	return can_change(array) && array_missing_slots(array) > coming && array_redundancy(array, NULL) >= 0;
}

bool arrays_share_spares(const expectation_list *expected, const struct array *a, const struct array *b)
{
	const struct expectation *first = expectation_of(expected, a), *second = expectation_of(expected, b);

	return first && second && first->spare_group[0] && streq(first->spare_group, second->spare_group);
}

/* A container gives only to the volumes of another of its format, and a native array only to its like. */
static bool can_give(const struct array *array, const struct array *to)
{
	if (array->metadata == METADATA_EXTERNAL || array_is_volume(to))
		return array_is_container(array) && array->external.has_metadata &&
		       to->external.has_metadata && streq(array->external.format, to->external.format) &&
		       !streq(array->node, to->external.container) &&
		       !list_any(volume, &array->volumes, volume->reshaping || array_missing_slots(volume));
	if (list_any(member, &array->members, member->wants_replacement))
		return false;
	return can_change(array) && !array_empty_slots(array) && !array->reshaping;
}

static bool might_fit(const struct member *spare, const struct array *array)
{
	return spare->state == MEMBER_SPARE && !spare->disk.gone && !spare->write_error &&
	       (!array_is_volume(array) || spare->disk.block_bytes == array->block_bytes) &&
	       !spare->bad_blocks.count && disk_bare(&spare->disk).sectors > array->used_sectors &&
	       spare->disk.block_bytes <= array->block_bytes;
}

static int compare_moves(const void *left, const void *right)
{
	const struct spare_move *a = left, *b = right;
	const int orders[] = {
		COMPARE(array_redundancy(a->to, NULL), array_redundancy(b->to, NULL)),
		COMPARE(a->to, b->to),
		COMPARE(a->spare->disk.sectors, b->spare->disk.sectors),
		COMPARE(array_count(b->from, MEMBER_SPARE), array_count(a->from, MEMBER_SPARE)),
	};

	array_each (order, orders)
		if (*order)
			return *order;
	return strverscmp(a->spare->disk.name, b->spare->disk.name);
}

spare_move_list spare_moves_rank(const array_list *arrays)
{
	spare_move_list moves = { 0 };

	list_each (to, arrays) {
		if (!array_wants_spare(to))
			continue;
		list_each (from, arrays)
			list_each (spare, &from->members)
				if (might_fit(spare, to) && can_give(from, to))
					*list_add(&moves) = (struct spare_move){ to, from, spare };
	}
	list_sort(&moves, compare_moves);
	return moves;
}
