/* Every signature on a device and in its partitions, as wipefs finds them. */
#include "base/units.h"
#include "block/disk.h"
#include "block/probe.h"
#include "model/container_set.h"
#include "os/file.h"
#include "os/library.h"

#include <blkid.h>
#include <ctype.h>
#include <fcntl.h>

/* clang-format off */
#define BLKID_FUNCTIONS(F) \
	F(blkid_do_probe) F(blkid_free_probe) F(blkid_new_probe) F(blkid_new_probe_from_filename) \
	F(blkid_partition_get_partno) F(blkid_partition_get_size) F(blkid_partition_get_start) \
	F(blkid_partition_is_extended) F(blkid_partlist_get_partition) F(blkid_partlist_numof_partitions) \
	F(blkid_probe_enable_partitions) F(blkid_probe_get_partitions) F(blkid_probe_hide_range) \
	F(blkid_probe_lookup_value) F(blkid_probe_set_device) F(blkid_probe_set_partitions_flags) \
	F(blkid_probe_set_superblocks_flags) F(blkid_probe_step_back)
/* clang-format on */
LIBRARY(blkid, blkid, BLKID_FUNCTIONS);

/* ZFS has the most, with 128 in each of four labels. */
#define MAX_SIGNATURES 1024
#define MD_TYPE "linux_raid_member"

/* The whole device, or one partition of it. */
struct area {
	uint64_t start_bytes;
	uint64_t length_bytes;
	char partition[DISK_NAME_BYTES];
};

static int load_blkid(void)
{
	return library_load(&blkid_library, IGNORED) < 0 ? -ELIBACC : 0;
}

static void free_prober(blkid_probe *prober)
{
	blkid.blkid_free_probe(*prober);
}

static struct content *add_content(struct device *device, const struct area *area, enum content_kind kind,
				   const char *type, uint64_t offset_bytes, size_t length)
{
	struct content *content = list_add(&device->contents);

	content->kind = kind;
	content->offset_bytes = area->start_bytes + offset_bytes;
	content->length_bytes = (uint32_t)length;
	STRING_SET(content->type, type);
	STRING_SET(content->partition, area->partition);
	return content;
}

static void add_metadata(struct device *device, const struct area *area, const struct found_super *found,
			 uint64_t offset_bytes)
{
	struct content *content =
		add_content(device, area, CONTENT_MD_MEMBER, MD_TYPE, offset_bytes, SUPER_BYTES);

	if (found && found->verdict != SUPER_DAMAGED) {
		content->array = found->super.uuid;
		STRING_SET(content->label, found->super.name);
	}
}

static void add_member(struct device *device, const struct area *area, const struct found_super *found)
{
	uint64_t sector = 0;

	super_place(found->super.version, SECTORS(area->length_bytes), &sector);
	add_metadata(device, area, found, BYTES(sector));
}

static uint64_t inner_super_bytes(const struct integrity *integrity)
{
	return integrity_place(integrity, SUPER_BYTES);
}

/* The integrity header counts as the member's own metadata. The superblock may be NULL. */
static void add_checked_member(struct device *device, const struct area *area,
			       const struct integrity *integrity, const struct found_super *found)
{
	add_metadata(device, area, found, 0);
	if (found)
		add_metadata(device, area, found, inner_super_bytes(integrity));
}

static int add_partition_members(struct device *device, const struct area *area)
{
	AUTO_FREE struct found_super *found = NEW(struct found_super);
	const uint64_t sectors = SECTORS(area->length_bytes);
	struct integrity integrity;
	uint8_t block[SUPER_BYTES];

	if (probe_read(&device->disk, area->start_bytes, block, sizeof(block)) == 0 &&
	    integrity_decode(block, &integrity) &&
	    integrity_data_sectors(&integrity, sectors) >= SECTORS(2 * SUPER_BYTES)) {
		TRY(probe_read(&device->disk, area->start_bytes + inner_super_bytes(&integrity), block,
			       sizeof(block)));
		found->verdict = super_decode(block, SUPER_1_2, sectors, &found->super, &found->why);
		add_checked_member(device, area, &integrity, found->verdict == SUPER_ABSENT ? NULL : found);
	}
	for (enum super_version version = 0; version < SUPER_VERSIONS; version++) {
		uint64_t sector = 0;

		if (!super_place(version, sectors, &sector))
			continue;
		TRY(probe_read(&device->disk, area->start_bytes + BYTES(sector), block, sizeof(block)));
		found->verdict = super_decode(block, version, sectors, &found->super, &found->why);
		found->super.version = version;
		if (found->verdict != SUPER_ABSENT)
			add_member(device, area, found);
	}
	return 0;
}

static const char *value_of(blkid_probe prober, const char *name)
{
	const char *value = NULL;

	return blkid.blkid_probe_lookup_value(prober, name, &value, NULL) == 0 ? value : NULL;
}

static bool is_known_member(const struct device *device, uint64_t offset_bytes)
{
	return list_any(content, &device->contents,
			content->kind == CONTENT_MD_MEMBER && content->offset_bytes == offset_bytes);
}

static enum content_kind kind_of(const char *type)
{
	if (streq(type, MD_TYPE))
		return CONTENT_MD_MEMBER;
	return has_suffix(type, "_raid_member") ? CONTENT_FIRMWARE_RAID : CONTENT_DATA;
}

