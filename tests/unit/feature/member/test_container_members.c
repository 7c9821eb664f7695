#include "base/units.h"
#include "member/plan_container.h"
#include "member/plan_spares.h"
#include "model/volumes.h"
#include "stage.h"
#include "unit.h"

#define DISKS 5
#define HELD_DISKS 3
#define USED_SECTORS 16384

/* A container of three disks, whose volumes lie on the first two. The other two disks are blank. */
struct scene {
	device_list devices;
	struct container_set set;
	struct array container;
	struct plan plan;
	struct error err;
};

static void scene_free(struct scene *scene)
{
	plan_free(&scene->plan);
	array_free(&scene->container);
	container_set_free(&scene->set);
	devices_free(&scene->devices);
}

static struct new_disk new_disk_of(const struct scene *scene, size_t index)
{
	const struct device *device = &scene->devices.items[index];
	struct new_disk disk = { device, { device->disk.sectors, SECTOR_BYTES, "" }, { 0 }, 1700000000 };

	STRING_SET(disk.site.serial, device->disk.serial);
	memset(disk.random, (int)index + 1, sizeof(disk.random));
	return disk;
}

static struct scene scene_of(enum container_format format)
{
	struct scene scene = { .devices = stage_disks(DISKS),
			       .container = { .node = "md127",
					      .name = "box",
					      .metadata = METADATA_EXTERNAL,
					      .shape.level = LEVEL_UNKNOWN,
					      .external = { EXTERNAL_CONTAINER, .container = "md127",
							    .has_metadata = true } } };

	STRING_SET(scene.container.external.format, container_format_name(format));
	container_init(&scene.set.container, format, SECTOR_BYTES, "host", 1700000000, (uint8_t[32]){ 9 });
	for (size_t i = 0; i < HELD_DISKS; i++) {
		const struct new_disk disk = new_disk_of(&scene, i);
		const int row = container_add_disk(&scene.set.container, &disk.site, disk.random, IGNORED);

		*list_add(&scene.set.members) =
			(struct container_member){ .device = disk.device, .row = row };
		list_add(&scene.container.members)->disk = disk.device->disk;
	}
	return scene;
}

static void add_volume(struct scene *scene, const char *name, enum level level, bool runs)
{
	struct volume_slot slots[] = { { .disk = 0 }, { .disk = 1 } };
	struct volume request = { .shape = { level, 0, level == LEVEL_RAID1 ? 0 : 128, 2 },
				  .used_sectors = USED_SECTORS,
				  .resync_offset = RESYNC_DONE,
				  .slots = { slots, 2, 2 } };
	uint8_t random[32];

	STRING_SET(request.name, name);
	memset(random, name[0], sizeof(random));

	const int index = container_add_volume(&scene->set.container, &request, random, IGNORED);
	struct array volume = { .metadata = METADATA_EXTERNAL,
				.external = scene->container.external,
				.state = ARRAY_CLEAN,
				.number = (dev_t)index + 1,
				.shape = request.shape,
				.new_shape = request.shape,
				.block_bytes = SECTOR_BYTES,
				.sectors = USED_SECTORS,
				.used_sectors = USED_SECTORS };

	assert_true(index >= 0);
	if (!runs)
		return;
	STRING_SET(volume.name, name);
	volume.external.role = EXTERNAL_VOLUME;
	volume.external.index = (uint32_t)index;
	for (int slot = 0; slot < 2; slot++)
		*list_add(&volume.members) = (struct member){ .disk = scene->devices.items[slot].disk,
							      .slot = slot,
							      .last_slot = slot };
	*list_add(&scene->container.volumes) = volume;
}

/* As gathering does. */
static struct container_view look(struct scene *scene, int leaver)
{
	AUTO(container_facts_free) struct container_facts facts = { 0 };

	container_facts_learn(&facts, &scene->set);
	container_take_facts(&scene->container, &facts);
	list_each (volume, &scene->container.volumes)
		volume_take_facts(volume, &scene->container, &facts);
	return (struct container_view){ .container = &scene->container,
					.set = &scene->set,
					.leaver =
						leaver < 0 ? NULL : &scene->container.members.items[leaver] };
}

/* The metadata monitor has recorded the failure, and has taken the disk out of each volume that lets it. */
static void lose_disk(struct scene *scene, int index)
{
	assert_true(container_mark_failed(&scene->set.container, index, false));
	list_each (volume, &scene->container.volumes)
		if (level_is_redundant(volume->shape.level))
			list_remove(&volume->members, (size_t)index);
}

static const enum container_format formats[] = { CONTAINER_IMSM, CONTAINER_DDF };

static void a_spare_of_the_container_counts_for_its_volume(UNUSED void **state)
{
	array_each (format, formats) {
		AUTO(scene_free) struct scene scene = scene_of(*format);

		add_volume(&scene, "a", LEVEL_RAID1, true);
		lose_disk(&scene, 0);
		look(&scene, -1);

		const struct array *volume = scene.container.volumes.items;
		AUTO(verdict_free) struct verdict verdict = array_verdict(&scene.container);

		assert_int_equal(array_count(volume, MEMBER_SPARE), 1);
		assert_int_equal(array_member_named(volume, "sda")->state, MEMBER_FAULTY);
		assert_int_equal(array_work_due(volume), SYNC_RECOVER);
		assert_int_equal(verdict.health, HEALTH_DEGRADED);
		assert_true(verdict.is_inherited);
	}
}

