/*
 * For a source stripe with a sector that stays unreadable, the kernel rewrites and rereads that sector
 * without end. It goes on, from parity, once the member is marked as having had a write error.
 *
 * While that mark is on, it also skips writes to the member's bad blocks, and it finds those by the old data
 * offset even in the new shape. So a reshape that moves the offset leaves out blocks that are not bad, and
 * that no entry covers once it has ended. They are rewritten here.
 */
#include "reshape/driver_stuck.h"

#include "base/units.h"
#include "block/disk.h"
#include "engine/hooks.h"
#include "engine/job.h"
#include "md/kernel_log.h"
#include "md/md.h"
#include "md/stripe_reader.h"
#include "model/bad_blocks.h"
#include "os/clock.h"
#include "os/file.h"
#include "reshape/plan_stuck.h"
#include "reshape/state_rewrite.h"
#include "state/guard_sweep.h"
#include "state/lock.h"

#include <fcntl.h>
#include <unistd.h>

#define CONFIRM_MS 1000
#define POLL_MS 20
#define WATCH_EVERY_MS 500
#define PASS_TIMEOUT_MS 5000
/* The kernel takes a checkpoint every ten seconds. */
#define CHECKPOINT_TIMEOUT_MS 30000
#define BLOCK_SECTORS SECTORS(4 * KIB)

/* A thread that is stuck outlasts a freeze, as by another program's stop. This reads its position then. */
static bool has_reshape_thread(struct array *array)
{
	struct sync *sync = &array->sync;

	if (!array->reshaping || !level_has_parity(array->shape.level) || sync->action != SYNC_RESHAPE)
		return false;
	return sync->phase == SYNC_RUNNING ||
	       (array->frozen && md_read_position(array->node, &sync->done_sectors, &sync->total_sectors));
}

static uint64_t sync_limit(const char *node)
{
	uint64_t limit = UINT64_MAX;

	md_get_u64(node, "sync_max", &limit);
	return limit;
}

static bool has_stripes_in_hand(struct array *array)
{
	uint64_t active = 0;

	return has_reshape_thread(array) && md_get_u64(array->node, "stripe_cache_active", &active) == 0 &&
	       active && array->sync.done_sectors < sync_limit(array->node);
}

/* Sets the array's blockage from one look, which may catch a moment that passes by itself. */
static void reshape_recall(struct array *array, bool may_wait UNUSED)
{
	if (!has_reshape_thread(array))
		return;

	const struct reshape reshape = reshape_of_array(array);
	const uint64_t done = array->sync.done_sectors;

	if (has_stripes_in_hand(array))
		blockage_find(array, &reshape, sync_limit(array->node));
	else if (done >= sync_limit(array->node) && done < reshape_length(&reshape))
		array->stops_before_loss = reshape_readable_until(&reshape, array) <= done;
	array->has_moved_loss = array->stops_before_loss && !reshape_has_loss_ahead(&reshape, array);
	if (reshape_is_stuck(array))
		array->sync.bytes_per_second = 0;
}

/* Leaves the array empty if it is gone. */
static void snapshot(const char *node, struct array *array)
{
	array_free(array);
	*array = (struct array){ 0 };
	if (md_read_array(node, array, IGNORED) == 0)
		reshape_recall(array, false);
}

/* Where the sector holds P of a RAID6, the kernel never lists it as bad, but it logs each try. */
static void find_in_log(struct array *array)
{
	AUTO_CLOSE int fd = kernel_log_open_whole();
	const struct reshape reshape = reshape_of_array(array);
	struct kernel_line line;
	struct failed_read read;

	while (kernel_log_next(fd, &line)) {
		if (strstr(line.text, strbuf("reshape of RAID array %s", array->node).text))
			list_each (member, &array->members)
				extents_free(&member->unreadable);
		if (!failed_read_parse(line.text, &read) || !streq(read.node, array->node))
			continue;
		list_each (member, &array->members)
			if (streq(disk_md_name(&member->disk), read.disk))
				*list_add(&member->unreadable) =
					(struct extent){ read.sector, BLOCK_SECTORS };
	}
	list_each (member, &array->members)
		list_each (extent, &member->unreadable)
			*list_add(&member->bad_blocks) = *extent;
	blockage_find(array, &reshape, sync_limit(array->node));
}

/* The kernel drops and lists a bad block again with every try, so one look may miss it. */
void blockage_confirm(struct array *array)
{
	AUTO(array_free) struct array now = { 0 };
	AUTO(array_free) struct array blocked = { 0 };
	const uint64_t end_ms = clock_ms() + CONFIRM_MS;

	array->blockage = BLOCKAGE_NONE;
	if (!has_stripes_in_hand(array))
		return;
	while (clock_ms() < end_ms) {
		sleep_ms(POLL_MS);
		snapshot(array->node, &now);
		if (!has_stripes_in_hand(&now) || now.sync.done_sectors != array->sync.done_sectors)
			return;
		if (!now.blockage)
			continue;
		array_free(&blocked);
		blocked = array_copy(&now);
	}
	if (!blocked.blockage) {
		blocked = array_copy(&now);
		find_in_log(&blocked);
	}
	array->blockage = blocked.blockage;
	list_each (member, &array->members) {
		const struct member *seen = array_member_on(&blocked, &member->disk);

		member->blocks_reshape = seen && seen->blocks_reshape;
		for (size_t i = 0; member->blocks_reshape && i < seen->unreadable.count; i++)
			*list_add(&member->unreadable) = seen->unreadable.items[i];
	}
}

