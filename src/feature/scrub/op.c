#include "scrub/op.h"

#include "base/hash.h"
#include "base/units.h"
#include "engine/gather.h"
#include "os/clock.h"
#include "os/file.h"
#include "scrub/state.h"
#include "scrub/sys_check.h"
#include "state/checksum_errors.h"

#include <signal.h>

/* The persistent copy is written after this part of a pass or this time, whichever comes first. */
#define SAVE_EACH_PART 200
#define SAVE_EACH_MS 15000
#define SAVE_AT_MOST_EACH_MS 250
/* The kernel's log is a ring, so it is read during a long check too. */
#define LOG_EACH_MS 30000
#define LONGEST_LIMIT_SECONDS (3650 * DAY)

struct stepping {
	struct context *context;
	struct scrub_status *status;
	struct timestamp now;
	bool is_dry;        /* the record is changed in memory alone */
	struct pass before; /* as the kernel had left it, but for its findings */
	int lock;
	sigset_t signals; /* as they were */
};

bool scrub_applies_to(const struct array *array)
{
	return array->state != ARRAY_INACTIVE && level_is_redundant(array->shape.level) &&
	       array->metadata != METADATA_NONE && !uuid_is_null(&array->uuid) && scrub_span(array) > 0;
}

int scrub_refuse(const struct array *array, const struct blocker *blocker, const char *verb,
		 struct error *err)
{
	const struct strbuf message =
		strbuf("cannot %s %s: %s", verb, printable(array->name).text, blocker->why.text);

	if (blocker->kind == BLOCKER_SYNC && !array_awaits_sync(array))
		return with_hint(error_busy(err, "%s", message.text), err, "Try again after: mdkeep wait %s",
				 array_word(array).text);
	return with_hint(error_refuse(err, blocker->kind == BLOCKER_DEGRADED ? "degraded" : "unfit", "%s",
				      message.text),
			 err, "See what it needs: mdkeep status %s", array_word(array).text);
}

bool scrub_is_under_way(const struct scrub_status *status)
{
	const enum blocker_kind kind = status->blocker.kind;

	return status->scrub.pass.run.active || (status->scrub.pass.state == PASS_WANTED &&
						 (kind == BLOCKER_NONE || kind == BLOCKER_NEIGHBOUR_CHECK ||
						  kind == BLOCKER_NEIGHBOUR_REBUILD));
}

static int snapshot(struct scrub_status *status, struct error *err)
{
	struct array *array = &status->array;
	const int result = check_snapshot(array, &status->snapshot);

	if (result < 0)
		return error_errno(err, result, "cannot read the sync state of %s",
				   printable(array->name).text);
	if (array->sync.phase != SYNC_PENDING)
		array->sync.action = status->snapshot.action;
	array->frozen = status->snapshot.frozen;
	return 0;
}

/* The log of a check is gone with the next, so it is read as soon as there is a finding. */
static void narrow(struct scrub_status *status, uint64_t sectors_before)
{
	struct scrub *scrub = &status->scrub;
	const bool has_ended = scrub->pass.state == PASS_NONE;
	mismatch_range_list *findings = has_ended ? &scrub->findings : &scrub->pass.findings;

	if (!level_has_parity(status->array.shape.level) ||
	    mismatch_ranges_sectors(findings) <= sectors_before)
		return;

	AUTO(extents_free) extent_list logged = check_logged(status->array.node);

	mismatch_ranges_narrow(findings, &logged);
}

static int observe(struct scrub_status *status, int64_t now, struct error *err)
{
	struct scrub *scrub = &status->scrub;
	const struct pass before = scrub->pass;
	const uint64_t sectors = mismatch_ranges_sectors(&before.findings);

	TRY(snapshot(status, err));
	scrub_observe(scrub, &status->array, &status->snapshot, now);
	if (before.run.active) {
		narrow(status, sectors);
		scrub->left_sync_min |= !before.run.foreign && !scrub->pass.run.active;
	}
	if (scrub_adopt_stray(scrub, &status->array, &status->snapshot))
		narrow(status, 0);
	inspection_describe(scrub, &status->snapshot, &status->array);
	return 0;
}

static int begin_status(const struct array *array, struct scrub_status *status, struct error *err)
{
	const struct blocker blocker = scrub_own_blocker(array);

	*status = (struct scrub_status){ .array = array_copy(array) };
	if (!scrub_applies_to(array))
		return scrub_refuse(array, &blocker, "scrub", err);
	return scrub_load(&array->uuid, true, &status->scrub, err);
}

int scrub_peek(const struct array *array, const array_list *arrays, struct scrub_status *status,
	       struct error *err)
{
	const struct timestamp now = timestamp_now();

