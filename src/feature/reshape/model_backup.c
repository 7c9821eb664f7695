#include "reshape/model_backup.h"

#include "base/hash.h"
#include "base/units.h"

#define MDADM_MAGIC "md_backup_data-"
#define OUR_MAGIC "mdkeep"
#define OUR_VERSION 1
#define LARGEST_SECTOR (UINT64_MAX / SECTOR_BYTES / 4)

/* Little-endian. */
struct stored_section {
	uint64_t file_sector; /* the second counts from the first */
	uint64_t start;
	uint64_t length;
	uint32_t checksum; /* mdadm's, which guards nothing */
	uint32_t padding;
};

struct stored_shape {
	uint32_t level;
	uint32_t layout;
	uint32_t chunk_sectors;
	uint32_t disks;
};

struct stored {
	char magic[16]; /* ends in the number of sections */
	struct uuid uuid;
	uint64_t time;
	struct stored_section sections[BACKUP_SECTIONS];
	uint8_t padding[152];

	char our_magic[6];
	uint16_t version;
	struct stored_shape from;
	struct stored_shape to;
	uint64_t reach;
	uint64_t sums[BACKUP_SECTIONS];
	uint64_t hash; /* of all before it */
};

_Static_assert(offsetof(struct stored, sections[1].checksum) == 96 &&
		       offsetof(struct stored, our_magic) == 256,
	       "header");

static uint32_t mdadm_checksum(const struct stored *disk, const void *field)
{
	uint32_t sum = 0;

	for (const char *byte = (const char *)disk; byte < (const char *)field; byte++)
		sum = sum * 8 + (uint8_t)disk->magic[0];
	return htole32(sum);
}

static struct stored_shape store_shape(const struct shape *shape)
{
	return (struct stored_shape){ htole32((uint32_t)shape->level), htole32(shape->layout),
				      htole32(shape->chunk_sectors), htole32(shape->disks) };
}

static struct shape load_shape(const struct stored_shape *shape)
{
	return (struct shape){ (enum level)(int32_t)le32toh(shape->level), le32toh(shape->layout),
			       le32toh(shape->chunk_sectors), le32toh(shape->disks) };
}

void backup_encode(const struct backup_header *header, uint8_t block[BACKUP_HEADER_BYTES])
{
	struct stored disk = {
		.uuid = header->uuid,
		.time = htole64((uint64_t)header->time),
		.version = htole16(OUR_VERSION),
		.from = store_shape(&header->from),
		.to = store_shape(&header->to),
		.reach = htole64(header->reach),
	};

	memcpy(disk.magic, MDADM_MAGIC "2", sizeof(disk.magic));
	memcpy(disk.our_magic, OUR_MAGIC, sizeof(disk.our_magic));
	for (size_t i = 0; i < BACKUP_SECTIONS; i++) {
		const struct backup_section *section = &header->sections[i];

		disk.sections[i] = (struct stored_section){
			.file_sector =
				htole64(section->file_sector - (i ? header->sections[0].file_sector : 0)),
			.start = htole64(section->range.start),
			.length = htole64(section->range.length),
			.checksum = mdadm_checksum(&disk, &disk.sections[i].checksum),
		};
		disk.sums[i] = htole64(section->sum);
	}
	disk.hash = htole64(hash_of(&disk, offsetof(struct stored, hash)));
	memset(block, 0, BACKUP_HEADER_BYTES);
	memcpy(block, &disk, sizeof(disk));
}

int backup_decode(const uint8_t block[BACKUP_HEADER_BYTES], struct backup_header *header, struct error *err)
{
	struct stored disk;

	memcpy(&disk, block, sizeof(disk));

	const char count = disk.magic[sizeof(disk.magic) - 1];

	if (memcmp(disk.magic, MDADM_MAGIC, strlen(MDADM_MAGIC)) != 0 || (count != '1' && count != '2'))
		return error_refuse(err, "bad-backup", "it is not the backup of a reshape");
	*header = (struct backup_header){
		.uuid = disk.uuid,
		.time = (int64_t)le64toh(disk.time),
		.is_ours = memcmp(disk.our_magic, OUR_MAGIC, sizeof(disk.our_magic)) == 0,
		.from = load_shape(&disk.from),
		.to = load_shape(&disk.to),
		.reach = le64toh(disk.reach),
	};
	if (header->is_ours && le16toh(disk.version) > OUR_VERSION)
		return error_refuse(err, "bad-backup", "a later release of mdkeep wrote it");

	bool is_sound =
		!header->is_ours || le64toh(disk.hash) == hash_of(&disk, offsetof(struct stored, hash));

	for (size_t i = 0; i < (size_t)(count - '0'); i++) {
		const struct stored_section *stored = &disk.sections[i];
		struct backup_section *section = &header->sections[i];

		section->range = (struct extent){ le64toh(stored->start), le64toh(stored->length) };
		section->file_sector =
			le64toh(stored->file_sector) + (i ? header->sections[0].file_sector : 0);
		section->sum = le64toh(disk.sums[i]);
		is_sound &= stored->checksum == mdadm_checksum(&disk, &stored->checksum) &&
			    (section->range.start | section->range.length | section->file_sector) <=
				    LARGEST_SECTOR;
	}
	return is_sound ? 0 : error_refuse(err, "bad-backup", "its header is damaged");
}

/* It goes word by word, as the whole array may pass through. Each round is reversible, so hides no flaw. */
uint64_t backup_sum(uint64_t sum, const uint8_t *data, size_t length)
{
	for (size_t at = 0; at < length; at += sizeof(uint64_t)) {
		uint64_t word;

		memcpy(&word, data + at, sizeof(word));
		sum = (sum + le64toh(word) + 1) * UINT64_C(0x9e3779b97f4a7c15);
		sum ^= sum >> 32;
	}
	return sum;
}
