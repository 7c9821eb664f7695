#include "scrub/model_inspection.h"

#include "verdict/risk.h"

#include "base/hash.h"

void extents_merge(extent_list *extents, size_t most)
{
	extents_sort(extents);
	for (uint64_t gap = 0; extents->count > 1 && (!gap || extents->count > most); gap = 2 * gap + 1) {
		struct extent *last = extents->items;

		list_each (next, extents) {
			if (next->start > last->start + last->length + gap)
				*++last = *next;
			else
				last->length = MAX(last->length, next->start + next->length - last->start);
		}
		extents->count = (size_t)(last + 1 - extents->items);
	}
}

void inspection_add_span(extent_list *extents, const struct array *array, uint64_t start, uint64_t length)
{
	const uint64_t chunk = array->shape.chunk_sectors, disks = shape_data_disks(&array->shape);

	if (!level_has_parity(array->shape.level)) {
		*list_add(extents) = (struct extent){ start, length };
	} else if (start % chunk + length > chunk) {
		const uint64_t first = round_down(start, chunk), end = round_up(start + length, chunk);

		*list_add(extents) = (struct extent){ first * disks, (end - first) * disks };
	} else {
		for (uint64_t i = 0; i < disks; i++)
			*list_add(extents) =
				(struct extent){ round_down(start, chunk) * disks + i * chunk + start % chunk,
						 length };
	}
}

void inspection_add_unlocated(extent_list *extents, const struct array *array,
			      const mismatch_range_list *ranges)
{
	list_each (range, ranges)
		if (!range->healed && !range->located)
			inspection_add_span(extents, array, range->start, range->length);
}

/* The list had so many entries before. */
static void merge_doubts(struct inspection *inspection, size_t count)
{
	if (inspection->doubtful.count > count)
		inspection->doubted = 0;
	extents_merge(&inspection->doubtful, INSPECTION_MOST_EXTENTS);
}

void inspection_date_doubts(struct inspection *inspection, int64_t now)
{
	inspection->doubted = inspection->doubtful.count ? inspection->doubted ?: now : 0;
}

static uint64_t unlocated_sectors(const struct scrub *scrub)
{
	AUTO(mismatch_ranges_free) mismatch_range_list known = scrub_known_findings(scrub);
	return list_sum(uint64_t, range, &known, range->healed || range->located ? 0 : range->sectors);
}

bool inspection_reshape_meets_loss(const struct array *array)
{
	const bool has_bad_blocks =
		list_any(member, &array->members, member_carries_data(member) && member->bad_blocks.count);

	return has_bad_blocks && array->reshaping && level_has_parity(array->shape.level) &&
	       array_redundancy(array, NULL) == 0;
}

/* The kernel moves what it cannot read as whatever its buffers hold. */
static void doubt_bad_rows(struct inspection *inspection, const struct array *array)
{
	list_each (member, &array->members)
		list_each (bad, &member->bad_blocks)
			if (member_carries_data(member) && bad->start >= member->data_offset &&
			    bad->start < member->data_offset + array->used_sectors)
				inspection_add_span(&inspection->doubtful, array,
						    bad->start - member->data_offset, bad->length);
}

/* A reshape reads the data as it is and makes all redundancy anew, so no later scrub can tell. */
void inspection_note_reshape(struct scrub *scrub, const struct array *array)
{
	if (!array->reshaping && scrub->geometry == scrub_geometry(array))
		return;

	AUTO(mismatch_ranges_free) mismatch_range_list known = scrub_known_findings(scrub);
	struct inspection *inspection = &scrub->inspection;
	const bool was_mirror = scrub->geometry == MIRROR_GEOMETRY || array->shape.level == LEVEL_RAID10;
	const size_t doubts = inspection->doubtful.count;

	if (inspection_reshape_meets_loss(array))
		doubt_bad_rows(inspection, array);
	list_each (extent, &inspection->exposed)
		*list_add(&inspection->doubtful) = *extent;
	list_each (range, &known) {
		if (was_mirror || range->healed || range->located)
			continue;
		if (scrub->geometry == scrub_geometry(array))
			inspection_add_span(&inspection->doubtful, array, range->start, range->length);
		else
			*list_add(&inspection->doubtful) = (struct extent){ 0, array->sectors };
	}
	merge_doubts(inspection, doubts);
	extents_free(&inspection->exposed);
	inspection->damage = (struct damage){ 0 };
	scrub_close_findings(scrub);
}

static bool writes_to_members(enum sync_action action)
{
	return action != SYNC_IDLE && action != SYNC_CHECK;
}

bool inspection_resync_is_in_doubt(const struct scrub *scrub, const struct array *array)
{
	return scrub->inspection.owes_resync && level_has_parity(array->shape.level) &&
	       !array->intent.is_first_sync &&
	       (risk_lacks_data_slot(array) || (array->last_action == SYNC_RECOVER && !array->needs_resync));
}

