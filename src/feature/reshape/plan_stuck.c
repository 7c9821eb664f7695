#include "reshape/plan_stuck.h"

#include "base/units.h"

/* The kernel reads, and gives up, this much of a member at a time. */
#define STRIPE_SECTORS SECTORS(4 * KIB)

struct reshape reshape_of_array(const struct array *array)
{
	struct reshape reshape = { array->shape, array->new_shape, array->used_sectors,
				   array->reshapes_backwards, UINT64_MAX };

	list_each (member, &array->members)
		if (member->slot != NO_SLOT)
			reshape_limit_shift(&reshape, member->data_offset, member->new_data_offset);
	return reshape;
}

static struct extent common_part(struct extent a, struct extent b)
{
	const uint64_t start = MAX(a.start, b.start), end = MIN(a.start + a.length, b.start + b.length);

	return (struct extent){ start, end - MIN(start, end) };
}

/* The rows of the old shape that are read between two amounts of work. */
static struct extent source_rows(const struct reshape *reshape, uint64_t work, uint64_t later_work)
{
	const struct extent range =
		reshape_range(reshape, work, MAX(work, MIN(later_work, reshape_length(reshape))));
	const uint64_t chunk = reshape->from.chunk_sectors, stripe = chunk * shape_data_disks(&reshape->from);
	const uint64_t first = range.start / stripe * chunk;
	const uint64_t end =
		MIN(divide_up(range.start + range.length, stripe) * chunk, reshape->used_sectors);

	return (struct extent){ first, end - MIN(first, end) };
}

/* The rows that are written meanwhile. The kernel looks up their bad blocks by the old data offset too. */
static struct extent target_rows(const struct reshape *reshape, uint64_t work, uint64_t later_work)
{
	const uint64_t length = reshape_length(reshape), end = MAX(work, MIN(later_work, length));

	return (struct extent){ reshape->backwards ? length - end : work, end - work };
}

/* In whole stripes, counted from the member's data offset. */
static struct extent rows_of(const struct member *member, struct extent bad)
{
	const uint64_t end = bad.start + bad.length, offset = member->data_offset;
	const uint64_t first = round_down(bad.start - MIN(bad.start, offset), STRIPE_SECTORS);

	return (struct extent){ first, round_up(end - MIN(end, offset), STRIPE_SECTORS) - first };
}

static bool lists_any(const struct member *member, struct extent rows)
{
	return list_any(bad, &member->bad_blocks, common_part(rows_of(member, *bad), rows).length);
}

static bool is_unreadable(const struct array *array, uint64_t row)
{
	uint32_t readable = 0;

	for (uint32_t slot = 0; slot < array->shape.disks; slot++) {
		const struct member *holder = array_slot_holder(array, (int)slot);

		readable += holder && !lists_any(holder, (struct extent){ row, STRIPE_SECTORS });
	}
	return readable < shape_data_disks(&array->shape);
}

/* The first unreadable row in the way, or UINT64_MAX. Such rows begin and end with a bad range. */
static uint64_t first_unreadable(const struct array *array, struct extent rows, bool backwards)
{
	uint64_t first = UINT64_MAX;

	list_each (member, &array->members)
		list_each (bad, &member->bad_blocks) {
			const struct extent part = common_part(rows_of(member, *bad), rows);
			const uint64_t row =
				backwards ? part.start + part.length - STRIPE_SECTORS : part.start;

			if (part.length && (first == UINT64_MAX || (backwards ? row > first : row < first)) &&
			    is_unreadable(array, row))
				first = row;
		}
	return first;
}

static bool has_failed(const struct array *array)
{
	return array->broken || array_redundancy(array, NULL) < 0;
}