static void a_raid0_on_a_failed_disk_is_at_fault(UNUSED void **state)
{
	array_each (format, formats) {
		AUTO(scene_free) struct scene scene = scene_of(*format);

		add_volume(&scene, "a", LEVEL_RAID1, true);
		add_volume(&scene, "b", LEVEL_RAID0, true);
		lose_disk(&scene, 1);

		const struct container_view view = look(&scene, 1);
		AUTO(verdict_free) struct verdict verdict = array_verdict(&scene.container.volumes.items[1]);

		assert_int_equal(verdict.health, HEALTH_WARNING);
		assert_string_equal(verdict.faults.items[0].code, "failed-in-container");
		assert_int_equal(plan_container_remove(&view, &scene.plan, &scene.err), -EPERM);
		assert_string_equal(scene.err.code, "in-use");
	}
}

static void no_disk_is_failed_that_any_volume_needs(UNUSED void **state)
{
	array_each (format, formats)
		for (int runs = 0; runs <= 1; runs++) {
			AUTO(scene_free) struct scene scene = scene_of(*format);

			add_volume(&scene, "a", LEVEL_RAID1, true);
			add_volume(&scene, "b", LEVEL_RAID0, runs);

			struct container_view view = look(&scene, 0);

			assert_int_equal(plan_container_fail(&view, &scene.plan, &scene.err), -EPERM);
			assert_string_equal(scene.err.code, "last-copy");
			view.accepts_loss = true;
			assert_int_equal(plan_container_fail(&view, &scene.plan, &scene.err),
					 runs ? -EPERM : 0);
			assert_int_equal(scene.plan.risk, runs ? RISK_REDUNDANCY : RISK_DATA);
		}
}

static void a_replacement_has_its_spare_before_the_old_disk_fails(UNUSED void **state)
{
	array_each (format, formats) {
		AUTO(scene_free) struct scene scene = scene_of(*format);

		add_volume(&scene, "a", LEVEL_RAID1, true);

		const struct container_view view = look(&scene, 0);
		const struct new_disk disk = new_disk_of(&scene, HELD_DISKS);

		assert_int_equal(plan_container_replace(&view, &(struct add_options){ 0 }, &disk, &scene.plan,
							&scene.err),
				 0);

		const struct step *attach = list_find(step, &scene.plan.steps, step->kind == STEP_ATTACH);

		assert_non_null(attach);
		assert_int_equal(attach[-1].target, attach->target);
		assert_true(step_is_action(&attach[1], ACTION_FAIL_DISK));
		assert_int_equal(scene.plan.targets.count, *format == CONTAINER_IMSM ? 1 : HELD_DISKS + 1);
		assert_int_equal(scene.plan.risk, RISK_REDUNDANCY);
	}
}

static void a_disk_that_is_too_small_is_no_spare(UNUSED void **state)
{
	array_each (format, formats) {
		AUTO(scene_free) struct scene scene = scene_of(*format);

		add_volume(&scene, "a", LEVEL_RAID1, true);
		scene.devices.items[HELD_DISKS].disk.sectors =
			(*format == CONTAINER_DDF ? 65536 : 4258) + USED_SECTORS - 8;

		const struct container_view view = look(&scene, -1);
		const struct new_disk disk = new_disk_of(&scene, HELD_DISKS);

		assert_int_equal(
			plan_container_add(&view, &(struct add_options){ 0 }, &disk, &scene.plan, &scene.err),
			-EPERM);
	}
}

static void spares_move_only_between_containers_of_one_format(UNUSED void **state)
{
	array_each (format, formats) {
		AUTO(scene_free) struct scene needy = scene_of(CONTAINER_IMSM), giver = scene_of(*format);

		add_volume(&needy, "a", LEVEL_RAID1, true);
		list_remove(&needy.container.members, 2);
		lose_disk(&needy, 0);
		look(&needy, -1);
		add_volume(&giver, "b", LEVEL_RAID1, true);
		look(&giver, -1);
		STRING_SET(giver.container.node, "md120");

		struct array arrays[] = { needy.container, needy.container.volumes.items[0], giver.container,
					  giver.container.volumes.items[0] };
		spare_move_list moves = spare_moves_rank(&(array_list){ arrays, ARRAY_SIZE(arrays), 0 });

		assert_int_equal(moves.count, *format == CONTAINER_IMSM);
		list_clear(&moves);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_spare_of_the_container_counts_for_its_volume),
		cmocka_unit_test(a_raid0_on_a_failed_disk_is_at_fault),
		cmocka_unit_test(no_disk_is_failed_that_any_volume_needs),
		cmocka_unit_test(a_replacement_has_its_spare_before_the_old_disk_fails),
		cmocka_unit_test(a_disk_that_is_too_small_is_no_spare),
		cmocka_unit_test(spares_move_only_between_containers_of_one_format),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
