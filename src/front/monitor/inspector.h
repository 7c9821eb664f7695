/* Locating mismatches can take hours, so the monitor does it on a thread of its own, one array at a time. */
#pragma once

#include "monitor/task.h"

/*
 * For the tasks' thread. True if the array is being inspected or will be, in which case a wake-up follows.
 * False for a while after a failure. `monitor --once` does the work before this returns.
 */
bool inspector_take(struct daemon *daemon, const struct array *array);
bool inspector_has_worked(void);
