/* The verdict on members and empty slots, and the commands that put them right. */
#include "verdict/verdict.h"

#include "base/units.h"
#include "model/bad_blocks.h"
#include "model/checksums.h"
#include "model/drive.h"
#include "model/replacement.h"

static struct strbuf member_command(const char *verb, const struct array *array, const struct member *member,
				    const char *rest)
{
	return strbuf("mdkeep %s %s %s%s", verb, array_word(array).text, shell_word(member->disk.path).text,
		      rest);
}

static struct strbuf add_command(const struct array *array, const struct disk *disk)
{
	return strbuf("mdkeep add %s %s", array_word(array).text, disk ? drive_word(disk).text : "NEW-DISK");
}

/* Marks the latest fault as one that the disk has in all its arrays. */
static void blame_drive(struct verdict *verdict, const struct disk *disk)
{
	verdict->faults.items[verdict->faults.count - 1].disk = disk;
}

/* The lost disk under its present name; failing that, one that is not known to be another's. Or NULL. */
static const struct disk *returned_for(const struct array *array, const struct disk *lost)
{
	AUTO(losses_free) loss_list losses = array_losses(array);
	const struct disk *unclaimed = NULL;

	list_each (former_member, &array->former_members) {
		bool is_known = former_member->has_stayed;

		if (!former_member->has_stayed && *disk_own_serial(lost) &&
		    disk_matches(&former_member->disk, lost))
			return &former_member->disk;
		list_each (other, &losses)
			is_known |= *disk_own_serial(*other) && disk_matches(&former_member->disk, *other);
		unclaimed = unclaimed || is_known ? unclaimed : &former_member->disk;
	}
	return *disk_own_serial(lost) ? NULL : unclaimed;
}

/* Adds the fault for a slot whose disk has come back, if that is so. */
static bool judge_return(const struct array *array, const struct disk *lost, struct verdict *verdict)
{
	const struct disk *back = returned_for(array, lost);

	if (!back || verdict->health == HEALTH_FAILED || !slots_wanting_a_disk(array))
		return false;
	if (list_any(fault, &verdict->faults, fault->disk == back))
		return false;
	verdict_add_fault(verdict, code_name(CODE_MEMBER_RETURNED), add_command(array, back).text,
			  "%s is connected%s, but is not back in the array.", disk_label(back).text,
			  lost->path[0] ? " again" : "");
	blame_drive(verdict, back);
	return true;
}

static bool failed_to_replace(const struct array *array, const struct member *member)
{
	return list_any(old, &array->members,
			member_replacement(array, old) == REPLACEMENT_FAILED &&
				successor_of(array, old) == member);
}

static void judge_lost_member(const struct array *array, const struct member *member, struct verdict *verdict)
{
	const bool needs_successor = slots_wanting_a_disk(array) > 0 || member->state == MEMBER_JOURNAL;
	const struct strbuf command = needs_successor ? drive_replace_command(array, member)
						      : member_command("remove", array, member, "");
	const struct strbuf slot = member->last_slot == NO_SLOT ? (struct strbuf){ 0 }
								: strbuf(" in slot %d", member->last_slot);

	if (failed_to_replace(array, member) ||
	    (member->disk.gone && judge_return(array, &member->disk, verdict)))
		return;
	/* The dropouts of a failed array may hold its only copy: nothing must suggest giving them up. */
	verdict_add_fault(verdict, member->disk.gone ? "member-unplugged" : "member-failed",
			  verdict->health == HEALTH_FAILED ? "" : command.text, "%s%s %s.",
			  disk_label(&member->disk).text, slot.text,
			  member->disk.gone ? "is no longer connected" : "has failed");
	blame_drive(verdict, &member->disk);
}

static void judge_replaced_member(const struct array *array, const struct member *old,
				  struct verdict *verdict)
{
	const struct member *new = lacking_successor(array, old);
	const struct strbuf label = disk_label(&old->disk);

	if (!new) {
		finding_add(&verdict->notices, "member-replaced",
			    member_command("remove", array, old, "").text,
			    old->is_given_up ? "%s was given up as a replacement, and is no longer needed."
					     : "%s has been replaced and is no longer needed.",
			    label.text);
		return;
	}

	const bool can_go_back = others_cover(array, new) && !slots_wanting_a_disk(array);
	const struct strbuf back =
		member_command("replace", array, new, strbuf(" %s", shell_word(old->disk.path).text).text);

	verdict_add_fault(verdict, "replacement-incomplete", can_go_back ? back.text : "",
			  "%s has replaced %s, but could not take %s of the data. Keep the old disk%s.",
			  disk_label(&new->disk).text, label.text,
			  size_text(BYTES(sectors_lacking(new, old))).text,
			  can_go_back ? ", and copy back to it" : ": it may have the only copy");
}

/* The command, which may be empty, is the one that replaces it. */
static void judge_replacement(const struct array *array, const struct member *old, const char *command,
			      struct verdict *verdict)
{
	const enum replacement replacement = member_replacement(array, old);
	const struct strbuf label = disk_label(&old->disk),
			    cancel = member_command("replace", array, old, " --cancel");

