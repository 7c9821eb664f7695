/*
 * Attributes such as suspend_hi and sync_speed_max outlive the process that set them. A guard is a list of
 * writes that put them back, and a child process that makes them if we die first. If both die, the list stays
 * in a folder for guard_sweep(). Start one with guard_start() of state/guard_sweep.h:
 *
 *     AUTO(guard_end) struct guard guard = { 0 };
 *     TRY(guard_start(&guard, err));
 *     TRY(guard_set(&guard, node, "sync_speed_max", "1000", "system", err));
 *
 * With the node NO_NODE, the attribute is the path of any file in sysfs. Never guard a reshape's sync_max: it
 * must stay where it is.
 */
#pragma once

#include "base/error.h"
#include "base/text.h"

#include <sys/types.h>

/* A child that cleans up if its parent dies. */
struct watchdog {
	pid_t child;     /* 0 until it is started */
	int parent_pipe; /* the child sees it close when the parent dies */
};

/* Of our descriptors the child keeps only one, as its standard output, or with -1 all. */
int watchdog_start(struct watchdog *watchdog, const char *name, int only_fd, void (*clean_up)(void *argument),
		   void *argument);
/* Ends the child, which then cleans nothing up. */
void watchdog_end(struct watchdog *watchdog);

struct guard {
	struct watchdog watchdog;
	int record;
	char *path;
	string_list writes; /* "node identity attribute value" */
};

#define NO_NODE "-"

/* The folder must be in memory, not on an array. Does nothing if the guard is open. */
int guard_open(struct guard *guard, const char *folder, struct error *err);
/* Adds a write. They are made last first, and only while the node is still the same array. */
int guard_defer(struct guard *guard, const char *node, const char *attribute, const char *value,
		struct error *err);
/* Defers restore, unless this attribute has a write already, and then sets the value. */
int guard_set(struct guard *guard, const char *node, const char *attribute, const char *value,
	      const char *restore, struct error *err);
/* Makes and forgets the writes for one attribute; with NULL, for a whole node; with two, all of them.
 * Gives the negative errno of one that failed. */
int guard_restore(struct guard *guard, const char *node, const char *attribute);
/* Forgets them without making them. */
void guard_forget(struct guard *guard, const char *node, const char *attribute);
/* Makes every write that is left, and ends the child. */
void guard_end(struct guard *guard);

/* Makes the writes of guards that died with their owners. Gives the number of such guards. */
size_t guard_sweep(const char *folder);
