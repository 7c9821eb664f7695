#include "grow/plan_stage.h"

#include "base/units.h"
#include "grow/plan.h"
#include "plan/metadata.h"
#include "tune/model.h"

static void set_member(struct plan *plan, const struct member *member, const char *attribute, uint64_t value)
{
	plan_attribute(plan, phrase("dev-%s/%s", member->disk.name, attribute).text, "%" PRIu64, value);
}

static void freeze(const struct array *array, struct plan *plan)
{
	if (level_is_redundant(array->shape.level))
		plan_attribute(plan, "sync_action", "frozen");
}

bool stage_drops_member(const struct stance *stance, const struct stage *stage, const struct member *member)
{
	if (!member_has_data_area(member))
		return false;
	if (member->slot == NO_SLOT)
		return stage->kind == STAGE_LEVEL && stage->move.to.level == LEVEL_RAID0;
	return stage_drops_slot(stance, stage, (uint32_t)member->slot);
}

/* Spares go first, or they would start to rebuild. */
static void drop_members(const struct stage *stage, const struct stage_facts *facts, struct plan *plan)
{
	const struct array *array = facts->survey->array;

	list_each (member, &array->members)
		if (member->slot == NO_SLOT &&
		    (member_is_out(member) || stage_drops_member(facts->stance, stage, member)))
			plan_detach(plan, member);
	list_each (member, &array->members)
		if (member->slot != NO_SLOT &&
		    (member->disk.gone || stage_drops_member(facts->stance, stage, member)))
			plan_detach(plan, member);
}

static void change_level(const struct stage *stage, const struct stage_facts *facts, struct plan *plan)
{
	const struct array *array = facts->survey->array;
	const enum level level = stage->move.to.level;

	freeze(array, plan);
	if (level == LEVEL_RAID0) {
		/* RAID0 uses all that each member is said to have, and the kernel copes with one zone only.
		 */
		list_each (member, &array->members)
			if (member_carries_data(member) && !level_has_parity(array->shape.level) &&
			    !stage_drops_member(facts->stance, stage, member) && array->version != SUPER_0_90)
				set_member(plan, member, "size", BYTES(array->used_sectors) / KIB);
		drop_members(stage, facts, plan);
		/* RAID0 has no sync_action, so a freeze could not be lifted afterwards. */
		plan_attribute(plan, "sync_action", "idle");
	}
	plan_attribute(plan, "level", "%s", level_name(level));
}

static void set_chunk_and_layout(const struct move *move, const struct shape *shape, struct plan *plan)
{
	if (move->from.chunk_sectors != move->to.chunk_sectors)
		plan_attribute(plan, "chunk_size", "%" PRIu64, BYTES(shape->chunk_sectors));
	if (move->from.layout != move->to.layout && shape->level != LEVEL_RAID4)
		plan_attribute(plan, "layout", "%" PRIu32, shape->layout);
}

uint64_t stripes_for_reshape(uint64_t chunk_sectors)
{
	return MIN(4 * BYTES(chunk_sectors) / (4 * KIB), KERNEL_MOST_STRIPES);
}

static void enlarge_stripe_cache(const struct move *move, const struct stage_facts *facts, struct plan *plan)
{
	const uint64_t needed = stripes_for_reshape(move_unit(move));

	if (level_has_parity(move->to.level) && needed > MAX(facts->survey->stripe_cache, 1))
		plan_attribute(plan, "stripe_cache_size", "%" PRIu64, MAX(needed, DEFAULT_STRIPES));
}

/* Tells the kernel of space on a device that it does not yet count as the member's. */
static void claim_space(const struct survey *survey, uint64_t needed, struct plan *plan)
{
	list_each (member, &survey->array->members) {
		const struct super super = survey_super(survey, member);

		if (member_has_data_area(member) && member->data_sectors < needed)
			set_member(plan, member, "size",
				   BYTES(room_of_member(&super, member->disk.sectors)) / KIB);
	}
}

static void resize(const struct stage *stage, const struct stage_facts *facts, struct plan *plan)
{
	const struct array *array = facts->survey->array;
	const uint64_t sectors = stage->move.used_sectors;

	freeze(array, plan);
	/* The kernel counts the size of a faulty member too. */
	list_each (member, &array->members)
		if (member_is_out(member))
			plan_detach(plan, member);
	claim_space(facts->survey, sectors, plan);
	plan_attribute(plan, "array_size", "default");
	plan_attribute(plan, "component_size", "%" PRIu64, BYTES(sectors) / KIB);
	if (facts->goal->assume_clean && sectors > array->used_sectors)
		plan_attribute(plan, "resync_start", "none");
}

