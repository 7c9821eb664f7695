#include "grow/op_resize.h"

#include "base/units.h"
#include "block/disk.h"
#include "block/lvm.h"
#include "block/mounts.h"
#include "block/partitions.h"
#include "block/stack.h"
#include "engine/gather.h"
#include "grow/plan.h"
#include "os/file.h"
#include "os/process.h"
#include "state/scratch_mount.h"

#include <unistd.h>

#define FSCK_CORRECTED 1
/* A filesystem or a volume that fills its device may still leave this much. */
#define SLACK_SECTORS SECTORS(4 * MIB)

struct stacked {
	struct context *context;
	struct disk disk;
	struct strbuf path;
	struct array_contents contents;
	bool has_room;
};

/* Gives whether to take the step now. */
static bool step(struct resize *resize, const char *format, ...) PRINTF(2, 3);
static bool step(struct resize *resize, const char *format, ...)
{
	AUTO(text_free) struct text words = { 0 };
	va_list arguments;

	va_start(arguments, format);
	text_addv(&words, format, arguments);
	va_end(arguments);
	strings_add(&resize->steps, text_string(&words));
	resize->will_grow = true;
	return resize->acts;
}

static int stop_at(const struct stacked *layer, struct resize *resize, const char *why, const char *command)
{
	if (layer->has_room || resize->will_grow)
		finding_add(&resize->notes, "resize-stops", command, "The growing stops at %s: %s.",
			    printable(layer->path.text).text, why);
	return 0;
}

static int check_filesystem(const char *path, struct error *err)
{
	const struct process_request request = { .argv = (const char *[]){ "e2fsck", "-f", "-p", path,
									   NULL } };
	AUTO(process_result_free) struct process_result result = { 0 };

	TRY(process_run(&request, &result, err));
	return result.status == FSCK_CORRECTED ? 0 : process_check(&request, &result, err);
}

/* XFS and Btrfs change their size only while they are mounted. The size is for Btrfs. */
static int resize_mounted(const struct disk *disk, const struct array_contents *contents, const char *size,
			  struct error *err)
{
	AUTO_FREE char *mounted = mount_point_of(disk->number);
	AUTO(scratch_mount_end) struct scratch_mount scratch = { 0 };

	if (!mounted)
		TRY(scratch_mount_begin(&scratch, disk->path, contents->content.type, 0, err));

	const char *point = mounted ?: scratch.point.text;

	if (streq(contents->content.type, "xfs"))
		return RUN(err, "xfs_growfs", "-d", point);
	return RUN(err, "btrfs", "filesystem", "resize",
		   strbuf("%" PRIu64 ":%s", contents->btrfs_device, size).text, point);
}

static int grow_filesystem(const struct stacked *layer, struct resize *resize, struct error *err)
{
	AUTO_FREE char *point = mount_point_of(layer->disk.number);

	if (!layer->has_room ||
	    !step(resize, "Grow %s to fill %s", content_text(&layer->contents.content).text,
		  printable(layer->path.text).text))
		return 0;
	if (!after_prefix(layer->contents.content.type, "ext"))
		return resize_mounted(&layer->disk, &layer->contents, "max", err);
	if (!point)
		TRY(check_filesystem(layer->disk.path, err));
	return RUN(err, "resize2fs", layer->disk.path);
}

int partition_enlarge(struct context *context, const struct disk *partition, uint64_t bytes,
		      struct error *err)
{
	AUTO(partition_table_free) struct partition_table old = { 0 }, table = { 0 };
	AUTO(partitions_free) partition_list changes = { 0 };
	AUTO(device_free) struct device device = { 0 };
	AUTO(plan_free) struct plan plan = { 0 };

	if (!disk_by_number(partition->whole, &device.disk))
		return error_fail(err, code_name(CODE_NO_SUCH_DEVICE), "%s is gone",
				  disk_label(partition).text);
	if (table_read(&device.disk, &old, err) < 0)
		return error_prefix(err, "%s", disk_label(&device.disk).text);
	if (!partition_changes(&old, BYTES(partition->start_sector), bytes, &changes))
		return error_busy(err, "the partition table of %s has changed",
				  disk_label(&device.disk).text);
	if (changes.count) {
		if (table_edit(&device.disk,
			       &(struct table_change){ TABLE_OWN, BYTES(device.disk.sectors), changes },
			       &table, err) < 0)
			return error_prefix(err, "%s", disk_label(&device.disk).text);
		plan_enlarge(&device, partition, &table, &plan);
		TRY(context_run(context, &plan, err));
	}
	return table_tell_kernel(&device.disk, err);
}

