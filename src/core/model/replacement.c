#include "model/replacement.h"

#include "model/drive.h"

const struct member *replacement_of(const struct array *array, const struct member *old)
{
	return list_find(member, &array->members,
			 member != old && member->is_replacement && member->slot == old->slot &&
				 !member->disk.gone);
}

const struct member *successor_of(const struct array *array, const struct member *old)
{
	if (!old->retiring)
		return NULL;
	return list_find(member, &array->members,
			 member != old && disk_matches(&member->disk, &old->successor));
}

enum replacement member_replacement(const struct array *array, const struct member *old)
{
	const struct member *successor = successor_of(array, old);

	if (!member_carries_data(old))
		return REPLACEMENT_NONE;
	if (replacement_of(array, old))
		return REPLACEMENT_BEGUN;
	if (!old->retiring || !old->successor.name[0])
		return old->wants_replacement ? REPLACEMENT_WANTED : REPLACEMENT_NONE;
	if (!successor || successor->state != MEMBER_SPARE || successor->disk.gone)
		return REPLACEMENT_FAILED;
	return old->wants_replacement ? REPLACEMENT_WANTED : REPLACEMENT_STOPPED;
}

bool replacement_is_planned(const struct array *array, const struct member *old)
{
	const enum replacement replacement = member_replacement(array, old);
	const struct member *successor = replacement_of(array, old);

	if ((replacement != REPLACEMENT_WANTED && replacement != REPLACEMENT_BEGUN) ||
	    (successor && successor->is_given_up))
		return false;
	return old->retiring || !old->write_error;
}

bool array_retired(const struct array *array, const struct disk *disk)
{
	return list_any(retired, &array->retired, disk_matches(retired, disk));
}

/* The part of a range that lies in the member's data, in sectors from the start of that. */
static struct extent within_data(const struct member *member, const struct extent *range)
{
	const uint64_t start = MAX(range->start, member->data_offset);
	const uint64_t end = MAX(range->start + range->length, start);

	return (struct extent){ .start = start - member->data_offset, .length = end - start };
}

uint64_t sectors_lacking(const struct member *new, const struct member *old)
{
	uint64_t sectors = 0;

	list_each (bad, &new->bad_blocks) {
		const struct extent hole = within_data(new, bad);

		sectors += hole.length;
		list_each (other, &old->bad_blocks) {
			const struct extent known = within_data(old, other);
			const uint64_t start = MAX(hole.start, known.start);
			const uint64_t end = MIN(hole.start + hole.length, known.start + known.length);

			sectors -= end > start ? end - start : 0;
		}
	}
	return sectors;
}

const struct member *lacking_successor(const struct array *array, const struct member *old)
{
	const struct member *successor = array_slot_holder(array, old->last_slot);

	return old->state == MEMBER_REPLACED && !old->disk.gone && !old->is_given_up && successor &&
			       sectors_lacking(successor, old)
		       ? successor
		       : NULL;
}

bool others_cover(const struct array *array, const struct member *member)
{
	list_each (other, &array->members)
		if (other != member && member_carries_data(other) && other->bad_blocks.count)
			return false;
	return array_redundancy(array, member) >= 0;
}