void inspection_note_resync(struct scrub *scrub, const struct array *array, bool has_ended_first,
			    const extent_list *unsynced)
{
	struct inspection *inspection = &scrub->inspection;
	const bool is_in_doubt = inspection_resync_is_in_doubt(scrub, array);

	if (is_in_doubt && (array->needs_resync || !has_ended_first)) {
		list_each (extent, unsynced)
			inspection_add_span(&inspection->doubtful, array, extent->start, extent->length);
		if (!unsynced->count)
			*list_add(&inspection->doubtful) = (struct extent){ 0, array->sectors };
		merge_doubts(inspection, 0);
	}
	inspection->owes_resync &= !is_in_doubt && risk_parity_is_stale(array);
}

void inspection_observe(struct scrub *scrub, const struct check_snapshot *snapshot)
{
	struct inspection *inspection = &scrub->inspection;
	const bool has_changed = snapshot->stamp != inspection->stamp || snapshot->degraded ||
				 writes_to_members(snapshot->action) ||
				 (snapshot->last_action != inspection->last_action &&
				  writes_to_members(snapshot->last_action));

	if (has_changed &&
	    (inspection->damage.mismatch_sectors || inspection->unreadable.count || unlocated_sectors(scrub)))
		inspection->disturbed = true;
	inspection->stamp = snapshot->stamp;
	inspection->last_action = snapshot->last_action;
}

static void doubt_unlocated(struct inspection *inspection, const struct array *array,
			    const mismatch_range_list *ranges)
{
	const size_t doubts = inspection->doubtful.count;

	inspection_add_unlocated(&inspection->doubtful, array, ranges);
	merge_doubts(inspection, doubts);
}

void inspection_note_new_pass(struct scrub *scrub, const struct array *array)
{
	struct inspection *inspection = &scrub->inspection;

	if (inspection->disturbed && writes_to_members(inspection->last_action) &&
	    level_has_parity(array->shape.level))
		doubt_unlocated(inspection, array, &scrub->findings);
}

/* No later inspection could locate them, so none is due for them. */
static void give_up_locating(struct inspection *inspection, const struct array *array,
			     mismatch_range_list *ranges)
{
	doubt_unlocated(inspection, array, ranges);
	list_each (range, ranges)
		range->located |= !range->healed;
}

void inspection_note_lost_copy(struct scrub *scrub, const struct array *array,
			       const struct check_snapshot *snapshot)
{
	/* The snapshot may be newer than the array. */
	if (level_has_parity(array->shape.level) || !snapshot->degraded ||
	    (shape_copies(&array->shape) > 2 && array_redundancy(array, NULL) > 0))
		return;
	give_up_locating(&scrub->inspection, array, &scrub->findings);
	give_up_locating(&scrub->inspection, array, &scrub->pass.findings);
}

static bool is_at_rest(const struct array *array, const struct check_snapshot *snapshot)
{
	return !snapshot->degraded && !array->reshaping && !writes_to_members(snapshot->action);
}

bool inspection_is_due(const struct scrub *scrub, const struct array *array,
		       const struct check_snapshot *snapshot)
{
	const struct inspection *inspection = &scrub->inspection;

	if (list_any(member, &array->members, member->hung))
		return false;
	return is_at_rest(array, snapshot) && snapshot->action != SYNC_CHECK && !array->needs_resync &&
	       (inspection->is_due || inspection->disturbed || unlocated_sectors(scrub) ||
		scrub_stray_sectors(scrub, snapshot));
}

static void mark_located(mismatch_range_list *ranges, const mismatch_range_list *read, bool is_clean)
{
	list_each (range, ranges) {
		/* A pass that is under way cuts the start off an earlier finding. */
		list_each (done, read)
			range->located |= range->start + range->length > done->start &&
					  range->start + range->length <= done->start + done->length;
		range->healed |= range->located && is_clean;
	}
}

static bool unreadables_have(const unreadable_list *list, const struct unreadable *wanted)
{
	return list_any(one, list, one->disk == wanted->disk && one->sector == wanted->sector);
}

static void add_unreadable(unreadable_list *list, const struct unreadable *unreadable)
{
	if (list->count < INSPECTION_MOST_EXTENTS && !unreadables_have(list, unreadable))
		*list_add(list) = *unreadable;
}

static void replace_extents(extent_list *extents, const extent_list *new)
{
	extents_free(extents);
	*extents = *new;
	list_detach(extents);
	extents_merge(extents, INSPECTION_MOST_EXTENTS);
}

static bool counts_repairs(const struct array *array)
{
	return array->shape.level == LEVEL_RAID1 &&
	       list_any(member, &array->members, member->checksum_errors.by_scrub);
}

