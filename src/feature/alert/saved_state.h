/*
 * What the monitor stores: its last look, its faults and its spool. They share a file that is replaced whole,
 * so a change in an array is either still to be found or already spooled, whenever the monitor dies.
 */
#pragma once

#include "alert/router.h"
#include "state/paths.h"

struct memory {
	observation_list observations;
	bool other_boot;
	/* The usual file could not be read, so it is left alone and another is written until the next start.
	 */
	bool is_displaced;
	bool has_leftover; /* that other file has been read, and can go after the next store */
};

/* With nothing stored, both stay empty. After a failure they hold what could be read, and can be stored. */
int memory_load(struct memory *memory, struct desk *desk, struct error *err);
/* Lines that make no sense are passed over. Without a memory to fill, only the alerts are taken. */
int memory_parse(const char *text, struct memory *memory, struct desk *desk, struct error *err);
NEVER_NULL char *memory_text(const observation_list *observations, const struct desk *desk);
int memory_store(const char *text, bool is_displaced, bool has_leftover, struct stored *where,
		 struct error *err);
void memory_free(struct memory *memory);
