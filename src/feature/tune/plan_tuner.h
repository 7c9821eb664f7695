/* The tuner turns snapshots of the arrays into changes of their knobs. See docs/internals/tuner.md. */
#pragma once

#include "tune/plan_advice.h"

enum change_kind {
	CHANGE_SET,
	CHANGE_RESTORE,
	CHANGE_TRIM,  /* write the same value, at which the kernel frees what it has added by itself */
	CHANGE_YIELD, /* someone else has set it: write nothing, now or later */
};

struct tune_change {
	const struct array *array;
	enum knob knob;
	enum change_kind kind;
	uint64_t from;
	uint64_t to;
	uint64_t original; /* what a stop must put back; a speed goes back to the system's */
	struct strbuf why;
};

/* What the tuner knows of one knob. */
struct knob_hold {
	uint64_t written; /* last; 0 if nothing is to be restored */
	uint64_t original;
	bool is_foreign; /* set by someone else */
	uint64_t retry_ms;
};

struct disk_watch {
	dev_t number;
	int64_t neighbours; /* the most that each count can have been without any new use */
	int64_t direct;
	bool has_sectors;
	uint64_t sectors; /* at measured_ms */
};

struct sync_control {
	enum sync_action action; /* SYNC_IDLE while none runs */
	uint64_t started_ms;
	uint64_t position_sectors;
	LIST(struct disk_watch) disks;
	uint64_t measured_ms;
	uint64_t disk_speed; /* the best seen while a sync ran freely */

	uint64_t active_since_ms; /* since then, every look has found requests; or 0 */
	uint64_t active_requests;
	uint64_t used_ms;    /* the last sign of applications; 0 if none */
	bool used_elsewhere; /* it was on the disks, not the array */
	uint64_t quiet_ms;   /* of quiet, before the throttle ends */
	uint64_t released_ms;
	uint64_t burst_ms; /* the last work that was too short to be load, if such work caused a throttle */

	uint64_t limit; /* 0 unless it is held back */
	uint64_t held_ms;
	uint64_t cause_ms; /* when the load began that it is held for */
	uint64_t held_sectors;
};

struct cache_control {
	uint64_t wanted;
	uint64_t written_ms;   /* the last sign of writes */
	uint64_t saturated_ms; /* the cache was last the limit */
	uint64_t peak;         /* of entries in use since calm_ms */
	uint64_t calm_ms;
	uint64_t quiet_ms; /* of calm, before it shrinks */
	uint64_t shrunk_ms;
	uint64_t trimmed_ms;
};

struct tuned_array {
	char node[DISK_NAME_BYTES];
	struct uuid uuid;
	struct knob_hold holds[KNOBS];
	bool hardware_is_set;

	uint64_t seen_ms; /* the look before this one; 0 if there was none */
	uint64_t requests;
	uint64_t writes;

	struct sync_control sync;
	struct cache_control cache;
};

/* A zeroed one has seen nothing. */
struct tuner {
	LIST(struct tuned_array) arrays; /* in the order of the last scene */
	uint64_t pressed_ms;             /* memory was last short; 0 once that is over */
};

struct tune_decision {
	LIST(struct tune_change) changes; /* in the order in which to make them */
	uint64_t next_ms;                 /* until the next look; 0 if only an event can call for one */
	bool awaits_writes;               /* a first write to a parity array calls for one too */
};

struct tune_decision tuner_step(struct tuner *tuner, const struct tune_scene *scene);
/* Tells it what the knob read after a change was tried. One that is not reported is proposed again. */
void tuner_confirm(struct tuner *tuner, const struct tune_change *change, uint64_t value, uint64_t now_ms);
/* NULL if it is not among the last scene's. */
struct tuned_array *tuner_find(const struct tuner *tuner, const char *node);
void tune_decision_free(struct tune_decision *decision);
void tuner_free(struct tuner *tuner);
