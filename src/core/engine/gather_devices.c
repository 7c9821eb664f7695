/* The part of engine/gather.h that finds and probes devices. */
#include "base/units.h"
#include "block/block.h"
#include "block/disk.h"
#include "block/probe.h"
#include "block/stall.h"
#include "config/mdadm_conf.h"
#include "engine/gather.h"
#include "format/container.h"
#include "os/parallel.h"

#include <unistd.h>

static void probe_deeply(void *device)
{
	probe_contents(device);
}

static void probe_with_samples(void *device)
{
	probe_contents(device);
	probe_samples(device);
}

static void probe(struct device *devices, size_t count, enum probe_depth depth)
{
	probe_supers(devices, count);
	if (depth != PROBE_SUPERS)
		parallel_each(devices, count, sizeof(*devices),
			      depth == PROBE_DEEP ? probe_deeply : probe_with_samples);
}

int gather_devices(const string_list *paths, enum probe_depth depth, device_list *devices, struct error *err)
{
	const size_t first = devices->count;

	list_each (path, paths) {
		struct disk disk;

		TRY(disk_by_path(*path, &disk, err));
		list_add(devices)->disk = disk;
	}
	if (paths->count)
		probe(devices->items + first, paths->count, depth);
	return 0;
}

int gather_device(const char *path, enum probe_depth depth, struct device *device, struct error *err)
{
	*device = (struct device){ 0 };
	TRY(disk_by_path(path, &device->disk, err));
	probe(device, 1, depth);
	return 0;
}

static bool is_allowed(const struct mdadm_conf *conf, const struct disk *disk)
{
	AUTO(strings_free) string_list aliases = { 0 };

	if (mdadm_conf_allows_device(conf, disk->path, NULL))
		return true;
	disk_links(disk->number, &aliases);
	return mdadm_conf_allows_device(conf, disk->path, &aliases);
}

static void report_unread(struct context *context, const struct device *device)
{
	const struct strbuf label = disk_label(&device->disk);

	if (device->read_error == ETIMEDOUT)
		context_notice(context, "no-answer", NULL, "%s did not answer within %s, and is left out.",
			       label.text, duration_text(stall_limit_ms() / 1000).text);
	else if (device->read_error == EIO && !after_prefix(device->disk.name, "md"))
		context_notice(context, "unreadable", NULL, "%s cannot be read, and is left out.",
			       label.text);
}

/* An odd last sector or a very large block misleads a probe that knows only what the list of disks tells. */
static bool needs_exact_probe(const struct device *listed, const struct disk *exact)
{
	return listed->read_error == EINVAL || disk_checksums(&listed->disk) ||
	       (listed->disk.sectors != exact->sectors && listed->supers.count &&
		(listed->supers.items[0].verdict != SUPER_SOUND ||
		 listed->disk.sectors / 2 != exact->sectors / 2));
}

static bool is_plain_member(const struct device *device)
{
	return !device->read_error && !disk_checksums(&device->disk) && device->supers.count &&
	       device->supers.items[0].verdict == SUPER_SOUND;
}

static void identify(struct device *device)
{
	struct disk exact;

	if (!disk_by_name(device->disk.name, &exact) || exact.number != device->disk.number) {
		device_free(device);
		device->read_error = ENODEV;
		return;
	}

	const bool again = needs_exact_probe(device, &exact);

	device->disk = exact;
	if (again)
		probe_supers(device, 1);
}

static int scan(struct context *context, bool identifies, device_list *devices, struct error *err)
{
	const struct mdadm_conf *conf = context_conf(context);
	AUTO(disk_list_free) disk_list disks = { 0 };
	AUTO(devices_free) device_list all = { 0 };
	bool has_mapper = false;
	size_t forbidden = 0;

	TRY(disk_list_all(&disks, err));
	list_each (disk, &disks) {
		has_mapper |= after_prefix(disk->name, "dm-") != NULL;
		if (is_allowed(conf, disk))
			list_add(&all)->disk = *disk;
	}
	probe_supers(all.items, all.count);
	list_each (device, &all) {
		forbidden += device->read_error == EACCES;
		if (device->container || ((device->supers.count || device->read_error) &&
					  (identifies || has_mapper || !is_plain_member(device))))
			identify(device);
		report_unread(context, device);
		if ((device->supers.count || device->container) &&
		    !(has_mapper && disk_is_multipath_leg(&device->disk)))
			*list_add(devices) = TAKE(*device);
	}
	if (forbidden && forbidden == all.count)
		return error_errno(err, EACCES, "cannot read the disks");
	return 0;
}

int gather_scan(struct context *context, device_list *devices, struct error *err)
{
	return scan(context, true, devices, err);
}

int gather_scan_briefly(struct context *context, device_list *devices, struct error *err)
{
	return scan(context, false, devices, err);
}

int gather_disk(const char *word, struct disk *disk, struct error *err)
{
	AUTO(strings_free) string_list names = { 0 };
	bool is_found = false;
	struct disk other;

	if (strchr(word, '/') || access(word, F_OK) == 0)
		return disk_by_path(word, disk, err);
	TRY(disk_list_names(&names, err));
	if (strings_contain(&names, word) && disk_by_name(word, disk))
		return 0;
	list_each (name, &names) {
		if (!disk_by_name(*name, &other) || other.number != other.whole ||
		    !streq(word, disk_own_serial(&other)))
			continue;
		/* Some USB bridges give all disks one serial number. */
		if (is_found)
			return with_hint(error_refuse(err, code_name(CODE_AMBIGUOUS),
						      "both %s and %s have the serial number %s", disk->path,
						      other.path, printable(word).text),
					 err, "Name the disk by its path.");
		*disk = other;
		is_found = true;
	}
	if (is_found)
		return 0;
	return with_hint(error_fail(err, code_name(CODE_NO_SUCH_DEVICE),
				    "no disk has the name or serial number %s", shell_word(word).text),
			 err, "See them all: mdkeep disks");
}

bool gather_member_paths(const char *path, string_list *paths)
{
	AUTO(strings_free) string_list inside = { 0 };
	AUTO(devices_free) device_list devices = { 0 };
	const size_t before = paths->count;
	struct disk disk;

	if (disk_by_path(path, &disk, IGNORED) == 0 && disk.number && disk.number == disk.whole)
		block_list_partitions(disk.name, &inside);
	if (inside.count) {
		strings_add(&inside, path);
		(void)gather_devices(&inside, PROBE_SUPERS, &devices, IGNORED);
	}
	/* The partitions of a disk that is a member itself are those of its array. */
	if (devices.count == inside.count && devices.count &&
	    !device_super(&devices.items[devices.count - 1], NULL) &&
	    !devices.items[devices.count - 1].container)
		list_each (device, &devices)
			if (device->supers.count && device->disk.number != disk.number)
				strings_add(paths, device->disk.path);
	if (paths->count > before)
		return true;
	strings_add(paths, path);
	return false;
}
