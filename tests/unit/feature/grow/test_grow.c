/* The pace of a reshape against the address maps, and the routes between all shapes. */
#include "unit.h"

#include "base/units.h"
#include "format/map.h"
#include "grow/model_contents.h"
#include "grow/plan.h"
#include "random.h"
#include "reshape/model_backup.h"
#include "reshape/plan_restart.h"
#include "reshape/plan_stuck.h"

#include <stdio.h>

static struct reshape random_move(struct random *random)
{
	const enum level level = random_one_in(random, 2) ? LEVEL_RAID5 : LEVEL_RAID6;
	struct reshape reshape = {
		.from = { level, random_below(random, 4), 8U << random_below(random, 3),
			  4 + random_below(random, 5) },
		.to = { level, random_below(random, 4), 8U << random_below(random, 3),
			4 + random_below(random, 5) },
		.used_sectors = 32 * random_between(random, 1, 60),
	};

	if (random_one_in(random, 3))
		reshape.to.disks = reshape.from.disks;
	reshape.backwards = reshape.to.disks == reshape.from.disks ? random_one_in(random, 2)
								   : reshape.to.disks < reshape.from.disks;
	reshape.shift =
		reshape_unit(&reshape) * (random_one_in(random, 2) ? 0 : random_between(random, 1, 5));
	return reshape;
}

/* Whether moving up to the limit overwrites the old stripe of anything that a restart at work would read. */
static bool destroys_source(const struct reshape *reshape, uint64_t work, uint64_t limit,
			    uint64_t saved_until)
{
	const struct array_map old = { reshape->from, reshape->used_sectors, NULL };
	const struct extent unmoved = reshape_range(reshape, saved_until, reshape_length(reshape));
	const int64_t shift = reshape->backwards ? (int64_t)reshape->shift : -(int64_t)reshape->shift;
	const int64_t first = (int64_t)(reshape->backwards ? reshape_length(reshape) - limit : work) + shift;
	const uint64_t end = MIN(unmoved.start + unmoved.length, map_array_sectors(&old));

	for (uint64_t sector = unmoved.start; sector < end; sector += 8) {
		const int64_t place = (int64_t)map_to_member(&old, sector, 0).sector;

		if (place >= first && place < first + (int64_t)(limit - work))
			return true;
	}
	return false;
}

/* Whether the old stripe at that row has data on both sides of the position, or all of it on the moved side.
 */
static bool has_begun_on(const struct reshape *reshape, uint64_t work, uint64_t row, bool only_in_part)
{
	const uint64_t stripe = (uint64_t)reshape->from.chunk_sectors * shape_data_disks(&reshape->from);
	const uint64_t start = row / reshape->from.chunk_sectors * stripe,
		       position = reshape_position_at(reshape, work);

	if (start < position && position < start + stripe)
		return true;
	return !only_in_part && (reshape->backwards ? start >= position : start < position);
}

static bool splits_a_stripe(const struct reshape *reshape, uint64_t work)
{
	for (uint64_t row = 0; row < reshape->used_sectors; row += reshape->from.chunk_sectors)
		if (has_begun_on(reshape, work, row, true))
			return true;
	return false;
}

static void a_rest_is_the_first_place_that_splits_no_stripe(void **state UNUSED)
{
	struct random random = { 2 };

	for (int round = 0; round < 200; round++) {
		const struct reshape reshape = random_move(&random);
		const uint64_t length = reshape_length(&reshape), unit = reshape_unit(&reshape);

		for (uint64_t work = length, rest = length; work <= length; work -= unit) {
			rest = work < length && !splits_a_stripe(&reshape, work) ? work : rest;
			assert_int_equal(reshape_next_rest(&reshape, work), rest);
		}
		assert_true(reshape_last_stop(&reshape) < length);
		assert_int_equal(reshape_next_rest(&reshape, reshape_last_stop(&reshape) + unit), length);
	}
}

static struct array array_in(const struct reshape *reshape, uint64_t bad_row, uint32_t bad_members)
{
	struct array array = { .state = ARRAY_CLEAN,
			       .shape = reshape->from,
			       .new_shape = reshape->to,
			       .reshaping = true,
			       .reshape_position = reshape_position_at(reshape, 0),
			       .used_sectors = reshape->used_sectors };

	for (uint32_t slot = 0; slot < MAX(reshape->from.disks, reshape->to.disks); slot++) {
		struct member *member = list_add(&array.members);

		*member = (struct member){ .slot = (int)slot, .data_offset = 2048 };
		if (slot < bad_members)
			*list_add(&member->bad_blocks) = (struct extent){ 2048 + bad_row + slot, 1 };
	}
	return array;
}

