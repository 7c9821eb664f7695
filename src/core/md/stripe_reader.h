/*
 * Reads a RAID4, 5 or 6 from its members. Reading the array itself would first flush its dirty pages, and so
 * wait for ever on a range whose writes are suspended.
 */
#pragma once

#include "format/map.h"
#include "model/array.h"

struct stripe_reader {
	struct array array;
	int *fds; /* by slot; -1 where no member is in sync */
};

/* Open it after writes are suspended, so that a member that has failed by then is known. */
int stripe_reader_open(struct stripe_reader *reader, const char *node, struct error *err);
/* The same for a snapshot that need not be of a running array. The reader takes it over. */
void stripe_reader_adopt(struct stripe_reader *reader, struct array array);
/*
 * In the old shape of a reshape. Writes to every stripe that it touches must be suspended. What cannot be
 * read is computed from parity, and past the end there are zeros. The buffer is aligned for direct I/O.
 */
int stripe_reader_read(const struct stripe_reader *reader, struct extent range, uint8_t *buffer,
		       struct error *err);
/* What a part of one chunk should hold, going by the other members. False if they cannot tell. */
bool stripe_reader_recover(const struct stripe_reader *reader, struct spot spot, uint64_t sectors,
			   uint8_t *buffer);
void stripe_reader_close(struct stripe_reader *reader);
