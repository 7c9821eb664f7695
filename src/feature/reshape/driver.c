#include "reshape/driver.h"

#include "base/units.h"
#include "block/probe.h"
#include "md/md.h"
#include "os/clock.h"
#include "os/file.h"
#include "reshape/driver_stuck.h"
#include "reshape/plan_stuck.h"
#include "reshape/sys_backup.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define IDLE_MS 1000
/* While the kernel is writing a checkpoint, or is about to start or finish. */
#define GLANCE_MS 5
#define GLANCES 200
#define UNLIMITED UINT64_MAX

/* These go when the array stops, so a descriptor never reaches an array that was started in its place. */
enum knob {
	KNOB_MAX,
	KNOB_COMPLETED,
	KNOB_LOW,
	KNOB_HIGH,
	KNOBS
};

static const char *const KNOB_NAMES[] = { "sync_max", "sync_completed", "suspend_lo", "suspend_hi" };

struct pacer {
	const struct pacing *pacing;
	struct array array;
	struct super peer;
	const struct member *witness; /* whose superblock is read */
	struct move move;
	int knobs[KNOBS];

	uint64_t work;     /* that every member has on record */
	uint64_t released; /* sync_max */
	uint64_t last;     /* where to stop */
	bool is_over;
	bool is_running;  /* not waiting behind another array, nor frozen or read-only */
	unsigned glances; /* looks left to take in quick succession */

	struct backup_file backup;
	uint64_t window_ends[BACKUP_SECTIONS]; /* a section is in use until the work is there */
	struct extent suspended;
	pid_t second; /* a child that finishes the open windows if we die */
	int lifeline;

	struct blockage_watch watch;
	uint64_t readable; /* the work up to which the members can give all data */
	uint64_t next_look_ms;
	bool may_end;
};

static struct phrase knob_get(const struct pacer *pacer, enum knob knob)
{
	struct phrase value;
	const ssize_t length = pread(pacer->knobs[knob], value.text, sizeof(value.text) - 1, 0);

	value.text[MAX(length, 0)] = '\0';
	return value;
}

static int knob_set(struct pacer *pacer, enum knob knob, uint64_t number, struct error *err)
{
	const struct phrase value = phrase("%" PRIu64, number);

	while (pwrite(pacer->knobs[knob], value.text, strlen(value.text), 0) < 0) {
		pacer->is_over |= errno == ENODEV;
		if (errno != EINTR)
			return error_errno(err, errno, "cannot set %s of %s", KNOB_NAMES[knob],
					   pacer->array.device);
	}
	return 0;
}

static int read_witness(struct pacer *pacer, const struct member *member)
{
	const struct disk *disk = &member->disk;
	uint8_t block[SUPER_BYTES];
	struct phrase state, why;
	struct super super;
	uint64_t place;

	if (md_get(pacer->array.node, phrase("dev-%s/state", disk->name).text, &state) < 0 ||
	    !after_prefix(state.text, "in_sync") || !super_place(pacer->array.version, disk->sectors, &place))
		return -ENODEV;
	TRY(probe_read(disk, BYTES(place), block, sizeof(block)));
	if (super_decode(block, pacer->array.version, disk->sectors, &super, &why) != SUPER_SOUND ||
	    !uuid_equal(&super.uuid, &pacer->array.uuid))
		return -EIO;
	pacer->witness = member;
	pacer->peer = super;
	return 0;
}

static int read_super(struct pacer *pacer)
{
	if (pacer->witness && read_witness(pacer, pacer->witness) == 0)
		return 0;
	list_each (member, &pacer->array.members)
		if (read_witness(pacer, member) == 0)
			return 0;
	return -EIO;
}

/* The kernel holds the array's lock while it writes superblocks, and takes it for this harmless write. */
static bool await_supers(const struct pacer *pacer)
{
	struct phrase value;

	return md_get(pacer->array.node, "preread_bypass_threshold", &value) == 0 &&
	       md_set(pacer->array.node, "preread_bypass_threshold", value.text) == 0;
}

