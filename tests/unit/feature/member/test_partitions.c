/* Copying partition tables. tests/guest/swap.bats has sfdisk judge the copies of real ones. */
#include "base/units.h"
#include "member/model_partitions.h"
#include "member/plan_swap.h"

#include "random.h"
#include "unit.h"

#define IMAGE_BYTES (64 * KIB)
#define FIRST_ENTRY 446

static int read_image(const void *image, uint64_t offset, void *buffer, size_t length)
{
	if (offset > IMAGE_BYTES || length > IMAGE_BYTES - offset)
		return -ENODATA;
	memcpy(buffer, (const uint8_t *)image + offset, length);
	return 0;
}

static void set_entry(uint8_t *image, size_t sector, size_t index, uint8_t type, uint8_t start,
		      uint8_t blocks)
{
	uint8_t *entry = image + BYTES(sector) + FIRST_ENTRY + 16 * index;

	entry[4] = type;
	entry[8] = start;
	entry[12] = blocks;
	image[BYTES(sector) + 510] = 0x55;
	image[BYTES(sector) + 511] = 0xaa;
}

/* A primary partition, and two logical ones that end at sector 100. */
static uint8_t *sample(void)
{
	uint8_t *image = xalloc(IMAGE_BYTES, 1);

	memset(image, 0x90, 444);
	set_entry(image, 0, 0, 0xef, 8, 8);
	set_entry(image, 0, 1, 0x05, 20, 80);
	set_entry(image, 20, 0, 0xfd, 2, 8);
	set_entry(image, 20, 1, 0x05, 10, 70);
	set_entry(image, 30, 0, 0xfd, 2, 68);
	return image;
}

static int copy_to(const uint8_t *image, uint64_t sectors, struct table_copy *copy, struct error *err)
{
	return table_copy(&(struct table_source){ read_image, image, 512, BYTES(sectors), { 1, 2, 3, 4 } },
			  copy, err);
}

static void an_mbr_is_copied_without_its_code(UNUSED void **state)
{
	AUTO_FREE uint8_t *image = sample();
	AUTO(table_copy_free) struct table_copy copy = { 0 };
	struct error err;

	assert_int_equal(copy_to(image, 100, &copy, &err), 0);
	assert_int_equal(copy.partitions.count, 4);
	assert_int_equal(copy.partitions.items[0].use, PARTITION_EFI);
	assert_int_equal(copy.partitions.items[3].start_bytes, BYTES(32));
	assert_int_equal(copy.pieces.count, 3);
	assert_int_equal(copy.pieces.items[2].offset_bytes, 0);
	assert_memory_equal(copy.pieces.items[2].bytes + 436, "\0\0\0\0\1\2\3\4", 8);
	assert_memory_equal(copy.pieces.items[2].bytes + FIRST_ENTRY, image + FIRST_ENTRY, 66);
}

static void a_short_disk_and_an_endless_chain_are_refused(UNUSED void **state)
{
	AUTO_FREE uint8_t *image = sample();
	AUTO(table_copy_free) struct table_copy copy = { 0 };
	struct error err;

	assert_int_equal(copy_to(image, 98, &copy, &err), -EPERM);
	assert_non_null(strstr(err.message, "1 KiB more"));
	set_entry(image, 30, 1, 0x05, 10, 70);
	assert_int_equal(copy_to(image, 100, &copy, &err), -EPERM);
	assert_non_null(strstr(err.message, "endless"));
}

static void no_damage_leads_outside_the_new_disk(UNUSED void **state)
{
	static const size_t sectors[] = { 0, 20, 30 };
	struct random random = random_start(1);

	for (int round = 0; round < 2000; round++) {
		AUTO_FREE uint8_t *image = sample();
		AUTO(table_copy_free) struct table_copy copy = { 0 };
		struct error err;

		for (int i = 0; i < 3; i++)
			random_bytes(&random,
				     image + BYTES(random_pick(&random, sectors)) + FIRST_ENTRY +
					     random_below(&random, 66),
				     1);
		if (copy_to(image, 100, &copy, &err) < 0)
			continue;
		list_each (piece, &copy.pieces)
			assert_true(piece->offset_bytes + piece->length <= BYTES(100));
	}
}

static void a_disk_is_known_by_its_partition(UNUSED void **state)
{
	const struct disk nvme = {
		.name = "nvme0n11p2", .path = "/dev/nvme0n11p2", .serial = "S1", .start_sector = 8
	};
	const struct disk sata = { .name = "sdab1", .stable_path = "/dev/disk/by-id/ata-X1-part1" };

	assert_true(names_disk_of("/dev/nvme0n11", &nvme) && names_disk_of("S1", &nvme));
	assert_false(names_disk_of("nvme0n1", &nvme) || names_disk_of("nvme0n11p2", &nvme));
	assert_true(names_disk_of("sdab", &sata) && names_disk_of("/dev/disk/by-id/ata-X1", &sata));
	assert_false(names_disk_of("sda", &sata) || names_disk_of("", &sata));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_mbr_is_copied_without_its_code),
		cmocka_unit_test(a_short_disk_and_an_endless_chain_are_refused),
		cmocka_unit_test(no_damage_leads_outside_the_new_disk),
		cmocka_unit_test(a_disk_is_known_by_its_partition),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
