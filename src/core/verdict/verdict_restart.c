/* Why an array does not run, and the command that gets it running. */
#include "verdict/verdict.h"

static struct phrase identity_word(const struct array *array)
{
	return uuid_is_null(&array->uuid) ? array_word(array) : uuid_text(&array->uuid);
}

static struct phrase cause_text(const struct standstill *standstill)
{
	switch (standstill->cause) {
	case CAUSE_UNKNOWN:
		break;
	case CAUSE_NOT_STARTED:
		return phrase("It has the members that it needs, but has not been started.");
	case CAUSE_RESHAPE:
		return phrase("It stopped in the middle of a reshape, which resumes when it is assembled.");
	case CAUSE_LACKS_MEMBER:
		return phrase("It waits for a member that it had when it last ran, but can start without.");
	case CAUSE_DIRTY_DEGRADED:
		return phrase(
			"It was not stopped cleanly and lacks a member, so stripes that were being written "
			"may read back wrong. Connect the absent disk first if you can.");
	case CAUSE_STALE:
		return phrase(
			"Too few of its members are current: some dropped out, and missed later writes. "
			"Connect any absent disk first.");
	case CAUSE_TOO_FEW:
		return phrase("Too few of its members are here. Check cables and power, and do not create it "
			      "anew.");
	case CAUSE_RIVALS:
		return phrase("Its members have run apart, or two claim the same slot.");
	}
	return (struct phrase){ 0 };
}

static struct phrase start_command(const struct array *array)
{
	const enum cause cause = array->standstill.cause;
	const char *option = cause == CAUSE_LACKS_MEMBER  ? " --degraded"
			     : cause > CAUSE_LACKS_MEMBER ? " --force"
							  : "";

	if (cause == CAUSE_RIVALS || (cause == CAUSE_TOO_FEW && !array->outsiders.count))
		return phrase("mdkeep rescue %s", identity_word(array).text);
	return phrase("mdkeep assemble %s%s", array_word(array).text, option);
}

void verdict_judge_standstill(const struct array *array, struct verdict *verdict)
{
	static const char *const codes[] = {
		[CAUSE_NOT_STARTED] = "not-started",
		[CAUSE_RESHAPE] = "reshape-interrupted",
		[CAUSE_LACKS_MEMBER] = "needs-degraded",
		[CAUSE_DIRTY_DEGRADED] = "dirty-degraded",
		[CAUSE_STALE] = "stale-members",
		[CAUSE_TOO_FEW] = "too-few-members",
		[CAUSE_RIVALS] = "split",
	};
	const struct standstill *standstill = &array->standstill;
	const bool tells_of_reshape = standstill->is_reshaping && standstill->cause != CAUSE_RESHAPE;

	if (standstill->cause)
		verdict_add_fault(verdict, codes[standstill->cause], start_command(array).text, "%s%s",
				  cause_text(standstill).text,
				  tells_of_reshape ? " It is also in the middle of a reshape." : "");
	else if (array->members.count && array->metadata == METADATA_NATIVE)
		finding_add(&verdict->notices, "cause-unknown", NULL,
			    "Only its members' superblocks can say why, and they could not be read.");
	verdict_note_outsiders(array, verdict);
}

void verdict_note_outsiders(const struct array *array, struct verdict *verdict)
{
	list_each (outsider, &array->outsiders)
		finding_add(&verdict->notices, "member-connected", NULL,
			    "%s is connected, and was a member of it.", disk_label(&outsider->disk).text);
}

/* Whether the dropouts that are connected could make up for what it lacks. */
static bool has_enough_disks(const struct array *array)
{
	bool filled[MAX_MEMBERS] = { 0 };
	size_t unplaced = array->outsiders.count;

	list_each (lower, &array->lowers)
		if (array_rests_on(array, lower) && !level_is_redundant(array->shape.level) &&
		    !has_enough_disks(lower))
			return false;
	list_each (member, &array->members) {
		if (member->disk.gone || (member->state != MEMBER_IN_SYNC && member->state != MEMBER_FAULTY &&
					  !(array->reshaping && member->state == MEMBER_REBUILDING)))
			continue;
		if (member->last_slot == NO_SLOT)
			unplaced++;
		else if (member->last_slot < MAX_MEMBERS)
			filled[member->last_slot] = true;
	}
	for (uint32_t slot = 0; slot < MIN(array_slots(array), MAX_MEMBERS) && unplaced; slot++) {
		unplaced -= !filled[slot];
		filled[slot] = true;
	}
	return shapes_redundancy(&array->shape, &array->new_shape, filled) >= 0;
}

struct phrase verdict_restart_command(const struct array *array, const struct verdict *verdict)
{
	if (verdict->health == HEALTH_INACTIVE)
		return start_command(array);
	/* What can still be read of it could not be after a stop. */
	if (!has_enough_disks(array))
		return phrase("mdkeep rescue %s", identity_word(array).text);
	return phrase("%smdkeep stop %s && mdkeep assemble %s --force",
		      array->is_mounted ? phrase("umount --all-targets %s && ", array->device).text : "",
		      array_word(array).text, identity_word(array).text);
}
