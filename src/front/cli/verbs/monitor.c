#include "monitor/monitor.h"
#include "alert/op.h"
#include "base/units.h"
#include "cli/verbs.h"
#include "os/clock.h"
#include "status/view.h"
#include "view/event.h"

#include <signal.h>

#define PERCENT_STEP 20
#define LONGEST_MUTE (4 * WEEK)
#define CONFIG_OPTION                                                                                        \
	{                                                                                                    \
		"config", 'c', VALUE_FILE,                                                                   \
			.help = "read this file and FILE.d instead of /etc/mdkeep/mdkeep.conf"               \
	}

static int run_monitor(struct call *call, struct error *err)
{
	const struct monitor_options options = {
		.settings_path = option_text(call, "config"),
		.conf_source = call->context.config_source,
		.once = option_given(call, "once"),
		.prints_json = call->json,
		.percent_step = PERCENT_STEP,
	};

	call->streams = true;

	const int result = monitor_run(&options, err);

	/* cron may call it on a machine where the service runs too. */
	if (result == -EBUSY && options.once) {
		call_say(call, "A monitor is running already, so there is nothing to do.");
		return 0;
	}
	return result;
}

VERB(monitor) = {
	.name = "monitor",
	.summary = "watch the arrays, send alerts, scrub and tune",
	.group = GROUP_MONITOR,
	.options = OPTIONS(CONFIG_OPTION,
			   { "once", '1', .help = "report what changed since the last run, and end" }),
	.examples = "mdkeep monitor\nmdkeep monitor --once\nmdkeep monitor --json --config ./mdkeep.conf",
	.run = run_monitor,
};

static void show_test(void *argument, const struct delivery_test *test)
{
	struct call *call = argument;
	const char *name = test->destination ? test->destination->name : "heartbeat";
	const char *type = test->destination ? transport_name(test->destination->transport) : "heartbeat";

	if (call->json) {
		json_object *entry = json_add_item(call->json, "destinations");

		json_set_text(entry, "name", name);
		json_set_text(entry, "type", type);
		json_set_bool(entry, "delivered", test->result >= 0);
		json_set(entry, "error", test->result < 0 ? json_error(&test->error) : NULL);
		return;
	}
	show(&call->out, &call->style, TONE_STRONG, "%s", name);
	show(&call->out, &call->style, TONE_PLAIN, " (%s): ", type);
	show(&call->out, &call->style, test->result < 0 ? TONE_BAD : TONE_GOOD, "%s",
	     test->result < 0 ? "failed: " : "delivered");
	show_prose(&call->out, &call->style, test->result < 0 ? test->error.message : "");
	if (test->result < 0 && test->error.hint[0])
		show_labelled(&call->out, &call->style, 2, TONE_PLAIN, "", test->error.hint);
}

static int run_alert_test(struct call *call, struct error *err)
{
	signal(SIGPIPE, SIG_IGN);
	return op_alert_test(&call->context, option_text(call, "config"), call_operand(call, 0), show_test,
			     call, err);
}

VERB(alert_test) = {
	.name = "alert test",
	.summary = "send a test to each destination, and say how it went",
	.group = GROUP_MONITOR,
	.operands = OPERANDS({ "DESTINATION", VALUE_TEXT, .optional = true }),
	.options = OPTIONS(CONFIG_OPTION),
	.examples = "mdkeep alert test\nmdkeep alert test ops",
	.run = run_alert_test,
};

static const char *implied_type(const struct call *call)
{
	if (option_given(call, "url") || option_given(call, "url-file"))
		return option_given(call, "to") ? "smtp" : "webhook";
	return option_given(call, "to") ? "mail" : option_given(call, "program") ? "program" : NULL;
}

