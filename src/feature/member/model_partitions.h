/* Copying a GPT or an MBR partition table to another disk, and fitting a GPT to a new size of its own. */
#pragma once

#include "base/error.h"
#include "base/text.h"

enum partition_use {
	PARTITION_OTHER,
	PARTITION_EFI,
	PARTITION_CONTAINER, /* an extended partition */
};

struct partition {
	uint64_t start_bytes;
	enum partition_use use;
};

struct table_piece {
	uint64_t offset_bytes;
	size_t length;
	uint8_t *bytes;
};

struct table_copy {
	LIST(struct partition) partitions;
	LIST(struct table_piece) pieces; /* in the order in which to write them: the first sector is last */
};

struct table_source {
	/* Gives a negative errno. */
	int (*read)(const void *disk, uint64_t offset_bytes, void *buffer, size_t length);
	const void *disk;
	uint32_t block_bytes; /* of both disks */
	uint64_t target_bytes;
	uint8_t random[16];
};

/* Boot code is not copied. Error codes: "no-table", "too-small". */
int table_copy(const struct table_source *source, struct table_copy *copy, struct error *err);

struct gpt_extent {
	uint64_t needed_bytes; /* by the partitions, and a second copy behind them */
	uint64_t bytes;        /* of the disk that it was written for */
};

/* Reads the first copy alone, on a disk of any size. Gives 1 if there is a GPT. Error code "no-table". */
int gpt_measure(const struct table_source *source, struct gpt_extent *extent, struct error *err);
/* The same GPT for target_bytes. It is valid on the larger of the two sizes after each of the pieces. */
int gpt_refit(const struct table_source *source, struct table_copy *copy, struct error *err);
void table_copy_free(struct table_copy *copy);
