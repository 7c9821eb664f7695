#include "base/units.h"
#include "bench/op.h"
#include "bench/view.h"
#include "cli/verb.h"
#include "engine/gather.h"

#define SMALLEST_CHUNK (16 * KIB)
#define LARGEST_CHUNK MIB

static void announce(const struct bench_run *run, void *argument)
{
	struct call *call = argument;

	if (!call->json)
		call_say(call, "Running %s on %s...", run->profile.name,
			 run->member        ? run->member->disk.path
			 : run->is_together ? "all at once"
			 : run->chunk_bytes ? strbuf("chunks of %s", size_text(run->chunk_bytes).text).text
					    : "the array");
}

static void request_free(struct bench_request *request)
{
	list_clear(&request->chunks);
}

/* A word that names neither is left to the error about arrays. */
static bool names_disks(const struct call *call)
{
	AUTO(array_free) struct array array = { 0 };

	return call->operands.count > 1 || option_given(call, "sweep") ||
	       (gather_array(call_operand(call, 0), &array, IGNORED) < 0 &&
		gather_disk(call_operand(call, 0), &(struct disk){ 0 }, IGNORED) == 0);
}

static int read_sweep(const struct call *call, struct bench_request *request, struct error *err)
{
	if (!option_given(call, "sweep"))
		return option_given(call, "level") || option_given(call, "chunk") ||
				       option_given(call, "wipe")
			       ? error_usage(err, "--level, --chunk and --wipe go with --sweep")
			       : 0;
	if (!option_given(call, "level") || call->operands.count < 2)
		return error_usage(err, "--sweep needs --level, and two or more disks that are in no array");
	request->level = option_level(call, "level");
	request->wipe = option_given(call, "wipe");
	list_each (given, &call->options)
		if (streq(given->spec->name, "chunk") &&
		    !list_any(chunk, &request->chunks, *chunk == given->number))
			*list_add(&request->chunks) = given->number;
	for (uint64_t chunk = SMALLEST_CHUNK; !option_given(call, "chunk") && chunk <= LARGEST_CHUNK;
	     chunk *= 2)
		*list_add(&request->chunks) = chunk;
	return 0;
}

static int read_request(const struct call *call, struct bench_request *request, struct error *err)
{
	AUTO(strings_free) string_list names = option_list(call, "profile");

	*request = (struct bench_request){
		.array = names_disks(call) ? NULL : call_operand(call, 0),
		.disks = &call->operands,
		.directory = option_text(call, "directory"),
		.destroy = option_text(call, "destroy"),
		.seconds = option_number(call, "time", 0),
		.size_bytes = option_number(call, "size", 0),
		.skip_members = option_given(call, "no-members"),
	};
	list_each (name, &names)
		request->profiles[profile_named(*name)] = true;
	if (request->directory && request->destroy)
		return error_usage(err, "--directory cannot go with --destroy");
	if (!request->array && (request->directory || request->destroy || request->skip_members))
		return error_usage(err, "--directory, --destroy and --no-members are for an array");
	if ((option_given(call, "time") && !request->seconds) || request->seconds > DAY)
		return error_usage(err, "--time must be from one second to one day");
	if (option_given(call, "size") && !request->size_bytes)
		return error_usage(err, "--size must be more than 0");
	return read_sweep(call, request, err);
}

static int run_bench(struct call *call, struct error *err)
{
	AUTO(bench_free) struct bench bench = { 0 };
	AUTO(request_free) struct bench_request request = { 0 };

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
	.summary = "measure an array and its members, or disks, with fio",
	.group = GROUP_UPKEEP,
	.operands = OPERANDS({ "ARRAY|DEV", VALUE_ARRAY },
			     { "DEV", VALUE_DEVICE, .optional = true, .repeats = true }),
	.options = OPTIONS(
		{ "directory", 'd', VALUE_FILE, .value = "DIR",
		  .help = "also measure writes, to a scratch file in this directory on the array" },
		{ "destroy", .kind = VALUE_ARRAY,
		  .help = "also measure writes, over the contents of this unused array" },
		{ "profile", 'p', VALUE_CHOICE, .value = "NAME", .choices = PROFILE_NAMES, .repeats = true,
		  .help = "run only this: seq-read, random-read, seq-write, random-write, mixed or certify" },
		{ "time", 't', VALUE_DURATION,
		  .help = "of each run; 5 seconds by default, and 30 for a pass of certify" },
		{ "size", .kind = VALUE_SIZE, .help = "the area that is written; at most 1G by default" },
		{ "no-members", .help = "measure only the array, and calculate nothing" },
		{ "sweep", .help = "measure an array of the disks with each chunk size, overwriting them" },
		{ "level", 'l', VALUE_LEVEL, .value = "LEVEL", .help = "of that array" },
		{ "chunk", 'c', VALUE_SIZE, .repeats = true,
		  .help = "a size to try; by default all from 16K to 1M" },
		{ "wipe", .help = "sweep disks that hold data" }),
	.examples = "mdkeep bench data\nmdkeep bench data --directory /srv/data\n"
		    "mdkeep bench new --destroy new --profile certify --size 10G\n"
		    "mdkeep bench /dev/sd[b-e]\nmdkeep bench /dev/sd[b-e] --sweep --level 5",
	.writes = true,
	.run = run_bench,
};
