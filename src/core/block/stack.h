/* How block devices lie on one another, from sysfs alone. A device is given by the kernel's name. */
#pragma once

#include "model/disk.h"

enum layer_kind {
	LAYER_WHOLE, /* a disk, a loop device, or any other device that is none of the following */
	LAYER_PARTITION,
	LAYER_MAPPING, /* of device-mapper */
	LAYER_MULTIPATH,
	LAYER_ARRAY,
};

struct layer {
	char name[DISK_NAME_BYTES];
	enum layer_kind kind;
	bool is_end; /* the walk went no further from here */
	bool gone;   /* unplugged from under a mapping that still lists it */
};

typedef LIST(struct layer) layer_list;

enum stack_reach {
	STACK_NEXT,      /* one step */
	STACK_TO_BASES,  /* as far as md arrays and multipath devices */
	STACK_TO_ARRAYS, /* as far as md arrays */
	STACK_ALL,
};

/* Both walks list each layer once, depth first, and leave out the device itself. */

/* A partition's disk, and what a mapping or an array is made of. A loop device is an end. */
layer_list stack_below(const char *name, enum stack_reach reach);
/* A disk's partitions, and the mappings and arrays that hold it. */
layer_list stack_above(const char *name, enum stack_reach reach);
/* The next step up, without the partitions. */
layer_list stack_holders(const char *name);
void layers_free(layer_list *layers);

enum layer_kind stack_kind(const char *name);
/* Whether the device is the other one, or lies on it however indirectly. */
bool stack_rests_on(const char *name, const char *lower);
/* Whether a mapping has lost a disk that it needs. Multipath and LVM's mirrors need only one of theirs. */
bool stack_is_cut_off(const char *name);
/* An attribute in the device's sysfs directory, such as "dm/name"; empty if there is none. */
struct strbuf stack_attribute(const char *name, const char *attribute);
/* Its path in /dev/mapper if it is a mapping, else in /dev. */
struct strbuf stack_path(const char *name);
