#pragma once

/* Starts the reshape that is staged in an array's attributes. Gives a negative errno. */
int md_start_reshape(const char *node);
/*
 * Call it between a reshape and any rebuild. The stripes that were moved last stay in the cache, marked as in
 * sync on every member, and a rebuild that finds them there leaves them out. Gives a negative errno.
 */
int md_forget_reshape(const char *node);
