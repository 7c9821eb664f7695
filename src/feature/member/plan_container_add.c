/* Giving a container a spare, also in the place of one of its disks. */
#include "member/plan_container.h"

#include "base/units.h"
#include "model/placement.h"
#include "model/volumes.h"
#include "plan/container.h"
#include "plan/loss_check.h"

static int check_options(const struct container_view *view, const struct add_options *options,
			 struct error *err)
{
	if (options->mode == ADD_JOURNAL)
		return error_refuse(err, "no-journal",
				    "firmware RAID has no write journal that md could use");
	if (!options->is_lenient && (options->write_mostly == TOGGLE_ON || options->failfast == TOGGLE_ON))
		return error_refuse(err, "unsupported",
				    "%s metadata can record neither write-mostly nor failfast",
				    printable(view->container->external.format).text);
	return view->volume ? array_check_takes_disk(view->volume, err) : 0;
}

/* What the disk's own copy says of it. */
static bool was_member(const struct container_view *view, const struct device *device)
{
	const struct container *copy = device_container(device);

	return copy && container_same(copy, &view->set->container);
}

static bool was_spare(const struct container_view *view, const struct device *device)
{
	const struct container *copy = device_container(device);

	if (copy && container_is_loose_spare(copy))
		return copy->format == view->set->container.format;
	return copy && was_member(view, device) && copy->own_disk != NO_DISK &&
	       copy->disks.items[copy->own_disk].state == CONTAINER_DISK_SPARE;
}

static int refuse_dropout(const struct container_view *view, const struct device *device, const char *volume,
			  struct error *err)
{
	return with_hint(error_refuse(err, code_name(CODE_ARRAY_FAILED),
				      "the volume %s has lost too many disks, and adding %s as a spare would "
				      "erase what may be the only copy",
				      printable(volume).text, disk_label(&device->disk).text),
			 err, "See what can be saved: mdkeep status %s", array_word(view->container).text);
}

/* As a spare it would lose its place in the volumes. Gives the row that the metadata still has for it. */
static int check_former_member(const struct container_view *view, const struct add_options *options,
			       const struct device *device, int *row, struct plan *plan, struct error *err)
{
	const struct strbuf label = disk_label(&device->disk);
	const struct container *container = &view->set->container, *copy = device_container(device);
	const struct container *copies[] = { container, copy };
	const bool is_given_up = options->overwrite.wipe || options->overwrite.destroy.count;
	AUTO(container_free) struct container merged = { 0 };
	int rows[2];

	*row = copy->own_disk == NO_DISK
		       ? NO_DISK
		       : container_find_disk(container, copy->disks.items[copy->own_disk].identity);
	if (was_spare(view, device))
		return 0;
	list_each (volume, &view->container->volumes)
		if (!is_given_up && level_is_redundant(volume->shape.level) && risk_assess(volume).has_failed)
			return refuse_dropout(view, device, volume->name, err);
	list_each (volume, &view->container->external.stopped)
		if (!is_given_up && !volume->has_enough)
			return refuse_dropout(view, device, volume->name, err);
	if (*row != NO_DISK && container->disks.items[*row].state == CONTAINER_DISK_ACTIVE &&
	    !array_member_on(view->container, &device->disk))
		return with_hint(error_refuse(err, "still-member", "%s still holds current data of %s",
					      label.text, printable(view->container->name).text),
				 err, "Bring it back as it is: mdkeep assemble %s",
				 uuid_text(&container->uuid).text);
	if (copy->generation <= container->generation &&
	    container_merge(copies, 2, &merged, rows, IGNORED) >= 0)
		return 0;
	if (!is_given_up && !options->overwrite.allow_overwrite)
		return with_hint(
			error_refuse(err, code_name(CODE_SPLIT),
				     "%s has diverged from %s, and may hold writes that its volumes lack",
				     label.text, printable(view->container->name).text),
			err,
			"Look at it first: mdkeep examine %s\nTo give up what it holds, run this "
			"again with --wipe.",
			shell_word(device->disk.path).text);
	finding_add(&plan->warnings, code_name(CODE_SPLIT), NULL,
		    "%s has diverged from the container. What was written to it then is lost.", label.text);
	plan_raise_risk(plan, RISK_DATA);
	return 0;
}

