/* The physical disks are null_blk devices in memory, which can be unplugged and can have bad sectors. */
#include "truth.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#define CONFIG "/sys/kernel/config/nullb"
#define MBR_ENTRIES 446
#define MBR_TYPE_RAID 0xfd

const char *disk_name(unsigned disk)
{
	return text("nullb%u", disk);
}

const char *shadow_name(unsigned number)
{
	return disk_name(DISK_COUNT + number);
}

static void configure(unsigned disk, const char *setting, const char *value)
{
	file_set(text(CONFIG "/%s/%s", disk_name(disk), setting), value);
}

static uint64_t disk_bytes[DISK_COUNT + MOST_MEMBERS];

static uint64_t wanted_bytes(unsigned disk)
{
	if (disk >= DISK_COUNT || disk < state->small_disks)
		return SMALL_POOL_DISK_BYTES;
	if (state->pool_redundancy)
		return LARGE_POOL_DISK_BYTES;
	return state->format && strcmp(state->format, "ddf") == 0 ? DDF_DISK_BYTES : DISK_BYTES;
}

static void disk_create(unsigned disk)
{
	const char *directory = text(CONFIG "/%s", disk_name(disk));

	disk_bytes[disk] = wanted_bytes(disk);
	rmdir(directory);
	if (mkdir(directory, 0755) < 0)
		give_up("cannot make %s: %m", directory);
	configure(disk, "size", text("%u", (unsigned)(disk_bytes[disk] / MIB)));
	configure(disk, "memory_backed", "1");
	configure(disk, "discard", "1");
	configure(disk, "irqmode", "0");
	configure(disk, "power", "1");
	/* A request fails as a whole, so a merged one would spread a fault by chance. */
	file_set(text("/sys/block/%s/queue/nomerges", disk_name(disk)), "2");
}

void disks_create(void)
{
	for (unsigned disk = 0; disk < DISK_COUNT + MOST_MEMBERS; disk++)
		disk_create(disk);
}

void disks_fit(void)
{
	for (unsigned disk = 0; disk < DISK_COUNT; disk++)
		if (wanted_bytes(disk) != disk_bytes[disk])
			disk_create(disk);
}

static int device_open(const char *name, int flags)
{
	const int fd = open(text("/dev/%s", name), flags | O_DIRECT | O_CLOEXEC);

	if (fd < 0)
		give_up("cannot open %s: %m", name);
	return fd;
}

static void read_partitions(unsigned disk)
{
	const int fd = device_open(disk_name(disk), O_RDONLY);

	for (const uint64_t begun = now_ms(); ioctl(fd, BLKRRPART) < 0;)
		if (errno != EBUSY || !keep_waiting(begun))
			give_up("cannot read the partitions of %s: %m", disk_name(disk));
	close(fd);
}

static void disk_blank(unsigned disk)
{
	const int fd = device_open(disk_name(disk), O_RDWR);

	if (ioctl(fd, BLKDISCARD, (uint64_t[]){ 0, disk_bytes[disk] }) < 0)
		give_up("cannot blank %s: %m", disk_name(disk));
	close(fd);
	if (access(text("/dev/%sp1", disk_name(disk)), F_OK) == 0)
		read_partitions(disk);
}

void disks_reset(void)
{
	for (unsigned disk = 0; disk < DISK_COUNT; disk++)
		if (state->disks[disk].used)
			mappings_remove(disk);
	for (unsigned disk = 0; disk < DISK_COUNT; disk++) {
		if (state->disks[disk].gone || file_get(text(CONFIG "/%s/badblocks", disk_name(disk)))[0])
			disk_create(disk);
		else if (state->disks[disk].used)
			disk_blank(disk);
		state->disks[disk] = (struct disk){ 0 };
	}
}

unsigned disk_take(void)
{
	for (unsigned disk = 0; disk < DISK_COUNT; disk++) {
		if (!state->disks[disk].used) {
			state->disks[disk].used = true;
			return disk;
		}
	}
	give_up("no blank disk is left");
}

static bool is_bad(unsigned disk, uint64_t at)
{
	for (unsigned i = 0; disk < DISK_COUNT && i < state->disks[disk].bad_count; i++)
		if (at - state->disks[disk].bad[i].start < state->disks[disk].bad[i].length)
			return true;
	return false;
}

/* What cannot be read comes back as zeros. */
void disk_read(unsigned disk, void *buffer, struct range range)
{
	const int fd = device_open(disk_name(disk), O_RDONLY);

	for (uint64_t done = 0, length; done < range.length; done += length) {
		const uint64_t at = range.start + done;
		const bool bad = is_bad(disk, at);

		for (length = BLOCK_BYTES; done + length < range.length && is_bad(disk, at + length) == bad;)
			length += BLOCK_BYTES;
		if (bad)
			memset((char *)buffer + done, 0, length);
		else if (pread(fd, (char *)buffer + done, length, (off_t)at) != (ssize_t)length)
			give_up("cannot read %s: %m", disk_name(disk));
	}
	close(fd);
}

