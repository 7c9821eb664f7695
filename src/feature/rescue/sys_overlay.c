#include "rescue/sys_overlay.h"

#include "base/units.h"
#include "block/disk.h"
#include "block/integrity.h"
#include "block/mapping.h"
#include "os/clock.h"
#include "os/file.h"
#include "os/library.h"
#include "os/module.h"
#include "os/sysfs.h"

#include <fcntl.h>
#include <libdevmapper.h>
#include <linux/loop.h>
#include <sys/file.h> /* NOLINT(readability-duplicate-include): the system's, not ours */
#include <sys/ioctl.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#define NAME_PREFIX "mdkeep-rescue-"
#define LOOP_CONTROL "/dev/loop-control"
/* The file is sparse; this keeps it within what any filesystem allows. */
#define LARGEST_STORE_BYTES (1 * TIB)
#define CHUNK_SECTORS 8
#define BUSY_TIMEOUT_MS 5000
#define LOOP_TRIES 16

/* clang-format off */
#define MAPPER_FUNCTIONS(F) \
	F(dm_task_create) F(dm_task_destroy) \
	F(dm_task_set_name) F(dm_task_add_target) F(dm_task_set_cookie) F(dm_task_run) \
	F(dm_task_get_info) F(dm_task_get_errno) F(dm_task_update_nodes)
/* clang-format on */

LIBRARY(mapper, devmapper, MAPPER_FUNCTIONS);

/* Another process may take the free device first. */
static int configure_loop(const struct loop_config *config, struct loop *loop, struct error *err)
{
	module_load("loop");

	AUTO_CLOSE int control = open(LOOP_CONTROL, O_RDWR | O_CLOEXEC);

	for (int tries = 0; control >= 0 && tries < LOOP_TRIES; tries++) {
		const int number = ioctl(control, LOOP_CTL_GET_FREE);
		const struct strbuf name = strbuf("loop%d", number);
		AUTO_CLOSE int fd =
			number < 0 ? -1 : open(strbuf("/dev/%s", name.text).text, O_RDWR | O_CLOEXEC);

		if (fd < 0)
			break;
		if (flock(fd, LOCK_EX) == 0 && ioctl(fd, LOOP_CONFIGURE, config) == 0) {
			disk_by_name(name.text, &loop->disk);
			loop->fd = take_fd(&fd);
			return 0;
		}
		if (errno != EBUSY)
			break;
	}
	return error_errno(err, errno, "cannot set up a loop device");
}

static int attach_file(int file, uint64_t offset_bytes, uint64_t bytes, bool writable, loop_list *loops,
		       struct error *err)
{
	const struct loop_config config = {
		.fd = (uint32_t)file,
		.info = { .lo_offset = offset_bytes,
			  .lo_sizelimit = bytes,
			  .lo_flags = LO_FLAGS_AUTOCLEAR | (writable ? 0 : LO_FLAGS_READ_ONLY) },
	};
	struct loop loop;

	TRY(configure_loop(&config, &loop, err));
	*list_add(loops) = loop;
	return 0;
}

int loop_attach(const char *path, uint64_t offset_bytes, uint64_t bytes, bool writable, loop_list *loops,
		struct error *err)
{
	AUTO_CLOSE int file = open(path, (writable ? O_RDWR : O_RDONLY) | O_CLOEXEC);

	if (file < 0)
		return error_errno(err, errno, "cannot open %s", printable(path).text);
	return attach_file(file, offset_bytes, bytes, writable, loops, err);
}

void loops_close(loop_list *loops)
{
	list_each (loop, loops)
		close_fd(&loop->fd);
	list_clear(loops);
}

/* Creates the device if there is a table, and else removes it. udev's rules are told to leave it alone. */
static int run_task(const char *name, const char *table, uint64_t sectors, dev_t *number)
{
	const uint16_t flags = DM_UDEV_DISABLE_SUBSYSTEM_RULES_FLAG | DM_UDEV_DISABLE_DISK_RULES_FLAG |
			       DM_UDEV_DISABLE_OTHER_RULES_FLAG | DM_UDEV_DISABLE_LIBRARY_FALLBACK;
	struct dm_task *task = mapper.dm_task_create(table ? DM_DEVICE_CREATE : DM_DEVICE_REMOVE);
	struct dm_info info = { 0 };
	uint32_t cookie = 0;

	if (!task)
		return -ENODEV;

	const bool is_done = mapper.dm_task_set_name(task, name) &&
			     (!table || mapper.dm_task_add_target(task, 0, sectors, "snapshot", table)) &&
			     mapper.dm_task_set_cookie(task, &cookie, flags) && mapper.dm_task_run(task) &&
			     mapper.dm_task_get_info(task, &info);
	const int result = is_done ? 0 : negative_errno(mapper.dm_task_get_errno(task));

	*number = makedev(info.major, info.minor);
	mapper.dm_task_destroy(task);
	mapper.dm_task_update_nodes();
	return result;
}

