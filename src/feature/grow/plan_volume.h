/* Changing the shape, the size or the log of a running IMSM volume. */
#pragma once

#include "container/plan_reshape.h"
#include "grow/plan_goal.h"

enum volume_change_kind {
	VOLUME_STAYS,
	VOLUME_RESHAPES,
	VOLUME_CHANGES_LEVEL, /* and no data moves */
	VOLUME_RESIZES,
	VOLUME_CHANGES_LOG,
};

struct volume_change {
	enum volume_change_kind kind;
	uint32_t volume;
	struct shape to;
	uint64_t used_sectors; /* 0 for all that is free */
	enum consistency consistency;
	bool assume_clean;
	string_list spares; /* identities of those to use first */
	string_list legs;   /* kernel names of the disks that plan_fail_legs() has failed */
};

int volume_change_from(const struct grow_request *request, const struct volume *volume,
		       struct volume_change *change, struct error *err);
/* In memory. The set's members follow their rows. */
int volume_change_apply(struct container_set *set, const struct volume_change *change, struct error *err);

/* What is shown and agreed to. Its steps are stages. The second container is the first after the change. */
int plan_volume_outline(const struct grow_request *request, const struct volume_change *change,
			const struct container *before, const struct container_set *after,
			const struct array *array, struct plan *plan, struct error *err);

/* The following are stages. Those that take a set that is not constant need the metadata monitor paused. */

/* Before a mirror becomes a RAID0: fails the disks that it will no longer have. */
int plan_fail_legs(const struct container_set *set, const struct array *array, string_list *legs,
		   struct plan *plan, struct error *err);
/* A reshape is only recorded. */
int plan_volume_change(struct container_set *set, const struct volume_change *change,
		       const struct array *array, struct plan *plan, struct error *err);
/* Gives a RAID0 the parity slot without which the kernel cannot reshape it. */
void plan_volume_takeover(const struct unit_reshape *units, const struct array *array, struct plan *plan);
/* Has the kernel begin the recorded reshape, standing still. */
int plan_kernel_reshape(const struct container_set *set, const struct volume *volume,
			const struct array *array, uint64_t stripe_cache, struct plan *plan,
			struct error *err);
/* Once all has moved; or with goes_back, before anything has. */
int plan_reshape_end(struct container_set *set, const struct array *array, bool goes_back, struct plan *plan,
		     struct error *err);
void plan_volume_release(const struct array *array, struct plan *plan);