/* Notes what the prober stopped at, then hides it and steps back, since many formats keep spare copies. */
static void take_signature(blkid_probe prober, struct device *device, const struct area *area)
{
	const bool is_table = !value_of(prober, "TYPE");
	const char *type = value_of(prober, is_table ? "PTTYPE" : "TYPE");
	const char *place = value_of(prober, is_table ? "PTMAGIC_OFFSET" : "SBMAGIC_OFFSET");
	uint64_t offset = 0;
	size_t length = 0;

	if (!type || !place || !parse_u64(place, &offset) ||
	    blkid.blkid_probe_lookup_value(prober, is_table ? "PTMAGIC" : "SBMAGIC", NULL, &length) < 0)
		return;
	if ((!streq(type, MD_TYPE) && !streq(type, CONTENT_INTEGRITY)) ||
	    !is_known_member(device, area->start_bytes + offset)) {
		struct content *content =
			add_content(device, area, is_table ? CONTENT_PARTITION_TABLE : kind_of(type), type,
				    offset, length);

		STRING_SET(content->label, value_of(prober, "LABEL") ?: "");
	}
	if (blkid.blkid_probe_hide_range(prober, offset, length) == 0)
		blkid.blkid_probe_step_back(prober);
}

static int add_signatures(struct device *device, int fd, const struct area *area)
{
	AUTO(free_prober) blkid_probe prober = blkid.blkid_new_probe();
	int outcome = 0;

	if (!prober || blkid.blkid_probe_set_device(prober, fd, (blkid_loff_t)area->start_bytes,
						    (blkid_loff_t)area->length_bytes) < 0)
		return -EIO;
	blkid.blkid_probe_set_superblocks_flags(prober, BLKID_SUBLKS_MAGIC | BLKID_SUBLKS_TYPE |
								BLKID_SUBLKS_LABEL | BLKID_SUBLKS_BADCSUM);
	blkid.blkid_probe_enable_partitions(prober, !area->partition[0]);
	blkid.blkid_probe_set_partitions_flags(prober, BLKID_PARTS_MAGIC | BLKID_PARTS_FORCE_GPT);
	for (int i = 0; i < MAX_SIGNATURES && (outcome = blkid.blkid_do_probe(prober)) == 0; i++)
		take_signature(prober, device, area);
	return outcome < 0 ? -EIO : 0;
}

static bool has_table(const struct device *device)
{
	return list_any(content, &device->contents, content->kind == CONTENT_PARTITION_TABLE);
}

int probe_partitions(const struct disk *disk, table_entry_list *entries)
{
	TRY(load_blkid());

	AUTO(free_prober) blkid_probe prober = blkid.blkid_new_probe_from_filename(disk->path);

	if (!prober)
		return -EIO;

	blkid_partlist table = blkid.blkid_probe_get_partitions(prober);

	for (int i = 0; table && i < blkid.blkid_partlist_numof_partitions(table); i++) {
		blkid_partition partition = blkid.blkid_partlist_get_partition(table, i);

		*list_add(entries) = (struct table_entry){
			.extent = { (uint64_t)blkid.blkid_partition_get_start(partition),
				    (uint64_t)blkid.blkid_partition_get_size(partition) },
			.number = blkid.blkid_partition_get_partno(partition),
			.is_extended = blkid.blkid_partition_is_extended(partition),
		};
	}
	return table != NULL;
}

void table_entries_free(table_entry_list *entries)
{
	list_clear(entries);
}

static int add_partitions(struct device *device, int fd)
{
	AUTO(table_entries_free) table_entry_list entries = { 0 };
	const struct disk *disk = &device->disk;
	const char *joint = isdigit((unsigned char)disk->name[strlen(disk->name) - 1]) ? "p" : "";

	TRY(probe_partitions(disk, &entries));
	list_each (entry, &entries) {
		const uint64_t start = entry->extent.start, sectors = entry->extent.length;

		if (entry->is_extended || !start || !sectors || start >= disk->sectors)
			continue;

		struct area area = { BYTES(start), BYTES(MIN(sectors, disk->sectors - start)), "" };

		STRING_SET(area.partition, strbuf("%s%s%d", disk->name, joint, entry->number).text);
		TRY(add_partition_members(device, &area));
		TRY(add_signatures(device, fd, &area));
	}
	return 0;
}

/* blkid knows no volume's name, and passes over metadata that is damaged. */
static void add_container(struct device *device, const struct area *whole)
{
	const struct found_container *found = device->container;
	const char *type = container_content_type(found->copy.format);
	AUTO(strings_free) string_list names = { 0 };

	list_each (volume, &found->copy.volumes)
		strings_add(&names, volume->name);

	AUTO_FREE char *label = strings_join(&names, " and ");
	struct content *content = list_find(each, &device->contents, streq(each->type, type));

	if (!content)
		content = add_content(device, whole, CONTENT_FIRMWARE_RAID, type,
				      BYTES(found_container_signature(found).start), found->site.block_bytes);
	STRING_SET(content->label, label);
}

static int add_contents(struct device *device, const struct integrity *integrity)
{
	const struct area whole = { .length_bytes = BYTES(device->disk.sectors) };

	if (integrity->mode)
		add_checked_member(device, &whole, integrity,
				   device->supers.count ? device->supers.items : NULL);
	else
		list_each (found, &device->supers)
			add_member(device, &whole, found);
	if (device->read_error || !whole.length_bytes)
		return -device->read_error;

	AUTO_CLOSE int fd = open(device->disk.path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

	if (fd < 0)
		return negative_errno(errno);
	TRY(load_blkid());
	/* libblkid reads through the page cache, which md and partitions write past. */
	posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
	TRY(add_signatures(device, fd, &whole));
	if (device->container)
		add_container(device, &whole);
	return has_table(device) ? add_partitions(device, fd) : 0;
}

void probe_contents(struct device *device)
{
	const struct disk seen = device->disk;

	list_clear(&device->contents);
	if (device->read_error != ETIMEDOUT)
		device->holder = disk_holder(&device->disk, &device->in_array);
	device->disk = disk_bare(&seen);
	device->read_error = -add_contents(device, &seen.checksums.integrity);
	device->disk = seen;
}
