#include "model/infer.h"

#include "base/units.h"
#include "format/geometry.h"
#include "model/relation.h"

#define MOST_SIGNATURES 4
#define MOST_STARTS 32
#define MOST_SIZES 6
#define SMALLEST_CHUNK SECTORS(4 * KIB)
#define LARGEST_CHUNK SECTORS(16 * MIB)
#define USUAL_CHUNK SECTORS(512 * KIB)

/* How many of the theories that the clues favour are checked against parity, and how many of those refined.
 */
#define MOST_CHECKED 96
#define MOST_REFINED 6
#define AGREEMENT_POINTS (4 * CLUE_POINTS)
#define HIGH_MARGIN (3 * CLUE_POINTS)

#define CONVINCING_CLUES 16

#define NEAR_2 0x102
#define NEAR_3 0x103
#define FAR_2 0x201
#define OFFSET_2 0x10201

/* A data offset, and the signature found there, if any. */
struct start {
	uint64_t offset;
	const char *content;
	uint64_t content_bytes;
	struct places places;
};

struct theory {
	struct seating seating;
	const struct start *start;
	size_t survey;
	int score;
	unsigned continuity;
	size_t serial; /* keeps the order of equals */
};

struct search {
	const struct lineup *lineup;
	uint64_t device_sectors; /* of the smallest */
	struct start starts[MOST_STARTS];
	size_t start_count;
	LIST(struct survey) surveys;
	LIST(struct theory) theories;
	struct matching votes;
};

static void search_free(struct search *search)
{
	list_each (survey, &search->surveys)
		survey_free(survey);
	list_clear(&search->surveys);
	list_clear(&search->theories);
}

const char *confidence_name(enum confidence confidence)
{
	static const char *const names[] = { "low", "medium", "high", "certain" };

	return names[confidence];
}

static struct seating frame_at(const struct search *search, struct shape shape, uint64_t offset,
			       uint64_t used_sectors)
{
	struct seating frame = { .shape = shape, .used_sectors = used_sectors };

	for (uint32_t slot = 0; slot < shape.disks; slot++) {
		frame.sources[slot] =
			slot < search->lineup->count ? search->lineup->sources[slot] : NO_SOURCE;
		frame.offsets[slot] = offset;
	}
	return frame;
}

/* On a device, or on one that is missing. A stale partition table on a member must not hide the others. */
static const char *recognise_at(const struct lineup *lineup, uint64_t offset)
{
	uint8_t sum[CLUE_MOST_BYTES], bytes[CLUE_MOST_BYTES];
	const char *content;

	lineup_sum(lineup, BYTES(offset), sum, sizeof(sum));
	content = witness_recognise(sum);
	for (uint32_t i = 0; !content && i < lineup->count; i++) {
		if (!sampler_read(lineup->sampler, lineup->sources[i], BYTES(offset), bytes, sizeof(bytes)))
			continue;
		content = witness_recognise(bytes);
		bytes_xor(bytes, sum, sizeof(bytes));
		content = content ?: witness_recognise(bytes);
	}
	return content;
}

/* Old tools packed the data close behind the metadata. Later ones use whole MiB, less what reshapes took. */
static uint64_t next_offset(uint64_t offset)
{
	return offset + (offset < SECTORS(256 * KIB) ? 8
			 : offset < SECTORS(8 * MIB) ? 128
						     : SECTORS(512 * KIB));
}

/* NULL if it has been tried. */
static struct start *add_start(struct search *search, uint64_t offset, const char *content)
{
	const struct shape mirror = { LEVEL_RAID1, 0, 0, search->lineup->count };
	/* The last eighth may lie beyond the data. */
	const struct seating frame =
		frame_at(search, mirror, offset, (search->device_sectors - offset) / 8 * 7);

	for (size_t i = 0; i < search->start_count; i++)
		if (search->starts[i].offset == offset)
			return NULL;
	if (search->start_count == MOST_STARTS)
		return NULL;
	search->starts[search->start_count] =
		(struct start){ offset, content, 0, seating_find_places(&frame, search->lineup->sampler) };
	return &search->starts[search->start_count++];
}

static void add_size(uint64_t *sizes, size_t *count, uint64_t size)
{
	for (size_t i = 0; i < *count; i++)
		if (sizes[i] == size)
			return;
	if (size)
		sizes[(*count)++] = size;
}

