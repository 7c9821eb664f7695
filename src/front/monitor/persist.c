/* The monitor's files. Any of them may lie on the array that is in trouble, so the loop touches none. */
#include "monitor/parts.h"

#include "alert/ack.h"
#include "alert/log.h"
#include "alert/login.h"
#include "base/hash.h"
#include "base/units.h"
#include "os/clock.h"
#include "os/file.h"
#include "os/process.h"
#include "state/stopped.h"
#include "status/view_metrics.h"
#include "view/event.h"

/* An alert that has waited this long is called undelivered, even if no attempt has failed. */
#define OVERDUE_MS 1000
/* Publishing waits, so as not to compete with the alert that caused it. */
#define PUBLISH_WAIT_MS 200
#define METRICS_REFRESH_MS (1000 * HOUR)
#define METRICS_PATIENCE_MS 10000

struct writing {
	struct monitor *monitor;
	struct scribe *scribe;
	char *text;
	char *path;
	bool is_displaced, has_leftover;
	string_list letters; /* whose content the text has */

	int result;
	struct stored where;
	struct error error;
};

/* Takes the text over. NULL if it is what was written last. */
static struct writing *writing_new(struct monitor *monitor, struct scribe *scribe, char *text)
{
	const uint64_t hash = hash_of(text, strlen(text));

	if (hash == scribe->hash) {
		free(text);
		return NULL;
	}
	*scribe = (struct scribe){ .is_busy = true, .hash = hash };
	return xmemdup(&(struct writing){ .monitor = monitor, .scribe = scribe, .text = text },
		       sizeof(struct writing));
}

/* After a failure, the next look tries again. */
static void end_writing(void *data)
{
	AUTO_FREE struct writing *writing = data;

	writing->scribe->is_busy = false;
	if (writing->result < 0)
		writing->scribe->hash = 0;
	free(writing->text);
	free(writing->path);
	strings_free(&writing->letters);
}

static void store_state(void *data)
{
	struct writing *writing = data;

	writing->result = memory_store(writing->text, writing->is_displaced, writing->has_leftover,
				       &writing->where, &writing->error);
	list_each (name, &writing->letters)
		if (writing->result == 0)
			inbox_remove(*name);
}

static void judge_storage(struct monitor *monitor, const struct writing *writing)
{
	struct keeper *keeper = &monitor->keeper;
	const char *why = writing->result < 0 ? writing->error.message : writing->where.why.text;
	const bool was_failing = keeper->trouble.text[0];

	keeper->trouble = printable(phrase("%.*s", (int)strcspn(why, "\n"), why).text);
	if (*why && !was_failing) {
		struct event event = event_make("StorageFailing", SEVERITY_WARNING, NULL, NULL,
						"The monitor cannot store its state: %s. Alerts go out, but "
						"those that must wait would not "
						"outlast a restart.",
						keeper->trouble.text);

		event.advice = phrase("df /var/lib/mdkeep");
		monitor_raise_fault(monitor, event);
	} else if (!*why && desk_find_fault(&monitor->desk, "StorageFailing/")) {
		monitor_mend(monitor, "StorageFailing", "The monitor can store its state again.");
	}
	if (*why)
		keeper->state.hash = 0;
}

static void end_storing(void *data)
{
	const struct writing *writing = data;
	struct monitor *monitor = writing->monitor;

	list_each (alert, &monitor->desk.spool.alerts)
		alert->is_stored |= alert->is_being_stored;
	if (writing->result == 0)
		monitor->memory.has_leftover = false;
	judge_storage(monitor, writing);
	end_writing(data);
}

static void begin_storing(struct monitor *monitor)
{
	struct keeper *keeper = &monitor->keeper;

	if (keeper->letters.count > keeper->letters_stored)
		keeper->state.hash = 0;

	struct writing *writing = writing_new(monitor, &keeper->state,
					      memory_text(&monitor->memory.observations, &monitor->desk));

	keeper->is_dirty = false;
	if (!writing)
		return;
	list_each (alert, &monitor->desk.spool.alerts)
		alert->is_being_stored = true;
	for (; keeper->letters_stored < keeper->letters.count; keeper->letters_stored++)
		strings_add(&writing->letters, keeper->letters.items[keeper->letters_stored]);
	writing->is_displaced = monitor->memory.is_displaced;
	writing->has_leftover = monitor->memory.has_leftover;
	loop_spawn(store_state, end_storing, writing);
}

