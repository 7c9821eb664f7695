/* IMSM metadata as mdadm wrote it, what must not be started, and which of several copies counts. */
#include "../../../fuzz/imsm_input.h"
#include "base/units.h"
#include "format/imsm_platform.h"
#include "imsm_disks.h"
#include "os/file.h"
#include "unit.h"

#define SAMPLES "tests/fuzz/corpus/imsm"
#define DISK_SECTORS 131072
#define FIRST_VOLUME_OF_TWO_DISKS (IMSM_HEADER_BYTES + 2 * IMSM_DISK_BYTES)

static const uint8_t RANDOM[32] = { 1 };

static uint8_t *anchor_of(struct tail_disk *disk)
{
	return disk->tail + IMSM_TAIL_BYTES - 2 * (size_t)disk->site.block_bytes;
}

static struct tail_disk sample(const char *name)
{
	AUTO(text_free) struct text file = { 0 };
	struct imsm_input input;

	assert_int_equal(file_read(strbuf(SAMPLES "/%s", name).text, MIB, &file, IGNORED), 0);
	memcpy(&input, file.data, sizeof(input));

	struct tail_disk disk = tail_disk(input.serial, DISK_SECTORS, input.flags & INPUT_4KN ? 4096 : 512);
	const size_t block = disk.site.block_bytes, length = file.length - sizeof(input);

	memcpy(anchor_of(&disk) + block, input.record, sizeof(input.record));
	memcpy(anchor_of(&disk), file.data + sizeof(input), MIN(length, block));
	if (length > block)
		memcpy(anchor_of(&disk) - round_up(length - block, block), file.data + sizeof(input) + block,
		       length - block);
	return disk;
}

static struct container decoded(struct tail_disk disk)
{
	struct container copy;

	assert_int_equal(tail_decode(&disk, &copy), SUPER_SOUND);
	return copy;
}

/* Within the anchor, keeping the checksum right. */
static struct tail_disk patched(struct tail_disk disk, size_t at, uint8_t value)
{
	uint8_t *anchor = anchor_of(&disk);
	uint32_t sum;

	memcpy(&sum, anchor + 32, sizeof(sum));
	sum = htole32(le32toh(sum) + ((uint32_t)(value - anchor[at]) << 8 * (at % 4)));
	memcpy(anchor + 32, &sum, sizeof(sum));
	anchor[at] = value;
	return disk;
}

static void samples_are_written_back_byte_for_byte(UNUSED void **state)
{
	AUTO(strings_free) string_list names = { 0 };
	size_t count = 0;

	assert_int_equal(directory_list(SAMPLES, &names, IGNORED), 0);
	list_each (name, &names) {
		if (!after_prefix(*name, "mdadm-") || has_suffix(*name, "spare"))
			continue;

		const struct tail_disk disk = sample(*name);
		AUTO(container_free) struct container copy = decoded(disk);
		struct tail_disk again = disk;

		assert_false(list_any(volume, &copy.volumes, volume->unknown.text[0]));
		memset(again.tail, 0, IMSM_TAIL_BYTES - again.site.block_bytes);
		tail_store(&copy, &again);
		assert_memory_equal(again.tail, disk.tail, IMSM_TAIL_BYTES);
		count++;
	}
	assert_true(count >= 15);
}

static void a_new_spare_is_as_mdadms(UNUSED void **state)
{
	const struct tail_disk theirs = sample("mdadm-4.2-released-spare");
	struct tail_disk ours = tail_disk("/dev/vdb", DISK_SECTORS, 512);
	AUTO(container_free) struct container container;

	container_init(&container, CONTAINER_IMSM, 512, NULL, 0, RANDOM);
	assert_int_equal(container_add_disk(&container, &ours.site, RANDOM, IGNORED), 0);
	memset(anchor_of(&ours), 0xee, 1024);
	tail_store(&container, &ours);
	assert_memory_equal(ours.tail, theirs.tail, IMSM_TAIL_BYTES);
}

