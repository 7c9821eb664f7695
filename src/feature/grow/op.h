/* Changing an array's shape, size or log. Arrays are named as gather_array() takes them. */
#pragma once

#include "engine/context.h"
#include "engine/job.h"
#include "grow/plan_goal.h"
#include "verdict/report.h"

enum grow_outcome {
	GROW_NOTHING, /* it was so already, or this is a dry run */
	GROW_DONE,    /* but perhaps for a resync or rebuild */
	GROW_MOVING,
	GROW_QUEUED, /* behind a sync of this array, or of another on its disks */
};

/* Does what can be done at once, and leaves the rest to a helper. */
int op_grow(struct context *context, const char *word, const struct grow_request *request,
	    enum grow_outcome *outcome, struct error *err);

struct conversion_request {
	enum checksum_mode mode;
	const char *spare; /* a disk to add first; or NULL */
	struct overwrite overwrite;
	bool despite_initramfs;
};

/* Gives the members checksums of that mode, or none. It is a grow to all that follows. */
int op_convert(struct context *context, const char *word, const struct conversion_request *request,
	       enum grow_outcome *outcome, struct error *err);
/* Resumes a reshape that is stalled, or the rest of a plan. The backup file may be NULL. */
int op_grow_continue(struct context *context, const char *word, const char *backup_file,
		     enum grow_outcome *outcome, struct error *err);
/* The same in this process, to the end. It stops early, and safely, at SIGTERM. */
int op_grow_run(struct context *context, const char *word, const char *backup_file, struct error *err);
/* Reverts a reshape. The array is stopped for a moment, so it must not be in use. */
int op_grow_revert(struct context *context, const char *word, enum grow_outcome *outcome, struct error *err);
/* Forgets the stages that have not begun. */
int op_grow_cancel(struct context *context, const char *word, struct error *err);
/* Hides all past the size, or with GROW_SIZE_MAX nothing, until the array stops, to try a smaller size. */
int op_set_array_size(struct context *context, const struct array *array, uint64_t sectors,
		      bool *has_refitted_gpt, struct error *err);
/* Waits until every stage is done, and fails if one cannot be. Gives 1 if it had to wait. */
int op_grow_wait(struct context *context, const char *word, struct error *err);

/* Whether the path's storage rests on the array, however indirectly. */
bool array_holds_path(const struct array *array, const char *path);
/* Whether it is the array, and not its helper, that keeps a grow from going on. */
bool grow_is_at_fault(const struct array *array);
/*
 * Makes a rebuild safe after any program's reshape. The second snapshot is the same array during its reshape,
 * or empty if nobody saw that.
 */
int reshape_conclude(struct context *context, struct array *array, const struct array *reshaping,
		     struct error *err);
int grow_refuse_blocked(const struct array *array, const struct strbuf *problem, struct error *err);
/* Says which grows have stalled, and which have steps to come. */
void grow_add_to_report(struct report *report);
