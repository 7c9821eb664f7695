#include "format/map.h"

/* The kernel's numbers. Those from 16 on are the first five with Q added on the last slot. */
enum algorithm {
	LEFT_ASYMMETRIC = 0,
	RIGHT_ASYMMETRIC = 1,
	LEFT_SYMMETRIC = 2,
	RIGHT_SYMMETRIC = 3,
	PARITY_FIRST = 4,
	PARITY_LAST = 5,
	DDF_ZERO_RESTART = 8,
	DDF_N_RESTART = 9,
	DDF_N_CONTINUE = 10,
	Q_LAST = 16,
};

static uint32_t p_slot_of(uint32_t algorithm, uint64_t row, uint32_t ring, uint32_t data_disks)
{
	switch (algorithm) {
	case LEFT_ASYMMETRIC:
	case LEFT_SYMMETRIC:
	case DDF_N_CONTINUE:
		return ring - 1 - (uint32_t)(row % ring);
	case DDF_N_RESTART:
		return ring - 1 - (uint32_t)((row + 1) % ring);
	case RIGHT_ASYMMETRIC:
	case RIGHT_SYMMETRIC:
	case DDF_ZERO_RESTART:
		return (uint32_t)(row % ring);
	case PARITY_FIRST:
		return 0;
	default:
		return data_disks;
	}
}

struct stripe stripe_at(const struct shape *shape, uint64_t row)
{
	const bool has_q = shape->level == LEVEL_RAID6;
	const bool q_last = has_q && shape->layout >= Q_LAST;
	const uint32_t algorithm = shape->level == LEVEL_RAID4 ? PARITY_LAST : shape->layout % Q_LAST;
	struct stripe stripe = {
		.disks = shape->disks,
		.data_disks = shape->disks - 1 - has_q,
		.ring = shape->disks - q_last,
		.ddf = algorithm >= DDF_ZERO_RESTART,
	};

	stripe.p_slot = p_slot_of(algorithm, row, stripe.ring, stripe.data_disks);
	if (!has_q || q_last)
		stripe.q_slot = stripe.ring;
	else if (algorithm == DDF_N_CONTINUE)
		stripe.q_slot = (stripe.p_slot + stripe.ring - 1) % stripe.ring;
	else
		stripe.q_slot = (stripe.p_slot + 1) % stripe.ring;
	if (algorithm == LEFT_SYMMETRIC || algorithm == RIGHT_SYMMETRIC || algorithm == DDF_N_CONTINUE)
		stripe.first_slot = (stripe.p_slot + 1) % stripe.ring;
	return stripe;
}

/* Steps from the first slot; a Q outside the ring comes after everything. */
static uint32_t steps_to(const struct stripe *stripe, uint32_t slot)
{
	return slot >= stripe->ring ? stripe->disks
				    : (slot + stripe->ring - stripe->first_slot) % stripe->ring;
}

uint32_t stripe_data_slot(const struct stripe *stripe, uint32_t index)
{
	const uint32_t p = steps_to(stripe, stripe->p_slot), q = steps_to(stripe, stripe->q_slot);

	index += index >= MIN(p, q);
	index += index >= MAX(p, q);
	return (stripe->first_slot + index) % stripe->ring;
}

uint32_t stripe_data_index(const struct stripe *stripe, uint32_t slot)
{
	const uint32_t steps = steps_to(stripe, slot);

	return steps - (steps > steps_to(stripe, stripe->p_slot)) -
	       (steps > steps_to(stripe, stripe->q_slot));
}

uint32_t stripe_q_power(const struct stripe *stripe, uint32_t slot)
{
	if (stripe->ddf)
		return slot;

	const uint32_t back = stripe->disks - (stripe->q_slot + 1) % stripe->disks;
	const uint32_t steps = (slot + back) % stripe->disks;

	return steps - (steps > (stripe->p_slot + back) % stripe->disks);
}

static struct spot parity_to_member(const struct shape *shape, uint64_t sector)
{
	const uint64_t chunk = sector / shape->chunk_sectors;
	const uint32_t width = shape_data_disks(shape);
	const struct stripe stripe = stripe_at(shape, chunk / width);

	return (struct spot){ stripe_data_slot(&stripe, (uint32_t)(chunk % width)),
			      chunk / width * shape->chunk_sectors + sector % shape->chunk_sectors };
}

