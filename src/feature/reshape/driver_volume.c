/*
 * The kernel does not know what the record says, and a restart repeats all that lies beyond it. So writes are
 * suspended to every unit that the kernel may have moved, until its new place is flushed and on record.
 *
 * A change of the suspended range waits for all I/O, and I/O to an old stripe that is partly moved waits for
 * the reshape. So that range, the window, changes only where no stripe is partly moved.
 */
#include "reshape/driver_volume.h"

#include "base/units.h"
#include "block/disk.h"
#include "engine/mdmon.h"
#include "md/guard.h"
#include "md/md.h"
#include "os/clock.h"
#include "os/file.h"
#include "reshape/driver_knobs.h"
#include "reshape/driver_stuck.h"
#include "reshape/sys_units.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <unistd.h>

#define IDLE_MS 1000
#define POLL_MS 20
/* Writers to a window wait until all of it has moved. Each unit through the copy area takes four flushes. */
#define WINDOW_UNITS 16
#define COPYING_WINDOW_UNITS 4
#define FEWEST_WINDOWS 8

struct slot_disk {
	const struct disk *disk; /* NULL once it is out */
	int row;
	int fd;
};

struct volume_driver {
	const char *node;
	struct strbuf container_node;
	const struct container *container;
	const volatile sig_atomic_t *interrupted;
	struct unit_reshape units;
	/*
	 * For the watchdog: twice the record's unit, plus one if it is in the copy area. Set before it is
	 * written.
	 */
	atomic_ulong *shared_record;
	struct reshape_knobs knobs;
	LIST(struct slot_disk) slots;
	uint8_t *data, *members, *block;

	uint64_t window_end; /* writes are suspended from the record's unit up to this one */
	bool is_settled;     /* the record is on the disks, and the kernel stands where that says */
	bool is_stopped;
	struct watchdog watchdog;
	struct blockage_watch watch;
};

static struct strbuf knob_get(struct volume_driver *driver, enum reshape_knob knob)
{
	return reshape_knob_get(&driver->knobs, knob, &driver->is_stopped);
}

static uint64_t knob_number(struct volume_driver *driver, enum reshape_knob knob)
{
	const struct strbuf value = knob_get(driver, knob);

	return after_prefix(value.text, "max") ? UINT64_MAX : strtoull(value.text, NULL, 10);
}

static int knob_set(struct volume_driver *driver, enum reshape_knob knob, uint64_t number, struct error *err)
{
	return reshape_knob_set(&driver->knobs, knob, number, &driver->is_stopped, err);
}

static int check_runs(struct volume_driver *driver, struct error *err)
{
	struct strbuf state;

	if (md_get(driver->node, "array_state", &state) < 0 || streq(state.text, "inactive") ||
	    streq(state.text, "clear") || !knob_get(driver, KNOB_MAX).text[0])
		driver->is_stopped = true;
	return driver->is_stopped ? error_fail(err, code_name(CODE_NOT_RUNNING), "the volume was stopped")
				  : 0;
}

static struct strbuf state_attribute(const struct slot_disk *slot)
{
	return strbuf("dev-%s/state", disk_md_name(slot->disk));
}

static bool is_out(const struct volume_driver *driver, const struct slot_disk *slot)
{
	struct strbuf state;

	return md_get(driver->node, state_attribute(slot).text, &state) < 0 ||
	       (strstr(state.text, "faulty") && !strstr(state.text, "in_sync") &&
		!strstr(state.text, "spare"));
}

/*
 * A member that misses a write must never count again, so its failure is on record before anything follows.
 */
static int fail_slot(struct volume_driver *driver, struct slot_disk *slot, int reason, struct error *err)
{
	TRY(check_runs(driver, err));
	if (!is_out(driver, slot)) {
		AUTO(array_free) struct array array = { 0 };

		TRY(md_read_array(driver->node, &array, err));
		if (array_redundancy(&array, array_member_on(&array, slot->disk)) < 0)
			return error_errno(err, reason, "cannot write to %s", disk_label(slot->disk).text);
		md_fail(driver->node, state_attribute(slot).text);
	}
	TRY(mdmon_start(driver->container_node.text, err));
	slot->disk = NULL;
	close_fd(&slot->fd);
	return 0;
}

