#include "assemble/plan_incremental.h"
#include "base/units.h"
#include "stage.h"
#include "unit.h"

/* As if only the first of the devices had appeared. */
static enum readiness readiness_of(const device_list *devices, size_t count)
{
	const device_list present = { devices->items, count, count };
	AUTO(member_set_free)
	struct member_set set = member_set_scan(&present, &stage_super(devices, 0)->uuid);

	return member_set_readiness(&set);
}

static void an_array_waits_for_the_members_that_it_had(UNUSED void **state)
{
	AUTO(devices_free) device_list devices = stage_members(LEVEL_RAID5, 0, 3);

	assert_int_equal(readiness_of(&devices, 1), READY_NOT);
	assert_int_equal(readiness_of(&devices, 2), READY_DEGRADED);
	assert_int_equal(readiness_of(&devices, 3), READY);
	stage_run_alone(&devices, 3, 10);
	assert_int_equal(readiness_of(&devices, 2), READY);
}

static void half_a_mirror_may_be_one_side_of_a_split(UNUSED void **state)
{
	AUTO(devices_free) device_list devices = stage_members(LEVEL_RAID1, 0, 2);

	stage_run_alone(&devices, 1, 10);
	assert_int_equal(readiness_of(&devices, 1), READY_UNLESS_SPLIT);
}

static void a_new_member_is_attached_and_nothing_is_written(UNUSED void **state)
{
	AUTO(devices_free) device_list devices = stage_members(LEVEL_RAID5, 0, 3);
	AUTO(member_set_free)
	struct member_set set = member_set_scan(&devices, &stage_super(&devices, 0)->uuid);
	AUTO(plan_free) struct plan plan = { 0 };

	assert_int_equal(plan_hold(&set, &(struct array){ .state = ARRAY_INACTIVE }, &devices.items[2], false,
				   &plan, IGNORED),
			 0);
	assert_int_equal(plan.steps.count, 1);
	assert_int_equal(plan.steps.items[0].kind, STEP_ATTACH);
	assert_string_equal(plan.targets.items[0].disk.name, "sdc");
}

static void the_last_copy_is_not_released(UNUSED void **state)
{
	AUTO(devices_free) device_list devices = stage_members(LEVEL_RAID1, 0, 2);
	AUTO(array_free) struct array array = stage_array(&devices, 1);
	AUTO(plan_free) struct plan plan = { 0 };
	struct error err = { 0 };

	assert_true(plan_release(&array, array.members.items, &plan, &err) < 0);
	assert_string_equal(err.code, "last-copy");
	array.state = ARRAY_INACTIVE;
	assert_int_equal(plan_release(&array, array.members.items, &plan, &err), 0);
	assert_int_equal(plan.steps.items[0].kind, STEP_STOP);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_array_waits_for_the_members_that_it_had),
		cmocka_unit_test(half_a_mirror_may_be_one_side_of_a_split),
		cmocka_unit_test(a_new_member_is_attached_and_nothing_is_written),
		cmocka_unit_test(the_last_copy_is_not_released),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
