/* `mdkeep bench`: what to run, whether it may write, and what the figures mean. */
#pragma once

#include "plan/plan.h"

enum profile_id {
	PROFILE_SEQ_READ,
	PROFILE_RANDOM_READ,
	PROFILE_SEQ_WRITE,
	PROFILE_RANDOM_WRITE,
	PROFILE_MIXED,
	PROFILE_CERTIFY,
	PROFILES,
};

#define PROFILE_NAMES "seq-read random-read seq-write random-write mixed certify"
#define MIXED_READ_PERCENT 70
#define CERTIFY_PASSES 5

struct profile {
	const char *name;
	const char *pattern; /* fio's word */
	uint64_t block_bytes;
	uint32_t depth;
	uint32_t jobs;
	uint32_t passes; /* each for the time of a run, and with a figure of its own; or 0 */
	bool writes;
	enum profile_id basis; /* the members' profile from which the array's figure is calculated */
};

/* PROFILES if there is none of that name. */
enum profile_id profile_named(const char *name);

struct bench_request {
	const char *array; /* NULL to measure disks */
	const string_list *disks;
	const char *directory;   /* for a scratch file; or NULL */
	const char *destroy;     /* the array again, to write to it directly; or NULL */
	bool profiles[PROFILES]; /* none for all that can run */
	uint64_t seconds;        /* of each run; 0 for the default */
	uint64_t size_bytes;     /* of the area that is written; 0 for the default */
	bool skip_members;
	/* For a sweep, which builds an array of the disks with each chunk. */
	enum level level;
	LIST(uint64_t) chunks;
	bool wipe;
};

struct bench_facts {
	const struct array *array;
	const struct device *device; /* the array, deeply probed; with destroy */
	const device_list *devices;  /* the disks, for a sweep */
	uint64_t free_bytes;         /* in the directory */
	uint64_t available_memory;
};

struct measure {
	uint64_t bytes_per_second; /* 0 until it has run */
	uint64_t iops;
	uint64_t latency_us; /* the mean */
	uint64_t p99_us, p999_us;
};

struct bench_run {
	enum profile_id id;
	struct profile profile;
	const struct member *member; /* NULL for the array */
	bool is_together;            /* of all members at once, past the array */
	uint64_t chunk_bytes;        /* in a sweep */
	uint64_t offset_bytes;
	uint64_t size_bytes;
	uint64_t seconds;

	struct measure measured;
	struct measure passes[CERTIFY_PASSES];
	uint64_t calculated; /* bytes a second, from the members one by one; 0 if unknown */
	uint64_t usual;      /* for a member: bytes a second of the others like it; 0 if there are none */
	bool is_slow;
};

typedef LIST(struct bench_run) bench_run_list;

/* Runs on members only ever read. The plan has no steps: it tells, warns and carries the risk. */
int plan_bench(const struct bench_request *request, const struct bench_facts *facts, bench_run_list *runs,
	       struct plan *plan, struct error *err);
/* The disks stand in the slots of an array that does not exist. Only a sweep writes to them. */
int plan_bench_disks(const struct bench_request *request, const struct bench_facts *facts,
		     bench_run_list *runs, struct plan *plan, struct error *err);
/* Of each disk, what a sweep writes to. */
uint64_t sweep_bytes(const struct bench_request *request, const struct array *disks);
/* The mean of a run's passes, with the worst of their tails. */
struct measure bench_sum_up(const struct bench_run *run);

/* What a healthy array of this shape gives if each member gives so much, in the same unit. */
uint64_t bench_calculate(const struct shape *shape, uint32_t working, enum profile_id id,
			 uint64_t member_rate);
/* Fills calculated, usual and is_slow. */
void bench_judge(const struct array *array, bench_run_list *runs);
void bench_runs_free(bench_run_list *runs);