/* The slot that the new disk would take: the leaver's, else an empty one, else any. */
static uint32_t slot_to_take(const struct container_view *view, const struct volume *volume)
{
	const struct array *running =
		list_find(each, &view->container->volumes, each->external.index == volume->index);
	const struct member *old =
		running && view->leaver ? volume_member_named(running, view->leaver->disk.name) : NULL;
	const struct volume_slot *empty = list_find(slot, &volume->slots, slot->state == SLOT_FAILED);

	if (old && old->slot != NO_SLOT)
		return (uint32_t)old->slot;
	return empty ? (uint32_t)(empty - volume->slots.items) : 0;
}

static bool must_take_it(const struct container_view *view, const struct volume *volume)
{
	return list_any(running, &view->container->volumes,
			running->external.index == volume->index &&
				(running == view->volume ||
				 (view->leaver && volume_member_named(running, view->leaver->disk.name))));
}

/* A volume that cannot be rebuilt now, for whatever reason, says nothing about the disk. */
static bool could_be_rebuilt(const struct container_view *view, const struct volume *volume)
{
	return level_is_redundant(volume->shape.level) && !volume->reshaping &&
	       !list_any(stopped, &view->container->external.stopped,
			 stopped->index == volume->index && !stopped->has_enough) &&
	       !list_any(running, &view->container->volumes,
			 running->external.index == volume->index && risk_assess(running).has_failed);
}

static int check_fits(const struct container_view *view, const struct disk *disk, int row, struct plan *plan,
		      struct error *err)
{
	const struct container *container = &view->set->container;
	const struct volume *unserved = NULL;
	bool serves_any = false, is_refused = false;
	uint64_t data_offset;

	list_each (volume, &container->volumes) {
		if (!could_be_rebuilt(view, volume))
			continue;
		if (container_spare_fits(container, volume->index, slot_to_take(view, volume), row,
					 &data_offset)) {
			serves_any = true;
		} else if (!is_refused) {
			unserved = volume;
			is_refused = must_take_it(view, volume);
		}
	}
	if (!unserved)
		return 0;
	if (is_refused || !serves_any)
		return with_hint(error_refuse(err, code_name(CODE_NO_ROOM),
					      "%s, of %s, cannot take a slot of the volume %s",
					      disk_label(disk).text, size_text(BYTES(disk->sectors)).text,
					      printable(unserved->name).text),
				 err, "Use a disk as large as the others: mdkeep status %s",
				 array_word(view->container).text);
	finding_add(&plan->warnings, code_name(CODE_NO_ROOM), NULL, "%s cannot take a slot of the volume %s.",
		    disk_label(disk).text, printable(unserved->name).text);
	return 0;
}

static string_list identities_of(const struct container_set *set)
{
	string_list identities = { 0 };

	list_each (member, &set->members)
		strings_add(&identities,
			    member->row == NO_DISK ? "" : set->container.disks.items[member->row].identity);
	return identities;
}

/*
 * The new disk is written last. Were it first, a crash would leave it with the generation that the metadata
 * monitor then gives to another state of the volumes.
 */
static void write_metadata(struct container_set *set, const string_list *identities,
			   const struct new_disk *newcomer, int row, struct plan *plan)
{
	container_advance(&set->container, newcomer->now);
	list_each (identity, identities) {
		const struct container_member *member = &set->members.items[identity - identities->items];
		const int own = **identity ? container_find_disk(&set->container, *identity) : NO_DISK;

		/* An IMSM spare is on no disk's list but its own. */
		if (set->container.format == CONTAINER_DDF && own != NO_DISK && own != row &&
		    !disk_same(&member->device->disk, &newcomer->device->disk) &&
		    plan_write_container(plan, member->device, &set->container, own))
			plan->targets.items[plan_target(plan, member->device)].shared = true;
	}
	plan_write_container(plan, newcomer->device, &set->container, row);
}

