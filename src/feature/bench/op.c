#include "bench/op.h"

#include "assemble/op.h"
#include "base/units.h"
#include "bench/sys_fio.h"
#include "block/block.h"
#include "block/zero.h"
#include "create/op.h"
#include "engine/gather.h"
#include "os/file.h"
#include "os/process.h"
#include "tune/sys_load.h"

#include <unistd.h>

#define TRIAL_NAME "mdkeep-sweep"

struct session {
	const struct bench_request *request;
	struct bench *bench;
	int target_fd;         /* what may be written: the scratch file, or our claim on the array */
	struct strbuf subject; /* the array's device, once there is one */
	bench_announcer *announce;
	void *argument;
};

static void session_end(struct session *session)
{
	close_fd(&session->target_fd);
}

static int check_same_array(const struct array *array, const char *word, struct error *err)
{
	AUTO(array_free) struct array named = { 0 };

	if (gather_array(word, &named, err) == 0 && streq(named.node, array->node))
		return 0;
	return with_hint(error_refuse(err, "wrong-array",
				      "--destroy names %s, but the array to measure is %s",
				      shell_word(word).text, printable(array->name).text),
			 err, "Nothing was written. Name the same array in both places.");
}

static uint64_t available_memory(void)
{
	struct tune_scene machine = { 0 };

	load_read(&machine);
	return machine.host.available_bytes;
}

static int plan_for_disks(const struct bench_request *request, struct bench *bench, struct plan *plan,
			  struct error *err)
{
	AUTO(devices_free) device_list devices = { 0 };
	struct array *array = &bench->array;
	const struct bench_facts facts = { .array = array,
					   .devices = &devices,
					   .available_memory = available_memory() };

	TRY(gather_devices(request->disks, request->chunks.count ? PROBE_SAMPLES : PROBE_SUPERS, &devices,
			   err));
	list_each (device, &devices) {
		const struct disk bare = disk_bare(&device->disk);

		if (!bare.number)
			return error_usage(err, "%s is not a block device", printable(bare.path).text);
		*list_add(&array->members) = (struct member){ .disk = bare,
							      .slot = (int)array->shape.disks++,
							      .data_sectors = bare.sectors };
	}
	array->new_shape = array->shape;
	STRING_SET(array->name, strbuf("%zu disk%s", devices.count, plural(devices.count)).text);
	return plan_bench_disks(request, &facts, &bench->runs, plan, err);
}

static int make_plan(const struct bench_request *request, struct bench *bench, struct plan *plan,
		     struct error *err)
{
	AUTO(device_free) struct device device = { 0 };
	struct bench_facts facts = { .array = &bench->array,
				     .device = &device,
				     .available_memory = available_memory() };

	TRY(gather_array(request->array, &bench->array, err));
	if (request->destroy) {
		TRY(check_same_array(&bench->array, request->destroy, err));
		TRY(gather_device(bench->array.device, PROBE_DEEP, &device, err));
	}
	if (request->directory)
		TRY(scratch_check(request->directory, &bench->array, &facts.free_bytes, err));
	return plan_bench(request, &facts, &bench->runs, plan, err);
}

/* The claim keeps mounts and other arrays off it, and it from being stopped, until we are done. */
static int claim_array(const struct array *array, struct error *err)
{
	AUTO(array_free) struct array now = { 0 };
	AUTO(device_free) struct device device = { 0 };

	TRY(gather_device(array->device, PROBE_SUPERS, &device, err));

	AUTO_CLOSE int fd = block_claim(&device.disk, false, err);

	TRY(fd);
	TRY(gather_node(array->node, &now, err));
	if (!uuid_equal(&now.uuid, &array->uuid))
		return error_busy(err, "%s has become another array", array->device);
	return take_fd(&fd);
}

static int open_target(const struct bench_request *request, const struct bench *bench,
		       struct session *session, struct error *err)
{
	list_each (run, &bench->runs)
		if (run->profile.writes) {
			session->target_fd = request->destroy
						     ? claim_array(&bench->array, err)
						     : scratch_open(request->directory, run->size_bytes, err);
			return MIN(session->target_fd, 0);
		}
	return 0;
}

