/* Passes and the schedule, against a simulated kernel and calendar. */
#include "base/units.h"
#include "os/file.h"
#include "random.h"
#include "scrub/config.h"
#include "scrub/state.h"
#include "unit.h"

#define NEW_YEAR INT64_C(1767225600)
#define SUMMER_BEGINS (NEW_YEAR + 87 * (int64_t)DAY + (int64_t)HOUR)
#define SUMMER_ENDS (NEW_YEAR + 297 * (int64_t)DAY + (int64_t)HOUR)
#define MOST_PLANTED 40

/* An array, the kernel's side of it, and our record. */
struct rig {
	struct array array;
	struct check_snapshot kernel;
	struct scrub scrub;
	uint64_t planted[MOST_PLANTED];
	size_t planted_count;
	uint64_t checked; /* over all runs */
};

static void rig_begin(struct rig *rig, const char *node, uint64_t sectors, dev_t first_disk)
{
	const struct shape shape = { LEVEL_RAID5, 2, 128, 3 };

	*rig = (struct rig){ .array = { .state = ARRAY_CLEAN,
					.shape = shape,
					.new_shape = shape,
					.used_sectors = sectors,
					.uuid = { { 1 } } },
			     .kernel = { .instance = "0", .read_sectors = 1 } };
	STRING_SET(rig->array.node, node);
	for (int slot = 0; slot < 3; slot++)
		*list_add(&rig->array.members) =
			(struct member){ .slot = slot, .disk.whole = first_disk + (dev_t)slot };
}

static void rig_free(struct rig *rig)
{
	array_free(&rig->array);
	scrub_free(&rig->scrub);
}

static void kernel_set(struct rig *rig, enum sync_action action, uint64_t sync_min)
{
	rig->array.sync.action = rig->kernel.action = action;
	rig->kernel.has_position = action == SYNC_CHECK;
	rig->kernel.sync_min = sync_min;
	if (action == SYNC_CHECK) {
		rig->kernel.last_action = SYNC_CHECK;
		rig->kernel.sample.position = sync_min;
		rig->kernel.sample.mismatches = 0;
	}
}

static void kernel_run(struct rig *rig, uint64_t ms, uint64_t sectors)
{
	struct check_sample *sample = &rig->kernel.sample;

	sample->ms += ms;
	if (rig->kernel.action != SYNC_CHECK)
		return;
	sectors = MIN(sectors, rig->array.used_sectors - sample->position);
	for (size_t i = 0; i < rig->planted_count; i++)
		sample->mismatches += rig->planted[i] - sample->position < sectors ? 8 : 0;
	sample->position += sectors;
	rig->kernel.read_sectors += sectors;
	rig->checked += sectors;
	if (sample->position == rig->array.used_sectors)
		kernel_set(rig, SYNC_IDLE, 0);
}

static void kernel_restart(struct rig *rig)
{
	const struct strbuf instance = strbuf("%lu", strtoul(rig->kernel.instance, NULL, 10) + 1);

	rig->kernel = (struct check_snapshot){ .read_sectors = 1 };
	rig->array.sync.action = SYNC_IDLE;
	STRING_SET(rig->kernel.instance, instance.text);
}

/* As a step of the real thing, with the record stored and loaded. The neighbour and the policy may be NULL.
 */
static void step(struct rig *rig, struct rig *neighbour, const struct scrub_policy *policy,
		 const struct timestamp *now)
{
	const array_list arrays = { .items = neighbour ? &neighbour->array : NULL,
				    .count = neighbour != NULL };

	rig->scrub.known_since = rig->scrub.known_since ?: now->seconds;
	scrub_observe(&rig->scrub, &rig->array, &rig->kernel, now->seconds);
	if (policy)
		schedule_apply(&rig->scrub, &rig->array, policy, now);

	const enum blocker_kind kind = scrub_blocker(&rig->scrub, &rig->array, &arrays, now).kind;
	const enum scrub_move move = scrub_next_move(&rig->scrub, &rig->array, kind, now);

	if (move == SCRUB_START_CHECK) {
		scrub_run_started(&rig->scrub, &rig->kernel);
		kernel_set(rig, SYNC_CHECK, rig->scrub.pass.position);
	} else if (move == SCRUB_STOP_CHECK) {
		kernel_set(rig, SYNC_IDLE, 0);
		scrub_run_stopped(&rig->scrub, &rig->kernel);
	}
}

