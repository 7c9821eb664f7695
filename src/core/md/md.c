#include "md/md.h"

#include "block/stall.h"
#include "md/mdstat.h"
#include "md/quirk.h"
#include "os/clock.h"
#include "os/file.h"
#include "os/lock_file.h"
#include "os/module.h"
#include "os/process.h"
#include "os/sysfs.h"

#include <fcntl.h>
#include <linux/major.h>
#include <linux/raid/md_u.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

/* The bits of mdu_disk_info_t.state. */
#define DISK_ACTIVE (1 << 1)
#define DISK_SYNC (1 << 2)
#define DISK_WRITE_MOSTLY (1 << 9)
#define DISK_FAILFAST (1 << 10)
#define DISK_CLUSTER_ADD (1 << 4)
#define DISK_CANDIDATE (1 << 5)
#define DISK_JOURNAL (1 << 18)

/* And of mdu_array_info_t.state. */
#define ARRAY_HAS_BITMAP (1 << 8)

#define NEW_ARRAY "/sys/module/md_mod/parameters/new_array"
#define NODE_TIMEOUT_MS 5000

struct call {
	const char *node;
	const char *attribute;
	const char *value;
};

/* Nearly every change takes the array's lock or waits for its I/O, so it would hang with a member. */
static int call_kernel(process_work *work, const struct call *call)
{
	return WITH_LOCK_LENT(stall_is_suspected(call->node)
				      ? process_call(call->node, work, call, stall_limit_ms(), NULL, IGNORED)
				      : work(call, NULL, IGNORED));
}

static int add_default_bitmap(const char *node);

static int do_set(const void *argument, UNUSED struct text *reply, UNUSED struct error *err)
{
	const struct call *call = argument;

	if (streq(call->attribute, "stripe_cache_size"))
		return md_write_cache_size(call->node, call->value);
	if (streq(call->attribute, "component_size"))
		return md_write_component_size(call->node, call->value);
	if (streq(call->attribute, "level") && streq(call->value, "raid0"))
		return md_write_raid0(call->node);
	if (streq(call->attribute, "bitmap/location") && streq(call->value, BITMAP_AT_DEFAULT))
		return add_default_bitmap(call->node);
	if (streq(call->attribute, "sync_action") &&
	    (streq(call->value, "idle") || streq(call->value, "frozen")))
		md_freeze_repair(call->node);
	return md_write(call->node, call->attribute, call->value);
}

int md_set(const char *node, const char *attribute, const char *value)
{
	return call_kernel(do_set, &(struct call){ node, attribute, value });
}

int md_list_bad(const char *node, const struct disk *member, struct extent sectors)
{
	return md_set(node, strbuf("dev-%s/bad_blocks", disk_md_name(member)).text,
		      strbuf("%" PRIu64 " %" PRIu64, sectors.start, sectors.length).text);
}

int md_freeze(const char *node)
{
	return md_set(node, "sync_action", "frozen");
}

void md_thaw(const char *node)
{
	struct strbuf action;

	if (md_get(node, "sync_action", &action) == 0 && streq(action.text, "frozen"))
		(void)md_set(node, "sync_action", "idle");
}

bool md_parameter_is_set(const char *module, const char *parameter)
{
	struct strbuf value;

	return sysfs_text(AT_FDCWD, strbuf("/sys/module/%s/parameters/%s", module, parameter).text,
			  value.text, sizeof(value.text)) == 0 &&
	       !streq(value.text, "0") && !streq(value.text, "N");
}

static bool has_personality(enum level level)
{
	AUTO(mdstat_free) struct mdstat mdstat = mdstat_read();

	return mdstat_has_personality(&mdstat, level);
}

