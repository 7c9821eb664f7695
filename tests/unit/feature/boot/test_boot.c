#include "base/units.h"
#include "boot/plan.h"
#include "stage.h"
#include "unit.h"

static void the_configuration_is_written_before_the_array_starts(UNUSED void **state)
{
	AUTO(plan_free) struct plan plan = { 0 };
	char file[] = "/etc/mdadm.conf";
	struct conf_edit edit = { .file = file };

	text_add(&edit.text, "ARRAY /dev/md0\n");
	plan_add(&plan, STEP_WRITE);
	plan_add(&plan, STEP_PREPARE);
	plan_start(&plan, START_WRITABLE);
	plan_conf_edits(&(conf_edit_list){ &edit, 1, 1 }, &plan);
	assert_int_equal(plan.steps.items[1].kind, STEP_FILE);
	assert_string_equal((const char *)plan.steps.items[1].data, "ARRAY /dev/md0\n");
	assert_int_equal(plan.steps.items[2].kind, STEP_PREPARE);
	text_free(&edit.text);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_configuration_is_written_before_the_array_starts),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
