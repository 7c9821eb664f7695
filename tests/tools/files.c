/*
 * A seeded tree of known files: prose and noise, of many sizes, in a few directories.
 *
 *   files fill DIRECTORY SEED MIB      writes it, and flushes it
 *   files verify DIRECTORY SEED MIB    prints how many files are whole, and fails unless all are
 */
#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define LARGEST_FILE ((size_t)1 << 20)
#define DIRECTORIES 6

static char content[LARGEST_FILE + 8], found[LARGEST_FILE + 1];

static uint64_t next(uint64_t *state)
{
	uint64_t mixed = *state += UINT64_C(0x9e3779b97f4a7c15);

	mixed = (mixed ^ mixed >> 31) * UINT64_C(0xd6e8feb86659fd93);
	return mixed ^ mixed >> 32;
}

/* One file in four is a whole number of blocks, and so has no tail to be known by. */
static size_t make_content(uint64_t *state)
{
	const size_t limit = LARGEST_FILE >> next(state) % 7;
	const size_t size = (next(state) % limit) & (next(state) % 4 ? SIZE_MAX : ~(size_t)4095);
	const bool is_prose = next(state) % 2;

	for (size_t at = 0; at < size; at += 8) {
		uint64_t word = next(state);

		if (is_prose)
			word = (word & UINT64_C(0x000f0f0f0f0f0f0f)) + UINT64_C(0x2061616161616161);
		memcpy(content + at, &word, 8);
	}
	return size;
}

static bool is_whole(int root, const char *name, size_t size)
{
	const int fd = openat(root, name, O_RDONLY);
	const bool is_same = fd >= 0 && read(fd, found, sizeof(found)) == (ssize_t)size &&
			     memcmp(found, content, size) == 0;

	close(fd);
	return is_same;
}

static void write_file(int root, const char *name, size_t size)
{
	const int fd = openat(root, name, O_WRONLY | O_CREAT | O_TRUNC, 0644);

	if (fd < 0 || write(fd, content, size) != (ssize_t)size || close(fd) < 0)
		err(2, "%s", name);
}

int main(int argc, char **argv)
{
	if (argc != 5)
		errx(2, "usage: files fill|verify DIRECTORY SEED MIB");

	const bool fills = strcmp(argv[1], "fill") == 0;
	const int root = open(argv[2], O_RDONLY | O_DIRECTORY);
	const uint64_t seed = strtoull(argv[3], NULL, 10), total = strtoull(argv[4], NULL, 10) << 20;
	uint64_t state = seed << 40;
	unsigned count = 0, whole = 0;
	char name[64];

	if (root < 0)
		err(2, "%s", argv[2]);
	for (uint64_t done = 0; done < total; count++) {
		const size_t size = make_content(&state);
		const int length = snprintf(name, sizeof(name), "%" PRIu64 "-%u", seed, count % DIRECTORIES);

		if (fills && count < DIRECTORIES)
			mkdirat(root, name, 0755);
		snprintf(name + length, sizeof(name) - (size_t)length, "/%u", count);
		if (fills)
			write_file(root, name, size);
		else
			whole += is_whole(root, name, size);
		done += size;
	}
	if (fills)
		return syncfs(root) < 0;
	printf("%u of %u files are whole\n", whole, count);
	return whole != count;
}
