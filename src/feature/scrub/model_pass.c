/* Follows a pass through the runs of the kernel's check. */
#include "scrub/model.h"

#include "base/units.h"
#include "scrub/model_inspection.h"

/* The kernel rounds sync_min down to this. */
#define POSITION_UNIT 8
/* Requests finish out of order, but seldom by more than this. */
#define SAMPLE_GAP_MS 80
#define SHORTEST_INTERVAL_MS 100
#define LONGEST_INTERVAL_MS 1000
#define SAMPLES_A_PASS 256
/* Where mismatches come without a break, the position lags by at most this much. */
#define MOST_LAG_PART 32
#define MOST_LAG_SECTORS SECTORS(GIB)
#define MOST_MISFIRES 3

void scrub_begin_pass(struct scrub *scrub, const struct array *array, enum pass_origin origin, int64_t now)
{
	inspection_note_new_pass(scrub, array);
	scrub->pass = (struct pass){
		.state = PASS_WANTED, .origin = origin, .started = now, .total = scrub_span(array)
	};
}

void scrub_end_pass(struct scrub *scrub, enum pass_outcome outcome, int64_t now)
{
	struct pass *pass = &scrub->pass;
	struct inspection *inspection = &scrub->inspection;
	const mismatch_range_list known = scrub_known_findings(scrub);

	if (scrub->history.count >= SCRUB_MOST_HISTORY) {
		const bool keep_oldest = scrub_last_full_pass(scrub) == scrub->history.items;

		list_remove(&scrub->history, keep_oldest);
	}
	*list_add(&scrub->history) = (struct past_pass){
		.outcome = outcome,
		.origin = pass->origin,
		.started = pass->started,
		.ended = now,
		.position = pass->position,
		.total = pass->total,
		.busy_ms = pass->busy_ms,
		.mismatch_sectors = mismatch_ranges_sectors(&pass->findings),
	};
	scrub->unannounced = outcome == PASS_FINISHED;
	inspection->is_due |= scrub->unannounced &&
			      (inspection->damage.mismatch_sectors || inspection->damage.harmless_sectors ||
			       inspection->doubtful.count || inspection->unreadable.count);
	mismatch_ranges_free(&scrub->findings);
	mismatch_ranges_free(&pass->findings);
	scrub->findings = known;
	*pass = (struct pass){ 0 };
}

void scrub_rest(struct scrub *scrub, int64_t now)
{
	scrub->pass.state = PASS_RESTING;
	scrub->pass.rested = now;
	scrub->pass.stop_ms = 0;
}

void scrub_run_started(struct scrub *scrub, const struct check_snapshot *snapshot)
{
	struct check_run *run = &scrub->pass.run;

	*run = (struct check_run){ .active = true,
				   .start = scrub->pass.position,
				   .read_sectors = snapshot->read_sectors };
	run->first = (struct check_sample){ .ms = snapshot->sample.ms, .position = run->start };
	run->older = run->newer = run->latest = run->first;
	STRING_SET(run->instance, snapshot->instance);
}

/* Moves the position up to a sample, with what was counted until then. */
static void settle(struct pass *pass, const struct check_sample *sample)
{
	const uint64_t position =
		sample->position < pass->total ? round_down(sample->position, POSITION_UNIT) : pass->total;

	if (position <= pass->position)
		return;
	if (sample->mismatches > pass->run.counted) {
		*list_add(&pass->findings) =
			(struct mismatch_range){ pass->position, position - pass->position,
						 sample->mismatches - pass->run.counted, false, false };
		pass->run.counted = sample->mismatches;
		mismatch_ranges_bound(&pass->findings);
	}
	pass->position = position;
}

/*
 * The kernel tells how far it is and how much it found, but not where. If the count stood still from before a
 * sample until after it, each mismatch lies cleanly on one side, and a check from there counts none twice.
 */
