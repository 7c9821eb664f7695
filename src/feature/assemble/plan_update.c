#include "assemble/plan_update.h"

#include "base/units.h"
#include "format/super090_table.h"
#include "plan/cluster_check.h"
#include "plan/metadata.h"
#include "plan/naming.h"

#define BLOCK_SECTORS 8
/* Past the room that the kernel keeps for a bitmap, and short of the room that a reshape needs. */
#define USUAL_BAD_LOG_OFFSET 80
#define ROLES_IN_NEW_SUPER 128
#define FEATURES_PPL (FEATURE_PPL | FEATURE_MULTIPLE_PPLS)

/* One member, on its way from what it is to what it will be. */
struct edit {
	const struct update *update;
	const struct update_member *members; /* all of them */
	size_t count;
	const struct update_member *member;
	struct super super;
	struct bitmap_header bitmap;
	finding_list *warnings;
	bool renews_logs; /* the PPL is written empty; a bitmap, all dirty */
	bool keeps_clean; /* but that bitmap is written clean */
	bool renews_bitmap_header;
};

#define EDITOR(name) static int name(struct edit *edit, UNUSED struct error *err)

static void clear_features(struct super *super, uint32_t features)
{
	super->features &= ~features;
}

/* The logs are checksummed with the UUID, so what they hold could not be replayed afterwards. */
static int set_uuid(struct edit *edit, const struct uuid *uuid, struct error *err)
{
	const enum consistency consistency = super_consistency(&edit->super);

	/* With a journal, a superblock says "clean" even after a crash. */
	if (consistency == CONSISTENCY_JOURNAL)
		return error_refuse(
			err, "has-log",
			"a new UUID would void its journal, which may hold the only copy of writes");
	edit->renews_logs = consistency == CONSISTENCY_PPL;
	if (edit->renews_logs && edit->super.resync_offset != RESYNC_DONE)
		return with_hint(
			error_refuse(err, "dirty", "its PPL must be replayed before the UUID can change"),
			err, "Assemble the array as it is, let it sync, and stop it.");
	edit->super.uuid = *uuid;

	edit->renews_bitmap_header = true;
	return 0;
}

EDITOR(change_uuid)
{
	return set_uuid(edit, &edit->update->uuid, err);
}

EDITOR(change_name)
{
	STRING_SET(edit->super.name, name_for_super(edit->update->host, edit->update->name).text);
	return 0;
}

EDITOR(change_homehost)
{
	struct super *super = &edit->super;
	struct uuid uuid = super->uuid;

	if (!edit->update->host)
		return error_usage(err, "--update=homehost needs a homehost");
	if (super->version != SUPER_0_90) {
		STRING_SET(super->name,
			   name_for_super(edit->update->host, array_short_name(super->name)).text);
		return 0;
	}
	super_uuid_set_host(&uuid, edit->update->host);
	return set_uuid(edit, &uuid, err);
}

EDITOR(change_minor)
{
	if (!edit->update->has_minor)
		return error_usage(err, "--update=super-minor needs an array named /dev/mdN");
	edit->super.preferred_minor = edit->update->minor;
	return 0;
}

/* With a bitmap the kernel resyncs only what is marked, so everything is. */
EDITOR(ask_resync)
{
	edit->super.resync_offset = 0;
	edit->renews_logs = super_consistency(&edit->super) == CONSISTENCY_BITMAP;
	return 0;
}

static int decode_again(struct edit *edit, struct error *err)
{
	struct strbuf why;

	if (super_decode(edit->super.raw, SUPER_0_90, edit->member->device->disk.sectors, &edit->super,
			 &why) != SUPER_SOUND)
		return error_refuse(err, "damaged", "the superblock would be no good afterwards: %s",
				    why.text);
	return 0;
}

EDITOR(recount)
{
	super090_recount(&edit->super);
	return decode_again(edit, err);
}

