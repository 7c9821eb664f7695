#include "format/map.h"
#include "samples.h"
#include "unit.h"

#define MOST_DISKS 9

/* By the address map, which shares nothing with the count. */
static bool keeps_all_data(const struct shape *shape, uint32_t alive)
{
	const struct array_map map = { *shape, 72 * (uint64_t)MAX(shape->chunk_sectors, 1), NULL };
	const int lost = (int)shape->disks - __builtin_popcount(alive);

	if (level_has_parity(shape->level))
		return lost <= (shape->level == LEVEL_RAID6 ? 2 : 1);
	for (uint64_t sector = 0; sector < map_array_sectors(&map); sector += map_run_sectors(&map, sector)) {
		bool found = false;

		for (uint32_t copy = 0; copy < shape_copies(shape); copy++)
			found |= alive >> map_to_member(&map, sector, copy).slot & 1;
		if (!found)
			return false;
	}
	return true;
}

static int counted(const struct shape *shape, uint32_t alive)
{
	bool in_sync[MOST_DISKS];

	for (uint32_t slot = 0; slot < shape->disks; slot++)
		in_sync[slot] = alive >> slot & 1;
	return shape_redundancy(shape, in_sync);
}

static void redundancy_is_the_worst_case_of_the_address_map(UNUSED void **state)
{
	struct random random = random_start(1);

	for (int round = 0; round < 150; round++) {
		const struct shape shape = sample_shape(&random, MOST_DISKS);
		/* The kernel asks more of far copies in sets than the data needs. */
		const bool is_exact =
			shape.level != LEVEL_RAID10 || !raid10_layout_decode(shape.layout).set_variant;
		int truth[1 << MOST_DISKS];

		for (uint32_t alive = 0; alive < 1U << shape.disks; alive++) {
			truth[alive] = keeps_all_data(&shape, alive) ? MOST_DISKS : -1;
			for (uint32_t bit = 1; bit <= alive; bit <<= 1)
				if (alive & bit)
					truth[alive] = MIN(truth[alive], truth[alive & ~bit] + 1);

			const int count = MAX(counted(&shape, alive), -1);

			assert_true(is_exact ? count == truth[alive] : count <= truth[alive]);
		}
	}
}

static void sizes_agree_with_the_address_map(UNUSED void **state)
{
	struct random random = random_start(2);

	for (int round = 0; round < 3000; round++) {
		const struct array_map map = { sample_shape(&random, 30), random_next(&random) >> 28, NULL };

		assert_int_equal(shape_array_sectors(&map.shape, map.used_sectors), map_array_sectors(&map));
		assert_true(shape_array_sectors(&map.shape, UINT64_MAX) > UINT64_MAX / 16);
	}
}

static void any_shape_that_passes_can_be_counted(UNUSED void **state)
{
	struct random random = random_start(3);
	bool in_sync[MAX_MEMBERS];
	unsigned passed = 0;

	memset(in_sync, true, sizeof(in_sync));
	for (int round = 0; round < 5000; round++) {
		struct shape shape = sample_shape(&random, 30);
		uint32_t *fields[] = { &shape.layout, &shape.chunk_sectors, &shape.disks };
		uint32_t *field = random_pick(&random, fields);
		struct error err;

		*field = (uint32_t)random_extreme(&random);
		layout_name(shape.level, shape.layout);
		if (shape_check(&shape, &err) < 0)
			continue;
		assert_in_range(shape_redundancy(&shape, in_sync), 0, shape.disks - 1);
		assert_in_range(shape_data_disks(&shape), 1, shape.disks);
		passed++;
	}
	assert_true(passed > 500);
}

static void names_parse_back(UNUSED void **state)
{
	struct random random = random_start(4);
	uint32_t layout;
	enum level level;
	struct error err;

	for (int round = 0; round < 1000; round++) {
		const struct shape shape = sample_shape(&random, 12);
		const struct strbuf name = layout_name(shape.level, shape.layout);

		assert_true(level_parse(level_name(shape.level), &level) && level == shape.level);
		assert_int_equal(layout_parse(level, name.text[0] ? name.text : "default", &layout, &err), 0);
		assert_string_equal(layout_name(level, layout).text, name.text);
	}
	assert_true(layout_parse(LEVEL_RAID10, "O3", &layout, &err) == 0 && layout == 0x10301);
	assert_true(layout_parse(LEVEL_RAID10, "n256", &layout, &err) < 0);
	assert_true(layout_parse(LEVEL_RAID1, "ls", &layout, &err) < 0);
	assert_true(layout_parse(LEVEL_RAID5, "left-symmetric-6", &layout, &err) < 0);
	assert_non_null(strstr(err.hint, "parity-last"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(redundancy_is_the_worst_case_of_the_address_map),
		cmocka_unit_test(sizes_agree_with_the_address_map),
		cmocka_unit_test(any_shape_that_passes_can_be_counted),
		cmocka_unit_test(names_parse_back),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
