/* Superblocks 1.0, 1.1 and 1.2, which differ only in their place. */
#include "format/super_codec.h"

#define SECONDS_MASK ((UINT64_C(1) << 40) - 1)
#define FLAG_WRITE_MOSTLY 1
#define FLAG_FAILFAST 2
#define FEATURES_PPL (FEATURE_PPL | FEATURE_MULTIPLE_PPLS)
#define FEWEST_DATA_SECTORS 10

/* Little-endian throughout. */
struct stored {
	uint32_t magic;
	uint32_t major_version;
	uint32_t features;
	uint32_t padding;
	struct uuid uuid;
	char name[SUPER_NAME_BYTES];
	uint64_t created;
	uint32_t level;
	uint32_t layout;
	uint64_t used_sectors;
	uint32_t chunk_sectors;
	uint32_t disks;
	uint32_t bitmap_or_ppl; /* the bitmap's offset; or the PPL's offset, and above it its size */
	uint32_t new_level;
	uint64_t reshape_position;
	uint32_t delta_disks;
	uint32_t new_layout;
	uint32_t new_chunk_sectors;
	uint32_t offset_shift;

	uint64_t data_offset;
	uint64_t data_sectors;
	uint64_t super_offset;
	uint64_t recovery_or_tail;
	uint32_t number;
	uint32_t corrected_reads;
	struct uuid device_uuid;
	uint8_t flags;
	uint8_t bad_log_shift;
	uint16_t bad_log_sectors;
	uint32_t bad_log_offset;

	uint64_t updated;
	uint64_t events;
	uint64_t resync_offset;
	uint32_t checksum;
	uint32_t role_count;
	uint32_t logical_block_bytes;
	uint8_t reserved[28];

	uint16_t roles[MAX_MEMBERS];
};

ASSERT_OFFSET(struct stored, created, 64);
ASSERT_OFFSET(struct stored, bitmap_or_ppl, 96);
ASSERT_OFFSET(struct stored, data_offset, 128);
ASSERT_OFFSET(struct stored, flags, 184);
ASSERT_OFFSET(struct stored, updated, 192);
ASSERT_OFFSET(struct stored, checksum, 216);
ASSERT_OFFSET(struct stored, roles, 256);
_Static_assert(sizeof(struct stored) == SUPER_BYTES, "one block");

/* False if the block is no 1.x superblock. Version 0 has the same magic. */
static bool load(const uint8_t *raw, struct stored *disk)
{
	memcpy(disk, raw, sizeof(*disk));
	return le32toh(disk->magic) == SUPER_MAGIC && disk->major_version != 0;
}

static uint32_t checksum(const struct stored *disk)
{
	const size_t length =
		offsetof(struct stored, roles) + 2 * MIN(le32toh(disk->role_count), MAX_MEMBERS);
	uint32_t words[SUPER_BYTES / 4] = { 0 };
	uint64_t sum = 0;

	memcpy(words, disk, length);
	words[offsetof(struct stored, checksum) / 4] = 0;
	for (size_t i = 0; i < divide_up(length, 4); i++)
		sum += le32toh(words[i]);
	return fold_sum(sum);
}

static void read_array(const struct stored *disk, struct super *super)
{
	super->features = le32toh(disk->features);
	super->uuid = disk->uuid;
	memcpy(super->name, disk->name, strnlen(disk->name, sizeof(disk->name)));
	super->created = (int64_t)(le64toh(disk->created) & SECONDS_MASK);
	super->updated = (int64_t)(le64toh(disk->updated) & SECONDS_MASK);
	super->events = le64toh(disk->events);
	super->resync_offset = le64toh(disk->resync_offset);
	super->used_sectors = le64toh(disk->used_sectors);
	super->logical_block_bytes = le32toh(disk->logical_block_bytes);
	super->shape = super->new_shape = (struct shape){
		.level = (enum level)(int32_t)le32toh(disk->level),
		.layout = le32toh(disk->layout),
		.chunk_sectors = le32toh(disk->chunk_sectors),
		.disks = le32toh(disk->disks),
	};
	super->role_count = MIN(le32toh(disk->role_count), MAX_MEMBERS);
	for (uint32_t i = 0; i < super->role_count; i++)
		super->roles[i] = le16toh(disk->roles[i]);
}

