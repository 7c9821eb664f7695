/* The executor's starts and stops of firmware RAID volumes, in which their metadata monitor has a part. */
#pragma once

#include "plan/plan.h"

static inline bool ref_is_volume(const struct array_ref *ref)
{
	return ref->external[0] == '/';
}

static inline bool ref_is_container(const struct array_ref *ref)
{
	return ref->external[0] && !ref_is_volume(ref);
}

/* Starts a prepared volume as far as the kernel alone can: with redundancy, it is then read-only. */
int volume_start_in_kernel(const struct array_ref *ref, enum start_mode mode);
/* Has the container's metadata monitor make a running volume writable, and starts that if need be. */
int volume_release(const char *node, struct error *err);

/* As md_stop(), for any array. A volume is first recorded as clean, and a container outlasts its monitor. */
int stop_in_kernel(const char *node);