	if (replacement == REPLACEMENT_STOPPED)
		verdict_add_fault(
			verdict, "replacement-failed",
			*command ? member_command(
					   "replace", array, old,
					   strbuf(" %s", shell_word(successor_of(array, old)->disk.path).text)
						   .text)
					   .text
				 : "",
			"The copy of %s to %s has stopped, and the old disk stays in use.", label.text,
			disk_label(&successor_of(array, old)->disk).text);
	else if (replacement == REPLACEMENT_FAILED)
		verdict_add_fault(verdict, "replacement-failed", command,
				  "The replacement of %s with %s has failed, and the old disk stays in use.",
				  label.text, disk_label(&old->successor).text);
	if (replacement >= REPLACEMENT_STOPPED)
		finding_add(&verdict->notices, "keep-member", cancel.text,
			    "If the old disk is to stay for good, give the replacement up.");
	else if (old->is_being_replaced)
		finding_add(&verdict->notices, "replacing", NULL,
			    "%s is being replaced, and works until its copy is complete.", label.text);
	else if (replacement == REPLACEMENT_BEGUN || (replacement && array_count(array, MEMBER_SPARE)))
		finding_add(&verdict->notices, "replacement-waits", NULL,
			    "%s is to be replaced, but the copy is not running now.", label.text);
	else if (replacement && !old->write_error)
		finding_add(&verdict->notices, "replacement-waits", cancel.text,
			    "%s is to be replaced by the next spare, unless that is given up.", label.text);
}

/* Failing it frees nothing that it has taken already, but keeps new requests from it. */
static void judge_hung_member(const struct array *array, const struct member *member, struct verdict *verdict)
{
	const bool can_go = !member->is_irreplaceable &&
			    (!member_carries_data(member) || array_redundancy(array, member) >= 0);

	verdict_add_fault(verdict, code_name(CODE_MEMBER_HUNG),
			  can_go ? member_command("fail", array, member, "").text : "",
			  "%s does not answer: I/O to it hangs. Check its cable, power and controller.",
			  disk_label(&member->disk).text);
	blame_drive(verdict, &member->disk);
}

static struct strbuf retire_command(const struct array *array, const struct member *member)
{
	if (member->state == MEMBER_SPARE)
		return member_command("remove", array, member, "");
	if (!array->intent.expected_members || !array_empty_slots(array))
		return drive_replace_command(array, member);
	/* A mirror with spare slots gains a member first, and then lets this one go. */
	return array_count(array, MEMBER_IN_SYNC) > array->intent.expected_members
		       ? member_command("fail", array, member, "")
		       : add_command(array, NULL);
}

/* It looks at every member, so it is worked out only for one that has a fault. */
static struct strbuf remedy(const struct array *array, const struct member *member,
			    const struct verdict *verdict)
{
	const enum replacement replacement = member_replacement(array, member);
	const bool has_successor = replacement == REPLACEMENT_BEGUN ||
				   (replacement == REPLACEMENT_WANTED && array_count(array, MEMBER_SPARE));

	if (risk_needs_failing(array, member))
		return member_command("fail", array, member, "");
	/* The kernel gives a new disk to an empty slot, and replaces no member during a reshape. */
	if (has_successor || !level_is_redundant(array->shape.level) || array->reshaping ||
	    slots_wanting_a_disk(array) || verdict->health == HEALTH_FAILED || member->is_irreplaceable)
		return (struct strbuf){ 0 };
	return retire_command(array, member);
}

static void judge_working_member(const struct array *array, const struct member *member,
				 struct verdict *verdict)
{
	const struct strbuf label = disk_label(&member->disk);

	if (member->smart.failing) {
		verdict_add_fault(verdict, code_name(CODE_SMART_FAILING), remedy(array, member, verdict).text,
				  "%s expects to fail, by its SMART.", label.text);
		blame_drive(verdict, &member->disk);
	}
	verdict_judge_corruption(array, member, verdict);
	if (member->uncorrected_reads && member_needs_patrol(array, member))
		verdict_add_fault(verdict, "patrol-errors", remedy(array, member, verdict).text,
				  "A patrol read found that %s cannot read %" PRIu32 " sectors.", label.text,
				  member->uncorrected_reads);
	else if (member->uncorrected_reads && !member_stays_corrupt(member))
		verdict_add_fault(verdict, "uncorrected-reads", remedy(array, member, verdict).text,
				  "%s cannot read %" PRIu32 " sector%s, even after md rewrote them.",
				  label.text, member->uncorrected_reads, plural(member->uncorrected_reads));
	if (member_has_own_bad_blocks(array, member))
		verdict_add_fault(verdict, code_name(CODE_BAD_BLOCKS), remedy(array, member, verdict).text,
				  "%s has %s marked bad; the array has one copy fewer of what lies there.",
				  label.text, size_text(BYTES(member_bad_sectors(member))).text);
	if (member->write_error)
		verdict_add_fault(
			verdict, "write-error", remedy(array, member, verdict).text,
			"A write to %s has failed.%s", label.text,
			member_may_lack_writes(array, member)
				? " md does not record all such writes, so reads from it may be wrong."
				: "");
	if (member->read_errors)
		verdict_add_fault(verdict, "read-errors", remedy(array, member, verdict).text,
				  "%s could not read %" PRIu32
				  " sector%s, which md rewrote from the other members.",
				  label.text, member->read_errors, plural(member->read_errors));
	if (member->slowness.is_slow && member_carries_data(member))
		verdict_add_fault(verdict, code_name(CODE_SLOW_DISK), remedy(array, member, verdict).text,
				  "%s is slow: a request takes %s, and on its peers %s.%s", label.text,
				  latency_text(member->slowness.latency_us).text,
				  latency_text(member->slowness.peers_latency_us).text,
				  member->slowness.is_steered ? " Reads go to the others until it recovers."
							      : "");
	if (member->smart.too_hot)
		finding_add(&verdict->notices, "too-hot", NULL, "%s is too hot, and needs better cooling.",
			    label.text);
	if (member_replacement(array, member) != REPLACEMENT_NONE)
		judge_replacement(array, member, remedy(array, member, verdict).text, verdict);
}

