/* A reshape's backup file, and the volume headers and partition tables that disks and arrays hold. */
#include "fuzz.h"

#include "grow/model_contents.h"
#include "member/model_partitions.h"
#include "reshape/model_backup.h"

static int read_head(const void *head, uint64_t offset_bytes, void *buffer, size_t length)
{
	if (offset_bytes > VOLUME_HEAD_BYTES || length > VOLUME_HEAD_BYTES - offset_bytes)
		return -ENODATA;
	memcpy(buffer, (const uint8_t *)head + offset_bytes, length);
	return 0;
}

int fuzz_contents(const uint8_t *data, size_t size)
{
	static const char *const types[] = { "ext4",        "xfs",         "btrfs", "swap",
					     "LVM2_member", "crypto_LUKS", "vfat",  "ntfs" };
	AUTO_FREE uint8_t *head = memcpy(xalloc(1, VOLUME_HEAD_BYTES), data, MIN(size, VOLUME_HEAD_BYTES));
	const struct table_source source = { read_head, head, 512, UINT64_C(1) << 30, { 1 } };
	AUTO(table_copy_free) struct table_copy copy = { 0 };
	struct backup_header header;
	struct error err = { 0 };

	if (backup_decode(head, &header, &err) == 0)
		array_each (section, header.sections)
			must(section->range.start + section->range.length >= section->range.start);
	array_each (type, types)
		volume_size(*type, head);
	volume_luks_payload(head);
	if (table_copy(&source, &copy, &err) == 0)
		list_each (piece, &copy.pieces)
			must(piece->offset_bytes + piece->length <= source.target_bytes);
	return 0;
}
