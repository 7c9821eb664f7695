#include "grow/plan_stage.h"

#include "base/units.h"
#include "grow/plan.h"
#include "plan/metadata.h"

static void freeze(const struct array *array, struct plan *plan)
{
	if (level_is_redundant(array->shape.level))
		plan_attribute(plan, "sync_action", "frozen");
}

bool stage_drops_member(const struct grow_point *point, const struct stage *stage,
			const struct member *member)
{
	if (!member_has_data_area(member))
		return false;
	if (member->slot == NO_SLOT)
		return stage->kind == STAGE_LEVEL && stage->reshape.to.level == LEVEL_RAID0;
	return stage_drops_slot(point, stage, (uint32_t)member->slot);
}

/* Spares go first, or they would start to rebuild. */
static void drop_members(const struct stage *stage, const struct stage_facts *facts, struct plan *plan)
{
	const struct array *array = facts->members->array;

	list_each (member, &array->members)
		if (member->slot == NO_SLOT &&
		    (member_is_out(member) || stage_drops_member(facts->point, stage, member)))
			plan_detach(plan, member);
	list_each (member, &array->members)
		if (member->slot != NO_SLOT &&
		    (member->disk.gone || stage_drops_member(facts->point, stage, member)))
			plan_detach(plan, member);
}

static void change_level(const struct stage *stage, const struct stage_facts *facts, struct plan *plan)
{
	const struct array *array = facts->members->array;
	const enum level level = stage->reshape.to.level;

	freeze(array, plan);
	if (level == LEVEL_RAID0) {
		/* RAID0 uses the whole stated size of each member, and only one zone works. */
		list_each (member, &array->members)
			if (member_carries_data(member) && !level_has_parity(array->shape.level) &&
			    !stage_drops_member(facts->point, stage, member) && array->version != SUPER_0_90)
				plan_member_number(plan, &member->disk, "size",
						   BYTES(array->used_sectors) / KIB);
		drop_members(stage, facts, plan);
		/* RAID0 has no sync_action, so a freeze could not be lifted afterwards. */
		plan_attribute(plan, "sync_action", "idle");
	}
	plan_attribute(plan, "level", "%s", level_name(level));
}

static void set_chunk_and_layout(const struct reshape *reshape, const struct shape *shape, struct plan *plan)
{
	if (reshape->from.chunk_sectors != reshape->to.chunk_sectors)
		plan_attribute(plan, "chunk_size", "%" PRIu64, BYTES(shape->chunk_sectors));
	if (reshape->from.layout != reshape->to.layout && shape->level != LEVEL_RAID4)
		plan_attribute(plan, "layout", "%" PRIu32, shape->layout);
}

uint64_t stripes_for_reshape(uint64_t chunk_sectors)
{
	return MIN(4 * BYTES(chunk_sectors) / (4 * KIB), KERNEL_MOST_STRIPES);
}

static void enlarge_stripe_cache(const struct reshape *reshape, const struct stage_facts *facts,
				 struct plan *plan)
{
	const uint64_t needed = stripes_for_reshape(reshape_unit(reshape));

	if (level_has_parity(reshape->to.level) && needed > MAX(facts->members->stripe_cache, 1))
		plan_attribute(plan, "stripe_cache_size", "%" PRIu64, MAX(needed, DEFAULT_STRIPES));
}

/* Tells the kernel of space on a device that it does not yet count as the member's. */
static void claim_space(const struct member_facts *members, uint64_t needed, struct plan *plan)
{
	list_each (member, &members->array->members) {
		const struct super super = member_facts_super(members, member);

		if (member_has_data_area(member) && member->data_sectors < needed)
			plan_member_number(plan, &member->disk, "size",
					   BYTES(headroom_of_member(&super, member->disk.sectors)) / KIB);
	}
}

static void resize(const struct stage *stage, const struct stage_facts *facts, struct plan *plan)
{
	const struct array *array = facts->members->array;
	const uint64_t sectors = stage->reshape.used_sectors;

	freeze(array, plan);
	/* The kernel counts the size of a faulty member too. */
	list_each (member, &array->members)
		if (member_is_out(member))
			plan_detach(plan, member);
	claim_space(facts->members, sectors, plan);
	plan_attribute(plan, "array_size", "default");
	plan_attribute(plan, "component_size", "%" PRIu64, BYTES(sectors) / KIB);
	if (facts->goal->assume_clean && sectors > array->used_sectors)
		plan_attribute(plan, "resync_start", "none");
}

/* The kernel would do this itself, but in the moment in which it sends reads to the wrong place. */
static void slot_spares(const struct reshape *reshape, const struct array *array, struct plan *plan)
{
	uint32_t slot = reshape->from.disks;

	if (!level_has_parity(reshape->to.level) || array_empty_slots(array))
		return;
	list_each (member, &array->members)
		if (member->state == MEMBER_SPARE && !member->disk.gone && slot < reshape->to.disks)
			plan_member_number(plan, &member->disk, "slot", slot++);
}

