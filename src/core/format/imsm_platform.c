#include "format/imsm_platform.h"

#include "base/bytes.h"
#include "base/units.h"
#include "format/imsm.h"

#define TABLE_MAGIC "$VER"
#define FEATURE_ENTERPRISE (UINT32_C(1) << 2)
#define FEATURE_OTHER_NVME (UINT32_C(1) << 10)
#define FEATURE_STANDARD_KEY (UINT32_C(1) << 8)
#define FEATURE_PREMIUM_KEY (UINT32_C(1) << 9)
#define FEATURE_RAID1_KEY (UINT32_C(1) << 11)
#define FEATURE_KEYS (FEATURE_STANDARD_KEY | FEATURE_PREMIUM_KEY | FEATURE_RAID1_KEY | UINT32_C(1) << 12)
#define FEATURE_EVALUATION (UINT32_C(1) << 13)
#define USUAL_CHUNK_SECTORS 256
#define LARGE_SECTORS (UINT64_C(1) << 32)

/* Of a PCI expansion ROM, and of the data structure that its header points to. */
#define ROM_MAGIC 0xaa55
#define ROM_UNIT_BYTES 512
#define ROM_LENGTH_AT 2
#define ROM_POINTER_AT 0x18
#define PCI_DATA_BYTES 16
#define PCI_REVISION_WITH_LIST 3

static uint16_t u16_at(const uint8_t *bytes, size_t at)
{
	return (uint16_t)little_endian(bytes + at, 2);
}

static uint32_t u32_at(const uint8_t *bytes, size_t at)
{
	return (uint32_t)little_endian(bytes + at, 4);
}

static const char *license_name(uint32_t features)
{
	switch (features & FEATURE_KEYS) {
	case 0:
		return "Pass-through";
	case FEATURE_STANDARD_KEY:
		return "Standard";
	case FEATURE_PREMIUM_KEY:
		return "Premium";
	case FEATURE_STANDARD_KEY | FEATURE_PREMIUM_KEY:
		return "Intel-SSD-only";
	case FEATURE_RAID1_KEY:
		return "RAID1 Only";
	default:
		return "Unknown";
	}
}

bool imsm_table_decode(const uint8_t bytes[IMSM_TABLE_BYTES], struct imsm_table *table)
{
	if (memcmp(bytes, TABLE_MAGIC, strlen(TABLE_MAGIC)) != 0)
		return false;
	*table = (struct imsm_table){
		.version = { u16_at(bytes, 6), u16_at(bytes, 8), u16_at(bytes, 10), u16_at(bytes, 12) },
		.levels = u16_at(bytes, 16),
		.chunks = u16_at(bytes, 18),
		.array_disks = u16_at(bytes, 20),
		.total_disks = u16_at(bytes, 22),
		.array_volumes = bytes[24],
		.controller_volumes = bytes[25],
		.has_large_volumes = u32_at(bytes, 26) & IMSM_ATTRIBUTE_LARGE_VOLUME,
		.has_large_disks = u32_at(bytes, 26) & IMSM_ATTRIBUTE_LARGE_DISK,
		.has_other_nvme = u32_at(bytes, 34) & FEATURE_OTHER_NVME,
		.is_enterprise = u32_at(bytes, 34) & FEATURE_ENTERPRISE,
		.license = license_name(u32_at(bytes, 34)),
		.is_evaluation = u32_at(bytes, 34) & FEATURE_EVALUATION,
	};
	return true;
}

static bool rom_drives(const uint8_t *rom, size_t length, uint16_t device_id)
{
	const size_t data = u16_at(rom, ROM_POINTER_AT);

	if (data + PCI_DATA_BYTES > length || memcmp(rom + data, "PCIR", 4) != 0 ||
	    u16_at(rom, data + 4) != INTEL_PCI_VENDOR)
		return false;
	if (u16_at(rom, data + 6) == device_id)
		return true;
	if (rom[data + 12] < PCI_REVISION_WITH_LIST || !u16_at(rom, data + 8))
		return false;
	for (size_t at = data + u16_at(rom, data + 8); at + 2 <= length && u16_at(rom, at); at += 2)
		if (u16_at(rom, at) == device_id)
			return true;
	return false;
}

bool imsm_table_from_rom(const uint8_t *area, size_t length, uint16_t device_id, struct imsm_table *table)
{
	for (size_t start = 0; start + ROM_UNIT_BYTES <= length; start += ROM_UNIT_BYTES) {
		const uint8_t *rom = area + start;
		const size_t rom_length = MIN((size_t)rom[ROM_LENGTH_AT] * ROM_UNIT_BYTES, length - start);

		if (u16_at(rom, 0) != ROM_MAGIC || !rom_drives(rom, rom_length, device_id))
			continue;
		for (size_t at = 0; at + IMSM_TABLE_BYTES <= rom_length; at += 4)
			if (imsm_table_decode(rom + at, table))
				return true;
	}
	return false;
}

