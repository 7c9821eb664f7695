/* The tuner against loads that were recorded on the real driver. */
#include "machine.h"
#include "unit.h"

#include "base/units.h"
#include "os/file.h"

enum column {
	MS,
	REQUESTS,
	WRITES,
	IN_FLIGHT,
	STRIPES,
	POSITION_KIB,
	AVERAGE,
	SECTORS_MOVED,
	LOADED,
	COLUMNS
};

struct replay {
	unsigned holds;
	bool ends_held;
	uint64_t longest_in_the_way_ms; /* under load, yet not held */
};

static void look(struct machine *machine, const uint64_t row[COLUMNS])
{
	struct simulated_array *data = machine->arrays;
	AUTO(tune_scene_free)
	struct tune_scene scene = { .host = machine->host, .cache_budget = machine->budget };
	struct tune_input *input = list_add(&scene.arrays);

	scene.host.now_ms += row[MS];
	*input = (struct tune_input){ &data->array, data->policy,
				      .load = { .requests = row[REQUESTS],
						.writes = row[WRITES],
						.in_flight = row[IN_FLIGHT],
						.stripes_active = row[STRIPES],
						.position_sectors = 2 * row[POSITION_KIB],
						.sync_average = row[AVERAGE] } };
	memcpy(input->load.knobs, data->knobs, sizeof(data->knobs));
	list_add(&input->load.disks)->sectors = row[SECTORS_MOVED];
	machine_decide(machine, &scene);
}

static struct replay replay(const char *name)
{
	AUTO(text_free) struct text text = { 0 };
	AUTO(strings_free) string_list lines = { 0 };
	AUTO(machine_free) struct machine machine;
	struct replay result = { 0 };
	uint64_t out_of_the_way_ms = 0;
	struct error err;

	assert_int_equal(file_read(strbuf("tests/fixtures/loads/%s.txt", name).text, MIB, &text, &err), 0);
	strings_split(&lines, text_string(&text), "\n");
	machine_start(&machine);

	struct simulated_array *data = machine_add(&machine, LEVEL_RAID5, 4);

	data->array.sync.action = SYNC_CHECK;
	for (size_t i = 1; i < lines.count; i++) {
		char *cursor = lines.items[i];
		uint64_t row[COLUMNS];

		array_each (column, row)
			*column = strtoull(cursor, &cursor, 10);
		look(&machine, row);

		const bool is_held = data->knobs[KNOB_SYNC_MAX].value < DEFAULT_SYNC_MIN;

		result.holds += is_held && !result.ends_held;
		result.ends_held = is_held;
		if (is_held || !row[LOADED])
			out_of_the_way_ms = row[MS];
		result.longest_in_the_way_ms = MAX(result.longest_in_the_way_ms, row[MS] - out_of_the_way_ms);
	}
	assert_int_equal(data->changes[KNOB_STRIPE_CACHE], 0);
	return result;
}

static void a_steady_reader_causes_one_hold(UNUSED void **state)
{
	const struct replay result = replay("steady");

	assert_int_equal(result.holds, 1);
	assert_false(result.ends_held);
	assert_in_range(result.longest_in_the_way_ms, 0, 1500);
}

static void five_bursts_cause_one_hold(UNUSED void **state)
{
	const struct replay result = replay("bursts");

	assert_int_equal(result.holds, 1);
	assert_false(result.ends_held);
	assert_in_range(result.longest_in_the_way_ms, 0, 1500);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_steady_reader_causes_one_hold),
		cmocka_unit_test(five_bursts_cause_one_hold),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
