#include "block/disk.h"

#include "base/units.h"
#include "block/disk_checksums.h"
#include "block/stack.h"
#include "os/file.h"
#include "os/sysfs.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#define VIRTIO_SERIAL_BYTES 20
#define VPD_HEADER_BYTES 4
#define PARTITIONS_LIMIT (16 * MIB)

/*
 * udev's record of a device: "E:KEY=value" and "S:link" lines. It is read directly, because libudev spends
 * dozens of system calls on each device before it opens this one file.
 */
struct record {
	char text[8192];
};

static void record_read(dev_t number, struct record *record)
{
	sysfs_read(AT_FDCWD, strbuf("/run/udev/data/b%u:%u", major(number), minor(number)).text, record->text,
		   sizeof(record->text));
}

/* Moves the cursor past the next line with the prefix, and gives the rest of that line. */
static bool record_next(const char **cursor, const char *prefix, struct strbuf *rest)
{
	while (**cursor) {
		const char *value = after_prefix(*cursor, prefix);
		const char *end = strchrnul(*cursor, '\n');

		*cursor = end + (*end == '\n');
		if (value) {
			*rest = strbuf("%.*s", (int)(end - value), value);
			return true;
		}
	}
	return false;
}

static struct strbuf record_value(const struct record *record, const char *prefix)
{
	const char *cursor = record->text;
	struct strbuf value;

	value.text[0] = '\0';
	record_next(&cursor, prefix, &value);
	return value;
}

struct strbuf disk_property(dev_t number, const char *key)
{
	struct record record;

	record_read(number, &record);
	return record_value(&record, strbuf("E:%s=", key).text);
}

void disk_links(dev_t number, string_list *aliases)
{
	struct record record;
	struct strbuf link;

	record_read(number, &record);
	for (const char *cursor = record.text; record_next(&cursor, "S:", &link);)
		strings_addf(aliases, "/dev/%s", link.text);
}

/* Lower is better: a link that shows model and serial beats one that shows a number or a port. */
static size_t link_rank(const char *link)
{
	static const struct {
		const char *prefix;
		size_t rank;
	} kinds[] = {
		{ "mapper/", 0 },
		{ "md/", 0 },
		{ "disk/by-id/wwn-", 2 },
		{ "disk/by-id/nvme-eui.", 2 },
		{ "disk/by-id/nvme-nvme.", 2 },
		{ "disk/by-id/scsi-3", 2 },
		{ "disk/by-id/lvm-pv-uuid-", SIZE_MAX },
		{ "disk/by-id/", 1 },
		{ "disk/by-partuuid/", 3 },
		{ "disk/by-path/", 4 },
	};

	array_each (kind, kinds)
		if (after_prefix(link, kind->prefix))
			return kind->rank;
	return SIZE_MAX;
}

static void find_stable_path(const struct record *record, struct disk *disk)
{
	size_t best = SIZE_MAX;
	struct strbuf link;

	for (const char *cursor = record->text; record_next(&cursor, "S:", &link);) {
		const size_t rank = link_rank(link.text);
		const struct strbuf path = strbuf("/dev/%s", link.text);

		if (rank < best || (rank == best && strcmp(path.text, disk->stable_path) < 0)) {
			STRING_SET(disk->stable_path, path.text);
			best = rank;
		}
	}
}

static void replace_all(char *string, char old, char new)
{
	while ((string = strchr(string, old)))
		*string = new;
}

/* The page that the kernel kept from its first look at a SCSI or SATA disk. */
static void read_scsi_serial(int whole, struct disk *disk)
{
	char page[VPD_HEADER_BYTES + 256];

	if (sysfs_read(whole, "device/vpd_pg80", page, sizeof(page)) > VPD_HEADER_BYTES)
		STRING_SET(disk->serial, string_trim(page + VPD_HEADER_BYTES));
}

