/* Where metadata is silent, the data decides. */
#include "rescue/plan_parts.h"

/* Linux 3.14 and 5.4, between which a RAID0 was written in the alternate layout. */
#define ALTERNATE_FROM 1396137600
#define ALTERNATE_UNTIL 1574553600

static void slot_of(const claim_list *claims, bool is_new, struct slot_order *slot_order)
{
	const struct super *freshest = &claims->items[0].super;

	*slot_order = (struct slot_order){ .shape = is_new ? freshest->new_shape : freshest->shape,
					   .used_sectors = freshest->used_sectors };
	array_each (source, slot_order->sources)
		*source = NO_SOURCE;
	list_each (claim, claims) {
		const struct super *super = &claim->super;
		const uint16_t slot = super_role(super);

		if (slot >= slot_order->shape.disks || slot_order->sources[slot] != NO_SOURCE ||
		    (super->features & FEATURE_RECOVERY))
			continue;
		slot_order->sources[slot] = (int)claim->source;
		slot_order->offsets[slot] = is_new ? super->new_data_offset : super->data_offset;
		slot_order->sectors[slot] = super->data_sectors;
	}
	if (level_is_redundant(slot_order->shape.level))
		return;
	slot_order->used_sectors = freshest->data_sectors;
	for (uint32_t slot = 0; slot < slot_order->shape.disks; slot++)
		slot_order->sectors[slot] = slot_order->sectors[slot] ?: freshest->data_sectors;
}

static bool can_be_weighed(const struct super *super)
{
	return super_slots(super) <= MOST_SLOTS && super->shape.level >= LEVEL_LINEAR;
}

/* In mid-reshape the slot order points to the second one. */
static void place_whole(const claim_list *claims, struct slot_order *slot_order, struct slot_order *moved)
{
	const struct super *super = &claims->items[0].super;
	const bool backwards =
		(super->features & FEATURE_BACKWARDS) || super->new_shape.disks < super->shape.disks;

	slot_of(claims, false, slot_order);
	if (super->features & FEATURE_RESHAPE) {
		slot_of(claims, true, moved);
		slot_order->other = moved;
		slot_order->other_start = backwards ? super->reshape_position : 0;
		slot_order->other_end = backwards ? UINT64_MAX : super->reshape_position;
	}
}

static struct evidence weigh(const struct rescue_facts *facts, const claim_list *claims)
{
	struct slot_order slot_order, moved;

	place_whole(claims, &slot_order, &moved);
	return slot_order_weigh(&slot_order, facts->sampler);
}

struct age_gap recovery_compare_age(const struct rescue_facts *facts, const struct recovery *recovery,
				    const struct recovery *rival)
{
	struct slot_order ours[2], theirs[2];

	if (!recovery->is_weighed || !rival->is_weighed)
		return (struct age_gap){ 0 };
	place_whole(&recovery->members, &ours[0], &ours[1]);
	place_whole(&rival->members, &theirs[0], &theirs[1]);
	return slot_order_compare_age(ours, theirs, facts->sampler);
}

void recovery_weigh(const struct rescue_facts *facts, struct recovery *recovery)
{
	recovery->is_weighed = can_be_weighed(&recovery->members.items[0].super);
	if (recovery->is_weighed)
		recovery->evidence = weigh(facts, &recovery->members);
}

static struct claim *claim_of(const claim_list *claims, size_t source)
{
	return list_find(claim, claims, claim->source == source);
}

static bool slot_is_vacant(const claim_list *claims, uint32_t slot)
{
	return !list_any(claim, claims,
			 super_role(&claim->super) == slot && !(claim->super.features & FEATURE_RECOVERY));
}

static bool is_stray(const struct rescue_facts *facts, const claim_list *claims, size_t source)
{
	const struct device *device = &facts->sampler->devices->items[source];
	const struct claim *claim = claim_of(claims, source);

	if (claim)
		return super_role(&claim->super) == ROLE_SPARE;
	if (list_any(other, claims, disks_overlap(claim_disk(facts, other), &device->disk)))
		return false;
	return !device->read_error && !device_super(device, NULL);
}

