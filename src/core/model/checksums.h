/* Checksums belong to each member. This is what they amount to for an array. */
#pragma once

#include "model/array.h"

/* Whether the member works, and has them or should: a write journal has its own. */
bool member_takes_checksums(const struct member *member);
/* The mode of any such member that has them, which is what a new member gets. */
enum checksum_mode array_checksums(const struct array *array);
/* How many such members have another mode. */
size_t array_count_unlike(const struct array *array, enum checksum_mode mode);
/* "bitmap", "journal", "mixed", or NULL without any. */
const char *array_checksums_name(const struct array *array);
/* Of the member that is furthest behind in computing them. */
const struct member *array_least_checked(const struct array *array);
/* Whether some of what the member cannot read has failed its checksums and stays so. */
bool member_stays_corrupt(const struct member *member);
