#include "alert/op.h"

#include "alert/ack.h"
#include "alert/deliver.h"
#include "alert/history.h"
#include "alert/login.h"
#include "alert/saved_state.h"
#include "config/secrets.h"
#include "os/parallel.h"
#include "view/event.h"

static void try_destination(void *item)
{
	struct delivery_test *test = item;

	test->result = test->destination ? deliver(test->destination, test->event, &(struct retry_hint){ 0 },
						   &test->error)
					 : deliver_heartbeat(test->policy, &test->error);
	json_free(&test->event);
}

int op_alert_test(struct context *context, const char *settings_path, const char *only,
		  void (*show_test)(void *argument, const struct delivery_test *test), void *argument,
		  struct error *err)
{
	AUTO(monitor_config_release) struct monitor_config *config = NULL;
	AUTO(event_free)
	struct event message =
		event_make("TestMessage", SEVERITY_INFO, NULL, NULL,
			   "This is a test of mdkeep's alerts. It says nothing about any array.");
	AUTO(json_free) json_object *event = json_event(&message);
	size_t count = 0, failures = 0;

	TRY(monitor_config_load(settings_path, context->config_source, &config, err));
	TRY(alert_stamp(event, err));

	AUTO(findings_free) finding_list exposed = secrets_protect(&config->settings);
	AUTO_FREE struct delivery_test *tests = xalloc(config->destinations.count + 1, sizeof(*tests));

	list_each (secret, &exposed)
		context_notice(context, secret->code, secret->command, "%s", secret->message);
	list_each (destination, &config->destinations)
		if (!only || streq(only, destination->name))
			tests[count++] =
				(struct delivery_test){ destination, .event = json_event_copy(event) };
	if ((config->policy.heartbeat_url || config->policy.heartbeat_url_file) &&
	    (!only || streq(only, "heartbeat")))
		tests[count++].policy = &config->policy;
	if (!count)
		return with_hint(
			error_fail(err, "no-destination", "there is no destination for alerts called %s",
				   printable(only ?: "").text),
			err, "Add an [alert NAME] section to /etc/mdkeep/mdkeep.conf; see mdkeep.conf(5).");
	/* All at once, so that one that hangs delays no other. */
	parallel_each(tests, count, sizeof(*tests), try_destination);
	for (size_t i = 0; i < count; i++) {
		show_test(argument, &tests[i]);
		failures += tests[i].result < 0;
	}
	return failures ? error_fail(err, "undelivered", "the test did not reach %zu of %zu destination%s",
				     failures, count, plural(count))
			: 0;
}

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
	return array_is_called(&array, word);
}

/* The loss of one disk is one fault, whichever of its arrays is named. */
static bool fault_concerns(const struct fault *fault, const char *word)
{
	json_each (cause, json_at(fault->causes, "list"))
		if (concerns(cause, word))
			return true;
	return concerns(fault->event, word);
}

/* The spool is read first: an event leaves it only after it has entered the history. */
static int read_events(string_list *lines, struct error *err)
{
	AUTO(saved_state_free) struct saved_state saved = { 0 };
	AUTO(router_free) struct router router = { 0 };
	AUTO(index_free) struct index known = { 0 };

	saved_state_load(&saved, &router, IGNORED);
	TRY(history_read(lines, err));
	if (!spool_count(&router.spool, HISTORY_QUEUE))
		return 0;
	for (size_t i = 0; i < lines->count; i++)
		index_add(&known, i, hash_string(lines->items[i]));
	list_each (alert, &router.spool.alerts)
		if (strings_contain(&alert->to, HISTORY_QUEUE) &&
		    !index_find(line, lines, &known, hash_string(alert->line), streq(*line, alert->line)))
			strings_add(lines, alert->line);
	return 0;
}

int op_alert_ack(struct context *context, const char *word, json_object *events, struct error *err)
{
	AUTO(saved_state_free) struct saved_state saved = { 0 };
	AUTO(router_free) struct router router = { 0 };
	AUTO(strings_free) string_list keys = { 0 };

	TRY(saved_state_load(&saved, &router, err));
	list_each (fault, &router.faults) {
		if (!fault->told || fault->is_acknowledged || !fault_concerns(fault, word))
			continue;
		strings_add(&keys, fault->key);
		json_append(events, json_event_copy(fault->event));
	}
	if (context->dry_run)
		return 0;
	if (!word)
		TRY(login_show(LOGIN_LAST_ALERT, "", err));
	return keys.count ? alert_acknowledge(&keys, err) : 0;
}

int op_events(const char *word, int64_t since, enum severity least, string_list *chosen, struct error *err)
{
	AUTO(strings_free) string_list lines = { 0 };

	TRY(read_events(&lines, err));
	list_each (line, &lines) {
		AUTO(json_free) json_object *event = json_parse_object(*line);

		if (event && json_event_time(event) >= since && json_event_severity(event) >= least &&
		    concerns(event, word))
			strings_add(chosen, *line);
	}
	return 0;
}
