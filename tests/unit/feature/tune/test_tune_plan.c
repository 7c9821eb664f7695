#include "base/units.h"
#include "stage.h"
#include "tune/plan.h"
#include "unit.h"

static void only_what_the_monitor_does_not_move_is_set(UNUSED void **state)
{
	struct array array = { .name = "data" };
	struct knob_report knobs[] = {
		{ .knob = KNOB_STRIPE_CACHE, .value = 256, .advice.value = 4096, .follows_load = true },
		{ .knob = KNOB_GROUP_THREADS, .value = 0, .advice.value = 2 },
	};
	const struct tune_report report = { &array, true, { knobs, 2, 2 } };
	AUTO(plan_free) struct plan plan = { 0 };
	AUTO(plan_free) struct plan postponed = { 0 };

	plan_tune(&report, &plan);
	assert_string_equal(stage_attributes(&plan), "group_thread_cnt=2 ");
	array.reshaping = true;
	plan_tune(&report, &postponed);
	assert_int_equal(postponed.steps.count, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(only_what_the_monitor_does_not_move_is_set),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
