/*
 * Power cuts from a log of dm-log-writes, which orders writes as a disk with a cache makes them safe.
 *
 *   replay LOG points SEED COUNT           prints entries to cut at: early, late, and anywhere
 *   replay LOG anywhere SEED COUNT         prints one from each of COUNT equal parts of the log
 *   replay LOG ends COUNT SECTOR           prints the first and last COUNT forced writes below SECTOR
 *   replay LOG cut ENTRY SEED BASE TARGET  copies BASE to TARGET and applies the entries before ENTRY;
 *                                          with a SEED but 0, only half of those since the last flush
 */
#include <err.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define LOG_MAGIC UINT64_C(0x6a736677736872)
#define SECTOR 512
#define FLUSH 1
#define FUA 2
#define DISCARD 4
#define STEP_BYTES ((size_t)1 << 20)

struct header {
	uint64_t magic;
	uint64_t version;
	uint64_t entries;
	uint32_t sector_bytes;
};

struct entry {
	uint64_t sector;
	uint64_t sectors;
	uint64_t flags;
	uint64_t mark_length;
};

#define MOST_ENTRIES ((size_t)1 << 20)

static struct entry entries[MOST_ENTRIES];
static const char *payloads[MOST_ENTRIES];
static size_t count;

static void *map(const char *path, int flags, size_t *size)
{
	const int fd = open(path, O_RDONLY | O_CLOEXEC);
	void *memory = fd < 0 ? MAP_FAILED
			      : mmap(NULL, *size = (size_t)lseek(fd, 0, SEEK_END), PROT_READ | PROT_WRITE,
				     flags, fd, 0);

	if (memory == MAP_FAILED)
		err(1, "%s", path);
	return memory;
}

static size_t data_bytes(const struct entry *entry)
{
	return entry->flags & DISCARD ? 0 : entry->sectors * SECTOR;
}

static void read_log(const char *path)
{
	size_t size, at = SECTOR;
	const char *log = map(path, MAP_PRIVATE, &size);
	const struct header *header = (const struct header *)log;

	if (header->magic != LOG_MAGIC || header->sector_bytes != SECTOR)
		errx(1, "%s is not a log", path);
	if (header->entries > MOST_ENTRIES)
		errx(1, "the log is too long");
	for (; count < header->entries; count++) {
		memcpy(&entries[count], log + at, sizeof(entries[count]));
		payloads[count] = log + at + SECTOR;
		at += SECTOR + data_bytes(&entries[count]);
		if (at > size)
			errx(1, "the log is full");
	}
	if (!count)
		errx(1, "the log is empty");
}

static size_t below(size_t limit)
{
	return (size_t)random() % (limit ?: 1);
}

static bool is_data(size_t index)
{
	return data_bytes(&entries[index]) && !(entries[index].flags & FUA);
}

static void print_points(size_t wanted)
{
	const size_t edge = count / 16 + 1;

	for (size_t i = below(4), end = i + wanted; i < end; i++) {
		size_t point = i % 4 == 0 ? below(edge) : i % 4 == 1 ? count - below(edge) : below(count);

		/* A quarter fall among the writes of superblocks. */
		while (i % 4 == 2 && point < count && is_data(point))
			point++;
		printf("%zu\n", point);
	}
}

static void print_anywhere(size_t wanted)
{
	for (size_t i = 0; i < wanted; i++)
		printf("%zu\n", i * count / wanted + below(count / wanted));
}

static bool is_forced(size_t index, uint64_t limit)
{
	return (entries[index].flags & FUA) && entries[index].sector < limit;
}

static void print_ends(size_t wanted, uint64_t limit)
{
	size_t forced = 0, seen = 0;

	for (size_t i = 0; i < count; i++)
		forced += is_forced(i, limit);
	for (size_t i = 0; i < count; i++)
		if (is_forced(i, limit) && (seen++ < wanted || seen + wanted > forced))
			printf("%zu\n", i + 1);
}

static void cut(size_t end, bool is_lossy, const char *base, const char *target)
{
	size_t size, flushed = 0;
	char *image = map(base, MAP_PRIVATE, &size);
	const int fd = open(target, O_WRONLY | O_DIRECT | O_CLOEXEC);

	/* The batch that ends at the next flush was all in the cache at once. */
	for (size_t i = 0; i < end && i < count; i++)
		flushed = entries[i].flags & (FLUSH | FUA) ? i + 1 : flushed;
	for (size_t i = 0; i < end && i < count; i++)
		if (entries[i].sector * SECTOR + data_bytes(&entries[i]) <= size &&
		    (i < flushed || !is_lossy || below(2)))
			memcpy(image + entries[i].sector * SECTOR, payloads[i], data_bytes(&entries[i]));
	for (size_t at = 0; at < size; at += STEP_BYTES)
		if (pwrite(fd, image + at, STEP_BYTES, (off_t)at) < 0)
			err(1, "%s", target);
}

static unsigned number(const char *text)
{
	return (unsigned)strtoul(text, NULL, 10);
}

int main(int argc, char **argv)
{
	if (argc < 4)
		errx(2, "see tests/tools/replay.c");
	read_log(argv[1]);
	if (strcmp(argv[2], "ends") == 0 && argc == 5) {
		print_ends(number(argv[3]), number(argv[4]));
	} else if (strcmp(argv[2], "points") == 0 && argc == 5) {
		srandom(number(argv[3]));
		print_points(number(argv[4]));
	} else if (strcmp(argv[2], "anywhere") == 0 && argc == 5) {
		srandom(number(argv[3]));
		print_anywhere(number(argv[4]));
	} else if (strcmp(argv[2], "cut") == 0 && argc == 7) {
		srandom(number(argv[4]));
		cut(number(argv[3]), number(argv[4]), argv[5], argv[6]);
	} else {
		errx(2, "see tests/tools/replay.c");
	}
	return 0;
}
