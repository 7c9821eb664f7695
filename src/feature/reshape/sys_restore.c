#include "reshape/sys_restore.h"

#include "base/units.h"
#include "block/block.h"
#include "block/disk.h"
#include "block/probe.h"
#include "engine/gather.h"
#include "format/parity.h"
#include "md/stripe_reader.h"
#include "os/file.h"

#include <fcntl.h>
#include <unistd.h>

#define SLICE_SECTORS SECTORS(64 * KIB)

struct restoration {
	const struct restart *restart;
	int backup;
	uint8_t *unmoved;
	int *fds; /* one for each of the restart's members */
	uint8_t **blocks;
	uint8_t *memory;
	uint8_t *found; /* a slice that has been read back */
};

static void restoration_end(struct restoration *restoration)
{
	for (size_t i = 0; i < restoration->restart->member_count; i++)
		close_fd(&restoration->fds[i]);
	close_fd(&restoration->backup);
	free(restoration->unmoved);
	free(restoration->fds);
	free(restoration->blocks);
	free(restoration->memory);
	free(restoration->found);
}

/* A member that the reshape is filling holds nothing of the old shape. */
static struct array old_array(const struct restart *restart)
{
	struct array array = { .device = "the array",
			       .shape = restart->lost_reshape.from,
			       .used_sectors = restart->lost_reshape.used_sectors };

	for (size_t i = 0; i < restart->member_count; i++) {
		const struct restart_member *member = &restart->members[i];
		AUTO(member_extras_free)
		struct member_extras extras = gather_extras(&member->disk, &member->super);

		if (!(member->super.features & FEATURE_RECOVERY))
			*list_add(&array.members) =
				(struct member){ .disk = member->disk,
						 .state = MEMBER_IN_SYNC,
						 .slot = (int)member->slot,
						 .bad_blocks = TAKE(extras.bad_blocks),
						 .data_offset = member->super.data_offset };
	}
	return array;
}

/* All of it is read before any is written, since the new place may overlap the old. */
static int read_unmoved(const struct restart *restart, uint8_t **data, struct error *err)
{
	AUTO(stripe_reader_close) struct stripe_reader reader = { 0 };

	if (!restart->unmoved.length)
		return 0;
	stripe_reader_adopt(&reader, old_array(restart));
	*data = xalloc_aligned((size_t)BYTES(restart->unmoved.length));
	return stripe_reader_read(&reader, restart->unmoved, *data, err);
}

bool unmoved_is_readable(const struct restart *restart)
{
	AUTO_FREE uint8_t *data = NULL;

	return read_unmoved(restart, &data, IGNORED) == 0;
}

static bool extent_has(struct extent extent, uint64_t sector)
{
	return extent.start <= sector && sector < extent.start + extent.length;
}

static int read_data(const struct restoration *restoration, uint64_t sector, uint8_t *block, size_t length)
{
	const struct restart *restart = restoration->restart;

	if (extent_has(restart->unmoved, sector)) {
		memcpy(block, restoration->unmoved + BYTES(sector - restart->unmoved.start), length);
		return 0;
	}
	array_each (section, restart->backup.sections)
		if (extent_has(section->range, sector))
			return read_at(restoration->backup, block, length,
				       BYTES(section->file_sector + sector - section->range.start));
	return -ENODATA;
}

static int read_back(const struct restoration *restoration, int fd, const uint8_t *block, size_t length,
		     uint64_t offset)
{
	TRY(read_at(fd, restoration->found, length, offset));
	return memcmp(restoration->found, block, length) == 0 ? 0 : -EIO;
}

/* The same few sectors of every member. */
static int restore_slice(const struct restoration *restoration, uint64_t sector, size_t length, bool checks,
			 struct error *err)
{
	const struct restart *restart = restoration->restart;
	const struct shape *shape = &restart->lost_reshape.to;
	const uint64_t chunk = shape->chunk_sectors, row = sector / chunk;
	const struct stripe stripe = stripe_at(shape, row);
	uint8_t *const *blocks = restoration->blocks;
	int result = 0;

