#include "block/iostat.h"

#include "os/sysfs.h"

#include <fcntl.h>
#include <sys/sysmacros.h>

struct io_counts io_counts(dev_t number)
{
	struct io_counts counts = { 0 };
	char text[512];
	char *cursor = text;

	sysfs_read(AT_FDCWD, strbuf("/sys/dev/block/%u:%u/stat", major(number), minor(number)).text, text,
		   sizeof(text));
	array_each (column, counts.column)
		*column = strtoll(cursor, &cursor, 10);
	return counts;
}

struct io_window io_between(const struct io_counts *before, const struct io_counts *after)
{
	uint64_t change[IO_COLUMNS];

	for (size_t i = 0; i < IO_COLUMNS; i++)
		change[i] = (uint64_t)(after->column[i] - before->column[i]);
	if (after->column[IO_READS] < before->column[IO_READS] ||
	    after->column[IO_WRITES] < before->column[IO_WRITES])
		return (struct io_window){ 0 };
	/* The kernel shows times in 32 bits. */
	return (struct io_window){
		.requests = { change[IO_READS], change[IO_WRITES] },
		.sectors = { change[IO_READ_SECTORS], change[IO_WRITE_SECTORS] },
		.ms = { (uint32_t)change[IO_READ_MS], (uint32_t)change[IO_WRITE_MS] },
		.busy_ms = (uint32_t)change[IO_BUSY_MS],
	};
}