/* The kernel would do this itself, but in the moment in which it sends reads to the wrong place. */
static void seat_spares(const struct move *move, const struct array *array, struct plan *plan)
{
	uint32_t slot = move->from.disks;

	if (!level_has_parity(move->to.level) || array_empty_slots(array))
		return;
	list_each (member, &array->members)
		if (member->state == MEMBER_SPARE && !member->disk.gone && slot < move->to.disks)
			set_member(plan, member, "slot", slot++);
}

static void reshape(const struct stage *stage, const struct stage_facts *facts, struct plan *plan)
{
	const struct array *array = facts->survey->array;
	const struct move *move = &stage->move;
	const uint64_t sectors = shape_array_sectors(&move->to, move->used_sectors);

	freeze(array, plan);
	enlarge_stripe_cache(move, facts, plan);
	if (sectors < shape_array_sectors(&move->from, move->used_sectors))
		plan_attribute(plan, "array_size", "%" PRIu64, BYTES(MIN(sectors, array->sectors)) / KIB);
	else
		plan_attribute(plan, "array_size", "default");
	if (array->version != SUPER_0_90) {
		if (move->backwards && move->shift)
			claim_space(facts->survey, move->used_sectors + move->shift, plan);
		plan_attribute(plan, "reshape_direction", move->backwards ? "backwards" : "forwards");
		list_each (member, &array->members)
			if (member_has_data_area(member))
				set_member(plan, member, "new_offset",
					   member->data_offset +
						   (move->backwards ? move->shift : -move->shift));
	}
	set_chunk_and_layout(move, &move->to, plan);
	if (move->to.disks != move->from.disks)
		plan_attribute(plan, "raid_disks", "%" PRIu32, move->to.disks);
	seat_spares(move, array, plan);
	plan_attribute(plan, "sync_min", "0");
	if (level_has_parity(move->to.level))
		plan_attribute(plan, "sync_max", "%" PRIu64, move_safe_limit(move, 0));
	else
		plan_attribute(plan, "sync_max", reshape_needs_restart(&move->from, &move->to) ? "0" : "max");
}

void plan_unstage(const struct stage *stage, const struct array *array, struct plan *plan)
{
	const struct move *move = &stage->move;

	list_each (member, &array->members) {
		set_member(plan, member, "new_offset", member->data_offset);
		if (member->state == MEMBER_SPARE)
			plan_attribute(plan, phrase("dev-%s/slot", member->disk.name).text, "none");
	}
	set_chunk_and_layout(move, &move->from, plan);
	/* Writing the old count does nothing, but one that is refused clears the change. */
	if (move->to.disks != move->from.disks && level_has_parity(move->to.level))
		plan_attribute(plan, "raid_disks", "1");
	plan_attribute(plan, "reshape_direction", "forwards");
	plan_attribute(plan, "sync_max", "max");
	plan_attribute(plan, "array_size", "default");
}

static int append(const struct stage_facts *facts, struct plan *plan, struct error *err)
{
	const struct device *device = facts->survey->waiting->items;
	const uint32_t slot = facts->stance->shape.disks;
	const struct overwrite agreed = { .wipe = true };
	struct super peer = *facts->survey->peer, super;

	TRY(super_check_editable(&peer, err));
	peer.used_sectors = 0;
	TRY(geometry_join(&peer, device->disk.sectors, &super, err));
	super.used_sectors = facts->survey->peer->used_sectors;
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
	const struct array *array = facts->survey->array;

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
		plan_attribute(plan, "raid_disks", "%" PRIu32, stage->move.to.disks);
		return 0;
	case STAGE_RELABEL:
		freeze(array, plan);
		enlarge_stripe_cache(&stage->move, facts, plan);
		set_chunk_and_layout(&stage->move, &stage->move.to, plan);
		return 0;
	case STAGE_RESIZE:
		resize(stage, facts, plan);
		return 0;
	case STAGE_RESHAPE:
		reshape(stage, facts, plan);
		return 0;
	default:
		return 0;
	}
}
