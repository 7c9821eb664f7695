/* The kernel leaves the fields of the last reshape in a 1.x superblock when the reshape is over. */
#pragma once

#include "format/super.h"

struct reshape_fields {
	struct shape shape; /* what the reshape led to */
	uint64_t position;  /* its last checkpoint */
	bool went_backwards;
	int32_t shift_sectors; /* from the old data offset to the new */
};

/* All zeros for 0.90. */
struct reshape_fields reshape_fields_of(const struct super *super);
/* Blanks them in the bytes that super_encode() starts from. */
void reshape_fields_clear(struct super *super);