static void store_and_load(struct scrub *scrub)
{
	AUTO_FREE char *line = scrub_encode(scrub);
	struct error err;

	scrub_free(scrub);
	assert_int_equal(scrub_decode(line, scrub, &err), 0);
}

static struct timestamp moment_at(int64_t seconds)
{
	const int64_t zone = seconds >= SUMMER_BEGINS && seconds < SUMMER_ENDS ? 2 : 1;

	return (struct timestamp){ .seconds = seconds,
				   .second_of_day =
					   (uint32_t)((seconds + zone * (int64_t)HOUR) % (int64_t)DAY) };
}

static void start_by_hand(struct rig *rig, const struct timestamp *now)
{
	step(rig, NULL, NULL, now);
	scrub_begin_pass(&rig->scrub, &rig->array, PASS_MANUAL, now->seconds);
	step(rig, NULL, NULL, now);
}

static void ten_cuts_lose_nothing_and_count_nothing_twice(UNUSED void **state)
{
	const struct timestamp now = moment_at(NEW_YEAR);
	struct random random = random_start(1);

	for (int round = 0; round < 40; round++) {
		AUTO(rig_free) struct rig rig;
		const uint64_t total = 800000;
		int cuts = 0;

		rig_begin(&rig, "md0", total, 1);
		rig.planted_count = (size_t)random_between(&random, 1, MOST_PLANTED);
		array_each (place, rig.planted)
			*place = 8 * (uint64_t)random_below(&random, (uint32_t)(total / 8));
		start_by_hand(&rig, &now);
		while (rig.scrub.pass.state != PASS_NONE) {
			kernel_run(&rig, 100, 8 * (uint64_t)random_below(&random, 200));
			if (cuts < 10 && random_one_in(&random, 60)) {
				store_and_load(&rig.scrub);
				if (cuts++ % 2)
					kernel_restart(&rig);
				else
					kernel_run(&rig, 1000, 8000);
			}
			step(&rig, NULL, NULL, &now);
		}
		assert_int_equal(scrub_last_full_pass(&rig.scrub)->mismatch_sectors, 8 * rig.planted_count);
		assert_in_range(rig.checked, total, total + total / 8);
		for (size_t i = 0; i < rig.planted_count; i++) {
			int holders = 0;

			list_each (finding, &rig.scrub.findings)
				holders += rig.planted[i] - finding->start < finding->length;
			assert_int_equal(holders, 1);
		}
	}
}

static void a_check_that_someone_stopped_early_is_not_a_pass(UNUSED void **state)
{
	const struct timestamp now = moment_at(NEW_YEAR);
	AUTO(rig_free) struct rig rig;

	rig_begin(&rig, "md0", 800000, 1);
	start_by_hand(&rig, &now);
	kernel_run(&rig, 100, 800);
	step(&rig, NULL, NULL, &now);
	kernel_set(&rig, SYNC_IDLE, 0);
	step(&rig, NULL, NULL, &now);
	assert_null(scrub_last_pass(&rig.scrub));
	assert_int_equal(rig.scrub.pass.state, PASS_RESTING);
	assert_int_equal(rig.kernel.action, SYNC_IDLE);
}

static void a_foreign_check_is_adopted_only_without_a_gap_and_never_stopped(UNUSED void **state)
{
	const struct scrub_policy policy = { WEEK, .window = { 0, 30 }, true };
	const struct timestamp now = moment_at(NEW_YEAR);

	for (uint64_t start = 0; start <= 8; start += 8) {
		AUTO(rig_free) struct rig rig;

		rig_begin(&rig, "md0", 80000, 1);
		kernel_set(&rig, SYNC_CHECK, start);
		for (; rig.kernel.action == SYNC_CHECK; kernel_run(&rig, 100, 800))
			step(&rig, NULL, &policy, &now);
		step(&rig, NULL, &policy, &now);
		assert_int_equal(rig.checked, 80000 - start);
		assert_int_equal(rig.scrub.history.count, start == 0);
	}
}

