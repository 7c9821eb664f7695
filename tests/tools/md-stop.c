/*
 * md-stop NODE: stops an array, or removes an empty one, and waits until it is gone. Writing "clear" to
 * array_state can deadlock Linux 6.18, and opening a device that is on its way out makes it anew.
 */
#include <err.h>
#include <fcntl.h>
#include <linux/major.h>
#include <linux/raid/md_u.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#define OWN_NODE "/run/harness/md-stop"

int main(int argc, char **argv)
{
	char path[128], number[32] = "", *colon;

	if (argc != 2 || access("/run/harness", F_OK) < 0)
		errx(2, "usage, in the test guest only: md-stop NODE");
	snprintf(path, sizeof(path), "/sys/block/%s/dev", argv[1]);
	if (read(open(path, O_RDONLY), number, sizeof(number) - 1) <= 0)
		return 0;

	const unsigned high = (unsigned)strtoul(number, &colon, 10);

	unlink(OWN_NODE);
	mknod(OWN_NODE, S_IFBLK | 0600, makedev(high, (unsigned)strtoul(colon + 1, NULL, 10)));

	const int fd = open(OWN_NODE, O_RDONLY);

	if (fd < 0 || ioctl(fd, STOP_ARRAY, NULL) < 0)
		return 1;
	close(fd);
	for (int tries = 0; tries < 500 && access(path, F_OK) == 0; tries++)
		usleep(2000);
	return 0;
}
