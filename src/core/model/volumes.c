#include "model/volumes.h"

#include "model/container_set.h"

static struct stopped_volume describe_volume(const struct container_set *set, const struct volume *volume)
{
	struct stopped_volume described = {
		.index = volume->index,
		.uuid = volume->uuid,
		.is_dirty = (volume->is_dirty || volume->resync_offset != RESYNC_DONE) &&
			    level_has_parity(volume->shape.level) && volume->consistency != CONSISTENCY_PPL,
	};
	bool in_sync[MAX_MEMBERS] = { 0 };

	STRING_SET(described.name, volume->name);
	for (size_t i = 0; i < MIN(volume->slots.count, MAX_MEMBERS); i++) {
		const struct volume_slot *slot = &volume->slots.items[i];
		const bool is_here = slot->disk != NO_DISK && container_set_device(set, slot->disk);

		in_sync[i] = is_here && slot->state == SLOT_IN_SYNC;
		described.missing_slots +=
			described.is_dirty ? !in_sync[i] : !is_here && slot->state == SLOT_IN_SYNC;
	}
	described.has_enough = shapes_redundancy(&volume->shape, &volume->shape, in_sync) >= 0;
	return described;
}

/* A slot that wants a disk decides; with none, any would do. */
static bool could_take_slot(const struct container *container, const struct volume *volume, int row)
{
	const struct volume_slot *wanting = list_find(slot, &volume->slots, slot->state == SLOT_FAILED);
	uint64_t data_offset;

	return level_is_redundant(volume->shape.level) &&
	       container_spare_will_fit(container, volume->index,
					wanting ? (uint32_t)(wanting - volume->slots.items) : 0, row,
					&data_offset);
}

static enum member_state state_of_row(const struct container *container, int row)
{
	if (row == NO_DISK || container->disks.items[row].state == CONTAINER_DISK_FAILED)
		return MEMBER_FAULTY;
	return container->disks.items[row].state == CONTAINER_DISK_SPARE ? MEMBER_SPARE : MEMBER_IN_SYNC;
}

void container_facts_learn(struct container_facts *facts, const struct container_set *set)
{
	const struct container *container = &set->container;

	facts->uuid = container->uuid;
	list_each (volume, &container->volumes)
		*list_add(&facts->volumes) = describe_volume(set, volume);
	list_each (member, &set->members) {
		struct disk_fact *fact = list_add(&facts->disks);

		STRING_SET(fact->name, member->device->disk.name);
		fact->state = state_of_row(container, member->row);
		list_each (volume, &container->volumes) {
			if (fact->state == MEMBER_FAULTY || !could_take_slot(container, volume, member->row))
				continue;

			struct spare_fit *fit = list_add(&facts->fits);

			STRING_SET(fit->name, fact->name);
			fit->volume = volume->index;
		}
	}
}

void container_facts_free(struct container_facts *facts)
{
	list_clear(&facts->disks);
	list_clear(&facts->fits);
	list_clear(&facts->volumes);
}

const struct member *array_member_named(const struct array *array, const char *name)
{
	return list_find(member, &array->members, streq(member->disk.name, name));
}

const struct member *volume_member_named(const struct array *volume, const char *name)
{
	const struct member *member = array_member_named(volume, name);

	return member && !member->is_container_only ? member : NULL;
}

int refuse_container(const struct array *container, struct error *err)
{
	return with_hint(
		error_refuse(err, "container", "%s is a container, which only holds the disks of its volumes",
			     printable(container->name).text),
		err, "Name a volume instead. To see them: mdkeep status %s", array_word(container).text);
}

/* A volume with redundancy lets go of a disk that has failed, so there the kernel's word is the later one. */
static enum member_state state_in_container(const struct array *container, const char *name,
					    const struct container_facts *facts)
{
	const struct disk_fact *fact = list_find(each, &facts->disks, streq(each->name, name));
	enum member_state state = fact ? fact->state : MEMBER_SPARE;
	bool is_rebuilding = false;

	list_each (volume, &container->volumes) {
		const struct member *member = volume_member_named(volume, name);

		if (!member)
			continue;
		if (member->state == MEMBER_FAULTY)
			return MEMBER_FAULTY;
		is_rebuilding |= member->state != MEMBER_IN_SYNC;
		if (level_is_redundant(volume->shape.level) || state != MEMBER_FAULTY)
			state = MEMBER_IN_SYNC;
	}
	if (fact && fact->has_left)
		return MEMBER_FAULTY;
	return is_rebuilding ? MEMBER_REBUILDING : state;
}