struct imsm_table imsm_table_for_nvme(void)
{
	return (struct imsm_table){
		.levels = IMSM_TABLE_RAID0 | IMSM_TABLE_RAID1 | IMSM_TABLE_RAID10 | IMSM_TABLE_RAID5,
		.chunks = 0x7e,
		.array_disks = 12,
		.total_disks = 12,
		.array_volumes = 2,
		.controller_volumes = 6,
		.has_large_volumes = true,
		.has_large_disks = true,
		.is_enterprise = true,
		.is_assumed = true,
	};
}

struct strbuf imsm_table_product(const struct imsm_table *table)
{
	if (!table->is_assumed && table->version[0] <= 3)
		return strbuf("Matrix Storage Manager");
	if (table->is_enterprise && table->version[0] >= 6)
		return strbuf("Virtual RAID on CPU");
	return strbuf("Rapid Storage Technology%s", table->is_enterprise ? " enterprise" : "");
}

struct strbuf imsm_table_version(const struct imsm_table *table)
{
	return strbuf("%u.%u.%u.%u", table->version[0], table->version[1], table->version[2],
		      table->version[3]);
}

string_list imsm_table_levels(const struct imsm_table *table)
{
	static const struct {
		enum imsm_table_level bit;
		const char *name;
	} known[] = { { IMSM_TABLE_RAID0, "raid0" },
		      { IMSM_TABLE_RAID1, "raid1" },
		      { IMSM_TABLE_RAID5, "raid5" },
		      { IMSM_TABLE_RAID10, "raid10" } };
	string_list levels = { 0 };

	array_each (level, known)
		if (table->levels & level->bit)
			strings_add(&levels, level->name);
	return levels;
}

uint64_t imsm_table_next_chunk(const struct imsm_table *table, uint64_t bytes)
{
	for (unsigned bit = 0; bit < 16; bit++)
		if ((table->chunks >> bit & 1) && 2 * KIB << bit > bytes)
			return 2 * KIB << bit;
	return 0;
}

uint32_t imsm_default_chunk(const struct imsm_table *table)
{
	uint64_t chosen = 0;

	for (uint64_t bytes = 0; table && (bytes = imsm_table_next_chunk(table, bytes));)
		if (!chosen || bytes <= BYTES(USUAL_CHUNK_SECTORS))
			chosen = bytes;
	return (uint32_t)SECTORS(chosen) ?: USUAL_CHUNK_SECTORS;
}

static bool has_level(const struct imsm_table *table, const struct shape *shape)
{
	switch (shape->level) {
	case LEVEL_RAID0:
		return table->levels & IMSM_TABLE_RAID0;
	case LEVEL_RAID1:
		return table->levels & IMSM_TABLE_RAID1;
	case LEVEL_RAID10:
		return (table->levels & IMSM_TABLE_RAID10) && shape->disks == 4;
	case LEVEL_RAID5:
		return table->levels & IMSM_TABLE_RAID5;
	default:
		return false;
	}
}

static struct strbuf excess(const struct imsm_table *table, const struct container *container,
			    const struct volume *volume)
{
	const struct shape *shape = &volume->new_shape;
	const uint64_t chunk_bytes = BYTES(shape->chunk_sectors);

	if (!has_level(table, shape))
		return strbuf("no %s of %" PRIu32 " disks", level_name(shape->level), shape->disks);
	if (shape->disks > table->array_disks)
		return strbuf("at most %u disks in a volume", table->array_disks);
	if (chunk_bytes && imsm_table_next_chunk(table, chunk_bytes - 1) != chunk_bytes)
		return strbuf("no chunk of %s", size_text(chunk_bytes).text);
	if (volume->index >= table->array_volumes)
		return strbuf("at most %u volume%s in a container", table->array_volumes,
			      plural(table->array_volumes));
	if (!table->has_large_volumes &&
	    imsm_of(container)->volumes.items[volume->index].sectors >= LARGE_SECTORS)
		return strbuf("no volume of 2 TiB or more");
	if (!table->has_large_disks &&
	    list_any(slot, &volume->slots, slot->data_offset + volume->used_sectors >= LARGE_SECTORS))
		return strbuf("only the first 2 TiB of a disk");
	return (struct strbuf){ 0 };
}

int imsm_table_check(const struct imsm_table *table, const struct container *container, uint32_t volume,
		     struct error *err)
{
	const struct volume *found = container_volume(container, volume);

	if (!table || !found || container->format != CONTAINER_IMSM)
		return 0;

	const struct strbuf what = excess(table, container, found);

	if (!what.text[0])
		return 0;
	return with_hint(
		error_refuse(err, "beyond-platform", "this machine's RAID firmware supports %s", what.text),
		err,
		"See its limits with: mdkeep disks --platform\n"
		"If the firmware need not use the volume, set IMSM_NO_PLATFORM=1.");
}
