#include "member/plan.h"

#include "model/replacement.h"
#include "model/volumes.h"

int refuse_inactive(const struct array *array, struct error *err)
{
	return with_hint(error_refuse(err, "inactive", "%s is not running", printable(array->name).text), err,
			 "Start it first: mdkeep assemble %s", array_word(array).text);
}

int refuse_read_only(const struct array *array, struct error *err)
{
	return with_hint(error_refuse(err, "read-only", "%s is read-only", printable(array->name).text), err,
			 "Make it writable first: mdkeep mdadm --readwrite %s", array->device);
}

int array_check_running(const struct array *array, struct error *err)
{
	if (array_is_container(array))
		return refuse_container(array, err);
	return array->state == ARRAY_INACTIVE ? refuse_inactive(array, err) : 0;
}

int array_check_changeable(const struct array *array, struct error *err)
{
	if (array->metadata == METADATA_EXTERNAL)
		return with_hint(
			error_refuse(err, "unsupported", "%s has %s metadata, with which this cannot be done",
				     printable(array->name).text, printable(array->external.format).text),
			err, "To have it, copy the data to an array with md's own metadata.");
	return array_check_running(array, err);
}

void plan_fail_step(struct plan *plan, const struct member *member)
{
	step_describe(plan_member_state(plan, &member->disk, "faulty"), "Mark %s faulty",
		      disk_label(&member->disk).text);
}

void plan_remove_step(struct plan *plan, const struct member *member)
{
	step_describe(plan_member_state(plan, &member->disk, "remove"), "Remove %s from the array",
		      disk_label(&member->disk).text);
}

void plan_detach(struct plan *plan, const struct member *member)
{
	if (!member_is_out(member) && member->state != MEMBER_SPARE)
		plan_fail_step(plan, member);
	plan_remove_step(plan, member);
}

/* The kernel refuses only after the damage, so we count. The loss check sees to partial losses. */
static int check_not_last_copy(const struct array *array, const struct member *member, struct error *err)
{
	if (member->state != MEMBER_IN_SYNC || array_redundancy(array, member) >= 0)
		return 0;
	error_set(err, ERROR_REFUSED, code_name(CODE_LAST_COPY), "%s holds the last copy of data in %s",
		  disk_label(&member->disk).text, printable(array->name).text);
	if (!level_is_redundant(array->shape.level))
		error_set_hint(
			err, "A %s array has no redundancy. Copy the data off it, or stop it: mdkeep stop %s",
			level_name(array->shape.level), array_word(array).text);
	else if (array_missing_slots(array))
		error_set_hint(err, "Restore redundancy first: mdkeep status %s", array_word(array).text);
	else
		error_set_hint(err, "Copy it while it works: mdkeep replace %s %s NEW-DISK",
			       array_word(array).text, shell_word(member->disk.path).text);
	return -EPERM;
}

static void warn_of_failing(const struct array *array, const struct member *member, struct plan *plan)
{
	AUTO(array_free) struct array later = array_copy(array);

	later.members.items[member - array->members.items].state = MEMBER_FAULTY;

	const int left = risk_assess(&later).redundancy;
	const struct strbuf replace = strbuf("mdkeep replace %s %s NEW-DISK", array_word(array).text,
					     shell_word(member->disk.path).text);

	if (member->state == MEMBER_SPARE || member->disk.gone ||
	    (member->hung && member->state != MEMBER_JOURNAL))
		return;
	plan_raise_risk(plan, RISK_REDUNDANCY);
	if (member->state == MEMBER_JOURNAL)
		finding_add(&plan->warnings, "journal", NULL,
			    "Without its journal the array takes no writes.");
	else if (member->state == MEMBER_REBUILDING)
		finding_add(&plan->warnings, code_name(CODE_REBUILD), NULL, "Its rebuild is given up.");
	else if (left == 0)
		finding_add(&plan->warnings, code_name(CODE_REDUNDANCY), replace.text,
			    "No redundancy will be left. If the disk still works, replacing it keeps the "
			    "array safe meanwhile.");
	else
		finding_add(&plan->warnings, code_name(CODE_REDUNDANCY), replace.text,
			    "After this, %d more disk%s can fail.", left, plural((uint64_t)left));
}

