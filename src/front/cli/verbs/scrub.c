/* Starting, stopping and showing scrubs. */
#include "assemble/op_nested.h"
#include "base/json.h"
#include "base/units.h"
#include "cli/verb.h"
#include "engine/foreign.h"
#include "engine/gather.h"
#include "os/clock.h"
#include "scrub/config.h"
#include "scrub/op_follow.h"
#include "scrub/view.h"
#include "state/monitor.h"

#include <signal.h>
#include <unistd.h>

/* One run of a scrub verb. */
struct job {
	struct call *call;
	struct settings settings;
	array_list arrays;
	scrub_status_list statuses;
};

static void job_free(struct job *job)
{
	settings_free(&job->settings);
	arrays_free(&job->arrays);
	scrub_statuses_free(&job->statuses);
}

/* A fault in the default file is the monitor's to complain of: its sound lines still count. */
static int job_begin(struct job *job, const char *config, struct error *err)
{
	const int result = settings_load(config, &job->settings, err);

	if (result < 0 && config)
		return result;
	if (result < 0)
		context_notice(&job->call->context, "config", "mdkeep config check", "%s.", err->message);
	if (geteuid() == 0 && !job->call->context.dry_run)
		settings_publish(&job->settings);
	return gather_arrays(&job->arrays, err);
}

static void job_show(struct job *job)
{
	struct call *call = job->call;
	json_object *list = call->json ? json_list(call->json, "scrubs") : NULL;

	list_each (status, &job->statuses) {
		const struct scrub_policy policy = scrub_policy_for(&job->settings, &status->array);

		if (list)
			json_append(list, json_scrub(status, &policy, clock_seconds()));
		else
			show_scrub(&call->out, &call->style, status, &policy, clock_seconds());
	}
}

static int command_one(struct job *job, const struct array *array, struct scrub_request request,
		       struct error *err)
{
	AUTO(scrub_status_free) struct scrub_status status = { 0 };

	request.policy = scrub_policy_for(&job->settings, array);
	TRY(scrub_step(&job->call->context, array, &job->arrays, &request, &status, err));
	if (request.command != SCRUB_SCHEDULE || scrub_is_under_way(&status))
		*list_add(&job->statuses) = TAKE(status);
	return 0;
}

static int command_each(struct job *job, const struct scrub_request *request, struct error *err)
{
	struct context *context = &job->call->context;
	int result = 0;

	list_each (array, &job->arrays) {
		const struct blocker blocker = scrub_own_blocker(array);
		struct error failure = { 0 };

		if (!scrub_applies_to(array) ||
		    (request->command == SCRUB_SCHEDULE && array_is_foreign(context, array, NULL)))
			continue;
		if (request->command == SCRUB_START && blocker.kind != BLOCKER_NONE) {
			context_notice(context, "scrub-skipped", NULL, "%s is left out: %s.",
				       printable(array->name).text, blocker.why.text);
		} else if (command_one(job, array, *request, &failure) < 0) {
			context_failure(context, &failure);
			*err = failure;
			result = -EIO;
		}
	}
	return result;
}

static int command(struct job *job, const struct scrub_request *request, struct error *err)
{
	const char *word = call_operand(job->call, 0);

	if (!word)
		return command_each(job, request, err);

	AUTO(strings_free) string_list groups = gather_groups(word);
	int result = 0;

	/* One degraded group of a RAID50 must not keep the others from being scrubbed. */
	list_each (group, &groups) {
		AUTO(array_free) struct array array = { 0 };
		struct error failure = { 0 };

		if (gather_array(*group, &array, &failure) == 0 &&
		    command_one(job, &array, *request, &failure) == 0)
			continue;
		if (result < 0)
			context_failure(&job->call->context, err);
		*err = failure;
		result = -EIO;
	}
	return result;
}

