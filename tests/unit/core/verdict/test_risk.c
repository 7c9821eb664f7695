#include "grow/plan.h"
#include "member/plan.h"
#include "plan/loss_check.h"
#include "stage.h"
#include "unit.h"
#include "verdict/outcome.h"
#include "verdict/report.h"

#define NEAR_2 0x102
#define FAR_2 0x201
#define CHUNK 128

/* Every member is in sync, on a disk of its own from the given number on. */
static struct array healthy(enum level level, uint32_t layout, uint32_t disks, dev_t first_disk)
{
	struct array array = {
		.node = "md127",
		.name = "data",
		.number = 1000 + first_disk,
		.state = ARRAY_CLEAN,
		.shape = { .level = level,
			   .layout = layout,
			   .disks = disks,
			   .chunk_sectors = level == LEVEL_RAID1 ? 0 : CHUNK },
		.used_sectors = 64 * CHUNK,
		.sectors = 64 * CHUNK,
	};

	array.new_shape = array.shape;
	for (uint32_t slot = 0; slot < disks; slot++) {
		struct member *member = list_add(&array.members);

		member->slot = member->last_slot = (int)slot;
		member->disk.number = member->disk.whole = first_disk + slot;
		STRING_SET(member->disk.name, strbuf("d%ju", (uintmax_t)member->disk.number).text);
		STRING_SET(member->disk.path, strbuf("/dev/%s", member->disk.name).text);
	}
	return array;
}

static void mark_bad(struct array *array, size_t slot, uint64_t start, uint64_t length)
{
	*list_add(&array->members.items[slot].bad_blocks) = (struct extent){ start, length };
}

static void assert_risk(const struct array *array, enum data_state data, int redundancy)
{
	const struct assessment risk = risk_assess(array);

	assert_string_equal(data_state_name(risk.data), data_state_name(data));
	assert_int_equal(risk.redundancy, redundancy);
}

/* Pulls every set of disks. Member i lies on disk placing[i]. */
static int redundancy_by_trial(const struct shape *shape, const uint32_t *placing)
{
	int fewest = MAX_MEMBERS;

	for (unsigned pulled = 0; pulled < 1U << shape->disks; pulled++) {
		bool in_sync[MAX_MEMBERS];

		for (uint32_t slot = 0; slot < shape->disks; slot++)
			in_sync[slot] = !(pulled & 1U << placing[slot]);
		if (shape_redundancy(shape, in_sync) < 0)
			fewest = MIN(fewest, __builtin_popcount(pulled));
	}
	return fewest - 1;
}

static void redundancy_is_what_pulling_disks_gives(UNUSED void **state)
{
	static const struct shape shapes[] = {
		{ .level = LEVEL_RAID0, .disks = 3 },
		{ .level = LEVEL_RAID1, .disks = 4 },
		{ .level = LEVEL_RAID5, .disks = 4, .layout = 2 },
		{ .level = LEVEL_RAID6, .disks = 5, .layout = 2 },
		{ .level = LEVEL_RAID10, .disks = 4, .layout = NEAR_2 },
		{ .level = LEVEL_RAID10, .disks = 5, .layout = FAR_2 },
		{ .level = LEVEL_RAID10, .disks = 5, .layout = 0x103 },
		{ .level = LEVEL_RAID10, .disks = 4, .layout = 0x40201 },
	};

	array_each (shape, shapes) {
		AUTO(array_free) struct array array = healthy(shape->level, shape->layout, shape->disks, 1);
		uint32_t placings = 1;

		for (uint32_t slot = 0; slot < shape->disks; slot++)
			placings *= shape->disks;
		for (uint32_t number = 0; number < placings; number++) {
			uint32_t placing[MAX_MEMBERS] = { 0 };

			for (uint32_t slot = 0, rest = number; slot < shape->disks;
			     slot++, rest /= shape->disks) {
				placing[slot] = rest % shape->disks;
				array.members.items[slot].disk.whole = 100 + placing[slot];
			}
			assert_risk(&array, DATA_INTACT, redundancy_by_trial(&array.shape, placing));
		}
	}
}

static void a_mapping_over_two_disks_fails_with_either(UNUSED void **state)
{
	AUTO(array_free) struct array array = healthy(LEVEL_RAID1, 0, 2, 1);
	struct disk *mapped = &array.members.items[0].disk;

	*mapped = (struct disk){ .number = 50, .whole = 50, .bases = { 7, 8 }, .base_count = 2 };
	assert_risk(&array, DATA_INTACT, 1);
	mapped->bases[1] = 2;
	assert_risk(&array, DATA_INTACT, 0);
}

