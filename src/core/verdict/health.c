#include "verdict/health.h"

#include "base/index.h"
#include "base/units.h"
#include "model/drive.h"
#include "model/nested.h"
#include "model/pool.h"
#include "verdict/verdict.h"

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

static void judge_shared_disks(const struct array *array, struct verdict *verdict)
{
	AUTO(index_free) struct index by_base = { 0 };
	LIST(const struct member *) users = { 0 }; /* a member once for each disk beneath it */
	const struct member *const *other = NULL;

	if (!level_is_redundant(array->shape.level))
		return;
	list_each (member, &array->members) {
		const struct disk *disk = &member->disk;

		for (uint32_t i = 0; !other && member_carries_data(member) && i < disk_base_count(disk);
		     i++) {
			const uint64_t hash = hash_of(&(dev_t){ disk_base(disk, i) }, sizeof(dev_t));

			index_add(&by_base, users.count, hash);
			*list_add(&users) = member;
			other = index_find(user, &users, &by_base, hash,
					   *user != member && disks_share_base(disk, &(*user)->disk));
		}
		if (!other)
			continue;
		finding_add(&verdict->notices, code_name(CODE_SAME_DISK), NULL,
			    "%s and %s lie on one physical disk, and would fail together.",
			    printable((*other)->disk.path).text, disk_label(disk).text);
		break;
	}
	list_clear(&users);
}

static void judge_modes(const struct array *array, struct verdict *verdict)
{
	if (array->consistency == CONSISTENCY_JOURNAL && !array_count(array, MEMBER_JOURNAL))
		verdict_add_fault(verdict, "journal-missing",
				  strbuf("mdkeep add %s --journal NEW-DISK", array_word(array).text).text,
				  "The write journal is missing, so the array takes no writes.");
	if (array_awaits_sync(array) && level_is_redundant(array->shape.level))
		finding_add(
			&verdict->notices, "resync", NULL,
			"Its members are being brought into agreement, as after creation or an unclean stop. "
			"It can be used meanwhile.");
	list_each (member, &array->members)
		if (member->lacks_loader)
			verdict_add_fault(
				verdict, "no-boot-loader",
				strbuf("mdkeep config bootloader %s", drive_word(&member->disk).text).text,
				"The machine cannot yet boot from the new disk that %s is on.",
				disk_label(&member->disk).text);
	if (array->state == ARRAY_READ_ONLY)
		finding_add(&verdict->notices, "read-only", NULL,
			    "It is read-only: no sync or rebuild will run.");
	if (array->state == ARRAY_READ_AUTO && array->sync.action != SYNC_IDLE)
		finding_add(&verdict->notices, "read-auto", NULL,
			    "Its sync or rebuild waits for the first write.");
	if (array->frozen && !array->blockage)
		finding_add(&verdict->notices, "frozen",
			    strbuf("mdkeep resume %s", array_word(array).text).text,
			    "Its sync is paused: no rebuild will start.");
	if (array_is_volume(array))
		verdict_judge_volume(array, verdict);
}

static struct strbuf margin_text(const struct array *array, const struct verdict *verdict)
{
	if (verdict->redundancy == 1)
		return strbuf("Any one disk can fail without loss of data.");
	if (verdict->redundancy > 1)
		return strbuf("Any %d disks can fail without loss of data.", verdict->redundancy);
	if (verdict->health != HEALTH_OK && (level_is_redundant(array->shape.level) || array->lowers.count))
		return strbuf("No redundancy is left: one more failure can lose it.");
	if (array->lowers.count || (level_is_redundant(array->shape.level) && array->shape.disks > 1))
		return strbuf("%s failure of one disk can lose data.",
			      array_awaits_sync(array) ? "Until its sync ends, the" : "The");
	return strbuf("It has no redundancy: if any disk fails, the data is lost.");
}

