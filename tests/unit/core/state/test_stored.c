/* The undo record, the map file, and the samples of small records in tests/fixtures/. */
#include "engine/inactive.h"
#include "grow/state.h"
#include "member/state_loader.h"
#include "model/pool.h"
#include "os/file.h"
#include "patrol/state.h"
#include "pool/state.h"
#include "predict/state_growth.h"
#include "predict/state_slow.h"
#include "reshape/state_rewrite.h"
#include "stage.h"
#include "state/checksum_errors.h"
#include "state/containers.h"
#include "state/intent.h"
#include "state/lease.h"
#include "state/map.h"
#include "state/mutes.h"
#include "state/slot_history.h"
#include "state/smart.h"
#include "state/stopped.h"
#include "state/undo_log.h"
#include "state_root.h"
#include "unit.h"

#include <json_util.h>

#define SAMPLE_UUID "01234567:89abcdef:00112233:44556677"
#define STATE_TEST(test) cmocka_unit_test_setup_teardown(test, make_state_root, remove_state_root)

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

static struct text read_fixture(const char *fixture)
{
	struct text bytes = { 0 };

	assert_int_equal(file_read(strbuf("tests/fixtures/%s", fixture).text, 1 << 20, &bytes, IGNORED), 0);
	return bytes;
}

static void store_fixture(const char *fixture, const char *folder, const char *name)
{
	AUTO(text_free) struct text bytes = read_fixture(fixture);

	assert_int_equal(state_store(folder, name, bytes.data, bytes.length, NULL, IGNORED), 0);
}

static void store_in_run(const char *fixture, const char *folder, const char *name)
{
	AUTO(text_free) struct text bytes = read_fixture(fixture);

	assert_int_equal(state_store_volatile(folder, name, bytes.data, bytes.length, NULL, IGNORED), 0);
}

static struct uuid uuid_from(const char *text)
{
	struct uuid uuid;

