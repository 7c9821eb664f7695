/* resume SECONDS ENTROPY: gives a guest that comes from a snapshot the time, and random numbers of its own.
 */
#include <err.h>
#include <fcntl.h>
#include <linux/random.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	struct timespec now = { 0 };
	int bits = 256;
	int fd;

	if (argc != 3 || getppid() != 1 || access("/modules/order", F_OK) < 0)
		errx(2, "only the test guest's initramfs runs this");
	now.tv_sec = strtoll(argv[1], NULL, 10);
	if (clock_settime(CLOCK_REALTIME, &now) < 0)
		err(1, "set the clock");
	fd = open("/new/dev/urandom", O_WRONLY | O_CLOEXEC);
	if (fd < 0 || write(fd, argv[2], strlen(argv[2])) < 0 || ioctl(fd, RNDADDTOENTCNT, &bits) < 0 ||
	    ioctl(fd, RNDRESEEDCRNG) < 0)
		err(1, "reseed");
	return 0;
}
