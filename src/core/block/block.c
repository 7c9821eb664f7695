#include "block/block.h"

#include "base/hash.h"
#include "base/units.h"
#include "block/disk.h"
#include "block/integrity.h"
#include "block/probe.h"
#include "block/stack.h"
#include "block/stall.h"
#include "os/clock.h"
#include "os/file.h"

#include <fcntl.h>
#include <linux/fs.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#define CLAIM_TIMEOUT_MS 5000
#define EVEN_SAMPLES 16
/* A filesystem rewrites its superblock at each mount, and that lies this near to its start. */
#define SAMPLE_BYTES (68 * KIB)

static int open_direct(const struct disk *disk, int flags)
{
	/* Not every filesystem offers direct I/O to an image file. */
	return disk_open(disk, disk->number ? flags | O_DIRECT : flags & ~O_EXCL);
}

static bool has_its_size(int fd, const struct disk *disk)
{
	struct disk now;

	if (disk_checksums(disk))
		return disk_by_name(disk->name, &now) && now.sectors == disk->checksums.bare_sectors;
	return SECTORS((uint64_t)lseek(fd, 0, SEEK_END)) == disk->sectors;
}

int block_claim(const struct disk *disk, bool shared, struct error *err)
{
	struct backoff backoff = backoff_for(CLAIM_TIMEOUT_MS);
	struct strbuf holder = { 0 };
	AUTO_CLOSE int fd = -1;

	TRY(stall_await(disk->name, err));
	TRY(integrity_open(disk, NULL, err));
	if (!disk_checksums(disk) && disk->number && disk_mapping(disk->name).text[0])
		integrity_close_unused();
	while ((fd = open_direct(disk, O_RDWR | (shared ? 0 : O_EXCL))) == -EBUSY && backoff_wait(&backoff))
		continue;
	if (fd == -EBUSY) {
		holder = disk_holder(disk, NULL);
		return error_refuse(err, code_name(CODE_IN_USE), "%s is in use%s%s", disk_label(disk).text,
				    holder.text[0] ? ": it is " : "", holder.text);
	}
	if (fd < 0 && fd != -ENODEV)
		return error_errno(err, fd, "cannot open %s", disk_label(disk).text);
	if (fd < 0 || !has_its_size(fd, disk))
		return error_busy(err, "%s is no longer the device that was examined",
				  printable(disk->path).text);
	return take_fd(&fd);
}

int block_hold_off_udev(const struct disk *disk, uint64_t timeout_ms)
{
	struct backoff backoff = backoff_for(timeout_ms);
	struct disk whole;

	if (!disk->number || !disk_by_number(disk->whole, &whole))
		return -ENODEV;

	AUTO_CLOSE int fd = open(whole.path, O_RDONLY | O_CLOEXEC);

	/* The wait is bounded: the rule that holds this lock may itself be waiting for ours. */
	while (fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) < 0)
		if (!backoff_wait(&backoff))
			return -EBUSY;
	return fd < 0 ? -EBUSY : take_fd(&fd);
}

void block_reread_partitions(int fd, const struct disk *disk)
{
	struct backoff backoff = backoff_for(CLAIM_TIMEOUT_MS);

	while (disk->number && disk->number == disk->whole && !disk_checksums(disk) &&
	       ioctl(fd, BLKRRPART) < 0 && errno == EBUSY && backoff_wait(&backoff))
		continue;
}

static string_list read_words(const struct disk *disk, const char *attribute)
{
	AUTO(text_free) struct text text = { 0 };
	string_list words = { 0 };

	file_read(strbuf("/sys/class/block/%s/%s%s", disk->name, disk->number == disk->whole ? "" : "../",
			 attribute)
			  .text,
		  4 * KIB, &text, IGNORED);
	strings_split(&words, text_string(&text), " \n");
	return words;
}

struct write_count block_write_count(const struct disk *disk)
{
	enum {
		SECTORS_WRITTEN = 6,
		SECTORS_DISCARDED = 13
	};
	AUTO(text_free) struct text text = { 0 };
	AUTO(strings_free) string_list figures = { 0 };
	const uint64_t connection = disk_connection(disk);
	AUTO(strings_free) string_list counting = read_words(disk, "queue/iostats");
	const struct strbuf path = strbuf("/sys/class/block/%s/stat", disk->name);
	struct write_count count = { 0 };
	uint64_t written, discarded;
	struct stat status;

	/* dm-integrity writes whenever it opens a disk. */
	if (!disk->number || disk_checksums(disk) || !connection || !strings_contain(&counting, "1") ||
	    file_read(path.text, 4 * KIB, &text, IGNORED) < 0 || stat(path.text, &status) < 0)
		return count;
	strings_split(&figures, text_string(&text), " \n");
	if (figures.count <= SECTORS_DISCARDED || !parse_u64(figures.items[SECTORS_WRITTEN], &written) ||
	    !parse_u64(figures.items[SECTORS_DISCARDED], &discarded))
		return count;
	/* Rereading a partition table starts the partitions' counts afresh, and gives them new inodes. */
	STRING_SET(count.epoch,
		   strbuf("%s/%" PRIu64 "/%ju", boot_id(), connection, (uintmax_t)status.st_ino).text);
	count.sectors = written + discarded;
	return count;
}

