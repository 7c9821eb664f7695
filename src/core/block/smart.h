/* SMART, through smartctl. */
#pragma once

#include "base/error.h"
#include "model/disk.h"
#include "model/smart.h"

/*
 * Asks the whole disks beneath it, each within stall_limit_ms(), and wakes none. -ENOENT without smartctl;
 * -EAGAIN for a disk that sleeps; -EOPNOTSUPP for one that has no SMART.
 */
int smart_read(const struct disk *disk, struct smart *smart, struct error *err);
/* The same results, from what `smartctl --json` printed. */
int smart_parse(const char *json, struct smart *smart, struct error *err);
/* Has a whole disk read itself through, in the background. It gives way to other I/O. */
int smart_start_self_test(const struct disk *disk, struct error *err);
