/* The ARRAY lines of mdadm.conf that a rename or a destroy changes. */
#pragma once

#include "config/mdadm_conf_edit.h"
#include "engine/context.h"

struct line_changes {
	LIST(struct conf_wanted) wanted;
	string_list strings; /* that the list points to */
};

/* The line may be NULL. One that says to ignore its array stays. */
void line_changes_delete(struct line_changes *changes, const struct conf_array *line);
/* With no changes, it does not read mdadm.conf. */
int line_changes_edit(struct context *context, const struct line_changes *changes, conf_edit_list *edits,
		      struct error *err);
/* The same, as steps of the plan. */
int line_changes_plan(struct context *context, const struct line_changes *changes, struct plan *plan,
		      struct error *err);
void line_changes_free(struct line_changes *changes);
