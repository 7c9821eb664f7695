#include "format/integrity.h"

#include "base/text.h"
#include "base/units.h"
#include "format/crc32.h"

#include <endian.h>

#define HEADER_MAGIC "integrt"
#define HEADER_VERSION 4
#define FLAG_RECALCULATING 2U
#define FLAG_DIRTY_BITMAP 4U
#define FLAG_FIXED_PADDING 8U
#define LABEL_MAGIC "mdkeep-checksums"
#define LABEL_VERSION 1

#define TAG_BYTES 4
#define INTERLEAVE_SHIFT 15
#define INTERLEAVE_SECTORS (UINT64_C(1) << INTERLEAVE_SHIFT)
#define ALIGNMENT_SECTORS 8
#define DEFAULT_SECTORS_PER_BIT 32768
#define LARGEST_BIT_SHIFT 31
/* The kernel's default: a 128th of the device, up to 64 MiB. */
#define JOURNAL_SHARE 128
#define JOURNAL_MOST_SECTORS SECTORS(64 * MIB)
/* A section starts with eight sectors of entries, each of which ends in a commit number. */
#define SECTION_ENTRY_SECTORS 8
#define SECTOR_ENTRY_BYTES 504

struct header {
	char magic[8];
	uint8_t version;
	uint8_t interleave_shift;
	uint16_t tag_bytes;
	uint32_t journal_sections;
	uint64_t data_sectors;
	uint32_t flags;
	uint8_t block_shift;
	uint8_t bitmap_shift;
	uint8_t padding[2];
	uint64_t computed_sectors;
	uint8_t unused[3544];

	char label_magic[16];
	uint32_t label_version;
	uint32_t mode;
	uint64_t id;
	uint32_t checksum;
	uint8_t label_unused[476];
};

_Static_assert(offsetof(struct header, computed_sectors) == 32, "as in the kernel");
_Static_assert(offsetof(struct header, label_magic) == INTEGRITY_HEADER_BYTES - SECTOR_BYTES,
	       "the last sector");
_Static_assert(sizeof(struct header) == INTEGRITY_HEADER_BYTES, "no padding");

static const char *const mode_names[] = { "none", "bitmap", "journal" };

const char *checksum_mode_name(enum checksum_mode mode)
{
	return mode_names[mode];
}

enum checksum_mode checksum_mode_parse(const char *word)
{
	array_each (name, mode_names)
		if (streq(word, *name))
			return (enum checksum_mode)(name - mode_names);
	return CHECKSUMS_NONE;
}

/* An entry has a sector number, the last eight bytes of each sector of its block, and the tag. */
static uint64_t section_sectors(uint32_t block_sectors)
{
	const uint64_t entry_bytes = round_up(8 + 8 * (uint64_t)block_sectors + TAG_BYTES, 8);

	return SECTION_ENTRY_SECTORS * (1 + SECTOR_ENTRY_BYTES / entry_bytes * block_sectors);
}

static uint64_t head_sectors(const struct integrity *integrity)
{
	return SECTORS(INTEGRITY_HEADER_BYTES) +
	       integrity->journal_sections * section_sectors(integrity->block_sectors);
}

/* Before each run of data. */
static uint64_t tag_sectors(const struct integrity *integrity)
{
	return SECTORS(INTERLEAVE_SECTORS / integrity->block_sectors * TAG_BYTES);
}

struct integrity integrity_design(enum checksum_mode mode, uint64_t id, uint64_t device_sectors,
				  uint32_t block_bytes)
{
	const uint32_t block_sectors = (uint32_t)MAX(SECTORS(block_bytes), 1);
	const uint64_t journal = MIN(device_sectors / JOURNAL_SHARE, JOURNAL_MOST_SECTORS);

	return (struct integrity){ mode, id, block_sectors,
				   (uint32_t)MAX(journal / section_sectors(block_sectors), 1) };
}

uint64_t integrity_sector_at(const struct integrity *integrity, uint64_t device_sector)
{
	const uint64_t tags = tag_sectors(integrity), area = tags + INTERLEAVE_SECTORS;
	const uint64_t inside = device_sector - MIN(device_sector, head_sectors(integrity));

	return inside / area * INTERLEAVE_SECTORS + inside % area - MIN(inside % area, tags);
}

uint64_t integrity_data_sectors(const struct integrity *integrity, uint64_t device_sectors)
{
	return round_down(integrity_sector_at(integrity, device_sectors), ALIGNMENT_SECTORS);
}

uint64_t integrity_place(const struct integrity *integrity, uint64_t offset_bytes)
{
	const uint64_t areas = offset_bytes / BYTES(INTERLEAVE_SECTORS) + 1;

	return BYTES(head_sectors(integrity) + areas * tag_sectors(integrity)) + offset_bytes;
}

