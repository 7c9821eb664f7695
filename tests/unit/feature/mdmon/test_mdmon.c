#include "base/units.h"
#include "engine/mdmon_protocol.h"
#include "mdmon/model.h"
#include "unit.h"

#define DISK_COUNT 4
#define USED_SECTORS 16384

static const char *const names[DISK_COUNT] = { "sda", "sdb", "sdc", "sdd" };

/* A clean volume on the first disks, as the metadata and the kernel show it. The other disks are spares. */
struct scene {
	struct container container;
	struct seen_volume seen;
	row_list present;
};

static void scene_free(struct scene *scene)
{
	container_free(&scene->container);
	list_each (member, &scene->seen.members) {
		extents_free(&member->bad_blocks);
		extents_free(&member->new_bad_blocks);
	}
	list_clear(&scene->seen.members);
	list_clear(&scene->present);
}

static struct container_site site_of(int disk)
{
	struct container_site site = { .sectors = 262144, .block_bytes = SECTOR_BYTES };

	STRING_SET(site.serial, names[disk]);
	return site;
}

static const struct volume *volume_of(const struct scene *scene)
{
	return container_volume(&scene->container, 0);
}

static struct seen_member *attach(struct scene *scene, const char *name, int row, int slot)
{
	struct seen_member *member = list_add(&scene->seen.members);

	*member = (struct seen_member){ .row = row,
					.slot = slot,
					.data_offset = volume_of(scene)->slots.items[slot].data_offset,
					.has_bad_block_log = scene->container.format == CONTAINER_IMSM };
	STRING_SET(member->name, name);
	return member;
}

static unsigned record(struct scene *scene)
{
	return record_volume(&scene->container, &scene->seen, &scene->present, false);
}

static struct scene scene_of(enum container_format format, enum level level, uint32_t disks)
{
	struct scene scene = {
		.seen = { .state = KERNEL_CLEAN, .is_idle = true, .resync_offset = RESYNC_DONE }
	};
	struct volume request = { .name = "data",
				  .shape = { level, 0, level == LEVEL_RAID1 ? 0 : 128, disks },
				  .used_sectors = USED_SECTORS,
				  .resync_offset = RESYNC_DONE };
	uint8_t random[32] = { 1 };

	container_init(&scene.container, format, SECTOR_BYTES, "host", 1700000000, random);
	for (int i = 0; i < DISK_COUNT; i++) {
		const struct container_site site = site_of(i);

		memset(random, i + 2, sizeof(random));
		assert_int_equal(container_add_disk(&scene.container, &site, random, IGNORED), i);
		*list_add(&scene.present) = i;
		if ((uint32_t)i < disks)
			list_add(&request.slots)->disk = i;
	}
	assert_int_equal(container_add_volume(&scene.container, &request, random, IGNORED), 0);
	list_clear(&request.slots);
	for (int i = 0; (uint32_t)i < disks; i++)
		attach(&scene, names[i], volume_of(&scene)->slots.items[i].disk, i)->is_in_sync = true;
	record(&scene);
	return scene;
}

#define MIRROR(scene, format) AUTO(scene_free) struct scene scene = scene_of(format, LEVEL_RAID1, 2)

static const char *answer(const struct scene *scene)
{
	return state_answer(&scene->container, &scene->seen, false) ?: "";
}

static enum member_action action(const struct scene *scene, size_t member)
{
	return member_action(&scene->container, &scene->seen, &scene->seen.members.items[member]);
}

static enum slot_state slot_state(const struct scene *scene, size_t slot)
{
	return volume_of(scene)->slots.items[slot].state;
}

static void the_kernels_words_are_read(UNUSED void **state)
{
	AUTO(extents_free) extent_list extents = { 0 };
	struct seen_member member = { 0 };

	assert_int_equal(kernel_state_parse("broken"), KERNEL_CLEAN);
	assert_int_equal(kernel_state_parse("a later word"), KERNEL_ACTIVE);
	seen_member_parse(&member, "faulty,in_sync,blocked");
	assert_true(!member.is_faulty && member.is_blocked);
	seen_member_parse(&member, "faulty,write_error,want_replacement,external_bbl");
	assert_true(member.is_faulty && !member.is_replacement && member.has_bad_block_log);
	extents_parse(&extents, "64 8\n4096 512\n77");
	assert_int_equal(extents.count, 2);
	assert_int_equal(extents.items[1].length, 512);
}

