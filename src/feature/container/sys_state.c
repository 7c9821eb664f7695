/* A running volume's changes of state, which its metadata monitor must follow. */
#include "container/op.h"

#include "engine/mdmon.h"
#include "engine/volumes.h"
#include "md/external.h"
#include "md/md.h"
#include "os/clock.h"

#define CLEAN_TIMEOUT_MS 5000

bool volume_holds_disk(const char *node, const char *name)
{
	struct strbuf state;

	return md_get(node, strbuf("dev-%s/state", name).text, &state) == 0;
}

static bool has_writes(const char *node)
{
	struct strbuf state;

	return md_get(node, "array_state", &state) == 0 &&
	       (after_prefix(state.text, "active") || streq(state.text, "write-pending"));
}

int op_wait_clean(const struct array *array, struct error *err)
{
	struct backoff backoff = backoff_for(CLEAN_TIMEOUT_MS);
	struct strbuf delay;

	/*
	 * Only a volume with redundancy has a sync_action. The kernel marks a native array clean by itself.
	 */
	if (!array_is_volume(array) || md_get(array->node, "sync_action", &delay) < 0 ||
	    md_get(array->node, "safe_mode_delay", &delay) < 0)
		return 0;
	(void)md_set(array->node, "safe_mode_delay", "0.001");
	if (has_writes(array->node))
		(void)mdmon_start(array->external.container, IGNORED);
	while (has_writes(array->node) && backoff_wait(&backoff))
		continue;

	const bool is_dirty = has_writes(array->node);
	const int answer = mdmon_ping(array->external.container, err);

	(void)md_set(array->node, "safe_mode_delay", delay.text);
	if (is_dirty)
		return with_hint(
			error_busy(err, "%s is still being written to", printable(array_path(array)).text),
			err, "Unmount it first, or it is resynced at its next start.");
	return answer == -ESRCH ? 0 : answer;
}

static int perform(UNUSED struct context *context, const struct step *step, void *argument, struct error *err)
{
	const struct array *volume = *(const struct array **)argument;

	if (step_is_action(step, "release"))
		return volume_release(volume->node, err);
	/* The kernel will not make a dirty volume read-only. */
	if (step_is_action(step, "clean"))
		return op_wait_clean(volume, err);
	(void)mdmon_ping(volume->external.container, IGNORED);
	return 0;
}

int op_volume_set_writable(struct context *context, const struct array *volume, bool writable,
			   struct error *err)
{
	AUTO(plan_free) struct plan plan = { 0 };

	plan_volume_writable(volume, writable, &plan);

	const int result = context_run_with(context, &plan, perform, &volume, err);

	if (result < 0 && !writable && !volume->external.is_held)
		(void)md_hold_volume(volume->node, false);
	return result;
}
