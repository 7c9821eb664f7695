#include "md/vector.h"
#include "random.h"
#include "unit.h"

#define MOST_DISKS 12U
#define LENGTH 256U
#define ROUNDS 600

struct sample {
	_Alignas(64) uint8_t bytes[MOST_DISKS][LENGTH];
	uint8_t good[MOST_DISKS][LENGTH];
	uint8_t p[LENGTH], q[LENGTH];
	uint8_t *blocks[MOST_DISKS];
	struct stripe stripe;
};

static void make_sample(struct sample *sample, struct random *random, enum level level)
{
	static const uint32_t layouts[] = { 0, 1, 2, 3, 4, 5, 8, 9, 10, 16, 17, 18, 19, 20 };
	const uint32_t layout = layouts[random_below(random, level == LEVEL_RAID6 ? ARRAY_SIZE(layouts) : 6)];
	const struct shape shape = { level, layout, 8, 4 + random_below(random, MOST_DISKS - 3) };
	const struct stripe stripe = stripe_at(&shape, random_next(random));

	sample->stripe = stripe;
	for (uint32_t slot = 0; slot < MOST_DISKS; slot++) {
		sample->blocks[slot] = sample->bytes[slot];
		random_bytes(random, sample->bytes[slot], LENGTH);
	}
	parity_generate(&stripe, sample->blocks, LENGTH, sample->bytes[stripe.p_slot],
			stripe_has_q(&stripe) ? sample->bytes[stripe.q_slot] : NULL);
	memcpy(sample->good, sample->bytes, sizeof(sample->good));
}

static int blame(struct sample *sample)
{
	parity_generate(&sample->stripe, sample->blocks, LENGTH, sample->p, sample->q);
	return parity_blame(&sample->stripe, sample->blocks, LENGTH, sample->p, sample->q);
}

static void q_is_the_weighed_sum(UNUSED void **state)
{
	struct random random = random_start(1);
	struct sample sample;

	for (int round = 0; round < ROUNDS; round++) {
		uint8_t expected = 0;

		make_sample(&sample, &random, LEVEL_RAID6);
		for (uint32_t index = 0; index < sample.stripe.data_disks; index++) {
			const uint32_t slot = stripe_data_slot(&sample.stripe, index);
			uint8_t term = sample.bytes[slot][0];

			for (uint32_t i = stripe_q_power(&sample.stripe, slot); i > 0; i--)
				term = (uint8_t)(term << 1 ^ (term & 0x80 ? 0x1d : 0));
			expected ^= term;
		}
		assert_int_equal(sample.bytes[sample.stripe.q_slot][0], expected);
	}
}

static void the_vector_path_agrees(UNUSED void **state)
{
	struct random random = random_start(2);
	struct sample sample;

	assert_true(vector_parity_available());
	for (int round = 0; round < ROUNDS; round++) {
		const size_t length = round % 5 ? LENGTH : LENGTH - 3;

		make_sample(&sample, &random, round % 3 ? LEVEL_RAID6 : LEVEL_RAID5);
		vector_parity(&sample.stripe, sample.blocks, length, sample.p, sample.q);
		assert_memory_equal(sample.p, sample.good[sample.stripe.p_slot], length);
		if (stripe_has_q(&sample.stripe))
			assert_memory_equal(sample.q, sample.good[sample.stripe.q_slot], length);
	}
}

static void any_two_slots_are_recovered(UNUSED void **state)
{
	struct random random = random_start(3);
	struct sample sample;

	for (int round = 0; round < 4 * ROUNDS; round++) {
		make_sample(&sample, &random, round % 4 ? LEVEL_RAID6 : LEVEL_RAID5);

		const uint32_t lost = random_below(&random, sample.stripe.disks);
		const uint32_t other = round % 4 ? random_below(&random, sample.stripe.disks) : lost;

		random_bytes(&random, sample.bytes[lost], LENGTH);
		random_bytes(&random, sample.bytes[other], LENGTH);
		parity_recover(&sample.stripe, sample.blocks, LENGTH, lost, other);
		assert_memory_equal(sample.bytes, sample.good, sizeof(sample.good));
	}
}

static void one_bad_slot_is_blamed_and_two_are_not(UNUSED void **state)
{
	struct random random = random_start(4);
	struct sample sample;

	for (int round = 0; round < 4 * ROUNDS; round++) {
		make_sample(&sample, &random, LEVEL_RAID6);

		const uint32_t disks = sample.stripe.disks, bad = random_below(&random, disks);
		const uint32_t worse = (bad + 1 + random_below(&random, disks - 1)) % disks;

		assert_int_equal(blame(&sample), BLAME_NONE);
		sample.bytes[bad][random_below(&random, 100)] ^= (uint8_t)(1 + random_below(&random, 255));
		assert_int_equal(blame(&sample), bad);
		random_bytes(&random, sample.bytes[bad], LENGTH / 2);
		assert_int_equal(blame(&sample), bad);
		sample.bytes[worse][random_below(&random, LENGTH)] ^= 1;
		assert_int_equal(blame(&sample), BLAME_SEVERAL);
	}
}

static void one_parity_blames_no_one(UNUSED void **state)
{
	struct sample sample;
	struct random random = random_start(5);

	make_sample(&sample, &random, LEVEL_RAID5);
	assert_int_equal(blame(&sample), BLAME_NONE);
	sample.bytes[1][7] ^= 1;
	assert_int_equal(blame(&sample), BLAME_UNKNOWN);
}

static void copies_vote(UNUSED void **state)
{
	static const struct {
		const char *copies;
		int blamed;
	} cases[] = {
		{ "a", BLAME_NONE },
		{ "aa", BLAME_NONE },
		{ "ab", BLAME_UNKNOWN },
		{ "aaa", BLAME_NONE },
		{ "baa", 0 },
		{ "aba", 1 },
		{ "aab", 2 },
		{ "abc", BLAME_SEVERAL },
		{ "aaab", 3 },
		{ "aabb", BLAME_SEVERAL },
		{ "abaac", BLAME_SEVERAL },
	};

	array_each (one, cases) {
		uint8_t bytes[5], *copies[5];
		uint32_t count = 0;

		for (; one->copies[count]; count++) {
			bytes[count] = (uint8_t)one->copies[count];
			copies[count] = &bytes[count];
		}
		assert_int_equal(copies_blame(copies, count, 1), one->blamed);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(q_is_the_weighed_sum),
		cmocka_unit_test(the_vector_path_agrees),
		cmocka_unit_test(any_two_slots_are_recovered),
		cmocka_unit_test(one_bad_slot_is_blamed_and_two_are_not),
		cmocka_unit_test(one_parity_blames_no_one),
		cmocka_unit_test(copies_vote),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