static void bad_blocks_count_by_position(UNUSED void **state)
{
	AUTO(array_free) struct array array = healthy(LEVEL_RAID6, 2, 5, 1);

	mark_bad(&array, 0, 0, 8);
	mark_bad(&array, 1, 64, 8);
	assert_risk(&array, DATA_INTACT, 1);
	mark_bad(&array, 2, 4, 1);
	assert_risk(&array, DATA_INTACT, 0);
	/* In the first stripe slot 0 holds Q, so two blocks of data are lost. */
	mark_bad(&array, 3, 0, 8);
	assert_risk(&array, DATA_LOST, 0);
	assert_int_equal(risk_assess(&array).lost_sectors, 16);
}

static void bad_parity_loses_the_data_of_an_empty_slot(UNUSED void **state)
{
	AUTO(array_free) struct array array = healthy(LEVEL_RAID5, 2, 3, 1);

	mark_bad(&array, 2, 0, 8);
	array.members.items[0].state = MEMBER_FAULTY;
	assert_risk(&array, DATA_LOST, 0);
	assert_int_equal(risk_assess(&array).lost_sectors, 8);
}

static void a_member_that_cannot_be_relied_on_does_not_count(UNUSED void **state)
{
	AUTO(array_free) struct array array = healthy(LEVEL_RAID6, 2, 4, 1);

	array.members.items[0].smart.failing = true;
	assert_risk(&array, DATA_INTACT, 1);
	array.members.items[1].uncorrected_reads = 8;
	assert_risk(&array, DATA_INTACT, 0);
	array.members.items[2].hung = true;
	assert_risk(&array, DATA_UNAVAILABLE, 0);
}

static void a_mismatch_is_damage_until_the_redundancy_goes(UNUSED void **state)
{
	AUTO(array_free) struct array array = healthy(LEVEL_RAID5, 2, 3, 1);

	array.damage.mismatch_sectors = 8;
	assert_risk(&array, DATA_DAMAGED, 0);
	array.members.items[1].state = MEMBER_FAULTY;
	assert_risk(&array, DATA_DOUBTFUL, 0);
	array.damage.has_suspect = true;
	array.damage.suspect_slot = 1;
	assert_risk(&array, DATA_INTACT, 0);
}

static void an_owed_resync_leaves_no_redundancy(UNUSED void **state)
{
	AUTO(array_free) struct array array = healthy(LEVEL_RAID6, 2, 4, 1);

	array.needs_resync = true;
	assert_risk(&array, DATA_INTACT, 0);
	array.members.items[1].state = MEMBER_FAULTY;
	assert_risk(&array, DATA_DOUBTFUL, 0);
	array.intent.is_first_sync = true;
	assert_risk(&array, DATA_INTACT, 0);
}

/* The top comes first. */
static array_list stack_of(enum level top_level, enum level lower_level, uint32_t lower_disks,
			   dev_t second_disks)
{
	array_list arrays = { 0 };

	*list_add(&arrays) = healthy(top_level, 0, 2, 500);
	for (size_t i = 0; i < 2; i++) {
		struct array lower = healthy(lower_level, 2, lower_disks, i ? second_disks : 10);
		struct disk *disk = &arrays.items[0].members.items[i].disk;

		disk->number = disk->whole = lower.number = 2000 + i;
		*list_add(&arrays) = lower;
	}
	return arrays;
}

static void assert_top(array_list *arrays, enum health health, enum data_state data, int redundancy)
{
	AUTO(report_free) struct report report = report_build(arrays);
	const struct verdict *top = &report.arrays.items[0].verdict;

	assert_string_equal(health_name(top->health), health_name(health));
	assert_string_equal(data_state_name(top->data), data_state_name(data));
	assert_int_equal(top->redundancy, redundancy);
}

