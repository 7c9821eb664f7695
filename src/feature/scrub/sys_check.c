#include "scrub/sys_check.h"

#include "base/hash.h"
#include "base/units.h"
#include "block/disk.h"
#include "block/probe.h"
#include "md/kernel_log.h"
#include "md/md.h"
#include "md/mdstat.h"
#include "os/clock.h"
#include "os/file.h"
#include "scrub/model_inspection.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define SAMPLE_TRIES 3
/* Each can keep a failing disk busy for seconds. The rest wait for the next reading of the log. */
#define MOST_FAILED_LEADS 16
#define LONGEST_RUN_SECTORS SECTORS(16 * MIB)
/* A disk that takes longer over a write is about to be failed. */
#define WRITE_TIMEOUT_MS 60000

/* Fields of a block device's stat file. */
enum counter {
	COUNTER_READS = 0,
	COUNTER_READ_SECTORS = 2,
	COUNTER_WRITES = 4,
	COUNTER_IN_FLIGHT = 8,
	COUNTERS
};

struct timestamp timestamp_now(void)
{
	struct timestamp now = { .seconds = clock_seconds(), .ms = clock_ms() };
	const time_t seconds = now.seconds;
	struct tm local = { 0 };

	/* The time zone can change under a daemon. */
	tzset();
	localtime_r(&seconds, &local);
	now.second_of_day = (uint32_t)((local.tm_hour * 60 + local.tm_min) * 60 + local.tm_sec);
	STRING_SET(now.boot, boot_id());
	return now;
}

/* Those of the array, without a member. */
static void read_counters(const char *node, const struct member *member, uint64_t counters[COUNTERS])
{
	struct strbuf line = { 0 };
	char *next = line.text;

	md_get(node, member ? strbuf("dev-%s/block/stat", disk_md_name(&member->disk)).text : "../stat",
	       &line);
	for (int i = 0; i < COUNTERS; i++)
		counters[i] = strtoull(next, &next, 10);
}

uint64_t check_write_mark(const struct array *array)
{
	uint64_t mark = 0, counters[COUNTERS];

	/* A mapping such as dm-crypt does not count a write while it holds it back. */
	read_counters(array->node, NULL, counters);
	if (counters[COUNTER_IN_FLIGHT])
		return 0;
	list_each (member, &array->members) {
		read_counters(array->node, member, counters);
		if (counters[COUNTER_IN_FLIGHT] || !counters[COUNTER_READ_SECTORS])
			return 0;
		mark += counters[COUNTER_WRITES] + 1;
	}
	return mark;
}

static void await_requests(const char *node, const struct member *member, struct backoff *backoff)
{
	uint64_t first[COUNTERS], now[COUNTERS];

	read_counters(node, member, first);
	do
		read_counters(node, member, now);
	while (now[COUNTER_IN_FLIGHT] &&
	       now[COUNTER_WRITES] + now[COUNTER_READS] <
		       first[COUNTER_WRITES] + first[COUNTER_READS] + first[COUNTER_IN_FLIGHT] &&
	       backoff_wait(backoff));
}

void check_await_writes(const struct array *array)
{
	struct backoff backoff = backoff_for(WRITE_TIMEOUT_MS);

	await_requests(array->node, NULL, &backoff);
	list_each (member, &array->members)
		await_requests(array->node, member, &backoff);
}

/* The position is read between two equal counts, so that they belong together. */
static int read_sample(const char *node, struct check_snapshot *snapshot)
{
	struct check_sample *sample = &snapshot->sample;
	uint64_t before, total;

	TRY(md_get_u64(node, "mismatch_cnt", &sample->mismatches));
	for (int tries = 0; snapshot->action == SYNC_CHECK && tries < SAMPLE_TRIES; tries++) {
		before = sample->mismatches;
		/* A check that has just ended shows as whole, even if it was stopped. */
		snapshot->has_position =
			md_read_position(node, &sample->position, &total) && sample->position < total;
		TRY(md_get_u64(node, "mismatch_cnt", &sample->mismatches));
		if (before == sample->mismatches)
			break;
	}
	sample->ms = clock_ms();
	return 0;
}

