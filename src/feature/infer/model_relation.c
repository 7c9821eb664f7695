#include "infer/model_relation.h"

#include "base/units.h"

#define FEWEST_PLACES 4

static bool has_twin(const struct device_set *device_set, uint64_t offset_bytes)
{
	uint8_t a[PLACE_BYTES], b[PLACE_BYTES];

	for (uint32_t i = 0; i < device_set->count; i++)
		for (uint32_t j = 0; j < i; j++)
			if (sampler_read(device_set->sampler, device_set->sources[i], offset_bytes, a,
					 sizeof(a)) &&
			    !bytes_are_all(a, sizeof(a), 0) &&
			    sampler_read(device_set->sampler, device_set->sources[j], offset_bytes, b,
					 sizeof(b)) &&
			    memcmp(a, b, sizeof(a)) == 0)
				return true;
	return false;
}

/* A block among zeros is the sum of all, as Q is. */
static bool is_alone(const struct device_set *device_set, uint64_t offset_bytes)
{
	uint8_t bytes[PLACE_BYTES];
	uint32_t filled = 0;

	for (uint32_t i = 0; i < device_set->count; i++)
		filled += sampler_read(device_set->sampler, device_set->sources[i], offset_bytes, bytes,
				       sizeof(bytes)) &&
			  !bytes_are_all(bytes, sizeof(bytes), 0);
	return filled == 1;
}

static bool nearly_all(size_t part, size_t whole)
{
	return whole >= FEWEST_PLACES && part >= whole - whole / 8;
}

/* Copies cancel out as parity does, and beside zeros parity is a copy; so only places without twins tell. */
enum relation relation_find(const struct device_set *device_set, uint64_t data_offset,
			    const struct places *places)
{
	size_t telling = 0, single = 0, twofold = 0;
	uint8_t sum[PLACE_BYTES];

	for (size_t i = 0; i < places->count; i++) {
		const uint64_t offset_bytes = BYTES(data_offset + places->sectors[i]);
		const uint64_t odd_ones_out = device_set_sum(device_set, offset_bytes, sum, sizeof(sum));

		if (has_twin(device_set, offset_bytes))
			continue;
		telling++;
		single += bytes_are_all(sum, sizeof(sum), 0);
		twofold += odd_ones_out && !is_alone(device_set, offset_bytes);
	}
	if (nearly_all(single, telling))
		return RELATION_SINGLE_PARITY;
	if (nearly_all(twofold, telling))
		return RELATION_DOUBLE_PARITY;
	if (nearly_all(places->count - telling, places->count))
		return RELATION_COPIES;
	return places->count ? RELATION_NONE : RELATION_BLANK;
}

const char *relation_text(enum relation relation)
{
	static const char *const texts[] = {
		[RELATION_BLANK] = "They hold only zeros where they were sampled.",
		[RELATION_NONE] = "They show no parity and no copies: a RAID0, an array that lacks a disk, "
				  "or no array.",
		[RELATION_COPIES] = "They hold copies of each other, as in RAID1 or RAID10, or as parity "
				    "does in a nearly empty array.",
		[RELATION_SINGLE_PARITY] = "Their parity is that of a whole RAID4 or RAID5.",
		[RELATION_DOUBLE_PARITY] = "Their parity is that of a whole RAID6.",
	};

	return texts[relation];
}