static enum spot_use parity_to_array(const struct shape *shape, struct spot spot, uint64_t *sector)
{
	const uint64_t row = spot.sector / shape->chunk_sectors;
	const struct stripe stripe = stripe_at(shape, row);
	const bool is_data = stripe_holds_data(&stripe, spot.slot);
	const uint64_t chunk =
		row * stripe.data_disks + (is_data ? stripe_data_index(&stripe, spot.slot) : 0);

	*sector = chunk * shape->chunk_sectors + spot.sector % shape->chunk_sectors;
	if (is_data)
		return SPOT_DATA;
	return spot.slot == stripe.p_slot ? SPOT_P : SPOT_Q;
}

static uint64_t far_stride_rows(const struct array_map *map, const struct raid10_layout *layout)
{
	return map->used_sectors / map->shape.chunk_sectors / layout->far;
}

static struct spot raid10_to_member(const struct array_map *map, uint64_t sector, uint32_t copy)
{
	const struct shape *shape = &map->shape;
	const struct raid10_layout layout = raid10_layout_decode(shape->layout);
	const uint64_t cell = sector / shape->chunk_sectors * layout.near + copy / layout.far;
	const uint64_t first_row = sector / shape->chunk_sectors * layout.near / shape->disks;
	const uint32_t far = copy % layout.far;
	uint32_t slot = (uint32_t)(cell % shape->disks);
	uint64_t row = cell / shape->disks;

	/* A near copy that wraps goes one row down, also where rows are grouped by offset copies. */
	if (layout.offset)
		row += first_row * (layout.far - 1) + far;
	else
		row += far * far_stride_rows(map, &layout);
	for (uint32_t i = 0; i < far; i++)
		slot = raid10_next_far_slot(&layout, shape->disks, slot);
	return (struct spot){ slot, row * shape->chunk_sectors + sector % shape->chunk_sectors };
}

/* Tries the chunks that can reach the row: the sets of far copies have no neat inverse. */
static enum spot_use raid10_to_array(const struct array_map *map, struct spot spot, uint64_t *sector)
{
	const struct shape *shape = &map->shape;
	const struct raid10_layout layout = raid10_layout_decode(shape->layout);
	const uint64_t row = spot.sector / shape->chunk_sectors;
	const uint64_t first_row =
		layout.offset ? row / layout.far : row % MAX(far_stride_rows(map, &layout), 1);
	const uint64_t end = divide_up((first_row + 1) * shape->disks, layout.near);

	for (uint64_t chunk = first_row * shape->disks / layout.near; chunk < end; chunk++) {
		*sector = chunk * shape->chunk_sectors + spot.sector % shape->chunk_sectors;
		for (uint32_t copy = 0; copy < layout.near * layout.far; copy++) {
			const struct spot found = raid10_to_member(map, *sector, copy);

			if (found.slot == spot.slot && found.sector == spot.sector)
				return SPOT_DATA;
		}
	}
	return SPOT_UNUSED;
}

static uint64_t slot_size(const struct array_map *map, uint32_t slot)
{
	return round_down(map->slot_sectors ? map->slot_sectors[slot] : map->used_sectors,
			  MAX(map->shape.chunk_sectors, 1));
}

/* The part of a RAID0 that is striped over the members that reach past its start. */
struct zone {
	uint64_t array_start;
	uint64_t start; /* on the members */
	uint64_t end;
	uint32_t width;
};

static bool next_zone(const struct array_map *map, struct zone *zone)
{
	*zone = (struct zone){ .array_start = zone->array_start + (zone->end - zone->start) * zone->width,
			       .start = zone->end,
			       .end = UINT64_MAX };
	for (uint32_t slot = 0; slot < map->shape.disks; slot++) {
		if (slot_size(map, slot) > zone->start) {
			zone->end = MIN(zone->end, slot_size(map, slot));
			zone->width++;
		}
	}
	return zone->width > 0;
}

/* The original layout counts members from the start of the array, the alternate one from that of the zone. */
static uint32_t zone_shift(const struct array_map *map, const struct zone *zone)
{
	if (map->shape.layout == RAID0_LAYOUT_ALTERNATE)
		return 0;
	return (uint32_t)(zone->array_start / map->shape.chunk_sectors % zone->width);
}

static struct spot raid0_to_member(const struct array_map *map, uint64_t sector)
{
	const uint32_t chunk_sectors = map->shape.chunk_sectors;

