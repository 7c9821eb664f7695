#include "base/units.h"
#include "format/bitmap.h"
#include "format/logs.h"
#include "samples.h"
#include "unit.h"

#define TB_18 UINT64_C(35156656128)

static void figures_are_those_of_mdadm(UNUSED void **state)
{
	/* As `mdadm --examine` 4.2 shows its own two-member arrays. */
	static const struct {
		uint64_t device;
		enum super_version version;
		enum level level;
		enum consistency consistency;
		uint64_t data_offset, data_sectors, used;
		int32_t log_offset, bad_log_offset;
	} rows[] = {
		{ 32768, SUPER_1_2, LEVEL_RAID1, CONSISTENCY_RESYNC, 2048, 30720, 30720, 0, 16 },
		{ 32768, SUPER_1_2, LEVEL_RAID0, CONSISTENCY_RESYNC, 4096, 28672, 28672, 0, 8 },
		{ 32768, SUPER_1_2, LEVEL_RAID5, CONSISTENCY_PPL, 6144, 26624, 26624, 8, 2056 },
		{ 32768, SUPER_1_0, LEVEL_RAID5, CONSISTENCY_PPL, 0, 30696, 29696, -2056, -8 },
		{ 65539, SUPER_1_1, LEVEL_RAID1, CONSISTENCY_BITMAP, 2048, 63491, 63488, 8, 16 },
		{ 65539, SUPER_1_0, LEVEL_RAID1, CONSISTENCY_BITMAP, 0, 65504, 65408, -16, -8 },
		{ 65539, SUPER_0_90, LEVEL_RAID1, CONSISTENCY_BITMAP, 0, 65408, 65408, 8, 0 },
		{ 41943040, SUPER_1_2, LEVEL_RAID1, CONSISTENCY_RESYNC, 34816, 41908224, 41908224, 0, 136 },
		{ 41943040, SUPER_1_0, LEVEL_RAID1, CONSISTENCY_RESYNC, 0, 41942888, 41942784, 0, -8 },
		{ 41943040, SUPER_1_0, LEVEL_RAID1, CONSISTENCY_BITMAP, 0, 41943008, 41942784, -16, -8 },
		{ TB_18, SUPER_1_2, LEVEL_RAID1, CONSISTENCY_RESYNC, 264192, 35156391936, 35156391936, 0,
		  264 },
		{ TB_18, SUPER_1_2, LEVEL_RAID1, CONSISTENCY_BITMAP, 264192, 35156391936, 35156391936, 8,
		  80 },
		{ TB_18, SUPER_1_0, LEVEL_RAID1, CONSISTENCY_BITMAP, 0, 35156656032, 35156655744, -80, -8 },
		{ TB_18, SUPER_1_2, LEVEL_RAID5, CONSISTENCY_PPL, 266240, 35156389888, 35156389888, 8, 2056 },
	};

	array_each (row, rows) {
		const struct geometry_request request = {
			.version = row->version,
			.shape = { row->level, 0, level_is_striped(row->level) ? 1024 : 0, 2 },
			.consistency = row->consistency,
			.bad_block_log = true,
			.data_offset = OFFSET_AUTO,
		};
		struct super super = { 0 };
		struct error err;
		uint64_t usable;

		assert_int_equal(geometry_place(&request, row->device, &super, &usable, &err), 0);
		assert_int_equal(super.data_offset, row->data_offset);
		assert_int_equal(super.data_sectors, row->data_sectors);
		assert_int_equal(geometry_used_sectors(row->version, &request.shape, usable), row->used);
		assert_int_equal(super.bitmap_offset + super.ppl_offset, row->log_offset);
		assert_int_equal(super.bad_log_offset, row->bad_log_offset);
	}
}

static struct extent beside_super(const struct super *super, int32_t offset, uint64_t sectors)
{
	return (struct extent){ super->super_offset + (uint64_t)(int64_t)offset, sectors };
}

