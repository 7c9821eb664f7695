#include "bench/sys_fio.h"

#include "base/json.h"
#include "base/units.h"
#include "block/mounts.h"
#include "block/stack.h"
#include "os/file.h"
#include "os/process.h"

#include <fcntl.h>
#include <sys/statfs.h>
#include <unistd.h>

#define START_TIMEOUT_MS 60000
/* For the requests that are in flight when the time is up. */
#define DRAIN_TIMEOUT_MS 300000

int fio_check(struct error *err)
{
	const struct process_request request = {
		.argv = (const char *const[]){ "fio", "--version", NULL },
		.timeout_ms = START_TIMEOUT_MS,
	};
	AUTO(process_result_free) struct process_result result = { 0 };
	const int outcome = process_run(&request, &result, err);

	if (outcome == -ENOENT)
		return with_hint(error_fail(err, "no-fio", "measuring needs fio, which is not installed"),
				 err, "Install it; on Debian: apt-get install fio");
	return outcome < 0 ? outcome : process_check(&request, &result, err);
}

static void add_job(string_list *words, const char *path, uint64_t offset_bytes, uint64_t size_bytes)
{
	AUTO(text_free) struct text filename = { 0 };

	/* To fio, a colon parts two names. */
	for (const char *letter = path; *letter; letter++)
		text_addf(&filename, "%s%c", *letter == ':' ? "\\" : "", *letter);
	strings_add(words, "--name=job");
	strings_addf(words, "--filename=%s", text_string(&filename));
	strings_addf(words, "--offset=%" PRIu64, offset_bytes);
	strings_addf(words, "--size=%" PRIu64, size_bytes);
}

/* What stands before the first job holds for all. */
static string_list arguments_for(const struct bench_run *run, const struct array *array, const char *path)
{
	const struct profile *profile = &run->profile;
	string_list words = { 0 };

	strings_split(&words, profile->writes ? "fio" : "fio --readonly", " ");
	strings_split(
		&words,
		"--output-format=json --thread --group_reporting --ioengine=libaio --direct=1 "
		"--allow_file_create=0 --invalidate=0 --disk_util=0 --randrepeat=0 --percentile_list=99:99.9",
		" ");
	strings_addf(&words, "--rw=%s", profile->pattern);
	if (run->id == PROFILE_MIXED)
		strings_addf(&words, "--rwmixread=%d", MIXED_READ_PERCENT);
	strings_addf(&words, "--bs=%" PRIu64 "k", profile->block_bytes / KIB);
	strings_addf(&words, "--iodepth=%" PRIu32, profile->depth);
	strings_addf(&words, "--numjobs=%" PRIu32, profile->jobs);
	if (run->seconds) {
		/* The map of a large disk's blocks would take gigabytes, and the default has 32 bits. */
		strings_split(&words, "--time_based --norandommap --random_generator=tausworthe64", " ");
		strings_addf(&words, "--runtime=%" PRIu64, run->seconds);
	}
	list_each (member, &array->members)
		if (run->is_together && member_carries_data(member))
			add_job(&words, member->disk.path, BYTES(member->data_offset),
				round_down(BYTES(member->data_sectors), profile->block_bytes));
	if (!run->is_together)
		add_job(&words, path, run->offset_bytes, round_down(run->size_bytes, profile->block_bytes));
	*list_add(&words) = NULL;
	return words;
}

/* Its keys have dots in them. */
static uint64_t percentile_us(json_object *side, const char *key)
{
	return json_object_get_uint64(json_object_object_get(json_at(side, "clat_ns.percentile"), key)) /
	       1000;
}

static int read_report(const char *output, struct measure *measure, struct error *err)
{
	static const char *const sides[] = { "read", "write" };
	/* fio may print notes first. */
	AUTO(json_free) json_object *report = json_parse_object(strchrnul(output, '{'));
	json_object *job = json_item(json_at(report, "jobs"), 0);
	double iops = 0, nanoseconds = 0;

	if (!json_at(job, "read.bw") && !json_at(job, "write.bw"))
		return error_fail(err, "fio", "fio gave no report that can be read");
	*measure = (struct measure){ 0 };
	array_each (name, sides) {
		json_object *side = json_at(job, *name);
		const double own = json_object_get_double(json_at(side, "iops"));

		measure->bytes_per_second +=
			json_count_at(side, "bw_bytes") ?: json_count_at(side, "bw") * KIB;
		measure->p99_us = MAX(measure->p99_us, percentile_us(side, "99.000000"));
		measure->p999_us = MAX(measure->p999_us, percentile_us(side, "99.900000"));
		iops += own;
		nanoseconds += own * json_object_get_double(json_at(side, "lat_ns.mean"));
	}
	measure->iops = (uint64_t)(iops + 0.5);
	measure->latency_us = iops > 0 ? (uint64_t)(nanoseconds / iops / 1000) : 0;
	return 0;
}

int fio_run(const struct bench_run *run, const struct array *array, const char *path, struct measure *measure,
	    struct error *err)
{
	AUTO(strings_free) string_list words = arguments_for(run, array, path);
	AUTO(process_result_free) struct process_result result = { 0 };
	const struct process_request request = {
		.argv = (const char *const *)words.items,
		.timeout_ms = run->seconds ? run->seconds * 1000 + DRAIN_TIMEOUT_MS : 0,
		.ends_with_us = true,
	};

	TRY(process_run(&request, &result, err));
	TRY(process_check(&request, &result, err));
	return read_report(text_string(&result.output), measure, err);
}

int fio_fill(const char *path, uint64_t bytes, struct error *err)
{
	const struct bench_run run = {
		.profile = { .pattern = "write", .block_bytes = MIB, .depth = 16, .jobs = 1, .writes = true },
		.size_bytes = bytes,
	};

	return fio_run(&run, &(struct array){ 0 }, path, &(struct measure){ 0 }, err);
}

static bool lies_on(const char *directory, const char *node)
{
	AUTO(strings_free) string_list devices = path_devices(directory);

	return list_any(device, &devices, stack_rests_on(*device, node));
}

int scratch_check(const char *directory, const struct array *array, uint64_t *free_bytes, struct error *err)
{
	AUTO_CLOSE int fd = open(directory, O_PATH | O_DIRECTORY | O_CLOEXEC);
	struct statfs space;

	if (fd < 0 || fstatfs(fd, &space) < 0)
		return error_errno(err, errno, "cannot use the directory %s", printable(directory).text);
	if (!lies_on(directory, array->node))
		return with_hint(error_refuse(err, "not-on-array",
					      "%s is not on %s, so writes there say nothing of it",
					      printable(directory).text, printable(array->name).text),
				 err, "See what is mounted from it: lsblk %s", array->device);
	*free_bytes = space.f_bavail * (uint64_t)space.f_bsize;
	return 0;
}

int scratch_open(const char *directory, uint64_t bytes, struct error *err)
{
	AUTO_FREE char *path = xasprintf("%s/.mdkeep-bench-XXXXXX", directory);
	AUTO_CLOSE int fd = mkostemp(path, O_CLOEXEC);
	const int failure = fd < 0 || unlink(path) < 0 ? errno : posix_fallocate(fd, 0, (off_t)bytes);

	if (failure)
		return error_errno(err, failure, "cannot make a scratch file in %s",
				   printable(directory).text);
	return take_fd(&fd);
}
