#include "base/hash.h"
#include "base/units.h"
#include "stage.h"
#include "undo/plan.h"
#include "unit.h"

#define WRITTEN 77

static uint8_t old_bytes[UNDO_BLOCK_BYTES] = { 1, 2, 3 };

/* Two blocks were overwritten on one disk, with 16 sectors of writes. Gives the refusal's code, or "". */
static const char *undo(uint64_t second_hash, struct write_count writes, uint64_t sample, struct plan *plan)
{
	AUTO(devices_free) device_list disks = stage_disks(1);
	struct saved_block blocks[] = { { 0, UNDO_BLOCK_BYTES, old_bytes, WRITTEN },
					{ 4 * KIB, UNDO_BLOCK_BYTES, old_bytes, WRITTEN } };
	uint64_t hashes[] = { WRITTEN, second_hash };
	struct saved_device saved = { .blocks = { blocks, 2, 2 },
				      .writes = { "boot", 100 },
				      .own_sectors = 16 };
	struct undo_device now = { disks.items[0], { hashes, 2, 2 }, sample, writes, 0 };
	const struct undo_record record = { .id = 5, .devices = { &saved, 1, 1 } };
	struct error err = { 0 };

	return plan_undo(&record, &(struct undo_facts){ .devices = { &now, 1, 1 } }, plan, &err) < 0
		       ? err.code
		       : "";
}

static void blocks_go_back_in_reverse_order(UNUSED void **state)
{
	AUTO(plan_free) struct plan plan = { 0 };

	assert_string_equal(undo(WRITTEN, (struct write_count){ "boot", 116 }, 0, &plan), "");
	assert_int_equal(plan.steps.count, 2);
	assert_int_equal(plan.steps.items[0].offset_bytes, 4 * KIB);
	assert_memory_equal(plan.steps.items[1].data, old_bytes, UNDO_BLOCK_BYTES);
	assert_int_equal(plan.reverts, 5);
	assert_int_equal(plan.risk, RISK_NONE);
}

static void a_second_try_writes_only_what_is_left(UNUSED void **state)
{
	AUTO(plan_free) struct plan plan = { 0 };

	undo(hash_of(old_bytes, UNDO_BLOCK_BYTES), (struct write_count){ "boot", 116 }, 0, &plan);
	assert_int_equal(plan.steps.count, 1);
	assert_int_equal(plan.steps.items[0].offset_bytes, 0);
}

static void each_sign_of_a_later_write_refuses(UNUSED void **state)
{
	AUTO(plan_free) struct plan plan = { 0 };

	assert_string_equal(undo(1, (struct write_count){ "boot", 116 }, 0, &plan), "data-changed");
	assert_string_equal(undo(WRITTEN, (struct write_count){ "boot", 117 }, 0, &plan), "data-changed");
	assert_string_equal(undo(WRITTEN, (struct write_count){ "boot", 116 }, 1, &plan), "data-changed");
	assert_int_equal(plan.steps.count, 0);
}

static void after_a_reboot_a_person_must_agree(UNUSED void **state)
{
	AUTO(plan_free) struct plan plan = { 0 };

	assert_string_equal(undo(WRITTEN, (struct write_count){ "later", 0 }, 0, &plan), "");
	assert_int_equal(plan.risk, RISK_DATA);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(blocks_go_back_in_reverse_order),
		cmocka_unit_test(a_second_try_writes_only_what_is_left),
		cmocka_unit_test(each_sign_of_a_later_write_refuses),
		cmocka_unit_test(after_a_reboot_a_person_must_agree),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
