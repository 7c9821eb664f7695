/* From the words of a command line to arrays and superblocks, by mdadm's rules. */
#pragma once

#include "compat/op.h"
#include "mdadm/session.h"
#include "model/container_set.h"

/* The likeliest superblock, damaged or not, of the version that --metadata asks for; or NULL. */
const struct found_super *lookup_super(const struct invocation *call, const struct device *device);
/* The firmware RAID metadata that --metadata allows, unless a superblock on the device is newer; or NULL. */
const struct found_container *lookup_container(const struct invocation *call, const struct device *device);
/* lookup_device(), and a failure unless it has a superblock that is not damaged. */
int lookup_member(const struct invocation *call, const char *word, struct device *device,
		  const struct super **super, struct error *err);
/* The letter of the set of a near RAID10 that the slot is in; 0 if the slots form no sets. */
char slot_set(const struct shape *shape, int slot);
