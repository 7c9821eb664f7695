#include "base/units.h"
#include "doctor/plan.h"
#include "stage.h"
#include "unit.h"

static void assert_only(const doctor_finding_list *list, enum check_id check)
{
	assert_int_equal(list->count, 1);
	assert_int_equal(list->items[0].check, check);
}

static void each_flaw_of_an_array_is_found_alone(UNUSED void **state)
{
	AUTO(devices_free) device_list devices = stage_members(LEVEL_RAID5, 0, 3);
	AUTO(array_free) struct array array = stage_array(&devices, 7);
	AUTO(doctor_findings_free) doctor_finding_list list = { 0 };

	array.consistency = CONSISTENCY_BITMAP;
	doctor_judge_build(&array, &list);
	assert_only(&list, CHECK_WRITE_HOLE);
	doctor_findings_free(&list);

	array.consistency = CONSISTENCY_PPL;
	doctor_judge_build(&array, &list);
	assert_int_equal(list.count, 0);

	array.members.items[1].disk.start_sector = 63;
	doctor_judge_build(&array, &list);
	assert_only(&list, CHECK_MISALIGNED);
	assert_string_equal(list.items[0].disk.name, "sdb");
}

static void a_timeout_must_outlast_the_disks_retries(UNUSED void **state)
{
	AUTO(devices_free) device_list devices = stage_members(LEVEL_RAID1, 0, 2);
	AUTO(array_free) struct array array = stage_array(&devices, 3);
	AUTO(doctor_findings_free) doctor_finding_list list = { 0 };
	AUTO(plan_free) struct plan plan = { 0 };
	const struct disk *disk = &devices.items[0].disk;

	doctor_judge_timeout(&array, disk, 70, 30, &list);
	doctor_judge_timeout(&array, disk, 0, PATIENT_TIMEOUT_SECONDS, &list);
	assert_int_equal(list.count, 0);
	doctor_judge_timeout(&array, disk, 0, 30, &list);
	assert_only(&list, CHECK_TIMEOUT);
	plan_fix(list.items, &plan);
	assert_true(step_is_action(plan.steps.items, "set-timeout"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_flaw_of_an_array_is_found_alone),
		cmocka_unit_test(a_timeout_must_outlast_the_disks_retries),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
