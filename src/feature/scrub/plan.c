#include "scrub/plan.h"

static void plan_halt(const char *name, bool cancels, const struct pass *before, struct plan *plan)
{
	plan_begin(plan, "scrub", cancels ? "Cancel the scrub of %s" : "Pause the scrub of %s", name);
	if (cancels || before->state != PASS_PAUSED)
		step_describe(plan_action(plan, "stop-check"), "%s %s its position",
			      before->run.active ? "Stop the kernel's check, and" : "Start no check, and",
			      cancels ? "forget" : "keep");
}

void plan_scrub(const struct array *array, enum scrub_command command, const struct pass *before,
		const struct pass *after, const struct blocker *blocker, struct plan *plan)
{
	const struct strbuf name = printable(array->name);
	const bool halts = command == SCRUB_PAUSE || command == SCRUB_CANCEL;

	if (command == SCRUB_SCHEDULE && (after->state != PASS_WANTED || before->state == PASS_WANTED))
		return;
	plan_about(plan, array);
	if ((halts ? before : after)->state == PASS_NONE) {
		plan_begin(plan, "scrub", "%s has no unfinished scrub", name.text);
	} else if (halts) {
		plan_halt(name.text, command == SCRUB_CANCEL, before, plan);
	} else if (after->run.active) {
		plan_begin(plan, "scrub", "%s is being scrubbed already", name.text);
	} else {
		plan_begin(plan, "scrub", "Scrub %s%s", name.text,
			   command == SCRUB_SCHEDULE ? ", which is due" : "");
		plan->effect = EFFECT_BEGUN;
		step_describe(plan_action(plan, "start-check"),
			      "Have the kernel compare the members, from %s on",
			      after->position ? size_text(BYTES(after->position)).text : "the start");
		if (blocker->kind != BLOCKER_NONE)
			finding_add(&plan->notes, "scrub-waits", NULL, "It waits: %s.", blocker->why.text);
	}
}
