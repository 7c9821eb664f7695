#include "cli/verb.h"
#include "engine/gather.h"
#include "pool/op.h"
#include "rescue/view.h"

#include <sys/stat.h>

/* An md device may be the array that is meant, or one of several members of it. */
static bool names_array(const struct call *call)
{
	const char *word = call_operand(call, 0), *next = call_operand(call, 1);
	struct stat status;

	if (!word)
		return false;
	if (after_prefix(word, "/dev/md"))
		return !next || !after_prefix(next, "/dev/md");
	return stat(word, &status) == 0 ? !S_ISREG(status.st_mode) && !S_ISBLK(status.st_mode)
					: !strchr(word, '/');
}

static int check_options(const struct call *call, struct error *err)
{
	const bool tries = option_given(call, "try"), aborts = option_given(call, "abort");

	if (tries + aborts + option_given(call, "commit") > 1)
		return error_usage(err, "--try, --commit and --abort exclude each other");
	if (!tries && (option_given(call, "fsck") || option_given(call, "overlay-dir")))
		return error_usage(err, "--fsck and --overlay-dir go with --try");
	if (option_given(call, "plan") &&
	    (!option_number(call, "plan", 0) || !(tries || option_given(call, "commit"))))
		return error_usage(err, "--plan takes a number from 1, and goes with --try or --commit");
	if (option_given(call, "infer") && call->operands.count <= names_array(call))
		return error_usage(err, "--infer needs the devices");
	return 0;
}

static char *own_words(const struct call *call)
{
	struct text words = { 0 };

	text_add(&words, "mdkeep rescue");
	list_each (operand, &call->operands) {
		text_add(&words, " ");
		text_add_shell_word(&words, *operand);
	}
	text_add(&words, option_given(call, "infer") ? " --infer" : "");
	return text_take(&words);
}

static int run_trial(struct call *call, const struct rescue_request *request,
		     const struct rescue_report *report, struct error *err)
{
	AUTO(trial_free) struct trial trial = { 0 };

	TRY(op_rescue_try(&call->context, request, report, &trial, err));
	if (call->context.dry_run)
		return 0;
	if (call->json)
		json_set(call->json, "trial", json_trial(&trial));
	else
		show_trial(&call->out, &call->style, &trial);
	return trial_found_trouble(&trial) ? EXIT_TROUBLE : 0;
}

static int advise_on_pool(struct call *call, const struct strbuf *tier)
{
	if (tier->text[0] && !call->context.dry_run)
		context_notice(&call->context, "pool",
			       strbuf("mdkeep assemble %s", shell_word(call_operand(call, 0)).text).text,
			       "That was one tier. Start the pool; if another tier will not start, rescue it "
			       "again.");
	return 0;
}

/* The first word may be an array or a disk, so the parser has left it as it is. */
static void find_first_disk(struct call *call)
{
	AUTO(array_free) struct array array = { 0 };
	const char *word = call_operand(call, 0);
	struct disk disk;

	if (!word || strchr(word, '/') || gather_disk(word, &disk, IGNORED) < 0 ||
	    !streq(word, disk.serial) || gather_array(word, &array, IGNORED) == 0)
		return;
	free(call->operands.items[0]);
	call->operands.items[0] = xstrdup(disk.path);
}

static int run_rescue(struct call *call, struct error *err)
{
	find_first_disk(call);

	const size_t skipped = names_array(call);
	const struct strbuf tier =
		skipped ? pool_tier_in_need(&call->context, call_operand(call, 0)) : (struct strbuf){ 0 };
	const struct rescue_request request = {
		.array = tier.text[0] ? tier.text
			 : skipped    ? call_operand(call, 0)
				      : NULL,
		.devices = { skipped ? call->operands.items + 1 : call->operands.items,
			     call->operands.count - skipped, 0 },
		.plan = (size_t)option_number(call, "plan", 0),
		.infers = option_given(call, "infer"),
		.runs_fsck = option_given(call, "fsck"),
		.overlay_directory = option_text(call, "overlay-dir"),
	};
	AUTO(rescue_report_free) struct rescue_report report = { 0 };
	AUTO_FREE char *command = option_given(call, "try") ? NULL : own_words(call);

	TRY(check_options(call, err));
	if (option_given(call, "abort"))
		return op_rescue_abort(&call->context, err);
	if (option_given(call, "commit"))
		return op_rescue_commit(&call->context, &request, err) ?: advise_on_pool(call, &tier);
	TRY(op_rescue_study(&call->context, &request, &report, err));
	if (call->json)
		json_add_rescue(call->json, &report);
	else
		show_rescue(&call->out, &call->style, &report, command);
	if (option_given(call, "try"))
		return run_trial(call, &request, &report, err);

	bool is_hopeless = false;

	list_each (rescue, &report.cases) {
		if (rescue->recoveries.count)
			return 0;
		is_hopeless |= rescue->outlook == PROGNOSIS_HOPELESS;
	}
	return is_hopeless ? EXIT_TROUBLE : 0;
}

VERB(rescue) = {
	.name = "rescue",
	.summary = "find ways to recover an array that will not start",
	.group = GROUP_RECOVERY,
	.operands = OPERANDS({ "ARRAY", VALUE_ARRAY, .optional = true },
			     { "DEV", VALUE_DEVICE, .optional = true, .repeats = true }),
	.options = OPTIONS({ "try", .help = "start a plan on overlays, which writes nothing to the devices" },
			   { "commit", .help = "apply a plan to the devices, and start the array" },
			   { "abort", .help = "end the trial" },
			   { "plan", 0, VALUE_COUNT, .value = "NUMBER",
			     .help = "this plan, not the first or the one on trial" },
			   { "fsck", .help = "check the trial's filesystem, read-only" },
			   { "infer", .help = "pass over all superblocks and records, and go by the data" },
			   { "overlay-dir", 0, VALUE_FILE, .value = "DIR",
			     .help = "keep what is written to the trial here, not in memory" }),
	.examples = "mdkeep rescue data\nmdkeep rescue data --try --fsck\nmdkeep rescue --commit\nmdkeep "
		    "rescue /dev/sdb /dev/sdc disk3.img",
	.writes = true,
	.run = run_rescue,
};