/* Each option is the key of its name. */
static int run_alert_add(struct call *call, struct error *err)
{
	AUTO(strings_free) string_list lines = { 0 };

	if (!implied_type(call))
		return error_usage(err, "say where alerts are to go, with --to, --url or --program");
	strings_addf(&lines, "type = %s", option_text(call, "type") ?: implied_type(call));
	spec_each (spec, call->verb->options) {
		if (!option_given(call, spec->name) || streq(spec->name, "type") ||
		    streq(spec->name, "config"))
			continue;

		struct strbuf key = strbuf("%s", spec->name);
		char *dash = strchr(key.text, '-');

		if (dash)
			*dash = '_';
		strings_addf(&lines, "%s = %s", key.text, option_text(call, spec->name));
	}
	return op_alert_add(&call->context, option_text(call, "config"), call_operand(call, 0), &lines, err);
}

VERB(alert_add) = {
	.name = "alert add",
	.summary = "add a destination for alerts, or change one that was added",
	.group = GROUP_MONITOR,
	.operands = OPERANDS({ "NAME", VALUE_TEXT }),
	.options = OPTIONS(
		{ "to", .kind = VALUE_TEXT, .value = "ADDRESS", .help = "mail them to this address" },
		{ "url", .kind = VALUE_TEXT, .value = "URL",
		  .help = "post them to this webhook; with --to, the SMTP relay" },
		{ "url-file", .kind = VALUE_FILE, .help = "the same, for a URL that is a secret" },
		{ "program", .kind = VALUE_FILE, .help = "run this program for each" },
		{ "type", .kind = VALUE_CHOICE, .choices = "mail smtp webhook program",
		  .help = "where the other options leave a doubt" },
		{ "format", .kind = VALUE_CHOICE, .value = "FORMAT",
		  .choices = "json slack discord ntfy alertmanager",
		  .help = "of a webhook: json, slack, discord, ntfy or alertmanager" },
		{ "severity", .kind = VALUE_CHOICE, .value = "SEVERITY", .choices = "info warning critical",
		  .help = "only events that are this bad or worse" },
		{ "from", .kind = VALUE_TEXT, .value = "ADDRESS", .help = "the sender of the mail" },
		{ "user", .kind = VALUE_TEXT, .help = "the login" },
		{ "password-file", .kind = VALUE_FILE, .help = "the file with its password" },
		{ "token-file", .kind = VALUE_FILE, .help = "the file with a bearer token" }, CONFIG_OPTION),
	.examples = "mdkeep alert add me --to admin@example.org\nmdkeep alert add phone --url "
		    "https://ntfy.example.org/raid --format ntfy",
	.writes = true,
	.run = run_alert_add,
};

static int run_alert_ack(struct call *call, struct error *err)
{
	AUTO(json_free) json_object *events = json_object_new_array();
	const char *word = call_operand(call, 0);

	TRY(op_alert_ack(&call->context, word, events, err));
	if (call->json) {
		json_set(call->json, "acknowledged", json_object_get(events));
		json_set_bool(call->json, "changed", json_item(events, 0) && !call->context.dry_run);
		return 0;
	}
	json_each (event, events)
		show_labelled(&call->out, &call->style, 0, TONE_STRONG,
			      strbuf("%s:", json_text_at(event, "event")).text,
			      json_text_at(event, "message"));
	if (json_item(events, 0))
		text_addf(&call->out, "%s, unless it gets worse.\n",
			  call->context.dry_run ? "There would be no more reminders"
						: "There will be no more reminders");
	else
		text_addf(&call->out, "No fault%s%s is waiting to be acknowledged.\n", word ? " of " : "",
			  printable(word ?: "").text);
	return 0;
}

VERB(alert_ack) = {
	.name = "alert ack",
	.summary = "end the reminders of the faults that are open",
	.group = GROUP_MONITOR,
	.operands = OPERANDS({ "ARRAY", VALUE_ARRAY, .optional = true }),
	.examples = "mdkeep alert ack\nmdkeep alert ack data",
	.writes = true,
	.run = run_alert_ack,
};