/* The figures are those that mdadm printed, or gave to the kernel. */
static void samples_mean_what_they_meant_to_mdadm(UNUSED void **state)
{
	AUTO(container_free) struct container bitmap = decoded(sample("mdadm-4.2-raid1-bitmap"));
	AUTO(container_free) struct container rebuild = decoded(sample("mdadm-4.2-raid1-rebuild"));
	AUTO(container_free) struct container two = decoded(sample("mdadm-4.2-raid5-ppl-and-raid0"));
	AUTO(container_free) struct container native = decoded(sample("mdadm-4.2-4kn-reshape"));
	AUTO(container_free) struct container wide = decoded(sample("mdadm-4.6-raid10-of-6"));
	AUTO(container_free) struct container resized = decoded(sample("mdadm-4.6-raid5-resized"));

	assert_string_equal(uuid_text(&bitmap.uuid).text, "65e7964a:53b62ae2:05a66820:934491c3");
	assert_string_equal(uuid_text(&bitmap.volumes.items[0].uuid).text,
			    "dc294382:70e5d3db:0efaf288:5083a8b5");
	assert_int_equal(bitmap.volumes.items[0].bitmap_bits, 16408);
	assert_int_equal(rebuild.volumes.items[0].slots.items[1].state, SLOT_REBUILDING);
	assert_int_equal(rebuild.volumes.items[0].slots.items[1].recovery_offset, 2048);
	assert_int_equal(two.volumes.items[0].log.start, 16384);
	assert_int_equal(two.volumes.items[0].log.length, 2048);
	assert_int_equal(two.volumes.items[1].slots.items[2].data_offset, 24576);
	assert_int_equal(two.volumes.items[1].used_sectors, 94208);
	assert_int_equal(native.volumes.items[0].shape.chunk_sectors, 256);
	assert_int_equal(native.volumes.items[0].sectors, 65536);
	assert_int_equal(native.volumes.items[0].reshape_position, 24576);
	assert_int_equal(wide.volumes.items[0].shape.layout, 0x102);
	assert_int_equal(wide.volumes.items[0].used_sectors, 118784);
	assert_int_equal(resized.volumes.items[0].resync_offset, 170 * 192);
}

static void bytes_that_we_do_not_know_survive_changes(UNUSED void **state)
{
	static const size_t places[] = { 48,
					 60,
					 100,
					 215,
					 IMSM_HEADER_BYTES + 28,
					 IMSM_HEADER_BYTES + 47,
					 FIRST_VOLUME_OF_TWO_DISKS + 70,
					 FIRST_VOLUME_OF_TWO_DISKS + 111,
					 FIRST_VOLUME_OF_TWO_DISKS + IMSM_VOLUME_BYTES + 40 };
	struct tail_disk disk = sample("mdadm-4.2-raid1");

	array_each (at, places)
		disk = patched(disk, *at, 0xa5);

	AUTO(container_free) struct container copy = decoded(disk);

	assert_true(container_mark_resync(&copy, 0, 1024) && container_mark_resync(&copy, 0, RESYNC_DONE));
	assert_true(container_mark_failed(&copy, 1, false));
	assert_int_equal(container_rename_volume(&copy, 0, "other", IGNORED), 0);
	memset(disk.tail, 0, IMSM_TAIL_BYTES);
	tail_store(&copy, &disk);
	array_each (at, places)
		assert_int_equal(anchor_of(&disk)[*at], 0xa5);
}

static void what_we_do_not_understand_is_neither_started_nor_changed(UNUSED void **state)
{
	const size_t volume = FIRST_VOLUME_OF_TWO_DISKS, map = volume + IMSM_VOLUME_BYTES;
	const struct {
		size_t at;
		uint8_t value;
	} flaws[] = {
		{ 52, 8 },
		{ 55, 0x82 },
		{ volume + 25, 4 },
		{ volume + 50, 4 },
		{ volume + 50, 7 },
		{ map + 12, 3 },
		{ map + 14, 2 },
		{ map + 14, 3 },
		{ map + 14, 4 },
		{ map + 15, 6 },
		{ map + 51, 2 },
		{ map + 52, 0 },
		{ IMSM_HEADER_BYTES + IMSM_DISK_BYTES + 7, 'a' },
	};

	array_each (flaw, flaws) {
		AUTO(container_free)
		struct container copy = decoded(patched(sample("mdadm-4.2-raid1"), flaw->at, flaw->value));

		assert_true(copy.unknown.text[0] || copy.volumes.items[0].unknown.text[0]);
		assert_false(container_mark_dirty(&copy, 0, true));
		assert_true(imsm_resize(&copy, 0, 0, IGNORED) < 0);
	}
}