static int load_mapper(struct error *err)
{
	TRY(library_load(&mapper_library, err));
	TRY(mapper_load(err));
	module_load("dm_snapshot");
	return 0;
}

static int attach_store(const char *directory, uint64_t bytes, loop_list *loops, struct error *err)
{
	AUTO_FREE char *path = xasprintf("%s/" NAME_PREFIX "XXXXXX", directory);
	AUTO_CLOSE int file = mkostemp(path, O_CLOEXEC);

	if (file < 0 || unlink(path) < 0 ||
	    ftruncate(file, (off_t)MIN(round_up(bytes, MIB) + MIB, LARGEST_STORE_BYTES)) < 0)
		return error_errno(err, errno, "cannot make a file for an overlay in %s",
				   printable(directory).text);
	return attach_file(file, 0, 0, true, loops, err);
}

static dev_t newest_loop(const loop_list *loops)
{
	return loops->count ? loops->items[loops->count - 1].disk.number : 0;
}

int overlay_create(const struct disk *member, size_t index, const char *directory, struct disk *overlay,
		   struct error *err)
{
	/* dm-integrity writes as it opens a device, so it belongs above the overlay. */
	const struct disk bare = disk_bare(member), *origin = &bare;
	AUTO(loops_close) loop_list stores = { 0 };
	AUTO(loops_close) loop_list images = { 0 };
	dev_t number = 0;

	TRY(load_mapper(err));
	TRY(attach_store(directory, BYTES(origin->sectors), &stores, err));
	if (!origin->number)
		TRY(loop_attach(origin->path, 0, 0, false, &images, err));

	const dev_t store = newest_loop(&stores), below = origin->number ?: newest_loop(&images);

	const struct strbuf table = strbuf("%u:%u %u:%u N %d", major(below), minor(below), major(store),
					   minor(store), CHUNK_SECTORS);
	const int result =
		run_task(strbuf(NAME_PREFIX "%zu", index).text, table.text, origin->sectors, &number);

	if (result < 0)
		return error_errno(err, result, "cannot put an overlay on %s", disk_label(origin).text);
	if (!disk_by_number(number, overlay))
		return error_fail(err, code_name(CODE_NO_SUCH_DEVICE), "the overlay on %s is gone",
				  disk_label(origin).text);
	if (disk_checksums(member))
		*overlay = disk_through(overlay, &member->checksums.integrity);
	return 0;
}

static struct strbuf overlay_name(const char *node)
{
	struct strbuf name = { 0 };

	if (after_prefix(node, "dm-"))
		sysfs_text(AT_FDCWD, strbuf("/sys/block/%s/dm/name", node).text, name.text,
			   sizeof(name.text));
	return after_prefix(name.text, NAME_PREFIX) ? name : (struct strbuf){ 0 };
}

bool disk_is_overlay(const struct disk *disk)
{
	return disk->number && overlay_name(disk->name).text[0];
}

int overlays_remove(struct error *err)
{
	AUTO(strings_free) string_list nodes = { 0 };
	int count = 0, result;
	dev_t number;

	integrity_close_unused();
	TRY(directory_list("/sys/block", &nodes, err));
	list_each (node, &nodes) {
		const struct strbuf name = overlay_name(*node);
		struct backoff backoff = backoff_for(BUSY_TIMEOUT_MS);

		if (!name.text[0])
			continue;
		TRY(load_mapper(err));
		while ((result = run_task(name.text, NULL, 0, &number)) == -EBUSY && backoff_wait(&backoff))
			continue;
		if (result < 0)
			return error_errno(err, result, "cannot remove the overlay /dev/%s", *node);
		count++;
	}
	return count;
}

int overlays_write(const struct plan *plan, struct error *err)
{
	list_each (step, &plan->steps) {
		const struct disk *disk = &plan->targets.items[step->target].disk;
		AUTO_FREE uint8_t *zeros = step->data ? NULL : xalloc(1, step->length);

		TRY(integrity_open(disk, NULL, err));

		AUTO_CLOSE int fd = disk_is_overlay(disk) ? disk_open(disk, O_WRONLY) : -EPERM;
		const int result =
			fd < 0 ? fd : write_at(fd, step->data ?: zeros, step->length, step->offset_bytes);

		if (fd < 0 || result < 0 || fsync(fd) < 0)
			return error_errno(err, result ?: errno, "cannot write to the overlay %s",
					   disk->path);
	}
	return 0;
}
