#include "os/sysfs.h"

#include "os/file.h"

#include <fcntl.h>
#include <unistd.h>

ssize_t sysfs_read(int directory, const char *path, char *buffer, size_t size)
{
	AUTO_CLOSE int fd = openat(directory, path, O_RDONLY | O_CLOEXEC);
	const ssize_t length = fd < 0 ? -1 : read(fd, buffer, size - 1);

	buffer[MAX(length, 0)] = '\0';
	return length < 0 ? negative_errno(errno) : length;
}

int sysfs_text(int directory, const char *path, char *buffer, size_t size)
{
	TRY((int)sysfs_read(directory, path, buffer, size));

	const char *trimmed = string_trim(buffer);

	memmove(buffer, trimmed, strlen(trimmed) + 1);
	return 0;
}

int sysfs_number(int directory, const char *path, uint64_t *value)
{
	char text[64];

	TRY(sysfs_text(directory, path, text, sizeof(text)));
	text[strcspn(text, " ")] = '\0';
	return parse_u64(text, value) ? 0 : -EINVAL;
}

int sysfs_write(int directory, const char *path, const char *value)
{
	AUTO_CLOSE int fd = openat(directory, path, O_WRONLY | O_CLOEXEC);

	return fd < 0 ? negative_errno(errno) : write_all(fd, value, strlen(value));
}

int sysfs_open_block(const char *name)
{
	if (!name[0] || name[0] == '.' || strchr(name, '/'))
		return -ENOENT;

	const int fd = open(strbuf("/sys/class/block/%s", name).text, O_PATH | O_DIRECTORY | O_CLOEXEC);

	return fd < 0 ? negative_errno(errno) : fd;
}
