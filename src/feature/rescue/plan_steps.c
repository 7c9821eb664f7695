/* From a recovery to the steps that carry it out. */
#include "rescue/plan.h"

#include "base/units.h"
#include "model/container_set.h"
#include "plan/metadata.h"

/* Steps that stop the inactive arrays that hold its devices. Refuses if one that runs does. */
static int recovery_plan_release(const struct recovery *recovery, const device_list *devices,
				 const array_list *arrays, struct plan *plan, struct error *err)
{
	list_each (array, arrays)
		list_each (member, &recovery->members) {
			const struct disk *disk = &devices->items[member->source].disk;

			if (!array_member_on(array, disk))
				continue;
			/* Stopping an array that runs writes to its members, so that is the admin's to do. */
			if (array->state != ARRAY_INACTIVE)
				return with_hint(error_refuse(err, code_name(CODE_IN_USE),
							      "%s is a member of %s, which is running",
							      disk_label(disk).text, array->device),
						 err, "Stop it first: mdkeep stop %s", array->device);
			step_describe(plan_stop_node(plan, array->node), "Stop the inactive %s",
				      array->device);
			break;
		}
	return 0;
}

static bool is_outside_data(const struct super *super, uint64_t offset_bytes)
{
	return offset_bytes < BYTES(super->data_offset) ||
	       offset_bytes >= BYTES(super->data_offset + (super->used_sectors ?: super->data_sectors));
}

/* What took the superblock's place would take it again. A table where the data starts is the array's. */
static void erase_conflicts(const struct device *device, const struct super *super, struct plan *plan)
{
	const struct strbuf label = disk_label(&device->disk);

	list_each (content, &device->contents)
		if (content->kind == CONTENT_PARTITION_TABLE && !content->partition[0] && super->data_offset)
			step_describe(
				plan_write(plan, device, content->offset_bytes, NULL, content->length_bytes),
				"Erase the %s signature at byte %" PRIu64 " of %s", content->type,
				content->offset_bytes, label.text);
	list_each (found, &device->supers)
		if (found->super.version != super->version &&
		    is_outside_data(super, BYTES(found->super.super_offset)))
			step_describe(
				plan_write(plan, device, BYTES(found->super.super_offset), NULL, SUPER_BYTES),
				"Erase the %s superblock on %s", super_version_name(found->super.version),
				label.text);
}

/* All members carry the same bitmap, so if one has lost it, or its byte order changes, all get a new one. */
static bool needs_new_bitmap(const struct recovery *recovery)
{
	const struct super *first = &recovery->members.items[0].super;

	list_each (member, &recovery->members)
		if (member->origin > ORIGIN_REPAIRED ||
		    (member->origin == ORIGIN_REPAIRED && first->version == SUPER_0_90))
			return first->features & FEATURE_BITMAP;
	return false;
}

static int design_bitmap(const struct recovery *recovery, struct bitmap_header *bitmap, struct error *err)
{
	const struct super *tightest = &recovery->members.items[0].super;

	list_each (member, &recovery->members)
		if (bitmap_room(&member->super) < bitmap_room(tightest))
			tightest = &member->super;

	/* An ordinary one would hide that the members differ where nothing was ever written. */
	const bool is_lockless = list_any(member, &recovery->members, member->super.has_lockless_bitmap);

	return bitmap_design(tightest, &(struct bitmap_request){ .is_lockless = is_lockless }, bitmap, err);
}

static bool is_on_device(const struct super *super, const struct device *device)
{
	uint8_t block[SUPER_BYTES];

	super_encode(super, block);
	return list_any(found, &device->supers,
			found->super.version == super->version &&
				memcmp(found->super.raw, block, sizeof(block)) == 0);
}

int recovery_plan_writes(const struct recovery *recovery, const device_list *devices, struct plan *plan,
			 struct error *err)
{
	const bool renews_bitmap = needs_new_bitmap(recovery);
	struct bitmap_header bitmap;

	if (renews_bitmap)
		TRY(design_bitmap(recovery, &bitmap, err));
	list_each (member, &recovery->members) {
		const struct device *device = &devices->items[member->source];
		const struct super *super = &member->super;

		if (super_check_editable(super, err) < 0)
			return error_prefix(err, "%s", disk_label(&device->disk).text);
		if (member->origin > ORIGIN_REPAIRED)
			erase_conflicts(device, super, plan);
		if (renews_bitmap || member->origin > ORIGIN_REPAIRED)
			plan_write_metadata(plan, device, super, renews_bitmap ? &bitmap : NULL, true);
		else if (!is_on_device(super, device))
			step_describe(plan_write_super(plan, device, super), "Rewrite the superblock of %s",
				      disk_label(&device->disk).text);
	}
	return 0;
}