	for (struct zone zone = { 0 }; next_zone(map, &zone);) {
		const uint64_t chunk = (sector - zone.array_start) / chunk_sectors;
		const uint64_t found =
			zone.start + chunk / zone.width * chunk_sectors + sector % chunk_sectors;
		uint64_t skip = (chunk + zone_shift(map, &zone)) % zone.width;

		for (uint32_t slot = 0; found < zone.end && slot < map->shape.disks; slot++)
			if (slot_size(map, slot) > zone.start && skip-- == 0)
				return (struct spot){ slot, found };
	}
	return (struct spot){ map->shape.disks, 0 };
}

static enum spot_use raid0_to_array(const struct array_map *map, struct spot spot, uint64_t *sector)
{
	const uint32_t chunk_sectors = map->shape.chunk_sectors;

	for (struct zone zone = { 0 }; spot.sector < slot_size(map, spot.slot) && next_zone(map, &zone);) {
		uint32_t column = zone.width - zone_shift(map, &zone);

		if (spot.sector >= zone.end)
			continue;
		for (uint32_t slot = 0; slot < spot.slot; slot++)
			column += slot_size(map, slot) > zone.start;
		*sector = zone.array_start + spot.sector % chunk_sectors +
			  ((spot.sector - zone.start) / chunk_sectors * zone.width + column % zone.width) *
				  chunk_sectors;
		return SPOT_DATA;
	}
	return SPOT_UNUSED;
}

static uint64_t sectors_before(const struct array_map *map, uint32_t end_slot)
{
	uint64_t sum = 0;

	for (uint32_t slot = 0; slot < end_slot; slot++)
		sum += slot_size(map, slot);
	return sum;
}

static struct spot linear_to_member(const struct array_map *map, uint64_t sector)
{
	uint32_t slot = 0;

	while (slot + 1 < map->shape.disks && sector >= slot_size(map, slot))
		sector -= slot_size(map, slot++);
	return (struct spot){ slot, sector };
}

uint64_t map_array_sectors(const struct array_map *map)
{
	if (map->shape.level == LEVEL_RAID0 || map->shape.level == LEVEL_LINEAR)
		return sectors_before(map, map->shape.disks);
	return shape_array_sectors(&map->shape, map->used_sectors);
}

struct spot map_to_member(const struct array_map *map, uint64_t array_sector, uint32_t copy)
{
	if (level_has_parity(map->shape.level))
		return parity_to_member(&map->shape, array_sector);
	switch (map->shape.level) {
	case LEVEL_LINEAR:
		return linear_to_member(map, array_sector);
	case LEVEL_RAID0:
		return raid0_to_member(map, array_sector);
	case LEVEL_RAID10:
		return raid10_to_member(map, array_sector, copy);
	default:
		return (struct spot){ copy, array_sector };
	}
}

uint64_t map_run_sectors(const struct array_map *map, uint64_t array_sector)
{
	if (level_is_striped(map->shape.level))
		return map->shape.chunk_sectors - array_sector % map->shape.chunk_sectors;
	if (map->shape.level != LEVEL_LINEAR)
		return map->used_sectors - array_sector;

	const struct spot spot = linear_to_member(map, array_sector);

	return slot_size(map, spot.slot) - spot.sector;
}

static enum spot_use unbounded_to_array(const struct array_map *map, struct spot spot, uint64_t *sector)
{
	if (level_has_parity(map->shape.level))
		return parity_to_array(&map->shape, spot, sector);
	switch (map->shape.level) {
	case LEVEL_LINEAR:
		*sector = sectors_before(map, spot.slot) + spot.sector;
		return spot.sector < slot_size(map, spot.slot) ? SPOT_DATA : SPOT_UNUSED;
	case LEVEL_RAID0:
		return raid0_to_array(map, spot, sector);
	case LEVEL_RAID10:
		return raid10_to_array(map, spot, sector);
	default:
		*sector = spot.sector;
		return SPOT_DATA;
	}
}

enum spot_use map_to_array(const struct array_map *map, struct spot spot, uint64_t *array_sector)
{
	const enum spot_use use = unbounded_to_array(map, spot, array_sector);

	return use != SPOT_UNUSED && *array_sector < map_array_sectors(map) ? use : SPOT_UNUSED;
}

bool slot_is_only_parity(const struct shape *shape, uint32_t slot)
{
	if (!level_has_parity(shape->level) || slot >= shape->disks)
		return false;
	for (uint32_t row = 0; row < shape->disks; row++) {
		const struct stripe stripe = stripe_at(shape, row);

		if (stripe_holds_data(&stripe, slot))
			return false;
	}
	return true;
}
