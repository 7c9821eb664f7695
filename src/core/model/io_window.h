/* What a block device did between two readings of its counters. */
#pragma once

#include <stdint.h>

enum direction {
	READS,
	WRITES,
	DIRECTIONS,
};

struct io_window {
	uint64_t requests[DIRECTIONS]; /* that it finished */
	uint64_t sectors[DIRECTIONS];
	uint64_t ms[DIRECTIONS]; /* that those took, added up */
	uint64_t busy_ms;        /* in which it had any request */
};

static inline uint64_t window_requests(const struct io_window *window)
{
	return window->requests[READS] + window->requests[WRITES];
}

static inline uint64_t window_sectors(const struct io_window *window)
{
	return window->sectors[READS] + window->sectors[WRITES];
}

/* The mean of reads and writes; 0 if there were none. */
static inline uint64_t window_latency_us(const struct io_window *window)
{
	return 1000 * (window->ms[READS] + window->ms[WRITES]) / (window_requests(window) ?: 1);
}