	TRY(begin_status(array, status, err));
	TRY(observe(status, now.seconds, err));
	status->blocker = scrub_blocker(&status->scrub, &status->array, arrays, &now);
	return 0;
}

bool scrub_wants_inspection(const struct scrub_status *status)
{
	return !array_empty_slots(&status->array) && status->array.shape.disks > 1 &&
	       inspection_is_due(&status->scrub, &status->array, &status->snapshot);
}

static int start_check(struct scrub_status *status, struct error *err)
{
	const struct array *array = &status->array;

	/* A limit that someone left behind would stall the check, and any rebuild after it. */
	TRY(check_set(array, "sync_max", "max", true, err));
	if (!status->scrub.pass.position)
		checksum_errors_mark(&status->array, MARK_SCRUB_BEGUN);
	status->scrub.left_sync_min = true;
	TRY(check_set(array, "sync_min", strbuf("%" PRIu64, status->scrub.pass.position).text, true, err));
	TRY(check_set(array, "sync_action", "check", true, err));
	scrub_run_started(&status->scrub, &status->snapshot);
	status->scrub.left_sync_min = false;
	status->array.sync = (struct sync){ .action = SYNC_CHECK, .phase = SYNC_STARTING };
	status->snapshot.action = SYNC_CHECK;
	return 0;
}

static int stop_check(struct stepping *stepping, struct error *err)
{
	struct scrub_status *status = stepping->status;

	if (!status->scrub.pass.run.active || stepping->is_dry)
		return 0;
	TRY(observe(status, stepping->now.seconds, err));
	if (!status->scrub.pass.run.active)
		return 0;

	const uint64_t sectors = mismatch_ranges_sectors(&status->scrub.pass.findings);

	TRY(check_set(&status->array, "sync_action", "idle", true, err));
	for (struct backoff backoff = backoff_for(CHECK_BUSY_TIMEOUT_MS);;) {
		TRY(snapshot(status, err));
		if (status->snapshot.action != SYNC_CHECK || !backoff_wait(&backoff))
			break;
	}
	scrub_run_stopped(&status->scrub, &status->snapshot);
	narrow(status, sectors);
	status->scrub.left_sync_min = true;
	return 0;
}

static void clear_sync_min(struct scrub_status *status)
{
	const struct array *array = &status->array;
	const struct check_snapshot *snapshot = &status->snapshot;

	if (!status->scrub.left_sync_min)
		return;
	if (!snapshot->sync_min || snapshot->action == SYNC_CHECK || snapshot->action == SYNC_REPAIR)
		status->scrub.left_sync_min = false;
	/* The kernel refuses just after any stop, and all through a rebuild: a later step retries. */
	else if (snapshot->degraded || array->reshaping || array->needs_resync ||
		 array_count(array, MEMBER_REBUILDING))
		status->scrub.left_sync_min = check_set(array, "sync_min", "0", false, IGNORED) < 0;
	else
		status->scrub.left_sync_min = check_set(array, "sync_min", "0", true, IGNORED) < 0;
}

static void set_limit(struct stepping *stepping, uint64_t seconds)
{
	struct pass *pass = &stepping->status->scrub.pass;

	pass->stop_ms = seconds ? stepping->now.ms + 1000 * MIN(seconds, LONGEST_LIMIT_SECONDS) : 0;
	STRING_SET(pass->stop_boot, stepping->now.boot);
}

static int obey_start(struct stepping *stepping, const struct scrub_request *request, struct error *err)
{
	struct scrub_status *status = stepping->status;
	const struct array *array = &status->array;
	const struct blocker blocker = scrub_own_blocker(array);
	const struct strbuf name = printable(array->name);
	struct pass *pass = &status->scrub.pass;

	if (pass->state == PASS_NONE && request->command == SCRUB_RESUME) {
		if (status->scrub.history.count)
			return 0;
		return with_hint(error_refuse(err, "no-scrub", "%s has no unfinished scrub", name.text), err,
				 "Start one: mdkeep scrub start %s", array_word(array).text);
	}
	if (blocker.kind != BLOCKER_NONE)
		return scrub_refuse(array, &blocker, "scrub", err);
	if (status->snapshot.has_position && !pass->run.active)
		return scrub_refuse(
			array,
			&(struct blocker){ BLOCKER_SYNC, strbuf("someone else is checking a part of it") },
			"scrub", err);
	if (pass->state == PASS_NONE)
		scrub_begin_pass(&status->scrub, array, PASS_MANUAL, stepping->now.seconds);
	pass->state = PASS_WANTED;
	pass->origin = PASS_MANUAL;
	pass->window = (struct window){ 0 };
	pass->misfires = 0;
	pass->run.foreign &= !request->limit_seconds;
	if (request->limit_seconds || !pass->run.active)
		set_limit(stepping, request->limit_seconds);
	return 0;
}

