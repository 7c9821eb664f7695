#include "base/units.h"
#include "create/plan_build.h"
#include "create/plan_nested.h"
#include "stage.h"
#include "unit.h"

static const array_list no_arrays;
static const struct namespace names = { .arrays = &no_arrays, .host = "host" };

static int plan_raid50(size_t disks, struct plan *plan, struct error *err)
{
	AUTO(devices_free) device_list devices = stage_disks(disks);
	struct create_request request = stage_request(LEVEL_RAID5, &devices);
	struct uuid random[10] = { 0 };

	array_each (uuid, random)
		uuid->bytes[0] = (uint8_t)(1 + uuid - random);
	request.chunk_bytes = 64 * KIB;

	const int result = plan_nested(
		&request, 2, &(struct create_facts){ &devices, &names, random, 1000, false, false, false },
		plan, err);

	list_clear(&request.members);
	return result;
}

static void a_raid50_is_a_plan_for_each_group_and_then_the_top(UNUSED void **state)
{
	AUTO(plan_free) struct plan plan = { 0 };

	assert_int_equal(plan_raid50(6, &plan, IGNORED), 0);
	assert_int_equal(plan.steps.count, 3);

	const struct plan *first = plan.steps.items[0].child, *second = plan.steps.items[1].child;

	assert_int_equal(first->targets.count, 3);
	assert_string_equal(second->targets.items[0].disk.name, "sdd");
	assert_string_not_equal(first->ref.node, second->ref.node);
	assert_string_not_equal(first->ref.node, plan.ref.node);
	assert_int_equal(plan.steps.items[2].kind, STEP_STAGE);
	assert_int_equal(*(const uint64_t *)plan.detail, 128 * KIB);
}

static void unequal_groups_are_refused(UNUSED void **state)
{
	AUTO(plan_free) struct plan plan = { 0 };
	struct error err = { 0 };

	assert_true(plan_raid50(7, &plan, &err) < 0);
	assert_int_equal(err.kind, ERROR_USAGE);
}

static void a_built_array_writes_nothing_and_fits_its_smallest_member(UNUSED void **state)
{
	AUTO(devices_free) device_list devices = stage_disks(2);
	AUTO(plan_free) struct plan plan = { 0 };
	struct create_request request = stage_request(LEVEL_RAID1, &devices);

	devices.items[1].disk.sectors = 2000;
	assert_int_equal(plan_build(&request, &devices, &names, &plan, IGNORED), 0);
	assert_false(plan_has_step(&plan, step_is_saved));
	assert_non_null(strstr(stage_attributes(&plan), "component_size=1000 "));
	list_clear(&request.members);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_raid50_is_a_plan_for_each_group_and_then_the_top),
		cmocka_unit_test(unequal_groups_are_refused),
		cmocka_unit_test(a_built_array_writes_nothing_and_fits_its_smallest_member),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
