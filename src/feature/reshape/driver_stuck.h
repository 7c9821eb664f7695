/* Finding a RAID4, 5 or 6 reshape stuck, and getting it past a bad sector. See docs/internals/reshape.md. */
#pragma once

#include "model/array.h"
#include "os/parallel.h"

#include <stdatomic.h>

/* Sets the array's blockage, if that lasts. It takes a second if the reshape does not move. */
void blockage_confirm(struct array *array);

/*
 * Gets the reshape past the bad sectors that hold it up now, and gives the blockage that no program can
 * clear. *must_rewrite is set if the caller, who holds the reshape back from its end, has to call
 * rewrite_skipped_blocks() once it stands still. With NULL that is done here.
 */
enum blockage blockage_clear(const char *node, atomic_bool *must_rewrite);
/* For whoever waits: does so unless a helper will. False if the wait would have no end. */
bool reshape_can_end(struct array *array);

/* A thread that does so all the time, since whoever paces a reshape can hang on its stuck stripes too. */
struct blockage_watch {
	_Atomic enum blockage blockage;
	atomic_bool must_rewrite;

	const char *node;
	struct repeater repeater;
};

void blockage_watch_start(struct blockage_watch *watch, const char *node);

/* Before a reshape that moves the data offset ends: writes the blocks that the kernel may have left out. */
int rewrite_skipped_blocks(const char *node, struct error *err);
/* The same after its end, if whoever got it past a bad sector was cut off before that. */
void rewrite_if_owed(struct array *array);
