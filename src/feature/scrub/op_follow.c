#include "scrub/op_follow.h"

#include "engine/gather.h"
#include "engine/hooks.h"
#include "engine/hung.h"
#include "engine/job.h"
#include "os/clock.h"
#include "os/file.h"
#include "os/process.h"
#include "scrub/sys_check.h"
#include "state/monitor.h"

/* The kernel announces most changes; this is for the rest. */
#define SNAPSHOT_LIFE_MS 2000
#define IDLE_INTERVAL_MS 1000
/* The follower that holds the job may be about to leave. */
#define JOB_TIMEOUT_MS 2000

/* One that tidies stays until sync_min is cleared, which takes as long as a rebuild. */
static bool needs_following(const struct scrub_status *status, bool tidies)
{
	return scrub_is_under_way(status) || (tidies && status->scrub.left_sync_min);
}

static void abandon(struct scrub_status *status)
{
	status->blocker = (struct blocker){ BLOCKER_UNFIT, strbuf("it has stopped") };
	status->scrub.pass.run.active = status->scrub.left_sync_min = false;
}

static int step_one(struct scrub_run *run, struct scrub_status *status, struct error *err)
{
	struct scrub_request request = { .command = scrub_is_under_way(status) ? SCRUB_FOLLOW : SCRUB_WATCH };
	AUTO(scrub_status_free) struct scrub_status next = { 0 };
	const struct array *array = NULL;
	struct check_snapshot snapshot;

	list_each (other, &run->arrays)
		if (uuid_equal(&other->uuid, &status->array.uuid) && scrub_applies_to(other))
			array = other;
	/* A person is waiting. In the background the check keeps its follower. */
	if (array && run->on_check)
		TRY(hung_check(array, err));
	if (ending_signal == SIGTERM)
		request.command = SCRUB_YIELD;

	const int result =
		array ? scrub_step(run->context, array, &run->arrays, &request, &next, err) : -ENOENT;

	if (result < 0 && (!array || check_snapshot(array, &snapshot) < 0)) {
		abandon(status);
		return 0;
	}
	if (result < 0)
		return err->kind == ERROR_BUSY ? 0 : result;
	/* A pass that gave way to a rebuild is for the schedule or the admin to resume. */
	if (request.command == SCRUB_WATCH && !next.scrub.pass.run.active)
		next.blocker = status->blocker;
	scrub_status_free(status);
	*status = TAKE(next);
	if (run->on_check && status->scrub.pass.run.active)
		run->on_check(run->argument, status);
	return 0;
}

/* How long to sleep; 0 if there is nothing left to follow. */
static uint64_t next_interval_ms(const struct scrub_run *run, bool tidies)
{
	uint64_t interval = UINT64_MAX;

	list_each (status, &run->statuses)
		if (needs_following(status, tidies))
			interval = MIN(interval, status->scrub.pass.run.active
							 ? scrub_interval_ms(&status->scrub)
							 : IDLE_INTERVAL_MS);
	return interval == UINT64_MAX ? 0 : interval;
}

static int keep_stepping(struct scrub_run *run, bool tidies, struct error *err)
{
	uint64_t gathered_ms = 0;
	int ending = 0;

	for (uint64_t interval; !ending && (interval = next_interval_ms(run, tidies));) {
		if (ending_signal || check_await(interval) || clock_ms() - gathered_ms >= SNAPSHOT_LIFE_MS) {
			arrays_free(&run->arrays);
			TRY(gather_arrays(&run->arrays, err));
			gathered_ms = clock_ms();
		}
		ending = ending_signal;
		list_each (status, &run->statuses)
			if (needs_following(status, tidies))
				TRY(step_one(run, status, err));
	}
	return ending;
}

static void locate_findings(struct scrub_run *run)
{
	list_each (status, &run->statuses) {
		AUTO(scrub_status_free) struct scrub_status after = { 0 };

		if (!scrub_wants_inspection(status))
			continue;
		CALL_ARRAY_HOOKS(after_scrub, run->context, &status->array, run->on_locating, run->argument);
		if (scrub_peek(&status->array, &(array_list){ 0 }, &after, IGNORED) < 0)
			continue;
		after.blocker = status->blocker;
		scrub_status_free(status);
		*status = TAKE(after);
	}
}

static int follow(struct scrub_run *run, bool tidies, struct error *err)
{
	signals_catch(true);

	const int result = keep_stepping(run, tidies, err);

	signals_catch(false);
	return result;
}

int op_scrub_detach(const struct scrub_run *run, struct error *err)
{
	list_each (status, &run->statuses)
		if (needs_following(status, true) && job_start(JOB_SCRUB, &status->array.uuid, err) < 0) {
			error_set_hint(err,
				       "The kernel's check goes on. To keep its place: mdkeep scrub resume "
				       "%s --wait",
				       array_word(&status->array).text);
			return -EIO;
		}
	return 0;
}

int op_scrub_wait(struct scrub_run *run, struct error *err)
{
	const int result = follow(run, false, err);

	if (result == 0)
		locate_findings(run);
	if (result == -ETIMEDOUT)
		(void)op_scrub_detach(run, IGNORED);
	TRY(result);
	monitor_wake();
	return (result == SIGTERM ? 0 : op_scrub_detach(run, err)) ?: result;
}

int op_scrub_follow(struct scrub_run *run, const char *word, struct error *err)
{
	AUTO(array_free) struct array array = { 0 };

	TRY(gather_array(word, &array, err));

	int lock = job_lock_take(JOB_SCRUB, &array.uuid, JOB_TIMEOUT_MS, err);

	if (lock < 0)
		return lock == -EBUSY ? 0 : lock;

	/* A short check may have ended already, and has yet to go on record. */
	const int result =
		scrub_step(run->context, &array, &run->arrays,
			   &(struct scrub_request){ .command = SCRUB_WATCH }, list_add(&run->statuses), err)
			?: follow(run, true, err);

	/* The next scrub needs a follower of its own, however long the locating takes. */
	job_lock_remove(JOB_SCRUB, &array.uuid);
	close_fd(&lock);
	if (result == 0)
		locate_findings(run);
	return MIN(result, 0);
}
