#include "create/plan_draft.h"

#include "base/units.h"

#define MDADM_BITMAP_THRESHOLD SECTORS(100 * GIB)
#define PPL_MOST_MEMBERS 64

void draft_free(struct draft *draft)
{
	list_clear(&draft->new_slots);
}

static size_t count_role(const struct create_request *request, enum new_role role)
{
	return list_sum(size_t, member, &request->members, member->role == role);
}

static int refuse_overlap(const char *one, const char *other, struct error *err)
{
	return error_usage(err, "%s and %s are the same disk space; each member needs its own",
			   printable(one).text, printable(other).text);
}

int devices_check_distinct(const device_list *devices, struct error *err)
{
	list_each (device, devices)
		for (const struct device *other = devices->items; other < device; other++)
			if (disks_overlap(&other->disk, &device->disk))
				return refuse_overlap(other->disk.path, device->disk.path, err);
	return 0;
}

static int assign_slots(struct draft *draft, const device_list *devices, struct error *err)
{
	const struct device *device = devices->items;

	list_each (member, &draft->request->members) {
		const bool has_slot = member->role == NEW_ACTIVE || member->role == NEW_MISSING;
		const int slot = has_slot ? (int)draft->shape.disks++ : NO_SLOT;

		if (member->role == NEW_MISSING) {
			draft->missing++;
			continue;
		}
		list_each (other, &draft->new_slots)
			if (disks_overlap(&other->device->disk, &device->disk))
				return refuse_overlap(other->member->path, member->path, err);
		*list_add(&draft->new_slots) =
			(struct new_slot){ .member = member, .device = device++, .slot = slot };
	}
	return 0;
}

static int choose_chunk(struct draft *draft, struct error *err)
{
	const struct create_request *request = draft->request;
	const bool striped = level_is_striped(request->level);
	const uint64_t usual = request->geometry == GEOMETRY_MDADM
				       ? USUAL_CHUNK_BYTES
				       : media_chunk_bytes(&draft->media, &draft->shape);
	const uint64_t bytes = request->chunk_bytes ?: striped ? usual : 0;

	if (!striped && request->level != LEVEL_LINEAR) {
		if (bytes && !request->is_lenient)
			return error_usage(err, "%s has no chunks, so --chunk does not apply",
					   level_name(request->level));
		return 0;
	}
	if (bytes % (4 * KIB) || bytes > GIB ||
	    (striped && request->level != LEVEL_RAID0 && !is_power_of_two(bytes)))
		return with_hint(error_usage(err, "a chunk of %s does not suit %s", size_text(bytes).text,
					     level_name(request->level)),
				 err, "Use a power of two from 4K to 1G, such as 512K.");
	draft->shape.chunk_sectors = (uint32_t)SECTORS(bytes);
	return 0;
}

static int check_counts(const struct draft *draft, struct error *err)
{
	const struct create_request *request = draft->request;
	const size_t limit = request->version == SUPER_0_90 ? SUPER_0_90_MAX_MEMBERS : MAX_MEMBERS - 1;
	const uint32_t fewest = request->level == LEVEL_RAID6 ? 4 : request->is_lenient ? 1 : 2;
	const char *level = level_name(request->level);
	bool filled[MAX_MEMBERS] = { 0 };

	if (request->members.count > limit)
		return error_usage(err, "metadata %s allows at most %zu members",
				   super_version_name(request->version), limit);
	if (draft->shape.disks < fewest)
		return with_hint(error_usage(err, "%s needs at least %" PRIu32 " members, not %" PRIu32,
					     level, fewest, draft->shape.disks),
				 err, "Name more devices%s.",
				 level_is_redundant(request->level)
					 ? ", or write \"missing\" for one that comes later"
					 : "");
	if (shape_check(&draft->shape, err) < 0)
		return error_usage(err, "%s", err->message);
	if (count_role(request, NEW_SPARE) && !level_is_redundant(request->level) &&
	    request->level != LEVEL_MULTIPATH)
		return error_usage(err, "%s cannot rebuild, so it has no use for a spare", level);
	list_each (new_slot, &draft->new_slots) {
		if (new_slot->slot != NO_SLOT)
			filled[new_slot->slot] = true;
		if (new_slot->member->write_mostly && request->level != LEVEL_RAID1 && !request->is_lenient)
			return error_usage(err, "write-mostly applies only to raid1");
	}
	if (shape_redundancy(&draft->shape, filled) < 0)
		return with_hint(error_usage(err, "%s cannot run with those members missing", level), err,
				 "Name more devices in place of \"missing\".");
	return 0;
}