static void assert_parts_are_apart(const struct super *super, uint64_t device_sectors,
				   uint64_t bitmap_sectors)
{
	const struct extent parts[] = {
		beside_super(super, 0, 8),
		beside_super(super, super->bitmap_offset, bitmap_sectors),
		beside_super(super, super->ppl_offset, super->ppl_sectors),
		beside_super(super, super->bad_log_offset, super->bad_log_sectors),
		{ super->data_offset, super->data_sectors },
	};

	assert_true(super->used_sectors <= super->data_sectors);
	array_each (a, parts) {
		assert_int_equal(a->start % 8, 0);
		assert_true(a->start + a->length <= device_sectors);
		for (const struct extent *b = parts; b < a; b++)
			assert_true(!a->length || !b->length || a->start + a->length <= b->start ||
				    b->start + b->length <= a->start);
	}
}

static uint64_t designed_bitmap_sectors(const struct super *super)
{
	struct bitmap_header header;
	struct error err;

	if (!(super->features & FEATURE_BITMAP))
		return 0;
	assert_int_equal(bitmap_design(super, &(struct bitmap_request){ 0 }, &header, &err), 0);
	return SECTORS(bitmap_area_bytes(&header));
}

static void nothing_overlaps_on_a_member_or_its_replacement(UNUSED void **state)
{
	struct random random = random_start(1);
	unsigned smaller_joined = 0, refused = 0;

	for (int round = 0; round < 10000; round++) {
		const struct geometry_request request = sample_request(&random);
		struct super super, joined;
		const uint64_t sectors = sample_member(&random, &request, &super);
		const uint64_t other = sectors - random_below(&random, 8192) + random_below(&random, 2048);
		struct error err;

		assert_true(super.used_sectors >= sectors / 2);
		assert_parts_are_apart(&super, sectors, designed_bitmap_sectors(&super));
		if (geometry_join(&super, other, &joined, &err) < 0) {
			assert_true(other < sectors);
			assert_string_equal(err.code, "too-small");
			refused++;
			continue;
		}
		assert_parts_are_apart(&joined, other, designed_bitmap_sectors(&super));
		assert_int_equal(super_role(&joined), ROLE_SPARE);
		assert_int_equal(joined.events, 0);
		smaller_joined += other < sectors;
	}
	assert_true(smaller_joined > 100 && refused > 100);
}

static void the_roomy_geometry_can_shift_both_ways(UNUSED void **state)
{
	const struct geometry_request request = { .version = SUPER_1_2,
						  .shape = { LEVEL_RAID5, 2, 1024, 3 },
						  .data_offset = OFFSET_AUTO,
						  .roomy = true };

	for (uint64_t sectors = SECTORS(32 * MIB); sectors < TB_18; sectors *= 3) {
		struct super super = { 0 };
		struct error err;
		uint64_t usable;

		assert_int_equal(geometry_place(&request, sectors, &super, &usable, &err), 0);
		assert_true(super.data_offset - 2048 > 2 * 1024 && super.data_sectors - usable > 2 * 1024);
		assert_true(sectors - usable <= MAX(sectors / 500 + 2048, SECTORS(9 * MIB)));
	}
}

static void extreme_requests_are_refused_or_fit(UNUSED void **state)
{
	struct random random = random_start(2);

	for (int round = 0; round < 30000; round++) {
		struct geometry_request request = sample_request(&random);
		const uint64_t sectors = random_extreme(&random) >> 12;
		struct super super = { 0 };
		struct error err;
		uint64_t usable;

		request.data_offset =
			random_one_in(&random, 2) ? OFFSET_AUTO : random_extreme(&random) & ~UINT64_C(7);
		if (geometry_place(&request, sectors, &super, &usable, &err) < 0)
			continue;
		assert_in_range(usable, 1, super.data_sectors);
		assert_parts_are_apart(&super, sectors, bitmap_room(&super));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(figures_are_those_of_mdadm),
		cmocka_unit_test(nothing_overlaps_on_a_member_or_its_replacement),
		cmocka_unit_test(the_roomy_geometry_can_shift_both_ways),
		cmocka_unit_test(extreme_requests_are_refused_or_fit),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
