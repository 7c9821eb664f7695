#include "bench/plan.h"

#include "base/units.h"
#include "model/volumes.h"
#include "plan/contents.h"

#define DEFAULT_AREA_BYTES GIB
#define DEFAULT_SECONDS 5
#define DEFAULT_PASS_SECONDS 30
#define AREA_UNIT_BYTES (4 * MIB)
/* Slow is below two thirds of what the others do. */
#define SLOW_PERCENT 66

static const struct profile profiles[PROFILES] = {
	[PROFILE_SEQ_READ] = { "seq-read", "read", MIB, 16, 1, 0, false, PROFILE_SEQ_READ },
	[PROFILE_RANDOM_READ] = { "random-read", "randread", 4 * KIB, 32, 1, 0, false, PROFILE_RANDOM_READ },
	[PROFILE_SEQ_WRITE] = { "seq-write", "write", MIB, 16, 1, 0, true, PROFILE_SEQ_READ },
	[PROFILE_RANDOM_WRITE] = { "random-write", "randwrite", 4 * KIB, 32, 1, 0, true,
				   PROFILE_RANDOM_READ },
	[PROFILE_MIXED] = { "mixed", "randrw", 4 * KIB, 32, 1, 0, true, PROFILE_RANDOM_READ },
	[PROFILE_CERTIFY] = { "certify", "randwrite", 4 * MIB, 64, 4, CERTIFY_PASSES, true,
			      PROFILE_SEQ_READ },
};

enum profile_id profile_named(const char *name)
{
	enum profile_id id = 0;

	while (id < PROFILES && !streq(profiles[id].name, name))
		id++;
	return id;
}

static bool may_write(const struct bench_request *request)
{
	return request->directory || request->destroy;
}

static bool is_wanted(const struct bench_request *request, enum profile_id id)
{
	array_each (chosen, request->profiles)
		if (*chosen)
			return request->profiles[id];
	return may_write(request) || !profiles[id].writes;
}

static bool wants_writes(const struct bench_request *request)
{
	for (enum profile_id id = 0; id < PROFILES; id++)
		if (is_wanted(request, id) && profiles[id].writes)
			return true;
	return false;
}

static int check_destroy(const struct bench_facts *facts, struct plan *plan, struct error *err)
{
	const struct strbuf name = printable(facts->array->name);
	AUTO_FREE char *contents = device_contents_text(facts->device);

	TRY(contents_check_usable(facts->device, err));
	list_each (content, &facts->device->contents)
		if (!uuid_is_null(&content->array))
			return with_hint(error_refuse(err, "holds-data",
						      "%s holds %s, and a member is never written to",
						      name.text, content_text(content).text),
					 err, "If that array is not needed: mdkeep wipe %s",
					 facts->array->device);
	finding_add(&plan->warnings, "destroys", NULL,
		    "Everything on %s will be lost%s%s. This cannot be undone.", name.text,
		    *contents ? "; it holds " : "", contents);
	plan_raise_risk(plan, RISK_DATA);
	return 0;
}

static int choose_area(const struct bench_request *request, const struct bench_facts *facts, uint64_t *bytes,
		       struct error *err)
{
	/* The filesystem keeps some room, so that its users never find it full. */
	const uint64_t room = request->destroy ? BYTES(facts->array->sectors) : facts->free_bytes / 10 * 9;
	const uint64_t usual = MIN(DEFAULT_AREA_BYTES, request->destroy ? room : room / 2);

	*bytes = round_down(request->size_bytes ?: usual, AREA_UNIT_BYTES);
	if (request->size_bytes && !*bytes)
		return error_usage(err, "--size must be at least %s", size_text(AREA_UNIT_BYTES).text);
	if (!*bytes || *bytes > room)
		return error_refuse(err, code_name(CODE_NO_ROOM),
				    "%s has room for %s, and the writes need %s",
				    printable(request->directory ?: facts->array->name).text,
				    size_text(room).text, size_text(*bytes ?: 2 * AREA_UNIT_BYTES).text);
	return 0;
}

static int check_writes(const struct bench_request *request, const struct bench_facts *facts,
			uint64_t *area_bytes, struct plan *plan, struct error *err)
{
	const struct array *array = facts->array;

	if (!may_write(request))
		return with_hint(
			error_refuse(err, "no-target", "a profile that writes needs a place to write to"),
			err,
			"Give a directory on the array with --directory, or give up an unused array "
			"with --destroy %s",
			array_word(array).text);
	if (array->state == ARRAY_READ_ONLY)
		return error_refuse(err, "read-only", "%s is read-only", printable(array->name).text);
	TRY(choose_area(request, facts, area_bytes, err));
	if (request->destroy)
		return check_destroy(facts, plan, err);
	finding_add(&plan->notes, "scratch", NULL, "Writes go to a nameless scratch file of %s in %s.",
		    size_text(*area_bytes).text, printable(request->directory).text);
	return 0;
}

