/* What a new array's geometry should be on its disks, and what a filesystem should know of it. */
#pragma once

#include "verdict/health.h"

struct media {
	bool spinning;    /* any member does */
	uint64_t sectors; /* of the smallest */
};

struct media media_of(const device_list *devices);
/* For a striped level. The shape needs only its level and its disks. */
uint64_t media_chunk_bytes(const struct media *media, const struct shape *shape);
/* 0 where the format's own default is as good. */
uint32_t media_bitmap_chunk_bytes(const struct media *media, const struct shape *shape);
/* The mkfs commands for ext4 and XFS, as notices "mkfs-ext4" and "mkfs-xfs"; none if it has no stripes. */
void add_alignment_notices(const struct shape *shape, const char *path, finding_list *notices);
