#pragma once

#include "plan/plan.h"

/*
 * The steps that make a device a member: its bitmap (with the given header, or NULL), its empty logs, and
 * last its superblock, so that a device is never a member before the rest is there.
 */
void plan_write_metadata(struct plan *plan, const struct device *device, const struct super *super,
			 const struct bitmap_header *bitmap, bool bitmap_dirty);
/* Adds the one step that writes a member's bad-block log. Its superblock is the caller's to write. */
int plan_write_bad_log(struct plan *plan, const struct device *device, const struct super *super,
		       const extent_list *bad, struct error *err);
/* Comes before the start, as Linux 6.18 does not look at the kind of bitmap that the members have. */
void plan_choose_lockless(struct plan *plan);
