#include "base/units.h"
#include "member/plan.h"
#include "member/plan_spares.h"
#include "member/plan_swap.h"
#include "stage.h"
#include "unit.h"

static void add_spare(struct array *array, const char *name, uint64_t sectors)
{
	struct member *spare = list_add(&array->members);

	*spare = (struct member){ .state = MEMBER_SPARE,
				  .slot = NO_SLOT,
				  .disk = { .sectors = sectors, .block_bytes = 512 } };
	STRING_SET(spare->disk.name, name);
}

static void the_weakest_array_gets_the_smallest_spare_that_fits(UNUSED void **state)
{
	AUTO(devices_free) device_list devices = stage_members(LEVEL_RAID6, 0, 5);
	AUTO(arrays_free) array_list arrays = { 0 };

	/* The arrays lack no member, one, two, and three, which is too many to rebuild. */
	for (unsigned mask = 0x1f; mask > 1; mask >>= 1)
		*list_add(&arrays) = stage_array(&devices, mask);
	add_spare(arrays.items, "large", SECTORS(GIB));
	add_spare(arrays.items, "tiny", SECTORS(MIB));
	add_spare(arrays.items, "right", SECTORS(64 * MIB));

	spare_move_list moves = spare_moves_rank(&arrays);

	assert_int_equal(moves.count, 4);
	assert_ptr_equal(moves.items[0].to, &arrays.items[2]);
	assert_string_equal(moves.items[0].spare->disk.name, "right");
	assert_ptr_equal(moves.items[3].to, &arrays.items[1]);
	list_clear(&moves);
	arrays.items[0].reshaping = true;
	assert_int_equal(spare_moves_rank(&arrays).count, 0);
}

/* A mirror whose first member expects to fail, with 10 reallocated sectors. */
static struct array failing_mirror(void)
{
	AUTO(devices_free) device_list devices = stage_members(LEVEL_RAID1, 0, 2);
	struct array array = stage_array(&devices, 3);

	array.members.items[0].smart = (struct smart){ .failing = true, .counts[SMART_REALLOCATED] = 10 };
	return array;
}

/* Each copy as "old>new ", the best first. */
static struct strbuf copies(const array_list *arrays)
{
	AUTO(text_free) struct text text = { 0 };
	spare_move_list moves = spare_copies_rank(arrays);

	list_each (move, &moves)
		text_addf(&text, "%s>%s ", move->failing->disk.name, move->spare->disk.name);
	list_clear(&moves);
	return strbuf("%s", text_string(&text));
}

static void a_failing_member_is_never_copied_to_a_worse_disk(UNUSED void **state)
{
	static const struct member flaws[] = {
		{ .smart.failing = true },
		{ .smart.worn_out = true },
		{ .smart.self_test_failed = true },
		{ .smart.counts[SMART_PENDING] = 1 },
		{ .smart.counts[SMART_REALLOCATED] = 11 },
		{ .smart.counts[SMART_UNCORRECTABLE] = 11 },
		{ .hung = true },
		{ .write_error = true },
		{ .read_errors = 1 },
		{ .uncorrected_reads = 8 },
		{ .checksum_errors.count = 1 },
		{ .slowness.is_slow = true },
	};
	AUTO(arrays_free) array_list arrays = { 0 };

	*list_add(&arrays) = failing_mirror();
	add_spare(arrays.items, "spare", SECTORS(GIB));

	struct member *spare = &arrays.items[0].members.items[2];
	const struct member sound = *spare;

	assert_string_equal(copies(&arrays).text, "sda>spare ");
	array_each (flaw, flaws) {
		*spare = *flaw;
		spare->state = MEMBER_SPARE;
		spare->disk = sound.disk;
		assert_string_equal(copies(&arrays).text, "");
	}
	*spare = sound;
	spare->disk.whole = arrays.items[0].members.items[1].disk.whole;
	spare->disk.number = spare->disk.whole + 2;
	assert_string_equal(copies(&arrays).text, "");
}

