#include "engine/heartbeat.h"
#include "cli/common.h"

static int run_heartbeat(struct call *call, struct error *err)
{
	struct uuid array;

	if (!uuid_parse(call_operand(call, 0), &array))
		return error_usage(err, "%s is not the UUID of an array",
				   shell_word(call_operand(call, 0)).text);
	return heartbeat_run(&array, err);
}

VERB(heartbeat) = {
	.name = "heartbeat",
	.summary = "tell other hosts that this one runs a shared array; it starts by itself",
	.group = GROUP_SYSTEM,
	.operands = OPERANDS({ "UUID", VALUE_TEXT }),
	.run = run_heartbeat,
};
