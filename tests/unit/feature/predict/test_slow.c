/* The slow-disk detector against simulated disks, in the windows that the monitor takes. */
#include "predict/model_slow.h"

#include "base/units.h"
#include "os/file.h"
#include "random.h"
#include "unit.h"

#define MOST_MEMBERS 4
#define WINDOW_MS 5000
#define TICK_MS 90000
/* A shingled disk takes heavy writes for at least this long before it stalls. */
#define CACHE_MS 10000
#define MINUTE_MS UINT64_C(60000)
#define MONTH_MS (30 * DAY * 1000)

struct medium {
	const char *model;
	bool spins;
	double access_us, sector_us;
};

static const struct medium hdd = { "HDD", true, 8000, 2.8 }, laptop = { "LAPTOP", true, 15000, 6 };
static const struct medium ssd = { "SATA", false, 90, 1 }, nvme = { "NVME", false, 20, 0.15 };

struct workload {
	bool is_stream;
	uint64_t sectors;
	double reads;     /* their share of the requests */
	double depth;     /* of the application's queue */
	double intensity; /* the share of the time in which the busiest disk works */
};

static const struct workload workloads[] = {
	{ false, 8, 1, 1, 1 },      { false, 8, 1, 32, 1 },     { true, 256, 1, 2, 1 },
	{ true, 1024, 1, 4, 1 },    { false, 16, 0.7, 16, 1 },  { false, 8, 1, 4, 0.2 },
	{ false, 8, 0, 64, 1 },     { true, 1024, 0, 32, 1 },   { false, 128, 0.3, 8, 0.9 },
	{ true, 256, 0.5, 8, 0.5 }, { false, 8, 0.5, 1, 0.01 },
};

/* The first few, which mostly read. */
#define READING_WORKLOADS 6

enum quirk {
	STANDBY = 1 << 0,  /* the first disk stops after ten idle minutes */
	SIBLING = 1 << 1,  /* it has another partition, which is sometimes busy */
	SHINGLED = 1 << 2, /* under heavy writes, each disk now and then stalls for up to two minutes */
	SYNCS = 1 << 3,
};

struct simulated_disk {
	const struct medium *medium;
	double factor; /* by which it is slower than its medium */
	uint64_t stalls_until_ms, used_ms;
	double us[DIRECTIONS], busy_us; /* that the counters do not show yet */
	uint64_t others_requests;
	bool is_probed;
	struct slow_track track;
};

struct rig {
	struct array array;
	member_load_list loads;
	struct simulated_disk disks[MOST_MEMBERS];
	size_t count;
	unsigned quirks;
	bool has_busy_sibling;
	struct random random;
	uint64_t now_ms, looked_ms, look_ms;
	uint64_t written_ms; /* for which heavy writes have gone on */
	uint64_t alarms, judged_windows;
	uint64_t changed_ms; /* when a member was last named or cleared */
};

static double between(struct rig *rig, double low, double high)
{
	return low + (high - low) * (double)(random_next(&rig->random) >> 40) / (1 << 24);
}

static void rig_start(struct rig *rig, enum level level, unsigned quirks, const struct medium *const *media)
{
	*rig = (struct rig){ .quirks = quirks,
			     .random = random_start((unsigned)level + quirks),
			     .look_ms = TICK_MS };
	for (; media[rig->count]; rig->count++) {
		struct member *member = list_add(&rig->array.members);

		member->slot = (int)rig->count;
		member->disk.rotational = media[rig->count]->spins;
		STRING_SET(member->disk.model, media[rig->count]->model);
		rig->disks[rig->count].medium = media[rig->count];
		rig->disks[rig->count].factor = between(rig, 0.85, 1.15);
	}
	rig->array.state = ARRAY_CLEAN;
	rig->array.shape = (struct shape){ .level = level, .disks = (uint32_t)rig->count };
	list_each (member, &rig->array.members)
		list_add(&rig->loads)->member = member;
}

#define MEDIA(...) ((const struct medium *const[]){ __VA_ARGS__, NULL })

static void rig_free(struct rig *rig)
{
	list_clear(&rig->loads);
	array_free(&rig->array);
}

