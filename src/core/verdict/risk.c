#include "verdict/risk.h"

#include "model/bad_blocks.h"
#include "model/replacement.h"

typedef LIST(dev_t) number_list;

struct slot {
	uint32_t strength; /* the fewest disks whose loss takes its data; 0 if it cannot be relied on now */
	bool is_readable;  /* throughout, bad-block list aside */
	number_list disks; /* the physical ones beneath it */
};

typedef LIST(struct slot) slot_list;

const char *data_state_name(enum data_state state)
{
	static const char *const names[] = {
		[DATA_INTACT] = "intact",           [DATA_DAMAGED] = "damaged", [DATA_DOUBTFUL] = "doubtful",
		[DATA_UNAVAILABLE] = "unavailable", [DATA_LOST] = "lost",
	};

	return names[state];
}

bool member_is_reliable(const struct member *member)
{
	return member_carries_data(member) && !member->hung && !member->uncorrected_reads &&
	       !member->smart.failing && !member->has_failed_elsewhere;
}

uint64_t risk_open_mismatches(const struct array *array)
{
	const struct damage *damage = &array->damage;

	return damage->has_suspect && !array_slot_holder(array, damage->suspect_slot)
		       ? 0
		       : damage->mismatch_sectors;
}

/* A first sync leaves nothing stale: ahead of it, md computes the parity of each write afresh. */
bool risk_parity_is_stale(const struct array *array)
{
	return level_has_parity(array->shape.level) && array->needs_resync && !array->intent.is_first_sync &&
	       array->consistency != CONSISTENCY_PPL;
}

static void slots_free(slot_list *slots)
{
	list_each (slot, slots)
		list_clear(&slot->disks);
	list_clear(slots);
}

static void numbers_free(number_list *numbers)
{
	list_clear(numbers);
}

static void add_disks_beneath(const struct array *array, const struct disk *disk, number_list *disks)
{
	for (uint32_t i = 0; i < disk_base_count(disk); i++) {
		const struct array *lower = array_lower(array, disk_base(disk, i));
		const bool is_known = list_any(known, disks, *known == disk_base(disk, i));

		if (!lower && !is_known)
			*list_add(disks) = disk_base(disk, i);
		for (size_t j = 0; lower && j < lower->members.count; j++)
			if (member_carries_data(&lower->members.items[j]))
				add_disks_beneath(lower, &lower->members.items[j].disk, disks);
	}
}

/* Wrong data and hung I/O show through any redundancy above them; what cannot be read need not. */
static void take_over(struct assessment *whole, const struct assessment *lower)
{
	if (lower->data != DATA_LOST)
		whole->data = MAX(whole->data, lower->data);
	whole->damaged_sectors += lower->damaged_sectors;
	whole->doubtful_sectors += lower->doubtful_sectors;
}

static slot_list slots_of(const struct array *array, const struct assessment *lowers)
{
	slot_list slots = { 0 };

	while (slots.count < MIN(array_slots(array), MAX_MEMBERS))
		(void)list_add(&slots);
	list_each (member, &array->members) {
		if (!member_carries_data(member) || !slots.items || (size_t)member->slot >= slots.count)
			continue;

		struct slot *slot = &slots.items[member->slot];
		uint32_t strength = disk_base_count(&member->disk) ? UINT32_MAX : 1;

		slot->is_readable = true;
		for (uint32_t i = 0; i < disk_base_count(&member->disk); i++) {
			const struct array *lower = array_lower(array, disk_base(&member->disk, i));
			const struct assessment *beneath =
				lower ? &lowers[lower - array->lowers.items] : NULL;

			strength = MIN(strength, beneath ? (uint32_t)beneath->redundancy + 1 : 1);
			slot->is_readable &= !beneath || beneath->data != DATA_LOST;
		}
		slot->strength = member_is_reliable(member) && slot->is_readable ? strength : 0;
		add_disks_beneath(array, &member->disk, &slot->disks);
	}
	return slots;
}

static int compare_numbers(const void *left, const void *right)
{
	return COMPARE(*(const dev_t *)left, *(const dev_t *)right);
}