/* A member that has failed is judged as it will be once it is out of the container. */
static int clear_newcomer(const struct container_view *view, const struct add_options *options,
			  const struct device *newcomer, struct plan *plan, struct error *err)
{
	const struct member *attached = array_member_on(view->container, &newcomer->disk);
	const struct super whole_disk = { .data_sectors = newcomer->disk.sectors };
	struct container_view own = *view;
	struct device device = *newcomer;

	own.leaver = attached;
	if (attached && volume_pinning(&own))
		return plan_container_remove(&own, plan, err);
	if (attached &&
	    list_any(volume, &view->container->volumes, volume_member_named(volume, attached->disk.name)))
		return with_hint(error_busy(err, "a volume has not let go of %s yet",
					    disk_label(&attached->disk).text),
				 err, "Take it out first: mdkeep remove %s %s",
				 array_word(view->container).text, shell_word(attached->disk.path).text);
	if (attached)
		device.holder = (struct strbuf){ 0 };
	/* What shows on it is the volumes' own data. */
	if (was_member(view, newcomer) || was_spare(view, newcomer)) {
		device.contents.count = 0;
		device.has_unknown_data = false;
	}
	TRY(contents_check(&device, 1, &options->overwrite, NULL, err));
	if (attached)
		plan_container_detach(&own, plan);
	contents_erase(plan, &device, &options->overwrite, &whole_disk);
	return 0;
}

static int add_as_spare(const struct container_view *view, const struct add_options *options,
			const struct new_disk *newcomer, struct plan *plan, struct error *err)
{
	const struct device *device = newcomer->device;
	const struct strbuf label = disk_label(&device->disk);
	struct container *container = &view->set->container;
	AUTO(strings_free) string_list identities = identities_of(view->set);
	int row = NO_DISK;

	if (options->mode == ADD_RE_ADD && !was_spare(view, device))
		return with_hint(
			error_refuse(err, code_name(CODE_CANNOT_RE_ADD),
				     "%s cannot go back into its slot: firmware RAID keeps no record of "
				     "what changed since it left",
				     label.text),
			err, "Add it for a full rebuild: mdkeep add %s %s",
			array_word(view->volume ?: view->container).text, shell_word(device->disk.path).text);
	if (was_member(view, device))
		TRY(check_former_member(view, options, device, &row, plan, err));
	TRY(clear_newcomer(view, options, device, plan, err));
	/* A row that a volume still names stays, as that of a disk that has failed. */
	if (row != NO_DISK)
		(void)container_remove_disk(container, row, IGNORED);
	row = container_add_disk(container, &newcomer->site, newcomer->random, err);
	if (row < 0)
		return error_prefix(err, "%s", label.text);
	TRY(check_fits(view, &device->disk, row, plan, err));
	write_metadata(view->set, &identities, newcomer, row, plan);

	const struct placement placement = placement_in_container(container, row);

	step_describe(plan_place(plan, device, &placement), "Add %s to %s as a spare", label.text,
		      printable(array_path(view->container)).text);
	list_each (volume, &view->container->volumes)
		TRY(loss_check_plan(volume, view->accepts_loss, plan, err));
	return 0;
}

static void note_what_follows(const struct container_view *view, struct plan *plan)
{
	const struct array *degraded =
		list_find(volume, &view->container->volumes,
			  level_is_redundant(volume->shape.level) && array_work_due(volume) != SYNC_RECOVER &&
				  array_missing_slots(volume));

	if (degraded)
		finding_add(&plan->notes, "full-rebuild", NULL,
			    "The metadata monitor rebuilds %s on it, in full.",
			    printable(degraded->name).text);
	else
		finding_add(&plan->notes, "spare", NULL, "It waits as a spare for the volumes of %s.",
			    printable(view->container->name).text);
}

int plan_container_add(const struct container_view *view, const struct add_options *options,
		       const struct new_disk *newcomer, struct plan *plan, struct error *err)
{
	const struct member *member = array_member_on(view->container, &newcomer->device->disk);
	const struct strbuf label = disk_label(&newcomer->device->disk),
			    name = printable(view->container->name);

	TRY(check_options(view, options, err));
	plan_about(plan, view->container);
	if (member && !member_is_out(member)) {
		plan_begin(plan, "add", "%s is already a member of %s", label.text, name.text);
		return 0;
	}
	plan_begin(plan, "add", "Add %s to %s", label.text, name.text);
	TRY(add_as_spare(view, options, newcomer, plan, err));
	note_what_follows(view, plan);
	return 0;
}

