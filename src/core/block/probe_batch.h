/* A few small reads from each of many devices, all at once and within a time limit. */
#pragma once

#include "model/disk.h"

#define BATCH_READS 3
#define BATCH_BYTES (6 * SUPER_BYTES)

struct batch_read {
	uint64_t offset_bytes; /* this and the length are multiples of 4 KiB */
	uint32_t length;       /* 0 for no read */
	uint32_t start;        /* in the item's bytes */
	uint32_t extra;        /* a multiple of 4 KiB that is read too, as far as the device goes */
	int error;             /* the outcome: 0 or an errno, ETIMEDOUT if the device did not answer */
};

struct batch_item {
	const struct disk *disk;
	struct batch_read reads[BATCH_READS];
};

/* The bytes last only as long as the call. */
typedef void batch_receiver(size_t index, const uint8_t bytes[BATCH_BYTES], void *argument);

/*
 * Calls the receiver for every item, in order, with the outcomes filled in. The limit is stall_limit_ms(),
 * and a device that is known to hang is not asked.
 */
void batch_run(struct batch_item *items, size_t count, batch_receiver *receiver, void *argument);

/* Read-only and past the page cache; or a negative errno. */
int probe_open(const struct disk *disk);
/* Makes one of an item's reads into its bytes, which are aligned for direct I/O. */
int batch_read_open(int fd, const struct disk *disk, const struct batch_read *read, uint8_t *bytes);
/* Any range, aligned or not, of what probe_open() opened. */
int probe_read_open(int fd, const struct disk *disk, uint64_t offset_bytes, void *buffer, size_t length);