static void a_write_is_let_through_only_once_the_volume_is_dirty(UNUSED void **state)
{
	for (enum container_format format = CONTAINER_IMSM; format <= CONTAINER_DDF; format++) {
		MIRROR(scene, format);

		assert_int_equal(record(&scene), 0);
		scene.seen.state = KERNEL_WRITE_PENDING;
		assert_string_equal(answer(&scene), "");
		assert_true(awaits_record(&scene.container, &scene.seen));
		assert_int_equal(record(&scene), RECORD_CHANGED);
		assert_string_equal(answer(&scene), "active");
		scene.seen.state = KERNEL_ACTIVE_IDLE;
		assert_int_equal(record(&scene), 0);
		assert_string_equal(answer(&scene), "clean");
		scene.seen.state = KERNEL_CLEAN;
		assert_int_equal(record_volume(&scene.container, &scene.seen, &scene.present, true), 0);
		assert_int_equal(record(&scene), RECORD_CHANGED | RECORD_AFTER_FLUSH);
		assert_false(volume_of(&scene)->is_dirty);
	}
}

static void a_resync_that_is_owed_outlasts_a_stop(UNUSED void **state)
{
	for (enum container_format format = CONTAINER_IMSM; format <= CONTAINER_DDF; format++) {
		MIRROR(scene, format);

		scene.seen.state = KERNEL_READ_ONLY;
		assert_string_equal(answer(&scene), "read-auto");
		scene.seen.resync_offset = 4096;
		assert_string_equal(answer(&scene), "clean");
		scene.seen.state = KERNEL_STOPPED;
		record(&scene);
		assert_true(volume_of(&scene)->resync_offset <= 4096);
		assert_int_equal(record(&scene), 0);
		scene.seen.resync_offset = RESYNC_DONE;
		assert_true(record(&scene) & RECORD_AFTER_FLUSH);
		assert_int_equal(volume_of(&scene)->resync_offset, RESYNC_DONE);
	}
}

static void an_absent_disk_has_failed_unless_nothing_is_written(UNUSED void **state)
{
	for (enum container_format format = CONTAINER_IMSM; format <= CONTAINER_DDF; format++) {
		MIRROR(scene, format);

		scene.seen.members.count = 1;
		scene.seen.state = KERNEL_STOPPED;
		assert_int_equal(record(&scene), 0);
		scene.seen.state = KERNEL_READ_ONLY;
		scene.seen.is_held = scene.seen.is_untouched = true;
		assert_int_equal(record(&scene), 0);
		assert_string_equal(answer(&scene), "");
		scene.seen.is_held = scene.seen.is_untouched = false;
		record(&scene);
		assert_int_equal(slot_state(&scene, 1), SLOT_FAILED);
	}
}

static void fail_second(struct scene *scene)
{
	struct seen_member *member = &scene->seen.members.items[1];

	seen_member_parse(member, "faulty,blocked");
	assert_true(awaits_record(&scene->container, &scene->seen));
	assert_true(record(scene) & RECORD_CHANGED);
	assert_false(awaits_record(&scene->container, &scene->seen));
	assert_int_equal(action(scene, 1), ACTION_UNBLOCK);
	member->is_blocked = false;
	assert_int_equal(action(scene, 1), ACTION_NONE);
	assert_false(find_spare(&scene->container, &scene->seen, &scene->present, &(struct rebuild){ 0 }));
	member->slot = NO_SLOT;
	assert_int_equal(action(scene, 1), ACTION_REMOVE);
	scene->seen.members.count = 1;
}

static void a_rebuild_counts_only_what_the_kernel_has_done(UNUSED void **state)
{
	for (enum container_format format = CONTAINER_IMSM; format <= CONTAINER_DDF; format++) {
		MIRROR(scene, format);
		struct rebuild rebuild;

		fail_second(&scene);
		scene.seen.is_held = true;
		assert_false(find_spare(&scene.container, &scene.seen, &scene.present, &rebuild));
		scene.seen.is_held = false;
		assert_true(find_spare(&scene.container, &scene.seen, &scene.present, &rebuild));
		assert_int_equal(
			container_begin_rebuild(&scene.container, 0, rebuild.slot, rebuild.row, IGNORED), 0);
		assert_true(find_unplaced_rebuild(&scene.container, &scene.seen, &rebuild));

		struct seen_member *member = attach(&scene, "sdc", rebuild.row, 1);

		assert_false(find_unplaced_rebuild(&scene.container, &scene.seen, &rebuild));
		member->recovery_offset = 8192;
		assert_true(format == CONTAINER_DDF ||
			    record(&scene) == (RECORD_CHANGED | RECORD_AFTER_FLUSH));
		/* Out of its slot, it misses writes. */
		member->slot = NO_SLOT;
		record(&scene);
		assert_int_equal(slot_state(&scene, 1), SLOT_REBUILDING);
		assert_int_equal(volume_of(&scene)->slots.items[1].recovery_offset, 0);
		member->slot = 1;
		member->is_in_sync = true;
		assert_true(record(&scene) & RECORD_AFTER_FLUSH);
		assert_int_equal(slot_state(&scene, 1), SLOT_IN_SYNC);
	}
}

