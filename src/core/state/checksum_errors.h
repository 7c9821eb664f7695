/*
 * The kernel counts a member's checksum errors only until its mapping is closed. Here they are added up,
 * under the id in its label. Any user can read that record, but only root can ask the kernel.
 */
#pragma once

#include "model/array.h"

/*
 * Fills in checksum_errors and unchecked_sectors, and takes what the errors explain off read_errors. With
 * may_wait, root also brings the records up to date.
 */
void checksum_errors_recall(struct array *array, bool may_wait);

enum checksum_mark {
	MARK_SCRUB_BEGUN,
	MARK_SCRUBBED,
	MARK_ANNOUNCED, /* as many as the array shows */
};

/* Notes it in the record of each member, and updates the array. */
void checksum_errors_mark(struct array *array, enum checksum_mark mark);
