/* Superblock 0.90, which is in the byte order of the machine that wrote it. */
#include "format/super_codec.h"

#include <byteswap.h>

#define MINOR_STEADY 90
#define MINOR_RESHAPING 91
#define BITMAP_OFFSET 8
/* The size field counts KiB in 32 bits. */
#define LARGEST_USED_SECTORS (2 * (uint64_t)UINT32_MAX)

enum array_state {
	STATE_CLEAN = 1 << 0,
	STATE_BITMAP = 1 << 8,
};

enum member_state {
	MEMBER_FAULTY = 1 << 0,
	MEMBER_ACTIVE = 1 << 1,
	MEMBER_SYNC = 1 << 2,
	MEMBER_REMOVED = 1 << 3,
	MEMBER_WRITE_MOSTLY = 1 << 9,
	MEMBER_FAILFAST = 1 << 10,
	MEMBER_OPTIONS = MEMBER_WRITE_MOSTLY | MEMBER_FAILFAST,
};

struct descriptor {
	uint32_t number;
	uint32_t major;
	uint32_t minor;
	uint32_t slot;
	uint32_t state;
	uint32_t reserved[27];
};

struct stored {
	uint32_t magic;
	uint32_t major_version;
	uint32_t minor_version;
	uint32_t unused[2];
	uint32_t uuid_head;
	uint32_t created;
	uint32_t level;
	uint32_t used_kib;
	uint32_t member_count;
	uint32_t disks;
	uint32_t preferred_minor;
	uint32_t not_persistent;
	uint32_t uuid_tail[3];
	uint32_t constant_reserved[16];

	uint32_t updated;
	uint32_t state;
	uint32_t active_count;
	uint32_t working_count;
	uint32_t failed_count;
	uint32_t spare_count;
	uint32_t checksum;
	uint64_t events;
	uint64_t checkpoint_events;
	uint32_t checkpoint;
	uint64_t reshape_position;
	uint32_t new_level;
	uint32_t delta_disks;
	uint32_t new_layout;
	uint32_t new_chunk_bytes;
	uint32_t state_reserved[14];

	uint32_t layout;
	uint32_t chunk_bytes;
	uint32_t level_reserved[62];

	struct descriptor members[SUPER_0_90_MAX_MEMBERS];
	struct descriptor self;
} __attribute__((packed, aligned(4)));

ASSERT_OFFSET(struct stored, uuid_tail, 52);
ASSERT_OFFSET(struct stored, updated, 128);
ASSERT_OFFSET(struct stored, events, 156);
ASSERT_OFFSET(struct stored, reshape_position, 176);
ASSERT_OFFSET(struct stored, layout, 256);
ASSERT_OFFSET(struct stored, members, 512);
ASSERT_OFFSET(struct stored, self, 3968);
_Static_assert(sizeof(struct stored) == SUPER_BYTES, "one block");

static void swap_byte_order(struct stored *disk)
{
	const struct stored original = *disk;
	uint32_t words[SUPER_BYTES / 4];

	memcpy(words, disk, sizeof(words));
	array_each (word, words)
		*word = bswap_32(*word);
	memcpy(disk, words, sizeof(words));
	disk->events = bswap_64(original.events);
	disk->checkpoint_events = bswap_64(original.checkpoint_events);
	disk->reshape_position = bswap_64(original.reshape_position);
}

/* Gives the block in our byte order. False if it is no 0.90 superblock; version 1 has the same magic. */
static bool load(const uint8_t *raw, struct stored *disk, bool *is_foreign)
{
	memcpy(disk, raw, sizeof(*disk));
	*is_foreign = disk->magic == bswap_32(SUPER_MAGIC);
	if (disk->major_version == htole32(1))
		return false;
	if (*is_foreign)
		swap_byte_order(disk);
	return disk->magic == SUPER_MAGIC;
}

static uint32_t checksum(const struct stored *disk)
{
	uint32_t words[SUPER_BYTES / 4];
	uint64_t sum = 0;

	memcpy(words, disk, sizeof(words));
	array_each (word, words)
		sum += *word;
	return fold_sum(sum - disk->checksum);
}

/* Some architectures once stored a narrower sum, so the kernel compares only this much. */
static uint32_t fold_to_16_bits(uint32_t sum)
{
	sum = (sum & 0xffff) + (sum >> 16);
	return (sum & 0xffff) + (sum >> 16);
}

static uint16_t described_role(const struct descriptor *member)
{
	if (member->state & (MEMBER_FAULTY | MEMBER_REMOVED))
		return ROLE_FAULTY;
	return member->state & MEMBER_SYNC ? (uint16_t)MIN(member->slot, MAX_MEMBERS) : ROLE_SPARE;
}

