/* The bitmap, the bad-block log, the PPL and the journal. */
#include "format/bitmap.h"
#include "format/logs.h"
#include "samples.h"
#include "unit.h"

static void sample_bitmap(struct random *random, struct super *super, struct bitmap_header *header)
{
	struct geometry_request request;
	struct error err;

	do
		request = sample_request(random);
	while (request.consistency != CONSISTENCY_BITMAP);
	sample_member(random, &request, super);
	assert_int_equal(bitmap_design(super, &(struct bitmap_request){ 0 }, header, &err), 0);
}

static void a_bitmap_reads_back_and_counts_its_bits(UNUSED void **state)
{
	struct random random = random_start(1);

	for (int round = 0; round < 300; round++) {
		struct bitmap_header header, seen;
		struct super super;
		struct error err;

		sample_bitmap(&random, &super, &header);

		AUTO_FREE uint8_t *area = xalloc(1, bitmap_area_bytes(&header));

		bitmap_build(&header, round % 2, area);
		assert_int_equal(bitmap_decode(area, &seen, &err), 0);
		assert_int_equal(seen.events_cleared, super.events);
		assert_int_equal(seen.chunk_bytes, header.chunk_bytes);
		assert_true(seen.sync_sectors >= super.used_sectors / 4);
		assert_int_equal(bitmap_count_dirty(&seen, area), round % 2 ? bitmap_chunks(&header) : 0);
	}
}

static void a_lockless_bitmap_has_a_byte_for_each_chunk(UNUSED void **state)
{
	const struct super super = { .version = SUPER_1_2,
				     .features = FEATURE_BITMAP,
				     .new_shape = { LEVEL_RAID1, 0, 0, 2 },
				     .used_sectors = 6 * 128,
				     .bitmap_offset = 8,
				     .data_offset = 2048,
				     .new_data_offset = 2048 };
	struct bitmap_header header;
	uint8_t area[4096];

	assert_int_equal(
		bitmap_design(&super, &(struct bitmap_request){ .is_lockless = true }, &header, IGNORED), 0);
	assert_int_equal(bitmap_area_bytes(&header), sizeof(area));
	bitmap_build(&header, true, area);
	/* The version, and the chunk in sectors. */
	assert_int_equal(area[4], 6);
	assert_int_equal(area[52], 128);
	assert_int_equal(bitmap_decode(area, &header, IGNORED), 0);
	assert_int_equal(bitmap_count_dirty(&header, area), 6);

	memcpy(area + 1024, (uint8_t[]){ 1, 2, 3, 0, 1, 7 }, 6);

	AUTO(extents_free) extent_list unsynced = bitmap_unsynced_extents(&header, area);

	assert_int_equal(bitmap_count_dirty(&header, area), 2);
	assert_int_equal(unsynced.count, 2);
	assert_memory_equal(unsynced.items, ((struct extent[]){ { 256, 256 }, { 640, 128 } }),
			    2 * sizeof(struct extent));
}

static void a_corrupt_bitmap_header_is_refused_or_bounded(UNUSED void **state)
{
	struct random random = random_start(2);
	unsigned refused = 0;

	for (int round = 0; round < 5000; round++) {
		const uint64_t value = random_extreme(&random);
		uint8_t bytes[BITMAP_HEADER_BYTES], again[BITMAP_HEADER_BYTES];
		struct bitmap_header header;
		struct super super;
		struct error err;

		sample_bitmap(&random, &super, &header);
		bitmap_encode(&header, bytes);
		memcpy(bytes + 4 * random_below(&random, 20), &value, 4U << random_below(&random, 2));
		if (bitmap_decode(bytes, &header, &err) < 0) {
			refused++;
			continue;
		}
		assert_true(bitmap_area_bytes(&header) < (bitmap_is_lockless(&header) ? 1U << 31 : 1U << 28));
		bitmap_encode(&header, again);
		assert_memory_equal(again, bytes, sizeof(bytes));
	}
	assert_true(refused > 500);
}

