/* What the parts of the tuner share. */
#pragma once

#include "tune/plan_tuner.h"

/* One array in one step. */
struct tuning {
	const struct host_load *host;
	const struct tune_input *input;
	struct tuned_array *state;
	struct tune_decision *decision;
};

/* Yields a knob that someone else has set, and takes back one that they have reset. */
void tuning_notice_owner(const struct tuning *tuning, enum knob knob);
/* Whether the knob exists and nobody else has set it. */
bool tuning_may_set(const struct tuning *tuning, enum knob knob);
/* These propose nothing if the knob has that value already, or may not be set. */
void tuning_set(const struct tuning *tuning, enum knob knob, uint64_t value, const char *why);
void tuning_restore(const struct tuning *tuning, enum knob knob, const char *why);
void tuning_trim(const struct tuning *tuning);
void decision_look_within(struct tune_decision *decision, uint64_t milliseconds);

void tune_sync(const struct tuning *tuning);
void tune_caches(struct tuner *tuner, const struct tune_scene *scene, struct tune_decision *decision);
