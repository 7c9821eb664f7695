#include "random.h"

#include <stdlib.h>
#include <string.h>

struct random random_start(uint64_t stream)
{
	struct random random = { strtoull(getenv("MDKEEP_SEED") ?: "0", NULL, 0) };

	random.state = random_next(&random) ^ stream << 32;
	return random;
}

/* SplitMix64. */
uint64_t random_next(struct random *random)
{
	uint64_t mixed = random->state += UINT64_C(0x9e3779b97f4a7c15);

	mixed = (mixed ^ mixed >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
	mixed = (mixed ^ mixed >> 27) * UINT64_C(0x94d049bb133111eb);
	return mixed ^ mixed >> 31;
}

uint32_t random_below(struct random *random, uint32_t limit)
{
	return (uint32_t)((random_next(random) >> 32) * limit >> 32);
}

uint64_t random_between(struct random *random, uint64_t low, uint64_t high)
{
	const uint64_t span = high - low + 1;

	return span ? low + random_next(random) % span : random_next(random);
}

bool random_one_in(struct random *random, uint32_t odds)
{
	return random_below(random, odds) == 0;
}

uint64_t random_extreme(struct random *random)
{
	const uint32_t bits = random_below(random, 64);
	const uint64_t edge = (UINT64_C(1) << bits) + random_below(random, 3) - 1;

	if (random_one_in(random, 3))
		return random_next(random) >> bits;
	return random_one_in(random, 4) ? -edge : edge;
}

void random_bytes(struct random *random, void *bytes, size_t length)
{
	for (size_t at = 0; at < length; at += sizeof(uint64_t)) {
		const uint64_t word = random_next(random);

		memcpy((uint8_t *)bytes + at, &word, MIN(sizeof(word), length - at));
	}
}
