#include "mdmon/model.h"

#include "model/placement.h"

enum kernel_state kernel_state_parse(const char *word)
{
	static const struct {
		const char *word;
		enum kernel_state state;
	} states[] = {
		{ "inactive", KERNEL_STOPPED },
		{ "clear", KERNEL_STOPPED },
		{ "readonly", KERNEL_READ_ONLY },
		{ "read-auto", KERNEL_READ_AUTO },
		{ "clean", KERNEL_CLEAN },
		{ "broken", KERNEL_CLEAN },
		{ "active-idle", KERNEL_ACTIVE_IDLE },
		{ "write-pending", KERNEL_WRITE_PENDING },
	};

	array_each (known, states)
		if (streq(word, known->word))
			return known->state;
	return KERNEL_ACTIVE;
}

static bool has_flag(const char *flags, const char *flag)
{
	for (const char *at = flags; (at = strstr(at, flag)); at++)
		if ((at == flags || at[-1] == ',') && strchr(",", at[strlen(flag)]))
			return true;
	return false;
}

void seen_member_parse(struct seen_member *member, const char *flags)
{
	member->is_in_sync = has_flag(flags, "in_sync");
	/* "faulty" beside "in_sync" or "spare" means only that a new bad block has nowhere to go. */
	member->is_faulty = has_flag(flags, "faulty") && !member->is_in_sync && !has_flag(flags, "spare");
	member->is_blocked = has_flag(flags, "blocked");
	member->is_replacement = has_flag(flags, "replacement");
	member->has_bad_block_log = has_flag(flags, "external_bbl");
}

void extents_parse(extent_list *extents, const char *text)
{
	extents->count = 0;
	for (char *end; *text; text = end) {
		const uint64_t start = strtoull(text, &end, 10);
		const uint64_t length = strtoull(end, &end, 10);

		if (!length)
			return;
		*list_add(extents) = (struct extent){ start, length };
	}
}

const struct volume *served_volume(const struct container *container, const struct seen_volume *seen)
{
	const struct volume *volume = container_volume(container, seen->index);

	return volume && !container->unknown.text[0] && !volume->unknown.text[0] ? volume : NULL;
}

static bool is_present(const row_list *present, int row)
{
	return list_any(known, present, *known == row);
}

static bool has_failed(const struct container *container, int row)
{
	return row != NO_DISK && container->disks.items[row].state == CONTAINER_DISK_FAILED;
}

static bool uses_disk(const struct volume *volume, int row)
{
	return row != NO_DISK &&
	       list_any(slot, &volume->slots, slot->disk == row && slot->state != SLOT_FAILED);
}

static const struct seen_member *member_of_row(const struct seen_volume *seen, int row)
{
	return list_find(member, &seen->members, row != NO_DISK && member->row == row);
}

static bool keeps_data(const struct volume *volume, int without)
{
	bool in_sync[MAX_MEMBERS] = { 0 };

	for (size_t i = 0; i < MIN(volume->slots.count, MAX_MEMBERS); i++)
		in_sync[i] = volume->slots.items[i].state == SLOT_IN_SYNC &&
			     volume->slots.items[i].disk != without;
	return shapes_redundancy(&volume->shape, volume->reshaping ? &volume->new_shape : &volume->shape,
				 in_sync) >= 0;
}

bool disk_is_expendable(const struct container *container, int row, bool counts_plain_volumes)
{
	list_each (volume, &container->volumes)
		if (uses_disk(volume, row) &&
		    (counts_plain_volumes || level_is_redundant(volume->shape.level)) &&
		    (volume->unknown.text[0] || (keeps_data(volume, NO_DISK) && !keeps_data(volume, row))))
			return false;
	return true;
}

static bool covers(const extent_list *list, struct extent wanted)
{
	const struct extent *found;
	uint64_t at = wanted.start;

	while (at < wanted.start + wanted.length &&
	       (found = list_find(part, list, part->start <= at && at < part->start + part->length)))
		at = found->start + found->length;
	return at >= wanted.start + wanted.length;
}

static bool covers_all(const extent_list *list, const extent_list *wanted)
{
	return !list_any(extent, wanted, !covers(list, *extent));
}

static bool stores_new_bad_blocks(const struct container *container, const struct seen_member *member)
{
	return !member->new_bad_blocks.count ||
	       (member->row != NO_DISK && !member->has_more_bad_blocks &&
		covers_all(&container->disks.items[member->row].bad_blocks, &member->new_bad_blocks));
}

static unsigned changed(bool has_changed, unsigned flags)
{
	return has_changed ? RECORD_CHANGED | flags : 0;
}