/* The metadata monitor gives a spare to an empty slot first, and to no volume that is held. */
static int check_can_swap(const struct container_view *view, struct error *err)
{
	list_each (volume, &view->container->volumes) {
		if (!level_is_redundant(volume->shape.level))
			continue;
		TRY(array_check_takes_disk(volume, err));
		if (volume->reshaping || volume->frozen || array_count(volume, MEMBER_REBUILDING))
			return with_hint(error_busy(err, "%s is %s, and could not be rebuilt meanwhile",
						    printable(volume->name).text,
						    volume->reshaping ? "being reshaped"
						    : volume->frozen  ? "paused"
								      : "being rebuilt"),
					 err, "See how far it is: mdkeep status %s", array_word(volume).text);
		if (array_missing_slots(volume))
			return with_hint(
				error_refuse(err, code_name(CODE_DEGRADED),
					     "%s has an empty slot, and a new disk would go there rather "
					     "than replace %s",
					     printable(volume->name).text,
					     disk_label(&view->leaver->disk).text),
				err, "Fill that slot first: mdkeep add %s NEW-DISK", array_word(volume).text);
	}
	return 0;
}

/*
 * Neither format can record two disks in one slot, so the old one has to fail before the new one is filled.
 */
static int check_working_leaver(const struct container_view *view, const struct member *successor,
				struct plan *plan, struct error *err)
{
	AUTO(plan_free) struct plan failing = { 0 };

	if (successor && successor->state <= MEMBER_REBUILDING)
		return error_refuse(err, code_name(CODE_IN_USE), "%s is already a member of %s",
				    disk_label(&successor->disk).text, printable(view->container->name).text);
	if (view->leaver->state == MEMBER_IN_SYNC)
		TRY(check_can_swap(view, err));
	TRY(container_check_failing(view, plan, err));
	TRY(plan_container_fail(view, &failing, err));
	finding_add(&plan->notes, "no-copy", NULL,
		    "Firmware RAID cannot copy a member while it works: the old disk leaves first.");
	if (list_any(other, &view->container->members,
		     other != successor && other->state == MEMBER_SPARE && !other->disk.gone))
		finding_add(&plan->notes, "other-spare", NULL,
			    "The container has another spare, which the metadata monitor may take instead.");
	return 0;
}

static int check_spare_fits(const struct container_view *view, const struct member *spare, struct plan *plan,
			    struct error *err)
{
	const struct container_member *known =
		list_find(member, &view->set->members, disk_same(&member->device->disk, &spare->disk));

	return check_fits(view, &spare->disk, known ? known->row : NO_DISK, plan, err);
}

int plan_container_replace(const struct container_view *view, const struct add_options *options,
			   const struct new_disk *newcomer, struct plan *plan, struct error *err)
{
	const struct member *old = view->leaver,
			    *successor = array_member_on(view->container, &newcomer->device->disk);
	const struct strbuf label = disk_label(&newcomer->device->disk),
			    name = printable(view->container->name);

	TRY(check_options(view, options, err));
	plan_about(plan, view->container);
	if (!old && successor && !member_is_out(successor)) {
		plan_begin(plan, "replace", "%s is a member of %s, and the old disk is not", label.text,
			   name.text);
		return 0;
	}
	if (old && old == successor)
		return with_hint(error_refuse(err, code_name(CODE_IN_USE), "%s is already a member of %s",
					      label.text, name.text),
				 err, "If it has failed and is to go back: mdkeep add %s %s",
				 array_word(view->container).text, shell_word(old->disk.path).text);
	plan_begin(plan, "replace", "Replace %s in %s with %s",
		   old ? disk_label(&old->disk).text : "the absent member", name.text, label.text);
	if (old && old->state <= MEMBER_REBUILDING && !old->disk.gone)
		TRY(check_working_leaver(view, successor, plan, err));
	if (!successor || member_is_out(successor))
		TRY(add_as_spare(view, options, newcomer, plan, err));
	else if (successor->state == MEMBER_SPARE)
		TRY(check_spare_fits(view, successor, plan, err));
	if (old)
		plan_container_detach(view, plan);
	return 0;
}
