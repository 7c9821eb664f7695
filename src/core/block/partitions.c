#include "block/partitions.h"

#include "base/units.h"
#include "block/block.h"
#include "block/disk.h"
#include "block/probe.h"
#include "block/stack.h"
#include "os/clock.h"
#include "os/file.h"
#include "os/library.h"

#include <fcntl.h>
#include <libfdisk.h>
#include <linux/blkpg.h>
#include <strings.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

/* clang-format off */
#define FDISK_FUNCTIONS(F) \
	F(fdisk_new_context) F(fdisk_unref_context) F(fdisk_save_user_sector_size) F(fdisk_assign_device_by_fd) \
	F(fdisk_get_label) F(fdisk_is_labeltype) F(fdisk_create_disklabel) F(fdisk_write_disklabel) \
	F(fdisk_locate_disklabel) F(fdisk_gpt_disable_relocation) F(fdisk_gpt_enable_minimize) \
	F(fdisk_set_disklabel_id_from_string) F(fdisk_get_npartitions) F(fdisk_is_partition_used) \
	F(fdisk_get_partition) F(fdisk_set_partition) F(fdisk_add_partition) F(fdisk_new_partition) \
	F(fdisk_unref_partition) F(fdisk_partition_get_start) F(fdisk_partition_get_size) \
	F(fdisk_partition_get_name) F(fdisk_partition_get_type) F(fdisk_partition_is_container) \
	F(fdisk_partition_is_nested) F(fdisk_partition_set_start) F(fdisk_partition_set_size) \
	F(fdisk_partition_size_explicit) F(fdisk_partition_set_name) F(fdisk_partition_set_type) \
	F(fdisk_partition_set_uuid) F(fdisk_partition_partno_follow_default) F(fdisk_parttype_get_code) \
	F(fdisk_parttype_get_string) F(fdisk_label_get_parttype_from_string) F(fdisk_get_disklabel_item) \
	F(fdisk_new_labelitem) F(fdisk_unref_labelitem) F(fdisk_labelitem_get_data_u64)
/* clang-format on */
LIBRARY(fdisk, fdisk, FDISK_FUNCTIONS);

#define GPT_TYPE_EFI "C12A7328-F81F-11D2-BA4B-00A0C93EC93B"
#define GPT_TYPE_RAID "A19D880F-05FC-4D3B-A006-743F0F84911E"
#define GPT_ENTRY_BYTES 128
#define MBR_TYPE_GPT 0xee
#define MBR_TYPE_EFI 0xef
#define BOOT_CODE_BYTES 440
#define HEAD_BYTES MIB
#define READ_BYTES (32 * KIB)
/* libfdisk takes no GPT that is larger than its disk, so the copy starts out larger than any. */
#define ENDLESS_BYTES (UINT64_C(1) << 60)

struct editor {
	int image;
	uint64_t block_bytes;
	struct fdisk_context *context;
};

static void editor_close(struct editor *editor)
{
	if (editor->context)
		fdisk.fdisk_unref_context(editor->context);
	close_fd(&editor->image);
}

static void release(struct fdisk_partition **partition)
{
	fdisk.fdisk_unref_partition(*partition);
}

static int no_table(const char *why, struct error *err)
{
	return error_refuse(err, code_name(CODE_NO_TABLE), "its partition table %s", why);
}

/* A GPT is fitted to the size, unless that is 0. */
static int reopen(struct editor *editor, uint64_t bytes, struct error *err)
{
	if (editor->context)
		fdisk.fdisk_unref_context(editor->context);
	editor->context = fdisk.fdisk_new_context();
	if (!editor->context || (bytes && ftruncate(editor->image, (off_t)bytes) < 0))
		return error_errno(err, errno, "cannot copy a partition table");
	fdisk.fdisk_save_user_sector_size(editor->context, (unsigned)editor->block_bytes,
					  (unsigned)editor->block_bytes);
	fdisk.fdisk_gpt_disable_relocation(fdisk.fdisk_get_label(editor->context, "gpt"), !bytes);
	return fdisk.fdisk_assign_device_by_fd(editor->context, editor->image, "table", 0) < 0
		       ? no_table("cannot be read", err)
		       : 0;
}

static bool is_of_type(const struct editor *editor, enum fdisk_labeltype type)
{
	return fdisk.fdisk_is_labeltype(editor->context, type);
}

