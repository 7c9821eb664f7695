/* A new array's shape and the places of its members' data, from which create/plan.c makes the superblocks. */
#pragma once

#include "create/plan.h"
#include "create/plan_media.h"

struct new_slot {
	const struct new_member *member;
	const struct device *device;
	int slot;
	struct super super;
	uint64_t usable_sectors;
};

/* The array as it takes shape. */
struct draft {
	const struct create_request *request;
	bool prefers_ppl;
	struct shape shape;
	struct media media;
	enum consistency consistency;
	struct bitmap_request bitmap;
	uint32_t missing;
	int rebuilt_slot; /* the slot that md fills by a rebuild, or NO_SLOT */
	uint64_t used_sectors;
	LIST(struct new_slot) new_slots;
};

/* The draft's request and prefers_ppl must be set. */
int draft_shape(struct draft *draft, const device_list *devices, struct error *err);
int draft_place(struct draft *draft, struct plan *plan, struct error *err);
void draft_free(struct draft *draft);

/* The check of draft_shape() alone, for members that no one draft has. */
int devices_check_distinct(const device_list *devices, struct error *err);
