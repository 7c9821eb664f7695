/* FNV-1a, to notice changes. It is stored, so it must stay as it is; it is no defence against a forger. */
#pragma once

#include "base/macros.h"

#include <string.h>

#define HASH_START UINT64_C(0xcbf29ce484222325)

static inline uint64_t hash_add(uint64_t hash, const void *bytes, size_t length)
{
	for (size_t i = 0; i < length; i++)
		/* NOLINTNEXTLINE(*UndefinedBinary*): it cannot follow the bytes of a wider value. */
		hash = (hash ^ ((const uint8_t *)bytes)[i]) * UINT64_C(0x100000001b3);
	return hash;
}

static inline uint64_t hash_of(const void *bytes, size_t length)
{
	return hash_add(HASH_START, bytes, length);
}

static inline uint64_t hash_string(const char *string)
{
	return hash_of(string, strlen(string));
}
