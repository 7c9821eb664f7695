/*
 * corrupt DISK SEED FIRST_BYTE: spoils a disk with checksums, at or after a byte of its data, beneath them,
 * and prints what it did. Seeds that are multiples of six spoil checksums, which the kernel may have in its
 * cache.
 */
#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* For 512-byte blocks. */
#define SECTOR ((size_t)512)
#define AREA_BYTES ((size_t)16 << 20)
#define TAG_AREA_BYTES (AREA_BYTES / SECTOR * 4)
#define SECTION_BYTES (176 * SECTOR)

enum kind {
	TAGS,
	BIT,
	ONE_SECTOR,
	RUN,
	ZEROS,
	MISPLACED,
	KINDS
};

static _Alignas(4096) uint8_t bytes[AREA_BYTES];
static uint64_t head_bytes;
static int fd;

static uint64_t below(uint64_t limit)
{
	return (uint64_t)random() % limit;
}

static uint64_t area_start(uint64_t at)
{
	return head_bytes + at / AREA_BYTES * (TAG_AREA_BYTES + AREA_BYTES);
}

static uint64_t data_place(uint64_t at)
{
	return area_start(at) + TAG_AREA_BYTES + at % AREA_BYTES;
}

static void load(uint64_t place, size_t length)
{
	if (pread(fd, bytes, length, (off_t)place) != (ssize_t)length)
		err(1, "read");
}

static void scramble(size_t length)
{
	for (size_t i = 0; i < length; i += SECTOR)
		memset(bytes + i, (int)(1 + below(255)), SECTOR - below(SECTOR / 2));
}

int main(int argc, char **argv)
{
	static const char *const names[] = { "tags", "bit", "sector", "run", "zeros", "misplaced" };
	uint32_t sections;
	uint64_t sectors;

	if (argc != 4 || (fd = open(argv[1], O_RDWR | O_DIRECT | O_CLOEXEC)) < 0)
		errx(2, "see tests/tools/corrupt.c");
	load(0, SECTOR);
	memcpy(&sections, bytes + 12, sizeof(sections));
	memcpy(&sectors, bytes + 16, sizeof(sectors));
	head_bytes = 4096 + sections * SECTION_BYTES;

	const unsigned seed = (unsigned)strtoul(argv[2], NULL, 10);
	const enum kind kind = seed % KINDS;
	/* md leaves some of a member's end unused. */
	const uint64_t first = strtoull(argv[3], NULL, 10), end = sectors * SECTOR - ((size_t)2 << 20);

	srandom(seed);

	const uint64_t at = first + below((end - first) / SECTOR) * SECTOR;
	const uint64_t longest = kind == RUN ? AREA_BYTES >> below(8) : (size_t)64 << 10;
	const uint64_t wanted = kind <= ONE_SECTOR ? SECTOR : longest - below(longest / SECTOR / 2) * SECTOR;
	const size_t length = wanted < end - at ? wanted : end - at;
	const uint64_t place = kind == TAGS ? area_start(at) + at % AREA_BYTES / SECTOR * 4 / SECTOR * SECTOR
					    : data_place(at);

	load(kind == MISPLACED ? data_place(first + (at - first + length + SECTOR) % (end - first - length))
			       : place,
	     length);
	if (kind == BIT)
		bytes[below(SECTOR)] ^= (uint8_t)(1 << below(8));
	else if (kind == ZEROS)
		memset(bytes, 0, length);
	else if (kind != MISPLACED)
		scramble(length);
	if (pwrite(fd, bytes, length, (off_t)place) != (ssize_t)length)
		err(1, "write");
	printf("%s: %zu bytes at %" PRIu64 "\n", names[kind], length, at);
	return 0;
}
