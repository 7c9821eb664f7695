#include "mdmon/sys_disks.h"

#include "base/units.h"
#include "block/disk.h"
#include "block/iostat.h"
#include "block/probe_container.h"
#include "block/stall.h"
#include "md/md.h"
#include "mdmon/sys_log.h"
#include "os/clock.h"
#include "os/file.h"
#include "os/worker.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <unistd.h>

/* It shares nothing with the monitor, which may go on without it. */
struct request {
	struct disk disk;
	int fd;
	int result;
	atomic_bool is_given_up;
	struct container_write writes[CONTAINER_MOST_WRITES];
	size_t write_count;
	uint8_t *data;
	enum container_format format;
	enum super_verdict verdict;
	struct container copy;
};

static struct request *request_new(const struct held_disk *disk)
{
	struct request *request = NEW(struct request);

	request->disk = disk->disk;
	request->fd = disk->fd < 0 ? -1 : fcntl(disk->fd, F_DUPFD_CLOEXEC, 0);
	return request;
}

static void request_free(void *argument)
{
	struct request *request = argument;

	close_fd(&request->fd);
	container_free(&request->copy);
	free(request->data);
	free(request);
}

static void read_copy(void *argument)
{
	struct request *request = argument;
	const struct strbuf name = strbuf("%s", request->disk.name);
	struct strbuf why;

	if (request->fd < 0 && disk_by_name(name.text, &request->disk))
		request->fd =
			disk_open(&request->disk, (request->disk.read_only ? O_RDONLY : O_RDWR) | O_DIRECT);
	request->verdict = request->fd < 0 ? SUPER_ABSENT
					   : probe_container_open(request->fd, &request->disk,
								  request->format, &request->copy, &why);
}

static int flush(int fd)
{
	return fdatasync(fd) < 0 ? negative_errno(errno) : 0;
}

static int write_once(const struct request *request)
{
	for (const struct container_write *part = request->writes;
	     part < request->writes + request->write_count; part++) {
		if (request->is_given_up)
			return -ETIMEDOUT;
		TRY(write_at(request->fd, part->data, part->length, part->offset_bytes));
		if (part->then_flush)
			TRY(flush(request->fd));
	}
	return 0;
}

/* With nothing to write, it flushes. That has no second try, as the cache may have lost data by then. */
static void write_parts(void *argument)
{
	struct request *request = argument;

	if (!request->write_count)
		request->result = flush(request->fd);
	else if (write_once(request) < 0)
		request->result = write_once(request);
}

static int64_t finished_requests(const struct disk *disk)
{
	const struct io_counts counts = io_counts(disk->number);

	return counts.column[IO_READS] + counts.column[IO_WRITES] + counts.column[IO_FLUSHES];
}

/* A disk that still finishes other requests is slow, not hung. */
static bool await(struct worker *worker, const struct disk *disk, bool is_needed)
{
	if (worker_wait(worker, stall_limit_ms() / 4))
		return true;
	for (int64_t finished = -1; is_needed || finished != finished_requests(disk);) {
		finished = finished_requests(disk);
		if (worker_wait(worker, stall_limit_ms()))
			return true;
	}
	return false;
}

/* Gives the worker of the finished request. Without one, the request is no longer the caller's. */
static struct worker *perform(struct held_disk *disk, void (*work)(void *), struct request *request,
			      bool is_needed)
{
	if (disk->hung && !(is_needed ? await(disk->hung, &disk->disk, true) : worker_wait(disk->hung, 0))) {
		request_free(request);
		return NULL;
	}
	worker_release(&disk->hung, request_free);

	struct worker *worker = worker_start(work, request, -1);

	if (await(worker, &disk->disk, is_needed))
		return worker;
	request->is_given_up = true;
	disk->hung = worker;
	return NULL;
}

static int write_disk(struct held_container *held, struct held_disk *disk,
		      const struct container_write *writes, size_t count)
{
	struct request *request = request_new(disk);
	size_t bytes = 0;

	for (size_t i = 0; i < count; i++)
		bytes += (size_t)round_up(writes[i].length, LOG_BLOCK_BYTES);
	request->data = xalloc_aligned(bytes);
	for (size_t i = 0, at = 0; i < count; at += (size_t)round_up(writes[i++].length, LOG_BLOCK_BYTES)) {
		request->writes[i] = writes[i];
		request->writes[i].data = memcpy(request->data + at, writes[i].data, writes[i].length);
	}
	request->write_count = count;

	struct worker *worker =
		perform(disk, write_parts, request, !disk_is_expendable(&held->metadata, disk->row, false));
	const int result = worker ? request->result : -ETIMEDOUT;

	worker_release(&worker, request_free);
	return disk->fd < 0 ? -ENODEV : result;
}