static void a_rebuild_on_a_shared_disk_wins(UNUSED void **state)
{
	const struct timestamp now = moment_at(NEW_YEAR);
	AUTO(rig_free) struct rig rig, other;

	rig_begin(&rig, "md0", 80000, 1);
	rig_begin(&other, "md1", 80000, 3);
	start_by_hand(&rig, &now);
	other.array.sync = (struct sync){ .action = SYNC_RECOVER, .phase = SYNC_DELAYED };
	step(&rig, &other, NULL, &now);
	assert_int_equal(rig.kernel.action, SYNC_IDLE);
	other.array.sync.action = SYNC_IDLE;
	step(&rig, &other, NULL, &now);
	assert_int_equal(rig.kernel.action, SYNC_CHECK);
}

static bool is_down(int64_t seconds)
{
	const int64_t day = (seconds - NEW_YEAR) / (int64_t)DAY;

	/* Holidays, and a restart in the middle of every fifth night. */
	return (day >= 28 && day < 36) || (day >= 200 && day < 209) ||
	       (day % 5 == 0 && seconds % (int64_t)DAY / 600 == 9);
}

static void assert_no_pass_missed(const struct scrub *scrub, int64_t every)
{
	const int64_t days = 365 * (int64_t)DAY, slack = 12 * (int64_t)DAY;

	assert_in_range(scrub->history.count, (uint64_t)((days - 2 * slack) / every),
			(uint64_t)(days / every + 2));
	list_each (past, &scrub->history) {
		assert_int_equal(past->outcome, PASS_FINISHED);
		if (past > scrub->history.items)
			assert_in_range(past->started - past[-1].started, every - (int64_t)DAY,
					every + slack);
	}
}

/* Two arrays on shared disks, which need 11 and 2 hours; the window holds both changes of the clock. */
static void a_year_misses_no_pass_and_leaves_no_window(UNUSED void **state)
{
	const struct scrub_policy policies[] = { { 30 * DAY, .window = { 60, 360 }, true },
						 { WEEK, .window = { 23 * 60, 150 }, true } };
	struct rig rigs[2];

	rig_begin(&rigs[0], "md0", 11 * 60 * 800, 1);
	rig_begin(&rigs[1], "md1", 2 * 60 * 800, 3);
	for (int64_t time = NEW_YEAR; time < NEW_YEAR + 365 * (int64_t)DAY; time += 300) {
		const struct timestamp now = moment_at(time);
		const bool is_degraded = (time - NEW_YEAR) / (int64_t)DAY / 3 == 40;

		rigs[0].array.members.items[0].state = is_degraded ? MEMBER_FAULTY : MEMBER_IN_SYNC;
		for (int i = 0; i < 2; i++) {
			const struct window *window = &policies[i].window;
			const uint32_t since_opening = (now.second_of_day / 60 + 1440 - window->opens) % 1440;

			kernel_run(&rigs[i], 300000, 5 * 800);
			if (is_down(time))
				kernel_restart(&rigs[i]);
			else
				step(&rigs[i], &rigs[!i], &policies[i], &now);
			if (rigs[i].kernel.action == SYNC_CHECK)
				assert_true(since_opening < (window->closes + 1440 - window->opens) % 1440);
		}
		assert_false(rigs[0].kernel.action == SYNC_CHECK &&
			     (is_degraded || rigs[1].kernel.action == SYNC_CHECK));
		assert_false(schedule_is_overdue(&rigs[0].scrub, &policies[0], time));
	}
	for (int i = 0; i < 2; i++) {
		assert_no_pass_missed(&rigs[i].scrub, (int64_t)policies[i].every_seconds);
		rig_free(&rigs[i]);
	}
}

struct habits {
	bool is_off_at_night; /* and at weekends */
	bool is_never_idle;
};

static bool is_off(const struct habits *habits, const struct timestamp *now)
{
	return habits->is_off_at_night && (now->second_of_day < 8 * HOUR || now->second_of_day >= 18 * HOUR ||
					   now->seconds / (int64_t)DAY % 7 >= 5);
}