int plan_fail(const struct array *array, const struct member *member, struct plan *plan, struct error *err)
{
	TRY(array_check_running(array, err));
	plan_about(plan, array);
	if (!member || member_is_out(member)) {
		plan_begin(plan, "fail", "%s is already out of %s",
			   member ? disk_label(&member->disk).text : "That member",
			   printable(array->name).text);
		return 0;
	}
	if (!member->disk.gone && !member->hung)
		TRY(check_not_last_copy(array, member, err));
	plan_begin(plan, "fail", "Fail %s in %s", disk_label(&member->disk).text,
		   printable(array->name).text);
	warn_of_failing(array, member, plan);
	plan_fail_step(plan, member);
	return 0;
}

void plan_fail_agreed(const struct array *array, const struct member *member, struct plan *plan)
{
	plan_begin(plan, "fail", "Fail %s in %s", disk_label(&member->disk).text,
		   printable(array->name).text);
	plan_about(plan, array);
	plan->is_unavoidable = true;
	if (!member_is_out(member))
		plan_fail_step(plan, member);
}

int plan_remove(const struct array *array, const struct member *member, struct plan *plan, struct error *err)
{
	const struct strbuf word = array_word(array);

	TRY(array_check_changeable(array, err));
	plan_about(plan, array);
	if (!member) {
		plan_begin(plan, "remove", "That member is not attached to %s", printable(array->name).text);
		return 0;
	}
	TRY(check_not_last_copy(array, member, err));
	if (!member_is_out(member) && member->state != MEMBER_SPARE && !member->disk.gone)
		return with_hint(error_refuse(err, "member-active", "%s is a working member of %s",
					      disk_label(&member->disk).text, printable(array->name).text),
				 err,
				 "To swap it without losing redundancy: mdkeep replace %s %s NEW-DISK\nTo "
				 "take it out anyway, first: mdkeep fail %s %s",
				 word.text, shell_word(member->disk.path).text, word.text,
				 shell_word(member->disk.path).text);
	plan_begin(plan, "remove", "Remove %s from %s", disk_label(&member->disk).text,
		   printable(array->name).text);
	if (lacking_successor(array, member) && !others_cover(array, lacking_successor(array, member))) {
		finding_add(
			&plan->warnings, code_name(CODE_LAST_COPY), NULL,
			"It may hold the only copy of what its replacement could not take. Do not wipe it.");
		plan_raise_risk(plan, RISK_DATA);
	}
	plan_detach(plan, member);
	return 0;
}

int plan_expect(const struct array *array, uint32_t before, uint32_t members, struct plan *plan,
		struct error *err)
{
	const struct strbuf name = printable(array->name);
	const struct strbuf count = members ? strbuf("%" PRIu32 " member%s", members, plural(members))
					    : strbuf("a member in every slot");

	TRY(array_check_changeable(array, err));
	if (members && (array->shape.level != LEVEL_RAID1 || uuid_is_null(&array->uuid)))
		return with_hint(error_refuse(err, "unsupported",
					      "%s is not a raid1 with superblocks, so it needs every slot",
					      name.text),
				 err, "To fill an empty one: mdkeep add %s NEW-DISK", array_word(array).text);
	if (members > array_slots(array))
		return with_hint(error_refuse(err, "too-many-members", "%s has only %" PRIu32 " slots",
					      name.text, array_slots(array)),
				 err, "To give it more: mdkeep grow %s --devices %" PRIu32,
				 array_word(array).text, members);
	plan_about(plan, array);
	plan_begin(plan, "expect", members == before ? "%s already expects %s" : "Have %s expect %s",
		   name.text, count.text);
	if (members == before)
		return 0;
	step_describe(plan_action(plan, "record"), "Record that on this machine");
	if (members == 1) {
		finding_add(&plan->warnings, code_name(CODE_REDUNDANCY), NULL,
			    "It will count as ok with a single disk, which has no redundancy.");
		plan_raise_risk(plan, RISK_REDUNDANCY);
	}
	return 0;
}
