/* What a command does to an array's scrub. */
#pragma once

#include "plan/plan.h"
#include "scrub/plan_schedule.h"

enum scrub_command {
	SCRUB_FOLLOW,   /* carry on as the record says */
	SCRUB_WATCH,    /* the same, but start no check */
	SCRUB_YIELD,    /* stop our check, and leave the pass to whoever steps next */
	SCRUB_SCHEDULE, /* also begin what the policy says is due */
	SCRUB_START,
	SCRUB_RESUME,
	SCRUB_PAUSE,
	SCRUB_CANCEL,
	SCRUB_ANNOUNCED, /* the end of the last pass has been told */
	SCRUB_NOTE,      /* only bring the record up to date */
	SCRUB_INSPECTED, /* the members have been read */
	SCRUB_DISTURBED, /* the kernel's repair has been started */
	SCRUB_UNHEALED,  /* a heal has been undone */
};

/*
 * From the pass before the command and as the command would leave it. The plan stays empty if there is
 * nothing to tell.
 */
void plan_scrub(const struct array *array, enum scrub_command command, const struct pass *before,
		const struct pass *after, const struct blocker *blocker, struct plan *plan);
