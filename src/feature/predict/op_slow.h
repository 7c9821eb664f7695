/* The monitor's watch for slow disks. */
#pragma once

#include "engine/context.h"
#include "predict/sys_meter.h"

/*
 * One window of one array: tracks its members, and puts on record, and steers reads from, those that have
 * become slow or have recovered. Gives whether the array was busy enough to be worth another soon.
 */
bool slow_watch(struct context *context, meter_list *meters, const struct array *array, bool may_steer);
/* Takes back all that the watch has said of the array, and done to it. */
void slow_forget(struct context *context, const struct array *array);