int md_load(enum level level, struct error *err)
{
	if (access(NEW_ARRAY, F_OK) < 0)
		module_load("md_mod");
	if (access(NEW_ARRAY, F_OK) < 0)
		return with_hint(
			error_fail(err, "no-driver", "the md driver is not loaded, and could not be"), err,
			"Run it as root, on a kernel that has md: modprobe md_mod");
	if (level == LEVEL_UNKNOWN || has_personality(level))
		return 0;
	module_load(strbuf("md-level-%d", level).text);
	if (!has_personality(level))
		return with_hint(error_refuse(err, "no-driver", "this kernel has no driver for %s arrays",
					      level_name(level)),
				 err, "Install its modules, or boot a kernel that has the level.");
	return 0;
}

/* sysfs is asked first, since opening the node of an array that is gone would make an empty one. */
static int open_node(const char *node, int flags)
{
	const struct strbuf path = strbuf("/dev/%s", node);
	struct strbuf text;
	dev_t number;
	struct stat status;

	TRY(sysfs_text(AT_FDCWD, strbuf("/sys/block/%s/dev", node).text, text.text, sizeof(text.text)));
	if (!parse_device_number(text.text, &number))
		return -ENODEV;
	if (stat(path.text, &status) < 0) {
		if (mknod(path.text, S_IFBLK | 0600, number) < 0 && errno != EEXIST)
			return negative_errno(errno);
	} else if (!S_ISBLK(status.st_mode) || status.st_rdev != number) {
		return -ENOTBLK;
	}

	const int fd = open(path.text, flags | O_CLOEXEC);

	return fd < 0 ? negative_errno(errno) : fd;
}

int md_open(const char *node, int flags, struct error *err)
{
	const int fd = open_node(node, flags);

	return fd < 0 ? error_errno(err, fd, "cannot open /dev/%s", node) : fd;
}

static int try_new(const char *node)
{
	const int made = sysfs_write(AT_FDCWD, NEW_ARRAY, node);

	if (made < 0 && made != -EEXIST)
		return made;

	AUTO_CLOSE int fd = open_node(node, O_RDONLY);
	struct strbuf state;

	TRY(fd);
	TRY(md_get(node, "array_state", &state));
	if (!streq(state.text, "clear"))
		return -EEXIST;
	/* A device that outlasts its array keeps that array's kind of bitmap, and starts no other. */
	if (md_get(node, "bitmap_type", &state) == 0 && !strstr(state.text, "[bitmap]"))
		md_write(node, "bitmap_type", "bitmap");
	return take_fd(&fd);
}

int md_open_new(const char *node, struct error *err)
{
	struct backoff backoff = backoff_for(NODE_TIMEOUT_MS);
	int fd;

	/* A stopped array of the same name goes away in its own time. */
	do
		fd = try_new(node);
	while ((fd == -ENOENT || fd == -ENODEV || fd == -ENXIO || fd == -EBUSY) && backoff_wait(&backoff));
	if (fd == -EEXIST)
		return with_hint(error_busy(err, "/dev/%s has just been taken by another array", node), err,
				 "Run the command again.");
	return fd < 0 ? error_errno(err, fd, "cannot make /dev/%s", node) : fd;
}

static int control(int fd, unsigned long request, void *argument)
{
	return ioctl(fd, request, argument) < 0 ? negative_errno(errno) : 0;
}

/* Writing "clear" to array_state instead can deadlock Linux 6.18. */
void md_discard_empty(int *fd)
{
	(void)control(*fd, STOP_ARRAY, NULL);
	close_fd(fd);
}

static int add_default_bitmap(const char *node)
{
	AUTO_CLOSE int fd = open_node(node, O_RDONLY);
	mdu_array_info_t info;

	TRY(fd);
	TRY(control(fd, GET_ARRAY_INFO, &info));
	info.state |= ARRAY_HAS_BITMAP;
	return control(fd, SET_ARRAY_INFO, &info);
}

int md_expect_version(int array_fd, enum super_version version)
{
	/* With any raid_disks but 0, the kernel would make a new array over the members. */
	mdu_array_info_t info = {
		.major_version = version != SUPER_0_90,
		.minor_version = version == SUPER_0_90 ? 90 : (int)version - SUPER_1_0,
	};

	return control(array_fd, SET_ARRAY_INFO, &info);
}

