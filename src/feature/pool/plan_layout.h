/* A pool, beside the other levels. */
#pragma once

#include "create/plan_layouts.h"
#include "pool/plan_slices.h"

/* The speeds are those of its slowest tier, and the rebuild is that of a disk that is in all. */
struct layout_estimate pool_estimate(const struct disk_set *disk_set, const struct slicing *slicing);
