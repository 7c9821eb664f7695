#include "create/plan_layouts.h"

#include "base/units.h"

/* The kernel's default for speed_limit_max. */
#define REBUILD_LIMIT (200000 * KIB)

/* 1 - e^-x, by doubling up from a small x, where the series is short: cheaper than loading libm. */
static double chance_of_any(double expected)
{
	unsigned halvings = 0;

	for (; expected > 1e-6; halvings++)
		expected /= 2;

	double chance = expected * (1 - expected / 2);

	while (halvings--)
		chance *= 2 - chance;
	return chance;
}

static uint32_t fewest_disks(enum level level)
{
	if (level == LEVEL_RAID6)
		return 4;
	return level_has_parity(level) ? 3 : 2;
}

/* How many requests one small write costs the members. */
static uint32_t write_cost(const struct shape *shape)
{
	switch (shape->level) {
	case LEVEL_RAID4:
		return 2 * shape->disks; /* each reads and writes the one parity disk */
	case LEVEL_RAID5:
		return 4;
	case LEVEL_RAID6:
		return 6;
	default:
		return shape_copies(shape);
	}
}

static void estimate_rebuild(const struct disk_set *disk_set, const struct shape *shape,
			     struct layout_estimate *estimate)
{
	const uint32_t sources = level_has_parity(shape->level) ? shape->disks - 1 : 1;

	estimate->rebuild_seconds =
		divide_up(disk_set->smallest_bytes, MIN(disk_set->bytes_per_second, REBUILD_LIMIT));
	estimate->rebuild_read_bytes = sources * disk_set->smallest_bytes;

	double expected = 8 * (double)estimate->rebuild_read_bytes;

	for (uint32_t i = 0; i < disk_set->error_exponent; i++)
		expected /= 10;
	estimate->read_error_chance = chance_of_any(expected);
	estimate->read_error_loses_data = estimate->survives == 1;
}

int layout_estimate_of(const struct disk_set *disk_set, enum level level, uint32_t groups,
		       struct layout_estimate *estimate, struct error *err)
{
	const uint32_t parts = groups ?: 1;
	const struct shape shape = {
		.level = level,
		.layout = layout_default(level),
		.chunk_sectors = level_is_striped(level) ? (uint32_t)SECTORS(4 * KIB) : 0,
		.disks = disk_set->disks / parts,
	};
	const struct strbuf name = strbuf("%s%s", level_name(level), groups ? "0" : "");
	bool all[MAX_MEMBERS];

	if (!level_is_redundant(level) && level != LEVEL_RAID0 && level != LEVEL_LINEAR)
		return error_usage(err, "%s is not a level for storing data", name.text);
	if (groups && (disk_set->disks % groups || shape.disks < fewest_disks(level)))
		return error_usage(
			err, "%" PRIu32 " disks do not make %" PRIu32 " equal groups of %" PRIu32 " or more",
			disk_set->disks, groups, fewest_disks(level));
	if (shape.disks < fewest_disks(level))
		return error_usage(err, "%s needs at least %" PRIu32 " disks", name.text,
				   fewest_disks(level));
	memset(all, true, sizeof(all));
	*estimate = (struct layout_estimate){
		.level = name,
		.groups = groups,
		.capacity_bytes = disk_set->total_bytes,
		.bytes_per_second = disk_set->bytes_per_second *
				    (level == LEVEL_LINEAR ? 1 : parts * shape_data_disks(&shape)),
		.read_iops = disk_set->iops * (disk_set->disks - (level == LEVEL_RAID4)),
		.write_iops = disk_set->iops * disk_set->disks / write_cost(&shape),
	};
	if (!level_is_redundant(level))
		return 0;
	estimate->capacity_bytes =
		parts * BYTES(shape_array_sectors(&shape, SECTORS(disk_set->smallest_bytes)));
	estimate->unused_bytes = disk_set->total_bytes - disk_set->disks * disk_set->smallest_bytes;
	estimate->survives = (uint32_t)shape_redundancy(&shape, all);
	estimate->survives_at_best = level == LEVEL_RAID10 ? shape.disks / 2 : parts * estimate->survives;
	estimate_rebuild(disk_set, &shape, estimate);
	return 0;
}
