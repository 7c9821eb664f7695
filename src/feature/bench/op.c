#include "bench/op.h"

#include "bench/sys_fio.h"
#include "block/block.h"
#include "engine/gather.h"
#include "os/file.h"
#include "tune/sys_load.h"

#include <unistd.h>

struct session {
	const struct bench_request *request;
	struct bench *bench;
	int target_fd; /* what may be written: the scratch file, or our claim on the array */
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

static int make_plan(const struct bench_request *request, struct bench *bench, struct plan *plan,
		     struct error *err)
{
	AUTO(device_free) struct device device = { 0 };
	struct tune_scene machine = { 0 };
	struct bench_facts facts = { .array = &bench->array, .device = &device };

	TRY(gather_array(request->array, &bench->array, err));
	if (request->destroy) {
		TRY(check_same_array(&bench->array, request->destroy, err));
		TRY(gather_device(bench->array.device, PROBE_DEEP, &device, err));
	}
	if (request->directory)
		TRY(scratch_check(request->directory, &bench->array, &facts.free_bytes, err));
	load_read(&machine);
	facts.available_memory = machine.host.available_bytes;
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
	const char *subject = run->member ? run->member->disk.path : session->bench->array.device;
	struct measure measured;

	session->announce(run, session->argument);

	const int result = fio_run(run, run->profile.writes ? target.text : subject, &measured, err);

	if (result < 0) {
		error_add_prefix(err, "%s on %s", run->profile.name, subject);
		return result;
	}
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

int op_bench(struct context *context, const struct bench_request *request, bench_announcer *announce,
	     void *argument, struct bench *bench, struct error *err)
{
	AUTO(plan_free) struct plan plan = { 0 };
	AUTO(session_end) struct session session = { request, bench, -1, announce, argument };

	TRY(make_plan(request, bench, &plan, err));
	if (!context->dry_run)
		TRY(fio_check(err));
	return context_run_with(context, &plan, measure_all, &session, err);
}

void bench_free(struct bench *bench)
{
	bench_runs_free(&bench->runs);
	array_free(&bench->array);
}
