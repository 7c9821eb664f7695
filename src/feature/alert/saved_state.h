/*
 * What the monitor stores: its last look, its faults and its spool. They share a file that is replaced whole,
 * so a change in an array is either still to be found or already spooled, whenever the monitor dies.
 */
#pragma once

#include "alert/router.h"
#include "state/paths.h"

struct saved_state {
	observation_list observations;
	bool other_boot;
	/* The usual file is unreadable, so it is left alone and another is written until the next start. */
	bool is_displaced;
	bool has_other_file; /* that other file has been read, and can go after the next store */
};

/* With nothing stored, both stay empty. After a failure they hold what could be read, and can be stored. */
int saved_state_load(struct saved_state *saved, struct router *router, struct error *err);
/* Lines that make no sense are passed over. Without a memory to fill, only the alerts are taken. */
int saved_state_parse(const char *text, struct saved_state *saved, struct router *router, struct error *err);
NEVER_NULL char *saved_state_text(const observation_list *observations, const struct router *router);
int saved_state_store(const char *text, bool is_displaced, bool has_other_file, struct stored *where,
		      struct error *err);
void saved_state_free(struct saved_state *saved);
