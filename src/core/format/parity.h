/* P and Q as md computes them. Blocks are indexed by slot, and all have the same length. */
#pragma once

#include "format/map.h"

/* From the stripe's data slots. q may be NULL, and is left alone where the level has no Q. */
void parity_generate(const struct stripe *stripe, uint8_t *const *blocks, size_t length, uint8_t *p,
		     uint8_t *q);
/* Rewrites the blocks of one or two slots from the others. Two need a Q; for one, give it twice. */
void parity_recover(const struct stripe *stripe, uint8_t *const *blocks, size_t length, uint32_t lost,
		    uint32_t also_lost);

/* Verdicts other than a slot. */
#define BLAME_NONE (-1)    /* all agree */
#define BLAME_UNKNOWN (-2) /* they differ, and there is too little redundancy to tell who is wrong */
#define BLAME_SEVERAL (-3) /* no one member explains the difference */

/* The one slot that every differing byte accuses. p and q are what parity_generate() gave. */
int parity_blame(const struct stripe *stripe, uint8_t *const *blocks, size_t length, const uint8_t *p,
		 const uint8_t *q);
/* The same for mirrors: the index of the one copy that differs from all the others, which agree. */
int copies_blame(uint8_t *const *copies, uint32_t count, size_t length);
