#include "grow/plan_goal.h"

#include "base/units.h"
#include "grow/plan_headroom.h"

#define LARGEST_CHUNK_BYTES GIB
#define LARGEST_RESERVE SECTORS(128 * MIB)
#define RESERVE_CHUNKS 8

/* A new level keeps the capacity, unless disks are given: then it uses them all. */
static uint32_t usual_disks(const struct grow_request *request, const struct shape *now, enum level level)
{
	const uint32_t data = shape_data_disks(now), added = (uint32_t)request->add.count;
	const bool has_mdadm_defaults = request->defaults == GROW_DEFAULTS_MDADM;

	if (level == now->level)
		return now->disks + (has_mdadm_defaults && level != LEVEL_LINEAR ? 0 : added);
	if (added && !has_mdadm_defaults)
		return now->disks + added;

	const uint32_t legs = now->level == LEVEL_RAID1 ? now->disks : 0;

	switch (level) {
	case LEVEL_RAID0:
		return data;
	case LEVEL_RAID1:
		return 2;
	case LEVEL_RAID6:
		return MAX(MAX(data + 2, 4), legs);
	case LEVEL_RAID10:
		return MAX(2 * data, legs);
	default:
		return MAX(data + 1, legs);
	}
}

/* The rotation of parity is kept where the new level has it too. */
static uint32_t usual_layout(const struct shape *now, enum level level)
{
	const bool rotates =
		(now->level == LEVEL_RAID5 || now->level == LEVEL_RAID6) && now->layout % LAYOUT_Q_APART < 4;

	if (level != LEVEL_RAID5 && level != LEVEL_RAID6)
		return level == LEVEL_RAID10 ? LAYOUT_NEAR(2) : 0;
	return rotates ? now->layout % LAYOUT_Q_APART : LAYOUT_LEFT_SYMMETRIC;
}

static int choose_layout(const struct grow_request *request, const struct shape *now, struct shape *end,
			 struct error *err)
{
	const char *word = request->layout;
	const uint32_t parity_place = now->level == LEVEL_RAID5 || now->level == LEVEL_RAID6
					      ? now->layout % LAYOUT_Q_APART
					      : LAYOUT_PARITY_LAST;

	end->layout = end->level == now->level ? now->layout : usual_layout(now, end->level);
	if (!word)
		return 0;
	if (end->level < LEVEL_RAID5)
		return error_usage(err, "%s has no layout that can be changed", level_name(end->level));
	if (streq(word, "normalise") || streq(word, "normalize"))
		end->layout = usual_layout(now, end->level);
	else if (!streq(word, "preserve"))
		return layout_parse(end->level, word, &end->layout, err);
	else if (end->level != now->level && end->level != LEVEL_RAID10)
		end->layout = parity_place + (end->level == LEVEL_RAID6 && parity_place != LAYOUT_PARITY_LAST
						      ? LAYOUT_Q_APART
						      : 0);
	return 0;
}

static int choose_shape(const struct grow_request *request, const struct grow_point *point, struct shape *end,
			struct error *err)
{
	const struct shape *now = &point->shape;
	const uint64_t chunk = request->chunk_bytes;

	end->level = request->level == LEVEL_UNKNOWN ? now->level : request->level;
	end->disks = request->disks ?: usual_disks(request, now, end->level);
	if (chunk && !level_is_striped(end->level))
		return error_usage(err, "%s has no chunks", level_name(end->level));
	if (chunk && (!is_power_of_two(chunk) || chunk < 4 * KIB || chunk > LARGEST_CHUNK_BYTES))
		return error_usage(err, "a chunk must be a power of two, from 4K to 1G");
	if (chunk)
		end->chunk_sectors = (uint32_t)SECTORS(chunk);
	else if (end->level != LEVEL_RAID1)
		end->chunk_sectors = now->level == LEVEL_RAID1 ? mirror_chunk(point->used_sectors) ?: 8
							       : now->chunk_sectors;
	TRY(choose_layout(request, now, end, err));
	if (end->level == LEVEL_RAID1 && end->disks == 1 && !request->degraded)
		return with_hint(
			error_refuse(err, code_name(CODE_DEGRADED), "a mirror of one disk has no redundancy"),
			err, "If that is what you want, add %s.",
			request->defaults == GROW_DEFAULTS_MDADM ? "--force" : "--degraded");
	if (point->version == SUPER_0_90 && end->disks >= SUPER_0_90_MAX_MEMBERS)
		return error_refuse(err, "too-many-members",
				    "metadata 0.90 cannot grow to %" PRIu32 " members", end->disks);
	return shape_check(end, err);
}

/* What --size max leaves free behind the data, so that the array can still be reshaped safely. */
static uint64_t reserve_of(const struct grow_point *point, const struct shape *end, uint64_t most)
{
	const uint64_t chunks = RESERVE_CHUNKS * MAX(end->chunk_sectors, SECTORS(512 * KIB));

	if (point->version == SUPER_0_90)
		return 0;
	return MAX(MIN(most / 1024, LARGEST_RESERVE), MIN(chunks, most / 16));
}