/* The kernel makes a member's directory anew, with a new number, whenever it is attached. */
static uint64_t stamp_of(const struct array *array, const char *instance)
{
	uint64_t stamp = hash_of(instance, strlen(instance));
	struct stat status;

	list_each (member, &array->members)
		if (member_carries_data(member) &&
		    stat(strbuf("/sys/block/%s/md/dev-%s", array->node, disk_md_name(&member->disk)).text,
			 &status) == 0)
			stamp = hash_add(stamp, &status.st_ino, sizeof(status.st_ino));
	return stamp;
}

int check_snapshot(const struct array *array, struct check_snapshot *snapshot)
{
	const char *node = array->node;
	uint64_t degraded, stripes, counters[COUNTERS];
	struct strbuf word;

	*snapshot = (struct check_snapshot){ 0 };
	STRING_SET(snapshot->instance, md_instance(node).text);
	snapshot->stamp = stamp_of(array, snapshot->instance);
	TRY(md_get(node, "sync_action", &word));
	snapshot->frozen = streq(word.text, "frozen");
	snapshot->action = snapshot->frozen ? SYNC_IDLE : sync_action_parse(word.text);
	TRY(md_get(node, "last_sync_action", &word));
	snapshot->last_action = sync_action_parse(word.text);
	TRY(md_get_u64(node, "sync_min", &snapshot->sync_min));
	TRY(md_get_u64(node, "degraded", &degraded));
	snapshot->degraded = degraded > array_empty_slots(array) - array_missing_slots(array);
	if (level_has_parity(array->shape.level) && md_get_u64(node, "stripe_cache_size", &stripes) == 0)
		snapshot->cached_sectors = stripes * SECTORS((uint64_t)sysconf(_SC_PAGESIZE));
	read_counters(node, array_slot_holder(array, 0), counters);
	snapshot->read_sectors = array_slot_holder(array, 0) ? counters[COUNTER_READ_SECTORS] : 0;
	return read_sample(node, snapshot);
}

bool check_await(uint64_t milliseconds)
{
	AUTO_CLOSE int fd = mdstat_open();
	struct pollfd watch = { .fd = fd, .events = POLLPRI };

	return poll(&watch, 1, (int)milliseconds) != 0;
}

extent_list check_logged(const char *node)
{
	AUTO_CLOSE int fd = kernel_log_open_whole();
	const struct strbuf begins = strbuf("check of RAID array %s", node);
	const struct strbuf reports = strbuf("%s: mismatch sector in range ", node);
	extent_list logged = { 0 };
	struct kernel_line line;
	char *end;

	while (kernel_log_next(fd, &line)) {
		const char *report = after_prefix(line.text, reports.text);

		if (has_suffix(line.text, begins.text))
			logged.count = 0;
		if (!report)
			continue;

		const uint64_t first = strtoull(report, &end, 10);
		const uint64_t after = *end == '-' ? strtoull(end + 1, NULL, 10) : 0;

		if (after > first)
			*list_add(&logged) = (struct extent){ first, after - first };
	}
	extents_sort(&logged);
	return logged;
}

/* The sector of the member that a lead means; UINT64_MAX if it is about something else. */
static uint64_t sector_of_lead(const struct member *member, const struct disk *named, uint64_t sector)
{
	const struct disk *disk = &member->disk;

	if (disk_checksums(named))
		return disk_same(disk, named) ? sector : UINT64_MAX;
	if (disk->whole != named->number || sector < disk->start_sector)
		return UINT64_MAX;
	if (!disk_checksums(disk))
		return sector - disk->start_sector;

	AUTO(device_free) struct device device = { .disk = *disk };

	probe_supers(&device, 1);
	return disk_checksums(&device.disk)
		       ? integrity_sector_at(&device.disk.checksums.integrity, sector - disk->start_sector)
		       : UINT64_MAX;
}