static int flush_members(struct volume_driver *driver, struct error *err)
{
	list_each (slot, &driver->slots)
		if (slot->disk && (is_out(driver, slot) || fdatasync(slot->fd) < 0))
			TRY(fail_slot(driver, slot, errno, err));
	if (list_sum(uint32_t, slot, &driver->slots, slot->disk != NULL) <
	    shape_data_disks(&driver->units.reshape.to))
		return error_fail(err, code_name(CODE_ARRAY_FAILED), "it has lost too many members to go on");
	return 0;
}

static int store_record(struct volume_driver *driver, uint64_t unit, bool is_in_copy_area, struct error *err)
{
	struct imsm_record *record = &driver->units.record;

	record->unit = unit;
	record->is_in_copy_area = is_in_copy_area;
	*driver->shared_record = (unsigned long)(2 * unit + is_in_copy_area);
	list_each (slot, &driver->slots) {
		if (!slot->disk || !imsm_slot_keeps_record((uint32_t)(slot - driver->slots.items)))
			continue;

		const uint64_t offset =
			imsm_record_block(driver->container, slot->row, record, driver->block);
		const int result = is_out(driver, slot) ? -ENODEV
							: write_at(slot->fd, driver->block,
								   driver->container->block_bytes, offset);

		if (result < 0 || fdatasync(slot->fd) < 0)
			TRY(fail_slot(driver, slot, result ?: errno, err));
	}
	return 0;
}

static int save_unit(struct volume_driver *driver, struct error *err)
{
	const struct unit_reshape *units = &driver->units;
	const uint64_t unit = units->record.unit;
	AUTO(stripe_reader_close) struct stripe_reader reader = { 0 };

	TRY(stripe_reader_open(&reader, driver->node, err));
	TRY(check_runs(driver, err));
	TRY(unit_read(&reader, units, unit, driver->data, driver->members, err));
	list_each (slot, &driver->slots) {
		const uint8_t *share =
			driver->members + (size_t)(slot - driver->slots.items) * unit_stride(units);
		const int result = !slot->disk || is_out(driver, slot)
					   ? 0
					   : write_at(slot->fd, share, unit_bytes(units, unit),
						      BYTES(units->record.copy_area));

		if (result < 0)
			TRY(fail_slot(driver, slot, result, err));
	}
	TRY(flush_members(driver, err));
	driver->is_settled = false;
	return store_record(driver, unit, true, err);
}

/* Not while it waits behind another volume, nor while it is frozen or read-only. */
static bool is_moving(struct volume_driver *driver)
{
	return strchr(knob_get(driver, KNOB_COMPLETED).text, '/');
}

static bool has_failed(const struct volume_driver *driver)
{
	AUTO(array_free) struct array array = { 0 };

	return md_read_array(driver->node, &array, IGNORED) == 0 &&
	       (array.broken || array_redundancy(&array, NULL) < 0);
}

static int await_progress(struct volume_driver *driver, struct error *err)
{
	struct pollfd completed = { .fd = driver->knobs.fds[KNOB_COMPLETED], .events = POLLPRI };

	if (driver->watch.blockage == BLOCKAGE_UNREADABLE)
		return error_fail(err, "unreadable", "it has come to data that no member can give");
	/* The kernel does not announce every start and end of its thread. */
	if (poll(&completed, 1, POLL_MS) == 0 &&
	    poll(&completed, 1, is_moving(driver) ? POLL_MS : IDLE_MS / 4) == 0 &&
	    (driver->watch.blockage == BLOCKAGE_FAILED || (!is_moving(driver) && has_failed(driver))))
		return error_fail(err, code_name(CODE_ARRAY_FAILED), "it has lost too many members to go on");
	return check_runs(driver, err);
}

/* The kernel moves its position only once the writes before it have ended. */
static int await_unit(struct volume_driver *driver, uint64_t unit, struct error *err)
{
	const struct unit_reshape *units = &driver->units;

	for (;;) {
		struct strbuf position = { 0 };

		knob_get(driver, KNOB_COMPLETED);
		md_get(driver->node, "reshape_position", &position);
		/* A volume that has stopped has no position either. */
		TRY(check_runs(driver, err));
		if (streq(position.text, "none"))
			return unit == units->count
				       ? 0
				       : error_fail(err, "changed", "the kernel has dropped the reshape");
		if (unit < units->count &&
		    strtoull(position.text, NULL, 10) >= unit_range(units, 0, unit).length)
			return 0;
		TRY(await_progress(driver, err));
	}
}

