/*
 * Sync speed. The kernel compares its limits with an average over 30 seconds: above them it sleeps, and below
 * them it runs flat out. So a limit far under the average stops a sync at once, and for up to 30 seconds.
 */
#include "base/units.h"
#include "tune/plan_tuner_parts.h"
#include "verdict/risk.h"

#define FREE_LOOK_MS 200
#define HELD_LOOK_MS 500
/* Counts from longer ago say nothing of the present. */
#define STALE_MS 5000
#define FIRST_MEASURE_MS 350
#define MEASURE_MS 900
/* An array's first sync runs freely until it has shown what the disks can do, or for this long. */
#define TRIAL_MS 1000

/* Work that is both smaller and shorter than this is housekeeping, such as a journal commit. */
#define CLEAR_USE_MS 700
#define CLEAR_USE_REQUESTS 16
/* Somebody waits for a read, and behind a sync only a few get through. */
#define READ_WEIGHT 6
#define STRAY_SECTORS 32
#define CLEAR_USE_SECTORS 512
/* Ignored at every look, so that superblock updates and probes never add up to a load. */
#define NOISE_SECTORS 4

/* After a needless throttle, only work that lasts counts as load, until the short bursts stop. */
#define LONGEST_BURST_MS 1000
#define BURST_MEMORY_MS 60000
#define BURST_QUIET_MS 1500

#define LEAST_QUIET_MS 3000
#define MOST_QUIET_MS 7000
#define QUIET_MEMORY_MS 30000

#define SLOWEST_DISK_SPEED 10000
/* The average sheds a tenth every three seconds, so each step stops the work for five to eight. */
#define EASING_PERCENT 84

/* Whether the count has certainly grown by more than a stray request or two, and by how much. */
static uint64_t certain_growth(int64_t *known, const struct bracket *count)
{
	const int64_t growth = count->at_least - *known;

	*known = growth > STRAY_SECTORS ? count->at_most : MIN(*known + NOISE_SECTORS, count->at_most);
	return growth > STRAY_SECTORS ? (uint64_t)growth : 0;
}

static bool watches_these_disks(const struct sync_control *sync, const struct array_load *load)
{
	if (sync->disks.count != load->disks.count)
		return false;
	for (size_t i = 0; i < load->disks.count; i++)
		if (sync->disks.items[i].number != load->disks.items[i].number)
			return false;
	return true;
}

/* The sectors that others have moved on the busiest disk. */
static uint64_t watch_disks(struct sync_control *sync, const struct array_load *load, uint64_t elapsed_ms)
{
	uint64_t foreign = 0;

	if (!elapsed_ms || !watches_these_disks(sync, load)) {
		sync->disks.count = 0;
		list_each (disk, &load->disks)
			*list_add(&sync->disks) = (struct disk_watch){ .number = disk->number,
								       .neighbours = disk->neighbours.at_most,
								       .direct = disk->direct.at_most };
		return 0;
	}
	for (size_t i = 0; i < load->disks.count; i++) {
		const struct disk_load *disk = &load->disks.items[i];
		struct disk_watch *watch = &sync->disks.items[i];
		const uint64_t grown = certain_growth(&watch->neighbours, &disk->neighbours) +
				       certain_growth(&watch->direct, &disk->direct);

		foreign = MAX(foreign, grown);
	}
	return foreign;
}

/* Over long enough that requests which complete in lumps even out. */
static void measure_disks(struct sync_control *sync, const struct array_load *load, uint64_t now,
			  bool is_new_sync)
{
	const uint64_t elapsed_ms = now - sync->measured_ms;
	const bool ran_freely = !is_new_sync && !sync->limit;
	uint64_t sectors = 0;

	if (ran_freely && elapsed_ms < (sync->disk_speed ? MEASURE_MS : FIRST_MEASURE_MS))
		return;
	for (size_t i = 0; i < load->disks.count; i++) {
		struct disk_watch *watch = &sync->disks.items[i];

		if (watch->has_sectors && load->disks.items[i].sectors > watch->sectors)
			sectors = MAX(sectors, load->disks.items[i].sectors - watch->sectors);
		watch->sectors = load->disks.items[i].sectors;
		watch->has_sectors = true;
	}
	if (ran_freely)
		sync->disk_speed = MAX(sync->disk_speed, BYTES(sectors) / KIB * 1000 / elapsed_ms);
	sync->measured_ms = now;
}

static bool expects_bursts(const struct sync_control *sync, uint64_t now)
{
	return sync->burst_ms && now - sync->burst_ms < BURST_MEMORY_MS;
}

