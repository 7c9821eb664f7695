#include "sys/check.h"

#include "base/units.h"
#include "sys/clock.h"
#include "sys/file.h"
#include "sys/md.h"
#include "sys/mdstat.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define SAMPLE_TRIES 3

/* Fields of a block device's stat file. */
enum counter {
	COUNTER_READ_SECTORS = 2,
	COUNTER_WRITES = 4,
	COUNTER_IN_FLIGHT = 8,
	COUNTERS
};

struct moment moment_now(void)
{
	struct moment now = { .seconds = clock_seconds(), .ms = clock_ms() };
	const time_t seconds = now.seconds;
	struct tm local = { 0 };

	/* The time zone can change under a daemon. */
	tzset();
	localtime_r(&seconds, &local);
	now.second_of_day = (uint32_t)((local.tm_hour * 60 + local.tm_min) * 60 + local.tm_sec);
	STRING_SET(now.boot, boot_id());
	return now;
}

static void read_counters(const char *node, const struct member *member, uint64_t counters[COUNTERS])
{
	struct phrase line = { 0 };
	char *next = line.text;

	if (member)
		md_get(node, phrase("dev-%s/block/stat", member->disk.name).text, &line);
	for (int i = 0; i < COUNTERS; i++)
		counters[i] = strtoull(next, &next, 10);
}

uint64_t check_write_mark(const struct array *array)
{
	uint64_t mark = 0, counters[COUNTERS];

	list_each (member, &array->members) {
		read_counters(array->node, member, counters);
		if (counters[COUNTER_IN_FLIGHT] || !counters[COUNTER_READ_SECTORS])
			return 0;
		mark += counters[COUNTER_WRITES] + 1;
	}
	return mark;
}

/* The position is read between two equal counts, so that they belong together. */
static int read_sample(const char *node, struct check_look *look)
{
	struct check_sample *sample = &look->sample;
	uint64_t before, total;

	TRY(md_get_u64(node, "mismatch_cnt", &sample->mismatches));
	for (int tries = 0; look->action == SYNC_CHECK && tries < SAMPLE_TRIES; tries++) {
		before = sample->mismatches;
		/* A check that has just ended shows as whole, even if it was stopped. */
		look->has_position =
			md_read_position(node, &sample->position, &total) && sample->position < total;
		TRY(md_get_u64(node, "mismatch_cnt", &sample->mismatches));
		if (before == sample->mismatches)
			break;
	}
	sample->ms = clock_ms();
	return 0;
}

struct phrase check_instance(const char *node)
{
	struct stat status;

	/* The kernel makes this file anew, with a new number, whenever the array starts. */
	if (stat(phrase("/sys/block/%s/md/sync_action", node).text, &status) < 0)
		return (struct phrase){ 0 };
	return phrase("%s/%ju", boot_id(), (uintmax_t)status.st_ino);
}

int check_look(const struct array *array, struct check_look *look)
{
	const char *node = array->node;
	uint64_t degraded, stripes, counters[COUNTERS];
	struct phrase word;

	*look = (struct check_look){ 0 };
	STRING_SET(look->instance, check_instance(node).text);
	TRY(md_get(node, "sync_action", &word));
	look->frozen = streq(word.text, "frozen");
	look->action = look->frozen ? SYNC_IDLE : sync_action_parse(word.text);
	TRY(md_get(node, "last_sync_action", &word));
	look->last_action = sync_action_parse(word.text);
	TRY(md_get_u64(node, "sync_min", &look->sync_min));
	TRY(md_get_u64(node, "degraded", &degraded));
	look->degraded = degraded > 0;
	if (level_has_parity(array->shape.level) && md_get_u64(node, "stripe_cache_size", &stripes) == 0)
		look->cached_sectors = stripes * SECTORS((uint64_t)sysconf(_SC_PAGESIZE));
	read_counters(node, array_slot_holder(array, 0), counters);
	look->read_sectors = counters[COUNTER_READ_SECTORS];
	return read_sample(node, look);
}

bool check_await(uint64_t milliseconds)
{
	AUTO_CLOSE int fd = mdstat_open();
	struct pollfd watch = { .fd = fd, .events = POLLPRI };

	return poll(&watch, 1, (int)milliseconds) != 0;
}

static int compare_extents(const void *left, const void *right)
{
	return COMPARE(((const struct extent *)left)->start, ((const struct extent *)right)->start);
}

extent_list check_logged(const char *node)
{
	AUTO_CLOSE int fd = open("/dev/kmsg", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	const struct phrase begins = phrase("check of RAID array %s\n", node);
	const struct phrase reports = phrase(";%s: mismatch sector in range ", node);
	extent_list logged = { 0 };
	char record[8192], *end;

	for (ssize_t length;
	     (length = read(fd, record, sizeof(record) - 1)) > 0 || (length < 0 && errno == EPIPE);) {
		record[MAX(length, 0)] = '\0';

		const char *report = strstr(record, reports.text);

		if (strstr(record, begins.text))
			logged.count = 0;
		if (!report)
			continue;

		const uint64_t first = strtoull(report + strlen(reports.text), &end, 10);
		const uint64_t after = *end == '-' ? strtoull(end + 1, NULL, 10) : 0;

		if (after > first)
			*list_add(&logged) = (struct extent){ first, after - first };
	}
	list_sort(&logged, compare_extents);
	return logged;
}
