/* The header of a reshape's backup file: mdadm's, with fields of our own in the space that it leaves. */
#pragma once

#include "base/uuid.h"
#include "format/logs.h"

/* The saved data starts after it. All that it says lies in its first sector, so that it changes at once. */
#define BACKUP_HEADER_BYTES 4096
#define BACKUP_SECTIONS 2

/* Array contents, in array order, without parity. */
struct backup_section {
	struct extent range; /* in array sectors; void with length 0 */
	uint64_t file_sector;
	uint64_t sum;
};

struct backup_header {
	struct uuid uuid; /* as super_kernel_uuid() gives it */
	int64_t time;
	struct backup_section sections[BACKUP_SECTIONS];

	/* mdadm writes none of what follows, and no sums. */
	bool is_ours;
	struct shape from;
	struct shape to;
	uint64_t reach; /* the position up to which the kernel may have run */
};

void backup_encode(const struct backup_header *header, uint8_t block[BACKUP_HEADER_BYTES]);
int backup_decode(const uint8_t block[BACKUP_HEADER_BYTES], struct backup_header *header, struct error *err);
/* Adds whole sectors to a section's sum, which starts as 0. */
uint64_t backup_sum(uint64_t sum, const uint8_t *data, size_t length);
