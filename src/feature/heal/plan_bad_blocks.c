#include "heal/plan_bad_blocks.h"

#include "base/units.h"
#include "model/bad_blocks.h"
#include "plan/metadata.h"
#include "scrub/model_inspection.h"

#define MOST_NAMED 10

struct array array_from_member_set(const struct member_set *member_set, const char *name)
{
	const struct super *super = member_set->freshest;
	struct array array = {
		.uuid = super->uuid,
		.version = super->version,
		.shape = super->shape,
		.new_shape = super->new_shape,
		.reshaping = super->features & FEATURE_RESHAPE,
		.used_sectors = super->used_sectors,
		.consistency = super_consistency(super),
		.needs_resync = super->resync_offset != RESYNC_DONE,
	};

	STRING_SET(array.name, name);
	for (int slot = 0; slot < (int)super_slots(super); slot++) {
		const struct candidate *holder = member_set_slot_holder(member_set, slot);

		if (holder)
			*list_add(&array.members) =
				(struct member){ .disk = holder->device->disk,
						 .slot = slot,
						 .last_slot = slot,
						 .data_offset = holder->super->data_offset };
	}
	return array;
}

/* With an empty slot, a marked block also costs the data that would be computed from it. */
static void add_lost(const struct array *array, uint64_t position, uint64_t length, extent_list *lost)
{
	const struct array_map map = array_map_of(array);
	const uint32_t size = group_size(array);
	uint32_t good = 0;
	uint64_t sector;

	for (uint32_t index = 0; index < size; index++)
		good += !group_is_bad(array, position, length, index);
	if (good >= (level_has_parity(array->shape.level) ? shape_data_disks(&array->shape) : 1))
		return;
	for (uint32_t index = 0; index < size; index++)
		if (group_is_bad(array, position, length, index) &&
		    map_to_array(&map, group_spot(array, position, index), &sector) == SPOT_DATA)
			*list_add(lost) = (struct extent){ sector, length };
}

extent_list bad_blocks_lost(const struct array *array)
{
	AUTO(bad_ranges_free) bad_range_list ranges = bad_ranges_of(array);
	const uint64_t unit = level_has_parity(array->shape.level) ? GROUP_SECTORS : 1;
	extent_list lost = { 0 };

	list_each (range, &ranges) {
		const uint64_t start = round_down(range->position, unit);

		if (range->use == SPOT_DATA && !level_is_redundant(array->shape.level))
			*list_add(&lost) = (struct extent){ range->array_sector, range->length };
		else if (range->use != SPOT_UNUSED)
			add_lost(array, start, round_up(range->position + range->length, unit) - start,
				 &lost);
	}
	extents_merge(&lost, SIZE_MAX);
	return lost;
}

char *clearing_command(const struct array *array, bool accepts_loss)
{
	const struct strbuf uuid = uuid_text(&array->uuid);
	const struct strbuf clear = strbuf("mdkeep scrub bad-blocks %s --clear%s", uuid.text,
					   accepts_loss ? " --accept-loss" : "");

	if (!array->node[0])
		return xstrdup(clear.text);
	/* The array must come back even if some entries have to stay. */
	return xasprintf("mdkeep stop %s && %s; mdkeep assemble %s", array_word(array).text, clear.text,
			 uuid.text);
}

static void list_positions(struct clearing *clearing)
{
	AUTO(bad_ranges_free) bad_range_list ranges = bad_ranges_of(clearing->array);
	size_t count = 0;

	list_each (range, &ranges)
		for (uint64_t position = round_down(range->position, GROUP_SECTORS);
		     range->use != SPOT_UNUSED && position < range->position + range->length;
		     position += GROUP_SECTORS)
			*list_add(&clearing->positions) = position;
	list_sort(&clearing->positions, compare_u64);
	list_each (position, &clearing->positions)
		if (!count || *position != clearing->positions.items[count - 1])
			clearing->positions.items[count++] = *position;
	clearing->positions.count = MIN(count, CLEARING_MOST_BLOCKS);
	clearing->lost = count - clearing->positions.count;
}

/*
 * Some kernels rebuild no RAID10 with a hole, so that one cannot be made whole first. Its empty slots must be
 * on record: a member that is merely absent would come back as current, with other contents.
 */
static bool has_enough_members(const struct member_set *member_set)
{
	const struct super *super = member_set->freshest;

	if (super->shape.level != LEVEL_RAID10)
		return member_set_is_whole(member_set);
	for (uint32_t number = 0; number < super->role_count; number++)
		if (role_is_slot(super->roles[number]) &&
		    !member_set_slot_holder(member_set, super->roles[number]))
			return false;
	return member_set_redundancy(member_set) >= 0;
}

