#include "lifecycle/plan_firmware.h"

#include "lifecycle/plan.h"
#include "plan/container.h"

bool takes_container(const struct firmware_facts *facts)
{
	return !facts->volume || facts->set->container.volumes.count == 1;
}

static struct strbuf subject_text(const struct firmware_facts *facts)
{
	return facts->volume
		       ? strbuf("the volume %s", printable(facts->volume->name).text)
		       : strbuf("the %s container", container_format_name(facts->set->container.format));
}

static int check_unused(const struct firmware_facts *facts, struct plan *plan, struct error *err)
{
	plan->ref.uuid = facts->volume ? facts->volume->uuid : facts->set->container.uuid;
	if (!facts->user.text[0])
		return 0;
	return refuse_in_use(subject_text(facts).text, facts->user.text, err);
}

/* Tries the change on a copy, and tells of the other volumes that it touches. */
static int weigh(const struct firmware_facts *facts, const struct container_change *change, struct plan *plan,
		 struct error *err)
{
	const struct container *before = &facts->set->container;
	AUTO(container_set_free) struct container_set trial = { .container = container_copy(before) };

	TRY(container_set_change(&trial, change, err));
	list_each (volume, &before->volumes) {
		const struct volume *after = volume_after(before, &trial.container, change, volume);
		const struct array *array = volume_array(facts->arrays, facts->node, volume->index);

		if (!after || uuid_equal(&after->uuid, &volume->uuid))
			continue;
		if (array && volume != facts->volume)
			return with_hint(
				error_refuse(err, code_name(CODE_IN_USE),
					     "this would change the index and the UUID of %s, which runs",
					     printable(array_path(array)).text),
				err, "Stop it first: mdkeep stop %s", array_word(array).text);
		finding_add(&plan->notes, "new-uuid", NULL, "The UUID of %s becomes %s.",
			    printable(after->name).text, uuid_text(&after->uuid).text);
	}
	return 0;
}

int plan_rename_volume(const struct firmware_facts *facts, const char *name, struct plan *plan,
		       struct error *err)
{
	const struct volume *volume = facts->volume;

	if (!volume)
		return with_hint(error_refuse(err, "unsupported", "a container has no name on its disks"),
				 err, "Name it on its ARRAY line of mdadm.conf.");
	if (streq(volume->name, name) && !facts->is_listed_otherwise) {
		plan_begin(plan, "rename", "%s has that name already", printable(name).text);
		return 0;
	}

	const struct array *array = volume_array(facts->arrays, facts->node, volume->index);

	plan_begin(plan, "rename", "Rename %s to %s", subject_text(facts).text, printable(name).text);
	TRY(weigh(facts,
		  &(struct container_change){ .kind = CHANGE_RENAME, .volume = volume->index, .name = name },
		  plan, err));
	TRY(check_unused(facts, plan, err));
	if (array)
		step_describe(plan_stage_named(plan, "stop"), "Stop %s", printable(array_path(array)).text);
	step_describe(plan_stage_named(plan, "update"),
		      "Write the name to its container's metadata, saving the old");
	if (facts->is_listed)
		step_describe(plan_stage_named(plan, "record"), "Record it in mdadm.conf as %s",
			      printable(name).text);
	if (array && array->state != ARRAY_INACTIVE)
		step_describe(plan_stage_named(plan, "start"), "Start it");
	if (facts->is_in_fstab)
		warn_of_fstab(plan);
	return 0;
}

int plan_destroy_firmware(const struct firmware_facts *facts, struct plan *plan, struct error *err)
{
	const struct container *container = &facts->set->container;
	const bool takes_all = takes_container(facts);

	TRY(check_unused(facts, plan, err));
	plan_begin(plan, "destroy", "Destroy %s (UUID %s)%s", subject_text(facts).text,
		   uuid_text(&plan->ref.uuid).text, takes_all && facts->volume ? ", and its container" : "");
	if (!takes_all)
		TRY(weigh(facts,
			  &(struct container_change){ .kind = CHANGE_DELETE, .volume = facts->volume->index },
			  plan, err));
	list_each (volume, &container->volumes) {
		if (!takes_all && volume != facts->volume)
			continue;
		if (volume_array(facts->arrays, facts->node, volume->index))
			step_describe(plan_stage_named(plan, "stop"), "Stop %s",
				      printable(volume->name).text);
		finding_add(&plan->warnings, code_name(CODE_DATA_LOSS), NULL,
			    "The data of %s can no longer be reached. Until the disks are written to, mdkeep "
			    "undo brings it back.",
			    printable(volume->name).text);
	}
	if (takes_all && *facts->node)
		step_describe(plan_stage_named(plan, "stop"), "Stop the container /dev/%s", facts->node);
	list_each (member, &facts->set->members)
		if (takes_all || container_member_counts(facts->set, member))
			step_describe(plan_stage_named(plan, "wipe"), "%s metadata on %s, saving it first",
				      takes_all ? "Erase the" : "Delete it from the",
				      disk_label(&member->device->disk).text);
	if (facts->is_listed)
		step_describe(plan_stage_named(plan, "unlist"), "Delete it from mdadm.conf");
	plan_raise_risk(plan, RISK_DATA);
	return 0;
}

void plan_erase_set(const struct container_set *set, const char *name, struct plan *plan)
{
	plan_begin(plan, "destroy", "Destroy %s", printable(name).text);
	plan->ref.uuid = set->container.uuid;
	list_each (member, &set->members)
		plan_erase_container(plan, member->device);
}
