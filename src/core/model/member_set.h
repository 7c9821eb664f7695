/* The member set of a stopped array: what each device's superblock says, weighed against the others. */
#pragma once

#include "model/array.h"

enum freshness {
	FRESHNESS_CURRENT,
	FRESHNESS_REBUILDING, /* up to date, but only partly filled */
	FRESHNESS_SPARE,
	FRESHNESS_JOURNAL,
	FRESHNESS_STALE,      /* dropped out, and missed what came after */
	FRESHNESS_SPLIT,      /* ran on its own, apart from the freshest */
	FRESHNESS_DUPLICATE,  /* cannot be told from another device */
	FRESHNESS_SUPERSEDED, /* an older copy of another, or a second view of the same sectors */
	FRESHNESS_TRUNCATED,
};

struct candidate {
	const struct device *device;
	const struct found_super *found;
	const struct super *super;
	enum freshness freshness;
	int slot;         /* by its own account, or NO_SLOT */
	bool forced;      /* stale, but taken back as current */
	bool is_deferred; /* stale only in that it must not join before the array has started */
};

struct member_set {
	LIST(struct candidate)
	candidates;                   /* freshest first, in an order that the arguments' does not affect */
	const struct super *freshest; /* NULL if there is no candidate */
};

/* Takes the devices that hold a superblock of the array. The set points into them. */
struct member_set member_set_scan(const device_list *devices, const struct uuid *array);
/* Whether the member's superblock shows that it ran without any member that is active in the other's. */
bool super_has_diverged(const struct super *member, const struct super *other);
/* The same for members in slots that were last written together, clean, with no other work begun; else 0. */
uint64_t super_generation(const struct super *super);
/* The current member in a slot, or NULL. */
const struct candidate *member_set_slot_holder(const struct member_set *member_set, int slot);
const struct candidate *member_set_find(const struct member_set *member_set, enum freshness freshness);
/* Counts the current members only. Negative if data is missing. */
int member_set_redundancy(const struct member_set *member_set);
/* Whether every slot has a current member. */
bool member_set_is_whole(const struct member_set *member_set);
/* Whether its parity may be stale where it is needed to make up for a member. */
bool member_set_is_dirty_and_degraded(const struct member_set *member_set);
const char *freshness_name(enum freshness freshness);
/* One line on a candidate: device, slot, age and standing. Safe to print. */
struct strbuf candidate_text(const struct member_set *member_set, const struct candidate *candidate);
/* Gives an inactive array its real level and roles, which the kernel does not know yet. */
void member_set_describe_array(const struct member_set *member_set, struct array *array);
void member_set_free(struct member_set *member_set);