static double service_us(struct rig *rig, size_t i, const struct workload *work)
{
	const struct simulated_disk *disk = &rig->disks[i];
	const struct medium *medium = disk->medium;
	/* A stream seeks only between its reads and its writes. */
	const bool is_smooth = work->is_stream && medium->spins && (work->reads == 0 || work->reads == 1);

	return ((is_smooth ? 0 : medium->access_us) + medium->sector_us * (double)work->sectors) *
	       disk->factor * between(rig, 0.75, 1.25) * (rig->now_ms < disk->stalls_until_ms ? 40 : 1);
}

/* md gives a stream to one leg, prefers flash, and otherwise takes the leg with the shortest queue. */
static void share_mirror_reads(const struct rig *rig, const struct workload *work, const double *service,
			       double shares[][DIRECTIONS])
{
	const bool has_flash = !rig->disks[rig->count - 1].medium->spins;
	double sum = 0;

	for (size_t i = 0; i < rig->count; i++) {
		if (rig->array.members.items[i].write_mostly || (has_flash && rig->disks[i].medium->spins) ||
		    (sum > 0 && (work->is_stream || work->depth == 1)))
			continue;
		shares[i][READS] = 1 / service[i];
		sum += shares[i][READS];
	}
	for (size_t i = 0; i < rig->count; i++)
		shares[i][READS] *= work->reads / sum;
}

/* The requests that each member gets for one to the array. A small write to a stripe reads first. */
static void share(const struct rig *rig, const struct workload *work, const double *service,
		  double shares[][DIRECTIONS])
{
	const enum level level = rig->array.shape.level;
	const double writes = 1 - work->reads, count = (double)rig->count;

	for (size_t i = 0; i < rig->count; i++) {
		const bool is_parity = level == LEVEL_RAID4 && i == rig->count - 1;
		const double data = is_parity ? 0 : 1 / (level == LEVEL_RAID4 ? count - 1 : count);
		const double parity = level == LEVEL_RAID4 ? is_parity : 1 / count;

		shares[i][WRITES] = writes * (level == LEVEL_RAID1 ? 1
					      : work->is_stream    ? 1 / (count - 1)
								   : data + parity);
		shares[i][READS] = level == LEVEL_RAID1
					   ? 0
					   : work->reads * data + (work->is_stream ? 0 : shares[i][WRITES]);
	}
	if (level == LEVEL_RAID1)
		share_mirror_reads(rig, work, service, shares);
}

static void count_requests(struct rig *rig, size_t i, enum direction direction, uint64_t requests,
			   uint64_t sectors, double latency_us)
{
	struct io_window *own = &rig->loads.items[i].own;

	own->requests[direction] += requests;
	own->sectors[direction] += requests * sectors;
	rig->disks[i].us[direction] += (double)requests * latency_us;
}

/* What the first disk's requests wait for, besides each other. */
static double foreign_wait_us(struct rig *rig, uint64_t ms)
{
	struct simulated_disk *first = rig->disks;

	if (rig->has_busy_sibling)
		first->others_requests += (uint64_t)(900 * (double)ms / first->medium->access_us);
	/* A rebuild's large reads all come from one member. */
	return rig->has_busy_sibling || rig->array.sync.action ? 30 * first->medium->access_us : 0;
}

static void wake(struct rig *rig, const struct workload *work, uint64_t *ms)
{
	struct simulated_disk *first = rig->disks;

	if ((rig->quirks & STANDBY) && rig->now_ms > first->used_ms + 10 * MINUTE_MS) {
		const double spin_up_us = between(rig, 5e6, 25e6);

		count_requests(rig, 0, work->reads > 0 ? READS : WRITES, (uint64_t)work->depth, work->sectors,
			       spin_up_us);
		first->busy_us += spin_up_us;
		*ms -= MIN(*ms, (uint64_t)(spin_up_us / 1000));
	}
	first->used_ms = rig->now_ms;
}