static void the_sickest_member_gets_the_soundest_spare_of_its_own_array(UNUSED void **state)
{
	AUTO(arrays_free) array_list arrays = { 0 };

	*list_add(&arrays) = failing_mirror();
	*list_add(&arrays) = failing_mirror();
	arrays.items[0].members.items[0].smart.failing = false;
	add_spare(arrays.items, "foreign", SECTORS(GIB));
	add_spare(arrays.items + 1, "used", SECTORS(GIB));
	add_spare(arrays.items + 1, "tiny", SECTORS(MIB));
	add_spare(arrays.items + 1, "new", SECTORS(2 * GIB));

	struct member *members = arrays.items[1].members.items;

	members[2].smart.counts[SMART_REALLOCATED] = 2;
	assert_string_equal(copies(&arrays).text, "sda>new sda>used sda>foreign ");
	members[1].smart = TAKE(members[0].smart);
	members[0].has_growing_errors = true;
	assert_string_equal(copies(&arrays).text, "sdb>new sdb>used sdb>foreign sda>new sda>foreign ");
}

static void failing_members_are_copied_one_at_a_time_and_after_rebuilds(UNUSED void **state)
{
	AUTO(arrays_free) array_list arrays = { 0 };

	for (size_t i = 0; i < 2; i++) {
		*list_add(&arrays) = failing_mirror();
		add_spare(arrays.items + i, i ? "y" : "x", SECTORS(GIB));
	}
	assert_string_equal(copies(&arrays).text, "sda>x sda>y sda>y sda>x ");
	arrays.items[0].members.items[0].wants_replacement = true;
	assert_string_equal(copies(&arrays).text, "");
	arrays.items[0].members.items[0].wants_replacement = false;
	arrays.items[0].members.items[1].state = MEMBER_FAULTY;
	assert_string_equal(copies(&arrays).text, "sda>y ");
}

static void one_empty_slot_claims_one_partition(UNUSED void **state)
{
	AUTO(devices_free) device_list devices = stage_members(LEVEL_RAID1, 0, 2);
	AUTO(array_free) struct array degraded = stage_array(&devices, 1);
	AUTO(array_free) struct array complete = stage_array(&devices, 3);
	const struct swap_purpose purpose = { .array = &degraded };
	placement_list placements = { 0 };

	swap_offer(&purpose, &complete, MIB, &placements);
	swap_offer(&purpose, &degraded, 2 * MIB, &placements);
	swap_offer(&purpose, &degraded, 3 * MIB, &placements);
	assert_int_equal(placements.count, 1);
	assert_int_equal(placements.items[0].start_bytes, 2 * MIB);
	list_clear(&placements);
}

static void a_cancelled_replacement_leaves_the_old_member(UNUSED void **state)
{
	AUTO(devices_free) device_list devices = stage_members(LEVEL_RAID1, 0, 2);
	AUTO(array_free) struct array array = stage_array(&devices, 3);
	AUTO(plan_free) struct plan plan = { 0 };

	array.members.items[0].wants_replacement = true;
	assert_int_equal(plan_cancel(&array, NULL, &plan, IGNORED), 0);
	assert_non_null(strstr(stage_attributes(&plan), "dev-sda/state=-want_replacement "));
	assert_null(strstr(stage_attributes(&plan), "faulty"));
}

static void an_array_in_use_is_not_made_read_only(UNUSED void **state)
{
	AUTO(devices_free) device_list devices = stage_members(LEVEL_RAID1, 0, 2);
	AUTO(array_free) struct array array = stage_array(&devices, 3);
	AUTO(plan_free) struct plan plan = { 0 };

	assert_int_equal(plan_writable(&array, false, "mounted", &plan, IGNORED), -EBUSY);
	assert_int_equal(plan_writable(&array, false, "", &plan, IGNORED), 0);
	assert_string_equal(stage_attributes(&plan), "array_state=readonly ");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_weakest_array_gets_the_smallest_spare_that_fits),
		cmocka_unit_test(a_failing_member_is_never_copied_to_a_worse_disk),
		cmocka_unit_test(the_sickest_member_gets_the_soundest_spare_of_its_own_array),
		cmocka_unit_test(failing_members_are_copied_one_at_a_time_and_after_rebuilds),
		cmocka_unit_test(one_empty_slot_claims_one_partition),
		cmocka_unit_test(a_cancelled_replacement_leaves_the_old_member),
		cmocka_unit_test(an_array_in_use_is_not_made_read_only),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
