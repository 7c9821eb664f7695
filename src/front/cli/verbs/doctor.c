#include "cli/verb.h"
#include "doctor/view.h"

static void on_fix(const struct doctor_finding *found, bool is_fixed, void *argument)
{
	struct call *call = argument;

	if (!is_fixed)
		show_labelled(&call->out, &call->style, 0, TONE_STRONG,
			      call->context.dry_run ? "Would fix:" : "Fixing:", found->finding.message);
	else if (call->json)
		json_append(json_list(call->json, "fixed"), json_doctor_finding(found));
	else
		text_add(&call->out, "\n");
}

static int run_doctor(struct call *call, struct error *err)
{
	AUTO(doctor_report_free) struct doctor_report doctor = { 0 };
	const bool fixes = option_given(call, "fix");

	if (call->json)
		(void)json_list(call->json, "fixed");
	TRY(fixes ? op_doctor_fix(&call->context, on_fix, call, &doctor, err)
		  : op_doctor_report(&call->context, &doctor, err));
	if (call->json)
		json_add_doctor_report(call->json, &doctor);
	else
		show_doctor_report(&call->out, &call->style, &doctor, !fixes);
	return doctor_count(&doctor, SEVERITY_WARNING, false) ? EXIT_TROUBLE : 0;
}

VERB(doctor) = {
	.name = "doctor",
	.summary = "look for trouble before it comes, and fix what is safe to fix",
	.group = GROUP_RECOVERY,
	.options = OPTIONS({ "fix", .help = "apply the remedies that are safe, so that they last" }),
	.examples = "mdkeep doctor\nmdkeep doctor --fix --dry-run",
	.writes = true,
	.run = run_doctor,
};
