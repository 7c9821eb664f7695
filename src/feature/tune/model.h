/* What the tuner sees: an array's knobs, the work on it and its disks, and the machine's memory. */
#pragma once

#include "model/array.h"

/* What the kernel starts with. Speeds are in KiB/s for each member, here and in all tuning. */
#define DEFAULT_SYNC_MIN 1000
#define DEFAULT_SYNC_MAX 200000

enum knob {
	KNOB_SYNC_MIN,
	KNOB_SYNC_MAX,
	KNOB_STRIPE_CACHE,
	KNOB_GROUP_THREADS,
	KNOB_READ_AHEAD,
	KNOBS,
};

struct knob_value {
	bool exists;
	bool is_default; /* nobody has set it */
	uint64_t value;
};

/* A growing count that can only be bracketed, because its parts are read at different moments. */
struct bracket {
	int64_t at_least;
	int64_t at_most;
};

/* Sectors since some moment in the past. */
struct disk_load {
	dev_t number;
	uint64_t sectors;          /* read and written on the member, by anyone */
	struct bracket neighbours; /* on the rest of its disk */
	struct bracket direct;     /* read from the member, but not by the sync */
};

struct array_load {
	struct knob_value knobs[KNOBS];
	uint64_t requests; /* that applications have completed; a sync is not counted */
	uint64_t writes;
	uint64_t in_flight;
	uint64_t stripes_active;

	/* While a sync runs. */
	uint64_t position_sectors;
	uint64_t sync_average; /* the kernel's, over its last 30 seconds */
	LIST(struct disk_load) disks;
};

struct host_load {
	uint64_t now_ms;
	uint32_t cpus;
	uint64_t page_bytes;
	uint64_t memory_bytes;
	uint64_t available_bytes;
	uint32_t stalled_percent; /* of the last ten seconds, all work waited for memory */
	uint64_t sync_min;        /* the system-wide limits */
	uint64_t sync_max;
};

/* "stripe_cache_size" */
const char *knob_name(enum knob knob);
/* Relative to the array's md directory. */
const char *knob_attribute(enum knob knob);
/* "4096 stripes", "195.3 MiB/s" */
struct strbuf knob_text(enum knob knob, uint64_t value);

static inline bool knob_is_speed(enum knob knob)
{
	return knob == KNOB_SYNC_MIN || knob == KNOB_SYNC_MAX;
}
