/* Failing and removing a container's disks. */
#include "member/plan_container.h"

#include "model/volumes.h"
#include "plan/loss_check.h"

static const struct member *leaver_in(const struct array *volume, const struct container_view *view)
{
	return volume_member_named(volume, view->leaver->disk.name);
}

const struct array *volume_pinning(const struct container_view *view)
{
	return list_find(volume, &view->container->volumes,
			 !level_is_redundant(volume->shape.level) && leaver_in(volume, view));
}

static bool can_be_failed_in(const struct array *volume, const struct container_view *view)
{
	const struct member *member = leaver_in(volume, view);

	return level_is_redundant(volume->shape.level) && member && !member_is_out(member);
}

static int refuse_last_copy(const struct array *volume, const struct member *member, struct error *err)
{
	error_set(err, ERROR_REFUSED, code_name(CODE_LAST_COPY), "%s holds the last copy of data in %s",
		  disk_label(&member->disk).text, printable(volume->name).text);
	if (level_is_redundant(volume->shape.level))
		error_set_hint(err, "Restore redundancy first: mdkeep status %s", array_word(volume).text);
	else
		error_set_hint(err,
			       "A disk fails in every volume of its container, and %s has no redundancy.\n"
			       "Copy the data off that volume, and delete it: mdkeep destroy %s",
			       level_name(volume->shape.level), array_word(volume).text);
	return -EPERM;
}

static int check_running(const struct container_view *view, const struct array *volume, struct plan *plan,
			 struct error *err)
{
	const struct member *member = leaver_in(volume, view);

	if (!member || !member_carries_data(member))
		return 0;

	/* What a hung disk holds cannot be had anyway, and it stalls the others. */
	const struct loss_check check = { volume, view->accepts_loss || view->leaver->hung, plan, err };
	const struct strbuf name = printable(volume->name);
	AUTO(array_free) struct array later = array_copy(volume);

	later.members.items[member - volume->members.items].state = MEMBER_FAULTY;
	if (array_redundancy(volume, member) < 0) {
		if (!view->leaver->hung)
			return refuse_last_copy(volume, member, err);
		loss_state(&check, strbuf("%s has no other copy of what that disk holds", name.text).text);
		return 0;
	}
	TRY(loss_check_leaving(&check, &later, disk_label(&member->disk).text));
	if (view->leaver->hung)
		return 0;

	const int left = risk_assess(&later).redundancy;

	finding_add(&plan->warnings, code_name(CODE_REDUNDANCY), NULL, "Until it is rebuilt, %s %s.",
		    name.text,
		    left ? strbuf("can lose %d more disk%s", left, plural((uint64_t)left)).text
			 : "has no redundancy");
	plan_raise_risk(plan, RISK_REDUNDANCY);
	return 0;
}

/* How many more disks the volume can lose, by the metadata, if it does without that row. */
static int redundancy_without(const struct container_set *set, const struct volume *volume, int row)
{
	bool in_sync[MAX_MEMBERS] = { 0 };

	for (size_t i = 0; i < MIN(volume->slots.count, MAX_MEMBERS); i++) {
		const struct volume_slot *slot = &volume->slots.items[i];

		in_sync[i] = slot->state == SLOT_IN_SYNC && slot->disk != NO_DISK && slot->disk != row &&
			     container_set_device(set, slot->disk);
	}
	return shapes_redundancy(&volume->shape, &volume->shape, in_sync);
}

static int check_stopped(const struct container_view *view, const struct stopped_volume *stopped,
			 struct plan *plan, struct error *err)
{
	const struct container_set *set = view->set;
	const struct container_member *member =
		list_find(each, &set->members, disk_same(&each->device->disk, &view->leaver->disk));
	const struct volume *volume = container_volume(&set->container, stopped->index);

	if (!member || member->row == NO_DISK || !volume || !stopped->has_enough ||
	    !list_any(slot, &volume->slots, slot->disk == member->row && slot->state == SLOT_IN_SYNC) ||
	    (redundancy_without(set, volume, member->row) >= 0 && !stopped->is_dirty))
		return 0;

	const struct strbuf loss = strbuf("the volume %s, which is stopped, needs %s for %s",
					  printable(stopped->name).text, disk_label(&view->leaver->disk).text,
					  stopped->is_dirty ? "its resync" : "the last copy of data");

	if (view->accepts_loss) {
		loss_state(&(struct loss_check){ .plan = plan }, strbuf("Data is lost: %s", loss.text).text);
		return 0;
	}
	return with_hint(error_refuse(err, code_name(CODE_LAST_COPY), "%s", loss.text), err,
			 "Start it, and see what it needs: mdkeep assemble %s\n"
			 "To go on and accept the loss: mdkeep %s, with --accept-loss.",
			 uuid_text(&stopped->uuid).text, plan->operation);
}

