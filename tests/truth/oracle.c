/* What the disks hold. Each block of data names itself, and the kernel alone puts the snapshots together. */
#include "truth.h"

#include <fcntl.h>
#include <linux/major.h>
#include <linux/raid/md_u.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#define BLOCK_WORDS (BLOCK_BYTES / sizeof(uint64_t))
#define STRIDE UINT64_C(0x9e3779b97f4a7c15)
#define READ_BLOCKS 64
#define SHADOW_MINOR 50
#define SHADOW_MD "/sys/block/md50/md"
#define SHADOW_NODE WORK "/shadow"
#define DIRTY_DEGRADED "/sys/module/md_mod/parameters/start_dirty_degraded"

static _Alignas(BLOCK_BYTES) uint64_t buffer[MOST_BLOCKS][BLOCK_WORDS];

static struct {
	struct members members;
	bool is_read[MOST_GROUPS];
	struct reading unpulled[MOST_GROUPS];
	int fd; /* keeps the md device from one assembly to the next; Linux 5.10 allows no new open after a
		   stop */
} snapshot;

static uint64_t block_key(uint64_t label)
{
	return mix(mix(state->seed + 1) + label);
}

/* The first word is the block's number and version, and all others follow from it. */
static void block_make(uint64_t *words, unsigned block, unsigned version)
{
	words[0] = (uint64_t)version << 32 | block;

	uint64_t word = block_key(words[0]);

	for (size_t i = 1; i < BLOCK_WORDS; i++, word += STRIDE)
		words[i] = word;
}

int block_identify(const void *block)
{
	const uint64_t *words = block;
	const uint32_t number = (uint32_t)words[0], version = (uint32_t)(words[0] >> 32);
	uint64_t word = block_key(words[0]), difference = 0;

	if (number >= state->blocks || (version != 1 && (version != 2 || (int)number != state->torn_block)))
		return -1;
#pragma GCC unroll 8
	for (size_t i = 1; i < BLOCK_WORDS; i++, word += STRIDE)
		difference |= words[i] ^ word;
	return difference ? -1 : (int)number;
}

bool data_write(unsigned first, unsigned count, unsigned version)
{
	const int fd = open(data_path(), O_WRONLY | O_DIRECT | O_CLOEXEC);
	const size_t length = (size_t)count * BLOCK_BYTES;

	for (unsigned i = 0; i < count; i++)
		block_make(buffer[i], first + i, version);

	const bool written = pwrite(fd, buffer, length, (off_t)first * BLOCK_BYTES) == (ssize_t)length;

	close(fd);
	return written;
}

static unsigned blocks_of(int fd)
{
	const off_t blocks = lseek(fd, 0, SEEK_END) / BLOCK_BYTES;

	return blocks < 0 ? 0 : blocks > MOST_BLOCKS ? MOST_BLOCKS : (unsigned)blocks;
}

void data_fill(void)
{
	const int fd = open(data_path(), O_RDONLY | O_CLOEXEC);

	state->blocks = blocks_of(fd);
	close(fd);
	if (!state->blocks || !data_write(0, state->blocks, 1))
		give_up("cannot fill the array: %m");
}

static bool read_blocks(int fd, unsigned first, unsigned count, bool in_place, struct reading *reading)
{
	const size_t length = (size_t)count * BLOCK_BYTES;

	if (pread(fd, buffer, length, (off_t)first * BLOCK_BYTES) != (ssize_t)length)
		return false;
	for (unsigned i = 0; i < count; i++) {
		const int block = block_identify(buffer[i]);

		if (block >= 0 && (!in_place || block == (int)(first + i)))
			reading->right[block] = true;
	}
	return true;
}

/* A group holds its blocks at other places than the whole does. */
static struct reading read_device(int fd, bool is_group)
{
	const unsigned blocks = is_group ? blocks_of(fd) : state->blocks;
	struct reading reading = { 0 };

