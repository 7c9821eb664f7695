#include "infer/model_hypothesis.h"

#include "base/units.h"
#include "format/geometry.h"

#define USUAL_CHUNK SECTORS(512 * KIB)

/* How many of the favoured hypotheses are checked against parity, and how many of those are refined. */
#define MOST_CHECKED 96
#define MOST_REFINED 6
#define AGREEMENT_POINTS (4 * FS_MARK_POINTS)
#define HIGH_MARGIN (3 * FS_MARK_POINTS)

#define CONVINCING_FS_MARKS 16

static uint32_t count_missing(const struct slot_order *slot_order)
{
	uint32_t missing = 0;

	for (uint32_t slot = 0; slot < slot_order->shape.disks; slot++)
		missing += slot_order->sources[slot] == NO_SOURCE;
	return missing;
}

/* What is usual only breaks ties. A filesystem that was tuned to the chunk counts as a mark. */
static int score_fs_marks(const struct search *search, const struct hypothesis *hypothesis)
{
	const struct survey *survey = &search->surveys.items[hypothesis->survey];
	const struct shape *shape = &hypothesis->slot_order.shape;
	const bool fits = survey->fs_marks.bytes <=
			  BYTES(shape_array_sectors(shape, hypothesis->slot_order.used_sectors));

	return survey_score(survey, &hypothesis->slot_order) + (fits ? 2 * FS_MARK_POINTS : 0) +
	       (shape->chunk_sectors && survey->fs_marks.chunk_bytes == BYTES(shape->chunk_sectors)
			? FS_MARK_POINTS
			: 0) +
	       3 * (2 - (int)count_missing(&hypothesis->slot_order)) +
	       (shape->layout == layout_default(shape->level) ? 2 : 0) +
	       (shape->chunk_sectors == USUAL_CHUNK || shape->level == LEVEL_RAID1);
}

static void score_fully(const struct search *search, struct hypothesis *hypothesis)
{
	struct evidence evidence = { 0 };

	slot_order_check_redundancy(&hypothesis->slot_order, search->device_set->sampler,
				    &hypothesis->start->places, &evidence);
	hypothesis->score = score_fs_marks(search, hypothesis) - FS_MARK_POINTS * (int)evidence.disagreed;
	if (evidence.agreed > 4 * evidence.disagreed)
		hypothesis->score += MIN(FS_MARK_POINTS * (int)evidence.agreed, AGREEMENT_POINTS);
}

static void measure_continuity(const struct search *search, struct hypothesis *hypothesis)
{
	struct evidence evidence = { 0 };

	slot_order_check_continuity(&hypothesis->slot_order, search->device_set->sampler,
				    &hypothesis->start->places, &evidence);
	hypothesis->continuity = evidence.continuity;
}

static void slots_by_votes(const struct search *search, struct hypothesis *hypothesis)
{
	size_t columns[MATCHING_MOST];

	matching_solve(&search->votes, columns);
	for (uint32_t slot = 0; slot < hypothesis->slot_order.shape.disks; slot++)
		hypothesis->slot_order.sources[slot] = columns[slot] < search->device_set->count
							       ? search->device_set->sources[columns[slot]]
							       : NO_SOURCE;
}

static void add_hypothesis(struct search *search, struct hypothesis hypothesis)
{
	hypothesis.serial = search->hypotheses.count;
	*list_add(&search->hypotheses) = hypothesis;
}

void hypothesis_propose(struct search *search, struct hypothesis hypothesis)
{
	survey_vote(&search->surveys.items[hypothesis.survey], &hypothesis.slot_order,
		    &hypothesis.start->places, &search->votes);
	slots_by_votes(search, &hypothesis);
	hypothesis.score = score_fs_marks(search, &hypothesis);
	add_hypothesis(search, hypothesis);
}

static int compare_hypotheses(const void *left, const void *right)
{
	const struct hypothesis *a = left, *b = right;

	return COMPARE(b->score, a->score) ?: COMPARE(b->continuity, a->continuity) ?: COMPARE(a->serial, b->serial);
}

static bool share_a_copy(const struct slot_order *a, const struct slot_order *b, uint64_t sector)
{
	const struct array_map map_a = slot_order_map(a), map_b = slot_order_map(b);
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
static bool read_alike(const struct slot_order *a, const struct slot_order *b)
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
	struct hypothesis best = search->hypotheses.items[index];
	const uint32_t disks = best.slot_order.shape.disks;
	bool improved = true;

	measure_continuity(search, &best);
	for (uint32_t round = 0; improved && round < disks; round++) {
		improved = false;
		for (uint32_t pair = 0; pair < disks * disks; pair++) {
			const uint32_t a = pair / disks, b = pair % disks;
			struct hypothesis swapped = best;

			if (a >= b)
				continue;
			swapped.slot_order.sources[a] = best.slot_order.sources[b];
			swapped.slot_order.sources[b] = best.slot_order.sources[a];
			if (score_fs_marks(search, &swapped) + AGREEMENT_POINTS < best.score - HIGH_MARGIN)
				continue;
			score_fully(search, &swapped);
			if (swapped.score >= best.score)
				measure_continuity(search, &swapped);
			add_hypothesis(search, compare_hypotheses(&swapped, &best) < 0 ? best : swapped);
			if (compare_hypotheses(&swapped, &best) < 0) {
				best = swapped;
				improved = true;
			}
		}
	}
	search->hypotheses.items[index] = best;
}

