#include "base/units.h"
#include "reshape/plan_restart.h"
#include "reshape/plan_super_set.h"
#include "stage.h"
#include "unit.h"

/* The members of a RAID5 whose chunk is being halved, with its data moved by so many sectors. */
static device_list reshaping(uint64_t shift)
{
	device_list devices = stage_members(LEVEL_RAID5, 0, 3);

	for (size_t i = 0; i < devices.count; i++) {
		struct super *super = stage_super(&devices, i);

		super->features |= FEATURE_RESHAPE | (shift ? FEATURE_NEW_OFFSET : 0);
		super->new_shape.chunk_sectors /= 2;
		super->new_data_offset = super->data_offset - shift;
		super->reshape_position = 8 * (uint64_t)super->shape.chunk_sectors;
	}
	return devices;
}

static const char *restart_code(uint64_t shift, bool without_backup)
{
	AUTO(devices_free) device_list devices = reshaping(shift);
	AUTO(findings_free) finding_list notices = { 0 };
	AUTO_FREE struct restart *restart = NULL;
	const struct restart_facts facts = { .devices = &devices,
					     .uuid = stage_super(&devices, 0)->uuid,
					     .backup_trouble = "there is none" };
	struct error err = { 0 };

	if (restart_prepare(&(struct restart_options){ .without_backup = without_backup }, &facts, &restart,
			    &notices, &err) < 0)
		return err.code;
	assert_true(restart->is_reshaping);
	return findings_have(&notices, CODE_BACKUP_LOST) ? "at a loss" : "safely";
}

static void only_a_reshape_in_place_needs_its_backup(UNUSED void **state)
{
	assert_string_equal(restart_code(0, false), "needs-backup");
	assert_string_equal(restart_code(0, true), "at a loss");
	assert_string_equal(restart_code(SECTORS(MIB), false), "safely");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(only_a_reshape_in_place_needs_its_backup),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
