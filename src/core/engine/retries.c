/*
 * When RAID4, 5 or 6 cannot make a read good, the kernel should list the sector as bad and go on. Linux 7.3
 * lists nothing, and any kernel does so for the P of a RAID6. It then reads the sector again without end, and
 * the sync, the reader and any stop wait with it. Here the sector is listed for it.
 */
#include "engine/hung.h"

#include "base/units.h"
#include "block/probe.h"
#include "md/kernel_log.h"
#include "md/md.h"
#include "model/bad_blocks.h"
#include "os/clock.h"
#include "os/file.h"

/* A kernel that gives up logs a sector two or three times. */
#define ENDLESS_TRIES 5
/* For the bad sectors on each side of one, which the log's rate limit hides. */
#define SEARCH_MS 5000

struct retried {
	const struct member *member;
	uint64_t sector;
	unsigned tries;
};

typedef LIST(struct retried) retried_list;

static retried_list read_log(const struct array *array)
{
	AUTO_CLOSE int fd = kernel_log_open_whole();
	const struct strbuf stopped = strbuf("md: %s stopped.", array->node);
	retried_list list = { 0 };
	struct kernel_line line;
	struct failed_read read;

	while (kernel_log_next(fd, &line)) {
		if (streq(line.text, stopped.text))
			list.count = 0;
		if (!failed_read_parse(line.text, &read) || !streq(read.node, array->node))
			continue;

		const struct member *member =
			list_find(one, &array->members, streq(disk_md_name(&one->disk), read.disk));
		struct retried *known =
			list_find(one, &list, one->member == member && one->sector == read.sector);

		if (known)
			known->tries++;
		else if (member && member_carries_data(member) && !member->hung)
			*list_add(&list) = (struct retried){ member, read.sector, 1 };
	}
	return list;
}

static bool list_if_unreadable(const struct array *array, const struct member *member, uint64_t sector)
{
	uint8_t block[BYTES(GROUP_SECTORS)];

	if (sector - member->data_offset >= array->used_sectors ||
	    list_any(bad, &member->bad_blocks, sector - bad->start < bad->length))
		return false;

	const int result = probe_read_despite_stall(&member->disk, BYTES(sector), block, sizeof(block));

	return result < 0 && result != -ETIMEDOUT &&
	       md_list_bad(array->node, &member->disk, (struct extent){ sector, GROUP_SECTORS }) == 0;
}

void retries_end(const struct array *array)
{
	uint64_t stripes = 0;

	/* The bad sectors of a reshape take more than listing: see reshape/driver_stuck.c. */
	if (!level_has_parity(array->shape.level) || array->reshaping ||
	    md_get_u64(array->node, "stripe_cache_active", &stripes) < 0 || !stripes)
		return;

	retried_list list = read_log(array);
	const uint64_t end_ms = clock_ms() + SEARCH_MS;

	list_each (one, &list) {
		if (one->tries < ENDLESS_TRIES || !list_if_unreadable(array, one->member, one->sector))
			continue;
		for (uint64_t next = one->sector + GROUP_SECTORS;
		     clock_ms() < end_ms && list_if_unreadable(array, one->member, next);)
			next += GROUP_SECTORS;
		for (uint64_t next = one->sector - GROUP_SECTORS;
		     clock_ms() < end_ms && list_if_unreadable(array, one->member, next);)
			next -= GROUP_SECTORS;
	}
	list_clear(&list);
}
