/*
 * The reads are made by a child, into memory that it shares with us. A process cannot exit while one of its
 * reads is stuck on a dead disk, and even with healthy disks the kernel takes tens of milliseconds to dispose
 * of an AIO context. We wait for neither.
 */
#include "block/probe_batch.h"

#include "base/units.h"
#include "block/disk.h"
#include "block/stall.h"
#include "os/clock.h"
#include "os/file.h"
#include "os/parallel.h"
#include "os/process.h"

#include <fcntl.h>
#include <linux/aio_abi.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

/* How long one device may keep a thread from the others. Opening a device and queueing a read can block. */
#define STALL_MS 100
#define THREADS_WITHOUT_AIO 64
#define THREAD_STACK_BYTES (256 * KIB)
#define EVENTS_AT_ONCE 128

struct slot {
	atomic_int errors[BATCH_READS];
	atomic_int unanswered;
	int fd;
	bool is_hung;
};

struct batch {
	struct batch_item *items;
	size_t count;
	uint8_t *bytes; /* shared: BATCH_BYTES for each item, then the slots */
	struct slot *slots;

	/* The child's own. */
	aio_context_t aio; /* 0 without AIO */
	atomic_size_t next;
	atomic_size_t finished;
	atomic_long in_flight;
	int done_fd;
};

int probe_open(const struct disk *disk)
{
	const int flags = O_RDONLY | O_NONBLOCK | (disk->number ? O_DIRECT : 0);
	const int fd = disk->gone ? -ENODEV : disk_open(disk, flags);

	if (disk->gone || !disk_checksums(disk) || (fd != -ENODEV && fd != -ENXIO && fd != -ENOENT))
		return fd;

	const struct disk bare = disk_bare(disk);

	return disk->checksums.integrity.block_sectors ? disk_open(&bare, flags) : fd;
}

/* To make a mapping would write to the disk, so a closed one is read in place, unverified. */
static int read_blocks(int fd, const struct disk *disk, uint8_t *bytes, size_t length, uint64_t offset_bytes)
{
	struct stat status;

	if (!disk_checksums(disk) || fstat(fd, &status) < 0 || status.st_rdev != disk->number)
		return read_at(fd, bytes, length, offset_bytes);
	for (size_t done = 0, piece; done < length; done += piece) {
		piece = (size_t)MIN(length - done, integrity_run_bytes(offset_bytes + done));
		TRY(read_at(fd, bytes + done, piece,
			    integrity_place(&disk->checksums.integrity, offset_bytes + done)));
	}
	return 0;
}

int probe_read_open(int fd, const struct disk *disk, uint64_t offset_bytes, void *buffer, size_t length)
{
	if (offset_bytes > BYTES(disk->sectors) || length > BYTES(disk->sectors) - offset_bytes)
		return -ENODATA;
	if (!disk->number || !length)
		return read_blocks(fd, disk, buffer, length, offset_bytes);

	const uint64_t block = MAX(disk->block_bytes, SECTOR_BYTES);
	const uint64_t start = round_down(offset_bytes, block);
	const size_t span = (size_t)(round_up(offset_bytes + length, block) - start);
	AUTO_FREE uint8_t *aligned = xalloc_aligned(span);

	TRY(read_blocks(fd, disk, aligned, span, start));
	memcpy(buffer, aligned + (offset_bytes - start), length);
	return 0;
}

int batch_read_open(int fd, const struct disk *disk, const struct batch_read *read, uint8_t *bytes)
{
	const size_t whole = read->length + read->extra;

	if (!read->extra || disk->block_bytes > SUPER_BYTES)
		return probe_read_open(fd, disk, read->offset_bytes, bytes + read->start, read->length);

	/* The device may be a sector longer than a scan knows. */
	const ssize_t done = pread(fd, bytes + read->start, whole, (off_t)read->offset_bytes);

	if (done < 0)
		return negative_errno(errno);
	return (size_t)done < read->length ? -ENODATA : 0;
}

static uint8_t *bytes_of(const struct batch *batch, size_t index, size_t read)
{
	return batch->bytes + index * BATCH_BYTES + batch->items[index].reads[read].start;
}

static void answer(struct batch *batch, size_t index, size_t read, int error)
{
	struct slot *slot = &batch->slots[index];

	slot->errors[read] = error;
	if (--slot->unanswered > 0)
		return;
	close_fd(&slot->fd);
	if (++batch->finished < batch->count)
		return;
	close(batch->done_fd);
	_exit(0);
}

/* Gives how many of the reads, from the first on, the kernel has taken. */
static size_t queue_reads(struct batch *batch, size_t index)
{
	const struct batch_item *item = &batch->items[index];
	struct iocb requests[BATCH_READS];
	struct iocb *pointers[BATCH_READS];

	if (!batch->aio || item->disk->block_bytes > SUPER_BYTES || disk_checksums(item->disk))
		return 0;
	for (size_t i = 0; i < BATCH_READS; i++) {
		requests[i] = (struct iocb){
			.aio_data = index * BATCH_READS + i,
			.aio_lio_opcode = IOCB_CMD_PREAD,
			.aio_fildes = (uint32_t)batch->slots[index].fd,
			.aio_buf = (uintptr_t)bytes_of(batch, index, i),
			.aio_nbytes = item->reads[i].length + item->reads[i].extra,
			.aio_offset = (int64_t)item->reads[i].offset_bytes,
		};
		pointers[i] = &requests[i];
	}

	const long taken = syscall(SYS_io_submit, batch->aio, (long)BATCH_READS, pointers);

	batch->in_flight += MAX(taken, 0);
	return (size_t)MAX(taken, 0);
}

