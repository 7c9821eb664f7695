/* The steps that write a partition table. */
#pragma once

#include "model/partitions.h"
#include "plan/contents.h"

/* The undo log cannot put back a record of this operation: arrays grow into the space. */
#define OPERATION_PARTITION "partition"

/* Gives the first step, to be described. */
struct step *plan_table(struct plan *plan, const struct device *device, const struct partition_table *table);
/* The same for a disk that is in use, and keeps what it holds. */
struct step *plan_table_in_use(struct plan *plan, const struct device *device,
			       const struct partition_table *table);
/* Clears a deeply probed disk for a new table, if the rules give up all that it holds. */
int plan_clear_disk(const struct device *device, const struct overwrite *rules, struct plan *plan,
		    struct error *err);
