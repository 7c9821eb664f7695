#include "cli/verb.h"
#include "tune/op.h"
#include "tune/view.h"

static int run_tune(struct call *call, struct error *err)
{
	AUTO(tune_survey_free) struct tune_survey survey = { 0 };
	const char *word = call_operand(call, 0);
	const char *config = option_text(call, "config");
	const bool applies = option_given(call, "apply");

	if (applies)
		TRY(op_tune_apply(&call->context, word, config, err));
	if (applies && !call->json)
		return 0;
	TRY(op_tune_survey(&call->context, word, config, &survey, err));

	json_object *list = call->json ? json_list(call->json, "arrays") : NULL;

	list_each (report, &survey.reports) {
		if (list) {
			json_append(list, tuning_json(report));
			continue;
		}
		text_add(&call->out, report == survey.reports.items ? "" : "\n");
		show_tuning(&call->out, &call->style, report);
	}
	if (!list && !survey.reports.count)
		text_add(&call->out, "No array is running.\n");
	return 0;
}

VERB(tune) = {
	.name = "tune",
	.summary = "show each speed setting with advice, or follow the advice",
	.group = GROUP_UPKEEP,
	.operands = OPERANDS({ "ARRAY", VALUE_ARRAY, .optional = true }),
	.options = OPTIONS({ "apply", .help = "set what the advice says" },
			   { "config", 'c', VALUE_FILE,
			     .help = "read this instead of /etc/mdkeep/mdkeep.conf" }),
	.examples = "mdkeep tune\nmdkeep tune data --apply",
	.writes = true,
	.run = run_tune,
};
