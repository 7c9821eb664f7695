/* The tuner against a simulated kernel: it reacts in time, keeps its bounds, and settles. */
#include "machine.h"
#include "unit.h"

#include "base/units.h"

#define SECONDS(count) (UINT64_C(1000) * (count))
#define MINUTES(count) (60 * SECONDS(count))

static struct machine machine;

static int start(UNUSED void **state)
{
	machine_start(&machine);
	return 0;
}

static int end(UNUSED void **state)
{
	machine_free(&machine);
	return 0;
}

static uint64_t value(const struct simulated_array *simulated, enum knob knob)
{
	return simulated->knobs[knob].value;
}

/* Runs on, with fresh counts. */
static void observe(uint64_t milliseconds)
{
	machine_forget(&machine);
	machine_run(&machine, milliseconds);
}

static struct simulated_array *syncing(enum level level, uint32_t disks, enum sync_action action,
				       int empty_slots)
{
	struct simulated_array *simulated = machine_add(&machine, level, disks);

	for (int slot = 0; slot < empty_slots; slot++)
		simulated->array.members.items[slot].state = MEMBER_REBUILDING;
	machine_sync(&machine, simulated, action);
	return simulated;
}

static void an_idle_machine_is_not_polled(UNUSED void **state)
{
	const struct simulated_array *data = machine_add(&machine, LEVEL_RAID5, 4);

	observe(MINUTES(10));
	assert_int_equal(machine.looks, 10);
	assert_true(data->knobs[KNOB_SYNC_MAX].is_default);
	assert_int_equal(value(data, KNOB_STRIPE_CACHE), DEFAULT_STRIPES);
}

static void an_idle_sync_passes_the_kernels_limit(UNUSED void **state)
{
	machine.disk_speed = 2000000;

	struct simulated_array *data = syncing(LEVEL_RAID5, 4, SYNC_RECOVER, 1);

	observe(MINUTES(5));
	assert_int_equal(data->busy_ms, MINUTES(5));
	assert_int_equal(data->changes[KNOB_SYNC_MAX] + data->changes[KNOB_STRIPE_CACHE], 0);
	machine_sync(&machine, data, SYNC_IDLE);
	assert_true(data->knobs[KNOB_SYNC_MAX].is_default);
}

static void a_check_gives_way_to_steady_load_and_comes_back(UNUSED void **state)
{
	struct simulated_array *data = syncing(LEVEL_RAID5, 4, SYNC_CHECK, 0);

	machine_run(&machine, SECONDS(40));
	data->reads_per_second = 200;
	observe(SECONDS(5));
	assert_in_range(data->busy_ms, 0, 1500);
	observe(MINUTES(30));
	assert_int_equal(data->changes[KNOB_SYNC_MAX] + data->changes[KNOB_SYNC_MIN], 0);
	assert_in_range(data->busy_ms, MINUTES(30) / 200, MINUTES(30) / 50);
	assert_in_range(data->longest_burst_ms, 1, 500);
	data->reads_per_second = 0;
	machine_run(&machine, SECONDS(5));
	observe(MINUTES(1));
	assert_int_equal(data->busy_ms, MINUTES(1));
	assert_true(data->knobs[KNOB_SYNC_MIN].is_default);
}

static void every_kind_of_sync_gives_way_within_two_seconds(UNUSED void **state)
{
	for (enum sync_action action = SYNC_RESYNC; action <= SYNC_RESHAPE; action++) {
		struct simulated_array *data = syncing(LEVEL_RAID6, 6, action, action == SYNC_RECOVER);

		machine_run(&machine, SECONDS(40));
		data->reads_per_second = 200;
		machine_run(&machine, SECONDS(2));
		assert_false(data->was_busy);
		observe(MINUTES(10));
		assert_in_range(data->busy_ms, 1, MINUTES(10) * 12 / 100);
		machine_free(&machine);
		machine_start(&machine);
	}
}

static void a_check_that_starts_under_load_is_held(UNUSED void **state)
{
	struct simulated_array *data = machine_add(&machine, LEVEL_RAID1, 2);

	data->reads_per_second = 200;
	machine_run(&machine, SECONDS(20));
	machine_sync(&machine, data, SYNC_CHECK);
	observe(SECONDS(20));
	assert_in_range(data->busy_ms, 1, 1500);
}

static void bursts_are_waited_out(UNUSED void **state)
{
	struct simulated_array *data = syncing(LEVEL_RAID5, 4, SYNC_CHECK, 0);

	for (int burst = 0; burst < 100; burst++) {
		data->reads_per_second = 1000;
		machine_run(&machine, SECONDS(2));
		data->reads_per_second = 0;
		machine_run(&machine, SECONDS(5));
	}
	assert_in_range(data->changes[KNOB_SYNC_MAX], 2, 4);
	machine_run(&machine, SECONDS(4));
	assert_true(data->was_busy);
}

