#include "infer/model_survey.h"

#include "base/units.h"

/* A frame that is wrong soon stops finding anything. */
#define MOST_DOUBT 16

struct surveyor {
	struct witness witness;
	struct survey *survey;
	const struct seating *frame;
	struct array_map map;
	uint64_t array_sectors;
	unsigned doubt; /* misses, less the finds since */
};

static uint64_t bit(uint32_t index)
{
	return UINT64_C(1) << index;
}

uint64_t lineup_sum(const struct lineup *lineup, uint64_t offset_bytes, uint8_t *sum, size_t length)
{
	uint8_t bytes[CLUE_MOST_BYTES];
	uint64_t equal = 0;

	memset(sum, 0, length);
	for (uint32_t i = 0; i < lineup->count; i++)
		if (sampler_read(lineup->sampler, lineup->sources[i], offset_bytes, bytes, length))
			bytes_xor(sum, bytes, length);
	for (uint32_t i = 0; i < lineup->count; i++)
		if (sampler_read(lineup->sampler, lineup->sources[i], offset_bytes, bytes, length) &&
		    memcmp(sum, bytes, length) == 0)
			equal |= bit(i);
	return equal;
}

/* A missing device held the XOR of the others; in RAID6, of all but whichever has Q, unless that is missing
 * too. */
static bool missing_device_passes(const struct surveyor *surveyor, const struct clue *clue,
				  uint64_t offset_bytes, uint8_t *bytes)
{
	const struct lineup *lineup = surveyor->survey->lineup;
	uint8_t sum[CLUE_MOST_BYTES];

	if (surveyor->frame->shape.level != LEVEL_RAID6) {
		lineup_sum(lineup, offset_bytes, bytes, clue->length);
		return clue->test(clue, bytes);
	}
	lineup_sum(lineup, offset_bytes, sum, clue->length);
	memcpy(bytes, sum, clue->length);
	if (surveyor->frame->shape.disks > lineup->count + 1)
		return clue->test(clue, bytes);
	for (uint32_t q = 0; q < lineup->count; q++) {
		if (!sampler_read(lineup->sampler, lineup->sources[q], offset_bytes, bytes, clue->length))
			continue;
		bytes_xor(bytes, sum, clue->length);
		if (clue->test(clue, bytes))
			return true;
	}
	return false;
}

/* The mask of the devices that have the clue at an offset. The first one's bytes are kept. */
static uint64_t search_devices(const struct surveyor *surveyor, const struct clue *clue,
			       uint64_t offset_bytes, uint8_t *found)
{
	const struct lineup *lineup = surveyor->survey->lineup;
	const struct shape *shape = &surveyor->frame->shape;
	const uint32_t count =
		lineup->count + (level_has_parity(shape->level) && shape->disks > lineup->count);
	uint8_t bytes[CLUE_MOST_BYTES];
	uint64_t mask = 0;

	for (uint32_t i = 0; i < count; i++) {
		const bool passes = i == lineup->count
					    ? missing_device_passes(surveyor, clue, offset_bytes, bytes)
					    : sampler_read(lineup->sampler, lineup->sources[i], offset_bytes,
							   bytes, clue->length) &&
						      clue->test(clue, bytes);

		if (passes && !mask)
			memcpy(found, bytes, clue->length);
		mask |= passes ? bit(i) : 0;
	}
	return mask;
}

static uint32_t copies_surveyed(const struct shape *shape)
{
	return MIN(shape_copies(shape), SURVEY_MOST_COPIES);
}

static bool seek_everywhere(struct witness *witness, const struct clue *clue, uint8_t *bytes)
{
	struct surveyor *surveyor = (struct surveyor *)witness;
	struct sighting sighting = { .array_sector = SECTORS(clue->offset_bytes) };
	const uint64_t within = clue->offset_bytes % SECTOR_BYTES;
	uint64_t any = 0;

	if (sighting.array_sector < surveyor->array_sectors) {
		if (within + clue->length > BYTES(map_run_sectors(&surveyor->map, sighting.array_sector)))
			return false;
		for (uint32_t copy = copies_surveyed(&surveyor->frame->shape); copy--;) {
			const struct spot spot = map_to_member(&surveyor->map, sighting.array_sector, copy);

			sighting.masks[copy] = search_devices(
				surveyor, clue, BYTES(surveyor->frame->offsets[0] + spot.sector) + within,
				bytes);
			any |= sighting.masks[copy];
		}
	}
	if (any && clue->weight != CLUE_NONE)
		*list_add(&surveyor->survey->sightings) = sighting;
	if (clue->weight == CLUE_CERTAIN)
		surveyor->doubt = any ? surveyor->doubt - (surveyor->doubt > 0) : surveyor->doubt + 1;
	witness->is_dismissed = surveyor->doubt >= MOST_DOUBT;
	return any;
}

