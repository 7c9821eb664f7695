/* The process that carries a grow after the command has returned, and what others can learn of it. */
#include "grow/op_run.h"

#include "engine/gather.h"
#include "engine/hung.h"
#include "md/md.h"
#include "os/clock.h"
#include "os/process.h"
#include "reshape/driver_stuck.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#define SYSTEMCTL_TIMEOUT_MS 10000
#define START_TIMEOUT_MS 20000
#define RELIEF_TIMEOUT_MS 120000
#define REPORT_EVERY_MS 1000
#define GLANCE_MS 50

static bool start_unit(const struct uuid *array)
{
	const struct strbuf unit = strbuf("mdkeep-grow@%s.service", grow_key(array).text);
	const struct process_request request = {
		.argv = (const char *[]){ "systemctl", "--no-block", "restart", unit.text, NULL },
		.timeout_ms = SYSTEMCTL_TIMEOUT_MS,
	};
	AUTO(process_result_free) struct process_result result = { 0 };
	struct error ignored;

	return access("/run/systemd/system", F_OK) == 0 && !getenv("MDKEEP_STATE_ROOT") &&
	       !environment_says("MDADM_NO_SYSTEMCTL") && process_run(&request, &result, &ignored) == 0 &&
	       result.status == 0;
}

/* The caller may have threads, so the child makes only system calls. */
static int start_detached(const struct uuid *array, struct error *err)
{
	struct strbuf key = grow_key(array);
	char words[][16] = { "mdkeep", "grow", "--foreground" };
	char *const argv[] = { words[0], words[1], key.text, words[2], NULL };
	/* By its path, so that the process has our name. One that was replaced meanwhile has none. */
	AUTO_FREE char *program = realpath("/proc/self/exe", NULL);
	const pid_t child = fork();
	int status = 0;
	sigset_t none;

	if (child < 0)
		return error_errno(err, errno, "cannot start a helper");
	if (child) {
		waitpid(child, &status, 0);
		return status ? error_fail(err, "no-helper", "cannot start a helper") : 0;
	}

	const pid_t helper = setsid() < 0 || chdir("/") < 0 ? -1 : fork();

	if (helper)
		_exit(helper < 0);
	for (int fd = 0, null = open("/dev/null", O_RDWR); fd <= STDERR_FILENO; fd++)
		dup2(null, fd);
	closefrom(STDERR_FILENO + 1);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	execv(program ?: "/proc/self/exe", argv);
	_exit(1);
}

int helper_start(const struct uuid *array, struct error *err)
{
	return start_unit(array) ? 0 : start_detached(array, err);
}

enum job_state job_state_of(const struct array *array, const string_list *keys, struct strbuf *problem)
{
	if (array->state == ARRAY_INACTIVE || uuid_is_null(&array->uuid))
		return JOB_NONE;

	const struct job_lock lock = job_lock_read(&array->uuid);

	if (problem)
		*problem = lock.problem;
	if (lock.is_held)
		return JOB_RUNNING;
	if (lock.problem.text[0])
		return JOB_BLOCKED;
	if (lock.exists)
		return JOB_ORPHANED;

	AUTO(strings_free) string_list own_keys = keys ? (string_list){ 0 } : grow_keys();

	return strings_contain(keys ?: &own_keys, grow_key(&array->uuid).text) ? JOB_ORPHANED : JOB_NONE;
}

bool grow_is_at_fault(const struct array *array)
{
	return reshape_is_stuck(array) || array->broken || array_redundancy(array, NULL) < 0;
}

void grow_resume(const struct array *array)
{
	struct error ignored;

	if (job_state_of(array, NULL, NULL) >= JOB_ORPHANED)
		helper_start(&array->uuid, &ignored);
}

static int refuse_blocked(const struct array *array, const struct strbuf *problem, struct error *err)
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

	TRY(helper_start(uuid, err));
	do {
		TRY(find_running(uuid, &array, err));
		state = job_state_of(&array, &(string_list){ 0 }, &problem);
		if (state == JOB_BLOCKED)
			return refuse_blocked(&array, &problem, err);
		if (has_outcome(&array, state, outcome))
			return 0;
		sleep_ms(GLANCE_MS);
	} while (backoff_wait(&backoff));
	if (state == JOB_RUNNING)
		return 0;
	return with_hint(error_fail(err, "no-helper", "the helper that is to carry the grow did not start"),
			 err, "The data is safe. Carry it yourself: mdkeep grow %s --foreground",
			 array_word(&array).text);
}

void helper_ask_to_end(const struct uuid *array)
{
	const struct job_lock lock = job_lock_read(array);

	if (lock.is_held && lock.holder > 1)
		kill(lock.holder, SIGTERM);
}

int helper_relieve(const struct uuid *array, struct error *err)
{
	struct backoff backoff = backoff_for(RELIEF_TIMEOUT_MS);
	int result;

	do {
		helper_ask_to_end(array);
		result = job_lock_take(array, REPORT_EVERY_MS, err);
	} while (result == -EBUSY && backoff_wait(&backoff));
	return result;
}

static void report(struct context *context, const struct array *array)
{
	if (context->ui->progress)
		context->ui->progress(context->ui, array);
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
			return refuse_blocked(array, &problem, err);
		TRY(hung_check(array, err));
		if (state == JOB_ORPHANED) {
			TRY(job_lock_note_backup(&uuid, "", err));
			TRY(helper_hand_over(&uuid, &outcome, err));
		}
		if (clock_ms() >= next_report) {
			report(context, array);
			next_report = clock_ms() + REPORT_EVERY_MS;
		}
		md_await_event(array_is_syncing(array) && array->sync.phase != SYNC_STARTING ? REPORT_EVERY_MS
											     : GLANCE_MS);
		TRY(find_running(&uuid, array, err));
	}
}

int op_grow_wait(struct context *context, const char *word, struct error *err)
{
	AUTO(array_free) struct array array = { 0 };

	TRY(gather_array(word, &array, err));

	const int result = follow(context, &array, err);

	report(context, NULL);
	return result;
}

/* By whomever: at a sync_max that nobody is going to raise. */
static bool stands_still(const struct array *array)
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
	struct error ignored;

	/* The verdict tells of these, and they are not safe. */
	if (grow_is_at_fault(array))
		return;
	if (state == JOB_BLOCKED)
		finding_add(notices, "grow-blocked", resume.text,
			    "Its grow has stalled: %s. The data is safe, and the array can be used.",
			    printable(problem.text).text);
	else if (state == JOB_ORPHANED || (state == JOB_NONE && stands_still(array)))
		finding_add(
			notices, "grow-stalled", resume.text,
			"Its %s has stalled, or soon will, as no helper is running. The data is safe, and "
			"the "
			"array can be used.",
			array->reshaping ? "reshape" : "grow");
	if (state != JOB_NONE && grow_job_read(&array->uuid, &job, &ignored) == 0 &&
	    !shapes_agree(&job.goal.shape, &array->new_shape))
		finding_add(notices, "grow-pending", NULL, "It is on its way to %s.",
			    shape_words(&job.goal.shape).text);
}

void grow_add_to_report(struct report *report)
{
	AUTO(strings_free) string_list keys = report->arrays.count ? grow_keys() : (string_list){ 0 };

	list_each (entry, &report->arrays)
		add_notices(&entry->array, &keys, &entry->verdict.notices);
}