int clearing_begin(struct clearing *clearing, struct error *err)
{
	const struct array *array = clearing->array;
	const char *why = NULL;

	if (!level_is_redundant(array->shape.level))
		why = "it has no redundancy";
	else if (array->reshaping)
		why = "it is in mid-reshape";
	else if (!has_enough_members(clearing->member_set))
		why = "not all of its members are present and up to date";
	else if (array->needs_resync || array->consistency == CONSISTENCY_JOURNAL)
		why = array->needs_resync ? "it was not stopped cleanly" : "its journal may hold newer data";
	if (why)
		return with_hint(
			error_refuse(err, "unfit", "cannot clear the lists of %s: %s",
				     printable(array->name).text, why),
			err,
			array->consistency == CONSISTENCY_JOURNAL
				? "Start it, and replace the members that have entries: mdkeep assemble %s"
				: "Start it, and let it become whole and clean first: mdkeep assemble %s",
			uuid_text(&array->uuid).text);
	while (clearing->kept.count < array->shape.disks)
		*list_add(&clearing->kept) = (extent_list){ 0 };
	list_each (member, &array->members) {
		TRY(super_check_editable(member_set_slot_holder(clearing->member_set, member->slot)->super,
					 err));
		clearing->kept.items[member->slot] = member->bad_blocks;
		list_detach(&clearing->kept.items[member->slot]);
	}
	list_positions(clearing);
	return 0;
}

static void cut_out(extent_list *extents, uint64_t start, uint64_t end)
{
	AUTO(extents_free) extent_list before = TAKE(*extents);

	list_each (extent, &before) {
		const uint64_t extent_end = extent->start + extent->length;

		if (extent->start < start)
			*list_add(extents) =
				(struct extent){ extent->start, MIN(extent_end, start) - extent->start };
		if (extent_end > end)
			*list_add(extents) = (struct extent){ MAX(extent->start, end),
							      extent_end - MAX(extent->start, end) };
	}
}

/* Mirrors can have a good copy of each sector without having one of the whole block. */
static bool rebuild_by_sector(const struct array *array, uint64_t position, uint8_t *const *blocks,
			      const bool *unreadable)
{
	const uint32_t size = group_size(array);
	const uint64_t sectors = bad_row_sectors(array, position),
		       unit = level_has_parity(array->shape.level) ? sectors : 1;
	AUTO_FREE bool *doubted = xalloc(size, sizeof(*doubted));
	AUTO_FREE uint8_t **pieces = xalloc(size, sizeof(*pieces));
	bool is_whole = true;

	for (uint64_t at = 0; at < sectors; at += unit) {
		for (uint32_t index = 0; index < size; index++) {
			doubted[index] = unreadable[index] || group_is_bad(array, position + at, unit, index);
			pieces[index] = blocks[index] + BYTES(at);
		}
		is_whole &= group_rebuild(array, position + at, pieces, (size_t)BYTES(unit), doubted);
	}
	return is_whole;
}

/* Takes the data as it is, and makes the rest agree with it. */
static void make_agree(const struct array *array, uint64_t position, uint8_t *const *blocks, size_t length)
{
	if (level_has_parity(array->shape.level)) {
		const struct stripe stripe = group_stripe(array, position);

		parity_generate(&stripe, blocks, length, blocks[stripe.p_slot],
				stripe_has_q(&stripe) ? blocks[stripe.q_slot] : NULL);
		return;
	}

	const uint8_t *first = NULL;

	for (uint32_t index = 0; index < group_size(array); index++) {
		if (first)
			memcpy(blocks[index], first, length);
		else if (array_slot_holder(array, (int)group_spot(array, position, index).slot))
			first = blocks[index];
	}
}

void clearing_add(struct clearing *clearing, uint64_t position, uint8_t *const *blocks,
		  const bool *unreadable, struct plan *plan)
{
	const struct array *array = clearing->array;
	const uint32_t size = group_size(array);
	const uint64_t sectors = bad_row_sectors(array, position);
	bool has_unreadable = false, has_cleared = false;

	for (uint32_t index = 0; index < size; index++) {
		has_unreadable |= unreadable[index];
		if (unreadable[index])
			clearing->failing =
				array_slot_holder(array, (int)group_spot(array, position, index).slot);
	}

	const bool is_lost = !rebuild_by_sector(array, position, blocks, unreadable);

	clearing->unreadable += has_unreadable;
	if (is_lost && (has_unreadable || !clearing->accept_loss)) {
		clearing->lost += !has_unreadable;
		return;
	}
	if (is_lost)
		make_agree(array, position, blocks, (size_t)BYTES(sectors));
	for (uint32_t index = 0; index < size; index++) {
		const struct spot spot = group_spot(array, position, index);
		const struct candidate *holder = member_set_slot_holder(clearing->member_set, (int)spot.slot);

		if (!holder || unreadable[index] ||
		    (!is_lost && !group_is_bad(array, position, sectors, index)))
			continue;

		const uint64_t sector = holder->super->data_offset + spot.sector;

		plan_write(plan, holder->device, BYTES(sector), blocks[index], (size_t)BYTES(sectors));
		cut_out(&clearing->kept.items[spot.slot], sector, sector + sectors);
		has_cleared = true;
	}
	clearing->exposed += is_lost && has_cleared;
}

