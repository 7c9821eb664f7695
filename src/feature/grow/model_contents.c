#include "grow/model_contents.h"

#include "base/bytes.h"
#include "base/json.h"
#include "base/units.h"

#define EXT_SUPER 1024
#define EXT_64BIT 0x80
#define BTRFS_DEVICE_BYTES (64 * KIB + 0xc9 + 8)
#define F2FS_SUPER 1024
#define LVM_LABEL_SECTORS 4
#define LUKS2_JSON 4096

static uint64_t product(uint64_t a, uint64_t b)
{
	uint64_t result;

	return __builtin_mul_overflow(a, b, &result) ? 0 : result;
}

static uint64_t shifted(uint64_t value, uint64_t bits)
{
	return bits < 32 ? product(value, UINT64_C(1) << bits) : 0;
}

static uint64_t ext_size(const uint8_t *super)
{
	const uint64_t high =
		little_endian(super + 0x60, 4) & EXT_64BIT ? little_endian(super + 0x150, 4) : 0;

	return shifted(high << 32 | little_endian(super + 4, 4), 10 + little_endian(super + 0x18, 4));
}

static uint64_t lvm_size(const uint8_t *head)
{
	for (const uint8_t *label = head; label < head + BYTES(LVM_LABEL_SECTORS); label += SECTOR_BYTES)
		if (memcmp(label, "LABELONE", 8) == 0 && little_endian(label + 20, 4) < SECTOR_BYTES)
			return little_endian(label + little_endian(label + 20, 4) + 32, 8);
	return 0;
}

static uint64_t swap_size(const uint8_t *head)
{
	for (uint64_t page = 4 * KIB; page <= 64 * KIB; page *= 2)
		if (memcmp(head + page - 10, "SWAPSPACE2", 10) == 0)
			return product(little_endian(head + 1028, 4) + 1, page);
	return 0;
}

uint64_t volume_size(const char *type, const uint8_t head[VOLUME_HEAD_BYTES])
{
	if (after_prefix(type, "ext") || streq(type, "jbd"))
		return ext_size(head + EXT_SUPER);
	if (streq(type, "xfs"))
		return product(big_endian(head + 8, 8), big_endian(head + 4, 4));
	if (streq(type, "btrfs"))
		return little_endian(head + BTRFS_DEVICE_BYTES, 8);
	if (streq(type, "f2fs"))
		return shifted(little_endian(head + F2FS_SUPER + 36, 8),
			       little_endian(head + F2FS_SUPER + 16, 4));
	if (streq(type, "LVM2_member"))
		return lvm_size(head);
	if (streq(type, "swap"))
		return swap_size(head);
	if (streq(type, "vfat"))
		return product(little_endian(head + 19, 2) ?: little_endian(head + 32, 4),
			       little_endian(head + 11, 2));
	if (streq(type, "exfat"))
		return shifted(little_endian(head + 72, 8), head[108]);
	/* The copy of NTFS's boot sector lies just past the volume. */
	if (streq(type, "ntfs"))
		return product(little_endian(head + 40, 8) + 1, little_endian(head + 11, 2));
	return 0;
}

uint64_t volume_luks_payload(const uint8_t head[VOLUME_HEAD_BYTES])
{
	if (big_endian(head + 6, 2) == 1)
		return BYTES(big_endian(head + 104, 4));

	AUTO_FREE char *json = xstrndup((const char *)head + LUKS2_JSON, VOLUME_HEAD_BYTES - LUKS2_JSON);
	AUTO(json_free) json_object *metadata = json_parse_object(json);

	return strtoull(json_text_at(metadata, "segments.0.offset"), NULL, 10);
}

uint64_t volume_btrfs_device(const uint8_t head[VOLUME_HEAD_BYTES])
{
	return little_endian(head + BTRFS_DEVICE_BYTES - 8, 8);
}
