/* Watching the kernel's check. */
#pragma once

#include "base/error.h"
#include "scrub/model.h"

struct timestamp timestamp_now(void);
/* A negative errno if the array has stopped, or has a level that the kernel does not check. */
int check_snapshot(const struct array *array, struct check_snapshot *snapshot);
/* Sleeps for the given time; a signal or an event of any array ends it and gives true. Fork-safe. */
bool check_await(uint64_t milliseconds);
/* Where the kernel logged mismatches in the latest check of a RAID4, 5 or 6, in order. It logs only some. */
extent_list check_logged(const char *node);
/* A number that changes with each write to a member; 0 if one is in flight, or there is no count. */
uint64_t check_write_mark(const struct array *array);
/* Waits until the array and each member have finished as many requests as they have in flight now. */
void check_await_writes(const struct array *array);
/* Adds the reads that md has logged as not corrected, since the inspection last saw the log. */
void check_note_failed_reads(const struct array *array, struct inspection *inspection);

/* The kernel is still putting away a check when it first reads as idle. */
#define CHECK_BUSY_TIMEOUT_MS 2000

/* One of the attributes that start and stop a check. With waits, "busy" is waited out for that long. */
int check_set(const struct array *array, const char *attribute, const char *value, bool waits,
	      struct error *err);
