/* The assignment problem: one column for each row, so that the sum is greatest. */
#pragma once

#include "base/macros.h"

#define MATCHING_MOST 64

struct matching {
	size_t size;
	int gain[MATCHING_MOST][MATCHING_MOST];
};

/* Takes time in the cube of the size. */
void matching_solve(const struct matching *matching, size_t *column_of_row);
