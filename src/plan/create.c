#include "plan/create.h"

#include "base/units.h"
#include "format/legacy.h"
#include "plan/media.h"
#include "plan/metadata.h"

#include <sys/sysmacros.h>

#define MDADM_BITMAP_THRESHOLD SECTORS(100 * GIB)

struct recruit {
	const struct new_member *member;
	const struct device *device;
	int slot;
	struct super super;
	uint64_t usable_sectors;
};

/* The array as it takes shape. */
struct draft {
	const struct create_request *request;
	struct shape shape;
	struct media media;
	enum consistency consistency;
	struct bitmap_request bitmap;
	uint32_t missing;
	int rebuilt_slot; /* the slot that md fills by a rebuild, or NO_SLOT */
	uint64_t used_sectors;
	LIST(struct recruit) recruits;
};

static void draft_free(struct draft *draft)
{
	list_clear(&draft->recruits);
}

static size_t count_role(const struct create_request *request, enum new_role role)
{
	size_t count = 0;

	list_each (member, &request->members)
		count += member->role == role;
	return count;
}

static int enlist(struct draft *draft, const device_list *devices, struct error *err)
{
	const struct device *device = devices->items;

	list_each (member, &draft->request->members) {
		const bool has_slot = member->role == NEW_ACTIVE || member->role == NEW_MISSING;
		const int slot = has_slot ? (int)draft->shape.disks++ : NO_SLOT;

		if (member->role == NEW_MISSING) {
			draft->missing++;
			continue;
		}
		list_each (other, &draft->recruits)
			if (disks_overlap(&other->device->disk, &device->disk))
				return error_usage(
					err, "%s and %s are the same disk space; each member needs its own",
					printable(other->member->path).text, printable(member->path).text);
		*list_add(&draft->recruits) =
			(struct recruit){ .member = member, .device = device++, .slot = slot };
	}
	return 0;
}

