#include "doctor/plan.h"

#include "base/units.h"
#include "model/checksums.h"
#include "model/drive.h"
#include "model/member_set.h"
#include "tune/model.h"

/* A resync of less takes minutes. */
#define LARGE_MEMBER_SECTORS SECTORS(100 * GIB)
#define ALIGNMENT_SECTORS SECTORS(4 * KIB)

static struct strbuf replace_command(const struct array *array, const struct member *member)
{
	return strbuf("mdkeep replace %s %s NEW-DISK", array_word(array).text,
		      shell_word(member->disk.path).text);
}

static bool is_working(const struct member *member)
{
	return !member->disk.gone && member->state != MEMBER_FAULTY && member->state != MEMBER_REPLACED;
}

static bool tells_of_lost_member(const struct finding *fault)
{
	return after_prefix(fault->code, "member-") || code_is(fault->code, CODE_SLOT_EMPTY);
}

static bool lacks_only_shared_disks(const struct array *array, const struct verdict *verdict)
{
	const uint32_t shared = list_sum(uint32_t, fault, &verdict->faults,
					 fault->is_merged && tells_of_lost_member(fault) &&
						 !code_is(fault->code, CODE_MEMBER_HUNG));

	return shared >= array_missing_slots(array);
}

void doctor_judge_drives(const struct report *report, doctor_finding_list *list)
{
	list_each (drive, &report->drives) {
		const struct finding *fault = &drive->finding;

		/* The doctor asks SMART itself. */
		if (code_is(fault->code, CODE_DISK_FAILING))
			continue;

		struct doctor_finding *found =
			diagnose(list, code_is(fault->code, CODE_DISK_HUNG) ? CHECK_FAULT : CHECK_DEGRADED,
				 NULL, fault->disk, "%s", fault->message);

		doctor_advise(found, strbuf("%s", fault->command ?: "mdkeep status"));
		found->finding.severity = fault->severity;
	}
}

void doctor_judge_verdict(const struct array *array, const struct verdict *verdict, doctor_finding_list *list)
{
	const struct strbuf status = strbuf("mdkeep status %s", array_word(array).text);

	if (verdict->health > HEALTH_DEGRADED) {
		const bool has_cause = verdict->health == HEALTH_INACTIVE && verdict->faults.count;

		doctor_advise(diagnose(list, CHECK_ARRAY_DOWN, array, NULL, "It is %s.%s%s",
				       health_name(verdict->health), has_cause ? " " : "",
				       has_cause ? verdict->faults.items[0].message : ""),
			      has_cause ? verdict->command : status);
		return;
	}
	if (verdict->health == HEALTH_DEGRADED && !verdict->is_inherited &&
	    !lacks_only_shared_disks(array, verdict)) {
		struct doctor_finding *found =
			diagnose(list, CHECK_DEGRADED, array, NULL, "%s", verdict->meaning.text);

		doctor_advise(found, verdict->command.text[0] ? verdict->command : status);
		found->finding.severity = verdict->redundancy ? SEVERITY_WARNING : SEVERITY_CRITICAL;
	}
	list_each (fault, &verdict->faults) {
		const bool is_bad_blocks =
			code_is(fault->code, CODE_BAD_BLOCKS) || code_is(fault->code, CODE_NO_GOOD_COPY);

		/* The doctor asks SMART itself. */
		if ((verdict->health == HEALTH_DEGRADED && tells_of_lost_member(fault)) || fault->is_merged ||
		    code_is(fault->code, CODE_SMART_FAILING))
			continue;
		doctor_advise(diagnose(list, is_bad_blocks ? CHECK_BAD_BLOCKS : CHECK_FAULT, array, NULL,
				       "%s", fault->message),
			      is_bad_blocks ? strbuf("mdkeep scrub bad-blocks %s", array_word(array).text)
					    : strbuf("%s", fault->command ?: status.text));
	}
}