/* For each slot, the best order in which its device sits elsewhere. No pair of swaps need lead there. */
static void add_runners_up(struct search *search)
{
	const struct hypothesis best = search->hypotheses.items[0];
	const struct shape *shape = &best.slot_order.shape;
	const uint32_t near = shape->level == LEVEL_RAID10 ? raid10_layout_decode(shape->layout).near : 1;
	const uint32_t twins = shape->disks % near ? 1 : near;

	for (uint32_t slot = 0; slot < shape->disks; slot++) {
		struct hypothesis rival = best;
		uint32_t column = 0;

		while (column < search->device_set->count &&
		       search->device_set->sources[column] != best.slot_order.sources[slot])
			column++;
		survey_vote(&search->surveys.items[best.survey], &best.slot_order, &best.start->places,
			    &search->votes);
		for (uint32_t twin = 0; twin < twins; twin++)
			search->votes.gain[slot / twins * twins + twin][column] = -(1 << 20);
		slots_by_votes(search, &rival);
		score_fully(search, &rival);
		rival.continuity = 0;
		add_hypothesis(search, rival);
	}
}

static void rank_hypotheses(struct search *search)
{
	list_sort(&search->hypotheses, compare_hypotheses);
	search->hypotheses.count = MIN(search->hypotheses.count, MOST_CHECKED);
	list_each (hypothesis, &search->hypotheses)
		score_fully(search, hypothesis);
	list_sort(&search->hypotheses, compare_hypotheses);
	for (size_t i = MIN(search->hypotheses.count, MOST_REFINED); i--;)
		refine(search, i);
	list_sort(&search->hypotheses, compare_hypotheses);
	add_runners_up(search);
	list_sort(&search->hypotheses, compare_hypotheses);
}

/* The smallest size that a tool would have chosen and that holds the contents. */
static struct slot_order with_likely_size(const struct search *search, const struct hypothesis *hypothesis)
{
	const uint64_t content = SECTORS(search->surveys.items[hypothesis->survey].fs_marks.bytes);
	struct slot_order slot_order = hypothesis->slot_order;
	uint64_t sizes[MOST_SIZES];

	if (!content || (slot_order.shape.level == LEVEL_RAID10 && slot_order.shape.layout == LAYOUT_FAR_2))
		return slot_order;
	for (size_t i = search_list_sizes(search, &slot_order.shape, slot_order.offsets[0], sizes); i--;)
		if (shape_array_sectors(&slot_order.shape, sizes[i]) >= content)
			slot_order.used_sectors = MIN(slot_order.used_sectors, sizes[i]);
	return slot_order;
}

static bool judge(const struct search *search, int margin, struct inference *inference)
{
	const struct slot_order *answer = inference->answers;
	const struct evidence evidence = slot_order_weigh(answer, search->device_set->sampler);
	const uint64_t bytes = BYTES(shape_array_sectors(&answer->shape, answer->used_sectors));
	/* Contents that fill only half could belong to a level with more copies. */
	const bool is_confirmed = evidence.fs_marks.bytes <= bytes &&
				  evidence.fs_marks.bytes > bytes / 8 * 5 &&
				  !evidence_shows_damage(&evidence);

	if (margin < FS_MARK_POINTS || evidence.missed > evidence.found / 4)
		inference->confidence = CONFIDENCE_LOW;
	else
		inference->confidence =
			margin >= HIGH_MARGIN && is_confirmed ? CONFIDENCE_HIGH : CONFIDENCE_MEDIUM;
	return is_confirmed && evidence.found >= CONVINCING_FS_MARKS;
}

bool hypotheses_conclude(struct search *search, struct inference *inference)
{
	rank_hypotheses(search);

	const struct hypothesis *best = search->hypotheses.items;
	int margin = best->score;

	inference->count = 0;

	list_each (hypothesis, &search->hypotheses) {
		bool is_new = true;

		for (size_t i = 0; i < inference->count; i++)
			is_new &= !read_alike(&inference->answers[i], &hypothesis->slot_order);
		if (!is_new)
			continue;
		if (inference->count == 1)
			margin = best->score - hypothesis->score;
		if (inference->count == INFER_MOST_ANSWERS || best->score - hypothesis->score >= HIGH_MARGIN)
			break;
		inference->answers[inference->count++] = with_likely_size(search, hypothesis);
	}
	return judge(search, margin, inference);
}

void sizes_add(uint64_t *sizes, size_t *count, uint64_t size)
{
	for (size_t i = 0; i < *count; i++)
		if (sizes[i] == size)
			return;
	if (size)
		sizes[(*count)++] = size;
}

size_t search_list_sizes(const struct search *search, const struct shape *shape, uint64_t offset,
			 uint64_t *sizes)
{
	const enum super_version versions[] = { offset ? SUPER_1_1 : SUPER_1_0, SUPER_0_90 };
	size_t count = 0;

	for (int i = 0; i < (offset ? 2 : 4); i++) {
		const struct geometry_request request = {
			.version = versions[i / 2], .shape = *shape, .data_offset = offset, .roomy = i % 2
		};
		struct super super = { 0 };
		uint64_t usable;

		if (geometry_place(&request, search->device_sectors, &super, &usable, IGNORED) == 0)
			sizes_add(sizes, &count, geometry_used_sectors(request.version, shape, usable));
	}
	return count;
}
