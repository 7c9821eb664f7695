/* Proving a new disk. */
#pragma once

#include "engine/context.h"
#include "model/smart.h"
#include "view/progress.h"

struct disk_test {
	const char *path;
	bool wipe;
	void (*progress)(void *argument, const struct progress *progress);
	void *argument;

	struct disk disk;
	bool has_run, has_smart;
	struct smart smart;
	struct strbuf failure; /* why it has not passed, as a clause; or empty */
	uint64_t write_bytes_per_second, read_bytes_per_second; /* 0 unless that pass has ended */
	uint64_t slowest_ms;                                    /* of any one request */
};

/* A disk that fails is no error. The test ends at its first fault. */
int op_disk_test(struct context *context, struct disk_test *test, struct error *err);
