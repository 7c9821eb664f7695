#include "container/plan_reshape.h"

#include "base/units.h"
#include "container/plan_change.h"
#include "model/placement.h"

static const struct device *slot_device(const struct container_set *set, const struct volume *volume,
					uint32_t slot)
{
	return volume_slot_device(set, &volume->slots.items[slot]);
}

static void write_shared(struct plan *plan, const struct device *device, uint64_t offset, const uint8_t *data,
			 size_t length)
{
	plan_write(plan, device, offset, data, length);
	plan->targets.items[plan_target(plan, device)].shared = true;
}

void plan_reshape_record(const struct container_set *set, const struct volume *volume,
			 const struct imsm_record *record, struct plan *plan)
{
	uint8_t block[4 * KIB];

	for (uint32_t slot = 0; slot < volume->slots.count; slot++) {
		const struct device *device = slot_device(set, volume, slot);

		if (device && (!record || imsm_slot_keeps_record(slot)))
			write_shared(plan, device,
				     imsm_record_block(&set->container, volume->slots.items[slot].disk,
						       record, block),
				     block, set->container.block_bytes);
	}
}

static bool is_absent(const struct container_set *set, const struct volume_slot *slot)
{
	return slot->state != SLOT_FAILED && !container_set_device(set, slot->disk);
}

/* A disk that misses the writes of the catching up must not count if it comes back. */
static void record_absences(const struct volume_facts *facts, struct plan *plan)
{
	struct container_set draft = *facts->set;

	if (facts->has_monitor || !list_any(slot, &facts->volume->slots, is_absent(facts->set, slot)))
		return;
	draft.container = container_copy(&facts->set->container);
	list_each (slot, &facts->volume->slots)
		if (is_absent(facts->set, slot))
			container_mark_failed(&draft.container, slot->disk, true);
	plan_write_set(&draft, true, 0, plan);
	container_free(&draft.container);
}

static void write_unit(const struct volume_facts *facts, uint64_t unit, uint64_t sector, struct plan *plan)
{
	const struct unit_reshape *units = &facts->catch_up->units;
	const uint8_t *members = facts->catch_up->members.items[unit - units->record.unit];

	for (uint32_t slot = 0; slot < facts->volume->slots.count; slot++)
		if (slot_device(facts->set, facts->volume, slot))
			write_shared(plan, slot_device(facts->set, facts->volume, slot), BYTES(sector),
				     members + slot * unit_stride(units), unit_bytes(units, unit));
}

/* It takes the same steps as a running reshape, so a crash among them is like any other. */
static void catch_up(const struct volume_facts *facts, struct plan *plan)
{
	const struct unit_reshape *units = &facts->catch_up->units;
	const size_t first = plan->steps.count, count = facts->catch_up->members.count;
	struct imsm_record record = units->record;

	/* Its two disks may differ. */
	plan_reshape_record(facts->set, facts->volume, &record, plan);
	while (record.unit < units->record.unit + count) {
		if (!record.is_in_copy_area && unit_safe_limit(units, record.unit) <= record.unit) {
			write_unit(facts, record.unit, record.copy_area, plan);
			record.is_in_copy_area = true;
			plan_reshape_record(facts->set, facts->volume, &record, plan);
		}
		write_unit(facts, record.unit, units->data_offset + unit_work(units, record.unit), plan);
		record.unit++;
		record.is_in_copy_area = false;
		plan_reshape_record(facts->set, facts->volume, &record, plan);
	}
	if (count)
		step_describe(
			&plan->steps.items[first], "Finish moving the %s at which its reshape was cut short",
			size_text(BYTES(unit_range(units, units->record.unit, record.unit).length)).text);
}

static void run_midway(const struct container_set *set, const struct volume *volume,
		       const struct unit_reshape *units, uint64_t unit, enum start_mode mode,
		       struct plan *plan)
{
	const struct shape *to = &units->reshape.to;
	struct volume running = *volume;

	running.shape = units->reshape.from;
	if (running.shape.level == LEVEL_RAID4)
		running.resync_offset = RESYNC_DONE;
	plan->ref.level = running.shape.level;
	plan_add(plan, STEP_PREPARE);
	plan_volume_shape(&running, plan);
	plan_attribute(plan, "reshape_position", "%" PRIu64, unit_range(units, 0, unit).length);
	plan_attribute(plan, "chunk_size", "%" PRIu64, BYTES(to->chunk_sectors));
	plan_attribute(plan, "layout", "%" PRIu32, to->layout);
	plan_attribute(plan, "raid_disks", "%" PRIu32, to->disks);
	for (uint32_t slot = 0; slot < volume->slots.count; slot++) {
		const struct device *device = slot_device(set, volume, slot);

		if (!device)
			continue;

		struct placement placement = placement_in_volume(&set->container, volume, slot);

		if (units_fill_slot(volume, slot))
			placement.recovery_offset = unit_work(units, unit);
		step_describe(plan_place(plan, device, &placement), "Attach %s in slot %" PRIu32,
			      disk_label(&device->disk).text, slot);
	}
	plan_start(plan, mode);
}

int plan_run_reshaping(const struct volume_facts *facts, const struct volume *running, enum start_mode mode,
		       struct plan *plan, struct error *err)
{
	const struct unit_reshape *units = &facts->catch_up->units;
	const uint64_t unit = units->record.unit + facts->catch_up->members.count;
	struct volume whole = *running;

	if (mode == START_READ_ONLY && facts->catch_up->members.count)
		return with_hint(error_refuse(err, code_name(CODE_NEEDS_WRITING),
					      "%s was cut short in a reshape, and cannot be read until a "
					      "little more has moved",
					      printable(running->name).text),
				 err,
				 "Assemble it without --read-only, or read it through overlays: mdkeep "
				 "rescue %s --try",
				 uuid_text(&running->uuid).text);
	if (mode != START_READ_ONLY) {
		record_absences(facts, plan);
		if (units_have_begun(units))
			catch_up(facts, plan);
	}
	plan->effect = EFFECT_BEGUN;
	if (unit && unit < units->count) {
		run_midway(facts->set, running, units, unit, mode, plan);
		return 0;
	}
	if (unit) {
		whole.shape = running->new_shape;
		whole.sectors = imsm_of(&facts->set->container)->volumes.items[running->index].sectors;
	}
	whole.slots.count = whole.shape.disks;
	plan->ref.level = whole.shape.level;
	plan_run_volume(facts->set, &whole, mode, plan);
	return 0;
}
