/* Starting, stopping and showing scrubs. */
#include "base/units.h"
#include "cli/verb.h"
#include "os/clock.h"
#include "scrub/config.h"
#include "scrub/op_follow.h"
#include "scrub/view.h"

#include <signal.h>

static void show_run(struct call *call, const struct scrub_run *run)
{
	json_object *list = call->json ? json_list(call->json, "scrubs") : NULL;

	list_each (status, &run->statuses) {
		const struct scrub_policy policy = scrub_policy_for(&run->settings, &status->array);

		if (list)
			json_append(list, json_scrub(status, &policy, clock_seconds()));
		else
			show_scrub(&call->out, &call->style, status, &policy, clock_seconds());
	}
}

static void on_progress(void *call, const struct scrub_status *status)
{
	struct progress progress = scrub_progress_of(status);

	progress.label = strbuf("scrub of %s", printable(status->array.name).text);
	call_progress(call, &progress);
}

static void on_locating(void *call, uint64_t done_sectors, uint64_t total_sectors)
{
	call_progress(call, &(struct progress){ .label = strbuf("locating"),
						.done_bytes = BYTES(done_sectors),
						.total_bytes = BYTES(total_sectors) });
}

static int wait_for_end(struct call *call, struct scrub_run *run, struct error *err)
{
	run->on_check = on_progress;
	run->on_locating = on_locating;
	run->argument = call;

	const int signal_number = op_scrub_wait(run, err);

	call_progress(call, NULL);
	TRY(signal_number);
	if (signal_number) {
		call_say(call,
			 signal_number == SIGTERM
				 ? "The scrub has stopped, and keeps its place."
				 : "The scrub goes on in the background. To see it: mdkeep scrub status");
		raise(signal_number);
	}
	show_run(call, run);

	const int outcome = scrub_run_judge(run, err);

	return outcome > 0 ? EXIT_TROUBLE : outcome;
}

static int start_or_resume(struct call *call, enum scrub_command wanted, const char *config,
			   struct error *err)
{
	AUTO(scrub_run_free) struct scrub_run run = { .context = &call->context };
	const struct scrub_request request = { .command = wanted,
					       .limit_seconds = option_number(call, "for", 0) };

	if (option_given(call, "for") && !request.limit_seconds)
		return error_usage(err, "--for needs a duration of at least a second");
	TRY(scrub_run_begin(&run, config, err));

	const int started = op_scrub_command(&run, call_operand(call, 0), &request, err);
	const bool waits = option_given(call, "wait");

	if (!run.statuses.count && started == 0)
		text_add(&call->out, wanted == SCRUB_SCHEDULE ? "No scrub is due now.\n"
							      : "There is no array to scrub.\n");
	if (call->context.dry_run)
		return started;
	if (!waits)
		show_run(call, &run);
	err = started < 0 ? IGNORED : err;

	const int outcome = waits ? wait_for_end(call, &run, err) : op_scrub_detach(&run, err);

	return started ?: outcome;
}

static int run_start(struct call *call, struct error *err)
{
	if (option_given(call, "all") && option_given(call, "due"))
		return error_usage(err, "give --all or --due, not both");
	return start_or_resume(call, option_given(call, "due") ? SCRUB_SCHEDULE : SCRUB_START,
			       option_text(call, "config"), err);
}

static int run_resume(struct call *call, struct error *err)
{
	return start_or_resume(call, SCRUB_RESUME, NULL, err);
}

static int run_follow(struct call *call, struct error *err)
{
	AUTO(scrub_run_free) struct scrub_run run = { .context = &call->context };

	TRY(scrub_run_begin(&run, NULL, err));
	return call->context.dry_run ? 0 : op_scrub_follow(&run, call_operand(call, 0), err);
}

static int halt(struct call *call, enum scrub_command wanted, struct error *err)
{
	AUTO(scrub_run_free) struct scrub_run run = { .context = &call->context };

	TRY(scrub_run_begin(&run, NULL, err));
	TRY(op_scrub_command(&run, call_operand(call, 0), &(struct scrub_request){ .command = wanted }, err));
	if (!call->context.dry_run)
		show_run(call, &run);
	return 0;
}