static void read_member(const struct stored *disk, struct super *super)
{
	const uint32_t place = le32toh(disk->bitmap_or_ppl);

	super->device_uuid = disk->device_uuid;
	super->number = le32toh(disk->number);
	super->data_offset = super->new_data_offset = le64toh(disk->data_offset);
	super->data_sectors = le64toh(disk->data_sectors);
	if (super_role(super) == ROLE_JOURNAL)
		super->journal_tail = le64toh(disk->recovery_or_tail);
	else if (super->features & FEATURE_RECOVERY)
		super->recovery_offset = MIN(le64toh(disk->recovery_or_tail), super->data_sectors);
	super->corrected_reads = le32toh(disk->corrected_reads);
	super->write_mostly = disk->flags & FLAG_WRITE_MOSTLY;
	super->failfast = disk->flags & FLAG_FAILFAST;
	super->bad_log_offset = (int32_t)le32toh(disk->bad_log_offset);
	super->bad_log_sectors = le16toh(disk->bad_log_sectors);
	super->bad_log_shift = disk->bad_log_shift;
	if (super->features & FEATURES_PPL) {
		super->ppl_offset = (int16_t)(place & 0xffff);
		super->ppl_sectors = (uint16_t)(place >> 16);
	} else if (super->features & FEATURE_BITMAP) {
		super->bitmap_offset = (int32_t)place;
	}
}

static void read_reshape(const struct stored *disk, struct super *super)
{
	const struct shape new_shape = {
		.level = (enum level)(int32_t)le32toh(disk->new_level),
		.layout = le32toh(disk->new_layout),
		.chunk_sectors = le32toh(disk->new_chunk_sectors),
		.disks = le32toh(disk->disks),
	};

	super_set_reshape(super, new_shape, le32toh(disk->delta_disks));
	super->reshape_position = le64toh(disk->reshape_position);
	if (super->features & FEATURE_NEW_OFFSET)
		super->new_data_offset += (uint64_t)(int64_t)(int32_t)le32toh(disk->offset_shift);
}

static void read_fields(const struct stored *disk, struct super *super)
{
	read_array(disk, super);
	read_member(disk, super);
	if (super->features & FEATURE_RESHAPE)
		read_reshape(disk, super);
	super->checksum = le32toh(disk->checksum);
	super->expected_checksum = checksum(disk);
}

static enum super_verdict check_member(const struct super *super, struct strbuf *why)
{
	const uint64_t super_end =
		super->super_offset + (offsetof(struct stored, roles) + 2 * super->role_count) / 512;

	if (super->data_sectors < FEWEST_DATA_SECTORS)
		return damaged(why, "its data area is only %" PRIu64 " sectors", super->data_sectors);
	if (super->version == SUPER_1_0 ? super->data_sectors > super->super_offset
					: MIN(super->data_offset, super->new_data_offset) <
						  MAX(super_end, super->super_offset + 1))
		return damaged(why, "its data area overlaps the superblock");
	if ((super->features & FEATURE_RAID0_LAYOUT) && super->shape.level != LEVEL_RAID0)
		return damaged(why, "it records a raid0 layout for another level");
	if ((super->features & FEATURE_BITMAP) && !super->bitmap_offset)
		return damaged(why, "it has a bitmap, but no place for one");
	if ((super->features & FEATURES_PPL) && (!super->ppl_offset || super->ppl_sectors < 8))
		return damaged(why, "it has a PPL, but no place for one");
	if ((super->features & FEATURE_BAD_BLOCKS) && !super->bad_log_offset)
		return damaged(why, "it has bad blocks, but no log of them");
	if (super->bad_log_offset && (super->bad_log_sectors > 8 || super->bad_log_shift > 20))
		return damaged(why, "its bad-block log has an impossible size or unit");
	if (super->journal_tail > super->data_sectors)
		return damaged(why, "its journal's tail lies outside the journal");
	return SUPER_SOUND;
}

enum super_verdict super1_decode(struct super *super, struct strbuf *why)
{
	struct stored disk;

	if (!load(super->raw, &disk))
		return SUPER_ABSENT;
	read_fields(&disk, super);
	if (le32toh(disk.role_count) > MAX_MEMBERS)
		return damaged(why, "it lists %" PRIu32 " members, and %d is the most",
			       le32toh(disk.role_count), MAX_MEMBERS);
	if (super->checksum != super->expected_checksum)
		return damaged(why, "its checksum is %08" PRIx32 " and should be %08" PRIx32, super->checksum,
			       super->expected_checksum);
	if (le64toh(disk.super_offset) != super->super_offset)
		return SUPER_ABSENT;
	if (le32toh(disk.major_version) != 1)
		return damaged(why, "its version, %" PRIu32 ", is unknown", le32toh(disk.major_version));
	return check_member(super, why);
}

