/* Random numbers that are the same in every run. */
#pragma once

#include "base/macros.h"

/* SplitMix64. */
static inline uint64_t seeded_next(uint64_t *state)
{
	uint64_t value = *state += UINT64_C(0x9e3779b97f4a7c15);

	value = (value ^ (value >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
	value = (value ^ (value >> 27)) * UINT64_C(0x94d049bb133111eb);
	return value ^ (value >> 31);
}

static inline uint32_t seeded_below(uint64_t *state, uint64_t limit)
{
	return (uint32_t)(seeded_next(state) % limit);
}

static inline void seeded_fill(uint64_t *state, uint8_t *bytes, size_t length)
{
	for (size_t i = 0; i < length; i++)
		bytes[i] = (uint8_t)seeded_next(state);
}
