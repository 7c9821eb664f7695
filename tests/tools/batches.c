/*
 * Rewrites a device once over, in seeded pieces and order, and flushes after each batch of them. So after a
 * power cut, only one batch was in flight: those before it must be new, and those after it old.
 *
 *   batches old DEVICE SEED    writes the old contents
 *   batches new DEVICE SEED    writes the new
 *   batches check DEVICE SEED  prints how many batches are new; fails if a byte outside the next one is wrong
 *
 * A stale mirror would pass that check. So these note on another device how many batches were flushed:
 *
 *   batches next DEVICE SEED MARK COUNT     writes the next COUNT batches, with a pause after every other one
 *   batches marked DEVICE SEED MARK STRIPE  as check, which may not find fewer; any STRIPE bytes that the
 *                                           next batch touches may be wrong
 */
#include <err.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define BLOCK_BYTES ((size_t)4096)
#define MOST_BLOCKS 1024
#define LONGEST_PIECE 12
#define BATCH_PIECES 4
#define PAUSE_US 60000

struct piece {
	size_t at;
	size_t length;
};

static _Alignas(4096) char versions[2][MOST_BLOCKS * BLOCK_BYTES], found[MOST_BLOCKS * BLOCK_BYTES];
static struct piece pieces[MOST_BLOCKS];
static size_t count;

static void draw(unsigned seed)
{
	uint64_t word = seed + 1;

	for (size_t at = 0; at < sizeof(versions); at += sizeof(word)) {
		word = word * UINT64_C(6364136223846793005) + 1;
		memcpy((char *)versions + at, &word, sizeof(word));
	}
	srandom(seed);
	for (size_t at = 0; at < sizeof(found); count++) {
		const size_t wanted = (1 + (size_t)random() % LONGEST_PIECE) * BLOCK_BYTES;
		const size_t length = wanted < sizeof(found) - at ? wanted : sizeof(found) - at;
		const size_t place = (size_t)random() % (count + 1);

		pieces[count] = pieces[place];
		pieces[place] = (struct piece){ at, length };
		at += length;
	}
}

static bool holds(size_t piece, int version)
{
	const size_t at = pieces[piece].at;

	return memcmp(found + at, versions[version] + at, pieces[piece].length) == 0;
}

static void check(void)
{
	size_t done = 0;

	while (done < count && holds(done, 1))
		done++;
	for (size_t i = (done / BATCH_PIECES + 1) * BATCH_PIECES; i < count; i++)
		if (!holds(i, 0))
			errx(1, "wrong data at byte %zu or %zu", pieces[done].at, pieces[i].at);
	printf("%zu\n", done / BATCH_PIECES);
}

static bool rewrite(int fd)
{
	for (size_t i = 0; i < count; i++)
		if (pwrite(fd, versions[1] + pieces[i].at, pieces[i].length, (off_t)pieces[i].at) < 0 ||
		    ((i + 1) % BATCH_PIECES == 0 && fsync(fd) < 0))
			return false;
	return fsync(fd) == 0;
}

static _Alignas(4096) size_t mark[BLOCK_BYTES / sizeof(size_t)];

static int read_mark(const char *path)
{
	const int fd = open(path, O_RDWR | O_DIRECT | O_CLOEXEC);

	if (pread(fd, mark, sizeof(mark), 0) != sizeof(mark))
		err(3, "%s", path);
	return fd;
}

static bool write_next(int fd, int mark_fd, size_t batches)
{
	for (; batches && *mark * BATCH_PIECES < count; batches--) {
		for (size_t i = *mark * BATCH_PIECES; i < (*mark + 1) * BATCH_PIECES && i < count; i++)
			if (pwrite(fd, versions[1] + pieces[i].at, pieces[i].length, (off_t)pieces[i].at) < 0)
				return false;
		++*mark;
		if (fsync(fd) < 0 || pwrite(mark_fd, mark, sizeof(mark), 0) < 0)
			return false;
		if (*mark % 2)
			usleep(PAUSE_US);
	}
	return true;
}

/* Gives the first wrong byte if that batch was the one in flight, or SIZE_MAX. */
static size_t first_wrong(size_t batch, size_t stripe_bytes)
{
	bool is_excused[MOST_BLOCKS] = { false };

	for (size_t i = batch * BATCH_PIECES; i < (batch + 1) * BATCH_PIECES && i < count; i++)
		for (size_t at = pieces[i].at; at < pieces[i].at + pieces[i].length; at += BLOCK_BYTES)
			is_excused[at / stripe_bytes] = true;
	for (size_t i = 0; i < count; i++)
		for (size_t at = pieces[i].at; at < pieces[i].at + pieces[i].length; at += BLOCK_BYTES)
			if (!is_excused[at / stripe_bytes] &&
			    memcmp(found + at, versions[i < batch * BATCH_PIECES] + at, BLOCK_BYTES) != 0)
				return at;
	return SIZE_MAX;
}

/* The mark of the last batch may itself have been in flight. */
static void check_marked(size_t stripe_bytes)
{
	const size_t wrong = first_wrong(*mark, stripe_bytes);

	if (wrong != SIZE_MAX && first_wrong(*mark + 1, stripe_bytes) != SIZE_MAX)
		errx(1, "wrong data at byte %zu, after %zu batches", wrong, *mark);
	printf("%zu\n", *mark);
}

int main(int argc, char **argv)
{
	if (argc != 4 && argc != 6)
		errx(2, "see tests/tools/batches.c");

	/* The page cache sends a batch's pieces together. */
	const bool is_new = strcmp(argv[1], "new") == 0 || strcmp(argv[1], "next") == 0;
	const int fd = open(argv[2], O_RDWR | O_CLOEXEC | (is_new ? 0 : O_DIRECT));

	draw((unsigned)strtoul(argv[3], NULL, 10));
	if (argc == 6 && is_new) {
		if (!write_next(fd, read_mark(argv[4]), strtoul(argv[5], NULL, 10)))
			err(3, "%s", argv[2]);
	} else if (argc == 6 || strcmp(argv[1], "check") == 0) {
		if (read(fd, found, sizeof(found)) != sizeof(found))
			err(3, "%s", argv[2]);
		if (argc == 6 && read_mark(argv[4]) >= 0)
			check_marked(strtoul(argv[5], NULL, 10));
		else
			check();
	} else if (is_new ? !rewrite(fd)
			  : write(fd, versions[0], sizeof(found)) != sizeof(found) || fsync(fd)) {
		err(3, "%s", argv[2]);
	}
	return 0;
}
