/*
 * Reads a RAID4, 5 or 6 from its members. Reading the array itself would first flush its dirty pages, and so
 * wait for ever on a range whose writes are suspended.
 */
#pragma once

#include "model/array.h"

struct stripe_reader {
	struct array array;
	int *fds; /* by slot; -1 where no member is in sync */
};

/* Open it after writes are suspended, so that a member that has failed by then is known. */
int stripe_reader_open(struct stripe_reader *reader, const char *node, struct error *err);
/*
 * In the old shape of a reshape. Writes to every stripe that it touches must be suspended. What cannot be
 * read is computed from parity, and past the end there are zeros. The buffer is aligned for direct I/O.
 */
int stripe_reader_read(const struct stripe_reader *reader, struct extent range, uint8_t *buffer,
		       struct error *err);
void stripe_reader_close(struct stripe_reader *reader);
