/* A reshape's backup file, and the volume headers that arrays hold. */
#include "fuzz.h"

#include "grow/model_contents.h"
#include "reshape/model_backup.h"

int fuzz_contents(const uint8_t *data, size_t size)
{
	static const char *const types[] = { "ext4",        "xfs",         "btrfs", "swap",
					     "LVM2_member", "crypto_LUKS", "vfat",  "ntfs" };
	AUTO_FREE uint8_t *head = memcpy(xalloc(1, VOLUME_HEAD_BYTES), data, MIN(size, VOLUME_HEAD_BYTES));
	struct backup_header header;
	struct error err = { 0 };

	if (backup_decode(head, &header, &err) == 0)
		array_each (section, header.sections)
			must(section->range.start + section->range.length >= section->range.start);
	array_each (type, types)
		volume_size(*type, head);
	volume_luks_payload(head);
	return 0;
}
