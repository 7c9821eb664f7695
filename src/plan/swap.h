/* Replacing a partitioned disk, such as a boot disk, in all its arrays at once. */
#pragma once

#include "format/partitions.h"
#include "plan/contents.h"

/* One partition of the new disk, and the array that it is for. */
struct swap_seat {
	uint64_t start_bytes;
	const struct array *array;
	const struct member *leaving; /* NULL where it fills an empty slot */
};

struct swap_facts {
	const struct disk *model;    /* whose table is copied: the old disk, or its twin */
	const struct device *device; /* the new disk, deeply probed */
	struct table_copy table;
	LIST(struct swap_seat) seats;
};

/* Partitions the new disk, if every array would then take its partition. The adding is the caller's. */
int plan_swap_table(const struct swap_facts *facts, const struct overwrite *rules, struct plan *plan,
		    struct error *err);
/* Whether a word names the whole disk that a partition is, or was, on. */
bool names_disk_of(const char *word, const struct disk *partition);