int container_check_failing(const struct container_view *view, struct plan *plan, struct error *err)
{
	const struct array *container = view->container;

	list_each (volume, &container->volumes)
		TRY(check_running(view, volume, plan, err));
	if (view->leaver->state == MEMBER_REBUILDING && !view->leaver->disk.gone && !view->leaver->hung) {
		finding_add(&plan->warnings, code_name(CODE_REBUILD), NULL, "Its rebuild is given up.");
		plan_raise_risk(plan, RISK_REDUNDANCY);
	}
	if (!view->set && !view->leaver->disk.gone && !view->leaver->hung && !view->accepts_loss)
		return with_hint(
			error_refuse(err, "no-metadata",
				     "the metadata of %s cannot be read, so a volume that is stopped may "
				     "need that disk",
				     printable(container->name).text),
			err, "To go on all the same: mdkeep %s, with --accept-loss.", plan->operation);
	list_each (stopped, &container->external.stopped)
		if (view->set)
			TRY(check_stopped(view, stopped, plan, err));
	return 0;
}

static bool can_be_failed(const struct container_view *view)
{
	return list_any(volume, &view->container->volumes, can_be_failed_in(volume, view));
}

static void mark_faulty(const struct container_view *view, struct plan *plan)
{
	AUTO(strings_free) string_list names = { 0 };

	list_each (volume, &view->container->volumes)
		if (can_be_failed_in(volume, view))
			strings_add(&names, printable(volume->name).text);

	AUTO_FREE char *joined = strings_join(&names, ", ");

	if (names.count)
		step_describe(plan_action(plan, ACTION_FAIL_DISK), "Mark %s faulty in %s",
			      disk_label(&view->leaver->disk).text, joined);
}

static int refuse_failing(const struct container_view *view, struct error *err)
{
	const struct strbuf label = disk_label(&view->leaver->disk), word = array_word(view->container);

	if (volume_pinning(view))
		return refuse_last_copy(volume_pinning(view), view->leaver, err);
	if (view->leaver->state == MEMBER_SPARE || view->leaver->disk.gone)
		return with_hint(error_refuse(err, "not-active", "no volume uses %s", label.text), err,
				 "To take it out: mdkeep remove %s %s", word.text,
				 shell_word(view->leaver->disk.path).text);
	return with_hint(error_refuse(err, "inactive", "no volume that uses %s is running", label.text), err,
			 "Start them first: mdkeep assemble %s", word.text);
}

int plan_container_fail(const struct container_view *view, struct plan *plan, struct error *err)
{
	const struct strbuf name = printable(view->container->name);

	plan_about(plan, view->container);
	if (!view->leaver || (view->leaver->state == MEMBER_FAULTY && !can_be_failed(view))) {
		plan_begin(plan, "fail", "%s is already out of the volumes of %s",
			   view->leaver ? disk_label(&view->leaver->disk).text : "That member", name.text);
		return 0;
	}
	if (!can_be_failed(view))
		return refuse_failing(view, err);
	plan_begin(plan, "fail", "Fail %s in the volumes of %s", disk_label(&view->leaver->disk).text,
		   name.text);
	if (view->leaver->state != MEMBER_FAULTY)
		TRY(container_check_failing(view, plan, err));
	mark_faulty(view, plan);
	return 0;
}

void plan_container_detach(const struct container_view *view, struct plan *plan)
{
	const struct disk *disk = &view->leaver->disk;

	mark_faulty(view, plan);
	if (volume_pinning(view)) {
		finding_add(&plan->notes, "stays", NULL, "%s stays in the container while %s runs on it.",
			    disk_label(disk).text, printable(volume_pinning(view)->name).text);
		return;
	}
	if (list_any(volume, &view->container->volumes, leaver_in(volume, view)))
		plan_action(plan, ACTION_RELEASE_DISK);
	step_describe(plan_member_state(plan, disk, "remove"), "Remove %s from the container",
		      disk_label(disk).text);
}

int plan_container_remove(const struct container_view *view, struct plan *plan, struct error *err)
{
	const struct member *leaver = view->leaver;
	const struct strbuf name = printable(view->container->name);

	plan_about(plan, view->container);
	if (!leaver) {
		plan_begin(plan, "remove", "That member is not attached to %s", name.text);
		return 0;
	}

	const struct strbuf label = disk_label(&leaver->disk), path = shell_word(leaver->disk.path),
			    word = array_word(view->volume ?: view->container);

	if (leaver->state <= MEMBER_REBUILDING && !leaver->disk.gone)
		return with_hint(error_refuse(err, "member-active", "%s is a working member of %s",
					      label.text, name.text),
				 err,
				 "To swap it: mdkeep replace %s %s NEW-DISK\nTo take it out anyway, first: "
				 "mdkeep fail %s %s",
				 word.text, path.text, word.text, path.text);
	if (volume_pinning(view))
		return with_hint(error_refuse(err, code_name(CODE_IN_USE), "%s still runs on %s",
					      printable(volume_pinning(view)->name).text, label.text),
				 err, "Copy off what can be read, and stop it: mdkeep stop %s",
				 array_word(volume_pinning(view)).text);
	list_each (volume, &view->container->volumes)
		if (leaver_in(volume, view) && array_redundancy(volume, leaver_in(volume, view)) < 0)
			return refuse_last_copy(volume, leaver, err);
	plan_begin(plan, "remove", "Remove %s from %s", label.text, name.text);
	plan_container_detach(view, plan);
	return 0;
}
