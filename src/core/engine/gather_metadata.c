/* The part of engine/gather.h that reads a known member's superblock, bitmap and logs. */
#include "base/units.h"
#include "block/probe.h"
#include "block/stall.h"
#include "engine/gather.h"
#include "format/container.h"
#include "format/logs.h"

/* A bitmap holds about two million bits; this is far past what any tool makes. */
#define BITMAP_AREA_LIMIT (64 * MIB)

static int read_beside(const struct disk *disk, const struct super *super, int32_t offset, void *buffer,
		       size_t length, const char *what, struct error *err)
{
	const int result = probe_read(disk, BYTES(super_sector_at(super, offset)), buffer, length);

	return result < 0 ? error_errno(err, result, "cannot read the %s of %s", what, disk_label(disk).text)
			  : 0;
}

static int read_bitmap_header(const struct disk *disk, const struct super *super,
			      struct bitmap_header *header, struct error *err)
{
	uint8_t bytes[BITMAP_HEADER_BYTES];

	TRY(read_beside(disk, super, super->bitmap_offset, bytes, sizeof(bytes), "bitmap", err));
	return bitmap_decode(bytes, header, err);
}

bool gather_is_lockless(const struct disk *disk, const struct super *super)
{
	struct bitmap_header header;

	return super->features & FEATURE_BITMAP && read_bitmap_header(disk, super, &header, IGNORED) == 0 &&
	       bitmap_is_lockless(&header);
}

static int read_peer(const struct array *array, const struct disk *disk, struct super *super,
		     struct bitmap_header *bitmap, struct error *err)
{
	uint8_t block[SUPER_BYTES];
	struct strbuf why = { 0 };
	uint64_t sector = 0;
	const int result = super_place(array->version, disk->sectors, &sector)
				   ? probe_read(disk, BYTES(sector), block, sizeof(block))
				   : -ENODATA;

	if (result < 0)
		return error_errno(err, result, "cannot read the superblock of %s", disk_label(disk).text);
	if (super_decode(block, array->version, disk->sectors, super, &why) != SUPER_SOUND ||
	    (!uuid_is_null(&array->uuid) && !uuid_equal(&array->uuid, &super->uuid)))
		return error_fail(err, "no-superblock", "%s holds no valid superblock of %s%s%s",
				  disk_label(disk).text, printable(array->name).text, why.text[0] ? ": " : "",
				  why.text);
	if (!bitmap)
		return 0;
	*bitmap = (struct bitmap_header){ 0 };
	return super->features & FEATURE_BITMAP ? read_bitmap_header(disk, super, bitmap, err) : 0;
}

int gather_peer(const struct array *array, struct super *super, struct bitmap_header *bitmap,
		struct error *err)
{
	int result = 0;

	if (array->metadata != METADATA_NATIVE)
		return error_refuse(err, "no-superblock", "%s has no md superblocks",
				    printable(array->name).text);
	/* A member that may hang is asked last. */
	for (int pass = 0; pass < 2; pass++)
		list_each (member, &array->members) {
			if (member->state != MEMBER_IN_SYNC || member->disk.gone ||
			    stall_is_suspected(member->disk.name) > pass)
				continue;
			result = read_peer(array, &member->disk, super, bitmap, err);
			if (result == 0)
				return 0;
		}
	return result
		       ?: error_fail(err, "no-superblock", "%s has no member that is in sync",
				     printable(array->name).text);
}

static int read_bitmap(const struct disk *disk, const struct super *super, struct member_extras *extras,
		       struct error *err)
{
	const struct uuid uuid = super_kernel_uuid(super);

	TRY(read_bitmap_header(disk, super, &extras->bitmap, err));
	extras->has_bitmap = true;
	if (!uuid_equal(&uuid, &extras->bitmap.uuid))
		return error_fail(err, "damaged", "the bitmap belongs to another array");

	const size_t length = bitmap_area_bytes(&extras->bitmap);

	if (length > BITMAP_AREA_LIMIT)
		return error_fail(err, "damaged", "the bitmap claims a size of %s", size_text(length).text);

	AUTO_FREE uint8_t *area = xalloc(length, 1);

	TRY(read_beside(disk, super, super->bitmap_offset, area, bitmap_filled_bytes(&extras->bitmap),
			"bitmap", err));
	extras->dirty_chunks = bitmap_count_dirty(&extras->bitmap, area);
	extras->dirty = bitmap_dirty_extents(&extras->bitmap, area);
	extras->unsynced = bitmap_unsynced_extents(&extras->bitmap, area);
	return 0;
}

