/* Seeded random numbers for property tests. Every run is the same unless MDKEEP_SEED is set to a number. */
#pragma once

#include "base/macros.h"

struct random {
	uint64_t state;
};

/* The stream keeps the tests of one program apart. */
struct random random_start(uint64_t stream);
uint64_t random_next(struct random *random);
uint32_t random_below(struct random *random, uint32_t limit);
/* Both ends are included. */
uint64_t random_between(struct random *random, uint64_t low, uint64_t high);
bool random_one_in(struct random *random, uint32_t odds);
/* Mostly a value at or beside a power of two, or its negation; otherwise one of any width. */
uint64_t random_extreme(struct random *random);
void random_bytes(struct random *random, void *bytes, size_t length);

#define random_pick(random, array) ((array)[random_below((random), ARRAY_SIZE(array))])
