/*
 * The block before a 1.2 superblock, which md leaves alone. On the members of a shared array it says which
 * host runs that. See docs/internals/formats.md.
 */
#pragma once

#include "base/uuid.h"

#define OWNERSHIP_BYTES 4096
#define OWNERSHIP_NOTES_BYTES 3556
#define HOST_NAME_BYTES 65

/* The blocks hold these numbers. Within an epoch, a higher one is the later word. */
enum ownership_state {
	OWNERSHIP_CLAIMED,
	OWNERSHIP_HELD,
	OWNERSHIP_FREE,
};

struct ownership {
	enum ownership_state state;
	uint64_t epoch; /* rises with each claim */
	uint64_t token; /* of a host, until it restarts */
	uint64_t beat;
	int64_t time;
	char host[HOST_NAME_BYTES];            /* any bytes */
	char notes[OWNERSHIP_NOTES_BYTES + 1]; /* what the next owner should know; empty if torn */
};

/* A block counts only beside the superblock that has this device UUID. */
void ownership_encode(const struct ownership *ownership, const struct uuid *device,
		      uint8_t block[OWNERSHIP_BYTES]);
bool ownership_decode(const uint8_t block[OWNERSHIP_BYTES], const struct uuid *device,
		      struct ownership *ownership);
/* Whether it holds zeros, or such a block of any member. */
bool ownership_may_replace(const uint8_t block[OWNERSHIP_BYTES]);
bool ownership_is_later(const struct ownership *a, const struct ownership *b);
/* Whether nobody has written between the two. */
bool ownership_is_same(const struct ownership *a, const struct ownership *b);
