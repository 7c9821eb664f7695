/* The first contents of a volume's PPL or bitmap. Only IMSM has them. */
#include "base/units.h"
#include "format/bitmap.h"
#include "format/imsm.h"

#define BITMAP_VERSION 4
#define BITMAP_DELAY_SECONDS 5
#define BITMAP_HEADER_AT (8 * KIB)

static uint32_t ppl_signature(const struct container *container)
{
	return imsm_of(container)->original_family;
}

/* The kernel reads only the bits. The header tells mdadm and Windows whose they are. */
static struct bitmap_header bitmap_header_of(const struct volume *volume)
{
	return (struct bitmap_header){
		.version = BITMAP_VERSION,
		.uuid = uuid_swap_words(&volume->uuid),
		/* This is what mdadm stores: the bytes that the bits may fill. */
		.sync_sectors = BYTES(volume->log.start + volume->log.length - volume->bitmap_bits),
		.chunk_bytes = volume->bitmap_chunk_bytes,
		.delay_seconds = BITMAP_DELAY_SECONDS,
	};
}

struct container_log container_new_log(const struct container *container, uint32_t volume)
{
	const struct volume *found = container_volume(container, volume);
	struct container_log log = { 0 };

	if (!found || !found->log.length)
		return log;
	log.length = (size_t)BYTES(found->log.length);
	log.data = xalloc_aligned(log.length);
	if (found->consistency == CONSISTENCY_PPL) {
		ppl_build_signed(ppl_signature(container), log.data);
		return log;
	}

	const struct bitmap_header header = bitmap_header_of(found);

	memset(log.data, 0xff, log.length);
	memset(log.data + BITMAP_HEADER_AT, 0, LOG_BLOCK_BYTES);
	bitmap_encode(&header, log.data + BITMAP_HEADER_AT);
	return log;
}

void container_log_free(struct container_log *log)
{
	free(TAKE(*log).data);
}

bool container_log_is_valid(const struct container *container, uint32_t volume, const uint8_t *data)
{
	const struct volume *found = container_volume(container, volume);
	struct bitmap_header header;
	uint32_t entries;

	if (!found || !found->log.length)
		return false;
	if (found->consistency == CONSISTENCY_PPL)
		return ppl_decode_signed(ppl_signature(container), data, &entries, IGNORED) == 0;

	const struct bitmap_header wanted = bitmap_header_of(found);

	return bitmap_decode(data + BITMAP_HEADER_AT, &header, IGNORED) == 0 &&
	       uuid_equal(&header.uuid, &wanted.uuid) && header.chunk_bytes == wanted.chunk_bytes;
}
