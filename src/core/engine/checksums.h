/* What running a plan, and starting an array, take where members have checksums. */
#pragma once

#include "engine/context.h"

/* Refuses, before anything is written, a plan that gives checksums where they could not be opened. */
int checksums_check_plan(const struct plan *plan, struct error *err);
/*
 * Gives the device that md is to hold for the target. A new mapping needs a moment before it verifies all
 * that has checksums: this waits for that if the array is running, and checksums_prepare_start() if not.
 */
int checksums_open_target(const struct target *target, bool is_running, dev_t *device, struct error *err);
void checksums_prepare_start(const char *node);
/* A stop closes the mappings, so it waits too. */
void checksums_prepare_stop(const char *node);
/* Comes before an attribute is set: md takes a member's new size only once its mapping has it. */
int checksums_prepare_attribute(const char *attribute, struct error *err);
/* Changes those of md's settings that do not suit such members, if it has any. Each start resets them. */
void checksums_adapt_array(const char *node);

/*
 * Opens a device with checksums, and probes it anew: only now is its journal replayed and its metadata
 * verified. One that does not open loses its superblocks. It needs the lock, and does nothing in a dry run.
 */
int checksums_open_device(struct context *context, struct device *device, struct error *err);
