#include "md/stripe_reader.h"

#include "base/units.h"
#include "block/disk.h"
#include "format/parity.h"
#include "md/md.h"
#include "os/file.h"

#include <fcntl.h>

#define RECOVERY_SECTORS SECTORS(64 * KIB)

void stripe_reader_adopt(struct stripe_reader *reader, struct array array)
{
	reader->array = array;
	reader->fds = xalloc(reader->array.shape.disks + 1, sizeof(int));
	for (uint32_t slot = 0; slot < reader->array.shape.disks; slot++) {
		const struct member *member = array_slot_holder(&reader->array, (int)slot);

		reader->fds[slot] =
			member ? disk_open(&member->disk, O_RDONLY | (member->disk.number ? O_DIRECT : 0))
			       : -1;
	}
}

int stripe_reader_open(struct stripe_reader *reader, const char *node, struct error *err)
{
	struct array array = { 0 };

	TRY(md_read_array(node, &array, err));
	stripe_reader_adopt(reader, array);
	return 0;
}

void stripe_reader_close(struct stripe_reader *reader)
{
	for (uint32_t slot = 0; reader->fds && slot < reader->array.shape.disks; slot++)
		close_fd(&reader->fds[slot]);
	free(TAKE(reader->fds));
	array_free(&reader->array);
}

static bool read_slot(const struct stripe_reader *reader, struct spot spot, uint64_t sectors, uint8_t *buffer)
{
	const struct member *member = array_slot_holder(&reader->array, (int)spot.slot);

	if (reader->fds[spot.slot] < 0)
		return false;

	const uint64_t start = member->data_offset + spot.sector;

	list_each (bad, &member->bad_blocks)
		if (bad->start < start + sectors && start < bad->start + bad->length)
			return false;
	return read_at(reader->fds[spot.slot], buffer, (size_t)BYTES(sectors), BYTES(start)) == 0;
}

bool stripe_reader_recover(const struct stripe_reader *reader, struct spot spot, uint64_t sectors,
			   uint8_t *buffer)
{
	const struct shape *shape = &reader->array.shape;
	const struct stripe stripe = stripe_at(shape, spot.sector / shape->chunk_sectors);
	AUTO_FREE uint8_t *memory = xalloc_aligned((size_t)BYTES(sectors) * shape->disks);
	AUTO_FREE uint8_t **blocks = xalloc(shape->disks, sizeof(*blocks));
	uint32_t also_lost = spot.slot;

	for (uint32_t slot = 0; slot < shape->disks; slot++) {
		blocks[slot] = slot == spot.slot ? buffer : memory + slot * BYTES(sectors);
		if (slot == spot.slot ||
		    read_slot(reader, (struct spot){ slot, spot.sector }, sectors, blocks[slot]))
			continue;
		if (also_lost != spot.slot || !stripe_has_q(&stripe))
			return false;
		also_lost = slot;
	}
	parity_recover(&stripe, blocks, (size_t)BYTES(sectors), spot.slot, also_lost);
	return true;
}

int stripe_reader_read(const struct stripe_reader *reader, struct extent range, uint8_t *buffer,
		       struct error *err)
{
	const struct array_map map = { reader->array.shape, reader->array.used_sectors, NULL };
	const uint64_t end = MIN(range.start + range.length, map_array_sectors(&map));
	uint64_t sector = range.start;

	for (uint64_t sectors; sector < end; sector += sectors, buffer += BYTES(sectors)) {
		const struct spot spot = map_to_member(&map, sector, 0);

		sectors = MIN(map_run_sectors(&map, sector), end - sector);
		if (read_slot(reader, spot, sectors, buffer))
			continue;
		sectors = MIN(sectors, RECOVERY_SECTORS);
		if (!read_slot(reader, spot, sectors, buffer) &&
		    !stripe_reader_recover(reader, spot, sectors, buffer))
			return error_fail(err, "unreadable", "%s cannot be read near %s, from any member",
					  reader->array.device, size_text(BYTES(sector)).text);
	}
	memset(buffer, 0, (size_t)BYTES(range.start + range.length - sector));
	return 0;
}
