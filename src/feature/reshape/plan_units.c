#include "reshape/plan_units.h"

#include "base/units.h"
#include "format/parity.h"

#define LAYOUT_PARITY_LAST 5

static struct shape kernel_shape(struct shape shape, enum level level)
{
	if (shape.level == LEVEL_RAID0)
		return (struct shape){ level, LAYOUT_PARITY_LAST, shape.chunk_sectors, shape.disks + 1 };
	return shape;
}

int unit_reshape_of(const struct container *container, const struct volume *volume,
		    struct unit_reshape *units, struct error *err)
{
	const enum level level = volume->new_shape.level == LEVEL_RAID0 ? LEVEL_RAID4 : LEVEL_RAID5;

	*units = (struct unit_reshape){
		.reshape = { kernel_shape(volume->shape, level), kernel_shape(volume->new_shape, level),
			     volume->used_sectors, false, 0 },
		.data_offset = volume->slots.items[0].data_offset,
	};
	TRY(imsm_record_of(container, volume->index, &units->record, err));
	units->count = divide_up(volume->used_sectors, units->record.unit_depth);
	return 0;
}

bool units_have_begun(const struct unit_reshape *units)
{
	return units->record.unit || units->record.is_in_copy_area;
}

bool units_fill_slot(const struct volume *volume, uint32_t slot)
{
	return volume->shape.level == LEVEL_RAID0 && slot == volume->shape.disks;
}

uint64_t unit_work(const struct unit_reshape *units, uint64_t unit)
{
	return MIN(unit * units->record.unit_depth, units->reshape.used_sectors);
}

struct extent unit_range(const struct unit_reshape *units, uint64_t unit, uint64_t end)
{
	return reshape_range(&units->reshape, unit_work(units, unit), unit_work(units, end));
}

static uint64_t position_of(const struct unit_reshape *units, uint64_t unit)
{
	return reshape_position_at(&units->reshape, unit_work(units, unit));
}

/* Of whole old stripes, so that the parity of one that is partly moved still holds. */
uint64_t unit_safe_limit(const struct unit_reshape *units, uint64_t unit)
{
	const struct shape *from = &units->reshape.from;
	const uint64_t vacated =
		round_down(position_of(units, unit) / shape_data_disks(from), from->chunk_sectors);

	return vacated >= units->reshape.used_sectors ? units->count : vacated / units->record.unit_depth;
}

uint64_t unit_next_rest(const struct unit_reshape *units, uint64_t unit)
{
	while (unit < units->count &&
	       reshape_next_rest(&units->reshape, unit_work(units, unit)) != unit_work(units, unit))
		unit++;
	return MIN(unit, units->count);
}

/* With more disks, it insists that the next stripe that it writes lies before the next that it reads. */
static bool kernel_starts_at(const struct unit_reshape *units, uint64_t unit)
{
	const struct reshape *reshape = &units->reshape;

	return reshape->from.disks == reshape->to.disks ||
	       unit_work(units, unit) <
		       round_down(position_of(units, unit) / shape_data_disks(&reshape->from),
				  reshape_unit(reshape));
}

uint64_t unit_next_start(const struct unit_reshape *units, uint64_t unit)
{
	unit = unit_next_rest(units, unit);
	while (unit < units->count && !kernel_starts_at(units, unit))
		unit = unit_next_rest(units, unit + 1);
	return unit;
}

size_t unit_bytes(const struct unit_reshape *units, uint64_t unit)
{
	return (size_t)BYTES(unit_work(units, unit + 1) - unit_work(units, unit));
}

size_t unit_stride(const struct unit_reshape *units)
{
	return (size_t)BYTES(units->record.unit_depth);
}

void unit_lay_out(const struct unit_reshape *units, uint64_t unit, const uint8_t *data, uint8_t *members)
{
	const struct shape *to = &units->reshape.to;
	const size_t chunk_bytes = (size_t)BYTES(to->chunk_sectors);
	uint8_t *blocks[IMSM_MOST_DISKS + 1];

	for (size_t at = 0; at < unit_bytes(units, unit); at += chunk_bytes) {
		const struct stripe stripe =
			stripe_at(to, (unit_work(units, unit) + SECTORS(at)) / to->chunk_sectors);

		for (uint32_t slot = 0; slot < to->disks; slot++)
			blocks[slot] = members + slot * unit_stride(units) + at;
		for (uint32_t i = 0; i < stripe.data_disks; i++, data += chunk_bytes)
			memcpy(blocks[stripe_data_slot(&stripe, i)], data, chunk_bytes);
		parity_generate(&stripe, blocks, chunk_bytes,
				members + stripe.p_slot * unit_stride(units) + at, NULL);
	}
}

void catch_up_free(struct catch_up *catch_up)
{
	list_free(&catch_up->members, free_pointer);
}