/* Only during a reshape is a member that is being filled given its slot. It is whole up to the position. */
static bool is_filling(const struct super *super, const struct descriptor *member)
{
	const uint32_t states = MEMBER_FAULTY | MEMBER_REMOVED | MEMBER_ACTIVE | MEMBER_SYNC;

	return (super->features & FEATURE_RESHAPE) && (member->state & states) == MEMBER_ACTIVE &&
	       member->slot < SUPER_0_90_MAX_MEMBERS;
}

static void read_members(const struct stored *disk, struct super *super)
{
	super->number = disk->self.number;
	for (uint32_t i = 0; i < SUPER_0_90_MAX_MEMBERS; i++) {
		const struct descriptor member = disk->members[i];

		super->roles[i] =
			is_filling(super, &member) ? (uint16_t)member.slot : described_role(&member);
		if (i == super->number && is_filling(super, &member)) {
			const uint32_t parity = super->shape.level == LEVEL_RAID6 ? 2 : 1;

			super->features |= FEATURE_RECOVERY;
			super->recovery_offset =
				super->reshape_position / (MAX(disk->disks, parity + 1) - parity);
		}
		if (member.number || member.state || i == super->number)
			super->role_count = i + 1;
		if (i == super->number) {
			super->write_mostly = member.state & MEMBER_WRITE_MOSTLY;
			super->failfast = member.state & MEMBER_FAILFAST;
		}
	}
}

static void read_fields(const struct stored *disk, struct super *super)
{
	const uint32_t uuid[] = { htobe32(disk->uuid_head), htobe32(disk->uuid_tail[0]),
				  htobe32(disk->uuid_tail[1]), htobe32(disk->uuid_tail[2]) };

	memcpy(super->uuid.bytes, uuid, sizeof(uuid));
	super->preferred_minor = disk->preferred_minor;
	super->created = disk->created;
	super->updated = disk->updated;
	super->events = disk->events;
	if (disk->state & STATE_CLEAN)
		super->resync_offset = RESYNC_DONE;
	else if (disk->checkpoint_events == disk->events)
		super->resync_offset = disk->checkpoint;
	super->used_sectors = 2 * (uint64_t)disk->used_kib;
	super->shape = super->new_shape = (struct shape){ (enum level)(int32_t)disk->level, disk->layout,
							  disk->chunk_bytes / 512, disk->disks };
	if (disk->minor_version == MINOR_RESHAPING) {
		super->features |= FEATURE_RESHAPE;
		super->reshape_position = disk->reshape_position;
		super_set_reshape(super,
				  (struct shape){ (enum level)(int32_t)disk->new_level, disk->new_layout,
						  disk->new_chunk_bytes / 512, disk->disks },
				  disk->delta_disks);
	}
	if (disk->state & STATE_BITMAP) {
		super->features |= FEATURE_BITMAP;
		super->bitmap_offset = BITMAP_OFFSET;
	}
	super->data_sectors = super->shape.level >= LEVEL_RAID1
				      ? MIN(super->super_offset, LARGEST_USED_SECTORS)
				      : super->super_offset;
	read_members(disk, super);
	super->checksum = disk->checksum;
	super->expected_checksum = checksum(disk);
}

enum super_verdict super090_decode(struct super *super, struct strbuf *why)
{
	struct stored disk;

	if (!load(super->raw, &disk, &super->foreign_endian))
		return SUPER_ABSENT;
	read_fields(&disk, super);
	if (fold_to_16_bits(super->checksum) != fold_to_16_bits(super->expected_checksum))
		return damaged(why, "its checksum is %08" PRIx32 " and should be %08" PRIx32, super->checksum,
			       super->expected_checksum);
	if (disk.major_version != 0 ||
	    (disk.minor_version != MINOR_STEADY && disk.minor_version != MINOR_RESHAPING))
		return damaged(why, "its version, %" PRIu32 ".%" PRIu32 ", is unknown", disk.major_version,
			       disk.minor_version);
	if (super_slots(super) > SUPER_0_90_MAX_MEMBERS || super->number >= SUPER_0_90_MAX_MEMBERS)
		return damaged(why, "it counts more than the %d members that 0.90 allows",
			       SUPER_0_90_MAX_MEMBERS);
	if (disk.chunk_bytes % 512 || (disk.minor_version == MINOR_RESHAPING && disk.new_chunk_bytes % 512))
		return damaged(why, "its chunk is not a whole number of sectors");
	return SUPER_SOUND;
}

static struct descriptor describe(const struct super *super, uint32_t number, struct descriptor member)
{
	const uint16_t role = number < super->role_count ? super->roles[number] : ROLE_SPARE;
	const bool is_empty_slot = number < super_slots(super) && number != super->number;

	member.number = number;
	member.slot = role_is_slot(role) ? role : number;
	member.state &= MEMBER_OPTIONS;
	if (role_is_slot(role))
		member.state |= MEMBER_ACTIVE | MEMBER_SYNC;
	else if (is_empty_slot)
		member.state |= MEMBER_FAULTY | MEMBER_REMOVED;
	else if (role == ROLE_FAULTY)
		member.state |= MEMBER_FAULTY;
	return member;
}