EDITOR(undo_sparc_padding)
{
	const struct super090_member self = super090_table_of(&edit->super).self;

	/* The padding shifts each field of this entry into the next. */
	if (self.active && self.in_sync && self.number == self.slot)
		return error_refuse(err, "not-sparc",
				    "the superblock is valid as it is, and this would ruin it");
	super090_undo_sparc_padding(&edit->super);
	return decode_again(edit, err);
}

EDITOR(use_our_byte_order)
{
	if (!edit->super.foreign_endian)
		return error_refuse(err, "byte-order",
				    "the superblock is in this machine's byte order already");
	edit->super.foreign_endian = false;
	edit->renews_bitmap_header = true;
	return 0;
}

/* Linear and RAID0 take all that each member offers, so a larger member can shift the data after it. */
static bool growth_moves_data(const struct edit *edit)
{
	const struct super *super = &edit->super;
	const uint64_t chunk = super->shape.chunk_sectors;

	if (super->shape.level == LEVEL_LINEAR)
		return super_role(super) + 1U != super->shape.disks;
	for (size_t i = 0; super->shape.level == LEVEL_RAID0 && i < edit->count; i++)
		if (edit->members[i].super->data_sectors / chunk != super->data_sectors / chunk)
			return true;
	return false;
}

EDITOR(measure_device)
{
	struct super *super = &edit->super;
	const uint64_t end = edit->member->device->disk.sectors;

	if (super->version == SUPER_1_0)
		return 0;
	if (end < MAX(super->data_offset, super->new_data_offset) + MAX(super->used_sectors, 1) ||
	    (!level_is_redundant(super->shape.level) && end < super->data_offset + super->data_sectors))
		return error_refuse(err, "too-small", "the device is smaller than its share of the data");
	if (end != super->data_offset + super->data_sectors && growth_moves_data(edit))
		return error_refuse(err, "moves-data",
				    "using more of it would shift the data of this %s array",
				    level_name(super->shape.level));
	super->data_sectors = end - super->data_offset;
	return 0;
}

/* In 1.0, what is placed below the superblock is no longer there for data. */
static void reserve_from(struct super *super, int32_t offset)
{
	if (offset < 0)
		super->data_sectors = MIN(super->data_sectors,
					  super->super_offset - (uint64_t)-offset - super->data_offset);
}

static int no_room(const char *what, struct error *err)
{
	return error_refuse(err, code_name(CODE_NO_ROOM),
			    "there is no room for %s between its superblock and its data", what);
}

EDITOR(add_bad_log)
{
	struct super *super = &edit->super;
	const struct gap gap = metadata_gap(super);
	const int64_t log_start = super->bitmap_offset ?: super->ppl_offset;
	const int64_t log_end = log_start + (super->ppl_sectors
						     ?: edit->bitmap.version
							? (int64_t)SECTORS(bitmap_area_bytes(&edit->bitmap))
							: bitmap_room(super));
	int64_t place = super->version == SUPER_1_0
				? -BLOCK_SECTORS
				: MIN(MAX(log_end, USUAL_BAD_LOG_OFFSET), gap.end - BLOCK_SECTORS);

	if (super->bad_log_offset != 0)
		return 0;
	if (log_start != 0 && place < log_end)
		place = log_start - BLOCK_SECTORS;
	if (place < gap.start || place > INT32_MAX)
		return no_room("a bad-block log", err);
	super->bad_log_offset = (int32_t)place;
	super->bad_log_sectors = BLOCK_SECTORS;
	reserve_from(super, super->bad_log_offset);
	return 0;
}

EDITOR(drop_any_bad_log)
{
	clear_features(&edit->super, FEATURE_BAD_BLOCKS);
	edit->super.bad_log_offset = 0;
	edit->super.bad_log_sectors = edit->super.bad_log_shift = 0;
	return 0;
}

