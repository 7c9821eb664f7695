/* The tuner at work: it looks, decides and sets, under a guard that puts everything back if we die. */
#pragma once

#include "engine/context.h"
#include "md/guard.h"
#include "tune/plan_tuner.h"
#include "tune/sys_load.h"

/* A zeroed one is ready to start. */
struct tuner_run {
	struct tuner tuner;
	struct guard guard;
	struct write_watch watch; /* while it is open, its descriptor calls for the next look */
	uint64_t next_ms;         /* until the next look; 0 if only an event calls for one */
};

struct tuner_line {
	bool is_failure;
	struct strbuf text;
};

typedef LIST(struct tuner_line) tuner_log;

/* One look, which fills the scene with its load. Appends a line for each change. */
void tuner_look(struct tuner_run *run, struct tune_scene *scene, tuner_log *log);
/* Restores what is still the tuner's. */
void tuner_end(struct tuner_run *run, struct tune_scene *scene, tuner_log *log);
