#include "cli/verbs/members.h"
#include "engine/gather.h"
#include "model/drive.h"
#include "pool/op.h"

struct pair {
	const char *old;
	struct strbuf path;
	const struct member *member; /* one that the old word names, if it is attached */
};

/* One command's replacements. */
struct replacing {
	struct call *call;
	struct add_options options;
	LIST(struct pair) pairs;
	array_list arrays; /* as they were before; the pairs point into them */
	string_list nodes; /* of the arrays that have taken a disk */
	bool shows_nodes;  /* a whole disk was partitioned, so they may be others than the one named */
};

static void replacing_free(struct replacing *replacing)
{
	add_options_free(&replacing->options);
	list_clear(&replacing->pairs);
	arrays_free(&replacing->arrays);
	strings_free(&replacing->nodes);
}

/* Waits for the copy, and lets go of the old disk only if the new one has all that it has. */
static int finish_replacement(struct call *call, const char *node, struct error *err)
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

static int replace_pair(struct replacing *replacing, const struct pair *pair, struct error *err)
{
	struct call *call = replacing->call;
	AUTO(strings_free) string_list nodes = { 0 };
	struct swap_request request = { call_operand(call, 0), pair->old, pair->path.text, true,
					&replacing->options };
	struct strbuf group;

	if (!option_given(call, "no-partition") && pool_takes_disk(&request)) {
		TRY(begin_swap(call, &request, &nodes, err));
	} else {
		TRY(gather_group_of_member(request.array, pair->old, &group, err));
		request.array = group.text;
		request.whole_disk = option_given(call, "whole-disk");

		const bool swaps = means_swap(call, &request);

		replacing->shows_nodes |= swaps && !pool_takes_disk(&request);
		TRY(swaps ? begin_swap(call, &request, &nodes, err)
			  : op_replace(&call->context, group.text, pair->old, request.path, request.options,
				       err));
		if (!swaps)
			strings_add(&nodes, group.text);
	}
	list_each (node, &nodes)
		if (!call->context.dry_run && !strings_contain(&replacing->nodes, *node))
			strings_add(&replacing->nodes, *node);
	return 0;
}

static bool still_works(const struct pair *pair)
{
	return pair->member && member_carries_data(pair->member);
}

/* A working member is refused while a slot is empty, though an earlier pair of the command will fill that. */
static int replace_in_turn(struct replacing *replacing, bool working, struct error *err)
{
	const bool is_unfilled =
		replacing->call->context.dry_run && list_any(pair, &replacing->pairs, !still_works(pair));

	list_each (pair, &replacing->pairs) {
		const int result = still_works(pair) == working ? replace_pair(replacing, pair, err) : 0;

		if (result < 0 && !(working && is_unfilled && code_is(err->code, CODE_DEGRADED)))
			return result;
		if (result < 0)
			context_notice(&replacing->call->context, "then", NULL, "Then %s is copied to %s.",
				       printable(pair->old).text, printable(pair->path.text).text);
		*err = (struct error){ 0 };
	}
	return 0;
}

static int copy_working(void *replacing, struct error *err)
{
	return replace_in_turn(replacing, true, err);
}

/* Plans every pair silently, so that a mistake in the last changes nothing. */
static int dry_run_pairs(struct replacing *replacing, struct error *err)
{
	struct context *context = &replacing->call->context;
	struct ui *ui = context->ui, silent = { 0 };
	const bool is_dry = context->dry_run;

	context->ui = &silent;
	context->dry_run = true;

	const int result = replace_in_turn(replacing, false, err) ?: replace_in_turn(replacing, true, err);

	context->ui = ui;
	context->dry_run = is_dry;
	return result;
}

/* Gives the pair its member, and lists the arrays that have a member on that disk. */
static int find_member(struct replacing *replacing, struct pair *pair, string_list *nodes, struct error *err)
{
	AUTO(strings_free) string_list groups = gather_groups(call_operand(replacing->call, 0));

	list_each (array, &replacing->arrays)
		if (!pair->member && list_any(group, &groups, array_is_called(array, *group)) &&
		    gather_member(array, pair->old, &pair->member, IGNORED) == 0 &&
		    array->metadata == METADATA_EXTERNAL)
			return with_hint(
				error_refuse(err, "unsupported",
					     "firmware RAID is degraded for each disk that is replaced"),
				err, "Replace one disk at a time, with --wait.");
	list_each (array, &replacing->arrays)
		if (still_works(pair) && array->metadata == METADATA_NATIVE &&
		    level_is_redundant(array->shape.level) && !array->reshaping &&
		    !strings_contain(nodes, array->node) &&
		    list_any(member, &array->members,
			     member == pair->member || disks_share_drive(&member->disk, &pair->member->disk)))
			strings_add(nodes, array->node);
	return 0;
}