EDITOR(drop_empty_bad_log)
{
	if (!(edit->super.features & FEATURE_BAD_BLOCKS))
		return drop_any_bad_log(edit, err);
	finding_add(edit->warnings, code_name(CODE_BAD_BLOCKS), NULL,
		    "%s keeps its bad-block log, as it has entries. Without it they would read back as stale "
		    "data; "
		    "--update=force-no-bbl accepts that.",
		    disk_label(&edit->member->device->disk).text);
	return 0;
}

static bool any_chunk_is_dirty(const struct edit *edit)
{
	for (size_t i = 0; i < edit->count; i++)
		if (edit->members[i].has_dirty_chunks || !edit->members[i].bitmap.version)
			return true;
	return false;
}

EDITOR(drop_bitmap)
{
	/* Only that bitmap knows where the members were never made to agree. */
	if (bitmap_is_lockless(&edit->bitmap))
		edit->super.resync_offset = 0;
	/* A cluster's superblocks never say that it is clean; its bitmaps do. */
	if (edit->super.features & FEATURE_CLUSTERED)
		edit->super.resync_offset = any_chunk_is_dirty(edit) ? 0 : RESYNC_DONE;
	clear_features(&edit->super, FEATURE_BITMAP | FEATURE_CLUSTERED);
	edit->super.bitmap_offset = 0;
	return 0;
}

static int check_no_log(const struct super *super, struct error *err)
{
	if (super_consistency(super) == CONSISTENCY_RESYNC)
		return 0;
	return error_refuse(err, "has-log", "the array has a %s, which must go first",
			    consistency_name(super_consistency(super)));
}

EDITOR(add_bitmap)
{
	struct super *super = &edit->super;
	const struct gap gap =
		super->version == SUPER_0_90 ? (struct gap){ BLOCK_SECTORS, 128 } : log_gap(super);

	if (super->features & FEATURE_BITMAP)
		return 0;
	if (!level_is_redundant(super->shape.level))
		return error_refuse(err, "no-redundancy", "%s has no use for a bitmap",
				    level_name(super->shape.level));
	TRY(check_no_log(super, err));
	if (gap.end - gap.start < BLOCK_SECTORS)
		return no_room("a bitmap", err);
	super->features |= FEATURE_BITMAP;
	super->bitmap_offset = (int32_t)(super->version == SUPER_1_0 ? gap.end - BLOCK_SECTORS : gap.start);
	reserve_from(super, super->bitmap_offset);
	edit->renews_logs = true;

	/* The room decides the chunk, which must be the same on every member. So each gives one block. */
	struct super tight = *super;

	tight.bad_log_offset = super->bitmap_offset + BLOCK_SECTORS;
	return bitmap_design(&tight, &(struct bitmap_request){ 0 }, &edit->bitmap, err);
}

static int check_clustered(const struct edit *edit, struct error *err)
{
	return edit->super.features & FEATURE_CLUSTERED && edit->bitmap.nodes
		       ? 0
		       : error_refuse(err, "not-clustered", "--update=%s needs a clustered bitmap",
				      edit->update->word);
}

EDITOR(change_cluster)
{
	TRY(check_clustered(edit, err));
	STRING_SET(edit->bitmap.cluster_name, edit->update->cluster.cluster_name);
	edit->renews_bitmap_header = true;
	return 0;
}

EDITOR(change_nodes)
{
	TRY(check_clustered(edit, err));
	TRY(check_can_cluster(&edit->super, edit->update->cluster.nodes, err));
	edit->bitmap.nodes = edit->update->cluster.nodes;
	edit->bitmap.reserved_sectors = bitmap_room(&edit->super) / edit->bitmap.nodes;
	edit->renews_logs = true;
	edit->keeps_clean = !any_chunk_is_dirty(edit);
	return bitmap_area_bytes(&edit->bitmap) > BYTES(bitmap_room(&edit->super))
		       ? no_room("so many bitmaps", err)
		       : 0;
}

