#include "reshape/driver.h"

#include "base/units.h"
#include "block/probe.h"
#include "md/guard.h"
#include "md/md.h"
#include "os/clock.h"
#include "os/file.h"
#include "reshape/driver_knobs.h"
#include "reshape/driver_stuck.h"
#include "reshape/plan_stuck.h"
#include "reshape/sys_backup.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <unistd.h>

#define IDLE_MS 1000
/* While the kernel is writing a checkpoint, or is about to start or finish. */
#define POLL_MS 5
#define FAST_POLLS 200
#define UNLIMITED UINT64_MAX

struct driver {
	const struct driver_options *options;
	struct array array;
	struct super peer;
	const struct member *reference; /* whose superblock is read */
	struct reshape reshape;
	struct reshape_knobs knobs;

	uint64_t work;     /* that every member has on record */
	uint64_t released; /* sync_max */
	uint64_t last;     /* where to stop */
	bool is_over;
	bool is_running;     /* not waiting behind another array, nor frozen or read-only */
	unsigned fast_polls; /* looks left to take in quick succession */

	struct backup_file backup;
	uint64_t window_ends[BACKUP_SECTIONS]; /* a section is in use until the work is there */
	struct extent suspended;
	struct watchdog watchdog; /* finishes the open windows if we die */

	struct blockage_watch watch;
	uint64_t readable; /* the work up to which the members can give all data */
	uint64_t next_look_ms;
	bool may_end;
};

static struct strbuf knob_get(const struct driver *driver, enum reshape_knob knob)
{
	/* It is observe() that notices the end, by an empty value. */
	return reshape_knob_get(&driver->knobs, knob, &(bool){ false });
}

static int knob_set(struct driver *driver, enum reshape_knob knob, uint64_t number, struct error *err)
{
	return reshape_knob_set(&driver->knobs, knob, number, &driver->is_over, err);
}

static int read_reference(struct driver *driver, const struct member *member)
{
	const struct disk *disk = &member->disk;
	uint8_t block[SUPER_BYTES];
	struct strbuf state, why;
	struct super super;
	uint64_t place;

	if (md_get(driver->array.node, strbuf("dev-%s/state", disk_md_name(disk)).text, &state) < 0 ||
	    !after_prefix(state.text, "in_sync") ||
	    !super_place(driver->array.version, disk->sectors, &place))
		return -ENODEV;
	TRY(probe_read(disk, BYTES(place), block, sizeof(block)));
	if (super_decode(block, driver->array.version, disk->sectors, &super, &why) != SUPER_SOUND ||
	    !uuid_equal(&super.uuid, &driver->array.uuid))
		return -EIO;
	driver->reference = member;
	driver->peer = super;
	return 0;
}

static int read_super(struct driver *driver)
{
	if (driver->reference && read_reference(driver, driver->reference) == 0)
		return 0;
	if (list_any(member, &driver->array.members, read_reference(driver, member) == 0))
		return 0;
	return -EIO;
}

/* The kernel holds the array's lock while it writes superblocks, and takes it for this harmless write. */
static bool await_supers(const struct driver *driver)
{
	struct strbuf value;

	return md_get(driver->array.node, "preread_bypass_threshold", &value) == 0 &&
	       md_set(driver->array.node, "preread_bypass_threshold", value.text) == 0;
}

/*
 * sysfs shows a checkpoint before it is written, and the kernel does not always wait for the write itself. So
 * it counts once one member shows it and the update that put it there has ended.
 */
static void observe(struct driver *driver)
{
	const struct strbuf completed = knob_get(driver, KNOB_COMPLETED);
	uint64_t position;

	driver->is_running = strchr(completed.text, '/');
	if (!completed.text[0] || md_get_u64(driver->array.node, "reshape_position", &position) < 0) {
		driver->is_over = true;
		return;
	}

	const uint64_t claimed = reshape_work_at(&driver->reshape, position);

	if (claimed > driver->work && await_supers(driver) && read_super(driver) == 0 &&
	    (driver->peer.features & FEATURE_RESHAPE) && await_supers(driver) &&
	    reshape_work_at(&driver->reshape, driver->peer.reshape_position) > driver->work) {
		driver->work = reshape_work_at(&driver->reshape, driver->peer.reshape_position);
		driver->fast_polls = FAST_POLLS;
	}
	if (claimed <= driver->work && driver->is_running && driver->work < reshape_length(&driver->reshape))
		driver->fast_polls = 0;
	else if (!driver->fast_polls && claimed > driver->work)
		driver->fast_polls = 1;
}

