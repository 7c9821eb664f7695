/* The part of engine/gather.h that reads disks. */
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

/* A bitmap has room for about two million bits; this is far past what any tool makes. */
#define BITMAP_AREA_LIMIT (64 * MIB)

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

static int read_beside(const struct disk *disk, const struct super *super, int32_t offset, void *buffer,
		       size_t length, const char *what, struct error *err)
{
	const int result = probe_read(disk, BYTES(super_sector_at(super, offset)), buffer, length);

	return result < 0 ? error_errno(err, result, "cannot read the %s of %s", what, disk_label(disk).text)
			  : 0;
}

static int read_bitmap_header(const struct disk *disk, const struct super *super,
			      struct bitmap_header *header, struct error *err)
{
	uint8_t bytes[BITMAP_HEADER_BYTES];

	TRY(read_beside(disk, super, super->bitmap_offset, bytes, sizeof(bytes), "bitmap", err));
	return bitmap_decode(bytes, header, err);
}

bool gather_is_lockless(const struct disk *disk, const struct super *super)
{
	struct bitmap_header header;

	return super->features & FEATURE_BITMAP && read_bitmap_header(disk, super, &header, IGNORED) == 0 &&
	       bitmap_is_lockless(&header);
}

static int read_peer(const struct array *array, const struct disk *disk, struct super *super,
		     struct bitmap_header *bitmap, struct error *err)
{
	uint8_t block[SUPER_BYTES];
	struct strbuf why = { 0 };
	uint64_t sector = 0;
	const int result = super_place(array->version, disk->sectors, &sector)
				   ? probe_read(disk, BYTES(sector), block, sizeof(block))
				   : -ENODATA;

	if (result < 0)
		return error_errno(err, result, "cannot read the superblock of %s", disk_label(disk).text);
	if (super_decode(block, array->version, disk->sectors, super, &why) != SUPER_SOUND ||
	    (!uuid_is_null(&array->uuid) && !uuid_equal(&array->uuid, &super->uuid)))
		return error_fail(err, "no-superblock", "%s holds no valid superblock of %s%s%s",
				  disk_label(disk).text, printable(array->name).text, why.text[0] ? ": " : "",
				  why.text);
	if (!bitmap)
		return 0;
	*bitmap = (struct bitmap_header){ 0 };
	return super->features & FEATURE_BITMAP ? read_bitmap_header(disk, super, bitmap, err) : 0;
}

int gather_peer(const struct array *array, struct super *super, struct bitmap_header *bitmap,
		struct error *err)
{
	int result = 0;

	if (array->metadata != METADATA_NATIVE)
		return error_refuse(err, "no-superblock", "%s has no md superblocks",
				    printable(array->name).text);
	/* A member that may hang is asked last. */
	for (int pass = 0; pass < 2; pass++)
		list_each (member, &array->members) {
			if (member->state != MEMBER_IN_SYNC || member->disk.gone ||
			    stall_is_suspected(member->disk.name) > pass)
				continue;
			result = read_peer(array, &member->disk, super, bitmap, err);
			if (result == 0)
				return 0;
		}
	return result
		       ?: error_fail(err, "no-superblock", "%s has no member that is in sync",
				     printable(array->name).text);
}

static int read_bitmap(const struct disk *disk, const struct super *super, struct member_extras *extras,
		       struct error *err)
{
	const struct uuid uuid = super_kernel_uuid(super);

	TRY(read_bitmap_header(disk, super, &extras->bitmap, err));
	extras->has_bitmap = true;
	if (!uuid_equal(&uuid, &extras->bitmap.uuid))
		return error_fail(err, "damaged", "the bitmap belongs to another array");

	const size_t length = bitmap_area_bytes(&extras->bitmap);

	if (length > BITMAP_AREA_LIMIT)
		return error_fail(err, "damaged", "the bitmap claims a size of %s", size_text(length).text);

	AUTO_FREE uint8_t *area = xalloc(length, 1);

	TRY(read_beside(disk, super, super->bitmap_offset, area, bitmap_filled_bytes(&extras->bitmap),
			"bitmap", err));
	extras->dirty_chunks = bitmap_count_dirty(&extras->bitmap, area);
	extras->dirty = bitmap_dirty_extents(&extras->bitmap, area);
	extras->unsynced = bitmap_unsynced_extents(&extras->bitmap, area);
	return 0;
}

static int read_bad_log(const struct disk *disk, const struct super *super, extent_list *bad,
			struct error *err)
{
	uint8_t block[LOG_BLOCK_BYTES];

