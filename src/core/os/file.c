#include "os/file.h"

#include "base/units.h"

#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAX_LINK_DEPTH 40
#define PARENT_MODE 0755

void close_fd(int *fd)
{
	const int saved = errno;

	if (*fd >= 0)
		close(*fd);
	*fd = -1;
	errno = saved;
}

void close_directory(DIR **directory)
{
	const int saved = errno;

	if (*directory)
		closedir(TAKE(*directory));
	errno = saved;
}

/* Counts one call's bytes. at_end is the result for a call that moved none. */
static int advance(size_t *done, ssize_t moved, int at_end)
{
	if (moved < 0)
		return errno == EINTR ? 0 : negative_errno(errno);
	*done += (size_t)moved;
	return moved == 0 ? at_end : 0;
}

int read_at(int fd, void *buffer, size_t length, uint64_t offset)
{
	for (size_t done = 0; done < length;)
		TRY(advance(&done, pread(fd, (char *)buffer + done, length - done, (off_t)(offset + done)),
			    -ENODATA));
	return 0;
}

int write_at(int fd, const void *buffer, size_t length, uint64_t offset)
{
	for (size_t done = 0; done < length;)
		TRY(advance(&done,
			    pwrite(fd, (const char *)buffer + done, length - done, (off_t)(offset + done)),
			    -ENOSPC));
	return 0;
}

int write_all(int fd, const void *buffer, size_t length)
{
	for (size_t done = 0; done < length;)
		TRY(advance(&done, write(fd, (const char *)buffer + done, length - done), -ENOSPC));
	return 0;
}

/* The result is that of the call that just failed. */
static int cannot(const char *verb, const char *path, struct error *err)
{
	const int number = errno;

	return error_errno(err, number, "cannot %s %s", verb, printable(path).text);
}

static int not_a_file(const char *path, mode_t mode, struct error *err)
{
	const char *kind = S_ISDIR(mode)    ? "a directory"
			   : S_ISFIFO(mode) ? "a pipe"
			   : S_ISSOCK(mode) ? "a socket"
					    : "a device";

	error_set(err, ERROR_FAILED, "not-a-file", "%s is %s, not a file", printable(path).text, kind);
	return S_ISDIR(mode) ? -EISDIR : -EINVAL;
}

static int too_large(const char *path, size_t limit, struct error *err)
{
	error_set(err, ERROR_FAILED, "too-large", "%s is larger than the limit of %s", printable(path).text,
		  size_text(limit).text);
	return -EFBIG;
}

static int read_to_end(const char *path, int flags, size_t limit, struct text *content, struct error *err)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | flags);
	AUTO(text_free) struct text text = { 0 };
	char block[16384];

	if (fd < 0)
		return cannot("read", path, err);
	for (ssize_t length; (length = TEMP_FAILURE_RETRY(read(fd, block, sizeof(block)))) != 0;) {
		if (length < 0)
			return cannot("read", path, err);
		if ((size_t)length > limit - text.length)
			return too_large(path, limit, err);
		text_add_bytes(&text, block, (size_t)length);
	}
	text_add(&text, "");
	*content = TAKE(text);
	return 0;
}

int file_read(const char *path, size_t limit, struct text *content, struct error *err)
{
	struct stat status;

	text_free(content);
	if (stat(path, &status) < 0)
		return cannot("read", path, err);
	if (!S_ISREG(status.st_mode))
		return not_a_file(path, status.st_mode, err);
	/* A file in sysfs claims a whole page, and has no blocks. */
	if ((uint64_t)status.st_size > limit && status.st_blocks > 0)
		return too_large(path, limit, err);
	/* It may have become a pipe since. */
	return read_to_end(path, O_NONBLOCK, limit, content, err);
}

int file_read_named(const char *path, size_t limit, struct text *content, struct error *err)
{
	struct stat status;

	if (stat(path, &status) < 0 || !(S_ISFIFO(status.st_mode) || S_ISCHR(status.st_mode)))
		return file_read(path, limit, content, err);
	text_free(content);
	return read_to_end(path, 0, limit, content, err);
}

char *path_parent(const char *path)
{
	AUTO_FREE char *copy = xstrdup(path);

	return xstrdup(dirname(copy));
}

