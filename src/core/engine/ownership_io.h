/* Reading and writing a member's ownership block, past the page cache and beneath any checksums. */
#pragma once

#include "format/ownership.h"
#include "model/disk.h"

struct ownership_site {
	int fd;
	uint64_t offset_bytes;
	struct uuid array, device; /* of the superblock, at the last read */
	bool is_marked;            /* the record is filled */
	bool may_replace;
	struct ownership record;
};

/* A whole disk with a start stands for the partition there, which the kernel need not know. The flags are
 * O_RDONLY or O_RDWR. Each call gives a negative errno; a read, -ENODATA with no superblock. */
int ownership_open(struct ownership_site *site, const struct disk *disk, int flags);
int ownership_read(struct ownership_site *site);
int ownership_write(const struct ownership_site *site, const struct ownership *record);
void ownership_close(struct ownership_site *site);