static bool is_newly_unreadable(const struct array *array, const struct member *member, uint64_t sector,
				const unreadable_list *found)
{
	uint8_t block[BYTES(GROUP_SECTORS)];

	if (sector - member->data_offset >= array->used_sectors || unreadables_hold(found, member, sector) ||
	    list_any(bad, &member->bad_blocks,
		     bad->start < sector + GROUP_SECTORS && sector < bad->start + bad->length))
		return false;

	const int result = probe_read(&member->disk, BYTES(sector), block, sizeof(block));

	return result < 0 && result != -ETIMEDOUT;
}

/* What md has not repaired, it may have had no source for; and not every device logs a read that fails. */
static void try_other_members(const struct array *array, uint64_t inside, unreadable_list *found)
{
	list_each (other, &array->members)
		if (array->shape.level != LEVEL_RAID10 && member_carries_data(other) && !other->hung &&
		    is_newly_unreadable(array, other, other->data_offset + inside, found))
			unreadables_add(found, other,
					(struct extent){ other->data_offset + inside, GROUP_SECTORS });
}

/*
 * A check passes over a stripe that too many members cannot read, and over a mirror's sector that stays
 * unreadable, without a word. So what the block layer has logged is read again. Gives whether it is a
 * member's.
 */
static bool follow_lead(const struct array *array, const struct failed_read *read, unreadable_list *found)
{
	struct disk named;

	if (!disk_by_name(read->disk, &named))
		return false;
	list_each (member, &array->members) {
		if (!member_carries_data(member) || member->hung)
			continue;

		const uint64_t inside = sector_of_lead(member, &named, read->sector) - member->data_offset;
		struct extent run = { member->data_offset + round_down(inside, GROUP_SECTORS),
				      GROUP_SECTORS };

		if (inside >= array->used_sectors)
			continue;
		if (!is_newly_unreadable(array, member, run.start, found))
			return true;
		/*
		 * The log's rate limit hides most of a corrupt run. Unlike bad sectors, its blocks fail
		 * quickly.
		 */
		while (disk_checksums(&named) && run.length < LONGEST_RUN_SECTORS) {
			if (is_newly_unreadable(array, member, run.start - GROUP_SECTORS, found))
				run.start -= GROUP_SECTORS;
			else if (!is_newly_unreadable(array, member, run.start + run.length, found))
				break;
			run.length += GROUP_SECTORS;
		}
		unreadables_add(found, member, run);
		if (run.length == GROUP_SECTORS)
			try_other_members(array, run.start - member->data_offset, found);
		return true;
	}
	return false;
}

void check_note_failed_reads(const struct array *array, struct inspection *inspection)
{
	AUTO_CLOSE int fd = kernel_log_open_whole();
	const struct strbuf stopped = strbuf("md: %s stopped.", array->node);
	const uint64_t seen = streq(inspection->log_boot, boot_id()) ? inspection->log_sequence : 0;
	const size_t kept = inspection->unreadable.count;
	struct kernel_line line;
	struct failed_read read;

	while (kernel_log_next(fd, &line)) {
		/* Another array may have had the node before. */
		if (streq(line.text, stopped.text))
			inspection->unreadable.count = kept;
		if (line.sequence <= seen || !failed_read_parse(line.text, &read))
			continue;
		if (!read.is_below_md && streq(read.node, array->node))
			unreadables_add_logged(&inspection->unreadable, array, &read);
		else if (!read.is_below_md || inspection->unreadable.count >= kept + MOST_FAILED_LEADS ||
			 !follow_lead(array, &read, &inspection->unreadable))
			continue;
		STRING_SET(inspection->log_boot, boot_id());
		inspection->log_sequence = line.sequence;
	}
}

int check_set(const struct array *array, const char *attribute, const char *value, bool waits,
	      struct error *err)
{
	struct backoff backoff = backoff_for(waits ? CHECK_BUSY_TIMEOUT_MS : 0);
	int result;

	while ((result = md_set(array->node, attribute, value)) == -EBUSY && backoff_wait(&backoff))
		continue;
	if (result == -EBUSY)
		return error_busy(err, "the kernel has begun other work on %s", printable(array->name).text);
	return result < 0 ? error_errno(err, result, "cannot set %s of %s", attribute,
					printable(array->name).text)
			  : 0;
}