static void housekeeping_holds_nothing_back(UNUSED void **state)
{
	struct simulated_array *data = syncing(LEVEL_RAID5, 4, SYNC_CHECK, 0);

	machine_forget(&machine);
	for (int commit = 0; commit < 100; commit++) {
		data->requests += 6;
		data->writes += 6;
		machine_run(&machine, SECONDS(5));
	}
	assert_int_equal(data->busy_ms, SECONDS(500));
}

static void bursts_cost_one_short_hold_and_hide_no_load(UNUSED void **state)
{
	struct simulated_array *data = syncing(LEVEL_RAID5, 4, SYNC_CHECK, 0);

	machine_run(&machine, SECONDS(10));
	machine_forget(&machine);
	for (int burst = 0; burst < 100; burst++) {
		data->reads_per_second = 2000;
		machine_run(&machine, 400);
		data->reads_per_second = 0;
		machine_run(&machine, 4650);
	}
	assert_int_equal(data->changes[KNOB_SYNC_MAX], 2);
	assert_in_range(data->longest_stall_ms, 1, 2500);
	data->reads_per_second = 200;
	machine_run(&machine, 1500);
	assert_false(data->was_busy);
}

static void a_rebuilds_floor_rises_as_redundancy_falls(UNUSED void **state)
{
	struct simulated_array *data = syncing(LEVEL_RAID6, 6, SYNC_RECOVER, 1);

	machine_run(&machine, SECONDS(40));
	data->reads_per_second = 200;
	observe(MINUTES(1));
	assert_in_range(data->longest_stall_ms, 1, SECONDS(10));
	assert_in_range(data->busy_ms, SECONDS(6), SECONDS(12));
	observe(MINUTES(10));
	assert_int_equal(data->changes[KNOB_SYNC_MAX], 0);
	assert_in_range(data->busy_ms, MINUTES(10) * 9 / 100, MINUTES(10) * 12 / 100);

	data->array.members.items[1].state = MEMBER_FAULTY;
	observe(MINUTES(10));
	assert_int_equal(data->changes[KNOB_SYNC_MAX], 1);
	assert_in_range(data->busy_ms, MINUTES(10) * 28 / 100, MINUTES(10) * 34 / 100);
}

static void a_reshape_never_stands_still_for_long(UNUSED void **state)
{
	struct simulated_array *data = syncing(LEVEL_RAID5, 4, SYNC_RESHAPE, 0);

	machine_run(&machine, SECONDS(40));
	data->reads_per_second = 200;
	observe(MINUTES(10));
	assert_in_range(data->longest_stall_ms, 1, SECONDS(10));
}

static void load_on_a_neighbour_holds_a_sync_back(UNUSED void **state)
{
	machine.shared_disks = true;

	struct simulated_array *root = machine_add(&machine, LEVEL_RAID1, 4);
	const struct simulated_array *data = syncing(LEVEL_RAID5, 4, SYNC_CHECK, 0);

	root->array.sync = (struct sync){ .action = SYNC_CHECK, .phase = SYNC_DELAYED };
	observe(MINUTES(5));
	assert_int_equal(data->busy_ms, MINUTES(5));
	root->reads_per_second = 2000;
	observe(MINUTES(5));
	assert_int_equal(data->changes[KNOB_SYNC_MAX], 1);
	assert_in_range(data->busy_ms, 1, MINUTES(5) / 50);
	assert_true(root->knobs[KNOB_SYNC_MAX].is_default);
	root->reads_per_second = 0;
	machine_run(&machine, SECONDS(5));
	assert_true(data->was_busy);
}

static void speeds_keep_to_the_bounds(UNUSED void **state)
{
	struct simulated_array *data = machine_add(&machine, LEVEL_RAID5, 4);

	data->policy.sync_min = 5000;
	data->policy.sync_max = 40000;
	machine_sync(&machine, data, SYNC_CHECK);
	assert_int_equal(value(data, KNOB_SYNC_MAX), 40000);
	data->reads_per_second = 200;
	machine_run(&machine, MINUTES(1));
	assert_int_equal(value(data, KNOB_SYNC_MIN), 5000);
	assert_int_equal(value(data, KNOB_SYNC_MAX), 5000);

	/* The kernel's minimum would defeat this maximum. */
	data->policy = (struct tune_policy){ .sync_max = 300 };
	data->reads_per_second = 0;
	machine_run(&machine, MINUTES(1));
	assert_int_equal(value(data, KNOB_SYNC_MIN), 300);
	assert_int_equal(value(data, KNOB_SYNC_MAX), 300);
}