/* The disk's list also has those of its other volumes. */
static unsigned record_bad_blocks(struct container *container, const struct volume *volume,
				  const struct seen_member *member)
{
	const extent_list *stored = &container->disks.items[member->row].bad_blocks;

	if (member->has_more_bad_blocks || (!stored->count && !member->bad_blocks.count))
		return 0;

	AUTO(extents_free) extent_list before = *stored, wanted = member->bad_blocks;

	list_detach(&before);
	list_detach(&wanted);
	list_each (bad, &before)
		if (bad->start + bad->length <= member->data_offset ||
		    bad->start >= member->data_offset + volume->used_sectors)
			*list_add(&wanted) = *bad;
	if (covers_all(&before, &wanted) && covers_all(&wanted, &before))
		return 0;
	container_set_bad_blocks(container, member->row, &wanted);
	stored = &container->disks.items[member->row].bad_blocks;
	return changed(!covers_all(&before, stored), 0) |
	       changed(!covers_all(stored, &before), RECORD_AFTER_FLUSH);
}

static unsigned record_member(struct container *container, const struct volume *volume,
			      const struct seen_member *member)
{
	unsigned flags = 0;

	if (!uses_disk(volume, member->row))
		return 0;
	if (!member->is_faulty && member->has_bad_block_log)
		flags = record_bad_blocks(container, volume, member);
	if (member->is_faulty ||
	    (!stores_new_bad_blocks(container, member) && disk_is_expendable(container, member->row, false)))
		flags |= changed(container_mark_failed(container, member->row, false), 0);
	return flags;
}

/* A disk that the kernel does not write to goes stale, and so does what was rebuilt of it. */
static unsigned record_slot(struct container *container, const struct seen_volume *seen, uint32_t index,
			    const row_list *present)
{
	const struct volume *volume = container_volume(container, seen->index);
	const struct volume_slot slot = volume->slots.items[index];
	const struct seen_member *member = member_of_row(seen, slot.disk);
	const bool has_slot = member && member->slot != NO_SLOT;

	if (slot.state == SLOT_FAILED || slot.disk == NO_DISK || (!has_slot && seen->state == KERNEL_STOPPED))
		return 0;
	if (!has_slot && (slot.state == SLOT_IN_SYNC || !is_present(present, slot.disk)))
		return changed(container_mark_failed(container, slot.disk, !is_present(present, slot.disk)),
			       0);
	if (slot.state != SLOT_REBUILDING || volume->reshaping || seen->is_reshaping)
		return 0;

	const uint64_t offset = !has_slot ? 0 : member->is_in_sync ? RESYNC_DONE : member->recovery_offset;

	return changed(container_mark_rebuild(container, seen->index, index, offset), RECORD_AFTER_FLUSH);
}

/* Only IMSM can say that a clean volume still owes a resync, and only while nothing else migrates. */
static bool may_be_clean(const struct container *container, const struct volume *volume,
			 const struct seen_volume *seen)
{
	return seen->state <= KERNEL_CLEAN &&
	       (seen->resync_offset == RESYNC_DONE ||
		(container->format == CONTAINER_IMSM && !volume->reshaping && !seen->is_reshaping &&
		 !list_any(slot, &volume->slots, slot->state != SLOT_IN_SYNC)));
}

unsigned record_volume(struct container *container, const struct seen_volume *seen, const row_list *present,
		       bool stays_dirty)
{
	const struct volume *volume = served_volume(container, seen);
	unsigned flags = 0;

	if (!volume || seen->is_untouched)
		return 0;
	list_each (member, &seen->members)
		flags |= record_member(container, volume, member);
	/* A reshape is recorded before the kernel has its new disks. */
	for (uint32_t i = 0; i < volume->slots.count; i++)
		if (seen->is_reshaping || !volume->reshaping || i < volume->shape.disks)
			flags |= record_slot(container, seen, i, present);
	if (!volume->reshaping && !seen->is_reshaping)
		flags |= changed(container_mark_resync(container, seen->index, seen->resync_offset),
				 RECORD_AFTER_FLUSH);

	const bool is_clean =
		may_be_clean(container, volume, seen) && (!stays_dirty || seen->state == KERNEL_STOPPED);

	return flags | changed(container_mark_dirty(container, seen->index, !is_clean),
			       is_clean ? RECORD_AFTER_FLUSH : 0);
}

/* A RAID0 has no dirty mark, though it runs as a RAID4 while it is reshaped. */
static bool takes_writes(const struct volume *volume)
{
	return volume->is_dirty ||
	       !level_is_redundant((volume->reshaping ? volume->new_shape : volume->shape).level);
}

bool awaits_record(const struct container *container, const struct seen_volume *seen)
{
	const struct volume *volume = served_volume(container, seen);

	if (!volume)
		return seen->state == KERNEL_WRITE_PENDING;
	if (seen->state == KERNEL_WRITE_PENDING && !takes_writes(volume))
		return true;
	return !seen->is_untouched &&
	       list_any(member, &seen->members,
			uses_disk(volume, member->row) &&
				(member->is_faulty || !stores_new_bad_blocks(container, member)));
}

const char *state_answer(const struct container *container, const struct seen_volume *seen, bool hurries)
{
	const struct volume *volume = served_volume(container, seen);

	if (!volume)
		return NULL;
	switch (seen->state) {
	case KERNEL_WRITE_PENDING:
		return takes_writes(volume) ? "active" : NULL;
	case KERNEL_ACTIVE:
		return hurries ? "clean" : NULL;
	case KERNEL_ACTIVE_IDLE:
		return "clean";
	case KERNEL_READ_ONLY:
		if (seen->is_held || volume->read_only)
			return NULL;
		/* Unlike "active", "clean" lets a sync run and still has the first write wait. */
		return seen->resync_offset != RESYNC_DONE ||
				       list_any(slot, &volume->slots, slot->state == SLOT_REBUILDING)
			       ? "clean"
			       : "read-auto";
	default:
		return NULL;
	}
}