static void serve(struct rig *rig, const struct workload *work, uint64_t ms)
{
	double service[MOST_MEMBERS] = { 0 }, shares[MOST_MEMBERS][DIRECTIONS] = { 0 }, most_us = 0;
	const double wait_us = foreign_wait_us(rig, ms);

	wake(rig, work, &ms);
	for (size_t i = 0; i < rig->count; i++) {
		if ((rig->quirks & SHINGLED) && rig->written_ms >= CACHE_MS &&
		    rig->now_ms > rig->disks[i].stalls_until_ms + MINUTE_MS &&
		    random_one_in(&rig->random, 30))
			rig->disks[i].stalls_until_ms =
				rig->now_ms + random_between(&rig->random, 5000, 120000);
		/* With no write waiting, it cleans up in the background. */
		if (work->reads == 1)
			rig->disks[i].stalls_until_ms = 0;
		service[i] = service_us(rig, i, work);
	}
	rig->written_ms = work->reads <= 0.5 && work->intensity >= 0.5 ? rig->written_ms + ms : 0;
	service[0] += wait_us / work->depth;
	share(rig, work, service, shares);
	for (size_t i = 0; i < rig->count; i++)
		most_us = MAX(most_us, service[i] * (shares[i][READS] + shares[i][WRITES]));

	const double requests = work->intensity * 1000 * (double)ms / most_us;

	for (size_t i = 0; i < rig->count; i++) {
		const double use =
			work->intensity * service[i] * (shares[i][READS] + shares[i][WRITES]) / most_us;
		/* The whole queue gathers at the disk that is busy all the time. */
		const double queue = MIN(work->depth, 1 / (1.001 - use));

		for (enum direction direction = READS; direction < DIRECTIONS; direction++) {
			const uint64_t own = (uint64_t)(requests * shares[i][direction] + between(rig, 0, 1));

			count_requests(rig, i, direction, own, work->sectors, service[i] * MAX(queue, 1));
			rig->disks[i].busy_us += (double)own * service[i];
		}
	}
}

static uint64_t take_ms(double *us)
{
	const uint64_t ms = (uint64_t)(*us / 1000);

	*us -= 1000 * (double)ms;
	return ms;
}

static void close_window(struct rig *rig, size_t i)
{
	struct simulated_disk *disk = &rig->disks[i];
	struct member_load *load = &rig->loads.items[i];

	if (TAKE(disk->is_probed)) {
		const double us = service_us(rig, i, workloads);

		count_requests(rig, i, READS, FEWEST_REQUESTS + 1, 8, us);
		disk->busy_us += (FEWEST_REQUESTS + 1) * us;
	}
	load->own.ms[READS] = take_ms(&disk->us[READS]);
	load->own.ms[WRITES] = take_ms(&disk->us[WRITES]);
	load->own.busy_ms = take_ms(&disk->busy_us);
	load->own.busy_ms = MIN(load->own.busy_ms, rig->now_ms - rig->looked_ms);
	load->base = load->own;
	load->base.requests[READS] += disk->others_requests;
	load->base.sectors[READS] += 8 * TAKE(disk->others_requests);
}

/* As slow_watch() and the task's timer do it. */
static void look(struct rig *rig)
{
	bool is_busy = false;

	for (size_t i = 0; i < rig->count; i++)
		close_window(rig, i);
	for (size_t i = 0; i < rig->count; i++) {
		struct member *member = &rig->array.members.items[i];
		const struct member_load *load = &rig->loads.items[i];
		struct slow_track *track = &rig->disks[i].track;

		slow_track_add(track, &rig->array, &rig->loads, load, rig->now_ms - rig->looked_ms);
		rig->judged_windows += !track->unknown_ms;
		if (track->is_slow != member->slowness.is_slow) {
			rig->alarms += track->is_slow;
			rig->changed_ms = rig->now_ms;
			member->slowness.is_slow = track->is_slow;
			member->slowness.is_steered = track->is_slow && rig->array.shape.level == LEVEL_RAID1;
			member->write_mostly = member->slowness.is_steered;
		}
		rig->disks[i].is_probed = slow_wants_reads(&rig->array, &rig->loads, load);
		is_busy |=
			window_requests(&load->own) > 2 * FEWEST_REQUESTS && !array_is_syncing(&rig->array);
	}
	list_each (load, &rig->loads)
		load->own = (struct io_window){ 0 };
	rig->looked_ms = rig->now_ms;
	rig->look_ms = is_busy ? rig->now_ms + WINDOW_MS : (rig->now_ms / TICK_MS + 1) * TICK_MS;
}

/* With NULL, the array is idle. */
static void run(struct rig *rig, const struct workload *work, uint64_t ms)
{
	for (const uint64_t end_ms = rig->now_ms + ms; rig->now_ms < end_ms;) {
		const uint64_t step_ms = MIN(end_ms, rig->look_ms) - rig->now_ms;

		if (work)
			serve(rig, work, step_ms);
		else
			rig->written_ms = 0;
		rig->now_ms += step_ms;
		if (rig->now_ms == rig->look_ms)
			look(rig);
	}
}

