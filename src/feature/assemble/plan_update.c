#include "assemble/plan_update.h"

#include "assemble/plan_update_logs.h"
#include "base/units.h"
#include "format/super090_table.h"
#include "plan/metadata.h"
#include "plan/naming.h"

#define ROLES_IN_NEW_SUPER 128

#define EDITOR(name) static int name(struct member_edit *edit, UNUSED struct error *err)

/* The logs are checksummed with the UUID, so what they hold could not be replayed afterwards. */
static int set_uuid(struct member_edit *edit, const struct uuid *uuid, struct error *err)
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

static int decode_again(struct member_edit *edit, struct error *err)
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
static bool growth_moves_data(const struct member_edit *edit)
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

static int set_raid0_layout(struct member_edit *edit, uint32_t layout, struct error *err)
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
	int (*apply)(struct member_edit *edit, struct error *err);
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
	{ "bitmap", FOR_BOTH, update_add_bitmap },
	{ "no-bitmap", FOR_BOTH, update_drop_bitmap },
	{ "nodes", FOR_1_X, update_change_nodes },
	{ "home-cluster", FOR_1_X, update_change_cluster },
	{ "bbl", FOR_1_X, update_add_bad_log },
	{ "no-bbl", FOR_1_X, update_drop_empty_bad_log },
	{ "force-no-bbl", FOR_1_X, update_drop_any_bad_log },
	{ "ppl", FOR_1_X, update_add_ppl },
	{ "no-ppl", FOR_1_X, update_drop_ppl },
	{ "layout-original", FOR_1_X, layout_original },
	{ "layout-alternate", FOR_1_X, layout_alternate },
	{ "layout-unspecified", FOR_1_X, layout_unspecified },
};

static void write_edit(struct member_edit *edit, struct plan *plan)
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

static int edit_member(struct member_edit *edit, struct plan *plan, struct error *err)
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
		struct member_edit edit = {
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
