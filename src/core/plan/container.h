/* Firmware RAID metadata as steps of a plan. The executor flushes each write before the next. */
#pragma once

#include "model/container_set.h"
#include "plan/plan.h"

/*
 * The writes that bring the device, which has that row, up to date. Call container_advance() first, once for
 * all disks. Gives the first step, described; or NULL for a failed disk, which is not written.
 */
struct step *plan_write_container(struct plan *plan, const struct device *device, struct container *container,
				  int row);
/* Zeroes the device's own copy, so that no program finds it again. Gives the first step, or NULL. */
struct step *plan_erase_container(struct plan *plan, const struct device *device);