void container_take_facts(struct array *container, const struct container_facts *facts)
{
	list_each (member, &container->members) {
		member->state = state_in_container(container, member->disk.name, facts);
		member->slot = member->last_slot = NO_SLOT;
		/* To the kernel, its metadata is its data. */
		member->data_offset = member->data_sectors = 0;
	}
	if (uuid_is_null(&container->uuid))
		container->uuid = facts->uuid;
	container->external.container_uuid = container->uuid;
	list_each (known, &facts->volumes)
		if (container->external.has_metadata &&
		    !list_any(volume, &container->volumes, volume->external.index == known->index))
			*list_add(&container->external.stopped) = *known;
}

/* A disk that serves another volume is taken only when this one has an empty slot, and is no spare before. */
static bool is_spare_for(const struct array *volume, const struct member *member,
			 const struct container_facts *facts)
{
	return (member->state == MEMBER_SPARE ||
		array_empty_slots(volume) >
			array_count(volume, MEMBER_SPARE) + array_count(volume, MEMBER_REBUILDING)) &&
	       list_any(fit, &facts->fits,
			fit->volume == volume->external.index && streq(fit->name, member->disk.name));
}

/* A failed disk on which another volume still runs cannot be removed, and is then that volume's trouble. */
static bool concerns(const struct array *volume, const struct array *container, const struct member *failed)
{
	return array_empty_slots(volume) ||
	       !list_any(other, &container->volumes, volume_member_named(other, failed->disk.name));
}

/* The metadata monitor rebuilds one volume at a time. */
static void note_turn(struct array *volume, const struct array *container)
{
	if (volume->sync.action != SYNC_IDLE || array_work_due(volume) != SYNC_RECOVER)
		return;
	if (volume->frozen || volume->state == ARRAY_READ_ONLY || volume->external.is_held)
		volume->sync = (struct sync){ .action = SYNC_RECOVER, .phase = SYNC_PENDING };
	else if (list_any(other, &container->volumes,
			  other->number != volume->number && array_is_syncing(other) &&
				  other->sync.phase != SYNC_DELAYED))
		volume->sync = (struct sync){ .action = SYNC_RECOVER, .phase = SYNC_DELAYED };
}

void volume_take_facts(struct array *volume, const struct array *container,
		       const struct container_facts *facts)
{
	const struct stopped_volume *known =
		list_find(each, &facts->volumes, each->index == volume->external.index);

	if (known && container->external.has_metadata && uuid_is_null(&volume->uuid))
		volume->uuid = known->uuid;
	volume->external.container_uuid = container->uuid;
	volume->external.has_metadata = container->external.has_metadata;
	if (volume->state == ARRAY_INACTIVE)
		return;
	list_each (member, &volume->members) {
		const struct member *held = array_member_named(container, member->disk.name);

		/* The kernel asks for one after a write error, but neither format can record a copy. */
		member->wants_replacement = false;
		member->has_failed_elsewhere =
			held && held->state == MEMBER_FAULTY && member->state != MEMBER_FAULTY;
		member->is_irreplaceable = member_carries_data(member) && !member->has_failed_elsewhere &&
					   list_any(other, &container->volumes,
						    !level_is_redundant(other->shape.level) &&
							    volume_member_named(other, member->disk.name));
	}
	list_each (member, &container->members) {
		const bool has_failed = member->state == MEMBER_FAULTY;

		if (!level_is_redundant(volume->shape.level) ||
		    array_member_named(volume, member->disk.name) ||
		    !(has_failed ? concerns(volume, container, member) : is_spare_for(volume, member, facts)))
			continue;
		*list_add(&volume->members) = (struct member){
			.disk = member->disk,
			.state = has_failed ? MEMBER_FAULTY : MEMBER_SPARE,
			.slot = NO_SLOT,
			.last_slot = NO_SLOT,
			.number = -1,
			.is_container_only = true,
		};
	}
	array_sort_members(volume);
	note_turn(volume, container);
}

void volume_drop_unrelated_failures(struct array *volume)
{
	list_remove_if(member, &volume->members,
		       member->is_container_only && member->state == MEMBER_FAULTY &&
			       member->last_slot == NO_SLOT);
}

void container_take_evidence(struct array *container)
{
	list_each (member, &container->members)
		list_each (volume, &container->volumes) {
			const struct member *known = array_member_named(volume, member->disk.name);

			if (!known)
				continue;
			if (member->disk.gone && !member->disk.serial[0])
				member->disk = known->disk;
			member->hung |= known->hung;
			member->smart = known->smart;
		}
}