EDITOR(add_ppl)
{
	struct super *super = &edit->super;

	if (super->features & FEATURES_PPL)
		return 0;
	if (super->shape.level != LEVEL_RAID5 || (super->features & FEATURE_RESHAPE))
		return error_refuse(err, "no-ppl", "a PPL needs a raid5 that is not being reshaped");
	TRY(check_no_log(super, err));
	if (super->resync_offset != RESYNC_DONE)
		return error_refuse(err, "dirty", "an empty PPL would hide that the array needs a resync");

	const struct gap gap = log_gap(super);
	const struct gap past_bad_log = { super->bad_log_offset + BLOCK_SECTORS, metadata_gap(super).end };
	const bool goes_past =
		super->bad_log_offset > 0 && past_bad_log.end - past_bad_log.start > gap.end - gap.start;
	const struct gap room = goes_past ? past_bad_log : gap;
	const int64_t sectors = MIN(room.end - room.start, PPL_SECTORS);

	if (sectors < SMALLEST_PPL_SECTORS || room.start > INT16_MAX)
		return no_room("a PPL", err);
	super->features |= FEATURE_PPL;
	super->ppl_offset = (int32_t)(super->version == SUPER_1_0 ? room.end - sectors : room.start);
	super->ppl_sectors = (uint16_t)sectors;
	reserve_from(super, super->ppl_offset);
	edit->renews_logs = true;
	return 0;
}

EDITOR(drop_ppl)
{
	clear_features(&edit->super, FEATURES_PPL);
	edit->super.ppl_offset = 0;
	edit->super.ppl_sectors = 0;
	return 0;
}

/* The new superblock lies past the old one, which stays. */
EDITOR(convert_to_1_0)
{
	const struct super old = edit->super;
	struct super *super = &edit->super;

	if (old.resync_offset != RESYNC_DONE || old.features != 0 || old.foreign_endian)
		return error_refuse(err, "cannot-convert",
				    "only a clean array with no bitmap and no reshape can be converted");
	memset(super->raw, 0, sizeof(super->raw));
	super->version = SUPER_1_0;
	super_place(SUPER_1_0, edit->member->device->disk.sectors, &super->super_offset);
	STRING_SET(super->name, strbuf("%" PRIu32, old.preferred_minor).text);
	/* Every reader takes the later of two superblocks. */
	super->created = old.created + 1;
	super->device_uuid = edit->member->random;
	super->data_sectors = level_is_redundant(old.shape.level) ? old.used_sectors : old.data_sectors;
	super_set_role(super, ROLES_IN_NEW_SUPER - 1, ROLE_SPARE);
	return 0;
}

static int set_raid0_layout(struct edit *edit, uint32_t layout, struct error *err)
{
	if (edit->super.shape.level != LEVEL_RAID0)
		return error_refuse(err, "not-raid0", "--update=%s is only for raid0", edit->update->word);
	clear_features(&edit->super, FEATURE_RAID0_LAYOUT);
	edit->super.features |= layout != 0 ? FEATURE_RAID0_LAYOUT : 0;
	edit->super.shape.layout = edit->super.new_shape.layout = layout;
	return 0;
}

EDITOR(layout_original)
{
	return set_raid0_layout(edit, RAID0_LAYOUT_ORIGINAL, err);
}

EDITOR(layout_alternate)
{
	return set_raid0_layout(edit, RAID0_LAYOUT_ALTERNATE, err);
}

EDITOR(layout_unspecified)
{
	return set_raid0_layout(edit, 0, err);
}

enum family {
	FOR_0_90 = 1,
	FOR_1_X = 2,
	FOR_BOTH = FOR_0_90 | FOR_1_X,
};