/* Disks of 16 TB and 180 MB/s, under the default policy. Gives the fastest pace that was asked for, in KiB/s.
 */
static uint64_t live_a_year(const struct habits *habits, struct rig *rig)
{
	const struct scrub_policy policy = { 30 * DAY, .window = { 60, 360 } };
	const uint64_t disk_speed = 180000;
	uint64_t fastest = 0;

	rig_begin(rig, "md0", SECTORS(UINT64_C(16000000000000)), 1);
	for (int64_t time = NEW_YEAR; time < NEW_YEAR + 365 * (int64_t)DAY; time += 600) {
		const struct timestamp now = moment_at(time);
		const struct scrub_pace pace = schedule_pace(&rig->scrub, &policy, time);
		const uint64_t held =
			MIN(MAX(pace.kib_per_second, disk_speed / (pace.is_overdue ? 4 : 100)), disk_speed);

		if (is_off(habits, &now)) {
			kernel_restart(rig);
			continue;
		}
		if (rig->kernel.action == SYNC_CHECK)
			fastest = MAX(fastest, held);
		kernel_run(rig, 600000, 600 * SECTORS(KIB) * (habits->is_never_idle ? held : disk_speed));
		step(rig, NULL, &policy, &now);
		assert_false(schedule_is_overdue(&rig->scrub, &policy, time));
	}
	assert_no_pass_missed(&rig->scrub, 30 * DAY);
	return fastest;
}

static void a_machine_that_is_off_at_night_misses_no_pass(UNUSED void **state)
{
	AUTO(rig_free) struct rig idle, busy;

	live_a_year(&(struct habits){ .is_off_at_night = true }, &idle);
	live_a_year(&(struct habits){ .is_off_at_night = true, .is_never_idle = true }, &busy);
}

static void a_machine_that_is_never_idle_misses_no_pass_and_keeps_most_of_its_speed(UNUSED void **state)
{
	AUTO(rig_free) struct rig rig;

	assert_in_range(live_a_year(&(struct habits){ .is_never_idle = true }, &rig), 1, 180000 * 3 / 10);
}

static void a_schedule_that_is_left_to_mdadm_is_taken_over_once_overdue(UNUSED void **state)
{
	const struct scrub_policy policy = { .window = { 60, 360 }, .left_to_mdadm = true };
	AUTO(rig_free) struct rig rig;

	rig_begin(&rig, "md0", 80000, 1);
	for (int64_t day = 0; day <= 46; day++) {
		const struct timestamp now = moment_at(NEW_YEAR + day * (int64_t)DAY + 12 * (int64_t)HOUR);

		step(&rig, NULL, &policy, &now);
		assert_int_equal(schedule_is_overdue(&rig.scrub, &policy, now.seconds), day == 46);
		assert_int_equal(rig.kernel.action == SYNC_CHECK, day == 46);
	}
}

static void a_wrong_clock_costs_at_most_one_pass(UNUSED void **state)
{
	const struct scrub_policy policy = { .every_seconds = 30 * DAY };
	AUTO(scrub_free) struct scrub scrub = { .known_since = NEW_YEAR };
	const int64_t day = DAY;

	*list_add(&scrub.history) = (struct past_pass){ .started = NEW_YEAR, .ended = NEW_YEAR + 100 };
	assert_int_equal(schedule_next(&scrub, &policy, NEW_YEAR - 3600), NEW_YEAR + 30 * day);
	assert_int_equal(schedule_next(&scrub, &policy, NEW_YEAR - 999 * day), NEW_YEAR - 999 * day);
	assert_false(schedule_is_overdue(&scrub, &policy, NEW_YEAR + 44 * day));
	assert_true(schedule_is_overdue(&scrub, &policy, NEW_YEAR + 46 * day));
}

