/*
 * reread DEVICE: four threads read random blocks of a device that nobody writes, past the page cache, and
 * compare each with what it held at the start. At SIGTERM it prints how many reads it made, and how many were
 * wrong.
 */
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define BLOCK_BYTES 4096
#define THREADS 4

static int fd;
static size_t blocks;
static char *expected;
static atomic_bool must_end;
static atomic_ulong reads, wrong;

static void on_term(int number)
{
	must_end = number;
}

static void *read_blocks(void *argument)
{
	_Alignas(BLOCK_BYTES) char buffer[BLOCK_BYTES];

	while (!must_end) {
		const size_t at = (size_t)random() % blocks * BLOCK_BYTES;

		if (pread(fd, buffer, BLOCK_BYTES, (off_t)at) != BLOCK_BYTES)
			err(1, "read at byte %zu", at);
		reads++;
		wrong += memcmp(buffer, expected + at, BLOCK_BYTES) != 0;
	}
	return argument;
}

int main(int argc, char **argv)
{
	pthread_t threads[THREADS];

	fd = argc < 2 ? -1 : open(argv[1], O_RDONLY | O_DIRECT | O_CLOEXEC);
	blocks = fd < 0 ? 0 : (size_t)lseek(fd, 0, SEEK_END) / BLOCK_BYTES;
	expected = blocks ? aligned_alloc(BLOCK_BYTES, blocks * BLOCK_BYTES) : NULL;
	if (!expected || pread(fd, expected, blocks * BLOCK_BYTES, 0) != (ssize_t)(blocks * BLOCK_BYTES))
		errx(2, "usage: reread DEVICE");
	signal(SIGTERM, on_term);
	for (int i = 0; i < THREADS; i++)
		if (pthread_create(&threads[i], NULL, read_blocks, NULL) != 0)
			errx(1, "cannot start a thread");
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	printf("%lu %lu\n", reads, wrong);
	return 0;
}
