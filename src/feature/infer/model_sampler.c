#include "infer/model_sampler.h"

#include "base/units.h"

/* A block has one place in the cache, and takes it from the last. Full, the cache is 64 MiB. */
#define CACHE_BITS 14

struct cached_block {
	uint64_t offset_bytes;
	int source;
	bool is_filled;
	bool is_readable;
	uint8_t *bytes; /* NULL for zeros */
};

void bytes_xor(uint8_t *sum, const uint8_t *bytes, size_t length)
{
	size_t at = 0;

	for (uint64_t a, b; at + sizeof(a) <= length; at += sizeof(a)) {
		memcpy(&a, sum + at, sizeof(a));
		memcpy(&b, bytes + at, sizeof(b));
		a ^= b;
		memcpy(sum + at, &a, sizeof(a));
	}
	for (; at < length; at++)
		sum[at] ^= bytes[at];
}

static const struct cached_block *fetch(struct sampler *sampler, int source, uint64_t offset_bytes)
{
	const uint64_t key = offset_bytes / SAMPLE_BYTES * 67 + (uint64_t)source;
	uint8_t bytes[SAMPLE_BYTES];

	if (!sampler->cache)
		sampler->cache = xalloc(1 << CACHE_BITS, sizeof(*sampler->cache));

	struct cached_block *block = &sampler->cache[key * UINT64_C(0x9e3779b97f4a7c15) >> (64 - CACHE_BITS)];

	if (block->is_filled && block->source == source && block->offset_bytes == offset_bytes)
		return block;
	free(block->bytes);
	*block = (struct cached_block){ .offset_bytes = offset_bytes, .source = source, .is_filled = true };
	block->is_readable = sampler->read(sampler, (size_t)source, offset_bytes, bytes);
	if (block->is_readable && !bytes_are_all(bytes, sizeof(bytes), 0))
		block->bytes = xmemdup(bytes, sizeof(bytes));
	sampler->reads++;
	return block;
}

bool sampler_read(struct sampler *sampler, int source, uint64_t offset_bytes, uint8_t *bytes, size_t length)
{
	const uint64_t size = round_down(BYTES(sampler->devices->items[source].disk.sectors), SAMPLE_BYTES);

	if (offset_bytes > size || length > size - offset_bytes)
		return false;
	for (size_t done = 0, part; done < length; done += part) {
		const size_t within = (size_t)((offset_bytes + done) % SAMPLE_BYTES);
		const struct cached_block *block = fetch(sampler, source, offset_bytes + done - within);

		part = MIN(length - done, SAMPLE_BYTES - within);
		if (!block->is_readable)
			return false;
		if (block->bytes)
			memcpy(bytes + done, block->bytes + within, part);
		else
			memset(bytes + done, 0, part);
	}
	return true;
}

void sampler_free(struct sampler *sampler)
{
	for (size_t i = 0; sampler->cache && i < 1 << CACHE_BITS; i++)
		free(sampler->cache[i].bytes);
	free(TAKE(sampler->cache));
}
