#include "undo/op.h"

#include "base/units.h"
#include "block/disk.h"
#include "block/probe.h"
#include "engine/gather.h"
#include "model/container_set.h"
#include "os/file.h"
#include "undo/plan.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

static void name_copies(const char *path, const struct disk *disk, const char *directory, string_list *files)
{
	AUTO(strings_free) string_list links = { 0 };

	strings_addf(files, "%s/%s", directory, basename(path));
	if (disk->number != 0)
		disk_links(disk->number, &links);
	list_each (alias, &links)
		if (after_prefix(*alias, "/dev/disk/by-id/") && !streq(basename(*alias), basename(path)))
			strings_addf(files, "%s/%s", directory, basename(*alias));
}

static int read_member(const char *path, struct device *device, struct error *err)
{
	TRY(gather_device(path, PROBE_SUPERS, device, err));
	if (device->read_error)
		return error_errno(err, device->read_error, "cannot read %s", path);
	if (device->supers.count == 0 && !device_container(device))
		return error_fail(err, "no-superblock", "Cannot find RAID metadata on %s", path);
	return 0;
}

/* Its likeliest superblock, and its container's metadata. */
static int read_pieces(const struct device *device, piece_list *pieces, struct error *err)
{
	AUTO(extents_free)
	extent_list extents =
		device->container ? found_container_extents(device->container) : (extent_list){ 0 };

	if (device->supers.count) {
		const struct super *super = &device->supers.items[0].super;

		*list_add(pieces) = (struct piece){ BYTES(super->super_offset),
						    xmemdup(super->raw, SUPER_BYTES), SUPER_BYTES };
	}
	list_each (extent, &extents) {
		const size_t length = (size_t)BYTES(extent->length);
		struct piece *piece = list_add(pieces);

		*piece = (struct piece){ BYTES(extent->start), xalloc(length, 1), length };

		const int result = probe_read(&device->disk, piece->offset_bytes, piece->bytes, length);

		if (result < 0)
			return error_errno(err, result, "cannot read %s", disk_label(&device->disk).text);
	}
	return 0;
}

static void pieces_free(piece_list *pieces)
{
	list_each (piece, pieces)
		free(piece->bytes);
	list_clear(pieces);
}

static int write_copy(const char *file, const struct device *device, struct error *err)
{
	AUTO(pieces_free) piece_list pieces = { 0 };

	TRY(read_pieces(device, &pieces, err));

	/* An earlier copy may be the only good one, so it is never overwritten. */
	AUTO_CLOSE int fd = open(file, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);

	if (fd < 0)
		return error_errno(err, errno, "cannot create %s", file);

	int result = ftruncate(fd, (off_t)BYTES(device->disk.sectors)) < 0 ? negative_errno(errno) : 0;

	list_each (piece, &pieces)
		result = result ?: write_at(fd, piece->bytes, piece->length, piece->offset_bytes);
	result = result ?: fsync(fd) < 0 ? negative_errno(errno) : 0;
	if (result == 0)
		return 0;
	unlink(file);
	return error_errno(err, result, "cannot write %s", file);
}

int op_dump(const char *path, const char *directory, string_list *files, struct error *err)
{
	AUTO(device_free) struct device device = { 0 };

	TRY(read_member(path, &device, err));
	name_copies(path, &device.disk, directory, files);
	TRY(write_copy(files->items[0], &device, err));
	list_each (file, files)
		if (file != files->items && link(files->items[0], *file) < 0)
			return error_errno(err, errno, "cannot link %s to %s", *file, files->items[0]);
	return 0;
}

/* Kernel names change between boots, so copies under two names of one device must be the same file. */
static int find_copy(const char *path, const struct disk *disk, const char *directory, char **file,
		     struct error *err)
{
	AUTO(strings_free) string_list names = { 0 };
	struct stat status, first = { 0 };

	name_copies(path, disk, directory, &names);
	list_each (name, &names) {
		if (stat(*name, &status) < 0)
			continue;
		if (*file && status.st_ino != first.st_ino)
			return with_hint(error_refuse(err, code_name(CODE_AMBIGUOUS),
						      "%s and %s both seem to be for %s", *file, *name, path),
					 err, "Name the right file in place of the directory.");
		if (!*file) {
			*file = xstrdup(*name);
			first = status;
		}
	}
	return *file ? 0
		     : error_fail(err, "no-copy", "Cannot find suitable file in %s for %s", directory, path);
}

int op_restore(struct context *context, const char *path, const char *source, bool may_be_file, char **file,
	       struct error *err)
{
	AUTO(lock_scope_end) struct lock_scope scope = { 0 };
	AUTO(device_free) struct device device = { 0 };
	AUTO(device_free) struct device copy = { 0 };
	AUTO(plan_free) struct plan plan = { 0 };
	AUTO(pieces_free) piece_list pieces = { 0 };
	struct stat status;

	TRY(lock_scope_begin(context, &scope, err));
	TRY(gather_device(path, PROBE_SUPERS, &device, err));
	if (may_be_file && stat(source, &status) == 0 && S_ISREG(status.st_mode))
		*file = xstrdup(source);
	else
		TRY(find_copy(path, &device.disk, source, file, err));
	TRY(read_member(*file, &copy, err));
	if (copy.disk.sectors != device.disk.sectors)
		return error_refuse(err, "wrong-size", "%s is not the same size as %s - cannot restore",
				    *file, path);
	TRY(read_pieces(&copy, &pieces, err));
	plan_restore_super(&device, &copy, &pieces, &plan);
	return context_run(context, &plan, err);
}
