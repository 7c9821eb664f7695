/*
 * What is known of an array's scrubs. A pass covers the array once, in any number of runs of the kernel's
 * check. Positions are the kernel's: sectors of each member, or of the array for RAID10.
 */
#pragma once

#include "verdict/damage.h"
#include "verdict/health.h"

#define SCRUB_MOST_FINDINGS 256
#define SCRUB_MOST_HISTORY 100
#define INSPECTION_MOST_EXTENTS 1024
/* That of every RAID1, as its positions do not depend on its members. */
#define MIRROR_GEOMETRY 1

/* The time by both clocks. */
struct timestamp {
	int64_t seconds;        /* since the epoch */
	uint32_t second_of_day; /* on the wall */
	uint64_t ms;            /* monotonic; it compares only within one boot */
	char boot[40];
};

/* Minutes of the local day. It may pass midnight; equal ends mean always. */
struct window {
	uint32_t opens;
	uint32_t closes;
};

/* A stretch in which the kernel counted mismatches. */
struct mismatch_range {
	uint64_t start;
	uint64_t length;
	uint64_t sectors; /* the count */
	bool healed;
	bool located; /* the inspection has read it */
};

typedef LIST(struct mismatch_range) mismatch_range_list;

struct check_sample {
	uint64_t ms;
	uint64_t position;
	uint64_t mismatches;
};

/* One look at the kernel's check. */
struct check_snapshot {
	char instance[72]; /* differs after a reboot, and each time the array is started */
	uint64_t stamp;    /* differs with that, and whenever a member has joined or left */
	enum sync_action action;
	enum sync_action last_action;
	bool frozen;
	bool degraded;
	bool has_position; /* false while a check is delayed, starting or ending */
	uint64_t sync_min;
	struct check_sample sample;
	uint64_t read_sectors;   /* by one member, ever; 0 if it keeps no count */
	uint64_t cached_sectors; /* of each member, that a check may pass without reading */
};

/* One check of the kernel's. */
struct check_run {
	bool active;
	bool foreign; /* someone else started it */
	bool seen;    /* it has had a position */
	char instance[72];
	uint64_t start;
	uint64_t counted; /* of its mismatches, those that are in the findings */
	struct check_sample first, older, newer, latest;
	uint64_t read_sectors; /* at the latest sample */
};

enum pass_state {
	PASS_NONE,
	PASS_WANTED,  /* runs whenever nothing stands in its way */
	PASS_RESTING, /* its time ran out, or someone stopped the check; the schedule resumes it */
	PASS_PAUSED,  /* until someone resumes it */
};

enum pass_origin {
	PASS_MANUAL,
	PASS_SCHEDULED,
	PASS_ADOPTED,
};

enum pass_outcome {
	PASS_FINISHED,
	PASS_CANCELLED,
	PASS_SUPERSEDED, /* by a reshape */
};

struct pass {
	enum pass_state state;
	enum pass_origin origin;
	int64_t started;
	uint64_t position; /* all below it is checked, and its mismatches are in the findings */
	uint64_t total;
	uint64_t busy_ms;
	mismatch_range_list findings;

	struct window window;
	int64_t rested;   /* since when it rests */
	uint64_t stop_ms; /* when its time runs out in stop_boot, or 0 */
	char stop_boot[40];
	uint32_t misfires; /* checks in a row that ended before they were seen to run */
	struct check_run run;
};

struct past_pass {
	enum pass_outcome outcome;
	enum pass_origin origin;
	int64_t started;
	int64_t ended;
	uint64_t position;
	uint64_t total;
	uint64_t busy_ms;
	uint64_t mismatch_sectors;
};

/* Sectors of a member that md could not read, even after writing them. */
struct unreadable {
	uint64_t disk;   /* see unreadable_member() */
	uint64_t sector; /* from the start of the member */
	uint32_t sectors;
	uint64_t number; /* of the device, which tells it from a successor where there is no serial number */
};

typedef LIST(struct unreadable) unreadable_list;