static void a_changed_system_limit_is_a_bound(UNUSED void **state)
{
	machine.host.sync_max = 30000;

	const struct simulated_array *data = syncing(LEVEL_RAID1, 2, SYNC_RESYNC, 0);

	machine_run(&machine, MINUTES(1));
	assert_true(data->knobs[KNOB_SYNC_MAX].is_default);
}

static void the_admins_values_stay(UNUSED void **state)
{
	struct simulated_array *data = syncing(LEVEL_RAID5, 4, SYNC_CHECK, 0);

	data->stripes_wanted = 100000;
	machine_run(&machine, SECONDS(10));
	data->knobs[KNOB_SYNC_MAX] = (struct knob_value){ true, false, 7777 };
	data->knobs[KNOB_STRIPE_CACHE] = (struct knob_value){ true, true, DEFAULT_STRIPES };
	machine_run(&machine, MINUTES(5));
	assert_true(data->knobs[KNOB_SYNC_MIN].is_default);
	data->policy.off = true;
	machine_look(&machine);
	assert_int_equal(value(data, KNOB_SYNC_MAX), 7777);
	assert_int_equal(value(data, KNOB_STRIPE_CACHE), DEFAULT_STRIPES);

	data->policy.off = false;
	data->knobs[KNOB_SYNC_MAX] = (struct knob_value){ true, true, DEFAULT_SYNC_MAX };
	machine_look(&machine);
	machine_run(&machine, SECONDS(5));
	assert_in_range(value(data, KNOB_SYNC_MAX), 1, 2000);
}

static void a_borrowed_knob_is_the_tuners_again(UNUSED void **state)
{
	struct simulated_array *data = machine_add(&machine, LEVEL_RAID5, 4);

	data->stripes_wanted = 100000;
	machine_run(&machine, SECONDS(10));

	const struct knob_value ours = data->knobs[KNOB_STRIPE_CACHE];

	data->knobs[KNOB_STRIPE_CACHE].value = 17;
	machine_look(&machine);
	data->knobs[KNOB_STRIPE_CACHE] = ours;
	data->stripes_wanted = 0;
	machine_run(&machine, MINUTES(3));
	assert_int_equal(value(data, KNOB_STRIPE_CACHE), DEFAULT_STRIPES);
}

static void the_cache_follows_demand(UNUSED void **state)
{
	struct simulated_array *data = machine_add(&machine, LEVEL_RAID5, 4);

	data->stripes_wanted = 20;
	machine_run(&machine, MINUTES(2));
	assert_int_equal(value(data, KNOB_STRIPE_CACHE), DEFAULT_STRIPES);
	data->stripes_wanted = 1500;
	machine_run(&machine, SECONDS(2));
	assert_int_equal(value(data, KNOB_STRIPE_CACHE), 4096);
	observe(MINUTES(30));
	assert_int_equal(data->changes[KNOB_STRIPE_CACHE], 0);
	data->stripes_wanted = 0;
	machine_run(&machine, MINUTES(2));
	assert_int_equal(value(data, KNOB_STRIPE_CACHE), DEFAULT_STRIPES);
	assert_int_equal(machine.look_at_ms, 0);
}

static void no_steady_demand_makes_the_cache_swing(UNUSED void **state)
{
	struct simulated_array *data = machine_add(&machine, LEVEL_RAID5, 4);

	for (uint64_t wanted = 9000; wanted > 10; wanted = wanted * 7 / 8) {
		data->stripes_wanted = wanted;
		machine_run(&machine, MINUTES(3));
		observe(MINUTES(5));
		assert_int_equal(data->changes[KNOB_STRIPE_CACHE], 0);
	}
}

static void a_cache_that_is_needed_again_and_again_is_kept(UNUSED void **state)
{
	struct simulated_array *data = machine_add(&machine, LEVEL_RAID5, 4);

	for (int burst = 0; burst < 20; burst++) {
		if (burst == 3)
			machine_forget(&machine);
		data->stripes_wanted = 3000;
		machine_run(&machine, SECONDS(10));
		data->stripes_wanted = 0;
		machine_run(&machine, MINUTES(3));
	}
	assert_int_equal(data->changes[KNOB_STRIPE_CACHE], 0);
}

