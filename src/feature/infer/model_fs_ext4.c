/* The marks in ext2, ext3 and ext4. The numbers are byte offsets in their little-endian structures. */
#include "format/crc32.h"
#include "infer/model_fs_walk.h"

#define SUPER_OFFSET 1024
#define SUPER_MAGIC 0xef53
#define EXTENT_MAGIC 0xf30a
#define JOURNAL_MAGIC 0xc03b3998
#define JOURNAL_INODE 8
#define FIRST_FILE_INODE 11
#define DIRECT_BLOCKS 12

#define COMPAT_RESIZE_INODE 0x10
#define INCOMPAT_64BIT 0x80
#define INCOMPAT_CHECKSUM_SEED 0x2000
#define RO_COMPAT_CHECKSUMS 0x400
#define GROUP_NO_BLOCK_BITMAP 2
#define INODE_HAS_EXTENTS 0x80000
#define INODE_HAS_INLINE_DATA 0x10000000

#define JOURNAL_64BIT 0x2
#define JOURNAL_CHECKSUMS_V2 0x8
#define JOURNAL_CHECKSUMS_V3 0x10
#define JOURNAL_DESCRIPTOR 1
#define JOURNAL_COMMIT 2
#define TAG_SAME_UUID 0x2
#define TAG_LAST 0x8

#define MOST_REPLAYED_RECORDS 1024
#define MOST_GROUPS 48
#define MOST_BITMAPS 16
#define MOST_INODE_BLOCKS 96
#define MOST_FILES 320

struct group {
	uint64_t number;
	uint64_t block_bitmap; /* 0 if it has none yet */
	uint64_t bitmap_checksum;
	uint64_t inode_table;
	uint64_t inode_blocks; /* in use */
};

struct ext4 {
	const struct fs_volume *volume;
	const uint8_t *super;
	uint32_t block_bytes;
	uint32_t inode_bytes;
	uint32_t descriptor_bytes;
	uint64_t blocks;
	uint64_t first_block;
	uint64_t group_blocks;
	uint64_t group_inodes;
	uint64_t group_count;
	bool has_checksums;
	uint32_t seed;
	struct group groups[MOST_GROUPS];
	size_t groups_found;
};

static uint64_t le16(const uint8_t *bytes)
{
	return little_endian(bytes, 2);
}

static uint64_t le32(const uint8_t *bytes)
{
	return little_endian(bytes, 4);
}

bool ext4_starts(const uint8_t *first)
{
	const uint8_t *super = first + SUPER_OFFSET;

	return le16(super + 56) == SUPER_MAGIC && le16(super + 90) == 0 && le32(super + 24) <= 6 &&
	       le32(super + 20) <= 1 && le32(super + 32) && le32(super + 40);
}

static bool seek(const struct ext4 *fs, uint64_t block, size_t length,
		 bool (*test)(const struct fs_mark *, const uint8_t *), uint64_t expected, uint8_t *bytes)
{
	return block < fs->blocks && volume_seek(fs->volume,
						 (struct fs_mark){ block * fs->block_bytes, length,
								   FS_MARK_CERTAIN, test, fs, expected },
						 bytes);
}

static uint32_t add_number(uint32_t crc, uint64_t number)
{
	const uint32_t stored = htole32((uint32_t)number);

	return crc32c(crc, &stored, sizeof(stored));
}

static bool is_backup_super(const struct fs_mark *fs_mark, const uint8_t *bytes)
{
	const struct ext4 *fs = fs_mark->context;

	return le16(bytes + 56) == SUPER_MAGIC && le16(bytes + 90) == fs_mark->expected &&
	       memcmp(bytes + 104, fs->super + 104, 16) == 0;
}

static void seek_backup_supers(const struct ext4 *fs)
{
	static const uint16_t groups[] = { 1,   3,   5,   7,   9,   25,   27,   49,   81,
					   125, 243, 343, 625, 729, 2187, 2401, 3125, 6561 };

	array_each (group, groups)
		seek(fs, fs->first_block + *group * fs->group_blocks, 128, is_backup_super, *group, NULL);
}

