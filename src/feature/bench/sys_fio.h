/* Running fio, and finding it a place to write. */
#pragma once

#include "bench/plan.h"

/* Error code "no-fio". */
int fio_check(struct error *err);
/* A profile that does not write is run in fio's read-only mode. fio ends if we do. */
int fio_run(const struct bench_run *run, const struct array *array, const char *path, struct measure *measure,
	    struct error *err);
/* Writes all of an area once, as reads of what was never written may not reach a disk. */
int fio_fill(const char *path, uint64_t bytes, struct error *err);

/* Refuses a directory that is not on the array, unless its filesystem hides its devices. */
int scratch_check(const char *directory, const struct array *array, uint64_t *free_bytes, struct error *err);
/* A file with no name, so that nothing stays behind however we end. Gives its descriptor. */
int scratch_open(const char *directory, uint64_t bytes, struct error *err);
