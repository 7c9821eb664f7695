/* Whether a member's errors keep growing. One burst may be an accident; three are a trend. */
#pragma once

#include "model/array.h"

#define TREND_RISES 3

struct error_trend {
	struct disk disk;
	uint64_t count;
	int64_t rises[TREND_RISES]; /* the times of the last few, latest first */
};

typedef LIST(struct error_trend) error_trend_list;

/* Brings the trends up to date with the array. False if nothing has changed. */
bool trends_note(error_trend_list *trends, const struct array *array, int64_t now);
/* Fills member.has_growing_errors. */
void trends_mark(const error_trend_list *trends, struct array *array, int64_t now);