static struct bench_run *add_run(bench_run_list *runs, const struct bench_request *request,
				 enum profile_id id, uint64_t size_bytes)
{
	struct bench_run *run = list_add(runs);

	*run = (struct bench_run){ .id = id, .profile = profiles[id], .size_bytes = size_bytes };
	run->seconds = request->seconds ?: run->profile.passes ? DEFAULT_PASS_SECONDS : DEFAULT_SECONDS;
	while (run->profile.block_bytes > MAX(size_bytes, 4 * KIB))
		run->profile.block_bytes /= 2;
	return run;
}

static void add_member_runs(const struct bench_request *request, const struct array *array,
			    bench_run_list *runs)
{
	bool needed[PROFILES] = { 0 };

	for (enum profile_id id = 0; id < PROFILES; id++)
		needed[profiles[id].basis] |= is_wanted(request, id);
	for (enum profile_id id = 0; id < PROFILES; id++)
		list_each (member, &array->members) {
			if (!needed[id] || !member_carries_data(member))
				continue;

			struct bench_run *run = add_run(runs, request, id, BYTES(member->data_sectors));

			run->member = member;
			run->offset_bytes = BYTES(member->data_offset);
		}
	/* What they share, such as a controller or a link, shows only so. */
	if (needed[PROFILE_SEQ_READ] && array_count(array, MEMBER_IN_SYNC) > 1)
		add_run(runs, request, PROFILE_SEQ_READ,
			BYTES(list_sum(uint64_t, member, &array->members, member->data_sectors)))
			->is_together = true;
}

/* fio fills a buffer for every request that it may have in flight. */
static void fit_memory(struct profile *profile, uint64_t available, struct plan *plan)
{
	const uint32_t depth = profile->depth;
	const uint64_t bytes_per_depth = profile->block_bytes * profile->jobs;

	while (profile->depth > 1 && profile->depth * bytes_per_depth > available / 4 * 3)
		profile->depth /= 2;
	if (profile->depth < depth)
		finding_add(&plan->warnings, code_name(CODE_MEMORY_SHORT), NULL,
			    "%s runs at depth %" PRIu32 ", not %" PRIu32
			    ", which needs %s of memory. Its figure "
			    "cannot be compared with another machine's.",
			    profile->name, profile->depth, depth, size_text(depth * bytes_per_depth).text);
}

static void describe(const struct array *array, const bench_run_list *runs, struct plan *plan)
{
	uint64_t seconds = 0;

	list_each (run, runs) {
		const struct profile *profile = &run->profile;

		seconds += run->seconds * MAX(profile->passes, 1);
		if (profile->passes && !run->chunk_bytes)
			finding_add(&plan->notes, "certify", NULL,
				    "%s makes random writes of %s at depth %" PRIu32 ", with %" PRIu32
				    " jobs, in %" PRIu32 " passes of %s.",
				    profile->name, size_text(profile->block_bytes).text, profile->depth,
				    profile->jobs, profile->passes, duration_text(run->seconds).text);
	}
	plan_begin(plan, "bench", "Measure %s with %zu run%s of fio, in %s or more",
		   printable(array->name).text, runs->count, plural(runs->count),
		   duration_text(seconds).text);
	plan->effect = plan->risk == RISK_DATA ? EFFECT_BEGUN : EFFECT_NONE;
	plan_action(plan, "run-fio");
	if (array->sync.action != SYNC_IDLE)
		finding_add(&plan->warnings, "syncing", strbuf("mdkeep wait %s", array_word(array).text).text,
			    "A %s is under way, so the figures will be low.", array_sync_noun(array));
	if (array_empty_slots(array))
		finding_add(&plan->warnings, code_name(CODE_DEGRADED), NULL,
			    "It is degraded: the figures will be low, and the load falls on the disks that "
			    "are left.");
}

int plan_bench(const struct bench_request *request, const struct bench_facts *facts, bench_run_list *runs,
	       struct plan *plan, struct error *err)
{
	const struct array *array = facts->array;
	uint64_t area_bytes = 0;

