#include "reshape/sys_units.h"

#include "base/units.h"
#include "block/probe.h"

uint8_t *unit_buffer(const struct unit_reshape *units)
{
	return xalloc_aligned(unit_stride(units) * units->reshape.to.disks);
}

int unit_read(const struct stripe_reader *reader, const struct unit_reshape *units, uint64_t unit,
	      uint8_t *data, uint8_t *members, struct error *err)
{
	TRY(stripe_reader_read(reader, unit_range(units, unit, unit + 1), data, err));
	unit_lay_out(units, unit, data, members);
	return 0;
}

static const struct device *slot_device(const struct container_set *set, const struct volume *volume,
					uint32_t slot)
{
	if (slot >= volume->slots.count || volume->slots.items[slot].state != SLOT_IN_SYNC)
		return NULL;
	return container_set_device(set, volume->slots.items[slot].disk);
}

static struct array old_shape_of(const struct container_set *set, const struct volume *volume,
				 const struct unit_reshape *units)
{
	struct array array = { .shape = units->reshape.from, .used_sectors = volume->used_sectors };

	STRING_SET(array.device, printable(volume->name).text);
	for (uint32_t slot = 0; slot < volume->shape.disks; slot++) {
		const struct device *device = slot_device(set, volume, slot);

		if (!device)
			continue;

		struct member *member = list_add(&array.members);

		*member = (struct member){
			.disk = device->disk,
			.state = MEMBER_IN_SYNC,
			.slot = (int)slot,
			.data_offset = units->data_offset,
			.bad_blocks = set->container.disks.items[volume->slots.items[slot].disk].bad_blocks,
		};
		list_detach(&member->bad_blocks);
	}
	return array;
}

/* The copy area has parity, so it can do without one member's share. */
static int read_copy_area(const struct container_set *set, const struct volume *volume,
			  const struct unit_reshape *units, uint8_t *members, struct error *err)
{
	const uint32_t disks = units->reshape.to.disks;
	const size_t stride = unit_stride(units), length = unit_bytes(units, units->record.unit);
	uint8_t *lost = NULL;

	for (uint32_t slot = 0; slot < disks; slot++) {
		const struct device *device = slot_device(set, volume, slot);

		if (device && probe_read(&device->disk, BYTES(units->record.copy_area),
					 members + slot * stride, length) == 0)
			continue;
		if (lost)
			return error_fail(err, "unreadable",
					  "the copy area, which holds the part of %s that was being moved, "
					  "cannot be read",
					  printable(volume->name).text);
		lost = memset(members + slot * stride, 0, length);
	}
	for (const uint8_t *share = members; lost && share < members + disks * stride; share += stride)
		for (size_t i = 0; share != lost && i < length; i++)
			lost[i] ^= share[i];
	return 0;
}

int catch_up_read(const struct container_set *set, const struct volume *volume, struct catch_up *catch_up,
		  struct error *err)
{
	const struct unit_reshape *units = &catch_up->units;
	const struct imsm_record *record = &units->record;

	TRY(unit_reshape_of(&set->container, volume, &catch_up->units, err));
	if (!units_have_begun(units))
		return 0;

	const uint64_t end = unit_next_start(units, record->unit + record->is_in_copy_area);
	AUTO(stripe_reader_close) struct stripe_reader reader = { 0 };
	AUTO_FREE uint8_t *data = unit_buffer(units);

	stripe_reader_adopt(&reader, old_shape_of(set, volume, units));
	for (uint64_t unit = record->unit; unit < end; unit++) {
		uint8_t *members = *list_add(&catch_up->members) = unit_buffer(units);

		if (unit == record->unit && record->is_in_copy_area)
			TRY(read_copy_area(set, volume, units, members, err));
		else
			TRY(unit_read(&reader, units, unit, data, members, err));
	}
	return 0;
}
