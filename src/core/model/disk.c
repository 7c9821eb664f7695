#include "model/disk.h"
#include "base/units.h"
#include "model/container_set.h"

struct disk disk_bare(const struct disk *disk)
{
	struct disk bare = *disk;

	bare.sectors = disk_checksums(disk) ? disk->checksums.bare_sectors : disk->sectors;
	bare.checksums = (struct checksums){ 0 };
	return bare;
}

struct disk disk_through(const struct disk *disk, const struct integrity *integrity)
{
	struct disk through = disk_bare(disk);

	through.checksums = (struct checksums){ .integrity = *integrity, .bare_sectors = through.sectors };
	through.sectors = integrity_data_sectors(integrity, through.sectors);
	through.block_bytes = integrity->block_sectors * SECTOR_BYTES;
	return through;
}

const char *disk_md_name(const struct disk *disk)
{
	return disk->checksums.mapping[0] ? disk->checksums.mapping : disk->name;
}

struct strbuf disk_label(const struct disk *disk)
{
	if (!disk->serial[0])
		return printable(disk->path);
	return strbuf("%s (serial %s)", printable(disk->path).text, printable(disk->serial).text);
}

const char *disk_own_serial(const struct disk *disk)
{
	/* A stored disk has no bases, so the name must tell. */
	return after_prefix(disk->name, "dm-") || after_prefix(disk->name, "bcache") ? "" : disk->serial;
}

bool disk_has_serial(const struct disk *disk, const char *serial)
{
	if (*serial && disk->base_count > 1)
		return strstr(strbuf("+%s+", disk->serial).text, strbuf("+%s+", serial).text);
	return *serial && streq(disk->serial, serial);
}

uint32_t disk_base_count(const struct disk *disk)
{
	return disk->base_count ?: disk->whole != 0;
}

dev_t disk_base(const struct disk *disk, uint32_t index)
{
	return disk->base_count ? disk->bases[index] : disk->whole;
}

bool disk_has_base(const struct disk *disk, dev_t base)
{
	for (uint32_t i = 0; i < disk_base_count(disk); i++)
		if (disk_base(disk, i) == base)
			return true;
	return false;
}

bool disks_share_base(const struct disk *a, const struct disk *b)
{
	for (uint32_t i = 0; i < disk_base_count(a); i++)
		if (disk_has_base(b, disk_base(a, i)))
			return true;
	return false;
}

bool disk_same(const struct disk *a, const struct disk *b)
{
	if (a->number && b->number)
		return a->number == b->number;
	return a->gone == b->gone && streq(a->path, b->path);
}

bool disks_overlap(const struct disk *a, const struct disk *b)
{
	return disk_same(a, b) ||
	       (a->number && b->number && (a->whole == b->number || b->whole == a->number));
}

static struct strbuf content_kind_text(const struct content *content)
{
	static const struct {
		const char *type;
		const char *text;
	} known[] = {
		{ "LVM2_member", "an LVM physical volume" },
		{ "crypto_LUKS", "a LUKS encrypted volume" },
		{ "swap", "a swap area" },
		{ "swsuspend", "a swap area with a hibernated system" },
		{ "zfs_member", "a member of a ZFS pool" },
		{ "bcache", "a bcache device" },
		{ CONTENT_INTEGRITY, "a dm-integrity device that is not mdkeep's" },
		{ "isw_raid_member", "a member of an Intel firmware RAID (IMSM) array" },
		{ "ddf_raid_member", "a member of a DDF firmware RAID array" },
		{ "gpt", "a GPT partition table (gpt)" },
		{ "PMBR", "a protective MBR" },
		{ "dos", "an MBR partition table (dos)" },
	};

	array_each (entry, known)
		if (streq(entry->type, content->type))
			return strbuf("%s", entry->text);
	switch (content->kind) {
	case CONTENT_PARTITION_TABLE:
		return strbuf("a %s partition table", content->type);
	case CONTENT_FIRMWARE_RAID:
		return strbuf("a member of a firmware RAID array (%s)", content->type);
	case CONTENT_MD_MEMBER:
		return strbuf("a damaged md superblock");
	case CONTENT_DATA:
		break;
	}
	return strbuf("%s %s filesystem", strchr("aeiox", content->type[0]) ? "an" : "a", content->type);
}

struct strbuf content_text(const struct content *content)
{
	const struct strbuf place =
		content->partition[0] ? strbuf(" in %s", content->partition) : (struct strbuf){ 0 };

	if (!uuid_is_null(&content->array))
		return strbuf("a member of md array %s%s(UUID %s)%s",
			      printable(array_short_name(content->label)).text, content->label[0] ? " " : "",
			      uuid_text(&content->array).text, place.text);
	if (content->kind == CONTENT_FIRMWARE_RAID && content->label[0])
		return strbuf("%s named %s%s", content_kind_text(content).text,
			      printable(content->label).text, place.text);
	if (content->kind == CONTENT_DATA && content->label[0])
		return strbuf("%s labelled %s%s", content_kind_text(content).text,
			      printable(content->label).text, place.text);
	return strbuf("%s%s", content_kind_text(content).text, place.text);
}

const struct found_super *device_super(const struct device *device, const struct uuid *array)
{
	return list_find(found, &device->supers,
			 found->verdict != SUPER_DAMAGED &&
				 (!array || uuid_equal(&found->super.uuid, array)));
}

char *device_contents_text(const struct device *device)
{
	AUTO(strings_free) string_list texts = { 0 };

	list_each (content, &device->contents) {
		const struct strbuf text = content_text(content);

		if (!strings_contain(&texts, text.text))
			strings_add(&texts, text.text);
	}
	if (device->has_unknown_data)
		strings_add(&texts, "data with no signature");
	return strings_join(&texts, ", ");
}

struct device device_copy(const struct device *device)
{
	struct device copy = *device;

	list_detach(&copy.supers);
	list_detach(&copy.contents);
	if (device->container) {
		copy.container = xmemdup(device->container, sizeof(*device->container));
		copy.container->copy = container_copy(&device->container->copy);
	}
	return copy;
}

void device_forget_container(struct device *device)
{
	if (device->container)
		container_free(&device->container->copy);
	free(TAKE(device->container));
}

void device_free(struct device *device)
{
	device_forget_container(device);
	list_clear(&device->supers);
	list_clear(&device->contents);
}

void devices_free(device_list *devices)
{
	list_free(devices, device_free);
}

struct super *device_own_super(const struct device *device, const struct uuid *uuid)
{
	const struct found_super *found = device_super(device, uuid);

	return found && found->verdict == SUPER_SOUND
		       ? &device->supers.items[found - device->supers.items].super
		       : NULL;
}