/* How many of the slots each disk lies under, in rising order. */
static number_list disk_shares(number_list *disks)
{
	number_list shares = { 0 };

	list_sort(disks, compare_numbers);
	for (size_t i = 0; i < disks->count; i++) {
		if (!i || disks->items[i] != disks->items[i - 1])
			(void)list_add(&shares);
		shares.items[shares.count - 1]++;
	}
	list_sort(&shares, compare_numbers);
	return shares;
}

/*
 * The fewest disks whose loss leaves fewer than the needed number of the chosen slots. It is exact unless
 * slots that are arrays share disks; then it is a lower bound.
 */
static uint32_t disks_to_lose(const slot_list *slots, const bool *chosen, uint32_t needed)
{
	AUTO(numbers_free) number_list strengths = { 0 };
	AUTO(numbers_free) number_list disks = { 0 };

	list_each (slot, slots) {
		if (!chosen[slot - slots->items] || !slot->strength)
			continue;
		*list_add(&strengths) = slot->strength;
		list_each (disk, &slot->disks)
			*list_add(&disks) = *disk;
	}
	if (!strengths.count || strengths.count < needed)
		return 0;
	list_sort(&strengths, compare_numbers);

	AUTO(numbers_free) number_list shares = disk_shares(&disks);
	const size_t fatal = strengths.count - needed + 1;
	uint64_t count = 0, taken = 0;

	if (shares.count == disks.count) {
		for (size_t i = 0; i < fatal; i++)
			count += strengths.items[i];
		return (uint32_t)count;
	}
	for (; taken < fatal; count++)
		taken += count < shares.count ? shares.items[shares.count - 1 - count] : 1;
	return (uint32_t)MAX(count, strengths.items[fatal - 1]);
}

static uint32_t slots_needed(const struct shape *shape)
{
	return shape->level == LEVEL_RAID10 ? 1 : shape_data_disks(shape);
}

static uint32_t disks_to_lose_copies(const struct shape *shape, const slot_list *slots)
{
	const struct array_map map = { .shape = *shape, .used_sectors = shape->chunk_sectors };
	uint32_t fewest = UINT32_MAX;

	/* The slots of a chunk's copies repeat after as many chunks as there are disks. */
	for (uint64_t chunk = 0; chunk < shape->disks; chunk++) {
		bool chosen[MAX_MEMBERS] = { 0 };

		for (uint32_t copy = 0; copy < shape_copies(shape); copy++)
			chosen[map_to_member(&map, chunk * shape->chunk_sectors, copy).slot] = true;

		const uint32_t count = disks_to_lose(slots, chosen, 1);

		fewest = MIN(fewest, count);
	}
	return fewest;
}

static uint32_t disks_to_lose_shape(const struct shape *shape, const slot_list *slots)
{
	bool chosen[MAX_MEMBERS] = { 0 };

	if (shape_check(shape, IGNORED) < 0)
		return UINT32_MAX;
	if (shape->level == LEVEL_RAID10) {
		const struct raid10_layout layout = raid10_layout_decode(shape->layout);
		struct shape assumed = *shape;

		/* The kernel also fails an array that would be incomplete with its far copies in one set. */
		assumed.layout = layout.near | layout.far << 8;

		const uint32_t real = disks_to_lose_copies(shape, slots);
		const uint32_t accepted = layout.set_variant ? disks_to_lose_copies(&assumed, slots) : real;

		return MIN(real, accepted);
	}
	for (uint32_t slot = 0; slot < shape->disks; slot++)
		chosen[slot] = true;
	return disks_to_lose(slots, chosen, slots_needed(shape));
}

/* The stretches of positions that some member has marked bad, each with one set of such members. */
static extent_list marked_stretches(const struct array *array)
{
	AUTO(bad_ranges_free) bad_range_list ranges = bad_ranges_of(array);
	const uint64_t unit = bad_block_unit(array);
	extent_list stretches = { 0 };

	list_each (range, &ranges) {
		const uint64_t start = round_down(range->position, unit);

		if (range->use != SPOT_UNUSED)
			*list_add(&stretches) =
				(struct extent){ start,
						 round_up(range->position + range->length, unit) - start };
	}
	extents_sort(&stretches);
	return stretches;
}

