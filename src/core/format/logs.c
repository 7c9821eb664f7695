#include "format/logs.h"

#include "format/crc32.h"

/* A bad-block entry is a start above a length of this many bits. */
#define LENGTH_BITS 10
#define LONGEST_BAD_RUN 512
#define END_OF_LOG UINT64_MAX
#define LARGEST_BAD_SECTOR (UINT64_C(1) << 53)

#define PPL_MOST_ENTRIES 148
#define JOURNAL_MAGIC UINT32_C(0x6433c509)
#define JOURNAL_VERSION 1

/* All are little-endian. */
struct ppl_entry {
	uint64_t data_sector;
	uint32_t parity_bytes;
	uint32_t data_bytes;
	uint32_t parity_slot;
	uint32_t checksum;
};

struct ppl_header {
	uint8_t ones[512];
	uint32_t signature;
	uint32_t padding;
	uint64_t generation;
	uint32_t entry_count;
	uint32_t checksum;
	struct ppl_entry entries[PPL_MOST_ENTRIES];
	uint8_t unused[8];
};

struct journal_block {
	uint32_t magic;
	uint32_t checksum;
	uint8_t version;
	uint8_t padding[3];
	uint32_t used_bytes;
	uint64_t sequence;
	uint64_t position;
	uint8_t payload[4064];
};

enum {
	PAYLOAD_DATA,
	PAYLOAD_PARITY,
	PAYLOAD_FLUSH
};

/* A checksum follows for each block. A flush ends after its size, which counts the bytes that follow. */
struct journal_payload {
	uint16_t type;
	uint16_t flags;
	uint32_t size;
	uint64_t sector;
};

_Static_assert(sizeof(struct ppl_header) == LOG_BLOCK_BYTES && offsetof(struct ppl_header, checksum) == 532,
	       "PPL");
_Static_assert(sizeof(struct journal_block) == LOG_BLOCK_BYTES &&
		       offsetof(struct journal_block, payload) == 32,
	       "journal");

static int compare_extents(const void *left, const void *right)
{
	return COMPARE(((const struct extent *)left)->start, ((const struct extent *)right)->start);
}

void extents_sort(extent_list *extents)
{
	list_sort(extents, compare_extents);
}

uint64_t extents_sectors(const extent_list *extents)
{
	return list_sum(uint64_t, extent, extents, extent->length);
}

void extents_free(extent_list *extents)
{
	list_clear(extents);
}

static size_t bad_log_capacity(const struct super *super)
{
	return super->bad_log_offset
		       ? MIN((size_t)super->bad_log_sectors * 512, LOG_BLOCK_BYTES) / sizeof(uint64_t)
		       : 0;
}

int bad_log_decode(const struct super *super, const uint8_t block[LOG_BLOCK_BYTES], extent_list *bad,
		   struct error *err)
{
	/* Without the feature, the kernel does not read the log, which may hold anything. */
	const size_t capacity = super->features & FEATURE_BAD_BLOCKS ? bad_log_capacity(super) : 0;

	for (size_t i = 0; i < capacity; i++) {
		uint64_t entry;

		memcpy(&entry, block + i * sizeof(entry), sizeof(entry));
		entry = le64toh(entry);
		if (entry == END_OF_LOG)
			break;

		const uint64_t start = entry >> LENGTH_BITS, length = entry % (1 << LENGTH_BITS);

		if (!length || super->bad_log_shift > 32 ||
		    start >= LARGEST_BAD_SECTOR >> super->bad_log_shift)
			return error_fail(err, "bad-log", "entry %zu of the bad-block log is damaged", i);
		*list_add(bad) =
			(struct extent){ start << super->bad_log_shift, length << super->bad_log_shift };
	}
	return 0;
}

int bad_log_encode(const struct super *super, const extent_list *bad, uint8_t block[LOG_BLOCK_BYTES],
		   struct error *err)
{
	const uint64_t unit = UINT64_C(1) << MIN(super->bad_log_shift, 32);
	size_t count = 0;

	memset(block, 0xff, LOG_BLOCK_BYTES);
	list_each (extent, bad) {
		if (extent->start >= LARGEST_BAD_SECTOR ||
		    extent->length > LARGEST_BAD_SECTOR - extent->start)
			return error_refuse(err, "bad-log", "sector %" PRIu64 " is beyond any disk",
					    extent->start);

		const uint64_t end = extent->length ? divide_up(extent->start + extent->length, unit) : 0;

		for (uint64_t start = extent->start / unit; start < end; start += LONGEST_BAD_RUN) {
			const uint64_t entry =
				htole64(start << LENGTH_BITS | MIN(end - start, LONGEST_BAD_RUN));

			if (count == bad_log_capacity(super))
				return error_refuse(err, "bad-log-full",
						    "the bad-block log holds only %zu entries", count);
			memcpy(block + count++ * sizeof(entry), &entry, sizeof(entry));
		}
	}
	return 0;
}

static uint32_t uuid_crc(const struct super *super)
{
	const struct uuid uuid = super_kernel_uuid(super);

	return crc32c(UINT32_MAX, uuid.bytes, sizeof(uuid.bytes));
}

static uint32_t ppl_checksum(struct ppl_header header)
{
	header.checksum = 0;
	return htole32(~crc32c(UINT32_MAX, &header, sizeof(header)));
}

