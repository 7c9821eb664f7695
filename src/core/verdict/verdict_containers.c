/* The verdict on what only firmware RAID has: the metadata monitor, and a container's own disks and volumes.
 */
#include "verdict/verdict.h"

#include "model/volumes.h"

void verdict_judge_mdmon(const struct array *volume, struct verdict *verdict)
{
	const struct external *external = &volume->external;
	const bool is_absent = external->mdmon == PRESENCE_ABSENT;
	const struct strbuf start = strbuf("mdkeep mdmon %s%s", is_absent ? "" : "--takeover ",
					   shell_word(external->container).text);

	if (external->writers_wait) {
		verdict_add_fault(verdict, code_name(CODE_WRITERS_WAIT), start.text,
				  "Writers wait for the metadata monitor of %s, which %s. No write is lost "
				  "while the machine stays up.",
				  printable(external->container_path).text,
				  is_absent ? "is not running" : "does not answer");
		verdict->faults.items[verdict->faults.count - 1].severity = SEVERITY_CRITICAL;
	} else if (is_absent && array_needs_mdmon(volume)) {
		verdict_add_fault(
			verdict, code_name(CODE_NO_MDMON), start.text,
			"The metadata monitor of %s is not running, so writes can hang, and no spare "
			"takes over.",
			printable(external->container_path).text);
	}
}

void verdict_judge_volume(const struct array *volume, struct verdict *verdict)
{
	list_each (member, &volume->members)
		if (member->has_failed_elsewhere && !member->disk.gone)
			verdict_add_fault(
				verdict, "failed-in-container", "",
				level_is_redundant(volume->shape.level)
					? "%s has failed in another volume, and so counts as failed here too."
					: "%s is on record as failed. This volume still uses it, but will "
					  "not start "
					  "again once it is stopped: copy its data off now.",
				disk_label(&member->disk).text);
	if (level_is_redundant(volume->shape.level) && list_any(fault, &verdict->faults, !fault->command) &&
	    list_any(member, &volume->members, member->is_irreplaceable))
		finding_add(&verdict->notices, "irreplaceable", NULL,
			    "A volume without redundancy lies on its disks too. Before one of them can be "
			    "replaced, copy that volume's data off, and destroy it.");
	if (volume->external.is_held && volume->state != ARRAY_READ_ONLY && !volume->reshaping)
		finding_add(&verdict->notices, "held", NULL, "It is held: it is given no spare.");
}

static struct strbuf start_command(const struct array *container, const struct stopped_volume *volume)
{
	if (!volume->has_enough)
		return strbuf("mdkeep rescue %s", uuid_text(&container->uuid).text);
	return strbuf("mdkeep assemble %s%s", uuid_text(&volume->uuid).text,
		      !volume->missing_slots ? ""
		      : volume->is_dirty     ? " --force"
					     : " --degraded");
}

/* One that could start is no fault, any more than a native array that is stopped. */
static bool judge_stopped(const struct array *container, const struct stopped_volume *volume,
			  struct verdict *verdict)
{
	const struct strbuf name = printable(volume->name), command = start_command(container, volume);

	if (!volume->has_enough)
		verdict_add_fault(verdict, code_name(CODE_TOO_FEW_MEMBERS), command.text,
				  "Its volume %s cannot start: too few of its disks are here and current. "
				  "Check cables and power, and do not create it anew.",
				  name.text);
	else if (volume->missing_slots && volume->is_dirty)
		verdict_add_fault(
			verdict, code_name(CODE_DIRTY_DEGRADED), command.text,
			"Its volume %s was not stopped cleanly and lacks a disk, so stripes that were "
			"being written may read back wrong. Connect the absent disk first if you can.",
			name.text);
	else if (volume->missing_slots)
		verdict_add_fault(
			verdict, code_name(CODE_NEEDS_DEGRADED), command.text,
			"Its volume %s waits for a disk that it had when it last ran, but can start "
			"without.",
			name.text);
	else
		finding_add(&verdict->notices, "volume-stopped", command.text,
			    "Its volume %s is not running.", name.text);
	return !volume->has_enough || volume->missing_slots;
}

/* Those that a volume lists are that volume's fault. */
static void judge_lost_disks(const struct array *container, struct verdict *verdict)
{
	list_each (member, &container->members)
		if ((member->state == MEMBER_FAULTY || member->disk.gone) &&
		    !list_any(volume, &container->volumes, array_member_named(volume, member->disk.name)))
			verdict_add_fault(verdict, member->disk.gone ? "member-unplugged" : "member-failed",
					  verdict->health > HEALTH_DEGRADED
						  ? ""
						  : strbuf("mdkeep remove %s %s", array_word(container).text,
							   shell_word(member->disk.path).text)
							    .text,
					  "%s %s.", disk_label(&member->disk).text,
					  member->disk.gone ? "is no longer connected" : "has failed");
}

static struct strbuf contents_text(const struct array *container)
{
	AUTO(strings_free) string_list names = { 0 };

	list_each (volume, &container->volumes)
		strings_add(&names, printable(volume->name).text);

	AUTO_FREE char *joined = strings_join(&names, ", ");

	if (names.count)
		return strbuf("It holds the disks of volume%s %s.", plural(names.count), joined);
	return strbuf(container->external.has_metadata && !container->external.stopped.count
			      ? "It holds no volume yet."
			      : "No volume of it is running.");
}

void verdict_judge_container(const struct array *container, struct verdict *verdict)
{
	bool is_stuck = false;

	list_each (volume, &container->external.stopped)
		is_stuck |= judge_stopped(container, volume, verdict);
	verdict->health = is_stuck && !container->volumes.count ? HEALTH_INACTIVE : HEALTH_OK;
	judge_lost_disks(container, verdict);
	if (verdict->health == HEALTH_OK && verdict->faults.count)
		verdict->health = HEALTH_WARNING;
	if (!container->external.has_metadata)
		finding_add(
			&verdict->notices, "metadata-unread", NULL,
			"Its metadata could not be read, so a failed disk may show as a spare, and a volume "
			"that is stopped does not show.");
	verdict->meaning = contents_text(container);
	if (verdict->faults.count && verdict->faults.items[0].command)
		verdict->command = strbuf("%s", verdict->faults.items[0].command);
}
