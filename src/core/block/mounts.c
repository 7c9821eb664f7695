#include "block/mounts.h"

#include "base/units.h"
#include "block/disk.h"
#include "block/stack.h"
#include "os/file.h"
#include "os/sysfs.h"

#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <linux/magic.h>
#include <mntent.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>

#define DEEPEST_STACK 16
#define TABLE_LIMIT (64 * MIB)

/* The words of a line of mountinfo. The type and the source follow the "-" that ends the optional ones. */
enum {
	MOUNT_DEVICE = 2,
	MOUNT_ROOT,
	MOUNT_POINT,
	MOUNT_OPTIONS,
	MOUNT_OPTIONAL
};

/* The kernel's tables write blanks and backslashes as three octal digits. */
static char *unescape(char *word)
{
	char *out = word;

	for (const char *in = word; *in; in++) {
		if (in[0] == '\\' && strspn(in + 1, "01234567") >= 3) {
			*out++ = (char)((in[1] - '0') << 6 | (in[2] - '0') << 3 | (in[3] - '0'));
			in += 3;
		} else {
			*out++ = *in;
		}
	}
	*out = '\0';
	return word;
}

static void add_mount(const char *line, mount_list *mounts)
{
	AUTO(strings_free) string_list words = { 0 };
	size_t separator = MOUNT_OPTIONAL;
	dev_t number = 0;

	strings_split(&words, line, " ");
	while (separator < words.count && !streq(words.items[separator], "-"))
		separator++;
	if (separator + 2 >= words.count)
		return;
	parse_device_number(words.items[MOUNT_DEVICE], &number);
	*list_add(mounts) = (struct mount){
		.number = number,
		.root = xstrdup(unescape(words.items[MOUNT_ROOT])),
		.point = xstrdup(unescape(words.items[MOUNT_POINT])),
		.type = xstrdup(unescape(words.items[separator + 1])),
		.source = xstrdup(unescape(words.items[separator + 2])),
		.is_read_only = after_prefix(words.items[MOUNT_OPTIONS], "ro"),
	};
}

mount_list mounts_parse(const char *table)
{
	AUTO(strings_free) string_list lines = { 0 };
	mount_list mounts = { 0 };

	strings_split(&lines, table, "\n");
	list_each (line, &lines)
		add_mount(*line, &mounts);
	return mounts;
}

mount_list mounts_read(void)
{
	AUTO(text_free) struct text table = { 0 };

	file_read("/proc/self/mountinfo", TABLE_LIMIT, &table, IGNORED);
	return mounts_parse(text_string(&table));
}

void mounts_free(mount_list *mounts)
{
	list_each (mount, mounts) {
		free(mount->root);
		free(mount->point);
		free(mount->type);
		free(mount->source);
	}
	list_clear(mounts);
}

static dev_t device_at(const char *path)
{
	struct stat status;

	return after_prefix(path, "/dev/") && stat(path, &status) == 0 && S_ISBLK(status.st_mode)
		       ? status.st_rdev
		       : 0;
}

static bool is_hidden(const mount_list *mounts, const struct mount *mount)
{
	return list_any(other, mounts, other > mount && streq(other->point, mount->point));
}

bool mount_is_of(const struct mount *mount, dev_t device)
{
	/* Only a filesystem with no device number of its own needs a look at its source. */
	return device && (major(mount->number) ? mount->number : device_at(mount->source)) == device;
}

const struct mount *mounts_find(const mount_list *mounts, dev_t device)
{
	const struct mount *best = NULL;
	int best_rank = -1;

	list_each (mount, mounts) {
		if (!mount_is_of(mount, device))
			continue;

		const int rank =
			4 * !is_hidden(mounts, mount) + 2 * !mount->is_read_only + streq(mount->root, "/");

		if (rank > best_rank) {
			best = mount;
			best_rank = rank;
		}
	}
	return best;
}

char *mount_point_of(dev_t device)
{
	AUTO(mounts_free) mount_list mounts = mounts_read();
	const struct mount *mount = mounts_find(&mounts, device);

	return mount ? xstrdup(mount->point) : NULL;
}