/*
 * sysfs shows a checkpoint before it is written, and the kernel does not always wait for the write itself. So
 * it counts once one member shows it and the update that put it there has ended.
 */
static void observe(struct pacer *pacer)
{
	const struct phrase completed = knob_get(pacer, KNOB_COMPLETED);
	uint64_t position;

	pacer->is_running = strchr(completed.text, '/');
	if (!completed.text[0] || md_get_u64(pacer->array.node, "reshape_position", &position) < 0) {
		pacer->is_over = true;
		return;
	}

	const uint64_t claimed = move_work_at(&pacer->move, position);

	if (claimed > pacer->work && await_supers(pacer) && read_super(pacer) == 0 &&
	    (pacer->peer.features & FEATURE_RESHAPE) && await_supers(pacer) &&
	    move_work_at(&pacer->move, pacer->peer.reshape_position) > pacer->work) {
		pacer->work = move_work_at(&pacer->move, pacer->peer.reshape_position);
		pacer->glances = GLANCES;
	}
	if (claimed <= pacer->work && pacer->is_running && pacer->work < move_length(&pacer->move))
		pacer->glances = 0;
	else if (!pacer->glances && claimed > pacer->work)
		pacer->glances = 1;
}

static void await_checkpoint(struct pacer *pacer)
{
	struct pollfd completed = { .fd = pacer->knobs[KNOB_COMPLETED], .events = POLLPRI };

	poll(&completed, 1, pacer->glances ? GLANCE_MS : IDLE_MS);
	pacer->glances -= pacer->glances > 0;
}

/* Each of the two writes drains the array, so only what differs is written, and the range never gaps. */
static int suspend(struct pacer *pacer, struct extent range, struct error *err)
{
	const struct extent old = pacer->suspended;
	const uint64_t end = range.length ? range.start + range.length : 0;

	if (range.length && (!old.length || range.start != old.start))
		TRY(knob_set(pacer, KNOB_LOW, range.start, err));
	if (end != (old.length ? old.start + old.length : 0))
		TRY(knob_set(pacer, KNOB_HIGH, end, err));
	if (!range.length && old.length)
		TRY(knob_set(pacer, KNOB_LOW, 0, err));
	pacer->suspended = range;
	return 0;
}

static bool array_has_failed(const struct pacer *pacer)
{
	AUTO(array_free) struct array array = { 0 };
	struct error ignored;

	return md_read_array(pacer->array.node, &array, &ignored) < 0 || array.broken ||
	       array_redundancy(&array, NULL) < 0;
}

/* Says in the backup that nothing is saved, and that the kernel will stand still at the given work. */
static int close_backup(struct pacer *pacer, uint64_t work, struct error *err)
{
	if (pacer->backup.fd < 0)
		return backup_begin(&pacer->backup, pacer->pacing->backup_path, &pacer->peer, &pacer->move,
				    work, err);
	array_each (section, pacer->backup.header.sections)
		section->range = (struct extent){ 0 };
	pacer->backup.header.reach = move_position_at(&pacer->move, work);
	return backup_write_header(&pacer->backup, err);
}

/*
 * Lets writers go, whoever held them up. That is safe once the kernel has moved all that it was allowed to,
 * and the backup no longer offers anything beyond.
 */