static void await_checkpoint(struct driver *driver)
{
	struct pollfd completed = { .fd = driver->knobs.fds[KNOB_COMPLETED], .events = POLLPRI };

	poll(&completed, 1, driver->fast_polls ? POLL_MS : IDLE_MS);
	driver->fast_polls -= driver->fast_polls > 0;
}

/* Each of the two writes drains the array, so only what differs is written, and the range never gaps. */
static int suspend(struct driver *driver, struct extent range, struct error *err)
{
	const struct extent old = driver->suspended;
	const uint64_t end = range.length ? range.start + range.length : 0;

	if (range.length && (!old.length || range.start != old.start))
		TRY(knob_set(driver, KNOB_LOW, range.start, err));
	if (end != (old.length ? old.start + old.length : 0))
		TRY(knob_set(driver, KNOB_HIGH, end, err));
	if (!range.length && old.length)
		TRY(knob_set(driver, KNOB_LOW, 0, err));
	driver->suspended = range;
	return 0;
}

static bool array_has_failed(const struct driver *driver)
{
	AUTO(array_free) struct array array = { 0 };

	return md_read_array(driver->array.node, &array, IGNORED) < 0 || array.broken ||
	       array_redundancy(&array, NULL) < 0;
}

/* Says in the backup that nothing is saved, and that the kernel will stand still at the given work. */
static int close_backup(struct driver *driver, uint64_t work, struct error *err)
{
	if (driver->backup.fd < 0)
		return backup_begin(&driver->backup, driver->options->backup_path, &driver->peer,
				    &driver->reshape, work, err);
	array_each (section, driver->backup.header.sections)
		section->range = (struct extent){ 0 };
	driver->backup.header.reach = reshape_position_at(&driver->reshape, work);
	return backup_write_header(&driver->backup, err);
}

/*
 * Lets writers go, whoever held them up. That is safe once the kernel has moved all that it was allowed to,
 * and the backup no longer offers anything beyond.
 */
static int settle(struct driver *driver, struct error *err)
{
	const struct strbuf limit = knob_get(driver, KNOB_MAX);
	const uint64_t low = strtoull(knob_get(driver, KNOB_LOW).text, NULL, 10);
	const uint64_t high = strtoull(knob_get(driver, KNOB_HIGH).text, NULL, 10);
	int result = 0;

	driver->released = after_prefix(limit.text, "max") ? UNLIMITED : strtoull(limit.text, NULL, 10);
	driver->suspended = (struct extent){ low, high - MIN(low, high) };
	memset(driver->window_ends, 0, sizeof(driver->window_ends));
	observe(driver);
	if (!driver->suspended.length)
		return 0;
	while (!driver->is_over && driver->work < driver->released && driver->released != UNLIMITED &&
	       !driver->watch.blockage && (driver->is_running || !array_has_failed(driver))) {
		await_checkpoint(driver);
		observe(driver);
	}
	/* The write would wait for I/O that the kernel is stuck on, and hold up all other I/O meanwhile. */
	if (driver->watch.blockage)
		return 0;
	if (!driver->is_over && driver->work >= driver->released &&
	    reshape_is_critical(&driver->reshape, driver->work))
		result = close_backup(driver, driver->work, err);
	/* A backup that may be stale is worse than none. */
	if (result < 0)
		backup_remove(driver->options->backup_path, &driver->peer);
	suspend(driver, (struct extent){ 0 }, IGNORED);
	return result;
}

static void settle_orphaned(void *driver)
{
	settle(driver, IGNORED);
}

/* Writers to a suspended range cannot even be killed, so freeing them must not rest on one process. */
static int start_watchdog(struct driver *driver, struct error *err)
{
	if (driver->watchdog.child)
		return 0;

	const int result = watchdog_start(&driver->watchdog, "md-window", -1, settle_orphaned, driver);

	if (result < 0)
		return error_errno(err, result, "cannot start a process");
	/* We may not wait for memory that is paged to the array either. */
	mlockall(MCL_CURRENT | MCL_FUTURE | MCL_ONFAULT);
	return 0;
}

static int release(struct driver *driver, uint64_t work, struct error *err)
{
	TRY(knob_set(driver, KNOB_MAX, work, err));
	driver->released = work;
	return 0;
}