static int read_bad_log(const struct disk *disk, const struct super *super, extent_list *bad,
			struct error *err)
{
	uint8_t block[LOG_BLOCK_BYTES];

	memset(block, 0xff, sizeof(block));
	TRY(read_beside(disk, super, super->bad_log_offset, block,
			(size_t)MIN(sizeof(block), BYTES(super->bad_log_sectors)), "bad-block log", err));
	return bad_log_decode(super, block, bad, err);
}

static int check_ppl(const struct disk *disk, const struct super *super, struct error *err)
{
	uint8_t block[LOG_BLOCK_BYTES];
	uint32_t entries = 0;

	TRY(read_beside(disk, super, super->ppl_offset, block, sizeof(block), "partial parity log", err));
	return ppl_decode(super, block, &entries, err);
}

static int check_journal(const struct disk *disk, const struct super *super, struct error *err)
{
	uint8_t block[LOG_BLOCK_BYTES];
	uint64_t sequence = 0;
	const int result =
		probe_read(disk, BYTES(super->data_offset + super->journal_tail), block, sizeof(block));

	if (result < 0)
		return error_errno(err, result, "cannot read the journal on %s", disk_label(disk).text);
	return journal_decode(super, block, &sequence, err);
}

struct member_extras gather_extras(const struct disk *disk, const struct super *super)
{
	struct member_extras extras = { 0 };
	struct error err = { 0 };

	if (super->features & FEATURE_BITMAP && read_bitmap(disk, super, &extras, &err) < 0)
		strings_add(&extras.problems, err.message);
	if (super->features & FEATURE_BAD_BLOCKS && super->bad_log_offset &&
	    read_bad_log(disk, super, &extras.bad_blocks, &err) < 0)
		strings_add(&extras.problems, err.message);
	if (super->features & (FEATURE_PPL | FEATURE_MULTIPLE_PPLS) && role_is_slot(super_role(super)) &&
	    check_ppl(disk, super, &err) < 0)
		strings_add(&extras.problems, err.message);
	if (super_role(super) == ROLE_JOURNAL && check_journal(disk, super, &err) < 0)
		strings_add(&extras.problems, err.message);
	return extras;
}

static int read_volume_bitmap(const struct disk *disk, const struct volume *volume, uint64_t start,
			      struct member_extras *extras, struct error *err)
{
	/* The kernel takes all but the bits from sysfs, and keeps no header up to date. */
	extras->bitmap = (struct bitmap_header){ .version = 4,
						 .delay_seconds = 5,
						 .chunk_bytes = volume->bitmap_chunk_bytes,
						 .sync_sectors = volume->shape.level == LEVEL_RAID10
									 ? volume->sectors
									 : volume->used_sectors };

	const size_t length = bitmap_area_bytes(&extras->bitmap);

	if (length > BITMAP_AREA_LIMIT)
		return error_fail(err, "damaged", "the bitmap claims a size of %s", size_text(length).text);

	AUTO_FREE uint8_t *area = xalloc(length, 1);
	const int result = probe_read(disk, BYTES(start + volume->bitmap_bits), area + BITMAP_HEADER_BYTES,
				      bitmap_filled_bytes(&extras->bitmap) - BITMAP_HEADER_BYTES);

	if (result < 0)
		return error_errno(err, result, "cannot read the bitmap of %s", disk_label(disk).text);
	extras->has_bitmap = true;
	extras->dirty_chunks = bitmap_count_dirty(&extras->bitmap, area);
	return 0;
}

struct member_extras gather_volume_bitmap(const struct disk *disk, const struct volume *volume,
					  const struct volume_slot *slot)
{
	struct member_extras extras = { 0 };
	struct error err = { 0 };

	if (read_volume_bitmap(disk, volume, slot->data_offset, &extras, &err) < 0)
		strings_add(&extras.problems, err.message);
	return extras;
}

struct member_extras gather_array_extras(const struct array *array)
{
	list_each (member, &array->members) {
		struct super super = { 0 };

		if (member->state != MEMBER_IN_SYNC || member->disk.gone || member->hung ||
		    read_peer(array, &member->disk, &super, NULL, IGNORED) < 0)
			continue;

		struct member_extras extras = gather_extras(&member->disk, &super);

		if (extras.has_bitmap && !extras.problems.count)
			return extras;
		member_extras_free(&extras);
	}
	return (struct member_extras){ 0 };
}

void member_extras_free(struct member_extras *extras)
{
	list_clear(&extras->dirty);
	list_clear(&extras->unsynced);
	list_clear(&extras->bad_blocks);
	strings_free(&extras->problems);
}
