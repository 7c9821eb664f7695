/* What is advised for the hardware, the [tune] section, and the arithmetic of bench. */
#include "unit.h"

#include "base/units.h"
#include "bench/plan.h"
#include "create/plan_media.h"
#include "tune/config.h"

static struct shape shape_of(enum level level, uint32_t disks)
{
	return (struct shape){ level, layout_default(level), 1024, disks };
}

static struct array array_of(enum level level, uint32_t disks)
{
	struct array array = { .node = "md0", .name = "data", .state = ARRAY_CLEAN, .sectors = SECTORS(TIB) };

	array.shape = array.new_shape = shape_of(level, disks);
	for (int slot = 0; slot < (int)disks; slot++)
		*list_add(&array.members) = (struct member){ .slot = slot, .data_sectors = SECTORS(GIB) };
	return array;
}

static void chunks_suit_the_media(UNUSED void **state)
{
	const struct media spinning = { true, SECTORS(18 * TIB) };
	const struct media solid = { false, SECTORS(2 * TIB) };
	const struct shape narrow = shape_of(LEVEL_RAID6, 10);
	const struct shape wide = shape_of(LEVEL_RAID6, 16);
	const struct shape mirrors = shape_of(LEVEL_RAID10, 24);

	assert_int_equal(media_chunk_bytes(&spinning, &narrow), 512 * KIB);
	assert_int_equal(media_chunk_bytes(&spinning, &wide), 256 * KIB);
	assert_int_equal(media_chunk_bytes(&spinning, &mirrors), 512 * KIB);
	assert_int_equal(media_chunk_bytes(&solid, &narrow), 64 * KIB);
	assert_int_equal(media_chunk_bytes(&solid, &mirrors), 128 * KIB);
	assert_int_equal(media_bitmap_chunk_bytes(&spinning, &narrow), 256 * MIB);
	assert_int_equal(media_bitmap_chunk_bytes(&spinning, &mirrors), GIB);
	assert_int_equal(media_bitmap_chunk_bytes(&solid, &narrow), 128 * MIB);
	assert_int_equal(media_bitmap_chunk_bytes(&(struct media){ true, SECTORS(GIB) }, &narrow), 0);
}

static void alignment_counts_the_data_disks(UNUSED void **state)
{
	const struct shape shapes[] = { shape_of(LEVEL_RAID6, 6), shape_of(LEVEL_RAID1, 2),
					shape_of(LEVEL_RAID10, 3) };
	AUTO(findings_free) finding_list notices = { 0 };

	array_each (shape, shapes)
		add_alignment_notices(shape, "/dev/md/a b", &notices);
	assert_int_equal(notices.count, 4);
	assert_string_equal(notices.items[0].command,
			    "mkfs.ext4 -b 4096 -E stride=128,stripe_width=512 '/dev/md/a b'");
	assert_string_equal(notices.items[1].command, "mkfs.xfs -d su=512k,sw=4 '/dev/md/a b'");
	assert_string_equal(notices.items[3].command, "mkfs.xfs -d su=512k,sw=3 '/dev/md/a b'");
}

static void threads_and_read_ahead_suit_the_hardware(UNUSED void **state)
{
	AUTO(array_free) struct array array = array_of(LEVEL_RAID5, 4);

	assert_int_equal(advise_threads(&array, &(struct host_load){ .cpus = 1 }).value, 0);
	assert_int_equal(advise_threads(&array, &(struct host_load){ .cpus = 2 }).value, 2);
	assert_int_equal(advise_threads(&array, &(struct host_load){ .cpus = 64 }).value, 8);
	assert_int_equal(advise_read_ahead(&array).value, 0);
	array.members.items[2].disk.rotational = true;
	assert_int_equal(advise_threads(&array, &(struct host_load){ .cpus = 64 }).value, 0);
	assert_int_equal(advise_read_ahead(&array).value, 3072);
}

static int read_policy(const char *text, struct tune_policy *policy, struct budget *common)
{
	AUTO(settings_free) struct settings settings = { 0 };
	AUTO(arrays_free) array_list arrays = { 0 };
	struct error err;

	*list_add(&arrays) = array_of(LEVEL_RAID5, 3);
	settings_parse(&settings, "mdkeep.conf", text, strlen(text));

	const int result = settings_finish(&settings, &err);
	AUTO(tune_scene_free) struct tune_scene scene = tune_scene_for(&settings, &arrays);

	*policy = scene.arrays.items[0].policy;
	*common = scene.cache_budget;
	return result;
}

static void the_section_is_read_with_its_overrides(UNUSED void **state)
{
	struct tune_policy policy;
	struct budget common;

	assert_int_equal(read_policy("[tune]\nmode = Auto\nsync_speed_min = 5M\nsync_speed_max = 2 GiB/s\n"
				     "stripe_cache_budget = 2.5 %\n[array data]\ntune.sync_speed_min = 800\n"
				     "tune.stripe_cache_budget = 64M\ntune.mode = off\n",
				     &policy, &common),
			 0);
	assert_true(policy.off);
	assert_int_equal(policy.sync_min, 800);
	assert_int_equal(policy.sync_max, 2 * MIB);
	assert_int_equal(policy.cache_budget.bytes, 64 * MIB);
	assert_int_equal(common.per_mille, 25);
}