static bool starts_with_number(const struct fs_mark *fs_mark, const uint8_t *bytes)
{
	return le32(bytes) == fs_mark->expected;
}

/* Each block kept for growing the descriptor table lists its own backups. */
static void seek_reserved_blocks(const struct ext4 *fs)
{
	const uint64_t first =
		fs->first_block + 1 + divide_up(fs->group_count * fs->descriptor_bytes, fs->block_bytes);

	if (fs->group_count > 1 && (le32(fs->super + 92) & COMPAT_RESIZE_INODE))
		spread_each (i, le16(fs->super + 206), 24)
			seek(fs, first + i, 4, starts_with_number, first + i + fs->group_blocks, NULL);
}

static uint64_t descriptor_block(const struct ext4 *fs, const uint8_t *descriptor, size_t offset)
{
	return le32(descriptor + offset) |
	       (fs->descriptor_bytes >= 64 ? le32(descriptor + 32 + offset) << 32 : 0);
}

static bool is_descriptor(const struct fs_mark *fs_mark, const uint8_t *bytes)
{
	const struct ext4 *fs = fs_mark->context;
	const uint64_t table = descriptor_block(fs, bytes, 8);
	uint32_t crc = add_number(fs->seed, fs_mark->expected);

	if (!table || table >= fs->blocks || le16(bytes + 14) > fs->group_inodes)
		return false;
	crc = crc32c(crc32c(crc32c(crc, bytes, 30), "\0", 2), bytes + 32, fs_mark->length - 32);
	return !fs->has_checksums || (crc & 0xffff) == le16(bytes + 30);
}

static void read_group(struct ext4 *fs, uint64_t number)
{
	const uint64_t offset = (fs->first_block + 1) * fs->block_bytes + number * fs->descriptor_bytes;
	const enum fs_mark_weight weight =
		fs->has_checksums && offset % fs->block_bytes == 0 ? FS_MARK_CERTAIN : FS_MARK_NONE;
	uint8_t bytes[FS_MARK_MOST_BYTES];

	if (!volume_seek(fs->volume,
			 (struct fs_mark){ offset, fs->descriptor_bytes, weight, is_descriptor, fs, number },
			 bytes))
		return;
	fs->groups[fs->groups_found++] = (struct group){
		.number = number,
		.block_bitmap = le16(bytes + 18) & GROUP_NO_BLOCK_BITMAP ? 0 : descriptor_block(fs, bytes, 0),
		.bitmap_checksum = le16(bytes + 24),
		.inode_table = descriptor_block(fs, bytes, 8),
		.inode_blocks =
			divide_up((fs->group_inodes - le16(bytes + 14)) * fs->inode_bytes, fs->block_bytes),
	};
}

/* Inodes gather in the first of every 16 groups, so a large filesystem is sampled there. */
static void read_groups(struct ext4 *fs)
{
	const uint64_t leading = MIN(fs->group_count, MOST_GROUPS / 3);

	for (uint64_t number = 0; number < leading; number++)
		read_group(fs, number);
	if (fs->group_count <= MOST_GROUPS)
		for (uint64_t number = leading; number < fs->group_count; number++)
			read_group(fs, number);
	else
		spread_each (i, fs->group_count / 16 - 1, MOST_GROUPS - leading)
			read_group(fs, 16 * (i + 1));
}

static bool is_inode(const struct fs_mark *fs_mark, const uint8_t *bytes)
{
	static const uint8_t zeros[2];
	const struct ext4 *fs = fs_mark->context;
	const bool has_high_half = fs->inode_bytes > 128 && le16(bytes + 128) >= 4;
	uint32_t crc = add_number(add_number(fs->seed, fs_mark->expected), le32(bytes + 100));

	if (!fs->has_checksums)
		return le32(bytes + 12) && (le16(bytes) || fs_mark->expected < FIRST_FILE_INODE);
	crc = crc32c(crc32c(crc32c(crc, bytes, 124), zeros, 2), bytes + 126, 2);
	if (fs->inode_bytes > 128)
		crc = crc32c(crc32c(crc32c(crc, bytes + 128, 2), has_high_half ? zeros : bytes + 130, 2),
			     bytes + 132, fs->inode_bytes - 132);
	return (crc & 0xffff) == le16(bytes + 124);
}

