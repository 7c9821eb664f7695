#include "cli/common.h"
#include "member/op.h"

static int run_expect(struct call *call, struct error *err)
{
	const char *array = call_operand(call, 0), *count = call_operand(call, 1);
	uint32_t members = 0;

	if (!streq(count, "all") && (!parse_u32(count, &members) || !members))
		return with_hint(error_usage(err, "%s is not a number of members", shell_word(count).text),
				 err, "Give a number from 1 up, or all.");
	TRY(op_expect(&call->context, array, members, err));
	return call_show_array(call, array, err);
}

VERB(expect) = {
	.name = "expect",
	.summary = "say how many members a mirror with spare slots should have",
	.group = GROUP_MEMBERS,
	.operands = OPERANDS({ "ARRAY", VALUE_ARRAY }, { "COUNT", VALUE_TEXT }),
	.examples = "mdkeep expect md9 2\nmdkeep expect md9 all",
	.writes = true,
	.run = run_expect,
};
