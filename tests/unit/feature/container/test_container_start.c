#include "base/units.h"
#include "config/mdadm_conf.h"
#include "create/plan_firmware.h"
#include "stage.h"
#include "unit.h"

#define DISKS 3

struct scene {
	device_list devices;
	struct container_set set;
	struct volume *volume;
	struct plan plan;
	struct error err;
};

static void scene_free(struct scene *scene)
{
	plan_free(&scene->plan);
	container_set_free(&scene->set);
	devices_free(&scene->devices);
}

/* A clean RAID5 called data. */
static void stage_volume(struct scene *scene, enum container_format format, enum consistency consistency)
{
	struct container_site sites[DISKS] = { 0 };
	uint8_t random[(DISKS + 1) * RANDOM_BYTES];

	*scene = (struct scene){ .devices = stage_disks(DISKS) };
	for (size_t i = 0; i < sizeof(random); i++)
		random[i] = (uint8_t)(i + 1);
	for (size_t i = 0; i < DISKS; i++) {
		sites[i] = (struct container_site){ .sectors = scene->devices.items[i].disk.sectors,
						    .block_bytes = SECTOR_BYTES };
		STRING_SET(sites[i].serial, scene->devices.items[i].disk.serial);
	}

	struct create_request request = stage_request(LEVEL_RAID5, &scene->devices);
	const struct new_container container = { format, &scene->devices, sites, random, "here", 1700000000 };
	const struct new_volume volume = { "data", &scene->devices, NULL, random, 1700000000 };

	request.assume_clean = request.has_consistency = true;
	request.consistency = consistency;
	assert_int_equal(plan_new_container(&request, &container, &scene->set, &scene->plan, &scene->err), 0);
	assert_int_equal(design_volume(&request, &volume, &scene->set, &scene->err), 0);
	scene->volume = scene->set.container.volumes.items;
	list_clear(&request.members);
}

/* Gives the refusal's code, or "". */
static const char *start(struct scene *scene, struct volume_options options, const bool *has_bad_log)
{
	const struct volume_facts facts = { .set = &scene->set,
					    .volume = scene->volume,
					    .has_bad_log = has_bad_log };

	plan_free(&scene->plan);
	return plan_start_volume(&options, &facts, &scene->plan, &scene->err) < 0 ? scene->err.code : "";
}

static size_t count_steps(const struct scene *scene, enum step_kind kind)
{
	return list_sum(size_t, step, &scene->plan.steps, step->kind == kind);
}

static void a_start_writes_nothing_and_needs_permission_to_lack_a_disk(UNUSED void **state)
{
	for (enum container_format format = CONTAINER_IMSM; format <= CONTAINER_DDF; format++) {
		AUTO(scene_free) struct scene scene;

		stage_volume(&scene, format, CONSISTENCY_RESYNC);
		assert_string_equal(start(&scene, (struct volume_options){ 0 }, NULL), "");
		assert_int_equal(count_steps(&scene, STEP_ATTACH), DISKS);
		assert_int_equal(count_steps(&scene, STEP_WRITE), 0);
		assert_non_null(strstr(stage_attributes(&scene.plan), "resync_start=none"));
		scene.set.members.count--;
		assert_string_equal(start(&scene, (struct volume_options){ 0 }, NULL), "needs-degraded");
		assert_string_equal(start(&scene, (struct volume_options){ .degraded = true }, NULL), "");
		scene.set.members.count--;
		assert_string_equal(start(&scene, (struct volume_options){ .force = true }, NULL),
				    "too-few-members");
	}
}

static void nothing_starts_what_is_not_understood(UNUSED void **state)
{
	AUTO(scene_free) struct scene scene;
	const struct volume_options insist = { .force = true, .mode = START_READ_ONLY };

	stage_volume(&scene, CONTAINER_IMSM, CONSISTENCY_RESYNC);
	scene.volume->unknown = strbuf("it is cached");
	assert_string_equal(start(&scene, insist, NULL), "unsupported");
	scene.set.container.unknown = TAKE(scene.volume->unknown);
	assert_string_equal(start(&scene, insist, NULL), "unsupported");
}

static void a_dirty_volume_resyncs_from_its_start(UNUSED void **state)
{
	AUTO(scene_free) struct scene scene;

	stage_volume(&scene, CONTAINER_IMSM, CONSISTENCY_RESYNC);
	scene.volume->resync_offset = 4096;
	assert_string_equal(start(&scene, (struct volume_options){ 0 }, NULL), "");
	assert_non_null(strstr(stage_attributes(&scene.plan), "resync_start=4096 "));
	scene.volume->is_dirty = true;
	assert_string_equal(start(&scene, (struct volume_options){ 0 }, NULL), "");
	assert_non_null(strstr(stage_attributes(&scene.plan), "resync_start=0 "));
}

static void a_ppl_counts_only_if_every_member_has_it(UNUSED void **state)
{
	AUTO(scene_free) struct scene scene;
	const bool one_is_bad[DISKS] = { true };
	const struct volume_options degraded = { .degraded = true };

	stage_volume(&scene, CONTAINER_IMSM, CONSISTENCY_PPL);
	assert_string_equal(start(&scene, degraded, one_is_bad), "");
	assert_int_equal(count_steps(&scene, STEP_WRITE), 1);
	assert_true(container_mark_dirty(&scene.set.container, 0, true));
	assert_string_equal(start(&scene, degraded, one_is_bad), "");
	assert_int_equal(count_steps(&scene, STEP_WRITE), DISKS);
	scene.set.members.count--;
	assert_string_equal(start(&scene, degraded, NULL), "");
	assert_string_equal(start(&scene, degraded, one_is_bad), "dirty-degraded");
	assert_string_equal(start(&scene, (struct volume_options){ .force = true }, one_is_bad), "");
	assert_int_equal(scene.plan.risk, RISK_DATA);
}

static void lines_name_a_volume_by_its_uuid_or_its_place(UNUSED void **state)
{
	AUTO(scene_free) struct scene scene;
	AUTO(mdadm_conf_free) struct mdadm_conf conf = { 0 };
	const char *text = "ARRAY /dev/md/box metadata=ddf devices=/dev/sd[ab]\n"
			   "ARRAY /dev/md/second container=/dev/md/box member=1\n"
			   "ARRAY /dev/md/first container=/dev/md/box member=0\n";
	const struct container *container = &scene.set.container;

	stage_volume(&scene, CONTAINER_DDF, CONSISTENCY_RESYNC);
	mdadm_conf_parse(&conf, "mdadm.conf", text, strlen(text));
	assert_ptr_equal(mdadm_conf_container(&conf, container, "/dev/sdb"), &conf.arrays.items[0]);
	assert_null(mdadm_conf_container(&conf, container, "/dev/sdc"));
	assert_ptr_equal(mdadm_conf_volume(&conf, container, "/dev/md/box", scene.volume),
			 &conf.arrays.items[2]);
	assert_null(mdadm_conf_volume(&conf, container, "", scene.volume));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_start_writes_nothing_and_needs_permission_to_lack_a_disk),
		cmocka_unit_test(nothing_starts_what_is_not_understood),
		cmocka_unit_test(a_dirty_volume_resyncs_from_its_start),
		cmocka_unit_test(a_ppl_counts_only_if_every_member_has_it),
		cmocka_unit_test(lines_name_a_volume_by_its_uuid_or_its_place),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
