/* The monitor's files. Any of them may lie on the array that is in trouble, so the loop touches none. */
#include "monitor/parts.h"

#include "alert/ack.h"
#include "alert/login.h"
#include "base/hash.h"
#include "base/units.h"
#include "os/clock.h"
#include "os/file.h"
#include "os/process.h"
#include "state/stopped.h"
#include "status/op.h"
#include "status/view.h"

/* An alert that has waited this long is called undelivered, even if no attempt has failed. */
#define OVERDUE_MS 1000
/* Publishing waits, so as not to compete with the alert that caused it. */
#define PUBLISH_WAIT_MS 200
#define METRICS_REFRESH_MS (1000 * HOUR)
#define METRICS_TIMEOUT_MS 10000

struct writing {
	struct monitor *monitor;
	struct async_file *async_file;
	char *text;
	char *path;
	bool is_displaced, has_other_file;
	string_list acks; /* whose content the text has */

	int result;
	struct stored where;
	struct error error;
};

/* Takes the text over. NULL if it is what was written last. */
static struct writing *writing_new(struct monitor *monitor, struct async_file *async_file, char *text)
{
	const uint64_t hash = hash_of(text, strlen(text));

	if (hash == async_file->hash) {
		free(text);
		return NULL;
	}
	*async_file = (struct async_file){ .is_busy = true, .hash = hash };
	return xmemdup(&(struct writing){ .monitor = monitor, .async_file = async_file, .text = text },
		       sizeof(struct writing));
}

/* After a failure, the next look tries again. */
static void end_writing(void *data)
{
	AUTO_FREE struct writing *writing = data;

	writing->async_file->is_busy = false;
	if (writing->result < 0)
		writing->async_file->hash = 0;
	free(writing->text);
	free(writing->path);
	strings_free(&writing->acks);
}

static void store_state(void *data)
{
	struct writing *writing = data;

	writing->result = saved_state_store(writing->text, writing->is_displaced, writing->has_other_file,
					    &writing->where, &writing->error);
	list_each (name, &writing->acks)
		if (writing->result == 0)
			inbox_remove(*name);
}

static void judge_storage(struct monitor *monitor, const struct writing *writing)
{
	struct persist *persist = &monitor->persist;
	const char *why = writing->result < 0 ? writing->error.message : writing->where.why.text;
	const bool was_failing = persist->trouble.text[0];

	persist->trouble = printable(strbuf("%.*s", (int)strcspn(why, "\n"), why).text);
	if (*why && !was_failing) {
		struct event event = event_make("StorageFailing", SEVERITY_WARNING, NULL, NULL,
						"The monitor cannot store its state: %s. Alerts go out, but "
						"those that must wait would not "
						"outlast a restart.",
						persist->trouble.text);

		event.advice = strbuf("df /var/lib/mdkeep");
		monitor_raise_fault(monitor, event);
	} else if (!*why && router_find_fault(&monitor->router, "StorageFailing/")) {
		monitor_resolve(monitor, "StorageFailing", "The monitor can store its state again.");
	}
	if (*why)
		persist->state.hash = 0;
}

static void end_storing(void *data)
{
	const struct writing *writing = data;
	struct monitor *monitor = writing->monitor;

	list_each (alert, &monitor->router.spool.alerts)
		alert->is_stored |= alert->is_being_stored;
	if (writing->result == 0)
		monitor->saved.has_other_file = false;
	judge_storage(monitor, writing);
	end_writing(data);
}

static void begin_storing(struct monitor *monitor)
{
	struct persist *persist = &monitor->persist;

	if (persist->acks.count > persist->acks_stored)
		persist->state.hash = 0;

	struct writing *writing = writing_new(
		monitor, &persist->state, saved_state_text(&monitor->saved.observations, &monitor->router));

	persist->is_dirty = false;
	persist->deliveries = 0;
	if (!writing)
		return;
	list_each (alert, &monitor->router.spool.alerts)
		alert->is_being_stored = true;
	for (; persist->acks_stored < persist->acks.count; persist->acks_stored++)
		strings_add(&writing->acks, persist->acks.items[persist->acks_stored]);
	writing->is_displaced = monitor->saved.is_displaced;
	writing->has_other_file = monitor->saved.has_other_file;
	loop_spawn(store_state, end_storing, writing);
}

/* Lowers next_ms to the time at which the report will change by itself. */
static struct monitor_report make_report(const struct monitor *monitor, uint64_t now_ms, uint64_t *next_ms)
{
	const struct spool *spool = &monitor->router.spool;
	struct monitor_report report = { .storage_trouble = monitor->persist.trouble };

