#include "plan/control.h"

#include "plan/members.h"

int plan_writable(const struct array *array, bool writable, const char *holder, struct plan *plan,
		  struct error *err)
{
	const struct phrase name = printable(array_path(array));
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

int plan_sync_action(const struct array *array, const char *action, struct plan *plan, struct error *err)
{
	const struct phrase name = printable(array_path(array));
	const bool starts_work =
		sync_action_parse(action) == SYNC_CHECK || sync_action_parse(action) == SYNC_REPAIR;

	TRY(array_check_changeable(array, err));
	if (!level_is_redundant(array->shape.level))
		return error_refuse(err, "no-redundancy", "%s is %s, which never syncs", name.text,
				    level_name(array->shape.level));
	if (starts_work && array->sync.action != SYNC_IDLE && array->sync.phase != SYNC_PENDING)
		return error_busy(err, "%s is busy with a %s", name.text,
				  sync_action_name(array->sync.action));
	plan_begin(plan, "action", "Set the sync action of %s", name.text);
	plan_about(plan, array);
	step_describe(plan_attribute(plan, "sync_action", "%s", action), "Set it to %s", action);
	return 0;
}