static bool is_extent_leaf(const struct fs_mark *fs_mark, const uint8_t *bytes)
{
	return le16(bytes) == EXTENT_MAGIC && le16(bytes + 6) == 0 && le32(bytes + 12) == fs_mark->expected;
}

/* Where a block of a file lies; 0 if that takes more than one step to find. */
static uint64_t find_file_block(const struct ext4 *fs, const uint8_t *inode, uint64_t index)
{
	const uint8_t *node = inode + 40;
	uint8_t leaf[FS_MARK_MOST_BYTES];
	uint64_t count = MIN(le16(node + 2), 4);

	if (!(le32(inode + 32) & INODE_HAS_EXTENTS))
		return index < DIRECT_BLOCKS && !(le32(inode + 32) & INODE_HAS_INLINE_DATA)
			       ? le32(node + 4 * index)
			       : 0;
	if (le16(node) != EXTENT_MAGIC || !count || le16(node + 6) > 1)
		return 0;
	if (le16(node + 6) == 1) {
		const uint8_t *entry = node + 12 * (index ? count : 1);

		if (!seek(fs, le32(entry + 4) | le16(entry + 8) << 32, fs->block_bytes, is_extent_leaf,
			  le32(entry), leaf))
			return 0;
		node = leaf;
		count = MIN(le16(leaf + 2), fs->block_bytes / 12 - 1);
	}
	for (const uint8_t *extent = node + 12; count--; extent += 12)
		if (le16(extent + 4) <= 32768 && index - le32(extent) < le16(extent + 4))
			return (le32(extent + 8) | le16(extent + 6) << 32) + index - le32(extent);
	return 0;
}

static bool is_directory_start(const struct fs_mark *fs_mark, const uint8_t *bytes)
{
	return le32(bytes) == fs_mark->expected && bytes[6] == 1 && bytes[8] == '.' && bytes[18] == 2;
}

static bool is_journal_start(UNUSED const struct fs_mark *fs_mark, const uint8_t *bytes)
{
	return big_endian(bytes, 4) == JOURNAL_MAGIC && big_endian(bytes + 4, 4) == 4;
}

static bool is_journal_record(const struct fs_mark *fs_mark, const uint8_t *bytes)
{
	return big_endian(bytes, 4) == JOURNAL_MAGIC && big_endian(bytes + 8, 4) == fs_mark->expected;
}

/* A descriptor has a tag for each block that follows it. */
static uint64_t count_tags(const struct ext4 *fs, const uint8_t *descriptor, uint64_t features)
{
	const size_t tag_bytes =
		features & JOURNAL_CHECKSUMS_V3
			? 16
			: 8U + (features & JOURNAL_64BIT ? 4 : 0) + (features & JOURNAL_CHECKSUMS_V2 ? 2 : 0);
	uint64_t count = 0;

	for (size_t at = 12; at + tag_bytes <= fs->block_bytes;) {
		const uint8_t flags = descriptor[at + 7];

		count++;
		if (flags & TAG_LAST)
			break;
		at += tag_bytes + (flags & TAG_SAME_UUID ? 0 : 16);
	}
	return count;
}

static bool journal_super_is_intact(const uint8_t *super)
{
	static const uint8_t zeros[4];

	return !(big_endian(super + 40, 4) & (JOURNAL_CHECKSUMS_V2 | JOURNAL_CHECKSUMS_V3)) ||
	       crc32c(crc32c(crc32c(UINT32_MAX, super, 252), zeros, 4), super + 256, 768) ==
		       big_endian(super + 252, 4);
}

