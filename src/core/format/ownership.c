#include "format/ownership.h"

#include "base/text.h"
#include "base/units.h"
#include "format/crc32.h"

#include <endian.h>

#define MAGIC "mdkeep-ownership"
#define VERSION 1
#define SECTOR_COUNT (OWNERSHIP_BYTES / SECTOR_BYTES)
#define SECTOR_DATA_BYTES (SECTOR_BYTES - sizeof(uint32_t))

/* Little-endian. A later version may only add fields, since hosts are not upgraded together. */
struct head {
	char magic[16];
	uint32_t version;
	uint32_t state;
	struct uuid device;
	uint64_t epoch;
	uint64_t token;
	uint64_t beat;
	uint64_t time;
	char host[HOST_NAME_BYTES - 1];
	uint32_t notes_checksum;
	uint32_t unused;
};

_Static_assert(offsetof(struct head, notes_checksum) == 136, "as in docs/internals/formats.md");
_Static_assert(OWNERSHIP_NOTES_BYTES == (SECTOR_COUNT - 1) * SECTOR_DATA_BYTES, "the other sectors");

static uint32_t checksum_of(const char *notes)
{
	return htole32(crc32c(UINT32_MAX, notes, strlen(notes)));
}

/*
 * A sector that ends in its own CRC has the CRC of a sector of zeros. So dm-integrity's checksum of the block
 * never changes, and a host can write the block without opening that.
 */
static void end_with_checksum(uint8_t *sector)
{
	const uint32_t checksum = htole32(crc32c(0, sector, SECTOR_DATA_BYTES));

	memcpy(sector + SECTOR_DATA_BYTES, &checksum, sizeof(checksum));
}

void ownership_encode(const struct ownership *ownership, const struct uuid *device,
		      uint8_t block[OWNERSHIP_BYTES])
{
	char notes[OWNERSHIP_NOTES_BYTES] = { 0 };
	struct head head = {
		.version = htole32(VERSION),
		.state = htole32(ownership->state),
		.device = *device,
		.epoch = htole64(ownership->epoch),
		.token = htole64(ownership->token),
		.beat = htole64(ownership->beat),
		.time = htole64((uint64_t)ownership->time),
		.notes_checksum = checksum_of(ownership->notes),
	};

	memcpy(head.magic, MAGIC, sizeof(head.magic));
	memcpy(head.host, ownership->host, strnlen(ownership->host, sizeof(head.host)));
	memcpy(notes, ownership->notes, strnlen(ownership->notes, sizeof(notes)));
	memset(block, 0, OWNERSHIP_BYTES);
	memcpy(block, &head, sizeof(head));
	for (size_t i = 0; i < SECTOR_COUNT; i++) {
		if (i)
			memcpy(block + i * SECTOR_BYTES, notes + (i - 1) * SECTOR_DATA_BYTES,
			       SECTOR_DATA_BYTES);
		end_with_checksum(block + i * SECTOR_BYTES);
	}
}

static bool has_head(const uint8_t *block)
{
	return memcmp(block, MAGIC, strlen(MAGIC)) == 0 && crc32c(0, block, SECTOR_BYTES) == 0;
}

bool ownership_decode(const uint8_t block[OWNERSHIP_BYTES], const struct uuid *device,
		      struct ownership *ownership)
{
	struct head head;

	memcpy(&head, block, sizeof(head));
	if (!has_head(block) || !uuid_equal(&head.device, device))
		return false;
	*ownership = (struct ownership){
		.state = le32toh(head.state) <= OWNERSHIP_FREE ? le32toh(head.state) : OWNERSHIP_HELD,
		.epoch = le64toh(head.epoch) & INT64_MAX,
		.token = le64toh(head.token),
		.beat = le64toh(head.beat),
		.time = (int64_t)(le64toh(head.time) & UINT32_MAX),
	};
	memcpy(ownership->host, head.host, sizeof(head.host));
	for (size_t i = 1; i < SECTOR_COUNT; i++)
		memcpy(ownership->notes + (i - 1) * SECTOR_DATA_BYTES, block + i * SECTOR_BYTES,
		       SECTOR_DATA_BYTES);
	if (checksum_of(ownership->notes) != head.notes_checksum)
		ownership->notes[0] = '\0';
	return true;
}

bool ownership_may_replace(const uint8_t block[OWNERSHIP_BYTES])
{
	return has_head(block) || bytes_are_all(block, OWNERSHIP_BYTES, 0);
}

bool ownership_is_later(const struct ownership *a, const struct ownership *b)
{
	return (COMPARE(a->epoch, b->epoch) ?: COMPARE(a->state, b->state) ?: COMPARE(a->beat, b->beat)) > 0;
}

bool ownership_is_same(const struct ownership *a, const struct ownership *b)
{
	return a->state == b->state && a->epoch == b->epoch && a->token == b->token && a->beat == b->beat;
}
