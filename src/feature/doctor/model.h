/* What the doctor finds: each thing with why it matters, and what to do about it. */
#pragma once

#include "verdict/health.h"

enum ailment {
	AILMENT_ARRAY_DOWN,
	AILMENT_DEGRADED,
	AILMENT_FAULT,
	AILMENT_BAD_BLOCKS,
	AILMENT_NO_ALERT_ROUTE,
	AILMENT_ALERTS_STUCK,
	AILMENT_NO_MONITOR,
	AILMENT_SCRUB_OVERDUE,
	AILMENT_CONFIG,
	AILMENT_BOOT_IMAGE,
	AILMENT_TIMEOUT,
	AILMENT_SMART,
	AILMENT_TOO_HOT,
	AILMENT_STALE_SIGNATURE,
	AILMENT_NO_BITMAP,
	AILMENT_WRITE_HOLE,
	AILMENT_SAME_DISK,
	AILMENT_MISALIGNED,
	AILMENT_SMALL_SPARE,
	AILMENT_SYNC_LIMIT,
	AILMENTS,
};

struct ailment_words {
	const char *code;
	enum severity severity;
	const char *reason;
	const char *remedy;
};

/* The remedies that are safe to apply unasked. */
enum cure {
	CURE_NONE,
	CURE_SAVE_CONFIG,
	CURE_BOOT_IMAGE,
	CURE_START_MONITOR,
	CURE_TIMEOUT,
	CURE_BITMAP,
	CURE_ARRAY_LIMIT,
	CURE_SYSTEM_LIMIT,
};

struct diagnosis {
	enum ailment ailment;
	struct finding finding;
	const struct array *array; /* or NULL */
	struct disk disk;          /* its path is empty if none is meant */
	enum cure cure;
	const char *attribute; /* CURE_ARRAY_LIMIT: what to write, and where */
	const char *value;
};

typedef LIST(struct diagnosis) diagnosis_list;

const struct ailment_words *ailment_words(enum ailment ailment);
/* SEVERITY_INFO is "advice": a trade-off that a healthy machine may make. */
const char *diagnosis_severity_name(enum severity severity);
/* The array and the disk may be NULL. The result holds until the next is added. */
struct diagnosis *diagnose(diagnosis_list *list, enum ailment ailment, const struct array *array,
			   const struct disk *disk, const char *format, ...) PRINTF(5, 6);
/* An empty command is none. */
void diagnosis_advise(struct diagnosis *diagnosis, struct phrase command);
void diagnoses_free(diagnosis_list *list);