string_list swap_paths(void)
{
	AUTO(text_free) struct text table = { 0 };
	string_list paths = { 0 };

	file_read("/proc/swaps", TABLE_LIMIT, &table, IGNORED);
	for (char *rest = table.data, *line; (line = strsep(&rest, "\n"));)
		if (*line == '/')
			strings_add(&paths, unescape(strsep(&line, " \t")));
	return paths;
}

bool swap_is_on(dev_t device)
{
	AUTO(strings_free) string_list paths = swap_paths();

	return list_any(path, &paths, device && device_at(*path) == device);
}

/* The device that the last mount above the path names as its source; or 0. */
static dev_t source_of(const char *path)
{
	AUTO(mounts_free) mount_list mounts = mounts_read();
	AUTO_FREE char *real = realpath(path, NULL);
	const char *source = "";

	list_each (mount, &mounts) {
		const char *rest = after_prefix(real ?: path, mount->point);

		if (rest && (!*rest || *rest == '/' || streq(mount->point, "/")))
			source = mount->source;
	}
	return device_at(source);
}

string_list path_devices(const char *path)
{
	AUTO(globfree) glob_t found = { 0 };
	string_list names = { 0 };
	struct stat status;
	struct disk disk;

	if (stat(path, &status) < 0 ||
	    (!disk_by_number(status.st_dev, &disk) && !disk_by_number(source_of(path), &disk)))
		return names;
	/* A mount names only one of the devices of a Btrfs. */
	if (glob(strbuf("/sys/fs/btrfs/*/devices/%s", disk.name).text, 0, NULL, &found) == 0) {
		AUTO_FREE char *folder = path_parent(found.gl_pathv[0]);

		directory_list(folder, &names, IGNORED);
	}
	if (!names.count)
		strings_add(&names, disk.name);
	return names;
}

static int check_path(const char *path, const char *array, int depth, struct error *err);

static int check_layer(const char *name, const char *array, int depth, struct error *err)
{
	char backing[PATH_MAX];

	if (streq(name, array))
		return error_refuse(err, code_name(CODE_ON_ARRAY), "it lies on the array itself");
	if (depth < DEEPEST_STACK &&
	    sysfs_text(AT_FDCWD, strbuf("/sys/block/%s/loop/backing_file", name).text, backing,
		       sizeof(backing)) == 0)
		return check_path(backing, array, depth + 1, err);
	return 0;
}

static int check_path(const char *path, const char *array, int depth, struct error *err)
{
	AUTO_FREE char *real = realpath(path, NULL);
	struct statfs filesystem;

	if (!real) {
		AUTO_FREE char *parent = path_parent(path);

		return streq(parent, path) ? 0 : check_path(parent, array, depth, err);
	}
	if (statfs(real, &filesystem) < 0)
		return error_errno(err, errno, "cannot look at %s", printable(real).text);
	if (filesystem.f_type == TMPFS_MAGIC || (uint32_t)filesystem.f_type == RAMFS_MAGIC)
		return error_refuse(err, code_name(CODE_NOT_PERSISTENT),
				    "it lies in memory, and would be lost with the power");

	AUTO(strings_free) string_list devices = path_devices(real);

	list_each (name, &devices) {
		AUTO(layers_free) layer_list below = stack_below(*name, STACK_ALL);

		TRY(check_layer(*name, array, depth, err));
		list_each (layer, &below)
			TRY(check_layer(layer->name, array, depth, err));
	}
	return 0;
}

int path_check_apart(const char *path, dev_t device, struct error *err)
{
	struct disk array;

	disk_by_number(device, &array);
	return check_path(path, array.name, 0, err);
}

struct strbuf fstab_source(const char *point)
{
	FILE *table = setmntent(_PATH_MNTTAB, "re");
	struct strbuf source = { 0 };
	struct mntent entry;
	char line[4096];

	while (table && getmntent_r(table, &entry, line, sizeof(line)))
		if (streq(entry.mnt_dir, point))
			source = strbuf("%s", entry.mnt_fsname);
	if (table)
		endmntent(table);
	return source;
}

struct strbuf fstab_boot_source(void)
{
	const struct strbuf own = fstab_source("/boot");

	return own.text[0] ? own : fstab_source("/");
}