static void advance(struct pass *pass, const struct check_sample *sample)
{
	struct check_run *run = &pass->run;
	const uint64_t most_lag = MIN(pass->total / MOST_LAG_PART, MOST_LAG_SECTORS);

	if (run->older.mismatches == sample->mismatches || run->newer.position > pass->position + most_lag)
		settle(pass, &run->newer);
	run->older = run->newer;
	run->newer = *sample;
}

static void take_sample(struct pass *pass, const struct check_snapshot *snapshot)
{
	struct check_run *run = &pass->run;

	if (snapshot->sample.ms >= run->newer.ms + SAMPLE_GAP_MS)
		advance(pass, &snapshot->sample);
	pass->busy_ms += snapshot->sample.ms - MIN(run->latest.ms, snapshot->sample.ms);
	pass->misfires = 0;
	run->latest = snapshot->sample;
	run->read_sectors = snapshot->read_sectors;
	run->seen = true;
}

void scrub_run_stopped(struct scrub *scrub, const struct check_snapshot *snapshot)
{
	struct pass *pass = &scrub->pass;
	struct check_run *run = &pass->run;

	/* Nothing is in flight any more, so the count is final. */
	if (run->seen) {
		const struct check_sample last = { .position = run->latest.position,
						   .mismatches = snapshot->sample.mismatches };

		advance(pass, &last);
		if (run->latest.mismatches == last.mismatches)
			settle(pass, &last);
	}
	scrub_account_for(scrub, snapshot);
	*run = (struct check_run){ 0 };
}

/*
 * A check that reaches the end resets sync_min; but one that is stopped early leaves it at 0 too, and anyone
 * can write it. So the part that we did not see must have been read.
 */
static bool reached_end(const struct pass *pass, const struct array *array,
			const struct check_snapshot *snapshot)
{
	const double unseen =
		(double)(pass->total - MIN(pass->run.latest.position, pass->total)) / (double)pass->total;
	const double due = (unseen - 0.125) * (double)array->used_sectors - (double)snapshot->cached_sectors;

	return snapshot->sync_min == 0 &&
	       (!snapshot->read_sectors ||
		(double)snapshot->read_sectors - (double)pass->run.read_sectors >= due);
}

/* The kernel's count is gone with the next stop, and a degraded array cannot be checked again. */
static void keep_unsettled(struct scrub *scrub, const struct check_snapshot *snapshot)
{
	const struct pass *pass = &scrub->pass;

	if (snapshot->sample.mismatches <= pass->run.counted || pass->position >= pass->total)
		return;

	const uint64_t earlier =
		list_sum(uint64_t, old, &scrub->findings,
			 old->healed || old->start + old->length <= pass->position ? 0 : old->sectors);

	mismatch_ranges_free(&scrub->findings);
	*list_add(&scrub->findings) = (struct mismatch_range){
		.start = pass->position,
		.length = pass->total - pass->position,
		.sectors = MAX(earlier, snapshot->sample.mismatches - pass->run.counted),
	};
	scrub_account_for(scrub, snapshot);
}

static void end_run(struct scrub *scrub, const struct array *array, const struct check_snapshot *snapshot,
		    int64_t now)
{
	struct pass *pass = &scrub->pass;
	const bool count_is_ours = streq(pass->run.instance, snapshot->instance) &&
				   snapshot->last_action == SYNC_CHECK && snapshot->action != SYNC_CHECK;
	const bool undisturbed = count_is_ours && !snapshot->degraded;

	if (undisturbed && reached_end(pass, array, snapshot)) {
		const struct check_sample end = { .position = pass->total,
						  .mismatches = snapshot->sample.mismatches };

		advance(pass, &end);
		settle(pass, &end);
		pass->busy_ms += MIN(snapshot->sample.ms - pass->run.latest.ms, LONGEST_INTERVAL_MS);
		scrub_account_for(scrub, snapshot);
		scrub_end_pass(scrub, PASS_FINISHED, now);
		return;
	}

	const bool was_told_to_stop =
		undisturbed && !snapshot->frozen && (pass->run.seen || snapshot->sync_min > pass->run.start);

	if (undisturbed)
		scrub_account_for(scrub, snapshot);
	else if (count_is_ours)
		keep_unsettled(scrub, snapshot);
	pass->misfires += !pass->run.seen;
	pass->run = (struct check_run){ 0 };
	if (pass->state != PASS_WANTED)
		return;
	if (was_told_to_stop || pass->misfires >= MOST_MISFIRES)
		scrub_rest(scrub, now);
	else if (pass->origin == PASS_ADOPTED)
		scrub_rest(scrub, 0);
}