static void reshape(const struct stage *stage, const struct stage_facts *facts, struct plan *plan)
{
	const struct array *array = facts->members->array;
	const struct reshape *reshape = &stage->reshape;
	const uint64_t sectors = shape_array_sectors(&reshape->to, reshape->used_sectors);

	freeze(array, plan);
	enlarge_stripe_cache(reshape, facts, plan);
	if (sectors < shape_array_sectors(&reshape->from, reshape->used_sectors))
		plan_attribute(plan, "array_size", "%" PRIu64, BYTES(MIN(sectors, array->sectors)) / KIB);
	else
		plan_attribute(plan, "array_size", "default");
	if (array->version != SUPER_0_90) {
		if (reshape->backwards && reshape->shift)
			claim_space(facts->members, reshape->used_sectors + reshape->shift, plan);
		plan_attribute(plan, "reshape_direction", reshape->backwards ? "backwards" : "forwards");
		list_each (member, &array->members)
			if (member_has_data_area(member))
				plan_member_number(plan, &member->disk, "new_offset",
						   member->data_offset + (reshape->backwards
										  ? reshape->shift
										  : -reshape->shift));
	}
	set_chunk_and_layout(reshape, &reshape->to, plan);
	if (reshape->to.disks != reshape->from.disks)
		plan_attribute(plan, "raid_disks", "%" PRIu32, reshape->to.disks);
	slot_spares(reshape, array, plan);
	plan_attribute(plan, "sync_min", "0");
	if (level_has_parity(reshape->to.level))
		plan_attribute(plan, "sync_max", "%" PRIu64, reshape_safe_limit(reshape, 0));
	else
		plan_attribute(plan, "sync_max",
			       reshape_needs_restart(&reshape->from, &reshape->to) ? "0" : "max");
}

void plan_unstage(const struct stage *stage, const struct array *array, struct plan *plan)
{
	const struct reshape *reshape = &stage->reshape;

	list_each (member, &array->members) {
		plan_member_number(plan, &member->disk, "new_offset", member->data_offset);
		if (member->state == MEMBER_SPARE)
			plan_attribute(plan, strbuf("dev-%s/slot", disk_md_name(&member->disk)).text, "none");
	}
	set_chunk_and_layout(reshape, &reshape->from, plan);
	/* Writing the old count does nothing, but one that is refused clears the change. */
	if (reshape->to.disks != reshape->from.disks && level_has_parity(reshape->to.level))
		plan_attribute(plan, "raid_disks", "1");
	plan_attribute(plan, "reshape_direction", "forwards");
	plan_attribute(plan, "sync_max", "max");
	plan_attribute(plan, "array_size", "default");
}

static int append(const struct stage_facts *facts, struct plan *plan, struct error *err)
{
	const struct device *device = facts->members->waiting->items;
	const uint32_t slot = facts->point->shape.disks;
	const struct overwrite agreed = { .wipe = true };
	struct super peer = *facts->members->peer, super;

	TRY(super_check_editable(&peer, err));
	peer.used_sectors = 0;
	TRY(geometry_join(&peer, device->disk.sectors, &super, err));
	super.used_sectors = facts->members->peer->used_sectors;
	super.events = peer.events;
	super.number = slot;
	super.device_uuid = super.version == SUPER_0_90 ? (struct uuid){ 0 } : facts->random;
	super.shape.disks = super.new_shape.disks = slot + 1;
	if (!super_set_role(&super, slot, (uint16_t)slot))
		return error_refuse(err, "too-many-members", "its superblock has no room for another member");
	contents_erase(plan, device, &agreed, &super);
	plan_write_metadata(plan, device, &super, NULL, false);
	plan_attach(plan, device, 0);
	/* Linear has no thread to write the superblocks, but the kernel writes them when a flag is set. */
	plan_member_state(plan, &device->disk, "-writemostly");
	return 0;
}

int plan_stage(const struct stage *stage, const struct stage_facts *facts, struct plan *plan,
	       struct error *err)
{
	const struct array *array = facts->members->array;

	plan_about(plan, array);
	plan_begin(plan, "grow", "%s: %s", printable(array->name).text, stage_text(stage).text);
	switch (stage->kind) {
	case STAGE_LOG_OFF:
		plan_log_off(array, plan);
		return 0;
	case STAGE_LOG_ON:
		return plan_log_on(stage->consistency, facts, plan, err);
	case STAGE_APPEND:
		return append(facts, plan, err);
	case STAGE_LEVEL:
		change_level(stage, facts, plan);
		return 0;
	case STAGE_SLOTS:
		freeze(array, plan);
		drop_members(stage, facts, plan);
		plan_attribute(plan, "raid_disks", "%" PRIu32, stage->reshape.to.disks);
		return 0;
	case STAGE_RELABEL:
		freeze(array, plan);
		enlarge_stripe_cache(&stage->reshape, facts, plan);
		set_chunk_and_layout(&stage->reshape, &stage->reshape.to, plan);
		return 0;
	case STAGE_RESIZE:
		resize(stage, facts, plan);
		return 0;
	case STAGE_RESHAPE:
		reshape(stage, facts, plan);
		plan_add(plan, STEP_RESHAPE);
		return 0;
	default:
		return 0;
	}
}
