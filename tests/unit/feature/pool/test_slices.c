/* Slicing disks of mixed sizes. */
#include "pool/plan_slices.h"
#include "random.h"
#include "unit.h"

#define TB UINT64_C(1000000000000)

static int largest_first(const void *left, const void *right)
{
	return COMPARE(((const struct sliced_disk *)right)->bytes, ((const struct sliced_disk *)left)->bytes);
}

/* The data must fit on what is left when the largest disks are lost. */
static uint64_t most_possible(struct slicing *slicing)
{
	list_sort(&slicing->disks, largest_first);
	return list_sum(uint64_t, disk, &slicing->disks,
			(size_t)(disk - slicing->disks.items) < slicing->redundancy ? 0 : disk->bytes);
}

static void a_thousand_sets_come_within_2_percent_of_the_most(UNUSED void **state)
{
	struct random random = random_start(1);

	for (int round = 0; round < 1000; round++) {
		const uint64_t count = 2 + random_below(&random, 23);
		AUTO(slicing_free) struct slicing slicing = { .redundancy = count > 2 && round % 2 ? 2 : 1 };

		/* Every other set has the sizes that are sold, a little apart; the rest any from 32 GB. */
		for (uint64_t i = 0; i < count; i++)
			*list_add(&slicing.disks) =
				sliced_disk(round % 4 < 2 ? (1 + random_below(&random, 24)) * TB +
								    random_below(&random, TB / 500)
							  : (32 + random_below(&random, 24000)) * (TB / 1000),
					    0);
		slicing_extend(&slicing);

		const uint64_t most = most_possible(&slicing);

		assert_in_range(slicing_capacity(&slicing), most / 50 * 49, most);
		list_each (disk, &slicing.disks) {
			uint64_t end = disk->free_start;

			for (uint32_t number = 1; number <= MOST_TIERS; number++) {
				end += disk->gets & TIER_BIT(number) ? slicing.slice_bytes[number] : 0;
				assert_true(!slicing.slice_bytes[number] ||
					    slicing_width(&slicing, number) > slicing.redundancy);
			}
			assert_true(end + MIB <= disk->bytes);
		}
	}
}

static void a_new_disk_widens_the_tiers_and_makes_use_of_what_was_unused(UNUSED void **state)
{
	AUTO(slicing_free) struct slicing slicing = { .redundancy = 1 };

	for (int i = 0; i < 3; i++)
		*list_add(&slicing.disks) = sliced_disk((i < 2 ? 4 : 12) * TB, 0);
	slicing_extend(&slicing);
	assert_int_equal(slicing_unused(&slicing) / (TB / 10), 79);
	*list_add(&slicing.disks) = sliced_disk(12 * TB, 0);
	slicing_extend(&slicing);
	assert_int_equal(slicing_width(&slicing, 1), 4);
	assert_int_equal(slicing_width(&slicing, 2), 2);
	assert_int_equal(slicing_capacity(&slicing) / (TB / 10), 199);
}

static void a_pool_of_version_1_is_known(UNUSED void **state)
{
	struct uuid uuid;

	assert_true(uuid_parse("01234567:89abcdef:0123456d:78010203", &uuid));
	assert_int_equal(pool_redundancy(&uuid), 2);
	assert_int_equal(pool_tier(&uuid), 3);
	assert_int_equal(slice_tier(&uuid, "mdkeep-01234567:89abcdef-t3"), 3);
	assert_true(tier_is_of("nas:tank.t3", &uuid, "tank") &&
		    tier_is_of("tank.t3", &uuid, "/dev/tank/data"));
	assert_false(tier_is_of("tank.t3", &uuid, "tank.t3"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_thousand_sets_come_within_2_percent_of_the_most),
		cmocka_unit_test(a_new_disk_widens_the_tiers_and_makes_use_of_what_was_unused),
		cmocka_unit_test(a_pool_of_version_1_is_known),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
