/* Which offsets and shapes are tried. */
#include "infer/model_hypothesis.h"

#include "base/units.h"
#include "format/geometry.h"
#include "infer/model_relation.h"

#define MOST_SIGNATURES 4
#define SMALLEST_CHUNK SECTORS(4 * KIB)
#define LARGEST_CHUNK SECTORS(16 * MIB)

static void search_free(struct search *search)
{
	list_free(&search->surveys, survey_free);
	list_clear(&search->hypotheses);
}

const char *confidence_name(enum confidence confidence)
{
	static const char *const names[] = { "low", "medium", "high", "certain" };

	return names[confidence];
}

static struct slot_order frame_at(const struct search *search, struct shape shape, uint64_t offset,
				  uint64_t used_sectors)
{
	struct slot_order frame = { .shape = shape, .used_sectors = used_sectors };

	for (uint32_t slot = 0; slot < shape.disks; slot++) {
		frame.sources[slot] =
			slot < search->device_set->count ? search->device_set->sources[slot] : NO_SOURCE;
		frame.offsets[slot] = offset;
	}
	return frame;
}

/* On a device, or on one that is missing. A stale partition table on a member must not hide the others. */
static const char *recognise_at(const struct device_set *device_set, uint64_t offset)
{
	uint8_t sum[FS_MARK_MOST_BYTES], bytes[FS_MARK_MOST_BYTES];
	const char *content;

	device_set_sum(device_set, BYTES(offset), sum, sizeof(sum));
	content = fs_probe_recognise(sum);
	for (uint32_t i = 0; !content && i < device_set->count; i++) {
		if (!sampler_read(device_set->sampler, device_set->sources[i], BYTES(offset), bytes,
				  sizeof(bytes)))
			continue;
		content = fs_probe_recognise(bytes);
		bytes_xor(bytes, sum, sizeof(bytes));
		content = content ?: fs_probe_recognise(bytes);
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
	const struct shape mirror = { LEVEL_RAID1, 0, 0, search->device_set->count };
	/* The last eighth may lie beyond the data. */
	const struct slot_order frame =
		frame_at(search, mirror, offset, (search->device_sectors - offset) / 8 * 7);

	for (size_t i = 0; i < search->start_count; i++)
		if (search->starts[i].offset == offset)
			return NULL;
	if (search->start_count == MOST_STARTS)
		return NULL;
	search->starts[search->start_count] =
		(struct start){ offset, content, 0,
				slot_order_find_places(&frame, search->device_set->sampler) };
	return &search->starts[search->start_count++];
}

/* One survey serves every layout of a parity level. */
static void try_frame(struct search *search, struct start *start, const struct slot_order *frame)
{
	static const uint32_t parity_layouts[] = { 2, 0, 1, 3, 4, 5, 8, 9, 10, 16, 17, 18, 19, 20 };
	struct hypothesis hypothesis = { .slot_order = *frame,
					 .start = start,
					 .survey = search->surveys.count };
	const struct survey survey = survey_take(search->device_set, frame);
	const bool has_parity = level_has_parity(frame->shape.level);

	*list_add(&search->surveys) = survey;
	start->content_bytes = start->content_bytes ?: survey.fs_marks.bytes;
	for (size_t i = 0; survey.mark_hits.count > 1 && i < (has_parity ? ARRAY_SIZE(parity_layouts) : 1);
	     i++) {
		hypothesis.slot_order.shape.layout = has_parity ? parity_layouts[i] : frame->shape.layout;
		if (shape_check(&hypothesis.slot_order.shape, IGNORED) < 0)
			continue;
		hypothesis_propose(search, hypothesis);
	}
}

/* Only far copies move with the used size. */
static void try_shape(struct search *search, struct start *start, struct shape shape)
{
	uint64_t sizes[MOST_SIZES];

	if (shape_check(&shape, IGNORED) < 0)
		return;

	size_t count = search_list_sizes(search, &shape, start->offset, sizes);

	if (count && shape.level == LEVEL_RAID10 && shape.layout == LAYOUT_FAR_2)
		sizes_add(sizes, &count,
			  MIN(sizes[0], round_up(2 * SECTORS(start->content_bytes) / shape.disks,
						 2 * (uint64_t)shape.chunk_sectors)));
	else
		count = MIN(count, 1);
	for (size_t i = 0; i < count; i++) {
		const struct slot_order frame = frame_at(search, shape, start->offset, sizes[i]);

		try_frame(search, start, &frame);
	}
}

static void try_start(struct search *search, struct start *start, bool lacks_two)
{
	static const struct shape kinds[] = {
		{ LEVEL_RAID0, 0, 0, 2 },
		{ LEVEL_RAID5, 2, 0, 3 },
		{ LEVEL_RAID6, 2, 0, 4 },
		{ LEVEL_RAID10, LAYOUT_NEAR(2), 0, 3 },
		{ LEVEL_RAID10, LAYOUT_FAR_2, 0, 2 },
		{ LEVEL_RAID10, LAYOUT_OFFSET_2, 0, 2 },
		{ LEVEL_RAID10, LAYOUT_NEAR(3), 0, 4 },
	};
	const uint32_t present = search->device_set->count;
	const enum relation relation = relation_find(search->device_set, start->offset, &start->places);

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

static void describe_known(const struct search *search, struct inference *inference)
{
	const struct slot_order frame =
		frame_at(search, (struct shape){ LEVEL_RAID1, 0, 0, search->device_set->count }, 0,
			 search->device_sectors / 8 * 7);
	const struct start unknown = { .places =
					       slot_order_find_places(&frame, search->device_set->sampler) };
	const struct start *start = search->starts->content ? search->starts : &unknown;
	const char *relation =
		relation_text(relation_find(search->device_set, start->offset, &start->places));

	if (start->content)
		inference->known =
			strbuf("%s The data starts at sector %" PRIu64
			       " with %s, in which nothing shows the disk order, the chunk or the layout.",
			       relation, start->offset, start->content);
	else
		inference->known = strbuf("%s No ext4, XFS or LVM starts on them, so nothing shows the data "
					  "offset, the disk order, the chunk or the layout.",
					  relation);
}

/* A mirror needs no mark: its members are alike, and that is all there is to know. */
static bool is_mirror(const struct search *search, struct inference *inference)
{
	const struct shape shape = { LEVEL_RAID1, 0, 0, search->device_set->count };
	struct evidence evidence = { 0 };
	uint64_t sizes[MOST_SIZES];

	if (!search->starts->content || !search_list_sizes(search, &shape, search->starts->offset, sizes))
		return false;
	inference->answers[0] = frame_at(search, shape, search->starts->offset, sizes[0]);
	slot_order_check_redundancy(inference->answers, search->device_set->sampler, &search->starts->places,
				    &evidence);
	inference->count = evidence.agreed >= 4 && !evidence.disagreed;
	inference->confidence = CONFIDENCE_MEDIUM;
	return inference->count;
}

/* Gives whether the search is over. */
static bool explore(struct search *search, struct start *start, bool lacks_two, struct inference *inference)
{
	const size_t known = search->hypotheses.count;

	try_start(search, start, lacks_two);
	if (search->hypotheses.count == known)
		return false;
	return hypotheses_conclude(search, inference);
}

static bool explore_signatures(struct search *search, struct inference *inference)
{
	const uint64_t end = MIN(search->device_sectors / 2, SECTORS(260 * MIB));

	for (uint64_t offset = 0; offset < end && search->start_count < MOST_SIGNATURES;
	     offset = next_offset(offset)) {
		const char *content = recognise_at(search->device_set, offset);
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
			const struct geometry_request request = {
				.version = maker == 2 ? SUPER_1_0 : SUPER_1_2,
				.shape = { LEVEL_RAID10, LAYOUT_FAR_2, chunk, 2 },
				.data_offset = OFFSET_AUTO,
				.roomy = maker == 1
			};
			struct super super = { 0 };
			uint64_t usable;

			if (geometry_place(&request, search->device_sectors, &super, &usable, IGNORED) < 0)
				continue;

			struct start *start = add_start(search, super.data_offset, NULL);

			if (start && explore(search, start, false, inference))
				return true;
		}
	return false;
}

void infer_geometry(const struct device_set *device_set, struct inference *inference)
{
	AUTO(search_free) struct search search = { .device_set = device_set, .device_sectors = UINT64_MAX };

	*inference = (struct inference){ 0 };
	for (uint32_t i = 0; i < device_set->count; i++)
		search.device_sectors =
			MIN(search.device_sectors,
			    device_set->sampler->devices->items[device_set->sources[i]].disk.sectors);
	if (explore_signatures(&search, inference) || explore_usual_offsets(&search, inference))
		return;
	if (!inference->count && !is_mirror(&search, inference))
		describe_known(&search, inference);
}