static void too_fine_a_bitmap_chunk_is_refused(UNUSED void **state)
{
	const struct super super = { .version = SUPER_1_2,
				     .new_shape = { LEVEL_RAID1, 0, 0, 2 },
				     .super_offset = 8,
				     .features = FEATURE_BITMAP,
				     .used_sectors = 1 << 21,
				     .data_offset = 4096,
				     .new_data_offset = 4096,
				     .bitmap_offset = 8,
				     .bad_log_offset = 16 };
	struct bitmap_header header;
	struct error err;

	assert_true(bitmap_design(&super, &(struct bitmap_request){ .chunk_bytes = 4096 }, &header, &err) <
		    0);
	assert_string_equal(err.hint, "Use a bitmap chunk of at least 64 KiB.");
}

static void bad_blocks_read_back_or_do_not_fit(UNUSED void **state)
{
	const struct super super = { .features = FEATURE_BAD_BLOCKS,
				     .bad_log_offset = 16,
				     .bad_log_sectors = 8 };
	struct random random = random_start(3);

	for (int round = 0; round < 300; round++) {
		AUTO(extents_free) extent_list bad = { 0 };
		AUTO(extents_free) extent_list seen = { 0 };
		const uint32_t count = 1 + random_below(&random, 600);
		uint8_t block[LOG_BLOCK_BYTES];
		struct error err;

		while (bad.count < count)
			*list_add(&bad) =
				(struct extent){ random_next(&random) >> 20, 1 + random_below(&random, 512) };
		assert_int_equal(bad_log_encode(&super, &bad, block, &err) == 0, count <= 512);
		if (count > 512)
			continue;
		assert_int_equal(bad_log_decode(&super, block, &seen, &err), 0);
		assert_int_equal(seen.count, count);
		assert_memory_equal(seen.items, bad.items, count * sizeof(*bad.items));
	}
}

static void a_log_of_noise_never_overflows(UNUSED void **state)
{
	struct random random = random_start(4);

	for (int round = 0; round < 1000; round++) {
		struct super super = { .features = FEATURE_BAD_BLOCKS, .bad_log_offset = 16 };
		AUTO(extents_free) extent_list seen = { 0 };
		uint64_t entries[LOG_BLOCK_BYTES / 8];
		struct error err;

		super.bad_log_sectors = (uint16_t)random_extreme(&random);
		super.bad_log_shift = (uint8_t)random_extreme(&random);
		array_each (entry, entries)
			*entry = random_extreme(&random) | 1;
		bad_log_decode(&super, (const uint8_t *)entries, &seen, &err);
		list_each (extent, &seen)
			assert_true(extent->length && extent->start + extent->length < UINT64_MAX / 512);
	}
}

static void ppl_and_journal_notice_damage_and_strangers(UNUSED void **state)
{
	struct random random = random_start(5);

	for (int round = 0; round < 200; round++) {
		struct super super = { .version = SUPER_1_2 }, stranger = super;
		uint8_t ppl[LOG_BLOCK_BYTES], journal[LOG_BLOCK_BYTES];
		const uint32_t damaged = random_below(&random, LOG_BLOCK_BYTES);
		uint64_t sequence;
		uint32_t entries;
		struct error err;

		random_bytes(&random, &super.uuid, sizeof(super.uuid));
		ppl_build_empty(&super, ppl);
		journal_build_empty(&super, damaged, journal);
		assert_int_equal(ppl_decode(&super, ppl, &entries, &err), 0);
		assert_int_equal(entries, 0);
		assert_int_equal(journal_decode(&super, journal, &sequence, &err), 0);
		assert_int_equal(sequence, damaged);
		assert_true(ppl_decode(&stranger, ppl, &entries, &err) < 0);
		assert_true(journal_decode(&stranger, journal, &sequence, &err) < 0);
		ppl[damaged] ^= 1;
		journal[damaged] ^= 1;
		assert_true(ppl_decode(&super, ppl, &entries, &err) < 0);
		assert_true(journal_decode(&super, journal, &sequence, &err) < 0);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_bitmap_reads_back_and_counts_its_bits),
		cmocka_unit_test(a_lockless_bitmap_has_a_byte_for_each_chunk),
		cmocka_unit_test(a_corrupt_bitmap_header_is_refused_or_bounded),
		cmocka_unit_test(too_fine_a_bitmap_chunk_is_refused),
		cmocka_unit_test(bad_blocks_read_back_or_do_not_fit),
		cmocka_unit_test(a_log_of_noise_never_overflows),
		cmocka_unit_test(ppl_and_journal_notice_damage_and_strangers),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
