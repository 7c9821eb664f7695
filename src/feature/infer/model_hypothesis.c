#include "infer/model_hypothesis.h"

#include "base/units.h"

#define USUAL_CHUNK SECTORS(512 * KIB)

/* How many of the theories that the clues favour are checked against parity, and how many of those refined.
 */
#define MOST_CHECKED 96
#define MOST_REFINED 6
#define AGREEMENT_POINTS (4 * CLUE_POINTS)
#define HIGH_MARGIN (3 * CLUE_POINTS)

#define CONVINCING_CLUES 16

static uint32_t count_missing(const struct seating *seating)
{
	uint32_t missing = 0;

	for (uint32_t slot = 0; slot < seating->shape.disks; slot++)
		missing += seating->sources[slot] == NO_SOURCE;
	return missing;
}

/* What is usual only breaks ties. A filesystem that was tuned to the chunk counts as a clue. */
static int score_clues(const struct search *search, const struct theory *theory)
{
	const struct survey *survey = &search->surveys.items[theory->survey];
	const struct shape *shape = &theory->seating.shape;
	const bool fits =
		survey->testimony.bytes <= BYTES(shape_array_sectors(shape, theory->seating.used_sectors));

	return survey_score(survey, &theory->seating) + (fits ? 2 * CLUE_POINTS : 0) +
	       (shape->chunk_sectors && survey->testimony.chunk_bytes == BYTES(shape->chunk_sectors)
			? CLUE_POINTS
			: 0) +
	       3 * (2 - (int)count_missing(&theory->seating)) +
	       (shape->layout == layout_default(shape->level) ? 2 : 0) +
	       (shape->chunk_sectors == USUAL_CHUNK || shape->level == LEVEL_RAID1);
}

static void score_fully(const struct search *search, struct theory *theory)
{
	struct evidence evidence = { 0 };

	seating_check_redundancy(&theory->seating, search->lineup->sampler, &theory->start->places,
				 &evidence);
	theory->score = score_clues(search, theory) - CLUE_POINTS * (int)evidence.disagreed;
	if (evidence.agreed > 4 * evidence.disagreed)
		theory->score += MIN(CLUE_POINTS * (int)evidence.agreed, AGREEMENT_POINTS);
}

static void measure_continuity(const struct search *search, struct theory *theory)
{
	struct evidence evidence = { 0 };

	seating_check_continuity(&theory->seating, search->lineup->sampler, &theory->start->places,
				 &evidence);
	theory->continuity = evidence.continuity;
}

static void seat_by_votes(const struct search *search, struct theory *theory)
{
	size_t columns[MATCHING_MOST];

	matching_solve(&search->votes, columns);
	for (uint32_t slot = 0; slot < theory->seating.shape.disks; slot++)
		theory->seating.sources[slot] = columns[slot] < search->lineup->count
							? search->lineup->sources[columns[slot]]
							: NO_SOURCE;
}

static void add_theory(struct search *search, struct theory theory)
{
	theory.serial = search->theories.count;
	*list_add(&search->theories) = theory;
}

void theory_propose(struct search *search, struct theory theory)
{
	survey_vote(&search->surveys.items[theory.survey], &theory.seating, &theory.start->places,
		    &search->votes);
	seat_by_votes(search, &theory);
	theory.score = score_clues(search, &theory);
	add_theory(search, theory);
}

static int compare_theories(const void *left, const void *right)
{
	const struct theory *a = left, *b = right;

	return COMPARE(b->score, a->score) ?: COMPARE(b->continuity, a->continuity) ?: COMPARE(a->serial, b->serial);
}

static bool share_a_copy(const struct seating *a, const struct seating *b, uint64_t sector)
{
	const struct array_map map_a = seating_map(a), map_b = seating_map(b);
	const bool must_be_present = shape_copies(&a->shape) > 1;

	for (uint32_t i = 0; i < shape_copies(&a->shape); i++)
		for (uint32_t j = 0; j < shape_copies(&b->shape); j++) {
			const struct spot x = map_to_member(&map_a, sector, i),
					  y = map_to_member(&map_b, sector, j);

			if (a->sources[x.slot] == b->sources[y.slot] &&
			    a->offsets[0] + x.sector == b->offsets[0] + y.sector &&
			    (a->sources[x.slot] != NO_SOURCE || !must_be_present))
				return true;
		}
	return false;
}

/* The legs of a mirror can change places, and nothing changes. */
static bool read_alike(const struct seating *a, const struct seating *b)
{
	const uint64_t sectors = MIN(shape_array_sectors(&a->shape, a->used_sectors),
				     shape_array_sectors(&b->shape, b->used_sectors));

	for (uint64_t i = 1; sectors && i <= 256; i++)
		if (!share_a_copy(a, b, i * UINT64_C(0x9e3779b97f4a7c15) % sectors))
			return false;
	return true;
}

