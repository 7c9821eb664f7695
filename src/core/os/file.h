/* Ordinary files and directories: read whole, replaced durably, closed on leaving scope. */
#pragma once

#include "base/error.h"
#include "base/text.h"

#include <dirent.h>
#include <stdio.h>
#include <sys/types.h>

/* Each leaves errno alone and the variable empty: AUTO_CLOSE int fd = -1; */
void close_fd(int *fd);
void close_directory(DIR **directory);

/* As TAKE(), which would leave descriptor 0 to be closed. */
static inline int take_fd(int *fd)
{
	const int taken = *fd;

	*fd = -1;
	return taken;
}

#define AUTO_CLOSE AUTO(close_fd)
#define AUTO_CLOSEDIR AUTO(close_directory)

/* All the bytes, or a negative errno: -ENODATA for a read past the end, -ENOSPC for such a write. */
int read_at(int fd, void *buffer, size_t length, uint64_t offset);
int write_at(int fd, const void *buffer, size_t length, uint64_t offset);
/* At the current position, so also for pipes and O_APPEND. */
int write_all(int fd, const void *buffer, size_t length);

/*
 * Replaces content with that of a regular file (those of /proc and /sys are). The result is the errno itself,
 * such as -ENOENT; -EFBIG past the limit; -EINVAL for a pipe or device, which is never opened.
 */
int file_read(const char *path, size_t limit, struct text *content, struct error *err);
/* For a path that the user typed: it may also be a pipe, /dev/stdin or /dev/null, and is waited for. */
int file_read_named(const char *path, size_t limit, struct text *content, struct error *err);

/* Atomic and flushed. A link at the path is replaced, not followed. A failure leaves nothing behind. */
int file_replace(const char *path, const void *data, size_t length, mode_t mode, struct error *err);
/* The same for a file of the admin's: it follows links and keeps mode and owner. A new one gets the mode. */
int file_replace_config(const char *path, const void *data, size_t length, mode_t mode, struct error *err);
/* Flushed. One that is not there counts as removed. */
int file_remove(const char *path, struct error *err);

/* Flushed. Missing parents are made too, with mode 0755. One that exists is left as it is. */
int directory_make(const char *path, mode_t mode, struct error *err);
/* Appends the names that are not hidden, and sorts as strings_sort() does. Gives -ENOENT as such. */
int directory_list(const char *path, string_list *names, struct error *err);
bool is_directory(const char *path);

/* "/etc" for "/etc/fstab"; "." for a bare name. */
NEVER_NULL char *path_parent(const char *path);
/* Refuses one that would not fit. */
int path_absolute(const char *path, struct strbuf *absolute, struct error *err);
