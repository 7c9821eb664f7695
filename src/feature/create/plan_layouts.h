/* What each level would make of some disks. The figures are estimates from assumptions about the disks. */
#pragma once

#include "format/shape.h"

struct disk_set {
	uint32_t disks;
	uint64_t smallest_bytes;
	uint64_t total_bytes;
	uint64_t bytes_per_second; /* of one disk, in long runs */
	uint64_t iops;             /* of one disk, in small scattered requests */
	uint32_t error_exponent;   /* one unreadable sector in ten to this many bits */
};

struct layout_estimate {
	struct strbuf level; /* "raid5", "raid50" */
	uint32_t groups;     /* 0 unless it is nested */
	uint64_t capacity_bytes;
	uint64_t unused_bytes; /* of disks that are larger than the smallest */
	uint32_t survives;     /* failed disks, whichever they are */
	uint32_t survives_at_best;
	uint64_t bytes_per_second; /* of one long read or write */
	uint64_t read_iops;
	uint64_t write_iops;

	/* Of a rebuild after one failure; zero without redundancy. */
	uint64_t rebuild_seconds;
	uint64_t rebuild_read_bytes;
	double read_error_chance;
	bool read_error_loses_data; /* no other copy would be left to fix it from */
};

/* With groups, the level is theirs. A usage error says why the disks do not suit it. */
int layout_estimate_of(const struct disk_set *disk_set, enum level level, uint32_t groups,
		       struct layout_estimate *estimate, struct error *err);
