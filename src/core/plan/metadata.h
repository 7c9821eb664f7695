#pragma once

#include "plan/plan.h"

/*
 * Has a planner see a probed device as a new member in this mode will be: bare, or through checksums that are
 * yet to be made. The id is for their label, unless the device has one.
 */
int device_expect_checksums(struct device *device, enum checksum_mode mode, uint64_t id, struct error *err);
/* A step that writes to the disk itself, beneath any checksums. */
struct step *plan_write_bare(struct plan *plan, const struct device *device, uint64_t offset_bytes,
			     const void *data, size_t length);
/* The boot loader knows nothing of dm-integrity. */
int refuse_checksums_on_boot(const char *name, struct error *err);

/*
 * The steps that make a device a member: its bitmap (with the given header, or NULL), its empty logs, and
 * last its superblock and any new integrity header, so that a device is never a member before the rest is
 * there.
 */
void plan_write_metadata(struct plan *plan, const struct device *device, const struct super *super,
			 const struct bitmap_header *bitmap, bool bitmap_dirty);
/* Adds the one step that writes a member's bad-block log. Its superblock is the caller's to write. */
int plan_write_bad_log(struct plan *plan, const struct device *device, const struct super *super,
		       const extent_list *bad, struct error *err);
/* Comes before the start, as Linux 6.18 does not look at the kind of bitmap that the members have. */
void plan_choose_lockless(struct plan *plan);
/* Marks a member as one of a shared array that no host has, or takes the mark away. */
struct step *plan_write_mark(struct plan *plan, const struct device *device, const struct super *super,
			     bool is_shared);