	for (unsigned first = 0; first < blocks; first += READ_BLOCKS) {
		const unsigned count = blocks - first < READ_BLOCKS ? blocks - first : READ_BLOCKS;

		if (read_blocks(fd, first, count, !is_group, &reading))
			continue;
		for (unsigned block = first; block < first + count; block++)
			reading.unreadable += !read_blocks(fd, block, 1, !is_group, &reading);
	}
	return reading;
}

struct reading data_read(void)
{
	stripes_forget();

	const int fd = open(data_path(), O_RDONLY | O_DIRECT | O_CLOEXEC);
	const struct reading reading = read_device(fd, false);

	close(fd);
	return reading;
}

unsigned reading_missing(const struct reading *reading)
{
	unsigned missing = 0;

	for (unsigned block = 0; block < state->blocks; block++)
		missing += !reading->right[block];
	return missing;
}

void snapshot_take(void)
{
	const struct members *members = members_list();

	memset(&snapshot, 0, sizeof(snapshot));
	for (const struct member *member = members->items; member < members->items + members->count;
	     member++) {
		const uint64_t length = member->data_start + member->data_bytes;

		if (member->faulty || state->disks[member->disk].gone || state->disks[member->disk].hung ||
		    (state->format && !member->in_sync))
			continue;
		disk_read(member->disk, buffer, (struct range){ member->start, length });
		device_write(shadow_name(snapshot.members.count), buffer, (struct range){ 0, length });
		snapshot.members.items[snapshot.members.count++] = *member;
	}
	mknod(SHADOW_NODE, S_IFBLK | 0600, makedev(MD_MAJOR, SHADOW_MINOR));
	for (const uint64_t begun = now_ms();
	     (snapshot.fd = open(SHADOW_NODE, O_RDONLY | O_DIRECT | O_CLOEXEC)) < 0;)
		if (!keep_waiting(begun))
			give_up("cannot open an md device for the snapshot: %m");
	/* A disk that dies during a resync leaves the array running, so the copy must run as well. */
	file_set(DIRTY_DEGRADED, "1");
	trace("snapshot taken");
}

/* The kernel reads no firmware metadata, so it is told of the copy what it knew of the original. */
static void place(unsigned number)
{
	const struct member *member = &snapshot.members.items[number];
	const char *name = shadow_name(number), *directory = text(SHADOW_MD "/dev-%s", name);

	file_set(SHADOW_MD "/new_dev", file_get(text("/sys/block/%s/dev", name)));
	file_set(text("%s/offset", directory), text("%u", (unsigned)(member->data_start / SECTOR_BYTES)));
	file_set(text("%s/size", directory), text("%u", (unsigned)(member->data_bytes / KIB)));
	file_set(text("%s/state", directory), "external_bbl");
	file_set(text("%s/slot", directory), text("%u", member->slot));
	for (char *rest = strdup(member->bad_blocks), *line; (line = strsep(&rest, "\n")) && *line;)
		file_set(text("%s/bad_blocks", directory), text("%s\n", line));
}

static void prepare_shadow(void)
{
	if (!state->format) {
		if (ioctl(snapshot.fd, SET_ARRAY_INFO,
			  &(mdu_array_info_t){ .major_version = 1, .minor_version = 2 }) < 0)
			give_up("cannot prepare the snapshot's array: %m");
		return;
	}

	const struct geometry *geometry = volume_geometry();

	/* Only a volume can be given bad blocks without a superblock. This one has no container. */
	file_set(SHADOW_MD "/metadata_version", "external:-md51/0");
	for (unsigned i = 0; i < GEOMETRY_ATTRIBUTES; i++)
		file_set(text(SHADOW_MD "/%s", geometry->names[i]), geometry->values[i]);
}

