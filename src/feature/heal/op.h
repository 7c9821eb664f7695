#pragma once

#include "engine/context.h"
#include "heal/op_locate.h"
#include "heal/plan.h"
#include "heal/sys_hits.h"

struct heal_request {
	const char *array;
	struct locate_request locate;
	string_list distrusted; /* words for members */
	bool partial;
	bool repair;
};

/* The result is 1 if some blocks still differ, and no repair is on its way. */
int op_heal(struct context *context, const struct heal_request *request, struct error *err);

/* Plans the undo of a heal. Gives 1, and no plan, for another kind of record or a stopped array. */
int heal_plan_undo(const struct undo_record *record, struct plan *plan, struct error *err);
/* After an undo, and outside the lock: drops cached copies, and updates the scrub record. */
void heal_note_undone(struct context *context, const struct undo_record *record);

/* The array with its members' lists, whether it runs or is stopped; and what they make unreadable. */
int op_bad_blocks(struct context *context, const char *word, struct array *array, struct hits *lost,
		  struct error *err);
/* The kernel cannot drop an entry, so the array must be stopped. Gives 1 if some are kept. */
int op_clear_bad_blocks(struct context *context, const char *word, bool accept_loss, struct error *err);

/*
 * Reads the members and, unless this is a dry run, records the result. The verb is for errors: "cannot heal
 * ...". Other inspections of the array wait until the location is freed. If its members cannot be compared
 * but data is in doubt, request.may_skip gives a location with nothing but that.
 */
int op_locate(struct context *context, const char *word, const char *verb,
	      const struct locate_request *request, struct location *location, struct error *err);
/* Once more after a heal, which has changed the blocks of the first location. That must not yet be freed. */
int inspect_healed(struct context *context, const struct location *first, struct location *location,
		   struct error *err);
/* The same for what is new since the last time, if there is any. The result is 1 if it read the members. */
int scrub_inspect(struct context *context, const char *word, const struct locate_request *request,
		  struct error *err);
/* Only the kernel's log tells which failed reads md could not correct. This records them, for root. */
void scrub_note_failed_reads(struct context *context, struct array *array);
/*
 * After a rebuild, a repair or a reshape: brings the record of an array with known damage up to date, and
 * reads the array again. It does nothing for a user who may not read the members.
 */
void scrub_settle(struct context *context, struct array *array);

/* Ends the doubt about data that no scrub can judge. */
int op_accept(struct context *context, const char *word, struct error *err);
