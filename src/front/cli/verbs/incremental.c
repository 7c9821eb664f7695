#include "assemble/op_incremental.h"

#include "cli/verb.h"

static void show_disk_added(struct call *call, const struct disk_added *disk_added)
{
	static const char *const states[][2] = {
		[DISK_ADDED_TOO_FEW] = { "too-few", "has too few members to start" },
		[DISK_ADDED_UNSAFE] = { "waiting", "is not started yet" },
		[DISK_ADDED_STARTED] = { "started", "has started" },
		[DISK_ADDED_RUNNING] = { "running", "was already running" },
	};
	const struct array_ref *array = &disk_added->array;
	const struct strbuf device = strbuf("/dev/%s", array->node);
	const char *path = array->link[0] ? array->link : device.text;

	if (call->json) {
		json_set_text(call->json, "device", device.text);
		json_set_text(call->json, "path", path);
		json_set_uuid(call->json, "uuid", &array->uuid);
		json_set_text(call->json, "state", states[disk_added->state][0]);
		json_set_bool(call->json, "foreign", disk_added->foreign);
		return;
	}
	if (call->context.dry_run)
		return;
	show_prose(&call->out, &call->style, strbuf("%s %s.", path, states[disk_added->state][1]).text);
	if (disk_added->state == DISK_ADDED_UNSAFE && !disk_added->refusal.kind)
		show_command(&call->out, &call->style, 0,
			     "To wait no longer:", strbuf("mdkeep incremental start %s", array->node).text);
}

static int run_add(struct call *call, struct error *err)
{
	const struct disk_added_request request = {
		.path = call_operand(call, 0),
		.run = option_given(call, "degraded"),
	};
	struct disk_added disk_added;

	TRY(op_incremental(&call->context, &request, &disk_added, err));
	show_disk_added(call, &disk_added);
	*err = disk_added.refusal;
	return err->kind ? -EPERM : 0;
}

static int run_remove(struct call *call, struct error *err)
{
	return op_disk_removed(&call->context, call_operand(call, 0), NULL, err);
}

static int run_start(struct call *call, struct error *err)
{
	const char *array = call_operand(call, 0);

	return op_last_resort(&call->context, array, array != NULL, err);
}

VERB(incremental_add) = {
	.name = "incremental add",
	.summary = "put a device into its array, and start that if it is complete",
	.group = GROUP_SYSTEM,
	.operands = OPERANDS({ "DEV", VALUE_DEVICE }),
	.options = OPTIONS({ "degraded", .help = "start as soon as all the data is there" }),
	.writes = true,
	.run = run_add,
};

VERB(incremental_remove) = {
	.name = "incremental remove",
	.summary = "take an unplugged device out of its array",
	.group = GROUP_SYSTEM,
	.operands = OPERANDS({ "DEV", VALUE_DEVICE }),
	.writes = true,
	.run = run_remove,
};

VERB(incremental_start) = {
	.name = "incremental start",
	.summary = "stop waiting for absent members, and start degraded",
	.group = GROUP_SYSTEM,
	.operands = OPERANDS({ "ARRAY", VALUE_ARRAY, .optional = true }),
	.writes = true,
	.run = run_start,
};
