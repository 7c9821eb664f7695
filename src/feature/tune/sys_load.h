/* Counters and knobs, for the tuner. Nothing here reads a disk. */
#pragma once

#include "tune/plan_advice.h"

/* Fills the host, and the load of each array that the scene names. */
void load_read(struct tune_scene *scene);
struct knob_value knob_read(const char *node, enum knob knob);

/* A descriptor that becomes readable when a clean array is first written to. A zeroed one is closed. */
struct write_watch {
	bool is_open;
	int fd;
	LIST(int) states;
};

/* Watches the arrays of the scene that have a stripe cache. */
/* False if an array is marked as written to already: its next write would pass unseen. */
bool write_watch_open(struct write_watch *watch, const struct tune_scene *scene);
void write_watch_close(struct write_watch *watch);