static bool suits_ppl(const struct draft *draft)
{
	return draft->request->level == LEVEL_RAID5 && draft->shape.disks <= PPL_MOST_MEMBERS;
}

static enum consistency default_consistency(const struct draft *draft)
{
	const struct create_request *request = draft->request;
	bool all_large = true;

	if (count_role(request, NEW_JOURNAL))
		return CONSISTENCY_JOURNAL;
	if (!level_is_redundant(request->level))
		return CONSISTENCY_RESYNC;
	if (draft->prefers_ppl && suits_ppl(draft) && request->version != SUPER_0_90)
		return CONSISTENCY_PPL;
	list_each (new_slot, &draft->new_slots)
		all_large &=
			(request->used_sectors ?: new_slot->device->disk.sectors) > MDADM_BITMAP_THRESHOLD;
	return request->geometry != GEOMETRY_MDADM || all_large || request->bitmap.write_behind
		       ? CONSISTENCY_BITMAP
		       : CONSISTENCY_RESYNC;
}

static int choose_consistency(struct draft *draft, struct error *err)
{
	const struct create_request *request = draft->request;
	const enum consistency chosen =
		request->has_consistency ? request->consistency : default_consistency(draft);
	const size_t journals = count_role(request, NEW_JOURNAL);
	const bool is_log = chosen == CONSISTENCY_PPL || chosen == CONSISTENCY_JOURNAL;
	const bool any_write_mostly = list_any(member, &request->members, member->write_mostly);

	if (journals != (chosen == CONSISTENCY_JOURNAL))
		return error_usage(err,
				   "a journal takes exactly one device, and excludes a bitmap and a PPL");
	if (chosen == CONSISTENCY_BITMAP && !level_is_redundant(request->level))
		return error_usage(err, "%s never resyncs, so it has no use for a bitmap",
				   level_name(request->level));
	if (chosen == CONSISTENCY_JOURNAL && !level_has_parity(request->level))
		return error_usage(err, "a journal applies only to raid4, raid5 and raid6");
	if (chosen == CONSISTENCY_PPL && !suits_ppl(draft))
		return error_usage(err, "a PPL applies only to raid5 with at most 64 members");
	if (is_log && request->version == SUPER_0_90)
		return error_usage(err, "metadata 0.90 has no place for a %s", consistency_name(chosen));
	if (request->bitmap.write_behind && (chosen != CONSISTENCY_BITMAP || request->level != LEVEL_RAID1 ||
					     (!any_write_mostly && !request->is_lenient)))
		return error_usage(err, "write-behind needs raid1 with a bitmap and a write-mostly member");
	if (request->bitmap.chunk_bytes && chosen != CONSISTENCY_BITMAP && !request->is_lenient)
		return error_usage(err, "a bitmap chunk was given, but the array has no bitmap");
	if (request->bitmap.is_lockless && request->version != SUPER_1_2)
		return error_usage(err, "a lockless bitmap needs metadata 1.2");
	draft->consistency = chosen;
	draft->bitmap = request->bitmap;
	if (!request->bitmap.chunk_bytes && !request->bitmap.is_lockless &&
	    request->geometry != GEOMETRY_MDADM && !request->data_offset && !request->used_sectors)
		draft->bitmap.chunk_bytes = media_bitmap_chunk_bytes(&draft->media, &draft->shape);
	return 0;
}

/*
 * Parity must be made before it is trusted, and the kernel will not resync a degraded array. So where members
 * are missing but redundancy is left, the last slot is rebuilt from the others, as mdadm's way has it anyhow.
 * So it is with a PPL, whose replay after a crash would end a resync that has not been done.
 */
static void choose_first_sync(struct draft *draft)
{
	const struct create_request *request = draft->request;
	const bool is_raid6 = request->level == LEVEL_RAID6;
	const bool rebuilds_last = request->geometry == GEOMETRY_MDADM
					   ? request->rebuild_last
					   : draft->consistency == CONSISTENCY_PPL;

	draft->rebuilt_slot = NO_SLOT;
	if (request->assume_clean || !level_has_parity(request->level))
		return;
	if (is_raid6 ? draft->missing == 1 : rebuilds_last && !draft->missing)
		list_each (new_slot, &draft->new_slots)
			draft->rebuilt_slot = MAX(draft->rebuilt_slot, new_slot->slot);
}