/* Lowers next_ms to the time at which the report will change by itself. */
static struct monitor_report make_report(const struct monitor *monitor, uint64_t now_ms, uint64_t *next_ms)
{
	const struct spool *spool = &monitor->desk.spool;
	struct monitor_report report = { .storage_trouble = monitor->keeper.trouble };

	list_each (destination, &monitor->desk.setup->destinations) {
		const struct lane *lane = spool_find_lane(spool, destination->name);
		const struct alert *first = spool_next(spool, destination->name);
		const bool is_late = first && (lane->failures || monitor->has_stopped ||
					       now_ms >= first->raised_ms + OVERDUE_MS);

		if (!destination_is_outward(destination))
			continue;
		if (first && !is_late)
			*next_ms = MIN(*next_ms, first->raised_ms + OVERDUE_MS);
		*list_add(&report.backlogs) = (struct backlog){
			.destination = phrase("%s", lane->name),
			.waiting = is_late ? spool_count(spool, lane->name) : 0,
			.error = lane->error,
		};
	}
	return report;
}

static void publish_report(void *data)
{
	struct writing *writing = data;

	writing->result = monitor_report_publish(writing->text, &writing->error);
}

static int replace_metrics(const void *argument, UNUSED struct text *reply, struct error *err)
{
	const struct writing *writing = argument;

	return file_replace(writing->path, writing->text, strlen(writing->text), 0644, err);
}

static void publish_metrics(void *data)
{
	struct writing *writing = data;

	writing->result = process_call(writing->path, replace_metrics, writing, METRICS_PATIENCE_MS, NULL,
				       &writing->error);
}

static void end_metrics(void *data)
{
	const struct writing *writing = data;
	struct monitor *monitor = writing->monitor;
	const bool is_open = desk_find_fault(&monitor->desk, "MetricsFailing/");

	if (writing->result < 0 && !is_open)
		monitor_raise_fault(monitor, event_make("MetricsFailing", SEVERITY_WARNING, NULL, NULL,
							"The monitor cannot write its metrics: %s.",
							printable(writing->error.message).text));
	else if (writing->result == 0 && is_open)
		monitor_mend(monitor, "MetricsFailing", "The monitor can write its metrics again.");
	end_writing(data);
}

static char *metrics_text(const struct monitor *monitor, const struct monitor_report *own)
{
	const observation_list *observations = &monitor->memory.observations;
	AUTO(arrays_free) array_list stopped = stopped_list();
	AUTO(expectations_free)
	expectation_list expected =
		expectations_in_force(&monitor->desk.setup->expected, &stopped, observations);
	array_list arrays = { 0 };
	struct text text = { 0 };

	list_each (observation, observations)
		if (!observation->other_boot)
			*list_add(&arrays) = array_copy(&observation->array);
	list_each (expectation, &expected)
		if (!expectation_is_met(expectation, observations))
			*list_add(&arrays) = expectation_array(expectation);

	AUTO(report_free) struct report report = report_build(&arrays);

	show_metrics(&text, &report, own, !monitor->has_stopped || monitor->options->once);
	return text_take(&text);
}

static void publish_faults(void *data)
{
	struct writing *writing = data;

	writing->result = login_show(LOGIN_FAULTS, writing->text, &writing->error);
}

static void show_at_login(struct monitor *monitor, uint64_t now_ms)
{
	struct keeper *keeper = &monitor->keeper;

	if (keeper->login.is_busy) {
		keeper->publish_ms = now_ms + PUBLISH_WAIT_MS;
		return;
	}

	struct writing *writing = writing_new(monitor, &keeper->login, login_faults_text(&monitor->desk));

	if (writing)
		loop_spawn(publish_faults, end_writing, writing);
}