static void held_disk_free(struct held_disk *disk)
{
	close_fd(&disk->fd);
	worker_release(&disk->hung, request_free);
}

static void list_present(struct held_container *held)
{
	held->present.count = 0;
	list_each (disk, &held->disks)
		if (disk->row != NO_DISK)
			*list_add(&held->present) = disk->row;
}

static int by_name(const void *a, const void *b)
{
	return strverscmp(((const struct held_disk *)a)->disk.name, ((const struct held_disk *)b)->disk.name);
}

int held_container_scan(struct held_container *held, const string_list *in_use)
{
	const struct strbuf folder = strbuf("/sys/block/%s/md", held->node);
	AUTO_CLOSEDIR DIR *directory = opendir(folder.text);
	bool has_changed = false;

	if (!directory)
		return negative_errno(errno);

	typeof(held->disks) before = TAKE(held->disks);

	for (const struct dirent *entry; (entry = readdir(directory));) {
		if (!after_prefix(entry->d_name, "dev-"))
			continue;

		const struct held_disk *known = list_find(disk, &before, disk->entry == entry->d_ino);
		struct held_disk *disk = list_add(&held->disks);

		*disk = known ? *known
			      : (struct held_disk){ .entry = entry->d_ino, .fd = -1, .row = NO_DISK };
		STRING_SET(disk->disk.name, after_prefix(entry->d_name, "dev-"));
		has_changed |= !known;
		if (known)
			list_remove(&before, (size_t)(known - before.items));
	}
	list_each (disk, &before) {
		if (strings_contain(in_use, disk->disk.name) &&
		    !list_any(other, &held->disks, streq(other->disk.name, disk->disk.name))) {
			*list_add(&held->disks) = *disk;
		} else {
			held_disk_free(disk);
			has_changed = true;
		}
	}
	list_clear(&before);
	list_sort(&held->disks, by_name);
	list_present(held);
	return has_changed;
}

bool container_read_format(const char *node, enum container_format *format)
{
	struct strbuf version;

	return md_get(node, "metadata_version", &version) == 0 &&
	       container_format_parse(after_prefix(version.text, "external:") ?: "", format);
}

static void read_disk(struct held_container *held, struct held_disk *disk, enum container_format format,
		      struct container *copy, struct disk_copy *found)
{
	*found = (struct disk_copy){ .name = disk->disk.name };
	/* Another disk may have got the name of one that was unplugged. */
	if (access(strbuf("/sys/block/%s/md/dev-%s/block/dev", held->node, disk->disk.name).text, F_OK) < 0)
		return;

	struct request *request = request_new(disk);

	request->format = format;

	struct worker *worker = perform(disk, read_copy, request, false);

	if (!worker)
		return;
	if (disk->fd < 0 && request->fd >= 0) {
		disk->fd = take_fd(&request->fd);
		disk->disk = request->disk;
	}
	*copy = TAKE(request->copy);
	if (request->verdict == SUPER_SOUND)
		found->copy = copy;
	found->is_torn = request->verdict == SUPER_DAMAGED;
	found->site = probe_site(&disk->disk);
	worker_release(&worker, request_free);
}

int held_container_load(struct held_container *held, const struct seen_volume *const *volumes, size_t count,
			struct error *err)
{
	const size_t disk_count = held->disks.count;
	AUTO_FREE struct container *copies = xalloc(disk_count, sizeof(*copies));
	AUTO_FREE struct disk_copy *found = xalloc(disk_count, sizeof(*found));
	enum container_format format;
	struct container merged;

	if (!container_read_format(held->node, &format))
		return error_refuse(err, "not-a-container", "/dev/%s is no IMSM or DDF container",
				    held->node);
	for (size_t i = 0; i < disk_count; i++)
		read_disk(held, &held->disks.items[i], format, &copies[i], &found[i]);

	const int result = merge_running(found, disk_count, volumes, count, &merged, err);

	for (size_t i = 0; i < disk_count; i++)
		container_free(&copies[i]);
	if (result < 0) {
		error_add_prefix(err, "cannot read the metadata of /dev/%s", held->node);
		return result;
	}
	container_free(&held->metadata);
	held->metadata = merged;
	for (size_t i = 0; i < disk_count; i++)
		held->disks.items[i].row = found[i].row;
	list_present(held);
	return 0;
}

/* An IMSM spare has a block of its own, which tells nothing of the container. */
static bool holds_metadata(const struct held_container *held, const struct held_disk *disk)
{
	if (disk->row == NO_DISK)
		return false;

	const enum container_disk_state state = held->metadata.disks.items[disk->row].state;

	return state == CONTAINER_DISK_ACTIVE ||
	       (state == CONTAINER_DISK_SPARE && held->metadata.format != CONTAINER_IMSM);
}