static int move_to(struct volume_driver *driver, uint64_t unit, struct error *err)
{
	const uint64_t work = unit_work(&driver->units, unit);

	driver->is_settled = false;
	if (knob_number(driver, KNOB_MAX) < work)
		TRY(knob_set(driver, KNOB_MAX, work, err));
	TRY(await_unit(driver, unit, err));
	TRY(flush_members(driver, err));
	TRY(store_record(driver, unit, false, err));
	driver->is_settled = true;
	return 0;
}

static int open_window(struct volume_driver *driver, uint64_t least_end, struct error *err)
{
	const struct unit_reshape *units = &driver->units;
	const uint64_t end = unit_next_rest(units, least_end);
	const struct extent range = unit_range(units, units->record.unit, end);

	if (knob_number(driver, KNOB_LOW) != range.start)
		TRY(knob_set(driver, KNOB_LOW, range.start, err));
	TRY(knob_set(driver, KNOB_HIGH, range.start + range.length, err));
	driver->window_end = end;
	return 0;
}

static int close_window(struct volume_driver *driver, struct error *err)
{
	driver->window_end = 0;
	if (knob_number(driver, KNOB_HIGH))
		TRY(knob_set(driver, KNOB_HIGH, 0, err));
	return knob_number(driver, KNOB_LOW) ? knob_set(driver, KNOB_LOW, 0, err) : 0;
}

/* Whoever drove it before may have died with a window open, and between the two disks of the record. */
static int resume_from_record(struct volume_driver *driver, struct error *err)
{
	const struct unit_reshape *units = &driver->units;
	const struct imsm_record *record = &units->record;
	const uint64_t released = divide_up(MIN(knob_number(driver, KNOB_MAX), units->reshape.used_sectors),
					    record->unit_depth);
	const uint64_t target = MAX(released, record->unit + record->is_in_copy_area);
	const uint64_t high = knob_number(driver, KNOB_HIGH);

	TRY(check_runs(driver, err));
	if (knob_number(driver, KNOB_LOW) <= unit_range(units, 0, record->unit).length)
		driver->window_end = high >= unit_range(units, 0, units->count).length
					     ? units->count
					     : high / record->unit_sectors;
	TRY(store_record(driver, record->unit, record->is_in_copy_area, err));
	if (target > record->unit && driver->window_end < target)
		TRY(open_window(driver, target, err));
	if (target > record->unit)
		return move_to(driver, target, err);
	driver->is_settled = true;
	return 0;
}

static int advance(struct volume_driver *driver, bool is_ending, struct error *err)
{
	const struct unit_reshape *units = &driver->units;
	const uint64_t unit = units->record.unit, safe = unit_safe_limit(units, unit);
	const uint64_t most =
		MIN(safe > unit ? WINDOW_UNITS : COPYING_WINDOW_UNITS, units->count / FEWEST_WINDOWS);

	if (driver->window_end <= unit)
		TRY(open_window(driver, unit + (is_ending ? 1 : most ?: 1), err));
	if (safe > unit)
		return move_to(driver,
			       MIN(safe, is_ending ? MIN(unit_next_rest(units, unit), driver->window_end)
						   : driver->window_end),
			       err);
	TRY(save_unit(driver, err));
	return move_to(driver, unit + 1, err);
}

static int drive(struct volume_driver *driver, struct error *err)
{
	const struct unit_reshape *units = &driver->units;

	TRY(resume_from_record(driver, err));
	while (units->record.unit < units->count) {
		const bool is_at_rest = unit_next_rest(units, units->record.unit) == units->record.unit;
		const bool is_ending = *driver->interrupted;

		if (is_at_rest && is_ending)
			break;
		if (is_at_rest && !is_moving(driver)) {
			TRY(close_window(driver, err));
			TRY(await_progress(driver, err));
		} else {
			TRY(advance(driver, is_ending, err));
		}
	}
	return 0;
}

