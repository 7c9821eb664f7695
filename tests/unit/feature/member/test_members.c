#include "member/plan.h"
#include "plan/loss_check.h"
#include "stage.h"
#include "unit.h"

static const char *fail_code(const struct array *array, size_t index)
{
	AUTO(plan_free) struct plan plan = { 0 };
	struct error err = { 0 };

	if (plan_fail(array, &array->members.items[index], &plan, &err) < 0 ||
	    loss_check_plan(array, false, &plan, &err) < 0)
		return err.code;
	return "allowed";
}

static void raid10_is_counted_by_position(UNUSED void **state)
{
	AUTO(devices_free) device_list devices = stage_members(LEVEL_RAID10, 0x102, 4);
	AUTO(array_free) struct array array = stage_array(&devices, 0xe);

	assert_string_equal(fail_code(&array, 0), "last-copy");
	assert_string_equal(fail_code(&array, 1), "allowed");
}

static void the_only_copy_of_a_bad_block_is_a_last_copy(UNUSED void **state)
{
	AUTO(devices_free) device_list devices = stage_members(LEVEL_RAID1, 0, 2);
	AUTO(array_free) struct array array = stage_array(&devices, 3);
	struct member *weak = &array.members.items[1];

	*list_add(&weak->bad_blocks) = (struct extent){ weak->data_offset + 100, 8 };
	assert_string_equal(fail_code(&array, 0), "last-copy");
	assert_string_equal(fail_code(&array, 1), "allowed");
}

static void an_unplugged_member_is_no_copy(UNUSED void **state)
{
	AUTO(devices_free) device_list devices = stage_members(LEVEL_RAID1, 0, 2);
	AUTO(array_free) struct array array = stage_array(&devices, 3);

	array.members.items[1].disk.gone = true;
	assert_string_equal(fail_code(&array, 0), "last-copy");
}

static void a_new_member_inherits_nothing_that_makes_it_look_in_sync(UNUSED void **state)
{
	AUTO(devices_free) device_list members = stage_members(LEVEL_RAID5, 0, 3);
	AUTO(devices_free) device_list disks = stage_disks(4);
	AUTO(array_free) struct array array = stage_array(&members, 3);
	AUTO(plan_free) struct plan plan = { 0 };
	struct super *peer = stage_super(&members, 0);
	const struct add_facts facts = { &array, peer, NULL, &disks.items[3], { { 9 } } };
	struct error err = { 0 };

	peer->features |= FEATURE_BAD_BLOCKS | FEATURE_RECOVERY_BITMAP;
	peer->write_mostly = true;
	peer->corrected_reads = 7;
	assert_int_equal(plan_add_member(&(struct add_options){ 0 }, &facts, &plan, &err), 0);
	stage_apply(&plan, &disks);

	const struct super *added = stage_super(&disks, 3);

	assert_int_equal(super_role(added), ROLE_SPARE);
	assert_int_equal(added->events, 0);
	assert_int_equal(added->number, 3);
	assert_int_equal(added->features, FEATURE_BITMAP);
	assert_int_equal(added->corrected_reads, 0);
	assert_false(added->write_mostly);
}

static void the_verdict_follows_the_members(UNUSED void **state)
{
	static const struct {
		unsigned in_sync;
		enum health health;
		int redundancy;
		const char *command;
	} cases[] = {
		{ 0xf, HEALTH_OK, 2, "" },
		{ 0x7, HEALTH_DEGRADED, 1, "mdkeep add data NEW-DISK" },
		{ 0x5, HEALTH_DEGRADED, 0, "mdkeep add data NEW-DISK" },
		{ 0x1, HEALTH_FAILED, 0, "mdkeep rescue " },
	};
	AUTO(devices_free) device_list devices = stage_members(LEVEL_RAID6, 0, 4);

	array_each (each, cases) {
		AUTO(array_free) struct array array = stage_array(&devices, each->in_sync);
		AUTO(verdict_free) struct verdict verdict = array_verdict(&array);

		assert_int_equal(verdict.health, each->health);
		assert_int_equal(verdict.redundancy, each->redundancy);
		assert_non_null(after_prefix(verdict.command.text, each->command));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(raid10_is_counted_by_position),
		cmocka_unit_test(the_only_copy_of_a_bad_block_is_a_last_copy),
		cmocka_unit_test(an_unplugged_member_is_no_copy),
		cmocka_unit_test(a_new_member_inherits_nothing_that_makes_it_look_in_sync),
		cmocka_unit_test(the_verdict_follows_the_members),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