bool inspection_apply(struct scrub *scrub, const struct array *array, const struct check_snapshot *snapshot,
		      const struct inspection_update *update)
{
	struct inspection *inspection = &scrub->inspection;
	struct damage damage = update->found.damage;

	if (update->stamp != snapshot->stamp || update->geometry != scrub->geometry ||
	    !is_at_rest(array, snapshot))
		return false;
	if (!update->is_complete && scrub_open_sectors(scrub) > unlocated_sectors(scrub))
		damage.harmless_sectors = MAX(damage.harmless_sectors, inspection->damage.harmless_sectors);
	inspection->damage = damage;
	inspection->blocks_hash = update->found.blocks_hash;
	inspection->is_due = inspection->disturbed = false;
	inspection->doubted = update->found.doubted;
	replace_extents(&inspection->exposed, &update->found.exposed);
	replace_extents(&inspection->doubtful, &update->found.doubtful);
	for (size_t i = inspection->unreadable.count; i--;)
		if (unreadables_have(&update->retried, &inspection->unreadable.items[i]))
			list_remove(&inspection->unreadable, i);
	list_each (unreadable, &update->found.unreadable)
		add_unreadable(&inspection->unreadable, unreadable);

	const bool is_clean = !damage.mismatch_sectors && !damage.harmless_sectors;

	/* A RAID1 counts each block that it repairs from another copy as a mismatch. */
	if (is_clean && counts_repairs(array) && scrub->history.count)
		scrub->history.items[scrub->history.count - 1].mismatch_sectors = 0;
	mark_located(&scrub->findings, &update->read, is_clean);
	mark_located(&scrub->pass.findings, &update->read, is_clean);
	if (snapshot->action != SYNC_CHECK)
		scrub_account_for(scrub, snapshot);
	return true;
}

void inspection_update_free(struct inspection_update *update)
{
	mismatch_ranges_free(&update->read);
	inspection_free(&update->found);
	list_clear(&update->retried);
}

/* Kernel names change from boot to boot. Without a serial number, the slot has to do. */
static uint64_t key_of(const struct member *member)
{
	const struct disk *disk = &member->disk;
	const struct strbuf facts =
		strbuf("%d %" PRIu64 " %s", member->slot, disk->start_sector, disk->serial);

	return hash_of(facts.text, strlen(facts.text));
}

const struct member *unreadable_member(const struct array *array, const struct unreadable *unreadable)
{
	return list_find(member, &array->members,
			 member_carries_data(member) && key_of(member) == unreadable->disk);
}

bool unreadables_hold(const unreadable_list *list, const struct member *member, uint64_t sector)
{
	const uint64_t key = key_of(member);

	return list_any(one, list, one->disk == key && sector - one->sector < one->sectors);
}

void unreadables_add(unreadable_list *list, const struct member *member, struct extent sectors)
{
	add_unreadable(list, &(struct unreadable){ key_of(member), sectors.start, (uint32_t)sectors.length,
						   member->disk.number });
}

void unreadables_add_logged(unreadable_list *list, const struct array *array, const struct failed_read *read)
{
	list_each (member, &array->members) {
		if (!member_carries_data(member) || !streq(disk_md_name(&member->disk), read->disk))
			continue;
		if (!read->counts_in_array)
			unreadables_add(list, member, (struct extent){ read->sector, GROUP_SECTORS });
		for (uint32_t index = 0;
		     read->counts_in_array && read->sector < scrub_span(array) && index < group_size(array);
		     index++) {
			const struct spot spot = group_spot(array, read->sector, index);

			if ((int)spot.slot == member->slot)
				unreadables_add(
					list, member,
					(struct extent){ member->data_offset + spot.sector, GROUP_SECTORS });
		}
	}
}

static bool is_marked_bad(const struct member *member, uint64_t sector)
{
	return list_any(bad, &member->bad_blocks, sector >= bad->start && sector < bad->start + bad->length);
}

void inspection_describe(const struct scrub *scrub, const struct check_snapshot *snapshot,
			 struct array *array)
{
	const struct inspection *inspection = &scrub->inspection;
	const uint64_t unlocated = scrub_stray_sectors(scrub, snapshot) ?: unlocated_sectors(scrub);
	struct damage *damage = &array->damage;
	uint64_t *count =
		level_has_parity(array->shape.level) ? &damage->mismatch_sectors : &damage->harmless_sectors;

	const int64_t owed_shift = damage->owed_shift;

	*damage = inspection->damage;
	damage->owed_shift = owed_shift;
	damage->doubtful_sectors = extents_sectors(&inspection->doubtful);
	damage->doubted = inspection->doubted;
	/* A later pass counts the known ones again. */
	*count = MAX(*count, unlocated);
	damage->has_suspect &= !unlocated;
	damage->is_healable &= !unlocated;
	damage->is_located = !unlocated && !(inspection->disturbed && damage->mismatch_sectors);
	damage->counts_repairs = counts_repairs(array) && damage->is_located && !damage->mismatch_sectors &&
				 !damage->harmless_sectors;
	list_each (member, &array->members) {
		if (member_needs_patrol(array, member))
			continue;
		member->uncorrected_reads = 0;
		extents_free(&member->unreadable);
		list_each (unreadable, &inspection->unreadable) {
			if (unreadable_member(array, unreadable) != member ||
			    (!member->disk.serial[0] && member->disk.number != unreadable->number) ||
			    is_marked_bad(member, unreadable->sector))
				continue;
			member->uncorrected_reads += unreadable->sectors;
			*list_add(&member->unreadable) =
				(struct extent){ unreadable->sector, unreadable->sectors };
		}
	}
}
