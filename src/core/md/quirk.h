/* Writes to attributes that need special care, each to avoid a fault of the kernel. */
#pragma once

#include <stdbool.h>

/* The plain write. Others call md_set(), which chooses among these. */
int md_write(const char *node, const char *attribute, const char *value);
int md_write_cache_size(const char *node, const char *value);
/* A running array that is to grow must be frozen. */
int md_write_component_size(const char *node, const char *value);
/* Sets the level to RAID0. */
int md_write_raid0(const char *node);

/* If a repair is running, ends it and leaves the array frozen, and as clean as it was. */
bool md_freeze_repair(const char *node);

/* Starts the reshape that is staged in an array's attributes. Gives a negative errno. */
int md_start_reshape(const char *node);
/*
 * Call it between a reshape and any rebuild. The stripes that were moved last stay in the cache, marked as in
 * sync on every member, and a rebuild that finds them there leaves them out. Gives a negative errno.
 */
int md_forget_reshape(const char *node);
