/*
 * The dm-integrity mappings of disks with checksums. One lasts only as long as something has it open: first
 * the process that made it, and then md. So whoever stops an array, or removes a member, frees its disks.
 */
#pragma once

#include "base/error.h"
#include "model/disk.h"
#include "os/clock.h"

/*
 * A mapping that is closed while it recomputes forgets which bits were dirty, and at its next opening takes
 * all the rest of the disk for correct. So a close waits this long for it.
 */
#define INTEGRITY_RECOMPUTE_MS 60000

/* Whether this machine can open such disks. */
int integrity_load(struct error *err);
/*
 * Makes sure that the disk has its mapping, until integrity_close_unused(), and gives the device for md
 * unless that is NULL. It writes to the disk, and so needs the lock. A disk without checksums is its own
 * device.
 */
int integrity_open(const struct disk *disk, dev_t *device, struct error *err);
/* How many sectors had checksums when this process made the mapping; 0 if it did not. */
uint64_t integrity_computed_before(const char *mapping);

struct integrity_status {
	uint64_t errors;
	uint64_t computed_sectors; /* UINT64_MAX once that is all of them */
};

/* Only root can ask. */
bool integrity_read_status(const char *mapping, struct integrity_status *status);
/*
 * Whether reads of that many sectors are verified. In bitmap mode the kernel verifies nothing under a bit
 * until it has computed the bit's last checksum, and after a power loss nothing past the first dirty bit.
 */
bool integrity_verifies(const char *mapping, uint64_t sectors);
void integrity_await_verifying(const char *mapping, uint64_t sectors, struct backoff *backoff);
/* Has an open mapping take in what its disk has grown by, and waits until it verifies the old part again. */
int integrity_enlarge(const char *mapping, struct error *err);
/* Whether integrity_open() has been called since the last close. */
bool integrity_has_opened(void);
/* Waits until every mapping that md does not hold is gone. */
void integrity_close_unused(void);
