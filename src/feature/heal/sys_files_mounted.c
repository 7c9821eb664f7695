/*
 * GETFSMAP tells free space and metadata at once, but gives no names, and on ext4 not even inodes. So for the
 * rest we walk the tree and ask each file where it lies, until all is accounted for.
 */
#include "heal/sys_owners.h"

#include "base/units.h"
#include "block/mounts.h"
#include "os/file.h"

#include <fcntl.h>
#include <fts.h>
#include <linux/fiemap.h>
#include <linux/fs.h>
#include <linux/fsmap.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#define RECORDS_AT_ONCE 128

struct search {
	const owner_set *owners;
	uint64_t wanted_bytes; /* that no file has been found for */
	bool saw_shared;       /* then another file may lie on the same bytes */
	bool is_swap;          /* the file that is being asked */
	bool is_young;         /* likewise */
	struct fiemap *map;
};

static uint64_t overlap(const struct owner *owner, uint64_t start_bytes, uint64_t length_bytes)
{
	const uint64_t start = MAX(BYTES(owner->extent.start), start_bytes);
	const uint64_t end =
		MIN(BYTES(owner->extent.start + owner->extent.length), start_bytes + length_bytes);

	return start < end ? end - start : 0;
}

/* Gives how many of the owner's bytes may belong to files. */
static uint64_t classify(int fd, uint32_t device, struct owner *owner)
{
	AUTO_FREE struct fsmap_head *head = xalloc(1, fsmap_sizeof(RECORDS_AT_ONCE));
	uint64_t in_files = BYTES(owner->extent.length);

	head->fmh_count = RECORDS_AT_ONCE;
	head->fmh_keys[0] =
		(struct fsmap){ .fmr_device = device, .fmr_physical = BYTES(owner->extent.start) };
	head->fmh_keys[1] =
		(struct fsmap){ .fmr_device = device,
				.fmr_flags = UINT32_MAX,
				.fmr_owner = UINT64_MAX,
				.fmr_offset = UINT64_MAX,
				.fmr_physical = BYTES(owner->extent.start + owner->extent.length) };
	if (ioctl(fd, FS_IOC_GETFSMAP, head) < 0)
		return in_files;
	for (const struct fsmap *record = head->fmh_recs; record < head->fmh_recs + head->fmh_entries;
	     record++) {
		const uint64_t bytes = overlap(owner, record->fmr_physical, record->fmr_length);

		if (!bytes || !(record->fmr_flags & FMR_OF_SPECIAL_OWNER) ||
		    record->fmr_owner == FMR_OWN_UNKNOWN)
			continue;
		*(record->fmr_owner == FMR_OWN_FREE ? &owner->has_free_space : &owner->has_metadata) = true;
		owner->unused_bytes += record->fmr_owner == FMR_OWN_FREE ? bytes : 0;
		in_files -= MIN(in_files, bytes);
	}
	return in_files;
}

static void credit(struct search *search, const struct fiemap_extent *extent, const char *path)
{
	struct owner *const *owners = search->owners->items;
	size_t low = 0;

	for (size_t high = search->owners->count; low < high;) {
		const size_t middle = low + (high - low) / 2;

		if (BYTES(owners[middle]->extent.start + owners[middle]->extent.length) <=
		    extent->fe_physical)
			low = middle + 1;
		else
			high = middle;
	}
	for (uint64_t bytes; low < search->owners->count &&
			     (bytes = overlap(owners[low], extent->fe_physical, extent->fe_length));
	     low++) {
		if (search->is_young && !(extent->fe_flags & FIEMAP_EXTENT_SHARED)) {
			owners[low]->unused_bytes += bytes;
		} else if (!search->is_swap) {
			owner_add_file(owners[low], path);
		} else if (extent->fe_logical || BYTES(owners[low]->extent.start) > extent->fe_physical) {
			owners[low]->has_swap = true;
			owners[low]->unused_bytes += bytes;
		}
		search->wanted_bytes -= MIN(search->wanted_bytes, bytes);
		search->saw_shared |= (extent->fe_flags & FIEMAP_EXTENT_SHARED) != 0;
	}
}