static void damage_and_a_short_disk_are_told_apart(UNUSED void **state)
{
	struct tail_disk disk = sample("mdadm-4.2-raid1"), bad_count = patched(disk, 56, 200),
			 short_disk = disk;
	struct container copy;

	assert_int_equal(tail_decode(&bad_count, &copy), SUPER_DAMAGED);
	anchor_of(&disk)[300]++;
	assert_int_equal(tail_decode(&disk, &copy), SUPER_DAMAGED);
	anchor_of(&disk)[0]++;
	assert_int_equal(tail_decode(&disk, &copy), SUPER_ABSENT);
	short_disk.site.sectors = 32768;
	assert_int_equal(tail_decode(&short_disk, &copy), SUPER_TRUNCATED);
	container_free(&copy);
}

static void a_degraded_map_may_name_only_its_failed_slot(UNUSED void **state)
{
	const size_t map = FIRST_VOLUME_OF_TWO_DISKS + IMSM_VOLUME_BYTES;
	AUTO(container_free)
	struct container copy =
		decoded(patched(patched(sample("mdadm-4.2-raid1"), map + 14, 2), map + 18, 1));

	assert_string_equal(copy.volumes.items[0].unknown.text, "");
	assert_int_equal(copy.volumes.items[0].slots.items[1].state, SLOT_FAILED);
}

static void a_replaced_disk_is_left_out(UNUSED void **state)
{
	const struct tail_disk disks[] = { sample("mdadm-4.2-raid1-replaced-disk"),
					   sample("mdadm-4.2-raid1-rebuild") };
	AUTO(container_free) struct container merged = { 0 };
	int rows[2];

	assert_int_equal(tail_merge(disks, 2, &merged, rows, IGNORED), 0);
	assert_int_equal(rows[0], NO_DISK);
	assert_int_equal(merged.volumes.items[0].slots.items[1].state, SLOT_REBUILDING);
}

static void run_alone(struct tail_disk *disk, int updates)
{
	AUTO(container_free) struct container copy = decoded(*disk);

	container_mark_failed(&copy, !copy.own_disk, true);
	while (updates--)
		container_advance(&copy, 0);
	tail_store(&copy, disk);
}

/* mdadm takes the higher generation here, and drops what the other disk was given. */
static void halves_that_each_ran_alone_are_refused(UNUSED void **state)
{
	struct tail_disk disks[] = { sample("mdadm-4.2-raid1"), sample("mdadm-4.2-raid1-replaced-disk") };
	AUTO(container_free) struct container merged = { 0 };
	struct error err = { 0 };
	int rows[2];

	run_alone(&disks[0], 1);
	assert_int_equal(tail_merge(disks, 2, &merged, rows, &err), 0);
	assert_int_equal(rows[1], NO_DISK);
	container_free(&merged);
	run_alone(&disks[1], 9);
	assert_true(tail_merge(disks, 2, &merged, rows, &err) < 0);
	assert_true(code_is(err.code, CODE_SPLIT));
}

static void a_member_that_was_made_a_spare_holds_no_data(UNUSED void **state)
{
	const struct tail_disk disks[] = { sample("mdadm-4.2-spare"),
					   sample("mdadm-4.2-raid1-replaced-disk") };
	AUTO(container_free) struct container merged = { 0 };
	int rows[2];

	assert_int_equal(tail_merge(disks, 2, &merged, rows, IGNORED), 0);
	assert_int_equal(merged.disks.items[rows[0]].state, CONTAINER_DISK_SPARE);
	assert_int_equal(merged.volumes.items[0].slots.items[0].state, SLOT_FAILED);
}

static void a_reshape_without_its_record_is_not_started(UNUSED void **state)
{
	struct tail_disk disk = sample("mdadm-4.6-raid5-new-chunk"), third = disk;

	STRING_SET(third.site.serial, "/dev/vdc");
	memset(anchor_of(&disk) + 512, 0, 512);

	AUTO(container_free) struct container blanked = decoded(disk), without = decoded(third);

	assert_non_null(strstr(blanked.volumes.items[0].unknown.text, "lost"));
	assert_non_null(strstr(without.volumes.items[0].unknown.text, "missing"));
}