/* The text needs no "Done", which would read as if the scrub were. */
static void note_done(struct call *call)
{
	json_each (plan, json_at(call->json, "plans")) {
		if (!json_item(json_at(plan, "steps"), 0))
			continue;
		json_set_bool(plan, "done", true);
		json_set_bool(call->json, "changed", true);
	}
	monitor_wake();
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

/* A difference between mirrors counts until it is known to be harmless. */
static bool has_found_trouble(const struct array *array)
{
	list_each (member, &array->members)
		if (member->uncorrected_reads || (member_carries_data(member) && member->bad_blocks.count))
			return true;
	return array->damage.mismatch_sectors || !array->damage.is_located;
}

/* The end of its window or its time is no failure, nor is a pause that someone asked for. */
static int judge_end(const struct scrub_status *status, struct error *err)
{
	const struct pass *pass = &status->scrub.pass;
	const struct past_pass *last = scrub_last_pass(&status->scrub);
	const struct strbuf name = printable(status->array.name);

	if (pass->state == PASS_WANTED && status->blocker.kind != BLOCKER_WINDOW)
		return with_hint(error_fail(err, "scrub-interrupted", "the scrub of %s has stepped aside: %s",
					    name.text, status->blocker.why.text),
				 err, "Its place is kept. See the array: mdkeep status %s",
				 array_word(&status->array).text);
	if (pass->state == PASS_NONE && last && last->outcome != PASS_FINISHED)
		return error_fail(err, "scrub-interrupted", "the scrub of %s was %s", name.text,
				  pass_outcome_name(last->outcome));
	return has_found_trouble(&status->array) ? EXIT_TROUBLE : 0;
}

static int wait_for_end(struct job *job, struct error *err)
{
	const int signal_number =
		scrub_follow(&job->call->context, &job->statuses, on_progress, job->call, err);
	int outcome = 0;

	if (!signal_number)
		scrub_inspect_each(
			&job->call->context, &job->statuses,
			&(struct locate_request){ .progress = on_locating, .argument = job->call });
	call_progress(job->call, NULL);
	if (signal_number == -ETIMEDOUT)
		(void)scrub_follow_in_background(&job->statuses, &(struct error){ 0 });
	TRY(signal_number);
	monitor_wake();
	if (signal_number != SIGTERM)
		TRY(scrub_follow_in_background(&job->statuses, err));
	if (signal_number) {
		call_say(job->call,
			 signal_number == SIGTERM
				 ? "The scrub has stopped, and keeps its place."
				 : "The scrub goes on in the background. To see it: mdkeep scrub status");
		raise(signal_number);
	}
	job_show(job);
	list_each (status, &job->statuses) {
		const int result = judge_end(status, err);

		TRY(result);
		outcome = MAX(outcome, result);
	}
	return outcome;
}

static int set_going(struct call *call, enum scrub_command wanted, const char *config, struct error *err)
{
	AUTO(job_free) struct job job = { .call = call };
	const struct scrub_request request = { .command = wanted,
					       .limit_seconds = option_number(call, "for", 0) };
	struct error later = { 0 };

	if (option_given(call, "for") && !request.limit_seconds)
		return error_usage(err, "--for needs a duration of at least a second");
	TRY(job_begin(&job, config, err));
	if (!call->context.dry_run)
		scrub_hold_signals();

	const int ordered = command(&job, &request, err);

	if (!job.statuses.count && ordered == 0)
		text_add(&call->out, wanted == SCRUB_SCHEDULE ? "No scrub is due now.\n"
							      : "There is no array to scrub.\n");
	if (call->context.dry_run)
		return ordered;
	note_done(call);
	if (option_given(call, "wait")) {
		const int outcome = wait_for_end(&job, ordered < 0 ? &later : err);

		return ordered ?: outcome;
	}
	job_show(&job);

	const int detached = scrub_follow_in_background(&job.statuses, ordered < 0 ? &later : err);

	return ordered ?: detached;
}

static int run_start(struct call *call, struct error *err)
{
	if (option_given(call, "all") && option_given(call, "due"))
		return error_usage(err, "give --all or --due, not both");
	return set_going(call, option_given(call, "due") ? SCRUB_SCHEDULE : SCRUB_START,
			 option_text(call, "config"), err);
}

static int run_resume(struct call *call, struct error *err)
{
	return set_going(call, SCRUB_RESUME, NULL, err);
}

static int halt(struct call *call, enum scrub_command wanted, struct error *err)
{
	AUTO(job_free) struct job job = { .call = call };

	TRY(job_begin(&job, NULL, err));
	TRY(command(&job, &(struct scrub_request){ .command = wanted }, err));
	if (call->context.dry_run)
		return 0;
	note_done(call);
	job_show(&job);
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

static int peek(struct job *job, const char *config, struct error *err)
{
	const char *word = call_operand(job->call, 0);
	AUTO(strings_free) string_list groups = word ? gather_groups(word) : (string_list){ 0 };

	TRY(job_begin(job, config, err));
	list_each (group, &groups) {
		AUTO(array_free) struct array array = { 0 };

		TRY(gather_array(*group, &array, err));
		TRY(scrub_peek(&array, &job->arrays, list_add(&job->statuses), err));
	}
	list_each (array, &job->arrays)
		if (!word && scrub_applies_to(array))
			TRY(scrub_peek(array, &job->arrays, list_add(&job->statuses), err));
	return 0;
}

static int run_status(struct call *call, struct error *err)
{
	AUTO(job_free) struct job job = { .call = call };

	TRY(peek(&job, option_text(call, "config"), err));
	job_show(&job);
	if (!job.statuses.count)
		text_add(&call->out, "There is no array to scrub.\n");
	return 0;
}

static int run_history(struct call *call, struct error *err)
{
	AUTO(job_free) struct job job = { .call = call };

	TRY(peek(&job, NULL, err));
	list_each (status, &job.statuses) {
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