static struct strbuf data_text(const struct array *array, const struct verdict *verdict)
{
	switch (verdict->data) {
	case DATA_INTACT:
		return strbuf("The data is intact%s. %s",
			      array->external.writers_wait ? ", but writes hang" : "",
			      margin_text(array, verdict).text);
	case DATA_DAMAGED:
		return strbuf("%s. It can still be healed, but not once a disk is lost.",
			      verdict->damaged_sectors
				      ? strbuf("Data is damaged within %s",
					       size_text(BYTES(verdict->damaged_sectors)).text)
						.text
				      : "Data may be damaged");
	case DATA_DOUBTFUL:
		return strbuf("Some data may be wrong or unreadable, and no other copy can tell.");
	case DATA_UNAVAILABLE:
		return strbuf("Its I/O hangs, so its data cannot be reached.");
	case DATA_LOST:
		break;
	}
	return strbuf("%s of its data is lost: it cannot be read.",
		      size_text(BYTES(verdict->lost_sectors)).text);
}

static bool is_moving_data(const struct array *array)
{
	return array->sync.phase != SYNC_PENDING &&
	       (array->sync.action == SYNC_RECOVER || array->sync.action == SYNC_RESHAPE);
}

static struct strbuf meaning_text(const struct array *array, const struct verdict *verdict)
{
	const struct strbuf data = data_text(array, verdict);
	const uint32_t missing = array_missing_slots(array);

	if (array->sharing.kind == SHARING_DISPLACED)
		return strbuf(
			"Writes here are held for good. Two hosts may both have written to it: check its "
			"filesystem on the other one, and reset this one.");
	switch (verdict->health) {
	case HEALTH_OK:
		return strbuf("Every disk is working. %s", margin_text(array, verdict).text);
	case HEALTH_WARNING:
		return strbuf("No disk is out, but there is a fault. %s", data.text);
	case HEALTH_DEGRADED:
		return strbuf("%" PRIu32 " of %" PRIu32 " disks %s %s. %s", missing,
			      array_slots(array) - array_empty_slots(array) + missing,
			      missing == 1 ? "is" : "are",
			      is_moving_data(array) && array->sync.phase != SYNC_DELAYED &&
					      !slots_wanting_a_disk(array)
				      ? "being rebuilt"
				      : "out",
			      data.text);
	case HEALTH_INACTIVE:
		return strbuf("It is not running, so its data cannot be reached.");
	case HEALTH_FAILED:
		break;
	}
	if (!level_has_parity(array->shape.level) && level_is_redundant(array->shape.level) &&
	    array_redundancy(array, NULL) >= 0)
		return strbuf(
			"The last copy of some of its data has failed, so the kernel takes no writes. It may "
			"still be readable: do not create, add or wipe anything.");
	return strbuf("Too many disks are out, and data cannot be read. It may still be on them: do not "
		      "create, add or wipe anything. Check cables and power first.");
}

static struct strbuf next_command(const struct array *array, const struct verdict *verdict)
{
	const struct strbuf wait = strbuf("mdkeep wait %s", array_word(array).text);
	/* Nothing else can be done to an array while the kernel moves its data. */
	const bool must_wait =
		(is_moving_data(array) || (array->needs_resync && array->sync.action == SYNC_RESYNC &&
					   array->sync.phase != SYNC_PENDING)) &&
		!slots_wanting_a_disk(array) && verdict->data != DATA_UNAVAILABLE;

	/* Without it a volume can neither be changed nor stopped. */
	if (findings_have(&verdict->faults, CODE_WRITERS_WAIT) ||
	    findings_have(&verdict->faults, CODE_NO_MDMON))
		return strbuf("%s", verdict->faults.items[0].command);
	if (array->sharing.kind == SHARING_DISPLACED)
		return strbuf(RESET_COMMAND);
	if (reshape_is_stuck(array))
		return verdict_reshape_command(array);
	if (verdict->health > HEALTH_DEGRADED)
		return verdict_restart_command(array, verdict);
	if (array->frozen && !array->reshaping && verdict->health == HEALTH_DEGRADED &&
	    !slots_wanting_a_disk(array))
		return strbuf("mdkeep resume %s", array_word(array).text);
	if ((must_wait && verdict->health != HEALTH_OK) || array->damage.owed_shift)
		return wait;
	list_each (fault, &verdict->faults)
		if (fault->command)
			return strbuf("%s", fault->command);
	return (struct strbuf){ 0 };
}