static int choose_chunk(struct draft *draft, struct error *err)
{
	const struct create_request *request = draft->request;
	const bool striped = level_is_striped(request->level);
	const uint64_t usual =
		request->like_mdadm ? USUAL_CHUNK_BYTES : media_chunk_bytes(&draft->media, &draft->shape);
	const uint64_t bytes = request->chunk_bytes ?: striped ? usual : 0;

	if (!striped && request->level != LEVEL_LINEAR) {
		if (bytes && !request->like_mdadm)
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
	const uint32_t fewest = request->level == LEVEL_RAID6 ? 4 : request->like_mdadm ? 1 : 2;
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
	list_each (recruit, &draft->recruits) {
		if (recruit->slot != NO_SLOT)
			filled[recruit->slot] = true;
		if (recruit->member->write_mostly && request->level != LEVEL_RAID1 && !request->like_mdadm)
			return error_usage(err, "write-mostly applies only to raid1");
	}
	if (shape_redundancy(&draft->shape, filled) < 0)
		return with_hint(error_usage(err, "%s cannot run with those members missing", level), err,
				 "Name more devices in place of \"missing\".");
	return 0;
}

static enum consistency default_consistency(const struct draft *draft)
{
	const struct create_request *request = draft->request;
	bool all_large = true;

	if (count_role(request, NEW_JOURNAL))
		return CONSISTENCY_JOURNAL;
	if (!level_is_redundant(request->level))
		return CONSISTENCY_RESYNC;
	list_each (recruit, &draft->recruits)
		all_large &=
			(request->used_sectors ?: recruit->device->disk.sectors) > MDADM_BITMAP_THRESHOLD;
	return !request->like_mdadm || all_large || request->bitmap.write_behind ? CONSISTENCY_BITMAP
										 : CONSISTENCY_RESYNC;
}

static int choose_consistency(struct draft *draft, struct error *err)
{
	const struct create_request *request = draft->request;
	const enum consistency chosen =
		request->has_consistency ? request->consistency : default_consistency(draft);
	const size_t journals = count_role(request, NEW_JOURNAL);
	const bool is_log = chosen == CONSISTENCY_PPL || chosen == CONSISTENCY_JOURNAL;
	bool any_write_mostly = false;

	list_each (member, &request->members)
		any_write_mostly |= member->write_mostly;
	if (journals != (chosen == CONSISTENCY_JOURNAL))
		return error_usage(err,
				   "a journal takes exactly one device, and excludes a bitmap and a PPL");
	if (chosen == CONSISTENCY_BITMAP && !level_is_redundant(request->level))
		return error_usage(err, "%s never resyncs, so it has no use for a bitmap",
				   level_name(request->level));
	if (chosen == CONSISTENCY_JOURNAL && !level_has_parity(request->level))
		return error_usage(err, "a journal applies only to raid4, raid5 and raid6");
	if (chosen == CONSISTENCY_PPL && (request->level != LEVEL_RAID5 || draft->shape.disks > 64))
		return error_usage(err, "a PPL applies only to raid5 with at most 64 members");
	if (is_log && request->version == SUPER_0_90)
		return error_usage(err, "metadata 0.90 has no place for a %s", consistency_name(chosen));
	if (request->bitmap.write_behind && (chosen != CONSISTENCY_BITMAP || request->level != LEVEL_RAID1 ||
					     (!any_write_mostly && !request->like_mdadm)))
		return error_usage(err, "write-behind needs raid1 with a bitmap and a write-mostly member");
	if (request->bitmap.chunk_bytes && chosen != CONSISTENCY_BITMAP && !request->like_mdadm)
		return error_usage(err, "a bitmap chunk was given, but the array has no bitmap");
	draft->consistency = chosen;
	draft->bitmap = request->bitmap;
	if (!request->bitmap.chunk_bytes && !request->like_mdadm && !request->data_offset &&
	    !request->used_sectors)
		draft->bitmap.chunk_bytes = media_bitmap_chunk_bytes(&draft->media, &draft->shape);
	return 0;
}

/*
 * Parity must be made before it is trusted, and the kernel will not resync a degraded array. So where members
 * are missing but redundancy is left, the last slot is rebuilt from the others, as mdadm's way has it anyhow.
 */
static void choose_first_sync(struct draft *draft)
{
	const struct create_request *request = draft->request;
	const bool is_raid6 = request->level == LEVEL_RAID6;

	draft->rebuilt_slot = NO_SLOT;
	if (request->assume_clean || !level_has_parity(request->level))
		return;
	if (is_raid6 ? draft->missing == 1 : request->rebuild_last && !draft->missing)
		list_each (recruit, &draft->recruits)
			draft->rebuilt_slot = MAX(draft->rebuilt_slot, recruit->slot);
}

static int draft_shape(struct draft *draft, const device_list *devices, struct error *err)
{
	const struct create_request *request = draft->request;

	draft->shape.level = request->level;
	draft->shape.layout = request->has_layout ? request->layout : layout_default(request->level);
	TRY(enlist(draft, devices, err));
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
		.bad_block_log = !request->no_bad_block_log,
		.data_offset = request->data_offset ?: OFFSET_AUTO,
		.used_sectors = level_is_redundant(request->level)
					? draft->used_sectors ?: request->used_sectors
					: request->used_sectors,
		.bitmap_chunk_bytes = draft->bitmap.chunk_bytes,
		.roomy = !request->like_mdadm,
	};

	list_each (recruit, &draft->recruits) {
		const struct disk *disk = &recruit->device->disk;

		geometry.data_offset = recruit->member->data_offset ?: geometry.data_offset;
		if (geometry_place(&geometry, disk->sectors, &recruit->super, &recruit->usable_sectors, err) <
		    0)
			return error_prefix(err, "%s", disk_label(disk).text);
		if (BYTES(recruit->super.data_offset) % disk->block_bytes)
			return error_usage(
				err, "the data offset is not a multiple of the %" PRIu32 "-byte blocks of %s",
				disk->block_bytes, disk_label(disk).text);
		/* mdadm lets the first member decide for all. Here each has room in proportion to its size.
		 */
		if (request->like_mdadm && request->version >= SUPER_1_1)
			geometry.data_offset = recruit->super.data_offset;
	}
	return 0;
}