int md_attach(int array_fd, dev_t device, unsigned attach_flags, int slot)
{
	mdu_disk_info_t info = { .major = (int)major(device),
				 .minor = (int)minor(device),
				 .raid_disk = slot };

	if (attach_flags & ATTACH_RE_ADD)
		info.state |= DISK_ACTIVE | DISK_SYNC;
	/* An array that lost its journal is read-only, and takes only a disk marked in sync. */
	if (attach_flags & ATTACH_JOURNAL) {
		info.state |= DISK_JOURNAL | DISK_SYNC;
		info.raid_disk = 0;
	}
	if (attach_flags & ATTACH_CANDIDATE) {
		info.state |= DISK_CANDIDATE;
		info.number = slot;
		info.raid_disk = NO_SLOT;
	} else if (attach_flags & ATTACH_CLUSTER) {
		info.state |= DISK_CLUSTER_ADD;
	}
	if (attach_flags & ATTACH_WRITE_MOSTLY)
		info.state |= DISK_WRITE_MOSTLY;
	if (attach_flags & ATTACH_FAILFAST)
		info.state |= DISK_FAILFAST;
	return control(array_fd, ADD_NEW_DISK, &info);
}

int md_decline_member(int array_fd)
{
	return control(array_fd, CLUSTERED_DISK_NACK, NULL);
}

int md_start(int array_fd, const char *node, enum start_mode mode)
{
	if (mode == START_WRITABLE)
		return control(array_fd, RUN_ARRAY, NULL);
	return md_set(node, "array_state", mode == START_READ_ONLY ? "readonly" : "read-auto");
}

/* The kernel looks for them at the first open. */
void md_find_partitions(const char *node)
{
	close_fd(&(int){ open_node(node, O_RDONLY) });
}

static int do_stop(const void *argument, UNUSED struct text *reply, UNUSED struct error *err)
{
	const struct call *call = argument;
	AUTO_CLOSE int fd = open_node(call->node, O_RDONLY | O_EXCL);

	TRY(fd);

	const bool was_repairing = md_freeze_repair(call->node);
	const int result = control(fd, STOP_ARRAY, NULL);

	if (result < 0 && was_repairing)
		md_write(call->node, "sync_action", "idle");
	return result;
}

int md_stop(const char *node)
{
	return call_kernel(do_stop, &(struct call){ .node = node });
}

int md_fail(const char *node, const char *state_attribute)
{
	AUTO_FREE char *folder = path_parent(state_attribute);
	struct strbuf text;
	dev_t member;

	/* Only sysfs can name a disk that is gone. */
	if (md_get(node, strbuf("%s/block/dev", folder).text, &text) < 0 ||
	    !parse_device_number(text.text, &member))
		return md_set(node, state_attribute, "faulty");

	AUTO_CLOSE int fd = open_node(node, O_RDONLY);

	if (fd < 0)
		return md_set(node, state_attribute, "faulty");
	return ioctl(fd, SET_DISK_FAULTY, (unsigned long)member) < 0 ? negative_errno(errno) : 0;
}

string_list md_nodes(void)
{
	AUTO_CLOSEDIR DIR *directory = opendir("/sys/block");
	string_list nodes = { 0 };

	for (const struct dirent *entry; directory && (entry = readdir(directory));)
		if (after_prefix(entry->d_name, "md"))
			strings_add(&nodes, entry->d_name);
	strings_sort(&nodes);
	return nodes;
}

struct strbuf md_instance(const char *node)
{
	struct stat status;

	/* The kernel makes this file anew, with a new number, whenever the array starts. */
	if (stat(strbuf("/sys/block/%s/md/sync_action", node).text, &status) < 0)
		return (struct strbuf){ 0 };
	return strbuf("%s/%ju", boot_id(), (uintmax_t)status.st_ino);
}