static bool window_is_open(const struct driver *driver)
{
	return MAX(driver->window_ends[0], driver->window_ends[1]) > driver->work;
}

/* One window is saved while the kernel moves the one before. Gives 1 if it opened one. */
static int open_window(struct driver *driver, struct error *err)
{
	const struct reshape *reshape = &driver->reshape;
	const uint64_t start = driver->released,
		       end = MIN(reshape_window_end(reshape, start), MIN(driver->last, driver->readable));
	const size_t section = driver->window_ends[0] > driver->work;

	if (end <= start || !driver->is_running || driver->window_ends[section] > driver->work ||
	    (driver->work < start && !window_is_open(driver)))
		return 0;
	if (driver->backup.fd < 0)
		TRY(close_backup(driver, start, err));
	TRY(start_watchdog(driver, err));
	TRY(suspend(driver, reshape_whole_old_stripes(reshape, reshape_range(reshape, driver->work, end)),
		    err));
	driver->backup.header.reach = reshape_position_at(reshape, end);
	TRY(backup_save(&driver->backup, section, reshape_range(reshape, start, end), &driver->array, err));
	driver->window_ends[section] = end;
	TRY(release(driver, end, err));
	return 1;
}

/* The kernel would be stuck for good on data that no member can give, so the run ends before it. */
static void look_ahead(struct driver *driver)
{
	AUTO(array_free) struct array array = { 0 };

	if (clock_ms() < driver->next_look_ms)
		return;
	driver->next_look_ms = clock_ms() + IDLE_MS;
	if (md_read_array(driver->array.node, &array, IGNORED) == 0 && array.reshaping)
		driver->readable = reshape_readable_until(&driver->reshape, &array);
}

/* Blocks that the kernel has skipped are rewritten while it is paused, at the latest before its end. */
static int rewrite_if_due(struct driver *driver, struct error *err)
{
	const bool is_at_last_stand = !driver->may_end && driver->work >= reshape_last_stop(&driver->reshape);

	if (driver->work < driver->released || !(driver->watch.must_rewrite || is_at_last_stand))
		return 0;
	driver->watch.must_rewrite = false;
	driver->may_end |= is_at_last_stand;
	return rewrite_skipped_blocks(driver->array.node, err);
}

static uint64_t furthest_wanted(const struct driver *driver)
{
	const uint64_t wanted = MIN(driver->last, driver->readable);

	if (driver->watch.must_rewrite)
		return MIN(wanted, driver->released);
	return driver->may_end ? wanted : MIN(wanted, reshape_last_stop(&driver->reshape));
}

/* Gives 1 if there may be more to do at once. */
static int advance(struct driver *driver, struct error *err)
{
	look_ahead(driver);
	TRY(rewrite_if_due(driver, err));

	const uint64_t limit =
		MIN(reshape_safe_limit(&driver->reshape, driver->work), furthest_wanted(driver));

	if (driver->released >= furthest_wanted(driver))
		return window_is_open(driver) ? 0 : suspend(driver, (struct extent){ 0 }, err);
	if (limit <= driver->released) {
		const int result = open_window(driver, err);

		return result || window_is_open(driver) ? result : suspend(driver, (struct extent){ 0 }, err);
	}
	/* A restart at a critical place asks the backup whether the kernel could have gone further. */
	if (reshape_is_critical(&driver->reshape, limit) && limit > driver->work)
		TRY(close_backup(driver, limit, err));
	TRY(release(driver, limit, err));
	return 1;
}

static int driver_open(struct driver *driver, const char *node, struct error *err)
{
	TRY(reshape_knobs_open(&driver->knobs, node, true, err));

	/* A reshape that has just been started may not be on record yet. */
	for (struct backoff backoff = backoff_for(30000);;) {
		array_free(&driver->array);
		driver->reference = NULL;
		if (md_read_array(node, &driver->array, err) < 0 || !driver->array.reshaping) {
			driver->is_over = true;
			return 0;
		}
		if (read_super(driver) == 0 && (driver->peer.features & FEATURE_RESHAPE) &&
		    await_supers(driver))
			break;
		if (!backoff_wait(&backoff))
			return error_fail(err, "no-superblock",
					  "no member of /dev/%s has its reshape on record", node);
	}
	driver->reshape = reshape_of_super(&driver->peer);
	list_each (member, &driver->array.members)
		if (member->slot != NO_SLOT)
			reshape_limit_shift(&driver->reshape, member->data_offset, member->new_data_offset);
	driver->work = reshape_work_at(&driver->reshape, driver->peer.reshape_position);
	driver->last = driver->readable = reshape_length(&driver->reshape);
	driver->may_end = !driver->reshape.shift;
	blockage_watch_start(&driver->watch, node);
	return 0;
}