	list_each (destination, &monitor->router.config->destinations) {
		const struct queue *queue = spool_find_queue(spool, destination->name);
		const struct alert *first = spool_next(spool, destination->name);
		const bool is_late = first && (queue->failures || monitor->has_stopped ||
					       now_ms >= first->raised_ms + OVERDUE_MS);

		if (!destination_is_outward(destination))
			continue;
		if (first && !is_late)
			*next_ms = MIN(*next_ms, first->raised_ms + OVERDUE_MS);
		*list_add(&report.backlogs) = (struct backlog){
			.destination = strbuf("%s", queue->name),
			.waiting = is_late ? spool_count(spool, queue->name) : 0,
			.error = queue->error,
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

	writing->result = process_call(writing->path, replace_metrics, writing, METRICS_TIMEOUT_MS, NULL,
				       &writing->error);
}

static void end_metrics(void *data)
{
	const struct writing *writing = data;
	struct monitor *monitor = writing->monitor;
	const bool is_open = router_find_fault(&monitor->router, "MetricsFailing/");

	if (writing->result < 0 && !is_open)
		monitor_raise_fault(monitor, event_make("MetricsFailing", SEVERITY_WARNING, NULL, NULL,
							"The monitor cannot write its metrics: %s.",
							printable(writing->error.message).text));
	else if (writing->result == 0 && is_open)
		monitor_resolve(monitor, "MetricsFailing", "The monitor can write its metrics again.");
	end_writing(data);
}

static char *metrics_text(const struct monitor *monitor, const struct monitor_report *own)
{
	const observation_list *observations = &monitor->saved.observations;
	AUTO(arrays_free) array_list stopped = stopped_list();
	AUTO(expectations_free)
	expectation_list expected =
		expectations_in_force(&monitor->router.config->expected, &stopped, observations);
	array_list arrays = { 0 };
	struct text text = { 0 };

	list_each (observation, observations)
		if (!observation->other_boot)
			*list_add(&arrays) = array_copy(&observation->array);
	list_each (expectation, &expected)
		if (!expectation_is_met(expectation, observations))
			*list_add(&arrays) = expectation_array(expectation);

	AUTO(report_free) struct report report = report_build(&arrays);

	report_add_measures(&report);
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
	struct persist *persist = &monitor->persist;

	if (persist->login.is_busy) {
		persist->publish_ms = now_ms + PUBLISH_WAIT_MS;
		return;
	}

	struct writing *writing = writing_new(monitor, &persist->login, login_faults_text(&monitor->router));

	if (writing)
		loop_spawn(publish_faults, end_writing, writing);
}

static void publish(struct monitor *monitor, uint64_t now_ms)
{
	struct persist *persist = &monitor->persist;
	const char *path = monitor->router.config->policy.metrics_file;

	persist->publish_ms = NEVER;

	AUTO(monitor_report_free)
	struct monitor_report report = make_report(monitor, now_ms, &persist->publish_ms);
	struct writing *writing = persist->report.is_busy ? NULL
							  : writing_new(monitor, &persist->report,
									monitor_report_text(&report));

	if ((!writing && persist->report.is_busy) || persist->metrics.is_busy)
		persist->publish_ms = now_ms + PUBLISH_WAIT_MS;
	if (writing)
		loop_spawn(publish_report, end_writing, writing);
	show_at_login(monitor, now_ms);
	if (!path || !*path || persist->metrics.is_busy)
		return;
	/* The file's age is how Prometheus knows that the monitor lives. */
	if (now_ms - persist->metrics_ms > METRICS_REFRESH_MS)
		persist->metrics.hash = 0;
	writing = writing_new(monitor, &persist->metrics, metrics_text(monitor, &report));
	if (writing) {
		persist->metrics_ms = now_ms;
		writing->path = xstrdup(path);
		loop_spawn(publish_metrics, end_metrics, writing);
	}
}

uint64_t persist_run(struct monitor *monitor)
{
	struct persist *persist = &monitor->persist;
	const uint64_t now_ms = clock_ms();

	if (monitor->router.is_stateless)
		return NEVER;
	/* With nothing in the spool there is nothing to compete with, and waiting would cost a wake-up. */
	if (persist->is_dirty)
		persist->publish_ms = MIN(persist->publish_ms, now_ms + (monitor->router.spool.alerts.count &&
											 !monitor->has_stopped
										 ? PUBLISH_WAIT_MS
										 : 0));
	if (persist->is_dirty && !persist->state.is_busy)
		begin_storing(monitor);
	if (now_ms >= persist->publish_ms)
		publish(monitor, now_ms);
	return persist->publish_ms;
}

bool persist_is_done(const struct monitor *monitor)
{
	const struct persist *persist = &monitor->persist;

	return monitor->router.is_stateless ||
	       (!persist->is_dirty && !persist->state.is_busy && !persist->report.is_busy &&
		!persist->metrics.is_busy && !persist->login.is_busy && persist->publish_ms == NEVER);
}

struct reading {
	struct monitor *monitor;
	ack_list acks;
};

static void read_acks(void *data)
{
	((struct reading *)data)->acks = inbox_read();
}

static void take_ack(struct router *router, json_object *ack)
{
	json_each (key, json_at(ack, "acknowledge")) {
		struct fault *fault = router_find_fault(router, json_object_get_string(key));

		if (fault)
			fault->is_acknowledged = true;
	}
}

static bool is_among(const ack_list *acks, const char *name)
{
	return list_any(ack, acks, streq(ack->name, name));
}

/* An ack stays in the inbox until what it said is stored, and may be read again meanwhile. */
static void end_reading(void *data)
{
	AUTO_FREE struct reading *reading = data;
	struct monitor *monitor = reading->monitor;
	struct persist *persist = &monitor->persist;

	for (size_t i = persist->acks_stored; i-- > 0;)
		if (!is_among(&reading->acks, persist->acks.items[i])) {
			free(persist->acks.items[i]);
			list_remove(&persist->acks, i);
			persist->acks_stored--;
		}
	list_each (ack, &reading->acks)
		if (!strings_contain(&persist->acks, ack->name)) {
			strings_add(&persist->acks, ack->name);
			take_ack(monitor_router(monitor), ack->content);
		}
	acks_free(&reading->acks);
	persist->is_reading = false;
	if (TAKE(persist->wants_reading))
		persist_read_inbox(monitor);
}

void persist_read_inbox(struct monitor *monitor)
{
	struct persist *persist = &monitor->persist;

	persist->wants_reading = persist->is_reading;
	if (persist->is_reading)
		return;
	persist->is_reading = true;
	loop_spawn(read_acks, end_reading,
		   xmemdup(&(struct reading){ .monitor = monitor }, sizeof(struct reading)));
}
