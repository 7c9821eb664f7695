#include "cli/common.h"

static int run_wait(struct call *call, struct error *err)
{
	const char *array = call_operand(call, 0);
	const int outcome = call_wait(call, array, option_number(call, "timeout", 0), err);

	TRY(outcome);
	TRY(call_show_array(call, array, err));
	return outcome;
}

VERB(wait) = {
	.name = "wait",
	.summary = "wait for a sync, rebuild, check or reshape to end",
	.group = GROUP_ARRAYS,
	.operands = OPERANDS({ "ARRAY", VALUE_ARRAY }),
	.options = OPTIONS({ "timeout", 't', VALUE_DURATION,
			     .help = "give up after this long, with status 5" }),
	.examples = "mdkeep wait data\nmdkeep wait data --timeout 10min",
	.run = run_wait,
};