static void publish(struct monitor *monitor, uint64_t now_ms)
{
	struct keeper *keeper = &monitor->keeper;
	const char *path = monitor->desk.setup->policy.metrics_file;

	keeper->publish_ms = NEVER;

	AUTO(monitor_report_free)
	struct monitor_report report = make_report(monitor, now_ms, &keeper->publish_ms);
	struct writing *writing =
		keeper->report.is_busy ? NULL
				       : writing_new(monitor, &keeper->report, monitor_report_text(&report));

	if ((!writing && keeper->report.is_busy) || keeper->metrics.is_busy)
		keeper->publish_ms = now_ms + PUBLISH_WAIT_MS;
	if (writing)
		loop_spawn(publish_report, end_writing, writing);
	show_at_login(monitor, now_ms);
	if (!path || !*path || keeper->metrics.is_busy)
		return;
	/* The file's age is how Prometheus knows that the monitor lives. */
	if (now_ms - keeper->metrics_ms > METRICS_REFRESH_MS)
		keeper->metrics.hash = 0;
	writing = writing_new(monitor, &keeper->metrics, metrics_text(monitor, &report));
	if (writing) {
		keeper->metrics_ms = now_ms;
		writing->path = xstrdup(path);
		loop_spawn(publish_metrics, end_metrics, writing);
	}
}

uint64_t keeper_turn(struct monitor *monitor)
{
	struct keeper *keeper = &monitor->keeper;
	const uint64_t now_ms = clock_ms();

	if (monitor->desk.like_mdadm)
		return NEVER;
	/* With nothing in the spool there is nothing to compete with, and waiting would cost a wake-up. */
	if (keeper->is_dirty)
		keeper->publish_ms = MIN(keeper->publish_ms,
					 now_ms + (monitor->desk.spool.alerts.count && !monitor->has_stopped
							   ? PUBLISH_WAIT_MS
							   : 0));
	if (keeper->is_dirty && !keeper->state.is_busy)
		begin_storing(monitor);
	if (now_ms >= keeper->publish_ms)
		publish(monitor, now_ms);
	return keeper->publish_ms;
}

bool keeper_is_done(const struct monitor *monitor)
{
	const struct keeper *keeper = &monitor->keeper;

	return monitor->desk.like_mdadm ||
	       (!keeper->is_dirty && !keeper->state.is_busy && !keeper->report.is_busy &&
		!keeper->metrics.is_busy && !keeper->login.is_busy && keeper->publish_ms == NEVER);
}

struct reading {
	struct monitor *monitor;
	letter_list letters;
};

static void read_letters(void *data)
{
	((struct reading *)data)->letters = inbox_read();
}

static void take_letter(struct desk *desk, json_object *letter)
{
	json_each (key, json_at(letter, "acknowledge")) {
		struct fault *fault = desk_find_fault(desk, json_object_get_string(key));

		if (fault)
			fault->is_acknowledged = true;
	}
}

static bool is_among(const letter_list *letters, const char *name)
{
	list_each (letter, letters)
		if (streq(letter->name, name))
			return true;
	return false;
}

/* A letter stays in the inbox until what it said is stored, and may be read again meanwhile. */
static void end_reading(void *data)
{
	AUTO_FREE struct reading *reading = data;
	struct monitor *monitor = reading->monitor;
	struct keeper *keeper = &monitor->keeper;

	for (size_t i = keeper->letters_stored; i-- > 0;)
		if (!is_among(&reading->letters, keeper->letters.items[i])) {
			free(keeper->letters.items[i]);
			list_remove(&keeper->letters, i);
			keeper->letters_stored--;
		}
	list_each (letter, &reading->letters)
		if (!strings_contain(&keeper->letters, letter->name)) {
			strings_add(&keeper->letters, letter->name);
			take_letter(monitor_desk(monitor), letter->content);
		}
	letters_free(&reading->letters);
	keeper->is_reading = false;
	if (TAKE(keeper->wants_reading))
		keeper_read_inbox(monitor);
}

void keeper_read_inbox(struct monitor *monitor)
{
	struct keeper *keeper = &monitor->keeper;

	keeper->wants_reading = keeper->is_reading;
	if (keeper->is_reading)
		return;
	keeper->is_reading = true;
	loop_spawn(read_letters, end_reading,
		   xmemdup(&(struct reading){ .monitor = monitor }, sizeof(struct reading)));
}