static uint64_t label_number(const struct editor *editor, int item)
{
	struct fdisk_labelitem *found = fdisk.fdisk_new_labelitem();
	uint64_t number = 0;

	if (fdisk.fdisk_get_disklabel_item(editor->context, item, found) == 0)
		fdisk.fdisk_labelitem_get_data_u64(found, &number);
	fdisk.fdisk_unref_labelitem(found);
	return number;
}

static int list_partitions(const struct editor *editor, partition_list *partitions, struct error *err)
{
	for (size_t i = 0; i < fdisk.fdisk_get_npartitions(editor->context); i++) {
		AUTO(release) struct fdisk_partition *entry = NULL;

		if (!fdisk.fdisk_is_partition_used(editor->context, i) ||
		    fdisk.fdisk_get_partition(editor->context, i, &entry) != 0)
			continue;

		const struct fdisk_parttype *type = fdisk.fdisk_partition_get_type(entry);
		const unsigned code = type ? fdisk.fdisk_parttype_get_code(type) : 0;
		const char *guid = type ? fdisk.fdisk_parttype_get_string(type) : NULL;
		const uint64_t start = fdisk.fdisk_partition_get_start(entry),
			       size = fdisk.fdisk_partition_get_size(entry);

		if (code == MBR_TYPE_GPT || MAX(start, size) > ENDLESS_BYTES / editor->block_bytes)
			return no_table("is damaged", err);

		struct partition *partition = list_add(partitions);

		*partition = (struct partition){
			.number = (uint32_t)i + 1,
			.start_bytes = start * editor->block_bytes,
			.bytes = size * editor->block_bytes,
			.use = fdisk.fdisk_partition_is_container(entry) ? PARTITION_CONTAINER
			       : code == MBR_TYPE_EFI || strcasecmp(guid ?: "", GPT_TYPE_EFI) == 0
				       ? PARTITION_EFI
				       : PARTITION_OTHER,
			.is_logical = fdisk.fdisk_partition_is_nested(entry),
		};
		STRING_SET(partition->name, fdisk.fdisk_partition_get_name(entry) ?: "");
	}
	return 0;
}

static int describe(const struct editor *editor, uint64_t disk_bytes, struct partition_table *table,
		    struct error *err)
{
	const uint64_t block = editor->block_bytes;
	uint64_t tail = 0;

	TRY(list_partitions(editor, &table->partitions, err));
	table->end_bytes = MIN(disk_bytes, UINT32_MAX * block);
	if (is_of_type(editor, FDISK_DISKLABEL_GPT)) {
		tail = round_up(label_number(editor, GPT_LABELITEM_ENTRIESALLOC) * GPT_ENTRY_BYTES, block) +
		       block;
		table->end_bytes = disk_bytes - MIN(tail, disk_bytes);
		table->needed_bytes = (label_number(editor, GPT_LABELITEM_FIRSTLBA) + 1) * block;
		table->gpt_bytes =
			(MIN(label_number(editor, GPT_LABELITEM_ALTLBA), ENDLESS_BYTES / block) + 1) * block;
	}
	list_each (partition, &table->partitions)
		table->needed_bytes = MAX(table->needed_bytes, partition->start_bytes + partition->bytes);
	table->needed_bytes += tail;
	/* When libfdisk makes a GPT smaller, it leaves a block before the second copy. */
	if (table->needed_bytes < table->gpt_bytes)
		table->needed_bytes += block;
	return 0;
}

static int copy_range(const struct editor *editor, const struct disk *disk, uint64_t offset_bytes,
		      uint64_t length)
{
	uint8_t bytes[READ_BYTES];

	return probe_read(disk, offset_bytes, bytes, (size_t)length)
		       ?: write_at(editor->image, bytes, (size_t)length, offset_bytes);
}

/* Each record names the next, so only the disk itself can tell where they are. */
static int copy_logical(const struct editor *editor, const struct disk *disk, struct error *err)
{
	AUTO(editor_close) struct editor own = { disk_open(disk, O_RDONLY), editor->block_bytes, NULL };
	const char *name;
	uint64_t offset;
	size_t length;

	TRY(reopen(&own, 0, err));
	for (int i = 1; fdisk.fdisk_locate_disklabel(own.context, i, &name, &offset, &length) == 0; i++)
		if (copy_range(editor, disk, offset, editor->block_bytes) < 0)
			return no_table("cannot be read", err);
	return 0;
}

