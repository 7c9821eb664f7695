/* The units of seeded IMSM reshapes, held against the address maps. */
#include "base/units.h"
#include "random.h"
#include "reshape/plan_units.h"
#include "unit.h"

static struct unit_reshape draw(struct random *random)
{
	struct unit_reshape units = { .record.unit_depth = 64 };
	struct reshape *reshape = &units.reshape;

	reshape->from = (struct shape){ LEVEL_RAID5, random_one_in(random, 2) ? 5 : 0,
					8U << random_below(random, 4), 3 + random_below(random, 8) };
	reshape->to = reshape->from;
	reshape->to.layout = 0;
	if (random_one_in(random, 3))
		reshape->to.chunk_sectors = 8U << random_below(random, 4);
	else
		reshape->to.disks += 1 + random_below(random, 3);
	reshape->used_sectors = reshape_unit(reshape) * random_between(random, 1, 300);
	units.count = divide_up(reshape->used_sectors, units.record.unit_depth);
	return units;
}

/* The first row of the members that the old shape still needs once this unit is on record. */
static uint64_t first_needed_row(const struct unit_reshape *units, uint64_t unit)
{
	const struct array_map old = { units->reshape.from, units->reshape.used_sectors, NULL };
	const uint64_t position = unit_range(units, 0, unit).length;

	if (position >= map_array_sectors(&old))
		return UINT64_MAX;
	return round_down(map_to_member(&old, position, 0).sector, old.shape.chunk_sectors);
}

static void the_safe_limit_is_as_far_as_no_source_is_overwritten(UNUSED void **state)
{
	struct random random = random_start(1);

	for (int i = 0; i < 500; i++) {
		const struct unit_reshape units = draw(&random);

		for (uint64_t unit = 0; unit < units.count; unit++) {
			const uint64_t limit = unit_safe_limit(&units, unit),
				       start = unit_next_start(&units, unit);

			assert_true(limit >= unit &&
				    unit_work(&units, limit) <= first_needed_row(&units, unit));
			assert_true(limit == units.count ||
				    unit_work(&units, limit + 1) > first_needed_row(&units, unit));
			assert_true(start >= unit && start <= unit + 2 * (uint64_t)units.reshape.from.disks);
			assert_true(start == units.count || first_needed_row(&units, start) == UINT64_MAX ||
				    first_needed_row(&units, start) * shape_data_disks(&units.reshape.from) ==
					    unit_range(&units, 0, start).length);
		}
	}
}

static void a_unit_is_laid_out_as_the_new_shape_maps_it(UNUSED void **state)
{
	struct random random = random_start(2);

	for (int i = 0; i < 60; i++) {
		const struct unit_reshape units = draw(&random);
		const struct array_map new = { units.reshape.to, units.reshape.used_sectors, NULL };
		const uint64_t unit = i % 2 ? units.count - 1 : random_below(&random, (uint32_t)units.count);
		const struct extent range = unit_range(&units, unit, unit + 1);
		const size_t stride = unit_stride(&units);
		AUTO_FREE uint8_t *data = xalloc((size_t)range.length, SECTOR_BYTES),
				  *members = xalloc(new.shape.disks, stride);

		random_bytes(&random, data, (size_t)BYTES(range.length));
		unit_lay_out(&units, unit, data, members);
		for (uint64_t sector = 0; sector < range.length; sector++) {
			const struct spot spot = map_to_member(&new, range.start + sector, 0);

			assert_memory_equal(members + spot.slot * stride +
						    BYTES(spot.sector - unit_work(&units, unit)),
					    data + BYTES(sector), SECTOR_BYTES);
		}
		for (size_t at = 0; at < stride; at += 97) {
			uint8_t sum = 0;

			for (size_t slot = 0; slot < new.shape.disks; slot++)
				sum ^= members[slot * stride + at];
			assert_int_equal(sum, 0);
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_safe_limit_is_as_far_as_no_source_is_overwritten),
		cmocka_unit_test(a_unit_is_laid_out_as_the_new_shape_maps_it),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
