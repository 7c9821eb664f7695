/* Zeroing a range of a disk that has been claimed. */
#pragma once

#include "base/error.h"
#include "model/disk.h"

/* Whether it can unmap its blocks and have them read as zeros, as flash and thin disks do. */
bool disk_zeroes_itself(const struct disk *disk);
/* Flushed, by whatever means there are. */
int zero_range(int fd, const struct disk *disk, uint64_t offset_bytes, uint64_t length, struct error *err);
/* Gives up within seconds, with the code "slow-zeroing", on a disk that is slow about it or does not do it.
 */
int zero_quickly(int fd, const struct disk *disk, uint64_t offset_bytes, uint64_t length, struct error *err);