static void an_array_of_arrays_counts_the_disks_beneath(UNUSED void **state)
{
	array_list arrays = stack_of(LEVEL_RAID0, LEVEL_RAID6, 4, 20);

	assert_top(&arrays, HEALTH_OK, DATA_INTACT, 2);
	arrays = stack_of(LEVEL_RAID1, LEVEL_RAID5, 3, 20);
	assert_top(&arrays, HEALTH_OK, DATA_INTACT, 3);
	arrays = stack_of(LEVEL_RAID1, LEVEL_RAID5, 3, 10);
	assert_top(&arrays, HEALTH_OK, DATA_INTACT, 1);

	arrays = stack_of(LEVEL_RAID0, LEVEL_RAID6, 4, 20);
	arrays.items[2].members.items[0].state = MEMBER_FAULTY;
	assert_top(&arrays, HEALTH_DEGRADED, DATA_INTACT, 1);

	arrays = stack_of(LEVEL_RAID0, LEVEL_RAID6, 4, 20);
	arrays.items[1].damage.mismatch_sectors = 8;
	assert_top(&arrays, HEALTH_WARNING, DATA_DAMAGED, 0);

	arrays = stack_of(LEVEL_RAID0, LEVEL_RAID5, 3, 20);
	arrays.items[1].broken = true;
	assert_top(&arrays, HEALTH_FAILED, DATA_LOST, 0);

	arrays = stack_of(LEVEL_RAID1, LEVEL_RAID5, 3, 20);
	arrays.items[1].broken = true;
	assert_top(&arrays, HEALTH_DEGRADED, DATA_INTACT, 1);
}

static void empty_slots_by_design_or_by_plan_are_not_missing(UNUSED void **state)
{
	AUTO(array_free) struct array array = healthy(LEVEL_RAID1, 0, 3, 1);

	array.members.items[2].state = MEMBER_REBUILDING;
	assert_int_equal(array_missing_slots(&array), 1);
	array.intent = (struct intent){ .is_growing = true, .least_redundancy = 1 };
	assert_int_equal(array_missing_slots(&array), 0);
	array.members.items[2].state = MEMBER_FAULTY;
	assert_int_equal(array_missing_slots(&array), 1);

	array.intent = (struct intent){ .expected_members = 2 };
	assert_int_equal(array_missing_slots(&array), 0);
	array.members.items[1].disk.gone = true;
	assert_int_equal(array_missing_slots(&array), 1);
}

/* The code of the refusal; else "data-loss" if the plan states one, or "safe". */
static const char *guarded_fail(const struct array *array, size_t index, bool accepts_loss)
{
	AUTO(plan_free) struct plan plan = { 0 };
	struct error err = { 0 };

	if (plan_fail(array, &array->members.items[index], &plan, &err) < 0 ||
	    loss_check_plan(array, accepts_loss, &plan, &err) < 0)
		return err.code;
	assert_int_equal(plan.risk == RISK_DATA, findings_have(&plan.warnings, CODE_DATA_LOSS));
	return plan.risk == RISK_DATA ? "data-loss" : "safe";
}

static void the_guard_keeps_every_good_copy(UNUSED void **state)
{
	AUTO(array_free) struct array array = healthy(LEVEL_RAID10, NEAR_2, 4, 1);

	mark_bad(&array, 0, 16, 8);
	assert_string_equal(guarded_fail(&array, 0, false), "safe");
	assert_string_equal(guarded_fail(&array, 1, false), "last-copy");
	assert_string_equal(guarded_fail(&array, 1, true), "data-loss");
	assert_string_equal(guarded_fail(&array, 2, false), "safe");
	array.members.items[3].uncorrected_reads = 1;
	assert_string_equal(guarded_fail(&array, 2, false), "last-copy");
	array.members.items[1].hung = true;
	assert_string_equal(guarded_fail(&array, 1, false), "data-loss");
}

static void the_guard_keeps_damage_healable(UNUSED void **state)
{
	AUTO(array_free) struct array array = healthy(LEVEL_RAID6, 2, 4, 1);

	array.damage = (struct damage){ .mismatch_sectors = 8, .has_suspect = true, .suspect_slot = 2 };
	assert_string_equal(guarded_fail(&array, 0, false), "known-damage");
	assert_string_equal(guarded_fail(&array, 2, false), "safe");

	array.damage = (struct damage){ 0 };
	array.members.items[1].uncorrected_reads = array.members.items[2].uncorrected_reads =
		array.members.items[3].uncorrected_reads = 1;
	assert_string_equal(guarded_fail(&array, 0, false), "last-copy");
	list_each (member, &array.members)
		member->uncorrected_reads = 0;

	array.needs_resync = true;
	assert_string_equal(guarded_fail(&array, 0, false), "not-synced");
	array.intent.is_first_sync = true;
	assert_string_equal(guarded_fail(&array, 0, false), "data-loss");
}

