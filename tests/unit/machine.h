/* A simulated machine for the tuner: disks, the kernel's sync throttle, stripe caches and applications. */
#pragma once

#include "tune/plan_tuner.h"

#define MACHINE_ARRAYS 4
#define MACHINE_STEP_MS 50
#define SYNC_MARKS 10

struct simulated_array {
	struct array array;
	struct tune_policy policy;
	struct knob_value knobs[KNOBS];

	/* The load, which a test sets. */
	uint64_t reads_per_second;
	uint64_t stripes_wanted; /* by writers; 0 if there are none */

	uint64_t requests;
	uint64_t writes;
	uint64_t own_sectors; /* moved on each of its members */
	uint64_t synced_kib;
	uint64_t marks_ms[SYNC_MARKS];
	uint64_t marks_kib[SYNC_MARKS];
	size_t last_mark;
	uint64_t asleep_until_ms;

	/* Since machine_forget(). */
	uint64_t changes[KNOBS];
	uint64_t busy_ms; /* in which the sync had the disks */
	uint64_t longest_stall_ms;
	uint64_t longest_burst_ms;
	uint64_t run_ms; /* of the stall or burst that is going on */
	bool was_busy;
};

struct machine {
	struct host_load host;
	struct budget budget;
	uint64_t disk_speed;
	bool shared_disks; /* the arrays lie on partitions of the same disks */
	struct simulated_array arrays[MACHINE_ARRAYS];
	size_t count;

	struct tuner tuner;
	uint64_t look_at_ms; /* 0 while it sleeps */
	bool awaits_writes;
	uint64_t looks;
	uint64_t most_cache_bytes;
};

/* 8 GiB of memory, four processors, and spinning disks of 100,000 KiB/s. */
void machine_start(struct machine *machine);
struct simulated_array *machine_add(struct machine *machine, enum level level, uint32_t disks);
void machine_sync(struct machine *machine, struct simulated_array *simulated, enum sync_action action);
/* Lets the tuner decide on a scene, and makes its changes. */
void machine_decide(struct machine *machine, const struct tune_scene *scene);
/* A look at once, as after an event. */
void machine_look(struct machine *machine);
void machine_run(struct machine *machine, uint64_t milliseconds);
void machine_forget(struct machine *machine);
void machine_free(struct machine *machine);