struct survey survey_take(const struct lineup *lineup, const struct seating *frame)
{
	struct survey survey = { .lineup = lineup };
	struct surveyor surveyor = { { .seek = seek_everywhere }, &survey, frame, seating_map(frame), 0, 0 };

	surveyor.array_sectors = map_array_sectors(&surveyor.map);
	witness_walk(&surveyor.witness);
	survey.testimony = surveyor.witness.testimony;
	return survey;
}

static void vote(const struct survey *survey, struct matching *votes, uint32_t slot, uint64_t mask,
		 int points)
{
	for (uint32_t column = 0; column < votes->size; column++)
		votes->gain[slot][column] += mask & bit(MIN(column, survey->lineup->count)) ? points : 0;
}

/* In RAID6 all blocks but Q cancel out, which shows where Q is whatever the data. */
static void vote_on_q(const struct survey *survey, const struct seating *frame, const struct places *places,
		      struct matching *votes)
{
	uint8_t sum[PLACE_BYTES];

	for (size_t i = 0; i < places->count; i++) {
		const struct stripe stripe =
			stripe_at(&frame->shape, places->sectors[i] / frame->shape.chunk_sectors);

		vote(survey, votes, stripe.q_slot,
		     lineup_sum(survey->lineup, BYTES(frame->offsets[0] + places->sectors[i]), sum,
				sizeof(sum)),
		     CLUE_POINTS);
	}
}

void survey_vote(const struct survey *survey, const struct seating *frame, const struct places *places,
		 struct matching *votes)
{
	const struct shape *shape = &frame->shape;
	const struct array_map map = seating_map(frame);

	votes->size = shape->disks;
	memset(votes->gain, 0, shape->disks * sizeof(votes->gain[0]));
	list_each (sighting, &survey->sightings)
		for (uint32_t copy = 0; copy < copies_surveyed(shape); copy++) {
			const struct spot spot = map_to_member(&map, sighting->array_sector, copy);

			vote(survey, votes, spot.slot, sighting->masks[copy], CLUE_POINTS);
			/* Beside zeros, parity equals the data. */
			if (level_has_parity(shape->level) && !is_power_of_two(sighting->masks[0]))
				vote(survey, votes,
				     stripe_at(shape, spot.sector / shape->chunk_sectors).p_slot,
				     sighting->masks[0], CLUE_POINTS / 2);
		}
	if (shape->level == LEVEL_RAID6 && shape->disks == survey->lineup->count)
		vote_on_q(survey, frame, places, votes);
}

static int score_sighting(const struct sighting *sighting, const struct seating *seating,
			  const uint64_t *bit_of_slot, uint64_t missing)
{
	const struct shape *shape = &seating->shape;
	const struct array_map map = seating_map(seating);
	uint64_t seen = 0, explained = missing;
	bool is_held = false;

	for (uint32_t copy = 0; copy < shape_copies(shape); copy++) {
		const struct spot spot = map_to_member(&map, sighting->array_sector, copy);
		const uint64_t mask = sighting->masks[MIN(copy, SURVEY_MOST_COPIES - 1)],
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
	return !is_held ? 0 : seen & ~explained ? CLUE_POINTS / 2 : CLUE_POINTS;
}

int survey_score(const struct survey *survey, const struct seating *seating)
{
	const struct lineup *lineup = survey->lineup;
	uint64_t bit_of_slot[MOST_SEATS] = { 0 };
	int score = 0;

	for (uint32_t slot = 0; slot < seating->shape.disks; slot++) {
		uint32_t index = 0;

		while (index < lineup->count && lineup->sources[index] != seating->sources[slot])
			index++;
		bit_of_slot[slot] = bit(index);
	}
	list_each (sighting, &survey->sightings)
		score += score_sighting(sighting, seating, bit_of_slot, bit(lineup->count));
	return score;
}

void survey_free(struct survey *survey)
{
	list_clear(&survey->sightings);
}