/* A short burst, such as udev's probe or a journal commit, is over before throttling does any good. */
static bool is_load(const struct sync_control *sync, uint64_t foreign_sectors, uint64_t now)
{
	const uint64_t lasted_ms = now - sync->active_since_ms;

	if (sync->limit)
		return lasted_ms >= HELD_LOOK_MS / 2;
	if (expects_bursts(sync, now))
		return lasted_ms >= LONGEST_BURST_MS;
	return sync->active_requests >= CLEAR_USE_REQUESTS || foreign_sectors >= CLEAR_USE_SECTORS ||
	       lasted_ms >= CLEAR_USE_MS;
}

static void watch_load(const struct tuning *tuning, bool is_new_sync)
{
	const struct array_load *load = &tuning->input->load;
	const struct tuned_array *state = tuning->state;
	struct sync_control *sync = &tuning->state->sync;
	const uint64_t now = tuning->host->now_ms;
	const uint64_t since = now - state->seen_ms;
	const uint64_t elapsed_ms = !is_new_sync && since < STALE_MS ? MAX(since, 1) : 0;
	const uint64_t writes = elapsed_ms ? load->writes - state->writes : 0;
	const uint64_t reads = elapsed_ms ? load->requests - state->requests - writes : 0;
	const uint64_t requests = READ_WEIGHT * reads + writes + (writes ? 1 : READ_WEIGHT) * load->in_flight;
	const uint64_t foreign = watch_disks(sync, load, elapsed_ms);
	const bool is_active = requests || foreign;

	measure_disks(sync, load, now, is_new_sync);
	/* Two looks in quick succession prove no pause. */
	if (!elapsed_ms || (!is_active && elapsed_ms >= FREE_LOOK_MS / 2)) {
		if (sync->active_since_ms && expects_bursts(sync, now))
			sync->burst_ms = sync->used_ms < sync->active_since_ms ? now : 0;
		sync->active_since_ms = sync->active_requests = 0;
	}
	if (!is_active)
		return;
	sync->active_since_ms = sync->active_since_ms ?: now;
	sync->active_requests += requests;
	if (is_load(sync, foreign, now)) {
		sync->used_ms = now;
		sync->used_elsewhere = !requests;
	}
}

/* The percentage of the disks' speed that the work keeps under load. */
static uint64_t floor_percent(const struct tune_input *input)
{
	const struct array *array = input->array;
	const enum sync_action action = array->sync.action;

	if (action == SYNC_CHECK || action == SYNC_REPAIR)
		return input->pace.is_overdue ? 25 : 1;
	if (action != SYNC_RECOVER && !array_empty_slots(array))
		return action == SYNC_RESHAPE ? 5 : 2;

	const int redundancy = array_redundancy(array, NULL);

	return redundancy <= 0 ? 30 : redundancy == 1 ? 10 : 5;
}

/* A rebuild must keep its floor, and applications wait on a reshape that stands still. */
static bool must_keep_moving(enum sync_action action)
{
	return action == SYNC_RECOVER || action == SYNC_RESHAPE;
}

/* Follows the kernel's average down to the floor, a step whenever the work has got ahead of that floor. */
static uint64_t eased_limit(const struct tuning *tuning, uint64_t floor)
{
	const struct array_load *load = &tuning->input->load;
	const struct sync_control *sync = &tuning->state->sync;
	const uint64_t now = tuning->host->now_ms;
	const uint64_t age_ms = MAX(now - sync->started_ms, 1000);
	/* The kernel shows its average over the whole seconds so far, but tests it over one more. */
	const uint64_t average = load->sync_average * age_ms / (age_ms + 1000);

	if (!sync->limit)
		return average * EASING_PERCENT / 100;

	const uint64_t done =
		BYTES(load->position_sectors - MIN(sync->held_sectors, load->position_sectors)) / KIB;
	const bool is_ahead = done > floor * (now - sync->held_ms) / 1000;

	return is_ahead && load->position_sectors != sync->position_sectors
		       ? MIN(sync->limit, average) * EASING_PERCENT / 100
		       : sync->limit;
}

static struct strbuf throttle_reason(const struct tuning *tuning, uint64_t floor)
{
	const struct sync_control *sync = &tuning->state->sync;
	const char *use =
		sync->used_elsewhere ? "other work is using its disks" : "applications are using it";

	if (sync->action != SYNC_RECOVER)
		return strbuf("%s, so the %s is held back", use, sync_noun(sync->action));
	return strbuf("%s, so the rebuild is held back; with redundancy %d it keeps %s", use,
		      MAX(array_redundancy(tuning->input->array, NULL), 0),
		      knob_text(KNOB_SYNC_MIN, floor).text);
}

