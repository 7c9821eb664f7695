#include "lifecycle/op_lines.h"

#include "boot/plan.h"

void line_changes_delete(struct line_changes *changes, const struct conf_array *line)
{
	if (line && line->has_uuid && !line->ignore)
		*list_add(&changes->wanted) = (struct conf_wanted){ .path = line->path ?: "",
								    .uuid = line->uuid,
								    .is_unwanted = true };
}

int line_changes_edit(struct context *context, const struct line_changes *changes, conf_edit_list *edits,
		      struct error *err)
{
	if (!changes->wanted.count)
		return 0;
	return mdadm_conf_plan_save(context->config_source, changes->wanted.items, changes->wanted.count,
				    edits, err);
}

int line_changes_plan(struct context *context, const struct line_changes *changes, struct plan *plan,
		      struct error *err)
{
	AUTO(conf_edits_free) conf_edit_list edits = { 0 };

	TRY(line_changes_edit(context, changes, &edits, err));
	plan_conf_edits(&edits, plan);
	return 0;
}

void line_changes_free(struct line_changes *changes)
{
	list_clear(&changes->wanted);
	strings_free(&changes->strings);
}
