#pragma once

/* md_set() of stripe_cache_size, which cannot be left to the kernel alone. Gives a negative errno. */
int md_write_cache_size(const char *node, const char *path, const char *value);
