#include "reshape/plan_limits.h"

#include "base/units.h"
#include "format/map.h"

/* Writers to a window wait until it has been moved, so a window is about a second's work at most. */
#define WINDOW_OF_MEMBER SECTORS(16 * MIB)
#define WINDOW_OF_ARRAY SECTORS(64 * MIB)
#define FEWEST_WINDOWS 8

void reshape_limit_shift(struct reshape *reshape, uint64_t data_offset, uint64_t new_data_offset)
{
	const uint64_t low = reshape->backwards ? data_offset : new_data_offset;
	const uint64_t high = reshape->backwards ? new_data_offset : data_offset;

	reshape->shift = MIN(reshape->shift, high - MIN(low, high));
}

struct reshape reshape_of_super(const struct super *super)
{
	struct reshape reshape = {
		.from = super->shape,
		.to = super->new_shape,
		.used_sectors = super->used_sectors,
		.backwards = super->new_shape.disks == super->shape.disks
				     ? super->features & FEATURE_BACKWARDS
				     : super->new_shape.disks < super->shape.disks,
		.shift = UINT64_MAX,
	};

	reshape_limit_shift(&reshape, super->data_offset, super->new_data_offset);
	return reshape;
}

uint64_t reshape_unit(const struct reshape *reshape)
{
	return MAX(reshape->from.chunk_sectors, reshape->to.chunk_sectors);
}

uint64_t reshape_length(const struct reshape *reshape)
{
	return round_down(reshape->used_sectors, reshape_unit(reshape));
}

uint64_t reshape_work_at(const struct reshape *reshape, uint64_t position)
{
	const uint64_t row = MIN(position / shape_data_disks(&reshape->to), reshape_length(reshape));

	return reshape->backwards ? reshape_length(reshape) - row : row;
}

uint64_t reshape_position_at(const struct reshape *reshape, uint64_t work)
{
	return (reshape->backwards ? reshape_length(reshape) - work : work) * shape_data_disks(&reshape->to);
}

struct extent reshape_range(const struct reshape *reshape, uint64_t work, uint64_t later_work)
{
	return (struct extent){
		.start = reshape_position_at(reshape, reshape->backwards ? later_work : work),
		.length = (later_work - work) * shape_data_disks(&reshape->to),
	};
}

struct extent reshape_whole_old_stripes(const struct reshape *reshape, struct extent range)
{
	const uint64_t stripe = (uint64_t)reshape->from.chunk_sectors * shape_data_disks(&reshape->from);
	const uint64_t start = round_down(range.start, stripe);

	return (struct extent){ start, round_up(range.start + range.length, stripe) - start };
}

static uint64_t furthest_safe(const struct reshape *reshape, uint64_t work)
{
	const uint64_t position = reshape_position_at(reshape, work), chunk = reshape->from.chunk_sectors;
	const uint64_t old_stripe = chunk * shape_data_disks(&reshape->from),
		       length = reshape_length(reshape);

	/* An old stripe that is only partly moved stays whole, so that its parity still holds. */
	if (!reshape->backwards)
		return MIN(round_down(position / old_stripe * chunk + reshape->shift, reshape_unit(reshape)),
			   length);

	const uint64_t old_end = divide_up(position, old_stripe) * chunk;

	return length - MIN(round_up(old_end - MIN(old_end, reshape->shift), reshape_unit(reshape)), length);
}

uint64_t reshape_rest_interval(const struct reshape *reshape)
{
	const uint64_t old_stripe = (uint64_t)reshape->from.chunk_sectors * shape_data_disks(&reshape->from);
	uint64_t rows = reshape_unit(reshape);

	while (rows * shape_data_disks(&reshape->to) % old_stripe)
		rows += reshape_unit(reshape);
	return rows;
}

