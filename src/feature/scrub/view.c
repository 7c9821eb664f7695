#include "scrub/view.h"

#include "base/units.h"
#include "model/checksums.h"
#include "scrub/op.h"
#include "view/array_json.h"
#include "view/table.h"

static const char *state_word(const struct scrub_status *status)
{
	const struct pass *pass = &status->scrub.pass;

	if (pass->run.active)
		return "running";
	if (pass->state == PASS_NONE)
		return "idle";
	if (pass->state != PASS_WANTED)
		return "paused";
	return status->blocker.kind == BLOCKER_NONE && status->snapshot.action == SYNC_IDLE ? "interrupted"
											    : "waiting";
}

/* Why a pass is stalled; empty if it does not. */
static struct strbuf reason_text(const struct scrub_status *status)
{
	const struct pass *pass = &status->scrub.pass;

	if (!pass->run.active && status->snapshot.action == SYNC_CHECK)
		return strbuf("someone else's check is running");
	if (pass->run.active || pass->state == PASS_NONE)
		return (struct strbuf){ 0 };
	if (pass->state == PASS_PAUSED)
		return strbuf("it stays so until it is resumed");
	if (pass->state == PASS_RESTING)
		return strbuf("it was stopped or its time ran out, and the schedule will resume it");
	return status->blocker.kind == BLOCKER_NONE ? strbuf("the monitor or the timer will resume it")
						    : status->blocker.why;
}

/* With what the running check has counted since the last settled position. */
static uint64_t mismatches_so_far(const struct pass *pass)
{
	return mismatch_ranges_sectors(&pass->findings) + pass->run.latest.mismatches -
	       MIN(pass->run.counted, pass->run.latest.mismatches);
}

struct progress scrub_progress_of(const struct scrub_status *status)
{
	const struct pass *pass = &status->scrub.pass;
	const struct check_run *run = &pass->run;
	const uint64_t elapsed_ms = run->latest.ms - run->first.ms;
	const uint64_t moved = MAX(run->latest.position, run->first.position) - run->first.position;

	return (struct progress){
		.label = strbuf("scrub"),
		.done_bytes = BYTES(MAX(pass->position, run->latest.position)),
		.total_bytes = BYTES(pass->total),
		.bytes_per_second = elapsed_ms >= 1000 ? BYTES(moved) / elapsed_ms * 1000 : 0,
		.waiting = run->active ? NULL : state_word(status),
	};
}

static struct strbuf found_text(uint64_t sectors)
{
	return sectors ? strbuf("%s", size_text(BYTES(sectors)).text) : strbuf("none");
}

static struct strbuf schedule_text(const struct scrub_status *status, const struct scrub_policy *policy,
				   int64_t now)
{
	const int64_t next = schedule_next(&status->scrub, policy, now);
	const struct strbuf rule =
		policy->left_to_mdadm
			? strbuf("taken over from mdadm's own, which has failed")
			: strbuf("every %s, window %s", duration_text(policy->every_seconds).text,
				 window_text(&policy->window).text);

	if (!next)
		return strbuf(policy->left_to_mdadm ? "left to mdadm's own, since mdkeep.conf gives no period"
						    : "never");
	if (status->scrub.pass.state != PASS_NONE)
		return rule;
	if (next > now)
		return strbuf("%s; next due %s", rule.text, time_text(next).text);
	return strbuf("%s; %s", rule.text,
		      schedule_is_overdue(&status->scrub, policy, now) ? "overdue" : "due now");
}

static void show_pass(struct text *out, const struct style *style, const struct scrub_status *status)
{
	const struct pass *pass = &status->scrub.pass;
	const struct progress progress = scrub_progress_of(status);

	show_progress(out, style, 2, &progress);
	text_add(out, "\n");
	show_labelled(out, style, 2, TONE_FAINT, "Began:",
		      strbuf("%s (%s); mismatches so far: %s", time_text(pass->started).text,
			     pass_origin_name(pass->origin), found_text(mismatches_so_far(pass)).text)
			      .text);
}

