#include "alert/plan.h"

void plan_alert_add(const char *name, const char *path, const char *old, const char *text, struct plan *plan)
{
	if (streq(old, text)) {
		plan_begin(plan, "alert add", "The alert %s is set up so already", name);
		return;
	}
	plan_begin(plan, "alert add", "%s the alert %s", *old ? "Change" : "Add", name);
	step_describe(plan_action(plan, "store"), "Write %s, for root alone", printable(path).text);
	finding_add(&plan->notes, "try-it", strbuf("mdkeep alert test %s", name).text,
		    "Afterwards, see that it arrives:");
}