int draft_shape(struct draft *draft, const device_list *devices, struct error *err)
{
	const struct create_request *request = draft->request;

	draft->shape.level = request->level;
	draft->shape.layout = request->has_layout ? request->layout : layout_default(request->level);
	TRY(assign_slots(draft, devices, err));
	draft->media = media_of(devices);
	TRY(choose_chunk(draft, err));
	TRY(check_counts(draft, err));
	TRY(choose_consistency(draft, err));
	choose_first_sync(draft);
	return 0;
}

static int place_members(struct draft *draft, struct error *err)
{
	const struct create_request *request = draft->request;
	struct geometry_request geometry = {
		.version = request->version,
		.shape = draft->shape,
		.consistency = draft->consistency,
		.bad_block_log = !request->no_bad_block_log && !request->bitmap.nodes,
		.data_offset = request->data_offset ?: OFFSET_AUTO,
		.used_sectors = level_is_redundant(request->level)
					? draft->used_sectors ?: request->used_sectors
					: request->used_sectors,
		.bitmap_chunk_bytes = draft->bitmap.chunk_bytes,
		.has_lockless_bitmap = request->bitmap.is_lockless,
		.roomy = request->geometry != GEOMETRY_MDADM,
	};

	list_each (new_slot, &draft->new_slots) {
		const struct disk *disk = &new_slot->device->disk;

		geometry.data_offset = new_slot->member->data_offset ?: geometry.data_offset;
		if (geometry_place(&geometry, disk->sectors, &new_slot->super, &new_slot->usable_sectors,
				   err) < 0)
			return error_prefix(err, "%s", disk_label(disk).text);
		if (BYTES(new_slot->super.data_offset) % disk->block_bytes)
			return error_usage(
				err, "the data offset is not a multiple of the %" PRIu32 "-byte blocks of %s",
				disk->block_bytes, disk_label(disk).text);
		/* mdadm lets the first member decide for all. Here room follows the size of each. */
		if (request->geometry == GEOMETRY_MDADM && request->version >= SUPER_1_1)
			geometry.data_offset = new_slot->super.data_offset;
	}
	return 0;
}

static int choose_size(struct draft *draft, struct plan *plan, struct error *err)
{
	const struct create_request *request = draft->request;
	const struct new_slot *smallest = NULL, *largest = NULL;

	list_each (new_slot, &draft->new_slots) {
		if (new_slot->member->role == NEW_JOURNAL)
			continue;
		if (!smallest || new_slot->usable_sectors < smallest->usable_sectors)
			smallest = new_slot;
		if (!largest || new_slot->usable_sectors > largest->usable_sectors)
			largest = new_slot;
	}
	if (!smallest)
		return error_usage(err, "an array needs at least one device");

	const uint64_t room = request->used_sectors ? smallest->super.data_sectors : smallest->usable_sectors;
	const uint64_t wanted = request->used_sectors ?: room;

	draft->used_sectors = geometry_used_sectors(request->version, &draft->shape, wanted);
	if (wanted > room || !draft->used_sectors)
		return with_hint(error_refuse(err, "too-small", "%s has room for %s of data, less than %s",
					      disk_label(&smallest->device->disk).text,
					      size_text(BYTES(MIN(room, wanted))).text,
					      wanted > room ? size_text(BYTES(wanted)).text : "one chunk"),
				 err, "Ask for less, or use a larger device.");
	if (level_is_redundant(request->level) && !request->used_sectors &&
	    largest->usable_sectors - wanted > largest->usable_sectors / 100)
		finding_add(&plan->warnings, code_name(CODE_UNEQUAL_SIZES), NULL,
			    "%s is larger than the smallest member; %s of it goes unused.",
			    disk_label(&largest->device->disk).text,
			    size_text(BYTES(largest->usable_sectors - wanted)).text);
	return 0;
}