static int obey_stop(struct stepping *stepping, bool cancels, struct error *err)
{
	struct scrub *scrub = &stepping->status->scrub;

	TRY(stop_check(stepping, err));
	if (scrub->pass.state == PASS_NONE)
		return 0;
	scrub->pass.state = PASS_PAUSED;
	if (cancels)
		scrub_end_pass(scrub, PASS_CANCELLED, stepping->now.seconds);
	return 0;
}

static int obey(struct stepping *stepping, const struct scrub_request *request, struct error *err)
{
	struct scrub_status *status = stepping->status;
	struct scrub *scrub = &status->scrub;

	switch (request->command) {
	case SCRUB_START:
	case SCRUB_RESUME:
		return obey_start(stepping, request, err);
	case SCRUB_PAUSE:
	case SCRUB_CANCEL:
		return obey_stop(stepping, request->command == SCRUB_CANCEL, err);
	case SCRUB_YIELD:
		return scrub->pass.run.foreign ? 0 : stop_check(stepping, err);
	case SCRUB_SCHEDULE:
		if (schedule_apply(scrub, &status->array, &request->policy, &stepping->now))
			set_limit(stepping, request->limit_seconds);
		return 0;
	case SCRUB_ANNOUNCED:
		scrub->unannounced = false;
		return 0;
	case SCRUB_INSPECTED:
		if (inspection_apply(scrub, &status->array, &status->snapshot, request->update))
			return 0;
		return error_busy(err, "%s changed while its members were read",
				  printable(status->array.name).text);
	case SCRUB_DISTURBED:
		scrub->inspection.disturbed = true;
		return 0;
	case SCRUB_UNHEALED:
		scrub->inspection.is_due = true;
		return 0;
	default:
		return 0;
	}
}

static enum scrub_move decide(struct stepping *stepping, const array_list *arrays)
{
	struct scrub_status *status = stepping->status;

	status->blocker = scrub_blocker(&status->scrub, &status->array, arrays, &stepping->now);
	return scrub_next_move(&status->scrub, &status->array, status->blocker.kind, &stepping->now);
}

/* Old snapshots serve to do nothing. A check is started or stopped only on fresh ones. */
static int make_move(struct stepping *stepping, const array_list *arrays, bool may_start, struct error *err)
{
	struct scrub_status *status = stepping->status;
	AUTO(lock_scope_end) struct lock_scope scope = { 0 };
	AUTO(arrays_free) array_list fresh = { 0 };
	const enum scrub_move move = decide(stepping, arrays);

	if (move == SCRUB_STAY || (move == SCRUB_START_CHECK && !may_start) || stepping->is_dry)
		return 0;
	if (move == SCRUB_START_CHECK)
		TRY(lock_scope_begin(stepping->context, &scope, err));
	TRY(gather_arrays(&fresh, err));
	list_each (array, &fresh) {
		if (!streq(array->node, status->array.node) || !uuid_equal(&array->uuid, &status->array.uuid))
			continue;
		array_free(&status->array);
		status->array = array_copy(array);
		TRY(observe(status, stepping->now.seconds, err));
		if (decide(stepping, &fresh) == move)
			return move == SCRUB_START_CHECK ? start_check(status, err)
							 : stop_check(stepping, err);
	}
	return 0;
}

/* Changes with all that must not be lost in a power loss, but for progress. */
static uint64_t state_hash(const struct scrub *scrub)
{
	struct scrub still = *scrub;

	still.pass.run = (struct check_run){ .active = scrub->pass.run.active };
	still.pass.position = still.pass.busy_ms = still.pass.misfires = 0;
	still.pass.findings.count = 0;
	still.left_sync_min = false;

	AUTO_FREE char *line = scrub_encode(&still);

	return hash_of(line, strlen(line));
}

static bool has_come_far(const struct scrub *scrub, uint64_t now_ms)
{
	const uint64_t moved = scrub->pass.position - scrub->saved_position,
		       waited = now_ms - scrub->saved_ms;

	return moved &&
	       waited >= (moved >= scrub->pass.total / SAVE_EACH_PART ? SAVE_AT_MOST_EACH_MS : SAVE_EACH_MS);
}

static int save(struct stepping *stepping, uint64_t hash_before, bool tells, struct error *err)
{
	struct scrub *scrub = &stepping->status->scrub;
	struct stored where;

	if (hash_before == state_hash(scrub) && !has_come_far(scrub, stepping->now.ms))
		return scrub_save_live(scrub, err);
	scrub->saved_ms = stepping->now.ms;
	scrub->saved_position = scrub->pass.position;
	TRY(scrub_save(scrub, &where, err));
	if (tells && where.dir == STATE_RUNTIME)
		context_notice(stepping->context, "scrub-volatile", NULL,
			       "The scrub's position is in %s, and will be gone after a restart: %s.",
			       where.path.text, where.why.text);
	return 0;
}

