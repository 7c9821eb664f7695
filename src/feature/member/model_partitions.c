#include "member/model_partitions.h"

#include "base/hash.h"
#include "base/units.h"

#define MBR_SIGNATURE 0xaa55
#define MBR_TYPE_GPT 0xee
#define MBR_TYPE_EFI 0xef
#define MAX_LOGICAL_PARTITIONS 256
#define GPT_MAX_ENTRY_BYTES MIB

struct mbr {
	uint8_t code[440];
	uint8_t id[4];
	uint16_t reserved;
	struct mbr_entry {
		uint8_t boot, first[3], type, last[3];
		uint32_t start, blocks;
	} __attribute__((packed)) entries[4];
	uint16_t signature;
} __attribute__((packed));

struct gpt_header {
	char magic[8];
	uint32_t revision, bytes, crc, reserved;
	uint64_t own_block, other_block, first_usable, last_usable;
	uint8_t id[16];
	uint64_t entries_block;
	uint32_t entry_count, entry_bytes, entries_crc;
} __attribute__((packed));

struct gpt_entry {
	uint8_t type[16], id[16];
	uint64_t first, last;
} __attribute__((packed));

_Static_assert(sizeof(struct mbr) == 512 && sizeof(struct gpt_header) == 92, "as on disk");

static const uint8_t efi_type[16] = { 0x28, 0x73, 0x2a, 0xc1, 0x1f, 0xf8, 0xd2, 0x11,
				      0xba, 0x4b, 0x00, 0xa0, 0xc9, 0x3e, 0xc9, 0x3b };

/* As zlib's, and little-endian. */
static uint32_t gpt_crc(const void *bytes, size_t length)
{
	uint32_t crc = UINT32_MAX;

	for (size_t i = 0; i < length; i++) {
		crc ^= ((const uint8_t *)bytes)[i];
		for (int bit = 0; bit < 8; bit++)
			crc = crc >> 1 ^ (crc & 1 ? 0xedb88320 : 0);
	}
	return htole32(~crc);
}

/* A random GUID for each index. */
static void make_id(const struct table_source *source, uint64_t index, uint8_t id[16])
{
	const uint64_t mask = hash_of(&index, sizeof(index));

	for (size_t i = 0; i < 16; i++)
		id[i] = source->random[i] ^ (uint8_t)(mask >> (i % 8 * 8));
	id[7] = (id[7] & 0x0f) | 0x40;
	id[8] = (id[8] & 0x3f) | 0x80;
}

static void add_piece(struct table_copy *copy, uint64_t offset, const void *bytes, size_t length)
{
	*list_add(&copy->pieces) = (struct table_piece){ offset, length, xmemdup(bytes, length) };
}

static int no_table(const char *why, struct error *err)
{
	return error_refuse(err, code_name(CODE_NO_TABLE), "its partition table %s", why);
}

static int check_room(const struct table_source *source, uint64_t blocks, struct error *err)
{
	const uint64_t have = source->target_bytes / source->block_bytes;

	if (blocks <= have)
		return 0;
	return error_refuse(err, "too-small", "its partitions need %s more than the new disk has",
			    size_text((blocks - have) * source->block_bytes).text);
}

static int read_gpt(const struct table_source *source, struct gpt_header *header, uint8_t **entries,
		    struct error *err)
{
	if (source->read(source->disk, source->block_bytes, header, sizeof(*header)) < 0)
		return no_table("cannot be read", err);

	const uint32_t crc = header->crc;
	const uint64_t length = (uint64_t)le32toh(header->entry_count) * le32toh(header->entry_bytes);
	const uint64_t start = le64toh(header->entries_block), first_usable = le64toh(header->first_usable);

	header->crc = 0;
	if (memcmp(header->magic, "EFI PART", sizeof(header->magic)) != 0 ||
	    le32toh(header->bytes) != sizeof(*header) || crc != gpt_crc(header, sizeof(*header)) ||
	    le32toh(header->entry_bytes) < sizeof(struct gpt_entry) || !length ||
	    length > GPT_MAX_ENTRY_BYTES || first_usable > UINT32_MAX || start < 2 || start > first_usable ||
	    start + divide_up(length, source->block_bytes) > first_usable)
		return no_table("has a damaged header", err);
	*entries = xalloc((size_t)length, 1);
	if (source->read(source->disk, start * source->block_bytes, *entries, (size_t)length) < 0 ||
	    header->entries_crc != gpt_crc(*entries, (size_t)length))
		return no_table("has damaged entries", err);
	return 0;
}