	memset(block, 0xff, sizeof(block));
	TRY(read_beside(disk, super, super->bad_log_offset, block,
			(size_t)MIN(sizeof(block), BYTES(super->bad_log_sectors)), "bad-block log", err));
	return bad_log_decode(super, block, bad, err);
}

static int check_ppl(const struct disk *disk, const struct super *super, struct error *err)
{
	uint8_t block[LOG_BLOCK_BYTES];
	uint32_t entries = 0;

	TRY(read_beside(disk, super, super->ppl_offset, block, sizeof(block), "partial parity log", err));
	return ppl_decode(super, block, &entries, err);
}

static int check_journal(const struct disk *disk, const struct super *super, struct error *err)
{
	uint8_t block[LOG_BLOCK_BYTES];
	uint64_t sequence = 0;
	const int result =
		probe_read(disk, BYTES(super->data_offset + super->journal_tail), block, sizeof(block));

	if (result < 0)
		return error_errno(err, result, "cannot read the journal on %s", disk_label(disk).text);
	return journal_decode(super, block, &sequence, err);
}

struct member_extras gather_extras(const struct disk *disk, const struct super *super)
{
	struct member_extras extras = { 0 };
	struct error err = { 0 };

	if (super->features & FEATURE_BITMAP && read_bitmap(disk, super, &extras, &err) < 0)
		strings_add(&extras.problems, err.message);
	if (super->features & FEATURE_BAD_BLOCKS && super->bad_log_offset &&
	    read_bad_log(disk, super, &extras.bad_blocks, &err) < 0)
		strings_add(&extras.problems, err.message);
	if (super->features & (FEATURE_PPL | FEATURE_MULTIPLE_PPLS) && role_is_slot(super_role(super)) &&
	    check_ppl(disk, super, &err) < 0)
		strings_add(&extras.problems, err.message);
	if (super_role(super) == ROLE_JOURNAL && check_journal(disk, super, &err) < 0)
		strings_add(&extras.problems, err.message);
	return extras;
}

static int read_volume_bitmap(const struct disk *disk, const struct volume *volume, uint64_t start,
			      struct member_extras *extras, struct error *err)
{
	/* The kernel takes all but the bits from sysfs, and keeps no header up to date. */
	extras->bitmap = (struct bitmap_header){ .version = 4,
						 .delay_seconds = 5,
						 .chunk_bytes = volume->bitmap_chunk_bytes,
						 .sync_sectors = volume->shape.level == LEVEL_RAID10
									 ? volume->sectors
									 : volume->used_sectors };

	const size_t length = bitmap_area_bytes(&extras->bitmap);

	if (length > BITMAP_AREA_LIMIT)
		return error_fail(err, "damaged", "the bitmap claims a size of %s", size_text(length).text);

	AUTO_FREE uint8_t *area = xalloc(length, 1);
	const int result = probe_read(disk, BYTES(start + volume->bitmap_bits), area + BITMAP_HEADER_BYTES,
				      bitmap_filled_bytes(&extras->bitmap) - BITMAP_HEADER_BYTES);

	if (result < 0)
		return error_errno(err, result, "cannot read the bitmap of %s", disk_label(disk).text);
	extras->has_bitmap = true;
	extras->dirty_chunks = bitmap_count_dirty(&extras->bitmap, area);
	return 0;
}

struct member_extras gather_volume_bitmap(const struct disk *disk, const struct volume *volume,
					  const struct volume_slot *slot)
{
	struct member_extras extras = { 0 };
	struct error err = { 0 };

	if (read_volume_bitmap(disk, volume, slot->data_offset, &extras, &err) < 0)
		strings_add(&extras.problems, err.message);
	return extras;
}

struct member_extras gather_array_extras(const struct array *array)
{
	list_each (member, &array->members) {
		struct super super = { 0 };

		if (member->state != MEMBER_IN_SYNC || member->disk.gone || member->hung ||
		    read_peer(array, &member->disk, &super, NULL, IGNORED) < 0)
			continue;

		struct member_extras extras = gather_extras(&member->disk, &super);

		if (extras.has_bitmap && !extras.problems.count)
			return extras;
		member_extras_free(&extras);
	}
	return (struct member_extras){ 0 };
}

void member_extras_free(struct member_extras *extras)
{
	list_clear(&extras->dirty);
	list_clear(&extras->unsynced);
	list_clear(&extras->bad_blocks);
	strings_free(&extras->problems);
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
