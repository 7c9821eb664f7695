/* What suits an array's hardware, and the bounds that the admin gives. */
#pragma once

#include "scrub/plan_schedule.h"
#include "tune/model.h"

/* Past any disk, and within the kernel's int. */
#define UNLIMITED_SYNC 16777216

/* A size, or a share of the machine's memory. */
struct budget {
	uint64_t bytes;
	uint32_t per_mille;
};

struct tune_policy {
	bool off;
	uint64_t sync_min; /* 0 if unset */
	uint64_t sync_max;
	struct budget cache_budget;
};

/* One array at one moment. */
struct tune_input {
	const struct array *array;
	struct tune_policy policy;
	struct array_load load;
	struct scrub_pace pace; /* of its check */
};

typedef LIST(struct tune_input) tune_input_list;

struct tune_scene {
	struct host_load host;
	struct budget cache_budget; /* for all arrays together */
	tune_input_list arrays;
};

void tune_scene_free(struct tune_scene *scene);

struct speed_bounds {
	uint64_t least; /* 0 if none */
	uint64_t most;
};

/* Those of the policy; where it has none, a system-wide limit that someone has changed. */
struct speed_bounds speed_bounds(const struct host_load *host, const struct tune_policy *policy);

uint64_t budget_bytes(const struct budget *budget, const struct host_load *host);
/* The memory of one entry of the stripe cache. */
uint64_t stripe_bytes(const struct array *array, const struct host_load *host);
/* The kernel's default, or what a running reshape needs. */
uint64_t stripes_least(const struct array *array, const struct host_load *host);
/* Past this, more gains nothing or exceeds the array's own budget. */
uint64_t stripes_most(const struct tune_input *input, const struct host_load *host);

/* A claim on the budget, in entries. */
struct cache_claim {
	uint64_t entry_bytes;
	uint64_t least;
	uint64_t wanted;
	uint64_t granted;
};

/* Each gets its least. The rest goes in equal shares, and what one does not wish for goes to the others. */
void cache_share(struct cache_claim *claims, size_t count, uint64_t budget_bytes);

struct advice {
	uint64_t value;
	struct strbuf why;
};

struct advice advise_threads(const struct array *array, const struct host_load *host);
struct advice advise_read_ahead(const struct array *array);
/* For each array of the scene, the values to keep if nothing follows the load. The caller frees them. */
NEVER_NULL struct advice (*advise_all(const struct tune_scene *scene))[KNOBS];
