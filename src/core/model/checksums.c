#include "model/checksums.h"

bool member_takes_checksums(const struct member *member)
{
	return member->state != MEMBER_JOURNAL && member->state != MEMBER_FAULTY &&
	       member->state != MEMBER_REPLACED && !member->disk.gone;
}

enum checksum_mode array_checksums(const struct array *array)
{
	const struct member *found = list_find(
		member, &array->members, member_takes_checksums(member) && disk_checksums(&member->disk));

	return found ? disk_checksums(&found->disk) : CHECKSUMS_NONE;
}

size_t array_count_unlike(const struct array *array, enum checksum_mode mode)
{
	return list_sum(size_t, member, &array->members,
			member_takes_checksums(member) && disk_checksums(&member->disk) != mode);
}

const char *array_checksums_name(const struct array *array)
{
	const enum checksum_mode mode = array_checksums(array);

	return !mode ? NULL : array_count_unlike(array, mode) ? "mixed" : checksum_mode_name(mode);
}

const struct member *array_least_checked(const struct array *array)
{
	const struct member *least = NULL;

	list_each (member, &array->members)
		if (member_takes_checksums(member) &&
		    member->unchecked_sectors > (least ? least->unchecked_sectors : 0))
			least = member;
	return least;
}

bool member_stays_corrupt(const struct member *member)
{
	return member->checksum_errors.count && member->uncorrected_reads;
}