static int drive_and_free_writers(struct volume_driver *driver, struct error *err)
{
	const struct unit_reshape *units = &driver->units;
	const int result = drive(driver, err);

	if (driver->is_stopped)
		return 1;
	if (result == 0)
		return close_window(driver, err);
	if (driver->watch.blockage <= BLOCKAGE_BAD_SECTOR &&
	    (has_failed(driver) ||
	     (driver->is_settled && unit_next_rest(units, units->record.unit) == units->record.unit)))
		close_window(driver, IGNORED);
	else if (driver->window_end > units->record.unit)
		return error_prefix(err, "writes near %s have to wait",
				    size_text(BYTES(unit_range(units, 0, units->record.unit).length)).text);
	return result;
}

/* Writers to a suspended range cannot even be killed, so freeing them must not rest on one process. */
static void free_writers(void *argument)
{
	static const volatile sig_atomic_t at_once = 1;
	struct volume_driver *driver = argument;

	mlockall(MCL_CURRENT | MCL_FUTURE | MCL_ONFAULT);
	driver->interrupted = &at_once;
	driver->units.record.unit = *driver->shared_record / 2;
	driver->units.record.is_in_copy_area = *driver->shared_record % 2;
	drive_and_free_writers(driver, IGNORED);
}

static void driver_close(struct volume_driver *driver)
{
	repeater_end(&driver->watch.repeater);
	watchdog_end(&driver->watchdog);
	munlockall();
	reshape_knobs_close(&driver->knobs);
	list_each (slot, &driver->slots)
		close_fd(&slot->fd);
	list_clear(&driver->slots);
	free(driver->data);
	free(driver->members);
	free(driver->block);
	if (driver->shared_record)
		munmap(driver->shared_record, sizeof(*driver->shared_record));
}

static int open_members(struct volume_driver *driver, const struct container_set *set,
			const struct volume *volume, struct error *err)
{
	AUTO(array_free) struct array array = { 0 };

	TRY(md_read_array(driver->node, &array, err));
	driver->container_node = strbuf("%s", array.external.container);
	list_each (held, &volume->slots) {
		const struct device *device =
			held->state == SLOT_FAILED ? NULL : container_set_device(set, held->disk);
		const int index = (int)(held - volume->slots.items);
		struct slot_disk *slot = list_add(&driver->slots);

		*slot = (struct slot_disk){ .row = held->disk, .fd = -1 };
		if (list_any(member, &array.members,
			     member->slot == index && (!device || !disk_same(&member->disk, &device->disk))))
			return error_fail(err, "changed",
					  "the kernel and the metadata disagree on the disk in slot %d",
					  index);
		if (!device)
			continue;
		slot->disk = &device->disk;
		slot->fd = disk_open(slot->disk, O_RDWR | O_DIRECT);
		if (slot->fd < 0)
			TRY(fail_slot(driver, slot, slot->fd, err));
	}
	return 0;
}

static int driver_open(struct volume_driver *driver, const struct container_set *set,
		       const struct volume *volume, struct error *err)
{
	void *shared = mmap(NULL, sizeof(*driver->shared_record), PROT_READ | PROT_WRITE,
			    MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	if (shared == MAP_FAILED)
		return error_errno(err, errno, "cannot get memory");
	driver->shared_record = shared;
	TRY(unit_reshape_of(&set->container, volume, &driver->units, err));
	*driver->shared_record =
		(unsigned long)(2 * driver->units.record.unit + driver->units.record.is_in_copy_area);
	TRY(reshape_knobs_open(&driver->knobs, driver->node, false, err));
	TRY(open_members(driver, set, volume, err));
	driver->data = unit_buffer(&driver->units);
	driver->members = unit_buffer(&driver->units);
	driver->block = xalloc_aligned(set->container.block_bytes);

	const int result = watchdog_start(&driver->watchdog, "md-window", -1, free_writers, driver);

	if (result < 0)
		return error_errno(err, result, "cannot start a process");
	/* We may not wait for memory that is paged to the volume either. */
	mlockall(MCL_CURRENT | MCL_FUTURE | MCL_ONFAULT);
	blockage_watch_start(&driver->watch, driver->node);
	return 0;
}

int volume_driver_run(const char *node, const struct container_set *set, const struct volume *volume,
		      const volatile sig_atomic_t *interrupted, struct error *err)
{
	AUTO(driver_close)
	struct volume_driver driver = {
		.node = node,
		.container = &set->container,
		.interrupted = interrupted,
		.knobs = NO_RESHAPE_KNOBS,
	};

	TRY(driver_open(&driver, set, volume, err));
	return drive_and_free_writers(&driver, err);
}
