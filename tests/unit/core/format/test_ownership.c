/* The block by which hosts agree on a shared array. */
#include "format/crc32.h"
#include "format/ownership.h"
#include "os/file.h"
#include "unit.h"

static const struct uuid device = { { 1, 2, 3 } };

static void a_block_of_version_1_opens(UNUSED void **state)
{
	AUTO(text_free) struct text bytes = { 0 };
	struct ownership record;

	assert_int_equal(file_read("tests/fixtures/ownership-v1", 1 << 20, &bytes, IGNORED), 0);
	assert_true(ownership_decode((const uint8_t *)bytes.data, &device, &record));
	assert_true(record.state == OWNERSHIP_HELD && record.epoch == 7 && record.token == 8 &&
		    record.beat == 9);
	assert_string_equal(record.host, "n1");
	assert_string_equal(record.notes, "{\"version\":2}");
	assert_false(ownership_decode((const uint8_t *)bytes.data, &(struct uuid){ { 4 } }, &record));
}

static void it_has_the_integrity_checksum_of_zeros(UNUSED void **state)
{
	static const uint8_t zeros[OWNERSHIP_BYTES];
	struct ownership record = { .epoch = 1, .host = "a host" };
	uint8_t block[OWNERSHIP_BYTES];

	memset(record.notes, 'x', OWNERSHIP_NOTES_BYTES);
	ownership_encode(&record, &device, block);
	for (size_t unit = 512; unit <= OWNERSHIP_BYTES; unit *= 2)
		for (size_t at = 0; at < OWNERSHIP_BYTES; at += unit)
			assert_int_equal(crc32c(12345, block + at, unit), crc32c(12345, zeros, unit));
}

static void a_torn_block_loses_its_notes_and_keeps_its_owner(UNUSED void **state)
{
	struct ownership record = { .epoch = 1 }, seen;
	uint8_t old[OWNERSHIP_BYTES], new[OWNERSHIP_BYTES];

	memset(record.notes, 'x', OWNERSHIP_NOTES_BYTES);
	ownership_encode(&record, &device, old);
	memset(record.notes, 'y', OWNERSHIP_NOTES_BYTES);
	record.epoch = 2;
	ownership_encode(&record, &device, new);
	for (size_t written = 512; written <= OWNERSHIP_BYTES; written += 512) {
		memcpy(old, new, written);
		assert_true(ownership_decode(old, &device, &seen));
		assert_int_equal(seen.epoch, 2);
		assert_string_equal(seen.notes, written == OWNERSHIP_BYTES ? record.notes : "");
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_block_of_version_1_opens),
		cmocka_unit_test(it_has_the_integrity_checksum_of_zeros),
		cmocka_unit_test(a_torn_block_loses_its_notes_and_keeps_its_owner),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
