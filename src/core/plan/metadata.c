#include "plan/metadata.h"

#include "base/units.h"

static void write_bitmap(struct plan *plan, const struct device *device, const struct super *super,
			 const struct bitmap_header *bitmap, bool dirty)
{
	const size_t length = bitmap_area_bytes(bitmap);
	AUTO_FREE uint8_t *area = xalloc(1, length);

	bitmap_build(bitmap, dirty, area);
	plan_write(plan, device, BYTES(super_sector_at(super, super->bitmap_offset)), area,
		   (size_t)MIN(length, BYTES(bitmap_room(super))));
}

static void write_ppl(struct plan *plan, const struct device *device, const struct super *super)
{
	uint8_t header[LOG_BLOCK_BYTES];

	ppl_build_empty(super, header);
	plan_write(plan, device, BYTES(super_sector_at(super, super->ppl_offset)), NULL,
		   (size_t)BYTES(super->ppl_sectors));
	plan_write(plan, device, BYTES(super_sector_at(super, super->ppl_offset)), header, sizeof(header));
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

int device_expect_checksums(struct device *device, enum checksum_mode mode, uint64_t id, struct error *err)
{
	const struct disk bare = disk_bare(&device->disk);
	const struct integrity integrity = integrity_design(mode, device->disk.checksums.integrity.id ?: id,
							    bare.sectors, bare.block_bytes);

	if (mode && bare.block_bytes > INTEGRITY_LARGEST_BLOCK)
		return with_hint(error_refuse(err, "unsupported",
					      "%s has %" PRIu32 "-byte blocks, too large for checksums",
					      disk_label(&bare).text, bare.block_bytes),
				 err, "Use a disk with blocks of at most %d bytes.", INTEGRITY_LARGEST_BLOCK);
	device->disk = mode ? disk_through(&bare, &integrity) : bare;
	device->disk.checksums.is_new = mode;
	return 0;
}

struct step *plan_write_bare(struct plan *plan, const struct device *device, uint64_t offset_bytes,
			     const void *data, size_t length)
{
	const struct device bare = { .disk = disk_bare(&device->disk),
				     .supers = device->supers,
				     .fingerprint = device->fingerprint };

	return plan_write(plan, &bare, offset_bytes, data, length);
}

int refuse_checksums_on_boot(const char *name, struct error *err)
{
	return with_hint(error_refuse(err, "boot-array",
				      "%s holds /boot, and a boot loader cannot read a member with checksums",
				      printable(name).text),
			 err, "Keep /boot on a mirror of its own, without checksums.");
}

static void write_header(struct plan *plan, const struct device *device)
{
	const struct checksums *checksums = &device->disk.checksums;
	uint8_t header[INTEGRITY_HEADER_BYTES];

	integrity_encode(&checksums->integrity, checksums->bare_sectors, header);
	step_describe(plan_write_bare(plan, device, 0, header, sizeof(header)),
		      "Give %s checksums, in %s mode", disk_label(&device->disk).text,
		      checksum_mode_name(checksums->integrity.mode));
}

struct step *plan_write_mark(struct plan *plan, const struct device *device, const struct super *super,
			     bool is_shared)
{
	uint8_t block[OWNERSHIP_BYTES];

	ownership_encode(&(struct ownership){ .state = OWNERSHIP_FREE }, &super->device_uuid, block);
	return plan_write(plan, device, 0, is_shared ? block : NULL, sizeof(block));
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
	if (super->is_shared &&
	    !list_any(found, &device->supers,
		      found->super.is_shared && uuid_equal(&found->super.device_uuid, &super->device_uuid)))
		plan_write_mark(plan, device, super, true);
	plan_write_super(plan, device, super);
	step_describe(&plan->steps.items[first], "Write md %s metadata to %s, %s",
		      super_version_name(super->version), disk_label(&device->disk).text,
		      role_is_slot(role)     ? strbuf("for slot %u", role).text
		      : role == ROLE_JOURNAL ? "as the journal"
					     : "as a spare");
	if (device->disk.checksums.is_new)
		write_header(plan, device);
}

int plan_write_bad_log(struct plan *plan, const struct device *device, const struct super *super,
		       const extent_list *bad, struct error *err)
{
	uint8_t block[LOG_BLOCK_BYTES];

	TRY(bad_log_encode(super, bad, block, err));
	plan_write(plan, device, BYTES(super_sector_at(super, super->bad_log_offset)), block,
		   (size_t)MIN(BYTES(super->bad_log_sectors), sizeof(block)));
	return 0;
}

void plan_choose_lockless(struct plan *plan)
{
	plan_attribute(plan, "bitmap_type", "llbitmap");
}