void ppl_build_signed(uint32_t signature, uint8_t block[LOG_BLOCK_BYTES])
{
	struct ppl_header header = { .signature = htole32(signature) };

	memset(header.ones, 0xff, sizeof(header.ones));
	header.checksum = ppl_checksum(header);
	memcpy(block, &header, sizeof(header));
}

void ppl_build_empty(const struct super *super, uint8_t block[LOG_BLOCK_BYTES])
{
	ppl_build_signed(~uuid_crc(super), block);
}

uint32_t ppl_read_signature(const uint8_t block[LOG_BLOCK_BYTES])
{
	struct ppl_header header;

	memcpy(&header, block, sizeof(header));
	return le32toh(header.signature);
}

int ppl_decode_signed(uint32_t signature, const uint8_t block[LOG_BLOCK_BYTES], uint32_t *entries,
		      struct error *err)
{
	struct ppl_header header;

	memcpy(&header, block, sizeof(header));
	if (header.checksum != ppl_checksum(header) || le32toh(header.entry_count) > PPL_MOST_ENTRIES)
		return error_fail(err, "bad-ppl", "the header of the PPL is damaged");
	if (le32toh(header.signature) != signature)
		return error_fail(err, "bad-ppl", "the PPL belongs to another array");
	*entries = le32toh(header.entry_count);
	return 0;
}

int ppl_decode(const struct super *super, const uint8_t block[LOG_BLOCK_BYTES], uint32_t *entries,
	       struct error *err)
{
	return ppl_decode_signed(~uuid_crc(super), block, entries, err);
}

struct ppl_link ppl_follow(const uint8_t block[LOG_BLOCK_BYTES])
{
	struct ppl_header header;
	struct ppl_link link = { .sectors = LOG_BLOCK_SECTORS };

	memcpy(&header, block, sizeof(header));
	link.generation = le64toh(header.generation);
	for (uint32_t i = 0; i < le32toh(header.entry_count); i++)
		link.sectors += le32toh(header.entries[i].parity_bytes) / 512;
	return link;
}

void ppl_void_entries(uint8_t block[LOG_BLOCK_BYTES])
{
	struct ppl_header header;

	memcpy(&header, block, sizeof(header));
	for (uint32_t i = 0; i < le32toh(header.entry_count); i++)
		header.entries[i].data_bytes = 0;
	header.checksum = ppl_checksum(header);
	memcpy(block, &header, sizeof(header));
}

static uint32_t journal_checksum(const struct super *super, struct journal_block block)
{
	block.checksum = 0;
	return htole32(crc32c(uuid_crc(super), &block, sizeof(block)));
}

void journal_build_empty(const struct super *super, uint64_t sequence, uint8_t block[LOG_BLOCK_BYTES])
{
	struct journal_block first = {
		.magic = htole32(JOURNAL_MAGIC),
		.version = JOURNAL_VERSION,
		.used_bytes = htole32(offsetof(struct journal_block, payload)),
		.sequence = htole64(sequence),
	};

	first.checksum = journal_checksum(super, first);
	memcpy(block, &first, sizeof(first));
}

int journal_decode(const struct super *super, const uint8_t block[LOG_BLOCK_BYTES], uint64_t *sequence,
		   struct error *err)
{
	struct journal_block tail;

	memcpy(&tail, block, sizeof(tail));
	if (le32toh(tail.magic) != JOURNAL_MAGIC || tail.version != JOURNAL_VERSION)
		return error_fail(err, "bad-journal", "there is no journal block at the journal's tail");
	if (tail.checksum != journal_checksum(super, tail) || le64toh(tail.position) != super->journal_tail ||
	    le32toh(tail.used_bytes) > LOG_BLOCK_BYTES)
		return error_fail(err, "bad-journal", "the journal is damaged, or belongs to another array");
	*sequence = le64toh(tail.sequence);
	return 0;
}

uint32_t journal_block_checksum(const struct super *super, const uint8_t block[LOG_BLOCK_BYTES])
{
	return crc32c(uuid_crc(super), block, LOG_BLOCK_BYTES);
}

uint64_t journal_read_parities(const uint8_t block[LOG_BLOCK_BYTES], logged_parity_list *parities)
{
	struct journal_block meta;
	struct journal_payload payload;
	uint64_t sectors = LOG_BLOCK_SECTORS;

	memcpy(&meta, block, sizeof(meta));
	for (uint64_t at = offsetof(struct journal_block, payload), end = le32toh(meta.used_bytes);
	     at + sizeof(payload) <= end;) {
		memcpy(&payload, block + at, sizeof(payload));

		const uint64_t size = le32toh(payload.size), checksums = at + sizeof(payload);

		if (le16toh(payload.type) == PAYLOAD_FLUSH) {
			at += offsetof(struct journal_payload, sector) + size;
			continue;
		}
		at = checksums + size / LOG_BLOCK_SECTORS * sizeof(uint32_t);
		sectors += size;
		if (le16toh(payload.type) != PAYLOAD_PARITY || at > end)
			continue;

		struct logged_parity *parity = list_add(parities);

		parity->sector = le64toh(payload.sector);
		memcpy(parity->checksums, block + checksums,
		       (size_t)MIN(at - checksums, sizeof(parity->checksums)));
		array_each (checksum, parity->checksums)
			*checksum = le32toh(*checksum);
	}
	return sectors;
}
