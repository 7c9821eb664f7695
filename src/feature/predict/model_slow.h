/* Whether a member is slower than its peers, by the I/O counters. See docs/internals/monitor.md. */
#pragma once

#include "model/array.h"
#include "model/io_window.h"

/* A mean of fewer requests says nothing. */
#define FEWEST_REQUESTS 4

/* One member in one window. */
struct member_load {
	const struct member *member;
	struct io_window own;
	struct io_window base; /* of the disk that it lies on, with what others did there */
};

typedef LIST(struct member_load) member_load_list;

enum pace {
	PACE_UNKNOWN,
	PACE_USUAL,
	PACE_SLOW,
	PACE_VERY_SLOW,
};

struct comparison {
	enum pace pace;
	uint64_t latency_us;
	uint64_t peers_latency_us;
};

/* The load is one of the list. While the array syncs, nothing is known. */
struct comparison slow_compare(const struct array *array, const member_load_list *loads,
			       const struct member_load *load, enum direction direction);
/* Whether it needs reads of our own: a mirror gives it too few, and it or a peer looks slow. */
bool slow_wants_reads(const struct array *array, const member_load_list *loads,
		      const struct member_load *load);

/* What one member's windows add up to. A zeroed one is of a sound member. */
struct slow_track {
	uint64_t evidence_ms[DIRECTIONS];
	uint64_t unknown_ms;  /* since the last window that told anything */
	uint64_t unjudged_ms; /* of the last window, if its reads looked slow and could not be compared */
	uint64_t stall_ms;    /* for which the last heavy writes may yet explain a stall */
	bool is_slow;
	enum direction direction; /* in which it was found so */
	struct comparison found;
	uint64_t usual_ms; /* for which it has kept up since */
	uint64_t worst_us; /* its longest service time since */
	uint32_t recoveries;
};

void slow_track_add(struct slow_track *track, const struct array *array, const member_load_list *loads,
		    const struct member_load *load, uint64_t window_ms);
