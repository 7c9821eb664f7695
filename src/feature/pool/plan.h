/* Making and changing pools. */
#pragma once

#include "create/plan.h"
#include "model/partitions.h"
#include "pool/plan_slices.h"

struct pool_disk {
	struct device device;                 /* the whole disk; deeply probed if it is new */
	bool is_new;                          /* nothing on it is the pool's */
	uint64_t slice_start[MOST_TIERS + 1]; /* in bytes, by tier */
	struct partition_table table;         /* as it is to be; no pieces if it stays as it is */
};

struct pool {
	struct array array; /* its names */
	array_list tiers;
	LIST(struct pool_disk) disks; /* in the order of the slicing's */
	struct slicing slicing;
};

/* As pool_of_tier(); with no tiers, an array with no name. */
struct array pool_of_tiers(const array_list *tiers);
const struct array *pool_find_tier(const struct pool *pool, uint32_t number);
/* The member, in any state, that the tier has on the disk; or NULL. */
const struct member *tier_member_on(const struct array *tier, const struct disk *whole);
struct sliced_disk *pool_sliced(const struct pool *pool, const struct pool_disk *disk);
/* The partitions that the disk gets. Their places are noted in it. */
partition_list pool_new_slices(const struct pool *pool, struct pool_disk *disk);
void pool_free(struct pool *pool);

int pool_check_request(const struct create_request *request, uint32_t redundancy, struct error *err);
/* Refuses disks that are too few or too small, or whose blocks differ. */
int pool_check_slicing(const struct pool *pool, struct error *err);
/* Each adds the plans that write the partition tables, and stages for the rest. */
int plan_pool_create(const struct pool *pool, const struct create_request *request, struct plan *plan,
		     struct error *err);
/* The last steps are those that are left for LVM and the filesystem even if no tier changes. */
int plan_pool_grow(const struct pool *pool, const struct overwrite *rules, const string_list *last_steps,
		   struct plan *plan, struct error *err);
/* For a disk that is to join the tiers with these bits. The joining is the caller's. */
int plan_pool_disk(const struct pool *pool, const struct pool_disk *disk, uint64_t tiers,
		   const struct overwrite *rules, struct plan *plan, struct error *err);

/*
 * Gives the disk its slices: of the tiers with these bits or, with none, of those that want a disk, or as a
 * spare.
 */
int pool_choose_slices(const struct pool *pool, const struct pool_disk *disk, uint64_t *tiers,
		       struct error *err);
/* Refuses a pool that is not whole. */
int pool_check_growable(const struct pool *pool, bool despite_faults, struct error *err);
/* The slots that a tier is to have; 0 if it stays as it is. */
uint32_t tier_new_width(const struct pool *pool, uint32_t number);
/* Whether tiers that share a disk sync at once. The kernel prevents that, unless checksums hide the disks. */
bool tiers_contend(const array_list *tiers);
/* Names a plan whose children fail or remove the slices of a disk. */
void plan_pool_change(const struct array *pool, const char *disk, bool fails, struct plan *plan);
void plan_activation(const struct array *pool, bool activates, struct plan *plan);