void device_write(const char *name, const void *buffer, struct range range)
{
	const int fd = device_open(name, O_WRONLY);

	if (pwrite(fd, buffer, range.length, (off_t)range.start) != (ssize_t)range.length)
		give_up("cannot write to %s: %m", name);
	close(fd);
}

void disk_unplug(unsigned disk)
{
	state->disks[disk].gone = true;
	configure(disk, "power", "0");
}

void disk_set_bad(unsigned disk, struct range range, bool bad)
{
	configure(disk, "badblocks",
		  text("%c%u-%u", bad ? '+' : '-', (unsigned)(range.start / SECTOR_BYTES),
		       (unsigned)((range.start + range.length) / SECTOR_BYTES - 1)));
}

static void write_partitions(unsigned disk, unsigned count)
{
	static _Alignas(BLOCK_BYTES) uint8_t mbr[SECTOR_BYTES];

	memset(mbr, 0, sizeof(mbr));
	for (unsigned part = 0; part < count; part++) {
		const uint32_t entry[4] = { 0, htole32(MBR_TYPE_RAID),
					    htole32((uint32_t)(PART_START(part) / SECTOR_BYTES)),
					    htole32(PART_BYTES / SECTOR_BYTES) };

		memcpy(mbr + MBR_ENTRIES + part * sizeof(entry), entry, sizeof(entry));
	}
	mbr[SECTOR_BYTES - 2] = 0x55;
	mbr[SECTOR_BYTES - 1] = 0xaa;
	device_write(disk_name(disk), mbr, (struct range){ 0, sizeof(mbr) });
	read_partitions(disk);
}

struct member member_make(unsigned disk, unsigned part)
{
	struct member member = { .disk = disk, .start = state->stack == ON_DISKS ? 0 : PART_START(part) };
	const char *name = disk_name(disk);

	if (state->stack == ON_PARTITIONS) {
		write_partitions(disk, part + 1);
		name = text("%sp%u", name, part + 1);
	} else if (state->stack == ON_MAPPINGS) {
		name = mapping_create(disk, part);
	}
	snprintf(member.name, sizeof(member.name), "%s", name);
	snprintf(member.device, sizeof(member.device), "%s", name);
	return member;
}

static bool device_locate(struct member *member)
{
	if (strncmp(member->device, "nullb", 5) != 0)
		return mapping_locate(member);
	member->disk = (unsigned)number_in(member->device + 5);
	member->start = number_in(file_get(text("/sys/class/block/%s/start", member->device))) * SECTOR_BYTES;
	return member->disk < DISK_COUNT;
}

bool member_locate(struct member *member)
{
	const char *title = file_get(text("/sys/block/%s/dm/name", member->name));
	const bool has_checksums = strncmp(title, "mdkeep-", strlen("mdkeep-")) == 0;

	snprintf(member->device, sizeof(member->device), "%s",
		 has_checksums ? title + strlen("mdkeep-bitmap-0123456789abcdef-") : member->name);

	const bool is_found = device_locate(member);

	member->start += has_checksums ? CHECKSUM_BYTES : 0;
	return is_found;
}

/*
 * Linux 7.3 retries without end a sector that it should list as bad. mdkeep ends that in its monitor and in
 * its waits, but neither runs while the test reads an array for itself. So a child does what the kernel
 * should.
 */
void disks_list_bad_blocks(void)
{
	char record[1024], node[32], sector[32], disk[32], path[128];
	char seen[32][128] = { 0 };
	unsigned next = 0;

	if (fork())
		return;
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	for (const int fd = open("/dev/kmsg", O_RDONLY);;) {
		const ssize_t length = read(fd, record, sizeof(record) - 1);
		unsigned tries = 0;

		record[length > 0 ? length : 0] = '\0';
		if (sscanf(record,
			   "%*[^;];md/raid:%31[^:]: read error %*[Nn]%*[^(](sector %31[0-9] on %31[^)])",
			   node, sector, disk) != 3)
			continue;

		char *own = seen[next++ % COUNT_OF(seen)];

		snprintf(own, sizeof(*seen), "%s %s %s", node, disk, sector);
		for (unsigned i = 0; i < COUNT_OF(seen); i++)
			tries += strcmp(seen[i], own) == 0;
		snprintf(path, sizeof(path), "/sys/block/%s/md/dev-%s/bad_blocks", node, disk);
		if (tries >= 3 && file_try(path, text("%s 8", sector)))
			memset(seen, 0, sizeof(seen));
	}
}
