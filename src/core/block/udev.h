/* Waiting for udevd, so that a command returns with its links made and its devices left in peace. */
#pragma once

#include "base/macros.h"

/* Whether udevd is working through events. */
bool udev_is_busy(void);
/*
 * Call it just before causing an event, such as "change" or "remove", on a block device. It does nothing
 * without udevd, inside a udev rule, or with MDADM_NO_UDEV=1.
 */
void udev_expect(const char *node, const char *action);
/* The event was not caused after all. */
void udev_unexpect(const char *node);
/* Waits, for a bounded time, until udevd has handled the expected events and all else that it has. */
void udev_settle(void);
