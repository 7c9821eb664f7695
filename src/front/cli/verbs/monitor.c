#include "monitor/monitor.h"
#include "alert/ack.h"
#include "alert/deliver.h"
#include "alert/history.h"
#include "alert/login.h"
#include "alert/saved_state.h"
#include "cli/verb.h"
#include "config/secrets.h"
#include "os/clock.h"
#include "status/view_metrics.h"
#include "view/event.h"

#include <pthread.h>
#include <signal.h>

#define PERCENT_STEP 20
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

struct trial {
	const struct destination *destination; /* NULL for the heartbeat */
	const struct monitor_policy *policy;
	json_object *event;
	pthread_t thread;
	bool has_thread;
	int result;
	struct error error;
};

static void *try_destination(void *data)
{
	struct trial *trial = data;

	trial->result = trial->destination ? deliver(trial->destination, trial->event,
						     &(struct retry_hint){ 0 }, &trial->error)
					   : deliver_heartbeat(trial->policy, &trial->error);
	return NULL;
}

static void show_trial(struct call *call, const struct trial *trial)
{
	const char *name = trial->destination ? trial->destination->name : "heartbeat";
	const char *type = trial->destination ? transport_name(trial->destination->transport) : "heartbeat";

	if (call->json) {
		json_object *entry = json_add_item(call->json, "destinations");

		json_set_text(entry, "name", name);
		json_set_text(entry, "type", type);
		json_set_bool(entry, "delivered", trial->result >= 0);
		json_set(entry, "error", trial->result < 0 ? json_error(&trial->error) : NULL);
		return;
	}
	show(&call->out, &call->style, TONE_STRONG, "%s", name);
	show(&call->out, &call->style, TONE_PLAIN, " (%s): ", type);
	show(&call->out, &call->style, trial->result < 0 ? TONE_BAD : TONE_GOOD, "%s",
	     trial->result < 0 ? "failed: " : "delivered");
	show_prose(&call->out, &call->style, trial->result < 0 ? trial->error.message : "");
	if (trial->result < 0 && trial->error.hint[0])
		show_labelled(&call->out, &call->style, 2, TONE_PLAIN, "", trial->error.hint);
}

/* All at once, so that one that hangs delays no other. Gives how many failed. */
static size_t run_trials(struct call *call, struct trial *trials, size_t count, json_object *event)
{
	size_t failures = 0;

	signal(SIGPIPE, SIG_IGN);
	for (struct trial *trial = trials; trial < trials + count; trial++) {
		trial->event = json_event_copy(event);
		trial->has_thread = pthread_create(&trial->thread, NULL, try_destination, trial) == 0;
	}
	for (struct trial *trial = trials; trial < trials + count; trial++) {
		if (trial->has_thread)
			pthread_join(trial->thread, NULL);
		else
			try_destination(trial);
		json_free(&trial->event);
		show_trial(call, trial);
		failures += trial->result < 0;
	}
	return failures;
}

