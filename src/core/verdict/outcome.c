#include "verdict/outcome.h"

#include "model/replacement.h"
#include "verdict/risk.h"

static bool is_working(const struct member *member)
{
	return member->state != MEMBER_FAULTY && !member->disk.gone;
}

static bool has_gaps(const struct member *member)
{
	return member_carries_data(member) && (member->bad_blocks.count || member->uncorrected_reads);
}

bool outcome_has_taken(const struct array *after, const struct disk *added)
{
	list_each (member, &after->members)
		if (streq(member->disk.name, added->name))
			return is_working(member) && !has_gaps(member);
	return true;
}

bool outcome_is_good(const struct array *before, const struct array *after)
{
	if (risk_assess(after).data != DATA_INTACT || array_work_due(after) != SYNC_IDLE)
		return false;
	list_each (member, &before->members) {
		const struct member *now = array_member_on(after, &member->disk);

		if (!is_working(member))
			continue;
		if (now ? !is_working(now) : array_missing_slots(after) && member->state != MEMBER_REPLACED)
			return false;
		if (now && !member_carries_data(member) && has_gaps(now))
			return false;
	}
	return !list_any(member, &after->members, member->wants_replacement && member_carries_data(member));
}

bool outcome_is_complete(const struct array *after)
{
	list_each (member, &after->members)
		if (has_gaps(member) || member_replacement(after, member) >= REPLACEMENT_STOPPED)
			return false;
	return !array_missing_slots(after);
}
