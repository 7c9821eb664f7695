/* The header of dm-integrity, with our label. */
#include "format/integrity.h"
#include "os/file.h"
#include "unit.h"

#define DISK_SECTORS 262144

static void a_label_of_version_1_opens(UNUSED void **state)
{
	AUTO(text_free) struct text bytes = { 0 };
	struct integrity integrity;

	assert_int_equal(file_read("tests/fixtures/label-v1", 1 << 20, &bytes, IGNORED), 0);
	assert_true(integrity_decode((const uint8_t *)bytes.data, &integrity));
	assert_int_equal(integrity.mode, CHECKSUMS_BITMAP);
	assert_int_equal(integrity_data_sectors(&integrity, 65536), 64664);
}

static void damage_never_changes_the_layout(UNUSED void **state)
{
	const struct integrity made = integrity_design(CHECKSUMS_JOURNAL, 9, DISK_SECTORS, 4096);
	uint8_t header[INTEGRITY_HEADER_BYTES];
	struct integrity seen;
	size_t noticed = 0;

	integrity_encode(&made, DISK_SECTORS, header);
	for (size_t bit = 0; bit < sizeof(header) * 8; bit++) {
		header[bit / 8] ^= (uint8_t)(1U << bit % 8);
		if (integrity_decode(header, &seen))
			assert_true(seen.mode == made.mode && seen.id == made.id &&
				    seen.block_sectors == made.block_sectors &&
				    seen.journal_sections == made.journal_sections);
		else
			noticed++;
		header[bit / 8] ^= (uint8_t)(1U << bit % 8);
	}
	assert_in_range(noticed, 512 * 8, 600 * 8);
	assert_false(integrity_is_foreign(header));
	memset(header + sizeof(header) - 512, 0, 512);
	assert_true(integrity_is_foreign(header));
}

static void each_sector_has_its_own_place(UNUSED void **state)
{
	for (uint32_t block = 512; block <= INTEGRITY_LARGEST_BLOCK; block *= 2) {
		const struct integrity integrity = integrity_design(CHECKSUMS_BITMAP, 1, DISK_SECTORS, block);
		const uint64_t sectors = integrity_data_sectors(&integrity, DISK_SECTORS);

		assert_in_range(sectors, DISK_SECTORS * 0.98, DISK_SECTORS);
		assert_true(integrity_place(&integrity, sectors * 512 - 1) / 512 < DISK_SECTORS);
		for (uint64_t sector = 0; sector < sectors; sector++)
			assert_int_equal(integrity_sector_at(&integrity,
							     integrity_place(&integrity, sector * 512) / 512),
					 sector);
		assert_int_equal(integrity_data_sectors(&integrity, 16), 0);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_label_of_version_1_opens),
		cmocka_unit_test(damage_never_changes_the_layout),
		cmocka_unit_test(each_sector_has_its_own_place),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
