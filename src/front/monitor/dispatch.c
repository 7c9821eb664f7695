/* Getting alerts out: a thread for each attempt, and one attempt at a time in each queue. */
#include "monitor/parts.h"

#include "alert/log.h"
#include "base/units.h"
#include "os/clock.h"
#include "view/event.h"

/* How long the first attempt waits for the alert to be stored. */
#define STORE_WAIT_MS 25
/* The log and the history leave the processor and the disk to the rest. */
#define LOG_WAIT_MS 100
#define HISTORY_WAIT_MS 200
/* So many failures in a row, which take 15 seconds, are a fault of their own. */
#define FAULT_FAILURES 5
/* A store writes every alert and fault, so while a backlog drains, each delivery pays for only so many. */
#define STORED_PER_DELIVERY 16

struct attempt {
	struct monitor *monitor;
	struct monitor_config *config;
	const struct destination *destination; /* NULL for a heartbeat */
	char *line;
	struct strbuf last_error;

	int result;
	struct retry_hint retry_hint;
	struct error error;
};

static struct attempt *attempt_new(struct monitor *monitor)
{
	struct attempt *attempt = NEW(struct attempt);

	attempt->monitor = monitor;
	attempt->config = monitor_config_hold(monitor->router.config);
	return attempt;
}

static void attempt_free(struct attempt **attempt)
{
	monitor_config_release(&(*attempt)->config);
	free((*attempt)->line);
	free(*attempt);
}

static void make_attempt(void *data)
{
	struct attempt *attempt = data;
	AUTO(json_free) json_object *event = json_parse_object(attempt->line);

	attempt->result = deliver(attempt->destination, event, &attempt->retry_hint, &attempt->error);
	if (attempt->result < 0 && !streq(attempt->last_error.text, printable(attempt->error.message).text))
		log_line(SEVERITY_WARNING, "cannot deliver %s to %s: %s", json_text_at(event, "event"),
			 attempt->destination->name, attempt->error.message);
}

static void judge_queue(struct router *router, const struct queue *queue)
{
	AUTO_FREE char *key = xasprintf("DeliveryFailing:%s/", queue->name);
	const struct strbuf name = printable(queue->name);

	if (!queue->failures)
		router_resolve_fault(router, key, strbuf("Alerts reach %s again.", name.text).text);
	if (queue->failures < FAULT_FAILURES)
		return;

	AUTO(event_free)
	struct event event = event_make("DeliveryFailing", SEVERITY_WARNING, NULL, NULL,
					"Alerts do not reach %s: %s. They are kept and tried again.",
					name.text, queue->error.text);
	json_object *object = json_event(&event);

	json_set_text(object, "advice", "mdkeep alert test");
	json_set_text(object, "destination", queue->name);
	router_open_fault(router, key, object);
}

static void end_attempt(void *data)
{
	AUTO(attempt_free) struct attempt *attempt = data;
	struct persist *persist = &attempt->monitor->persist;
	const bool was_dirty = persist->is_dirty;
	struct router *router = monitor_router(attempt->monitor);
	struct queue *queue = spool_find_queue(&router->spool, attempt->destination->name);

	if (!queue)
		return;
	if (attempt->result >= 0 && !queue->failures && queue->count > 1 &&
	    ++persist->deliveries * STORED_PER_DELIVERY < router->spool.alerts.count + router->faults.count)
		persist->is_dirty = was_dirty;
	if (attempt->result < 0)
		spool_failed(&router->spool, queue, &attempt->retry_hint, attempt->error.message,
			     router->now_ms);
	else
		spool_delivered(&router->spool, queue);
	if (destination_is_outward(attempt->destination))
		judge_queue(router, queue);
}

static uint64_t serve(struct monitor *monitor, const struct destination *destination, uint64_t now_ms)
{
	struct queue *queue = spool_queue(&monitor->router.spool, destination->name);
	const struct alert *alert = spool_next(&monitor->router.spool, queue->name);
	const bool is_ending = monitor->options->once || monitor->is_stopping;

	if (!alert || queue->sending[0] || monitor->has_stopped || (is_ending && queue->failures))
		return NEVER;

	uint64_t wait_ms = alert->is_stored || monitor->router.is_stateless ? 0 : STORE_WAIT_MS;

	if (destination->transport == TRANSPORT_LOG && !is_ending)
		wait_ms = LOG_WAIT_MS;
	if (destination->transport == TRANSPORT_HISTORY && !is_ending)
		wait_ms = HISTORY_WAIT_MS;

	const uint64_t due_ms = MAX(queue->retry_ms, alert->raised_ms + wait_ms);

	if (due_ms > now_ms)
		return due_ms;

	struct attempt *attempt = attempt_new(monitor);

	attempt->destination = destination;
	attempt->line = xstrdup(alert->line);
	attempt->last_error = queue->error;
	STRING_SET(queue->sending, alert->id);
	loop_spawn(make_attempt, end_attempt, attempt);
	return NEVER;
}

static void beat(void *data)
{
	struct attempt *attempt = data;

	attempt->result = deliver_heartbeat(&attempt->config->policy, &attempt->error);
	if (attempt->result < 0 && !attempt->last_error.text[0])
		log_line(SEVERITY_WARNING, "cannot send the heartbeat: %s", attempt->error.message);
}

static void end_beat(void *data)
{
	AUTO(attempt_free) struct attempt *attempt = data;
	struct monitor *monitor = attempt->monitor;
	const uint64_t soon_ms = clock_ms() + 1000 * MINUTE;

	monitor->is_beating = false;
	monitor->heartbeat_error =
		attempt->result < 0 ? printable(attempt->error.message) : (struct strbuf){ 0 };
	if (attempt->result < 0)
		monitor->heartbeat_ms = MIN(monitor->heartbeat_ms, soon_ms);
}

static uint64_t serve_heartbeat(struct monitor *monitor, uint64_t now_ms)
{
	const struct monitor_policy *policy = &monitor->router.config->policy;

	if ((!policy->heartbeat_url && !policy->heartbeat_url_file) || monitor->is_beating ||
	    monitor->is_stopping)
		return NEVER;
	if (now_ms >= monitor->heartbeat_ms) {
		struct attempt *attempt = attempt_new(monitor);

		attempt->last_error = monitor->heartbeat_error;
		monitor->is_beating = true;
		monitor->heartbeat_ms =
			monitor->options->once ? NEVER : now_ms + 1000 * policy->heartbeat_every;
		loop_spawn(beat, end_beat, attempt);
	}
	return monitor->heartbeat_ms;
}

uint64_t dispatch_run(struct monitor *monitor)
{
	const uint64_t now_ms = clock_ms();
	uint64_t next_ms = serve_heartbeat(monitor, now_ms);

	list_each (destination, &monitor->router.config->destinations) {
		const uint64_t due_ms = serve(monitor, destination, now_ms);

		next_ms = MIN(next_ms, due_ms);
	}
	return next_ms;
}

bool dispatch_is_done(const struct monitor *monitor)
{
	const struct spool *spool = &monitor->router.spool;

	list_each (queue, &spool->queues)
		if (queue->sending[0] ||
		    (!queue->failures && monitor_config_destination(monitor->router.config, queue->name) &&
		     spool_next(spool, queue->name)))
			return false;
	return !monitor->is_beating;
}
