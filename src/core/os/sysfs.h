/* Small attribute files, at the cost of one open and one read each. */
#pragma once

#include "base/text.h"

#include <sys/types.h>

/* Paths are relative to the directory, which may be AT_FDCWD. Each gives a negative errno on failure. */

/* The bytes as they are, and a NUL after them. Gives their count. */
ssize_t sysfs_read(int directory, const char *path, char *buffer, size_t size);
/* Without the white space around it. The buffer is empty after a failure. */
int sysfs_text(int directory, const char *path, char *buffer, size_t size);
/* The first word, as a number. */
int sysfs_number(int directory, const char *path, uint64_t *value);
int sysfs_write(int directory, const char *path, const char *value);
/* The directory of a block device, by its kernel name. */
int sysfs_open_block(const char *name);