static void show_unreadable(struct text *out, const struct style *style, const struct array *array)
{
	list_each (member, &array->members) {
		if (!member->uncorrected_reads)
			continue;
		show_labelled(out, style, 2, TONE_BAD, "Found:",
			      strbuf(member_stays_corrupt(member)
					     ? "%s has %s of corrupt data that could not be repaired."
					     : "%s cannot read %s, even after md has written it again.",
				     disk_label(&member->disk).text,
				     size_text(BYTES(member->uncorrected_reads)).text)
				      .text);
		show_command(out, style, 2,
			     "What to do:", strbuf("mdkeep status %s", array_word(array).text).text);
	}
}

void show_scrub(struct text *out, const struct style *style, const struct scrub_status *status,
		const struct scrub_policy *policy, int64_t now)
{
	const struct scrub *scrub = &status->scrub;
	const struct mismatch_reading reading = scrub_reading(status);
	const struct past_pass *last = scrub_last_full_pass(scrub);
	const struct strbuf reason = reason_text(status), word = array_word(&status->array);

	show(out, style, TONE_STRONG, "%s", status->array.name);
	show(out, style, TONE_PLAIN, ": %s%s%s", state_word(status), reason.text[0] ? "; " : "", reason.text);
	text_add(out, "\n");
	if (scrub->pass.state != PASS_NONE)
		show_pass(out, style, status);
	show_labelled(out, style, 2, TONE_FAINT, "History:",
		      strbuf("%s%s", scrub_age_text(scrub, now).text,
			     !last                    ? ""
			     : last->mismatch_sectors ? " It found mismatches."
						      : " It found no mismatch.")
			      .text);
	show_labelled(out, style, 2, TONE_FAINT, "Schedule:", schedule_text(status, policy, now).text);
	if (reading.code)
		show_labelled(out, style, 2, reading.is_damage ? TONE_BAD : TONE_WARNING,
			      "Found:", reading.text.text);
	else if (last && last->mismatch_sectors)
		show_labelled(out, style, 2, TONE_GOOD, "Found:", "Those mismatches are gone.");
	list_each (member, &status->array.members)
		if (scrub_repairs_text(member).text[0])
			show_labelled(out, style, 2, TONE_WARNING, "Found:", scrub_repairs_text(member).text);
	show_unreadable(out, style, &status->array);
	if (reading.is_damage || !status->array.damage.is_located)
		show_command(out, style, 2, "Next:", strbuf("mdkeep scrub locate %s", word.text).text);
	if (scrub->pass.state != PASS_NONE && !scrub->pass.run.active && status->blocker.kind == BLOCKER_NONE)
		show_command(out, style, 2,
			     "To go on now:", strbuf("mdkeep scrub resume %s", word.text).text);
}

void show_scrub_history(struct text *out, const struct style *style, const struct scrub_status *status)
{
	AUTO(table_free)
	struct table table =
		table_new(style, "BEGAN|ENDED|OUTCOME|ORIGIN|>CHECKED|>TIME CHECKING|>MISMATCHES");

	list_each (past, &status->scrub.history) {
		table_row(&table);
		table_cell(&table, TONE_PLAIN, "%s", time_text(past->started).text);
		table_cell(&table, TONE_PLAIN, "%s", time_text(past->ended).text);
		table_cell(&table, TONE_PLAIN, "%s", pass_outcome_name(past->outcome));
		table_cell(&table, TONE_PLAIN, "%s", pass_origin_name(past->origin));
		table_cell(&table, TONE_PLAIN, "%s", percent_text(past->position, past->total).text);
		table_cell(&table, TONE_PLAIN, "%s", duration_text(divide_up(past->busy_ms, 1000)).text);
		table_cell(&table, past->mismatch_sectors ? TONE_BAD : TONE_GOOD, "%s",
			   found_text(past->mismatch_sectors).text);
	}
	show(out, style, TONE_STRONG, "%s", status->array.name);
	text_add(out, status->scrub.history.count ? "\n" : ": no scrub is on record.\n");
	table_show(out, &table, 2);
}

