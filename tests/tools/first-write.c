/* first-write DEVICE STATE_FILE ROUNDS: marks an array as clean, and prints the microseconds of a write. */
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

/* For the monitor to record that the array is clean. */
#define SETTLE_US 250000

static _Alignas(4096) char block[4096];

static long long now_us(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (long long)now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

int main(int argc, char **argv)
{
	if (argc != 4)
		errx(2, "see tests/tools/first-write.c");

	const int fd = open(argv[1], O_WRONLY | O_DIRECT | O_CLOEXEC);
	const int state = open(argv[2], O_WRONLY | O_CLOEXEC);

	for (long rounds = strtol(argv[3], NULL, 10); rounds > 0; rounds--) {
		if (pwrite(state, "clean", strlen("clean"), 0) < 0)
			err(1, "%s", argv[2]);
		usleep(SETTLE_US);

		const long long start = now_us();

		if (pwrite(fd, block, sizeof(block), 0) < 0)
			err(1, "%s", argv[1]);
		printf("%lld\n", now_us() - start);
	}
	return 0;
}
