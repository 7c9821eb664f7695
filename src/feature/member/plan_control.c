#include "member/plan.h"

int plan_writable(const struct array *array, bool writable, const char *holder, struct plan *plan,
		  struct error *err)
{
	const struct strbuf name = printable(array_path(array));
	const char *wanted = writable ? "writable" : "read-only";

	TRY(array_check_changeable(array, err));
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

	TRY(array_check_changeable(array, err));
	if (!level_is_redundant(array->shape.level))
		return error_refuse(err, "no-redundancy", "%s is %s, which never syncs", name.text,
				    level_name(array->shape.level));
	if (starts_work && array->sync.action != SYNC_IDLE && array->sync.phase != SYNC_PENDING)
		return error_busy(err, "%s is busy with a %s", name.text,
				  sync_action_name(array->sync.action));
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