static void start_item(struct batch *batch, size_t index)
{
	const struct batch_item *item = &batch->items[index];
	const int fd = batch->slots[index].is_hung ? -ETIMEDOUT : probe_open(item->disk);

	batch->slots[index].fd = MAX(fd, -1);
	for (size_t i = fd < 0 ? 0 : queue_reads(batch, index); i < BATCH_READS; i++) {
		const struct batch_read *read = &item->reads[i];

		answer(batch, index, i,
		       fd < 0 ? -fd
			      : -batch_read_open(fd, item->disk, read, batch->bytes + index * BATCH_BYTES));
	}
}

static void *start_items(void *argument)
{
	struct batch *batch = argument;

	for (size_t index; (index = batch->next++) < batch->count;)
		start_item(batch, index);
	return NULL;
}

/* False if nothing came for STALL_MS. */
static bool collect_answers(struct batch *batch)
{
	/* The system call takes the kernel's old timespec on every architecture. */
	long timeout[2] = { 0, STALL_MS * 1000000L };
	struct io_event events[EVENTS_AT_ONCE] = { 0 };
	const long in_flight = batch->in_flight;
	const long wanted = MIN(MAX(in_flight, 1), EVENTS_AT_ONCE);
	const long count = batch->aio ? syscall(SYS_io_getevents, batch->aio, wanted, (long)EVENTS_AT_ONCE,
						events, timeout)
				      : poll(NULL, 0, STALL_MS);

	batch->in_flight -= MAX(count, 0);
	for (long i = 0; i < count; i++) {
		const size_t index = (size_t)events[i].data / BATCH_READS;
		const size_t read = (size_t)events[i].data % BATCH_READS;
		const int short_read = events[i].res >= batch->items[index].reads[read].length ? 0 : ENODATA;

		answer(batch, index, read, events[i].res < 0 ? (int)-events[i].res : short_read);
	}
	return count > 0;
}

/* A stuck child must hold no lock, claim or pipe of ours. */
static void keep_only(int fd)
{
	dup2(fd, STDIN_FILENO);
	closefrom(STDIN_FILENO + 1);
}

static _Noreturn void run_child(struct batch *batch, int done_fd)
{
	keep_only(done_fd);
	batch->done_fd = STDIN_FILENO;
	if (getenv("MDKEEP_NO_AIO") || syscall(SYS_io_setup, batch->count * BATCH_READS, &batch->aio) < 0)
		batch->aio = 0;
	/* Cheaper than a fault for each page. */
	madvise(batch->bytes, batch->count * BATCH_BYTES, MADV_POPULATE_WRITE);
	for (size_t i = 0; i < (batch->aio ? 1 : MIN(batch->count, THREADS_WITHOUT_AIO)); i++)
		if (batch->count == 1 || !thread_start_detached(start_items, batch, THREAD_STACK_BYTES))
			start_items(batch);
	for (;;) {
		const size_t before = batch->next;

		if (!collect_answers(batch) && batch->next == before && before < batch->count)
			thread_start_detached(start_items, batch, THREAD_STACK_BYTES);
	}
}

static bool await_hangup(int fd, uint64_t timeout_ms)
{
	const uint64_t deadline = clock_ms() + timeout_ms;

	for (uint64_t now; (now = clock_ms()) < deadline;)
		if (poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, (int)(deadline - now)) > 0)
			return true;
	return false;
}

static int read_in_child(struct batch *batch, uint64_t timeout_ms)
{
	int ends[2];

	if (pipe2(ends, O_CLOEXEC) < 0)
		return negative_errno(errno);

	AUTO_CLOSE int done = ends[0];
	const pid_t child = fork();
	const int fork_error = errno;

	if (child == 0)
		run_child(batch, ends[1]);
	close(ends[1]);
	if (child < 0)
		return negative_errno(fork_error);
	if (!await_hangup(done, timeout_ms))
		kill(child, SIGKILL);
	process_reap_later(child);
	return 0;
}

void batch_run(struct batch_item *items, size_t count, batch_receiver *receiver, void *argument)
{
	static const uint8_t nothing[BATCH_BYTES];
	const size_t size = count * (BATCH_BYTES + sizeof(struct slot));
	struct batch batch = { .items = items, .count = count };
	int failure = ENOMEM;

	if (!count)
		return;
	batch.bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (batch.bytes != MAP_FAILED) {
		batch.slots = (struct slot *)(batch.bytes + count * BATCH_BYTES);
		for (size_t i = 0; i < count; i++)
			batch.slots[i] = (struct slot){ { ETIMEDOUT, ETIMEDOUT, ETIMEDOUT },
							BATCH_READS,
							-1,
							stall_is_hang(items[i].disk->name) };
		failure = -read_in_child(&batch, stall_limit_ms());
	}
	for (size_t i = 0; i < count; i++) {
		for (size_t read = 0; read < BATCH_READS; read++)
			items[i].reads[read].error = failure ?: batch.slots[i].errors[read];
		if (items[i].reads[0].error == ETIMEDOUT)
			stall_give_up(items[i].disk);
		else
			stall_note_answer(items[i].disk);
		receiver(i, failure ? nothing : batch.bytes + i * BATCH_BYTES, argument);
	}
	if (batch.bytes != MAP_FAILED)
		munmap(batch.bytes, size);
}
