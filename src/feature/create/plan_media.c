#include "create/plan_media.h"

#include "base/units.h"

/* A seek must be repaid by a long transfer, yet a parity stripe must stay small enough to be filled. */
#define SPINNING_CHUNK_BYTES (512 * KIB)
#define SPINNING_LEAST_CHUNK_BYTES (128 * KIB)
#define SPINNING_STRIPE_BYTES (4 * MIB)
/* With no seeks, a small chunk turns more writes into whole stripes, and spreads single requests. */
#define SOLID_PARITY_CHUNK_BYTES (64 * KIB)
#define SOLID_CHUNK_BYTES (128 * KIB)

/* Each first write to a chunk waits for the bitmap, and on a spinning disk for two seeks as well. */
#define SMALL_MEMBER_BYTES (100 * GIB)
#define SPINNING_BITMAP_CHUNK_BYTES (256 * MIB)
#define SOLID_BITMAP_CHUNK_BYTES (128 * MIB)
#define LARGEST_BITMAP_CHUNK_BYTES (2 * GIB)
/* These fit the room that any metadata version has. */
#define MOST_BITMAP_CHUNKS (UINT64_C(1) << 18)

#define FILESYSTEM_BLOCK_BYTES (4 * KIB)

struct media media_of(const device_list *devices)
{
	struct media media = { .sectors = UINT64_MAX };

	list_each (device, devices) {
		media.spinning |= device->disk.rotational;
		media.sectors = MIN(media.sectors, device->disk.sectors);
	}
	return media;
}

uint64_t media_chunk_bytes(const struct media *media, const struct shape *shape)
{
	const bool has_parity = level_has_parity(shape->level);
	const uint64_t parity_disks = shape->level == LEVEL_RAID6 ? 2 : 1;
	const uint64_t data_disks = shape->disks - MIN(parity_disks, shape->disks);
	uint64_t chunk = SPINNING_CHUNK_BYTES;

	if (!media->spinning)
		return has_parity ? SOLID_PARITY_CHUNK_BYTES : SOLID_CHUNK_BYTES;
	while (has_parity && chunk > SPINNING_LEAST_CHUNK_BYTES && chunk * data_disks > SPINNING_STRIPE_BYTES)
		chunk /= 2;
	return chunk;
}

uint32_t media_bitmap_chunk_bytes(const struct media *media, const struct shape *shape)
{
	const uint64_t span =
		shape->level == LEVEL_RAID10 ? shape_array_sectors(shape, media->sectors) : media->sectors;
	uint64_t chunk = media->spinning ? SPINNING_BITMAP_CHUNK_BYTES : SOLID_BITMAP_CHUNK_BYTES;

	if (media->sectors < SECTORS(SMALL_MEMBER_BYTES))
		return 0;
	while (span / SECTORS(chunk) > MOST_BITMAP_CHUNKS)
		chunk *= 2;
	return chunk <= LARGEST_BITMAP_CHUNK_BYTES ? (uint32_t)chunk : 0;
}

/* As the kernel reckons its optimal I/O size. */
static uint32_t stripe_chunks(const struct shape *shape)
{
	if (shape->level != LEVEL_RAID10)
		return shape_data_disks(shape);

	const uint32_t near = raid10_layout_decode(shape->layout).near;

	return shape->disks % near ? shape->disks : shape->disks / near;
}

void add_alignment_notices(const struct shape *shape, const char *path, finding_list *notices)
{
	if (!level_is_striped(shape->level))
		return;

	const uint64_t chunk = BYTES(shape->chunk_sectors);
	const uint64_t stride = chunk / FILESYSTEM_BLOCK_BYTES;
	const uint32_t width = stripe_chunks(shape);
	const struct strbuf device = shell_word(path);

	finding_add(notices, "mkfs-ext4",
		    strbuf("mkfs.ext4 -b 4096 -E stride=%" PRIu64 ",stripe_width=%" PRIu64 " %s", stride,
			   stride * width, device.text)
			    .text,
		    "To align ext4 to its stripes of %s:", size_text(chunk * width).text);
	finding_add(
		notices, "mkfs-xfs",
		strbuf("mkfs.xfs -d su=%" PRIu64 "k,sw=%" PRIu32 " %s", chunk / KIB, width, device.text).text,
		"To align XFS:");
}