static void judge_logs(const struct array *array, doctor_finding_list *list)
{
	const struct strbuf word = array_word(array);

	if (array->consistency == CONSISTENCY_RESYNC && array->used_sectors > LARGE_MEMBER_SECTORS) {
		struct doctor_finding *found =
			diagnose(list, CHECK_NO_BITMAP, array, NULL, "It has %s on each disk, and no bitmap.",
				 size_text(BYTES(array->used_sectors)).text);

		doctor_advise(found, strbuf("mdkeep grow %s --bitmap internal", word.text));
		found->fix = FIX_BITMAP;
	}
	if (level_has_parity(array->shape.level) && array->consistency <= CONSISTENCY_BITMAP) {
		struct doctor_finding *found =
			diagnose(list, CHECK_WRITE_HOLE, array, NULL, "Its write hole is open.");

		if (array->version != SUPER_0_90)
			doctor_advise(found,
				      strbuf("mdkeep grow %s %s", word.text,
					     array->shape.level == LEVEL_RAID5 ? "--ppl on"
									       : "--journal NEW-DISK"));
		found->finding.severity = array_missing_slots(array) ? SEVERITY_WARNING : SEVERITY_INFO;
	}
}

static void judge_neighbours(const struct array *array, const struct member *member,
			     doctor_finding_list *list)
{
	for (const struct member *other = array->members.items; other < member; other++) {
		if (member_carries_data(other) && other->disk.whole &&
		    other->disk.whole == member->disk.whole) {
			doctor_advise(diagnose(list, CHECK_SAME_DISK, array, &member->disk,
					       "%s and %s lie on one physical disk.",
					       printable(other->disk.path).text,
					       disk_label(&member->disk).text),
				      replace_command(array, member));
			return;
		}
	}
}

static void judge_alignment(const struct array *array, const struct member *member, doctor_finding_list *list)
{
	const uint64_t start = member->disk.start_sector + member->data_offset;

	if (start % ALIGNMENT_SECTORS == 0)
		return;

	struct doctor_finding *found = diagnose(list, CHECK_MISALIGNED, array, &member->disk,
						"The data on %s starts at sector %" PRIu64
						", which is misaligned: not a multiple of 4 KiB.",
						disk_label(&member->disk).text, start);

	/* A copy of its partition table would be misaligned too. */
	if (level_is_redundant(array->shape.level))
		doctor_advise(found, strbuf("%s%s", replace_command(array, member).text,
					    disk_is_partition(&member->disk) ? " --no-partition" : ""));
}

void doctor_judge_spares(const struct array *owner, const struct array *borrower, doctor_finding_list *list)
{
	const struct member *holder = borrower->members.items;

	list_each (spare, &owner->members) {
		if (spare->state != MEMBER_SPARE || spare->disk.gone || !holder ||
		    owner->metadata == METADATA_EXTERNAL)
			continue;

		const uint64_t needed =
			(owner == borrower ? spare : holder)->data_offset + borrower->used_sectors;

		if (spare->disk.sectors < needed)
			doctor_advise(diagnose(list, CHECK_SMALL_SPARE, owner, &spare->disk,
					       "The spare %s is %s too small for %s.",
					       disk_label(&spare->disk).text,
					       size_text(BYTES(needed - spare->disk.sectors)).text,
					       printable(borrower->name).text),
				      strbuf("mdkeep remove %s %s && mdkeep add %s NEW-DISK",
					     array_word(owner).text, shell_word(spare->disk.path).text,
					     array_word(owner).text));
	}
}

/* A volume lists the spares that fit it. */
void doctor_judge_container(const struct array *container, doctor_finding_list *list)
{
	list_each (spare, &container->members)
		list_each (volume, &container->volumes)
			if (container->external.has_metadata && spare->state == MEMBER_SPARE &&
			    !spare->disk.gone && level_is_redundant(volume->shape.level) &&
			    !volume->reshaping && !risk_assess(volume).has_failed &&
			    !array_member_on(volume, &spare->disk))
				doctor_advise(
					diagnose(list, CHECK_SMALL_SPARE, container, &spare->disk,
						 "The spare %s cannot take a slot of %s.",
						 disk_label(&spare->disk).text, printable(volume->name).text),
					strbuf("mdkeep remove %s %s && mdkeep add %s NEW-DISK",
					       array_word(container).text, shell_word(spare->disk.path).text,
					       array_word(container).text));
}

