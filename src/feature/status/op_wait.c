#include "status/op.h"

#include "block/probe.h"
#include "engine/gather.h"
#include "engine/hung.h"
#include "engine/mdmon.h"
#include "grow/op.h"
#include "heal/op.h"
#include "md/md.h"
#include "model/checksums.h"
#include "os/clock.h"
#include "rescue/op.h"
#include "reshape/driver_stuck.h"
#include "state/intent.h"

#include <unistd.h>

#define REPORT_EVERY_MS 1000
#define POLL_MS 20
/* How long work may be due without the kernel starting it, as when it has given up on a spare. */
#define DUE_TIMEOUT_MS 5000

/* A mapping that has met an I/O error computes no more, and fails every read. */
static bool is_computing(const struct array *array)
{
	uint8_t block[SUPER_BYTES];

	return list_any(
		member, &array->members,
		member_takes_checksums(member) && member->unchecked_sectors &&
			(member->hung || probe_read(&member->disk, SUPER_BYTES, block, sizeof(block)) == 0));
}

static int follow(struct context *context, uint64_t limit_seconds, struct array *array, struct error *err)
{
	const struct strbuf node = strbuf("%s", array->node);
	const uint64_t begun = clock_ms();
	uint64_t last_busy = begun, next_report = 0;

	for (bool waited = false;; waited = true) {
		const uint64_t now = clock_ms();
		const bool is_busy = array->sync.action != SYNC_IDLE;

		last_busy = is_busy ? now : last_busy;

		const bool has_synced = array->sync.phase == SYNC_PENDING ||
					(!is_busy && (array_work_due(array) == SYNC_IDLE ||
						      now - last_busy > DUE_TIMEOUT_MS));

		if (!reshape_can_end(array) || (has_synced && !is_computing(array)))
			return waited;
		TRY(hung_check(array, err));
		if (limit_seconds && (now - begun) / 1000 >= limit_seconds)
			return with_hint(error_busy(err, "%s is still at work", printable(array->name).text),
					 err, "The kernel continues. To watch it: mdkeep status %s --watch",
					 array_word(array).text);
		if ((is_busy || has_synced) && now >= next_report) {
			context_progress(context, array);
			if (context->watch)
				context->watch(context);
			next_report = now + REPORT_EVERY_MS;
		}
		if (has_synced)
			md_await_event((int)MIN(POLL_MS + (now - begun) / 4, REPORT_EVERY_MS));
		else
			md_await_event(is_busy && array->sync.phase != SYNC_STARTING ? REPORT_EVERY_MS
										     : POLL_MS);
		array_free(array);
		if (gather_node(node.text, array, err) < 0)
			return error_fail(err, "stopped", "/dev/%s was stopped meanwhile", node.text);
	}
}

/* Where no monitor runs, nobody else would see that the last slot has been filled. */
static void settle_new_array(const struct context *context, const struct array *array)
{
	if (context->dry_run || geteuid() != 0 || array_empty_slots(array) ||
	    !intent_read(&array->uuid).is_building)
		return;
	intent_end_grow(&array->uuid, false);
	op_copy_metadata(array, IGNORED);
}

int op_wait(struct context *context, const char *word, uint64_t limit_seconds, struct array *array,
	    struct error *err)
{
	const int was_growing = limit_seconds ? 0 : op_grow_wait(context, word, err);

	TRY(was_growing);
	TRY(gather_array(word, array, err));

	const int result = follow(context, limit_seconds, array, err);

	context_progress(context, NULL);
	if (result >= 0) {
		/* The end of a volume's sync counts only once it is in the metadata. */
		if (array_needs_mdmon(array) && !array->external.writers_wait && geteuid() == 0)
			mdmon_ping(array->external.container, IGNORED);
		rewrite_if_owed(array);
		settle_new_array(context, array);
		scrub_settle(context, array);
	}
	return result ?: was_growing;
}
