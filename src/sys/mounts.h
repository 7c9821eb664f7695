/* What is mounted where, and on which devices. */
#pragma once

#include "base/error.h"
#include "base/text.h"

#include <sys/types.h>

/* Where a filesystem on the device is mounted; NULL if nowhere. The caller frees it. */
char *mount_point_of(dev_t device);
/*
 * Refuses a path that would not outlast a power cut (code "not-lasting"), or whose storage rests on the given
 * device, however indirectly (code "on-array"). The path need not exist.
 */
int path_check_apart(const char *path, dev_t device, struct error *err);
