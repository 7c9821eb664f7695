/* The verdict on data that is lost, damaged or in doubt. */
#include "verdict/verdict.h"

#include "base/units.h"
#include "verdict/damage.h"

/* Empty while a slot is empty: these commands compare all members. */
static struct strbuf scrub_command(const char *verb, const struct array *array)
{
	if (array_missing_slots(array))
		return (struct strbuf){ 0 };
	return strbuf("mdkeep scrub %s %s", verb, array_word(array).text);
}

static void judge_mismatches(const struct array *array, struct verdict *verdict)
{
	const uint64_t open = risk_open_mismatches(array);
	const struct strbuf locate = scrub_command("locate", array);
	const struct mismatch_reading reading = damage_read(array);

	if (open)
		verdict_add_fault(verdict, reading.code,
				  locate.text[0] ? damage_next_command(array).text : "", "%s%s",
				  reading.text.text,
				  locate.text[0] && array->damage.is_located
					  ? strbuf(" To see the files and the suspects: %s", locate.text).text
					  : "");
	else if (reading.code && !reading.is_damage)
		finding_add(&verdict->notices, reading.code,
			    locate.text[0] && !array->damage.is_located ? locate.text : NULL, "%s",
			    reading.text.text);
	if (array->damage.doubtful_sectors)
		verdict_add_fault(
			verdict, code_name(CODE_DOUBTFUL_DATA), locate.text,
			"Within %s, data was rebuilt, repaired or moved while the members disagreed, or "
			"before the resync after an unclean stop had ended. Some of it may be wrong.",
			size_text(BYTES(array->damage.doubtful_sectors)).text);
}

void verdict_judge_data(const struct array *array, struct verdict *verdict)
{
	if (verdict->health == HEALTH_FAILED)
		return;
	if (verdict->lost_sectors &&
	    list_any(member, &array->members,
		     member_carries_data(member) && (member->bad_blocks.count || member->unreadable.count)))
		verdict_add_fault(verdict, code_name(CODE_NO_GOOD_COPY),
				  strbuf("mdkeep scrub bad-blocks %s", array_word(array).text).text,
				  "%s has no good copy, and cannot be read.",
				  size_text(BYTES(verdict->lost_sectors)).text);
	judge_mismatches(array, verdict);
	if (risk_parity_is_stale(array) && risk_lacks_data_slot(array) && !array->damage.doubtful_sectors)
		verdict_add_fault(
			verdict, code_name(CODE_DIRTY_DEGRADED), "",
			"It lost a disk before the resync that follows an unclean stop had ended. Data "
			"near the last writes may come back wrong.");
}
