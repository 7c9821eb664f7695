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
		cmocka_unit_test(one_empty_slot_claims_one_partition),
		cmocka_unit_test(a_cancelled_replacement_leaves_the_old_member),
		cmocka_unit_test(an_array_in_use_is_not_made_read_only),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
