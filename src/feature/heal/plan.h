/* Rewriting single blocks of the members of a running array. */
#pragma once

#include "model/undo.h"
#include "plan/plan.h"
#include "scrub/model_mismatch.h"

struct heal_options {
	LIST(uint32_t) distrusted; /* slots that no block may be made from */
	bool partial;              /* heal what can be, and leave the rest */
	bool repair;               /* leave the rest to the kernel's repair */
};

/* One command for each member, which takes that one to be wrong. */
void heal_add_distrust_commands(const struct array *array, string_list *commands);
/* Refuses an array that is not safe to write to past md. writes_behind: it has a write-behind backlog. */
int heal_check_array(const struct array *array, bool writes_behind, struct error *err);
/*
 * Adds the steps that make a group agree, given its blocks and the verdict on them. False, with no step
 * added, if neither that nor the options tell how. The blocks are overwritten.
 */
bool plan_heal_block(struct plan *plan, const struct array *array, const struct heal_options *options,
		     const struct bad_row *bad, uint8_t *const *blocks);
/* Words the plan, or refuses with "no-suspect" or "too-many". left holds the blocks not healed. */
int plan_heal_finish(struct plan *plan, const struct array *array, const struct heal_options *options,
		     const bad_row_list *left, bool truncated, struct error *err);

/* Whether the record is of a heal, or of the undoing of one. */
bool undo_is_of_heal(const struct undo_record *record);
/* Adds the steps for one member's blocks that still hold what was written. hashes has what each holds now. */
void plan_unheal_member(struct plan *plan, const struct member *member, const struct saved_device *saved,
			const uint64_t *hashes);
/* Refuses with "data-changed" if there is no step and some block has been overwritten. */
int plan_unheal_finish(struct plan *plan, const struct array *array, const struct undo_record *record,
		       struct error *err);
/* The owners are what lies on the doubtful sectors, in words. */
void plan_accept(const struct array *array, uint64_t sectors, const string_list *owners, struct plan *plan);