/* Writes reach nothing but the descriptor that we hold. */
static int measure(const struct session *session, struct bench_run *run, struct error *err)
{
	const struct strbuf target = strbuf("/proc/%d/fd/%d", getpid(), session->target_fd);
	const char *subject = run->member ? run->member->disk.path : session->subject.text;

	session->announce(run, session->argument);

	int result = run->id == PROFILE_MIXED ? fio_fill(target.text, run->size_bytes, err) : 0;

	for (uint32_t pass = 0; result == 0 && pass < MAX(run->profile.passes, 1); pass++)
		result = fio_run(run, &session->bench->array, run->profile.writes ? target.text : subject,
				 &run->passes[pass], err);
	if (result < 0) {
		error_add_prefix(err, "%s on %s", run->profile.name,
				 run->is_together ? "all at once" : subject);
		return result;
	}

	const struct measure measured = run->profile.passes ? bench_sum_up(run) : run->passes[0];

	if (measured.bytes_per_second >= run->measured.bytes_per_second)
		run->measured = measured;
	return 0;
}

static int measure_all(UNUSED struct context *context, UNUSED const struct step *step, void *argument,
		       struct error *err)
{
	struct session *session = argument;
	struct bench *bench = session->bench;

	TRY(open_target(session->request, bench, session, err));
	list_each (run, &bench->runs)
		TRY(measure(session, run, err));
	bench_judge(&bench->array, &bench->runs);
	/* A passing load can make any disk look slow once. */
	list_each (run, &bench->runs)
		if (run->is_slow)
			TRY(measure(session, run, err));
	bench_judge(&bench->array, &bench->runs);
	return 0;
}

/* It has no superblocks, so nothing of it stays on the disks. */
static int build_trial(struct context *context, const struct session *session, uint64_t chunk_bytes,
		       struct error *err)
{
	const struct array *disks = &session->bench->array;
	struct create_request request = {
		.target = TRIAL_NAME,
		.level = session->request->level,
		.has_layout = session->request->level == LEVEL_RAID0,
		.layout = RAID0_LAYOUT_ORIGINAL,
		.chunk_bytes = chunk_bytes,
		.used_sectors = SECTORS(sweep_bytes(session->request, disks)),
		.assume_clean = true,
	};

	list_each (member, &disks->members)
		list_add(&request.members)->path = member->disk.path;

	const int result = op_build(context, &request, err);

	list_clear(&request.members);
	return result;
}

static int measure_trial(struct session *session, uint64_t chunk_bytes, struct error *err)
{
	AUTO(array_free) struct array trial = { 0 };

	TRY(gather_array(TRIAL_NAME, &trial, err));
	session->subject = strbuf("%s", trial.device);
	session->target_fd = claim_array(&trial, err);
	TRY(session->target_fd);
	list_each (run, &session->bench->runs)
		if (run->chunk_bytes == chunk_bytes)
			TRY(ending_signal ? error_fail(err, "interrupted", "the sweep was interrupted")
					  : measure(session, run, err));
	return 0;
}

static int try_chunk(struct context *context, struct session *session, uint64_t chunk_bytes,
		     struct error *err)
{
	TRY(build_trial(context, session, chunk_bytes, err));

	const int result = measure_trial(session, chunk_bytes, err);

	close_fd(&session->target_fd);

	const int stopped = op_stop(context, TRIAL_NAME, result < 0 ? IGNORED : err);

	return result ?: stopped;
}

static int zero_start(const struct disk *disk, uint64_t bytes, struct error *err)
{
	AUTO_CLOSE int fd = block_claim(disk, false, err);

	return fd < 0 ? fd : zero_range(fd, disk, 0, bytes, err);
}

static int sweep(struct context *context, UNUSED const struct step *step, void *argument, struct error *err)
{
	struct session *session = argument;
	const struct array *disks = &session->bench->array;
	int result = 0;

	/* So that Ctrl-C leaves no array behind. */
	signals_catch(true);
	list_each (chunk, &session->request->chunks)
		result = result ?: try_chunk(context, session, *chunk, err);
	list_each (member, &disks->members)
		if (session->subject.text[0]) {
			const int zeroed = zero_start(&member->disk, sweep_bytes(session->request, disks),
						      result < 0 ? IGNORED : err);

			result = result ?: zeroed;
		}
	signals_catch(false);
	return result;
}

int op_bench(struct context *context, const struct bench_request *request, bench_announcer *announce,
	     void *argument, struct bench *bench, struct error *err)
{
	AUTO(plan_free) struct plan plan = { 0 };
	AUTO(session_end)
	struct session session = { .request = request,
				   .bench = bench,
				   .target_fd = -1,
				   .announce = announce,
				   .argument = argument };

	TRY((request->array ? make_plan : plan_for_disks)(request, bench, &plan, err));
	session.subject = strbuf("%s", bench->array.device);
	if (!context->dry_run)
		TRY(fio_check(err));
	return context_run_with(context, &plan, request->chunks.count ? sweep : measure_all, &session, err);
}

void bench_free(struct bench *bench)
{
	bench_runs_free(&bench->runs);
	array_free(&bench->array);
}
