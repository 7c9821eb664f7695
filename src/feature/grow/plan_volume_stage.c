/*
 * The stages of a volume's grow. In each, the metadata and the kernel change in the order that a crash
 * allows.
 */
#include "base/units.h"
#include "container/plan_change.h"
#include "grow/plan_stage.h"
#include "grow/plan_volume.h"
#include "model/placement.h"

/* IMSM keeps no time of its last change. */
#define NO_TIME 0

static void begin(struct plan *plan, const struct array *array)
{
	plan_begin(plan, "grow", "Grow %s", printable(array->name).text);
	plan_about(plan, array);
}

static bool volume_has_disk(const struct container_set *set, const struct volume *volume,
			    const struct disk *disk)
{
	return list_any(slot, &volume->slots,
			container_set_device(set, slot->disk) &&
				disk_same(&container_set_device(set, slot->disk)->disk, disk));
}

int plan_fail_legs(const struct container_set *set, const struct array *array, string_list *legs,
		   struct plan *plan, struct error *err)
{
	AUTO(container_set_free) struct container_set after = *set;

	after.container = container_copy(&set->container);
	list_detach(&after.members);

	AUTO(strings_free) string_list identities = container_set_identities(&after);

	TRY(imsm_take_over(&after.container, array->external.index, LEVEL_RAID0, err));
	container_set_follow_rows(&after, &identities);
	begin(plan, array);
	plan_volume_hold(array, true, plan);
	list_each (member, &array->members) {
		if (member->slot == NO_SLOT ||
		    volume_has_disk(&after, &after.container.volumes.items[0], &member->disk))
			continue;
		plan_member_state(plan, &member->disk, "faulty");
		strings_add(legs, member->disk.name);
	}
	return 0;
}

/* The legs are on record as failed by now. */
static void make_spares(struct container_set *set, const string_list *names)
{
	const uint8_t unused[32] = { 0 };

	list_each (member, &set->members) {
		const struct device *device = member->device;

		if (!strings_contain(names, device->disk.name) || !device->container ||
		    container_member_counts(set, member))
			continue;

		const int row =
			container_add_disk(&set->container, &device->container->site, unused, IGNORED);

		member->row = row < 0 ? NO_DISK : row;
	}
}

/* A mirror that lacks its second legs holds its data where the RAID0 does, so either order is safe. */
static void change_level(struct container_set *set, const struct volume_change *change,
			 const struct array *array, struct plan *plan)
{
	if (change->to.level == LEVEL_RAID0) {
		plan_attribute(plan, "level", "raid0");
		make_spares(set, &change->legs);
		plan_write_set(set, true, NO_TIME, plan);
		plan_volume_hold(array, false, plan);
	} else {
		plan_write_set(set, true, NO_TIME, plan);
		plan_attribute(plan, "level", "raid10");
	}
}

/* The new space shows only once the metadata has it. The kernel resizes a RAID0 only as a RAID4. */
static void resize(struct container_set *set, const struct volume_change *change, const struct array *array,
		   struct plan *plan)
{
	const struct volume *volume = container_volume(&set->container, change->volume);
	const bool is_raid0 = volume->shape.level == LEVEL_RAID0;

	if (is_raid0)
		plan_attribute(plan, "level", "raid4");
	plan_attribute(plan, "sync_action", "frozen");
	list_each (member, &array->members)
		if (member->slot != NO_SLOT)
			plan_member_number(plan, &member->disk, "size", volume->used_sectors / 2);
	plan_attribute(plan, "component_size", "%" PRIu64, volume->used_sectors / 2);
	if (is_raid0 || (change->assume_clean && !array->needs_resync))
		plan_attribute(plan, "resync_start", "none");
	plan_attribute(plan, "sync_action", "idle");
	if (is_raid0)
		plan_attribute(plan, "level", "raid0");
	plan_write_set(set, true, NO_TIME, plan);
	plan_attribute(plan, "array_size", "%" PRIu64, volume->sectors / 2);
}

/* The metadata names a log only while the kernel keeps it. */
static int change_log(struct container_set *set, const struct volume_change *change,
		      const struct array *array, struct plan *plan, struct error *err)
{
	if (container_volume(&set->container, change->volume)->log.length) {
		TRY(container_set_consistency(&set->container, change->volume, CONSISTENCY_RESYNC, err));
		plan_write_set(set, true, NO_TIME, plan);
	}
	if (array->consistency == CONSISTENCY_PPL)
		plan_attribute(plan, "consistency_policy", "resync");
	if (array->consistency == CONSISTENCY_BITMAP)
		plan_attribute(plan, "bitmap/location", "none");
	if (change->consistency == CONSISTENCY_RESYNC)
		return 0;
	TRY(container_set_consistency(&set->container, change->volume, change->consistency, err));

	const struct volume *volume = container_volume(&set->container, change->volume);

	plan_volume_logs(set, volume, plan);
	if (change->consistency == CONSISTENCY_BITMAP) {
		plan_volume_bitmap(set, volume, plan);
	} else {
		list_each (member, &array->members) {
			if (member->slot == NO_SLOT)
				continue;
			plan_member_number(plan, &member->disk, "ppl_sector",
					   member->data_offset + volume->log.start);
			plan_member_number(plan, &member->disk, "ppl_size", volume->log.length);
		}
		plan_attribute(plan, "consistency_policy", "ppl");
	}
	plan_write_set(set, true, NO_TIME, plan);
	return 0;
}

