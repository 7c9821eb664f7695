/* The scheduler: it steps every array when anything changes, and a running check more often. */
#include "base/units.h"
#include "md/kernel_log.h"
#include "monitor/inspector.h"
#include "monitor/task.h"
#include "os/clock.h"
#include "os/file.h"
#include "scrub/config.h"
#include "scrub/op.h"
#include "scrub/sys_check.h"
#include "state/guard_sweep.h"
#include "state/monitor.h"
#include "verdict/damage.h"

#define WAITING_INTERVAL_MS 1000

/* Of the arrays whose scrubs are under way. */
static string_list under_way;
static uint64_t timer_ms;
/* When the next pass falls due, if that is before the next tick; else 0. */
static int64_t due_soon;

/* What can change by time alone. A step reads /var through a child, which an idle tick must not. */
struct next_pass {
	struct window window;
	int64_t due; /* or 0 */
};

static LIST(struct next_pass) next_passes;
static int64_t stepped_at, step_again_at;

/* md tells of a read that it could not correct only in the kernel's log, which is costly to read whole. */
static int log_fd = -1;
static bool log_has_news = true;

static void raise_about(struct daemon *daemon, const struct array *array, const char *verb, bool lasts,
			struct event event)
{
	event.advice = verb ? strbuf("mdkeep scrub %s %s", verb, array_word(array).text) : event.advice;
	(lasts ? daemon_raise_fault : daemon_raise)(daemon, event);
}

static void announce_end(struct daemon *daemon, const struct scrub_status *status)
{
	const struct array *array = &status->array;
	const struct mismatch_reading reading = damage_read(array);
	const struct strbuf name = printable(array->name);
	AUTO(scrub_status_free) struct scrub_status after = { 0 };
	AUTO(text_free) struct text repairs = { 0 };

	list_each (member, &array->members)
		if (scrub_repairs_text(member).text[0])
			text_addf(&repairs, " %s", scrub_repairs_text(member).text);
	if (!array->damage.is_located && !reading.is_damage)
		raise_about(daemon, array, "locate", false,
			    event_make("ScrubDifference", SEVERITY_WARNING, array, NULL,
				       "The scrub of %s has finished. %s", name.text, reading.text.text));
	else
		raise_about(daemon, array, reading.is_damage ? "locate" : NULL, false,
			    event_make("ScrubFinished", SEVERITY_INFO, array, NULL,
				       "The scrub of %s has finished. %s%s", name.text,
				       reading.code ? reading.text.text : "It found no mismatch.",
				       text_string(&repairs)));
	scrub_step(daemon_context(daemon), array, daemon_arrays(daemon),
		   &(struct scrub_request){ .command = SCRUB_ANNOUNCED }, &after, IGNORED);
}

static void report(struct daemon *daemon, const struct scrub_status *status,
		   const struct scrub_policy *policy)
{
	const struct array *array = &status->array;
	const struct mismatch_reading reading = scrub_reading(status);
	const struct strbuf name = printable(array->name);
	const int64_t now = clock_seconds();

	/* Until the members have been read, it is not known what a difference between copies means. */
	const bool is_pending = scrub_wants_inspection(status) && inspector_take(daemon, array);

	if (status->scrub.unannounced && !is_pending)
		announce_end(daemon, status);
	/* A difference between mirrors may yet turn out to be harmless. */
	if (status->snapshot.action == SYNC_CHECK) {
		if (level_has_parity(array->shape.level) && status->snapshot.sample.mismatches)
			raise_about(
				daemon, array, "status", true,
				event_make("ScrubMismatch", SEVERITY_CRITICAL, array, NULL,
					   "A scrub of %s, which is still running, has found mismatches. %s",
					   name.text,
					   mismatch_read(array->shape.level, SYNC_CHECK,
							 status->snapshot.sample.mismatches)
						   .text.text));
		return;
	}
	if (reading.is_damage && (!is_pending || !array->damage.is_located))
		raise_about(daemon, array, "locate", true,
			    event_make("ScrubMismatch", SEVERITY_CRITICAL, array, NULL,
				       "A scrub of %s found mismatches. %s", name.text, reading.text.text));
	else if (!is_pending)
		daemon_resolve(daemon, "ScrubMismatch", array);
	if (schedule_is_overdue(&status->scrub, policy, now))
		raise_about(daemon, array, "status", true,
			    event_make("ScrubOverdue", SEVERITY_WARNING, array, NULL,
				       "A scrub of %s is overdue. %s", name.text,
				       scrub_age_text(&status->scrub, now).text));
	else
		daemon_resolve(daemon, "ScrubOverdue", array);
}

static bool will_differ(const struct scrub *scrub, const struct scrub_policy *policy, int64_t now,
			int64_t then)
{
	return schedule_is_overdue(scrub, policy, then) != schedule_is_overdue(scrub, policy, now) ||
	       schedule_window(scrub, policy, then).opens != schedule_window(scrub, policy, now).opens;
}

static void note_next_pass(const struct scrub *scrub, const struct scrub_policy *policy)
{
	const int64_t now = clock_seconds();

	*list_add(&next_passes) =
		(struct next_pass){ schedule_window(scrub, policy, now),
				    scrub->pass.state == PASS_NONE ? schedule_next(scrub, policy, now)
								   : now };
	while (step_again_at > now && will_differ(scrub, policy, now, step_again_at))
		step_again_at = now + (step_again_at - now) / 2;
}