	assert_true(uuid_parse(text, &uuid));
	return uuid;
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

static void mutes_of_version_1_open(UNUSED void **state)
{
	const struct uuid array = uuid_from(SAMPLE_UUID);

	store_fixture("mutes-v1", "mutes", "arrays.json");

	AUTO(mutes_free) mute_list mutes = mutes_read(true);

	assert_false(mute_holds(mute_of(&mutes, &array), 1797999999));
	assert_true(mute_holds(mute_of(&mutes, &array), 1798003599));
	assert_false(mute_holds(mute_of(&mutes, &array), 1798003600));
}

static void latencies_of_version_1_open(UNUSED void **state)
{
	AUTO(devices_free) device_list devices = stage_members(LEVEL_RAID1, 0, 2);
	AUTO(array_free) struct array array = stage_array(&devices, 3);
	struct member *members = array.members.items;

	members[1].write_mostly = true;
	store_fixture("slow-v1", "slow", uuid_text(&array.uuid).text);
	store_in_run("latency-v1", "latency", uuid_text(&array.uuid).text);
	slow_recall(&array, true);
	latency_recall(&array);
	assert_false(members[0].slowness.is_slow);
	assert_true(members[1].slowness.is_steered);
	assert_int_equal(members[1].slowness.latency_us, 90000);
	assert_int_equal(members[1].slowness.peers_latency_us, 8000);
	assert_int_equal(members[0].latency_us, 8000);
}

static void patrols_of_version_1_open(UNUSED void **state)
{
	store_fixture("patrol-v1", "patrol", "disks.json");

	AUTO(patrols_free) patrol_list patrols = patrols_load(true);

	assert_int_equal(patrols.count, 1);
	assert_string_equal(patrols.items[0].disk.serial, "S1");
	assert_string_equal(uuid_text(&patrols.items[0].array).text, SAMPLE_UUID);
	assert_int_equal(patrols.items[0].finished, 1797000000);
	assert_int_equal(patrols.items[0].position, 4096);
	assert_int_equal(patrols.items[0].unreadable.items[0].start, 2048);
}

static void error_trends_of_version_1_open(UNUSED void **state)
{
	store_fixture("trends-v1", "monitor", "trends.json");

	error_trend_list trends = trends_load();

	assert_int_equal(trends.count, 1);
	assert_string_equal(trends.items[0].disk.serial, "S1");
	assert_int_equal(trends.items[0].count, 12);
	assert_int_equal(trends.items[0].rises[1], 1797000000);
	list_clear(&trends);
}

static void a_missing_boot_loader_of_version_1_opens(UNUSED void **state)
{
	AUTO(devices_free) device_list devices = stage_disks(2);

	store_fixture("loader-v1", "boot", "loader.json");
	assert_false(loader_is_owed(&devices.items[0].disk));
	assert_true(loader_is_owed(&devices.items[1].disk));
}

static void a_conversion_of_version_1_opens(UNUSED void **state)
{
	const struct uuid array = uuid_from(SAMPLE_UUID);
	AUTO(grow_job_free) struct grow_job job = { 0 };

	store_fixture("conversion-v1", "grow", "0123456789abcdef0011223344556677");
	assert_int_equal(grow_job_read(&array, &job, IGNORED), 0);
	assert_true(job.converts && job.is_renewing);
	assert_int_equal(job.checksums, CHECKSUMS_JOURNAL);
	assert_string_equal(job.leaving.serial, "S1");
}

static void a_pool_and_its_grow_of_version_1_open(UNUSED void **state)
{
	AUTO(text_free) struct text line = read_fixture("tier-uuid-v1");
	const struct uuid tier = uuid_from(string_trim(line.data));
	const struct uuid pool = uuid_from(pool_word(&tier).text);
	AUTO(pool_job_free) struct pool_job job = { 0 };

	assert_int_equal(pool_redundancy(&tier), 2);
	assert_int_equal(pool_tier(&tier), 3);
	store_fixture("pool-grow-v1", "grow", "0123456789abcdef0011226d78010200");
	assert_int_equal(pool_job_read(&pool, &job, IGNORED), 0);
	assert_string_equal(job.disks.items[0].serial, "S1");
	assert_string_equal(job.key_file.text, "/root/key");
	assert_true(job.resize_fs && job.despite_mdadm && !job.despite_faults);
}

static void a_stopped_array_of_version_1_opens(UNUSED void **state)
{
	store_in_run("stopped-v1", "stopped", SAMPLE_UUID);

	AUTO(arrays_free) array_list arrays = stopped_list();

	assert_int_equal(arrays.count, 1);
	assert_string_equal(arrays.items[0].name, "data");
	assert_string_equal(arrays.items[0].device, "/dev/md127");
	assert_string_equal(arrays.items[0].link, "/dev/md/data");
	assert_true(array_is_shared(arrays.items));
}

static void a_lease_of_version_1_opens(UNUSED void **state)
{
	const struct uuid array = uuid_from(SAMPLE_UUID);
	AUTO(lease_free) struct lease lease = { 0 };
	uint64_t token;

	store_in_run("lease-v1", "lease", SAMPLE_UUID);
	store_in_run("lease-token-v1", "lease", "token");
	assert_true(lease_read(&array, &lease));
	assert_int_equal(lease.epoch, 7);
	assert_int_equal(lease.heartbeat, 812);
	assert_int_equal(lease.beat_ms, 53000);
	assert_true(lease.is_displaced);
	assert_string_equal(lease.owner, "node2");
	assert_string_equal(lease.disks.items[1], "sdb");
	assert_int_equal(host_token(&token, IGNORED), 0);
	assert_true(token == UINT64_C(4611686018427387905));
}

static void the_cause_of_an_inactive_array_of_version_1_opens(UNUSED void **state)
{
	AUTO(devices_free) device_list devices = stage_members(LEVEL_RAID5, 2, 3);
	AUTO(array_free) struct array array = stage_array(&devices, 3);

	array.state = ARRAY_INACTIVE;
	array.uuid = uuid_from(SAMPLE_UUID);
	store_in_run("inactive-v1", "inactive", array.node);
	inactivity_recall(&array);
	assert_int_equal(array.inactivity.cause, CAUSE_DIRTY_DEGRADED);
	assert_true(array.inactivity.is_reshaping);
	assert_int_equal(array.inactivity.generation, 41);
}

/* The sample's stamps are 0, as they are for a node that the kernel does not have. */
static void a_container_of_version_1_opens(UNUSED void **state)
{
	const struct array container = { .node = "md_absent" };
	AUTO(container_facts_free) struct container_facts facts = { 0 };

	store_in_run("container-v1", "containers", container.node);
	assert_true(container_facts_recall(&container, &facts));
	assert_string_equal(uuid_text(&facts.uuid).text, SAMPLE_UUID);
	assert_int_equal(facts.disks.items[0].state, MEMBER_SPARE);
	assert_int_equal(facts.fits.items[0].volume, 1);
	assert_string_equal(facts.volumes.items[0].name, "data");
	assert_int_equal(facts.volumes.items[0].missing_slots, 1);
	assert_true(facts.volumes.items[0].has_enough && facts.volumes.items[0].is_dirty);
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
		STATE_TEST(a_slot_history_of_version_1_opens),
		STATE_TEST(a_replaced_disk_that_is_back_is_not_retiring),
		STATE_TEST(evidence_of_version_1_opens),
		STATE_TEST(checksum_errors_of_version_1_open),
		STATE_TEST(mutes_of_version_1_open),
		STATE_TEST(latencies_of_version_1_open),
		STATE_TEST(patrols_of_version_1_open),
		STATE_TEST(error_trends_of_version_1_open),
		STATE_TEST(a_missing_boot_loader_of_version_1_opens),
		STATE_TEST(a_conversion_of_version_1_opens),
		STATE_TEST(a_pool_and_its_grow_of_version_1_open),
		STATE_TEST(a_stopped_array_of_version_1_opens),
		STATE_TEST(a_lease_of_version_1_opens),
		STATE_TEST(the_cause_of_an_inactive_array_of_version_1_opens),
		STATE_TEST(a_container_of_version_1_opens),
		cmocka_unit_test(the_map_holds_words_of_this_machine),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
