#include "md/members.h"

#include "base/hash.h"
#include "base/units.h"
#include "block/disk.h"
#include "block/probe.h"
#include "md/vector.h"
#include "os/file.h"

#include <aio.h>
#include <fcntl.h>
#include <unistd.h>

#define GROUP_BYTES BYTES(GROUP_SECTORS)

int members_open_present(const struct array *array, int mode, struct members *members, struct error *err)
{
	const uint32_t size = group_size(array), disks = array->shape.disks;

	*members = (struct members){
		.array = array,
		.size = size,
		.fds = memset(xalloc(disks, sizeof(int)), -1, disks * sizeof(int)),
		.blocks = xalloc(size, sizeof(uint8_t *)),
		.cursor = xalloc(size, sizeof(uint8_t *)),
		.parity = xalloc_aligned(2 * GROUP_BYTES),
	};
	for (uint32_t index = 0; index < size; index++)
		members->blocks[index] = xalloc_aligned(BYTES(MEMBERS_READ_SECTORS));
	TRY(probe_members(array, err));
	for (uint32_t slot = 0; slot < disks; slot++) {
		const struct member *member = array_slot_holder(array, (int)slot);

		if (!member)
			continue;
		members->fds[slot] = disk_open(&member->disk, mode | (member->disk.number ? O_DIRECT : 0));
		if (members->fds[slot] == -ENODEV)
			return error_busy(err, "%s is not the device that the array has",
					  printable(member->disk.path).text);
		if (members->fds[slot] < 0)
			return error_errno(err, members->fds[slot], "cannot open %s",
					   disk_label(&member->disk).text);
	}
	if (level_has_parity(array->shape.level))
		vector_parity_available();
	return 0;
}

int members_open(const struct array *array, int mode, struct members *members, struct error *err)
{
	TRY(members_open_present(array, mode, members, err));
	if (!array_missing_slots(array) && array->intent.expected_members)
		return 0;
	for (uint32_t slot = 0; slot < array->shape.disks; slot++)
		if (!array_slot_holder(array, (int)slot))
			return error_refuse(err, code_name(CODE_DEGRADED), "slot %" PRIu32 " of %s is empty",
					    slot, printable(array->name).text);
	return 0;
}

uint64_t members_reach(const struct members *members, uint64_t position)
{
	if (members->array->shape.level != LEVEL_RAID10)
		return MEMBERS_READ_SECTORS;
	return MIN(group_run_sectors(members->array, position), MEMBERS_READ_SECTORS);
}

static struct aiocb request_for(const struct members *members, uint64_t position, uint64_t sectors,
				uint32_t index)
{
	const struct spot spot = group_spot(members->array, position, index);

	return (struct aiocb){
		.aio_fildes = members->fds[spot.slot],
		.aio_offset = (off_t)BYTES(array_slot_holder(members->array, (int)spot.slot)->data_offset +
					   spot.sector),
		.aio_buf = members->blocks[index],
		.aio_nbytes = (size_t)BYTES(sectors),
		.aio_lio_opcode = LIO_READ,
	};
}

int members_read_one(struct members *members, uint64_t position, uint64_t sectors, uint32_t index)
{
	const struct aiocb request = request_for(members, position, sectors, index);

	members->position = position;
	return read_at(request.aio_fildes, members->blocks[index], request.aio_nbytes,
		       (uint64_t)request.aio_offset);
}

/* All disks work at once. */
static int read_together(struct members *members, uint64_t position, uint64_t sectors)
{
	AUTO_FREE struct aiocb *requests = xalloc(members->size, sizeof(*requests));
	AUTO_FREE struct aiocb **list = xalloc(members->size, sizeof(*list));
	int result = 0;

	members->position = position;
	for (uint32_t index = 0; index < members->size; index++) {
		requests[index] = request_for(members, position, sectors, index);
		list[index] = &requests[index];
	}
	lio_listio(LIO_WAIT, list, (int)members->size, NULL);
	for (uint32_t index = 0; index < members->size; index++) {
		while (aio_error(list[index]) == EINPROGRESS)
			aio_suspend((const struct aiocb *const[]){ list[index] }, 1, NULL);
		if (aio_return(list[index]) != (ssize_t)BYTES(sectors))
			result = -EIO;
	}
	return result;
}

int members_read(struct members *members, uint64_t position, uint64_t sectors)
{
	if (sectors > GROUP_SECTORS)
		return read_together(members, position, sectors);
	for (uint32_t index = 0; index < members->size; index++)
		TRY(members_read_one(members, position, sectors, index));
	return 0;
}

int members_write(struct members *members, uint64_t sectors, uint32_t index)
{
	const struct aiocb request = request_for(members, members->position, sectors, index);
	const uint8_t *block = members->blocks[index];

	TRY(write_at(request.aio_fildes, block, request.aio_nbytes, (uint64_t)request.aio_offset));
	TRY(read_at(request.aio_fildes, members->parity, request.aio_nbytes, (uint64_t)request.aio_offset));
	return memcmp(members->parity, block, request.aio_nbytes) == 0 ? 0 : -EIO;
}

int members_flush(const struct members *members)
{
	for (uint32_t slot = 0; slot < members->array->shape.disks; slot++)
		if (members->fds[slot] >= 0 && fdatasync(members->fds[slot]) < 0)
			return negative_errno(errno);
	return 0;
}

int members_blame(struct members *members, uint64_t position, uint64_t sectors)
{
	const size_t length = (size_t)BYTES(sectors);

	for (uint32_t index = 0; index < members->size; index++)
		members->cursor[index] = members->blocks[index] + BYTES(position - members->position);
	if (!level_has_parity(members->array->shape.level))
		return copies_blame(members->cursor, members->size, length);

	const struct stripe stripe = group_stripe(members->array, position);
	uint8_t *p = members->parity, *q = p + GROUP_BYTES;

	vector_parity(&stripe, members->cursor, length, p, q);
	return parity_blame(&stripe, members->cursor, length, p, q);
}

uint64_t members_hash(const struct members *members, uint64_t position, uint64_t sectors)
{
	uint64_t hash = HASH_START;

	for (uint32_t index = 0; index < members->size; index++)
		hash = hash_add(hash, members->blocks[index] + BYTES(position - members->position),
				(size_t)BYTES(sectors));
	return hash;
}

void members_close(struct members *members)
{
	for (uint32_t slot = 0; members->array && slot < members->array->shape.disks; slot++)
		close_fd(&members->fds[slot]);
	for (uint32_t index = 0; index < members->size; index++)
		free(members->blocks[index]);
	free(members->fds);
	free(members->blocks);
	free(members->cursor);
	free(members->parity);
	*members = (struct members){ 0 };
}
