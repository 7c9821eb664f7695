/* Cutting disks into slices. A slice never moves or changes its size: a pool grows by more of them. */
#pragma once

#include "base/units.h"
#include "model/pool.h"

#define FIRST_SLICE_BYTES MIB
#define LEAST_SLICE_BYTES (8 * MIB)
#define MOST_POOL_DISKS 64
#define TIER_BIT(number) (UINT64_C(1) << (number))

struct sliced_disk {
	uint64_t bytes;
	uint64_t free_start; /* behind its last partition */
	uint64_t free_bytes;
	uint64_t has;  /* a bit for each tier of which it has a slice */
	uint64_t gets; /* those of them that are yet to be cut, in the order of their numbers */
	bool is_spare; /* it counts for no tier's width, and takes no slice by itself */
};

struct slicing {
	uint32_t redundancy;
	uint64_t slice_bytes[MOST_TIERS + 1]; /* by number; 0 where there is no tier */
	LIST(struct sliced_disk) disks;
};

/* A disk whose partitions end there; at 0 if it is blank. */
struct sliced_disk sliced_disk(uint64_t bytes, uint64_t used_bytes);
/* False if it has no such slice, and no room for one. */
bool slicing_give(const struct slicing *slicing, struct sliced_disk *disk, uint32_t number);
/* Widens each tier as far as there is room, and makes new ones of what is left. */
void slicing_extend(struct slicing *slicing);
uint32_t slicing_width(const struct slicing *slicing, uint32_t number);
/* 0 where there are too few slices for the redundancy. Metadata is allowed for, at its largest. */
uint64_t slicing_tier_bytes(const struct slicing *slicing, uint32_t number);
uint64_t slicing_capacity(const struct slicing *slicing);
uint64_t slicing_unused(const struct slicing *slicing);
void slicing_free(struct slicing *slicing);

enum level tier_level(uint32_t redundancy, uint32_t width);
/* The name of its partitions in the GPT. */
struct strbuf slice_name(const struct uuid *pool, uint32_t number);
/* 0 unless the name is that of one of the pool's slices. */
uint32_t slice_tier(const struct uuid *pool, const char *name);
