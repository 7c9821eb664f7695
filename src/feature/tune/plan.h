/* `mdkeep tune`: each knob beside its advice, and the plan that follows it. */
#pragma once

#include "plan/plan.h"
#include "tune/plan_advice.h"

enum knob_owner {
	OWNER_KERNEL,
	OWNER_TUNER,
	OWNER_ADMIN,
};

struct knob_report {
	enum knob knob;
	uint64_t value;
	enum knob_owner owner;
	struct advice advice;
	bool follows_load; /* the monitor moves it, so it is not for us to fix */
};

struct tune_report {
	const struct array *array;
	bool monitor_tunes;
	LIST(struct knob_report) knobs;
};

/* "kernel", "monitor", "admin" */
const char *knob_owner_name(enum knob_owner owner);
/* The tuner's values are those that it says it has set, or 0. */
struct tune_report tune_report_for(const struct tune_input *input, const struct advice advice[KNOBS],
				   const uint64_t tuners_values[KNOBS], bool monitor_runs);
bool knob_wants_change(const struct knob_report *knob);
void plan_tune(const struct tune_report *report, struct plan *plan);