struct strbuf verdict_of_whole(const struct array *array, const struct verdict *verdict,
			       const struct array *lower, const struct verdict *beneath)
{
	const bool is_tier = pool_tier(&lower->uuid);

	if (is_tier && beneath->health == HEALTH_OK)
		return meaning_text(lower, verdict);
	return strbuf(!array_is_group_of(lower, array) ? "It lies on %s, which %s. %s"
		      : is_tier                        ? "Its tier %s %s. %s"
						       : "Its group %s %s. %s",
		      printable(lower->name).text,
		      beneath->health == HEALTH_WARNING ? "has a fault"
							: strbuf("is %s", health_name(beneath->health)).text,
		      !is_tier                            ? data_text(array, verdict).text
		      : beneath->health > HEALTH_DEGRADED ? beneath->meaning.text
							  : data_text(lower, verdict).text);
}

/* An array is no healthier than those that it lies on. */
static void inherit(const struct array *array, struct verdict *verdict)
{
	int least_redundancy = 0;

	list_each (lower, &array->lowers) {
		AUTO(verdict_free) struct verdict beneath = array_verdict(lower);
		const enum health health = MIN(beneath.health, HEALTH_DEGRADED);

		if (array_rests_on(array, lower) && health != HEALTH_OK && !verdict->command.text[0])
			verdict->command = beneath.command;
		if (!array_rests_on(array, lower) || health == HEALTH_OK || health < verdict->health ||
		    (health == verdict->health &&
		     (!verdict->is_inherited || beneath.redundancy >= least_redundancy)))
			continue;
		least_redundancy = beneath.redundancy;
		verdict->health = health;
		verdict->is_inherited = true;
		verdict->command = beneath.command;
		verdict->meaning = verdict_of_whole(array, verdict, lower, &beneath);
	}
}

/* A container is no healthier than its volumes. */
static void inherit_from_volumes(const struct array *container, struct verdict *verdict)
{
	list_each (volume, &container->volumes) {
		AUTO(verdict_free) struct verdict own = array_verdict(volume);

		if (own.health == HEALTH_OK || own.health < verdict->health ||
		    (own.health == verdict->health && verdict->is_inherited))
			continue;
		verdict->health = own.health;
		verdict->is_inherited = true;
		verdict->command = own.command;
		verdict->meaning = strbuf("Its volume %s %s.", printable(volume->name).text,
					  own.health == HEALTH_WARNING  ? "has a fault"
					  : own.health == HEALTH_FAILED ? "has failed"
									: "is degraded");
	}
}

struct verdict array_verdict(const struct array *array)
{
	const struct assessment risk = risk_assess(array);
	struct verdict verdict = {
		.health = HEALTH_INACTIVE,
		.data = risk.data,
		.redundancy = risk.redundancy,
		.lost_sectors = risk.lost_sectors,
		.damaged_sectors = risk.damaged_sectors + risk.doubtful_sectors,
	};

	if (array_is_container(array)) {
		verdict_judge_container(array, &verdict);
		inherit_from_volumes(array, &verdict);
		return verdict;
	}
	if (array->state != ARRAY_INACTIVE) {
		if (risk.has_failed)
			verdict.health = HEALTH_FAILED;
		else
			verdict.health = array_missing_slots(array) ? HEALTH_DEGRADED : HEALTH_OK;
		verdict_judge_mdmon(array, &verdict);
		verdict_judge_members(array, &verdict);
		verdict_judge_reshape(array, &verdict);
		judge_shared_disks(array, &verdict);
		verdict_judge_checksums(array, &verdict);
		judge_modes(array, &verdict);
		verdict_judge_sharing(array, &verdict);
	} else {
		verdict_judge_inactivity(array, &verdict);
	}
	if (verdict.health == HEALTH_OK && verdict.faults.count)
		verdict.health = HEALTH_WARNING;
	verdict.meaning = meaning_text(array, &verdict);
	verdict.command = next_command(array, &verdict);
	inherit(array, &verdict);
	return verdict;
}

void verdict_free(struct verdict *verdict)
{
	findings_free(&verdict->faults);
	findings_free(&verdict->notices);
}