/* Each day has bursts of seconds, and now and then a job that outlasts the longest wait for an alarm. */
static void assert_calm_month(enum level level, unsigned quirks, const struct medium *const *media)
{
	AUTO(rig_free) struct rig rig;
	struct random *random = &rig.random;

	rig_start(&rig, level, quirks, media);
	for (size_t job = 0; rig.now_ms < MONTH_MS; job++) {
		const struct workload *work = &workloads[job % ARRAY_SIZE(workloads)];

		rig.has_busy_sibling = (quirks & SIBLING) && job % 3;
		rig.array.sync.action = (quirks & SYNCS) && job % 3 ? SYNC_CHECK : SYNC_IDLE;
		run(&rig, work, random_between(random, 10 * MINUTE_MS, 15 * MINUTE_MS));
		rig.array.sync.action = SYNC_IDLE;
		for (int burst = 0; burst < 12 && !rig.alarms; burst++) {
			run(&rig, NULL, random_between(random, 1, burst % 2 ? 60 * MINUTE_MS : MINUTE_MS));
			work = &random_pick(random, workloads);
			run(&rig, work, random_between(random, 100, 20000));
		}
		if (rig.alarms)
			fail_msg("a false alarm at second %" PRIu64, rig.changed_ms / 1000);
	}
	assert_true(rig.judged_windows > 1000);
}

static void a_mirror_that_gives_streams_to_one_leg_is_calm(UNUSED void **state)
{
	assert_calm_month(LEVEL_RAID1, 0, MEDIA(&hdd, &hdd));
}

static void mixed_media_are_calm(UNUSED void **state)
{
	assert_calm_month(LEVEL_RAID5, 0, MEDIA(&laptop, &hdd, &ssd, &nvme));
	assert_calm_month(LEVEL_RAID1, 0, MEDIA(&hdd, &ssd, &ssd));
}

static void the_parity_disk_of_a_raid4_is_calm(UNUSED void **state)
{
	assert_calm_month(LEVEL_RAID4, 0, MEDIA(&hdd, &hdd, &hdd, &hdd));
}

static void syncs_and_a_disk_that_wakes_are_calm(UNUSED void **state)
{
	assert_calm_month(LEVEL_RAID1, SYNCS | STANDBY, MEDIA(&hdd, &hdd));
}

static void a_busy_sibling_partition_is_calm(UNUSED void **state)
{
	assert_calm_month(LEVEL_RAID1, SIBLING, MEDIA(&hdd, &hdd));
}

static void write_stalls_are_calm(UNUSED void **state)
{
	assert_calm_month(LEVEL_RAID1, SHINGLED, MEDIA(&hdd, &hdd));
	assert_calm_month(LEVEL_RAID5, SHINGLED, MEDIA(&hdd, &hdd, &hdd));
}

typedef LIST(struct io_window) window_list;

static window_list read_recording(void)
{
	AUTO(text_free) struct text text = { 0 };
	window_list slices = { 0 };

	assert_int_equal(file_read("tests/unit/feature/predict/build-load.txt", MIB, &text, IGNORED), 0);
	for (char *at = strrchr(text.data, '#'); (at = strchr(at, '\n')) && at[1];) {
		struct io_window *slice = list_add(&slices);
		uint64_t *const columns[] = { &slice->requests[READS], &slice->requests[WRITES],
					      &slice->sectors[READS],  &slice->sectors[WRITES],
					      &slice->ms[READS],       &slice->ms[WRITES],
					      &slice->busy_ms };

		array_each (column, columns)
			**column = strtoull(at, &at, 10);
	}
	return slices;
}

/* The recording is of one disk, so each of its half seconds goes to a member by chance. */
static void deal(struct rig *rig, const struct io_window *slice, double stretch)
{
	const size_t i = random_below(&rig->random, (uint32_t)rig->count);

	for (enum direction direction = READS; direction < DIRECTIONS; direction++) {
		rig->loads.items[i].own.requests[direction] += slice->requests[direction];
		rig->loads.items[i].own.sectors[direction] += slice->sectors[direction];
		rig->disks[i].us[direction] += 1000 * stretch * (double)slice->ms[direction];
	}
	rig->disks[i].busy_us += 1000 * stretch * (double)slice->busy_ms;
	run(rig, NULL, 500);
}