/* Swaps pairs of devices while that helps. Where nothing else tells two orders apart, continuity does. */
static void refine(struct search *search, size_t index)
{
	struct theory best = search->theories.items[index];
	const uint32_t disks = best.seating.shape.disks;
	bool improved = true;

	measure_continuity(search, &best);
	for (uint32_t round = 0; improved && round < disks; round++) {
		improved = false;
		for (uint32_t pair = 0; pair < disks * disks; pair++) {
			const uint32_t a = pair / disks, b = pair % disks;
			struct theory swapped = best;

			if (a >= b)
				continue;
			swapped.seating.sources[a] = best.seating.sources[b];
			swapped.seating.sources[b] = best.seating.sources[a];
			if (score_clues(search, &swapped) + AGREEMENT_POINTS < best.score - HIGH_MARGIN)
				continue;
			score_fully(search, &swapped);
			if (swapped.score >= best.score)
				measure_continuity(search, &swapped);
			add_theory(search, compare_theories(&swapped, &best) < 0 ? best : swapped);
			if (compare_theories(&swapped, &best) < 0) {
				best = swapped;
				improved = true;
			}
		}
	}
	search->theories.items[index] = best;
}

/* For each slot, the best order in which its device sits elsewhere. No pair of swaps need lead there. */
static void add_runners_up(struct search *search)
{
	const struct theory best = search->theories.items[0];
	const struct shape *shape = &best.seating.shape;
	const uint32_t near = shape->level == LEVEL_RAID10 ? raid10_layout_decode(shape->layout).near : 1;
	const uint32_t twins = shape->disks % near ? 1 : near;

	for (uint32_t slot = 0; slot < shape->disks; slot++) {
		struct theory rival = best;
		uint32_t column = 0;

		while (column < search->lineup->count &&
		       search->lineup->sources[column] != best.seating.sources[slot])
			column++;
		survey_vote(&search->surveys.items[best.survey], &best.seating, &best.start->places,
			    &search->votes);
		for (uint32_t twin = 0; twin < twins; twin++)
			search->votes.gain[slot / twins * twins + twin][column] = -(1 << 20);
		seat_by_votes(search, &rival);
		score_fully(search, &rival);
		rival.continuity = 0;
		add_theory(search, rival);
	}
}

static void rank_theories(struct search *search)
{
	list_sort(&search->theories, compare_theories);
	search->theories.count = MIN(search->theories.count, MOST_CHECKED);
	list_each (theory, &search->theories)
		score_fully(search, theory);
	list_sort(&search->theories, compare_theories);
	for (size_t i = MIN(search->theories.count, MOST_REFINED); i--;)
		refine(search, i);
	list_sort(&search->theories, compare_theories);
	add_runners_up(search);
	list_sort(&search->theories, compare_theories);
}

/* The smallest size that a tool would have chosen and that holds the contents. */
static struct seating with_likely_size(const struct search *search, const struct theory *theory)
{
	const uint64_t content = SECTORS(search->surveys.items[theory->survey].testimony.bytes);
	struct seating seating = theory->seating;
	uint64_t sizes[MOST_SIZES];

	if (!content || (seating.shape.level == LEVEL_RAID10 && seating.shape.layout == FAR_2))
		return seating;
	for (size_t i = search_list_sizes(search, &seating.shape, seating.offsets[0], sizes); i--;)
		if (shape_array_sectors(&seating.shape, sizes[i]) >= content)
			seating.used_sectors = MIN(seating.used_sectors, sizes[i]);
	return seating;
}

static bool judge(const struct search *search, int margin, struct inference *inference)
{
	const struct seating *answer = inference->answers;
	const struct evidence evidence = seating_weigh(answer, search->lineup->sampler);
	const uint64_t bytes = BYTES(shape_array_sectors(&answer->shape, answer->used_sectors));
	/* Contents that fill only half could belong to a level with more copies. */
	const bool is_borne_out = evidence.testimony.bytes <= bytes &&
				  evidence.testimony.bytes > bytes / 8 * 5 &&
				  !evidence_shows_damage(&evidence);

	if (margin < CLUE_POINTS || evidence.missed > evidence.found / 4)
		inference->confidence = CONFIDENCE_LOW;
	else
		inference->confidence =
			margin >= HIGH_MARGIN && is_borne_out ? CONFIDENCE_HIGH : CONFIDENCE_MEDIUM;
	return is_borne_out && evidence.found >= CONVINCING_CLUES;
}

bool theories_conclude(struct search *search, struct inference *inference)
{
	rank_theories(search);

	const struct theory *best = search->theories.items;
	int margin = best->score;

	inference->count = 0;

	list_each (theory, &search->theories) {
		bool is_new = true;

		for (size_t i = 0; i < inference->count; i++)
			is_new &= !read_alike(&inference->answers[i], &theory->seating);
		if (!is_new)
			continue;
		if (inference->count == 1)
			margin = best->score - theory->score;
		if (inference->count == INFER_MOST_ANSWERS || best->score - theory->score >= HIGH_MARGIN)
			break;
		inference->answers[inference->count++] = with_likely_size(search, theory);
	}
	return judge(search, margin, inference);
}
