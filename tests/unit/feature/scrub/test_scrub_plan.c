#include "base/units.h"
#include "scrub/plan.h"
#include "stage.h"
#include "unit.h"

/* An empty action stands for a plan with no steps. */
static void assert_action(enum scrub_command command, struct pass before, struct pass after,
			  const char *action)
{
	AUTO(plan_free) struct plan plan = { 0 };

	plan_scrub(&(struct array){ .name = "data" }, command, &before, &after, &(struct blocker){ 0 },
		   &plan);
	assert_int_equal(plan.steps.count, *action != 0);
	assert_true(!*action || step_is_action(plan.steps.items, action));
}

static void a_command_acts_only_if_it_changes_the_pass(UNUSED void **state)
{
	const struct pass none = { 0 }, wanted = { .state = PASS_WANTED }, paused = { .state = PASS_PAUSED };
	const struct pass running = { .state = PASS_WANTED, .run.active = true };

	assert_action(SCRUB_START, none, wanted, "start-check");
	assert_action(SCRUB_START, running, running, "");
	assert_action(SCRUB_RESUME, none, none, "");
	assert_action(SCRUB_PAUSE, running, paused, "stop-check");
	assert_action(SCRUB_PAUSE, paused, paused, "");
	assert_action(SCRUB_CANCEL, paused, none, "stop-check");
	assert_action(SCRUB_SCHEDULE, none, wanted, "start-check");
	assert_action(SCRUB_SCHEDULE, paused, paused, "");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_command_acts_only_if_it_changes_the_pass),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