/* What the members showed when they were last read: see scrub/model_inspection.h. */
struct inspection {
	struct damage damage; /* without what is doubtful */
	uint64_t blocks_hash; /* of the blocks that are stored */
	extent_list exposed;  /* sectors of the array whose data the mismatches make uncertain */
	extent_list doubtful; /* those whose mismatch md has written over */
	int64_t doubted;      /* by when the last of them was known; or 0 */
	unreadable_list unreadable;

	bool owes_resync; /* after an unclean stop; nobody has seen it end */
	bool is_due;      /* a pass has finished since */
	bool disturbed;   /* md may have rebuilt or repaired a member since */
	uint64_t stamp;   /* these two as at the last look */
	enum sync_action last_action;
	char log_boot[40]; /* the last line of the kernel's log that is accounted for */
	uint64_t log_sequence;
};

struct scrub {
	struct uuid uuid;
	int64_t known_since; /* 0 in a record that was never stored */
	uint64_t geometry;   /* to which the positions belong */
	struct pass pass;
	mismatch_range_list findings;   /* of earlier passes */
	LIST(struct past_pass) history; /* oldest first */
	bool unannounced;               /* the end of the last pass has yet to become an event */
	bool left_sync_min;             /* a check of ours left it set, and the next would skip the start */
	struct inspection inspection;

	/* The kernel's count stays until its next check. This one is accounted for. */
	char counted_instance[72];
	uint64_t counted_mismatches;

	uint64_t saved_ms; /* when and where the persistent copy was written */
	uint64_t saved_position;
};

const char *pass_origin_name(enum pass_origin origin);
const char *pass_outcome_name(enum pass_outcome outcome);

/* Where the kernel's check of the array ends. */
uint64_t scrub_span(const struct array *array);
uint64_t scrub_geometry(const struct array *array);
void scrub_begin_pass(struct scrub *scrub, const struct array *array, enum pass_origin origin, int64_t now);
void scrub_end_pass(struct scrub *scrub, enum pass_outcome outcome, int64_t now);
void scrub_rest(struct scrub *scrub, int64_t now);

/* We have asked for a check from the pass's position. The snapshot is from just before. */
void scrub_run_started(struct scrub *scrub, const struct check_snapshot *snapshot);
/* Brings the record up to date with the kernel: progress, an end, or a check of someone else's. */
void scrub_observe(struct scrub *scrub, const struct array *array, const struct check_snapshot *snapshot,
		   int64_t now);
/* We have stopped the check. The snapshot is from just after. */
void scrub_run_stopped(struct scrub *scrub, const struct check_snapshot *snapshot);
/* How soon to look again at a running check. */
uint64_t scrub_interval_ms(const struct scrub *scrub);
/* Narrows each finding whose whole count is explained by the stretches that the kernel logged, in order. */
void mismatch_ranges_narrow(mismatch_range_list *findings, const extent_list *logged);

uint64_t mismatch_ranges_sectors(const mismatch_range_list *findings);
/* The newest word on each part of the array. The caller frees the list. */
mismatch_range_list scrub_known_findings(const struct scrub *scrub);
/* Those of them that are not healed, as the kernel counted. */
uint64_t scrub_open_sectors(const struct scrub *scrub);
/* The kernel's count after a check that the record knows nothing of; else 0. */
uint64_t scrub_stray_sectors(const struct scrub *scrub, const struct check_snapshot *snapshot);
/* Makes that count a finding, as the kernel forgets it when the array stops. False if there is none. */
bool scrub_adopt_stray(struct scrub *scrub, const struct array *array, const struct check_snapshot *snapshot);
void scrub_account_for(struct scrub *scrub, const struct check_snapshot *snapshot);
void scrub_close_findings(struct scrub *scrub);
/* Either may be NULL. */
const struct past_pass *scrub_last_pass(const struct scrub *scrub);
const struct past_pass *scrub_last_full_pass(const struct scrub *scrub);

/* Past the limit, joins the neighbours that lie closest. */
void mismatch_ranges_bound(mismatch_range_list *findings);
void mismatch_ranges_free(mismatch_range_list *findings);
void inspection_free(struct inspection *inspection);
void scrub_free(struct scrub *scrub);
