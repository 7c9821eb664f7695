/* Giving a whole disk to arrays of partitions, such as those of a boot disk, all at once. */
#pragma once

#include "plan/partitions.h"

/* One partition of the new disk, and the array that it is for. */
struct swap_place {
	uint64_t start_bytes;
	const struct array *array;
	const struct member *leaving; /* NULL where it fills an empty slot, or becomes a spare */
};

typedef LIST(struct swap_place) placement_list;

/* What the new disk is for. */
struct swap_purpose {
	const struct array *array;    /* the one that was named */
	const struct member *leaving; /* the member that was named, or NULL */
	const struct disk *lost;      /* a partition that is or was on the old disk; NULL if none is known */
	dev_t emptied;                /* the old disk, if its working members are to go too; else 0 */
};

struct swap_facts {
	struct swap_purpose purpose;
	const array_list *arrays;
	const struct disk *model;    /* whose table is copied: the old disk, or its twin */
	const struct device *device; /* the new disk, deeply probed */
	struct partition_table table;
	placement_list placements;
};

/* Whether a whole disk that is given to the array must be partitioned first. lost may be NULL. */
bool array_is_of_partitions(const struct array *array, const struct disk *lost);
/* Whether the array has a claim to a partition of the new disk. */
bool swap_concerns(const struct swap_purpose *purpose, const struct array *array);
/* Gives the partition to the array, if that has a claim which the slots do not meet yet. */
void swap_offer(const struct swap_purpose *purpose, const struct array *array, uint64_t start_bytes,
		placement_list *placements);
/* Partitions the new disk, if every array would then take its partition. The adding is the caller's. */
int plan_swap_table(const struct swap_facts *facts, const struct overwrite *rules, struct plan *plan,
		    struct error *err);