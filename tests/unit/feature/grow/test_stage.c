#include "base/units.h"
#include "grow/plan.h"
#include "grow/plan_stage.h"
#include "stage.h"
#include "unit.h"

/* Plans a stage for a RAID5 of four that changes only its number of disks or its level. */
static void plan_for(enum stage_kind kind, enum level level, uint32_t disks, struct plan *plan)
{
	AUTO(devices_free) device_list devices = stage_members(LEVEL_RAID5, 0, 4);
	AUTO(array_free) struct array array = stage_array(&devices, 0xf);
	const struct member_facts members = {
		&array, &devices, stage_super(&devices, 0), &(device_list){ 0 }, 4096, true, false
	};
	struct stage stage = {
		kind, { .from = array.shape, .to = array.shape, .used_sectors = array.used_sectors }, 0, false
	};
	struct grow_point point;

	array.sectors = shape_array_sectors(&array.shape, array.used_sectors);
	stage.reshape.to.level = level;
	stage.reshape.to.disks = disks;
	stage.reshape.backwards = disks < array.shape.disks;
	assert_int_equal(grow_point_of(&members, &point, IGNORED), 0);
	assert_int_equal(plan_stage(&stage,
				    &(struct stage_facts){ &members, &point,
							   &(struct goal){ .degraded = false }, array.uuid },
				    plan, IGNORED),
			 0);
}

static void a_reshape_is_staged_frozen_and_starts_with_a_limit(UNUSED void **state)
{
	AUTO(plan_free) struct plan plan = { 0 };

	plan_for(STAGE_RESHAPE, LEVEL_RAID5, 5, &plan);

	const char *writes = stage_attributes(&plan);

	assert_non_null(after_prefix(writes, "sync_action=frozen array_size=default "));
	assert_true(has_suffix(writes, "raid_disks=5 sync_min=0 sync_max=0 "));
	assert_int_equal(plan.steps.items[plan.steps.count - 1].kind, STEP_RESHAPE);
}

static void a_shrink_hides_the_end_of_the_array_first(UNUSED void **state)
{
	AUTO(plan_free) struct plan plan = { 0 };

	plan_for(STAGE_RESHAPE, LEVEL_RAID5, 3, &plan);
	assert_string_equal(plan.steps.items[1].name, "array_size");
	assert_string_not_equal((const char *)plan.steps.items[1].data, "default");
	assert_non_null(strstr(stage_attributes(&plan), "reshape_direction=backwards "));
}

static void a_change_of_level_leaves_the_array_frozen(UNUSED void **state)
{
	AUTO(plan_free) struct plan plan = { 0 };

	plan_for(STAGE_LEVEL, LEVEL_RAID6, 5, &plan);
	assert_string_equal(stage_attributes(&plan), "sync_action=frozen level=raid6 ");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_reshape_is_staged_frozen_and_starts_with_a_limit),
		cmocka_unit_test(a_shrink_hides_the_end_of_the_array_first),
		cmocka_unit_test(a_change_of_level_leaves_the_array_frozen),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