static int grow_table(const struct stacked *layer, struct resize *resize, struct error *err)
{
	AUTO(partition_table_free) struct partition_table table = { 0 };
	struct array_contents inside;
	struct disk partition;

	if (table_read(&layer->disk, &table, err) < 0)
		return error_prefix(err, "%s", printable(layer->path.text).text);

	const struct partition *last = table_last(&table);

	if (!last || !partition_at(&layer->disk, last->start_bytes, &partition))
		return stop_at(layer, resize, "the kernel shows no partition at its end",
			       strbuf("cfdisk %s", layer->disk.path).text);
	TRY(contents_measure(partition.path, &inside, err));
	if (!array_contents_can_grow(&inside))
		return stop_at(layer, resize, "its last partition holds nothing that can be grown",
			       strbuf("cfdisk %s", layer->disk.path).text);

	const uint64_t bytes = table_room_for(&table, last);

	if ((bytes > BYTES(partition.sectors) || (resize->will_grow && !resize->acts)) &&
	    step(resize, "Enlarge %s, the last partition", partition.path))
		TRY(partition_enlarge(layer->context, &partition, bytes, err));
	return resize_contents(layer->context, partition.path, resize, err);
}

/* The third word of its line in /etc/crypttab, if that is a file. */
static struct strbuf listed_key_file(const char *mapping)
{
	AUTO(strings_free) string_list lines = { 0 };
	AUTO(text_free) struct text table = { 0 };

	file_read("/etc/crypttab", MIB, &table, IGNORED);
	strings_split(&lines, text_string(&table), "\n");
	list_each (line, &lines) {
		AUTO(strings_free) string_list words = { 0 };

		strings_split(&words, *line, " \t\r");
		if (words.count > 2 && streq(words.items[0], mapping) && words.items[2][0] == '/' &&
		    !strstr(*line, "keyscript=") && access(words.items[2], R_OK) == 0)
			return strbuf("%s", words.items[2]);
	}
	return (struct strbuf){ 0 };
}

static int grow_luks(const struct stacked *layer, struct resize *resize, struct error *err)
{
	AUTO(layers_free) layer_list holders = stack_holders(layer->disk.name);
	AUTO(text_free) struct text status = { 0 };

	if (holders.count != 1)
		return stop_at(layer, resize, "it is encrypted, and closed",
			       strbuf("cryptsetup open %s NAME && %s", shell_word(layer->path.text).text,
				      resize->again.text)
				       .text);

	const struct strbuf name = stack_attribute(holders.items[0].name, "dm/name");
	const struct strbuf key = resize->key_file && *resize->key_file ? strbuf("%s", resize->key_file)
									: listed_key_file(name.text);

	if (layer->has_room) {
		TRY(process_do((const char *[]){ "cryptsetup", "status", "--", name.text, NULL }, &status,
			       err));
		/* LUKS2 gives the kernel its key in a way that has to be repeated for each new size. */
		if (!key.text[0] && strstr(text_string(&status), " keyring\n"))
			return stop_at(layer, resize, "LUKS needs its passphrase, or --key-file",
				       strbuf("cryptsetup resize %s && %s", shell_word(name.text).text,
					      resize->again.text)
					       .text);
		if (step(resize, "Grow the LUKS volume %s", printable(name.text).text))
			TRY(key.text[0] ? RUN(err, "cryptsetup", "resize", "--key-file", key.text, "--",
					      name.text)
					: RUN(err, "cryptsetup", "resize", "--", name.text));
	}
	return resize_contents(layer->context, strbuf("/dev/%s", holders.items[0].name).text, resize, err);
}