/* Adds what has no good copy to the lost sectors, and gives the fewest disks whose loss would take more. */
static uint32_t weigh_marked(const struct array *array, const slot_list *slots, uint64_t *lost_sectors)
{
	AUTO(extents_free) extent_list stretches = marked_stretches(array);
	const bool has_parity = level_has_parity(array->shape.level);
	const uint32_t needed = slots_needed(&array->shape);
	uint32_t fewest = UINT32_MAX;
	uint64_t counted = 0;

	list_each (stretch, &stretches) {
		const uint64_t start = MAX(stretch->start, counted), end = stretch->start + stretch->length;
		const struct stripe stripe =
			has_parity ? group_stripe(array, stretch->start) : (struct stripe){ 0 };
		bool good[MAX_MEMBERS] = { 0 };
		uint32_t good_count = 0, bad_data = 0;

		if (start >= end)
			continue;
		counted = end;
		for (uint32_t index = 0; index < group_size(array); index++) {
			const uint32_t slot = group_spot(array, start, index).slot;

			good[slot] = !group_is_bad(array, start, end - start, index);
			good_count += good[slot];
			bad_data += has_parity && !good[slot] && stripe_holds_data(&stripe, slot);
		}
		if (good_count < needed)
			*lost_sectors += (end - start) * (has_parity ? bad_data : 1);

		const uint32_t count = disks_to_lose(slots, good, needed);

		fewest = MIN(fewest, count);
	}
	return fewest;
}

static uint32_t weigh_bad_blocks(const struct array *array, const slot_list *slots, uint64_t *lost_sectors)
{
	AUTO(array_free) struct array marked = array_with_unreadable_listed(array);

	return weigh_marked(&marked, slots, lost_sectors);
}

/* Of an array with no second copy. */
static uint64_t unreadable_data(const struct array *array)
{
	if (!list_any(member, &array->members, member->unreadable.count))
		return 0;

	AUTO(array_free) struct array marked = array_with_unreadable_listed(array);
	AUTO(bad_ranges_free) bad_range_list ranges = bad_ranges_of(&marked);

	return list_sum(uint64_t, range, &ranges, range->has_good_copy ? 0 : range->length);
}

/* Whether the array has all its data without the members that are marked. */
static bool does_without(const struct array *array, const bool *is_bad_slot)
{
	bool good[MAX_MEMBERS] = { 0 };
	bool are_all_good = true;

	list_each (member, &array->members) {
		if (!member_carries_data(member) || member->slot >= MAX_MEMBERS)
			continue;
		good[member->slot] = !is_bad_slot[member->slot];
		are_all_good &= good[member->slot];
	}
	return are_all_good || shapes_redundancy(&array->shape, &array->new_shape, good) >= 0;
}

/* In mid-reshape, what lies in a bad block is not known. */
static bool has_unplaced_errors(const struct array *array, const struct member *member)
{
	return member_carries_data(member) && member->slot < MAX_MEMBERS &&
	       (member->uncorrected_reads || (array->reshaping && member->bad_blocks.count) ||
		member_may_lack_writes(array, member));
}

bool risk_needs_failing(const struct array *array, const struct member *member)
{
	return member_may_lack_writes(array, member) && others_cover(array, member) &&
	       !member->is_irreplaceable && !risk_has_unplaced_loss(array) && !risk_open_mismatches(array) &&
	       !array->needs_resync;
}

bool risk_has_unplaced_loss(const struct array *array)
{
	bool is_bad[MAX_MEMBERS] = { 0 };

	list_each (member, &array->members)
		if (has_unplaced_errors(array, member))
			is_bad[member->slot] = true;
	return !does_without(array, is_bad);
}

static bool is_readable_throughout(const struct array *array, const slot_list *slots)
{
	bool is_bad[MAX_MEMBERS] = { 0 };

	list_each (slot, slots)
		is_bad[slot - slots->items] = !slot->is_readable;
	return does_without(array, is_bad);
}

bool risk_lacks_data_slot(const struct array *array)
{
	for (uint32_t slot = 0; slot < array->shape.disks; slot++)
		if (!array_slot_holder(array, (int)slot) && !slot_is_only_parity(&array->shape, slot))
			return true;
	return false;
}

