/* Turning the bitmap, the PPL and the journal of a running array on and off. */
#include "grow/plan_stage.h"

#include "base/units.h"
#include "member/plan.h"

#define BLOCK 8
#define RESERVED_0_90 128
#define LARGEST_BITMAP 256
#define SMALLEST_PPL 64

/* What is free on every member: next to the superblock, and on the far side of the bad-block log. */
static void find_gaps(const struct member_facts *members, struct gap *near, struct gap *far)
{
	const bool is_at_end = members->array->version == SUPER_1_0;

	*near = *far = is_at_end ? (struct gap){ INT16_MIN, 0 } : (struct gap){ BLOCK, INT16_MAX };
	list_each (member, &members->array->members) {
		const struct super super = member_facts_super(members, member);
		const int64_t log = super.bad_log_offset, log_end = log + MAX(super.bad_log_sectors, BLOCK);
		const int64_t data = (int64_t)(super.data_offset - super.super_offset);

		if (!member_has_data_area(member))
			continue;
		if (super.version == SUPER_0_90) {
			near->end = far->end = RESERVED_0_90;
		} else if (is_at_end) {
			far->start = MAX(far->start, data + (int64_t)round_up(super.data_sectors, BLOCK));
			far->end = MIN(far->end, log);
			near->start = MAX(MAX(near->start, far->start), log < 0 ? log_end : INT16_MIN);
		} else {
			far->end = MIN(far->end, data - data % BLOCK);
			far->start = MAX(far->start, log ? log_end : 0);
			near->end = MIN(MIN(near->end, far->end), log ?: INT16_MAX);
		}
	}
}

/* The gap next to the superblock is where mdadm has it, and takes no headroom from a reshape. */
static int find_place(const struct member_facts *members, int64_t least, int64_t most, struct gap *place,
		      struct error *err)
{
	struct gap near, far;

	find_gaps(members, &near, &far);
	*place = near.end - near.start >= least ? near : far;
	if (place->end - place->start < least)
		return error_refuse(err, code_name(CODE_NO_ROOM),
				    "the members have no room for it beside their superblocks");
	if (place->start < 0)
		place->start = MAX(place->start, place->end - most);
	else
		place->end = MIN(place->end, place->start + most);
	return 0;
}

static int write_beside_super(const struct member_facts *members, const struct member *member, int64_t offset,
			      const void *data, size_t length, struct plan *plan, struct error *err)
{
	const struct device *device = member_facts_device(members, member);

	if (!device)
		return with_hint(error_refuse(err, "unreadable",
					      "the superblock of %s is not where it belongs",
					      disk_label(&member->disk).text),
				 err, "If the device has grown, use the new space first: --size max");
	plan_write(plan, device, BYTES(member_facts_super(members, member).super_offset + (uint64_t)offset),
		   data, length);
	plan->targets.items[plan_target(plan, device)].shared = true;
	return 0;
}

/* All dirty, as it knows nothing of what an absent member has missed. */
static int write_bitmaps(const struct member_facts *members, const struct bitmap_request *request,
			 struct gap place, struct plan *plan, struct error *err)
{
	struct super super = *members->peer;
	struct bitmap_header header;

	/* The designer takes the bad-block log for the end of the room. */
	super.features |= FEATURE_BITMAP;
	super.bitmap_offset = (int32_t)place.start;
	super.bad_log_offset = (int32_t)place.end;
	TRY(bitmap_design(&super, request, &header, err));

	const size_t length = bitmap_area_bytes(&header);
	AUTO_FREE uint8_t *area = xalloc(1, length);

	bitmap_build(&header, true, area);
	list_each (member, &members->array->members)
		if (member_has_data_area(member))
			TRY(write_beside_super(
				members, member, place.start, area,
				(size_t)MIN(length, BYTES((uint64_t)(place.end - place.start))), plan, err));
	return 0;
}

static int bitmap_on(const struct stage_facts *facts, struct plan *plan, struct error *err)
{
	const struct member_facts *members = facts->members;
	const struct bitmap_request *request = &facts->goal->bitmap;
	const struct super *peer = members->peer;
	const uint32_t wanted =
		MIN(MAX(request->nodes, 1) * bitmap_sectors_within(&peer->shape, peer->used_sectors,
								   request->chunk_bytes, LARGEST_BITMAP),
		    LARGEST_BITMAP);
	struct gap place;

	if (find_place(members, wanted, LARGEST_BITMAP, &place, err) < 0)
		TRY(find_place(members, BLOCK, LARGEST_BITMAP, &place, err));
	TRY(write_bitmaps(members, request, place, plan, err));
	if (members->lacks_bitmap_location && peer->version == SUPER_0_90) {
		plan_attribute(plan, "bitmap/location", BITMAP_AT_DEFAULT);
		return 0;
	}
	/* A small bitmap that comes and goes leaves the attribute behind. */
	if (members->lacks_bitmap_location) {
		TRY(write_bitmaps(members, &(struct bitmap_request){ 0 },
				  (struct gap){ DEFAULT_BITMAP_SECTOR, BLOCK }, plan, err));
		plan_attribute(plan, "bitmap/location", BITMAP_AT_DEFAULT);
		plan_attribute(plan, "bitmap/location", "none");
	}
	plan_attribute(plan, "bitmap/location", "%+" PRId64, place.start);
	return 0;
}

static int ppl_on(const struct stage_facts *facts, struct plan *plan, struct error *err)
{
	const struct member_facts *members = facts->members;
	struct gap place;

	if (find_place(members, PPL_SECTORS, PPL_SECTORS, &place, err) < 0)
		TRY(find_place(members, SMALLEST_PPL, PPL_SECTORS, &place, err));

	const size_t length = (size_t)BYTES((uint64_t)(place.end - place.start));
	AUTO_FREE uint8_t *area = xalloc(1, length);

	ppl_build_empty(members->peer, area);
	list_each (member, &members->array->members) {
		if (!member_has_data_area(member))
			continue;
		TRY(write_beside_super(members, member, place.start, area, length, plan, err));
		plan_member_number(plan, &member->disk, "ppl_sector",
				   member_facts_super(members, member).super_offset + (uint64_t)place.start);
		plan_member_number(plan, &member->disk, "ppl_size", (uint64_t)(place.end - place.start));
	}
	plan_attribute(plan, "consistency_policy", "ppl");
	return 0;
}

int plan_log_on(enum consistency consistency, const struct stage_facts *facts, struct plan *plan,
		struct error *err)
{
	TRY(super_check_editable(facts->members->peer, err));
	if (facts->members->array->frozen)
		plan_attribute(plan, "sync_action", "idle");
	return consistency == CONSISTENCY_PPL ? ppl_on(facts, plan, err) : bitmap_on(facts, plan, err);
}

void plan_log_off(const struct array *array, struct plan *plan)
{
	if (array->frozen)
		plan_attribute(plan, "sync_action", "idle");
	if (array->consistency == CONSISTENCY_BITMAP) {
		plan_attribute(plan, "bitmap/location", "none");
		return;
	}
	list_each (member, &array->members) {
		/* Leaving write-back puts all that the journal holds on the members. */
		if (member->state == MEMBER_JOURNAL && !member->disk.gone)
			plan_attribute(plan, "journal_mode", "write-through");
		if (array->consistency == CONSISTENCY_JOURNAL &&
		    (member->state == MEMBER_JOURNAL || member_is_out(member)))
			plan_detach(plan, member);
	}
	plan_attribute(plan, "consistency_policy", "resync");
}
