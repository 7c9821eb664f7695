/* How the members of an array relate, which shows in any data and in any order. */
#pragma once

#include "infer/model_survey.h"

enum relation {
	RELATION_BLANK,
	RELATION_NONE,
	RELATION_COPIES,
	RELATION_SINGLE_PARITY,
	RELATION_DOUBLE_PARITY,
};

enum relation relation_find(const struct device_set *device_set, uint64_t data_offset,
			    const struct places *places);
/* A sentence. */
const char *relation_text(enum relation relation);
