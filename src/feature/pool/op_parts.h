/* What the operations of pool/op.h share. */
#pragma once

#include "block/disk.h"
#include "pool/op.h"

/* Its tiers and their disks, with the slices that those have. The word may also name a tier. */
int pool_gather(const char *word, struct pool *pool, struct error *err);
/* Gives the index of a whole disk among the pool's, adding it if need be, as a spare. */
int pool_gather_disk(struct pool *pool, const char *path, struct error *err);
/*
 * A slice that is in no tier may have been put to another use: its name does not give its contents up. With
 * the disks that are to join, it also refuses a former member on any other.
 */
int pool_check_idle_slices(const struct pool *pool, const struct overwrite *rules, const disk_list *joining,
			   struct error *err);
/* Makes the table of each disk that gets a slice. */
int pool_draft_tables(struct pool *pool, struct error *err);
/* The kernel's device for a slice that has been cut. */
int pool_slice(const struct pool_disk *disk, uint32_t number, struct disk *slice, struct error *err);
/* What a slice holds was given up with its disk. The caller frees the list. */
struct overwrite slice_overwrite(const string_list *paths);
/* The request gives all but the level, the names and the members. */
int pool_create_tier(struct context *context, const struct pool *pool, uint32_t number,
		     const struct create_request *request, struct error *err);
/* The volume group that its tiers are in; empty if there is none. */
struct strbuf pool_group(const array_list *tiers);

/* Descriptors that keep udevd from dropping new partitions, and finding them again, while we use them. */
typedef LIST(int) udev_holds;
udev_holds pool_hold_off_udev(const struct context *context, const struct pool *pool);
void udev_holds_free(udev_holds *holds);
