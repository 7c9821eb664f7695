/* add, fail and remove. */
#include "cli/verbs/members.h"

#include "engine/gather.h"
#include "pool/op.h"

void add_options_free(struct add_options *options)
{
	strings_free(&options->overwrite.destroy);
}

struct add_options new_disk_options(const struct call *call)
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

bool means_swap(const struct call *call, const struct swap_request *request)
{
	return !option_given(call, "no-partition") && (pool_takes_disk(request) || swap_is_meant(request));
}

int begin_swap(struct call *call, const struct swap_request *request, string_list *nodes, struct error *err)
{
	return (pool_takes_disk(request) ? op_pool_swap : op_swap)(&call->context, request, nodes, err);
}

static int add_whole_disk(struct call *call, const struct swap_request *request, struct error *err)
{
	AUTO(strings_free) string_list nodes = { 0 };
	const bool is_pool = pool_takes_disk(request);
	int worst = 0;

	TRY(begin_swap(call, request, &nodes, err));
	list_each (node, &nodes) {
		const int outcome = call_waits(call) ? call_wait(call, *node, 0, err) : 0;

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
	AUTO(add_options_free) struct add_options options = new_disk_options(call);
	const char *array = call_operand(call, 0);
	struct strbuf group;

	TRY(choose_mode(call, &options.mode, err));
	TRY(gather_group_for_disk(array, call_operand(call, 1), &group, err));

	const struct swap_request request = { group.text, NULL, call_operand(call, 1), false, &options };

	if (means_swap(call, &request))
		return add_whole_disk(call, &request, err);
	TRY(op_add(&call->context, group.text, request.path, &options, err));
	return call_conclude(call, array, err);
}

VERB(add) = {
	.name = "add",
	.summary = "add a disk to fill an empty slot, or as a spare",
	.group = GROUP_MEMBERS,
	.operands = OPERANDS({ "ARRAY", VALUE_ARRAY }, { "DEV", VALUE_DEVICE }),
	.options = OPTIONS(NEW_DISK_OPTIONS,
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