/* Gives whether the disk is now marked as failed. */
static bool note_trouble(struct held_container *held, const struct held_disk *disk, const char *what,
			 int result)
{
	/*
	 * A RAID0 keeps a disk whose metadata alone is bad. One that hangs or cannot flush is of no use to
	 * it.
	 */
	const bool is_dead = result == -ETIMEDOUT || streq(what, "flush");
	const bool fails = disk_is_expendable(&held->metadata, disk->row, !is_dead) &&
			   container_mark_failed(&held->metadata, disk->row, false);

	mdmon_log(LOG_ERR, held->node, "cannot %s %s: %s; %s", what, disk->disk.name, errno_text(result),
		  fails ? "failing the disk" : "a volume needs the disk");
	return fails;
}

/* False if a disk has failed meanwhile, of which those before it know nothing. */
static bool store_once(struct held_container *held, size_t *stored)
{
	struct container_write writes[CONTAINER_MOST_WRITES];

	*stored = 0;
	container_advance(&held->metadata, clock_seconds());
	list_each (disk, &held->disks) {
		if (!holds_metadata(held, disk))
			continue;

		/* DDF has nothing to write to a disk whose own copy could not be read. */
		const size_t count = container_encode(&held->metadata, disk->row, writes);
		const int result = count ? write_disk(held, disk, writes, count) : -ENODATA;

		if (result < 0 && note_trouble(held, disk, "write the metadata to", result))
			return false;
		if (result == 0)
			container_note_written(&held->metadata, disk->row);
		*stored += result == 0;
	}
	return true;
}

void held_container_store(struct held_container *held, bool flushes_first)
{
	size_t stored;

	list_each (disk, &held->disks) {
		const int result =
			flushes_first && holds_metadata(held, disk) ? write_disk(held, disk, NULL, 0) : 0;

		if (result < 0)
			note_trouble(held, disk, "flush", result);
	}
	while (!store_once(held, &stored))
		continue;
	/* As md does with its own superblocks, since writes must not go on unrecorded. */
	list_each (disk, &held->disks)
		if (!stored && holds_metadata(held, disk) &&
		    container_mark_failed(&held->metadata, disk->row, false))
			mdmon_log(LOG_CRIT, held->node, "no disk takes the metadata; failing %s",
				  disk->disk.name);
}

static int write_log(struct held_container *held, uint32_t volume, const struct rebuild *rebuild)
{
	AUTO(container_log_free) struct container_log log = container_new_log(&held->metadata, volume);
	struct held_disk *spare = list_find(disk, &held->disks, disk->row == rebuild->row);
	const uint64_t sector = rebuild->data_offset + container_volume(&held->metadata, volume)->log.start;
	const struct container_write part = { sector * SECTOR_BYTES, log.data, log.length, true };
	const int result = log.data ? write_disk(held, spare, &part, 1) : 0;

	if (result < 0)
		note_trouble(held, spare, "write a log to", result);
	return result;
}

/* No other disk may list a new one before that knows the container. */
static void write_first(struct held_container *held, int row)
{
	struct held_disk *found = list_find(disk, &held->disks, disk->row == row);

	if (!found)
		return;

	const struct held_disk first = *found;

	*found = held->disks.items[0];
	held->disks.items[0] = first;
}

int held_container_begin_rebuild(struct held_container *held, uint32_t volume, const struct rebuild *rebuild,
				 bool is_new)
{
	AUTO(strings_free) string_list identities = { 0 };
	struct error err;

	if (is_new)
		TRY(write_log(held, volume, rebuild));
	write_first(held, rebuild->row);
	list_each (disk, &held->disks)
		strings_add(&identities,
			    disk->row == NO_DISK ? "" : held->metadata.disks.items[disk->row].identity);

	const int result =
		container_begin_rebuild(&held->metadata, volume, rebuild->slot, rebuild->row, &err);

	if (result < 0) {
		mdmon_log(LOG_ERR, held->node, "cannot record a rebuild: %s", err.message);
		return result;
	}
	for (size_t i = 0; i < identities.count; i++)
		if (held->disks.items[i].row != NO_DISK)
			held->disks.items[i].row = container_find_disk(&held->metadata, identities.items[i]);
	list_present(held);
	return 0;
}

int held_container_row(const struct held_container *held, const char *name)
{
	const struct held_disk *found = list_find(disk, &held->disks, streq(disk->disk.name, name));

	return found ? found->row : NO_DISK;
}

const struct held_disk *held_container_disk(const struct held_container *held, int row)
{
	return list_find(disk, &held->disks, row != NO_DISK && disk->row == row);
}

void held_container_free(struct held_container *held)
{
	container_free(&held->metadata);
	held->metadata = (struct container){ 0 };
	list_free(&held->disks, held_disk_free);
	list_clear(&held->present);
}
