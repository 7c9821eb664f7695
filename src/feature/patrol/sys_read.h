/* The reading of a patrol, a slice at a time, so that other work gets its turn. */
#pragma once

#include "patrol/model.h"

/* What lasts from one slice to the next, and no longer. */
struct patrol_reader {
	dev_t number;
	uint64_t careful_until; /* a long read has failed, so up to here each block is read by itself */
	size_t rechecked;       /* of the unreadable blocks */
	int64_t disk_sectors;   /* that the disk beneath had moved when the last slice ended; or 0 */
};

struct slice {
	bool has_findings; /* the unreadable blocks have changed */
	bool has_ended;
	uint64_t pause_ms; /* before the next */
};

/* Reads on from the patrol's position. A disk that has gone gives a negative errno. */
int patrol_read(struct patrol_reader *reader, struct patrol *patrol, const struct member *member,
		struct slice *slice);
/* Tries the unreadable blocks again: a write since may have repaired them. */
int patrol_recheck(struct patrol_reader *reader, struct patrol *patrol, struct slice *slice);
