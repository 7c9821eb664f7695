#include "reshape/plan_limits.h"

#include "base/units.h"
#include "format/map.h"

/* Writers to a window wait until it has been moved, so a window is about a second's work at most. */
#define WINDOW_OF_MEMBER SECTORS(16 * MIB)
#define WINDOW_OF_ARRAY SECTORS(64 * MIB)
#define FEWEST_WINDOWS 8

void move_limit_shift(struct move *move, uint64_t data_offset, uint64_t new_data_offset)
{
	const uint64_t low = move->backwards ? data_offset : new_data_offset;
	const uint64_t high = move->backwards ? new_data_offset : data_offset;

	move->shift = MIN(move->shift, high - MIN(low, high));
}

struct move move_of_super(const struct super *super)
{
	struct move move = {
		.from = super->shape,
		.to = super->new_shape,
		.used_sectors = super->used_sectors,
		.backwards = super->new_shape.disks == super->shape.disks
				     ? super->features & FEATURE_BACKWARDS
				     : super->new_shape.disks < super->shape.disks,
		.shift = UINT64_MAX,
	};

	move_limit_shift(&move, super->data_offset, super->new_data_offset);
	return move;
}

uint64_t move_unit(const struct move *move)
{
	return MAX(move->from.chunk_sectors, move->to.chunk_sectors);
}

uint64_t move_length(const struct move *move)
{
	return round_down(move->used_sectors, move_unit(move));
}

uint64_t move_work_at(const struct move *move, uint64_t position)
{
	const uint64_t row = MIN(position / shape_data_disks(&move->to), move_length(move));

	return move->backwards ? move_length(move) - row : row;
}

uint64_t move_position_at(const struct move *move, uint64_t work)
{
	return (move->backwards ? move_length(move) - work : work) * shape_data_disks(&move->to);
}

struct extent move_range(const struct move *move, uint64_t work, uint64_t later_work)
{
	return (struct extent){
		.start = move_position_at(move, move->backwards ? later_work : work),
		.length = (later_work - work) * shape_data_disks(&move->to),
	};
}

struct extent move_whole_old_stripes(const struct move *move, struct extent range)
{
	const uint64_t stripe = (uint64_t)move->from.chunk_sectors * shape_data_disks(&move->from);
	const uint64_t start = round_down(range.start, stripe);

	return (struct extent){ start, round_up(range.start + range.length, stripe) - start };
}

static uint64_t furthest_safe(const struct move *move, uint64_t work)
{
	const uint64_t position = move_position_at(move, work), chunk = move->from.chunk_sectors;
	const uint64_t old_stripe = chunk * shape_data_disks(&move->from), length = move_length(move);

	/* An old stripe that is only partly moved stays whole, so that its parity still holds. */
	if (!move->backwards)
		return MIN(round_down(position / old_stripe * chunk + move->shift, move_unit(move)), length);

	const uint64_t old_end = divide_up(position, old_stripe) * chunk;

	return length - MIN(round_up(old_end - MIN(old_end, move->shift), move_unit(move)), length);
}

uint64_t move_rest_interval(const struct move *move)
{
	const uint64_t old_stripe = (uint64_t)move->from.chunk_sectors * shape_data_disks(&move->from);
	uint64_t rows = move_unit(move);

	while (rows * shape_data_disks(&move->to) % old_stripe)
		rows += move_unit(move);
	return rows;
}

uint64_t move_next_rest(const struct move *move, uint64_t work)
{
	const uint64_t old_stripe = (uint64_t)move->from.chunk_sectors * shape_data_disks(&move->from);
	const uint64_t old_end = shape_array_sectors(&move->from, move->used_sectors);

	while (work < move_length(move) && move_position_at(move, work) % old_stripe &&
	       move_position_at(move, work) < old_end)
		work += move_unit(move);
	return work;
}

uint64_t move_last_stand(const struct move *move)
{
	uint64_t work = move_length(move);

	while (work && (work == move_length(move) || move_next_rest(move, work) != work))
		work -= move_unit(move);
	return work;
}

/* Rows at the start of the members in which the data overwrites its own source, up to a place to rest. */
static uint64_t critical_rows(const struct move *move)
{
	const uint64_t length = move_length(move), unit = move_unit(move);
	uint64_t rows = 0;

	if (move->shift >= unit)
		return 0;
	if (move->to.disks == move->from.disks)
		return length;
	for (; rows < length; rows += unit) {
		const uint64_t work = move->backwards ? length - rows - unit : rows;

		if (furthest_safe(move, work) > work)
			break;
	}
	return MIN(round_up(rows, move_rest_interval(move)), length);
}

bool move_is_critical(const struct move *move, uint64_t work)
{
	const uint64_t length = move_length(move), rows = critical_rows(move);

	return move->backwards ? work < length && length - work <= rows : work < rows;
}

uint64_t move_safe_limit(const struct move *move, uint64_t work)
{
	const uint64_t length = move_length(move), interval = move_rest_interval(move);
	const uint64_t limit =
		MIN(furthest_safe(move, work), length - (move->backwards ? critical_rows(move) : 0));
	const uint64_t rest = move->backwards ? length - MIN(round_up(length - limit, interval), length)
					      : round_down(limit, interval);

	if (move_is_critical(move, work))
		return work;
	return rest > work && limit < length ? rest : limit;
}

static uint64_t usual_window(const struct move *move)
{
	const uint64_t most = MIN(WINDOW_OF_MEMBER, WINDOW_OF_ARRAY / shape_data_disks(&move->to));

	return round_down(MIN(most, move_length(move) / FEWEST_WINDOWS), move_unit(move)) ?: move_unit(move);
}

/*
 * A window holds critical places only, so that a position tells whether it needs the backup. Where the width
 * changes it holds them all, as there is no place to rest among them.
 */
uint64_t move_window_end(const struct move *move, uint64_t work)
{
	const bool is_one = move->to.disks != move->from.disks;
	uint64_t end = work;

	while (move_is_critical(move, end) && (is_one || end - work < usual_window(move)))
		end += move_unit(move);
	return end;
}

uint64_t move_window_sectors(const struct move *move)
{
	const uint64_t length = move_length(move);

	if (move_is_critical(move, 0))
		return move_range(move, 0, move_window_end(move, 0)).length;
	if (length && move_is_critical(move, length - move_unit(move)))
		return move_range(move, 0, critical_rows(move)).length;
	return 0;
}

bool move_guards_itself(const struct move *move)
{
	return move->to.level == LEVEL_RAID10 || move->shift > 2 * move_unit(move);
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
