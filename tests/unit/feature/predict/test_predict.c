/* Errors that keep growing, and when reads may be steered. */
#include "base/units.h"
#include "predict/model_growth.h"
#include "predict/plan.h"
#include "stage.h"
#include "unit.h"

#define START INT64_C(1800000000)
#define DAYS(count) ((int64_t)(count) * (int64_t)DAY)

static struct array array_of(enum level level, size_t count)
{
	AUTO(devices_free) device_list devices = stage_members(level, 0, count);

	return stage_array(&devices, (1U << count) - 1);
}

static void trends_free(error_trend_list *trends)
{
	list_clear(trends);
}

/* Whether the first member's errors count as growing. */
static bool look(error_trend_list *trends, struct array *array, int64_t seconds)
{
	trends_note(trends, array, START + seconds);
	trends_mark(trends, array, START + seconds);
	assert_false(array->members.items[1].has_growing_errors);
	return array->members.items[0].has_growing_errors;
}

static void three_rises_of_any_kind_within_a_month_are_a_trend(UNUSED void **state)
{
	AUTO(array_free) struct array array = array_of(LEVEL_RAID1, 2);
	AUTO(trends_free) error_trend_list trends = { 0 };
	struct member *member = array.members.items;

	assert_false(trends_note(&trends, &array, START));
	*list_add(&member->bad_blocks) = (struct extent){ 4096, 8 };
	assert_false(look(&trends, &array, 0));
	member->checksum_errors.count++;
	assert_false(look(&trends, &array, DAYS(10)));
	assert_false(trends_note(&trends, &array, START + DAYS(15)));
	member->smart.counts[SMART_REALLOCATED]++;
	assert_true(look(&trends, &array, DAYS(20)));
	assert_true(look(&trends, &array, DAYS(29)));
	assert_false(look(&trends, &array, DAYS(31)));
}

static void one_burst_or_one_scrub_is_no_trend(UNUSED void **state)
{
	AUTO(array_free) struct array array = array_of(LEVEL_RAID1, 2);
	AUTO(trends_free) error_trend_list trends = { 0 };

	for (int64_t second = 0; second < 4; second++) {
		array.members.items[0].checksum_errors.count += 100;
		assert_false(look(&trends, &array, second));
	}
	array.sync.action = SYNC_CHECK;
	for (int64_t day = 1; day < 5; day++) {
		array.members.items[0].checksum_errors.count += 100;
		assert_false(look(&trends, &array, DAYS(day)));
	}
	array.sync.action = SYNC_IDLE;
	assert_false(look(&trends, &array, DAYS(5)));
	array.members.items[0].checksum_errors.count++;
	assert_true(look(&trends, &array, DAYS(6)));
}

static void link_errors_and_falling_counts_are_no_trend(UNUSED void **state)
{
	AUTO(array_free) struct array array = array_of(LEVEL_RAID1, 2);
	AUTO(trends_free) error_trend_list trends = { 0 };

	for (uint64_t day = 0; day < 9; day++) {
		array.members.items[0].smart.counts[SMART_LINK_ERRORS] += 100;
		array.members.items[0].smart.counts[SMART_PENDING] = 10 - day;
		assert_false(look(&trends, &array, DAYS(day)));
	}
}

static void a_trend_follows_the_disk_and_not_its_name(UNUSED void **state)
{
	AUTO(array_free) struct array array = array_of(LEVEL_RAID1, 2);
	AUTO(trends_free) error_trend_list trends = { 0 };
	struct member *member = array.members.items;

	for (int day = 1; day <= TREND_RISES; day++) {
		STRING_SET(member->disk.name, strbuf("sdx%c", 'a' + day).text);
		member->checksum_errors.count++;
		assert_int_equal(look(&trends, &array, DAYS(day)), day == TREND_RISES);
	}
	STRING_SET(member->disk.serial, "another");
	assert_false(look(&trends, &array, DAYS(4)));
}

static void reads_are_steered_only_to_a_sound_leg(UNUSED void **state)
{
	static const struct member unfit[] = {
		{ .write_mostly = true },  { .slowness.is_slow = true },   { .hung = true },
		{ .smart.failing = true }, { .state = MEMBER_REBUILDING }, { .disk.gone = true },
	};
	AUTO(array_free) struct array array = array_of(LEVEL_RAID1, 2);

	assert_true(steering_suits(&array, array.members.items, false));
	array_each (other, unfit) {
		array.members.items[1] = *other;
		array.members.items[1].slot = 1;
		assert_false(steering_suits(&array, array.members.items, false));
	}
}

static void steering_leaves_other_arrays_and_the_admins_marks_alone(UNUSED void **state)
{
	AUTO(array_free) struct array array = array_of(LEVEL_RAID1, 2);
	AUTO(array_free) struct array stripes = array_of(LEVEL_RAID10, 4);
	struct member *member = array.members.items;

	assert_false(steering_suits(&stripes, stripes.members.items, false));
	assert_false(steering_suits(&array, member, true));
	member->write_mostly = true;
	assert_false(steering_suits(&array, member, false));
	member->slowness.is_steered = true;
	assert_true(steering_suits(&array, member, false));
	array.metadata = METADATA_EXTERNAL;
	assert_false(steering_suits(&array, member, false));
}

static void steering_writes_only_a_mark_that_changes(UNUSED void **state)
{
	AUTO(array_free) struct array array = array_of(LEVEL_RAID1, 2);
	static const char *const writes[2][2] = { { "", "dev-sda/state=writemostly " },
						  { "dev-sda/state=-writemostly ", "" } };

	for (int is_marked = 0; is_marked < 2; is_marked++)
		for (int steers = 0; steers < 2; steers++) {
			AUTO(plan_free) struct plan plan = { 0 };

			array.members.items[0].write_mostly = is_marked;
			plan_steer(&array, array.members.items, steers, &plan);
			assert_string_equal(stage_attributes(&plan), writes[is_marked][steers]);
		}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(three_rises_of_any_kind_within_a_month_are_a_trend),
		cmocka_unit_test(one_burst_or_one_scrub_is_no_trend),
		cmocka_unit_test(link_errors_and_falling_counts_are_no_trend),
		cmocka_unit_test(a_trend_follows_the_disk_and_not_its_name),
		cmocka_unit_test(reads_are_steered_only_to_a_sound_leg),
		cmocka_unit_test(steering_leaves_other_arrays_and_the_admins_marks_alone),
		cmocka_unit_test(steering_writes_only_a_mark_that_changes),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
