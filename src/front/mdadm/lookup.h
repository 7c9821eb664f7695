/* From the words of a command line to arrays and superblocks, by mdadm's rules. */
#pragma once

#include "mdadm/session.h"

/* Any node of the array or of one of its partitions; or a bare name. */
int lookup_array(const char *word, struct array *array, struct error *err);
bool lookup_is_block_device(const char *word);
/* A device or an image file that could be read. */
int lookup_device(const char *word, struct device *device, struct error *err);
/* The likeliest superblock, damaged or not, of the version that --metadata asks for; or NULL. */
const struct found_super *lookup_super(const struct invocation *call, const struct device *device);
/* lookup_device(), and a failure unless it has a superblock that is not damaged. */
int lookup_member(const struct invocation *call, const char *word, struct device *device,
		  const struct super **super, struct error *err);
/* The disk's node, or its shortest link in the folder that --prefer names. */
struct strbuf preferred_path(const struct invocation *call, const struct disk *disk);
/* The letter of the set of a near RAID10 that the slot belongs to; 0 where the slots do not divide into sets.
 */
char slot_set(const struct shape *shape, int slot);