void doctor_judge_build(const struct array *array, doctor_finding_list *list)
{
	const bool is_redundant = level_is_redundant(array->shape.level);

	if (is_redundant && array->metadata == METADATA_NATIVE)
		judge_logs(array, list);
	list_each (member, &array->members) {
		if (is_redundant && member_carries_data(member))
			judge_neighbours(array, member, list);
		if (is_working(member) && !member->is_container_only)
			judge_alignment(array, member, list);
	}
	doctor_judge_spares(array, array, list);
}

void doctor_judge_checksums(const struct array *array, bool holds_boot, doctor_finding_list *list)
{
	const struct strbuf grow = strbuf("mdkeep grow %s --checksums", array_word(array).text);
	const struct strbuf spare = strbuf("%s", array_count(array, MEMBER_SPARE) ? "" : " --spare NEW-DISK");

	if (holds_boot && array_checksums(array))
		doctor_advise(diagnose(list, CHECK_BOOT_CHECKSUMS, array, NULL,
				       "It holds /boot, and has checksums."),
			      strbuf("%s off%s", grow.text, spare.text));
	/* With more redundancy a scrub can tell the wrong member. A small array is seldom anybody's store. */
	else if (!holds_boot && !array_checksums(array) && array->version == SUPER_1_2 &&
		 !array_empty_slots(array) && array_redundancy(array, NULL) == 1 &&
		 (array->used_sectors > LARGE_MEMBER_SECTORS || array->damage.mismatch_sectors))
		doctor_advise(diagnose(list, CHECK_NO_CHECKSUMS, array, NULL, "It has no checksums."),
			      strbuf("%s on%s --dry-run", grow.text, spare.text));
}

static bool lies_in_data(const struct array *array, const struct member *member,
			 const struct content *content)
{
	const uint64_t used =
		level_is_redundant(array->shape.level) ? array->used_sectors : member->data_sectors;

	return content->offset_bytes >= BYTES(member->data_offset) &&
	       content->offset_bytes < BYTES(member->data_offset + used);
}

/* What lies among the data is the array's own, showing through; md's own areas hold no signature. */
static bool is_stale(const struct array *array, const struct member *member, const struct content *content)
{
	/* Beneath checksums any write would be corruption, and the array's data shows through anywhere. */
	if (content->partition[0] || uuid_equal(&content->array, &array->uuid) ||
	    disk_checksums(&member->disk))
		return false;
	/* A GPT's second copy is found only at the end of the device that it was made for. */
	if (content->kind == CONTENT_PARTITION_TABLE)
		return member->data_offset;
	return !lies_in_data(array, member, content);
}

void doctor_judge_signatures(const struct array *array, const struct member *member,
			     const struct device *device, doctor_finding_list *list)
{
	if (array->metadata != METADATA_NATIVE || uuid_is_null(&array->uuid))
		return;
	list_each (content, &device->contents) {
		if (!is_stale(array, member, content))
			continue;

		struct doctor_finding *found = diagnose(
			list, CHECK_STALE_SIGNATURE, array, &member->disk,
			"%s also has the stale signature of %s, at byte %" PRIu64 ".",
			disk_label(&member->disk).text, content_text(content).text, content->offset_bytes);

		/* A write past md leaves the members at odds, which only a whole array can put right. */
		const bool needs_repair =
			lies_in_data(array, member, content) && level_is_redundant(array->shape.level);

		/* The array's own superblock, if it is damaged, must not be taken for a leftover. */
		if ((content->kind == CONTENT_MD_MEMBER && !device_super(device, &array->uuid)) ||
		    (needs_repair && array_empty_slots(array)))
			continue;
		doctor_advise(
			found,
			strbuf("wipefs --backup --force --offset %" PRIu64 " %s%s", content->offset_bytes,
			       shell_word(member->disk.path).text,
			       needs_repair
				       ? strbuf(" && mdkeep mdadm --action=repair %s", array->device).text
				       : ""));
	}
}

