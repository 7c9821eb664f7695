/* How far the replacement of a working member has come. */
#pragma once

#include "model/array.h"

enum replacement {
	REPLACEMENT_NONE,
	REPLACEMENT_WANTED,  /* the kernel has yet to give the slot a second disk */
	REPLACEMENT_BEGUN,   /* the slot has one; data moves unless the sync is delayed or paused */
	REPLACEMENT_STOPPED, /* the new disk is a spare, and the kernel no longer means to fill it */
	REPLACEMENT_FAILED,  /* the new disk has failed or left */
};

enum replacement member_replacement(const struct array *array, const struct member *old);
/* The member that is being filled to take its slot, or NULL. */
const struct member *replacement_of(const struct array *array, const struct member *old);
/* The attached member that was asked to take its slot, in whatever state; or NULL. */
const struct member *successor_of(const struct array *array, const struct member *old);
/* Whether a person asked for its replacement. The kernel also asks by itself, after a write error. */
bool replacement_is_planned(const struct array *array, const struct member *old);
/* Whether the disk left the array because a person had it replaced. */
bool array_retired(const struct array *array, const struct disk *disk);

/* The sectors of data that are marked bad on the new member, and not on the old one. */
uint64_t sectors_lacking(const struct member *new, const struct member *old);
/* For a replaced member: the one that took its slot, if that lacks some of what it has. Else NULL. */
const struct member *lacking_successor(const struct array *array, const struct member *old);
/* Whether the other members hold all that lies in its bad blocks. */
bool others_cover(const struct array *array, const struct member *member);
