/* Random shapes and members that the kernel would accept. */
#pragma once

#include "format/geometry.h"
#include "random.h"

struct shape sample_shape(struct random *random, uint32_t most_disks);
/* From 16 MiB to 32 TiB, or to what the version allows; not always aligned. */
uint64_t sample_device_sectors(struct random *random, enum super_version version);
struct geometry_request sample_request(struct random *random);
/* A member in a slot of a whole array. Gives the size of its device. */
uint64_t sample_member(struct random *random, const struct geometry_request *request, struct super *super);