static int flush_parent(const char *path, struct error *err)
{
	AUTO_FREE char *parent = path_parent(path);
	AUTO_CLOSE int fd = open(parent, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	/* Some filesystems have no way to flush a directory. */
	if (fd < 0 || (fsync(fd) < 0 && errno != EINVAL))
		return cannot("flush", parent, err);
	return 0;
}

static int fill(int fd, const void *data, size_t length, mode_t mode, const struct stat *owner)
{
	TRY(write_all(fd, data, length));
	if (owner && fchown(fd, owner->st_uid, owner->st_gid) < 0)
		return negative_errno(errno);
	return fchmod(fd, mode) < 0 || fsync(fd) < 0 ? negative_errno(errno) : 0;
}

static int replace(const char *path, const void *data, size_t length, mode_t mode, const struct stat *owner,
		   struct error *err)
{
	AUTO_FREE char *parent = path_parent(path);
	AUTO_FREE char *temporary = xasprintf("%s/.mdkeep-XXXXXX", parent);
	struct stat status;

	if (lstat(path, &status) == 0 && !S_ISREG(status.st_mode) && !S_ISLNK(status.st_mode))
		return not_a_file(path, status.st_mode, err);

	AUTO_CLOSE int fd = mkostemp(temporary, O_CLOEXEC);

	if (fd < 0)
		return cannot("write", path, err);

	int result = fill(fd, data, length, mode, owner);

	if (result == 0 && rename(temporary, path) < 0)
		result = negative_errno(errno);
	if (result < 0) {
		unlink(temporary);
		return error_errno(err, result, "cannot write %s", printable(path).text);
	}
	return flush_parent(path, err);
}

int file_replace(const char *path, const void *data, size_t length, mode_t mode, struct error *err)
{
	return replace(path, data, length, mode, NULL, err);
}

/* Unlike realpath(), this also follows a link to a file that is not there yet. */
static char *follow_links(const char *path)
{
	char *current = xstrdup(path);

	for (int depth = 0; depth < MAX_LINK_DEPTH; depth++) {
		char target[PATH_MAX] = "";

		if (readlink(current, target, sizeof(target) - 1) < 0)
			break;

		AUTO_FREE char *parent = path_parent(current);

		free(current);
		current = target[0] == '/' ? xstrdup(target) : xasprintf("%s/%s", parent, target);
	}
	return current;
}

int file_replace_config(const char *path, const void *data, size_t length, mode_t mode, struct error *err)
{
	struct stat status;
	/* stat() lets the kernel apply its own rules on which links may be followed. */
	const bool exists = stat(path, &status) == 0;

	if (!exists && errno != ENOENT)
		return cannot("write", path, err);

	AUTO_FREE char *target = follow_links(path);

	return replace(target, data, length, exists ? status.st_mode & ALLPERMS : mode,
		       exists ? &status : NULL, err);
}

int file_remove(const char *path, struct error *err)
{
	struct stat status;

	/* On a read-only filesystem, unlink() fails before it looks. */
	if (lstat(path, &status) < 0 && (errno == ENOENT || errno == ENOTDIR))
		return 0;
	if (unlink(path) < 0 && errno != ENOENT)
		return cannot("remove", path, err);
	return flush_parent(path, err);
}

bool is_directory(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

int directory_make(const char *path, mode_t mode, struct error *err)
{
	if (is_directory(path))
		return 0;

	AUTO_FREE char *parent = path_parent(path);

	if (errno == ENOENT && !streq(parent, path))
		TRY(directory_make(parent, PARENT_MODE, err));
	if (mkdir(path, mode) == 0)
		return flush_parent(path, err);

	const int number = errno == EEXIST ? ENOTDIR : errno;

	/* Another process may have been faster. */
	if (is_directory(path))
		return 0;
	return error_errno(err, number, "cannot make the directory %s", printable(path).text);
}

int directory_list(const char *path, string_list *names, struct error *err)
{
	AUTO_CLOSEDIR DIR *directory = opendir(path);

	if (!directory)
		return cannot("list", path, err);
	for (const struct dirent *entry; (errno = 0, entry = readdir(directory));)
		if (entry->d_name[0] != '.')
			strings_add(names, entry->d_name);
	if (errno)
		return cannot("list", path, err);
	strings_sort(names);
	return 0;
}

int path_absolute(const char *path, struct strbuf *absolute, struct error *err)
{
	AUTO_FREE char *here = path[0] == '/' ? NULL : getcwd(NULL, 0);
	AUTO_FREE char *whole = xasprintf("%s%s%s", here ?: "", here ? "/" : "", path);

	if (STRING_SET(absolute->text, whole))
		return 0;
	return with_hint(error_usage(err, "the path %s is longer than %zu bytes", printable(whole).text,
				     sizeof(absolute->text) - 1),
			 err, "Use a shorter one.");
}
