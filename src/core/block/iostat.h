/* The kernel's counts of a block device's requests. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "model/io_window.h"

/* The columns of its stat file. */
enum io_column {
	IO_READS = 0,
	IO_READ_SECTORS = 2,
	IO_READ_MS = 3,
	IO_WRITES = 4,
	IO_WRITE_SECTORS = 6,
	IO_WRITE_MS = 7,
	IO_IN_FLIGHT = 8,
	IO_BUSY_MS = 9,
	IO_DISCARDS = 11,
	IO_FLUSHES = 15,
	IO_COLUMNS
};

struct io_counts {
	int64_t column[IO_COLUMNS];
};

/* All 0 for a device that is gone. */
struct io_counts io_counts(dev_t number);
/* Empty if the counts have started afresh in between. */
struct io_window io_between(const struct io_counts *before, const struct io_counts *after);
