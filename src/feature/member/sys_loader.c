#include "member/sys_loader.h"

#include "base/units.h"
#include "block/mounts.h"
#include "block/partitions.h"
#include "block/probe.h"
#include "block/stack.h"
#include "engine/gather.h"
#include "os/file.h"
#include "os/process.h"
#include "plan/contents.h"
#include "state/scratch_mount.h"

#include <endian.h>
#include <strings.h>
#include <sys/mount.h>
#include <unistd.h>

#define BOOT_CODE_BYTES 440
#define DIRECTORY_ENTRY_BYTES 32

struct fat_header {
	uint8_t start[11];
	uint16_t sector_bytes;
	uint8_t cluster_sectors;
	uint16_t reserved_sectors;
	uint8_t tables;
	uint8_t unused[5];
	uint16_t table_sectors; /* 0 in FAT32 */
	uint8_t geometry[12];
	uint32_t table_sectors_32;
} __attribute__((packed));

bool firmware_is_uefi(void)
{
	return access("/sys/firmware/efi", F_OK) == 0;
}

disk_list boot_disks(void)
{
	AUTO(strings_free) string_list devices = path_devices("/boot");
	disk_list disks = { 0 };
	struct disk disk;

	list_each (device, &devices) {
		AUTO(layers_free) layer_list below = stack_below(*device, STACK_ALL);

		list_each (layer, &below)
			if (layer->kind == LAYER_WHOLE && disk_by_name(layer->name, &disk))
				*list_add(&disks) = disk;
	}
	return disks;
}

static bool own_efi_partition(const struct disk *disk, struct disk *efi, uint32_t *number)
{
	AUTO(partition_table_free) struct partition_table table = { 0 };
	const struct partition *found =
		table_read(disk, &table, IGNORED) > 0
			? list_find(partition, &table.partitions, partition->use == PARTITION_EFI)
			: NULL;

	*number = found ? found->number : 0;
	return found && partition_at(disk, found->start_bytes, efi);
}

/* False if its table has none. Where it is a member of a mirror, that is given instead. */
static bool efi_partition_of(const struct disk *disk, struct disk *efi)
{
	if (!own_efi_partition(disk, efi, &(uint32_t){ 0 }))
		return false;

	AUTO(layers_free) layer_list holders = stack_holders(efi->name);

	return !holders.count || disk_by_name(holders.items[0].name, efi);
}

/* The root directory of a new FAT follows its tables. */
static bool has_efi_directory(const struct disk *efi)
{
	struct fat_header header;
	char root[4096];

	if (probe_read(efi, 0, &header, sizeof(header)) < 0)
		return true;

	const uint64_t table = le16toh(header.table_sectors) ?: le32toh(header.table_sectors_32);
	const uint64_t start =
		(le16toh(header.reserved_sectors) + header.tables * table) * le16toh(header.sector_bytes);

	if (probe_read(efi, start, root, sizeof(root)) < 0)
		return false;
	for (size_t at = 0; at < sizeof(root); at += DIRECTORY_ENTRY_BYTES)
		if (memcmp(root + at, "EFI        ", 11) == 0)
			return true;
	return false;
}

bool disk_has_loader(const struct disk *disk)
{
	uint8_t code[BOOT_CODE_BYTES];
	struct disk efi;

	if (probe_read(disk, 0, code, sizeof(code)) < 0)
		return true;
	if (firmware_is_uefi())
		return efi_partition_of(disk, &efi) && has_efi_directory(&efi);
	return memcmp(code, (const uint8_t[BOOT_CODE_BYTES]){ 0 }, sizeof(code)) != 0;
}

/* Where the system has its EFI partition, by fstab. */
static const char *efi_point(void)
{
	return fstab_source("/efi").text[0] ? "/efi" : "/boot/efi";
}

/* Whether it is a mirror, or lies on a disk that the arrays go on using. */
static bool is_staying(const struct disk *efi)
{
	AUTO(arrays_free) array_list arrays = { 0 };

	(void)gather_arrays(&arrays, IGNORED);
	list_each (array, &arrays)
		if (array->number == efi->number ||
		    list_any(member, &array->members,
			     member->disk.whole == efi->whole && member_carries_data(member) &&
				     !member->retiring && !member->wants_replacement &&
				     !member->is_being_replaced))
			return true;
	return false;
}

static bool mounted_efi(struct disk *efi)
{
	AUTO(mounts_free) mount_list mounts = mounts_read();
	const struct mount *mount =
		list_find(each, &mounts, streq(each->point, efi_point()) && streq(each->type, "vfat"));

	return mount && disk_by_number(mount->number, efi);
}