static int run_pause(struct call *call, struct error *err)
{
	return halt(call, SCRUB_PAUSE, err);
}

static int run_cancel(struct call *call, struct error *err)
{
	return halt(call, SCRUB_CANCEL, err);
}

static int run_status(struct call *call, struct error *err)
{
	AUTO(scrub_run_free) struct scrub_run run = { .context = &call->context };

	TRY(scrub_run_begin(&run, option_text(call, "config"), err));
	TRY(op_scrub_peek(&run, call_operand(call, 0), err));
	show_run(call, &run);
	if (!run.statuses.count)
		text_add(&call->out, "There is no array to scrub.\n");
	return 0;
}

static int run_history(struct call *call, struct error *err)
{
	AUTO(scrub_run_free) struct scrub_run run = { .context = &call->context };

	TRY(scrub_run_begin(&run, NULL, err));
	TRY(op_scrub_peek(&run, call_operand(call, 0), err));
	list_each (status, &run.statuses) {
		if (call->json)
			json_add_scrub_history(call->json, status);
		else
			show_scrub_history(&call->out, &call->style, status);
	}
	return 0;
}

#define WAIT_OPTION                                                                                          \
	{                                                                                                    \
		"wait", 'w', .help = "show progress until it ends; status 4 if it found damage"              \
	}
#define FOR_OPTION                                                                                           \
	{                                                                                                    \
		"for", .kind = VALUE_DURATION, .help = "stop after this long, and keep the place"            \
	}
#define CONFIG_OPTION                                                                                        \
	{                                                                                                    \
		"config", .kind = VALUE_FILE, .help = "take the schedule from this mdkeep.conf"              \
	}

VERB(scrub_start) = {
	.name = "scrub start",
	.summary = "read all members and compare them, or go on with an unfinished pass",
	.group = GROUP_UPKEEP,
	.operands = OPERANDS({ "ARRAY", VALUE_ARRAY }),
	.options = OPTIONS({ "all", 'a', .help = "every array that is fit for it",
			     .replaces_operands = true },
			   { "due", .help = "what the schedule says is due now", .replaces_operands = true },
			   WAIT_OPTION, FOR_OPTION, CONFIG_OPTION),
	.examples = "mdkeep scrub start data --wait\nmdkeep scrub start --all --for 2h",
	.writes = true,
	.run = run_start,
};

VERB(scrub_pause) = {
	.name = "scrub pause",
	.summary = "stop a scrub until it is resumed",
	.group = GROUP_UPKEEP,
	.operands = OPERANDS({ "ARRAY", VALUE_ARRAY }),
	.writes = true,
	.run = run_pause,
};

VERB(scrub_resume) = {
	.name = "scrub resume",
	.summary = "go on with a scrub from where it stopped",
	.group = GROUP_UPKEEP,
	.operands = OPERANDS({ "ARRAY", VALUE_ARRAY }),
	.options = OPTIONS(WAIT_OPTION, FOR_OPTION),
	.writes = true,
	.run = run_resume,
};

VERB(scrub_follow) = {
	.name = "scrub follow",
	.summary = "record a scrub's progress until it ends, as start does in the background",
	.group = GROUP_UPKEEP,
	.operands = OPERANDS({ "ARRAY", VALUE_ARRAY }),
	.writes = true,
	.run = run_follow,
};

VERB(scrub_cancel) = {
	.name = "scrub cancel",
	.summary = "stop a scrub and forget its place",
	.group = GROUP_UPKEEP,
	.operands = OPERANDS({ "ARRAY", VALUE_ARRAY }),
	.writes = true,
	.run = run_cancel,
};

VERB(scrub_status) = {
	.name = "scrub status",
	.summary = "show how far a scrub is, what it found, and when the next is due",
	.group = GROUP_UPKEEP,
	.operands = OPERANDS({ "ARRAY", VALUE_ARRAY, .optional = true }),
	.options = OPTIONS(CONFIG_OPTION),
	.run = run_status,
};

VERB(scrub_history) = {
	.name = "scrub history",
	.summary = "list an array's past scrubs",
	.group = GROUP_UPKEEP,
	.operands = OPERANDS({ "ARRAY", VALUE_ARRAY }),
	.paged = true,
	.run = run_history,
};
