#include "md/external.h"

#include "block/block.h"
#include "block/disk.h"
#include "md/md.h"
#include "md/quirk.h"
#include "os/clock.h"
#include "os/file.h"
#include "os/sysfs.h"

#include <fcntl.h>
#include <linux/blkpg.h>
#include <sys/ioctl.h>
#include <sys/sysmacros.h>

/* For udev to close a partition that it is probing. */
#define PROBE_TIMEOUT_MS 1000

static int set_text(const char *node, const struct disk *disk, const char *attribute, const char *value)
{
	return md_write(node, strbuf("dev-%s/%s", disk->name, attribute).text, value);
}

static int set_number(const char *node, const struct disk *disk, const char *attribute, uint64_t value)
{
	return set_text(node, disk, attribute, strbuf("%" PRIu64, value).text);
}

static int list_bad_blocks(const char *node, const struct disk *disk, const struct placement *placement)
{
	const uint64_t end = placement->data.start + placement->data.length;

	TRY(set_text(node, disk, "state", "external_bbl"));
	list_each (bad, &placement->bad_blocks)
		if (bad->start < end && bad->start + bad->length > placement->data.start)
			TRY(set_text(node, disk, "bad_blocks",
				     strbuf("%" PRIu64 " %" PRIu64, bad->start, bad->length).text));
	return 0;
}

static int describe(const char *node, const struct disk *disk, const struct placement *placement)
{
	struct strbuf state;

	TRY(set_number(node, disk, "offset", placement->data.start));
	TRY(set_number(node, disk, "size", divide_up(placement->data.length, 2)));
	if (placement->slot == NO_SLOT)
		return 0;
	if (placement->ppl.length) {
		TRY(set_number(node, disk, "ppl_sector", placement->ppl.start));
		TRY(set_number(node, disk, "ppl_size", placement->ppl.length));
	}
	if (placement->has_bad_block_log)
		TRY(list_bad_blocks(node, disk, placement));
	TRY(md_get(node, "array_state", &state));

	const bool is_whole = placement->recovery_offset == RESYNC_DONE;

	if (is_whole)
		TRY(set_text(node, disk, "state", "insync"));
	TRY(set_number(node, disk, "slot", (uint64_t)placement->slot));
	/* Before the start, a slot marks the disk as in sync. After it, a rebuild starts from 0 anyway. */
	if (!is_whole && streq(state.text, "inactive"))
		TRY(set_number(node, disk, "recovery_start", placement->recovery_offset));
	return 0;
}

int md_place(const char *node, const struct disk *disk, const struct placement *placement)
{
	TRY(md_write(node, "new_dev", strbuf("%u:%u", major(disk->number), minor(disk->number)).text));

	const int result = describe(node, disk, placement);

	if (result < 0) {
		(void)set_text(node, disk, "slot", "none");
		(void)set_text(node, disk, "state", "remove");
	}
	return result;
}

void md_hide_partitions(const struct disk *disk)
{
	AUTO(strings_free) string_list paths = { 0 };

	block_list_partitions(disk->name, &paths);

	AUTO_CLOSE int fd = paths.count ? disk_open(disk, O_RDONLY) : -1;

	list_each (path, &paths) {
		struct backoff backoff = backoff_for(PROBE_TIMEOUT_MS);
		uint64_t number;

		if (fd < 0 ||
		    sysfs_number(AT_FDCWD,
				 strbuf("/sys/class/block/%s/partition", after_prefix(*path, "/dev/")).text,
				 &number) < 0)
			continue;

		struct blkpg_partition partition = { .pno = (int)number };
		struct blkpg_ioctl_arg request = { BLKPG_DEL_PARTITION, 0, sizeof(partition), &partition };

		while (ioctl(fd, BLKPG, &request) < 0 && errno == EBUSY && backoff_wait(&backoff))
			continue;
	}
}

bool md_takes_external_bitmap(void)
{
	int fd = md_load(LEVEL_UNKNOWN, IGNORED) ?: md_open_new(EMPTY_NODE, IGNORED);

	/* Without root there is no telling, and nothing will be started. */
	if (fd < 0)
		return true;

	const bool takes = md_has_bitmap_location(EMPTY_NODE);

	md_discard_empty(&fd);
	return takes;
}

int md_hold_volume(const char *node, bool is_held)
{
	struct strbuf version;

	TRY(md_get(node, "metadata_version", &version));

	char *mark = version.text + strlen("external:");

	if (!after_prefix(version.text, "external:") || (*mark != '/' && *mark != '-'))
		return -EINVAL;
	*mark = is_held ? '-' : '/';
	return md_write(node, "metadata_version", version.text);
}

int md_announce(const char *node)
{
	return sysfs_write(AT_FDCWD, strbuf("/sys/block/%s/uevent", node).text, "change");
}