/* Before Linux 5.15 there is no diskseq, but each disk's directory has a number of its own. */
static uint64_t attachment_at(int whole)
{
	uint64_t sequence = 0;
	struct stat status;

	if (sysfs_number(whole, "diskseq", &sequence) == 0)
		return sequence;
	return fstat(whole, &status) == 0 ? status.st_ino : 0;
}

/* Each read of it is a request to the disk, so it is remembered for as long as the disk stays attached. */
static void read_virtio_serial(int whole, struct disk *disk)
{
	static _Thread_local struct {
		uint64_t attachment;
		char serial[VIRTIO_SERIAL_BYTES + 1];
	} known[256];
	const uint64_t attachment = attachment_at(whole);
	typeof(*known) *entry = &known[attachment % ARRAY_SIZE(known)];

	if (!attachment || entry->attachment != attachment)
		entry->attachment = sysfs_text(whole, "serial", entry->serial, sizeof(entry->serial)) < 0
					    ? 0
					    : attachment;
	STRING_SET(disk->serial, entry->serial);
}

/* False if no hardware lies directly behind it. */
static bool find_identity(int whole, const struct record *record, struct disk *disk)
{
	if (after_prefix(disk->name, "vd")) {
		/* udev's copy spares a request that may hang, but has "_" for any unusual character. */
		STRING_SET(disk->serial, record_value(record, "E:ID_SERIAL=").text);
		if (!disk->serial[0] || strchr(disk->serial, '_'))
			read_virtio_serial(whole, disk);
		return true;
	}

	AUTO_CLOSE int hardware = openat(whole, "device", O_PATH | O_CLOEXEC);

	if (hardware < 0)
		return false;
	/* udev comes first, as it sees through a USB bridge. For SAS its short serial is only the WWN. */
	STRING_SET(disk->serial, record_value(record, "E:ID_SCSI_SERIAL=").text);
	if (!disk->serial[0])
		STRING_SET(disk->serial, record_value(record, "E:ID_SERIAL_SHORT=").text);
	if (!disk->serial[0])
		sysfs_text(hardware, "serial", disk->serial, sizeof(disk->serial));
	if (!disk->serial[0])
		read_scsi_serial(whole, disk);

	/* SCSI cuts the model at 16 characters; udev asks a SATA disk for all of it. */
	STRING_SET(disk->model, record_value(record, "E:ID_MODEL=").text);
	replace_all(disk->model, '_', ' ');
	if (!disk->model[0])
		sysfs_text(hardware, "model", disk->model, sizeof(disk->model));
	return true;
}

static bool read_number(int directory, dev_t *number)
{
	char text[32];

	sysfs_text(directory, "dev", text, sizeof(text));
	return parse_device_number(text, number);
}

static uint64_t number_or(int directory, const char *attribute, uint64_t otherwise)
{
	uint64_t value = 0;

	return sysfs_number(directory, attribute, &value) < 0 ? otherwise : value;
}

/* In sysfs, "!" stands for the slash of a name such as cciss/c0d0. */
static void set_name(struct disk *disk, const char *name)
{
	STRING_SET(disk->name, name);
	replace_all(disk->name, '/', '!');
	stpcpy(stpcpy(disk->path, "/dev/"), disk->name);
	replace_all(disk->path, '!', '/');
}

static void add_base(struct disk *disk, const struct disk *base)
{
	if (disk->base_count < DISK_MOST_BASES)
		disk->bases[disk->base_count++] = base->number;
	if (base->serial[0])
		STRING_SET(disk->serial,
			   strbuf("%s%s%s", disk->serial, disk->serial[0] ? "+" : "", base->serial).text);
	if (!disk->model[0])
		STRING_SET(disk->model, base->model);
}