static int choose_size(struct draft *draft, struct plan *plan, struct error *err)
{
	const struct create_request *request = draft->request;
	const struct recruit *smallest = NULL, *largest = NULL;

	list_each (recruit, &draft->recruits) {
		if (recruit->member->role == NEW_JOURNAL)
			continue;
		if (!smallest || recruit->usable_sectors < smallest->usable_sectors)
			smallest = recruit;
		if (!largest || recruit->usable_sectors > largest->usable_sectors)
			largest = recruit;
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
		notice_add(&plan->warnings, "unequal-sizes", NULL,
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
	list_each (recruit, &draft->recruits) {
		if (!request->like_mdadm)
			recruit->super.data_sectors =
				request->used_sectors ? draft->used_sectors : recruit->usable_sectors;

		const uint64_t end = round_down(recruit->super.data_sectors, draft->shape.chunk_sectors ?: 1);

		is_uneven |= zone_end && end != zone_end;
		zone_end = end;
	}
	if (request->level == LEVEL_RAID0 && is_uneven && !request->has_layout)
		draft->shape.layout = RAID0_LAYOUT_ORIGINAL;
}

static int check_hardware(const struct draft *draft, struct plan *plan, struct error *err)
{
	const struct disk *first = &draft->recruits.items[0].device->disk;

	list_each (recruit, &draft->recruits) {
		const struct disk *disk = &recruit->device->disk;

		if (disk->block_bytes != first->block_bytes && !draft->request->like_mdadm)
			return with_hint(error_refuse(err, "mixed-blocks",
						      "%s has %" PRIu32 "-byte blocks and %s has %" PRIu32
						      "; the array's block size would change with the disks "
						      "that are present",
						      disk_label(first).text, first->block_bytes,
						      disk_label(disk).text, disk->block_bytes),
					 err, "Use disks of one logical block size.");
		if (disk->block_bytes != first->block_bytes && !notices_have(&plan->warnings, "mixed-blocks"))
			notice_add(&plan->warnings, "mixed-blocks", NULL,
				   "The members differ in logical block size.");
		for (const struct recruit *other = draft->recruits.items; other < recruit; other++)
			if (other->device->disk.whole == disk->whole &&
			    level_is_redundant(draft->shape.level) &&
			    !notices_have(&plan->warnings, "same-disk"))
				notice_add(&plan->warnings, "same-disk", NULL,
					   "%s and %s lie on one disk, and will fail together.",
					   printable(other->device->disk.path).text,
					   printable(disk->path).text);
	}
	return 0;
}

/* Members in slots are numbered by slot, and the rest follow, with the one to be rebuilt last. */
static void assign_roles(struct draft *draft, struct super *common)
{
	const bool rebuilds_from_spare = draft->shape.level != LEVEL_RAID6 || common->version == SUPER_0_90 ||
					 draft->request->like_mdadm;
	uint32_t next = draft->shape.disks;

	list_each (recruit, &draft->recruits) {
		const bool is_rebuilt = recruit->slot != NO_SLOT && recruit->slot == draft->rebuilt_slot;
		uint16_t role = recruit->member->role == NEW_JOURNAL ? ROLE_JOURNAL : ROLE_SPARE;

		if (is_rebuilt && rebuilds_from_spare) {
			recruit->super.number = (uint32_t)draft->request->members.count;
		} else if (recruit->slot == NO_SLOT) {
			recruit->super.number = next++;
		} else {
			recruit->super.number = (uint32_t)recruit->slot;
			role = (uint16_t)recruit->slot;
			recruit->super.features |= is_rebuilt ? FEATURE_RECOVERY : 0;
		}
		super_set_role(common, recruit->super.number, role);
	}
}

static struct super common_super(struct draft *draft, const struct create_facts *facts,
				 const struct plan *plan, const char *name)
{
	const struct create_request *request = draft->request;
	const bool degraded_parity =
		level_has_parity(request->level) && (draft->missing || draft->rebuilt_slot != NO_SLOT);
	const bool is_clean = request->assume_clean || degraded_parity || !level_is_redundant(request->level);
	struct super super = {
		.version = request->version,
		.uuid = plan->subject.uuid,
		.created = facts->now,
		.updated = facts->now,
		/* With no events, Linux 6.19 stamps in a block size that older kernels refuse. */
		.events = 1,
		.resync_offset = is_clean ? RESYNC_DONE : 0,
		.used_sectors = level_is_redundant(request->level) || request->used_sectors ||
						request->level < LEVEL_LINEAR
					? draft->used_sectors
					: 0,
		.shape = draft->shape,
		.new_shape = draft->shape,
		.logical_block_bytes = request->logical_block_bytes,
	};

	if (request->version == SUPER_0_90)
		parse_u32(plan->subject.node + 2, &super.preferred_minor);
	else
		STRING_SET(super.name, name_for_super(facts->names->host, name).text);
	if (request->level == LEVEL_RAID0 && draft->shape.layout)
		super.features |= FEATURE_RAID0_LAYOUT;
	if (draft->consistency == CONSISTENCY_JOURNAL)
		super.features |= FEATURE_JOURNAL;
	super_set_role(&super,
		       request->version == SUPER_0_90 ? draft->shape.disks - 1 : MAX(127, draft->shape.disks),
		       ROLE_SPARE);
	assign_roles(draft, &super);
	return super;
}

/* The array's fields from common, and the member's own as they were placed. */
static struct super member_super(const struct super *common, const struct recruit *recruit,
				 const struct uuid *uuid)
{
	const struct super *placed = &recruit->super;
	struct super super = *common;

	super.features |= placed->features;
	super.number = placed->number;
	super.device_uuid = common->version == SUPER_0_90 ? (struct uuid){ 0 } : *uuid;
	super.super_offset = placed->super_offset;
	super.data_offset = super.new_data_offset = placed->data_offset;
	super.data_sectors = placed->data_sectors;
	super.bitmap_offset = placed->bitmap_offset;
	super.bad_log_offset = placed->bad_log_offset;
	super.bad_log_sectors = placed->bad_log_sectors;
	super.ppl_offset = placed->ppl_offset;
	super.ppl_sectors = placed->ppl_sectors;
	super.write_mostly = recruit->member->write_mostly;
	super.failfast = recruit->member->failfast;
	return super;
}

/* For whoever has to piece the array together by hand. The kernel never rewrites these in a raid0. */
static void note_devices(struct draft *draft)
{
	list_each (recruit, &draft->recruits)
		list_each (other, &draft->recruits)
			legacy_note_device(&recruit->super, other->super.number,
					   major(other->device->disk.number),
					   minor(other->device->disk.number));
}

/* Every member carries the same bitmap, so it must fit the one with the least room. */
static int design_bitmap(const struct draft *draft, struct bitmap_header *bitmap, struct error *err)
{
	const struct super *tightest = &draft->recruits.items[0].super;

	list_each (recruit, &draft->recruits)
		if (geometry_bitmap_room(&recruit->super) < geometry_bitmap_room(tightest))
			tightest = &recruit->super;
	return bitmap_design(tightest, &draft->bitmap, bitmap, err);
}

static void zero_data(const struct recruit *recruit, struct plan *plan)
{
	const struct super *super = &recruit->super;
	struct step *step = plan_write(plan, recruit->device, BYTES(super->data_offset), NULL,
				       (size_t)BYTES(super->used_sectors ?: super->data_sectors));

	step->flags = WRITE_ZEROS_UNSAVED;
	step_describe(step, "Zero the data area of %s, for good", disk_label(&recruit->device->disk).text);
}

static int add_steps(struct draft *draft, struct plan *plan, struct error *err)
{
	const struct create_request *request = draft->request;
	const bool has_bitmap = draft->consistency == CONSISTENCY_BITMAP;
	struct bitmap_header bitmap;

	if (has_bitmap)
		TRY(design_bitmap(draft, &bitmap, err));
	list_each (recruit, &draft->recruits) {
		contents_erase(plan, recruit->device, &request->overwrite, &recruit->super);
		if (request->write_zeroes)
			zero_data(recruit, plan);
		plan_write_metadata(plan, recruit->device, &recruit->super, has_bitmap ? &bitmap : NULL,
				    !request->assume_clean);
	}
	plan_add(plan, STEP_PREPARE);
	/* The kernel rebuilds onto the spare that it was given last. */
	for (int late = 0; late <= 1; late++)
		list_each (recruit, &draft->recruits)
			if (late == (recruit->slot != NO_SLOT && recruit->slot == draft->rebuilt_slot))
				plan_attach(plan, recruit->device, 0);
	plan_start(plan, request->read_only ? START_READ_ONLY : START_WRITABLE);
	return 0;
}

static void describe(const struct draft *draft, const char *name, struct plan *plan)
{
	const struct shape *shape = &draft->shape;
	const struct phrase layout = layout_name(shape->level, shape->layout);
	uint64_t sectors = 0;

	list_each (recruit, &draft->recruits)
		sectors += round_down(recruit->super.data_sectors, shape->chunk_sectors ?: 1);
	if (shape->level != LEVEL_RAID0 && shape->level != LEVEL_LINEAR)
		sectors = shape_array_sectors(shape, draft->used_sectors);
	plan_begin(plan, "create", "Create %s array %s: %s on %" PRIu32 " members", level_name(shape->level),
		   printable(name).text, size_text(BYTES(sectors)).text, shape->disks);
	if (level_is_striped(shape->level))
		notice_add(&plan->notes, "shape", NULL, "Chunk %s%s%s.",
			   size_text(BYTES(shape->chunk_sectors)).text, layout.text[0] ? ", layout " : "",
			   layout.text);
	if (!draft->request->like_mdadm)
		add_alignment_notices(shape,
				      plan->subject.link[0] ? plan->subject.link
							    : phrase("/dev/%s", plan->subject.node).text,
				      &plan->notes);
	if (draft->missing)
		notice_add(&plan->warnings, "missing",
			   phrase("mdkeep add %s NEW-DISK", shell_word(name).text).text,
			   "It starts degraded, with %" PRIu32 " slot%s empty.", draft->missing,
			   plural(draft->missing));
	if (draft->request->assume_clean && level_has_parity(shape->level))
		notice_add(&plan->warnings, "assume-clean", NULL,
			   "Unless the disks are all zeros, the parity is wrong, and a rebuild will give "
			   "wrong data.");
}

static int choose_identity(const struct create_request *request, const struct create_facts *facts,
			   struct name_wish *wish, struct plan *plan, struct error *err)
{
	struct subject *subject = &plan->subject;

	TRY(name_wish_parse(request->target, wish, err));
	if (request->named_node && !wish->node[0] &&
	    !STRING_SET(wish->node, phrase("md_%s", wish->name).text))
		wish->node[0] = '\0';
	subject->version = request->version;
	subject->level = request->level;
	subject->uuid = uuid_is_null(&request->uuid) ? facts->random[request->members.count] : request->uuid;
	if (request->version == SUPER_0_90 && uuid_is_null(&request->uuid) && facts->names->host)
		super_uuid_set_host(&subject->uuid, facts->names->host);
	list_each (array, facts->names->arrays)
		if (uuid_equal(&array->uuid, &subject->uuid))
			return error_refuse(err, "uuid-taken", "%s already has the UUID %s", array->device,
					    uuid_text(&array->uuid).text);
	return name_choose(facts->names, wish, true, plan, err);
}

int plan_create(const struct create_request *request, const struct create_facts *facts, struct plan *plan,
		struct error *err)
{
	AUTO(draft_free) struct draft draft = { .request = request };
	struct name_wish wish;

	TRY(draft_shape(&draft, facts->devices, err));
	TRY(choose_identity(request, facts, &wish, plan, err));

	const char *name = request->name ?: wish.name;

	if (strlen(name) > SUPER_NAME_BYTES)
		return error_usage(err, "the name %s is longer than %d bytes", shell_word(name).text,
				   SUPER_NAME_BYTES);
	if (!request->like_mdadm)
		TRY(name_check_new(name, err));
	TRY(contents_check(facts->devices->items, facts->devices->count, &request->overwrite, NULL, err));
	TRY(place_members(&draft, err));
	TRY(choose_size(&draft, plan, err));
	/* The bitmap's place depends on the size just chosen. */
	TRY(place_members(&draft, err));
	TRY(check_hardware(&draft, plan, err));
	limit_unmirrored_members(&draft);
	if (request->version == SUPER_0_90 && request->level == LEVEL_RAID0 && draft.shape.layout)
		return with_hint(error_refuse(err, "raid0-layout",
					      "metadata 0.90 cannot record the layout that a raid0 of "
					      "unequal members needs"),
				 err, "Use metadata 1.2, or members of one size.");

	const struct super common = common_super(&draft, facts, plan, name);

	list_each (recruit, &draft.recruits)
		recruit->super =
			member_super(&common, recruit, &facts->random[recruit - draft.recruits.items]);
	if (request->version == SUPER_0_90)
		note_devices(&draft);
	TRY(add_steps(&draft, plan, err));
	describe(&draft, wish.name, plan);
	return 0;
}