static const struct editor {
	const char *word;
	enum family family;
	int (*apply)(struct edit *edit, struct error *err);
} editors[] = {
	{ "uuid", FOR_BOTH, change_uuid },
	{ "name", FOR_1_X, change_name },
	{ "homehost", FOR_BOTH, change_homehost },
	{ "super-minor", FOR_0_90, change_minor },
	{ "summaries", FOR_0_90, recount },
	{ "sparc2.2", FOR_0_90, undo_sparc_padding },
	{ "byteorder", FOR_0_90, use_our_byte_order },
	{ "metadata", FOR_0_90, convert_to_1_0 },
	{ "resync", FOR_BOTH, ask_resync },
	{ "devicesize", FOR_1_X, measure_device },
	{ "bitmap", FOR_BOTH, add_bitmap },
	{ "no-bitmap", FOR_BOTH, drop_bitmap },
	{ "nodes", FOR_1_X, change_nodes },
	{ "home-cluster", FOR_1_X, change_cluster },
	{ "bbl", FOR_1_X, add_bad_log },
	{ "no-bbl", FOR_1_X, drop_empty_bad_log },
	{ "force-no-bbl", FOR_1_X, drop_any_bad_log },
	{ "ppl", FOR_1_X, add_ppl },
	{ "no-ppl", FOR_1_X, drop_ppl },
	{ "layout-original", FOR_1_X, layout_original },
	{ "layout-alternate", FOR_1_X, layout_alternate },
	{ "layout-unspecified", FOR_1_X, layout_unspecified },
};

static void write_edit(struct edit *edit, struct plan *plan)
{
	const struct device *device = edit->member->device;
	const struct super *super = &edit->super;
	const bool has_bitmap = edit->bitmap.version != 0 && (super->features & FEATURE_BITMAP);
	uint8_t block[SUPER_BYTES];

	edit->bitmap.uuid = super_kernel_uuid(super);
	if (edit->renews_logs) {
		plan_write_metadata(plan, device, super, has_bitmap ? &edit->bitmap : NULL,
				    !edit->keeps_clean);
		return;
	}
	super_encode(super, block);
	if (memcmp(block, edit->member->super->raw, SUPER_BYTES) == 0 &&
	    streq(edit->bitmap.cluster_name, edit->member->bitmap.cluster_name))
		return;
	step_describe(plan_write_super(plan, device, super), "Rewrite the superblock of %s",
		      disk_label(&device->disk).text);
	if (has_bitmap && edit->renews_bitmap_header) {
		bitmap_encode(&edit->bitmap, block);
		for (size_t at = 0; at < bitmap_area_bytes(&edit->bitmap);
		     at += bitmap_node_bytes(&edit->bitmap))
			plan_write(plan, device,
				   BYTES(super->super_offset + (uint64_t)(int64_t)super->bitmap_offset) + at,
				   block, BITMAP_HEADER_BYTES);
	}
}

static int edit_member(struct edit *edit, struct plan *plan, struct error *err)
{
	const enum super_version version = edit->super.version;

	TRY(super_check_understood(&edit->super, err));
	if (streq(edit->update->word, "bbl"))
		TRY(super_check_editable(&edit->super, err));
	array_each (editor, editors) {
		if (!streq(editor->word, edit->update->word) ||
		    !(editor->family & (version == SUPER_0_90 ? FOR_0_90 : FOR_1_X)))
			continue;
		TRY(editor->apply(edit, err));
		write_edit(edit, plan);
		plan->ref.uuid = edit->super.uuid;
		plan->ref.version = edit->super.version;
		return 0;
	}
	return error_refuse(err, "unsupported", "--update=%s not understood for %s metadata",
			    edit->update->word, super_version_name(version));
}

int plan_update(const struct update *update, const struct update_member *members, size_t count,
		struct plan *plan, struct error *err)
{
	plan_begin(plan, "update", "Update the superblocks of %zu member%s: %s", count, plural(count),
		   update->word);
	for (const struct update_member *member = members; member < members + count; member++) {
		struct edit edit = {
			.update = update,
			.members = members,
			.count = count,
			.member = member,
			.super = *member->super,
			.bitmap = member->bitmap,
			.warnings = &plan->warnings,
		};

		if (edit_member(&edit, plan, err) < 0)
			return error_prefix(err, "%s", disk_label(&member->device->disk).text);
	}
	return 0;
}
