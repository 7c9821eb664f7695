/* Round trips of the monitor's records. They link libudev, which the cross build lacks. */
#include "patrol/state.h"
#include "predict/state_growth.h"
#include "predict/state_slow.h"
#include "stage.h"
#include "state/mutes.h"
#include "state/smart.h"
#include "state_root.h"
#include "unit.h"

static void mutes_outlast_a_boot(UNUSED void **state)
{
	AUTO(mutes_free) mute_list mutes = { 0 };

	*list_add(&mutes) = (struct mute){ { .bytes = { 1 } }, 1000, 5000000000 };
	*list_add(&mutes) = (struct mute){ { .bytes = { 2 } }, 3, 4 };
	assert_int_equal(mutes_store(&mutes, IGNORED), 0);
	empty_run();
	assert_int_equal(mutes_read(false).count, 0);

	AUTO(mutes_free) mute_list lasting = mutes_read(true);
	AUTO(mutes_free) mute_list current = mutes_read(false);

	assert_int_equal(lasting.count, 2);
	assert_int_equal(current.count, 2);
	assert_memory_equal(current.items, mutes.items, 2 * sizeof(struct mute));
}

static void trends_come_back_as_they_were(UNUSED void **state)
{
	error_trend_list trends = { 0 };

	*list_add(&trends) =
		(struct error_trend){ { .name = "sda", .serial = "a\"\xff" }, 24, { 5000000000, 7, 0 } };
	trends_store(&trends);
	list_clear(&trends);
	trends = trends_load();
	assert_int_equal(trends.count, 1);
	assert_string_equal(trends.items[0].disk.serial, "a\"\xff");
	assert_int_equal(trends.items[0].count, 24);
	assert_memory_equal(trends.items[0].rises, ((int64_t[]){ 5000000000, 7, 0 }),
			    sizeof(trends.items[0].rises));
	list_clear(&trends);
}

static void a_patrol_keeps_its_place_and_its_findings(UNUSED void **state)
{
	AUTO(devices_free) device_list devices = stage_members(LEVEL_RAID0, 0, 2);
	AUTO(array_free) struct array array = stage_array(&devices, 3);
	AUTO(patrols_free) patrol_list patrols = { 0 };
	struct patrol *patrol = patrol_of(&patrols, &array, array.members.items, 100);

	patrol->seen = 300;
	patrol->finished = 200;
	patrol->position = 1ULL << 40;
	*list_add(&patrol->unreadable) = (struct extent){ 1ULL << 35, 8 };
	assert_int_equal(patrols_store(&patrols, IGNORED), 0);
	empty_run();

	AUTO(patrols_free) patrol_list loaded = patrols_load(true);

	assert_null(patrol_find(&loaded, &array, array.members.items + 1));
	patrol = patrol_find(&loaded, &array, array.members.items);
	assert_non_null(patrol);
	assert_int_equal(patrol->known_since, 100);
	assert_int_equal(patrol->finished, 200);
	assert_int_equal(patrol->seen, 300);
	assert_int_equal(patrol->position, 1ULL << 40);
	assert_int_equal(patrol->unreadable.count, 1);
	assert_int_equal(patrol->unreadable.items[0].start, 1ULL << 35);
	assert_int_equal(patrol->unreadable.items[0].length, 8);
}

static void a_steered_member_is_known_after_its_absence_and_a_boot(UNUSED void **state)
{
	AUTO(devices_free) device_list devices = stage_members(LEVEL_RAID1, 0, 2);
	AUTO(array_free) struct array before = stage_array(&devices, 3);
	AUTO(array_free) struct array without = stage_array(&devices, 1);
	AUTO(array_free) struct array after = stage_array(&devices, 3);
	struct member *members = after.members.items;

	before.members.items[1].slowness = (struct slowness){ true, true, 400000, 8000 };
	assert_int_equal(slow_remember(&before, IGNORED), 0);
	assert_int_equal(slow_remember(&without, IGNORED), 0);
	empty_run();
	assert_true(slow_prime(&after.uuid));
	assert_false(slow_prime(&after.uuid));
	slow_recall(&after, false);
	assert_true(members[1].slowness.is_slow && !members[1].slowness.is_steered);
	members[1].write_mostly = true;
	slow_recall(&after, false);
	assert_false(members[0].slowness.is_slow);
	assert_true(members[1].slowness.is_steered);
	assert_int_equal(members[1].slowness.latency_us, 400000);
	assert_int_equal(members[1].slowness.peers_latency_us, 8000);

	members[0].latency_us = 1234;
	latency_remember(&after);
	latency_recall(&before);
	assert_int_equal(before.members.items[0].latency_us, 1234);
	assert_int_equal(before.members.items[1].latency_us, 0);
}

static void a_failed_self_test_is_kept(UNUSED void **state)
{
	AUTO(json_free) json_object *entry = json_new();

	assert_false(smart_from_json(entry).self_test_failed);
	smart_to_json(entry, &(struct smart){ .self_test_failed = true });
	assert_true(smart_from_json(entry).self_test_failed);
}

#define STORED_TEST(test) cmocka_unit_test_setup_teardown(test, make_state_root, remove_state_root)

int main(void)
{
	const struct CMUnitTest tests[] = {
		STORED_TEST(mutes_outlast_a_boot),
		STORED_TEST(trends_come_back_as_they_were),
		STORED_TEST(a_patrol_keeps_its_place_and_its_findings),
		STORED_TEST(a_steered_member_is_known_after_its_absence_and_a_boot),
		STORED_TEST(a_failed_self_test_is_kept),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
