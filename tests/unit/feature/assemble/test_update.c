/* The edits of --update that must be refused, as they would lose data. */
#include "unit.h"

#include "assemble/plan_update.h"

#define DEVICE_SECTORS 65536
#define DATA_OFFSET 4096
#define MEMBERS 2

struct pair {
	struct device devices[MEMBERS];
	struct super supers[MEMBERS];
};

static struct pair *pair_of(enum level level)
{
	struct pair *pair = NEW(struct pair);

	for (uint16_t i = 0; i < MEMBERS; i++) {
		const struct shape shape = { level, 0, 128, MEMBERS };

		pair->devices[i].disk = (struct disk){ .number = i + 1U, .sectors = DEVICE_SECTORS };
		pair->supers[i] = (struct super){
			.version = SUPER_1_2,
			.shape = shape,
			.new_shape = shape,
			.number = i,
			.super_offset = 8,
			.data_offset = DATA_OFFSET,
			.new_data_offset = DATA_OFFSET,
			.data_sectors = DEVICE_SECTORS - DATA_OFFSET,
			.resync_offset = RESYNC_DONE,
			.role_count = MEMBERS,
			.roles = { 0, 1 },
		};
	}
	return pair;
}

/* The code of the refusal, or "done". */
static const char *outcome(const struct pair *pair, const char *word)
{
	const struct update_member members[MEMBERS] = {
		{ .device = &pair->devices[0], .super = &pair->supers[0] },
		{ .device = &pair->devices[1], .super = &pair->supers[1] },
	};
	AUTO(plan_free) struct plan plan = { 0 };
	struct error err = { 0 };

	return plan_update(&(struct update){ .word = word }, members, MEMBERS, &plan, &err) < 0 ? err.code
												: "done";
}

static void only_the_last_linear_member_may_grow(UNUSED void **state)
{
	AUTO_FREE struct pair *pair = pair_of(LEVEL_LINEAR);

	pair->devices[1].disk.sectors *= 2;
	assert_string_equal(outcome(pair, "devicesize"), "done");
	pair->devices[0].disk.sectors *= 2;
	assert_string_equal(outcome(pair, "devicesize"), "moves-data");
}

static void only_a_raid0_of_one_zone_may_grow(UNUSED void **state)
{
	AUTO_FREE struct pair *pair = pair_of(LEVEL_RAID0);

	pair->devices[0].disk.sectors *= 2;
	assert_string_equal(outcome(pair, "devicesize"), "done");
	pair->supers[0].data_sectors += 1024;
	assert_string_equal(outcome(pair, "devicesize"), "moves-data");
}

static void no_log_is_voided_unread(UNUSED void **state)
{
	AUTO_FREE struct pair *pair = pair_of(LEVEL_RAID5);

	pair->supers[0].resync_offset = 0;
	assert_string_equal(outcome(pair, "ppl"), "dirty");
	pair->supers[0].features = FEATURE_PPL;
	assert_string_equal(outcome(pair, "uuid"), "dirty");
	pair->supers[0].resync_offset = RESYNC_DONE;
	pair->supers[0].features = FEATURE_JOURNAL;
	assert_string_equal(outcome(pair, "uuid"), "has-log");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(only_the_last_linear_member_may_grow),
		cmocka_unit_test(only_a_raid0_of_one_zone_may_grow),
		cmocka_unit_test(no_log_is_voided_unread),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