void blockage_find(struct array *array, const struct reshape *reshape, uint64_t limit)
{
	const uint64_t recorded = reshape_work_at(reshape, array->reshape_position),
		       done = array->sync.done_sectors;
	/* A thread with no progress past its checkpoint may wait for the next, halfway to the limit. */
	const uint64_t reached =
		done > recorded || limit == UINT64_MAX ? done : MAX(done, recorded / 2 + limit / 2);
	/* The stripes that hang are not counted as done, so the thread is somewhat ahead. */
	const uint64_t ahead = reached + 2 * reshape_unit(reshape);
	const struct extent source = source_rows(reshape, recorded, ahead),
			    target = target_rows(reshape, recorded, ahead);
	const bool cannot_write = first_unreadable(array, target, reshape->backwards) != UINT64_MAX;
	const bool is_lost =
		cannot_write || first_unreadable(array, source, reshape->backwards) != UINT64_MAX;
	const struct extent rows = cannot_write ? target : source;

	array->blockage = has_failed(array) ? BLOCKAGE_FAILED : is_lost ? BLOCKAGE_UNREADABLE : BLOCKAGE_NONE;
	list_each (member, &array->members) {
		/* After a write error the kernel passes over a member's bad blocks. */
		member->blocks_reshape = array->blockage != BLOCKAGE_FAILED && member_carries_data(member) &&
					 (is_lost || !member->write_error) && lists_any(member, rows);
		if (member->blocks_reshape && !array->blockage)
			array->blockage = BLOCKAGE_BAD_SECTOR;
	}
}

static uint64_t rest_before(const struct reshape *reshape, uint64_t done, uint64_t limit)
{
	uint64_t work = round_down(limit, reshape_unit(reshape));

	while (work > done && reshape_next_rest(reshape, work) != work)
		work -= reshape_unit(reshape);
	return MAX(work, done);
}

bool reshape_has_loss_ahead(const struct reshape *reshape, const struct array *array)
{
	const uint64_t done = reshape_work_at(reshape, array->reshape_position);

	return first_unreadable(array, source_rows(reshape, done, reshape_length(reshape)),
				reshape->backwards) != UINT64_MAX;
}

/* The kernel moves garbage for such a row, and hangs later, on writing the row of that number. */
uint64_t reshape_readable_until(const struct reshape *reshape, const struct array *array)
{
	const uint64_t length = reshape_length(reshape), chunk = reshape->from.chunk_sectors;
	const uint64_t done = reshape_work_at(reshape, array->reshape_position);
	const uint64_t row = first_unreadable(array, source_rows(reshape, done, length), reshape->backwards);
	const uint64_t target =
		first_unreadable(array, target_rows(reshape, done, length), reshape->backwards);
	const uint64_t writable =
		target == UINT64_MAX
			? length
			: rest_before(reshape, done,
				      reshape->backwards ? length - target - STRIPE_SECTORS : target);

	if (row == UINT64_MAX)
		return writable;

	const uint64_t position =
		(row / chunk + reshape->backwards) * chunk * shape_data_disks(&reshape->from);
	/* Backwards, a position inside a row of the new shape belongs to the work before. */
	const uint64_t edge =
		reshape->backwards ? round_up(position, shape_data_disks(&reshape->to)) : position;

	return MIN(writable, rest_before(reshape, done, reshape_work_at(reshape, edge)));
}

int check_not_blocked(const struct array *array, struct error *err)
{
	const struct strbuf name = printable(array->name);

	if (!array->blockage)
		return 0;
	if (array->blockage == BLOCKAGE_BAD_SECTOR)
		return with_hint(error_refuse(err, "reshape-stuck",
					      "the reshape of %s is stuck at a bad sector", name.text),
				 err, "This frees it, and waits for its end: mdkeep wait %s",
				 array_word(array).text);
	return with_hint(
		error_refuse(err, "reshape-stuck",
			     "the kernel is stuck on a stripe of %s that it cannot read, and would never "
			     "let go of the array",
			     name.text),
		err,
		"Only a restart of the machine frees it; reset the machine if the shutdown hangs at its "
		"end.\nFor the steps after that: mdkeep status %s",
		array_word(array).text);
}