static void add_gpt(const struct table_source *source, struct gpt_header *header, const uint8_t *entries,
		    size_t length, struct table_copy *copy)
{
	AUTO_FREE uint8_t *block = xalloc(source->block_bytes, 1);

	header->crc = 0;
	header->crc = gpt_crc(header, sizeof(*header));
	memcpy(block, header, sizeof(*header));
	add_piece(copy, le64toh(header->entries_block) * source->block_bytes, entries, length);
	add_piece(copy, le64toh(header->own_block) * source->block_bytes, block, source->block_bytes);
}

static size_t entries_length(const struct gpt_header *header)
{
	return (size_t)le32toh(header->entry_count) * le32toh(header->entry_bytes);
}

/* The second copy: the entries, and then the header. */
static uint64_t tail_blocks(const struct table_source *source, const struct gpt_header *header)
{
	return divide_up(entries_length(header), source->block_bytes) + 1;
}

static bool is_used(const struct gpt_entry *entry)
{
	return memcmp(entry->type, (const uint8_t[16]){ 0 }, sizeof(entry->type)) != 0;
}

static int count_needed_blocks(const struct table_source *source, const struct gpt_header *header,
			       const uint8_t *entries, uint64_t *blocks, struct error *err)
{
	uint64_t last_used = le64toh(header->first_usable);

	for (size_t at = 0; at < entries_length(header); at += le32toh(header->entry_bytes)) {
		const struct gpt_entry *entry = (const struct gpt_entry *)(entries + at);

		if (!is_used(entry))
			continue;
		if (le64toh(entry->first) > le64toh(entry->last) ||
		    le64toh(entry->last) > UINT64_MAX / 2 / source->block_bytes)
			return no_table("has damaged entries", err);
		last_used = MAX(last_used, le64toh(entry->last));
	}
	*blocks = last_used + 1 + tail_blocks(source, header);
	return 0;
}

static int place_gpt(const struct table_source *source, struct gpt_header *header, const uint8_t *entries,
		     struct mbr *mbr, struct table_copy *copy, struct error *err)
{
	const uint64_t last = source->target_bytes / source->block_bytes - 1,
		       tail = tail_blocks(source, header);
	const size_t length = entries_length(header);
	uint64_t needed;

	TRY(count_needed_blocks(source, header, entries, &needed, err));
	TRY(check_room(source, needed, err));
	header->entries_crc = gpt_crc(entries, length);
	header->last_usable = htole64(last - tail);

	struct gpt_header backup = *header;

	header->own_block = backup.other_block = htole64(1);
	header->other_block = backup.own_block = htole64(last);
	backup.entries_block = htole64(last - tail + 1);
	add_gpt(source, &backup, entries, length, copy);
	add_gpt(source, header, entries, length, copy);
	/* In a hybrid MBR the protective entry is one of several, and keeps its size. */
	if (!mbr->entries[1].type)
		mbr->entries[0].blocks = htole32((uint32_t)MIN(last, UINT32_MAX));
	return 0;
}

static int copy_gpt(const struct table_source *source, struct mbr *mbr, struct table_copy *copy,
		    struct error *err)
{
	AUTO_FREE uint8_t *entries = NULL;
	struct gpt_header header;

	TRY(read_gpt(source, &header, &entries, err));
	for (size_t at = 0; at < entries_length(&header); at += le32toh(header.entry_bytes)) {
		struct gpt_entry *entry = (struct gpt_entry *)(entries + at);

		if (!is_used(entry))
			continue;
		make_id(source, at + 1, entry->id);
		*list_add(&copy->partitions) = (struct partition){
			le64toh(entry->first) * source->block_bytes,
			memcmp(entry->type, efi_type, sizeof(efi_type)) == 0 ? PARTITION_EFI
									     : PARTITION_OTHER,
		};
	}
	make_id(source, 0, header.id);
	return place_gpt(source, &header, entries, mbr, copy, err);
}

static bool announces_gpt(const struct mbr *mbr)
{
	array_each (entry, mbr->entries)
		if (entry->type == MBR_TYPE_GPT)
			return le16toh(mbr->signature) == MBR_SIGNATURE;
	return false;
}

