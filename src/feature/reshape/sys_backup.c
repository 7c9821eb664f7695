#include "reshape/sys_backup.h"

#include "base/units.h"
#include "block/mounts.h"
#include "md/stripe_reader.h"
#include "os/clock.h"
#include "os/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define COPY_SECTORS SECTORS(8 * MIB)
#define RESTORE_SECTORS SECTORS(64 * KIB)

void backup_close(struct backup_file *file)
{
	close_fd(&file->fd);
}

static int read_header(int fd, uint64_t sector, struct backup_header *header, struct error *err)
{
	AUTO_FREE uint8_t *block = xalloc_aligned(BACKUP_HEADER_BYTES);

	/* mdadm may write only the first sector. */
	if (pread(fd, block, BACKUP_HEADER_BYTES, (off_t)BYTES(sector)) < 0)
		return error_errno(err, errno, "it cannot be read");
	return backup_decode(block, header, err);
}

int backup_open(struct backup_file *file, const char *path, uint64_t header_sector, const struct super *peer,
		struct error *err)
{
	const struct uuid uuid = super_kernel_uuid(peer);

	file->path = strbuf("%s", path);
	file->fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (file->fd < 0)
		return error_errno(err, errno, "it cannot be opened");
	posix_fadvise(file->fd, 0, 0, POSIX_FADV_DONTNEED);
	TRY(read_header(file->fd, header_sector, &file->header, err));
	return uuid_equal(&uuid, &file->header.uuid)
		       ? 0
		       : error_refuse(err, "bad-backup", "it is of another array");
}

void backup_remove(const char *path, const struct super *peer)
{
	AUTO(backup_close) struct backup_file file = NO_BACKUP_FILE;
	struct stat status;

	/* On a full filesystem not even the header may have been written. */
	if (stat(path, &status) == 0 && S_ISREG(status.st_mode) &&
	    (!status.st_size || backup_open(&file, path, 0, peer, IGNORED) == 0))
		file_remove(path, IGNORED);
}

int backup_check_place(const char *path, const struct array *array, struct error *err)
{
	AUTO(backup_close) struct backup_file file = NO_BACKUP_FILE;
	const struct super identity = { .version = array->version, .uuid = array->uuid };
	struct stat status;

	if (strlen(path) >= sizeof(file.path.text) - 1)
		return error_usage(err, "its path is longer than %zu bytes", sizeof(file.path.text) - 2);
	if (lstat(path, &status) == 0 &&
	    (!S_ISREG(status.st_mode) || (status.st_size && backup_open(&file, path, 0, &identity, err) < 0)))
		return error_refuse(err, "exists", "it exists, and is no backup of this array");
	return path_check_apart(path, array->number, err);
}

int backup_write_header(struct backup_file *file, struct error *err)
{
	AUTO_FREE uint8_t *block = xalloc_aligned(BACKUP_HEADER_BYTES);

	file->header.time = clock_seconds();
	backup_encode(&file->header, block);

	const int result = write_at(file->fd, block, BACKUP_HEADER_BYTES, 0)
				   ?: fdatasync(file->fd) < 0 ? -errno
							      : 0;

	return result < 0 ? error_errno(err, result, "cannot write %s", printable(file->path.text).text) : 0;
}

static int flush_folder(const char *path, struct error *err)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	return fd < 0 || fsync(fd) < 0 ? error_errno(err, errno, "cannot flush %s", printable(path).text) : 0;
}

int backup_begin(struct backup_file *file, const char *path, const struct super *peer,
		 const struct reshape *reshape, uint64_t work, struct error *err)
{
	const uint64_t first = SECTORS(BACKUP_HEADER_BYTES), window = reshape_window_sectors(reshape);
	const uint64_t sections = reshape->to.disks != reshape->from.disks ? 1 : BACKUP_SECTIONS;
	AUTO_FREE char *folder = path_parent(path);

	file->path = strbuf("%s", path);
	file->header = (struct backup_header){
		.uuid = super_kernel_uuid(peer),
		.sections = { { .file_sector = first }, { .file_sector = first + window } },
		.from = reshape->from,
		.to = reshape->to,
		.reach = reshape_position_at(reshape, work),
	};
	TRY(directory_make(folder, 0700, err));
	file->fd = open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
	if (file->fd < 0)
		return error_errno(err, errno, "cannot open %s", printable(path).text);
	TRY(backup_write_header(file, err));

	const int result = posix_fallocate(file->fd, 0, (off_t)BYTES(first + sections * window));

	if (result)
		return error_errno(err, result, "cannot set aside %s in %s",
				   size_text(BYTES(sections * window)).text, printable(path).text);
	if (fsync(file->fd) < 0)
		return error_errno(err, errno, "cannot flush %s", printable(path).text);
	/* Buffered writes could wait for the array's dirty pages, which wait for us. This may fail. */
	fcntl(file->fd, F_SETFL, O_DIRECT);
	/* An overlay takes the flag even where the filesystem below it will refuse the writes. */
	if (backup_write_header(file, err) < 0) {
		fcntl(file->fd, F_SETFL, 0);
		TRY(backup_write_header(file, err));
	}
	return flush_folder(folder, err);
}

int backup_save(struct backup_file *file, size_t index, struct extent range, const struct array *array,
		struct error *err)
{
	struct backup_section *section = &file->header.sections[index];
	AUTO_FREE uint8_t *buffer = xalloc_aligned((size_t)BYTES(MIN(range.length, COPY_SECTORS)));
	AUTO(stripe_reader_close) struct stripe_reader reader = { 0 };
	uint64_t sum = 0;
	int result = 0;

	TRY(stripe_reader_open(&reader, array->node, err));
	for (uint64_t done = 0; done < range.length && result == 0; done += COPY_SECTORS) {
		const uint64_t sectors = MIN(range.length - done, COPY_SECTORS);

		TRY(stripe_reader_read(&reader, (struct extent){ range.start + done, sectors }, buffer, err));
		sum = backup_sum(sum, buffer, (size_t)BYTES(sectors));
		result = write_at(file->fd, buffer, (size_t)BYTES(sectors),
				  BYTES(section->file_sector + done));
	}
	if (result < 0 || fdatasync(file->fd) < 0)
		return error_errno(err, result ?: errno, "cannot write %s", printable(file->path.text).text);
	section->range = range;
	section->sum = sum;
	return backup_write_header(file, err);
}

static bool extents_overlap(struct extent a, struct extent b)
{
	return MAX(a.start, b.start) < MIN(a.start + a.length, b.start + b.length);
}

int backup_verify(const struct backup_file *file, const struct restart *restart, struct error *err)
{
	AUTO_FREE uint8_t *buffer = xalloc(1, BYTES(RESTORE_SECTORS));

	array_each (section, file->header.sections) {
		uint64_t sum = 0;

		if (!extents_overlap(section->range, restart->lost))
			continue;
		for (uint64_t done = 0; done < section->range.length; done += RESTORE_SECTORS) {
			const size_t length =
				(size_t)BYTES(MIN(section->range.length - done, RESTORE_SECTORS));

			if (read_at(file->fd, buffer, length, BYTES(section->file_sector + done)) < 0)
				return error_refuse(err, "bad-backup", "it is cut short, or cannot be read");
			sum = backup_sum(sum, buffer, length);
		}
		if (file->header.is_ours && sum != section->sum)
			return error_refuse(err, "bad-backup", "its data does not match its checksum");
	}
	return 0;
}