static void search_file(struct search *search, const char *path, const struct stat *status)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOATIME | O_CLOEXEC);
	struct fiemap *map = search->map;
	const uint64_t wanted = search->wanted_bytes;
	const int64_t made_by = search->owners->items[0]->made_by;
	struct statx birth;

	/* One with several names would be counted once for each. */
	search->is_young = made_by && !search->is_swap && status->st_nlink == 1 &&
			   statx(fd, "", AT_EMPTY_PATH, STATX_BTIME, &birth) == 0 &&
			   (birth.stx_mask & STATX_BTIME) && birth.stx_btime.tv_sec > made_by;
	for (uint64_t next = 0; fd >= 0;) {
		*map = (struct fiemap){ .fm_start = next,
					.fm_length = FIEMAP_MAX_OFFSET,
					.fm_extent_count = RECORDS_AT_ONCE };
		if (ioctl(fd, FS_IOC_FIEMAP, map) < 0)
			break;
		for (uint32_t i = 0; i < map->fm_mapped_extents; i++) {
			if (!(map->fm_extents[i].fe_flags & FIEMAP_EXTENT_UNKNOWN))
				credit(search, &map->fm_extents[i], path);
			next = map->fm_extents[i].fe_logical + map->fm_extents[i].fe_length;
		}
		if (map->fm_mapped_extents < RECORDS_AT_ONCE)
			break;
	}
	/* It has other names. */
	search->saw_shared |=
		search->wanted_bytes < wanted && S_ISREG(status->st_mode) && status->st_nlink > 1;
}

static void search_swap_files(const struct search *whole, dev_t device)
{
	AUTO(strings_free) string_list paths = swap_paths();
	struct search search = *whole;
	struct stat status;

	search.is_swap = true;
	list_each (path, &paths)
		if (stat(*path, &status) == 0 && S_ISREG(status.st_mode) && status.st_dev == device)
			search_file(&search, *path, &status);
}

int files_of_mounted(const char *mount_point, const owner_set *owners, bool with_names, struct error *err)
{
	AUTO_CLOSE int fd = open(mount_point, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	AUTO_FREE char *root = xstrdup(mount_point);
	AUTO_FREE struct fiemap *map = xalloc(1, sizeof(*map) + RECORDS_AT_ONCE * sizeof(*map->fm_extents));
	struct search search = { .owners = owners, .map = map };
	struct stat status, device;

	if (fd < 0 || fstat(fd, &status) < 0)
		return error_errno(err, errno, "cannot open %s", printable(mount_point).text);
	if (stat(strbuf("/dev/%s", owners->items[0]->node).text, &device) == 0 &&
	    device.st_rdev != status.st_dev)
		return error_fail(err, "covered", "something else is mounted over %s",
				  printable(mount_point).text);
	list_each (owner, owners)
		search.wanted_bytes += classify(fd, (uint32_t)status.st_dev, *owner);
	search_swap_files(&search, status.st_dev);
	if (!with_names && !owners->items[0]->made_by)
		return 0;

	FTS *tree = fts_open((char *const[]){ root, NULL }, FTS_PHYSICAL | FTS_XDEV | FTS_NOCHDIR, NULL);

	if (!tree)
		return error_errno(err, errno, "cannot search %s", printable(mount_point).text);
	for (const FTSENT *entry; (search.wanted_bytes || search.saw_shared) && (entry = fts_read(tree));)
		if ((entry->fts_info == FTS_F || entry->fts_info == FTS_D) &&
		    entry->fts_statp->st_dev == status.st_dev)
			search_file(&search, entry->fts_path, entry->fts_statp);
	fts_close(tree);
	return 0;
}