static void a_reshape_ends_its_run_only_before_what_parity_cannot_give(void **state UNUSED)
{
	struct random random = { 3 };

	for (int round = 0; round < 500; round++) {
		const struct reshape reshape = random_move(&random);
		const uint32_t parity = reshape.from.disks - shape_data_disks(&reshape.from);
		const uint64_t row =
			8 * (uint64_t)random_below(&random, (uint32_t)(reshape.used_sectors / 8));
		AUTO(array_free) struct array weak = array_in(&reshape, row, parity);
		AUTO(array_free) struct array lost = array_in(&reshape, row, parity + 1);
		const uint64_t limit = reshape_readable_until(&reshape, &lost);

		if (has_begun_on(&reshape, 0, row, false))
			continue;
		assert_int_equal(reshape_readable_until(&reshape, &weak), reshape_length(&reshape));
		assert_false(has_begun_on(&reshape, limit, row, false));
		assert_true(has_begun_on(
			&reshape, reshape_next_rest(&reshape, limit + reshape_unit(&reshape)), row, false));

		weak.sync.done_sectors = lost.sync.done_sectors =
			reshape_next_rest(&reshape, limit + reshape_unit(&reshape));
		blockage_find(&weak, &reshape, UINT64_MAX);
		blockage_find(&lost, &reshape, UINT64_MAX);
		assert_int_equal(weak.blockage, BLOCKAGE_BAD_SECTOR);
		assert_true(weak.members.items[0].blocks_reshape &&
			    !weak.members.items[parity].blocks_reshape);
		assert_int_equal(lost.blockage, BLOCKAGE_UNREADABLE);
	}
}

static void driver_options_never_overwrites_what_a_restart_needs(void **state UNUSED)
{
	struct random random = random_start(1);

	for (int round = 0; round < 2000; round++) {
		const struct reshape reshape = random_move(&random);

		for (uint64_t work = 0; work < reshape_length(&reshape); work += reshape_unit(&reshape)) {
			const bool is_critical = reshape_is_critical(&reshape, work);
			const uint64_t limit = is_critical ? reshape_window_end(&reshape, work)
							   : reshape_safe_limit(&reshape, work);

			assert_true(limit > work && limit % reshape_unit(&reshape) == 0);
			assert_false(is_critical && reshape.shift);
			assert_false(destroys_source(&reshape, work, limit, is_critical ? limit : work));
			assert_int_equal(reshape_work_at(&reshape, reshape_position_at(&reshape, work)),
					 work);
			if (is_critical)
				assert_true(reshape_range(&reshape, work, limit).length <=
					    reshape_window_sectors(&reshape));
			if (limit < reshape_length(&reshape) &&
			    (is_critical || reshape_is_critical(&reshape, limit) ||
			     reshape.shift >= reshape_rest_interval(&reshape)))
				assert_int_equal(reshape_position_at(&reshape, limit) %
							 ((uint64_t)reshape.from.chunk_sectors *
							  shape_data_disks(&reshape.from)),
						 0);
		}
	}
}

static void the_check_sees_a_reshape_that_runs_too_far(void **state UNUSED)
{
	const struct reshape reshape = {
		{ LEVEL_RAID5, 2, 8, 3 }, { LEVEL_RAID5, 2, 16, 3 }, 1024, false, 48
	};

	assert_int_equal(reshape_safe_limit(&reshape, 64), 112);
	assert_true(destroys_source(&reshape, 64, 128, 64));
}

static void a_revert_point_is_a_stripe_of_both_shapes(void **state UNUSED)
{
	const struct reshape reshape = {
		{ LEVEL_RAID5, 2, 8, 4 }, { LEVEL_RAID5, 2, 8, 5 }, 1024, false, 24
	};

	assert_int_equal(revert_point(&reshape, 8), 24);
	assert_int_equal(revert_point(&reshape, 24), 24);
	assert_int_equal(revert_point(&reshape, 776), 776);
}

static struct shape random_shape(struct random *random)
{
	static const enum level levels[] = { 0, 1, 4, 5, 6, 10 };
	static const uint32_t raid10_layouts[] = { 0x102, 0x10201 };
	struct shape shape = { random_pick(random, levels), 0, 64U << random_below(random, 3),
			       2 + random_below(random, 6) };

	if (shape.level == LEVEL_RAID1)
		shape.chunk_sectors = 0;
	if (shape.level == LEVEL_RAID5 || shape.level == LEVEL_RAID6)
		shape.layout = random_below(random, 6);
	if (shape.level == LEVEL_RAID6)
		shape.disks += 2;
	if (shape.level == LEVEL_RAID10)
		shape.layout = random_pick(random, raid10_layouts);
	return shape;
}

static struct grow_point whole_stance(struct shape shape)
{
	struct grow_point point = {
		.shape = shape,
		.version = SUPER_1_2,
		.used_sectors = SECTORS(GIB),
		.data_offset = SECTORS(9 * MIB),
		.head_room = SECTORS(8 * MIB),
		.has_backup_place = true,
	};

	memset(point.filled, true, shape.disks);
	return point;
}

