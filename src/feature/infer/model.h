/* An array's geometry, from its data alone. docs/internals/rescue.md gives the method and its limits. */
#pragma once

#include "infer/model_survey.h"

#define INFER_MOST_DEVICES 32
#define INFER_MOST_ANSWERS 3

enum confidence {
	CONFIDENCE_LOW,
	CONFIDENCE_MEDIUM,
	CONFIDENCE_HIGH,
	CONFIDENCE_CERTAIN, /* from metadata; never inferred */
};

struct inference {
	/* The likeliest first, and after it those that come close. Each reads as different data. */
	struct slot_order answers[INFER_MOST_ANSWERS];
	size_t count;
	enum confidence confidence; /* in the first */
	struct strbuf known;        /* with no answer: what the data does show */
};

const char *confidence_name(enum confidence confidence);
void infer_geometry(const struct device_set *device_set, struct inference *inference);
