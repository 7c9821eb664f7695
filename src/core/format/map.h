/* Address maps: from a sector of the array to the members that hold it, and back. */
#pragma once

#include "format/shape.h"

/* Member sectors count from each member's data offset. In mid-reshape, each side has a map of its own. */
struct array_map {
	struct shape shape;    /* one that passed shape_check() */
	uint64_t used_sectors; /* of each member */
	/* RAID0 and linear: what each slot could give, before rounding. NULL if each gives used_sectors. */
	const uint64_t *slot_sectors;
};

struct spot {
	uint32_t slot;
	uint64_t sector;
};

uint64_t map_array_sectors(const struct array_map *map);
/* One copy, below shape_copies(), of a sector inside the array. */
struct spot map_to_member(const struct array_map *map, uint64_t array_sector, uint32_t copy);
/* How many sectors from this one on stay adjacent on their members. */
uint64_t map_run_sectors(const struct array_map *map, uint64_t array_sector);

enum spot_use {
	SPOT_UNUSED,
	SPOT_DATA,
	SPOT_P,
	SPOT_Q,
};

/* For P and Q, array_sector is the lowest sector that they protect. */
enum spot_use map_to_array(const struct array_map *map, struct spot spot, uint64_t *array_sector);

/* One chunk from each member of a RAID4, 5 or 6. Row n starts at member sector n * chunk_sectors. */
struct stripe {
	uint32_t disks;
	uint32_t data_disks;
	uint32_t p_slot;
	uint32_t q_slot;     /* disks, where there is no Q */
	uint32_t first_slot; /* data goes round from here, passing over P and Q */
	uint32_t ring;       /* and wraps at this slot */
	bool ddf;            /* Q weighs each slot by its number */
};

struct stripe stripe_at(const struct shape *shape, uint64_t row);
/* The slot of the row's index-th chunk of data. */
uint32_t stripe_data_slot(const struct stripe *stripe, uint32_t index);
/* The reverse, for a slot that holds data. */
uint32_t stripe_data_index(const struct stripe *stripe, uint32_t slot);
/* Q is the sum of each data slot times 2 to this power. It is below disks. */
uint32_t stripe_q_power(const struct stripe *stripe, uint32_t slot);
/* Whether a slot holds nothing but parity, in every stripe. */
bool slot_is_only_parity(const struct shape *shape, uint32_t slot);

static inline bool stripe_has_q(const struct stripe *stripe)
{
	return stripe->q_slot < stripe->disks;
}

static inline bool stripe_holds_data(const struct stripe *stripe, uint32_t slot)
{
	return slot != stripe->p_slot && slot != stripe->q_slot;
}
