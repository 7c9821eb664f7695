/* Disks in memory that hold IMSM metadata: only their ends are kept. */
#pragma once

#include "format/imsm_reshape.h"

#define IMSM_TAIL_BYTES 16384

struct tail_disk {
	struct container_site site;
	uint8_t tail[IMSM_TAIL_BYTES];
};

struct tail_disk tail_disk(const char *serial, uint64_t sectors, uint32_t block_bytes);
enum super_verdict tail_decode(const struct tail_disk *disk, struct container *copy);
/* Its row, or NO_DISK. */
int tail_row(const struct container *container, const struct tail_disk *disk);
/* Gives it the container's metadata, if that lists it as a member or a spare. */
void tail_store(struct container *container, struct tail_disk *disk);
/* Of the disks whose copies are sound. The rows may be NULL; else the others get NO_DISK. */
int tail_merge(const struct tail_disk *disks, size_t count, struct container *merged, int *rows,
	       struct error *err);
