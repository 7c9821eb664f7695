/* Samples of what the arrays and their members are doing. No disk is read. */
#pragma once

#include "engine/context.h"
#include "predict/sys_meter.h"
#include "verdict/report.h"

#define TOP_HISTORY 24

/* One array or member in the latest sample. */
struct activity {
	struct io_window window;
	uint64_t window_ms;            /* 0 if it has only just come */
	bool is_outlier;               /* slower than its peers, now or by the monitor's word */
	uint64_t history[TOP_HISTORY]; /* bytes a second, the latest last */
};

struct top_array {
	const struct array_report *entry;
	struct activity activity;
	LIST(struct activity) members;    /* in the order of the array's */
	uint64_t stripes, stripes_active; /* 0 without a stripe cache */
};

struct rate_history {
	dev_t number;
	uint64_t rates[TOP_HISTORY];
};

struct top {
	int64_t time;
	struct report report;
	LIST(struct top_array) arrays;
	meter_list meters;
	LIST(struct rate_history) histories;
};

/* Of one array with its groups, or with NULL of all. The first call only starts the counting. */
int op_top_sample(struct context *context, const char *word, struct top *top, struct error *err);
void top_free(struct top *top);
