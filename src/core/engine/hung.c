#include "engine/hung.h"

#include "base/units.h"
#include "block/iostat.h"
#include "block/stall.h"
#include "md/md.h"
#include "os/clock.h"
#include "state/document.h"

#include <unistd.h>

#define FOLDER "hung"
#define VERSION 1
/* LVM suspends a mapping for a moment to change its table. No disk has to spin up for that. */
#define SUSPENSION_MS 2000
#define RETRIES_EVERY_MS 500

/* md sends nothing to a failed member, and lets go of it once its last request has ended. */
static bool is_in_use(const struct member *member)
{
	return member->disk.number && (member->state != MEMBER_FAULTY || member->lingers);
}

/* A write that waits for the superblocks is not yet in flight, and a sync never is. Linux 5.10 counts none,
 * but the array stays active until its writes have ended. */
static bool has_io_waiting(const struct array *array)
{
	struct strbuf state;

	return (array->sync.action != SYNC_IDLE && array->sync.phase == SYNC_RUNNING) ||
	       io_counts(array->number).column[IO_IN_FLIGHT] > 0 ||
	       (md_get(array->node, "array_state", &state) == 0 &&
		(streq(state.text, "write-pending") || streq(state.text, "active")));
}

static bool was_found_hung(const struct disk *disk, const struct stall *stall)
{
	AUTO(text_free) struct text text = { 0 };
	AUTO(json_free) json_object *document = NULL;

	return state_read_shared(FOLDER, disk->name, KIB, false, &text, NULL, IGNORED) == 0 &&
	       document_parse(text_string(&text), text.length, VERSION, &document, IGNORED) == 0 &&
	       json_count_at(document, "finished") == stall->finished;
}

/* The note holds only while the disk's count stays the same, so nobody has to remove it. */
static void share_finding(const struct disk *disk, const struct stall *stall)
{
	AUTO(json_free) json_object *document = document_new(VERSION);

	json_set_u64(document, "finished", stall->finished);
	if (geteuid() == 0)
		state_share(FOLDER, disk->name, json_line(document), COPY_RUNTIME, NULL, IGNORED);
}

/* Gives the member's stall, unless nothing waits for it or it is settled as a hang. */
static struct stall judge(const struct array *array, struct member *member, bool is_first)
{
	const struct disk *disk = &member->disk;
	const struct stall stall = stall_note(disk, clock_ms());

	if (!stall.is_stalled || (stall.is_suspended && !has_io_waiting(array)))
		return (struct stall){ 0 };

	const bool is_known = is_first && was_found_hung(disk, &stall);

	member->hung = is_known || stall_is_over_limit(&stall) ||
		       (stall.is_suspended && clock_ms() >= stall.since_ms + SUSPENSION_MS);
	if (!member->hung)
		return stall;
	stall_give_up(disk);
	if (!is_known)
		share_finding(disk, &stall);
	return (struct stall){ 0 };
}

/* A kernel that spins on a sector never sends the requests that it has queued, so its members seem to hang.
 */
static void end_retries(const struct array *array)
{
	static _Thread_local uint64_t next_look_ms;

	if (geteuid() != 0 || clock_ms() < next_look_ms)
		return;
	next_look_ms = clock_ms() + RETRIES_EVERY_MS;
	retries_end(array);
}

void hung_recall(struct array *array, bool may_wait)
{
	AUTO_FREE struct stall *first = xalloc(array->members.count + 1, sizeof(*first));
	struct backoff backoff = backoff_for(2 * stall_limit_ms());
	const uint64_t begun_ms = clock_ms();
	bool is_open = false;

	for (size_t i = 0; i < array->members.count; i++) {
		if (is_in_use(&array->members.items[i]))
			first[i] = judge(array, &array->members.items[i], true);
		is_open |= first[i].is_stalled;
	}
	/* One finished request shows that the array is merely busy. A suspension has to end by itself. */
	for (bool is_moving = false; may_wait && is_open;) {
		bool has_suspension = false, has_stall = false;

		for (size_t i = 0; i < array->members.count; i++) {
			struct member *member = &array->members.items[i];

			if (!first[i].is_stalled || member->hung)
				continue;

			const struct stall now = judge(array, member, false);

			is_moving |= !member->hung && (!now.is_stalled || now.finished != first[i].finished);
			has_stall |= now.is_stalled;
			has_suspension |= now.is_suspended;
		}
		if (has_stall && !is_moving && clock_ms() >= begun_ms + RETRIES_EVERY_MS)
			end_retries(array);
		is_open = (has_suspension || (has_stall && !is_moving)) && backoff_wait(&backoff);
	}
}

int hung_check(const struct array *array, struct error *err)
{
	list_each (member, &array->members) {
		if (!member->hung)
			continue;

		const int result = stall_error(&member->disk, array->node, err);

		err->kind = ERROR_TROUBLE;
		return result;
	}
	end_retries(array);
	return 0;
}