static void count_members(uint32_t described, struct stored *disk)
{
	disk->member_count = disk->active_count = disk->failed_count = disk->spare_count = 0;
	for (uint32_t i = 0; i < described; i++) {
		const uint32_t state = disk->members[i].state;

		disk->member_count += !(state & MEMBER_REMOVED);
		if (state & (MEMBER_FAULTY | MEMBER_REMOVED))
			disk->failed_count++;
		else if (state & MEMBER_ACTIVE)
			disk->active_count++;
		else
			disk->spare_count++;
	}
	disk->working_count = disk->active_count + disk->spare_count;
}

static void write_members(const struct super *super, const struct super *before, struct stored *disk)
{
	const uint32_t number = MIN(super->number, SUPER_0_90_MAX_MEMBERS - 1);
	const uint32_t count = MIN(MAX(super->role_count, number + 1), SUPER_0_90_MAX_MEMBERS);
	bool changed = super->number != before->number || super->write_mostly != before->write_mostly ||
		       super->failfast != before->failfast;

	const bool is_filled = (before->features & FEATURE_RECOVERY) && super->number == before->number &&
			       !(super->features & (FEATURE_RECOVERY | FEATURE_RESHAPE));

	for (uint32_t i = 0; i < count; i++)
		if (i >= before->role_count || super->roles[i] != before->roles[i] ||
		    (i == number && is_filled)) {
			disk->members[i] = describe(super, i, disk->members[i]);
			changed = true;
		}
	if (!changed)
		return;
	disk->members[number].number = number;
	disk->members[number].state &= ~(uint32_t)MEMBER_OPTIONS;
	disk->members[number].state |=
		(super->write_mostly ? MEMBER_WRITE_MOSTLY : 0) | (super->failfast ? MEMBER_FAILFAST : 0);
	disk->self = disk->members[number];
	count_members(count, disk);
}

static void write_state(const struct super *super, const struct super *before, struct stored *disk)
{
	disk->updated = (uint32_t)super->updated;
	disk->events = super->events;
	disk->state &= ~(uint32_t)(STATE_CLEAN | STATE_BITMAP);
	disk->state |= (super->resync_offset == RESYNC_DONE ? STATE_CLEAN : 0) |
		       (super->features & FEATURE_BITMAP ? STATE_BITMAP : 0);
	if (super->resync_offset != before->resync_offset || super->events != before->events) {
		disk->checkpoint_events = super->events;
		disk->checkpoint = (uint32_t)MIN(super->resync_offset, UINT32_MAX);
	}
	if (!(super->features & FEATURE_RESHAPE))
		return;
	if (!(before->features & FEATURE_RESHAPE) || !shape_equal(&super->new_shape, &before->new_shape))
		disk->new_level = (uint32_t)super->new_shape.level;
	disk->minor_version = MINOR_RESHAPING;
	disk->reshape_position = super->reshape_position;
	disk->disks = super->new_shape.disks;
	disk->delta_disks = super->new_shape.disks - super->shape.disks;
	disk->new_layout = super->new_shape.layout;
	disk->new_chunk_bytes = super->new_shape.chunk_sectors * 512;
}

static void write_constants(const struct super *super, struct stored *disk)
{
	uint32_t uuid[4];

	memcpy(uuid, super->uuid.bytes, sizeof(uuid));
	disk->uuid_head = be32toh(uuid[0]);
	for (size_t i = 0; i < 3; i++)
		disk->uuid_tail[i] = be32toh(uuid[i + 1]);
	disk->magic = SUPER_MAGIC;
	disk->major_version = 0;
	disk->minor_version = MINOR_STEADY;
	disk->created = (uint32_t)super->created;
	disk->preferred_minor = super->preferred_minor;
	disk->used_kib = (uint32_t)(MIN(super->used_sectors, LARGEST_USED_SECTORS) / 2);
	disk->level = (uint32_t)super->shape.level;
	disk->layout = super->shape.layout;
	disk->chunk_bytes = super->shape.chunk_sectors * 512;
	disk->disks = super->shape.disks;
}

void super090_encode(const struct super *super, uint8_t block[SUPER_BYTES])
{
	struct super before = { 0 };
	struct stored disk, original;

	if (load(super->raw, &original, &before.foreign_endian))
		read_fields(&original, &before);
	else
		memset(&original, 0, sizeof(original));
	disk = original;
	write_constants(super, &disk);
	write_state(super, &before, &disk);
	write_members(super, &before, &disk);
	if (memcmp(&disk, &original, sizeof(disk)) != 0 ||
	    fold_to_16_bits(disk.checksum) != fold_to_16_bits(checksum(&disk)))
		disk.checksum = checksum(&disk);
	if (super->foreign_endian)
		swap_byte_order(&disk);
	memcpy(block, &disk, sizeof(disk));
}
