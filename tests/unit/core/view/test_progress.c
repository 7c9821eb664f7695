/* The estimate in a line of progress. */
#include "base/units.h"
#include "unit.h"
#include "view/progress.h"

static uint64_t rate_shown(uint64_t done_bytes, uint64_t total_bytes)
{
	const struct sync sync = {
		.phase = SYNC_RUNNING,
		.done_sectors = SECTORS(done_bytes),
		.total_sectors = SECTORS(total_bytes),
		.bytes_per_second = MIB,
	};

	return sync_progress(&sync, "resync").bytes_per_second;
}

static void a_long_sync_has_no_estimate_in_its_first_moments(UNUSED void **state)
{
	assert_int_equal(rate_shown(MIB, 4 * TIB), 0);
	assert_int_equal(rate_shown(3 * MIB, 4 * TIB), MIB);
	assert_int_equal(rate_shown(MIB, 64 * MIB), MIB);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_long_sync_has_no_estimate_in_its_first_moments),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
