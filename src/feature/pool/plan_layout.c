#include "pool/plan_layout.h"

struct layout_estimate pool_estimate(const struct disk_set *disk_set, const struct slicing *slicing)
{
	struct layout_estimate sum = { .level = strbuf(POOL_LEVEL),
				       .capacity_bytes = slicing_capacity(slicing),
				       .unused_bytes = slicing_unused(slicing),
				       .survives = slicing->redundancy,
				       .survives_at_best = slicing->redundancy,
				       .read_error_loses_data = slicing->redundancy == 1 };
	struct layout_estimate own;

	for (uint32_t number = 1; number <= MOST_TIERS; number++) {
		struct disk_set tier = *disk_set;

		tier.disks = slicing_width(slicing, number);
		tier.smallest_bytes = slicing->slice_bytes[number];
		if (!slicing_tier_bytes(slicing, number) ||
		    layout_estimate_of(&tier, tier_level(slicing->redundancy, tier.disks), 0, &own, IGNORED) <
			    0)
			continue;
		sum.bytes_per_second = MIN(sum.bytes_per_second ?: UINT64_MAX, own.bytes_per_second);
		sum.read_iops = MIN(sum.read_iops ?: UINT64_MAX, own.read_iops);
		sum.write_iops = MIN(sum.write_iops ?: UINT64_MAX, own.write_iops);
		sum.rebuild_seconds += own.rebuild_seconds;
		sum.rebuild_read_bytes += own.rebuild_read_bytes;
		sum.read_error_chance += (1 - sum.read_error_chance) * own.read_error_chance;
	}
	return sum;
}
