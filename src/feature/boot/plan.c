#include "boot/plan.h"

void plan_conf_edits(const conf_edit_list *edits, struct plan *plan)
{
	const size_t first = plan->steps.count;
	size_t place = 0;

	while (place < first && plan->steps.items[place].kind != STEP_PREPARE)
		place++;
	list_each (edit, edits) {
		AUTO_FREE char *changes = strings_join(&edit->changes, "; ");

		step_describe(plan_file(plan, edit->file, text_string(&edit->text)), "In %s, %s",
			      printable(edit->file).text, changes);
	}
	plan_move_steps(plan, first, place);
}

void plan_config_save(const conf_edit_list *edits, size_t arrays, struct plan *plan)
{
	plan_begin(plan, "config save", "%s",
		   edits->count ? "Record the arrays in mdadm.conf"
		   : arrays     ? "mdadm.conf is up to date"
				: "No array is running, so there is nothing to save");
	plan_conf_edits(edits, plan);
}

void plan_initramfs(const char *command, struct plan *plan)
{
	plan_begin(plan, "config save", "Rebuild the initramfs");
	step_describe(plan_action(plan, "rebuild-initramfs"), "Run %s", command ?: "its tool");
}