static int choose_size(const struct grow_request *request, const struct grow_point *point, struct goal *goal,
		       struct error *err)
{
	const bool has_mdadm_defaults = request->defaults == GROW_DEFAULTS_MDADM;
	const uint64_t now = point->used_sectors, most = now + point->growth;
	const uint64_t alignment = headroom_alignment(&point->shape, &goal->shape);
	const uint64_t unit = has_mdadm_defaults || alignment > 2 ? alignment : SECTORS(64 * KIB);

	if (request->used_sectors == GROW_SIZE_MAX) {
		const uint64_t size = most - (has_mdadm_defaults ? 0 : reserve_of(point, &goal->shape, most));

		goal->used_sectors = MAX(round_down(size, unit), now);
	} else if (request->used_sectors) {
		goal->used_sectors = round_down(request->used_sectors, alignment);
		if (!goal->used_sectors)
			return error_usage(err, "each member must give at least %s",
					   size_text(BYTES(alignment)).text);
		if (goal->used_sectors > most)
			return with_hint(
				error_refuse(err, "too-small",
					     "its smallest member can give only %" PRIu64 " KiB",
					     BYTES(most) / KIB),
				err,
				"The size is that of each member, not of the array. To use all: --size max");
	}
	if (point->shape.level < LEVEL_RAID0 || shapes_agree(&point->shape, &goal->shape) ||
	    (goal->used_sectors ?: now) % alignment == 0)
		return 0;
	if (has_mdadm_defaults)
		return error_refuse(err, "no-route",
				    "component size %" PRIu64 "K is not a multiple of %" PRIu64 "K",
				    BYTES(now) / KIB, BYTES(alignment) / KIB);
	goal->used_sectors =
		round_up(now, alignment) <= most ? round_up(now, alignment) : round_down(now, alignment);
	return goal->used_sectors ? 0
				  : error_refuse(err, "too-small", "its members are smaller than the chunk");
}

static bool level_can_have(enum level level, enum consistency consistency)
{
	switch (consistency) {
	case CONSISTENCY_BITMAP:
		return level_is_redundant(level);
	case CONSISTENCY_PPL:
		return level == LEVEL_RAID5;
	case CONSISTENCY_JOURNAL:
		return level_has_parity(level);
	default:
		return true;
	}
}

static int choose_consistency(const struct grow_request *request, const struct grow_point *point,
			      struct goal *goal, struct error *err)
{
	const enum level level = goal->shape.level;
	enum consistency kept = point->consistency, wanted = CONSISTENCY_RESYNC;

	if (request->logs[kept] == TOGGLE_OFF ||
	    (!level_can_have(level, kept) && kept != CONSISTENCY_JOURNAL))
		kept = kept == CONSISTENCY_PPL && request->logs[kept] != TOGGLE_OFF &&
				       level_is_redundant(level) &&
				       request->logs[CONSISTENCY_BITMAP] != TOGGLE_OFF
			       ? CONSISTENCY_BITMAP
			       : CONSISTENCY_RESYNC;
	for (enum consistency kind = CONSISTENCY_BITMAP; kind <= CONSISTENCY_JOURNAL; kind++) {
		if (request->logs[kind] != TOGGLE_ON)
			continue;
		if (wanted)
			return error_usage(err, "an array has only one of bitmap, PPL and journal");
		if (!level_can_have(level, kind) ||
		    (kind != CONSISTENCY_BITMAP && point->version == SUPER_0_90))
			return error_refuse(err, "no-route", "%s with metadata %s cannot have a %s",
					    level_name(level), super_version_name(point->version),
					    consistency_name(kind));
		wanted = kind;
	}
	goal->consistency = wanted ?: kept;
	if (goal->consistency == CONSISTENCY_JOURNAL &&
	    (!shapes_agree(&point->shape, &goal->shape) || goal->data_offset != OFFSET_AUTO ||
	     (goal->used_sectors && goal->used_sectors != point->used_sectors)))
		return with_hint(
			error_refuse(err, "no-route", "the kernel changes no array that has a journal"), err,
			"Make the change with --journal none, and add the journal when it is done.");
	return 0;
}

int goal_from(const struct grow_request *request, const struct grow_point *point, struct goal *goal,
	      struct error *err)
{
	*goal = (struct goal){
		.data_offset = request->data_offset,
		.bitmap = request->bitmap,
		.degraded = request->degraded,
		.assume_clean = request->assume_clean,
	};
	TRY(choose_shape(request, point, &goal->shape, err));
	if (goal->data_offset != OFFSET_AUTO &&
	    (goal->shape.level < LEVEL_RAID4 || point->version == SUPER_0_90))
		return error_refuse(err, "no-route",
				    "only raid4, 5, 6 and 10 with metadata 1.x can move their data offset");
	TRY(choose_size(request, point, goal, err));
	return choose_consistency(request, point, goal, err);
}
