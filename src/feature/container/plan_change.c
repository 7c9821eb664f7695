#include "container/plan_change.h"

#include "plan/container.h"

string_list container_set_identities(const struct container_set *set)
{
	string_list identities = { 0 };

	list_each (member, &set->members)
		strings_add(&identities, container_member_counts(set, member)
						 ? set->container.disks.items[member->row].identity
						 : "");
	return identities;
}

void container_set_follow_rows(struct container_set *set, const string_list *identities)
{
	list_each (identity, identities)
		set->members.items[identity - identities->items].row =
			**identity ? container_find_disk(&set->container, *identity) : NO_DISK;
}

static int ask_for_resync(struct container *container, struct error *err)
{
	TRY(container_check_editable(container, err));
	list_each (volume, &container->volumes)
		if (level_is_redundant(volume->shape.level))
			(void)container_mark_dirty(container, volume->index, true);
	return 0;
}

static int apply(struct container *container, const struct container_change *change, struct error *err)
{
	const struct volume *volume = container_volume(container, change->volume);

	if (change->kind == CHANGE_CONSISTENCY && volume && change->only_from && volume->consistency &&
	    volume->consistency != change->only_from)
		return error_refuse(err, "unsupported", "%s has a %s, and no %s",
				    printable(volume->name).text, consistency_name(volume->consistency),
				    consistency_name(change->only_from));
	switch (change->kind) {
	case CHANGE_RENAME:
		return container_rename_volume(container, change->volume, change->name, err);
	case CHANGE_DELETE:
		return container_delete_volume(container, change->volume, err);
	case CHANGE_CONSISTENCY:
		return container_set_consistency(container, change->volume, change->consistency, err);
	case CHANGE_UUID:
		return container_renew_uuid(container, change->random, err);
	case CHANGE_RESYNC:
		return ask_for_resync(container, err);
	}
	return error_fail(err, "bug", "a change of unknown kind");
}

int container_set_change(struct container_set *set, const struct container_change *change, struct error *err)
{
	AUTO(strings_free) string_list identities = container_set_identities(set);

	TRY(apply(&set->container, change, err));
	container_set_follow_rows(set, &identities);
	return 0;
}

int container_set_add_volume(struct container_set *set, const struct volume *request,
			     const uint8_t random[32], struct error *err)
{
	AUTO(strings_free) string_list identities = container_set_identities(set);
	const int index = container_add_volume(&set->container, request, random, err);

	if (index >= 0)
		container_set_follow_rows(set, &identities);
	return index;
}

const struct volume *volume_after(const struct container *before, const struct container *after,
				  const struct container_change *change, const struct volume *volume)
{
	size_t place = (size_t)(volume - before->volumes.items);

	/* Indexes may move, but the order stays. */
	if (change->kind == CHANGE_DELETE && volume->index == change->volume)
		return NULL;
	place -= change->kind == CHANGE_DELETE && volume->index > change->volume;
	return place < after->volumes.count ? &after->volumes.items[place] : NULL;
}

const struct array *volume_array(const array_list *arrays, const char *node, uint32_t index)
{
	return list_find(array, arrays, array_is_volume_in(array, node) && array->external.index == index);
}

void plan_write_set(struct container_set *set, bool is_held, int64_t now, struct plan *plan)
{
	container_advance(&set->container, now);
	/* A disk that joins goes first: were it left a spare, the others would count on it in vain. */
	for (int late = 0; late <= 1; late++)
		list_each (member, &set->members) {
			const struct container *copy = device_container(member->device);

			if (container_member_counts(set, member) &&
			    late == (copy && !container_is_loose_spare(copy)))
				plan_write_container(plan, member->device, &set->container, member->row);
		}
	list_each (target, &plan->targets)
		target->shared = is_held;
}

void plan_volume_logs(const struct container_set *set, const struct volume *volume, struct plan *plan)
{
	list_each (slot, &volume->slots)
		if (slot->state != SLOT_FAILED && container_set_device(set, slot->disk))
			plan_volume_log(plan, container_set_device(set, slot->disk), &set->container, volume,
					slot->data_offset);
}

static int check_running(const struct container_change *change, const struct change_facts *facts,
			 const struct container *before, struct error *err)
{
	list_each (volume, &before->volumes) {
		const struct array *array = volume_array(facts->arrays, facts->held->node, volume->index);
		const struct volume *after = volume_after(before, &facts->set->container, change, volume);
		const bool is_subject = change->kind >= CHANGE_UUID || volume->index == change->volume;

		if (!array || (!is_subject && after && after->index == volume->index &&
			       uuid_equal(&after->uuid, &volume->uuid)))
			continue;
		return with_hint(
			error_refuse(err, code_name(CODE_IN_USE), "%s is not stopped%s",
				     printable(array_path(array)).text,
				     is_subject ? "" : ", and this would change its index and its UUID"),
			err, "Stop it first: mdkeep mdadm --stop %s", array->device);
	}
	return 0;
}

static void begin_plan(const struct container_change *change, const struct container *before,
		       struct plan *plan)
{
	const struct volume *volume = container_volume(before, change->volume);
	const struct strbuf name = volume ? printable(volume->name) : (struct strbuf){ 0 };

	if (change->kind == CHANGE_RENAME)
		plan_begin(plan, "rename", "Rename the volume %s to %s", name.text,
			   printable(change->name).text);
	else if (change->kind == CHANGE_DELETE)
		plan_begin(plan, "destroy", "Delete the volume %s", name.text);
	else if (change->kind == CHANGE_CONSISTENCY)
		plan_begin(plan, "update", "Set the consistency policy of %s to %s", name.text,
			   consistency_name(change->consistency));
	else
		plan_begin(plan, "update",
			   change->kind == CHANGE_UUID ? "Give the container %s a new UUID"
						       : "Mark the volumes of %s for a resync",
			   uuid_text(&before->uuid).text);
}

int plan_container_change(const struct container_change *change, const struct change_facts *facts,
			  struct plan *plan, struct error *err)
{
	struct container_set *set = facts->set;
	AUTO(container_free) struct container before = container_copy(&set->container);

	TRY(container_set_change(set, change, err));
	if (facts->held)
		TRY(check_running(change, facts, &before, err));
	begin_plan(change, &before, plan);
	if (facts->held)
		plan->ref = *facts->held;
	plan->ref.uuid = set->container.uuid;
	if (change->kind == CHANGE_CONSISTENCY)
		plan_volume_logs(set, container_volume(&set->container, change->volume), plan);
	/* Else the kernel would resync only what a log tells of. */
	list_each (volume, &set->container.volumes)
		if (change->kind == CHANGE_RESYNC)
			plan_volume_logs(set, volume, plan);
	plan_write_set(set, facts->held, facts->now, plan);
	/* IMSM's UUID goes with its last volume. */
	if (facts->held && !uuid_equal(&before.uuid, &set->container.uuid))
		plan_add(plan, STEP_START);
	return 0;
}
