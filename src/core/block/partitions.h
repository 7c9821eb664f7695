/* Partition tables, by libfdisk. It edits a copy in memory, so that the writes go through a plan. */
#pragma once

#include "model/disk.h"
#include "model/partitions.h"

/* Gives 1 if the disk has a table. Of a GPT it reads the first copy alone. Error code "no-table". */
int table_read(const struct disk *disk, struct partition_table *table, struct error *err);

enum table_origin {
	TABLE_OWN,
	TABLE_COPY,  /* for another disk: with new identifiers, and no boot code */
	TABLE_BLANK, /* a new GPT */
};

struct table_change {
	enum table_origin origin;
	uint64_t disk_bytes;
	partition_list partitions; /* one with a number gets that size; one with 0 is added, for RAID */
};

/* The table as changed, with its pieces. Error codes: "no-table", "too-small". */
int table_edit(const struct disk *disk, const struct table_change *change, struct partition_table *table,
	       struct error *err);
/* Has the kernel add and enlarge partitions to match the disk's table, though others are in use. */
int table_tell_kernel(const struct disk *disk, struct error *err);
/* The kernel's device for the partition that starts there. */
bool partition_at(const struct disk *disk, uint64_t start_bytes, struct disk *partition);
bool disk_can_be_partitioned(const struct disk *disk);