static void plan_ahead(const struct scrub_status *status, const struct scrub_policy *policy)
{
	const int64_t now = clock_seconds(), next = schedule_next(&status->scrub, policy, now);

	if (scrub_is_under_way(status)) {
		strings_add(&under_way, status->array.node);
		timer_ms = MIN(timer_ms, status->scrub.pass.run.active ? scrub_interval_ms(&status->scrub)
								       : WAITING_INTERVAL_MS);
	} else if (status->snapshot.action == SYNC_CHECK && !status->snapshot.has_position) {
		/* Someone else's, which can be adopted once it has a position. */
		strings_add(&under_way, status->array.node);
		timer_ms = MIN(timer_ms, WAITING_INTERVAL_MS);
	} else if (next > now && next < now + (int64_t)MINUTE) {
		due_soon = MIN(due_soon ?: next, next);
	}
}

static bool has_same_damage(const struct array *a, const struct array *b)
{
	uint64_t unreadable = 0;

	list_each (member, &a->members)
		unreadable += member->uncorrected_reads;
	list_each (member, &b->members)
		unreadable -= member->uncorrected_reads;
	return !unreadable && a->damage.mismatch_sectors == b->damage.mismatch_sectors &&
	       a->damage.doubtful_sectors == b->damage.doubtful_sectors;
}

static void step(struct daemon *daemon, const struct array *array, enum scrub_command command)
{
	const struct scrub_request request = { .command = command,
					       .reads_log = log_has_news,
					       .policy = scrub_policy_for(daemon_settings(daemon), array) };
	AUTO(scrub_status_free) struct scrub_status status = { 0 };
	struct error err = { 0 };

	if (scrub_step(daemon_context(daemon), array, daemon_arrays(daemon), &request, &status, &err) == 0) {
		/* The loop reads the record only when it looks at the arrays. */
		if (log_has_news && !has_same_damage(array, &status.array))
			monitor_wake();
		report(daemon, &status, &request.policy);
		plan_ahead(&status, &request.policy);
		if (step_again_at)
			note_next_pass(&status.scrub, &request.policy);
	} else if (err.kind == ERROR_BUSY) {
		strings_add(&under_way, array->node);
		timer_ms = MIN(timer_ms, WAITING_INTERVAL_MS);
	} else if (status.snapshot.instance[0] || !status.scrub.known_since) {
		daemon_log(daemon, SEVERITY_WARNING, "%s", err.message);
		step_again_at = 0;
	}
}

static void read_log(void)
{
	struct kernel_line line;
	struct failed_read read;

	if (log_fd < 0)
		log_fd = kernel_log_open();
	while (kernel_log_next(log_fd, &line))
		log_has_news |= failed_read_parse(line.text, &read);
}

static void step_arrays(struct daemon *daemon, bool all)
{
	AUTO(strings_free) string_list nodes = TAKE(under_way);

	read_log();
	all |= log_has_news;
	timer_ms = NO_TIMER;
	due_soon = all ? 0 : due_soon;
	list_clear(&next_passes);
	stepped_at = clock_seconds();
	step_again_at = all ? stepped_at + (int64_t)DAY : 0;
	list_each (array, daemon_arrays(daemon))
		if (scrub_applies_to(array) && (all || strings_contain(&nodes, array->node)))
			step(daemon, array,
			     daemon_runs_once(daemon) || array_is_tended_elsewhere(array) ? SCRUB_WATCH
											  : SCRUB_SCHEDULE);
	log_has_news = false;
	if (due_soon)
		timer_ms = MIN(timer_ms,
			       1000 * (uint64_t)MIN(MAX(due_soon - clock_seconds(), 1), (int64_t)MINUTE));
	daemon_set_timer(daemon, timer_ms);
}

static void on_change(struct daemon *daemon)
{
	guard_sweep_all();
	step_arrays(daemon, true);
}

static void on_start(struct daemon *daemon)
{
	on_change(daemon);
	/* No wake-up will come to say that an inspection has ended. */
	if (daemon_runs_once(daemon) && inspector_has_worked())
		on_change(daemon);
}

static void on_tick(struct daemon *daemon)
{
	const struct timestamp now = timestamp_now();
	bool is_wanted = now.seconds >= step_again_at || now.seconds < stepped_at;

	list_each (next_pass, &next_passes)
		is_wanted |= next_pass->due && next_pass->due <= now.seconds + (int64_t)MINUTE &&
			     window_is_open(&next_pass->window, &now);
	read_log();
	if (is_wanted || log_has_news)
		on_change(daemon);
	else
		guard_sweep_all();
}

static void on_timer(struct daemon *daemon)
{
	step_arrays(daemon, due_soon && clock_seconds() >= due_soon);
}

/* With nobody to close its window, a scheduled check must not run on. */
static void on_stop(struct daemon *daemon)
{
	list_each (array, daemon_arrays(daemon)) {
		AUTO(scrub_status_free) struct scrub_status status = { 0 };

		if (!daemon_runs_once(daemon) && strings_contain(&under_way, array->node) &&
		    scrub_peek(array, daemon_arrays(daemon), &status, IGNORED) == 0)
			step(daemon, array,
			     status.scrub.pass.origin == PASS_SCHEDULED ? SCRUB_YIELD : SCRUB_WATCH);
	}
	strings_free(&under_way);
	close_fd(&log_fd);
}

static const struct task scrub_task = {
	.name = "scrub",
	.start = on_start,
	.changed = on_change,
	.tick = on_tick,
	.timer = on_timer,
	.woken = on_change,
	.reload = on_change,
	.stop = on_stop,
};
DAEMON_TASK(scrub_task);
