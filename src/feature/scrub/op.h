/*
 * Scrubbing. No process owns a scrub: whoever holds the lock takes one step, which looks at the kernel,
 * brings the record up to date, and starts or stops the check. Nothing is ever set that could hold up a
 * rebuild.
 */
#pragma once

#include "engine/context.h"
#include "scrub/model_inspection.h"
#include "scrub/plan.h"
#include "verdict/report.h"

struct scrub_request {
	enum scrub_command command;
	uint64_t limit_seconds;                 /* START, RESUME, SCHEDULE; 0 for none */
	struct scrub_policy policy;             /* SCHEDULE */
	const struct inspection_update *update; /* INSPECTED */
	bool reads_log; /* look for reads that md could not correct, even if no check has run */
};

/* An array's scrubs, as they stand. */
struct scrub_status {
	struct array array;
	struct scrub scrub;
	struct check_snapshot snapshot;
	struct blocker blocker; /* of a pass that is wanted */
};

typedef LIST(struct scrub_status) scrub_status_list;

/* The snapshots may be some seconds old; arrays, which may be empty, holds those that may share a disk. */
int scrub_step(struct context *context, const struct array *array, const array_list *arrays,
	       const struct scrub_request *request, struct scrub_status *status, struct error *err);
/* A step that a person has asked for: it is shown as a plan first. */
int op_scrub(struct context *context, const struct array *array, const array_list *arrays,
	     const struct scrub_request *request, struct scrub_status *status, struct error *err);
/* Changes nothing and takes no lock. */
int scrub_peek(const struct array *array, const array_list *arrays, struct scrub_status *status,
	       struct error *err);
/* Whether scrub_inspect() has something to do. */
bool scrub_wants_inspection(const struct scrub_status *status);
/* Whether the kernel can check arrays of its kind, and we can keep a record of it. */
bool scrub_applies_to(const struct array *array);
/* Refuses, or says busy, for a blocker in the array itself. The verb is as in "cannot scrub". */
int scrub_refuse(const struct array *array, const struct blocker *blocker, const char *verb,
		 struct error *err);
/* Whether it is checking, or only waits for its turn on a disk. */
bool scrub_is_under_way(const struct scrub_status *status);

void scrub_status_free(struct scrub_status *status);
void scrub_statuses_free(scrub_status_list *statuses);

/* Fills array.damage and the members' uncorrected reads, for evidence_recall(). */
void scrub_recall(struct array *array, bool may_wait);
/* Stores that parity is stale after an unclean stop, and later how that ended. No news is quick. */
void scrub_track_resync(const struct array *array, bool started_dirty_degraded);
/* The sectors of the array whose data is in doubt. */
extent_list scrub_doubtful(const struct array *array);
int scrub_forget_doubts(const struct array *array, struct error *err);

/* What is known of mismatches: from the record, or from a check or repair that it knows nothing of. */
struct mismatch_reading scrub_reading(const struct scrub_status *status);
/* When it was last scrubbed in full, as a sentence. */
/* What the last full scrub repaired there by checksums, in a sentence; or empty. */
struct strbuf scrub_repairs_text(const struct member *member);
struct strbuf scrub_age_text(const struct scrub *scrub, int64_t now);
/* Adds to each verdict. Parity damage and data without a good copy are faults; the rest are notices. */
void scrub_add_to_report(struct report *report);
