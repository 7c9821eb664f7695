#include "grow/op_run.h"

#include "base/units.h"
#include "block/disk.h"
#include "block/lvm.h"
#include "block/mounts.h"
#include "block/partitions.h"
#include "block/probe.h"
#include "block/stack.h"
#include "engine/gather.h"
#include "grow/model_contents.h"
#include "grow/plan.h"
#include "grow/sys.h"
#include "os/file.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

/* A GPT needs this many sectors behind its last partition, with blocks of any size. */
#define GPT_TAIL_SECTORS 40

/* The start of XFS's xfs_fsop_geom_v1. */
struct xfs_geometry {
	uint32_t block_bytes;
	uint32_t unused[7];
	uint64_t data_blocks;
	uint8_t rest[72];
};

#define XFS_GET_GEOMETRY _IOR('X', 100, struct xfs_geometry)

static uint64_t partitions_end(const struct disk *disk, bool is_gpt)
{
	AUTO(table_entries_free) table_entry_list entries = { 0 };
	uint64_t end = probe_partitions(disk, &entries) > 0 ? GPT_TAIL_SECTORS : 0;

	list_each (entry, &entries)
		end = MAX(end, entry->extent.start + entry->extent.length + (is_gpt ? GPT_TAIL_SECTORS : 0));
	return end;
}

/* LUKS records no size. An open mapping has one. */
static uint64_t luks_end(const struct disk *disk, const uint8_t *head)
{
	AUTO(layers_free) layer_list holders = stack_holders(disk->name);
	const uint64_t payload = volume_luks_payload(head);
	struct disk mapping;

	if (!payload || holders.count != 1 || !disk_by_name(holders.items[0].name, &mapping))
		return 0;
	return SECTORS(payload) + mapping.sectors;
}

/* A mounted XFS may have grown without its superblock on disk showing it yet. */
static uint64_t mounted_xfs_bytes(const struct disk *disk)
{
	AUTO_FREE char *point = mount_point_of(disk->number);
	AUTO_CLOSE int fd = point ? open(point, O_RDONLY | O_CLOEXEC) : -1;
	struct xfs_geometry geometry = { 0 };

	return fd >= 0 && ioctl(fd, XFS_GET_GEOMETRY, &geometry) == 0
		       ? geometry.data_blocks * geometry.block_bytes
		       : 0;
}

/* So may a mounted ext4, whose superblock is in the device's page cache. */
static uint64_t cached_bytes(const struct disk *disk, const char *type)
{
	AUTO_FREE char *point = mount_point_of(disk->number);
	AUTO_CLOSE int fd = point ? disk_open(disk, O_RDONLY) : -1;
	AUTO_FREE uint8_t *head = xalloc(1, VOLUME_HEAD_BYTES);

	return fd >= 0 && read_at(fd, head, 4 * KIB, 0) == 0 ? volume_size(type, head) : 0;
}

/* pvresize leaves the size in the label as it was, so of a volume in a group only LVM can tell. */
static uint64_t lvm_end(const struct disk *disk, const uint8_t *head)
{
	AUTO(strings_free) string_list fields = { 0 };
	uint64_t start, size;

	if (lvm_report("pvs", "pe_start,pv_size,vg_name", disk->path, &fields, IGNORED) < 0 ||
	    fields.count < 2 || !parse_u64(fields.items[0], &start) || !parse_u64(fields.items[1], &size))
		return 0;
	return SECTORS(fields.count > 2 ? start + size : volume_size("LVM2_member", head));
}

/* A member of an upper array needs its superblock too, which may lie at the very end. */
static uint64_t md_member_end(const struct device *device)
{
	const struct found_super *found = device_super(device, NULL);

	if (!found)
		return 0;
	return found->super.version <= SUPER_1_0 ? device->disk.sectors
						 : found->super.data_offset + found->super.data_sectors;
}

static uint64_t content_end(const struct device *device, const struct content *content, const uint8_t *head)
{
	if (content->kind == CONTENT_PARTITION_TABLE)
		return partitions_end(&device->disk, !streq(content->type, "dos"));
	if (content->kind == CONTENT_MD_MEMBER)
		return md_member_end(device);
	if (streq(content->type, "LVM2_member"))
		return lvm_end(&device->disk, head);
	if (streq(content->type, "crypto_LUKS"))
		return luks_end(&device->disk, head);

	const uint64_t recorded = volume_size(content->type, head);
	const uint64_t live = streq(content->type, "xfs") ? mounted_xfs_bytes(&device->disk)
							  : cached_bytes(&device->disk, content->type);

	return divide_up(MAX(recorded, live), SECTOR_BYTES);
}

