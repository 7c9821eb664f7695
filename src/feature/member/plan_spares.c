#include "member/plan_spares.h"
#include "member/plan.h"
#include "model/replacement.h"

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
		COMPARE(b->failing && b->failing->smart.failing, a->failing && a->failing->smart.failing),
		COMPARE(a->failing, b->failing),
		COMPARE(a->from != a->to, b->from != b->to),
		COMPARE(smart_media_errors(&a->spare->smart), smart_media_errors(&b->spare->smart)),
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
					*list_add(&moves) = (struct spare_move){ to, from, spare, NULL };
	}
	list_sort(&moves, compare_moves);
	return moves;
}

static bool is_failing(const struct member *member)
{
	return member_carries_data(member) && (member->smart.failing || member->has_growing_errors);
}

/* Firmware RAID cannot copy a member that works, and an empty slot needs the spare more. */
static bool can_copy(const struct array *array)
{
	return can_change(array) && array->metadata == METADATA_NATIVE && !array_empty_slots(array) &&
	       !array->reshaping && !array->frozen && !array->needs_resync &&
	       !list_any(member, &array->members,
			 member->hung || member->disk.gone || member_is_being_copied(array, member));
}

static bool is_healthier(const struct member *spare, const struct member *old)
{
	const struct smart *smart = &spare->smart;

	if (smart->failing || smart->worn_out || smart->self_test_failed || smart->counts[SMART_PENDING] ||
	    spare->hung || spare->uncorrected_reads || spare->read_errors || spare->checksum_errors.count ||
	    spare->slowness.is_slow)
		return false;
	return smart_media_errors(smart) <= smart_media_errors(&old->smart);
}

/* One that shares a disk with a member would fail with it. */
static bool is_apart(const struct member *spare, const struct array *array)
{
	return !list_any(member, &array->members,
			 member_carries_data(member) && disks_share_base(&member->disk, &spare->disk));
}

static void offer_spares(const array_list *arrays, const struct array *to, const struct member *old,
			 spare_move_list *moves)
{
	list_each (from, arrays)
		list_each (spare, &from->members)
			if (might_fit(spare, to) && (from == to || can_give(from, to)) &&
			    is_healthier(spare, old) && is_apart(spare, to))
				*list_add(moves) = (struct spare_move){ to, from, spare, old };
}

spare_move_list spare_copies_rank(const array_list *arrays)
{
	spare_move_list moves = { 0 };

	list_each (array, arrays)
		if (list_any(member, &array->members,
			     is_failing(member) && member_is_being_copied(array, member)))
			return moves;
	list_each (to, arrays)
		list_each (old, &to->members)
			if (is_failing(old) && can_copy(to))
				offer_spares(arrays, to, old, &moves);
	list_sort(&moves, compare_moves);
	return moves;
}