/* As fresh as the last superblock that saw its slot filled, which is all that is known of when it left. */
static void give_slot(const claim_list *claims, uint32_t slot, struct super *super)
{
	const struct super *freshest = &claims->items[0].super;

	for (uint32_t number = 0; number < freshest->role_count; number++)
		if (freshest->roles[number] == slot) {
			super->number = number;
			super->events = freshest->events;
			return;
		}
	for (const struct claim *claim = claims->items; claim < claims->items + claims->count; claim++) {
		if (claim->origin != ORIGIN_PLACED && super_role(&claim->super) != ROLE_SPARE &&
		    super_slot_filled(&claim->super, slot))
			super->events =
				MAX(super->events, MIN(claim->super.events + 1, freshest->events - 1));
		super->number = MAX(super->number, claim->super.number + 1);
	}
	if (super->version == SUPER_0_90)
		super->number = slot;
	super_set_role(super, super->number, (uint16_t)slot);
}

static bool make_claim(const struct rescue_facts *facts, const claim_list *claims, size_t source,
		       uint32_t slot, struct claim *claim)
{
	const struct claim *peer = claims->items;

	*claim = (struct claim){ .source = source,
				 .origin = ORIGIN_PLACED,
				 .remark = strbuf("only its data shows its slot") };

	const uint64_t sectors = claim_disk(facts, claim)->sectors;

	if (geometry_join(&peer->super, sectors, &claim->super, IGNORED) < 0)
		return false;
	if (sectors == claim_disk(facts, peer)->sectors)
		claim->super.data_sectors = peer->super.data_sectors;
	if (peer->super.version != SUPER_0_90) {
		claim->super.device_uuid = facts->fresh_uuid;
		claim->super.device_uuid.bytes[0] ^= (uint8_t)(slot + 1);
	}
	give_slot(claims, slot, &claim->super);
	return super_role(&claim->super) == slot;
}

/* A blank device would seem to fit wherever the array holds zeros. */
static bool holds_data(const struct rescue_facts *facts, const struct claim *claim)
{
	const struct slot_order alone = { .shape = { LEVEL_RAID1, 0, 0, 1 },
					  .used_sectors = claim->super.data_sectors / 8 * 7,
					  .sources = { (int)claim->source },
					  .offsets = { claim->super.data_offset } };

	return slot_order_find_places(&alone, facts->sampler).count > 0;
}

static void put_claim(claim_list *claims, const struct claim *claim)
{
	*(claim_of(claims, claim->source) ?: list_add(claims)) = *claim;
}

struct fit {
	size_t source;
	uint32_t slot;
	int score;
	unsigned continuity;
};

typedef LIST(struct fit) fit_list;

static int score_of(const struct evidence *evidence)
{
	return evidence_balance(evidence) + (int)evidence->agreed;
}

static int compare_fits(const void *left, const void *right)
{
	const struct fit *a = left, *b = right;

	return COMPARE(b->score, a->score) ?: COMPARE(b->continuity, a->continuity) ?: COMPARE(a->slot, b->slot) ?: COMPARE(a->source, b->source);
}

/* A device must contradict no structure; one that nobody named, and that is no spare, must add some. */
static bool fits_evidence(const struct evidence *with, const struct evidence *without, bool is_expected)
{
	return with->found >= without->found + CLEAR_LEAD ||
	       with->agreed >= without->agreed + CLEAR_LEAD + with->disagreed ||
	       (is_expected && with->missed <= without->missed);
}

static void list_fits(const struct rescue_facts *facts, const claim_list *claims, size_t source,
		      const struct evidence *without, fit_list *fits)
{
	for (uint32_t slot = 0; slot < super_slots(&claims->items[0].super); slot++) {
		struct claim claim;

		if (!slot_is_vacant(claims, slot) || !make_claim(facts, claims, source, slot, &claim) ||
		    !holds_data(facts, &claim))
			continue;

		AUTO(claims_free) claim_list with = claims_copy(claims);

		put_claim(&with, &claim);

		const struct evidence evidence = weigh(facts, &with);

		if (fits_evidence(&evidence, without, facts->devices_are_named || claim_of(claims, source)))
			*list_add(fits) =
				(struct fit){ source, slot, score_of(&evidence), evidence.continuity };
	}
}

