/* The part of block/probe.h that reads any range of a device. */
#include "block/probe.h"
#include "block/probe_batch.h"
#include "block/stall.h"
#include "os/file.h"
#include "os/process.h"

/* Eight bytes at a step: a scan hashes megabytes. */
uint64_t probe_hash(uint64_t hash, const void *bytes, size_t length)
{
	for (size_t i = 0; i + sizeof(uint64_t) <= length; i += sizeof(uint64_t)) {
		uint64_t word;

		memcpy(&word, (const uint8_t *)bytes + i, sizeof(word));
		hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
		hash ^= hash >> 32;
	}
	return hash;
}

static int read_directly(const struct disk *disk, uint64_t offset_bytes, void *buffer, size_t length)
{
	AUTO_CLOSE int fd = probe_open(disk);

	return fd < 0 ? fd : probe_read_open(fd, disk, offset_bytes, buffer, length);
}

struct timed_read {
	const struct disk *disk;
	uint64_t offset_bytes;
	size_t length;
};

static int read_in_child(const void *argument, struct text *reply, UNUSED struct error *err)
{
	const struct timed_read *read = argument;
	AUTO_FREE uint8_t *bytes = xalloc(read->length, 1);

	TRY(read_directly(read->disk, read->offset_bytes, bytes, read->length));
	text_add_bytes(reply, bytes, read->length);
	return 0;
}

int probe_read_despite_stall(const struct disk *disk, uint64_t offset_bytes, void *buffer, size_t length)
{
	AUTO(text_free) struct text reply = { 0 };
	const int result =
		process_call(disk->path, read_in_child, &(struct timed_read){ disk, offset_bytes, length },
			     stall_limit_ms(), &reply, IGNORED);

	if (result == -ETIMEDOUT)
		stall_give_up(disk);
	else
		stall_note_answer(disk);
	TRY(result);
	memcpy(buffer, text_string(&reply), MIN(length, reply.length));
	return 0;
}

int probe_read(const struct disk *disk, uint64_t offset_bytes, void *buffer, size_t length)
{
	if (!disk->number || !length)
		return read_directly(disk, offset_bytes, buffer, length);
	TRY(stall_await(disk->name, IGNORED));
	return (stall_has_answered(disk) ? read_directly : probe_read_despite_stall)(disk, offset_bytes,
										     buffer, length);
}