/* Here and below, a field that decoding reads only in part is left alone unless its value changed. */
static void write_array(const struct super *super, const struct super *before, struct stored *disk)
{
	disk->magic = htole32(SUPER_MAGIC);
	disk->major_version = htole32(1);
	disk->features = htole32(super->features);
	disk->uuid = super->uuid;
	if (!streq(super->name, before->name)) {
		memset(disk->name, 0, sizeof(disk->name));
		memcpy(disk->name, super->name, strnlen(super->name, sizeof(disk->name)));
	}
	if (super->created != before->created)
		disk->created = htole64((uint64_t)super->created & SECONDS_MASK);
	if (super->updated != before->updated)
		disk->updated = htole64((uint64_t)super->updated & SECONDS_MASK);
	disk->events = htole64(super->events);
	disk->resync_offset = htole64(super->resync_offset);
	disk->used_sectors = htole64(super->used_sectors);
	disk->logical_block_bytes = htole32(super->logical_block_bytes);
	disk->level = htole32((uint32_t)super->shape.level);
	disk->layout = htole32(super->shape.layout);
	disk->chunk_sectors = htole32(super->shape.chunk_sectors);
	disk->disks = htole32(super->shape.disks);
	disk->role_count = htole32(super->role_count);
	for (uint32_t i = 0; i < MIN(super->role_count, MAX_MEMBERS); i++)
		disk->roles[i] = htole16(super->roles[i]);
}

static void write_member(const struct super *super, const struct super *before, struct stored *disk)
{
	disk->device_uuid = super->device_uuid;
	disk->number = htole32(super->number);
	disk->super_offset = htole64(super->super_offset);
	disk->data_offset = htole64(super->data_offset);
	disk->data_sectors = htole64(super->data_sectors);
	if (super_role(super) == ROLE_JOURNAL)
		disk->recovery_or_tail = htole64(super->journal_tail);
	else if (super->recovery_offset != before->recovery_offset ||
		 (super->features & ~before->features & FEATURE_RECOVERY))
		disk->recovery_or_tail = htole64(super->recovery_offset);
	disk->corrected_reads = htole32(super->corrected_reads);
	disk->flags = (uint8_t)((disk->flags & ~(FLAG_WRITE_MOSTLY | FLAG_FAILFAST)) |
				(super->write_mostly ? FLAG_WRITE_MOSTLY : 0) |
				(super->failfast ? FLAG_FAILFAST : 0));
	disk->bad_log_offset = htole32((uint32_t)super->bad_log_offset);
	disk->bad_log_sectors = htole16(super->bad_log_sectors);
	disk->bad_log_shift = super->bad_log_shift;
	if (super->features & FEATURES_PPL)
		disk->bitmap_or_ppl =
			htole32((uint16_t)super->ppl_offset | (uint32_t)super->ppl_sectors << 16);
	else if ((super->features & FEATURE_BITMAP) || before->bitmap_offset || before->ppl_offset)
		disk->bitmap_or_ppl = htole32((uint32_t)super->bitmap_offset);
}

static void write_reshape(const struct super *super, const struct super *before, struct stored *disk)
{
	const struct shape *new_shape = &super->new_shape;

	if (!(before->features & FEATURE_RESHAPE) || !shape_equal(new_shape, &before->new_shape))
		disk->new_level = htole32((uint32_t)new_shape->level);
	disk->disks = htole32(new_shape->disks);
	disk->delta_disks = htole32(new_shape->disks - super->shape.disks);
	disk->new_layout = htole32(new_shape->layout);
	disk->new_chunk_sectors = htole32(new_shape->chunk_sectors);
	disk->reshape_position = htole64(super->reshape_position);
	if (super->features & FEATURE_NEW_OFFSET)
		disk->offset_shift = htole32((uint32_t)(super->new_data_offset - super->data_offset));
}

void super1_encode(const struct super *super, uint8_t block[SUPER_BYTES])
{
	struct super before = { 0 };
	struct stored disk;

	if (load(super->raw, &disk))
		read_fields(&disk, &before);
	else
		memset(&disk, 0, sizeof(disk));
	write_array(super, &before, &disk);
	write_member(super, &before, &disk);
	if (super->features & FEATURE_RESHAPE)
		write_reshape(super, &before, &disk);
	disk.checksum = htole32(checksum(&disk));
	memcpy(block, &disk, sizeof(disk));
}

bool super1_uses_padding(const struct super *super)
{
	static const struct stored blank;
	struct stored disk;

	return load(super->raw, &disk) &&
	       (disk.padding || memcmp(disk.reserved, blank.reserved, sizeof(disk.reserved)) != 0);
}
