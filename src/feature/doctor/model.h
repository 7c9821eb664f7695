/* What the doctor finds: each thing with why it matters, and what to do about it. */
#pragma once

#include "verdict/health.h"

enum check_id {
	CHECK_ARRAY_DOWN,
	CHECK_DEGRADED,
	CHECK_FAULT,
	CHECK_BAD_BLOCKS,
	CHECK_NO_ALERT_ROUTE,
	CHECK_ALERTS_STUCK,
	CHECK_NO_MONITOR,
	CHECK_SCRUB_OVERDUE,
	CHECK_CONFIG,
	CHECK_INITRAMFS,
	CHECK_TIMEOUT,
	CHECK_LOST_PATH,
	CHECK_SMART,
	CHECK_TOO_HOT,
	CHECK_STALE_SIGNATURE,
	CHECK_NO_BITMAP,
	CHECK_WRITE_HOLE,
	CHECK_NO_CHECKSUMS,
	CHECK_BOOT_CHECKSUMS,
	CHECK_ONE_BOOT_DISK,
	CHECK_SAME_DISK,
	CHECK_MISALIGNED,
	CHECK_SMALL_SPARE,
	CHECK_SYNC_LIMIT,
	CHECKS,
};

struct check_words {
	const char *code;
	enum severity severity;
	const char *reason;
	const char *remedy;
};

/* The remedies that are safe to apply unasked. */
enum fix {
	FIX_NONE,
	FIX_SAVE_CONFIG,
	FIX_INITRAMFS,
	FIX_START_MONITOR,
	FIX_TIMEOUT,
	FIX_BITMAP,
	FIX_ARRAY_LIMIT,
	FIX_SYSTEM_LIMIT,
};

struct doctor_finding {
	enum check_id check;
	struct finding finding;
	const struct array *array; /* or NULL */
	struct disk disk;          /* its path is empty if none is meant */
	enum fix fix;
	const char *attribute; /* FIX_ARRAY_LIMIT: what to write, and where */
	const char *value;
};

typedef LIST(struct doctor_finding) doctor_finding_list;

const struct check_words *check_words(enum check_id check);
/* SEVERITY_INFO is "advice": a trade-off that a healthy machine may make. */
const char *doctor_severity_name(enum severity severity);
/* The array and the disk may be NULL. The result holds until the next is added. */
struct doctor_finding *diagnose(doctor_finding_list *list, enum check_id check, const struct array *array,
				const struct disk *disk, const char *format, ...) PRINTF(5, 6);
/* An empty command is none. */
void doctor_advise(struct doctor_finding *found, struct strbuf command);
void doctor_findings_free(doctor_finding_list *list);
