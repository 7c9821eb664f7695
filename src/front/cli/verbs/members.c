/* add, fail, remove and replace. */
#include "cli/common.h"
#include "engine/gather.h"
#include "member/op.h"
#include "pool/op.h"

#define NEWCOMER_OPTIONS                                                                                     \
	OVERWRITE_OPTIONS,                                                                                   \
		{ "write-mostly", .help = "read from the new disk only as a last resort (raid1)" },          \
		{ "failfast", .help = "let the new disk fail quickly instead of retrying" },                 \
		{ "no-partition",                                                                            \
		  .help = "use all of a whole disk, though the other members are partitions" },              \
	{                                                                                                    \
		"wait", 'w', .help = "return only when the new disk is filled"                               \
	}

static void add_options_free(struct add_options *options)
{
	strings_free(&options->overwrite.destroy);
}

static struct add_options newcomer_options(const struct call *call)
{
	return (struct add_options){
		.write_mostly = option_given(call, "write-mostly") ? TOGGLE_ON : TOGGLE_KEEP,
		.failfast = option_given(call, "failfast") ? TOGGLE_ON : TOGGLE_KEEP,
		.overwrite = option_overwrite(call),
	};
}

static int choose_mode(const struct call *call, enum add_mode *mode, struct error *err)
{
	static const char *const flags[] = {
		[ADD_RE_ADD] = "re-add", [ADD_SPARE] = "spare", [ADD_JOURNAL] = "journal"
	};

	for (enum add_mode other = ADD_RE_ADD; other <= ADD_JOURNAL; other++) {
		if (!option_given(call, flags[other]))
			continue;
		if (*mode != ADD_ANY)
			return error_usage(err, "--%s cannot go with --%s", flags[*mode], flags[other]);
		*mode = other;
	}
	return 0;
}

/* Waits for the copy, and lets go of the old disk only if the new one has all that it has. */
static int see_through(struct call *call, const char *node, struct error *err)
{
	call->context.watch = replacements_watch;

	int outcome = call_wait(call, node, 0, err);

	TRY(outcome);

	const int is_going_back = op_take_back(&call->context, node, err);

	TRY(is_going_back);
	if (is_going_back)
		TRY(call_wait(call, node, 0, err));
	TRY(op_tend_replacements(&call->context, node, err));
	if (is_going_back || replacement_went_wrong(node))
		outcome = EXIT_TROUBLE;
	return outcome;
}

static bool waits(const struct call *call)
{
	return option_given(call, "wait") && !call->context.dry_run;
}

static bool means_swap(const struct call *call, const struct swap_request *request)
{
	return !option_given(call, "no-partition") && (pool_takes_disk(request) || swap_is_meant(request));
}

static int run_swap(struct call *call, const struct swap_request *request, struct error *err)
{
	AUTO(strings_free) string_list nodes = { 0 };
	const bool is_pool = pool_takes_disk(request);
	int worst = 0;

	TRY((is_pool ? op_pool_swap : op_swap)(&call->context, request, &nodes, err));
	list_each (node, &nodes) {
		const int outcome = !waits(call)   ? 0
				    : request->old ? see_through(call, *node, err)
						   : call_wait(call, *node, 0, err);

		TRY(outcome);
		worst = MAX(worst, outcome);
	}
	if (is_pool)
		return call_show_array(call, call_operand(call, 0), err) ?: worst;
	list_each (node, &nodes)
		TRY(call_show_array(call, *node, err));
	return worst;
}

static int run_add(struct call *call, struct error *err)
{
	AUTO(add_options_free) struct add_options options = newcomer_options(call);
	const char *array = call_operand(call, 0);
	struct strbuf group;

	TRY(choose_mode(call, &options.mode, err));
	TRY(gather_group_for_disk(array, call_operand(call, 1), &group, err));

	const struct swap_request request = { group.text, NULL, call_operand(call, 1), false, &options };

	if (means_swap(call, &request))
		return run_swap(call, &request, err);
	TRY(op_add(&call->context, group.text, request.path, &options, err));
	return call_conclude(call, array, err);
}

VERB(add) = {
	.name = "add",
	.summary = "add a disk to fill an empty slot, or as a spare",
	.group = GROUP_MEMBERS,
	.operands = OPERANDS({ "ARRAY", VALUE_ARRAY }, { "DEV", VALUE_DEVICE }),
	.options = OPTIONS(NEWCOMER_OPTIONS,
			   { "re-add", .help = "only back into its old slot; refuse a full rebuild" },
			   { "spare", .help = "never back into its old slot; treat it as a new disk" },
			   { "journal", .help = "as the write journal, in place of a lost one" }),
	.examples = "mdkeep add data /dev/sdd\nmdkeep add data /dev/sdd --wipe --wait",
	.writes = true,
	.run = run_add,
};

