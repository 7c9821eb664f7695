/* Why an array does not run, and the command that gets it running. */
#include "verdict/verdict.h"

static struct strbuf identity_word(const struct array *array)
{
	return uuid_is_null(&array->uuid) ? array_word(array) : uuid_text(&array->uuid);
}

static struct strbuf cause_text(const struct inactivity *inactivity)
{
	switch (inactivity->cause) {
	case CAUSE_UNKNOWN:
		break;
	case CAUSE_NOT_STARTED:
		return strbuf("It has the members that it needs, but has not been started.");
	case CAUSE_RESHAPE:
		return strbuf("It stopped in the middle of a reshape, which resumes when it is assembled.");
	case CAUSE_LACKS_MEMBER:
		return strbuf("It waits for a member that it had when it last ran, but can start without.");
	case CAUSE_DIRTY_DEGRADED:
		return strbuf(
			"It was not stopped cleanly and lacks a member, so stripes that were being written "
			"may read back wrong. Connect the absent disk first if you can.");
	case CAUSE_STALE:
		return strbuf(
			"Too few of its members are current: some dropped out, and missed later writes. "
			"Connect any absent disk first.");
	case CAUSE_TOO_FEW:
		return strbuf("Too few of its members are here. Check cables and power, and do not create it "
			      "anew.");
	case CAUSE_CONFLICT:
		return strbuf("Its members have diverged (split brain), or two claim the same slot.");
	}
	return (struct strbuf){ 0 };
}

static struct strbuf start_command(const struct array *array)
{
	const enum cause cause = array->inactivity.cause;
	const char *option = cause == CAUSE_LACKS_MEMBER  ? " --degraded"
			     : cause > CAUSE_LACKS_MEMBER ? " --force"
							  : "";

	if (cause == CAUSE_CONFLICT || cause == CAUSE_TOO_FEW)
		return strbuf("mdkeep rescue %s", identity_word(array).text);
	return strbuf("mdkeep assemble %s%s", array_word(array).text, option);
}

void verdict_judge_inactivity(const struct array *array, struct verdict *verdict)
{
	static const char *const codes[] = {
		[CAUSE_NOT_STARTED] = "not-started",
		[CAUSE_RESHAPE] = "reshape-interrupted",
		[CAUSE_LACKS_MEMBER] = "needs-degraded",
		[CAUSE_DIRTY_DEGRADED] = "dirty-degraded",
		[CAUSE_STALE] = "stale-members",
		[CAUSE_TOO_FEW] = "too-few-members",
		[CAUSE_CONFLICT] = "split",
	};
	const struct inactivity *inactivity = &array->inactivity;
	const bool tells_of_reshape = inactivity->is_reshaping && inactivity->cause != CAUSE_RESHAPE;

	if (inactivity->cause)
		verdict_add_fault(verdict, codes[inactivity->cause], start_command(array).text, "%s%s",
				  cause_text(inactivity).text,
				  tells_of_reshape ? " It is also in the middle of a reshape." : "");
	else if (array->members.count && array->metadata == METADATA_NATIVE)
		finding_add(&verdict->notices, "cause-unknown", NULL,
			    "Only its members' superblocks can say why, and they could not be read.");
	verdict_note_former_members(array, verdict);
}

void verdict_note_former_members(const struct array *array, struct verdict *verdict)
{
	list_each (former_member, &array->former_members)
		finding_add(&verdict->notices, "member-connected", NULL,
			    "%s is connected, and was a member of it.",
			    disk_label(&former_member->disk).text);
}

/* Whether the dropouts that are connected could make up for what it lacks. */
static bool has_enough_disks(const struct array *array)
{
	bool filled[MAX_MEMBERS] = { 0 };
	size_t unplaced = array->former_members.count;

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

struct strbuf verdict_restart_command(const struct array *array, const struct verdict *verdict)
{
	if (verdict->health == HEALTH_INACTIVE)
		return start_command(array);
	/* What can still be read of it could not be after a stop. */
	if (!has_enough_disks(array))
		return strbuf("mdkeep rescue %s", identity_word(array).text);
	return strbuf("%smdkeep stop %s && mdkeep assemble %s --force",
		      array->is_mounted ? strbuf("umount --all-targets %s && ", array->device).text : "",
		      array_word(array).text, identity_word(array).text);
}