/* A RAID0 or linear array takes all that each member offers, so that is where a limit must be set. */
static void limit_unmirrored_members(struct draft *draft)
{
	const struct create_request *request = draft->request;
	uint64_t zone_end = 0;
	bool is_uneven = false;

	if (request->level != LEVEL_RAID0 && request->level != LEVEL_LINEAR)
		return;
	list_each (new_slot, &draft->new_slots) {
		if (request->geometry != GEOMETRY_MDADM)
			new_slot->super.data_sectors =
				request->used_sectors ? draft->used_sectors : new_slot->usable_sectors;

		const uint64_t end =
			round_down(new_slot->super.data_sectors, draft->shape.chunk_sectors ?: 1);

		is_uneven |= zone_end && end != zone_end;
		zone_end = end;
	}
	/* mdadm 4.6 records one even where it makes no difference. */
	is_uneven |= request->geometry == GEOMETRY_MDADM && request->version != SUPER_0_90;
	if (request->level == LEVEL_RAID0 && is_uneven && !request->has_layout)
		draft->shape.layout = RAID0_LAYOUT_ORIGINAL;
}

/* Whether one physical disk holds every copy of some of a mirror's data. */
static bool holds_all_copies(const struct draft *draft, const struct disk *disk)
{
	bool elsewhere[MAX_MEMBERS] = { 0 };

	for (uint32_t slot = 0; slot < draft->shape.disks; slot++)
		elsewhere[slot] = true;
	list_each (new_slot, &draft->new_slots)
		if (new_slot->slot != NO_SLOT)
			elsewhere[new_slot->slot] = !disks_share_base(&new_slot->device->disk, disk);
	return !level_has_parity(draft->shape.level) && shape_redundancy(&draft->shape, elsewhere) < 0;
}

static int check_apart(const struct draft *draft, struct plan *plan, struct error *err)
{
	list_each (new_slot, &draft->new_slots) {
		const struct disk *disk = &new_slot->device->disk;

		for (const struct new_slot *other = draft->new_slots.items; other < new_slot; other++) {
			if (!disks_share_base(&other->device->disk, disk))
				continue;
			if (draft->request->overwrite.keeps_copies_apart && holds_all_copies(draft, disk))
				return refuse_same_disk(&other->device->disk, disk, err);
			if (!findings_have(&plan->warnings, CODE_SAME_DISK))
				finding_add(&plan->warnings, code_name(CODE_SAME_DISK), NULL,
					    "%s and %s lie on one disk, and will fail together.",
					    printable(other->device->disk.path).text,
					    printable(disk->path).text);
		}
	}
	return 0;
}

static int check_hardware(const struct draft *draft, struct plan *plan, struct error *err)
{
	const struct disk *first = &draft->new_slots.items[0].device->disk;

	list_each (new_slot, &draft->new_slots) {
		const struct disk *disk = &new_slot->device->disk;

		if (disk->block_bytes != first->block_bytes && !draft->request->is_lenient)
			return with_hint(error_refuse(err, code_name(CODE_MIXED_BLOCKS),
						      "%s has %" PRIu32 "-byte blocks and %s has %" PRIu32
						      "; the array's block size would change with the disks "
						      "that are present",
						      disk_label(first).text, first->block_bytes,
						      disk_label(disk).text, disk->block_bytes),
					 err, "Use disks of one logical block size.");
		if (disk->block_bytes != first->block_bytes &&
		    !findings_have(&plan->warnings, CODE_MIXED_BLOCKS))
			finding_add(&plan->warnings, code_name(CODE_MIXED_BLOCKS), NULL,
				    "The members differ in logical block size.");
	}
	return level_is_redundant(draft->shape.level) ? check_apart(draft, plan, err) : 0;
}

int draft_place(struct draft *draft, struct plan *plan, struct error *err)
{
	const struct create_request *request = draft->request;

	TRY(place_members(draft, err));
	TRY(choose_size(draft, plan, err));
	/* The bitmap's place depends on the size just chosen. */
	TRY(place_members(draft, err));
	TRY(check_hardware(draft, plan, err));
	limit_unmirrored_members(draft);
	if (request->version == SUPER_0_90 && request->level == LEVEL_RAID0 && draft->shape.layout)
		return with_hint(error_refuse(err, "raid0-layout",
					      "metadata 0.90 cannot record the layout that a raid0 of "
					      "unequal members needs"),
				 err, "Use metadata 1.2, or members of one size.");
	return 0;
}