/* The used sizes that the tools would have chosen. The first is the largest. */
static size_t list_sizes(const struct search *search, const struct shape *shape, uint64_t offset,
			 uint64_t *sizes)
{
	const enum super_version versions[] = { offset ? SUPER_1_1 : SUPER_1_0, SUPER_0_90 };
	size_t count = 0;

	for (int i = 0; i < (offset ? 2 : 4); i++) {
		const struct geometry_request request = {
			.version = versions[i / 2], .shape = *shape, .data_offset = offset, .roomy = i % 2
		};
		struct super super = { 0 };
		struct error ignored;
		uint64_t usable;

		if (geometry_place(&request, search->device_sectors, &super, &usable, &ignored) == 0)
			add_size(sizes, &count, geometry_used_sectors(request.version, shape, usable));
	}
	return count;
}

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

/* One survey serves every layout of a parity level. */
static void try_frame(struct search *search, struct start *start, const struct seating *frame)
{
	static const uint32_t parity_layouts[] = { 2, 0, 1, 3, 4, 5, 8, 9, 10, 16, 17, 18, 19, 20 };
	struct theory theory = { .seating = *frame, .start = start, .survey = search->surveys.count };
	const struct survey survey = survey_take(search->lineup, frame);
	const bool has_parity = level_has_parity(frame->shape.level);
	struct error ignored;

	*list_add(&search->surveys) = survey;
	start->content_bytes = start->content_bytes ?: survey.testimony.bytes;
	for (size_t i = 0; survey.sightings.count > 1 && i < (has_parity ? ARRAY_SIZE(parity_layouts) : 1);
	     i++) {
		theory.seating.shape.layout = has_parity ? parity_layouts[i] : frame->shape.layout;
		if (shape_check(&theory.seating.shape, &ignored) < 0)
			continue;
		survey_vote(&survey, &theory.seating, &start->places, &search->votes);
		seat_by_votes(search, &theory);
		theory.score = score_clues(search, &theory);
		add_theory(search, theory);
	}
}

/* Only far copies move with the used size. */
static void try_shape(struct search *search, struct start *start, struct shape shape)
{
	uint64_t sizes[MOST_SIZES];
	struct error ignored;

	if (shape_check(&shape, &ignored) < 0)
		return;

	size_t count = list_sizes(search, &shape, start->offset, sizes);

	if (count && shape.level == LEVEL_RAID10 && shape.layout == FAR_2)
		add_size(sizes, &count,
			 MIN(sizes[0], round_up(2 * SECTORS(start->content_bytes) / shape.disks,
						2 * (uint64_t)shape.chunk_sectors)));
	else
		count = MIN(count, 1);
	for (size_t i = 0; i < count; i++) {
		const struct seating frame = frame_at(search, shape, start->offset, sizes[i]);

		try_frame(search, start, &frame);
	}
}

static void try_start(struct search *search, struct start *start, bool lacks_two)
{
	static const struct shape kinds[] = {
		{ LEVEL_RAID0, 0, 0, 2 },       { LEVEL_RAID5, 2, 0, 3 },
		{ LEVEL_RAID6, 2, 0, 4 },       { LEVEL_RAID10, NEAR_2, 0, 3 },
		{ LEVEL_RAID10, FAR_2, 0, 2 },  { LEVEL_RAID10, OFFSET_2, 0, 2 },
		{ LEVEL_RAID10, NEAR_3, 0, 4 },
	};
	const uint32_t present = search->lineup->count;
	const enum relation relation = relation_find(search->lineup, start->offset, &start->places);

	if (relation >= RELATION_SINGLE_PARITY) {
		for (uint32_t chunk = SMALLEST_CHUNK; !lacks_two && chunk <= LARGEST_CHUNK; chunk *= 2)
			try_shape(search, start,
				  (struct shape){ relation == RELATION_SINGLE_PARITY ? LEVEL_RAID5
										     : LEVEL_RAID6,
						  2, chunk, present });
		return;
	}
	if (!lacks_two)
		try_shape(search, start, (struct shape){ LEVEL_RAID1, 0, 0, MAX(present, 2) });
	for (uint32_t chunk = SMALLEST_CHUNK; chunk <= LARGEST_CHUNK; chunk *= 2)
		array_each (kind, kinds)
			for (uint32_t disks = MAX(present + 2 * lacks_two, kind->disks);
			     disks <= present + 1 + lacks_two; disks++)
				try_shape(search, start,
					  (struct shape){ kind->level, kind->layout, chunk, disks });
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
	for (size_t i = list_sizes(search, &seating.shape, seating.offsets[0], sizes); i--;)
		if (shape_array_sectors(&seating.shape, sizes[i]) >= content)
			seating.used_sectors = MIN(seating.used_sectors, sizes[i]);
	return seating;
}

