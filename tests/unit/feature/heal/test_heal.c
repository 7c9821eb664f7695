#include "base/hash.h"
#include "base/units.h"
#include "heal/plan.h"
#include "heal/plan_bad_blocks.h"
#include "stage.h"
#include "unit.h"

static uint8_t copies[3][4 * KIB];
static uint8_t *const blocks[] = { copies[0], copies[1], copies[2] };

/* Each letter fills one member's block. */
static void fill(const char *letters)
{
	for (size_t i = 0; letters[i]; i++)
		memset(copies[i], letters[i], sizeof(copies[i]));
}

static void assert_writes(const struct plan *plan, size_t index, const char *disk, int letter)
{
	const struct step *step = &plan->steps.items[index];

	assert_string_equal(plan->targets.items[step->target].disk.name, disk);
	assert_int_equal(step->length, 4 * KIB);
	for (size_t i = 0; i < step->length; i++)
		assert_int_equal(step->data[i], letter);
}

static void only_the_accused_copy_is_rewritten(UNUSED void **state)
{
	AUTO(devices_free) device_list devices = stage_members(LEVEL_RAID1, 0, 3);
	AUTO(array_free) struct array array = stage_array(&devices, 7);
	AUTO(plan_free) struct plan plan = { 0 };

	fill("axa");

	const uint64_t wrong = hash_of(copies[1], sizeof(copies[1]));

	assert_true(plan_heal_block(&plan, &array, &(struct heal_options){ 0 },
				    &(struct bad_row){ .position = 64, .blame = 1 }, blocks));
	assert_int_equal(plan.steps.count, 1);
	assert_writes(&plan, 0, "sdb", 'a');
	assert_int_equal(plan.steps.items[0].offset_bytes, BYTES(array.members.items[1].data_offset + 64));
	assert_int_equal(plan.steps.items[0].old_hash, wrong);
}

static void without_a_suspect_only_distrust_heals(UNUSED void **state)
{
	AUTO(devices_free) device_list devices = stage_members(LEVEL_RAID1, 0, 2);
	AUTO(array_free) struct array array = stage_array(&devices, 3);
	AUTO(plan_free) struct plan plan = { 0 };
	struct bad_row row = { .blame = BLAME_UNKNOWN };
	struct heal_options options = { 0 };
	struct error err = { 0 };
	uint32_t first = 0;

	fill("ab");
	assert_false(plan_heal_block(&plan, &array, &options, &row, blocks));
	assert_true(plan_heal_finish(&plan, &array, &options, &(bad_row_list){ &row, 1, 1 }, false, &err) <
		    0);
	assert_string_equal(err.code, "no-suspect");
	options.distrusted = (typeof(options.distrusted)){ &first, 1, 1 };
	fill("ab");
	assert_true(plan_heal_block(&plan, &array, &options, &row, blocks));
	assert_writes(&plan, 0, "sda", 'b');
}

/* The members in the mask list one block of a mirror of two as bad. Gives the refusal's code, or "". */
static const char *clear(unsigned mask, bool accept_loss, struct plan *plan)
{
	AUTO(devices_free) device_list devices = stage_members(LEVEL_RAID1, 0, 2);
	AUTO(member_set_free)
	struct member_set set = member_set_scan(&devices, &stage_super(&devices, 0)->uuid);
	AUTO(array_free) struct array array = array_from_member_set(&set, "data");
	AUTO(clearing_free)
	struct clearing clearing = { .member_set = &set, .array = &array, .accept_loss = accept_loss };
	struct error err = { 0 };

	list_each (member, &array.members) {
		stage_super(&devices, (size_t)member->slot)->bad_log_offset = 16;
		stage_super(&devices, (size_t)member->slot)->bad_log_sectors = 8;
		if (mask & 1U << member->slot)
			*list_add(&member->bad_blocks) = (struct extent){ member->data_offset + 64, 8 };
	}
	assert_int_equal(clearing_begin(&clearing, &err), 0);
	assert_int_equal(clearing.positions.count, 1);
	fill("ab");
	clearing_add(&clearing, clearing.positions.items[0], blocks, (bool[2]){ 0 }, plan);
	return clearing_finish(&clearing, plan, &err) < 0 ? err.code : "";
}

static void a_listed_block_is_rewritten_before_its_entry_goes(UNUSED void **state)
{
	AUTO(plan_free) struct plan plan = { 0 };

	assert_string_equal(clear(1, false, &plan), "");
	assert_writes(&plan, 0, "sda", 'b');
	assert_int_equal(plan.steps.count, 3);
	assert_int_equal(plan.targets.count, 1);
	assert_int_equal(plan.risk, RISK_NONE);
}

static void a_block_with_no_good_copy_stays_listed(UNUSED void **state)
{
	AUTO(plan_free) struct plan plan = { 0 };

	assert_string_equal(clear(3, false, &plan), "no-good-copy");
	assert_string_equal(clear(3, true, &plan), "");
	assert_writes(&plan, 1, "sdb", 'a');
	assert_int_equal(plan.risk, RISK_DATA);
}

/* A RAID10 of two without its first member, whose second lists one block. Gives the refusal's code, or "". */
static const char *clear_degraded(bool is_on_record)
{
	AUTO(plan_free) struct plan plan = { 0 };
	AUTO(devices_free) device_list devices = stage_members(LEVEL_RAID10, 0x102, 2);
	struct super *super = stage_super(&devices, 1);
	const device_list survivor = { devices.items + 1, 1, 1 };
	struct error err = { 0 };

	super->bad_log_offset = 16;
	super->bad_log_sectors = 8;
	if (is_on_record)
		super->roles[0] = ROLE_FAULTY;

	AUTO(member_set_free) struct member_set set = member_set_scan(&survivor, &super->uuid);
	AUTO(array_free) struct array array = array_from_member_set(&set, "data");
	AUTO(clearing_free)
	struct clearing clearing = { .member_set = &set, .array = &array, .accept_loss = true };

	*list_add(&array.members.items[0].bad_blocks) = (struct extent){ super->data_offset + 64, 8 };
	if (clearing_begin(&clearing, &err) < 0)
		return err.code;
	fill("ab");
	clearing_add(&clearing, clearing.positions.items[0], blocks, (bool[2]){ 0 }, &plan);
	assert_int_equal(clearing_finish(&clearing, &plan, &err), 0);
	assert_writes(&plan, 0, "sdb", 'b');
	assert_int_equal(plan.targets.count, 1);
	return "";
}

static void a_degraded_raid10_keeps_what_its_survivor_holds(UNUSED void **state)
{
	assert_string_equal(clear_degraded(false), "unfit");
	assert_string_equal(clear_degraded(true), "");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(only_the_accused_copy_is_rewritten),
		cmocka_unit_test(without_a_suspect_only_distrust_heals),
		cmocka_unit_test(a_listed_block_is_rewritten_before_its_entry_goes),
		cmocka_unit_test(a_block_with_no_good_copy_stays_listed),
		cmocka_unit_test(a_degraded_raid10_keeps_what_its_survivor_holds),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
