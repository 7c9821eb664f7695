/* The marks in XFS. The numbers are byte offsets in its big-endian structures. */
#include "infer/model_fs_walk.h"

#include "base/units.h"
#include "format/crc32.h"

#define MOST_GROUPS 16
#define MOST_INODE_CHUNKS 16
#define MOST_LOG_RECORDS 24
#define MOST_REPLAYED_RECORDS 1024
#define LONGEST_RECORD_SECTORS 520
#define CHUNK_INODES 64
#define LOG_MAGIC 0xfeedbabe
#define FORMAT_EXTENTS 2
#define INODE_HAS_BIG_TIMES 0x8
#define INODE_HAS_WIDE_COUNTS 0x10

struct xfs {
	const struct fs_volume *volume;
	uint32_t block_bytes;
	uint32_t sector_bytes;
	uint32_t inode_bytes;
	uint64_t group_blocks;
	uint64_t group_count;
	unsigned group_bits;
	bool knows_addresses; /* version 5: each structure records where it belongs */
};

/* A block of one of a group's trees. */
struct node {
	uint8_t bytes[FS_MARK_MOST_BYTES];
	const uint8_t *records;
	uint64_t count;
};

static uint64_t be16(const uint8_t *bytes)
{
	return big_endian(bytes, 2);
}

static uint64_t be32(const uint8_t *bytes)
{
	return big_endian(bytes, 4);
}

static uint64_t be64(const uint8_t *bytes)
{
	return big_endian(bytes, 8);
}

/* Every group starts with a copy of the superblock; the header after it tells the first apart. */
bool xfs_starts(const uint8_t *first)
{
	const uint64_t sector = be16(first + 102);

	return memcmp(first, "XFSB", 4) == 0 && is_power_of_two(be32(first + 4)) && be32(first + 84) &&
	       (sector + 12 > FS_MARK_MOST_BYTES || be32(first + sector + 8) == 0);
}

static uint64_t offset_in_group(const struct xfs *fs, uint64_t group, uint64_t block)
{
	return (group * fs->group_blocks + block) * fs->block_bytes;
}

static uint64_t offset_of_block(const struct xfs *fs, uint64_t block)
{
	return offset_in_group(fs, block >> fs->group_bits, block % (UINT64_C(1) << fs->group_bits));
}

/* Version 5 gives each structure a checksum, and the log position of its last change. False if unchecked. */
static bool date_structure(const struct xfs *fs, uint64_t offset, const uint8_t *bytes, size_t length,
			   size_t checksum_at, size_t position_at)
{
	static const uint8_t zeros[4];

	if (!fs->knows_addresses)
		return false;

	const uint32_t head = crc32c(crc32c(UINT32_MAX, bytes, checksum_at), zeros, sizeof(zeros));
	const bool is_intact = ~crc32c(head, bytes + checksum_at + 4, length - checksum_at - 4) ==
			       little_endian(bytes + checksum_at, 4);

	/* Tools leave a position of all ones, which so counts as the earliest. */
	volume_date(fs->volume, offset, is_intact ? be64(bytes + position_at) + 2 : 0);
	return is_intact;
}

static bool is_group_header(const struct fs_mark *fs_mark, const uint8_t *bytes)
{
	return memcmp(bytes, fs_mark->context, 4) == 0 && be32(bytes + 8) == fs_mark->expected;
}

static bool is_node(const struct fs_mark *fs_mark, const uint8_t *bytes)
{
	return memcmp(bytes, fs_mark->context, 4) == 0 &&
	       (!fs_mark->expected || be64(bytes + 16) == fs_mark->expected);
}

/* Goes down the middle of a tree to a leaf. */
static bool read_leaf(const struct xfs *fs, uint64_t group, uint64_t block, const char *magic,
		      size_t key_bytes, size_t record_bytes, struct node *node)
{
	const size_t header = fs->knows_addresses ? 56 : 16, room = fs->block_bytes - header;

	for (int depth = 0; depth < 4; depth++) {
		const uint64_t offset = offset_in_group(fs, group, block);
		const struct fs_mark fs_mark = { offset,          fs->block_bytes,
						 FS_MARK_CERTAIN, is_node,
						 magic,           fs->knows_addresses ? SECTORS(offset) : 0 };

		if (!volume_seek(fs->volume, fs_mark, node->bytes))
			return false;
		date_structure(fs, offset, node->bytes, fs->block_bytes, 52, 24);
		node->records = node->bytes + header;
		node->count = MIN(be16(node->bytes + 6), room / record_bytes);
		if (be16(node->bytes + 4) == 0)
			return true;
		block = be32(node->records + room / (key_bytes + 4) * key_bytes + 4 * (node->count / 2));
	}
	return false;
}

static bool is_directory_block(const struct fs_mark *fs_mark, const uint8_t *bytes)
{
	return bytes[0] == 'X' && bytes[1] == 'D' &&
	       (bytes[2] == '2' || be64(bytes + 8) == fs_mark->expected);
}