/* A multipath device is its own base, as its paths come and go, but only they have a serial number. */
static void look_beneath(struct disk *disk)
{
	AUTO(layers_free) layer_list below = stack_below(disk->name, STACK_TO_BASES);
	const bool is_multipath = stack_kind(disk->name) == LAYER_MULTIPATH;
	struct disk base;

	/* A mapping that lies on nothing, such as one to the error target, is no disk. */
	list_each (layer, &below)
		if (layer->is_end && !layer->gone && layer->kind != LAYER_MAPPING &&
		    !(is_multipath && disk->base_count) && disk_by_name(layer->name, &base))
			add_base(disk, &base);
	if (is_multipath || disk->bases[0] == disk->whole)
		disk->bases[0] = disk->base_count = 0;
	disk->gone = stack_is_cut_off(disk->name);
}

/* Turns the mapping of a disk with checksums into that disk. */
static bool look_through(struct disk *disk)
{
	const struct disk mapping = *disk;
	struct integrity integrity;

	if (!mapping_identify(mapping.name, &integrity))
		return false;

	AUTO(layers_free) layer_list below = stack_below(mapping.name, STACK_NEXT);

	if (below.count != 1)
		return false;
	if (below.items->gone || !disk_by_name(below.items->name, disk)) {
		*disk = (struct disk){ .gone = true };
		set_name(disk, below.items->name);
	}
	disk->checksums = (struct checksums){ .integrity = integrity,
					      .bare_sectors = disk->sectors,
					      .mapping_number = mapping.number };
	STRING_SET(disk->checksums.mapping, mapping.name);
	disk->sectors = disk->number ? mapping.sectors : 0;
	return true;
}

bool disk_by_name(const char *name, struct disk *disk)
{
	struct disk found = { .gone = true };

	set_name(&found, name);
	*disk = found;

	AUTO_CLOSE int directory = sysfs_open_block(found.name);

	if (directory < 0 || !read_number(directory, &found.number) ||
	    sysfs_number(directory, "size", &found.sectors) < 0)
		return false;

	const bool is_partition = sysfs_number(directory, "start", &found.start_sector) == 0;
	AUTO_CLOSE int parent = is_partition ? openat(directory, "..", O_PATH | O_CLOEXEC) : -1;
	const int whole = is_partition ? parent : directory;
	struct record record;

	found.whole = found.number;
	if (is_partition && !read_number(parent, &found.whole))
		return false;
	if (look_through(&found)) {
		*disk = found;
		return true;
	}
	found.gone = false;
	found.read_only = number_or(directory, "ro", 0);
	found.rotational = number_or(whole, "queue/rotational", 0);
	found.block_bytes = (uint32_t)number_or(whole, "queue/logical_block_size", SECTOR_BYTES);
	record_read(found.number, &record);
	find_stable_path(&record, &found);
	if (!find_identity(whole, &record, &found) && !after_prefix(found.name, "md"))
		look_beneath(&found);
	*disk = found;
	return true;
}

uint64_t disk_connection(const struct disk *disk)
{
	AUTO_CLOSE int directory = disk->gone ? -1 : sysfs_open_block(disk->name);
	AUTO_CLOSE int whole = openat(directory, disk->start_sector ? ".." : ".", O_PATH | O_CLOEXEC);

	return attachment_at(whole);
}

bool disk_by_number(dev_t number, struct disk *disk)
{
	char target[PATH_MAX];
	const struct strbuf digits = strbuf("%u:%u", major(number), minor(number));
	const ssize_t length =
		readlink(strbuf("/sys/dev/block/%s", digits.text).text, target, sizeof(target) - 1);

	if (length < 0) {
		*disk = (struct disk){ .gone = true };
		STRING_SET(disk->name, digits.text);
		STRING_SET(disk->path, strbuf("/dev/block/%s", digits.text).text);
		return false;
	}
	target[length] = '\0';
	return disk_by_name(basename(target), disk);
}

static int no_such_device(const char *path, const char *why, struct error *err)
{
	error_set(err, ERROR_FAILED, code_name(CODE_NO_SUCH_DEVICE), "%s %s", printable(path).text, why);
	error_set_hint(err, "List this machine's disks with: lsblk");
	return -ENOENT;
}