static uint64_t add_sample(uint64_t hash, const struct disk *disk, const struct saved_device *saved,
			   uint64_t start, uint64_t wanted)
{
	if (start >= BYTES(disk->sectors))
		return hash;

	const size_t length = (size_t)MIN(wanted, BYTES(disk->sectors) - start);
	AUTO_FREE uint8_t *bytes = xalloc_aligned(length);

	if (probe_read(disk, start, bytes, length) < 0)
		return hash;
	list_each (block, &saved->blocks)
		if (block->offset_bytes >= start && block->offset_bytes + block->length <= start + length)
			memset(bytes + (block->offset_bytes - start), 0, block->length);
	return hash_add(hash, bytes, length);
}

uint64_t block_sample(const struct disk *disk, const struct saved_device *saved)
{
	/* Where partitions and md's data usually begin, in MiB. */
	static const uint64_t starts[] = { 1, 2, 3, 4, 5, 9, 17, 33, 65, 128, 129 };
	uint64_t hash = add_sample(HASH_START, disk, saved, 0, SAMPLE_BYTES);

	array_each (start, starts)
		hash = add_sample(hash, disk, saved, *start * MIB, UNDO_BLOCK_BYTES);
	for (uint64_t i = 1; i < EVEN_SAMPLES; i++)
		hash = add_sample(hash, disk, saved,
				  round_down(BYTES(disk->sectors) / EVEN_SAMPLES * i, UNDO_BLOCK_BYTES),
				  UNDO_BLOCK_BYTES);
	return hash;
}

/* One that was saved through its checksums is known by its size, and is given in the same way. */
static bool could_be(const struct disk *saved, struct disk *disk)
{
	if (saved->start_sector != disk->start_sector ||
	    (saved->serial[0] && disk->serial[0] && !streq(saved->serial, disk->serial)))
		return false;
	if (saved->sectors < disk->sectors) {
		AUTO(device_free) struct device device = { .disk = *disk };

		probe_supers(&device, 1);
		*disk = device.disk;
	}
	return saved->sectors == disk->sectors;
}

int block_find(const struct disk *saved, struct disk *disk, struct error *err)
{
	AUTO(strings_free) string_list names = { 0 };

	if (saved->stable_path[0] && disk_by_path(saved->stable_path, disk, err) == 0 &&
	    could_be(saved, disk))
		return 0;
	if (disk_by_path(saved->path, disk, err) == 0 && could_be(saved, disk))
		return 0;
	if (disk_own_serial(saved)[0])
		directory_list("/sys/class/block", &names, err);
	list_each (name, &names)
		if (disk_by_name(*name, disk) && streq(disk_own_serial(disk), saved->serial) &&
		    could_be(saved, disk))
			return 0;
	return with_hint(error_refuse(err, code_name(CODE_NO_SUCH_DEVICE),
				      "the disk that was %s, of %s, is not connected", disk_label(saved).text,
				      size_text(BYTES(saved->sectors)).text),
			 err, "Connect it and run the command again.");
}

void block_list_partitions(const char *name, string_list *paths)
{
	AUTO(layers_free) layer_list above = stack_above(name, STACK_NEXT);

	list_each (layer, &above)
		if (layer->kind == LAYER_PARTITION)
			strings_addf(paths, "/dev/%s", layer->name);
}

static bool has_open(const char *process, dev_t number)
{
	AUTO(strings_free) string_list descriptors = { 0 };
	struct stat status;
	char target[5];

	directory_list(strbuf("/proc/%s/fd", process).text, &descriptors, IGNORED);
	list_each (descriptor, &descriptors) {
		const struct strbuf link = strbuf("/proc/%s/fd/%s", process, *descriptor);

		/* Only device nodes are looked at: any other file may lie on a filesystem that hangs. */
		if (readlink(link.text, target, sizeof(target)) == sizeof(target) &&
		    !memcmp(target, "/dev/", sizeof(target)) && stat(link.text, &status) == 0 &&
		    S_ISBLK(status.st_mode) && status.st_rdev == number)
			return true;
	}
	return false;
}

struct strbuf block_opener(dev_t number)
{
	AUTO(strings_free) string_list processes = { 0 };
	AUTO(text_free) struct text name = { 0 };
	uint32_t id;

	directory_list("/proc", &processes, IGNORED);
	list_each (process, &processes)
		if (parse_u32(*process, &id) && has_open(*process, number) &&
		    file_read(strbuf("/proc/%s/comm", *process).text, KIB, &name, IGNORED) == 0 &&
		    name.length)
			return strbuf("%s (process %s)", printable(string_trim(name.data)).text, *process);
	return (struct strbuf){ 0 };
}