static int offer_volumes(const struct stacked *layer, const char *group, const string_list *volumes,
			 struct resize *resize)
{
	stop_at(layer, resize,
		volumes->count ? "its volume group has several volumes" : "its volume group has no volume",
		volumes->count ? NULL : strbuf("lvcreate -l 100%%FREE -n NAME %s", group).text);
	list_each (volume, volumes)
		finding_add(&resize->notes, "resize-choice",
			    strbuf("lvextend --resizefs -l +100%%FREE %s/%s", group, *volume).text,
			    "To give all of the new space to %s afterwards:", *volume);
	return 0;
}

static int grow_lvm(const struct stacked *layer, struct resize *resize, struct error *err)
{
	AUTO(strings_free) string_list volumes = { 0 }, unused = { 0 }, kinds = { 0 };
	const char *path = layer->path.text;
	const struct strbuf group = lvm_group_of(path), subject = printable(resize->subject ?: path);

	if (layer->has_room && step(resize, "Grow the LVM physical volume on %s", subject.text))
		TRY(LVM(err, "pvresize", path));
	if (!group.text[0])
		return 0;
	TRY(lvm_report("lvs", "lv_name", group.text, &volumes, err));
	if (volumes.count != 1)
		return resize->will_grow ? offer_volumes(layer, group.text, &volumes, resize) : 0;
	TRY(lvm_report("lvs", "lv_layout", group.text, &kinds, err));
	if (!strings_contain(&kinds, "linear"))
		return stop_at(layer, resize, "its logical volume is not a linear one", NULL);

	const struct strbuf volume = strbuf("/dev/%s/%s", group.text, volumes.items[0]);

	TRY(lvm_report("pvs", "pv_free", path, &unused, err));
	if ((!strings_contain(&unused, "0") || (resize->will_grow && !resize->acts)) &&
	    step(resize, "Give all that is free on %s to %s", subject.text, volume.text))
		TRY(LVM(err, "lvextend", "-l", "+100%PVS", volume.text, path));
	if (resize->stops_at_volume)
		return 0;
	if (access(volume.text, F_OK) < 0)
		return stop_at(layer, resize, "its logical volume is not active",
			       strbuf("lvchange -ay %s && %s", volume.text, resize->again.text).text);
	return resize_contents(layer->context, volume.text, resize, err);
}

int resize_contents(struct context *context, const char *path, struct resize *resize, struct error *err)
{
	struct stacked layer = { .context = context };
	const struct content *content = &layer.contents.content;

	TRY(disk_by_path(path, &layer.disk, err));
	TRY(contents_measure(path, &layer.contents, err));
	layer.path = stack_path(layer.disk.name);
	layer.has_room = resize->acts ? layer.contents.sectors < layer.disk.sectors
				      : resize->will_grow ||
						layer.contents.sectors + SLACK_SECTORS < layer.disk.sectors;
	if (!array_contents_can_grow(&layer.contents))
		return stop_at(&layer, resize,
			       strbuf("it holds %s", array_contents_text(&layer.contents).text).text, NULL);
	if (content->kind == CONTENT_PARTITION_TABLE)
		return grow_table(&layer, resize, err);
	if (streq(content->type, "crypto_LUKS"))
		return grow_luks(&layer, resize, err);
	return streq(content->type, "LVM2_member") ? grow_lvm(&layer, resize, err)
						   : grow_filesystem(&layer, resize, err);
}

void resize_free(struct resize *resize)
{
	strings_free(&resize->steps);
	findings_free(&resize->notes);
}

bool contents_can_shrink(const struct array_contents *contents)
{
	const char *type = contents->content.type;

	return after_prefix(type, "ext") || streq(type, "btrfs") || streq(type, "LVM2_member");
}

int contents_shrink(const char *path, const struct array_contents *contents, uint64_t sectors,
		    struct error *err)
{
	const struct strbuf size = strbuf("%" PRIu64 "K", BYTES(sectors) / KIB);
	struct disk disk;

	TRY(disk_by_path(path, &disk, err));
	if (streq(contents->content.type, "LVM2_member"))
		return LVM(err, "pvresize", "--yes", "--setphysicalvolumesize", size.text, disk.path);
	if (streq(contents->content.type, "btrfs"))
		return resize_mounted(&disk, contents, size.text, err);
	TRY(check_filesystem(disk.path, err));
	return RUN(err, "resize2fs", disk.path, size.text);
}
