#pragma once

/* md_set() of the level raid0, which cannot be left to the kernel alone. Gives a negative errno. */
int md_write_raid0(const char *node, const char *path);