static json_object *json_past_pass(const struct past_pass *past)
{
	json_object *object = json_new();

	json_set_text(object, "outcome", pass_outcome_name(past->outcome));
	json_set_text(object, "origin", pass_origin_name(past->origin));
	json_set_time(object, "started", past->started);
	json_set_time(object, "ended", past->ended);
	json_set_u64(object, "done_bytes", BYTES(past->position));
	json_set_u64(object, "total_bytes", BYTES(past->total));
	json_set_u64(object, "checking_seconds", divide_up(past->busy_ms, 1000));
	json_set_u64(object, "mismatch_sectors", past->mismatch_sectors);
	return object;
}

void json_add_scrub_history(json_object *document, const struct scrub_status *status)
{
	json_object *list = json_list(document, "history");

	list_each (past, &status->scrub.history)
		json_set(json_append(list, json_past_pass(past)), "array",
			 json_array_identity(&status->array));
}

static json_object *json_pass(const struct scrub_status *status)
{
	const struct pass *pass = &status->scrub.pass;
	const struct progress progress = scrub_progress_of(status);
	json_object *object = json_new();

	json_set_text(object, "origin", pass_origin_name(pass->origin));
	json_set_time(object, "started", pass->started);
	json_set_u64(object, "done_bytes", progress.done_bytes);
	json_set_u64(object, "total_bytes", progress.total_bytes);
	json_set_u64_if(object, "bytes_per_second", progress.bytes_per_second, progress.bytes_per_second);
	json_set_u64(object, "mismatch_sectors", mismatches_so_far(pass));
	return object;
}

json_object *json_scrub(const struct scrub_status *status, const struct scrub_policy *policy, int64_t now)
{
	const struct scrub *scrub = &status->scrub;
	const struct past_pass *last = scrub_last_full_pass(scrub);
	json_object *object = json_new(), *schedule;

	json_set(object, "array", json_array_identity(&status->array));
	json_set_text(object, "state", state_word(status));
	json_set_text(object, "reason", reason_text(status).text);
	json_set(object, "pass", scrub->pass.state == PASS_NONE ? NULL : json_pass(status));
	json_set(object, "last_full", last ? json_past_pass(last) : NULL);
	json_set_u64(object, "mismatch_sectors",
		     scrub_stray_sectors(scrub, &status->snapshot) ?: scrub_open_sectors(scrub));
	json_set_text(object, "finding", scrub_reading(status).code);
	json_set_u64(object, "harmless_bytes",
		     status->array.damage.is_located ? BYTES(status->array.damage.harmless_sectors) : 0);
	json_set_u64(object, "doubtful_bytes", BYTES(status->array.damage.doubtful_sectors));

	json_object *unreadable = json_list(object, "unreadable");

	list_each (member, &status->array.members)
		if (member->uncorrected_reads)
			json_set_u64(json_append(unreadable, json_member(member)), "unreadable_bytes",
				     BYTES(member->uncorrected_reads));
	json_list(object, "repaired");
	list_each (member, &status->array.members)
		if (scrub_repairs_text(member).text[0])
			json_set_u64(json_append(json_list(object, "repaired"), json_member(member)),
				     "repaired_errors", member->checksum_errors.by_scrub);
	schedule = json_set_object(object, "schedule");
	json_set_u64_if(schedule, "every_seconds", policy->every_seconds, policy->every_seconds);
	json_set_text(schedule, "window", window_text(&policy->window).text);
	json_set_bool(schedule, "left_to_mdadm", policy->left_to_mdadm);
	json_set_time(schedule, "next_due", schedule_next(scrub, policy, now));
	json_set_bool(schedule, "overdue", schedule_is_overdue(scrub, policy, now));
	return object;
}
