#include "machine.h"

#include "unit.h"

#include "base/units.h"

#define MARK_STEP_MS 3000
#define THROTTLE_SLEEP_MS 500
#define TICK_MS 60000
#define REQUEST_SECTORS 8

void machine_start(struct machine *machine)
{
	*machine = (struct machine){
		.host = { .now_ms = 1000000,
			  .cpus = 4,
			  .page_bytes = 4 * KIB,
			  .memory_bytes = 8 * GIB,
			  .available_bytes = 6 * GIB,
			  .sync_min = DEFAULT_SYNC_MIN,
			  .sync_max = DEFAULT_SYNC_MAX },
		.budget = { .per_mille = 50 },
		.disk_speed = 100000,
	};
}

struct simulated_array *machine_add(struct machine *machine, enum level level, uint32_t disks)
{
	struct simulated_array *simulated = &machine->arrays[machine->count++];
	struct array *array = &simulated->array;
	const bool has_parity = level_has_parity(level);

	STRING_SET(array->node, strbuf("md%zu", machine->count).text);
	array->uuid.bytes[0] = (uint8_t)machine->count;
	array->state = ARRAY_CLEAN;
	array->shape =
		(struct shape){ level, layout_default(level), level_is_striped(level) ? 1024 : 0, disks };
	array->new_shape = array->shape;
	for (int slot = 0; slot < (int)disks; slot++)
		*list_add(&array->members) = (struct member){ .slot = slot, .disk.rotational = true };
	simulated->policy.cache_budget = machine->budget;
	simulated->knobs[KNOB_SYNC_MIN] = (struct knob_value){ true, true, machine->host.sync_min };
	simulated->knobs[KNOB_SYNC_MAX] = (struct knob_value){ true, true, machine->host.sync_max };
	simulated->knobs[KNOB_STRIPE_CACHE] =
		(struct knob_value){ has_parity, has_parity, has_parity ? DEFAULT_STRIPES : 0 };
	simulated->knobs[KNOB_GROUP_THREADS] = (struct knob_value){ has_parity, has_parity, 0 };
	simulated->knobs[KNOB_READ_AHEAD] = (struct knob_value){ true, true, 128 };
	machine_look(machine);
	return simulated;
}

void machine_sync(struct machine *machine, struct simulated_array *simulated, enum sync_action action)
{
	simulated->array.sync.action = action;
	simulated->synced_kib = 0;
	for (size_t i = 0; i < SYNC_MARKS; i++) {
		simulated->marks_ms[i] = machine->host.now_ms;
		simulated->marks_kib[i] = 0;
	}
	machine_look(machine);
}

/* As the kernel reckons it: since the oldest mark, in whole seconds. */
static uint64_t sync_average(const struct simulated_array *simulated, uint64_t now, uint64_t extra_seconds)
{
	const size_t oldest = (simulated->last_mark + 1) % SYNC_MARKS;
	const uint64_t seconds = (now - simulated->marks_ms[oldest]) / 1000 + extra_seconds;

	return (simulated->synced_kib - simulated->marks_kib[oldest]) / MAX(seconds, 1);
}

static bool kernel_lets_it_run(struct simulated_array *simulated, uint64_t now)
{
	if (!sync_is_running(&simulated->array.sync) || now < simulated->asleep_until_ms)
		return false;
	if (now >= simulated->marks_ms[simulated->last_mark] + MARK_STEP_MS) {
		simulated->last_mark = (simulated->last_mark + 1) % SYNC_MARKS;
		simulated->marks_ms[simulated->last_mark] = now;
		simulated->marks_kib[simulated->last_mark] = simulated->synced_kib;
	}

	const uint64_t speed = sync_average(simulated, now, 1) + 1;

	if (speed <= simulated->knobs[KNOB_SYNC_MIN].value || speed <= simulated->knobs[KNOB_SYNC_MAX].value)
		return true;
	simulated->asleep_until_ms = now + THROTTLE_SLEEP_MS;
	return false;
}

static void advance(const struct machine *machine, struct simulated_array *simulated)
{
	const uint64_t now = machine->host.now_ms;
	const bool busy = kernel_lets_it_run(simulated, now);
	const uint64_t kib = busy ? machine->disk_speed * MACHINE_STEP_MS / 1000 : 0;
	/* Behind a sync that runs flat out, applications get next to nothing. */
	const uint64_t rate = busy ? divide_up(simulated->reads_per_second, 30) : simulated->reads_per_second;
	const uint64_t reads = now * rate / 1000 - (now - MACHINE_STEP_MS) * rate / 1000;
	const uint64_t writes = simulated->stripes_wanted > 0;
	uint64_t *longest = busy ? &simulated->longest_burst_ms : &simulated->longest_stall_ms;

	simulated->synced_kib += kib;
	simulated->requests += reads + writes;
	simulated->writes += writes;
	simulated->own_sectors += 2 * kib + (reads + writes) * REQUEST_SECTORS;
	simulated->busy_ms += busy ? MACHINE_STEP_MS : 0;
	simulated->run_ms = (busy == simulated->was_busy ? simulated->run_ms : 0) + MACHINE_STEP_MS;
	simulated->was_busy = busy;
	*longest = MAX(*longest, simulated->run_ms);
}

