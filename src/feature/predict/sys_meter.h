/* The members' counters, from one reading to the next. Nothing here reads a disk. */
#pragma once

#include "block/iostat.h"
#include "predict/model_slow.h"

struct meter {
	dev_t number;
	struct io_counts own, base;
	struct io_window own_window, base_window;
	uint64_t read_ms;
	uint64_t window_ms; /* between the last two readings; 0 after the first */
	bool is_current;
	/* These are for its user. */
	struct slow_track track;
	uint64_t tracked_ms; /* the reading that the track has last been given */
	uint64_t latency_us;
};

typedef LIST(struct meter) meter_list;

/* The meter of a member or an array. A new one moves the others. */
struct meter *meter_of(meter_list *meters, dev_t number);
/* What the device did since the round before; in its first, nothing. */
struct io_window meter_read(meter_list *meters, dev_t number);
/* The same for each member, in their order. */
member_load_list meters_read_members(meter_list *meters, const struct array *array);
void member_loads_free(member_load_list *loads);
/* Ends a round, and drops the meters that were not read in it. */
void meters_sweep(meter_list *meters);
void meters_free(meter_list *meters);
