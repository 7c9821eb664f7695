#pragma once

#include "base/text.h"

/* Bytes in the order in which mdadm and blkid print them. */
struct uuid {
	uint8_t bytes[16];
};

/* 32 hex digits of either case; colons, dots, dashes and blanks are ignored. */
bool uuid_parse(const char *string, struct uuid *uuid);
/* Four groups of eight digits joined by colons, as md's tools write it. */
struct strbuf uuid_text(const struct uuid *uuid);
/* Reverses each group of four bytes: 0.90 superblocks and the map file hold host-order words. */
struct uuid uuid_swap_words(const struct uuid *uuid);
bool uuid_is_null(const struct uuid *uuid);

static inline int uuid_compare(const struct uuid *a, const struct uuid *b)
{
	return memcmp(a->bytes, b->bytes, sizeof(a->bytes));
}

static inline bool uuid_equal(const struct uuid *a, const struct uuid *b)
{
	return uuid_compare(a, b) == 0;
}
