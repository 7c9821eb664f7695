#include "infer/model_survey.h"

#include "base/units.h"

/* A frame that is wrong soon stops finding anything. */
#define MOST_DOUBT 16

struct surveyor {
	struct fs_probe fs_probe;
	struct survey *survey;
	const struct slot_order *frame;
	struct array_map map;
	uint64_t array_sectors;
	unsigned doubt; /* misses, less the finds since */
};

static uint64_t bit(uint32_t index)
{
	return UINT64_C(1) << index;
}

uint64_t device_set_sum(const struct device_set *device_set, uint64_t offset_bytes, uint8_t *sum,
			size_t length)
{
	uint8_t bytes[FS_MARK_MOST_BYTES];
	uint64_t equal = 0;

	memset(sum, 0, length);
	for (uint32_t i = 0; i < device_set->count; i++)
		if (sampler_read(device_set->sampler, device_set->sources[i], offset_bytes, bytes, length))
			bytes_xor(sum, bytes, length);
	for (uint32_t i = 0; i < device_set->count; i++)
		if (sampler_read(device_set->sampler, device_set->sources[i], offset_bytes, bytes, length) &&
		    memcmp(sum, bytes, length) == 0)
			equal |= bit(i);
	return equal;
}

/* A missing device held the XOR of the others; in RAID6, of all but the one with Q, if that is present. */
static bool missing_device_passes(const struct surveyor *surveyor, const struct fs_mark *fs_mark,
				  uint64_t offset_bytes, uint8_t *bytes)
{
	const struct device_set *device_set = surveyor->survey->device_set;
	uint8_t sum[FS_MARK_MOST_BYTES];

	if (surveyor->frame->shape.level != LEVEL_RAID6) {
		device_set_sum(device_set, offset_bytes, bytes, fs_mark->length);
		return fs_mark->test(fs_mark, bytes);
	}
	device_set_sum(device_set, offset_bytes, sum, fs_mark->length);
	memcpy(bytes, sum, fs_mark->length);
	if (surveyor->frame->shape.disks > device_set->count + 1)
		return fs_mark->test(fs_mark, bytes);
	for (uint32_t q = 0; q < device_set->count; q++) {
		if (!sampler_read(device_set->sampler, device_set->sources[q], offset_bytes, bytes,
				  fs_mark->length))
			continue;
		bytes_xor(bytes, sum, fs_mark->length);
		if (fs_mark->test(fs_mark, bytes))
			return true;
	}
	return false;
}

/* The mask of the devices that have the mark at an offset. The first one's bytes are kept. */
static uint64_t search_devices(const struct surveyor *surveyor, const struct fs_mark *fs_mark,
			       uint64_t offset_bytes, uint8_t *found)
{
	const struct device_set *device_set = surveyor->survey->device_set;
	const struct shape *shape = &surveyor->frame->shape;
	const uint32_t count =
		device_set->count + (level_has_parity(shape->level) && shape->disks > device_set->count);
	uint8_t bytes[FS_MARK_MOST_BYTES];
	uint64_t mask = 0;

	for (uint32_t i = 0; i < count; i++) {
		const bool passes = i == device_set->count
					    ? missing_device_passes(surveyor, fs_mark, offset_bytes, bytes)
					    : sampler_read(device_set->sampler, device_set->sources[i],
							   offset_bytes, bytes, fs_mark->length) &&
						      fs_mark->test(fs_mark, bytes);

		if (passes && !mask)
			memcpy(found, bytes, fs_mark->length);
		mask |= passes ? bit(i) : 0;
	}
	return mask;
}

static uint32_t copies_surveyed(const struct shape *shape)
{
	return MIN(shape_copies(shape), SURVEY_MOST_COPIES);
}

static bool seek_everywhere(struct fs_probe *fs_probe, const struct fs_mark *fs_mark, uint8_t *bytes)
{
	struct surveyor *surveyor = (struct surveyor *)fs_probe;
	struct mark_hit mark_hit = { .array_sector = SECTORS(fs_mark->offset_bytes) };
	const uint64_t within = fs_mark->offset_bytes % SECTOR_BYTES;
	uint64_t any = 0;

	if (mark_hit.array_sector < surveyor->array_sectors) {
		if (within + fs_mark->length > BYTES(map_run_sectors(&surveyor->map, mark_hit.array_sector)))
			return false;
		for (uint32_t copy = copies_surveyed(&surveyor->frame->shape); copy--;) {
			const struct spot spot = map_to_member(&surveyor->map, mark_hit.array_sector, copy);

			mark_hit.masks[copy] = search_devices(
				surveyor, fs_mark, BYTES(surveyor->frame->offsets[0] + spot.sector) + within,
				bytes);
			any |= mark_hit.masks[copy];
		}
	}
	if (any && fs_mark->weight != FS_MARK_NONE)
		*list_add(&surveyor->survey->mark_hits) = mark_hit;
	if (fs_mark->weight == FS_MARK_CERTAIN)
		surveyor->doubt = any ? surveyor->doubt - (surveyor->doubt > 0) : surveyor->doubt + 1;
	fs_probe->is_dismissed = surveyor->doubt >= MOST_DOUBT;
	return any;
}

