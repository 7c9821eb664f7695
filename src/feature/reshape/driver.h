/* Leads the kernel through a RAID4, 5 or 6 reshape, by raising sync_max only as far as is safe. */
#pragma once

#include "model/array.h"

#include <signal.h>

struct guard;

enum driver_end {
	UNTIL_DONE,
	UNTIL_AT_REST,    /* the first place where no old stripe is partly moved */
	UNTIL_REVERTIBLE, /* the first place where it can be reverted */
};

struct driver_options {
	const char *backup_path; /* used only if the reshape needs one */
	enum driver_end until;
	const volatile sig_atomic_t *interrupted; /* once it is set, stop as soon as no writer is held up */
	/* For an early end, or NULL: lifts the speed limit, once that cannot carry the reshape too far. */
	void (*hurry)(struct guard *guard, const char *node);
	struct guard *guard;
};

/*
 * Returns when the reshape has ended, the array was stopped, or it was told to stop. However it ends, by a
 * failure or a kill too, the reshape goes no further than is safe and the array stays usable.
 */
int driver_run(const char *node, const struct driver_options *options, struct error *err);
