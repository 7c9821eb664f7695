#include "engine/live_write.h"

#include "base/hash.h"
#include "base/units.h"
#include "engine/gather.h"
#include "engine/live_write_logs.h"
#include "md/md.h"
#include "md/members.h"
#include "os/clock.h"
#include "os/file.h"
#include "state/guard_sweep.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>

/* How long writers wait at a time, and how long they then have the array to themselves. */
#define SLICE_MS 250
#define PAUSE_MS 50

struct live_write {
	const struct plan *plan;
	struct array array;
	struct members members;
	struct guard guard;
	const struct step *next;
	const struct step *end;
	struct replay replay;
	size_t left_alone;
	size_t in_journal;
};

static void live_write_end(struct live_write *live_write)
{
	guard_end(&live_write->guard);
	replay_free(&live_write->replay);
	members_close(&live_write->members);
	array_free(&live_write->array);
}

static bool find(const struct live_write *live_write, const struct step *step, uint64_t *position,
		 uint32_t *index)
{
	const struct member *member =
		array_member_on(&live_write->array, &live_write->plan->targets.items[step->target].disk);
	const uint64_t sector = SECTORS(step->offset_bytes);

	return member && member_carries_data(member) && sector >= member->data_offset &&
	       group_find(&live_write->array,
			  (struct spot){ (uint32_t)member->slot, sector - member->data_offset }, position,
			  index);
}

/* The steps of one group follow each other, and are taken all or none. */
static int write_row(struct live_write *live_write, struct error *err)
{
	struct members *members = &live_write->members;
	const struct step *first = live_write->next;
	const uint64_t sectors = SECTORS(first->length);
	uint64_t position = 0, other;
	uint32_t index;
	bool is_as_planned =
		find(live_write, first, &position, &index) && members_read(members, position, sectors) == 0;

	do {
		const struct step *step = live_write->next++;

		is_as_planned = is_as_planned && find(live_write, step, &other, &index) &&
				hash_of(members->blocks[index], step->length) == step->old_hash;
		if (is_as_planned)
			memcpy(members->blocks[index], step->data, step->length);
	} while (live_write->next < live_write->end && find(live_write, live_write->next, &other, &index) &&
		 other == position);
	if (!is_as_planned || ((first->flags & LIVE_WRITE_MUST_AGREE) &&
			       members_blame(members, position, sectors) != BLAME_NONE)) {
		live_write->left_alone += (size_t)(live_write->next - first);
		return 0;
	}
	if ((first->flags & LIVE_WRITE_MUST_AGREE) && replay_would_undo(&live_write->replay, members)) {
		live_write->in_journal += (size_t)(live_write->next - first);
		return 0;
	}
	for (const struct step *step = first;
	     step < live_write->next && find(live_write, step, &other, &index); step++) {
		const int result = members_write(members, sectors, index);

		if (result < 0)
			return error_errno(
				err, result, "cannot write to %s at byte %" PRIu64,
				disk_label(&live_write->plan->targets.items[step->target].disk).text,
				step->offset_bytes);
	}
	return 0;
}

/*
 * A cached stripe would feed the old bytes into the next parity, and the cache has no flush. Shrinking it,
 * filling it with empty stripes and shrinking it again drops every idle one; and with all writes held back,
 * all are idle. The guard does that before it lets the writers go, whether we are still alive or not.
 */
static int suspend(struct live_write *live_write, struct error *err)
{
	static const char *const flush_sizes[] = { "17", "256", "17" };
	const char *node = live_write->array.node;
	struct guard *guard = &live_write->guard;
	struct strbuf size;
	const bool has_cache = md_get(node, "stripe_cache_size", &size) == 0;

	if (has_cache)
		TRY(guard_defer(guard, node, "stripe_cache_size", size.text, err));
	TRY(guard_defer(guard, node, "suspend_hi", "0", err));
	array_each (flush_size, flush_sizes)
		if (has_cache)
			TRY(guard_defer(guard, node, "stripe_cache_size", *flush_size, err));
	return guard_set(guard, node, "suspend_hi", strbuf("%" PRIu64, live_write->array.sectors).text, "0",
			 err);
}

static int check_still_idle(const struct array *array, struct error *err)
{
	struct strbuf action = { 0 }, degraded = { 0 };

	md_get(array->node, "sync_action", &action);
	md_get(array->node, "degraded", &degraded);
	if ((streq(action.text, "idle") || streq(action.text, "frozen")) &&
	    streq(degraded.text,
		  strbuf("%" PRIu32, array_empty_slots(array) - array_missing_slots(array)).text))
		return 0;
	return error_busy(err, "%s has lost a member or begun a sync", printable(array->name).text);
}