struct survey survey_take(const struct device_set *device_set, const struct slot_order *frame)
{
	struct survey survey = { .device_set = device_set };
	struct surveyor surveyor = {
		{ .seek = seek_everywhere }, &survey, frame, slot_order_map(frame), 0, 0
	};

	surveyor.array_sectors = map_array_sectors(&surveyor.map);
	fs_probe_walk(&surveyor.fs_probe);
	survey.fs_marks = surveyor.fs_probe.fs_marks;
	return survey;
}

static void vote(const struct survey *survey, struct matching *votes, uint32_t slot, uint64_t mask,
		 int points)
{
	for (uint32_t column = 0; column < votes->size; column++)
		votes->gain[slot][column] += mask & bit(MIN(column, survey->device_set->count)) ? points : 0;
}

/* In RAID6 all blocks but Q cancel out, which shows where Q is whatever the data. */
static void vote_on_q(const struct survey *survey, const struct slot_order *frame,
		      const struct places *places, struct matching *votes)
{
	uint8_t sum[PLACE_BYTES];

	for (size_t i = 0; i < places->count; i++) {
		const struct stripe stripe =
			stripe_at(&frame->shape, places->sectors[i] / frame->shape.chunk_sectors);

		vote(survey, votes, stripe.q_slot,
		     device_set_sum(survey->device_set, BYTES(frame->offsets[0] + places->sectors[i]), sum,
				    sizeof(sum)),
		     FS_MARK_POINTS);
	}
}

void survey_vote(const struct survey *survey, const struct slot_order *frame, const struct places *places,
		 struct matching *votes)
{
	const struct shape *shape = &frame->shape;
	const struct array_map map = slot_order_map(frame);

	votes->size = shape->disks;
	memset(votes->gain, 0, shape->disks * sizeof(votes->gain[0]));
	list_each (mark_hit, &survey->mark_hits)
		for (uint32_t copy = 0; copy < copies_surveyed(shape); copy++) {
			const struct spot spot = map_to_member(&map, mark_hit->array_sector, copy);

			vote(survey, votes, spot.slot, mark_hit->masks[copy], FS_MARK_POINTS);
			/* Beside zeros, parity equals the data. */
			if (level_has_parity(shape->level) && !is_power_of_two(mark_hit->masks[0]))
				vote(survey, votes,
				     stripe_at(shape, spot.sector / shape->chunk_sectors).p_slot,
				     mark_hit->masks[0], FS_MARK_POINTS / 2);
		}
	if (shape->level == LEVEL_RAID6 && shape->disks == survey->device_set->count)
		vote_on_q(survey, frame, places, votes);
}

static int score_mark_hit(const struct mark_hit *mark_hit, const struct slot_order *slot_order,
			  const uint64_t *bit_of_slot, uint64_t missing)
{
	const struct shape *shape = &slot_order->shape;
	const struct array_map map = slot_order_map(slot_order);
	uint64_t seen = 0, explained = missing;
	bool is_held = false;

	for (uint32_t copy = 0; copy < shape_copies(shape); copy++) {
		const struct spot spot = map_to_member(&map, mark_hit->array_sector, copy);
		const uint64_t mask = mark_hit->masks[MIN(copy, SURVEY_MOST_COPIES - 1)],
			       holder = bit_of_slot[spot.slot];

		if (!(mask & holder) && holder != missing)
			return 0;
		is_held |= mask & holder;
		seen |= mask;
		explained |= holder;
		if (level_has_parity(shape->level)) {
			const struct stripe stripe = stripe_at(shape, spot.sector / shape->chunk_sectors);

			explained |= bit_of_slot[stripe.p_slot] |
				     (stripe_has_q(&stripe) ? bit_of_slot[stripe.q_slot] : 0);
		}
	}
	return !is_held ? 0 : seen & ~explained ? FS_MARK_POINTS / 2 : FS_MARK_POINTS;
}

int survey_score(const struct survey *survey, const struct slot_order *slot_order)
{
	const struct device_set *device_set = survey->device_set;
	uint64_t bit_of_slot[MOST_SLOTS] = { 0 };
	int score = 0;

	for (uint32_t slot = 0; slot < slot_order->shape.disks; slot++) {
		uint32_t index = 0;

		while (index < device_set->count && device_set->sources[index] != slot_order->sources[slot])
			index++;
		bit_of_slot[slot] = bit(index);
	}
	list_each (mark_hit, &survey->mark_hits)
		score += score_mark_hit(mark_hit, slot_order, bit_of_slot, bit(device_set->count));
	return score;
}

void survey_free(struct survey *survey)
{
	list_clear(&survey->mark_hits);
}
