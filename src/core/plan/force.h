/* Forced assembly: editing superblocks so that the kernel takes what it would refuse. */
#pragma once

#include "model/member_set.h"
#include "plan/plan.h"

/*
 * Makes current the fewest and freshest stale members with which the array can run, and leaves out the
 * half-rebuilt. False, with the set unchanged, if no choice gives consistent data.
 */
bool force_choose(struct member_set *member_set);
/* The slot of an absent member that must hold newer data than one that was taken back; or NO_SLOT. */
int force_fresher_absentee(const struct member_set *member_set);
/* The superblock of a current member, as it must be for the kernel to start the array. */
struct super force_super(const struct member_set *member_set, const struct candidate *candidate);
