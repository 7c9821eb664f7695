/* Copying and editing partition tables. tests/guest/swap.bats has sfdisk judge the copies of real ones. */
#include "base/units.h"
#include "block/disk.h"
#include "block/partitions.h"
#include "grow/plan_enlarge.h"
#include "model/drive.h"
#include "os/file.h"

#include "random.h"
#include "unit.h"

#include <sys/mman.h>
#include <unistd.h>

#define IMAGE_BYTES (64 * KIB)
#define FIRST_ENTRY 446

static int image_disk(const uint8_t *image, uint64_t bytes, struct disk *disk)
{
	const int fd = memfd_create("disk", 0);

	assert_int_equal(write_at(fd, image, IMAGE_BYTES, 0), 0);
	assert_int_equal(ftruncate(fd, (off_t)bytes), 0);
	assert_int_equal(disk_by_path(strbuf("/proc/self/fd/%d", fd).text, disk, IGNORED), 0);
	return fd;
}

/* Leaves the table as it then is on the disk. */
static void edit(int fd, struct disk *disk, const struct table_change *change, struct partition_table *table)
{
	partition_table_free(table);
	assert_int_equal(table_edit(disk, change, table, IGNORED), 0);
	list_each (piece, &table->pieces)
		assert_int_equal(write_at(fd, piece->bytes, piece->length, piece->offset_bytes), 0);
	assert_int_equal(ftruncate(fd, (off_t)change->disk_bytes), 0);
	disk->sectors = SECTORS(change->disk_bytes);
	partition_table_free(table);
	assert_int_equal(table_read(disk, table, IGNORED), 1);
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

static int copy_to(const uint8_t *image, uint64_t sectors, struct partition_table *copy, struct error *err)
{
	struct disk disk;
	UNUSED AUTO_CLOSE int fd = image_disk(image, IMAGE_BYTES, &disk);

	return table_edit(&disk, &(struct table_change){ .origin = TABLE_COPY, .disk_bytes = BYTES(sectors) },
			  copy, err);
}

static void an_mbr_is_copied_without_its_code(UNUSED void **state)
{
	AUTO_FREE uint8_t *image = sample();
	AUTO(partition_table_free) struct partition_table copy = { 0 };
	struct error err;

	assert_int_equal(copy_to(image, 100, &copy, &err), 0);
	assert_int_equal(copy.partitions.count, 4);
	assert_int_equal(copy.partitions.items[0].use, PARTITION_EFI);
	assert_int_equal(copy.partitions.items[3].start_bytes, BYTES(32));
	assert_int_equal(copy.pieces.count, 3);
	assert_int_equal(copy.pieces.items[2].offset_bytes, 0);
	assert_memory_equal(copy.pieces.items[2].bytes + 436, "\0\0\0\0", 4);
	assert_memory_not_equal(copy.pieces.items[2].bytes + 440, image + 440, 4);
	assert_memory_equal(copy.pieces.items[2].bytes + FIRST_ENTRY, image + FIRST_ENTRY, 66);
}

static void a_short_disk_is_refused(UNUSED void **state)
{
	AUTO_FREE uint8_t *image = sample();
	AUTO(partition_table_free) struct partition_table copy = { 0 };
	struct error err;

	assert_int_equal(copy_to(image, 98, &copy, &err), -EPERM);
	assert_non_null(strstr(err.message, "1 KiB more"));
}

static void no_damage_leads_outside_the_new_disk(UNUSED void **state)
{
	static const size_t sectors[] = { 0, 20, 30 };
	struct random random = random_start(1);

	for (int round = 0; round < 300; round++) {
		AUTO_FREE uint8_t *image = sample();
		AUTO(partition_table_free) struct partition_table copy = { 0 };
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

static void the_last_logical_partition_grows_with_its_container(UNUSED void **state)
{
	AUTO(partition_table_free) struct partition_table table = { 0 };
	AUTO(partitions_free) partition_list changes = { 0 };
	AUTO_FREE uint8_t *image = sample();
	struct disk disk;
	AUTO_CLOSE int fd = image_disk(image, 8 * MIB, &disk);

	assert_int_equal(table_read(&disk, &table, IGNORED), 1);
	assert_false(partition_changes(&table, BYTES(22), MIB, &changes));
	assert_true(partition_changes(&table, BYTES(32), 8 * MIB - BYTES(32), &changes));
	edit(fd, &disk, &(struct table_change){ TABLE_OWN, 8 * MIB, changes }, &table);
	assert_int_equal(table.partitions.items[1].bytes, 8 * MIB - BYTES(20));
	assert_int_equal(table_last(&table)->bytes, 8 * MIB - BYTES(32));
	assert_int_equal(read_at(fd, image, 1, 0), 0);
	assert_int_equal(image[0], 0x90);
}

static void a_gpt_is_made_and_fitted_to_other_sizes(UNUSED void **state)
{
	struct partition slice = { .start_bytes = MIB, .bytes = 3 * MIB, .name = "slice" };
	AUTO(partition_table_free) struct partition_table table = { 0 }, copy = { 0 };
	struct disk disk;
	AUTO_CLOSE int fd = image_disk((const uint8_t[IMAGE_BYTES]){ 0 }, 16 * MIB, &disk);

	edit(fd, &disk, &(struct table_change){ TABLE_BLANK, 16 * MIB, { &slice, 1, 1 } }, &table);
	assert_int_equal(table.needed_bytes, 4 * MIB + BYTES(34));
	assert_int_equal(table_room_for(&table, table.partitions.items), 14 * MIB);
	assert_int_equal(table_edit(&disk, &(struct table_change){ .disk_bytes = 4 * MIB }, &copy, IGNORED),
			 -EPERM);
	for (uint64_t bytes = table.needed_bytes; bytes < 64 * TIB; bytes *= 16) {
		edit(fd, &disk, &(struct table_change){ .disk_bytes = bytes }, &table);
		assert_int_equal(table.gpt_bytes, bytes);
		assert_string_equal(table_last(&table)->name, "slice");
		assert_int_equal(table_last(&table)->bytes, 3 * MIB);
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
		cmocka_unit_test(a_short_disk_is_refused),
		cmocka_unit_test(no_damage_leads_outside_the_new_disk),
		cmocka_unit_test(the_last_logical_partition_grows_with_its_container),
		cmocka_unit_test(a_gpt_is_made_and_fitted_to_other_sizes),
		cmocka_unit_test(a_disk_is_known_by_its_partition),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