uint64_t integrity_run_bytes(uint64_t offset_bytes)
{
	return BYTES(INTERLEAVE_SECTORS) - offset_bytes % BYTES(INTERLEAVE_SECTORS);
}

/* Of the label, and of those fields of the header that the kernel never changes. */
static uint32_t checksum_of(struct header header)
{
	header.version = header.bitmap_shift = 0;
	header.data_sectors = header.computed_sectors = header.checksum = 0;
	memset(header.padding, 0, sizeof(header.padding));
	header.flags &= ~htole32(FLAG_RECALCULATING | FLAG_DIRTY_BITMAP);
	memset(header.unused, 0, sizeof(header.unused));
	return htole32(crc32c(UINT32_MAX, &header, sizeof(header)));
}

void integrity_encode(const struct integrity *integrity, uint64_t device_sectors,
		      uint8_t bytes[INTEGRITY_HEADER_BYTES])
{
	/* The kernel takes a dirty bitmap of another granularity than its own to be all set, whatever it
	 * holds. */
	struct header header = {
		.magic = HEADER_MAGIC,
		.version = HEADER_VERSION,
		.interleave_shift = INTERLEAVE_SHIFT,
		.tag_bytes = htole16(TAG_BYTES),
		.journal_sections = htole32(integrity->journal_sections),
		.data_sectors = htole64(integrity_data_sectors(integrity, device_sectors)),
		.flags = htole32(FLAG_RECALCULATING | FLAG_DIRTY_BITMAP | FLAG_FIXED_PADDING),
		.block_shift = (uint8_t)__builtin_ctz(integrity->block_sectors),
		.label_version = htole32(LABEL_VERSION),
		.mode = htole32(integrity->mode),
		.id = htole64(integrity->id),
	};

	memcpy(header.label_magic, LABEL_MAGIC, sizeof(header.label_magic));
	header.checksum = checksum_of(header);
	memcpy(bytes, &header, sizeof(header));
}

bool integrity_decode(const uint8_t bytes[INTEGRITY_HEADER_BYTES], struct integrity *integrity)
{
	struct header header;

	if (memcmp(bytes, HEADER_MAGIC, sizeof(HEADER_MAGIC)) != 0)
		return false;
	memcpy(&header, bytes, sizeof(header));

	const uint32_t mode = le32toh(header.mode);

	if (memcmp(header.label_magic, LABEL_MAGIC, sizeof(header.label_magic)) != 0 ||
	    le32toh(header.label_version) != LABEL_VERSION || header.checksum != checksum_of(header) ||
	    (mode != CHECKSUMS_BITMAP && mode != CHECKSUMS_JOURNAL) ||
	    header.interleave_shift != INTERLEAVE_SHIFT || le16toh(header.tag_bytes) != TAG_BYTES ||
	    header.block_shift > __builtin_ctz(INTEGRITY_LARGEST_BLOCK / SECTOR_BYTES) ||
	    !header.journal_sections)
		return false;
	*integrity = (struct integrity){ (enum checksum_mode)mode, le64toh(header.id),
					 1U << header.block_shift, le32toh(header.journal_sections) };
	return true;
}

/*
 * If the device has grown and the granularity has not changed, the kernel sets bits for the new space. Some
 * kernels do so after a clean close too, when the bitmap's place holds a journal, which they then refuse for
 * good.
 */
uint32_t integrity_sectors_per_bit(const uint8_t bytes[INTEGRITY_HEADER_BYTES], uint64_t data_sectors,
				   bool will_be_clean)
{
	struct header header;

	memcpy(&header, bytes, sizeof(header));

	const unsigned shift = (unsigned)header.block_shift + header.bitmap_shift;

	if (!header.bitmap_shift || shift >= LARGEST_BIT_SHIFT)
		return DEFAULT_SECTORS_PER_BIT;
	if (!will_be_clean && le32toh(header.flags) & FLAG_DIRTY_BITMAP)
		return 1U << shift;
	return le64toh(header.data_sectors) < data_sectors ? 2U << shift : DEFAULT_SECTORS_PER_BIT;
}

uint64_t integrity_computed_sectors(const uint8_t bytes[INTEGRITY_HEADER_BYTES])
{
	struct header header;

	memcpy(&header, bytes, sizeof(header));
	return le64toh(le32toh(header.flags) & FLAG_RECALCULATING ? header.computed_sectors
								  : header.data_sectors);
}

bool integrity_is_foreign(const uint8_t bytes[INTEGRITY_HEADER_BYTES])
{
	struct header header;

	memcpy(&header, bytes, sizeof(header));
	return memcmp(header.magic, HEADER_MAGIC, sizeof(HEADER_MAGIC)) == 0 &&
	       (memcmp(header.label_magic, LABEL_MAGIC, sizeof(header.label_magic)) != 0 ||
		le32toh(header.label_version) > LABEL_VERSION);
}
