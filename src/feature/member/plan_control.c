#include "member/plan.h"

int plan_writable(const struct array *array, bool writable, const char *holder, struct plan *plan,
		  struct error *err)
{
	const struct strbuf name = printable(array_path(array));
	const char *wanted = writable ? "writable" : "read-only";

	TRY(array_check_running(array, err));
	if (writable ? array->state > ARRAY_READ_AUTO : array->state == ARRAY_READ_ONLY)
		return error_refuse(err, "already", "%s is already %s", name.text, wanted);
	if (!writable && holder[0])
		return with_hint(error_busy(err, "%s is in use: it is %s", name.text, holder), err,
				 "Release it first.");
	plan_begin(plan, "mode", "Make %s %s", name.text, wanted);
	plan_about(plan, array);
	step_describe(plan_attribute(plan, "array_state", "%s", writable ? "active" : "readonly"),
		      "Make it %s", wanted);
	return 0;
}

/* Before the members have been read, a second parity block or a third copy may yet name the wrong one. */
static bool could_be_healed(const struct array *array)
{
	return array->damage.is_located ? array->damage.is_healable : array_redundancy(array, NULL) > 1;
}

int plan_sync_action(const struct array *array, const char *action, struct plan *plan, struct error *err)
{
	const struct strbuf name = printable(array_path(array));
	const bool starts_work =
		sync_action_parse(action) == SYNC_CHECK || sync_action_parse(action) == SYNC_REPAIR;

	TRY(array_check_running(array, err));
	if (!level_is_redundant(array->shape.level))
		return error_refuse(err, "no-redundancy", "%s is %s, which never syncs", name.text,
				    level_name(array->shape.level));
	if (starts_work && array->sync.action != SYNC_IDLE && array->sync.phase != SYNC_PENDING)
		return error_busy(err, "%s is busy with a %s", name.text, array_sync_noun(array));
	if (sync_action_parse(action) == SYNC_REPAIR && risk_open_mismatches(array) && could_be_healed(array))
		return with_hint(error_refuse(err, "known-damage",
					      "%s has a mismatch that can be healed, and the kernel's repair "
					      "may keep the wrong data",
					      name.text),
				 err,
				 "Heal it instead: mdkeep scrub heal %s\nTo have the kernel make the members "
				 "agree regardless: echo repair >/sys/block/%s/md/sync_action",
				 array_word(array).text, array->node);
	plan_begin(plan, "action", "Set the sync action of %s", name.text);
	plan_about(plan, array);
	if (sync_action_parse(action) == SYNC_REPAIR && risk_open_mismatches(array))
		finding_add(&plan->warnings, code_name(CODE_DATA_LOSS), NULL,
			    "It has a known mismatch, and the kernel's repair does not look for the right "
			    "data: what lies there may stay wrong.");
	step_describe(plan_attribute(plan, "sync_action", "%s", action), "Set it to %s", action);
	return 0;
}

int plan_pause(const struct array *array, bool pauses, struct plan *plan, struct error *err)
{
	const struct strbuf name = printable(array->name);
	const enum sync_action work = array->sync.action ?: array_work_due(array);
	const char *operation = pauses ? "pause" : "resume";

	TRY(array_check_running(array, err));
	plan_about(plan, array);
	if (pauses && work == SYNC_CHECK)
		return with_hint(error_refuse(err, "scrubbing", "%s is being scrubbed", name.text), err,
				 "To pause that, and keep its place: mdkeep scrub pause %s",
				 array_word(array).text);
	if (pauses && array->reshaping)
		return with_hint(
			error_refuse(err, "reshaping",
				     "%s is being reshaped, and I/O can hang while a reshape stands still",
				     name.text),
			err, "To slow it down instead: echo 1000 >/sys/block/%s/md/sync_speed_max",
			array->node);
	if (array->frozen == pauses || (pauses && work == SYNC_IDLE)) {
		plan_begin(plan, operation,
			   !pauses         ? "%s is not paused"
			   : array->frozen ? "%s is paused already"
					   : "%s has no rebuild or resync to pause",
			   name.text);
		return 0;
	}
	plan_begin(plan, operation, pauses ? "Pause the sync of %s" : "Resume the sync of %s", name.text);
	step_describe(plan_attribute(plan, "sync_action", pauses ? "frozen" : "idle"),
		      pauses ? "Hold it where it is" : "Let it go on");
	if (pauses)
		finding_add(&plan->warnings, code_name(CODE_REDUNDANCY),
			    strbuf("mdkeep resume %s", array_word(array).text).text,
			    "Until it is resumed or restarted, its redundancy does not come back, and no "
			    "spare takes over.");
	return 0;
}

void plan_loader(const struct disk *disk, bool is_uefi, bool is_due, struct plan *plan)
{
	plan_begin(plan, "config bootloader",
		   is_due ? "Make %s able to boot" : "%s has a boot loader already", disk_label(disk).text);
	if (is_due)
		step_describe(plan_action(plan, "install-loader"),
			      is_uefi ? "Fill its EFI partition, formatting it if it is blank, and install "
					"the loader"
				      : "Run grub-install");
}

void plan_loader_done(const struct disk *disk, bool is_owed, struct plan *plan)
{
	plan_begin(plan, "config bootloader",
		   is_owed ? "Take %s as able to boot" : "No boot loader is owed to %s",
		   disk_label(disk).text);
	if (is_owed)
		step_describe(plan_action(plan, "record"), "End its fault");
}
