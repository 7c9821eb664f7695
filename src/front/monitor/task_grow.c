/* Starts a helper for any grow that has lost its own, and tells of one that cannot go on. */
#include "grow/op.h"
#include "model/nested.h"
#include "monitor/task.h"
#include "pool/op.h"

#define FAULT "GrowBlocked"

/* A problem may pass, as when a disk is added or a filesystem is mounted, so a blocked grow is retried. */
static void check_jobs(struct daemon *daemon, const string_list *keys)
{
	list_each (own, daemon_arrays(daemon)) {
		/* A pool's job is told of with its first tier, unless that has one of its own. */
		const bool is_for_pool =
			pool_tier(&own->uuid) == 1 && job_state_of(own, keys, NULL) == JOB_NONE;
		const struct array *array = is_for_pool ? (struct array[]){ pool_of_tier(own) } : own;
		struct strbuf problem;
		const enum job_state state = job_state_of(array, keys, &problem);

		if (state == JOB_BLOCKED && !grow_is_at_fault(own)) {
			struct event event =
				event_make(FAULT, SEVERITY_WARNING, own, NULL,
					   "The grow of %s has stalled: %s. Its data is safe.",
					   printable(array->name).text, printable(problem.text).text);

			event.advice = strbuf("mdkeep grow %s --continue", array_word(array).text);
			daemon_raise_fault(daemon, event);
		} else if (state == JOB_NONE || own->sync.action != SYNC_IDLE) {
			daemon_resolve(daemon, FAULT, own);
		}
		if (state == JOB_ORPHANED)
			daemon_log(daemon, SEVERITY_INFO, "resuming the grow of %s",
				   printable(array->name).text);
		if (state >= JOB_ORPHANED)
			job_resume(array);
	}
}

static void on_start(struct daemon *daemon)
{
	AUTO(strings_free) string_list keys = job_keys();

	check_jobs(daemon, &keys);
}

/* An array that something else assembled has a job, but no lock file yet. */
static void on_change(struct daemon *daemon)
{
	AUTO(strings_free) string_list keys = job_keys();

	list_each (array, daemon_arrays(daemon)) {
		const struct uuid pool = nested_top_uuid(&array->uuid);

		if (strings_contain(&keys, job_key(&array->uuid).text) && !job_lock_read(&array->uuid).exists)
			job_resume(array);
		if (pool_tier(&array->uuid) && !job_lock_read(&pool).exists &&
		    (strings_contain(&keys, job_key(&pool).text) || tiers_contend(daemon_arrays(daemon))))
			pool_resume(uuid_text(&pool).text);
	}
}

/* Only /run is looked at, so that no disk is woken. */
static void on_tick(struct daemon *daemon)
{
	check_jobs(daemon, &(string_list){ 0 });
}

static const struct task grow_task = {
	.name = "grow", .start = on_start, .changed = on_change, .tick = on_tick
};

DAEMON_TASK(grow_task);
