#include "format/map.h"
#include "random.h"
#include "unit.h"

#define CHUNK 8U
#define MOST_DISKS 9U

/* Each copy of each sector has a place of its own that maps back, and no other place claims to hold data. */
static void assert_one_to_one(const struct array_map *map, uint64_t member_sectors)
{
	const uint64_t sectors = map_array_sectors(map);
	const uint32_t copies = shape_copies(&map->shape);
	uint64_t back, holding = 0;

	for (uint64_t sector = 0; sector < sectors; sector++) {
		for (uint32_t copy = 0; copy < copies; copy++) {
			const struct spot spot = map_to_member(map, sector, copy);
			const uint64_t run = map_run_sectors(map, sector);
			const struct spot last = map_to_member(map, sector + run - 1, copy);

			assert_in_range(spot.slot, 0, map->shape.disks - 1);
			assert_in_range(spot.sector, 0, member_sectors - 1);
			assert_int_equal(map_to_array(map, spot, &back), SPOT_DATA);
			assert_int_equal(back, sector);
			assert_int_equal(last.slot, spot.slot);
			assert_int_equal(last.sector, spot.sector + run - 1);
		}
	}
	for (uint32_t slot = 0; slot < map->shape.disks; slot++)
		for (uint64_t sector = 0; sector < member_sectors + CHUNK; sector++)
			holding += map_to_array(map, (struct spot){ slot, sector }, &back) == SPOT_DATA;
	assert_int_equal(holding, sectors * copies);
}

static void parity_layouts_are_one_to_one(UNUSED void **state)
{
	static const uint32_t layouts[] = { 0, 1, 2, 3, 4, 5, 8, 9, 10, 16, 17, 18, 19, 20 };

	for (uint32_t disks = 2; disks <= MOST_DISKS; disks++) {
		struct array_map map = { { LEVEL_RAID4, 0, CHUNK, disks }, (2 * disks + 1) * CHUNK, NULL };

		assert_one_to_one(&map, map.used_sectors);
		array_each (layout, layouts) {
			map.shape = (struct shape){ LEVEL_RAID5, *layout, CHUNK, disks };
			if (*layout <= 5)
				assert_one_to_one(&map, map.used_sectors);
			map.shape.level = LEVEL_RAID6;
			if (disks >= 4)
				assert_one_to_one(&map, map.used_sectors);
		}
	}
}

static void mirrors_are_one_to_one(UNUSED void **state)
{
	for (uint32_t disks = 2; disks <= MOST_DISKS; disks++) {
		struct array_map map = { { LEVEL_RAID1, 0, 0, disks }, 7 * CHUNK, NULL };

		assert_one_to_one(&map, map.used_sectors);
		for (uint32_t copies = 2; copies <= MIN(disks, 4); copies++) {
			const uint32_t far = 1 | copies << 8, offset = 1 << 16, sets = 2 << 17;
			const uint32_t layouts[] = { copies | 1 << 8, far, far | offset, far | sets,
						     far | offset | sets };

			array_each (layout, layouts) {
				map.shape = (struct shape){ LEVEL_RAID10, *layout, CHUNK, disks };
				assert_one_to_one(&map, map.used_sectors);
			}
		}
		map.shape.layout = 2 | 2 << 8;
		if (disks >= 4)
			assert_one_to_one(&map, map.used_sectors);
	}
}

static void unequal_members_are_one_to_one(UNUSED void **state)
{
	struct random random = random_start(1);
	uint64_t sizes[MOST_DISKS];

	for (int round = 0; round < 200; round++) {
		const uint32_t disks = 1 + random_below(&random, MOST_DISKS);
		struct array_map map = { { LEVEL_RAID0, 1 + random_below(&random, 2), 12, disks }, 0, sizes };

		array_each (size, sizes)
			*size = 12 + random_below(&random, 60);
		assert_one_to_one(&map, 72);
		map.shape = (struct shape){ LEVEL_LINEAR, 0, round % 2 ? CHUNK : 0, disks };
		assert_one_to_one(&map, 72);
	}
}

/* A word for each row, and in it for each slot P, Q, or the number of the chunk as a letter. */
static void assert_picture(struct array_map map, const char *expected)
{
	AUTO(text_free) struct text picture = { 0 };

	for (uint64_t row = 0; row * CHUNK < map.used_sectors; row++) {
		text_add(&picture, row ? " " : "");
		for (uint32_t slot = 0; slot < map.shape.disks; slot++) {
			uint64_t sector;
			const enum spot_use use =
				map_to_array(&map, (struct spot){ slot, row * CHUNK }, &sector);

			text_addf(&picture, "%c",
				  use == SPOT_DATA ? 'a' + (int)(sector / CHUNK) : "-.PQ"[use]);
		}
	}
	assert_string_equal(text_string(&picture), expected);
}

static void known_layouts(UNUSED void **state)
{
	static const uint64_t sizes[] = { CHUNK, 3 * CHUNK, 3 * CHUNK };
	static const struct {
		struct shape shape;
		const char *picture;
	} cases[] = {
		{ { LEVEL_RAID5, 0, CHUNK, 3 }, "abP cPd Pef ghP" },
		{ { LEVEL_RAID5, 2, CHUNK, 3 }, "abP dPc Pef ghP" },
		{ { LEVEL_RAID5, 3, CHUNK, 3 }, "Pab dPc efP Pgh" },
		{ { LEVEL_RAID6, 2, CHUNK, 4 }, "QabP cdPQ fPQe PQgh" },
		{ { LEVEL_RAID6, 9, CHUNK, 4 }, "abPQ cPQd PQef QghP" },
		{ { LEVEL_RAID6, 10, CHUNK, 4 }, "abQP dQPc QPef PghQ" },
		{ { LEVEL_RAID6, 18, CHUNK, 4 }, "abPQ dPcQ PefQ ghPQ" },
		{ { LEVEL_RAID10, 0x102, CHUNK, 3 }, "aab bcc dde eff" },
		{ { LEVEL_RAID10, 0x201, CHUNK, 3 }, "abc def cab fde" },
		{ { LEVEL_RAID10, 0x10201, CHUNK, 3 }, "abc cab def fde" },
	};

	array_each (one, cases)
		assert_picture((struct array_map){ one->shape, 4 * CHUNK, NULL }, one->picture);
	assert_picture((struct array_map){ { LEVEL_RAID0, 1, CHUNK, 3 }, 3 * CHUNK, sizes }, "abc -ed -gf");
	assert_picture((struct array_map){ { LEVEL_RAID0, 2, CHUNK, 3 }, 3 * CHUNK, sizes }, "abc -de -fg");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(parity_layouts_are_one_to_one),
		cmocka_unit_test(mirrors_are_one_to_one),
		cmocka_unit_test(unequal_members_are_one_to_one),
		cmocka_unit_test(known_layouts),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
