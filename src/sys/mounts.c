#include "sys/mounts.h"

#include "sys/disk.h"
#include "sys/file.h"
#include "sys/sysfs.h"

#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <linux/magic.h>
#include <mntent.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#define DEEPEST_STACK 16

typedef bool mount_test(const struct mntent *entry, const void *argument);

/* The given field of the last mount that passes, which hides any before it. */
static char *find_mount(mount_test *passes, const void *argument, bool wants_source)
{
	AUTO_FCLOSE FILE *mounts = setmntent("/proc/self/mounts", "re");
	char buffer[4 * PATH_MAX], *found = NULL;
	struct mntent entry;

	while (mounts && getmntent_r(mounts, &entry, buffer, sizeof(buffer))) {
		if (!passes(&entry, argument))
			continue;
		free(found);
		found = xstrdup(wants_source ? entry.mnt_fsname : entry.mnt_dir);
	}
	return found;
}

static dev_t device_at(const char *path)
{
	struct stat status;

	return after_prefix(path, "/dev/") && stat(path, &status) == 0 && S_ISBLK(status.st_mode)
		       ? status.st_rdev
		       : 0;
}

static bool is_of_device(const struct mntent *entry, const void *device)
{
	return device_at(entry->mnt_fsname) == *(const dev_t *)device;
}

char *mount_point_of(dev_t device)
{
	return find_mount(is_of_device, &device, false);
}

static bool holds_path(const struct mntent *entry, const void *path)
{
	const char *rest = after_prefix(path, entry->mnt_dir);

	return rest && (!*rest || *rest == '/' || streq(entry->mnt_dir, "/"));
}

static int check_path(const char *path, dev_t device, int depth, struct error *err);

static int check_stack(const char *name, dev_t device, int depth, struct error *err)
{
	AUTO(strings_free) string_list lower = { 0 };
	char backing[PATH_MAX];
	struct error ignored;
	struct disk disk;

	if (depth > DEEPEST_STACK || !disk_by_name(name, &disk))
		return 0;
	if (disk.number == device || disk.whole == device)
		return error_refuse(err, "on-array", "it lies on the array itself");
	if (disk.whole != disk.number && !disk_by_number(disk.whole, &disk))
		return 0;
	if (sysfs_text(AT_FDCWD, phrase("/sys/block/%s/loop/backing_file", disk.name).text, backing,
		       sizeof(backing)) == 0)
		TRY(check_path(backing, device, depth + 1, err));
	directory_list(phrase("/sys/block/%s/slaves", disk.name).text, &lower, &ignored);
	list_each (slave, &lower)
		TRY(check_stack(*slave, device, depth + 1, err));
	return 0;
}

/* A mount names only one of the devices of a Btrfs. */
static int check_btrfs(const char *name, dev_t device, int depth, struct error *err)
{
	AUTO(strings_free) string_list devices = { 0 };
	AUTO(globfree) glob_t found = { 0 };
	struct error ignored;

	if (glob(phrase("/sys/fs/btrfs/*/devices/%s", name).text, 0, NULL, &found) != 0)
		return 0;

	AUTO_FREE char *folder = path_parent(found.gl_pathv[0]);

	directory_list(folder, &devices, &ignored);
	list_each (other, &devices)
		TRY(check_stack(*other, device, depth, err));
	return 0;
}

static int check_path(const char *path, dev_t device, int depth, struct error *err)
{
	AUTO_FREE char *real = realpath(path, NULL);
	struct statfs filesystem;
	struct stat status;
	struct disk disk;

	if (!real) {
		AUTO_FREE char *parent = path_parent(path);

		return streq(parent, path) ? 0 : check_path(parent, device, depth, err);
	}
	if (statfs(real, &filesystem) < 0 || stat(real, &status) < 0)
		return error_errno(err, errno, "cannot look at %s", printable(real).text);
	if (filesystem.f_type == TMPFS_MAGIC || (uint32_t)filesystem.f_type == RAMFS_MAGIC)
		return error_refuse(err, code_name(CODE_NOT_LASTING),
				    "it lies in memory, and would be lost with the power");

	AUTO_FREE char *source = find_mount(holds_path, real, true);

	if (!disk_by_number(status.st_dev, &disk) && !(source && disk_by_number(device_at(source), &disk)))
		return 0;
	TRY(check_btrfs(disk.name, device, depth, err));
	return check_stack(disk.name, device, depth, err);
}

int path_check_apart(const char *path, dev_t device, struct error *err)
{
	return check_path(path, device, 0, err);
}