static void weigh_damage(const struct array *array, struct assessment *assessment)
{
	const uint64_t mismatches = risk_open_mismatches(array);
	enum data_state data = DATA_INTACT;

	*(array_redundancy(array, NULL) > 0 ? &assessment->damaged_sectors : &assessment->doubtful_sectors) +=
		mismatches;
	assessment->doubtful_sectors += array->damage.doubtful_sectors;
	list_each (member, &array->members)
		assessment->damaged_sectors += array->damage.owed_shift ? member_bad_sectors(member) : 0;
	if (assessment->damaged_sectors ||
	    list_any(member, &array->members, member_may_lack_writes(array, member)))
		data = DATA_DAMAGED;
	if (assessment->doubtful_sectors || (risk_parity_is_stale(array) && risk_lacks_data_slot(array)) ||
	    risk_has_unplaced_loss(array))
		data = DATA_DOUBTFUL;
	list_each (member, &array->members)
		if (member->hung && member->slot != NO_SLOT && member->state <= MEMBER_REBUILDING)
			data = DATA_UNAVAILABLE;
	if (array->blockage)
		data = DATA_UNAVAILABLE;
	assessment->data = MAX(assessment->data, assessment->lost_sectors ? DATA_LOST : data);
}

static int redundancy_of(const struct array *array, slot_list *slots, uint32_t among_bad_blocks)
{
	if (array->needs_resync && level_is_redundant(array->shape.level))
		return 0;
	list_each (member, &array->members)
		if (has_unplaced_errors(array, member) && (size_t)member->slot < slots->count)
			slots->items[member->slot].strength = 0;

	const uint32_t old = disks_to_lose_shape(&array->shape, slots);
	const uint32_t new = array->reshaping ? disks_to_lose_shape(&array->new_shape, slots) : old;
	const uint32_t fewest = MIN(MIN(old, new), among_bad_blocks);

	return fewest ? (int)fewest - 1 : 0;
}

/* A container has the worst of its volumes. One that a person may just have stopped does not count. */
static struct assessment assess_container(const struct array *container)
{
	struct assessment worst = { 0 };

	list_each (volume, &container->volumes) {
		const struct assessment own = risk_assess(volume);

		worst.redundancy = volume == container->volumes.items ? own.redundancy
								      : MIN(worst.redundancy, own.redundancy);
		worst.data = MAX(worst.data, own.data);
		worst.has_failed |= own.has_failed;
		worst.lost_sectors += own.lost_sectors;
		worst.damaged_sectors += own.damaged_sectors;
		worst.doubtful_sectors += own.doubtful_sectors;
	}
	if (list_any(volume, &container->external.stopped, volume->missing_slots || !volume->has_enough)) {
		worst.data = MAX(worst.data, DATA_UNAVAILABLE);
		worst.redundancy = 0;
	}
	return worst;
}

struct assessment risk_assess(const struct array *array)
{
	const struct assessment failed = { DATA_LOST, .has_failed = true, .lost_sectors = array->sectors };

	if (array_is_container(array))
		return assess_container(array);
	if (array->state == ARRAY_INACTIVE)
		return (struct assessment){ .data = DATA_UNAVAILABLE };
	if (array->broken || array_redundancy(array, NULL) < 0)
		return failed;

	AUTO_FREE struct assessment *lowers = xalloc(array->lowers.count + 1, sizeof(*lowers));
	struct assessment assessment = { 0 };
	uint64_t lost_beneath = 0;
	bool has_failed_beneath = false;

	list_each (lower, &array->lowers) {
		struct assessment *beneath = &lowers[lower - array->lowers.items];

		*beneath = risk_assess(lower);
		if (!array_rests_on(array, lower))
			continue;
		take_over(&assessment, beneath);
		lost_beneath += beneath->lost_sectors;
		has_failed_beneath |= beneath->has_failed;
	}

	AUTO(slots_free) slot_list slots = slots_of(array, lowers);

	if (!is_readable_throughout(array, &slots)) {
		if (has_failed_beneath)
			return failed;
		assessment.lost_sectors = lost_beneath;
	}

	const uint32_t among_bad_blocks = level_is_redundant(array->shape.level)
						  ? weigh_bad_blocks(array, &slots, &assessment.lost_sectors)
						  : UINT32_MAX;

	if (!level_is_redundant(array->shape.level))
		assessment.lost_sectors += unreadable_data(array);
	weigh_damage(array, &assessment);
	if (assessment.data == DATA_INTACT)
		assessment.redundancy = redundancy_of(array, &slots, among_bad_blocks);
	return assessment;
}