static int settle(struct pacer *pacer, struct error *err)
{
	const struct phrase limit = knob_get(pacer, KNOB_MAX);
	const uint64_t low = strtoull(knob_get(pacer, KNOB_LOW).text, NULL, 10);
	const uint64_t high = strtoull(knob_get(pacer, KNOB_HIGH).text, NULL, 10);
	struct error ignored;
	int result = 0;

	pacer->released = after_prefix(limit.text, "max") ? UNLIMITED : strtoull(limit.text, NULL, 10);
	pacer->suspended = (struct extent){ low, high - MIN(low, high) };
	memset(pacer->window_ends, 0, sizeof(pacer->window_ends));
	observe(pacer);
	if (!pacer->suspended.length)
		return 0;
	while (!pacer->is_over && pacer->work < pacer->released && pacer->released != UNLIMITED &&
	       !pacer->watch.blockage && (pacer->is_running || !array_has_failed(pacer))) {
		await_checkpoint(pacer);
		observe(pacer);
	}
	/* The write would wait for I/O that the kernel is stuck on, and hold up all other I/O meanwhile. */
	if (pacer->watch.blockage)
		return 0;
	if (!pacer->is_over && pacer->work >= pacer->released && move_is_critical(&pacer->move, pacer->work))
		result = close_backup(pacer, pacer->work, err);
	/* A backup that may be stale is worse than none. */
	if (result < 0)
		backup_remove(pacer->pacing->backup_path, &pacer->peer);
	suspend(pacer, (struct extent){ 0 }, &ignored);
	return result;
}

/* Writers to a suspended range cannot even be killed, so one process alone must not be all that frees them.
 */
static int start_second(struct pacer *pacer, struct error *err)
{
	int ends[2];
	char byte;

	if (pacer->second)
		return 0;
	if (pipe2(ends, O_CLOEXEC) < 0 || (pacer->second = fork()) < 0)
		return error_errno(err, errno, "cannot start a process");
	close(ends[pacer->second ? 0 : 1]);
	/* Neither may wait for memory that is paged to the array. */
	mlockall(MCL_CURRENT | MCL_FUTURE | MCL_ONFAULT);
	if (pacer->second) {
		pacer->lifeline = ends[1];
		return 0;
	}

	sigset_t all;

	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	setsid();
	prctl(PR_SET_NAME, "md-window");
	if (read(ends[0], &byte, 1) == 0)
		settle(pacer, err);
	_exit(0);
}

static int release(struct pacer *pacer, uint64_t work, struct error *err)
{
	TRY(knob_set(pacer, KNOB_MAX, work, err));
	pacer->released = work;
	return 0;
}

static bool window_is_open(const struct pacer *pacer)
{
	return MAX(pacer->window_ends[0], pacer->window_ends[1]) > pacer->work;
}

/* One window is saved while the kernel moves the one before. Gives 1 if it opened one. */
static int open_window(struct pacer *pacer, struct error *err)
{
	const struct move *move = &pacer->move;
	const uint64_t start = pacer->released,
		       end = MIN(move_window_end(move, start), MIN(pacer->last, pacer->readable));
	const size_t section = pacer->window_ends[0] > pacer->work;

	if (end <= start || !pacer->is_running || pacer->window_ends[section] > pacer->work ||
	    (pacer->work < start && !window_is_open(pacer)))
		return 0;
	if (pacer->backup.fd < 0)
		TRY(close_backup(pacer, start, err));
	TRY(start_second(pacer, err));
	TRY(suspend(pacer, move_whole_old_stripes(move, move_range(move, pacer->work, end)), err));
	pacer->backup.header.reach = move_position_at(move, end);
	TRY(backup_save(&pacer->backup, section, move_range(move, start, end), &pacer->array, err));
	pacer->window_ends[section] = end;
	TRY(release(pacer, end, err));
	return 1;
}

/* The kernel would be stuck for good on data that no member can give, so the reshape ends its run before it.
 */
static void look_ahead(struct pacer *pacer)
{
	AUTO(array_free) struct array array = { 0 };
	struct error ignored;

	if (clock_ms() < pacer->next_look_ms)
		return;
	pacer->next_look_ms = clock_ms() + IDLE_MS;
	if (md_read_array(pacer->array.node, &array, &ignored) == 0 && array.reshaping)
		pacer->readable = move_readable_until(&pacer->move, &array);
}

/* Blocks that the kernel has skipped are rewritten while it stands still, at the latest just before its end.
 */
