/* What a disk says of its own health. */
#pragma once

#include "base/text.h"

/* Counts that never fall on a healthy disk's account, and stay at 0 on one. */
enum smart_count {
	SMART_REALLOCATED,   /* also SCSI's grown defects */
	SMART_PENDING,       /* sectors that cannot be read now */
	SMART_UNCORRECTABLE, /* also NVMe's media errors */
	SMART_LINK_ERRORS,   /* the cable's fault, more likely than the disk's */
	SMART_COUNTS,
};

/* A zeroed one is a healthy disk. */
struct smart {
	bool failing;          /* its own verdict */
	bool worn_out;         /* flash that has used up its rated life */
	bool too_hot;          /* that passes, and is no reason to replace it */
	bool self_test_failed; /* its latest one */
	bool is_testing;       /* a self-test is under way */
	bool is_known;         /* it has answered; known only to the metrics */
	uint64_t counts[SMART_COUNTS];
	uint64_t power_on_hours; /* or 0 */
	uint32_t celsius;        /* or 0 */
	uint32_t limit_celsius;  /* at which it is too hot; 0 where only its own verdict counts */
};

/* Takes the worse of each, for a device that lies on both disks. */
void smart_merge(struct smart *smart, const struct smart *other);
/* Sectors that it has lost or cannot read. */
uint64_t smart_media_errors(const struct smart *smart);
/* "it is too hot (83 C) and needs better cooling"; or empty. */
struct strbuf smart_heat(const struct smart *smart);
/* What is worse now than before, as in "8 sectors are pending"; empty if nothing. NULL is a healthy disk.
 * Heat is left out. */
struct strbuf smart_worsening(const struct smart *before, const struct smart *now);
