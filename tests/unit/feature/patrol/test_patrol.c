/* When a patrol read is due, and what the test of a new disk writes. */
#include "patrol/model.h"
#include "patrol/plan_test.h"
#include "unit.h"

#define NOW INT64_C(1800000000)
#define AGO(days) (NOW - (int64_t)((days)*DAY))

static const struct scrub_policy nightly = { .every_seconds = 30 * DAY, .window = { 60, 360 } };

static uint64_t wait_at(uint32_t hour, const struct scrub_policy *policy, int64_t last, int64_t known_since)
{
	return patrol_wait_seconds(policy, last, known_since,
				   &(struct timestamp){ .seconds = NOW, .second_of_day = hour * 3600 });
}

static void a_patrol_waits_for_its_period_and_then_for_the_window(UNUSED void **state)
{
	assert_int_equal(wait_at(2, &nightly, AGO(10), AGO(99)), 20 * DAY);
	assert_int_equal(wait_at(2, &nightly, AGO(30), AGO(99)), 0);
	assert_int_equal(wait_at(0, &nightly, AGO(30), AGO(99)), HOUR);
	assert_int_equal(wait_at(6, &nightly, AGO(30), AGO(99)), 19 * HOUR);
}

static void a_new_disk_is_read_in_the_next_window(UNUSED void **state)
{
	assert_int_equal(wait_at(1, &nightly, 0, NOW), 0);
	assert_int_equal(wait_at(12, &nightly, 0, NOW), 13 * HOUR);
}

static void only_the_default_window_gives_way_after_a_week(UNUSED void **state)
{
	struct scrub_policy chosen = nightly;

	chosen.window_is_chosen = true;
	assert_int_equal(wait_at(12, &nightly, AGO(36), AGO(99)), 13 * HOUR);
	assert_int_equal(wait_at(12, &nightly, AGO(38), AGO(99)), 0);
	assert_int_equal(wait_at(12, &nightly, 0, AGO(8)), 0);
	assert_int_equal(wait_at(12, &chosen, AGO(38), AGO(99)), 13 * HOUR);
}

static void patrols_stop_with_the_scrubs_unless_mdadm_does_those(UNUSED void **state)
{
	assert_true(wait_at(2, &(struct scrub_policy){ 0 }, 0, AGO(99)) == PATROL_NEVER);
	assert_int_equal(wait_at(2, &(struct scrub_policy){ .left_to_mdadm = true }, AGO(1), AGO(99)),
			 USUAL_SCRUB_SECONDS - DAY);
}

static void a_clock_that_was_set_back_delays_no_patrol(UNUSED void **state)
{
	assert_int_equal(wait_at(2, &nightly, NOW + 999999999, NOW + 999999999), 0);
}

static void each_sector_of_the_pattern_depends_on_its_place_and_the_seed(UNUSED void **state)
{
	uint8_t whole[8 * SECTOR_BYTES], part[SECTOR_BYTES];

	test_pattern_fill(whole, sizeof(whole), GIB, 7);
	for (size_t at = 0; at < sizeof(whole); at += SECTOR_BYTES) {
		test_pattern_fill(part, sizeof(part), GIB + at, 7);
		assert_memory_equal(part, whole + at, sizeof(part));
		test_pattern_fill(part, sizeof(part), GIB + at, 8);
		assert_memory_not_equal(part, whole + at, sizeof(part));
		/* A disk that is smaller than it claims wraps at a power of two. */
		for (uint64_t size = SECTOR_BYTES; size < 1ULL << 50; size *= 2) {
			test_pattern_fill(part, sizeof(part), GIB + at + size, 7);
			assert_memory_not_equal(part, whole + at, sizeof(part));
		}
	}
}

static void one_stray_byte_ends_what_is_blank(UNUSED void **state)
{
	static const uint8_t fills[] = { 0, 0xff, 0xaa, 0x55 };
	uint8_t bytes[3 * SECTOR_BYTES];

	array_each (fill, fills) {
		memset(bytes, *fill, sizeof(bytes));
		assert_int_equal(test_blank_length(bytes, sizeof(bytes)), sizeof(bytes));
		for (size_t at = 0; at < sizeof(bytes); at++) {
			bytes[at] ^= 1;
			assert_int_equal(test_blank_length(bytes, sizeof(bytes)), at - at % SECTOR_BYTES);
			bytes[at] ^= 1;
		}
	}
	memset(bytes, 'x', sizeof(bytes));
	assert_int_equal(test_blank_length(bytes, sizeof(bytes)), 0);
}

static void what_an_interrupted_test_left_is_blank(UNUSED void **state)
{
	uint8_t bytes[4 * SECTOR_BYTES] = { 0 };

	test_pattern_fill(bytes, sizeof(bytes) / 2, MIB, 99);
	assert_int_equal(test_blank_length(bytes, sizeof(bytes)), sizeof(bytes));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_patrol_waits_for_its_period_and_then_for_the_window),
		cmocka_unit_test(a_new_disk_is_read_in_the_next_window),
		cmocka_unit_test(only_the_default_window_gives_way_after_a_week),
		cmocka_unit_test(patrols_stop_with_the_scrubs_unless_mdadm_does_those),
		cmocka_unit_test(a_clock_that_was_set_back_delays_no_patrol),
		cmocka_unit_test(each_sector_of_the_pattern_depends_on_its_place_and_the_seed),
		cmocka_unit_test(one_stray_byte_ends_what_is_blank),
		cmocka_unit_test(what_an_interrupted_test_left_is_blank),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