static int check_distinct(const struct pair *pair, const struct pair *other, struct error *err)
{
	struct disk ours, theirs;

	TRY(gather_disk(pair->path.text, &ours, err));
	TRY(gather_disk(other->path.text, &theirs, err));
	if (disks_overlap(&ours, &theirs))
		return error_usage(err, "%s is given as the new disk of two pairs", disk_label(&ours).text);
	if (streq(pair->old, other->old) || (pair->member && pair->member == other->member))
		return error_usage(err, "%s is given as the old disk of two pairs",
				   shell_word(pair->old).text);
	return 0;
}

/*
 * The kernel gives the lowest slot the disk that it got last. So this order keeps each pair together where
 * bind_successors() cannot: if the array could not be frozen, or the kernel refuses to bind a disk.
 */
static int compare_slots(const void *left, const void *right)
{
	const struct pair *a = left, *b = right;

	return COMPARE(still_works(b) ? b->member->slot : 0, still_works(a) ? a->member->slot : 0);
}

static int replace_several(struct replacing *replacing, struct error *err)
{
	struct context *context = &replacing->call->context;
	AUTO(lock_scope_end) struct lock_scope scope = { 0 };
	AUTO(strings_free) string_list nodes = { 0 };

	TRY(lock_scope_begin(context, &scope, err));
	TRY(gather_arrays(&replacing->arrays, err));
	list_each (pair, &replacing->pairs) {
		TRY(find_member(replacing, pair, &nodes, err));
		for (const struct pair *other = replacing->pairs.items; other < pair; other++)
			TRY(check_distinct(pair, other, err));
	}
	list_sort(&replacing->pairs, compare_slots);
	TRY(dry_run_pairs(replacing, err));
	TRY(replace_in_turn(replacing, false, err));
	return op_replace_together(context, &nodes, copy_working, replacing, err);
}

static int read_pairs(struct replacing *replacing, struct error *err)
{
	const struct call *call = replacing->call;

	if (call->operands.count < 3 || call->operands.count % 2 == 0)
		return error_usage(err, "replace needs %s",
				   call_operand(call, 1) ? "a NEW for each OLD" : "OLD and NEW");
	if (option_given(call, "whole-disk") && option_given(call, "no-partition"))
		return error_usage(err, "--whole-disk cannot go with --no-partition");
	for (size_t i = 1; i < call->operands.count; i += 2) {
		const char *new = call_operand(call, i + 1);
		struct disk disk;
		const bool is_named =
			!strchr(new, '/') && gather_disk(new, &disk, IGNORED) == 0 && disk.number;

		*list_add(&replacing->pairs) =
			(struct pair){ call_operand(call, i), strbuf("%s", is_named ? disk.path : new),
				       NULL };
	}
	return 0;
}

static int run_replace(struct call *call, struct error *err)
{
	AUTO(replacing_free) struct replacing replacing = { .call = call, .options = new_disk_options(call) };
	int worst = 0;

	call->context.accepts_loss = option_given(call, "accept-loss");
	if (option_given(call, "cancel"))
		return run_cancel(call, err);
	TRY(read_pairs(&replacing, err));
	TRY(replacing.pairs.count > 1 ? replace_several(&replacing, err)
				      : replace_pair(&replacing, replacing.pairs.items, err));
	list_each (node, &replacing.nodes) {
		const int outcome = call_waits(call) ? finish_replacement(call, *node, err) : 0;

		TRY(outcome);
		worst = MAX(worst, outcome);
	}
	if (!replacing.shows_nodes)
		return call_show_array(call, call_operand(call, 0), err) ?: worst;
	list_each (node, &replacing.nodes)
		TRY(call_show_array(call, *node, err));
	return worst;
}

VERB(replace) = {
	.name = "replace",
	.summary = "swap a member for a new disk, keeping redundancy if it still works",
	.group = GROUP_MEMBERS,
	.operands = OPERANDS({ "ARRAY", VALUE_ARRAY },
			     { "OLD", VALUE_DEVICE, .optional = true, .is_member = true },
			     { "NEW", VALUE_DEVICE, .optional = true },
			     { "OLD NEW", VALUE_DEVICE, .optional = true, .repeats = true,
			       .is_member = true }),
	.options = OPTIONS(NEW_DISK_OPTIONS, ACCEPT_LOSS_OPTION,
			   { "whole-disk", .help = "replace all of the disk that OLD is a partition of" },
			   { "cancel",
			     .help = "give up the replacement of OLD, or without OLD all in the array" }),
	.examples = "mdkeep replace data /dev/sdb /dev/sdd\nmdkeep replace data slot:1 /dev/sdd --wait\n"
		    "mdkeep replace data /dev/sdb /dev/sdf /dev/sdc /dev/sdg\n"
		    "mdkeep replace data WD-WCC4E1234567 /dev/sdd\nmdkeep replace data --cancel",
	.writes = true,
	.run = run_replace,
};
