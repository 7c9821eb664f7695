/* What the kernel has open on a block device, and how much of the device that needs. */
#pragma once

#include "grow/model_contents.h"

/* Of its partitions, mappings, arrays and loop devices, the one that reaches furthest. It reads no disk. */
struct device_user furthest_user(const struct disk *disk);
