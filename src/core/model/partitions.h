/* A GPT or an MBR partition table, and the writes that put it on a disk. */
#pragma once

#include "base/list.h"

enum partition_use {
	PARTITION_OTHER,
	PARTITION_EFI,
	PARTITION_CONTAINER, /* an extended partition */
};

struct partition {
	uint32_t number; /* from 1 */
	uint64_t start_bytes;
	uint64_t bytes;
	enum partition_use use;
	bool is_logical;
	char name[40];
};

typedef LIST(struct partition) partition_list;

struct table_piece {
	uint64_t offset_bytes;
	size_t length;
	uint8_t *bytes;
};

struct partition_table {
	partition_list partitions;
	LIST(struct table_piece) pieces; /* in the order in which to write them: the first sector is last */
	uint64_t end_bytes;              /* of the space that partitions can have on this disk */
	uint64_t needed_bytes;           /* by the partitions, and a GPT's second copy behind them */
	uint64_t gpt_bytes;              /* of the disk that a GPT was written for; 0 for an MBR */
};

const struct partition *table_partition_at(const struct partition_table *table, uint64_t start_bytes);
/* The size that it could have, up to a whole MiB of the disk; never less than its own. */
uint64_t table_room_for(const struct partition_table *table, const struct partition *partition);
/* NULL if it has none. */
const struct partition *table_last(const struct partition_table *table);
void partitions_free(partition_list *partitions);
void partition_table_free(struct partition_table *table);
