/* What an assembly sets in the kernel outside its plan. */
#pragma once

#include "engine/context.h"
#include "md/guard.h"

/* The kernel has one switch for all arrays, and reads it as an array starts. The guard puts it back. */
int allow_dirty_start(struct guard *guard, struct error *err);
/* Those of mdadm.conf. */
void apply_sysfs_lines(struct context *context, const struct array_ref *ref);