static void seek_file(const struct xfs *fs, const uint8_t *inode)
{
	const size_t fork = fs->knows_addresses ? 176 : 100;
	const bool is_wide = fs->knows_addresses && (be64(inode + 120) & INODE_HAS_WIDE_COUNTS);
	const uint64_t extents = is_wide ? be64(inode + 24) : be32(inode + 76);
	const uint64_t type = be16(inode + 2) >> 12, size = be64(inode + 56);

	if (inode[5] != FORMAT_EXTENTS || !extents || extents > (fs->inode_bytes - fork) / 16)
		return;

	const uint8_t *extent = inode + fork + (type == 8 ? 16 * (extents - 1) : 0);
	const uint64_t high = be64(extent), low = be64(extent + 8);
	const uint64_t offset = offset_of_block(fs, (high & 0x1ff) << 43 | low >> 21);
	/* The flag of an unwritten extent makes this too large to match. */
	const uint64_t into = size / fs->block_bytes - (high >> 9);

	if (type == 4 && high >> 9 == 0)
		volume_seek(fs->volume,
			    (struct fs_mark){ offset, 16, FS_MARK_CERTAIN, is_directory_block, NULL,
					      SECTORS(offset) },
			    NULL);
	else if (type == 8 && into < (low & 0x1fffff))
		volume_seek_file_end(fs->volume, offset + into * fs->block_bytes, fs->block_bytes, size);
}

static bool is_inode(const struct fs_mark *fs_mark, const uint8_t *bytes)
{
	return bytes[0] == 'I' && bytes[1] == 'N' && (bytes[4] < 3 || be64(bytes + 152) == fs_mark->expected);
}

static void date_inode(const struct xfs *fs, uint64_t offset, const uint8_t *inode)
{
	if (date_structure(fs, offset, inode, fs->inode_bytes, 100, 112))
		volume_note_change(fs->volume, be64(inode + 120) & INODE_HAS_BIG_TIMES
						       ? (int64_t)(be64(inode + 48) / 1000000000) + INT32_MIN
						       : (int32_t)be32(inode + 48));
}

static void seek_inode_chunk(const struct xfs *fs, uint64_t group, const uint8_t *record,
			     uint64_t most_blocks)
{
	const uint32_t per_block = fs->block_bytes / fs->inode_bytes;
	const uint64_t first = be32(record), free_mask = be64(record + 8);
	uint8_t bytes[FS_MARK_MOST_BYTES];

	spread_each (i, CHUNK_INODES / per_block, most_blocks) {
		const uint64_t number = ((group * per_block) << fs->group_bits) + first + i * per_block;
		const struct fs_mark fs_mark = { offset_in_group(fs, group, first / per_block + i),
						 fs->block_bytes,
						 fs->knows_addresses ? FS_MARK_CERTAIN : FS_MARK_NONE,
						 is_inode,
						 NULL,
						 number };

		if ((i && (free_mask >> (i * per_block) & 1)) || !volume_seek(fs->volume, fs_mark, bytes))
			continue;
		for (uint32_t j = 0; j < per_block; j++)
			if (!(free_mask >> (i * per_block + j) & 1)) {
				date_inode(fs, fs_mark.offset_bytes + j * fs->inode_bytes,
					   bytes + j * fs->inode_bytes);
				seek_file(fs, bytes + j * fs->inode_bytes);
			}
	}
}

static bool read_header(const struct xfs *fs, uint64_t group, uint64_t offset, const char *magic,
			uint8_t *header)
{
	const size_t length = MIN(MAX(fs->sector_bytes, SECTOR_BYTES), FS_MARK_MOST_BYTES);
	const bool is_of_inodes = streq(magic, "XAGI");

	if (!volume_seek(fs->volume,
			 (struct fs_mark){ offset, length, FS_MARK_CERTAIN, is_group_header, magic, group },
			 header))
		return false;
	date_structure(fs, offset, header, length, is_of_inodes ? 312 : 216, is_of_inodes ? 320 : 208);
	return true;
}

static void seek_group(const struct xfs *fs, uint64_t group)
{
	const uint64_t start = offset_in_group(fs, group, 0), share = MIN(fs->group_count, MOST_GROUPS);
	const uint64_t inodes = start + 2 * fs->sector_bytes, space = start + fs->sector_bytes;
	uint8_t header[FS_MARK_MOST_BYTES];
	struct node leaf;

	if (read_header(fs, group, inodes, "XAGI", header) &&
	    read_leaf(fs, group, be32(header + 20), fs->knows_addresses ? "IAB3" : "IABT", 4, 16, &leaf))
		spread_each (i, leaf.count, 2 * MOST_INODE_CHUNKS / share)
			seek_inode_chunk(
				fs, group, leaf.records + 16 * i,
				divide_up(64 / share, MIN(leaf.count, 2 * MOST_INODE_CHUNKS / share)));
	if (read_header(fs, group, space, "XAGF", header) &&
	    read_leaf(fs, group, be32(header + 16), fs->knows_addresses ? "AB3B" : "ABTB", 8, 8, &leaf))
		spread_each (i, leaf.count, 64 / share)
			volume_seek_free_space(fs->volume,
					       offset_in_group(fs, group, be32(leaf.records + 8 * i)));
}

