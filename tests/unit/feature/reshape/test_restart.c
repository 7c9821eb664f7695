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

/* The members of a RAID10 at the end of a reshape. Those in the mask have recorded the new data offset. */
static device_list ending_raid10(int64_t shift, unsigned mask)
{
	device_list devices = stage_members(LEVEL_RAID10, 0x102, 4);
	uint8_t block[SUPER_BYTES];

	for (size_t i = 0; i < devices.count; i++) {
		struct super *super = stage_super(&devices, i);

		super->features |= FEATURE_RESHAPE | FEATURE_NEW_OFFSET;
		super->new_shape.chunk_sectors /= 2;
		super->new_data_offset = super->data_offset + (uint64_t)shift;
		super->reshape_position = 8 * (uint64_t)super->shape.chunk_sectors;
		super_encode(super, block);
		memcpy(super->raw, block, sizeof(block));
		if (!(mask >> i & 1))
			continue;
		super->features &= ~(uint32_t)FEATURE_NEW_OFFSET;
		super->data_offset = super->new_data_offset;
		super->data_sectors -= (uint64_t)shift;
		super->events++;
	}
	return devices;
}

static void a_raid10_reshape_ends_only_if_every_member_saw_its_end(UNUSED void **state)
{
	for (int64_t shift = -512; shift <= 512; shift += 1024)
		for (unsigned mask = 0; mask < 16; mask++) {
			AUTO(devices_free) device_list devices = ending_raid10(shift, mask);
			AUTO(devices_free) device_list wanted = ending_raid10(shift, mask == 15 ? 15 : 0);
			AUTO(super_set_free)
			struct super_set super_set = super_set_of(&devices, &stage_super(&devices, 0)->uuid);
			AUTO(findings_free) finding_list notices = { 0 };

			super_set_repair(&super_set, NULL, &notices);
			for (size_t i = 0; i < devices.count; i++) {
				const struct super *super = stage_super(&devices, i);
				const struct super *right = stage_super(&wanted, i);

				assert_int_equal(super_is_reshaping(super), mask != 15);
				assert_int_equal(super->data_offset, right->data_offset);
				assert_int_equal(super->new_data_offset, right->new_data_offset);
				assert_int_equal(super->data_sectors, right->data_sectors);
				assert_true(shape_equal(&super->shape,
							mask == 15 ? &right->new_shape : &right->shape));
			}
		}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(only_a_reshape_in_place_needs_its_backup),
		cmocka_unit_test(a_raid10_reshape_ends_only_if_every_member_saw_its_end),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
