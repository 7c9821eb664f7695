/* The undo record, the slot history, the evidence for the verdict, and the map file. */
#include "os/file.h"
#include "reshape/state_rewrite.h"
#include "stage.h"
#include "state/checksum_errors.h"
#include "state/intent.h"
#include "state/map.h"
#include "state/slot_history.h"
#include "state/smart.h"
#include "state/undo_log.h"
#include "state_root.h"
#include "unit.h"

#include <json_util.h>

static struct text sample_record(void)
{
	AUTO(undo_record_free) struct undo_record record = { .id = 7, .time = 1000, .operation = "wipe" };
	struct saved_device *device = list_add(&record.devices);
	struct text bytes = { 0 };

	device->disk = (struct disk){ .path = "/dev/sda", .serial = "a\"\n\xff", .sectors = 64 };
	device->sample_hash = UINT64_MAX;
	*list_add(&device->blocks) = (struct saved_block){ 0, 4096, xalloc(1, 4096), 1 };
	*list_add(&device->blocks) = (struct saved_block){ 8192, 512, memset(xalloc(1, 512), '\n', 512), 2 };
	*list_add(&record.files) = (struct saved_file){ xstrdup("/etc/mdadm.conf"), NULL, 3 };
	undo_encode(&record, &bytes);
	return bytes;
}

static void a_record_comes_back_as_it_was(UNUSED void **state)
{
	AUTO(text_free) struct text bytes = sample_record();
	AUTO(text_free) struct text again = { 0 };
	AUTO(undo_record_free) struct undo_record record = { 0 };
	struct error err = { 0 };

	assert_int_equal(undo_decode(bytes.data, bytes.length, &record, &err), 0);
	assert_string_equal(record.devices.items[0].disk.serial, "a\"\n\xff");
	assert_true(record.devices.items[0].sample_hash == UINT64_MAX);
	assert_int_equal(record.devices.items[0].blocks.items[1].old_bytes[511], '\n');
	assert_null(record.files.items[0].old_text);
	undo_encode(&record, &again);
	assert_int_equal(again.length, bytes.length);
	assert_memory_equal(again.data, bytes.data, bytes.length);
}

static void any_cut_or_flipped_byte_is_noticed(UNUSED void **state)
{
	AUTO(text_free) struct text bytes = sample_record();
	struct error err = { 0 };

	for (size_t i = 0; i < bytes.length; i++) {
		AUTO(undo_record_free) struct undo_record record = { 0 };

		assert_true(undo_decode(bytes.data, i, &record, &err) < 0);
		bytes.data[i] ^= 1;
		assert_true(undo_decode(bytes.data, bytes.length, &record, &err) < 0);
		bytes.data[i] ^= 1;
	}
}

static void a_record_of_version_1_opens(UNUSED void **state)
{
	AUTO(text_free) struct text bytes = { 0 };
	AUTO(undo_record_free) struct undo_record record = { 0 };
	struct error err = { 0 };
	struct super super;
	struct strbuf why;

	assert_int_equal(file_read("tests/fixtures/undo-v1", 1 << 20, &bytes, &err), 0);
	assert_int_equal(undo_decode(bytes.data, bytes.length, &record, &err), 0);

	const struct saved_device *device = record.devices.items;

	assert_int_equal(super_decode(device->blocks.items[0].old_bytes, SUPER_1_2, device->disk.sectors,
				      &super, &why),
			 SUPER_SOUND);
	assert_string_equal(uuid_text(&super.uuid).text, "ef9d43d9:c5954116:ceeebdd2:9340cf21");
}

static void store_fixture(const char *fixture, const char *folder, const char *name)
{
	AUTO(text_free) struct text bytes = { 0 };
	struct error err = { 0 };

	assert_int_equal(file_read(strbuf("tests/fixtures/%s", fixture).text, 1 << 20, &bytes, &err), 0);
	assert_int_equal(state_store(folder, name, bytes.data, bytes.length, NULL, &err), 0);
}

