/* One host at a time for a shared array: what commands do about it. The heartbeat is a process of its own. */
#pragma once

#include "block/disk.h"
#include "engine/context.h"

/* Waits out a dead owner, and lends the lock meanwhile, so what was gathered may then be out of date. */
int owner_await(struct context *context, const struct uuid *array, const device_list *devices,
		struct error *err);
/* Before an assembly reads or opens the array's devices. A dry run only checks. */
int owner_take_devices(struct context *context, const struct uuid *array, const device_list *devices,
		       struct error *err);
/* Refuses if another host has any of them. */
int owner_check_devices(struct context *context, const device_list *devices, struct error *err);
/* For a running array that has the mark: restarts a heartbeat that has died, or starts the first. Hold the
 * lock. */
int owner_guard(struct context *context, const struct array *array, struct error *err);
/* Ends the heartbeat of a running array, and leaves the members as they are. */
int owner_resign(const struct uuid *array, struct error *err);

/* Refuses a plan that touches what another host has. */
int owner_check_plan(struct context *context, const struct plan *plan, struct error *err);
int owner_before_step(struct context *context, const struct plan *plan, const struct step *step,
		      struct error *err);
/* Waits until the arrays that this thread has stopped, or has not started after all, are free for others. */
void owner_settle(void);

/* Holds all writes to the array for good, and those of md's own that can be held. */
void owner_halt_writes(const char *node);
/* The node of the array in the kernel; or empty. It never waits for the array. */
struct strbuf owner_find_node(const struct uuid *array);
