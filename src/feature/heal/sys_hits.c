#include "heal/sys_hits.h"

#include "base/units.h"
#include "block/disk.h"
#include "block/mounts.h"
#include "block/stack.h"
#include "os/file.h"
#include "os/sysfs.h"
#include "scrub/model_inspection.h"

#include <fcntl.h>
#include <unistd.h>

/* Beyond this, a list of files would be too long to be of use. */
#define MOST_SEARCHED SECTORS(64 * GIB)

struct hits hits_find_older(const struct array *array, const extent_list *extents, enum owner_depth depth,
			    int64_t time)
{
	AUTO(strings_free) string_list problems = { 0 };
	struct hits hits = { .extents = *extents };

	list_detach(&hits.extents);
	extents_merge(&hits.extents, SIZE_MAX);
	if (extents_sectors(&hits.extents) > MOST_SEARCHED) {
		finding_add(&hits.notices, "no-file-names", NULL, "That is too much to name the files.");
		return hits;
	}
	for (size_t i = 0; i < hits.extents.count; i++)
		owners_find(array->node, hits.extents.items[i], i, &hits.owners);
	list_each (owner, &hits.owners)
		owner->made_by = time;
	owners_search(&hits.owners, depth, &problems);
	list_each (problem, &problems)
		finding_add(&hits.notices, "no-file-names", NULL, "%s", *problem);
	return hits;
}

struct hits hits_find(const struct array *array, const extent_list *extents, enum owner_depth depth)
{
	return hits_find_older(array, extents, depth, 0);
}

void hits_free(struct hits *hits)
{
	extents_free(&hits->extents);
	owners_free(&hits->owners);
	findings_free(&hits->notices);
}

static int open_unnoticed(const char *path)
{
	return open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOATIME | O_CLOEXEC);
}

void hits_flush(const struct array *array, const extent_list *extents)
{
	AUTO(hits_free) struct hits hits = hits_find(array, extents, OWNERS_DEVICES);
	AUTO(strings_free) string_list done = { 0 };
	struct disk disk;

	list_each (owner, &hits.owners) {
		if (strings_contain(&done, owner->node) || !disk_by_name(owner->node, &disk))
			continue;

		AUTO_FREE char *point = mount_point_of(disk.number);
		AUTO_CLOSE int fd = point ? open_unnoticed(point) : -1;

		strings_add(&done, owner->node);
		if (fd >= 0)
			syncfs(fd);
	}
}

/* Only clean pages can be dropped. */
static bool drop_pages(const char *path)
{
	AUTO_CLOSE int fd = open_unnoticed(path);

	if (fd < 0)
		return false;
	fdatasync(fd);
	return posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED) == 0;
}

/* False if something may be left that has no name to drop it by, such as a directory or other metadata. */
static bool drop_files(const struct owner *owner, string_list *done)
{
	bool is_all =
		owner->searched && !owner->has_metadata && (owner->files.count || owner->has_free_space);

	list_each (file, &owner->files) {
		if (strings_contain(done, *file))
			continue;
		strings_add(done, *file);
		is_all &= drop_pages(*file) && access(strbuf("%s/.", *file).text, F_OK) < 0;
	}
	return is_all;
}

/* What is mounted from a loop device has a cache of its own, which no holder leads to. */
static bool carries_loop(const struct array *array)
{
	AUTO(strings_free) string_list names = { 0 };

	directory_list("/sys/block", &names, IGNORED);
	list_each (name, &names) {
		const struct strbuf backing = stack_attribute(*name, "loop/backing_file");
		struct disk disk;

		if (!backing.text[0] || disk_by_path(backing.text, &disk, IGNORED) < 0)
			continue;

		AUTO(strings_free)
		string_list devices = disk.number ? (string_list){ 0 } : path_devices(backing.text);

		if (disk.number)
			strings_add(&devices, disk.name);
		if (list_any(device, &devices, stack_rests_on(*device, array->node)))
			return true;
	}
	return false;
}

void hits_drop_cached(const struct array *array, const extent_list *extents)
{
	AUTO(hits_free) struct hits hits = hits_find(array, extents, OWNERS_MOUNTED_FILES);
	AUTO(layers_free) layer_list above = stack_above(array->node, STACK_ALL);
	AUTO(strings_free) string_list done = { 0 };
	bool is_all = hits.owners.count || !extents->count;

	drop_pages(array->device);
	list_each (layer, &above)
		drop_pages(strbuf("/dev/%s", layer->name).text);
	list_each (owner, &hits.owners)
		if (owner->is_claimed)
			is_all &= drop_files(owner, &done);
	if (!is_all || (extents->count && carries_loop(array)))
		sysfs_write(AT_FDCWD, "/proc/sys/vm/drop_caches", "3");
}
