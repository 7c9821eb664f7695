/* Where a new member keeps its data, bitmap and logs. */
#pragma once

#include "format/super.h"

#define PPL_SECTORS 2048
/* A header and the parity of one log unit. */
#define SMALLEST_PPL_SECTORS (8 + 256)

/* How an array finds what to resync after an unclean stop. */
enum consistency {
	CONSISTENCY_RESYNC,
	CONSISTENCY_BITMAP,
	CONSISTENCY_PPL,
	CONSISTENCY_JOURNAL,
};

/* "resync", "bitmap", "ppl", "journal", as in sysfs. */
const char *consistency_name(enum consistency consistency);
bool consistency_parse(const char *string, enum consistency *consistency);
enum consistency super_consistency(const struct super *super);

#define OFFSET_AUTO UINT64_MAX

struct geometry_request {
	enum super_version version;
	struct shape shape;
	enum consistency consistency;
	bool bad_block_log;
	uint64_t data_offset; /* sectors, or OFFSET_AUTO */
	/* The array's, where known: mdadm sizes the bitmap's place by them. They never move a 1.1 or 1.2 data
	 * area. */
	uint64_t used_sectors;
	uint32_t bitmap_chunk_bytes;
	bool has_lockless_bitmap;
	/*
	 * Without this, every figure is mdadm's. With it there is reshape headroom at both ends of the data,
	 * and a margin for a slightly smaller replacement, all in proportion to the device.
	 */
	bool roomy;
};

/*
 * Fills the superblock's super_offset, data_offset, new_data_offset, data_sectors and the places of the
 * bitmap, PPL and bad-block log, with their feature bits. usable_sectors is what the member should give,
 * before it is rounded to a chunk. Refuses a device that is too small.
 */
int geometry_place(const struct geometry_request *request, uint64_t device_sectors, struct super *super,
		   uint64_t *usable_sectors, struct error *err);

/* The used size of each member: the smallest usable size, rounded as mdadm does for the level and version. */
uint64_t geometry_used_sectors(enum super_version version, const struct shape *shape,
			       uint64_t smallest_usable);

/*
 * The superblock for a device that joins the array of peer as a spare: role spare, no events, none of the
 * peer's own flags, and the peer's data offset if that fits. The caller sets number and device_uuid.
 * Refuses a device that is too small, giving the shortfall.
 */
int geometry_join(const struct super *peer, uint64_t device_sectors, struct super *super, struct error *err);

struct gap {
	int64_t start, end; /* sectors from the superblock */
};

/* Between a 1.x superblock and the data. */
struct gap metadata_gap(const struct super *super);
/* What is left of that beside the bad-block log, on the side where a bitmap or a PPL belongs. */
struct gap log_gap(const struct super *super);