	for (uint32_t index = 0; index < stripe.data_disks && result == 0; index++)
		result = read_data(restoration, (row * stripe.data_disks + index) * chunk + sector % chunk,
				   blocks[stripe_data_slot(&stripe, index)], length);
	if (result < 0)
		return error_errno(err, result, "cannot read %s", printable(restart->backup_path.text).text);
	parity_generate(&stripe, blocks, length, blocks[stripe.p_slot],
			stripe_has_q(&stripe) ? blocks[stripe.q_slot] : NULL);
	for (size_t i = 0; i < restart->member_count; i++) {
		const struct restart_member *member = &restart->members[i];
		const uint64_t offset = BYTES(member->super.new_data_offset + sector);

		if (member->slot < shape->disks)
			result = checks ? read_back(restoration, restoration->fds[i], blocks[member->slot],
						    length, offset)
					: write_at(restoration->fds[i], blocks[member->slot], length, offset);
		if (result < 0)
			return with_hint(error_errno(err, result,
						     checks ? "%s does not give back what was written"
							    : "cannot write to %s",
						     disk_label(&member->disk).text),
					 err,
					 "If that disk is failing, name only the others, with --degraded.");
	}
	return 0;
}

static int restore_range(const struct restoration *restoration, struct extent range, bool checks,
			 struct error *err)
{
	const struct shape *shape = &restoration->restart->lost_reshape.to;
	const uint64_t slice = MIN(shape->chunk_sectors, SLICE_SECTORS), data_disks = shape_data_disks(shape);

	for (uint64_t done = 0; done < range.length / data_disks; done += slice)
		TRY(restore_slice(restoration, range.start / data_disks + done, (size_t)BYTES(slice), checks,
				  err));
	return 0;
}

int restore_stripes(const struct restart *restart, struct error *err)
{
	const uint32_t disks = restart->lost_reshape.to.disks;
	AUTO(restoration_end)
	struct restoration restoration = {
		.restart = restart,
		.backup = restart->lost.length ? open(restart->backup_path.text, O_RDONLY | O_CLOEXEC) : -1,
		.fds = xalloc(restart->member_count + 1, sizeof(int)),
		.blocks = xalloc(disks, sizeof(uint8_t *)),
		.memory = xalloc_aligned((size_t)BYTES(SLICE_SECTORS) * disks),
		.found = xalloc_aligned((size_t)BYTES(SLICE_SECTORS)),
	};

	memset(restoration.fds, -1, restart->member_count * sizeof(int));
	if (restart->lost.length && restoration.backup < 0)
		return error_errno(err, errno, "cannot open %s", printable(restart->backup_path.text).text);
	for (uint32_t slot = 0; slot < disks; slot++)
		restoration.blocks[slot] = restoration.memory + slot * BYTES(SLICE_SECTORS);
	for (size_t i = 0; i < restart->member_count; i++)
		TRY(restoration.fds[i] = block_claim(&restart->members[i].disk, false, err));
	TRY(read_unmoved(restart, &restoration.unmoved, err));
	TRY(restore_range(&restoration, restart->lost, false, err));
	TRY(restore_range(&restoration, restart->unmoved, false, err));
	for (size_t i = 0; i < restart->member_count; i++)
		if (fsync(restoration.fds[i]) < 0)
			return error_errno(err, errno, "cannot flush %s",
					   disk_label(&restart->members[i].disk).text);
	TRY(restore_range(&restoration, restart->lost, true, err));
	return restore_range(&restoration, restart->unmoved, true, err);
}

static int write_super(const struct device *overlay, const struct super *super, struct error *err)
{
	AUTO_CLOSE int fd = disk_open(&overlay->disk, O_WRONLY);
	uint8_t block[SUPER_BYTES];

	super_encode(super, block);

	const int result = fd < 0 ? fd : write_at(fd, block, sizeof(block), BYTES(super->super_offset));

	if (result < 0 || fsync(fd) < 0)
		return error_errno(err, result ?: errno, "cannot write to the overlay %s",
				   overlay->disk.path);
	return 0;
}

int restore_on_overlays(device_list *overlays, const struct uuid *uuid, struct error *err)
{
	probe_supers(overlays->items, overlays->count);

	AUTO_FREE struct restart *restart = restart_for_trial(overlays, uuid);

	if (!restart)
		return 0;
	if (restore_stripes(restart, err) < 0)
		return error_prefix(err, "its reshape stopped inside a stripe, which cannot be completed");
	list_each (overlay, overlays)
		if (device_own_super(overlay, uuid))
			TRY(write_super(overlay, device_own_super(overlay, uuid), err));
	return 0;
}