int recovery_check_committable(const struct recovery *recovery, struct error *err)
{
	const struct claim *first = recovery->members.items;

	if (first->origin != ORIGIN_VOLUME)
		return 0;
	return with_hint(
		error_refuse(err, "unsupported",
			     "%s is a firmware RAID volume, whose metadata a rescue does not rewrite",
			     super_title(&first->super).text),
		err,
		"Copy its data out of a trial. Or, if it needs no rescue, end the trial and run: mdkeep "
		"assemble %s",
		uuid_text(&first->super.uuid).text);
}

int recovery_plan_conversion(struct recovery *recovery, const struct recovery *original,
			     const device_list *devices, const device_list *overlays, struct plan *plan,
			     struct error *err)
{
	for (size_t i = 0; i < recovery->members.count && recovery->members.items[i].origin == ORIGIN_VOLUME;
	     i++) {
		struct super *super = &recovery->members.items[i].super;
		const struct device *overlay = &overlays->items[recovery->members.items[i].source];
		const struct found_container *found =
			devices->items[original->members.items[i].source].container;
		const struct extent signature = found_container_signature(found);
		const int own = found->copy.own_disk;

		plan_write(plan, overlay, BYTES(signature.start), NULL, (size_t)BYTES(signature.length));
		if (own == NO_DISK || !found->copy.disks.items[own].bad_blocks.count)
			continue;
		super->features |= FEATURE_BAD_BLOCKS;
		super->bad_log_offset = -LOG_BLOCK_SECTORS;
		super->bad_log_sectors = LOG_BLOCK_SECTORS;
		TRY(plan_write_bad_log(plan, overlay, super, &found->copy.disks.items[own].bad_blocks, err));
	}
	return 0;
}

void recovery_relabel(struct recovery *recovery, const char *name, const struct uuid *uuid)
{
	list_each (member, &recovery->members) {
		struct super *super = &member->super;

		/* A PPL or a journal is replayed only under the UUID with which it was written. */
		if (super_consistency(super) <= CONSISTENCY_BITMAP)
			super->uuid = *uuid;
		/* No other host sees an overlay, and beside another device UUID the owner's mark is void. */
		if (TAKE(super->is_shared))
			super->device_uuid.bytes[0] ^= 1;
		super->features &= ~(uint32_t)(FEATURE_BITMAP | FEATURE_CLUSTERED);
		super->bitmap_offset = 0;
		STRING_SET(super->name, name);
	}
}

static void stop_trials(const array_list *trials, struct plan *plan)
{
	list_each (trial, trials)
		step_describe(plan_stop_node(plan, trial->node),
			      "Stop the trial %s, and discard what was written to it", trial->device);
}

void plan_trial_end(const array_list *trials, struct plan *plan)
{
	plan_begin(plan, "rescue", "%s", trials->count ? "End the trial" : "No trial is running");
	stop_trials(trials, plan);
}

int plan_trial(const struct recovery *recovery, const device_list *devices, const array_list *arrays,
	       const array_list *trials, struct plan *plan, struct error *err)
{
	plan_begin(plan, "rescue", "Try plan %zu on overlays, writing nothing to its %zu device%s",
		   recovery->number, recovery->members.count, plural(recovery->members.count));
	plan->effect = EFFECT_NONE;
	stop_trials(trials, plan);
	TRY(recovery_plan_release(recovery, devices, arrays, plan, err));
	plan_action(plan, "start-trial");
	return 0;
}

int plan_commit(const struct recovery *recovery, const device_list *devices, const array_list *arrays,
		const array_list *trials, struct plan *plan, struct error *err)
{
	const struct super *super = &recovery->members.items[0].super;

	plan_begin(plan, "rescue", "Rescue %s: %s", super_title(super).text, recovery->title.text);
	plan->ref = (struct array_ref){ .uuid = super->uuid,
					.version = super->version,
					.level = super->shape.level };
	stop_trials(trials, plan);
	plan_action(plan, "remove-overlays");
	TRY(recovery_plan_release(recovery, devices, arrays, plan, err));
	TRY(recovery_plan_writes(recovery, devices, plan, err));
	finding_add(&plan->notes, "assemble", NULL, "Then the array is started from these %zu members.",
		    recovery->members.count);
	list_each (risk, &recovery->risks)
		finding_add(&plan->warnings, risk->code, risk->command, "%s", risk->message);
	if (plan->targets.count || recovery->needs_choice)
		plan_raise_risk(plan, RISK_DATA);
	return 0;
}
