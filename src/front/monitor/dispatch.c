/* Getting alerts out: a thread for each attempt, and one attempt at a time in each lane. */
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

struct attempt {
	struct monitor *monitor;
	struct setup *setup;
	const struct destination *destination; /* NULL for a heartbeat */
	char *line;
	struct phrase last_error;

	int result;
	struct rebuff rebuff;
	struct error error;
};

static struct attempt *attempt_new(struct monitor *monitor)
{
	struct attempt *attempt = NEW(struct attempt);

	attempt->monitor = monitor;
	attempt->setup = setup_hold(monitor->desk.setup);
	return attempt;
}

static void attempt_free(struct attempt **attempt)
{
	setup_release(&(*attempt)->setup);
	free((*attempt)->line);
	free(*attempt);
}

static void make_attempt(void *data)
{
	struct attempt *attempt = data;
	AUTO(json_free) json_object *event = json_parse_object(attempt->line);

	attempt->result = deliver(attempt->destination, event, &attempt->rebuff, &attempt->error);
	if (attempt->result < 0 && !streq(attempt->last_error.text, printable(attempt->error.message).text))
		log_line(SEVERITY_WARNING, "cannot deliver %s to %s: %s", json_text_at(event, "event"),
			 attempt->destination->name, attempt->error.message);
}

static void judge_lane(struct desk *desk, const struct lane *lane)
{
	AUTO_FREE char *key = xasprintf("DeliveryFailing:%s/", lane->name);
	const struct phrase name = printable(lane->name);

	if (!lane->failures)
		desk_mend_fault(desk, key, phrase("Alerts reach %s again.", name.text).text);
	if (lane->failures < FAULT_FAILURES)
		return;

	AUTO(event_free)
	struct event event = event_make("DeliveryFailing", SEVERITY_WARNING, NULL, NULL,
					"Alerts do not reach %s: %s. They are kept and tried again.",
					name.text, lane->error.text);
	json_object *object = json_event(&event);

	json_set_text(object, "advice", "mdkeep alert test");
	json_set_text(object, "destination", lane->name);
	desk_open_fault(desk, key, object);
}

static void end_attempt(void *data)
{
	AUTO(attempt_free) struct attempt *attempt = data;
	struct desk *desk = monitor_desk(attempt->monitor);
	struct lane *lane = spool_find_lane(&desk->spool, attempt->destination->name);

	if (!lane)
		return;
	if (attempt->result < 0)
		spool_failed(&desk->spool, lane, &attempt->rebuff, attempt->error.message, desk->now_ms);
	else
		spool_delivered(&desk->spool, lane);
	if (destination_is_outward(attempt->destination))
		judge_lane(desk, lane);
}

static uint64_t serve(struct monitor *monitor, const struct destination *destination, uint64_t now_ms)
{
	struct lane *lane = spool_lane(&monitor->desk.spool, destination->name);
	const struct alert *alert = spool_next(&monitor->desk.spool, lane->name);
	const bool is_ending = monitor->options->once || monitor->is_stopping;

	if (!alert || lane->sending[0] || monitor->has_stopped || (is_ending && lane->failures))
		return NEVER;

	uint64_t wait_ms = alert->is_stored || monitor->desk.like_mdadm ? 0 : STORE_WAIT_MS;

	if (destination->transport == TRANSPORT_LOG && !is_ending)
		wait_ms = LOG_WAIT_MS;
	if (destination->transport == TRANSPORT_HISTORY && !is_ending)
		wait_ms = HISTORY_WAIT_MS;

	const uint64_t due_ms = MAX(lane->retry_ms, alert->raised_ms + wait_ms);

	if (due_ms > now_ms)
		return due_ms;

	struct attempt *attempt = attempt_new(monitor);

	attempt->destination = destination;
	attempt->line = xstrdup(alert->line);
	attempt->last_error = lane->error;
	STRING_SET(lane->sending, alert->id);
	loop_spawn(make_attempt, end_attempt, attempt);
	return NEVER;
}

static void beat(void *data)
{
	struct attempt *attempt = data;

	attempt->result = deliver_heartbeat(&attempt->setup->policy, &attempt->error);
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
		attempt->result < 0 ? printable(attempt->error.message) : (struct phrase){ 0 };
	if (attempt->result < 0)
		monitor->heartbeat_ms = MIN(monitor->heartbeat_ms, soon_ms);
}

static uint64_t serve_heartbeat(struct monitor *monitor, uint64_t now_ms)
{
	const struct monitor_policy *policy = &monitor->desk.setup->policy;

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

uint64_t dispatch_turn(struct monitor *monitor)
{
	const uint64_t now_ms = clock_ms();
	uint64_t next_ms = serve_heartbeat(monitor, now_ms);

	list_each (destination, &monitor->desk.setup->destinations) {
		const uint64_t due_ms = serve(monitor, destination, now_ms);

		next_ms = MIN(next_ms, due_ms);
	}
	return next_ms;
}

bool dispatch_is_done(const struct monitor *monitor)
{
	const struct spool *spool = &monitor->desk.spool;

	list_each (lane, &spool->lanes)
		if (lane->sending[0] ||
		    (!lane->failures && setup_destination(monitor->desk.setup, lane->name) &&
		     spool_next(spool, lane->name)))
			return false;
	return !monitor->is_beating;
}
