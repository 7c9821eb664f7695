#include "assemble/plan_update_logs.h"

#include "base/units.h"
#include "plan/cluster_check.h"
#include "plan/metadata.h"

#define BLOCK_SECTORS 8
/* Past the room that the kernel keeps for a bitmap, and short of the headroom that a reshape needs. */
#define USUAL_BAD_LOG_OFFSET 80
#define FEATURES_PPL (FEATURE_PPL | FEATURE_MULTIPLE_PPLS)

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

int update_add_bad_log(struct member_edit *edit, struct error *err)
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

int update_drop_any_bad_log(struct member_edit *edit, UNUSED struct error *err)
{
	clear_features(&edit->super, FEATURE_BAD_BLOCKS);
	edit->super.bad_log_offset = 0;
	edit->super.bad_log_sectors = edit->super.bad_log_shift = 0;
	return 0;
}

int update_drop_empty_bad_log(struct member_edit *edit, struct error *err)
{
	if (!(edit->super.features & FEATURE_BAD_BLOCKS))
		return update_drop_any_bad_log(edit, err);
	finding_add(edit->warnings, code_name(CODE_BAD_BLOCKS), NULL,
		    "%s keeps its bad-block log, as it has entries. Without it they would read back as stale "
		    "data; --update=force-no-bbl accepts that.",
		    disk_label(&edit->member->device->disk).text);
	return 0;
}

static bool any_chunk_is_dirty(const struct member_edit *edit)
{
	for (size_t i = 0; i < edit->count; i++)
		if (edit->members[i].has_dirty_chunks || !edit->members[i].bitmap.version)
			return true;
	return false;
}

int update_drop_bitmap(struct member_edit *edit, UNUSED struct error *err)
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

int update_add_bitmap(struct member_edit *edit, struct error *err)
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

static int check_clustered(const struct member_edit *edit, struct error *err)
{
	return edit->super.features & FEATURE_CLUSTERED && edit->bitmap.nodes
		       ? 0
		       : error_refuse(err, "not-clustered", "--update=%s needs a clustered bitmap",
				      edit->update->word);
}

int update_change_cluster(struct member_edit *edit, struct error *err)
{
	TRY(check_clustered(edit, err));
	STRING_SET(edit->bitmap.cluster_name, edit->update->cluster.cluster_name);
	edit->renews_bitmap_header = true;
	return 0;
}

int update_change_nodes(struct member_edit *edit, struct error *err)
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

int update_add_ppl(struct member_edit *edit, struct error *err)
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

int update_drop_ppl(struct member_edit *edit, UNUSED struct error *err)
{
	clear_features(&edit->super, FEATURES_PPL);
	edit->super.ppl_offset = 0;
	edit->super.ppl_sectors = 0;
	return 0;
}
