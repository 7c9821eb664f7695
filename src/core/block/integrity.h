/*
 * The dm-integrity mappings of disks with checksums. One lasts only as long as something has it open: first
 * the process that made it, and then md. So whoever stops an array, or removes a member, frees its disks.
 */
#pragma once

#include "base/error.h"
#include "model/disk.h"

/* Whether this machine can open such disks. */
int integrity_load(struct error *err);
/*
 * Makes sure that the disk has its mapping, until integrity_close_unused(), and gives the device for md
 * unless that is NULL. It writes to the disk, and so needs the lock. A disk without checksums is its own
 * device.
 */
int integrity_open(const struct disk *disk, dev_t *device, struct error *err);
/* Has an open mapping take in what its disk has grown by. */
int integrity_enlarge(const char *mapping, struct error *err);
/* Whether integrity_open() has been called since the last close. */
bool integrity_has_opened(void);
/* Waits until every mapping that md does not hold is gone. */
void integrity_close_unused(void);