static void every_level_reaches_every_other(void **state UNUSED)
{
	struct random random = random_start(2);

	for (int round = 0; round < 5000; round++) {
		AUTO(route_free) struct route route = { 0 };
		struct grow_point point = whole_stance(random_shape(&random));
		struct goal goal = { .shape = random_shape(&random), .data_offset = OFFSET_AUTO };
		struct error err = { 0 };

		point.waiting = goal.shape.disks - MIN(goal.shape.disks, point.shape.disks);
		if (level_is_redundant(point.shape.level) && random_one_in(&random, 2))
			point.consistency = CONSISTENCY_BITMAP;
		goal.consistency =
			level_is_redundant(goal.shape.level) ? point.consistency : CONSISTENCY_RESYNC;
		if (route_trace(&point, &goal, &route, &err) < 0)
			fail_msg("%s to %s: %s", shape_words(&point.shape).text,
				 shape_words(&goal.shape).text, err.message);
		assert_true(shapes_agree(&route.end.shape, &goal.shape));
		assert_int_equal(route.end.consistency, goal.consistency);
		assert_true(route.least_redundancy >= 0 && route.reshapes <= 5 && !route.end.waiting);
		for (uint32_t slot = 0; slot < goal.shape.disks; slot++)
			assert_true(route.end.filled[slot]);
		list_each (stage, &route.stages)
			if (stage->kind == STAGE_RESHAPE && stage->reshape.shift)
				assert_true(reshape_guards_itself(&stage->reshape));
	}
}

static void raid5_becomes_raid6_in_one_pass(void **state UNUSED)
{
	AUTO(route_free) struct route route = { 0 };
	struct grow_point point = whole_stance((struct shape){ LEVEL_RAID5, 2, 1024, 3 });
	const struct goal goal = { .shape = { LEVEL_RAID6, 2, 1024, 4 }, .data_offset = OFFSET_AUTO };
	struct error err;

	point.spares = 1;
	assert_int_equal(route_trace(&point, &goal, &route, &err), 0);
	assert_int_equal(route.stages.count, 2);
	assert_int_equal(route.least_redundancy, 1);
	assert_int_equal(route.backup_sectors, 0);
}

static void without_room_or_a_backup_it_is_refused(void **state UNUSED)
{
	AUTO(route_free) struct route route = { 0 };
	struct grow_point point = whole_stance((struct shape){ LEVEL_RAID5, 2, 1024, 3 });
	const struct goal goal = { .shape = { LEVEL_RAID5, 2, 512, 3 }, .data_offset = OFFSET_AUTO };
	struct error err;

	point.head_room = 0;
	point.has_backup_place = false;
	assert_true(route_trace(&point, &goal, &route, &err) < 0);
	assert_string_equal(err.code, "no-room");
}

static void read_fixture(const char *path, uint8_t block[BACKUP_HEADER_BYTES])
{
	FILE *file = fopen(path, "re");

	assert_non_null(file);
	assert_int_equal(fread(block, 1, SECTOR_BYTES, file), SECTOR_BYTES);
	fclose(file);
}

static void a_stored_backup_header_opens_and_any_flaw_is_seen(void **state UNUSED)
{
	uint8_t block[BACKUP_HEADER_BYTES] = { 0 }, again[BACKUP_HEADER_BYTES];
	struct backup_header header;
	struct error err;

	read_fixture("tests/fixtures/backup-v1", block);
	assert_int_equal(backup_decode(block, &header, &err), 0);
	assert_true(header.is_ours);
	assert_int_equal(header.to.chunk_sectors, 256);
	assert_int_equal(header.sections[1].range.start, 3072);
	assert_int_equal(header.reach, 6144);
	backup_encode(&header, again);
	assert_memory_equal(block, again, sizeof(block));
	for (size_t at = 0; at < 328; at++) {
		block[at] ^= 4;
		assert_true(backup_decode(block, &header, &err) < 0 || !header.is_ours);
		block[at] ^= 4;
	}
}

static void volumes_are_measured_and_nonsense_is_not(void **state UNUSED)
{
	static uint8_t head[VOLUME_HEAD_BYTES];

	head[1024 + 5] = 1;
	head[1024 + 0x18] = 2;
	assert_int_equal(volume_size("ext4", head), MIB);
	assert_int_equal(volume_size("zfs_member", head), 0);
	memset(head, 0xff, sizeof(head));
	assert_int_equal(volume_size("ext4", head), 0);
	assert_int_equal(volume_size("xfs", head), 0);
	assert_int_equal(volume_luks_payload(head), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_rest_is_the_first_place_that_splits_no_stripe),
		cmocka_unit_test(a_reshape_ends_its_run_only_before_what_parity_cannot_give),
		cmocka_unit_test(driver_options_never_overwrites_what_a_restart_needs),
		cmocka_unit_test(the_check_sees_a_reshape_that_runs_too_far),
		cmocka_unit_test(a_revert_point_is_a_stripe_of_both_shapes),
		cmocka_unit_test(every_level_reaches_every_other),
		cmocka_unit_test(raid5_becomes_raid6_in_one_pass),
		cmocka_unit_test(without_room_or_a_backup_it_is_refused),
		cmocka_unit_test(a_stored_backup_header_opens_and_any_flaw_is_seen),
		cmocka_unit_test(volumes_are_measured_and_nonsense_is_not),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