static int write_slice(struct live_write *live_write, struct error *err)
{
	TRY(check_still_idle(&live_write->array, err));
	TRY(logs_settle(&live_write->members, &live_write->replay, err));
	for (const uint64_t end_ms = clock_ms() + SLICE_MS;
	     live_write->next < live_write->end && clock_ms() < end_ms;)
		TRY(write_row(live_write, err));

	const int result = members_flush(&live_write->members);

	return result < 0 ? error_errno(err, result, "cannot flush the members of %s",
					printable(live_write->array.name).text)
			  : 0;
}

/* While writers wait, nothing may stop us or make us wait for them: no signal, no paging, no reclaim. */
static int while_suspended(struct live_write *live_write, int (*work)(struct live_write *, struct error *),
			   struct error *err)
{
	sigset_t all, before;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, &before);
	mlockall(MCL_CURRENT | MCL_FUTURE | MCL_ONFAULT);
	prctl(PR_SET_IO_FLUSHER, 1, 0, 0, 0);

	const int result = suspend(live_write, err) ?: work ? work(live_write, err) : 0;
	const int restored = guard_restore(&live_write->guard, NULL, NULL);

	prctl(PR_SET_IO_FLUSHER, 0, 0, 0, 0);
	munlockall();
	sigprocmask(SIG_SETMASK, &before, NULL);
	if (result == 0 && restored < 0)
		return with_hint(error_errno(err, restored,
					     "cannot empty the stripe cache of %s and release its writers",
					     printable(live_write->array.name).text),
				 err,
				 "Check suspend_hi and stripe_cache_size in /sys/block/%s/md, and try again.",
				 live_write->array.node);
	return result;
}

static int take_suspension(const struct array *array, struct error *err)
{
	uint64_t low = 0, high = 0;

	md_get_u64(array->node, "suspend_lo", &low);
	md_get_u64(array->node, "suspend_hi", &high);
	if (low < high)
		return with_hint(error_busy(err, "another program has suspended a part of %s",
					    printable(array->name).text),
				 err, "If it has died: echo 0 >/sys/block/%s/md/suspend_hi", array->node);

	const int result =
		low ? md_set(array->node, "suspend_hi", "0") ?: md_set(array->node, "suspend_lo", "0") : 0;

	return result < 0
		       ? error_errno(err, result, "cannot set suspend_lo of %s", printable(array->name).text)
		       : 0;
}

int empty_stripe_cache(const struct array *array, struct error *err)
{
	AUTO(live_write_end) struct live_write live_write = { .array = array_copy(array) };

	TRY(guard_start(&live_write.guard, err));
	TRY(take_suspension(array, err));
	return while_suspended(&live_write, NULL, err);
}

int live_write_execute(struct context *context, const struct plan *plan, struct error *err)
{
	AUTO(live_write_end)
	struct live_write live_write = { .plan = plan, .next = plan->steps.items, .end = plan->steps.items };

	while (live_write.end < plan->steps.items + plan->steps.count &&
	       live_write.end->kind == STEP_LIVE_WRITE)
		live_write.end++;
	TRY(gather_node(plan->ref.node, &live_write.array, err));
	TRY(guard_start(&live_write.guard, err));
	TRY(members_open(&live_write.array, O_RDWR, &live_write.members, err));
	TRY(take_suspension(&live_write.array, err));
	while (live_write.next < live_write.end) {
		TRY(while_suspended(&live_write, write_slice, err));
		if (live_write.next < live_write.end)
			sleep_ms(PAUSE_MS);
	}

	AUTO_CLOSE int fd = open(live_write.array.device, O_RDONLY | O_CLOEXEC);

	posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
	if (live_write.in_journal)
		context_notice(context, "left-alone", NULL,
			       "The journal still holds the last write, whose replay would undo the heal of "
			       "%zu block%s. Heal again after a write to another place.",
			       live_write.in_journal, plural(live_write.in_journal));
	if (live_write.left_alone)
		context_notice(context, "left-alone", NULL,
			       "%zu block%s changed after the plan was made, and %s left alone.",
			       live_write.left_alone, plural(live_write.left_alone),
			       live_write.left_alone == 1 ? "was" : "were");
	return 0;
}