static void the_log_narrows_only_what_it_explains(UNUSED void **state)
{
	struct extent lines[] = { { 16, 8 }, { 96, 8 }, { 1200, 8 } };
	AUTO(mismatch_ranges_free) mismatch_range_list findings = { 0 };

	*list_add(&findings) = (struct mismatch_range){ 0, 1000, 16, false, false };
	*list_add(&findings) = (struct mismatch_range){ 1000, 1000, 16, false, false };
	mismatch_ranges_narrow(&findings, &(extent_list){ lines, 3, 3 });
	assert_int_equal(findings.count, 3);
	assert_int_equal(findings.items[1].start, 96);
	assert_int_equal(findings.items[2].length, 1000);
	assert_int_equal(mismatch_ranges_sectors(&findings), 32);
}

static int parse_policy(const char *line, struct scrub_policy *policy)
{
	AUTO(settings_free) struct settings settings = { 0 };
	const struct strbuf text = strbuf("[scrub]\n%s\n", line);
	struct error err;

	settings_parse(&settings, "test", text.text, strlen(text.text));

	const int result = settings_finish(&settings, &err);

	*policy = scrub_policy_for(&settings, NULL);
	return result;
}

static void the_policy_is_read_or_refused(UNUSED void **state)
{
	static const char *const bad[] = { "every = often",        "every = 9999 weeks",
					   "window = 1-6",         "window = 01:00",
					   "window = 25:00-06:00", "window = 01:60-06:00",
					   "window = 02:00-02:00", "window = 1:00-2:00x" };
	struct scrub_policy policy;

	assert_int_equal(parse_policy("window = 22:30 - 4:00", &policy), 0);
	assert_string_equal(window_text(&policy.window).text, "22:30-04:00");
	assert_int_equal(policy.every_seconds, policy.left_to_mdadm ? 0 : 30 * DAY);
	assert_int_equal(parse_policy("every = Weekly", &policy), 0);
	assert_int_equal(policy.every_seconds, WEEK);
	assert_string_equal(window_text(&policy.window).text, "01:00-06:00");
	array_each (line, bad)
		assert_true(parse_policy(*line, &policy) < 0);
}

static void a_stored_record_opens_and_a_damaged_one_does_not(UNUSED void **state)
{
	static const char *const bad[] = { "",
					   "[]",
					   "{\"version\":3}",
					   "{\"version\":1,\"state\":9,\"total\":8}",
					   "{\"version\":1,\"state\":1}",
					   "{\"version\":1,\"history\":[{\"outcome\":7}]}" };
	AUTO(text_free) struct text line = { 0 };
	AUTO(scrub_free) struct scrub scrub = { 0 };
	struct error err;

	array_each (text, bad)
		assert_true(scrub_decode(*text, &scrub, &err) < 0);
	assert_int_equal(file_read("tests/fixtures/scrub-v1", MIB, &line, &err), 0);
	assert_int_equal(scrub_decode(text_string(&line), &scrub, &err), 0);
	assert_int_equal(scrub.pass.state, PASS_PAUSED);
	assert_true(scrub.pass.position > 0);
	assert_int_equal(scrub_last_full_pass(&scrub)->mismatch_sectors, 16);
	assert_int_equal(scrub_open_sectors(&scrub), 16);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(ten_cuts_lose_nothing_and_count_nothing_twice),
		cmocka_unit_test(a_check_that_someone_stopped_early_is_not_a_pass),
		cmocka_unit_test(a_foreign_check_is_adopted_only_without_a_gap_and_never_stopped),
		cmocka_unit_test(a_rebuild_on_a_shared_disk_wins),
		cmocka_unit_test(a_year_misses_no_pass_and_leaves_no_window),
		cmocka_unit_test(a_machine_that_is_off_at_night_misses_no_pass),
		cmocka_unit_test(a_machine_that_is_never_idle_misses_no_pass_and_keeps_most_of_its_speed),
		cmocka_unit_test(a_schedule_that_is_left_to_mdadm_is_taken_over_once_overdue),
		cmocka_unit_test(a_wrong_clock_costs_at_most_one_pass),
		cmocka_unit_test(the_log_narrows_only_what_it_explains),
		cmocka_unit_test(the_policy_is_read_or_refused),
		cmocka_unit_test(a_stored_record_opens_and_a_damaged_one_does_not),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
