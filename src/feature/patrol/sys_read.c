#include "patrol/sys_read.h"

#include "base/units.h"
#include "block/disk.h"
#include "block/iostat.h"
#include "block/probe_batch.h"
#include "os/clock.h"
#include "os/file.h"

#define READ_SECTORS SECTORS(MIB)
#define SLICE_MS 200
#define IDLE_PAUSE_MS 10
/* Beside other work, a patrol takes a twentieth of the disk's time. */
#define BUSY_PAUSES 19

static void select_disk(struct patrol_reader *reader, const struct patrol *patrol)
{
	if (reader->number != patrol->disk.number)
		*reader = (struct patrol_reader){ .number = patrol->disk.number };
}

/* Gives 1 for sectors that cannot be read. */
static int try_sectors(int fd, const struct disk *disk, struct extent sectors, uint8_t *buffer)
{
	const int result =
		probe_read_open(fd, disk, BYTES(sectors.start), buffer, (size_t)BYTES(sectors.length));

	if (result != -EIO && result != -ENODATA && result != -EILSEQ)
		return result;
	/* Each read of a disk that has been unplugged fails too. */
	return disk_by_name(disk->name, &(struct disk){ 0 }) ? 1 : -ENODEV;
}

static int64_t sectors_moved(const struct disk *disk)
{
	const struct io_counts counts = io_counts(disk_base(disk, 0));

	return counts.column[IO_READ_SECTORS] + counts.column[IO_WRITE_SECTORS];
}

static int read_next(int fd, struct patrol_reader *reader, struct patrol *patrol, struct extent range,
		     uint8_t *buffer, struct slice *slice)
{
	const bool is_careful = patrol->position < reader->careful_until;
	const struct extent next = { range.start + patrol->position,
				     MIN(is_careful ? PATROL_BLOCK_SECTORS : READ_SECTORS,
					 range.length - patrol->position) };
	const int outcome = try_sectors(fd, &patrol->disk, next, buffer);

	TRY(outcome);
	if (outcome && !is_careful) {
		reader->careful_until = patrol->position + next.length;
		return 0;
	}
	if (outcome && patrol->unreadable.count >= PATROL_MOST_BAD) {
		patrol->position = range.length;
		return 0;
	}
	if (outcome && !list_any(known, &patrol->unreadable, known->start == next.start)) {
		*list_add(&patrol->unreadable) = next;
		slice->has_findings = true;
	}
	patrol->position += next.length;
	return 0;
}

int patrol_read(struct patrol_reader *reader, struct patrol *patrol, const struct member *member,
		struct slice *slice)
{
	const struct extent range = patrol_range(member);
	const uint64_t start_ms = clock_ms(), from = patrol->position;
	AUTO_CLOSE int fd = probe_open(&patrol->disk);
	AUTO_FREE uint8_t *buffer = xalloc_aligned(BYTES(READ_SECTORS));

	TRY(fd);
	select_disk(reader, patrol);

	const int64_t moved = reader->disk_sectors ?: sectors_moved(&patrol->disk);

	while (patrol->position < range.length && clock_ms() - start_ms < SLICE_MS)
		TRY(read_next(fd, reader, patrol, range, buffer, slice));
	reader->disk_sectors = sectors_moved(&patrol->disk);

	const bool has_other_io = reader->disk_sectors - moved > (int64_t)(patrol->position - from);

	slice->pause_ms =
		has_other_io ? BUSY_PAUSES * MIN(clock_ms() - start_ms, 2 * SLICE_MS) : IDLE_PAUSE_MS;
	slice->has_ended = patrol->position >= range.length;
	if (slice->has_ended)
		*reader = (struct patrol_reader){ 0 };
	return 0;
}

int patrol_recheck(struct patrol_reader *reader, struct patrol *patrol, struct slice *slice)
{
	const uint64_t start_ms = clock_ms();
	AUTO_CLOSE int fd = probe_open(&patrol->disk);
	AUTO_FREE uint8_t *buffer = xalloc_aligned(BYTES(PATROL_BLOCK_SECTORS));

	TRY(fd);
	select_disk(reader, patrol);
	while (reader->rechecked < patrol->unreadable.count && clock_ms() - start_ms < SLICE_MS) {
		const int outcome =
			try_sectors(fd, &patrol->disk, patrol->unreadable.items[reader->rechecked], buffer);

		TRY(outcome);
		if (!outcome)
			list_remove(&patrol->unreadable, reader->rechecked);
		reader->rechecked += (size_t)outcome;
		slice->has_findings |= !outcome;
	}
	slice->pause_ms = clock_ms() - start_ms;
	slice->has_ended = reader->rechecked >= patrol->unreadable.count;
	if (slice->has_ended)
		reader->rechecked = 0;
	return 0;
}
