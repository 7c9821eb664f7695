#include "base/units.h"
#include "bench/op.h"
#include "bench/view.h"
#include "cli/verb.h"

#define DEFAULT_SECONDS 5

static void announce(const struct bench_run *run, void *argument)
{
	struct call *call = argument;

	if (!call->json)
		call_say(call, "Running %s on %s...", run->profile.name,
			 run->member ? run->member->disk.path : "the array");
}

static int read_request(const struct call *call, struct bench_request *request, struct error *err)
{
	AUTO(strings_free) string_list names = option_list(call, "profile");

	*request = (struct bench_request){
		.array = call_operand(call, 0),
		.directory = option_text(call, "directory"),
		.destroy = option_text(call, "destroy"),
		.seconds = option_number(call, "time", DEFAULT_SECONDS),
		.size_bytes = option_number(call, "size", 0),
		.skip_members = option_given(call, "no-members"),
	};
	list_each (name, &names)
		request->profiles[profile_named(*name)] = true;
	if (request->directory && request->destroy)
		return error_usage(err, "--directory cannot go with --destroy");
	if (!request->seconds || request->seconds > DAY)
		return error_usage(err, "--time must be from one second to one day");
	if (option_given(call, "size") && !request->size_bytes)
		return error_usage(err, "--size must be more than 0");
	return 0;
}

static int run_bench(struct call *call, struct error *err)
{
	AUTO(bench_free) struct bench bench = { 0 };
	struct bench_request request;

	TRY(read_request(call, &request, err));
	TRY(op_bench(&call->context, &request, announce, call, &bench, err));
	if (call->json && request.destroy && !call->context.dry_run)
		json_set_bool(call->json, "changed", bench.runs.items[bench.runs.count - 1].profile.writes);
	if (call->json)
		bench_json(call->json, &bench.array, &bench.runs);
	else if (!call->context.dry_run)
		show_bench(&call->out, &call->style, &bench.array, &bench.runs);
	if (list_any(run, &bench.runs, run->is_slow))
		return EXIT_TROUBLE;
	return 0;
}

VERB(bench) = {
	.name = "bench",
	.summary = "measure an array and its members with fio",
	.group = GROUP_UPKEEP,
	.operands = OPERANDS({ "ARRAY", VALUE_ARRAY }),
	.options = OPTIONS(
		{ "directory", 'd', VALUE_FILE, .value = "DIR",
		  .help = "also measure writes, to a scratch file in this directory on the array" },
		{ "destroy", .kind = VALUE_ARRAY,
		  .help = "also measure writes, over the contents of this unused array" },
		{ "profile", 'p', VALUE_CHOICE, .value = "NAME", .choices = PROFILE_NAMES, .repeats = true,
		  .help = "run only this: seq-read, random-read, seq-write, random-write or certify" },
		{ "time", 't', VALUE_DURATION, .help = "of each run but certify; 5 seconds by default" },
		{ "size", .kind = VALUE_SIZE, .help = "the area that is written; at most 1G by default" },
		{ "no-members", .help = "measure only the array, and calculate nothing" }),
	.examples = "mdkeep bench data\nmdkeep bench data --directory /srv/data\n"
		    "mdkeep bench new --destroy new --profile certify --size 10G",
	.writes = true,
	.run = run_bench,
};
