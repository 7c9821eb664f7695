/* pause and resume. */
#include "cli/common.h"
#include "engine/gather.h"
#include "member/op.h"

static int set_paused(struct call *call, bool pauses, struct error *err)
{
	AUTO(strings_free) string_list groups = gather_groups_or_volumes(call_operand(call, 0));

	list_each (group, &groups)
		TRY(op_pause(&call->context, *group, pauses, err));
	return call_show_array(call, call_operand(call, 0), err);
}

static int run_pause(struct call *call, struct error *err)
{
	return set_paused(call, true, err);
}

VERB(pause) = {
	.name = "pause",
	.summary = "hold a rebuild or resync where it is",
	.group = GROUP_MEMBERS,
	.operands = OPERANDS({ "ARRAY", VALUE_ARRAY }),
	.examples = "mdkeep pause data",
	.writes = true,
	.run = run_pause,
};

static int run_resume(struct call *call, struct error *err)
{
	return set_paused(call, false, err);
}

VERB(resume) = {
	.name = "resume",
	.summary = "let a paused rebuild or resync go on",
	.group = GROUP_MEMBERS,
	.operands = OPERANDS({ "ARRAY", VALUE_ARRAY }),
	.examples = "mdkeep resume data",
	.writes = true,
	.run = run_resume,
};