static void a_member_that_is_not_on_record_is_adopted_or_failed(UNUSED void **state)
{
	for (enum container_format format = CONTAINER_IMSM; format <= CONTAINER_DDF; format++) {
		MIRROR(scene, format);
		struct rebuild rebuild;

		fail_second(&scene);

		struct seen_member *member = attach(&scene, "sdc", 2, 1);

		assert_true(find_unrecorded_rebuild(&scene.container, &scene.seen, &rebuild));
		assert_int_equal(action(&scene, 1), ACTION_NONE);
		member->data_offset += 8;
		assert_false(find_unrecorded_rebuild(&scene.container, &scene.seen, &rebuild));
		assert_int_equal(action(&scene, 1), ACTION_FAIL);
		member->row = NO_DISK;
		assert_int_equal(action(&scene, 1), ACTION_FAIL);
	}
}

static void a_disk_is_expendable_while_redundancy_lasts(UNUSED void **state)
{
	for (enum container_format format = CONTAINER_IMSM; format <= CONTAINER_DDF; format++) {
		AUTO(scene_free) struct scene scene = scene_of(format, LEVEL_RAID5, 3);

		assert_true(disk_is_expendable(&scene.container, 0, true));
		container_mark_failed(&scene.container, 1, false);
		assert_int_equal(action(&scene, 1), ACTION_FAIL);
		assert_false(disk_is_expendable(&scene.container, 0, true));
		assert_true(disk_is_expendable(&scene.container, 3, true));
	}
}

static void add_bad_blocks(struct seen_member *member, uint64_t count)
{
	member->is_blocked = true;
	for (uint64_t i = 0; i < count; i++)
		*list_add(&member->bad_blocks) = *list_add(&member->new_bad_blocks) =
			(struct extent){ 16 * i, 8 };
}

static void bad_blocks_are_stored_or_cost_the_disk(UNUSED void **state)
{
	MIRROR(scene, CONTAINER_IMSM);
	struct seen_member *members = scene.seen.members.items;
	const extent_list elsewhere = { &(struct extent){ 4 * USED_SECTORS, 8 }, 1, 1 };

	assert_true(container_set_bad_blocks(&scene.container, 1, &elsewhere));
	add_bad_blocks(&members[1], 2);
	assert_int_equal(record(&scene), RECORD_CHANGED);
	assert_int_equal(record(&scene), 0);
	assert_int_equal(action(&scene, 1), ACTION_UNBLOCK);
	members[1].bad_blocks.count = members[1].new_bad_blocks.count = 0;
	assert_int_equal(record(&scene), RECORD_CHANGED | RECORD_AFTER_FLUSH);
	assert_int_equal(scene.container.disks.items[1].bad_blocks.count, 1);

	add_bad_blocks(&members[1], 300);
	record(&scene);
	assert_int_equal(action(&scene, 1), ACTION_FAIL);
	add_bad_blocks(&members[0], 300);
	record(&scene);
	assert_int_equal(slot_state(&scene, 0), SLOT_IN_SYNC);
	assert_int_equal(action(&scene, 0), ACTION_DROP_LOG);
}

static int read_writes(void *argument, uint64_t offset_bytes, void *buffer, size_t length)
{
	memset(buffer, 0, length);
	for (const struct container_write *part = argument; part->length; part++) {
		const uint64_t first = MAX(offset_bytes, part->offset_bytes);
		const uint64_t end = MIN(offset_bytes + length, part->offset_bytes + part->length);

		if (first < end)
			memcpy((uint8_t *)buffer + (first - offset_bytes),
			       part->data + (first - part->offset_bytes), (size_t)(end - first));
	}
	return 0;
}

static struct container stored_at(struct container *container, int disk, struct container_site site)
{
	struct container_write writes[CONTAINER_MOST_WRITES + 1] = { 0 };
	struct container copy;
	struct strbuf why;

	container_advance(container, 1700000001);
	container_encode(container, disk, writes);
	assert_int_equal(container_decode(container->format, &site,
					  &(struct container_reader){ read_writes, writes }, &copy, &why),
			 SUPER_SOUND);
	return copy;
}

static struct container stored_copy(struct container *container, int disk)
{
	return stored_at(container, disk, site_of(disk));
}