static void a_slot_history_of_version_1_opens(UNUSED void **state)
{
	AUTO(devices_free) device_list devices = stage_members(LEVEL_RAID1, 0, 2);
	AUTO(array_free) struct array array = stage_array(&devices, 1);

	store_fixture("roster-v1", "rosters", uuid_text(&array.uuid).text);
	slot_history_recall(&array, true);
	assert_string_equal(array.vacancies.items[0].last_disk.serial, "S1");
	assert_string_equal(slot_history_name(&array.uuid).text, "data");
}

static void a_replaced_disk_that_is_back_is_not_retiring(UNUSED void **state)
{
	AUTO(devices_free) device_list devices = stage_members(LEVEL_RAID1, 0, 2);
	AUTO(array_free) struct array array = stage_array(&devices, 3);
	struct member *old = &array.members.items[1];

	old->retiring = true;
	old->successor = array.members.items[0].disk;
	slot_history_remember(&array);
	slot_history_recall(&array, true);
	assert_true(old->retiring);
	old->slot = 0;
	slot_history_recall(&array, true);
	assert_false(old->retiring);
	old->slot = NO_SLOT;
	old->state = MEMBER_SPARE;
	slot_history_recall(&array, true);
	assert_false(old->retiring);
}

static void checksum_errors_of_version_1_open(UNUSED void **state)
{
	AUTO(devices_free) device_list devices = stage_members(LEVEL_RAID1, 0, 2);
	AUTO(array_free) struct array array = stage_array(&devices, 3);
	struct member *member = array.members.items;

	member->disk.checksums.integrity = integrity_design(CHECKSUMS_BITMAP, 1, member->disk.sectors, 512);
	store_fixture("checksums-v1", "checksums", "0000000000000001");
	checksum_errors_recall(&array, true);
	assert_int_equal(member->checksum_errors.count, 40);
	assert_int_equal(member->checksum_errors.unscrubbed, 8);
	assert_int_equal(member->checksum_errors.by_scrub, 30);
}

static void evidence_of_version_1_opens(UNUSED void **state)
{
	AUTO(devices_free) device_list devices = stage_members(LEVEL_RAID5, 2, 3);
	AUTO(array_free) struct array array = stage_array(&devices, 7);

	store_fixture("intent-v1", "intent", uuid_text(&array.uuid).text);
	store_fixture("rewrite-v1", "rewrite", uuid_text(&array.uuid).text);
	*list_add(&array.members.items[0].bad_blocks) = (struct extent){ 4096, 8 };
	owed_rewrite_recall(&array, true);
	assert_int_equal(intent_read(&array.uuid).expected_members, 1);
	assert_true(array.damage.owed_shift == -2048);

	AUTO(json_free) json_object *trouble = json_object_from_file("tests/fixtures/smart-v1");
	const struct smart smart = smart_from_json(json_object_array_get_idx(json_at(trouble, "disks"), 0));

	assert_true(smart.failing);
	assert_int_equal(smart.counts[0], 7);
}

static void the_map_holds_words_of_this_machine(UNUSED void **state)
{
	AUTO(map_free) map_list map = { 0 };

	map_parse("md127 1.2 03020100:07060504:0b0a0908:0f0e0d0c /dev/md/two words\n"
		  "nonsense\n"
		  "md0 0.90 03020100:07060504:0b0a0908:0f0e0d0c /dev/md0",
		  &map);
	assert_int_equal(map.count, 2);
	assert_string_equal(map.items[0].path, "/dev/md/two words");
	assert_int_equal(map.items[0].uuid.bytes[0], __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? 0 : 3);
	assert_int_equal(map_find(&map, "md0")->uuid.bytes[0], 3);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_record_comes_back_as_it_was),
		cmocka_unit_test(any_cut_or_flipped_byte_is_noticed),
		cmocka_unit_test(a_record_of_version_1_opens),
		cmocka_unit_test_setup_teardown(a_slot_history_of_version_1_opens, make_state_root,
						remove_state_root),
		cmocka_unit_test_setup_teardown(a_replaced_disk_that_is_back_is_not_retiring, make_state_root,
						remove_state_root),
		cmocka_unit_test_setup_teardown(evidence_of_version_1_opens, make_state_root,
						remove_state_root),
		cmocka_unit_test_setup_teardown(checksum_errors_of_version_1_open, make_state_root,
						remove_state_root),
		cmocka_unit_test(the_map_holds_words_of_this_machine),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
