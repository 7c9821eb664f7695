#include "pool/plan_slices.h"

/* Disks that are sold as of one size differ by less than this, so that any can replace any other. */
#define MAKERS_UNIT UINT64_C(1000000000)
#define LARGE_DISK (200 * MAKERS_UNIT)
/* A smaller share of a disk is not worth a tier. */
#define LEAST_SHARE 256
#define MOST_METADATA (130 * MIB)
#define METADATA_SHARE 128
#define LEAST_METADATA (2 * MIB)

struct sliced_disk sliced_disk(uint64_t bytes, uint64_t used_bytes)
{
	const uint64_t nominal =
		round_down(bytes >= LARGE_DISK ? round_down(bytes, MAKERS_UNIT) : bytes, MIB);
	/* The GPT's second copy takes the last MiB. */
	const uint64_t end = nominal - MIN(MIB, nominal),
		       start = MAX(round_up(used_bytes, MIB), FIRST_SLICE_BYTES);

	return (struct sliced_disk){ .bytes = bytes,
				     .free_start = start,
				     .free_bytes = end - MIN(start, end) };
}

bool slicing_give(const struct slicing *slicing, struct sliced_disk *disk, uint32_t number)
{
	const uint64_t bytes = slicing->slice_bytes[number];

	if (bytes && !(disk->has & TIER_BIT(number)) && disk->free_bytes >= bytes) {
		disk->free_bytes -= bytes;
		disk->has |= TIER_BIT(number);
		disk->gets |= TIER_BIT(number);
	}
	return disk->has & TIER_BIT(number);
}

static bool has_room(const struct sliced_disk *disk)
{
	return !disk->is_spare && disk->free_bytes >= MAX(LEAST_SLICE_BYTES, disk->bytes / LEAST_SHARE);
}

/* 0 if too few disks have room. */
static uint64_t next_slice_bytes(const struct slicing *slicing)
{
	uint64_t least = UINT64_MAX;

	list_each (disk, &slicing->disks)
		if (has_room(disk))
			least = MIN(least, disk->free_bytes);
	return list_sum(uint32_t, disk, &slicing->disks, has_room(disk)) > slicing->redundancy ? least : 0;
}

void slicing_extend(struct slicing *slicing)
{
	uint32_t last = 0;

	for (uint32_t number = 1; number <= MOST_TIERS; number++)
		last = slicing->slice_bytes[number] ? number : last;
	for (uint32_t number = 1; number <= MOST_TIERS; number++) {
		if (number > last)
			slicing->slice_bytes[number] = next_slice_bytes(slicing);
		list_each (disk, &slicing->disks)
			if (!disk->is_spare)
				slicing_give(slicing, disk, number);
	}
}

uint32_t slicing_width(const struct slicing *slicing, uint32_t number)
{
	return list_sum(uint32_t, disk, &slicing->disks, !disk->is_spare && disk->has & TIER_BIT(number));
}

uint64_t slicing_tier_bytes(const struct slicing *slicing, uint32_t number)
{
	const uint32_t width = slicing_width(slicing, number);
	const uint64_t slice = slicing->slice_bytes[number];
	const uint64_t metadata = MIN(MAX(slice / METADATA_SHARE, LEAST_METADATA), MOST_METADATA);

	return (width - MIN(slicing->redundancy, width)) * (slice - MIN(metadata, slice));
}

uint64_t slicing_capacity(const struct slicing *slicing)
{
	uint64_t bytes = 0;

	for (uint32_t number = 1; number <= MOST_TIERS; number++)
		bytes += slicing_tier_bytes(slicing, number);
	return bytes;
}

uint64_t slicing_unused(const struct slicing *slicing)
{
	return list_sum(uint64_t, disk, &slicing->disks, has_room(disk) ? disk->free_bytes : 0);
}

void slicing_free(struct slicing *slicing)
{
	list_clear(&slicing->disks);
}

enum level tier_level(uint32_t redundancy, uint32_t width)
{
	if (width <= redundancy + 1)
		return LEVEL_RAID1;
	return redundancy == 1 ? LEVEL_RAID5 : LEVEL_RAID6;
}

static struct strbuf slice_prefix(const struct uuid *pool)
{
	return strbuf("mdkeep-%.17s-t", uuid_text(pool).text);
}

struct strbuf slice_name(const struct uuid *pool, uint32_t number)
{
	return strbuf("%s%" PRIu32, slice_prefix(pool).text, number);
}

uint32_t slice_tier(const struct uuid *pool, const char *name)
{
	uint32_t number;

	return parse_u32(after_prefix(name, slice_prefix(pool).text) ?: "", &number) && number <= MOST_TIERS
		       ? number
		       : 0;
}
