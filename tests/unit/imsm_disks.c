#include "imsm_disks.h"

#include "base/units.h"

struct tail_disk tail_disk(const char *serial, uint64_t sectors, uint32_t block_bytes)
{
	struct tail_disk disk = { .site = { .sectors = sectors, .block_bytes = block_bytes } };

	STRING_SET(disk.site.serial, serial);
	return disk;
}

static size_t place_of(const struct tail_disk *disk, uint64_t offset_bytes, size_t length)
{
	const uint64_t start = BYTES(disk->site.sectors) - IMSM_TAIL_BYTES;

	if (offset_bytes < start || offset_bytes + length > start + IMSM_TAIL_BYTES ||
	    (offset_bytes | length) % disk->site.block_bytes)
		abort();
	return (size_t)(offset_bytes - start);
}

static int read_tail(void *argument, uint64_t offset_bytes, void *buffer, size_t length)
{
	const struct tail_disk *disk = argument;

	memcpy(buffer, disk->tail + place_of(disk, offset_bytes, length), length);
	return 0;
}

enum super_verdict tail_decode(const struct tail_disk *disk, struct container *copy)
{
	struct tail_disk own = *disk;
	struct strbuf why;

	return container_decode(CONTAINER_IMSM, &disk->site, &(struct container_reader){ read_tail, &own },
				copy, &why);
}

int tail_row(const struct container *container, const struct tail_disk *disk)
{
	return container_find_disk(container, imsm_identity(disk->site.serial).text);
}

void tail_store(struct container *container, struct tail_disk *disk)
{
	struct container_write writes[CONTAINER_MOST_WRITES];
	const size_t count = container_encode(container, tail_row(container, disk), writes);

	for (size_t i = 0; i < count; i++)
		memcpy(disk->tail + place_of(disk, writes[i].offset_bytes, writes[i].length), writes[i].data,
		       writes[i].length);
}

int tail_merge(const struct tail_disk *disks, size_t count, struct container *merged, int *rows,
	       struct error *err)
{
	AUTO_FREE struct container *copies = xalloc(count, sizeof(*copies));
	AUTO_FREE const struct container **sound = xalloc(count, sizeof(struct container *));
	AUTO_FREE int *found = xalloc(count, sizeof(*found));
	size_t used = 0;

	for (size_t i = 0; i < count; i++)
		if (tail_decode(&disks[i], &copies[i]) == SUPER_SOUND)
			sound[used++] = &copies[i];

	const int result = container_merge(sound, used, merged, found, err);

	for (size_t i = 0, next = 0; i < count; i++) {
		const bool is_used = next < used && sound[next] == &copies[i];

		if (rows)
			rows[i] = is_used ? found[next] : NO_DISK;
		next += is_used;
		container_free(&copies[i]);
	}
	return result;
}