static bool place_best_stray(const struct rescue_facts *facts, claim_list *claims)
{
	const struct evidence without = weigh(facts, claims);
	fit_list fits = { 0 };
	struct claim claim;

	for (size_t source = 0; source < facts->sampler->devices->count; source++)
		if (is_stray(facts, claims, source))
			list_fits(facts, claims, source, &without, &fits);
	if (!fits.count)
		return false;
	list_sort(&fits, compare_fits);

	const struct fit best = fits.items[0];

	make_claim(facts, claims, best.source, best.slot, &claim);
	list_each (fit, &fits)
		claim.is_doubtful |= (fit->source == best.source) != (fit->slot == best.slot) &&
				     best.score - fit->score < CLEAR_LEAD;
	put_claim(claims, &claim);
	list_clear(&fits);
	return true;
}

bool claims_place_strays(const struct rescue_facts *facts, claim_list *claims)
{
	const struct super *freshest = &claims->items[0].super;
	bool placed = false;

	if (!can_be_weighed(freshest) || !role_is_slot(super_role(freshest)))
		return false;
	while (place_best_stray(facts, claims))
		placed = true;
	return placed;
}

static bool layout_matters(const struct recovery *recovery)
{
	const struct super *first = &recovery->members.items[0].super;
	struct slot_order slot_order;

	if (first->shape.level != LEVEL_RAID0 || (first->features & FEATURE_RAID0_LAYOUT) ||
	    !recovery->is_weighed)
		return false;
	slot_of(&recovery->members, false, &slot_order);
	return raid0_layout_matters(&first->shape, slot_order.sectors);
}

static void set_layout(const struct rescue_facts *facts, struct recovery *recovery, uint32_t layout)
{
	list_each (member, &recovery->members) {
		super_mark_guess(&member->super);
		member->super.features |= FEATURE_RAID0_LAYOUT;
		member->super.shape.layout = member->super.new_shape.layout = layout;
	}
	recovery->code = "raid0-layout";
	recovery->title = strbuf("Start it in the %s layout", layout_name(LEVEL_RAID0, layout).text);
	finding_add(&recovery->risks, "raid0-layout", NULL,
		    "In the wrong layout, all past the smallest member reads back scrambled.%s",
		    recovery->members.items[0].super.version == SUPER_0_90
			    ? " Metadata 0.90 cannot record one: set the raid0 module's default_layout first."
			    : "");
	recovery_weigh(facts, recovery);
}

void recoveries_settle_raid0_layout(const struct rescue_facts *facts, recovery_list *recoveries)
{
	if (!recoveries->count || !layout_matters(&recoveries->items[recoveries->count - 1]))
		return;

	struct recovery *second = list_add(recoveries), *first = second - 1;
	const struct super *super = &first->members.items[0].super;
	const bool is_alternate = super->shape.layout == RAID0_LAYOUT_ALTERNATE ||
				  (super->shape.layout != RAID0_LAYOUT_ORIGINAL &&
				   super->created > ALTERNATE_FROM && super->created < ALTERNATE_UNTIL);

	second->members = claims_copy(&first->members);
	set_layout(facts, first, is_alternate ? RAID0_LAYOUT_ALTERNATE : RAID0_LAYOUT_ORIGINAL);
	set_layout(facts, second, is_alternate ? RAID0_LAYOUT_ORIGINAL : RAID0_LAYOUT_ALTERNATE);

	const int lead = score_of(&first->evidence) - score_of(&second->evidence);
	const enum confidence confidence = MIN(first->confidence, abs(lead) >= CLEAR_LEAD ? CONFIDENCE_HIGH
								  : lead                  ? CONFIDENCE_MEDIUM
											  : CONFIDENCE_LOW);

	if ((lead ?: (int)(first->evidence.continuity - second->evidence.continuity) / 20) < 0) {
		const struct recovery swapped = *first;

		*first = *second;
		*second = swapped;
	}
	first->confidence = confidence;
	second->confidence = CONFIDENCE_LOW;
	first->needs_choice = second->needs_choice = true;
}