static int rewrite_if_due(struct pacer *pacer, struct error *err)
{
	const bool is_at_last_stand = !pacer->may_end && pacer->work >= move_last_stand(&pacer->move);

	if (pacer->work < pacer->released || !(pacer->watch.must_rewrite || is_at_last_stand))
		return 0;
	pacer->watch.must_rewrite = false;
	pacer->may_end |= is_at_last_stand;
	return rewrite_skipped_blocks(pacer->array.node, err);
}

static uint64_t furthest_wanted(const struct pacer *pacer)
{
	const uint64_t wanted = MIN(pacer->last, pacer->readable);

	if (pacer->watch.must_rewrite)
		return MIN(wanted, pacer->released);
	return pacer->may_end ? wanted : MIN(wanted, move_last_stand(&pacer->move));
}

/* Gives 1 if there may be more to do at once. */
static int advance(struct pacer *pacer, struct error *err)
{
	look_ahead(pacer);
	TRY(rewrite_if_due(pacer, err));

	const uint64_t limit = MIN(move_safe_limit(&pacer->move, pacer->work), furthest_wanted(pacer));

	if (pacer->released >= furthest_wanted(pacer))
		return window_is_open(pacer) ? 0 : suspend(pacer, (struct extent){ 0 }, err);
	if (limit <= pacer->released) {
		const int result = open_window(pacer, err);

		return result || window_is_open(pacer) ? result : suspend(pacer, (struct extent){ 0 }, err);
	}
	/* A restart at a critical place asks the backup whether the kernel could have gone further. */
	if (move_is_critical(&pacer->move, limit) && limit > pacer->work)
		TRY(close_backup(pacer, limit, err));
	TRY(release(pacer, limit, err));
	return 1;
}

static int pacer_open(struct pacer *pacer, const char *node, struct error *err)
{
	for (enum knob knob = 0; knob < KNOBS; knob++) {
		pacer->knobs[knob] = open(phrase("/sys/block/%s/md/%s", node, KNOB_NAMES[knob]).text,
					  (knob == KNOB_COMPLETED ? O_RDONLY : O_RDWR) | O_CLOEXEC);
		if (pacer->knobs[knob] < 0 && errno != ENOENT)
			return error_errno(err, errno, "cannot open %s of /dev/%s", KNOB_NAMES[knob], node);
	}

	/* A reshape that has just been started may not be on record yet. */
	for (struct patience patience = patience_for(30000);;) {
		array_free(&pacer->array);
		pacer->witness = NULL;
		if (md_read_array(node, &pacer->array, err) < 0 || !pacer->array.reshaping) {
			pacer->is_over = true;
			return 0;
		}
		if (read_super(pacer) == 0 && (pacer->peer.features & FEATURE_RESHAPE) && await_supers(pacer))
			break;
		if (!patience_wait(&patience))
			return error_fail(err, "no-superblock",
					  "no member of /dev/%s has its reshape on record", node);
	}
	pacer->move = move_of_super(&pacer->peer);
	list_each (member, &pacer->array.members)
		if (member->slot != NO_SLOT)
			move_limit_shift(&pacer->move, member->data_offset, member->new_data_offset);
	pacer->work = move_work_at(&pacer->move, pacer->peer.reshape_position);
	pacer->last = pacer->readable = move_length(&pacer->move);
	pacer->may_end = !pacer->move.shift;
	blockage_watch_start(&pacer->watch, node);
	return 0;
}

static void pacer_close(struct pacer *pacer)
{
	blockage_watch_end(&pacer->watch);
	if (pacer->second > 0 && write(pacer->lifeline, "", 1) == 1)
		waitpid(pacer->second, NULL, 0);
	if (pacer->second > 0)
		munlockall();
	close_fd(&pacer->lifeline);
	array_each (knob, pacer->knobs)
		close_fd(knob);
	backup_close(&pacer->backup);
	array_free(&pacer->array);
}