static int change_member(struct call *call, typeof(op_fail) *operation, struct error *err)
{
	const char *array = call_operand(call, 0), *member = call_operand(call, 1);
	struct strbuf group;

	if (word_is_pool(array))
		TRY((operation == op_fail ? op_pool_fail : op_pool_remove)(&call->context, array, member,
									   err));
	else
		TRY(gather_group_of_member(array, member, &group, err)
			    ?: operation(&call->context, group.text, member, err));
	return call_show_array(call, array, err);
}

static int run_fail(struct call *call, struct error *err)
{
	call->context.accepts_loss = option_given(call, "accept-loss");
	return change_member(call, op_fail, err);
}

VERB(fail) = {
	.name = "fail",
	.summary = "stop using a member, unless it holds the last copy",
	.group = GROUP_MEMBERS,
	.operands = OPERANDS({ "ARRAY", VALUE_ARRAY }, { "DEV", VALUE_DEVICE, .is_member = true }),
	.options = OPTIONS(ACCEPT_LOSS_OPTION),
	.examples = "mdkeep fail data /dev/sdb\nmdkeep fail data slot:1 --yes",
	.writes = true,
	.run = run_fail,
};

static int run_remove(struct call *call, struct error *err)
{
	return change_member(call, op_remove, err);
}

VERB(remove) = {
	.name = "remove",
	.summary = "detach a failed, replaced or spare member",
	.group = GROUP_MEMBERS,
	.operands = OPERANDS({ "ARRAY", VALUE_ARRAY }, { "DEV", VALUE_DEVICE, .is_member = true }),
	.examples = "mdkeep remove data /dev/sdb",
	.writes = true,
	.run = run_remove,
};

static int run_cancel(struct call *call, struct error *err)
{
	const char *array = call_operand(call, 0), *old = call_operand(call, 1);
	AUTO(strings_free) string_list groups = { 0 };
	struct strbuf group;

	if (call_operand(call, 2))
		return error_usage(err, "--cancel takes no NEW disk");
	list_each (given, &call->options)
		if (strstr(" wipe destroy write-mostly failfast no-partition whole-disk wait ",
			   strbuf(" %s ", given->spec->name).text))
			return error_usage(err, "--cancel cannot go with --%s", given->spec->name);
	if (old && word_is_pool(array)) {
		groups = gather_groups(array);
		list_each (tier, &groups)
			if (op_cancel_replacement(&call->context, *tier, old, err) == 0)
				return call_show_array(call, array, err);
		return -EPERM;
	}
	if (old) {
		TRY(gather_group_of_member(array, old, &group, err));
		strings_add(&groups, group.text);
	} else {
		groups = gather_groups(array);
	}
	list_each (each, &groups)
		TRY(op_cancel_replacement(&call->context, *each, old, err));
	return call_show_array(call, array, err);
}

static int run_replace(struct call *call, struct error *err)
{
	AUTO(add_options_free) struct add_options options = newcomer_options(call);
	const char *array = call_operand(call, 0);
	struct strbuf group;
	int outcome = 0;

	call->context.accepts_loss = option_given(call, "accept-loss");
	if (option_given(call, "cancel"))
		return run_cancel(call, err);
	if (!call_operand(call, 2))
		return error_usage(err, "replace needs %s", call_operand(call, 1) ? "NEW" : "OLD and NEW");
	if (option_given(call, "whole-disk") && option_given(call, "no-partition"))
		return error_usage(err, "--whole-disk cannot go with --no-partition");

	const struct swap_request whole = { array, call_operand(call, 1), call_operand(call, 2), true,
					    &options };

	if (!option_given(call, "no-partition") && pool_takes_disk(&whole))
		return run_swap(call, &whole, err);
	TRY(gather_group_of_member(array, call_operand(call, 1), &group, err));

	const struct swap_request request = { group.text, call_operand(call, 1), call_operand(call, 2),
					      option_given(call, "whole-disk"), &options };

	if (means_swap(call, &request))
		return run_swap(call, &request, err);
	TRY(op_replace(&call->context, group.text, request.old, request.path, &options, err));
	if (waits(call))
		TRY(outcome = see_through(call, group.text, err));
	TRY(call_show_array(call, array, err));
	return outcome;
}

VERB(replace) = {
	.name = "replace",
	.summary = "swap a member for a new disk, keeping redundancy if it still works",
	.group = GROUP_MEMBERS,
	.operands = OPERANDS({ "ARRAY", VALUE_ARRAY },
			     { "OLD", VALUE_DEVICE, .optional = true, .is_member = true },
			     { "NEW", VALUE_DEVICE, .optional = true }),
	.options = OPTIONS(NEWCOMER_OPTIONS, ACCEPT_LOSS_OPTION,
			   { "whole-disk", .help = "replace all of the disk that OLD is a partition of" },
			   { "cancel",
			     .help = "give up the replacement of OLD, or without OLD all in the array" }),
	.examples = "mdkeep replace data /dev/sdb /dev/sdd\nmdkeep replace data slot:1 /dev/sdd --wait\n"
		    "mdkeep replace data WD-WCC4E1234567 /dev/sdd\nmdkeep replace data --cancel",
	.writes = true,
	.run = run_replace,
};