static struct strbuf attribute_of(const struct member *member, const char *name)
{
	return strbuf("dev-%s/%s", disk_md_name(&member->disk), name);
}

static void mark_blockers(const struct array *array, const char *word)
{
	list_each (member, &array->members)
		if (member->blocks_reshape)
			md_set(array->node, attribute_of(member, "state").text, word);
}

/* Gives the work that the kernel had begun by the time that the marks came off. */
static uint64_t pass_bad_sectors(const struct array *array, const struct reshape *reshape)
{
	struct backoff backoff = backoff_for(PASS_TIMEOUT_MS);
	uint64_t done, total;

	mark_blockers(array, "write_error");
	list_each (member, &array->members)
		list_each (extent, &member->unreadable)
			md_list_bad(array->node, &member->disk, *extent);
	while (backoff_wait(&backoff) && md_read_position(array->node, &done, &total) &&
	       done == array->sync.done_sectors)
		continue;
	mark_blockers(array, "-write_error");
	if (!md_read_position(array->node, &done, &total))
		return reshape_length(reshape);
	return MIN(MIN(done + 2 * reshape_unit(reshape), reshape_length(reshape)), sync_limit(array->node));
}

/* The moved part as an array of its own, with each bad block where the kernel takes it to be. */
static struct array moved_part(const struct array *now, const struct array *reshaping)
{
	struct array moved = array_copy(now);

	moved.shape = reshaping->new_shape;
	list_each (member, &moved.members) {
		const struct member *earlier = array_member_on(reshaping, &member->disk);

		if (!earlier || earlier->slot == NO_SLOT || member->slot == NO_SLOT) {
			member->state = MEMBER_SPARE;
			continue;
		}
		member->state = MEMBER_IN_SYNC;
		member->data_offset = earlier->new_data_offset;
		list_each (bad, &member->bad_blocks) {
			const uint64_t start = MAX(bad->start, earlier->data_offset);

			bad->length -= MIN(bad->length, start - bad->start);
			bad->start = start - earlier->data_offset + earlier->new_data_offset;
		}
	}
	return moved;
}

/* A block that cannot be written is listed as bad where it lies, which holds once the reshape has ended. */
static void rewrite_member(const struct stripe_reader *reader, const struct member *member,
			   struct extent rows)
{
	AUTO_CLOSE int fd = disk_open(&member->disk, O_WRONLY | O_DIRECT | O_DSYNC);
	AUTO_FREE uint8_t *block = xalloc_aligned(BYTES(BLOCK_SECTORS));
	const char *node = reader->array.node;

	if (member->write_error)
		md_set(node, attribute_of(member, "state").text, "-write_error");
	list_each (bad, &member->bad_blocks) {
		const uint64_t first = bad->start - member->data_offset;
		const uint64_t end = MIN(first + bad->length, rows.start + rows.length);

		for (uint64_t row = MAX(round_down(first, BLOCK_SECTORS), rows.start); row < end;
		     row += BLOCK_SECTORS) {
			const uint64_t sector = member->data_offset + row;

			if (stripe_reader_recover(reader, (struct spot){ (uint32_t)member->slot, row },
						  BLOCK_SECTORS, block) &&
			    write_at(fd, block, BYTES(BLOCK_SECTORS), BYTES(sector)) < 0)
				md_list_bad(node, &member->disk, (struct extent){ sector, BLOCK_SECTORS });
		}
	}
}

static bool has_bad_blocks(const struct member *member, const struct array *array)
{
	return member->bad_blocks.count && member->slot != NO_SLOT &&
	       member->slot < (int)array->new_shape.disks;
}

/* The first snapshot is from during the reshape, which may have ended since. */
static int rewrite_moved(const struct array *reshaping, const struct reshape *reshape, struct error *err)
{
	AUTO(array_lock_release) struct array_lock lock = NO_ARRAY_LOCK;
	AUTO(guard_end) struct guard guard = { 0 };
	AUTO(stripe_reader_close) struct stripe_reader reader = { 0 };
	AUTO(array_free) struct array now = { 0 };
	const char *node = reshaping->node;
	bool has_any = false;

	snapshot(node, &now);
	list_each (member, &now.members)
		has_any |= has_bad_blocks(member, &now);
	if (!has_any || !reshape->shift || !uuid_equal(&now.uuid, &reshaping->uuid))
		return 0;
	TRY(array_lock_take(&lock, node, err));
	TRY(guard_start(&guard, err));
	TRY(guard_set(&guard, node, "suspend_hi", strbuf("%" PRIu64, UINT64_MAX >> 1).text, "0", err));
	snapshot(node, &now);

	const uint64_t work =
		now.reshaping ? reshape_work_at(reshape, now.reshape_position) : reshape_length(reshape);
	const struct extent rows = { reshape->backwards ? reshape_length(reshape) - work : 0, work };

	stripe_reader_adopt(&reader, moved_part(&now, reshaping));
	list_each (member, &reader.array.members)
		if (member_carries_data(member) && has_bad_blocks(member, &now))
			rewrite_member(&reader, member, rows);
	return 0;
}

