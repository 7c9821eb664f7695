/* The physical disk as the unit of faults, and what a replacement lacks. */
#include "model/drive.h"
#include "model/replacement.h"
#include "stage.h"
#include "unit.h"
#include "verdict/report.h"

static struct disk named(const char *name)
{
	struct disk disk = { .gone = true };

	STRING_SET(disk.name, name);
	STRING_SET(disk.path, strbuf("/dev/%s", name).text);
	return disk;
}

static void a_name_alone_leads_to_the_disk(UNUSED void **state)
{
	static const char *const cases[][2] = {
		{ "sda12", "/dev/sda" },   { "nvme0n1p2", "/dev/nvme0n1" }, { "nvme0n1", "/dev/nvme0n1" },
		{ "loop1", "/dev/loop1" }, { "loop1p1", "/dev/loop1" },     { "dm-3", "/dev/dm-3" },
		{ "sdp", "/dev/sdp" },     { "sdp1", "/dev/sdp" },
	};

	array_each (each, cases) {
		const struct disk disk = named((*each)[0]);

		assert_string_equal(drive_path(&disk).text, (*each)[1]);
	}
}

static void add_degraded(array_list *arrays, const char *name, const char *lost, const char *serial)
{
	AUTO(devices_free) device_list devices = stage_members(LEVEL_RAID1, 0, 2);
	struct array *array = list_add(arrays);

	*array = stage_array(&devices, 1);
	STRING_SET(array->name, name);
	array->vacancies.items[0].last_disk = named(lost);
	STRING_SET(array->vacancies.items[0].last_disk.serial, serial);
}

static void only_arrays_that_lost_one_disk_share_a_command(UNUSED void **state)
{
	array_list arrays = { 0 };

	add_degraded(&arrays, "boot", "sdx1", "X");
	add_degraded(&arrays, "other", "sdx3", "Y");
	add_degraded(&arrays, "root", "sdy2", "X");

	AUTO(report_free) struct report report = report_build(&arrays);

	assert_int_equal(report.drives.count, 1);
	assert_int_equal(report.drives.items[0].arrays.count, 2);
	assert_string_equal(report.arrays.items[1].verdict.command.text, "mdkeep add other NEW-DISK");
	assert_string_equal(report.arrays.items[2].verdict.command.text, "mdkeep add boot NEW-DISK");
}

static void an_unplugged_disk_is_replaced_by_its_serial_number(UNUSED void **state)
{
	AUTO(devices_free) device_list devices = stage_members(LEVEL_RAID1, 0, 2);
	AUTO(array_free) struct array array = stage_array(&devices, 3);
	struct member *old = &array.members.items[1];

	assert_non_null(strstr(drive_replace_command(&array, old).text, " /dev/sdb NEW-DISK"));
	old->disk.gone = true;
	assert_non_null(strstr(drive_replace_command(&array, old).text, " S1 NEW-DISK"));
	STRING_SET(array.members.items[0].disk.serial, "S1");
	assert_non_null(strstr(drive_replace_command(&array, old).text, " /dev/sdb NEW-DISK"));
}

static void bad_blocks_that_both_disks_have_are_no_lack(UNUSED void **state)
{
	struct extent of_old = { .start = 2100, .length = 16 }, of_new = { .start = 4100, .length = 24 };
	const struct member old = { .data_offset = 2000, .bad_blocks = { &of_old, 1, 1 } };
	const struct member new = { .data_offset = 4000, .bad_blocks = { &of_new, 1, 1 } };

	assert_int_equal(sectors_lacking(&new, &old), 8);
	assert_int_equal(sectors_lacking(&old, &new), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_name_alone_leads_to_the_disk),
		cmocka_unit_test(only_arrays_that_lost_one_disk_share_a_command),
		cmocka_unit_test(an_unplugged_disk_is_replaced_by_its_serial_number),
		cmocka_unit_test(bad_blocks_that_both_disks_have_are_no_lack),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
