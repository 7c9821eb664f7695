/* Integers of any width in bytes from a disk, which need not be aligned. */
#pragma once

#include <stddef.h>
#include <stdint.h>

static inline uint64_t little_endian(const uint8_t *bytes, size_t width)
{
	uint64_t value = 0;

	while (width--)
		value = value << 8 | bytes[width];
	return value;
}

static inline uint64_t big_endian(const uint8_t *bytes, size_t width)
{
	uint64_t value = 0;

	while (width--)
		value = value << 8 | *bytes++;
	return value;
}
