#include "model/health.h"

#include "base/units.h"

const char *health_name(enum health health)
{
	static const char *const names[] = {
		[HEALTH_OK] = "ok",
		[HEALTH_WARNING] = "warning",
		[HEALTH_DEGRADED] = "degraded",
		[HEALTH_INACTIVE] = "inactive",
		[HEALTH_FAILED] = "failed",
	};

	return names[health];
}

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

/* Slots that nothing fills or is about to fill. */
static uint32_t slots_wanting_a_disk(const struct array *array)
{
	size_t coming = array_count(array, MEMBER_SPARE);
	const uint32_t empty = array_empty_slots(array);

	list_each (member, &array->members)
		coming += member->state == MEMBER_REBUILDING && !member->is_replacement && !member->disk.gone;
	return empty > coming ? empty - (uint32_t)coming : 0;
}

static void judge_lost_member(const struct array *array, const struct member *member, struct verdict *verdict)
{
	const bool needs_successor = slots_wanting_a_disk(array) > 0 || member->state == MEMBER_JOURNAL;
	const struct phrase command = needs_successor ? replace_command(array, member)
						      : member_command("remove", array, member, "");
	const struct phrase slot = member->last_slot == NO_SLOT ? (struct phrase){ 0 }
								: phrase(" in slot %d", member->last_slot);

	/* The dropouts of a failed array may hold its only copy: nothing must suggest giving them up. */
	finding_add(&verdict->faults, member->disk.gone ? "member-unplugged" : "member-failed",
		    verdict->health == HEALTH_FAILED ? NULL : command.text, "%s%s %s.",
		    disk_label(&member->disk).text, slot.text,
		    member->disk.gone ? "is no longer connected" : "has failed");
}

static void judge_working_member(const struct array *array, const struct member *member,
				 struct verdict *verdict)
{
	const struct phrase label = disk_label(&member->disk);
	const struct phrase replace = replace_command(array, member);
	const char *command =
		member->wants_replacement || !level_is_redundant(array->shape.level) ? NULL : replace.text;
	uint64_t bad_sectors = 0;

	list_each (bad, &member->bad_blocks)
		bad_sectors += bad->length;
	if (bad_sectors)
		finding_add(&verdict->faults, code_name(CODE_BAD_BLOCKS), command,
			    "%s has %s marked bad; the array has one copy fewer of what lies there.",
			    label.text, size_text(BYTES(bad_sectors)).text);
	if (member->write_error)
		finding_add(&verdict->faults, "write-error", command, "A write to %s has failed.",
			    label.text);
	if (member->read_errors)
		finding_add(&verdict->faults, "read-errors", command,
			    "%s could not read %" PRIu32
			    " sector%s, which md rewrote from the other members.",
			    label.text, member->read_errors, plural(member->read_errors));
	if (member->wants_replacement)
		finding_add(&verdict->notices, "replacing", NULL,
			    "%s is being replaced, and works until its copy is whole.", label.text);
}

static void judge_members(const struct array *array, struct verdict *verdict)
{
	const struct phrase add = phrase("mdkeep add %s NEW-DISK", array_word(array).text);

	list_each (member, &array->members) {
		if (member->state == MEMBER_REPLACED)
			finding_add(&verdict->notices, "member-replaced",
				    member_command("remove", array, member, "").text,
				    "%s has been replaced and is no longer needed.",
				    disk_label(&member->disk).text);
		else if (member->state == MEMBER_FAULTY || member->disk.gone)
			judge_lost_member(array, member, verdict);
		else
			judge_working_member(array, member, verdict);
	}
	list_each (vacancy, &array->vacancies) {
		const char *command =
			verdict->health != HEALTH_FAILED && slots_wanting_a_disk(array) ? add.text : NULL;

		if (vacancy->last_disk.path[0])
			finding_add(&verdict->faults, "slot-empty", command,
				    "Slot %d is empty; it was last held by %s.", vacancy->slot,
				    disk_label(&vacancy->last_disk).text);
		else
			finding_add(&verdict->faults, "slot-empty", command, "Slot %d is empty.",
				    vacancy->slot);
	}
}