/* The number of the first transaction that a replay would not find. */
static uint64_t journal_reach(const struct ext4 *fs, const uint8_t *inode, const uint8_t *super)
{
	const uint64_t blocks = big_endian(super + 16, 4), first = big_endian(super + 20, 4);
	uint64_t sequence = big_endian(super + 24, 4), index = big_endian(super + 28, 4);
	uint8_t record[FS_MARK_MOST_BYTES];

	for (int i = 0; index && first < blocks && i < MOST_REPLAYED_RECORDS; i++) {
		const struct fs_mark fs_mark = { find_file_block(fs, inode, index) * fs->block_bytes,
						 fs->block_bytes,
						 FS_MARK_NONE,
						 is_journal_record,
						 NULL,
						 sequence };

		if (!volume_seek(fs->volume, fs_mark, record))
			break;

		const uint64_t type = big_endian(record + 4, 4);

		sequence += type == JOURNAL_COMMIT;
		index += 1 +
			 (type == JOURNAL_DESCRIPTOR ? count_tags(fs, record, big_endian(super + 40, 4)) : 0);
		index = first + (index - first) % (blocks - first);
	}
	return sequence;
}

static void date_journal(const struct ext4 *fs)
{
	uint8_t inode[FS_MARK_MOST_BYTES], super[1024];
	const struct fs_mark fs_mark = { fs->groups[0].inode_table * fs->block_bytes +
						 (JOURNAL_INODE - 1) * fs->inode_bytes,
					 fs->inode_bytes,
					 FS_MARK_NONE,
					 is_inode,
					 fs,
					 JOURNAL_INODE };

	if (!fs->volume->fs_probe->date || !fs->groups_found || !volume_seek(fs->volume, fs_mark, inode))
		return;

	const uint64_t block = find_file_block(fs, inode, 0);

	if (block && seek(fs, block, sizeof(super), is_journal_start, 0, super))
		volume_date(fs->volume, block * fs->block_bytes,
			    journal_super_is_intact(super) ? journal_reach(fs, inode, super) : 0);
}

static void date_inode(const struct ext4 *fs, uint64_t offset, const uint8_t *inode, uint64_t number)
{
	const uint64_t seconds = le32(inode + 12);
	const bool has_fraction = fs->inode_bytes > 128 && le16(inode + 128) >= 8;
	const bool is_intact = is_inode(&(struct fs_mark){ .context = fs, .expected = number }, inode);

	volume_date(fs->volume, offset,
		    is_intact ? seconds << 30 | (has_fraction ? le32(inode + 132) >> 2 : 0) : 0);
	if (is_intact)
		volume_note_change(fs->volume, (int64_t)seconds);
}

/* By the time of its last write, and by all that was ever written to the filesystem. */
static void date_super(const struct ext4 *fs)
{
	const bool is_intact =
		!fs->has_checksums || crc32c(UINT32_MAX, fs->super, 1020) == le32(fs->super + 1020);

	volume_date(fs->volume, SUPER_OFFSET + 48, is_intact ? le32(fs->super + 48) : 0);
	volume_date(fs->volume, SUPER_OFFSET + 376, is_intact ? little_endian(fs->super + 376, 8) : 0);
}

static void seek_file(const struct ext4 *fs, const uint8_t *inode, uint64_t number)
{
	const uint64_t type = le16(inode) >> 12, size = le32(inode + 4) | le32(inode + 108) << 32;
	const bool is_directory = type == 4, is_file = type == 8 && number >= FIRST_FILE_INODE;

	if (!le16(inode + 26) || !(is_directory || is_file || number == JOURNAL_INODE))
		return;

	const uint64_t block = find_file_block(fs, inode, is_file ? size / fs->block_bytes : 0);

	if (!block || block >= fs->blocks)
		return;
	if (is_file)
		volume_seek_file_end(fs->volume, block * fs->block_bytes, fs->block_bytes, size);
	else
		seek(fs, block, 24, is_directory ? is_directory_start : is_journal_start, number, NULL);
}