static void stepping_end(struct stepping *stepping)
{
	close_fd(&stepping->lock);
	pthread_sigmask(SIG_SETMASK, &stepping->signals, NULL);
}

static int take_step(struct stepping *stepping, const struct array *array, const array_list *arrays,
		     const struct scrub_request *request, struct error *err)
{
	struct scrub_status *status = stepping->status;
	const bool may_start = request->command == SCRUB_FOLLOW || request->command == SCRUB_SCHEDULE ||
			       request->command == SCRUB_START || request->command == SCRUB_RESUME;
	int result = begin_status(array, status, err);

	if (result < 0 && !code_is(err->code, CODE_DAMAGED_STATE))
		return result;
	if (result < 0 && !stepping->is_dry)
		context_notice(stepping->context, code_name(CODE_SCRUB_RECORD), NULL,
			       "Its scrub history starts anew: %s.", err->message);

	const uint64_t hash_before = state_hash(&status->scrub);
	const struct check_run run = status->scrub.pass.run;

	status->scrub.known_since = status->scrub.known_since ?: stepping->now.seconds;
	TRY(observe(status, stepping->now.seconds, err));
	if (!stepping->is_dry && run.active && status->scrub.pass.state == PASS_NONE &&
	    scrub_last_pass(&status->scrub) == scrub_last_full_pass(&status->scrub))
		checksum_errors_mark(&status->array, MARK_SCRUBBED);
	stepping->before = status->scrub.pass;
	TRY(obey(stepping, request, err));
	result = request->command == SCRUB_NOTE ? 0 : make_move(stepping, arrays, may_start, err);
	if (stepping->is_dry)
		return result;
	if (request->reads_log ||
	    (run.active && (!status->scrub.pass.run.active ||
			    run.latest.ms / LOG_EACH_MS != stepping->now.ms / LOG_EACH_MS)))
		check_note_failed_reads(&status->array, &status->scrub.inspection);
	inspection_date_doubts(&status->scrub.inspection, stepping->now.seconds);
	inspection_describe(&status->scrub, &status->snapshot, &status->array);
	clear_sync_min(status);
	return save(stepping, hash_before,
		    status->scrub.pass.state != stepping->before.state && request->command >= SCRUB_SCHEDULE,
		    result < 0 ? IGNORED : err)
		       ?: result;
}

int scrub_step(struct context *context, const struct array *array, const array_list *arrays,
	       const struct scrub_request *request, struct scrub_status *status, struct error *err)
{
	struct stepping stepping = {
		.context = context, .status = status, .is_dry = context->dry_run, .lock = -1
	};
	sigset_t stop;

	/* Ctrl-Z must not put the lock to sleep with us. */
	sigemptyset(&stop);
	sigaddset(&stop, SIGTSTP);
	pthread_sigmask(SIG_BLOCK, &stop, &stepping.signals);

	int result = context->dry_run ? 0 : (stepping.lock = scrub_lock(err));

	stepping.now = timestamp_now();
	if (result >= 0)
		result = take_step(&stepping, array, arrays, request, err);
	stepping_end(&stepping);
	return result;
}

struct pending_step {
	const struct array *array;
	const array_list *arrays;
	const struct scrub_request *request;
	struct scrub_status *status;
};

static int perform(struct context *context, UNUSED const struct step *step, void *argument, struct error *err)
{
	const struct pending_step *pending = argument;

	scrub_status_free(pending->status);
	return scrub_step(context, pending->array, pending->arrays, pending->request, pending->status, err);
}

int op_scrub(struct context *context, const struct array *array, const array_list *arrays,
	     const struct scrub_request *request, struct scrub_status *status, struct error *err)
{
	AUTO(plan_free) struct plan plan = { 0 };
	struct stepping trial = { context, status, timestamp_now(), .is_dry = true };
	struct pending_step pending = { array, arrays, request, status };

	TRY(take_step(&trial, array, arrays, request, err));
	plan_scrub(array, request->command, &trial.before, &status->scrub.pass, &status->blocker, &plan);
	if (plan.operation)
		TRY(context_run_with(context, &plan, perform, &pending, err));
	/* The record may have news all the same, such as a new time limit. */
	return plan.steps.count || context->dry_run ? 0 : perform(context, NULL, &pending, err);
}

void scrub_status_free(struct scrub_status *status)
{
	array_free(&status->array);
	scrub_free(&status->scrub);
}

void scrub_statuses_free(scrub_status_list *statuses)
{
	list_free(statuses, scrub_status_free);
}
