/* The verdict on members and empty slots, and the commands that put them right. */
#include "model/verdict.h"

#include "base/units.h"

static struct phrase member_command(const char *verb, const struct array *array, const struct member *member,
				    const char *rest)
{
	return phrase("mdkeep %s %s %s%s", verb, array_word(array).text, shell_word(member->disk.path).text,
		      rest);
}

static struct phrase replace_command(const struct array *array, const struct member *member)
{
	return member_command("replace", array, member, " NEW-DISK");
}

uint32_t verdict_slots_wanting_a_disk(const struct array *array)
{
	size_t coming = array_count(array, MEMBER_SPARE);
	const uint32_t missing = array_missing_slots(array);

	list_each (member, &array->members)
		coming += member->state == MEMBER_REBUILDING && !member->is_replacement && !member->disk.gone;
	return missing > coming ? missing - (uint32_t)coming : 0;
}

static void judge_lost_member(const struct array *array, const struct member *member, struct verdict *verdict)
{
	const bool needs_successor =
		verdict_slots_wanting_a_disk(array) > 0 || member->state == MEMBER_JOURNAL;
	const struct phrase command = needs_successor ? replace_command(array, member)
						      : member_command("remove", array, member, "");
	const struct phrase slot = member->last_slot == NO_SLOT ? (struct phrase){ 0 }
								: phrase(" in slot %d", member->last_slot);

	/* The dropouts of a failed array may hold its only copy: nothing must suggest giving them up. */
	verdict_add_fault(verdict, member->disk.gone ? "member-unplugged" : "member-failed",
			  verdict->health == HEALTH_FAILED ? "" : command.text, "%s%s %s.",
			  disk_label(&member->disk).text, slot.text,
			  member->disk.gone ? "is no longer connected" : "has failed");
}

/* Failing it frees nothing that it has taken already, but keeps new requests from it. */
static void judge_hung_member(const struct array *array, const struct member *member, struct verdict *verdict)
{
	const bool can_go = !member_carries_data(member) || array_redundancy(array, member) >= 0;

	verdict_add_fault(verdict, "member-hung",
			  can_go ? member_command("fail", array, member, "").text : "",
			  "%s does not answer: I/O to it hangs. Check its cable, power and controller.",
			  disk_label(&member->disk).text);
}

static void judge_working_member(const struct array *array, const struct member *member,
				 struct verdict *verdict)
{
	const struct phrase label = disk_label(&member->disk);
	struct phrase command = { 0 };

	/* The kernel gives a new disk to an empty slot, and replaces no member during a reshape. */
	if (!member->wants_replacement && level_is_redundant(array->shape.level) && !array->reshaping &&
	    !verdict_slots_wanting_a_disk(array) && verdict->health != HEALTH_FAILED)
		command = member->state == MEMBER_SPARE ? member_command("remove", array, member, "")
							: replace_command(array, member);
	if (member->smart.failing)
		verdict_add_fault(verdict, code_name(CODE_SMART_FAILING), command.text,
				  "%s expects to fail, by its SMART.", label.text);
	if (member->uncorrected_reads)
		verdict_add_fault(verdict, "uncorrected-reads", command.text,
				  "%s cannot read %" PRIu32 " sector%s, even after md rewrote them.",
				  label.text, member->uncorrected_reads, plural(member->uncorrected_reads));
	if (member->bad_blocks.count)
		verdict_add_fault(verdict, code_name(CODE_BAD_BLOCKS), command.text,
				  "%s has %s marked bad; the array has one copy fewer of what lies there.",
				  label.text, size_text(BYTES(member_bad_sectors(member))).text);
	if (member->write_error)
		verdict_add_fault(verdict, "write-error", command.text, "A write to %s has failed.",
				  label.text);
	if (member->read_errors)
		verdict_add_fault(verdict, "read-errors", command.text,
				  "%s could not read %" PRIu32
				  " sector%s, which md rewrote from the other members.",
				  label.text, member->read_errors, plural(member->read_errors));
	if (member->wants_replacement)
		finding_add(&verdict->notices, "replacing", NULL,
			    "%s is being replaced, and works until its copy is whole.", label.text);
}

static void judge_vacancies(const struct array *array, struct verdict *verdict)
{
	const struct phrase word = array_word(array);
	const struct phrase add = verdict->health != HEALTH_FAILED && verdict_slots_wanting_a_disk(array)
					  ? phrase("mdkeep add %s NEW-DISK", word.text)
					  : (struct phrase){ 0 };
	const size_t working = array_count(array, MEMBER_IN_SYNC);
	const struct vacancy *unknown = NULL;
	size_t unknown_count = 0;

	if (!array_missing_slots(array))
		return;
	list_each (vacancy, &array->vacancies) {
		if (vacancy->last_disk.path[0]) {
			verdict_add_fault(verdict, code_name(CODE_SLOT_EMPTY), add.text,
					  "Slot %d is empty; it was last held by %s.", vacancy->slot,
					  disk_label(&vacancy->last_disk).text);
			continue;
		}
		unknown = vacancy;
		unknown_count++;
	}
	if (array->intent.expected_members) {
		if (!verdict->faults.count && add.text[0])
			verdict_add_fault(verdict, code_name(CODE_SLOT_EMPTY), add.text,
					  "It expects %" PRIu32 " members, and has %zu.",
					  array->intent.expected_members, working);
		return;
	}
	if (unknown_count == 1)
		verdict_add_fault(verdict, code_name(CODE_SLOT_EMPTY), add.text, "Slot %d is empty.",
				  unknown->slot);
	else if (unknown_count)
		verdict_add_fault(verdict, code_name(CODE_SLOT_EMPTY), add.text, "%zu slots are empty.",
				  unknown_count);
	if (unknown_count && array->shape.level == LEVEL_RAID1 && working > 1 && add.text[0])
		finding_add(&verdict->notices, "spare-slots",
			    phrase("mdkeep expect %s %zu", word.text, working).text,
			    "If it has more slots than disks by design, say how many members it expects.");
}

void verdict_judge_members(const struct array *array, struct verdict *verdict)
{
	list_each (member, &array->members)
		if (member->hung && !member->disk.gone && member->state < MEMBER_FAULTY)
			judge_hung_member(array, member, verdict);
	list_each (member, &array->members) {
		if (member->state == MEMBER_REPLACED)
			finding_add(&verdict->notices, "member-replaced",
				    member_command("remove", array, member, "").text,
				    "%s has been replaced and is no longer needed.",
				    disk_label(&member->disk).text);
		else if (member->state == MEMBER_FAULTY || member->disk.gone)
			judge_lost_member(array, member, verdict);
	}
	judge_vacancies(array, verdict);
	/* Healing comes before any copy of a member that still works. */
	verdict_judge_data(array, verdict);
	list_each (member, &array->members)
		if (member->state < MEMBER_FAULTY && !member->disk.gone)
			judge_working_member(array, member, verdict);
}

struct phrase verdict_restart_command(const struct array *array, const struct verdict *verdict)
{
	const struct phrase word = array_word(array);

	if (verdict->health == HEALTH_INACTIVE)
		return phrase("mdkeep assemble %s", word.text);
	return phrase("mdkeep stop %s && mdkeep assemble %s", word.text,
		      uuid_is_null(&array->uuid) ? word.text : uuid_text(&array->uuid).text);
}