static void seek_inodes(const struct ext4 *fs)
{
	const uint32_t per_block = fs->block_bytes / fs->inode_bytes;
	uint8_t bytes[FS_MARK_MOST_BYTES];
	uint64_t total = 0;

	for (size_t i = 0; i < fs->groups_found; i++)
		total += fs->groups[i].inode_blocks;
	for (const struct group *group = fs->groups; total && group < fs->groups + fs->groups_found; group++)
		spread_each (i, group->inode_blocks,
			     divide_up(group->inode_blocks * MOST_INODE_BLOCKS, total)) {
			const uint64_t first = group->number * fs->group_inodes + i * per_block + 1;
			const struct fs_mark fs_mark = { (group->inode_table + i) * fs->block_bytes,
							 fs->block_bytes,
							 fs->has_checksums ? FS_MARK_CERTAIN : FS_MARK_NONE,
							 is_inode,
							 fs,
							 first };

			if (!volume_seek(fs->volume, fs_mark, bytes))
				continue;
			for (uint32_t j = 0; j < per_block; j++)
				date_inode(fs, fs_mark.offset_bytes + j * fs->inode_bytes,
					   bytes + j * fs->inode_bytes, first + j);
			spread_each (j, per_block, MOST_FILES / MIN(total, MOST_INODE_BLOCKS))
				seek_file(fs, bytes + j * fs->inode_bytes, first + j);
		}
}

static bool is_block_bitmap(const struct fs_mark *fs_mark, const uint8_t *bytes)
{
	const struct ext4 *fs = fs_mark->context;

	return (crc32c(fs->seed, bytes, fs_mark->length) & 0xffff) == fs_mark->expected;
}

static void seek_free_space(const struct ext4 *fs)
{
	const size_t length = (size_t)MIN(fs->group_blocks / 8, fs->block_bytes);
	uint8_t bitmap[FS_MARK_MOST_BYTES];
	size_t bitmaps = 0;

	for (const struct group *group = fs->groups; group < fs->groups + fs->groups_found; group++) {
		if (!group->block_bitmap || bitmaps++ >= MOST_BITMAPS ||
		    !seek(fs, group->block_bitmap, length, is_block_bitmap, group->bitmap_checksum, bitmap))
			continue;
		for (size_t byte = 0, edges = 0; byte + 1 < length && edges < 6; byte++) {
			if (!bitmap[byte] || bitmap[byte + 1])
				continue;

			const uint64_t bit = 8 * byte + 32 - (unsigned)__builtin_clz(bitmap[byte]);

			volume_seek_free_space(fs->volume,
					       (fs->first_block + group->number * fs->group_blocks + bit) *
						       fs->block_bytes);
			edges++;
		}
	}
}

uint64_t ext4_walk(const struct fs_volume *volume, const uint8_t *first)
{
	const uint8_t *super = first + SUPER_OFFSET;
	const uint64_t incompat = le32(super + 96);
	struct ext4 fs = {
		.volume = volume,
		.super = super,
		.block_bytes = 1024U << le32(super + 24),
		.inode_bytes = le32(super + 76) ? (uint32_t)le16(super + 88) : 128,
		.descriptor_bytes = incompat & INCOMPAT_64BIT ? (uint32_t)le16(super + 254) : 32,
		.blocks = le32(super + 4) | (incompat & INCOMPAT_64BIT ? le16(super + 336) << 32 : 0),
		.first_block = le32(super + 20),
		.group_blocks = le32(super + 32),
		.group_inodes = le32(super + 40),
		.has_checksums = le32(super + 100) & RO_COMPAT_CHECKSUMS,
		.seed = incompat & INCOMPAT_CHECKSUM_SEED ? (uint32_t)le32(super + 624)
							  : crc32c(UINT32_MAX, super + 104, 16),
	};

	fs.group_count = divide_up(fs.blocks - MIN(fs.blocks, fs.first_block), fs.group_blocks);
	volume->fs_probe->fs_marks.chunk_bytes = le16(super + 356) * fs.block_bytes;
	date_super(&fs);
	seek_backup_supers(&fs);
	if (fs.block_bytes <= FS_MARK_MOST_BYTES && is_power_of_two(fs.inode_bytes) &&
	    fs.inode_bytes >= 128 && fs.inode_bytes <= fs.block_bytes && fs.descriptor_bytes >= 32) {
		seek_reserved_blocks(&fs);
		read_groups(&fs);
		seek_inodes(&fs);
		date_journal(&fs);
		if (fs.has_checksums)
			seek_free_space(&fs);
	}
	return fs.blocks * fs.block_bytes;
}