int rewrite_skipped_blocks(const char *node, struct error *err)
{
	AUTO(array_free) struct array array = { 0 };

	snapshot(node, &array);
	if (!array.reshaping)
		return 0;

	const struct reshape reshape = reshape_of_array(&array);

	return rewrite_moved(&array, &reshape, err);
}

static void look_and_confirm(const char *node, struct array *array)
{
	snapshot(node, array);
	blockage_confirm(array);
}

static int64_t shift_of(const struct array *array)
{
	list_each (member, &array->members)
		if (member->blocks_reshape)
			return (int64_t)member->new_data_offset - (int64_t)member->data_offset;
	return 0;
}

void rewrite_if_owed(struct array *array)
{
	if (geteuid() != 0)
		return;
	owed_rewrite_recall(array, true);

	const int64_t shift = array->damage.owed_shift;
	const struct reshape reshape = { array->shape, array->shape, array->used_sectors, false,
					 (uint64_t)llabs(shift) };
	AUTO(array_free) struct array reshaping = array_copy(array);

	list_each (member, &reshaping.members) {
		member->new_data_offset = member->data_offset;
		member->data_offset -= (uint64_t)shift;
	}
	if (!shift || array->state == ARRAY_READ_ONLY || rewrite_moved(&reshaping, &reshape, IGNORED) < 0)
		return;
	owed_rewrite_remove(&array->uuid);
	array->damage.owed_shift = 0;
}

enum blockage blockage_clear(const char *node, atomic_bool *must_rewrite)
{
	AUTO(array_free) struct array first = { 0 };
	AUTO(array_free) struct array now = { 0 };

	look_and_confirm(node, &first);
	if (first.blockage != BLOCKAGE_BAD_SECTOR)
		return first.blockage;

	const struct reshape reshape = reshape_of_array(&first);
	const bool is_held = must_rewrite && sync_limit(node) < reshape_length(&reshape);

	/* Set before, it keeps the limit from rising; set after, it covers all that was skipped. */
	if (is_held && reshape.shift)
		*must_rewrite = true;

	/* Nothing holds such a reshape back from its end, so the rewrite that is due goes on record. */
	if (!is_held && reshape.shift)
		owed_rewrite_store(&first.uuid, shift_of(&first), IGNORED);

	uint64_t begun = pass_bad_sectors(&first, &reshape);

	if (is_held && reshape.shift)
		*must_rewrite = true;
	if (is_held || !reshape.shift)
		return BLOCKAGE_NONE;
	/* Only what is on record may be written to. */
	for (uint64_t end_ms = clock_ms() + CHECKPOINT_TIMEOUT_MS; clock_ms() < end_ms; sleep_ms(POLL_MS)) {
		look_and_confirm(node, &now);
		if (now.blockage > BLOCKAGE_BAD_SECTOR)
			return now.blockage;
		if (now.blockage) {
			begun = pass_bad_sectors(&now, &reshape);
			end_ms = clock_ms() + CHECKPOINT_TIMEOUT_MS;
		} else if (!now.reshaping || reshape_work_at(&reshape, now.reshape_position) >= begun) {
			break;
		}
	}
	if (rewrite_moved(&first, &reshape, IGNORED) == 0)
		owed_rewrite_remove(&first.uuid);
	return BLOCKAGE_NONE;
}

bool reshape_can_end(struct array *array)
{
	if (!array->reshaping)
		return true;
	if (array->broken || array_redundancy(array, NULL) < 0)
		return false;
	reshape_recall(array, false);
	blockage_confirm(array);
	if (array->blockage != BLOCKAGE_BAD_SECTOR)
		return !reshape_is_stuck(array);
	if (geteuid() == 0)
		return job_lock_read(&array->uuid).is_held || !blockage_clear(array->node, NULL);
	/* Another user can only give a helper or the monitor the time to do it. */
	sleep_ms(PASS_TIMEOUT_MS);
	blockage_confirm(array);
	return !array->blockage;
}

static void watch_reshape(void *argument)
{
	struct blockage_watch *watch = argument;

	watch->blockage = blockage_clear(watch->node, &watch->must_rewrite);
}

void blockage_watch_start(struct blockage_watch *watch, const char *node)
{
	watch->node = node;
	repeater_start(&watch->repeater, WATCH_EVERY_MS, watch_reshape, watch);
}

static void recall(struct array *array, bool may_wait)
{
	reshape_recall(array, may_wait);
	owed_rewrite_recall(array, may_wait);
}

ARRAY_HOOKS(.recall = recall);
