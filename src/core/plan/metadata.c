#include "plan/metadata.h"

#include "base/units.h"

static uint64_t beside_super(const struct super *super, int32_t offset)
{
	return BYTES(super->super_offset + (uint64_t)(int64_t)offset);
}

static void write_bitmap(struct plan *plan, const struct device *device, const struct super *super,
			 const struct bitmap_header *bitmap, bool dirty)
{
	const size_t length = bitmap_area_bytes(bitmap);
	AUTO_FREE uint8_t *area = xalloc(1, length);

	bitmap_build(bitmap, dirty, area);
	plan_write(plan, device, beside_super(super, super->bitmap_offset), area,
		   (size_t)MIN(length, BYTES(bitmap_room(super))));
}

static void write_ppl(struct plan *plan, const struct device *device, const struct super *super)
{
	uint8_t header[LOG_BLOCK_BYTES];

	ppl_build_empty(super, header);
	plan_write(plan, device, beside_super(super, super->ppl_offset), NULL,
		   (size_t)BYTES(super->ppl_sectors));
	plan_write(plan, device, beside_super(super, super->ppl_offset), header, sizeof(header));
}

static void write_journal(struct plan *plan, const struct device *device, const struct super *super)
{
	uint8_t block[LOG_BLOCK_BYTES];
	uint64_t sequence = 0;

	/* A sequence number of its own keeps the blocks of any earlier journal from being replayed. */
	memcpy(&sequence, super->device_uuid.bytes, sizeof(sequence));
	journal_build_empty(super, sequence >> 16, block);
	plan_write(plan, device, BYTES(super->data_offset), block, sizeof(block));
}

void plan_write_metadata(struct plan *plan, const struct device *device, const struct super *super,
			 const struct bitmap_header *bitmap, bool bitmap_dirty)
{
	const size_t first = plan->steps.count;
	const uint16_t role = super_role(super);

	if (role == ROLE_JOURNAL)
		write_journal(plan, device, super);
	else if (super_consistency(super) == CONSISTENCY_PPL)
		write_ppl(plan, device, super);
	else if (bitmap && (super->features & FEATURE_BITMAP))
		write_bitmap(plan, device, super, bitmap, bitmap_dirty);
	plan_write_super(plan, device, super);
	step_describe(&plan->steps.items[first], "Write md %s metadata to %s, %s",
		      super_version_name(super->version), disk_label(&device->disk).text,
		      role_is_slot(role)     ? strbuf("for slot %u", role).text
		      : role == ROLE_JOURNAL ? "as the journal"
					     : "as a spare");
}

int plan_write_bad_log(struct plan *plan, const struct device *device, const struct super *super,
		       const extent_list *bad, struct error *err)
{
	uint8_t block[LOG_BLOCK_BYTES];

	TRY(bad_log_encode(super, bad, block, err));
	plan_write(plan, device, beside_super(super, super->bad_log_offset), block,
		   (size_t)MIN(BYTES(super->bad_log_sectors), sizeof(block)));
	return 0;
}

void plan_choose_lockless(struct plan *plan)
{
	plan_attribute(plan, "bitmap_type", "llbitmap");
}