static void arrays_share_one_budget(UNUSED void **state)
{
	machine.budget = (struct budget){ .bytes = 96 * MIB };

	struct simulated_array *narrow = machine_add(&machine, LEVEL_RAID5, 4);
	struct simulated_array *wide = machine_add(&machine, LEVEL_RAID6, 8);

	narrow->stripes_wanted = 100000;
	machine_run(&machine, SECONDS(10));
	assert_int_equal(value(narrow, KNOB_STRIPE_CACHE), 5632);
	wide->stripes_wanted = 100000;
	machine_run(&machine, SECONDS(10));
	assert_int_equal(value(narrow, KNOB_STRIPE_CACHE), 3072);
	assert_int_equal(value(wide, KNOB_STRIPE_CACHE), 1536);
	observe(MINUTES(10));
	assert_int_equal(narrow->changes[KNOB_STRIPE_CACHE] + wide->changes[KNOB_STRIPE_CACHE], 0);
	narrow->stripes_wanted = 0;
	machine_run(&machine, SECONDS(15));
	assert_int_equal(value(wide, KNOB_STRIPE_CACHE), 2944);
	assert_in_range(machine.most_cache_bytes, 1, 96 * MIB);
}

static void caches_give_way_to_memory_pressure(UNUSED void **state)
{
	struct simulated_array *data = machine_add(&machine, LEVEL_RAID5, 4);

	data->stripes_wanted = 100000;
	machine_run(&machine, SECONDS(10));
	machine.host.available_bytes = 400 * MIB;
	machine_run(&machine, SECONDS(2));
	assert_int_equal(value(data, KNOB_STRIPE_CACHE), DEFAULT_STRIPES);
	machine.host.available_bytes = GIB;
	observe(MINUTES(10));
	assert_int_equal(data->changes[KNOB_STRIPE_CACHE], 0);
	machine.host.available_bytes = 4 * GIB;
	machine_run(&machine, SECONDS(10));
	assert_int_equal(value(data, KNOB_STRIPE_CACHE), 8192);
	machine.host.stalled_percent = 25;
	machine_run(&machine, SECONDS(2));
	assert_int_equal(value(data, KNOB_STRIPE_CACHE), DEFAULT_STRIPES);
}

static void a_reshape_keeps_the_cache_that_it_needs(UNUSED void **state)
{
	struct simulated_array *data = machine_add(&machine, LEVEL_RAID5, 4);

	data->stripes_wanted = 100000;
	machine_run(&machine, SECONDS(10));
	data->array.reshaping = true;
	machine_look(&machine);
	assert_int_equal(machine.tuner.arrays.items[0].holds[KNOB_STRIPE_CACHE].original, 512);
	data->policy.off = true;
	machine_look(&machine);
	assert_int_equal(value(data, KNOB_STRIPE_CACHE), 512);
}

static void hardware_is_set_once_and_all_is_restored(UNUSED void **state)
{
	struct simulated_array *data = syncing(LEVEL_RAID6, 10, SYNC_CHECK, 0);

	data->stripes_wanted = 100000;
	machine_run(&machine, MINUTES(10));
	assert_int_equal(value(data, KNOB_GROUP_THREADS), 2);
	assert_int_equal(value(data, KNOB_READ_AHEAD), 8192);
	assert_int_equal(data->changes[KNOB_GROUP_THREADS] + data->changes[KNOB_READ_AHEAD], 2);
	array_each (knob, data->knobs)
		assert_true(!knob->is_default || knob == &data->knobs[KNOB_SYNC_MIN]);
	data->policy.off = true;
	machine_look(&machine);
	array_each (knob, data->knobs)
		assert_true(knob->is_default);
	assert_int_equal(value(data, KNOB_READ_AHEAD), 128);
	assert_int_equal(machine.look_at_ms, 0);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, start, end)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(an_idle_machine_is_not_polled),
		TEST(an_idle_sync_passes_the_kernels_limit),
		TEST(a_check_gives_way_to_steady_load_and_comes_back),
		TEST(every_kind_of_sync_gives_way_within_two_seconds),
		TEST(a_check_that_starts_under_load_is_held),
		TEST(bursts_are_waited_out),
		TEST(housekeeping_holds_nothing_back),
		TEST(bursts_cost_one_short_hold_and_hide_no_load),
		TEST(a_rebuilds_floor_rises_as_redundancy_falls),
		TEST(a_reshape_never_stands_still_for_long),
		TEST(load_on_a_neighbour_holds_a_sync_back),
		TEST(speeds_keep_to_the_bounds),
		TEST(a_changed_system_limit_is_a_bound),
		TEST(the_admins_values_stay),
		TEST(a_borrowed_knob_is_the_tuners_again),
		TEST(the_cache_follows_demand),
		TEST(no_steady_demand_makes_the_cache_swing),
		TEST(a_cache_that_is_needed_again_and_again_is_kept),
		TEST(arrays_share_one_budget),
		TEST(caches_give_way_to_memory_pressure),
		TEST(a_reshape_keeps_the_cache_that_it_needs),
		TEST(hardware_is_set_once_and_all_is_restored),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