/* Gives whether the answer explains so much that no later start need be tried. */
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

static bool choose_answers(const struct search *search, struct inference *inference)
{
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

static void describe_known(const struct search *search, struct inference *inference)
{
	const struct seating frame =
		frame_at(search, (struct shape){ LEVEL_RAID1, 0, 0, search->lineup->count }, 0,
			 search->device_sectors / 8 * 7);
	const struct start unknown = { .places = seating_find_places(&frame, search->lineup->sampler) };
	const struct start *start = search->starts->content ? search->starts : &unknown;
	const char *relation = relation_text(relation_find(search->lineup, start->offset, &start->places));

	if (start->content)
		inference->known =
			phrase("%s The data starts at sector %" PRIu64
			       " with %s, in which nothing shows the disk order, the chunk or the layout.",
			       relation, start->offset, start->content);
	else
		inference->known = phrase("%s No ext4, XFS or LVM starts on them, so nothing shows the data "
					  "offset, the disk order, the chunk or the layout.",
					  relation);
}

/* A mirror needs no clue: its members are alike, and that is all there is to know. */
static bool is_mirror(const struct search *search, struct inference *inference)
{
	const struct shape shape = { LEVEL_RAID1, 0, 0, search->lineup->count };
	struct evidence evidence = { 0 };
	uint64_t sizes[MOST_SIZES];

	if (!search->starts->content || !list_sizes(search, &shape, search->starts->offset, sizes))
		return false;
	inference->answers[0] = frame_at(search, shape, search->starts->offset, sizes[0]);
	seating_check_redundancy(inference->answers, search->lineup->sampler, &search->starts->places,
				 &evidence);
	inference->count = evidence.agreed >= 4 && !evidence.disagreed;
	inference->confidence = CONFIDENCE_MEDIUM;
	return inference->count;
}

/* Gives whether the search is over. */
static bool explore(struct search *search, struct start *start, bool lacks_two, struct inference *inference)
{
	const size_t known = search->theories.count;

	try_start(search, start, lacks_two);
	if (search->theories.count == known)
		return false;
	rank_theories(search);
	return choose_answers(search, inference);
}

static bool explore_signatures(struct search *search, struct inference *inference)
{
	const uint64_t end = MIN(search->device_sectors / 2, SECTORS(260 * MIB));

	for (uint64_t offset = 0; offset < end && search->start_count < MOST_SIGNATURES;
	     offset = next_offset(offset)) {
		const char *content = recognise_at(search->lineup, offset);
		struct start *start = content ? add_start(search, offset, content) : NULL;

		if (start &&
		    (explore(search, start, false, inference) || explore(search, start, true, inference)))
			return true;
	}
	return false;
}

/* If the first member of a far or offset RAID10 is missing, no signature lies at the data offset. */
static bool explore_usual_offsets(struct search *search, struct inference *inference)
{
	for (uint32_t chunk = SMALLEST_CHUNK; chunk <= LARGEST_CHUNK; chunk *= 2)
		for (int maker = 0; maker < 3; maker++) {
			const struct geometry_request request = { .version =
									  maker == 2 ? SUPER_1_0 : SUPER_1_2,
								  .shape = { LEVEL_RAID10, FAR_2, chunk, 2 },
								  .data_offset = OFFSET_AUTO,
								  .roomy = maker == 1 };
			struct super super = { 0 };
			struct error ignored;
			uint64_t usable;

			if (geometry_place(&request, search->device_sectors, &super, &usable, &ignored) < 0)
				continue;

			struct start *start = add_start(search, super.data_offset, NULL);

			if (start && explore(search, start, false, inference))
				return true;
		}
	return false;
}

void infer_geometry(const struct lineup *lineup, struct inference *inference)
{
	AUTO(search_free) struct search search = { .lineup = lineup, .device_sectors = UINT64_MAX };

	*inference = (struct inference){ 0 };
	for (uint32_t i = 0; i < lineup->count; i++)
		search.device_sectors = MIN(search.device_sectors,
					    lineup->sampler->devices->items[lineup->sources[i]].disk.sectors);
	if (explore_signatures(&search, inference) || explore_usual_offsets(&search, inference))
		return;
	if (!inference->count && !is_mirror(&search, inference))
		describe_known(&search, inference);
}