static int run_alert_mute(struct call *call, struct error *err)
{
	AUTO(report_free) struct report report = { 0 };
	const uint64_t seconds = option_number(call, "for", 0);
	const char *word = call_operand(call, 0);
	const bool is_dry = call->context.dry_run;
	bool has_changed = false;

	if (option_given(call, "for") && option_given(call, "off"))
		return error_usage(err, "give --for or --off, not both");
	if (seconds > LONGEST_MUTE)
		return with_hint(
			error_usage(err, "--for can be at most %s", duration_text(LONGEST_MUTE).text), err,
			"To end the reminders of a fault for good: mdkeep alert ack %s",
			shell_word(word).text);

	const int64_t until = seconds ? clock_seconds() + (int64_t)seconds : 0;

	TRY(op_status(&call->context, word, &report, err));
	TRY(op_alert_mute(&call->context, &report, until, &has_changed, err));
	if (call->json) {
		json_set_time(call->json, "muted_until", until);
		json_set_bool(call->json, "changed", has_changed && !is_dry);
	} else if (until) {
		show_prose(&call->out, &call->style,
			   strbuf("The alerts of %s %s muted until %s, unless it fails. What is still wrong "
				  "then is sent.",
				  word, is_dry ? "would be" : "are", time_text(until).text)
				   .text);
	} else {
		show_prose(&call->out, &call->style,
			   strbuf("The alerts of %s %s not muted.", word, is_dry ? "would then be" : "are")
				   .text);
	}
	return 0;
}

VERB(alert_mute) = {
	.name = "alert mute",
	.summary = "send no alerts about an array for a while, as for maintenance",
	.group = GROUP_MONITOR,
	.operands = OPERANDS({ "ARRAY", VALUE_ARRAY }),
	.options = OPTIONS({ "for", .kind = VALUE_DURATION, .help = "so long, such as 2h", .required = true,
			     .required_unless = "off" },
			   { "off", .help = "end the mute now" }),
	.examples = "mdkeep alert mute data --for 2h\nmdkeep alert mute data --off",
	.writes = true,
	.run = run_alert_mute,
};

static int run_events(struct call *call, struct error *err)
{
	AUTO(strings_free) string_list chosen = { 0 };
	const int64_t since =
		option_given(call, "since") ? clock_seconds() - (int64_t)option_number(call, "since", 0) : 0;
	const uint64_t most = option_number(call, "last", UINT64_MAX);
	enum severity least = SEVERITY_INFO;

	severity_parse(option_text(call, "severity") ?: "", &least);
	TRY(op_events(call_operand(call, 0), since, least, &chosen, err));
	call->streams = true;
	for (size_t i = chosen.count > most ? chosen.count - (size_t)most : 0; i < chosen.count; i++) {
		AUTO(json_free) json_object *event = json_parse_object(chosen.items[i]);

		if (call->json)
			TRY(call_print_line(call, event, err));
		else
			show_event(&call->out, &call->style, event);
	}
	if (!chosen.count && !call->json)
		text_add(&call->out, "No events.\n");
	return 0;
}

VERB(events) = {
	.name = "events",
	.summary = "list what the monitor has seen",
	.group = GROUP_MONITOR,
	.operands = OPERANDS({ "ARRAY", VALUE_ARRAY, .optional = true }),
	.options = OPTIONS({ "since", .kind = VALUE_DURATION, .help = "only those that are no older" },
			   { "last", .kind = VALUE_COUNT, .help = "only so many of the latest" },
			   { "severity", .kind = VALUE_CHOICE, .value = "SEVERITY",
			     .help = "only those that are this bad or worse",
			     .choices = "info warning critical" }),
	.examples = "mdkeep events\nmdkeep events data --since 7d --severity warning",
	.paged = true,
	.run = run_events,
};

static int run_metrics(struct call *call, struct error *err)
{
	AUTO(metrics_free) struct metrics metrics = { 0 };

	TRY(op_metrics(&call->context, &metrics, err));
	if (call->json)
		json_add_metrics(call->json, &metrics.report, &metrics.monitor, metrics.monitor_runs);
	else
		show_metrics(&call->out, &metrics.report, &metrics.monitor, metrics.monitor_runs);
	return 0;
}

VERB(metrics) = {
	.name = "metrics",
	.summary = "print the arrays' state for Prometheus",
	.group = GROUP_MONITOR,
	.examples = "mdkeep metrics",
	.run = run_metrics,
};
