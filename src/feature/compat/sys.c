#include "compat/sys.h"

#include "md/md.h"
#include "os/file.h"

#include <fcntl.h>
#include <linux/major.h>
#include <linux/raid/md_u.h>
#include <sys/ioctl.h>
#include <sys/sysmacros.h>
#include <unistd.h>

struct md_times md_read_times(const char *node)
{
	AUTO_CLOSE int fd = md_open(node, O_RDONLY, IGNORED);
	mdu_array_info_t info = { 0 };

	if (fd < 0 || ioctl(fd, GET_ARRAY_INFO, &info) < 0)
		return (struct md_times){ 0 };
	return (struct md_times){ .created = info.ctime, .updated = info.utime };
}

dev_t md_member_device(const char *node, int number)
{
	AUTO_CLOSE int fd = md_open(node, O_RDONLY, IGNORED);
	mdu_disk_info_t info = { .number = number };

	if (fd < 0 || ioctl(fd, GET_DISK_INFO, &info) < 0)
		return 0;
	return makedev((unsigned)info.major, (unsigned)info.minor);
}

int md_auto_detect(struct error *err)
{
	TRY(md_load(LEVEL_UNKNOWN, err));

	AUTO_CLOSE int fd = md_open_new(EMPTY_NODE, err);

	TRY(fd);
	/* A modular md has nothing to detect, and says so with an error that mdadm hides too. */
	(void)ioctl(fd, RAID_AUTORUN, 0);
	md_discard_empty(&fd);
	return 0;
}
