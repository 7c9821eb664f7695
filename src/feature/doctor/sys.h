/* How long a disk retries a bad sector, and how long the kernel waits for it. */
#pragma once

#include "model/disk.h"

/* Each takes a whole disk. */

/* 0 unless the SCSI layer drives it, as it does SATA, SAS and USB disks. */
uint64_t retry_kernel_timeout(const struct disk *disk);
/* It is the default, and the disk is no path to a SAN, which has to fail over quickly. */
bool retry_timeout_is_too_short(const struct disk *disk);
int retry_set_kernel_timeout(const struct disk *disk, uint64_t seconds, struct error *err);
/*
 * The limit that SCT error recovery control sets, or 0 for none. -EOPNOTSUPP for a disk that needs none, as
 * it is not ATA or does not spin; another errno if smartctl cannot tell.
 */
int retry_disk_limit(const struct disk *disk, uint64_t *deciseconds, struct error *err);

#define SYSTEM_SPEED_LIMIT "/proc/sys/dev/raid/speed_limit_max"

int system_limit_lift(struct error *err);
