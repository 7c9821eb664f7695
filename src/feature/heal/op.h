#pragma once

#include "heal/op_inspect.h"
#include "heal/plan.h"

struct heal_request {
	const char *array;
	struct locate_request locate;
	string_list distrusted; /* words for members */
	bool partial;
	bool repair;
};

/* The result is 1 if some blocks still differ, and no repair is on its way. */
int op_heal(struct context *context, const struct heal_request *request, struct error *err);

/* The plan that undoes a heal. Gives 1, and no plan, if the record is of something else or its array is
 * stopped. */
int heal_plan_undo(const struct undo_record *record, struct plan *plan, struct error *err);
/* After an undo, and outside any turn: drops cached copies, and has the scrub record show what differs now.
 */
void heal_note_undone(struct context *context, const struct undo_record *record);
