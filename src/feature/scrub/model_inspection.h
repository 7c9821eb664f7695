/*
 * The kernel only counts mismatches. An inspection reads the members where it counted, and tells what
 * matters. It is made again whenever md may have written over the evidence.
 */
#pragma once

#include "model/bad_blocks.h"
#include "scrub/model.h"
#include "scrub/model_mismatch.h"

/* What one reading of the members showed. */
struct inspection_update {
	uint64_t stamp;           /* of the array when the reading began */
	uint64_t geometry;        /* likewise */
	mismatch_range_list read; /* the scrub's findings that it covered */
	bool is_complete;         /* it also covered the harmless differences that were known */
	struct inspection found;  /* its unreadable sectors are added to those on record */
	unreadable_list retried;  /* those on record that it tried again */
};

/* Sorts, and joins what touches. Past the limit it joins what lies closest. */
void extents_merge(extent_list *extents, size_t most);

/* The sectors of the array whose data a stretch of the check's span holds or protects. */
void inspection_add_span(extent_list *extents, const struct array *array, uint64_t start, uint64_t length);
/* The same for each of the ranges that is neither located nor healed. */
void inspection_add_unlocated(extent_list *extents, const struct array *array,
			      const mismatch_range_list *ranges);
/* Whether it is being reshaped with bad blocks that no other member can stand in for. */
bool inspection_reshape_meets_loss(const struct array *array);
/* If the array is in a reshape or has had one, its mismatches become doubts. */
void inspection_note_reshape(struct scrub *scrub, const struct array *array);
/* Whether a disk has been lost since the resync was seen to be owed, so that it matters which came first. */
bool inspection_resync_is_in_doubt(const struct scrub *scrub, const struct array *array);
/*
 * The kernel calls a resync done as soon as it lacks the disks for it, and rebuilds from the stale parity.
 * Unless the resync is known to have ended first, any data may then be wrong.
 */
void inspection_note_resync(struct scrub *scrub, const struct array *array, bool has_ended_first,
			    const extent_list *unsynced);
/* Gives new doubts the time, before they are stored. */
void inspection_date_doubts(struct inspection *inspection, int64_t now);
/* The part of scrub_observe() that notes whatever else may have changed the members. */
void inspection_observe(struct scrub *scrub, const struct check_snapshot *snapshot);
/* A new pass replaces the findings. Wrong parity that a rebuild used before it was located is a doubt. */
void inspection_note_new_pass(struct scrub *scrub, const struct array *array);
/* Once a mirror is down to one copy, nothing can tell any more whether a difference lay in a file. */
void inspection_note_lost_copy(struct scrub *scrub, const struct array *array,
			       const struct check_snapshot *snapshot);
/* Whether reading the members now would tell something new, and is possible. */
bool inspection_is_due(const struct scrub *scrub, const struct array *array,
		       const struct check_snapshot *snapshot);
/* False, with nothing changed, if the array is no longer as it was read. */
bool inspection_apply(struct scrub *scrub, const struct array *array, const struct check_snapshot *snapshot,
		      const struct inspection_update *update);
void inspection_update_free(struct inspection_update *update);

/* The member that it is on, or NULL if that has left. */
const struct member *unreadable_member(const struct array *array, const struct unreadable *unreadable);
bool unreadables_hold(const unreadable_list *list, const struct member *member, uint64_t sector);
void unreadables_add(unreadable_list *list, const struct member *member, struct extent sectors);

void unreadables_add_logged(unreadable_list *list, const struct array *array, const struct failed_read *read);

/* Fills array.damage and each member's uncorrected_reads. */
void inspection_describe(const struct scrub *scrub, const struct check_snapshot *snapshot,
			 struct array *array);
