/* One way to read devices as an array, and what samples of their data say for and against it. */
#pragma once

#include "format/map.h"
#include "infer/model_fs_probe.h"
#include "infer/model_sampler.h"

/* Larger arrays are not sampled. */
#define MOST_SLOTS 63
#define NO_SOURCE (-1)
#define MOST_PLACES 32
#define PLACE_BYTES 512

struct slot_order {
	struct shape shape;
	uint64_t used_sectors;
	int sources[MOST_SLOTS]; /* by slot */
	uint64_t offsets[MOST_SLOTS];
	uint64_t sectors[MOST_SLOTS]; /* for RAID0 and linear */

	/* In mid-reshape, the array sectors in this range lie as the other slot order has them. */
	const struct slot_order *other;
	uint64_t other_start;
	uint64_t other_end;
};

/* Member sectors, from the data offset, at which some member holds more than zeros. */
struct places {
	uint64_t sectors[MOST_PLACES];
	size_t count;
};

struct evidence {
	struct fs_marks fs_marks;
	unsigned found;  /* filesystem structures that are where they should be */
	unsigned missed; /* and that are not */
	unsigned agreed; /* places at which parity or copies agree */
	unsigned disagreed;
	unsigned continuity; /* how alike the two sides of chunk borders are, from 0 to 1000 */
};

struct array_map slot_order_map(const struct slot_order *slot_order);
struct places slot_order_find_places(const struct slot_order *slot_order, struct sampler *sampler);
/* Each adds its part of the evidence. */
void slot_order_check_redundancy(const struct slot_order *slot_order, struct sampler *sampler,
				 const struct places *places, struct evidence *evidence);
void slot_order_check_continuity(const struct slot_order *slot_order, struct sampler *sampler,
				 const struct places *places, struct evidence *evidence);
/* All of it, from a bounded number of reads. */
struct evidence slot_order_weigh(const struct slot_order *slot_order, struct sampler *sampler);

/* Of the structures that two slot orders both show, how many are later or earlier in the first. */
struct age_gap {
	unsigned newer;
	unsigned older;
};

struct age_gap slot_order_compare_age(const struct slot_order *slot_order, const struct slot_order *rival,
				      struct sampler *sampler);

/* The evidence for, less the evidence against. */
int evidence_balance(const struct evidence *evidence);
/* Whether more speaks against it than a few odd files would explain. */
bool evidence_shows_damage(const struct evidence *evidence);
/* A sentence or two, or nothing. */
struct strbuf evidence_text(const struct evidence *evidence);