static struct array_load load_of(const struct machine *machine, const struct simulated_array *simulated)
{
	struct array_load load = { .requests = simulated->requests, .writes = simulated->writes };
	const uint64_t stripes = simulated->knobs[KNOB_STRIPE_CACHE].value;
	int64_t others = 0;

	memcpy(load.knobs, simulated->knobs, sizeof(load.knobs));
	load.stripes_active = simulated->was_busy ? stripes : MIN(simulated->stripes_wanted, stripes);
	if (!sync_is_running(&simulated->array.sync))
		return load;
	load.position_sectors = 2 * simulated->synced_kib;
	load.sync_average = sync_average(simulated, machine->host.now_ms, 0);
	for (size_t i = 0; i < machine->count && machine->shared_disks; i++)
		others += &machine->arrays[i] == simulated ? 0 : (int64_t)machine->arrays[i].own_sectors;
	/* While the sync runs, the counts are uncertain by a few megabytes, and by a different amount each
	 * time. */
	for (dev_t number = 1; number <= simulated->array.shape.disks; number++) {
		const int64_t doubt =
			simulated->was_busy ? (int64_t)((machine->looks * 7919 + number) % 8192) : 0;

		*list_add(&load.disks) = (struct disk_load){ number,
							     simulated->own_sectors,
							     { others - doubt, others + doubt / 2 },
							     { -doubt, doubt } };
	}
	return load;
}

static void apply(struct machine *machine, const struct tune_change *change)
{
	struct simulated_array *simulated = machine->arrays;
	uint64_t cache_bytes = 0;

	while (&simulated->array != change->array)
		simulated++;

	struct knob_value *knob = &simulated->knobs[change->knob];

	assert_true(change->why.text[0]);
	if (change->kind == CHANGE_SET)
		*knob = (struct knob_value){ true, false, change->to };
	if (change->kind == CHANGE_RESTORE)
		*knob = (struct knob_value){ true, true, change->original };
	simulated->changes[change->knob] += change->kind != CHANGE_YIELD && change->to != change->from;
	tuner_confirm(&machine->tuner, change, knob->value, machine->host.now_ms);
	for (size_t i = 0; i < machine->count; i++)
		cache_bytes += machine->arrays[i].knobs[KNOB_STRIPE_CACHE].value *
			       stripe_bytes(&machine->arrays[i].array, &machine->host);
	machine->most_cache_bytes = MAX(machine->most_cache_bytes, cache_bytes);
}

void machine_decide(struct machine *machine, const struct tune_scene *scene)
{
	AUTO(tune_decision_free) struct tune_decision decision = tuner_step(&machine->tuner, scene);

	list_each (change, &decision.changes)
		apply(machine, change);
	machine->looks++;
	machine->look_at_ms = decision.next_ms ? machine->host.now_ms + decision.next_ms : 0;
	machine->awaits_writes = decision.awaits_writes;
}

void machine_look(struct machine *machine)
{
	AUTO(tune_scene_free)
	struct tune_scene scene = { .host = machine->host, .cache_budget = machine->budget };

	for (size_t i = 0; i < machine->count; i++) {
		const struct simulated_array *simulated = &machine->arrays[i];

		*list_add(&scene.arrays) = (struct tune_input){ &simulated->array, simulated->policy,
								.load = load_of(machine, simulated) };
	}

	machine_decide(machine, &scene);
}

void machine_run(struct machine *machine, uint64_t milliseconds)
{
	for (uint64_t passed = 0; passed < milliseconds; passed += MACHINE_STEP_MS) {
		const uint64_t now = machine->host.now_ms += MACHINE_STEP_MS;
		bool written = false;

		for (size_t i = 0; i < machine->count; i++) {
			advance(machine, &machine->arrays[i]);
			written |= machine->arrays[i].stripes_wanted > 0;
		}
		if (machine->look_at_ms ? now >= machine->look_at_ms
					: now % TICK_MS == 0 || (written && machine->awaits_writes))
			machine_look(machine);
	}
}

void machine_forget(struct machine *machine)
{
	machine->looks = 0;
	array_each (simulated, machine->arrays) {
		memset(simulated->changes, 0, sizeof(simulated->changes));
		simulated->busy_ms = simulated->longest_burst_ms = simulated->longest_stall_ms = 0;
		simulated->run_ms = 0;
	}
}

void machine_free(struct machine *machine)
{
	array_each (simulated, machine->arrays)
		array_free(&simulated->array);
	tuner_free(&machine->tuner);
}
