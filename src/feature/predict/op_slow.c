#include "predict/op_slow.h"

#include "base/units.h"
#include "block/probe.h"
#include "engine/gather.h"
#include "md/md.h"
#include "os/clock.h"
#include "predict/plan.h"
#include "predict/state_slow.h"
#include "state/monitor.h"
#include "state/smart.h"

#define OWN_READS (FEWEST_REQUESTS + 1)
#define OWN_READS_MS 2000
/* With fewer, the write of the metrics file could itself change the metrics, again and again. */
#define REQUESTS_FOR_LATENCY 64

static int steer(struct context *context, const struct array *array, const struct member *member, bool steers,
		 struct error *err)
{
	AUTO(plan_free) struct plan plan = { 0 };

	plan_steer(array, member, steers, &plan);
	return context_run(context, &plan, err);
}

/*
 * The record is stored before the mark is set, and after it is cleared, so no mark is ever left without one.
 */
static int settle(struct context *context, const char *node, const struct disk *disk,
		  struct slow_track *track, bool may_steer, struct error *err)
{
	AUTO(lock_scope_end) struct lock_scope scope = { 0 };
	AUTO(array_free) struct array array = { 0 };
	uint64_t backlog = 0;

	TRY(lock_scope_begin(context, &scope, err));
	TRY(gather_node(node, &array, err));
	smart_recall_readings(&array);
	md_get_u64(node, "bitmap/backlog", &backlog);

	struct member *member = list_find(each, &array.members, disk_same(&each->disk, disk));

	if (!member)
		return 0;
	/* A self-test makes a disk seek back for each request. */
	if (member->smart.is_testing && !member->slowness.is_slow)
		*track = (struct slow_track){ .recoveries = track->recoveries };

	const bool steers = track->is_slow && may_steer &&
			    (member->slowness.is_steered || steering_suits(&array, member, backlog));

	if (member->slowness.is_steered && !steers)
		TRY(steer(context, &array, member, false, err));
	member->slowness = (struct slowness){ track->is_slow, steers, track->found.latency_us,
					      track->found.peers_latency_us };
	TRY(slow_remember(&array, err));

	const int result = steers ? steer(context, &array, member, true, err) : 0;

	monitor_wake();
	return result;
}

static void try_to_settle(struct context *context, const struct array *array, const struct member *member,
			  struct slow_track *track, bool may_steer)
{
	struct error err = { 0 };

	/* The next window tries again. */
	if (settle(context, array->node, &member->disk, track, may_steer, &err) < 0 && err.kind != ERROR_BUSY)
		context_failure(context, &err);
}

static void read_here_and_there(const struct member *member)
{
	const uint64_t end_ms = clock_ms() + OWN_READS_MS, blocks = BYTES(member->data_sectors) / (4 * KIB);
	uint64_t chance[OWN_READS];
	uint8_t block[4 * KIB];

	if (!blocks || random_fill(chance, sizeof(chance), IGNORED) < 0)
		return;

	/*
	 * Through its checksums, a read that md has not asked for could count an error that nothing repairs.
	 */
	const struct disk bare = disk_bare(&member->disk);

	array_each (number, chance)
		if (clock_ms() < end_ms)
			probe_read(&bare,
				   round_down(BYTES(member->data_offset), sizeof(block)) +
					   *number % blocks * sizeof(block),
				   block, sizeof(block));
}

static void publish_latencies(meter_list *meters, const struct array *seen)
{
	AUTO(array_free) struct array array = array_copy(seen);

	list_each (member, &array.members)
		member->latency_us = meter_of(meters, member->disk.number)->latency_us;
	latency_remember(&array);
}

static void track_member(struct meter *meter, const struct array *array, const member_load_list *loads,
			 const struct member_load *load)
{
	const struct slowness *known = &load->member->slowness;

	/* An earlier monitor may have found it slow. */
	if (known->is_slow && !meter->track.is_slow && !meter->track.recoveries)
		meter->track = (struct slow_track){
			.is_slow = true,
			.found = { PACE_SLOW, known->latency_us, known->peers_latency_us },
			.worst_us = known->latency_us,
		};
	if (meter->tracked_ms != meter->read_ms)
		slow_track_add(&meter->track, array, loads, load, meter->window_ms);
	meter->tracked_ms = meter->read_ms;
}

bool slow_watch(struct context *context, meter_list *meters, const struct array *array, bool may_steer)
{
	AUTO(member_loads_free) member_load_list loads = meters_read_members(meters, array);
	bool is_busy = false, has_latency = false;

	list_each (load, &loads) {
		const struct member *member = load->member;
		struct meter *meter = meter_of(meters, member->disk.number);

		if (member->disk.gone)
			continue;
		track_member(meter, array, &loads, load);
		if (meter->track.is_slow != member->slowness.is_slow ||
		    (member->slowness.is_steered && !may_steer))
			try_to_settle(context, array, member, &meter->track, may_steer);
		if (slow_wants_reads(array, &loads, load))
			read_here_and_there(member);
		if (window_requests(&load->own) >= REQUESTS_FOR_LATENCY) {
			meter->latency_us = MAX(window_latency_us(&load->own), 1);
			has_latency = true;
		}
		/* Our own reads must not keep us awake. */
		is_busy |= window_requests(&load->own) > 2 * FEWEST_REQUESTS && !array_is_syncing(array);
	}
	if (has_latency)
		publish_latencies(meters, array);
	return is_busy;
}

void slow_forget(struct context *context, const struct array *array)
{
	list_each (member, &array->members)
		if (member->slowness.is_slow)
			try_to_settle(context, array, member, &(struct slow_track){ 0 }, false);
}