static int add_list(const struct clearing *clearing, const struct member *member, struct plan *plan,
		    struct error *err)
{
	const struct candidate *holder = member_set_slot_holder(clearing->member_set, member->slot);
	const extent_list *kept = &clearing->kept.items[member->slot];
	const uint64_t cleared = extents_sectors(&member->bad_blocks) - extents_sectors(kept);
	struct super super = *holder->super;

	if (!cleared)
		return 0;
	TRY(plan_write_bad_log(plan, holder->device, &super, kept, err));
	step_describe(&plan->steps.items[plan->steps.count - 1], "Take %s off the list of %s",
		      size_text(BYTES(cleared)).text, disk_label(&member->disk).text);
	if (!kept->count) {
		super.features &= ~(uint32_t)FEATURE_BAD_BLOCKS;
		plan_write_super(plan, holder->device, &super);
	}
	return 0;
}

static struct strbuf replace_command(const struct clearing *clearing)
{
	return strbuf("mdkeep replace %s %s NEW", uuid_text(&clearing->array->uuid).text,
		      shell_word(clearing->failing->disk.path).text);
}

static void warn_of_loss(const struct clearing *clearing, struct plan *plan)
{
	AUTO(extents_free) extent_list lost = bad_blocks_lost(clearing->array);

	finding_add(&plan->warnings, "data-lost", NULL,
		    "%zu block%s no good copy. Reading there fails now; afterwards it gives whatever "
		    "the disks hold, which may be old or wrong.",
		    clearing->exposed, clearing->exposed == 1 ? " has" : "s have");
	extents_merge(&lost, MOST_NAMED);
	list_each (extent, &lost)
		finding_add(&plan->notes, "lost-range", NULL,
			    "Data is lost within the %s from byte %" PRIu64 " of the array.",
			    size_text(BYTES(extent->length)).text, BYTES(extent->start));
}

int clearing_finish(struct clearing *clearing, struct plan *plan, struct error *err)
{
	const struct array *array = clearing->array;
	const struct strbuf name = printable(array->name);
	AUTO(bad_ranges_free) bad_range_list ranges = bad_ranges_of(array);

	if (plan->steps.count)
		step_describe(plan->steps.items, "Write %zu block%s anew, and read each back",
			      plan->steps.count, plural(plan->steps.count));
	/* Entries outside the data could only ever hit a later reshape, which would list them again. */
	list_each (range, &ranges)
		if (range->use == SPOT_UNUSED)
			cut_out(&clearing->kept.items[range->member->slot], range->member_sector,
				range->member_sector + range->length);
	list_each (member, &array->members)
		TRY(add_list(clearing, member, plan, err));
	if (!plan->steps.count && clearing->lost)
		return with_hint(error_refuse(err, code_name(CODE_NO_GOOD_COPY),
					      "what is listed on %s has no good copy; nothing was changed",
					      name.text),
				 err,
				 "Restore what lies there from a backup afterwards, and to clear it "
				 "regardless, add --accept-loss.");
	if (!plan->steps.count && clearing->unreadable)
		return with_hint(
			error_refuse(err, "unreadable",
				     "what is listed on %s really cannot be read; nothing was changed",
				     name.text),
			err, "Once the array runs, replace the disk: %s", replace_command(clearing).text);
	plan_begin(plan, "clear-bad-blocks",
		   plan->steps.count ? "Clear the bad-block lists of %s"
				     : "No member of %s has an entry in its bad-block list",
		   name.text);
	plan->ref.uuid = array->uuid;
	plan_raise_risk(plan, clearing->exposed ? RISK_DATA : RISK_NONE);
	if (clearing->exposed)
		warn_of_loss(clearing, plan);
	if (clearing->lost)
		finding_add(&plan->notes, code_name(CODE_NO_GOOD_COPY), NULL,
			    "%zu more stay listed: they have no good copy, or one run cannot take so many.",
			    clearing->lost);
	if (clearing->unreadable)
		finding_add(&plan->notes, "unreadable", replace_command(clearing).text,
			    "%zu stay listed because a disk really cannot read them. Replace it.",
			    clearing->unreadable);
	return 0;
}

void clearing_free(struct clearing *clearing)
{
	list_free(&clearing->kept, extents_free);
	list_clear(&clearing->positions);
}
