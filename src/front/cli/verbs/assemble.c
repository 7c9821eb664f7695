/* assemble and stop. */
#include "assemble/op.h"
#include "cli/common.h"
#include "lifecycle/op.h"
#include "pool/op.h"

static void request_free(struct assemble_request *request)
{
	strings_free(&request->devices);
}

static int assemble_all(struct call *call, const struct assemble_request *request, struct error *err)
{
	struct assemble_tally tally = { 0 };

	if (request->options.force)
		return with_hint(error_usage(err, "--force cannot go with --all"), err,
				 "Force one array at a time, after a look at the plan: "
				 "mdkeep assemble ARRAY --force --dry-run");

	const int result = op_assemble_all(&call->context, request, true, &tally, err);

	op_pools_activate(&call->context, true);
	if (call->json) {
		json_set_u64(call->json, "started", tally.started);
		json_set_u64(call->json, "already_running", tally.running);
		json_set_u64(call->json, "failed", tally.failed);
	} else if (result >= 0 && !tally.started && !tally.running) {
		text_add(&call->out, "No array was found to start.\n");
	}
	return result;
}

static int run_assemble(struct call *call, struct error *err)
{
	AUTO(request_free) struct assemble_request request = {
		.target = call_operand(call, 0),
		.options = {
			.degraded = option_given(call, "degraded"),
			.force = option_given(call, "force"),
			.forgets_block_size = option_given(call, "forget-block-size"),
			.mode = option_given(call, "read-only") ? START_READ_ONLY : START_WRITABLE,
			.restart = { .backup_file = option_text(call, "backup-file"),
				     .without_backup = option_given(call, "without-backup") },
		},
	};

	if (option_given(call, "layout"))
		TRY(layout_parse(LEVEL_RAID0, option_text(call, "layout"), &request.options.raid0_layout,
				 err));
	if (option_given(call, "all"))
		return assemble_all(call, &request, err);
	request.devices = member_paths(&call->operands, 1);
	TRY(op_assemble_any(&call->context, &request, err));
	if (word_is_pool(request.target))
		return call_show_array(call, request.target, err);
	return call->subject[0] ? call_show_array(call, call->subject, err) : 0;
}

VERB(assemble) = {
	.name = "assemble",
	.summary = "start a stopped array from its members",
	.group = GROUP_ARRAYS,
	.operands = OPERANDS({ "ARRAY", VALUE_ARRAY },
			     { "DEV", VALUE_DEVICE, .optional = true, .repeats = true }),
	.options = OPTIONS(
		{ "all", 'a', .help = "every array that can be found", .replaces_operands = true },
		{ "degraded", .help = "start even without a member that it had when it last ran" },
		{ "read-only", 'r', .help = "start it so that nothing is written, and no sync runs" },
		{ "force", .help = "take stale members back, or start dirty and degraded" },
		{ "backup-file", .kind = VALUE_FILE, .help = "the backup of its reshape, if it has moved" },
		{ "without-backup", .help = "start though that backup is lost, with wrong data in one part" },
		{ "forget-block-size", .help = "make it fit for kernels before Linux 6.19" },
		{ "layout", .kind = VALUE_CHOICE, .value = "LAYOUT", .choices = "original alternate",
		  .help = "original or alternate, for an old raid0 that records none" }),
	.examples = "mdkeep assemble data\nmdkeep assemble --all\n"
		    "mdkeep assemble data /dev/sdb1 /dev/sdc1 --degraded --read-only",
	.writes = true,
	.run = run_assemble,
};

static int stop_one(struct call *call, const char *word, struct error *err)
{
	const int result = op_stop_any(&call->context, word, err);

	if (result != -ENOENT || !code_is(err->code, CODE_NO_SUCH_ARRAY) ||
	    !array_is_known(&call->context, word))
		return result;
	text_addf(&call->out, "%s is not running.\n", printable(word).text);
	return 0;
}

static int run_stop(struct call *call, struct error *err)
{
	if (!option_given(call, "all"))
		return stop_one(call, call_operand(call, 0), err);
	op_pools_activate(&call->context, false);
	TRY(op_stop_all(&call->context, err));
	if (!call->subject[0])
		text_add(&call->out, "No array is running.\n");
	return 0;
}

VERB(stop) = {
	.name = "stop",
	.summary = "stop an array; its data stays on the members",
	.group = GROUP_ARRAYS,
	.operands = OPERANDS({ "ARRAY", VALUE_ARRAY }),
	.options = OPTIONS({ "all", 'a', .help = "every array, upper ones first",
			     .replaces_operands = true }),
	.examples = "mdkeep stop data\nmdkeep stop --all",
	.writes = true,
	.run = run_stop,
};
