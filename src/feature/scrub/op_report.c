#include "scrub/op.h"

#include "base/units.h"
#include "os/clock.h"
#include "scrub/config.h"
#include "scrub/state.h"
#include "scrub/sys_check.h"
#include "verdict/damage.h"

#include <time.h>

struct mismatch_reading scrub_reading(const struct scrub_status *status)
{
	const struct mismatch_reading reading = damage_read(&status->array);

	if (!reading.code && status->snapshot.last_action == SYNC_REPAIR)
		return mismatch_read(status->array.shape.level, SYNC_REPAIR,
				     status->snapshot.sample.mismatches);
	return reading;
}

struct strbuf scrub_age_text(const struct scrub *scrub, int64_t now)
{
	const struct past_pass *last = scrub_last_full_pass(scrub);
	char date[32] = "";
	struct tm local;

	if (!last)
		return strbuf("No full scrub is on record.");
	if (localtime_r(&(time_t){ last->ended }, &local))
		strftime(date, sizeof(date), "%F %R", &local);
	if (now < last->ended + (int64_t)MINUTE)
		return strbuf("Last scrubbed in full on %s.", date);
	return strbuf("Last scrubbed in full on %s, %s ago.", date,
		      duration_text(round_down((uint64_t)(now - last->ended), MINUTE)).text);
}

struct strbuf scrub_repairs_text(const struct member *member)
{
	const uint64_t errors = member->checksum_errors.by_scrub;

	if (!errors || member->uncorrected_reads || member->bad_blocks.count)
		return (struct strbuf){ 0 };
	return strbuf("It repaired corrupt data on %s: %" PRIu64 " checksum error%s.",
		      disk_label(&member->disk).text, errors, plural(errors));
}

static struct strbuf command_for(const char *verb, const struct array *array)
{
	return strbuf("mdkeep scrub %s %s", verb, array_word(array).text);
}

static void add_age(const struct scrub_status *status, const struct scrub_policy *policy,
		    struct verdict *verdict)
{
	const struct scrub *scrub = &status->scrub;
	const int64_t now = clock_seconds();
	const struct strbuf age = scrub_age_text(scrub, now);

	if (schedule_is_overdue(scrub, policy, now) && !scrub->pass.run.active)
		finding_add(&verdict->notices, code_name(CODE_SCRUB_OVERDUE),
			    command_for("start", &status->array).text, "A scrub is overdue. %s", age.text);
	else
		finding_add(&verdict->notices,
			    scrub_last_full_pass(scrub) ? "last-scrub" : code_name(CODE_NEVER_SCRUBBED), NULL,
			    "%s", age.text);
	if (scrub->pass.state != PASS_NONE && !scrub->pass.run.active)
		finding_add(&verdict->notices, "scrub-unfinished", command_for("status", &status->array).text,
			    "A scrub stands at %d%%.",
			    (int)(100 * (double)scrub->pass.position / (double)scrub->pass.total));
}

/* The mismatches that are open are the verdict's own matter. */
static void add_repair(const struct scrub_status *status, struct verdict *verdict)
{
	const struct mismatch_reading reading = scrub_reading(status);

	if (code_is(reading.code, CODE_MISMATCH_REPAIRED))
		finding_add(&verdict->notices, reading.code, NULL, "%s", reading.text.text);
}

void scrub_add_to_report(struct report *report)
{
	AUTO(strings_free) string_list recorded = { 0 };
	AUTO(settings_free) struct settings settings = { 0 };
	bool listed = false, knows_all = false;

	list_each (entry, &report->arrays) {
		AUTO(scrub_status_free) struct scrub_status status = { 0 };
		const struct array *array = &entry->array;
		bool knows;

		if (!scrub_applies_to(array))
			continue;
		if (!listed) {
			knows_all = scrub_list(&recorded);
			if (recorded.count)
				settings_load(NULL, &settings, IGNORED);
			listed = true;
		}
		if (strings_contain(&recorded, uuid_text(&array->uuid).text)) {
			knows = scrub_peek(array, &(array_list){ 0 }, &status, IGNORED) == 0;
		} else {
			status.array = array_copy(array);
			knows = knows_all;
			if (array->mismatch_sectors)
				check_snapshot(array, &status.snapshot);
		}

		const struct scrub_policy policy = scrub_policy_for(&settings, array);

		add_repair(&status, &entry->verdict);
		if (knows)
			add_age(&status, &policy, &entry->verdict);
	}
}
