/*
 * blank [--all] DISK...: discards the guest's disks and drops their partitions. Without --all it passes over
 * those with no write since it last ran, which spares udev a probe of each.
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/fs.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <unistd.h>

/* The guest's init makes it. Anywhere else, this program must do nothing. */
#define MARKS "/run/harness"
#define COUNT_BYTES 32
#define BUSY_TRIES 600

static void read_count(const char *path, const char *format, char count[COUNT_BYTES])
{
	FILE *file = fopen(path, "re");

#pragma GCC diagnostic ignored "-Wformat-nonliteral"
	if (!file || fscanf(file, format, count) != 1)
		snprintf(count, COUNT_BYTES, "0");
	if (file)
		fclose(file);
}

/* Also records the count of writes for the next run. */
static bool was_written(const char *disk)
{
	char path[PATH_MAX];
	char now[COUNT_BYTES];
	char before[COUNT_BYTES];
	FILE *mark;

	snprintf(path, sizeof(path), "/sys/block/%s/stat", basename(disk));
	read_count(path, "%*s %*s %*s %*s %31s", now);
	snprintf(path, sizeof(path), MARKS "/writes.%s", basename(disk));
	read_count(path, "%31s", before);
	if (strcmp(now, before) == 0)
		return false;
	mark = fopen(path, "we");
	if (!mark || fputs(now, mark) < 0 || fclose(mark) != 0)
		err(1, "%s", path);
	return true;
}

/* A killed process, or md after a stop, may hold the disk for a moment longer. */
static void ioctl_when_free(int fd, unsigned long request, void *argument, const char *disk)
{
	for (int tries = 0; ioctl(fd, request, argument) < 0; tries++) {
		if (errno != EBUSY || tries == BUSY_TRIES)
			err(1, "%s", disk);
		usleep(50000);
	}
}

static void blank(const char *disk)
{
	uint64_t range[2] = { 0, 0 };
	int read_only = 0;
	int fd = open(disk, O_RDWR | O_CLOEXEC);

	/* udev leaves a locked disk alone. */
	if (fd < 0 || flock(fd, LOCK_EX) < 0)
		err(1, "%s", disk);
	ioctl_when_free(fd, BLKROSET, &read_only, disk);
	ioctl_when_free(fd, BLKGETSIZE64, &range[1], disk);
	ioctl_when_free(fd, BLKDISCARD, range, disk);
	ioctl_when_free(fd, BLKRRPART, NULL, disk);
	close(fd);
}

int main(int argc, char **argv)
{
	bool all = argc > 1 && strcmp(argv[1], "--all") == 0;

	if (access(MARKS, F_OK) < 0)
		errx(2, "this runs only in the test guest");
	for (int i = all ? 2 : 1; i < argc; i++)
		if (was_written(argv[i]) || all)
			blank(argv[i]);
	return 0;
}