static void judge_modes(const struct array *array, struct verdict *verdict)
{
	if (array->consistency == CONSISTENCY_JOURNAL && !array_count(array, MEMBER_JOURNAL))
		finding_add(&verdict->faults, "journal-missing",
			    phrase("mdkeep add %s --journal NEW-DISK", array_word(array).text).text,
			    "The write journal is missing, so the array takes no writes.");
	if (array->needs_resync && level_is_redundant(array->shape.level))
		finding_add(
			&verdict->notices, "resync", NULL,
			"Its members are being brought into agreement, as after creation or an unclean stop. "
			"It can be used meanwhile.");
	if (array->state == ARRAY_READ_ONLY)
		finding_add(&verdict->notices, "read-only", NULL,
			    "It is read-only: no sync or rebuild will run.");
	if (array->state == ARRAY_READ_AUTO && array->sync.action != SYNC_IDLE)
		finding_add(&verdict->notices, "read-auto", NULL,
			    "Its sync or rebuild waits for the first write.");
	if (array->frozen)
		finding_add(&verdict->notices, "frozen",
			    phrase("echo idle >/sys/block/%s/md/sync_action", array->node).text,
			    "Its sync is frozen: no rebuild will start.");
	if (array->metadata == METADATA_EXTERNAL)
		finding_add(&verdict->notices, "external", NULL,
			    "It has firmware RAID metadata (IMSM or DDF), which mdkeep shows but does not "
			    "change.");
}

static struct phrase margin_text(const struct array *array, int redundancy)
{
	if (redundancy == 1)
		return phrase("Any one disk can fail without loss of data.");
	if (redundancy > 1)
		return phrase("Any %d disks can fail without loss of data.", redundancy);
	if (!level_is_redundant(array->shape.level) || array->shape.disks == 1)
		return phrase("It has no redundancy: if any disk fails, the data is lost.");
	return phrase("No redundancy is left: one more failure can lose it.");
}

static struct phrase meaning_text(const struct array *array, const struct verdict *verdict)
{
	const struct phrase margin = margin_text(array, verdict->redundancy);
	const uint32_t empty = array_empty_slots(array);

	switch (verdict->health) {
	case HEALTH_OK:
		return phrase("Every disk is working. %s", margin.text);
	case HEALTH_WARNING:
		return phrase("Every slot is in sync, but there is a fault. %s", margin.text);
	case HEALTH_DEGRADED:
		return phrase("%" PRIu32 " of %" PRIu32 " disks %s %s. The data is whole. %s", empty,
			      array_slots(array), empty == 1 ? "is" : "are",
			      array->sync.action == SYNC_RECOVER && !slots_wanting_a_disk(array)
				      ? "being rebuilt"
				      : "out",
			      margin.text);
	case HEALTH_INACTIVE:
		return phrase("It is not running, so its data cannot be reached.");
	case HEALTH_FAILED:
		break;
	}
	return phrase("Too many disks are out, and data cannot be read. It may still be on them: do not "
		      "create, add or "
		      "wipe anything. Check cables and power first.");
}

static struct phrase next_command(const struct array *array, const struct verdict *verdict)
{
	const struct phrase word = array_word(array);

	if (verdict->health == HEALTH_INACTIVE)
		return phrase("mdkeep assemble %s", word.text);
	if (verdict->health == HEALTH_FAILED)
		return phrase("mdkeep stop %s && mdkeep assemble %s", word.text,
			      uuid_is_null(&array->uuid) ? word.text : uuid_text(&array->uuid).text);
	list_each (fault, &verdict->faults)
		if (fault->command)
			return phrase("%s", fault->command);
	if (verdict->health == HEALTH_DEGRADED && array->sync.action == SYNC_RECOVER &&
	    array->sync.phase != SYNC_PENDING)
		return phrase("mdkeep wait %s", word.text);
	return (struct phrase){ 0 };
}

struct verdict array_verdict(const struct array *array)
{
	struct verdict verdict = { .health = HEALTH_INACTIVE };

	if (array->state != ARRAY_INACTIVE) {
		const int redundancy = array_redundancy(array, NULL);

		if (redundancy < 0 || array->broken)
			verdict.health = HEALTH_FAILED;
		else
			verdict.health = array_empty_slots(array) ? HEALTH_DEGRADED : HEALTH_OK;
		verdict.redundancy = verdict.health == HEALTH_FAILED ? 0 : redundancy;
		judge_members(array, &verdict);
		judge_modes(array, &verdict);
	}
	verdict_conclude(array, &verdict);
	return verdict;
}

void verdict_conclude(const struct array *array, struct verdict *verdict)
{
	if (verdict->health == HEALTH_OK && verdict->faults.count)
		verdict->health = HEALTH_WARNING;
	verdict->meaning = meaning_text(array, verdict);
	verdict->command = next_command(array, verdict);
}

void verdict_free(struct verdict *verdict)
{
	findings_free(&verdict->faults);
	findings_free(&verdict->notices);
}
