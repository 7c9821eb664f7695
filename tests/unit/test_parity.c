#include "seeded.h"
#include "sys/vector.h"

#include <setjmp.h>

#include <cmocka.h>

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

static void make_sample(struct sample *sample, uint64_t *seed, enum level level)
{
	static const uint32_t layouts[] = { 0, 1, 2, 3, 4, 5, 8, 9, 10, 16, 17, 18, 19, 20 };
	const uint32_t layout = layouts[seeded_below(seed, level == LEVEL_RAID6 ? ARRAY_SIZE(layouts) : 6)];
	const struct shape shape = { level, layout, 8, 4 + seeded_below(seed, MOST_DISKS - 3) };
	const struct stripe stripe = stripe_at(&shape, seeded_next(seed));

	sample->stripe = stripe;
	for (uint32_t slot = 0; slot < MOST_DISKS; slot++) {
		sample->blocks[slot] = sample->bytes[slot];
		seeded_fill(seed, sample->bytes[slot], LENGTH);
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
	struct sample sample;

	for (uint64_t seed = 1, round = 0; round < ROUNDS; round++) {
		uint8_t expected = 0;

		make_sample(&sample, &seed, LEVEL_RAID6);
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
	struct sample sample;

	assert_true(vector_parity_available());
	for (uint64_t seed = 2, round = 0; round < ROUNDS; round++) {
		const size_t length = round % 5 ? LENGTH : LENGTH - 3;

		make_sample(&sample, &seed, round % 3 ? LEVEL_RAID6 : LEVEL_RAID5);
		vector_parity(&sample.stripe, sample.blocks, length, sample.p, sample.q);
		assert_memory_equal(sample.p, sample.good[sample.stripe.p_slot], length);
		if (stripe_has_q(&sample.stripe))
			assert_memory_equal(sample.q, sample.good[sample.stripe.q_slot], length);
	}
}

static void any_two_slots_are_recovered(UNUSED void **state)
{
	struct sample sample;

	for (uint64_t seed = 3, round = 0; round < 4 * ROUNDS; round++) {
		make_sample(&sample, &seed, round % 4 ? LEVEL_RAID6 : LEVEL_RAID5);

		const uint32_t lost = seeded_below(&seed, sample.stripe.disks);
		const uint32_t other = round % 4 ? seeded_below(&seed, sample.stripe.disks) : lost;

		seeded_fill(&seed, sample.bytes[lost], LENGTH);
		seeded_fill(&seed, sample.bytes[other], LENGTH);
		parity_recover(&sample.stripe, sample.blocks, LENGTH, lost, other);
		assert_memory_equal(sample.bytes, sample.good, sizeof(sample.good));
	}
}

static void one_bad_slot_is_blamed_and_two_are_not(UNUSED void **state)
{
	struct sample sample;

	for (uint64_t seed = 4, round = 0; round < 4 * ROUNDS; round++) {
		make_sample(&sample, &seed, LEVEL_RAID6);

		const uint32_t disks = sample.stripe.disks, bad = seeded_below(&seed, disks);
		const uint32_t worse = (bad + 1 + seeded_below(&seed, disks - 1)) % disks;

		assert_int_equal(blame(&sample), BLAME_NONE);
		sample.bytes[bad][seeded_below(&seed, 100)] ^= (uint8_t)(1 + seeded_below(&seed, 255));
		assert_int_equal(blame(&sample), bad);
		seeded_fill(&seed, sample.bytes[bad], LENGTH / 2);
		assert_int_equal(blame(&sample), bad);
		sample.bytes[worse][seeded_below(&seed, LENGTH)] ^= 1;
		assert_int_equal(blame(&sample), BLAME_SEVERAL);
	}
}

static void one_parity_blames_no_one(UNUSED void **state)
{
	struct sample sample;
	uint64_t seed = 5;

	make_sample(&sample, &seed, LEVEL_RAID5);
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