static void a_disk_that_ran_on_alone_has_no_say(UNUSED void **state)
{
	for (enum container_format format = CONTAINER_IMSM; format <= CONTAINER_DDF; format++) {
		MIRROR(scene, format);
		AUTO(container_free)
		struct container apart = container_copy(&scene.container), merged = { 0 };
		const struct seen_volume *seen = &scene.seen;

		container_mark_failed(&apart, 0, true);
		for (int i = 0; i < 9; i++)
			container_advance(&apart, 1700000001);
		fail_second(&scene);

		AUTO(container_free)
		struct container first = stored_copy(&scene.container, 0), second = stored_copy(&apart, 1);
		struct disk_copy disks[] = { { .copy = &second, .name = "sdb" },
					     { .copy = &first, .name = "sda" } };

		assert_int_equal(merge_running(disks, 2, &seen, 1, &merged, IGNORED), 0);
		assert_int_equal(disks[0].row, NO_DISK);
		assert_int_equal(container_volume(&merged, 0)->slots.items[0].disk, disks[1].row);
		assert_int_equal(container_volume(&merged, 0)->slots.items[0].state, SLOT_IN_SYNC);
		container_free(&merged);
		disks[1].copy = NULL;
		assert_true(merge_running(disks, 2, &seen, 1, &merged, IGNORED) < 0);
	}
}

static void a_member_with_a_torn_copy_is_known_by_its_slot(UNUSED void **state)
{
	for (enum container_format format = CONTAINER_IMSM; format <= CONTAINER_DDF; format++) {
		MIRROR(scene, format);
		AUTO(container_free)
		struct container first = stored_copy(&scene.container, 0), merged = { 0 };
		struct disk_copy disks[] = { { .copy = &first, .name = "sda" },
					     { .name = "sdb" },
					     { .name = "sdz" } };
		const struct seen_volume *seen = &scene.seen;

		assert_int_equal(merge_running(disks, 3, &seen, 1, &merged, IGNORED), 0);
		assert_int_equal(disks[1].row, container_volume(&merged, 0)->slots.items[1].disk);
		assert_int_equal(disks[2].row, NO_DISK);
	}
}

static void a_spare_that_alone_knows_of_its_rebuild_is_a_spare_again(UNUSED void **state)
{
	MIRROR(scene, CONTAINER_IMSM);
	const struct seen_volume *seen = &scene.seen;
	uint64_t offset;

	fail_second(&scene);

	AUTO(container_free) struct container member = stored_copy(&scene.container, 0), merged = { 0 };

	assert_int_equal(container_begin_rebuild(&scene.container, 0, 1, 2, IGNORED), 0);

	const struct container_site site = site_of(2);
	AUTO(container_free)
	struct container spare =
		stored_at(&scene.container, container_find_disk(&scene.container, "sdc"), site);
	struct disk_copy disks[] = { { .copy = &member, .name = "sda" },
				     { .copy = &spare, .site = site, .name = "sdc" } };

	assert_int_equal(merge_running(disks, 2, &seen, 1, &merged, IGNORED), 0);
	assert_string_equal(merged.disks.items[disks[0].row].identity, "sda");
	assert_true(container_spare_fits(&merged, 0, 1, disks[1].row, &offset));
}

static void only_requests_without_a_payload_are_taken(UNUSED void **state)
{
	const uint32_t ping[] = { 0x5a5aa5a5, 0, 0xa5a55a5a }, change[] = { 0x5a5aa5a5, 64, 7 },
		       noise[] = { 1, 0, 3 };
	int32_t length;

	assert_int_equal(mdmon_parse_request((const uint8_t *)ping, &length), 0);
	assert_int_equal(length, MDMON_PING);
	assert_int_equal(mdmon_parse_request((const uint8_t *)change, &length), -EMSGSIZE);
	assert_int_equal(mdmon_parse_request((const uint8_t *)noise, &length), -EPROTO);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_kernels_words_are_read),
		cmocka_unit_test(a_write_is_let_through_only_once_the_volume_is_dirty),
		cmocka_unit_test(a_resync_that_is_owed_outlasts_a_stop),
		cmocka_unit_test(an_absent_disk_has_failed_unless_nothing_is_written),
		cmocka_unit_test(a_rebuild_counts_only_what_the_kernel_has_done),
		cmocka_unit_test(a_member_that_is_not_on_record_is_adopted_or_failed),
		cmocka_unit_test(a_disk_is_expendable_while_redundancy_lasts),
		cmocka_unit_test(bad_blocks_are_stored_or_cost_the_disk),
		cmocka_unit_test(a_disk_that_ran_on_alone_has_no_say),
		cmocka_unit_test(a_member_with_a_torn_copy_is_known_by_its_slot),
		cmocka_unit_test(a_spare_that_alone_knows_of_its_rebuild_is_a_spare_again),
		cmocka_unit_test(only_requests_without_a_payload_are_taken),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
