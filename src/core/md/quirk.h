/* Writes that md_set() makes in a special way, to avoid a fault of the kernel. */
#pragma once

/* The plain write. */
int md_write(const char *node, const char *attribute, const char *value);
int md_write_cache_size(const char *node, const char *value);
/* Sets the level to RAID0. */
int md_write_raid0(const char *node);
