/* Headroom: the free space that members have around their data, and what a reshape makes of it. */
#pragma once

#include "grow/plan_route.h"

/* Where the kernel looks for the bitmap of a 1.x member, unless it is told. */
#define DEFAULT_BITMAP_SECTOR 2

/* An array with the superblocks of its members. */
struct member_facts {
	const struct array *array;
	const device_list *members; /* those that can be read */
	const struct super *peer;   /* of one that is in sync */
	const device_list *waiting; /* devices that are to join */
	uint64_t stripe_cache;      /* its entries */
	bool has_backup_place;
	bool lacks_bitmap_location;
};

/* NULL if it could not be read. */
const struct device *member_facts_device(const struct member_facts *members, const struct member *member);
/* The member's superblock, with the kernel's idea of its data area. One that was not found has no place. */
struct super member_facts_super(const struct member_facts *members, const struct member *member);
/* In sync, rebuilding or spare. */
bool member_has_data_area(const struct member *member);
/* The size to give the kernel for a member, so that it may use all that the device has. */
uint64_t headroom_of_member(const struct super *super, uint64_t device_sectors);
/* Refuses a waiting device that is too small. */
int grow_point_of(const struct member_facts *members, struct grow_point *point, struct error *err);

/* What the used size must be a multiple of, for a change between the shapes. */
uint64_t headroom_alignment(const struct shape *from, const struct shape *to);
/*
 * Sets the direction and the shift of a reshape. Where the headroom is at the wrong end and there is no other
 * way, the move becomes one that only shifts the data.
 */
int headroom_choose_shift(const struct grow_point *point, const struct goal *goal, struct reshape *reshape,
			  struct error *err);
