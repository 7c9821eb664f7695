/* The process that runs a grow after the command has returned, and what others can learn of it. */
#include "grow/op_run.h"

#include "engine/gather.h"
#include "engine/hung.h"
#include "grow/op_volume.h"
#include "md/md.h"
#include "model/pool.h"
#include "os/clock.h"
#include "reshape/driver_stuck.h"

#define START_TIMEOUT_MS 20000
#define REPORT_EVERY_MS 1000
#define POLL_MS 50

bool grow_is_at_fault(const struct array *array)
{
	return reshape_is_stuck(array) || array->broken || array_redundancy(array, NULL) < 0;
}

int grow_refuse_blocked(const struct array *array, const struct strbuf *problem, struct error *err)
{
	return with_hint(error_fail(err, "grow-blocked", "the grow of %s cannot go on: %s",
				    printable(array->name).text, printable(problem->text).text),
			 err,
			 "The data is safe. Put that right, then: mdkeep grow %s --continue\nOr give it up, "
			 "with --cancel.",
			 array_word(array).text);
}

static bool has_outcome(const struct array *array, enum job_state state, enum grow_outcome *outcome)
{
	uint64_t limit = 1;

	*outcome = state == JOB_NONE ? GROW_DONE : GROW_QUEUED;
	if (state != JOB_RUNNING)
		return state == JOB_NONE;
	if (!array->reshaping)
		return array_is_syncing(array) || array->state == ARRAY_READ_ONLY;
	if (array->sync.phase != SYNC_RUNNING)
		return array->sync.phase != SYNC_STARTING;
	md_get_u64(array->node, "sync_max", &limit);
	*outcome = GROW_MOVING;
	return limit && array->sync.done_sectors;
}

/* A helper may be restarting it. */
static int find_running(const struct uuid *uuid, struct array *array, struct error *err)
{
	struct backoff backoff = backoff_for(START_TIMEOUT_MS);
	int result;

	while ((result = grow_find_array(uuid, array, err)) < 0 && job_lock_read(uuid).is_held &&
	       backoff_wait(&backoff))
		continue;
	return result;
}

int helper_hand_over(const struct uuid *uuid, enum grow_outcome *outcome, struct error *err)
{
	AUTO(array_free) struct array array = { 0 };
	struct backoff backoff = backoff_for(START_TIMEOUT_MS);
	enum job_state state;
	struct strbuf problem;

	TRY(job_start(JOB_GROW, uuid, err));
	do {
		TRY(find_running(uuid, &array, err));
		state = job_state_of(&array, &(string_list){ 0 }, &problem);
		if (state == JOB_BLOCKED)
			return grow_refuse_blocked(&array, &problem, err);
		if (has_outcome(&array, state, outcome))
			return 0;
		sleep_ms(POLL_MS);
	} while (backoff_wait(&backoff));
	if (state == JOB_RUNNING)
		return 0;
	return with_hint(error_fail(err, "no-helper", "the helper that is to run the grow did not start"),
			 err, "The data is safe. Run it yourself: mdkeep grow %s --foreground",
			 array_word(&array).text);
}

static int follow(struct context *context, struct array *array, struct error *err)
{
	const struct uuid uuid = array->uuid;
	struct strbuf problem;
	uint64_t next_report = 0;

	for (bool waited = false;; waited = true) {
		const enum job_state state =
			job_state_of(array, waited ? &(string_list){ 0 } : NULL, &problem);
		enum grow_outcome outcome;

		if (state == JOB_NONE || array->state == ARRAY_READ_ONLY || !reshape_can_end(array))
			return waited;
		if (state == JOB_BLOCKED)
			return grow_refuse_blocked(array, &problem, err);
		TRY(hung_check(array, err));
		if (state == JOB_ORPHANED) {
			TRY(job_lock_note_backup(&uuid, "", err));
			TRY(helper_hand_over(&uuid, &outcome, err));
		}
		if (clock_ms() >= next_report) {
			context_progress(context, array);
			next_report = clock_ms() + REPORT_EVERY_MS;
		}
		md_await_event(array_is_syncing(array) && array->sync.phase != SYNC_STARTING ? REPORT_EVERY_MS
											     : POLL_MS);
		TRY(find_running(&uuid, array, err));
	}
}

int op_grow_wait(struct context *context, const char *word, struct error *err)
{
	AUTO(array_free) struct array array = { 0 };

	TRY(gather_array(word, &array, err));

	AUTO(strings_free) string_list nodes = volume_grow_nodes(&array);
	int result = nodes.count ? 0 : follow(context, &array, err);

	/* The volumes of a container get new disks one after another. */
	for (size_t i = 0; i < nodes.count && result >= 0; i++) {
		array_free(&array);

		const int waited = gather_node(nodes.items[i], &array, err) ?: follow(context, &array, err);

		result = waited ?: result;
	}
	context_progress(context, NULL);
	return result;
}

/* By whomever: at a sync_max that nobody is going to raise. */
static bool is_stalled(const struct array *array)
{
	uint64_t limit;

	return array->reshaping && array->sync.phase == SYNC_RUNNING &&
	       md_get_u64(array->node, "sync_max", &limit) == 0 && !limit;
}

static void add_notices(const struct array *array, const string_list *keys, finding_list *notices)
{
	AUTO(grow_job_free) struct grow_job job = { 0 };
	const struct strbuf resume =
		array->state == ARRAY_READ_ONLY
			? strbuf("mdkeep mdadm --readwrite %s && mdkeep grow %s --continue", array->device,
				 array_word(array).text)
			: strbuf("mdkeep grow %s --continue", array_word(array).text);
	struct strbuf problem;
	const enum job_state state = job_state_of(array, keys, &problem);

	/* The verdict tells of these, and they are not safe. */
	if (grow_is_at_fault(array))
		return;
	if (state == JOB_BLOCKED)
		finding_add(notices, "grow-blocked", resume.text,
			    "Its grow has stalled: %s. The data is safe, and the array can be used.",
			    printable(problem.text).text);
	else if (state == JOB_ORPHANED || (state == JOB_NONE && is_stalled(array)))
		finding_add(notices, "grow-stalled", resume.text,
			    "Its %s has stalled, or soon will, as no helper is running. The data is safe, "
			    "and the array can be used.",
			    array->reshaping ? "reshape" : "grow");
	if (state == JOB_NONE || grow_job_read(&array->uuid, &job, IGNORED) < 0)
		return;
	if (job.converts)
		finding_add(notices, "grow-pending", NULL, "Its disks are %s checksums, one at a time.",
			    job.checksums ? "getting" : "losing their");
	else if (!shapes_agree(&job.goal.shape, &array->new_shape))
		finding_add(notices, "grow-pending", NULL, "It is on its way to %s.",
			    shape_words(&job.goal.shape).text);
}

void grow_add_to_report(struct report *report)
{
	AUTO(strings_free) string_list keys = report->arrays.count ? job_keys() : (string_list){ 0 };

	list_each (entry, &report->arrays) {
		const struct array *array = &entry->array;

		add_notices(array, &keys, &entry->verdict.notices);
		if (entry->verdict.health == HEALTH_OK && array->sync.action == SYNC_IDLE &&
		    !pool_tier(&array->uuid) && !strings_contain(&keys, job_key(&array->uuid).text))
			grow_note_room(array, &entry->verdict.notices);
	}
}