static void a_difference_between_mirrors_is_at_stake_until_it_is_located(UNUSED void **state)
{
	AUTO(array_free) struct array array = healthy(LEVEL_RAID1, 0, 2, 1);

	array.damage.harmless_sectors = 128;
	assert_string_equal(guarded_fail(&array, 0, false), "known-damage");
	array.damage.is_located = true;
	assert_string_equal(guarded_fail(&array, 0, false), "safe");
}

static void a_spare_does_not_start_a_copy_over_a_mismatch(UNUSED void **state)
{
	AUTO(array_free) struct array array = healthy(LEVEL_RAID1, 0, 2, 1);
	AUTO(plan_free) struct plan plan = { 0 };
	struct error err = { 0 };

	plan_attach(&plan, &(struct device){ 0 }, 0);
	array.damage.mismatch_sectors = 8;
	assert_int_equal(loss_check_plan(&array, false, &plan, &err), 0);
	array.members.items[1].wants_replacement = true;
	assert_true(loss_check_plan(&array, false, &plan, &err) < 0);
	assert_string_equal(err.code, "known-damage");
}

static void a_stage_is_held_against_what_was_found_since_the_plan(UNUSED void **state)
{
	AUTO(array_free) struct array array = healthy(LEVEL_RAID6, 2, 4, 1);
	const struct grow_point point = { .shape = array.shape };
	const struct stage stage = { .kind = STAGE_RESHAPE };
	struct error err = { 0 };

	assert_int_equal(loss_check_stage(&array, &point, &stage, false, &err), 0);
	array.damage.mismatch_sectors = 8;
	assert_int_equal(loss_check_stage(&array, &point, &stage, true, &err), 0);
	assert_true(loss_check_stage(&array, &point, &stage, false, &err) < 0);
	assert_string_equal(err.code, "known-damage");
}

static void a_rebuild_that_leaves_gaps_is_no_good_outcome(UNUSED void **state)
{
	AUTO(array_free) struct array before = healthy(LEVEL_RAID1, 0, 2, 1);
	AUTO(array_free) struct array after = array_copy(&before);

	before.members.items[1].state = MEMBER_REBUILDING;
	assert_true(outcome_is_good(&before, &after));
	assert_false(outcome_is_good(&before, &before));
	mark_bad(&after, 1, 0, 8);
	assert_false(outcome_is_good(&before, &after));
	assert_false(outcome_has_taken(&after, &after.members.items[1].disk));
	assert_true(outcome_has_taken(&after, &after.members.items[0].disk));
	assert_false(outcome_is_complete(&after));
}

static void a_write_error_is_damage_where_md_batches_writes(UNUSED void **state)
{
	AUTO(array_free) struct array array = healthy(LEVEL_RAID5, 2, 3, 1);
	struct member *members = array.members.items;

	members[1].write_error = true;
	assert_risk(&array, DATA_DAMAGED, 0);
	assert_true(risk_needs_failing(&array, &members[1]));
	assert_false(risk_needs_failing(&array, &members[0]));
	members[2].write_error = true;
	assert_risk(&array, DATA_DOUBTFUL, 0);
	assert_false(risk_needs_failing(&array, &members[1]));
	array.consistency = CONSISTENCY_PPL;
	assert_risk(&array, DATA_INTACT, 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(redundancy_is_what_pulling_disks_gives),
		cmocka_unit_test(a_mapping_over_two_disks_fails_with_either),
		cmocka_unit_test(bad_blocks_count_by_position),
		cmocka_unit_test(bad_parity_loses_the_data_of_an_empty_slot),
		cmocka_unit_test(a_member_that_cannot_be_relied_on_does_not_count),
		cmocka_unit_test(a_mismatch_is_damage_until_the_redundancy_goes),
		cmocka_unit_test(a_write_error_is_damage_where_md_batches_writes),
		cmocka_unit_test(an_owed_resync_leaves_no_redundancy),
		cmocka_unit_test(an_array_of_arrays_counts_the_disks_beneath),
		cmocka_unit_test(empty_slots_by_design_or_by_plan_are_not_missing),
		cmocka_unit_test(the_guard_keeps_every_good_copy),
		cmocka_unit_test(the_guard_keeps_damage_healable),
		cmocka_unit_test(a_difference_between_mirrors_is_at_stake_until_it_is_located),
		cmocka_unit_test(a_spare_does_not_start_a_copy_over_a_mismatch),
		cmocka_unit_test(a_stage_is_held_against_what_was_found_since_the_plan),
		cmocka_unit_test(a_rebuild_that_leaves_gaps_is_no_good_outcome),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
