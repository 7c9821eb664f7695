/*
 * churn FILE: rewrites random blocks of a file or device, past the page cache, and checks each that it reads
 * against what it last wrote there. At SIGTERM it checks them all and prints how many writes it made.
 * churn FILE same: writes back what it reads, so that the contents never change.
 */
#include <err.h>
#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define BLOCK_BYTES 8192
#define WORDS (BLOCK_BYTES / sizeof(uint64_t))
#define PAUSE_MICROSECONDS 5000

static _Alignas(4096) uint64_t buffer[WORDS];
static volatile sig_atomic_t must_end;

static void on_term(int number)
{
	must_end = number;
}

static uint64_t word_of(size_t block, uint32_t version, size_t index)
{
	return ((uint64_t)version << 40) + block * WORDS + index;
}

static void transfer(int fd, size_t block, bool writes)
{
	const off_t at = (off_t)(block * BLOCK_BYTES);

	if ((writes ? pwrite(fd, buffer, BLOCK_BYTES, at) : pread(fd, buffer, BLOCK_BYTES, at)) !=
	    BLOCK_BYTES)
		err(1, "block %zu", block);
}

static void check(int fd, size_t block, uint32_t version)
{
	transfer(fd, block, false);
	for (size_t i = 0; version && i < WORDS; i++)
		if (buffer[i] != word_of(block, version, i))
			errx(1, "block %zu is not as it was written", block);
}

int main(int argc, char **argv)
{
	const int fd = argc < 2 ? -1 : open(argv[1], O_RDWR | O_DIRECT | O_CLOEXEC);
	const size_t blocks = fd < 0 ? 0 : (size_t)lseek(fd, 0, SEEK_END) / BLOCK_BYTES;
	uint32_t *versions = calloc(blocks + 1, sizeof(*versions)), writes = 0;

	if (!blocks || !versions)
		errx(2, "usage: churn FILE [same]");
	signal(SIGTERM, on_term);
	for (; !must_end; usleep(PAUSE_MICROSECONDS)) {
		/* The device may have shrunk. */
		const size_t now = (size_t)lseek(fd, 0, SEEK_END) / BLOCK_BYTES;
		const size_t block = (size_t)random() % (now < blocks ? now : blocks);

		check(fd, block, versions[block]);
		writes++;
		versions[block] = argc > 2 ? 0 : writes;
		for (size_t i = 0; versions[block] && i < WORDS; i++)
			buffer[i] = word_of(block, writes, i);
		transfer(fd, block, true);
	}
	for (size_t block = 0; block < blocks; block++)
		if (versions[block])
			check(fd, block, versions[block]);
	printf("%u\n", writes);
	return 0;
}
