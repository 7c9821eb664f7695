/* rename, adopt and destroy. */
#include "cli/common.h"
#include "cli/verbs/config.h"
#include "lifecycle/op.h"

static int conclude(struct call *call, const struct uuid *running, struct error *err)
{
	if (!uuid_is_null(running))
		TRY(call_show_array(call, uuid_text(running).text, err));
	show_stale_initramfs(call);
	return 0;
}

static int run_rename(struct call *call, struct error *err)
{
	struct uuid running = { 0 };

	return op_rename(&call->context, call_operand(call, 0), call_operand(call, 1), &running, err)
		       ?: conclude(call, &running, err);
}

VERB(rename) = {
	.name = "rename",
	.summary = "give an array another name",
	.group = GROUP_ARRAYS,
	.operands = OPERANDS({ "ARRAY", VALUE_ARRAY }, { "NAME", VALUE_TEXT }),
	.examples = "mdkeep rename md127 data",
	.writes = true,
	.run = run_rename,
};

static int run_adopt(struct call *call, struct error *err)
{
	struct uuid running = { 0 };

	return op_adopt(&call->context, call_operand(call, 0), option_text(call, "name"), &running, err)
		       ?: conclude(call, &running, err);
}

VERB(adopt) = {
	.name = "adopt",
	.summary = "make another host's array this host's, and start it",
	.group = GROUP_ARRAYS,
	.operands = OPERANDS({ "ARRAY", VALUE_ARRAY }),
	.options = OPTIONS({ "name", .kind = VALUE_TEXT, .value = "NAME",
			     .help = "call it this, in place of its own name" }),
	.examples = "mdkeep adopt oldnas:data\nmdkeep adopt md127 --name archive",
	.writes = true,
	.run = run_adopt,
};

static int run_destroy(struct call *call, struct error *err)
{
	return op_destroy(&call->context, call_operand(call, 0), err)
		       ?: conclude(call, &(struct uuid){ 0 }, err);
}

VERB(destroy) = {
	.name = "destroy",
	.summary = "stop an array, erase its metadata and unlist it",
	.group = GROUP_ARRAYS,
	.operands = OPERANDS({ "ARRAY", VALUE_ARRAY }),
	.examples = "mdkeep destroy old --dry-run",
	.writes = true,
	.run = run_destroy,
};