static bool is_log_record(const struct fs_mark *fs_mark, const uint8_t *bytes)
{
	return be32(bytes) == LOG_MAGIC && be32(bytes + 20) == fs_mark->expected;
}

static uint64_t record_sectors(const uint8_t *header)
{
	return (divide_up(be32(header + 320), 32 * KIB) ?: 1) + divide_up(be32(header + 12), SECTOR_BYTES);
}

/* Until the log first wraps, its records form a chain from its start. */
static void seek_log(const struct xfs *fs, uint64_t start_block)
{
	uint8_t header[SECTOR_BYTES];
	uint64_t sector = 0;

	for (int i = 0; i < MOST_LOG_RECORDS; i++) {
		const struct fs_mark fs_mark = { offset_of_block(fs, start_block) + BYTES(sector),
						 sizeof(header),
						 FS_MARK_LIKELY,
						 is_log_record,
						 NULL,
						 sector };

		if (!volume_seek(fs->volume, fs_mark, header))
			return;
		sector += record_sectors(header);
	}
}

static bool is_anything(UNUSED const struct fs_mark *fs_mark, UNUSED const uint8_t *bytes)
{
	return true;
}

/* Each sector of the log starts with the number of the cycle that wrote it. */
static uint64_t read_cycle(const struct fs_volume *log, uint64_t sector, uint8_t bytes[SECTOR_BYTES])
{
	if (!volume_seek(log,
			 (struct fs_mark){ BYTES(sector), SECTOR_BYTES, FS_MARK_NONE, is_anything, NULL, 0 },
			 bytes))
		return 0;
	return be32(bytes + (be32(bytes) == LOG_MAGIC ? 4 : 0));
}

static bool read_record(const struct fs_volume *log, uint64_t sector, uint8_t header[SECTOR_BYTES])
{
	return volume_seek(
		log,
		(struct fs_mark){ BYTES(sector), SECTOR_BYTES, FS_MARK_NONE, is_log_record, NULL, sector },
		header);
}

/* The last record lies just before the place where the cycle drops. */
static bool read_last_record(const struct fs_volume *log, uint8_t header[SECTOR_BYTES])
{
	const uint64_t sectors = SECTORS(log->bytes), cycle = read_cycle(log, 0, header);
	uint64_t low = 0, high = sectors;

	while (low + 1 < high) {
		const uint64_t middle = (low + high) / 2;

		*(read_cycle(log, middle, header) == cycle ? &low : &high) = middle;
	}
	for (uint64_t back = 0; back < LONGEST_RECORD_SECTORS; back++)
		if (read_record(log, (low + sectors - back) % sectors, header))
			return true;
	return false;
}

/* The position up to which the records follow each other from the tail, as a replay needs them. */
static uint64_t log_reach(const struct fs_volume *log)
{
	const uint64_t sectors = SECTORS(log->bytes);
	uint8_t header[SECTOR_BYTES];
	uint64_t reach = 0;

	if (sectors < LONGEST_RECORD_SECTORS || !read_last_record(log, header))
		return 0;

	uint64_t sector = be32(header + 28);

	for (int i = 0; i < MOST_REPLAYED_RECORDS && read_record(log, sector, header); i++) {
		const uint64_t position = be64(header + 16), last = sector + record_sectors(header) - 1;

		if (position <= reach ||
		    read_cycle(log, last % sectors, header) != (position >> 32) + last / sectors)
			break;
		reach = position;
		sector = (last + 1) % sectors;
	}
	return reach;
}

static void date_log(const struct xfs *fs, uint64_t start_block, uint64_t blocks)
{
	const uint64_t offset = offset_of_block(fs, start_block);
	const struct fs_volume *volume = fs->volume;
	const struct fs_volume log = { volume->fs_probe, volume->start_bytes + offset,
				       blocks * fs->block_bytes };

	if (volume->fs_probe->date && offset < volume->bytes && log.bytes <= volume->bytes - offset)
		volume_date(&log, 0, log_reach(&log));
}

uint64_t xfs_walk(const struct fs_volume *volume, const uint8_t *first)
{
	const struct xfs fs = {
		.volume = volume,
		.block_bytes = (uint32_t)be32(first + 4),
		.sector_bytes = (uint32_t)be16(first + 102),
		.inode_bytes = (uint32_t)be16(first + 104),
		.group_blocks = be32(first + 84),
		.group_count = be32(first + 88),
		.group_bits = first[124],
		.knows_addresses = (be16(first + 100) & 0xf) == 5,
	};

	volume->fs_probe->fs_marks.chunk_bytes = be32(first + 184) * fs.block_bytes;
	if (fs.block_bytes <= FS_MARK_MOST_BYTES && is_power_of_two(fs.inode_bytes) &&
	    fs.inode_bytes >= 256 && fs.inode_bytes <= fs.block_bytes && fs.group_bits < 32) {
		spread_each (group, fs.group_count, MOST_GROUPS)
			seek_group(&fs, group);
		if (be64(first + 48)) {
			seek_log(&fs, be64(first + 48));
			date_log(&fs, be64(first + 48), be32(first + 96));
		}
	}
	return be64(first + 8) * fs.block_bytes;
}