	if (array_is_container(array))
		return refuse_container(array, err);
	if (array->state == ARRAY_INACTIVE || array_redundancy(array, NULL) < 0)
		return with_hint(error_refuse(err, code_name(CODE_NOT_RUNNING),
					      "%s is not working, so it cannot be measured",
					      printable(array->name).text),
				 err, "See why: mdkeep status %s", array_word(array).text);
	plan_about(plan, array);
	if (wants_writes(request))
		TRY(check_writes(request, facts, &area_bytes, plan, err));
	if (!request->skip_members)
		add_member_runs(request, array, runs);
	for (enum profile_id id = 0; id < PROFILES; id++)
		if (is_wanted(request, id))
			fit_memory(&add_run(runs, request, id,
					    profiles[id].writes ? area_bytes : BYTES(array->sectors))
					    ->profile,
				   facts->available_memory, plan);
	describe(array, runs, plan);
	return 0;
}

uint64_t sweep_bytes(const struct bench_request *request, const struct array *disks)
{
	uint64_t bytes = request->size_bytes ?: DEFAULT_AREA_BYTES;

	list_each (member, &disks->members)
		bytes = MIN(bytes, BYTES(member->data_sectors));
	return round_down(bytes, AREA_UNIT_BYTES);
}

static int check_sweep(const struct bench_request *request, const struct bench_facts *facts,
		       struct shape *shape, struct plan *plan, struct error *err)
{
	const struct overwrite rules = { .wipe = request->wipe };
	const uint64_t bytes = sweep_bytes(request, facts->array);

	if (!level_is_striped(shape->level))
		return error_usage(err, "%s has no chunks to sweep", level_name(shape->level));
	if (!bytes)
		return error_usage(err, "a sweep needs at least %s of each disk",
				   size_text(AREA_UNIT_BYTES).text);
	list_each (chunk, &request->chunks) {
		if (!is_power_of_two(*chunk) || *chunk < 4 * KIB || *chunk > AREA_UNIT_BYTES)
			return error_usage(err, "--chunk takes a power of two from 4K to %s",
					   size_text(AREA_UNIT_BYTES).text);
		shape->chunk_sectors = (uint32_t)SECTORS(*chunk);
		if (shape_check(shape, err) < 0)
			return error_usage(err, "%s", err->message);
	}
	list_each (device, facts->devices)
		if (list_any(content, &device->contents, !uuid_is_null(&content->array)))
			return with_hint(error_refuse(err, "holds-data", "%s is a member of an array",
						      disk_label(&device->disk).text),
					 err, "If that array is not needed: mdkeep wipe %s",
					 shell_word(device->disk.path).text);
	TRY(contents_check(facts->devices->items, facts->devices->count, &rules, NULL, err));
	finding_add(&plan->warnings, "destroys", NULL,
		    "The first %s of each disk is overwritten, and then zeroed. This cannot be undone.",
		    size_text(bytes).text);
	plan_raise_risk(plan, RISK_DATA);
	return 0;
}

/* Writes come first: flash answers a read of what was never written without looking. */
static int plan_sweep(const struct bench_request *request, const struct bench_facts *facts,
		      bench_run_list *runs, struct plan *plan, struct error *err)
{
	static const enum profile_id order[] = {
		PROFILE_SEQ_WRITE, PROFILE_RANDOM_WRITE, PROFILE_MIXED,
		PROFILE_CERTIFY,   PROFILE_SEQ_READ,     PROFILE_RANDOM_READ
	};
	struct shape shape = { request->level, layout_default(request->level), 0, facts->array->shape.disks };
	bool has_choice = false;

	TRY(check_sweep(request, facts, &shape, plan, err));
	array_each (chosen, request->profiles)
		has_choice |= *chosen;

	const uint64_t bytes =
		BYTES(shape_array_sectors(&shape, SECTORS(sweep_bytes(request, facts->array))));

	list_each (chunk, &request->chunks)
		array_each (id, order) {
			if (has_choice ? !request->profiles[*id] : *id >= PROFILE_MIXED)
				continue;

			struct bench_run *run = add_run(runs, request, *id, bytes);

			run->chunk_bytes = *chunk;
			fit_memory(&run->profile, facts->available_memory, plan);
		}
	return 0;
}