/* Whether the monitor, and not a command, looks after the volume's slots. */
static bool is_settled(const struct volume *volume, const struct seen_volume *seen)
{
	return volume && seen->state >= KERNEL_READ_AUTO && !seen->is_held && !seen->is_reshaping &&
	       !volume->reshaping;
}

static bool is_unrecorded(const struct volume *volume, const struct seen_member *member)
{
	return !member->is_faulty && !member->is_replacement && member->slot != NO_SLOT &&
	       (size_t)member->slot < volume->slots.count &&
	       volume->slots.items[member->slot].state == SLOT_FAILED;
}

static bool can_be_recorded(const struct container *container, const struct seen_volume *seen,
			    const struct seen_member *member)
{
	uint64_t offset;

	return container_spare_fits(container, seen->index, (uint32_t)member->slot, member->row, &offset) &&
	       offset == member->data_offset;
}

enum member_action member_action(const struct container *container, const struct seen_volume *seen,
				 const struct seen_member *member)
{
	const struct volume *volume = served_volume(container, seen);

	if (!volume || seen->state == KERNEL_STOPPED)
		return ACTION_NONE;
	if (member->is_faulty && member->is_blocked)
		return ACTION_UNBLOCK;
	/* A removal suspends the volume until all its requests have ended, also those to a hung disk. */
	if (member->is_faulty)
		return member->slot == NO_SLOT && !seen->is_reshaping ? ACTION_REMOVE : ACTION_NONE;
	if (has_failed(container, member->row) && !seen->is_untouched)
		return ACTION_FAIL;
	if (member->is_blocked)
		return stores_new_bad_blocks(container, member) ? ACTION_UNBLOCK : ACTION_DROP_LOG;
	if (is_settled(volume, seen) && is_unrecorded(volume, member) && keeps_data(volume, NO_DISK) &&
	    !can_be_recorded(container, seen, member))
		return ACTION_FAIL;
	return ACTION_NONE;
}

bool find_unrecorded_rebuild(const struct container *container, const struct seen_volume *seen,
			     struct rebuild *rebuild)
{
	const struct volume *volume = served_volume(container, seen);
	const struct seen_member *found =
		list_find(member, &seen->members,
			  is_settled(volume, seen) && is_unrecorded(volume, member) &&
				  can_be_recorded(container, seen, member));

	if (found)
		*rebuild = (struct rebuild){ (uint32_t)found->slot, found->row, found->data_offset };
	return found;
}

static bool is_vacant(const struct seen_volume *seen, uint32_t slot)
{
	return !list_any(member, &seen->members, member->slot == (int)slot);
}

bool find_unplaced_rebuild(const struct container *container, const struct seen_volume *seen,
			   struct rebuild *rebuild)
{
	const struct volume *volume = served_volume(container, seen);

	if (!volume || resync_reads_spares(volume->shape.level, seen->resync_offset))
		return false;
	for (uint32_t i = 0; is_settled(volume, seen) && seen->is_idle && i < volume->slots.count; i++) {
		const struct volume_slot *slot = &volume->slots.items[i];

		*rebuild = (struct rebuild){ i, slot->disk, slot->data_offset };
		if (slot->state == SLOT_REBUILDING && is_vacant(seen, i) && !member_of_row(seen, slot->disk))
			return true;
	}
	return false;
}

/* Lower is better. Firmware wants all volumes on the same disks, in the same slots. */
static int spare_rank(const struct container *container, uint32_t slot, int row)
{
	if (list_any(volume, &container->volumes,
		     slot < volume->slots.count && volume->slots.items[slot].disk == row))
		return 0;
	return container->disks.items[row].state == CONTAINER_DISK_ACTIVE ? 1 : 2;
}

bool find_spare(const struct container *container, const struct seen_volume *seen, const row_list *present,
		struct rebuild *rebuild)
{
	const struct volume *volume = served_volume(container, seen);
	int best = INT32_MAX;
	uint64_t offset;

	if (!is_settled(volume, seen) || !seen->is_idle || !keeps_data(volume, NO_DISK) ||
	    list_any(slot, &volume->slots, slot->state == SLOT_REBUILDING) ||
	    list_any(other, &container->volumes, other->reshaping))
		return false;
	for (uint32_t i = 0; i < volume->slots.count; i++) {
		if (volume->slots.items[i].state != SLOT_FAILED || !is_vacant(seen, i))
			continue;
		list_each (row, present)
			if (!member_of_row(seen, *row) &&
			    container_spare_fits(container, seen->index, i, *row, &offset) &&
			    spare_rank(container, i, *row) < best) {
				best = spare_rank(container, i, *row);
				*rebuild = (struct rebuild){ i, *row, offset };
			}
	}
	return best != INT32_MAX;
}
