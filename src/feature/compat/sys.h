/* Controls of the md driver that only the compatibility mode needs. */
#pragma once

#include "base/error.h"

#include <sys/types.h>

struct md_times {
	int64_t created;
	int64_t updated;
};

/* As the kernel holds them, so also of an array with no superblock. Zeros if it is not running. */
struct md_times md_read_times(const char *node);
/* The device number of the member with this role number, which sysfs drops when it is unplugged; or 0. */
dev_t md_member_device(const char *node, int number);
/* Has a kernel with md built in start the 0.90 arrays that it found on partitions of type FD. */
int md_auto_detect(struct error *err);