static int take_path(const char *path, struct disk *disk, struct error *err)
{
	if (!STRING_SET(disk->path, path))
		return error_usage(err, "the path %s is longer than %d bytes", printable(path).text,
				   DISK_PATH_BYTES - 1);
	return 0;
}

int disk_by_path(const char *path, struct disk *disk, struct error *err)
{
	struct stat given;
	struct stat node;

	if (stat(path, &given) < 0) {
		if (errno == ENOENT || errno == ENOTDIR)
			return no_such_device(path, "does not exist", err);
		return error_errno(err, errno, "cannot look at %s", printable(path).text);
	}
	if (S_ISREG(given.st_mode)) {
		*disk = (struct disk){ .sectors = SECTORS((uint64_t)given.st_size),
				       .block_bytes = SECTOR_BYTES };
		STRING_SET(disk->name, basename(path));
		return take_path(path, disk, err);
	}
	if (!S_ISBLK(given.st_mode))
		return no_such_device(path, "is neither a block device nor an image file", err);
	if (!disk_by_number(given.st_rdev, disk))
		return no_such_device(path, "leads to a device that is gone", err);
	/* A chroot or container may lack the kernel's own node. */
	if (!disk_checksums(disk) && !streq(path, disk->path) &&
	    (stat(disk->path, &node) < 0 || node.st_rdev != given.st_rdev))
		return take_path(path, disk, err);
	return 0;
}

static int compare_names(const void *left, const void *right)
{
	return strverscmp(((const struct disk *)left)->name, ((const struct disk *)right)->name);
}

int disk_list_all(disk_list *disks, struct error *err)
{
	AUTO(text_free) struct text table = { 0 };

	TRY(file_read("/proc/partitions", PARTITIONS_LIMIT, &table, err));
	/* "MAJOR MINOR KIB NAME" */
	for (char *rest = table.data, *line; (line = strsep(&rest, "\n"));) {
		const unsigned high = (unsigned)strtoul(line, &line, 10);
		const unsigned low = (unsigned)strtoul(line, &line, 10);
		const uint64_t kib = strtoull(line, &line, 10);
		const char *name = string_trim(line);

		if (!kib || after_prefix(name, "sr") || after_prefix(name, "fd") ||
		    disk_is_mapping_of_ours(name))
			continue;

		struct disk *disk = list_add(disks);

		set_name(disk, name);
		disk->number = disk->whole = makedev(high, low);
		disk->sectors = SECTORS(kib * KIB);
		disk->block_bytes = SECTOR_BYTES;
	}
	list_sort(disks, compare_names);
	return 0;
}

static void add_hardware(dev_t base, bool every_path, disk_list *found)
{
	struct disk disk;

	if (!disk_by_number(base, &disk))
		return;
	if (stack_kind(disk.name) != LAYER_MULTIPATH) {
		*list_add(found) = disk;
		return;
	}

	AUTO(layers_free) layer_list paths = stack_below(disk.name, STACK_TO_ARRAYS);
	const size_t before = found->count;

	list_each (path, &paths)
		if (path->is_end && !path->gone && (every_path || found->count == before) &&
		    disk_by_name(path->name, &disk))
			*list_add(found) = disk;
}

disk_list disk_hardware(const struct disk *disk, bool every_path)
{
	disk_list found = { 0 };

	for (uint32_t i = 0; i < MAX(disk->base_count, 1); i++)
		add_hardware(disk->base_count ? disk->bases[i] : disk->whole, every_path, &found);
	return found;
}

void disk_list_free(disk_list *disks)
{
	list_clear(disks);
}

int disk_list_names(string_list *names, struct error *err)
{
	AUTO(disk_list_free) disk_list disks = { 0 };

	TRY(disk_list_all(&disks, err));
	list_each (disk, &disks)
		strings_add(names, disk->name);
	return 0;
}
