/*
 * Scrubbing. No process owns a scrub: whoever holds the lock takes one step, which looks at the kernel,
 * brings the record up to date, and starts or stops the check. Nothing is ever set that could hold up a
 * rebuild.
 */
#pragma once

#include "engine/context.h"
#include "scrub/model_inspection.h"
#include "scrub/plan.h"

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

/* The snapshots may be some seconds old; arrays holds those that may share a disk with it, and may be empty.
 */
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
/* Refuses, or says busy, for a hindrance in the array itself. The verb is as in "cannot scrub". */
int scrub_refuse(const struct array *array, const struct blocker *blocker, const char *verb,
		 struct error *err);
/* Whether it is checking, or only waits for its turn on a disk. */
bool scrub_is_under_way(const struct scrub_status *status);

void scrub_status_free(struct scrub_status *status);
void scrub_statuses_free(scrub_status_list *statuses);