static void a_resync_is_remembered_through_a_rebuild(UNUSED void **state)
{
	AUTO(container_free) struct container copy = decoded(sample("mdadm-4.6-raid10-first-sync"));
	const struct tail_disk spare = tail_disk("new", DISK_SECTORS, 512);

	assert_true(container_mark_failed(&copy, 1, false));
	assert_int_equal(container_begin_rebuild(&copy, 0, 1,
						 container_add_disk(&copy, &spare.site, RANDOM, IGNORED),
						 IGNORED),
			 0);
	assert_true(container_mark_rebuild(&copy, 0, 1, RESYNC_DONE));
	assert_false(container_mark_dirty(&copy, 0, false));
	assert_true(container_mark_resync(&copy, 0, 4096) && container_mark_dirty(&copy, 0, false));
	assert_int_equal(copy.volumes.items[0].resync_offset, 4096);
}

static void a_full_bad_block_log_changes_nothing(UNUSED void **state)
{
	AUTO(container_free) struct container copy = decoded(sample("mdadm-4.2-raid1"));

	assert_true(container_set_bad_blocks(
		&copy, 0, &(extent_list){ &(struct extent){ 8, 253 * UINT64_C(256) }, 1, 0 }));
	assert_true(container_set_bad_blocks(&copy, 1, &(extent_list){ &(struct extent){ 8, 256 }, 1, 0 }));
	assert_false(container_set_bad_blocks(&copy, 1, &(extent_list){ &(struct extent){ 8, 257 }, 1, 0 }));
	assert_int_equal(copy.disks.items[1].bad_blocks.items[0].length, 256);
}

static void a_log_is_valid_only_for_its_own_volume(UNUSED void **state)
{
	static const char *const names[] = { "mdadm-4.2-raid1-bitmap", "mdadm-4.2-raid5-ppl-and-raid0" };

	array_each (name, names) {
		AUTO(container_free) struct container copy = decoded(sample(*name));
		AUTO(container_log_free) struct container_log log = container_new_log(&copy, 0);

		assert_true(container_log_is_valid(&copy, 0, log.data));
		assert_int_equal(container_renew_uuid(&copy, RANDOM, IGNORED), 0);
		assert_false(container_log_is_valid(&copy, 0, log.data));
	}
}

static void the_firmware_sets_limits(UNUSED void **state)
{
	AUTO(container_free) struct container copy = decoded(sample("mdadm-4.2-raid5-ppl-and-raid0"));
	struct imsm_table table = imsm_table_for_nvme(), fewer = table, smaller = table;

	assert_int_equal(imsm_table_check(&table, &copy, 0, IGNORED), 0);
	assert_true(imsm_table_check(&table, &copy, 1, IGNORED) < 0);
	assert_int_equal(imsm_table_check(NULL, &copy, 1, IGNORED), 0);
	fewer.array_disks = 2;
	assert_true(imsm_table_check(&fewer, &copy, 0, IGNORED) < 0);
	table.levels &= (uint16_t)~IMSM_TABLE_RAID5;
	assert_true(imsm_table_check(&table, &copy, 0, IGNORED) < 0);
	smaller.chunks = 0x1e;
	assert_int_equal(imsm_default_chunk(&smaller), 64);
	assert_int_equal(imsm_default_chunk(NULL), 256);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(samples_are_written_back_byte_for_byte),
		cmocka_unit_test(a_new_spare_is_as_mdadms),
		cmocka_unit_test(samples_mean_what_they_meant_to_mdadm),
		cmocka_unit_test(bytes_that_we_do_not_know_survive_changes),
		cmocka_unit_test(what_we_do_not_understand_is_neither_started_nor_changed),
		cmocka_unit_test(damage_and_a_short_disk_are_told_apart),
		cmocka_unit_test(a_degraded_map_may_name_only_its_failed_slot),
		cmocka_unit_test(a_replaced_disk_is_left_out),
		cmocka_unit_test(halves_that_each_ran_alone_are_refused),
		cmocka_unit_test(a_member_that_was_made_a_spare_holds_no_data),
		cmocka_unit_test(a_reshape_without_its_record_is_not_started),
		cmocka_unit_test(a_resync_is_remembered_through_a_rebuild),
		cmocka_unit_test(a_full_bad_block_log_changes_nothing),
		cmocka_unit_test(a_log_is_valid_only_for_its_own_volume),
		cmocka_unit_test(the_firmware_sets_limits),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
