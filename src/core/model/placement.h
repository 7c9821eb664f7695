/* Where a disk lies in a container or a volume. The kernel reads no firmware metadata, so it must be told. */
#pragma once

#include "format/container.h"

struct placement {
	struct extent data;       /* sectors; in a container, the metadata area */
	int slot;                 /* NO_SLOT in a container */
	uint64_t recovery_offset; /* RESYNC_DONE if it is in sync */
	struct extent ppl;        /* sectors from the start of the disk; empty if there is none */
	bool has_bad_block_log;
	extent_list bad_blocks;
};

struct placement placement_in_container(const struct container *container, int disk);
/* Of a disk whose data starts there. It is yet to be rebuilt, from the start. */
struct placement placement_of_spare(const struct container *container, const struct volume *volume,
				    uint32_t slot, int disk, uint64_t data_offset);
/* Of the disk that the metadata has in that slot. */
struct placement placement_in_volume(const struct container *container, const struct volume *volume,
				     uint32_t slot);
/*
 * A RAID10's resync may copy from a member that is not rebuilt yet, and some kernels run it first. The
 * metadata monitor attaches such a member once the resync has ended.
 */
static inline bool resync_reads_spares(enum level level, uint64_t resync_offset)
{
	return level == LEVEL_RAID10 && resync_offset != RESYNC_DONE;
}

void placement_free(struct placement *placement);