static int begin(const struct disk *disk, struct editor *editor, struct error *err)
{
	TRY(library_load(&fdisk_library, err));
	editor->block_bytes = MAX(disk->block_bytes, SECTOR_BYTES);
	editor->image = memfd_create("table", MFD_CLOEXEC);
	return editor->image < 0 || ftruncate(editor->image, ENDLESS_BYTES) < 0
		       ? error_errno(err, errno, "cannot copy a partition table")
		       : 0;
}

static int load(const struct disk *disk, struct editor *editor, struct partition_table *table,
		struct error *err)
{
	const uint64_t head = MIN(HEAD_BYTES, BYTES(disk->sectors));
	uint64_t done = 0;

	TRY(begin(disk, editor, err));
	/* A bad sector behind the table is no obstacle. */
	while (done < head && copy_range(editor, disk, done, MIN(READ_BYTES, head - done)) == 0)
		done += READ_BYTES;
	if (!done)
		return no_table("cannot be read", err);
	TRY(reopen(editor, 0, err));
	if (!is_of_type(editor, FDISK_DISKLABEL_GPT) && !is_of_type(editor, FDISK_DISKLABEL_DOS))
		return 0;
	TRY(list_partitions(editor, &table->partitions, err));
	if (list_any(partition, &table->partitions, partition->use == PARTITION_CONTAINER)) {
		TRY(copy_logical(editor, disk, err));
		TRY(reopen(editor, 0, err));
	}
	list_clear(&table->partitions);
	return describe(editor, BYTES(disk->sectors), table, err) ?: 1;
}

int table_read(const struct disk *disk, struct partition_table *table, struct error *err)
{
	AUTO(editor_close) struct editor editor = { .image = -1 };

	return load(disk, &editor, table, err);
}

static int store(const struct editor *editor, struct error *err)
{
	return fdisk.fdisk_write_disklabel(editor->context) < 0 ? no_table("is damaged", err) : 0;
}

static int fit(const struct disk *disk, uint64_t bytes, struct editor *editor, struct error *err)
{
	AUTO(partition_table_free) struct partition_table old = { 0 };
	const int found = load(disk, editor, &old, err);

	TRY(found);
	if (!found)
		return no_table("is missing", err);
	if (old.needed_bytes > bytes)
		return error_refuse(err, "too-small", "its partitions need %s more than the new disk has",
				    size_text(old.needed_bytes - bytes).text);
	if (old.gpt_bytes > bytes) {
		TRY(reopen(editor, ENDLESS_BYTES, err));
		fdisk.fdisk_gpt_enable_minimize(fdisk.fdisk_get_label(editor->context, "gpt"), 1);
		TRY(store(editor, err));
	}
	return reopen(editor, bytes, err);
}

static struct strbuf random_guid(void)
{
	uint16_t words[8] = { 0 };

	(void)random_fill(words, sizeof(words), IGNORED);
	return strbuf("%04x%04x-%04x-4%03x-8%03x-%04x%04x%04x", words[0], words[1], words[2],
		      words[3] & 0xfff, words[4] & 0xfff, words[5], words[6], words[7]);
}

static int renew_identifiers(const struct editor *editor)
{
	if (is_of_type(editor, FDISK_DISKLABEL_DOS))
		return fdisk.fdisk_set_disklabel_id_from_string(editor->context,
								strbuf("0x%.8s", random_guid().text).text);
	for (size_t i = 0; i < fdisk.fdisk_get_npartitions(editor->context); i++) {
		AUTO(release) struct fdisk_partition *entry = fdisk.fdisk_new_partition();

		if (fdisk.fdisk_is_partition_used(editor->context, i))
			TRY(fdisk.fdisk_partition_set_uuid(entry, random_guid().text)
				    ?: fdisk.fdisk_set_partition(editor->context, i, entry));
	}
	return fdisk.fdisk_set_disklabel_id_from_string(editor->context, random_guid().text);
}

static int apply(const struct editor *editor, const struct partition *wanted)
{
	AUTO(release) struct fdisk_partition *entry = fdisk.fdisk_new_partition();

	fdisk.fdisk_partition_set_size(entry, wanted->bytes / editor->block_bytes);
	fdisk.fdisk_partition_size_explicit(entry, 1);
	if (wanted->number)
		return fdisk.fdisk_set_partition(editor->context, wanted->number - 1, entry);
	fdisk.fdisk_partition_set_start(entry, wanted->start_bytes / editor->block_bytes);
	fdisk.fdisk_partition_set_name(entry, wanted->name);
	fdisk.fdisk_partition_set_type(entry,
				       fdisk.fdisk_label_get_parttype_from_string(
					       fdisk.fdisk_get_label(editor->context, NULL), GPT_TYPE_RAID));
	fdisk.fdisk_partition_partno_follow_default(entry, 1);
	return fdisk.fdisk_add_partition(editor->context, entry, NULL);
}