static void driver_close(struct driver *driver)
{
	repeater_end(&driver->watch.repeater);
	if (driver->watchdog.child)
		munlockall();
	watchdog_end(&driver->watchdog);
	reshape_knobs_close(&driver->knobs);
	backup_close(&driver->backup);
	array_free(&driver->array);
}

/* sync_max can be lowered only while the kernel's thread is stopped. It restarts with a checkpoint. */
static int lower_limit(struct driver *driver, struct error *err)
{
	const char *node = driver->array.node;
	const uint64_t unit = reshape_unit(&driver->reshape);
	int result;

	if (driver->released > driver->work) {
		struct backoff backoff = backoff_for(30000);

		/* A freeze waits for the stripes in hand, and cannot be killed. */
		if (blockage_clear(node, NULL))
			return error_fail(err, "reshape-stuck", "the kernel is stuck in its reshape");
		md_set(node, "sync_action", "frozen");
		while ((result = release(driver, MIN(unit, driver->released), err)) == -EBUSY &&
		       backoff_wait(&backoff))
			continue;
		md_set(node, "sync_action", "idle");
		TRY(result);
		for (bool stands = false; !stands && !driver->is_over && backoff_wait(&backoff);) {
			const uint64_t completed = strtoull(knob_get(driver, KNOB_COMPLETED).text, NULL, 10);

			observe(driver);
			stands = completed >= driver->released && driver->work >= completed;
		}
		TRY(release(driver, MAX(driver->work, driver->released), err));
	}
	if (driver->options->hurry)
		driver->options->hurry(driver->options->guard, node);
	if (driver->options->until == UNTIL_AT_REST) {
		driver->last = reshape_next_rest(&driver->reshape, MAX(driver->work, driver->released));
		return 0;
	}
	driver->last = revert_point(&driver->reshape, driver->released);
	if (driver->last >= reshape_length(&driver->reshape) || driver->is_over)
		return error_refuse(err, code_name(CODE_CANNOT_REVERT),
				    "the reshape is too near its end to be reverted");
	return 0;
}

static int check_can_go_on(const struct driver *driver, struct error *err)
{
	if (driver->watch.blockage == BLOCKAGE_FAILED ||
	    (!driver->is_running && !driver->fast_polls && array_has_failed(driver)))
		return error_fail(err, code_name(CODE_ARRAY_FAILED), "it has lost too many members to go on");
	if (driver->watch.blockage ||
	    (driver->readable < driver->last && driver->work >= MAX(driver->readable, driver->released)))
		return error_fail(err, "unreadable", "it has come to data that no member can give");
	if (driver->options->until == UNTIL_AT_REST && !driver->is_running && !driver->fast_polls)
		return error_busy(err, "its reshape is not running");
	return 0;
}

static int drive(struct driver *driver, struct error *err)
{
	const bool ends_early = driver->options->until != UNTIL_DONE;

	TRY(settle(driver, err));
	if (ends_early)
		TRY(lower_limit(driver, err));
	while (!driver->is_over && !*driver->options->interrupted) {
		const int result = advance(driver, err);

		TRY(result);
		if (ends_early && driver->work >= driver->last &&
		    driver->last < reshape_length(&driver->reshape))
			return rewrite_skipped_blocks(driver->array.node, err);
		TRY(check_can_go_on(driver, err));
		if (!result)
			await_checkpoint(driver);
		observe(driver);
	}
	return 0;
}

int driver_run(const char *node, const struct driver_options *options, struct error *err)
{
	AUTO(driver_close)
	struct driver driver = {
		.options = options,
		.knobs = NO_RESHAPE_KNOBS,
		.backup = NO_BACKUP_FILE,

		.fast_polls = FAST_POLLS,
	};

	TRY(driver_open(&driver, node, err));

	const int result = driver.is_over ? 0 : drive(&driver, err);
	const int settled = driver.reshape.to.disks ? settle(&driver, result < 0 ? IGNORED : err) : 0;

	/* What fails because the array was stopped under us is no failure. */
	return driver.is_over && options->until != UNTIL_REVERTIBLE ? 0 : result ?: settled;
}
