#include "container/plan_force.h"

/* The volume as a disk that has dropped out last saw it; NULL if the member is no such disk of it. */
static const struct volume *last_seen(const struct container_member *member, const struct volume *volume,
				      uint32_t *slot)
{
	const struct container *own = device_container(member->device);
	const struct volume *seen = own ? container_volume(own, volume->index) : NULL;

	if (!seen || own->own_disk == NO_DISK || member->device->container->verdict != SUPER_SOUND ||
	    !uuid_equal(&seen->uuid, &volume->uuid) || !shape_equal(&seen->shape, &volume->shape) ||
	    seen->used_sectors != volume->used_sectors || seen->reshaping || seen->unknown.text[0])
		return NULL;
	for (*slot = 0; *slot < seen->slots.count; (*slot)++)
		if (seen->slots.items[*slot].disk == own->own_disk)
			return seen->slots.items[*slot].state == SLOT_IN_SYNC &&
					       volume->slots.items[*slot].state == SLOT_FAILED
				       ? seen
				       : NULL;
	return NULL;
}

/* Those that dropped out last, by slot; but only if the volume could not go on without them, and can with. */
static bool choose_disks(const struct container_set *set, const struct volume *volume,
			 struct container_member **chosen)
{
	bool without[MAX_MEMBERS] = { 0 }, with[MAX_MEMBERS] = { 0 };
	const struct volume *latest = NULL;
	uint64_t generation = 0;
	uint32_t slot;

	list_each (member, &set->members)
		if (last_seen(member, volume, &slot) &&
		    (!latest || device_container(member->device)->generation > generation)) {
			latest = last_seen(member, volume, &slot);
			generation = device_container(member->device)->generation;
		}
	list_each (member, &set->members)
		if (last_seen(member, volume, &slot) &&
		    device_container(member->device)->generation == generation)
			chosen[slot] = member;
	for (slot = 0; latest && slot < volume->slots.count; slot++) {
		const struct volume_slot *now = &volume->slots.items[slot];

		without[slot] = !chosen[slot] && (latest->slots.items[slot].state == SLOT_IN_SYNC ||
						  now->state == SLOT_IN_SYNC);
		with[slot] =
			chosen[slot] || (now->state == SLOT_IN_SYNC && container_set_device(set, now->disk));
	}
	return latest && shape_redundancy(&volume->shape, without) < 0 &&
	       shape_redundancy(&volume->shape, with) >= 0;
}

static int force_volume(struct container_set *set, uint32_t index, struct plan *plan, struct error *err)
{
	const struct volume *volume = container_volume(&set->container, index);
	const struct strbuf name = printable(volume->name);
	const size_t slots = volume->slots.count;
	AUTO_FREE struct container_member **chosen = xalloc(slots + 1, sizeof(struct container_member *));

	if (volume->unknown.text[0] || volume->reshaping || slots != volume->shape.disks ||
	    volume_redundancy(set, volume) >= 0 || !choose_disks(set, volume, chosen))
		return 0;
	for (uint32_t slot = 0; slot < slots; slot++) {
		if (!chosen[slot])
			continue;

		const int row = container_revive_slot(&set->container, index, slot,
						      device_container(chosen[slot]->device), err);

		TRY(row);
		chosen[slot]->row = row;
		chosen[slot]->why = (struct strbuf){ 0 };
		finding_add(
			&plan->warnings, "forced", NULL,
			"%s is taken back in slot %" PRIu32
			" of %s. What was being written as it dropped out may be lost or corrupt: check the "
			"filesystem before trusting it.",
			disk_label(&chosen[slot]->device->disk).text, slot, name.text);
	}
	/* The writes that failed have reached some disks and not others. */
	(void)container_mark_dirty(&set->container, index, true);
	return 0;
}

/* A person names the unfinished disk by leaving it out. */
static void settle_hidden_rebuild(struct container_set *set, uint32_t index, struct plan *plan)
{
	const struct volume *volume = container_volume(&set->container, index);
	const struct volume_slot *absent =
		list_find(slot, &volume->slots, !container_set_device(set, slot->disk));

	if (!volume->hides_rebuild || !absent ||
	    list_any(slot, &volume->slots, slot != absent && !container_set_device(set, slot->disk)))
		return;
	finding_add(&plan->warnings, "forced", NULL,
		    "The absent disk %s is taken for the one whose rebuild in %s was unfinished. If it was "
		    "another, data will read back wrong.",
		    printable(set->container.disks.items[absent->disk].identity).text,
		    printable(volume->name).text);
	container_name_unfinished(&set->container, index, (uint32_t)(absent - volume->slots.items));
}

int plan_force_volumes(const struct change_facts *facts, struct plan *plan, struct error *err)
{
	struct container_set *set = facts->set;
	const struct array *held =
		facts->held ? list_find(array, facts->arrays, streq(array->node, facts->held->node)) : NULL;

	for (size_t i = 0; i < set->container.volumes.count; i++) {
		const uint32_t index = set->container.volumes.items[i].index;

		if (held && volume_array(facts->arrays, held->node, index))
			continue;
		settle_hidden_rebuild(set, index, plan);
		TRY(force_volume(set, index, plan, err));
	}
	if (!plan->warnings.count)
		return 0;
	plan_begin(plan, "force", "Record which disks hold the data of a volume that would not start");
	plan->ref.uuid = set->container.uuid;
	plan_write_set(set, false, facts->now, plan);
	list_each (target, &plan->targets)
		target->shared = held && array_member_on(held, &target->disk);
	plan_raise_risk(plan, RISK_DATA);
	return 0;
}