static int last_first(const void *left, const void *right)
{
	return COMPARE(((const struct table_piece *)right)->offset_bytes,
		       ((const struct table_piece *)left)->offset_bytes);
}

/* Neighbours become one piece, so that a GPT's header and entries change in one write. */
static int take_pieces(const struct editor *editor, struct partition_table *table)
{
	const char *name;
	uint64_t offset;
	size_t length;

	for (int i = 0; fdisk.fdisk_locate_disklabel(editor->context, i, &name, &offset, &length) == 0; i++) {
		struct table_piece *piece =
			list_find(before, &table->pieces, before->offset_bytes + before->length == offset);

		piece = piece ?: list_add(&table->pieces);
		piece->offset_bytes = offset - piece->length;
		piece->length += (size_t)round_up(length, editor->block_bytes);
	}
	list_sort(&table->pieces, last_first);
	list_each (piece, &table->pieces) {
		piece->bytes = xalloc(1, piece->length);
		TRY(read_at(editor->image, piece->bytes, piece->length, piece->offset_bytes));
	}
	return 0;
}

int table_edit(const struct disk *disk, const struct table_change *change, struct partition_table *table,
	       struct error *err)
{
	AUTO(editor_close) struct editor editor = { .image = -1 };
	int result = 0;

	if (change->origin == TABLE_BLANK) {
		TRY(begin(disk, &editor, err));
		TRY(reopen(&editor, change->disk_bytes, err));
		result = fdisk.fdisk_create_disklabel(editor.context, "gpt");
	} else {
		TRY(fit(disk, change->disk_bytes, &editor, err));
	}
	if (change->origin == TABLE_COPY)
		result = renew_identifiers(&editor);
	list_each (wanted, &change->partitions)
		result = result ?: apply(&editor, wanted);
	if (result != 0)
		return no_table("cannot take that change", err);
	TRY(store(&editor, err));
	/* Without the rest of the boot loader it would hang the machine, and no other disk would boot. */
	if (change->origin == TABLE_COPY)
		result = write_at(editor.image, (const uint8_t[BOOT_CODE_BYTES]){ 0 }, BOOT_CODE_BYTES, 0);
	if (result < 0 || take_pieces(&editor, table) < 0)
		return no_table("is damaged", err);
	return describe(&editor, change->disk_bytes, table, err);
}

bool partition_at(const struct disk *disk, uint64_t start_bytes, struct disk *partition)
{
	AUTO(strings_free) string_list paths = { 0 };

	block_list_partitions(disk->name, &paths);
	return list_any(path, &paths,
			disk_by_path(*path, partition, IGNORED) == 0 &&
				BYTES(partition->start_sector) == start_bytes);
}

int table_tell_kernel(const struct disk *disk, struct error *err)
{
	AUTO(partition_table_free) struct partition_table table = { 0 };
	AUTO_CLOSE int fd = disk_open(disk, O_RDONLY);

	TRY(table_read(disk, &table, err));
	list_each (partition, &table.partitions) {
		struct blkpg_partition wanted = { .start = (long long)partition->start_bytes,
						  .length = (long long)partition->bytes,
						  .pno = (int)partition->number };
		struct blkpg_ioctl_arg request = { .datalen = sizeof(wanted), .data = &wanted };
		struct disk known;
		const bool is_known = partition_at(disk, partition->start_bytes, &known);

		if (partition->use == PARTITION_CONTAINER ||
		    (is_known && BYTES(known.sectors) >= partition->bytes))
			continue;
		request.op = is_known ? BLKPG_RESIZE_PARTITION : BLKPG_ADD_PARTITION;
		if (ioctl(fd, BLKPG, &request) < 0)
			return error_errno(err, fd < 0 ? fd : errno,
					   "the kernel will not take partition %" PRIu32 " of %s",
					   partition->number, disk_label(disk).text);
	}
	return 0;
}

bool disk_can_be_partitioned(const struct disk *disk)
{
	return disk->number && stack_kind(disk->name) == LAYER_WHOLE &&
	       !streq(stack_attribute(disk->name, "ext_range").text, "1");
}