/* The copy is sound, so its bad-block list stands for the sectors that its original cannot read. */
static void attach(unsigned number)
{
	const struct member *member = &snapshot.members.items[number];
	const struct disk *disk = &state->disks[member->disk];
	struct stat node;

	if (state->format)
		place(number);
	else if (stat(text("/dev/%s", shadow_name(number)), &node) < 0 ||
		 ioctl(snapshot.fd, ADD_NEW_DISK,
		       &(mdu_disk_info_t){ .major = (int)major(node.st_rdev),
					   .minor = (int)minor(node.st_rdev) }) < 0)
		give_up("the kernel does not take the copy of %s: %m", member->name);
	for (const struct range *bad = disk->bad; bad < disk->bad + disk->bad_count; bad++)
		if (bad->start - member->start < member->data_start + member->data_bytes)
			file_set(text(SHADOW_MD "/dev-%s/bad_blocks", shadow_name(number)),
				 text("%u %u\n", (unsigned)((bad->start - member->start) / SECTOR_BYTES),
				      (unsigned)(bad->length / SECTOR_BYTES)));
	for (const uint64_t *at = disk->corrupt; at < disk->corrupt + disk->corrupt_count; at++) {
		const uint8_t *bytes = (const uint8_t *)buffer;

		if (*at - member->start >= member->data_start + member->data_bytes)
			continue;
		disk_read(DISK_COUNT + number, buffer, (struct range){ *at - member->start, BLOCK_BYTES });
		if (bytes[0] == CORRUPT_BYTE && memcmp(bytes, bytes + 1, BLOCK_BYTES - 1) == 0)
			file_set(text(SHADOW_MD "/dev-%s/bad_blocks", shadow_name(number)),
				 text("%u %u\n", (unsigned)((*at - member->start) / SECTOR_BYTES),
				      BLOCK_BYTES / SECTOR_BYTES));
	}
}

static struct reading read_group(unsigned group, disk_set pulled)
{
	struct reading reading = { 0 };

	prepare_shadow();
	/* Linux 7.3 remembers that the last array on this device had no bitmap. */
	file_try(SHADOW_MD "/bitmap_type", "bitmap");
	for (unsigned i = 0; i < snapshot.members.count; i++)
		if (snapshot.members.items[i].group == group &&
		    !(pulled >> snapshot.members.items[i].disk & 1))
			attach(i);
	if (file_try(SHADOW_MD "/array_state", "readonly"))
		reading = read_device(snapshot.fd, has_groups());
	for (const uint64_t begun = now_ms(); ioctl(snapshot.fd, STOP_ARRAY, NULL) < 0;)
		if (!keep_waiting(begun))
			give_up("cannot stop the snapshot's array: %m");
	return reading;
}

static disk_set group_disks(unsigned group)
{
	disk_set disks = 0;

	for (unsigned i = 0; i < snapshot.members.count; i++)
		if (snapshot.members.items[i].group == group)
			disks |= 1U << snapshot.members.items[i].disk;
	return disks;
}

disk_set snapshot_disks(void)
{
	return group_disks(0) | group_disks(1);
}

struct reading snapshot_read(disk_set pulled)
{
	struct reading whole = { 0 };

	for (unsigned group = 0; group < MOST_GROUPS; group++) {
		const disk_set disks = group_disks(group);

		if (!(disks & ~pulled))
			continue;
		if (!(disks & pulled) && !snapshot.is_read[group]) {
			snapshot.unpulled[group] = read_group(group, 0);
			snapshot.is_read[group] = true;
		}

		const struct reading part =
			disks & pulled ? read_group(group, pulled) : snapshot.unpulled[group];

		for (unsigned block = 0; block < state->blocks; block++)
			whole.right[block] |= part.right[block];
	}
	trace("snapshot read without disks %#x: %u blocks missing", pulled, reading_missing(&whole));
	return whole;
}

/* mdkeep must not find the copies' superblocks. */
void snapshot_drop(void)
{
	memset(buffer, 0, (size_t)2 * BLOCK_BYTES);
	for (unsigned i = 0; i < MOST_MEMBERS; i++)
		if (i < snapshot.members.count || !snapshot.fd)
			device_write(shadow_name(i), buffer, (struct range){ 0, (uint64_t)2 * BLOCK_BYTES });
	if (snapshot.fd)
		close(snapshot.fd);
	file_set(DIRTY_DEGRADED, "0");
	memset(&snapshot, 0, sizeof(snapshot));
}
