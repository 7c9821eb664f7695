#pragma once

#include "bench/plan.h"
#include "engine/context.h"

struct bench {
	struct array array;  /* for disks, one that does not exist and has no node */
	bench_run_list runs; /* they point into the array; in a dry run, none is measured */
};

/* Told before each run. */
typedef void bench_announcer(const struct bench_run *run, void *argument);

int op_bench(struct context *context, const struct bench_request *request, bench_announcer *announce,
	     void *argument, struct bench *bench, struct error *err);
void bench_free(struct bench *bench);
