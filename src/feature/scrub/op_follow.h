/* The scrubs of one command: setting them going, and stepping them until they end. */
#pragma once

#include "config/settings.h"
#include "scrub/op.h"

struct scrub_run {
	struct context *context;
	struct settings settings;
	array_list arrays;
	scrub_status_list statuses; /* kept up to date */

	/* For a person who waits; or NULL. */
	void (*on_check)(void *argument, const struct scrub_status *status);
	void (*on_locating)(void *argument, uint64_t done_sectors, uint64_t total_sectors);
	void *argument;
};

/* The path is that of mdkeep.conf, or NULL. */
int scrub_run_begin(struct scrub_run *run, const char *config, struct error *err);
void scrub_run_free(struct scrub_run *run);

/* These take an array, the groups of a RAID50 or RAID60, or with NULL all arrays. */
int op_scrub_peek(struct scrub_run *run, const char *word, struct error *err);
/* After a start, SIGINT, SIGHUP and SIGTERM are held, so that none leaves a check unattended. */
int op_scrub_command(struct scrub_run *run, const char *word, const struct scrub_request *request,
		     struct error *err);

/*
 * Steps each scrub until it is no longer under way, and locates what it has found. SIGTERM stops the checks
 * and keeps their places. After that, SIGINT or SIGHUP, the result is the signal's number.
 */
int op_scrub_wait(struct scrub_run *run, struct error *err);
/* Leaves that to a job for each scrub that needs one. */
int op_scrub_detach(const struct scrub_run *run, struct error *err);
/* Is that job. */
int op_scrub_follow(struct scrub_run *run, const char *word, struct error *err);
/* 1 if a scrub has found trouble. The end of its window or its time is no failure, nor is a pause. */
int scrub_run_judge(const struct scrub_run *run, struct error *err);
