/* What the operations of grow/op.h share. */
#pragma once

#include "engine/context.h"
#include "grow/op.h"
#include "grow/op_resize.h"
#include "grow/plan.h"
#include "grow/plan_enlarge.h"
#include "grow/state.h"

/* The facts of the members, and all that it points to. */
struct grow_snapshot {
	struct array array;
	device_list members;
	device_list waiting;
	member_room_list rooms; /* a member is taken to have its wanted size already */
	struct super peer;
	struct bitmap_header bitmap;
	struct member_facts facts;
	struct grow_point point;
};

/* By UUID, once the kernel has made up its mind whether to sync. -ENOENT unless it is running. */
int grow_find_array(const struct uuid *uuid, struct array *array, struct error *err);
/* Fills in the rest, given the array and the devices that wait. */
int grow_snapshot_take(struct grow_snapshot *snapshot, bool has_backup_place, struct error *err);
void grow_snapshot_free(struct grow_snapshot *snapshot);

struct grow_run {
	struct context *context;
	struct grow_job *job;
	bool has_job; /* else there is only a reshape to see through */
	/* It runs only the stages that can be done at once. */
	bool never_waits;
	string_list newcomers; /* agreed to, but not yet added */
	const struct overwrite *overwrite;
	const char *journal;
	uint64_t old_gpt_sectors; /* if a stage has fitted the array's GPT to a smaller size */
};

/* The caller holds the job lock. Gives 1 if work remains. */
int grow_run(struct grow_run *run, struct error *err);
/* The same for a job that converts. */
int conversion_run(struct grow_run *run, struct error *err);
/* How such a job adds a spare. */
struct add_options conversion_options(const struct grow_job *job, struct overwrite overwrite);
/*
 * Unless a reshape is under way: removes the backup, and puts back the log and the GPT. What it cannot do it
 * adds to the error.
 */
void grow_clean_up(const struct grow_run *run, struct error *err);
void grow_remove_backup(const struct grow_job *job, const struct array *array);
/* The goal of staying as the array is, or is becoming, but with the log that the job took off. */
struct goal grow_goal_of_rest(const struct grow_job *job, const struct array *array);

/* Refuses an array that is in use. */
int check_restartable(const struct array *array, struct error *err);
/* Leaves its reshape standing still. */
int restart_held(struct context *context, const struct array *array, const char *backup, bool reversed,
		 struct error *err);
/* Whether it stands at the start of a reshape that must not run before restart_held(). */
bool awaits_restart(const struct array *array);

/* Starts it, and waits until data is moving, or is queued, or all is done. */
int helper_hand_over(const struct uuid *uuid, enum grow_outcome *outcome, struct error *err);

/* What a grow would do, worked out before anything is changed. */
struct proposal {
	const struct grow_request *request;
	struct grow_snapshot snapshot;
	struct device journal;
	struct route route;
	struct array_contents contents;
	struct resize resize;
	struct smart *smarts;
	struct grow_job job;
	struct error backup_trouble;
	struct plan plan;
	enum grow_outcome outcome;
};

/* Fills in the rest, given the request, the snapshot's array and the job's UUID. */
int grow_propose(struct context *context, struct proposal *proposal, struct error *err);
void proposal_free(struct proposal *proposal);
struct resize resize_of(const struct array *array, const struct grow_job *job);
/* The path may be NULL. */
int grow_job_set_key_file(struct grow_job *job, const char *path, struct error *err);
/* Whether the request is one that would lead to this goal. */
bool grow_asks_for(const struct grow_request *request, const struct goal *goal);

int array_contents_measure(const struct array *array, struct array_contents *contents, struct error *err);
/*
 * Refuses as check_fits() does, or else fits a GPT to the new size. That comes before the shrink, as a GPT is
 * valid on a disk that is too large but not on one that is too small. The old size is given only if it is
 * rewritten.
 */
int array_contents_prepare_shrink(struct context *context, const struct array *array, uint64_t sectors,
				  enum cut_rule rule, uint64_t *old_gpt_sectors, struct error *err);

/* Chooses the partitions to enlarge for --size max. The notes say what is left as it is. */
void rooms_gather(const struct array *array, member_room_list *rooms, finding_list *notes);
/* Says if the array could be a good deal larger. */
void grow_note_room(const struct array *array, finding_list *notices);