static void throttle(const struct tuning *tuning, struct speed_bounds bounds)
{
	struct sync_control *sync = &tuning->state->sync;
	const uint64_t now = tuning->host->now_ms;
	const uint64_t share = MAX(sync->disk_speed, SLOWEST_DISK_SPEED) * floor_percent(tuning->input) / 100;
	const uint64_t floor =
		MIN(MAX(MAX(share, tuning->input->pace.kib_per_second), bounds.least), bounds.most);
	const uint64_t eased = must_keep_moving(sync->action) ? eased_limit(tuning, floor) : 0;
	const struct strbuf why = throttle_reason(tuning, floor);

	if (!sync->limit) {
		/* Load that keeps coming back is waited out for longer, rather than chased. */
		const bool came_back = sync->released_ms && now - sync->released_ms < QUIET_MEMORY_MS;

		sync->quiet_ms = came_back ? MOST_QUIET_MS : LEAST_QUIET_MS;
		sync->held_ms = now;
		sync->cause_ms = sync->active_since_ms;
		sync->held_sectors = tuning->input->load.position_sectors;
	}
	sync->limit = MIN(MAX(eased, floor), bounds.most);
	tuning_set(tuning, KNOB_SYNC_MIN, floor, why.text);
	tuning_set(tuning, KNOB_SYNC_MAX, sync->limit, why.text);
}

static bool was_burst(const struct sync_control *sync)
{
	return sync->used_ms < sync->cause_ms + LONGEST_BURST_MS;
}

static void unthrottle(const struct tuning *tuning, struct speed_bounds bounds, const char *why)
{
	struct sync_control *sync = &tuning->state->sync;
	const uint64_t least = bounds.least ?: MIN(tuning->host->sync_min, bounds.most);

	if (sync->limit && was_burst(sync))
		sync->burst_ms = tuning->host->now_ms;
	else if (sync->limit)
		sync->released_ms = tuning->host->now_ms;
	sync->limit = 0;
	tuning_set(tuning, KNOB_SYNC_MAX, bounds.most, why);
	if (least == tuning->host->sync_min)
		tuning_restore(tuning, KNOB_SYNC_MIN, why);
	else
		tuning_set(tuning, KNOB_SYNC_MIN, least, why);
}

static void steer(const struct tuning *tuning)
{
	const struct knob_value *minimum = &tuning->input->load.knobs[KNOB_SYNC_MIN];
	const struct sync_control *sync = &tuning->state->sync;
	const uint64_t now = tuning->host->now_ms;
	struct speed_bounds bounds = speed_bounds(tuning->host, &tuning->input->policy);
	const bool on_trial = now - sync->started_ms < TRIAL_MS && !sync->disk_speed;
	const uint64_t quiet_ms = !sync->limit      ? HELD_LOOK_MS
				  : was_burst(sync) ? BURST_QUIET_MS
						    : sync->quiet_ms;
	const bool in_use = sync->used_ms && now - sync->used_ms < quiet_ms;

	if (!tuning_may_set(tuning, KNOB_SYNC_MIN))
		bounds.least = MIN(minimum->value, bounds.most);
	if (sync->action == SYNC_RESYNC && risk_parity_is_stale(tuning->input->array))
		unthrottle(tuning, (struct speed_bounds){ bounds.most, bounds.most },
			   "parity is stale until the resync ends, so it gives way to nothing");
	else if (in_use && !on_trial && bounds.least < bounds.most)
		throttle(tuning, bounds);
	else
		unthrottle(tuning, bounds,
			   strbuf(sync->limit ? "the load has ended, so the %s runs freely"
					      : "the %s may run freely",
				  sync_noun(sync->action))
				   .text);
}

static void restore_limits(const struct tuning *tuning, const char *why)
{
	tuning->state->sync.limit = 0;
	tuning_restore(tuning, KNOB_SYNC_MAX, why);
	tuning_restore(tuning, KNOB_SYNC_MIN, why);
}

void tune_sync(const struct tuning *tuning)
{
	const struct tune_input *input = tuning->input;
	struct sync_control *sync = &tuning->state->sync;
	const enum sync_action action = sync_is_running(&input->array->sync) && !input->policy.off
						? input->array->sync.action
						: SYNC_IDLE;
	const bool is_new =
		action != sync->action || input->load.position_sectors < sync->position_sectors / 2;

	if (is_new) {
		sync->action = action;
		sync->started_ms = tuning->host->now_ms;
		sync->limit = 0;
	}
	if (action == SYNC_IDLE) {
		restore_limits(tuning, input->policy.off ? "tuning has ended" : "no sync is running");
	} else {
		watch_load(tuning, is_new);
		if (tuning_may_set(tuning, KNOB_SYNC_MAX))
			steer(tuning);
		else
			restore_limits(tuning, "someone else has set the maximum");
		decision_look_within(tuning->decision, sync->limit ? HELD_LOOK_MS : FREE_LOOK_MS);
	}
	sync->position_sectors = input->load.position_sectors;
}