int plan_bench_disks(const struct bench_request *request, const struct bench_facts *facts,
		     bench_run_list *runs, struct plan *plan, struct error *err)
{
	const struct array *disks = facts->array;

	list_each (member, &disks->members)
		for (const struct member *other = disks->members.items; other < member; other++)
			if (disks_overlap(&member->disk, &other->disk))
				return error_usage(err, "%s is given twice", disk_label(&member->disk).text);
	if (!request->chunks.count && wants_writes(request))
		return with_hint(error_refuse(err, "no-target", "disks are only read, except in a sweep"),
				 err,
				 "To measure writes to an array that is built for it: --sweep --level LEVEL");
	if (request->chunks.count)
		TRY(plan_sweep(request, facts, runs, plan, err));
	else
		add_member_runs(request, disks, runs);
	describe(disks, runs, plan);
	return 0;
}

struct measure bench_sum_up(const struct bench_run *run)
{
	struct measure sum = { 0 };

	array_each (pass, run->passes) {
		sum.bytes_per_second += pass->bytes_per_second;
		sum.iops += pass->iops;
		sum.latency_us += pass->latency_us;
		sum.p99_us = MAX(sum.p99_us, pass->p99_us);
		sum.p999_us = MAX(sum.p999_us, pass->p999_us);
	}
	sum.bytes_per_second /= CERTIFY_PASSES;
	sum.iops /= CERTIFY_PASSES;
	sum.latency_us /= CERTIFY_PASSES;
	return sum;
}

/* Each part takes its share of the time. */
static uint64_t mix(uint64_t read_rate, uint64_t write_rate)
{
	return read_rate && write_rate ? (uint64_t)(100 / (MIXED_READ_PERCENT / (double)read_rate +
							   (100 - MIXED_READ_PERCENT) / (double)write_rate))
				       : 0;
}

uint64_t bench_calculate(const struct shape *shape, uint32_t working, enum profile_id id,
			 uint64_t member_rate)
{
	const uint64_t all = working * member_rate;
	const uint64_t copies = MAX(shape_copies(shape), 1);
	const enum level level = shape->level;

	if (id == PROFILE_MIXED)
		return mix(bench_calculate(shape, working, PROFILE_RANDOM_READ, member_rate),
			   bench_calculate(shape, working, PROFILE_RANDOM_WRITE, member_rate));
	if (id == PROFILE_RANDOM_READ)
		return level == LEVEL_RAID4 ? shape_data_disks(shape) * member_rate : all;
	if (!level_is_striped(level))
		return member_rate;
	if (id == PROFILE_SEQ_READ && level == LEVEL_RAID10)
		return all / raid10_layout_decode(shape->layout).near;
	if (!level_has_parity(level))
		return shape->disks * member_rate / copies;
	if (id != PROFILE_RANDOM_WRITE)
		return shape_data_disks(shape) * member_rate;
	/* A small write reads and rewrites its block and each parity. RAID4 has all parity on one disk. */
	return level == LEVEL_RAID4 ? member_rate / 2 : all / (level == LEVEL_RAID6 ? 6 : 4);
}

/* The median of the other members of the same kind. */
static uint64_t usual_rate(const bench_run_list *runs, const struct bench_run *run)
{
	LIST(uint64_t) rates = { 0 };

	list_each (other, runs)
		if (other != run && other->member && other->id == run->id &&
		    other->member->disk.rotational == run->member->disk.rotational &&
		    other->member->write_mostly == run->member->write_mostly)
			*list_add(&rates) = other->measured.bytes_per_second;
	list_sort(&rates, compare_u64);

	const uint64_t median = rates.count ? rates.items[(rates.count - 1) / 2] : 0;

	list_clear(&rates);
	return median;
}

/* Every stripe waits for its slowest member. */
static uint64_t calculated_rate(const struct array *array, const bench_run_list *runs,
				const struct bench_run *run)
{
	uint64_t slowest = UINT64_MAX;
	uint32_t working = 0;

	list_each (other, runs)
		if (other->member && other->id == run->profile.basis &&
		    (run->profile.writes || !other->member->write_mostly)) {
			slowest = MIN(slowest, other->measured.bytes_per_second);
			working++;
		}
	return working ? bench_calculate(&array->shape, working, run->id, slowest) : 0;
}

void bench_judge(const struct array *array, bench_run_list *runs)
{
	list_each (run, runs) {
		if (run->member)
			run->usual = usual_rate(runs, run);
		else if (run->is_together)
			run->calculated = list_sum(
				uint64_t, other, runs,
				other->member && other->id == run->id ? other->measured.bytes_per_second : 0);
		else
			run->calculated = calculated_rate(array, runs, run);
		run->is_slow = run->measured.bytes_per_second < run->usual * SLOW_PERCENT / 100;
	}
}

void bench_runs_free(bench_run_list *runs)
{
	list_clear(runs);
}
