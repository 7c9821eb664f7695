/* Where metadata is silent, the data decides. */
#include "rescue/plan_parts.h"

#include "base/units.h"

/* Linux 3.14 and 5.4, between which a RAID0 was written in the alternate layout. */
#define ALTERNATE_FROM 1396137600
#define ALTERNATE_UNTIL 1574553600

static void seat(const claim_list *claims, bool is_new, struct seating *seating)
{
	const struct super *freshest = &claims->items[0].super;

	*seating = (struct seating){ .shape = is_new ? freshest->new_shape : freshest->shape,
				     .used_sectors = freshest->used_sectors };
	array_each (source, seating->sources)
		*source = NO_SOURCE;
	list_each (claim, claims) {
		const struct super *super = &claim->super;
		const uint16_t slot = super_role(super);

		if (slot >= seating->shape.disks || seating->sources[slot] != NO_SOURCE ||
		    (super->features & FEATURE_RECOVERY))
			continue;
		seating->sources[slot] = (int)claim->source;
		seating->offsets[slot] = is_new ? super->new_data_offset : super->data_offset;
		seating->sectors[slot] = super->data_sectors;
	}
	if (level_is_redundant(seating->shape.level))
		return;
	seating->used_sectors = freshest->data_sectors;
	for (uint32_t slot = 0; slot < seating->shape.disks; slot++)
		seating->sectors[slot] = seating->sectors[slot] ?: freshest->data_sectors;
}

static bool can_be_weighed(const struct super *super)
{
	return super_slots(super) <= MOST_SEATS && super->shape.level >= LEVEL_LINEAR;
}

/* In mid-reshape the seating points to the second one. */
static void seat_whole(const claim_list *claims, struct seating *seating, struct seating *moved)
{
	const struct super *super = &claims->items[0].super;
	const bool backwards =
		(super->features & FEATURE_BACKWARDS) || super->new_shape.disks < super->shape.disks;

	seat(claims, false, seating);
	if (super->features & FEATURE_RESHAPE) {
		seat(claims, true, moved);
		seating->other = moved;
		seating->other_start = backwards ? super->reshape_position : 0;
		seating->other_end = backwards ? UINT64_MAX : super->reshape_position;
	}
}

static struct evidence weigh(const struct rescue_facts *facts, const claim_list *claims)
{
	struct seating seating, moved;

	seat_whole(claims, &seating, &moved);
	return seating_weigh(&seating, facts->sampler);
}

struct age_gap way_compare_age(const struct rescue_facts *facts, const struct way *way,
			       const struct way *rival)
{
	struct seating ours[2], theirs[2];

	if (!way->is_weighed || !rival->is_weighed)
		return (struct age_gap){ 0 };
	seat_whole(&way->members, &ours[0], &ours[1]);
	seat_whole(&rival->members, &theirs[0], &theirs[1]);
	return seating_compare_age(ours, theirs, facts->sampler);
}

void way_weigh(const struct rescue_facts *facts, struct way *way)
{
	way->is_weighed = can_be_weighed(&way->members.items[0].super);
	if (way->is_weighed)
		way->evidence = weigh(facts, &way->members);
}

static struct claim *claim_of(const claim_list *claims, size_t source)
{
	list_each (claim, claims)
		if (claim->source == source)
			return claim;
	return NULL;
}

static bool slot_is_vacant(const claim_list *claims, uint32_t slot)
{
	list_each (claim, claims)
		if (super_role(&claim->super) == slot && !(claim->super.features & FEATURE_RECOVERY))
			return false;
	return true;
}

static bool is_stray(const struct rescue_facts *facts, const claim_list *claims, size_t source)
{
	const struct device *device = &facts->sampler->devices->items[source];
	const struct claim *claim = claim_of(claims, source);

	if (claim)
		return super_role(&claim->super) == ROLE_SPARE;
	list_each (other, claims)
		if (disks_overlap(claim_disk(facts, other), &device->disk))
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
	struct error ignored;

	*claim = (struct claim){ .source = source,
				 .origin = ORIGIN_PLACED,
				 .remark = phrase("only its data shows its slot") };

	const uint64_t sectors = claim_disk(facts, claim)->sectors;

	if (geometry_join(&peer->super, sectors, &claim->super, &ignored) < 0)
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
	const struct seating alone = { .shape = { LEVEL_RAID1, 0, 0, 1 },
				       .used_sectors = claim->super.data_sectors / 8 * 7,
				       .sources = { (int)claim->source },
				       .offsets = { claim->super.data_offset } };

	return seating_find_places(&alone, facts->sampler).count > 0;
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

/* A device must add structures or at least spoil none; one that nobody named, and that is no spare, must add.
 */
static bool earns_place(const struct evidence *with, const struct evidence *without, bool is_expected)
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

		if (earns_place(&evidence, without, facts->devices_are_named || claim_of(claims, source)))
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

static bool layout_matters(const struct way *way)
{
	const struct super *first = &way->members.items[0].super;
	struct seating seating;

	if (first->shape.level != LEVEL_RAID0 || (first->features & FEATURE_RAID0_LAYOUT) || !way->is_weighed)
		return false;
	seat(&way->members, false, &seating);
	return raid0_layout_matters(&first->shape, seating.sectors);
}

static void set_layout(const struct rescue_facts *facts, struct way *way, uint32_t layout)
{
	list_each (member, &way->members) {
		super_mark_guess(&member->super);
		member->super.features |= FEATURE_RAID0_LAYOUT;
		member->super.shape.layout = member->super.new_shape.layout = layout;
	}
	way->code = "raid0-layout";
	way->title = phrase("Start it in the %s layout", layout_name(LEVEL_RAID0, layout).text);
	finding_add(&way->risks, "raid0-layout", NULL,
		    "In the wrong layout, all past the smallest member reads back scrambled.%s",
		    way->members.items[0].super.version == SUPER_0_90
			    ? " Metadata 0.90 cannot record one: set the raid0 module's default_layout first."
			    : "");
	way_weigh(facts, way);
}

void ways_settle_raid0_layout(const struct rescue_facts *facts, way_list *ways)
{
	if (!ways->count || !layout_matters(&ways->items[ways->count - 1]))
		return;

	struct way *second = list_add(ways), *first = second - 1;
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
		const struct way swapped = *first;

		*first = *second;
		*second = swapped;
	}
	first->confidence = confidence;
	second->confidence = CONFIDENCE_LOW;
	first->needs_choice = second->needs_choice = true;
}