/* Else the next boot would wait in vain for the partition that fstab names. */
static int take_identity(const struct disk *efi, const char *source, struct error *err)
{
	const char *id = after_prefix(source, "UUID="), *label = after_prefix(source, "LABEL=");

	if (id && strlen(id) == strlen("1234-5678"))
		return RUN(err, "fatlabel", "--volume-id", efi->path, strbuf("%.4s%s", id, id + 5).text);
	if (label)
		return RUN(err, "fatlabel", efi->path, label);
	return with_hint(
		error_fail(err, "stale-fstab", "/etc/fstab mounts the old disk's EFI partition, %s",
			   printable(source).text),
		err,
		"Put UUID= there, with what this prints, and repeat the command: blkid -o value -s UUID %s",
		efi->path);
}

/* From the one that is mounted, or else from any other boot disk. */
static int copy_files(const struct disk *own, const char *to, struct error *err)
{
	AUTO(scratch_mount_end) struct scratch_mount scratch = { 0 };
	AUTO(disk_list_free) disk_list disks = boot_disks();
	struct disk from;

	if (mounted_efi(&from) && has_efi_directory(&from))
		return disk_same(&from, own) ? 0 : RUN(err, "cp", "-rT", efi_point(), to);
	list_each (disk, &disks)
		if (efi_partition_of(disk, &from) && !disk_same(&from, own) && has_efi_directory(&from) &&
		    scratch_mount_begin(&scratch, from.path, "vfat", MS_RDONLY, IGNORED) == 0)
			return RUN(err, "cp", "-rT", scratch.point.text, to);
	return 0;
}

/* Firmware tries this path on any disk, so the entry only hurries it. */
static void add_boot_entry(const struct disk *disk, const char *file)
{
	const struct strbuf label =
		strbuf("Linux on %s", printable(disk->serial[0] ? disk->serial : disk->name).text);
	AUTO(text_free) struct text entries = { 0 };
	struct disk efi;
	uint32_t number;

	if (own_efi_partition(disk, &efi, &number) &&
	    process_do((const char *[]){ "efibootmgr", NULL }, &entries, IGNORED) == 0 &&
	    !strstr(text_string(&entries), label.text))
		(void)RUN(IGNORED, "efibootmgr", "--create", "--disk", disk->path, "--part",
			  strbuf("%" PRIu32, number).text, "--label", label.text, "--loader",
			  strbuf("\\EFI\\BOOT\\%s", file).text);
}

static int fill(const struct disk *disk, const struct disk *efi, struct error *err)
{
	AUTO(scratch_mount_end) struct scratch_mount scratch = { 0 };
	AUTO_FREE char *mounted = mount_point_of(efi->number);
	AUTO(strings_free) string_list files = { 0 };

	if (!mounted)
		TRY(scratch_mount_begin(&scratch, efi->path, "vfat", 0, err));

	const char *point = mounted ?: scratch.point.text;

	TRY(copy_files(efi, point, err));
	/* Other loaders, and the GRUB of systems that call it grub2, are complete in the copy. */
	if (access("/boot/grub/grub.cfg", F_OK) == 0)
		TRY(RUN(err, "grub-install", "--removable", "--no-nvram", "--efi-directory", point));
	directory_list(strbuf("%s/EFI/BOOT", point).text, &files, IGNORED);

	char *const *loader =
		list_find(file, &files, strncasecmp(*file, "BOOT", 4) == 0 && strcasestr(*file, ".EFI"));

	if (!loader)
		return error_fail(err, "no-boot-loader", "no loader was found to put into EFI/BOOT on %s",
				  efi->path);
	add_boot_entry(disk, *loader);
	sync();
	return 0;
}

static int install_for_uefi(const struct disk *disk, struct error *err)
{
	AUTO(device_free) struct device device = { 0 };
	const struct strbuf source = fstab_source(efi_point());
	struct disk efi, current;

	if (!efi_partition_of(disk, &efi))
		return error_fail(err, "no-efi-partition", "%s has no EFI partition", disk_label(disk).text);
	TRY(gather_device(efi.path, PROBE_DEEP, &device, err));

	const bool is_mounted = mounted_efi(&current);
	const bool is_formatted = list_any(content, &device.contents, streq(content->type, "vfat"));
	const bool succeeds = source.text[0] && !(is_mounted && is_staying(&current)) &&
			      (is_mounted || RUN(IGNORED, "findfs", source.text) < 0);

	if (!is_formatted) {
		TRY(contents_check(&device, 1, &(struct overwrite){ 0 }, NULL, err));
		TRY(RUN(err, "mkfs.vfat", efi.path));
	}
	TRY(fill(disk, &efi, err));
	if (!succeeds)
		return 0;
	TRY(take_identity(&efi, source.text, err));
	/* Updates of the loader go to the one that is mounted. */
	umount2(efi_point(), MNT_DETACH);
	return RUN(err, "mount", efi.path, efi_point());
}

int loader_install(const struct disk *disk, struct error *err)
{
	if (firmware_is_uefi())
		return install_for_uefi(disk, err);
	return RUN(err, access("/boot/grub2", F_OK) == 0 ? "grub2-install" : "grub-install",
		   "--target=i386-pc", disk->path);
}