int gpt_measure(const struct table_source *source, struct gpt_extent *extent, struct error *err)
{
	AUTO_FREE uint8_t *entries = NULL;
	struct gpt_header header;
	struct mbr mbr;
	uint64_t needed;

	if (source->read(source->disk, 0, &mbr, sizeof(mbr)) < 0)
		return no_table("cannot be read", err);
	if (!announces_gpt(&mbr))
		return 0;
	TRY(read_gpt(source, &header, &entries, err));
	TRY(count_needed_blocks(source, &header, entries, &needed, err));

	const uint64_t last = MAX(le64toh(header.other_block), le64toh(header.last_usable));

	*extent = (struct gpt_extent){
		needed * source->block_bytes,
		(MIN(last, UINT64_MAX / 2 / source->block_bytes) + 1) * source->block_bytes,
	};
	return 1;
}

int gpt_refit(const struct table_source *source, struct table_copy *copy, struct error *err)
{
	AUTO_FREE uint8_t *entries = NULL;
	struct gpt_header header;
	struct mbr mbr;

	if (source->read(source->disk, 0, &mbr, sizeof(mbr)) < 0)
		return no_table("cannot be read", err);
	TRY(read_gpt(source, &header, &entries, err));
	TRY(place_gpt(source, &header, entries, &mbr, copy, err));
	add_piece(copy, 0, &mbr, sizeof(mbr));
	return 0;
}

static bool is_extended(const struct mbr_entry *entry)
{
	return entry->type == 0x05 || entry->type == 0x0f || entry->type == 0x85;
}

static int add_mbr_entry(const struct table_source *source, const struct mbr_entry *entry, uint64_t base,
			 struct table_copy *copy, struct error *err)
{
	const uint64_t start = base + le32toh(entry->start);

	if (!entry->blocks)
		return 0;
	*list_add(&copy->partitions) = (struct partition){
		start * source->block_bytes,
		is_extended(entry)            ? PARTITION_CONTAINER
		: entry->type == MBR_TYPE_EFI ? PARTITION_EFI
					      : PARTITION_OTHER,
	};
	return check_room(source, start + le32toh(entry->blocks), err);
}

/* Each link of the chain holds one partition, and where the next link is. */
static int copy_logical(const struct table_source *source, uint64_t base, struct table_copy *copy,
			struct error *err)
{
	uint64_t block = base;

	for (int i = 0; i < MAX_LOGICAL_PARTITIONS; i++) {
		struct mbr link;

		if (source->read(source->disk, block * source->block_bytes, &link, sizeof(link)) < 0)
			return no_table("cannot be read", err);
		if (le16toh(link.signature) != MBR_SIGNATURE)
			return 0;
		TRY(check_room(source, block + 1, err));
		add_piece(copy, block * source->block_bytes, &link, sizeof(link));
		TRY(add_mbr_entry(source, &link.entries[0], block, copy, err));
		if (!is_extended(&link.entries[1]))
			return 0;
		block = base + le32toh(link.entries[1].start);
	}
	return no_table("has an endless chain of logical partitions", err);
}

static int copy_mbr(const struct table_source *source, struct mbr *mbr, struct table_copy *copy,
		    struct error *err)
{
	array_each (entry, mbr->entries) {
		TRY(add_mbr_entry(source, entry, 0, copy, err));
		if (entry->blocks && is_extended(entry))
			TRY(copy_logical(source, le32toh(entry->start), copy, err));
	}
	memcpy(mbr->id, source->random, sizeof(mbr->id));
	return 0;
}

int table_copy(const struct table_source *source, struct table_copy *copy, struct error *err)
{
	struct mbr mbr;

	if (source->read(source->disk, 0, &mbr, sizeof(mbr)) < 0)
		return no_table("cannot be read", err);
	if (le16toh(mbr.signature) != MBR_SIGNATURE)
		return no_table("is missing", err);
	TRY(announces_gpt(&mbr) ? copy_gpt(source, &mbr, copy, err) : copy_mbr(source, &mbr, copy, err));
	/* Without the rest of the boot loader it would hang the machine, and no other disk would boot. */
	memset(mbr.code, 0, sizeof(mbr.code));
	add_piece(copy, 0, &mbr, sizeof(mbr));
	return 0;
}

void table_copy_free(struct table_copy *copy)
{
	list_each (piece, &copy->pieces)
		free(piece->bytes);
	list_clear(&copy->pieces);
	list_clear(&copy->partitions);
}