static void judge_stray(const array_list *arrays, const device_list *devices, const struct device *device,
			const struct super *super, doctor_finding_list *list)
{
	const struct strbuf label = disk_label(&device->disk), path = shell_word(device->disk.path);

	list_each (array, arrays) {
		if (!uuid_equal(&array->uuid, &super->uuid))
			continue;
		/* While the array lacks a disk, this one may be its way back. */
		if (array->state != ARRAY_INACTIVE && !array_empty_slots(array))
			doctor_advise(
				diagnose(list, CHECK_STALE_SIGNATURE, array, &device->disk,
					 "%s is no longer a member, but still has a stale superblock of it.",
					 label.text),
				strbuf("mdkeep wipe %s", path.text));
		return;
	}

	AUTO(member_set_free) struct member_set member_set = member_set_scan(devices, &super->uuid);

	if (member_set_redundancy(&member_set) < 0)
		doctor_advise(
			diagnose(list, CHECK_STALE_SIGNATURE, NULL, &device->disk,
				 "%s has a superblock of %s, which has too few members here to start; it may "
				 "be stale.",
				 label.text,
				 super->name[0] ? printable(super->name).text : uuid_text(&super->uuid).text),
			strbuf("mdkeep examine %s", path.text));
}

void doctor_judge_strays(const array_list *arrays, const device_list *devices, doctor_finding_list *list)
{
	list_each (device, devices) {
		const struct found_super *found = device_super(device, NULL);

		if (found && !device->holder.text[0])
			judge_stray(arrays, devices, device, &found->super, list);
	}
}

void doctor_judge_smart(const struct array *array, const struct member *member, const struct smart *smart,
			doctor_finding_list *list)
{
	const struct strbuf trouble = smart_worsening(NULL, smart);

	if (smart->too_hot && is_working(member))
		diagnose(list, CHECK_TOO_HOT, array, &member->disk, "SMART says of %s: %s.",
			 disk_label(&member->disk).text, smart_heat(smart).text);
	if (!trouble.text[0] || !is_working(member))
		return;

	struct doctor_finding *found =
		diagnose(list, CHECK_SMART, array, &member->disk, "SMART reports trouble on %s: %s.",
			 disk_label(&member->disk).text, trouble.text);

	found->finding.severity = smart->failing ? SEVERITY_CRITICAL : SEVERITY_WARNING;
	if (level_is_redundant(array->shape.level))
		doctor_advise(found, drive_replace_command(array, member));
}

void doctor_judge_timeout(const struct array *array, const struct disk *disk, uint64_t retry_deciseconds,
			  uint64_t timeout_seconds, doctor_finding_list *list)
{
	const struct strbuf retries =
		retry_deciseconds ? strbuf("%" PRIu64 " seconds", retry_deciseconds / 10) : strbuf("minutes");

	if (timeout_seconds >= PATIENT_TIMEOUT_SECONDS ||
	    (retry_deciseconds && retry_deciseconds < 10 * timeout_seconds))
		return;

	struct doctor_finding *found =
		diagnose(list, CHECK_TIMEOUT, array, disk,
			 "%s may retry a bad sector for %s, but the kernel's timeout is %" PRIu64 " seconds.",
			 disk_label(disk).text, retries.text, timeout_seconds);

	doctor_advise(found, strbuf("mdkeep doctor --fix"));
	found->fix = FIX_TIMEOUT;
}

void plan_fix_file(const char *title, const char *path, const char *content, struct plan *plan)
{
	plan_begin(plan, "doctor", "%s", title);
	step_describe(plan_file(plan, path, content), "Write %s", printable(path).text);
}

void plan_fix(const struct doctor_finding *found, struct plan *plan)
{
	if (found->fix == FIX_ARRAY_LIMIT) {
		plan_begin(plan, "doctor", "Lift a limit of %s", printable(found->array->name).text);
		plan_about(plan, found->array);
		step_describe(plan_attribute(plan, found->attribute, "%s", found->value), "Set %s to %s",
			      found->attribute, found->value);
	} else if (found->fix == FIX_START_MONITOR) {
		plan_begin(plan, "doctor", "Start the monitor");
		step_describe(plan_action(plan, "start-monitor"),
			      "Run systemctl enable --now mdkeep-monitor");
	} else if (found->fix == FIX_TIMEOUT) {
		plan_begin(plan, "doctor", "Have the kernel wait longer for %s",
			   disk_label(&found->disk).text);
		step_describe(plan_action(plan, "set-timeout"), "Set its timeout to %d s",
			      PATIENT_TIMEOUT_SECONDS);
	} else {
		plan_begin(plan, "doctor", "Lift the limit of all arrays");
		step_describe(plan_action(plan, "lift-limit"), "Set dev.raid.speed_limit_max to %d",
			      DEFAULT_SYNC_MAX);
	}
}