/* The disk was fast, so its times are also stretched to where the detector takes notice. */
static void a_recorded_load_is_calm(UNUSED void **state)
{
	AUTO(rig_free) struct rig rig;
	window_list slices = read_recording();
	static const double stretches[] = { 1, 10, 100 };

	rig_start(&rig, LEVEL_RAID5, 0, MEDIA(&ssd, &ssd, &ssd));
	for (size_t pass = 0; rig.now_ms < MONTH_MS; pass++) {
		for (int again = 0; again < 3; again++)
			list_each (slice, &slices)
				deal(&rig, slice, stretches[pass % ARRAY_SIZE(stretches)]);
		run(&rig, NULL, random_between(&rig.random, 1, 2 * DAY * 1000));
	}
	list_clear(&slices);
	assert_int_equal(rig.alarms, 0);
	assert_true(rig.judged_windows > 500);
}

/* The monitor is at its slowest if the load begins with the fault, just after a tick. */
static void assert_named_and_cleared(enum level level, const struct medium *const *media,
				     const struct workload *work, uint64_t idle_ms)
{
	AUTO(rig_free) struct rig rig;
	const bool *is_slow = &rig.disks[0].track.is_slow;
	const struct strbuf what = strbuf("RAID%d of %s, workload %td, after %" PRIu64 " ms idle", level,
					  media[0]->model, work - workloads, idle_ms);

	rig_start(&rig, level, 0, media);
	run(&rig, work, 2 * TICK_MS);
	run(&rig, NULL, idle_ms);
	rig.disks[0].factor *= 50;
	run(&rig, work, 2 * MINUTE_MS);
	if (!*is_slow)
		fail_msg("not named: %s", what.text);
	run(&rig, work, 10 * MINUTE_MS);
	if (!*is_slow || rig.alarms != 1)
		fail_msg("cleared too early: %s", what.text);
	rig.disks[0].factor /= 50;
	run(&rig, work, 3 * MINUTE_MS);
	if (*is_slow || rig.alarms != 1)
		fail_msg("not cleared: %s", what.text);
}

static void assert_named_under_reads(enum level level, const struct medium *const *media)
{
	static const uint64_t idle_ms[] = { 0, TICK_MS, TICK_MS + 40000, 2 * TICK_MS - 1000 };

	for (size_t i = 0; i < READING_WORKLOADS; i++)
		array_each (ms, idle_ms)
			assert_named_and_cleared(level, media, &workloads[i], *ms);
}

static void a_slow_spinning_leg_is_named_in_two_minutes_and_recovers(UNUSED void **state)
{
	assert_named_under_reads(LEVEL_RAID1, MEDIA(&hdd, &hdd));
}

static void a_slow_flash_leg_is_named_in_two_minutes_and_recovers(UNUSED void **state)
{
	assert_named_under_reads(LEVEL_RAID1, MEDIA(&ssd, &ssd));
}

static void a_slow_member_of_a_stripe_is_named_in_two_minutes_and_recovers(UNUSED void **state)
{
	assert_named_under_reads(LEVEL_RAID5, MEDIA(&ssd, &ssd, &ssd));
}

static void a_member_that_stays_slow_under_writes_is_named_later(UNUSED void **state)
{
	AUTO(rig_free) struct rig rig;

	rig_start(&rig, LEVEL_RAID5, 0, MEDIA(&hdd, &hdd, &hdd));
	rig.disks[1].factor *= 50;
	run(&rig, &workloads[READING_WORKLOADS], 7 * MINUTE_MS);
	assert_true(rig.disks[1].track.is_slow);
	assert_int_equal(rig.alarms, 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_mirror_that_gives_streams_to_one_leg_is_calm),
		cmocka_unit_test(mixed_media_are_calm),
		cmocka_unit_test(the_parity_disk_of_a_raid4_is_calm),
		cmocka_unit_test(syncs_and_a_disk_that_wakes_are_calm),
		cmocka_unit_test(a_busy_sibling_partition_is_calm),
		cmocka_unit_test(write_stalls_are_calm),
		cmocka_unit_test(a_recorded_load_is_calm),
		cmocka_unit_test(a_slow_spinning_leg_is_named_in_two_minutes_and_recovers),
		cmocka_unit_test(a_slow_flash_leg_is_named_in_two_minutes_and_recovers),
		cmocka_unit_test(a_slow_member_of_a_stripe_is_named_in_two_minutes_and_recovers),
		cmocka_unit_test(a_member_that_stays_slow_under_writes_is_named_later),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
