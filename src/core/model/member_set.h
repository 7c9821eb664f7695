/* The roll call of a stopped array: what each device's superblock says, weighed against the others. */
#pragma once

#include "model/array.h"

enum standing {
	STANDING_CURRENT,
	STANDING_REBUILDING, /* up to date, but only partly filled */
	STANDING_SPARE,
	STANDING_JOURNAL,
	STANDING_STALE,      /* dropped out, and missed what came after */
	STANDING_SPLIT,      /* ran on its own, apart from the freshest */
	STANDING_DUPLICATE,  /* cannot be told from another device */
	STANDING_SUPERSEDED, /* an older copy of another, or a second view of the same sectors */
	STANDING_TRUNCATED,
};

struct candidate {
	const struct device *device;
	const struct found_super *found;
	const struct super *super;
	enum standing standing;
	int slot;         /* by its own account, or NO_SLOT */
	bool forced;      /* stale, but taken back as current */
	bool is_deferred; /* stale only in that it must not join before the array has started */
};

struct roll {
	LIST(struct candidate)
	candidates;                   /* freshest first, in an order that the arguments' does not affect */
	const struct super *freshest; /* NULL if there is no candidate */
};

/* Takes the devices that hold a superblock of the array. The roll points into them. */
struct roll roll_call(const device_list *devices, const struct uuid *array);
/* Whether the member's superblock shows that it ran without any member that is active in the other's. */
bool super_ran_apart(const struct super *member, const struct super *other);
/* The current member in a slot, or NULL. */
const struct candidate *roll_slot_holder(const struct roll *roll, int slot);
const struct candidate *roll_find(const struct roll *roll, enum standing standing);
/* Counts the current members only. Negative if data is missing. */
int roll_redundancy(const struct roll *roll);
/* Whether every slot has a current member. */
bool roll_is_whole(const struct roll *roll);
/* Whether its parity may be stale where it is needed to make up for a member. */
bool roll_is_dirty_and_degraded(const struct roll *roll);
const char *standing_name(enum standing standing);
/* One line on a candidate: device, slot, age and standing. Safe to print. */
struct phrase candidate_text(const struct roll *roll, const struct candidate *candidate);
/* Gives an inactive array its real level and roles, which the kernel does not know yet. */
void roll_describe_array(const struct roll *roll, struct array *array);
void roll_free(struct roll *roll);
