/* Direct, exclusive access to a disk or an image file, for the executor. */
#pragma once

#include "model/undo.h"

/*
 * Opens it for direct reads and writes and, unless shared, keeps mounts and arrays off it. Waits out a brief
 * claim such as udev's. Error code "in-use".
 */
int block_claim(const struct disk *disk, bool shared, struct error *err);
/* A descriptor that keeps udevd from probing the disk while it is open; negative if that cannot be had. */
int block_hold_off_udev(const struct disk *disk, uint64_t timeout_ms);
/* For new partitions, which udevd would drop and find again while they are put to use. */
#define HOLD_FOR_PARTITIONS_MS 3000
/* Has the kernel drop partitions whose table is gone, and find those whose table is back. */
void block_reread_partitions(int fd, const struct disk *disk);
struct write_count block_write_count(const struct disk *disk);
/* A hash of a few dozen places all over the device, without the saved blocks. */
uint64_t block_sample(const struct disk *disk, const struct saved_device *saved);
/* The disk that was saved, under whatever name it has now. Error code "no-such-device". */
int block_find(const struct disk *saved, struct disk *disk, struct error *err);
/* Those of a whole disk, by path. */
void block_list_partitions(const char *name, string_list *paths);
/* A process that has the device open, as "mkfs.ext4 (process 123)"; empty if none is found. */
struct strbuf block_opener(dev_t number);
