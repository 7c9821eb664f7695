/* Stepping scrubs until they end, from a command. */
#pragma once

#include "heal/op_locate.h"

typedef void scrub_progress(void *argument, const struct scrub_status *status);

/*
 * Steps each until it is no longer under way, and keeps the list up to date. progress, unless NULL, is called
 * after each step of a running check. SIGTERM stops the checks and keeps their places. After that, SIGINT or
 * SIGHUP, the result is the signal's number.
 */
int scrub_follow(struct context *context, scrub_status_list *statuses, scrub_progress *progress,
		 void *argument, struct error *err);
/* Before starting checks: keeps those signals for scrub_follow(), so that none leaves a check unattended. */
void scrub_hold_signals(void);
/* Locates what they have found, and keeps the list up to date. */
void scrub_inspect_each(struct context *context, scrub_status_list *statuses,
			const struct locate_request *request);
/* Leaves a process behind to do both, if there is any need. */
int scrub_follow_in_background(scrub_status_list *statuses, struct error *err);