static void judge_vacancies(const struct array *array, struct verdict *verdict)
{
	const struct strbuf word = array_word(array);
	const struct strbuf add = verdict->health != HEALTH_FAILED && slots_wanting_a_disk(array)
					  ? add_command(array, NULL)
					  : (struct strbuf){ 0 };
	const size_t working = array_count(array, MEMBER_IN_SYNC);
	const struct vacancy *unknown = NULL;
	size_t unknown_count = 0;

	if (!array_missing_slots(array))
		return;
	list_each (vacancy, &array->vacancies) {
		if (judge_return(array, &vacancy->last_disk, verdict))
			continue;
		if (vacancy->last_disk.path[0]) {
			verdict_add_fault(verdict, code_name(CODE_SLOT_EMPTY), add.text,
					  "Slot %d is empty; it was last held by %s.", vacancy->slot,
					  disk_label(&vacancy->last_disk).text);
			blame_drive(verdict, &vacancy->last_disk);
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
			    strbuf("mdkeep expect %s %zu", word.text, working).text,
			    "If it has more slots than disks by design, say how many members it expects.");
}

/* A disk that has failed without leaving is not advised, but may be all that is at hand. */
static void note_still_connected(const struct array *array, struct verdict *verdict)
{
	list_each (former_member, &array->former_members)
		if (former_member->has_stayed && slots_wanting_a_disk(array))
			finding_add(
				&verdict->notices, "member-connected",
				add_command(array, &former_member->disk).text,
				"%s failed or was taken out, but is still connected. If it is healthy, it "
				"can go back.",
				disk_label(&former_member->disk).text);
}

static void judge_idle_rebuild(const struct array *array, struct verdict *verdict)
{
	if (array->sync.action != SYNC_RECOVER || array->sync.phase != SYNC_PENDING ||
	    array->state == ARRAY_READ_ONLY || array->external.is_held || !array_missing_slots(array) ||
	    array->intent.is_growing)
		return;
	verdict_add_fault(verdict, "rebuild-waits",
			  array->frozen ? strbuf("echo idle >/sys/block/%s/md/sync_action", array->node).text
					: strbuf("mdkeep mdadm --readwrite %s", array->device).text,
			  "It has a disk to rebuild onto, but the rebuild is not running.");
}

/* A disk that has come back needs no new one, and may need only a short copy. */
static void put_returns_first(struct verdict *verdict, size_t start)
{
	struct finding *faults = verdict->faults.items;

	for (size_t i = start; i < verdict->faults.count; i++) {
		const struct finding fault = faults[i];

		if (!code_is(fault.code, CODE_MEMBER_RETURNED))
			continue;
		memmove(&faults[start + 1], &faults[start], (i - start) * sizeof(fault));
		faults[start++] = fault;
	}
}

void verdict_judge_members(const struct array *array, struct verdict *verdict)
{
	list_each (member, &array->members)
		if (member->hung && !member->disk.gone && member->state < MEMBER_FAULTY)
			judge_hung_member(array, member, verdict);

	const size_t hangs = verdict->faults.count;

	list_each (member, &array->members) {
		if (member->state == MEMBER_REPLACED)
			judge_replaced_member(array, member, verdict);
		else if (member->state == MEMBER_FAULTY || member->disk.gone)
			judge_lost_member(array, member, verdict);
	}
	judge_vacancies(array, verdict);
	put_returns_first(verdict, hangs);
	judge_idle_rebuild(array, verdict);
	if (verdict->health == HEALTH_FAILED)
		verdict_note_former_members(array, verdict);
	else
		note_still_connected(array, verdict);
	/* Healing comes before any copy of a member that still works. */
	verdict_judge_data(array, verdict);
	list_each (member, &array->members)
		if (member->state < MEMBER_FAULTY && !member->disk.gone)
			judge_working_member(array, member, verdict);
}