/* blkid and the kernel pass over a GPT that is larger than its disk, as one is after mdadm --array-size. */
static int measure_gpt(const struct disk *disk, struct array_contents *contents, struct error *err)
{
	AUTO(partition_table_free) struct partition_table table = { 0 };

	if (contents->content.type[0] && contents->content.kind != CONTENT_PARTITION_TABLE)
		return 0;

	const int found = table_read(disk, &table, err);

	contents->gpt_is_damaged = found < 0 && code_is(err->code, CODE_NO_TABLE);
	if (found < 0 || !table.gpt_bytes)
		return contents->gpt_is_damaged ? 0 : MIN(found, 0);
	contents->content = (struct content){ .kind = CONTENT_PARTITION_TABLE, .type = "gpt" };
	contents->sectors = SECTORS(table.needed_bytes);
	contents->gpt_sectors = SECTORS(table.gpt_bytes);
	return 0;
}

/* A filesystem that was grown while mounted has its new size in its log at first. */
static void flush_filesystem(const struct disk *disk)
{
	AUTO_FREE char *point = mount_point_of(disk->number);
	AUTO_CLOSE int fd = point ? open(point, O_RDONLY | O_CLOEXEC) : -1;

	if (fd >= 0)
		syncfs(fd);
}

int contents_measure(const char *path, struct array_contents *contents, struct error *err)
{
	AUTO(device_free) struct device device = { 0 };
	AUTO_FREE uint8_t *head = xalloc(1, VOLUME_HEAD_BYTES);

	*contents = (struct array_contents){ 0 };
	TRY(disk_by_path(path, &device.disk, err));
	flush_filesystem(&device.disk);
	TRY(gather_device(path, PROBE_DEEP, &device, err));

	const int result = device.read_error
				   ? -device.read_error
				   : probe_read(&device.disk, 0, head,
						(size_t)MIN(VOLUME_HEAD_BYTES, BYTES(device.disk.sectors)));

	if (result < 0)
		return error_errno(err, result, "cannot read what %s holds", printable(path).text);
	/* Of several signatures the longest counts, and before that one that cannot be measured. */
	list_each (content, &device.contents) {
		if (content->partition[0] || (streq(content->type, "PMBR") && contents->content.type[0]))
			continue;

		const uint64_t end = content_end(&device, content, head);

		if (!contents->content.type[0] || (contents->sectors && (!end || end > contents->sectors)))
			*contents = (struct array_contents){ .content = *content, .sectors = end };
	}
	contents->btrfs_device = volume_btrfs_device(head);
	TRY(measure_gpt(&device.disk, contents, err));
	contents->user = furthest_user(&device.disk);
	/* A mount or swap tells no size, so only what it holds can. */
	if (!contents->user.sectors && !contents->sectors && device.holder.text[0])
		contents->user =
			(struct device_user){ strbuf("what has it in use (it is %s)", device.holder.text),
					      strbuf("Release it first."), UINT64_MAX };
	return 0;
}

int array_contents_measure(const struct array *array, struct array_contents *contents, struct error *err)
{
	return probe_members(array, err) ?: contents_measure(array->device, contents, err);
}

int contents_refit_gpt(struct context *context, const char *path, uint64_t sectors, struct error *err)
{
	AUTO(partition_table_free) struct partition_table table = { 0 };
	AUTO(device_free) struct device device = { 0 };
	AUTO(plan_free) struct plan plan = { 0 };

	TRY(gather_device(path, PROBE_SUPERS, &device, err));
	if (table_edit(&device.disk, &(struct table_change){ .disk_bytes = BYTES(sectors) }, &table, err) < 0)
		return error_prefix(err, "%s", printable(path).text);
	plan_refit_gpt(&device, sectors, &table, &plan);
	return context_run(context, &plan, err);
}

int array_contents_prepare_shrink(struct context *context, const struct array *array, uint64_t sectors,
				  enum cut_rule rule, uint64_t *old_gpt_sectors, struct error *err)
{
	struct array_contents contents;

	TRY(array_contents_measure(array, &contents, err));
	TRY(check_fits(&contents, array, sectors, rule, err));
	if (contents.gpt_sectors <= sectors)
		return 0;
	*old_gpt_sectors = contents.gpt_sectors;
	return contents_refit_gpt(context, array->device, sectors, err);
}