uint64_t reshape_next_rest(const struct reshape *reshape, uint64_t work)
{
	const uint64_t old_stripe = (uint64_t)reshape->from.chunk_sectors * shape_data_disks(&reshape->from);
	const uint64_t old_end = shape_array_sectors(&reshape->from, reshape->used_sectors);

	while (work < reshape_length(reshape) && reshape_position_at(reshape, work) % old_stripe &&
	       reshape_position_at(reshape, work) < old_end)
		work += reshape_unit(reshape);
	return work;
}

uint64_t reshape_last_stop(const struct reshape *reshape)
{
	uint64_t work = reshape_length(reshape);

	while (work && (work == reshape_length(reshape) || reshape_next_rest(reshape, work) != work))
		work -= reshape_unit(reshape);
	return work;
}

/* Rows at the start of the members in which the data overwrites its own source, up to a place to rest. */
static uint64_t critical_rows(const struct reshape *reshape)
{
	const uint64_t length = reshape_length(reshape), unit = reshape_unit(reshape);
	uint64_t rows = 0;

	if (reshape->shift >= unit)
		return 0;
	if (reshape->to.disks == reshape->from.disks)
		return length;
	for (; rows < length; rows += unit) {
		const uint64_t work = reshape->backwards ? length - rows - unit : rows;

		if (furthest_safe(reshape, work) > work)
			break;
	}
	return MIN(round_up(rows, reshape_rest_interval(reshape)), length);
}

bool reshape_is_critical(const struct reshape *reshape, uint64_t work)
{
	const uint64_t length = reshape_length(reshape), rows = critical_rows(reshape);

	return reshape->backwards ? work < length && length - work <= rows : work < rows;
}

uint64_t reshape_safe_limit(const struct reshape *reshape, uint64_t work)
{
	const uint64_t length = reshape_length(reshape), interval = reshape_rest_interval(reshape);
	const uint64_t limit =
		MIN(furthest_safe(reshape, work), length - (reshape->backwards ? critical_rows(reshape) : 0));
	const uint64_t rest = reshape->backwards ? length - MIN(round_up(length - limit, interval), length)
						 : round_down(limit, interval);

	if (reshape_is_critical(reshape, work))
		return work;
	return rest > work && limit < length ? rest : limit;
}

static uint64_t usual_window(const struct reshape *reshape)
{
	const uint64_t most = MIN(WINDOW_OF_MEMBER, WINDOW_OF_ARRAY / shape_data_disks(&reshape->to));

	return round_down(MIN(most, reshape_length(reshape) / FEWEST_WINDOWS), reshape_unit(reshape))
		       ?: reshape_unit(reshape);
}

/*
 * A window holds critical places only, so that a position tells whether it needs the backup. Where the width
 * changes it holds them all, as there is no place to rest among them.
 */
uint64_t reshape_window_end(const struct reshape *reshape, uint64_t work)
{
	const bool is_one = reshape->to.disks != reshape->from.disks;
	uint64_t end = work;

	while (reshape_is_critical(reshape, end) && (is_one || end - work < usual_window(reshape)))
		end += reshape_unit(reshape);
	return end;
}

uint64_t reshape_window_sectors(const struct reshape *reshape)
{
	const uint64_t length = reshape_length(reshape);

	if (reshape_is_critical(reshape, 0))
		return reshape_range(reshape, 0, reshape_window_end(reshape, 0)).length;
	if (length && reshape_is_critical(reshape, length - reshape_unit(reshape)))
		return reshape_range(reshape, 0, critical_rows(reshape)).length;
	return 0;
}

bool reshape_guards_itself(const struct reshape *reshape)
{
	return reshape->to.level == LEVEL_RAID10 || reshape->shift > 2 * reshape_unit(reshape);
}

static uint32_t offset_stride(const struct shape *shape)
{
	return shape->level == LEVEL_RAID10 && raid10_layout_decode(shape->layout).offset
		       ? shape->chunk_sectors
		       : 0;
}

bool reshape_needs_restart(const struct shape *from, const struct shape *to)
{
	return offset_stride(from) != offset_stride(to);
}
