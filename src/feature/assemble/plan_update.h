/* Edits to the superblocks of a stopped array, as mdadm's --update names them. */
#pragma once

#include "plan/plan.h"

struct update {
	const char *word; /* "uuid", "no-bbl"... */
	struct uuid uuid; /* the new one, for "uuid" */
	const char *name; /* the new one, for "name" */
	const char *host; /* the homehost, or NULL */
	bool has_minor;
	uint32_t minor;                /* of the array's node, for "super-minor" */
	struct bitmap_request cluster; /* for "nodes" and "home-cluster" */
};

struct update_member {
	const struct device *device;
	const struct super *super;
	struct bitmap_header bitmap; /* version 0 if it has none, or none that can be read */
	bool has_dirty_chunks;
	struct uuid random;
};

/* The subject's UUID is the one that the array has afterwards. An edit that changes nothing gives no step. */
int plan_update(const struct update *update, const struct update_member *members, size_t count,
		struct plan *plan, struct error *err);
