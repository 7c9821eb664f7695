/*
 * The blocks that must agree at one position of a check: one on each member of a RAID1, 4, 5 or 6, or each
 * copy in a RAID10. They go by an index, which is the slot except in RAID10 and in a mirror with spare slots.
 */
#pragma once

#include "format/parity.h"
#include "model/array.h"

/* Members are compared, blamed and healed in blocks of this size; the last may be shorter. */
#define GROUP_SECTORS UINT64_C(8)

struct array_map array_map_of(const struct array *array);
uint32_t group_size(const struct array *array);
struct spot group_spot(const struct array *array, uint64_t position, uint32_t index);
/* The reverse. False for a spot that the array does not use. */
bool group_find(const struct array *array, struct spot spot, uint64_t *position, uint32_t *index);
/* Sectors from the position to the end of its chunk, within which the roles stay the same. */
uint64_t group_run_sectors(const struct array *array, uint64_t position);
struct stripe group_stripe(const struct array *array, uint64_t position);
/* Whether the slot is empty, or its bad-block list touches this stretch. */
bool group_is_bad(const struct array *array, uint64_t position, uint64_t sectors, uint32_t index);

/* Computes the doubted blocks from the others. False, with the blocks spoilt, if those cannot tell. */
bool group_rebuild(const struct array *array, uint64_t position, uint8_t *const *blocks, size_t length,
		   const bool *doubted);
