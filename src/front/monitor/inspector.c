#include "monitor/inspector.h"

#include "heal/op.h"
#include "os/clock.h"
#include "os/parallel.h"
#include "state/monitor.h"

#define RETRY_MS 600000

struct failure {
	struct uuid uuid;
	uint64_t retry_ms;
};

/* The job belongs to the thread while is_working is set. */
static _Atomic bool is_working;
static struct {
	struct uuid uuid;
	int result;
	struct error err;
} job;
static LIST(struct failure) failures;

static void *work(UNUSED void *argument)
{
	AUTO(context_free) struct context context = { .ui = &(struct ui){ 0 } };

	job.result =
		scrub_inspect(&context, uuid_text(&job.uuid).text, &(struct locate_request){ 0 }, &job.err);
	is_working = false;
	monitor_wake();
	return NULL;
}

static bool has_failed_lately(struct daemon *daemon, const struct array *array)
{
	/* An array that changed while it was read is simply read again. */
	if (!is_working && job.result < 0 && job.err.kind != ERROR_BUSY) {
		daemon_log(daemon, SEVERITY_WARNING, "cannot locate mismatches: %s", job.err.message);
		*list_add(&failures) = (struct failure){ job.uuid, clock_ms() + RETRY_MS };
		job.result = 0;
	}
	while (failures.count && failures.items->retry_ms <= clock_ms())
		list_remove(&failures, 0);
	return list_any(failure, &failures, uuid_equal(&failure->uuid, &array->uuid));
}

bool inspector_take(struct daemon *daemon, const struct array *array)
{
	/* If it ends just after this, its wake-up is yet to come. */
	const bool was_working = is_working;

	if (has_failed_lately(daemon, array))
		return false;
	if (was_working)
		return true;
	job.uuid = array->uuid;
	is_working = true;
	if (daemon_runs_once(daemon) || !thread_start_detached(work, NULL, 0))
		work(NULL);
	return true;
}

bool inspector_has_worked(void)
{
	return !uuid_is_null(&job.uuid);
}