/* A check of someone else's counts if it leaves no gap. */
static void adopt(struct scrub *scrub, const struct array *array, const struct check_snapshot *snapshot,
		  int64_t now)
{
	struct pass *pass = &scrub->pass;

	if (snapshot->degraded || snapshot->sync_min > pass->position)
		return;
	if (pass->state == PASS_NONE)
		scrub_begin_pass(scrub, array, PASS_ADOPTED, now);
	while (pass->findings.count &&
	       pass->findings.items[pass->findings.count - 1].start >= snapshot->sync_min)
		pass->findings.count--;
	if (pass->findings.count) {
		struct mismatch_range *last = &pass->findings.items[pass->findings.count - 1];

		last->length = MIN(last->length, snapshot->sync_min - last->start);
	}
	pass->position = snapshot->sync_min;
	scrub_run_started(scrub, snapshot);
	pass->run.foreign = true;
	pass->run.first = snapshot->sample;
}

static bool is_same_run(const struct check_run *run, const struct check_snapshot *snapshot)
{
	if (snapshot->action != SYNC_CHECK || !streq(run->instance, snapshot->instance))
		return false;
	/* The position is what was issued less what is in flight, so it can step back a little. */
	return !snapshot->has_position ||
	       (snapshot->sync_min == run->start && snapshot->sample.mismatches >= run->latest.mismatches &&
		snapshot->sample.position + SECTORS(MIB) >= run->older.position);
}

void scrub_observe(struct scrub *scrub, const struct array *array, const struct check_snapshot *snapshot,
		   int64_t now)
{
	struct pass *pass = &scrub->pass;
	const bool has_new_geometry = scrub->geometry != scrub_geometry(array);

	inspection_note_reshape(scrub, array);
	inspection_observe(scrub, snapshot);
	if (has_new_geometry || (pass->position && pass->position >= scrub_span(array))) {
		if (pass->state != PASS_NONE)
			scrub_end_pass(scrub, PASS_SUPERSEDED, now);
		mismatch_ranges_free(&scrub->findings);
		scrub->geometry = scrub_geometry(array);
	}
	if (pass->run.active && !is_same_run(&pass->run, snapshot))
		end_run(scrub, array, snapshot, now);
	inspection_note_lost_copy(scrub, array, snapshot);
	if (pass->state != PASS_NONE)
		pass->total = scrub_span(array);
	if (snapshot->action != SYNC_CHECK || !snapshot->has_position)
		return;
	if (!pass->run.active)
		adopt(scrub, array, snapshot, now);
	if (pass->run.active)
		take_sample(pass, snapshot);
}

uint64_t scrub_interval_ms(const struct scrub *scrub)
{
	const struct check_run *run = &scrub->pass.run;
	const double elapsed = (double)(run->latest.ms - run->first.ms);
	const double moved = MAX((double)run->latest.position - (double)run->first.position, 1);
	const double interval =
		MIN(elapsed / 8, elapsed / moved * (double)scrub->pass.total / SAMPLES_A_PASS);

	return (uint64_t)MAX(MIN(interval, LONGEST_INTERVAL_MS), SHORTEST_INTERVAL_MS);
}
