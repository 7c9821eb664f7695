/* Locating and healing mismatches, and bad-block lists. */
#include "base/units.h"
#include "cli/verb.h"
#include "engine/gather.h"
#include "heal/op.h"
#include "heal/view.h"
#include "view/progress.h"

static void on_progress(void *call, uint64_t done_sectors, uint64_t total_sectors)
{
	call_progress(call, &(struct progress){ .label = strbuf("reading"),
						.done_bytes = BYTES(done_sectors),
						.total_bytes = BYTES(total_sectors) });
}

static struct locate_request locate_request_of(struct call *call)
{
	return (struct locate_request){ .scope = option_given(call, "full") ? LOCATE_ALL : LOCATE_USUAL,
					.progress = on_progress,
					.argument = call };
}

/* A RAID50 or RAID60 has its redundancy in its groups. */
static int refuse_nested(const struct call *call, struct error *err)
{
	const char *word = call_operand(call, 0);
	AUTO(strings_free) string_list groups = gather_groups_or_volumes(word);
	AUTO_FREE char *names = strings_join(&groups, " ");

	if (groups.count < 2)
		return 0;
	return with_hint(error_refuse(err, "nested", "%s is made of other arrays", shell_word(word).text),
			 err, "Run this for each of them: %s", names);
}

static int run_locate(struct call *call, struct error *err)
{
	AUTO(location_free) struct location location = { 0 };
	struct locate_request request = locate_request_of(call);

	request.may_skip = true;
	TRY(refuse_nested(call, err));
	TRY(op_locate(&call->context, call_operand(call, 0), "compare the members of", &request, &location,
		      err));
	call_progress(call, NULL);
	location_unlock(&location);
	locate_owners(&location, !option_given(call, "no-files"));
	locate_signs(&location);
	if (call->json)
		json_add_location(call->json, &location);
	else
		show_location(&call->out, &call->style, &location);
	return location.mismatches.count ? EXIT_TROUBLE : 0;
}

static int run_heal(struct call *call, struct error *err)
{
	AUTO(strings_free) string_list distrusted = option_list(call, "distrust");
	const struct heal_request request = {
		.array = call_operand(call, 0),
		.locate = locate_request_of(call),
		.distrusted = distrusted,
		.partial = option_given(call, "partial"),
		.repair = option_given(call, "kernel-repair"),
	};
	const int result = refuse_nested(call, err) ?: op_heal(&call->context, &request, err);

	return result > 0 ? EXIT_TROUBLE : result;
}

static int run_accept(struct call *call, struct error *err)
{
	return refuse_nested(call, err) ?: op_accept(&call->context, call_operand(call, 0), err);
}

static int run_bad_blocks(struct call *call, struct error *err)
{
	AUTO(array_free) struct array array = { 0 };
	AUTO(hits_free) struct hits lost = { 0 };
	const char *word = call_operand(call, 0);

	TRY(refuse_nested(call, err));
	if (option_given(call, "clear")) {
		const int kept =
			op_clear_bad_blocks(&call->context, word, option_given(call, "accept-loss"), err);

		return kept > 0 ? EXIT_TROUBLE : kept;
	}
	if (option_given(call, "accept-loss"))
		return error_usage(err, "--accept-loss goes with --clear");
	TRY(op_bad_blocks(&call->context, word, &array, &lost, err));
	if (call->json)
		json_add_bad_blocks(call->json, &array, &lost);
	else
		show_bad_blocks(&call->out, &call->style, &array, &lost);
	if (list_any(member, &array.members, member->bad_blocks.count))
		return EXIT_TROUBLE;
	return 0;
}

#define FULL_OPTION                                                                                          \
	{                                                                                                    \
		"full", .help = "read the whole array, not only where a scrub found something"               \
	}

VERB(scrub_locate) = {
	.name = "scrub locate",
	.summary = "show each mismatch, the member at fault, and the files that it hits",
	.group = GROUP_UPKEEP,
	.operands = OPERANDS({ "ARRAY", VALUE_ARRAY }),
	.options = OPTIONS(FULL_OPTION,
			   { "no-files", .help = "do not search filesystems for the names of files" }),
	.examples = "mdkeep scrub locate data",
	.paged = true,
	.run = run_locate,
};

VERB(scrub_heal) = {
	.name = "scrub heal",
	.summary = "rewrite the blocks that are at fault, from the other members",
	.group = GROUP_UPKEEP,
	.operands = OPERANDS({ "ARRAY", VALUE_ARRAY }),
	.options = OPTIONS(FULL_OPTION,
			   { "partial", .help = "heal the blocks that have a suspect, and leave the rest" },
			   { "distrust", .kind = VALUE_DEVICE, .repeats = true,
			     .help = "take this member to be wrong, and make no block from it" },
			   { "kernel-repair",
			     .help = "have the kernel make the rest agree, right or wrong" }),
	.examples = "mdkeep scrub heal data --dry-run\nmdkeep scrub heal data --distrust /dev/sdc1",
	.writes = true,
	.run = run_heal,
};

VERB(scrub_accept) = {
	.name = "scrub accept",
	.summary = "name the data that may be wrong for good, and stop warning of it",
	.group = GROUP_UPKEEP,
	.operands = OPERANDS({ "ARRAY", VALUE_ARRAY }),
	.examples = "mdkeep scrub accept data",
	.writes = true,
	.run = run_accept,
};

VERB(scrub_bad_blocks) = {
	.name = "scrub bad-blocks",
	.summary = "show the members' bad-block lists, or test and clear them",
	.group = GROUP_UPKEEP,
	.operands = OPERANDS({ "ARRAY", VALUE_ARRAY }),
	.options = OPTIONS(
		{ "clear",
		  .help = "on a stopped array: rewrite and test the sectors, and drop their entries" },
		{ "accept-loss", .help = "also where no good copy is left: use whatever the sectors hold" }),
	.examples = "mdkeep scrub bad-blocks data\nmdkeep stop data && mdkeep scrub bad-blocks data --clear",
	.writes = true,
	.run = run_bad_blocks,
};