/* sync_max can be lowered only while the kernel's thread is stopped. It restarts with a checkpoint. */
static int rein_in(struct pacer *pacer, struct error *err)
{
	const char *node = pacer->array.node;
	const uint64_t unit = move_unit(&pacer->move);
	int result;

	if (pacer->released > pacer->work) {
		struct patience patience = patience_for(30000);

		/* A freeze waits for the stripes in hand, and cannot be killed. */
		if (blockage_clear(node, NULL))
			return error_fail(err, "reshape-stuck", "the kernel is stuck in its reshape");
		md_set(node, "sync_action", "frozen");
		while ((result = release(pacer, MIN(unit, pacer->released), err)) == -EBUSY &&
		       patience_wait(&patience))
			continue;
		md_set(node, "sync_action", "idle");
		TRY(result);
		for (bool stands = false; !stands && !pacer->is_over && patience_wait(&patience);) {
			const uint64_t completed = strtoull(knob_get(pacer, KNOB_COMPLETED).text, NULL, 10);

			observe(pacer);
			stands = completed >= pacer->released && pacer->work >= completed;
		}
		TRY(release(pacer, MAX(pacer->work, pacer->released), err));
	}
	if (pacer->pacing->hurry)
		pacer->pacing->hurry(pacer->pacing->guard, node);
	if (pacer->pacing->until == UNTIL_AT_REST) {
		pacer->last = move_next_rest(&pacer->move, MAX(pacer->work, pacer->released));
		return 0;
	}
	pacer->last = revert_point(&pacer->move, pacer->released);
	if (pacer->last >= move_length(&pacer->move) || pacer->is_over)
		return error_refuse(err, code_name(CODE_CANNOT_REVERT),
				    "the reshape is too near its end to be turned round");
	return 0;
}

static int check_can_go_on(const struct pacer *pacer, struct error *err)
{
	if (pacer->watch.blockage == BLOCKAGE_FAILED ||
	    (!pacer->is_running && !pacer->glances && array_has_failed(pacer)))
		return error_fail(err, code_name(CODE_ARRAY_FAILED), "it has lost too many members to go on");
	if (pacer->watch.blockage ||
	    (pacer->readable < pacer->last && pacer->work >= MAX(pacer->readable, pacer->released)))
		return error_fail(err, "unreadable", "it has come to data that no member can give");
	if (pacer->pacing->until == UNTIL_AT_REST && !pacer->is_running && !pacer->glances)
		return error_busy(err, "its reshape is not running");
	return 0;
}

static int lead(struct pacer *pacer, struct error *err)
{
	const bool ends_early = pacer->pacing->until != UNTIL_DONE;

	TRY(settle(pacer, err));
	if (ends_early)
		TRY(rein_in(pacer, err));
	while (!pacer->is_over && !*pacer->pacing->interrupted) {
		const int result = advance(pacer, err);

		TRY(result);
		if (ends_early && pacer->work >= pacer->last && pacer->last < move_length(&pacer->move))
			return rewrite_skipped_blocks(pacer->array.node, err);
		TRY(check_can_go_on(pacer, err));
		if (!result)
			await_checkpoint(pacer);
		observe(pacer);
	}
	return 0;
}

int pacer_run(const char *node, const struct pacing *pacing, struct error *err)
{
	AUTO(pacer_close)
	struct pacer pacer = {
		.pacing = pacing,
		.knobs = { -1, -1, -1, -1 },
		.backup = NO_BACKUP_FILE,
		.lifeline = -1,
		.glances = GLANCES,
	};
	struct error later;

	TRY(pacer_open(&pacer, node, err));

	const int result = pacer.is_over ? 0 : lead(&pacer, err);
	const int settled = pacer.move.to.disks ? settle(&pacer, result < 0 ? &later : err) : 0;

	/* What fails because the array was stopped under us is no failure. */
	return pacer.is_over && pacing->until != UNTIL_REVERTIBLE ? 0 : result ?: settled;
}