int plan_volume_change(struct container_set *set, const struct volume_change *change,
		       const struct array *array, struct plan *plan, struct error *err)
{
	begin(plan, array);
	if (change->kind == VOLUME_CHANGES_LOG)
		return change_log(set, change, array, plan, err);
	TRY(volume_change_apply(set, change, err));

	const struct volume *volume = container_volume(&set->container, change->volume);

	if (change->kind == VOLUME_CHANGES_LEVEL)
		change_level(set, change, array, plan);
	if (change->kind == VOLUME_RESIZES)
		resize(set, change, array, plan);
	if (change->kind != VOLUME_RESHAPES)
		return 0;
	/* As a RAID5 the kernel takes writes without asking for the mark. */
	container_mark_dirty(&set->container, change->volume, true);
	/* An old record must be gone before the metadata gives it a meaning. */
	plan_reshape_record(set, volume, NULL, plan);
	plan_write_set(set, true, NO_TIME, plan);
	return 0;
}

void plan_volume_takeover(const struct unit_reshape *units, const struct array *array, struct plan *plan)
{
	begin(plan, array);
	if (array->shape.level == LEVEL_RAID0)
		plan_attribute(plan, "level", "%s", level_name(units->reshape.from.level));
}

static bool is_attached(const struct array *array, const struct device *device)
{
	const struct member *member = array_member_on(array, &device->disk);

	return member && !member->is_container_only;
}

int plan_kernel_reshape(const struct container_set *set, const struct volume *volume,
			const struct array *array, uint64_t stripe_cache, struct plan *plan,
			struct error *err)
{
	struct unit_reshape units;

	TRY(unit_reshape_of(&set->container, volume, &units, err));

	const struct shape *to = &units.reshape.to;
	const uint64_t stripes = stripes_for_reshape(reshape_unit(&units.reshape));

	for (size_t slot = volume->shape.disks; slot < volume->slots.count; slot++)
		if (volume->slots.items[slot].state == SLOT_FAILED ||
		    !container_set_device(set, volume->slots.items[slot].disk))
			return error_fail(err, code_name(CODE_MISSING),
					  "the new disk for slot %zu is gone, and nothing has moved yet",
					  slot);
	begin(plan, array);
	plan_attribute(plan, "sync_action", "frozen");
	if (stripes > stripe_cache)
		plan_attribute(plan, "stripe_cache_size", "%" PRIu64, stripes);
	plan_attribute(plan, "sync_min", "0");
	plan_attribute(plan, "sync_max", "0");
	plan_attribute(plan, "chunk_size", "%" PRIu64, BYTES(to->chunk_sectors));
	plan_attribute(plan, "layout", "%" PRIu32, to->layout);
	if (to->disks != units.reshape.from.disks)
		plan_attribute(plan, "raid_disks", "%" PRIu32, to->disks);
	for (uint32_t slot = volume->shape.disks; slot < volume->slots.count; slot++) {
		const int row = volume->slots.items[slot].disk;

		if (is_attached(array, container_set_device(set, row)))
			continue;

		const struct placement placement =
			placement_of_spare(&set->container, volume, slot, row, units.data_offset);

		plan_place(plan, container_set_device(set, row), &placement);
	}
	plan_add(plan, STEP_RESHAPE);
	return 0;
}

static void take_back_disks(const struct container_set *set, const struct volume *volume,
			    const struct array *array, struct plan *plan)
{
	list_each (member, &array->members) {
		if (member->is_container_only || member->state == MEMBER_FAULTY ||
		    volume_has_disk(set, volume, &member->disk))
			continue;
		if (member->slot != NO_SLOT)
			plan_attribute(plan, strbuf("dev-%s/slot", disk_md_name(&member->disk)).text, "none");
		plan_member_state(plan, &member->disk, "remove");
	}
	if (array->shape.level != LEVEL_RAID0) {
		plan_attribute(plan, "sync_max", "max");
		plan_attribute(plan, "sync_action", "idle");
	}
}

/* The kernel goes first, since a volume whose record is at its end starts in the new shape anyway. */
int plan_reshape_end(struct container_set *set, const struct array *array, bool goes_back, struct plan *plan,
		     struct error *err)
{
	AUTO(strings_free) string_list identities = container_set_identities(set);
	const uint32_t index = array->external.index;

	if (array->reshaping)
		return error_refuse(err, code_name(CODE_CANNOT_REVERT),
				    "an IMSM reshape cannot go back once it has begun");
	TRY(goes_back ? imsm_cancel_reshape(&set->container, index, err)
		      : imsm_end_reshape(&set->container, index, err));
	container_set_follow_rows(set, &identities);

	const struct volume *volume = container_volume(&set->container, index);

	begin(plan, array);
	if (goes_back)
		take_back_disks(set, volume, array, plan);
	if (volume->shape.level != array->shape.level)
		plan_attribute(plan, "level", "%s", level_name(volume->shape.level));
	plan_attribute(plan, "array_size", "%" PRIu64, volume->sectors / 2);
	plan_write_set(set, true, NO_TIME, plan);
	plan_reshape_record(set, volume, NULL, plan);
	return 0;
}

void plan_volume_release(const struct array *array, struct plan *plan)
{
	begin(plan, array);
	if (array->external.is_held && array->state != ARRAY_READ_ONLY)
		plan_volume_hold(array, false, plan);
}
