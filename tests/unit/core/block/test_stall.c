/* A read of a disk that is not known to answer costs a process of its own. */
#include "block/stall.h"
#include "unit.h"

#include <sys/sysmacros.h>

static void the_answers_of_many_disks_are_all_remembered(UNUSED void **state)
{
	for (unsigned round = 0; round < 2; round++)
		for (unsigned minor = 0; minor < 2000; minor += 2)
			stall_note_answer(&(struct disk){ .number = makedev(259, minor) });
	for (unsigned minor = 0; minor < 2000; minor++)
		assert_int_equal(stall_has_answered(&(struct disk){ .number = makedev(259, minor) }),
				 minor % 2 == 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_answers_of_many_disks_are_all_remembered),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
