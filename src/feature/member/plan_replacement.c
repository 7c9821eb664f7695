#include "base/units.h"
#include "member/plan.h"
#include "model/replacement.h"

bool member_is_being_copied(const struct array *array, const struct member *member)
{
	const enum replacement replacement = member_replacement(array, member);

	return replacement == REPLACEMENT_BEGUN ||
	       (replacement == REPLACEMENT_WANTED && array_count(array, MEMBER_SPARE));
}

static bool request_is_spent(const struct array *array, const struct member *member)
{
	const enum replacement replacement = member_replacement(array, member);

	/* After a write error the request is the kernel's own too. */
	return member->wants_replacement && member->retiring && !member->write_error &&
	       (replacement == REPLACEMENT_BEGUN || replacement == REPLACEMENT_FAILED);
}

static void drop_request(const struct member *member, struct plan *plan)
{
	step_describe(plan_member_state(plan, &member->disk, "-want_replacement"),
		      "Let no spare take the place of %s", disk_label(&member->disk).text);
}

void plan_drop_requests(const struct array *array, struct plan *plan)
{
	list_each (member, &array->members)
		if (request_is_spent(array, member))
			drop_request(member, plan);
}

static void stop_copy(const struct member *successor, struct plan *plan)
{
	step_describe(plan_member_state(plan, &successor->disk, "faulty"), "Stop the copy to %s",
		      disk_label(&successor->disk).text);
}

/* Until now the sync was frozen, so that no copy could end and make the new disk the only one in its slot. */
static void thaw(const struct array *array, struct plan *plan)
{
	if (array->frozen && !array->reshaping)
		plan_attribute(plan, "sync_action", "idle");
}

const struct member *cancelled_successor(const struct array *array, const struct member *old)
{
	const struct member *successor = replacement_of(array, old) ?: successor_of(array, old);

	return successor && (successor->is_replacement || member_is_out(successor)) ? successor : NULL;
}

bool is_to_be_cancelled(const struct array *array, const struct member *member, const struct member *named)
{
	return member_replacement(array, member) != REPLACEMENT_NONE &&
	       (!named || named == member || named == cancelled_successor(array, member));
}

static int check_not_done(const struct array *array, const struct member *named, struct error *err)
{
	const struct member *holder = named ? array_slot_holder(array, named->last_slot) : NULL;

	if (!holder || named->state != MEMBER_REPLACED || named->is_given_up)
		return 0;
	return with_hint(
		error_refuse(err, "replaced", "%s has been replaced already", disk_label(&named->disk).text),
		err, "To copy back to it: mdkeep replace %s %s %s", array_word(array).text,
		shell_word(holder->disk.path).text, shell_word(named->disk.path).text);
}

int plan_cancel(const struct array *array, const struct member *named, struct plan *plan, struct error *err)
{
	LIST(const struct member *) leaving = { 0 };
	bool has_any = false;

	TRY(array_check_changeable(array, err));
	TRY(check_not_done(array, named, err));
	plan_about(plan, array);
	list_each (member, &array->members) {
		const struct member *successor = cancelled_successor(array, member);

		/* An earlier run was cut short. */
		if (member->is_given_up && member_is_out(member))
			*list_add(&leaving) = member;
		if (!is_to_be_cancelled(array, member, named))
			continue;
		has_any = true;
		drop_request(member, plan);
		if (successor && !member_is_out(successor))
			stop_copy(successor, plan);
		if (successor && !(successor->is_given_up && member_is_out(successor)))
			*list_add(&leaving) = successor;
		finding_add(&plan->notes, "stays", NULL, "%s stays in slot %d.",
			    disk_label(&member->disk).text, member->slot);
	}
	if (!has_any && !leaving.count) {
		plan_begin(plan, "replace", "%s has no replacement to give up",
			   named ? disk_label(&named->disk).text : printable(array->name).text);
		return 0;
	}
	plan_begin(plan, "replace", "Give up the replacement in %s", printable(array->name).text);
	thaw(array, plan);
	list_each (member, &leaving)
		plan_remove_step(plan, *member);
	list_clear(&leaving);
	return 0;
}

const struct member *bad_replacement(const struct array *array)
{
	list_each (old, &array->members) {
		const struct member *successor = replacement_of(array, old);

		if (successor && replacement_is_planned(array, old) && sectors_lacking(successor, old))
			return old;
	}
	return NULL;
}

void plan_abort(const struct array *array, struct plan *plan)
{
	const struct member *old = bad_replacement(array);

	plan_about(plan, array);
	plan_begin(plan, "replace", "Give up a replacement in %s", printable(array->name).text);
	if (!old)
		return;

	const struct member *successor = replacement_of(array, old);

	finding_add(&plan->warnings, "bad-replacement", NULL,
		    "%s could not take %s of the data, so %s stays.", disk_label(&successor->disk).text,
		    size_text(BYTES(sectors_lacking(successor, old))).text, disk_label(&old->disk).text);
	if (request_is_spent(array, old))
		drop_request(old, plan);
	stop_copy(successor, plan);
	thaw(array, plan);
}

void plan_tidy(const struct array *array, struct plan *plan)
{
	plan_about(plan, array);
	plan_begin(plan, "remove", "Conclude the replacement in %s", printable(array->name).text);
	plan_drop_requests(array, plan);
	list_each (member, &array->members)
		if (member->state == MEMBER_REPLACED && !lacking_successor(array, member))
			plan_remove_step(plan, member);
}
