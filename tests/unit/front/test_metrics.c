/* The metrics of staged arrays. With --print it writes them out, for tests/host/dashboard.bats. */
#include "base/units.h"
#include "stage.h"
#include "status/view.h"
#include "unit.h"

#include <stdio.h>

static struct array *add_array(array_list *arrays, const char *name, enum level level, size_t count)
{
	AUTO(devices_free) device_list devices = stage_members(level, 0, count);
	struct array *array = list_add(arrays);

	*array = stage_array(&devices, (1U << count) - 1);
	array->uuid.bytes[0] = (uint8_t)arrays->count;
	array->sectors = shape_array_sectors(&array->shape, array->used_sectors);
	STRING_SET(array->name, name);
	STRING_SET(array->node, strbuf("md%zu", arrays->count).text);
	return array;
}

/* The array "data" has a value for each metric of a native array; "scratch" has only those that all have. */
static struct text staged_metrics(void)
{
	AUTO(monitor_report_free) struct monitor_report monitor = { 0 };
	array_list arrays = { 0 };
	struct array *data = add_array(&arrays, "data", LEVEL_RAID6, 5);
	struct member *members = data->members.items;
	struct text out = { 0 };

	data->sync = (struct sync){ SYNC_RECOVER, SYNC_RUNNING, 1000, 4000, MIB };
	data->scrubbed = 1700000000;
	data->scrub_mismatch_sectors = 8;
	members[0].smart =
		(struct smart){ .is_known = true, .too_hot = true, .celsius = 61, .counts = { 1, 2, 3, 4 } };
	members[0].slowness.is_slow = true;
	members[0].latency_us = 1000250;
	members[1].disk.checksums.integrity.mode = CHECKSUMS_BITMAP;
	members[4].state = MEMBER_REBUILDING;
	*list_add(&data->members) = (struct member){ .disk = { .name = "sdz", .serial = "SPARE" },
						     .state = MEMBER_SPARE,
						     .slot = NO_SLOT,
						     .last_slot = NO_SLOT,
						     .patrolled = 1700000001,
						     .uncorrected_reads = 2 };
	add_array(&arrays, "scratch", LEVEL_RAID0, 2)->muted_until = 1700000002;
	*list_add(&monitor.backlogs) = (struct backlog){ .destination = strbuf("ops"), .waiting = 2 };

	AUTO(report_free) struct report report = report_build(&arrays);

	show_metrics(&out, &report, &monitor, true);
	return out;
}

/* The values of a metric's samples, each followed by a blank. */
static struct strbuf values_of(const char *name)
{
	AUTO(text_free) struct text metrics = staged_metrics();
	AUTO(text_free) struct text values = { 0 };

	for (char *rest = metrics.data, *line; (line = strsep(&rest, "\n"));)
		if (after_prefix(line, strbuf("mdkeep_%s{", name).text))
			text_addf(&values, "%s ", strrchr(line, ' ') + 1);
	return strbuf("%s", text_string(&values));
}

static void what_is_known_is_in_base_units_and_the_rest_is_left_out(UNUSED void **state)
{
	static const char *const expected[][2] = {
		{ "scrub_finished_timestamp_seconds", "1700000000 " },
		{ "scrub_mismatch_bytes", "4096 " },
		{ "member_patrol_finished_timestamp_seconds", "1700000001 " },
		{ "member_unreadable_bytes", "0 0 0 0 0 1024 0 0 " },
		{ "member_smart_errors", "1 2 3 4 " },
		{ "member_temperature_celsius", "61 " },
		{ "member_too_hot", "1 " },
		{ "member_latency_seconds", "1.000250 " },
		{ "member_slow", "1 0 0 0 0 0 0 0 " },
		{ "array_muted", "0 1 " },
	};

	array_each (pair, expected)
		assert_string_equal(values_of((*pair)[0]).text, (*pair)[1]);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(what_is_known_is_in_base_units_and_the_rest_is_left_out),
	};

	if (argc == 2 && streq(argv[1], "--print")) {
		AUTO(text_free) struct text metrics = staged_metrics();

		return fputs(metrics.data, stdout) == EOF;
	}
	return cmocka_run_group_tests(tests, NULL, NULL);
}
