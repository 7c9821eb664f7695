/* The internal write-intent bitmap: the ordinary one, and the lockless one with a byte for each chunk. */
#pragma once

#include "format/logs.h"

#define BITMAP_HEADER_BYTES 256
#define CLUSTER_NAME_BYTES 64
#define MOST_NODES 32
#define USUAL_NODES 4
#define MOST_WRITES_BEHIND 16383

struct bitmap_header {
	uint32_t version;
	struct uuid uuid; /* as super_kernel_uuid() gives it */
	uint64_t events;
	uint64_t events_cleared; /* a member with at least these events can be re-added */
	uint64_t sync_sectors;
	uint64_t chunk_bytes;
	uint32_t state;
	uint32_t delay_seconds;
	uint32_t write_behind;
	uint32_t reserved_sectors;
	uint32_t nodes; /* of a cluster */
	char cluster_name[CLUSTER_NAME_BYTES + 1];
};

struct bitmap_request {
	uint32_t chunk_bytes;   /* 0 picks mdadm's */
	uint32_t delay_seconds; /* 0 picks mdadm's */
	uint32_t write_behind;
	bool is_lockless;
	uint32_t nodes; /* that may run the array together; 0 for no cluster */
	char cluster_name[CLUSTER_NAME_BYTES];
};

/* The header for a superblock that has its sizes and its bitmap's place. Refuses too fine a chunk. */
int bitmap_design(const struct super *super, const struct bitmap_request *request,
		  struct bitmap_header *header, struct error *err);
/* What a bitmap fills, if it is to fit the room: the chunk is doubled until it does. */
uint32_t bitmap_sectors_within(const struct shape *shape, uint64_t used_sectors, uint32_t chunk_bytes,
			       uint32_t room_sectors);
/* Checks every field. */
int bitmap_decode(const uint8_t bytes[BITMAP_HEADER_BYTES], struct bitmap_header *header, struct error *err);
void bitmap_encode(const struct bitmap_header *header, uint8_t bytes[BITMAP_HEADER_BYTES]);
uint64_t bitmap_chunks(const struct bitmap_header *header);
bool bitmap_is_lockless(const struct bitmap_header *header);
/* Leaves a lockless bitmap for the kernel to fill in, as that of an array with no data or with good data. */
void bitmap_mark_new(struct bitmap_header *header, bool is_clean);
size_t bitmap_filled_bytes(const struct bitmap_header *header);
/* Header and bits, in whole 4 KiB blocks. A cluster has one such for each node, end to end. */
size_t bitmap_node_bytes(const struct bitmap_header *header);
size_t bitmap_area_bytes(const struct bitmap_header *header);
/* Fills an area of bitmap_area_bytes(), with every bit of the first node set or clear, and the others' clear.
 */
void bitmap_build(const struct bitmap_header *header, bool dirty, uint8_t *area);
uint64_t bitmap_count_dirty(const struct bitmap_header *header, const uint8_t *area);
/* In the sectors that a sync counts. */
extent_list bitmap_dirty_extents(const struct bitmap_header *header, const uint8_t *area);
/* Where a lockless bitmap lets the members differ: what was never written, or waits for its sync. */
extent_list bitmap_unsynced_extents(const struct bitmap_header *header, const uint8_t *area);
/* Sectors that the bitmap may fill before it meets the next thing on the member; 0 without a bitmap. */
uint32_t bitmap_room(const struct super *super);