static int run_alert_test(struct call *call, struct error *err)
{
	AUTO(monitor_config_release) struct monitor_config *config = NULL;
	AUTO(event_free)
	struct event test = event_make("TestMessage", SEVERITY_INFO, NULL, NULL,
				       "This is a test of mdkeep's alerts. It says nothing about any array.");
	AUTO(json_free) json_object *event = json_event(&test);
	const char *only = call_operand(call, 0);
	size_t count = 0;

	TRY(monitor_config_load(option_text(call, "config"), call->context.config_source, &config, err));
	TRY(alert_stamp(event, err));

	AUTO(findings_free) finding_list exposed = secrets_protect(&config->settings);

	list_each (secret, &exposed)
		context_notice(&call->context, secret->code, secret->command, "%s", secret->message);

	AUTO_FREE struct trial *trials = xalloc(config->destinations.count + 1, sizeof(*trials));

	list_each (destination, &config->destinations)
		if (!only || streq(only, destination->name))
			trials[count++].destination = destination;
	if ((config->policy.heartbeat_url || config->policy.heartbeat_url_file) &&
	    (!only || streq(only, "heartbeat")))
		trials[count++].policy = &config->policy;
	if (!count)
		return with_hint(
			error_fail(err, "no-destination", "there is no destination for alerts%s%s",
				   only ? " called " : "", printable(only ?: "").text),
			err, "Add an [alert NAME] section to /etc/mdkeep/mdkeep.conf; see mdkeep.conf(5).");

	const size_t failures = run_trials(call, trials, count, event);

	return failures ? error_fail(err, "undelivered", "the test did not reach %zu of %zu destination%s",
				     failures, count, plural(count))
			: 0;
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

/* The array may be stopped or missing, so it is known only by what the event says of it. */
static bool concerns(json_object *event, const char *word)
{
	struct array array = { 0 };

	if (!word || streq(word, json_text_at(event, "event")) || streq(word, json_text_at(event, "id")))
		return true;
	STRING_SET(array.name, json_text_at(event, "array.name"));
	STRING_SET(array.device, json_text_at(event, "array.device"));
	STRING_SET(array.node, after_prefix(array.device, "/dev/") ?: "");
	STRING_SET(array.link, json_text_at(event, "array.path"));
	uuid_parse(json_text_at(event, "array.uuid"), &array.uuid);
	return *word && settings_label_matches(word, &array);
}

/* The loss of one disk is one fault, whichever of its arrays is named. */
static bool fault_concerns(const struct fault *fault, const char *word)
{
	json_each (cause, json_at(fault->causes, "list"))
		if (concerns(cause, word))
			return true;
	return concerns(fault->event, word);
}

static int run_alert_ack(struct call *call, struct error *err)
{
	AUTO(saved_state_free) struct saved_state saved = { 0 };
	AUTO(router_free) struct router router = { 0 };
	AUTO(strings_free) string_list keys = { 0 };
	AUTO(text_free) struct text lines = { 0 };
	const char *word = call_operand(call, 0);
	json_object *list = call->json ? json_list(call->json, "acknowledged") : NULL;

	TRY(saved_state_load(&saved, &router, err));
	list_each (fault, &router.faults) {
		if (!fault->told || fault->is_acknowledged || !fault_concerns(fault, word))
			continue;
		strings_add(&keys, fault->key);
		if (list)
			json_append(list, json_event_copy(fault->event));
		else
			show_labelled(&lines, &call->style, 0, TONE_STRONG,
				      strbuf("%s:", json_text_at(fault->event, "event")).text,
				      json_text_at(fault->event, "message"));
	}
	if (!word && !call->context.dry_run)
		TRY(login_show(LOGIN_LAST_ALERT, "", err));
	if (keys.count && !call->context.dry_run)
		TRY(alert_acknowledge(&keys, err));
	if (list) {
		json_set_bool(call->json, "changed", keys.count && !call->context.dry_run);
		return 0;
	}
	text_add(&call->out, text_string(&lines));
	if (keys.count)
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

/* The spool is read first: an event leaves it only after it has entered the history. */
static int read_events(string_list *lines, struct error *err)
{
	AUTO(saved_state_free) struct saved_state saved = { 0 };
	AUTO(router_free) struct router router = { 0 };

	saved_state_load(&saved, &router, &(struct error){ 0 });
	TRY(history_read(lines, err));
	list_each (alert, &router.spool.alerts)
		if (strings_contain(&alert->to, HISTORY_QUEUE) && !strings_contain(lines, alert->line))
			strings_add(lines, alert->line);
	return 0;
}

static int run_events(struct call *call, struct error *err)
{
	AUTO(strings_free) string_list lines = { 0 };
	AUTO(strings_free) string_list chosen = { 0 };
	const int64_t since =
		option_given(call, "since") ? clock_seconds() - (int64_t)option_number(call, "since", 0) : 0;
	const uint64_t most = option_number(call, "last", UINT64_MAX);
	enum severity least = SEVERITY_INFO;

	severity_parse(option_text(call, "severity") ?: "", &least);
	TRY(read_events(&lines, err));
	list_each (line, &lines) {
		AUTO(json_free) json_object *event = json_parse_object(*line);

		if (event && json_event_time(event) >= since && json_event_severity(event) >= least &&
		    concerns(event, call_operand(call, 0)))
			strings_add(&chosen, *line);
	}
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
	AUTO(report_free) struct report report = { 0 };
	AUTO(monitor_report_free) struct monitor_report monitor = monitor_report_read();

	TRY(op_status(&call->context, NULL, &report, err));
	if (call->json)
		json_add_metrics(call->json, &report, &monitor, monitor_is_running());
	else
		show_metrics(&call->out, &report, &monitor, monitor_is_running());
	return 0;
}

VERB(metrics) = {
	.name = "metrics",
	.summary = "print the arrays' state for Prometheus",
	.group = GROUP_MONITOR,
	.examples = "mdkeep metrics",
	.run = run_metrics,
};