static void bad_values_are_refused(UNUSED void **state)
{
	static const char *const lines[] = {
		"mode = fast",
		"sync_speed_min = 0",
		"sync_speed_max = -5M",
		"sync_speed_max = 9T",
		"stripe_cache_budget = 101%",
		"stripe_cache_budget = nan%",
		"stripe_cache_budget = %",
		"stripe_cache_budget = 5",
		"sync_speed_min = 2G\nsync_speed_max = 5M",
	};
	struct tune_policy policy;
	struct budget common;

	array_each (line, lines)
		assert_true(read_policy(strbuf("[tune]\n%s\n", *line).text, &policy, &common) < 0);
}

static void throughput_is_calculated_for_the_level(UNUSED void **state)
{
	static const struct {
		enum level level;
		uint64_t expected[PROFILES];
	} cases[] = {
		{ LEVEL_RAID0, { 720, 720, 720, 720, 720, 720 } },
		{ LEVEL_RAID1, { 120, 720, 120, 120, 288, 120 } },
		{ LEVEL_RAID4, { 600, 600, 600, 60, 162, 600 } },
		{ LEVEL_RAID5, { 600, 720, 600, 180, 378, 600 } },
		{ LEVEL_RAID6, { 480, 720, 480, 120, 288, 480 } },
		{ LEVEL_RAID10, { 360, 720, 360, 360, 553, 360 } },
	};

	array_each (entry, cases) {
		const struct shape shape = shape_of(entry->level, 6);

		for (enum profile_id id = 0; id < PROFILES; id++)
			assert_int_equal(bench_calculate(&shape, 6, id, 120), entry->expected[id]);
	}
}

static bench_run_list planned_runs(const struct array *array, uint64_t memory, struct plan *plan)
{
	const struct bench_request request = { .directory = "/srv", .seconds = 5 };
	const struct bench_facts facts = { .array = array, .free_bytes = TIB, .available_memory = memory };
	bench_run_list runs = { 0 };
	struct error err;

	assert_int_equal(plan_bench(&request, &facts, &runs, plan, &err), 0);
	return runs;
}

static void members_are_only_read_and_the_slow_one_is_named(UNUSED void **state)
{
	AUTO(array_free) struct array array = array_of(LEVEL_RAID5, 4);
	AUTO(plan_free) struct plan plan = { 0 };
	AUTO(bench_runs_free) bench_run_list runs = planned_runs(&array, 8 * GIB, &plan);

	assert_int_equal(runs.count, 2 * 4 + 1 + PROFILES);
	list_each (run, &runs) {
		assert_false((run->member || run->is_together) && run->profile.writes);
		run->measured.bytes_per_second = !run->member ? 1 : run->member->slot == 2 ? 50 : 90;
	}
	bench_judge(&array, &runs);
	list_each (run, &runs)
		assert_int_equal(run->is_slow, run->member && run->member->slot == 2);
	assert_true(runs.items[8].is_together);
	assert_int_equal(runs.items[8].calculated, 3 * 90 + 50);
	assert_int_equal(runs.items[9].calculated, 150);
}

static void certification_is_exact_unless_memory_is_short(UNUSED void **state)
{
	AUTO(array_free) struct array array = array_of(LEVEL_RAID1, 2);
	AUTO(plan_free) struct plan plan = { 0 };
	AUTO(bench_runs_free) bench_run_list runs = planned_runs(&array, 8 * GIB, &plan);
	const struct profile *certify = &runs.items[runs.count - 1].profile;

	assert_string_equal(certify->pattern, "randwrite");
	assert_int_equal(certify->block_bytes, 4 * MIB);
	assert_int_equal(certify->depth, 64);
	assert_int_equal(certify->jobs, 4);
	assert_int_equal(certify->passes, 5);
	assert_false(findings_have(&plan.warnings, CODE_MEMORY_SHORT));

	AUTO(bench_runs_free) bench_run_list cramped = planned_runs(&array, 512 * MIB, &plan);

	assert_int_equal(cramped.items[runs.count - 1].profile.depth, 16);
	assert_true(findings_have(&plan.warnings, CODE_MEMORY_SHORT));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(chunks_suit_the_media),
		cmocka_unit_test(alignment_counts_the_data_disks),
		cmocka_unit_test(threads_and_read_ahead_suit_the_hardware),
		cmocka_unit_test(the_section_is_read_with_its_overrides),
		cmocka_unit_test(bad_values_are_refused),
		cmocka_unit_test(throughput_is_calculated_for_the_level),
		cmocka_unit_test(members_are_only_read_and_the_slow_one_is_named),
		cmocka_unit_test(certification_is_exact_unless_memory_is_short),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
